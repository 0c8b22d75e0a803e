# frozen_string_literal: true

# Bolt's classes and version, which modules' own functions use.
module Bolt
  # The release whose plan language this follows.
  VERSION = '4.0.0'
  Error = Pupdeck::PlanError
  PlanFailure = Pupdeck::PlanError
  %i[Target Result ApplyResult ResultSet].each { |name| const_set(name, Pupdeck.const_get(name)) }
end
$LOADED_FEATURES.push('bolt.rb', *%w[error version target result apply_result result_set].map { |it| "bolt/#{it}.rb" })

module Pupdeck
  # Loads and runs plans. pupdeck finds them, and gives a YAML plan as Puppet code.
  module Plans
    # One call of a plan.
    Frame = Struct.new(:run_as, :futures)
    Project = Struct.new(:name, :path) do
      def load_as_module?
        true
      end
    end
    Block = Struct.new(:body, :variables, :catalogs)

    @closures = {}
    @blocks = []

    class << self
      attr_reader :modulepath

      # Serves every further call from inside the project.
      def open(with, &reply)
        @modulepath = with['modulepath']
        Puppet[:hiera_config] = with['hiera_config']
        project = with['project'] && Project.new(*with['project'])
        Puppet.override(bolt_project: project, apply_executor: self) do
          Puppet::Pal.in_tmp_environment('bolt', modulepath: @modulepath, facts: {}) do |pal|
            pal.with_script_compiler(set_local_facts: false) { serve(&reply) }
          end
        end
      end

      def closure(name)
        @closures[name] ||= begin
          found = Channel.ask(:plan, name)
          program = Puppet::Pops::Parser::EvaluatingParser.new.parse_string(found['code'], found['file'])
          definition = program.definitions.grep(Puppet::Pops::Model::PlanDefinition).first
          raise PlanError.new("#{found['file']} defines no plan", 'bolt/unknown-plan') unless definition

          Puppet::Pops::Evaluator::Closure::Named.new(name, Puppet::Pops::Evaluator::EvaluatorImpl.new, definition)
        end
      end

      def call(scope, name, parameters, targets: nil, run_as: nil)
        plan = closure(name)
        parameters = with_targets(plan, parameters, targets) if targets
        future = Futures.current
        outer = future.frame
        future.frame = Frame.new(run_as || outer.run_as, [])
        catch(:return) do
          scope.with_global_scope { |global| plan.call_by_name_with_scope(global, parameters, true) }
          nil
        end&.value
      ensure
        future.frame = outer if outer
      end

      # Gives the Error in place of raising it. A mistake in the code is never caught.
      def catching(kinds = nil)
        yield
      rescue StandardError => e
        error = PlanError.behind(e)
        raise unless error && (kinds.nil? || kinds.include?(error.kind))

        error.to_puppet
      end

      def background(name, scope, &work)
        frame = Futures.current.frame
        Futures.start(name, frame, scope, &work).tap { |future| frame.futures << future }
      end

      # `futures` may grow meanwhile.
      def results_of(futures, scope, timeout: nil, options: {})
        me = Futures.current
        timer = Futures.start('timer', me.frame, scope) { Channel.ask('ctrl::sleep', [timeout]) } if timeout
        Futures.wait_until { timer&.ended? || (futures - [me]).all?(&:ended?) }
        Futures.running.delete(timer)
        futures -= [me]
        results = futures.map { |future| result_of(future, timeout) }
        # An Error that a block has caught is a value like any other.
        failed = futures.each_index.select { |index| futures[index].error }
        return results if failed.empty? || options['_catch_errors']

        details = { 'action' => 'parallelize', 'failed_indices' => failed, 'results' => results }
        message = "a parallel block failed #{failed.size} of #{results.size} times: #{results[failed.first].msg}"
        raise PlanError.new(message, 'bolt/parallel-failure', details)
      end

      def scan(name, left_out)
        Scan.new(Puppet.lookup(:loaders).private_environment_loader, left_out).tap { |scan| scan.plan(name) }.mentions
      end

      # It ends when every background block has.
      def run(name, parameters)
        parameters = as_declared(closure(name), parameters)
        main = Futures.start(name, Frame.new(nil, []), @scope) { call(@scope, name, parameters) }
        Futures.serve_until { Futures.running.empty? }
        raise main.error if main.error

        Futures.failed.each { |future| Puppet.warning("a background block failed: #{future.error.message}") }
        Data.plain(main.value, :hidden)
      end

      # Puppet calls this for an `apply` block.
      def apply(arguments, body, scope)
        spec, options = arguments
        options ||= {}
        block = Block.new(body, scope.to_hash(true, true), {})
        place = "#{File.basename(body.file.to_s)}, line #{body.line}"
        results = Actions.run('apply', options['_description'] || place, spec, options,
                              block: @blocks.push(block).size - 1)
        results.results.each { |result| result.catalog = block.catalogs[result.target.name] }
        Actions.checked(results, 'apply', 'catalog', options)
      end

      def block(number)
        @blocks.fetch(number)
      end

      private

      def serve
        @scope = Puppet.lookup(:global_scope)
        Library.install(Puppet.lookup(:loaders))
        yield
        Futures.serve_until { false }
      end

      def result_of(future, timeout)
        Futures.failed.delete(future)
        unless future.ended?
          future.abandon(PlanError.new("#{future} timed out after #{timeout} seconds", 'bolt/future-timeout-error'))
        end
        catching { future.error ? raise(future.error) : future.value }
      end

      def with_targets(plan, parameters, targets)
        names = %w[nodes targets] & plan.parameter_names
        raise ArgumentError, 'the plan has both $nodes and $targets, so name the one that is meant' if names.size > 1

        name = names.first || 'nodes'
        raise ArgumentError, "$#{name} is given twice: by its place and by its name" if parameters[name]

        parameters.merge(name => targets)
      end

      # The command line and the form can give no Sensitive value.
      def as_declared(plan, parameters)
        types = plan.params_struct.elements.to_h { |element| [element.name, element.value_type] }
        parameters.to_h do |name, value|
          is_secret = !types[name].instance?(value) && types[name].to_s.include?('Sensitive')
          [name, is_secret ? Sensitive.new(value) : value]
        end
      end
    end

    Channel.on(:open_project) { |with, reply| Plans.open(with, &reply) }
    Channel.on(:scan) { |with| scan(with['name'], with['left_out']) }
    Channel.on(:run) { |with| run(with['name'], with['parameters']) }
  end
end
