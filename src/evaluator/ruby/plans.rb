# frozen_string_literal: true

# Bolt's errors and version, which modules' own functions use.
module Bolt
  # The release whose plan language this follows.
  VERSION = '4.0.0'
  Error = Pupdeck::PlanError
  PlanFailure = Pupdeck::PlanError
end
$LOADED_FEATURES.push('bolt.rb', 'bolt/error.rb', 'bolt/version.rb')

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
        parameters = parameters.merge(targets_parameter(plan) => targets) if targets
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
        results = (futures - [me]).map { |future| result_of(future, timeout) }
        failed = results.each_index.select { |index| Data.error?(results[index]) }
        return results if failed.empty? || options['_catch_errors']

        details = { 'action' => 'parallelize', 'failed_indices' => failed, 'results' => results }
        message = "a parallel block failed #{failed.size} of #{results.size} times: #{results[failed.first].msg}"
        raise PlanError.new(message, 'bolt/parallel-failure', details)
      end

      def scan(name)
        Scan.new(Puppet.lookup(:loaders).private_environment_loader).tap { |scan| scan.plan(name) }.mentions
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
        Actions.checked(results, 'apply', nil, options)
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
        return catching { future.error ? raise(future.error) : future.value } if future.ended?

        PlanError.new("#{future} timed out after #{timeout} seconds", 'bolt/future-timeout-error').to_puppet
      end

      def targets_parameter(plan)
        plan.parameter_names.include?('targets') ? 'targets' : 'nodes'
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
    Channel.on(:scan) { |name| scan(name) }
    Channel.on(:run) { |with| run(with['name'], with['parameters']) }
  end
end
