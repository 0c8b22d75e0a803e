# frozen_string_literal: true

module Pupdeck
  # Puppet's compiler, with more to evaluate after the main manifest.
  class Compiler < Puppet::Parser::Compiler
    # Each is called with the top scope.
    attr_accessor :before_main, :after_main, :after_classes

    # Puppet's own warning comes when a file is parsed, whether or not this node gets the collector.
    def collects_exported?
      collections.any?(Puppet::Pops::Evaluator::Collectors::ExportedCollector)
    end

    private

    def evaluate_main
      before_main&.call(topscope)
      super
      after_main&.call(topscope)
    end

    def evaluate_node_classes
      super
      after_classes&.call(@node_scope || topscope)
    end
  end

  # Compiles catalogs from given facts. An environment stays loaded, so only its first compile is slow.
  module Catalogs
    NOT_FOUND = Object.new.freeze
    # Hiera reads the `hiera.yaml` in an environment's folder.
    Folder = Struct.new(:environment, :loader)

    @folders = {}

    class << self
      def compile(with)
        in_folder(with) do |compiler|
          classes = with['include']
          compiler.after_main = ->(scope) { scope.call_function('include', classes) } if classes
          finish(compiler)
        end
      end

      # Every preview has the same time and the same random numbers. With `names`, it also says what it read.
      def preview(with)
        stop_clock(with['now'])
        srand(1)
        inputs = watched(with['names']) if with['names']
        in_folder(with) do |compiler|
          compiler.before_main = inputs&.method(:start)
          { compiled: finish(compiler), inputs: inputs&.to_data }
        rescue StandardError, ScriptError, SystemStackError => e
          { fault: Channel.describe(e), secrets: Secrets.take, inputs: (inputs.to_data if inputs && Inputs.current) }
        ensure
          Inputs.current = nil if inputs
        end
      end

      def look_up(with)
        in_folder(with) do |compiler|
          catch(:found) do
            compiler.after_classes = ->(scope) { throw :found, found(scope, with['key'], with['merge']) }
            compiler.compile
          end
        end
      end

      # Facts that the plan has set beat those that were gathered just now.
      def compile_block(with)
        block = Plans.block(with['block'])
        target = Target.named(with['node']['name'])
        facts = Data.deep_merge(with['node']['facts'], target.facts).merge('bolt' => true)
        compiling(block_folder(block.body), with['node'].merge('facts' => facts), 'warning') do |compiler|
          compiler.after_main = ->(scope) { evaluate_block(block, target, scope) }
          finish(compiler).tap { |compiled| block.catalogs[target.name] = compiled[:catalog] }
        end
      end

      private

      def stop_clock(seconds)
        Time.define_singleton_method(:now) { |**| Time.at(seconds) } if @now != seconds
        @now = seconds
      end

      # Watching slows every later compile, so it is loaded only when it is wanted.
      def watched(names)
        require_relative 'input_rules'
        Inputs.new(names)
      end

      def in_folder(with, &work)
        Puppet[:hiera_config] = with['environment']['global_hiera']
        strict = { true => 'error', false => 'warning' }[with['node']['is_strict']]
        # A file is checked when it is parsed, which is once for each folder.
        folder = @folders[[with['environment'], strict]] ||= open_folder(with['environment'])
        compiling(folder, with['node'], strict, &work)
      end

      def open_folder(fields)
        manifest = fields['manifest'] || Puppet::Node::Environment::NO_MANIFEST
        environment = Puppet::Node::Environment.create(fields['name'], fields['modulepath'], manifest)
        loader = Puppet::Environments::StaticDirectory.new(fields['name'], fields['folder'], environment)
        Folder.new(environment, loader)
      end

      # Node definitions belong to an environment, so a block with any gets its own.
      def block_folder(body)
        nodes = [body, *(body.statements if body.respond_to?(:statements))].grep(Puppet::Pops::Model::NodeDefinition)
        @folders[nodes.map(&:object_id)] ||= begin
          environment = Puppet::Node::Environment.create('bolt_catalog', Plans.modulepath)
          program = Puppet::Pops::Model::Program.new(body.locator, nil, nodes)
          as_compiler('warning') do
            environment.known_resource_types.import_ast(Puppet::Parser::AST::PopsBridge::Program.new(program), '')
          end
          Folder.new(environment, Puppet::Environments::Static.new(environment))
        end
      end

      def compiling(folder, fields, strict)
        environment = folder.environment
        environment.each_plugin_directory { |path| $LOAD_PATH << path unless $LOAD_PATH.include?(path) }
        as_compiler(strict) do
          Puppet.override(environments: folder.loader, current_environment: environment, pal_compiler: nil,
                          rich_data: true) do
            is_new = environment.loaders.nil?
            compiler = Compiler.new(node(fields, environment))
            install_library(compiler) if is_new
            yield compiler
          end
        end
      end

      def install_library(compiler)
        compiler.with_context_overrides do
          next Library.install(compiler.loaders) if Plans.modulepath

          Library.install_functions(compiler.loaders, ['puppetdb_query'])
        end
      end

      def as_compiler(strict)
        wanted = { tasks: false, code: '', strict: strict || Puppet.settings.setting(:strict).default }
        wanted[:strict_variables] = wanted[:strict].to_s == 'error'
        before = wanted.to_h { |name, _| [name, Puppet[name]] }
        wanted.each { |name, value| Puppet[name] = value }
        Puppet.clear_deprecation_warnings
        Log.kept = []
        Secrets.take
        yield
      ensure
        Log.kept = nil
        before.each { |name, value| Puppet[name] = value }
      end

      def node(fields, environment)
        name = fields['name']
        node = Puppet::Node.new(name, environment: environment, classes: fields['classes'] || [],
                                      parameters: fields['parameters'] || {})
        facts = fields['facts'].merge('clientcert' => name).reject { |fact, _| fact == 'trusted' }
        node.fact_merge(Puppet::Node::Facts.new(name, facts))
        node.trusted_data = Puppet::Context::TrustedInformation.local(node).to_h.merge(fields['trusted'] || {})
        node.add_server_facts('serverversion' => Puppet.version)
        node
      end

      # As in Bolt, a fact beats a plan's variable, and that beats a target's.
      def evaluate_block(block, target, scope)
        variables = target.vars.merge(block.variables)
        local = variables.slice('name', 'title')
        variables.each { |name, value| scope.setvar(name, value) unless name.include?('::') || scope.bound?(name) }
        evaluate = proc { Puppet::Pops::Parser::EvaluatingParser.new.evaluate(scope, block.body) }
        local.empty? ? evaluate.call : scope.with_local_scope(local, &evaluate)
      end

      def found(scope, key, merge)
        invocation = Puppet::Pops::Lookup::Invocation.new(scope)
        value = Puppet::Pops::Lookup.lookup(key, nil, NOT_FOUND, true, merge, invocation)
        { value: value.equal?(NOT_FOUND) ? [] : [Data.plain(value, :unwrapped)], secrets: Secrets.take }
      end

      def finish(compiler)
        compiler.compile do |compiled|
          catalog = compiled.filter { |resource| resource.virtual? && !resource.exported? }
          { catalog: catalog.to_data_hash, log: Log.kept, secrets: Secrets.take, puppet_version: Puppet.version,
            containers: compiled.resources.reject(&:builtin_type?).map(&:ref), properties: properties(compiled),
            collects_exported: compiler.collects_exported? }
        end
      end

      # A type that `puppet generate types` wrote does not list them.
      def properties(catalog)
        types = catalog.resources.uniq(&:type).to_h { |resource| [resource.type, resource.resource_type] }
        types.select { |_, type| type.respond_to?(:validproperties) }.transform_values(&:validproperties)
      end
    end

    Channel.on(:compile) { |with| compile(with) }
    Channel.on(:compile_block) { |with| compile_block(with) }
    Channel.on(:preview) { |with| preview(with) }
    Channel.on(:lookup) { |with| look_up(with) }
  end
end
