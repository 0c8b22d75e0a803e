# frozen_string_literal: true

module Pupdeck
  # Lists what a plan's text names: functions, types, tasks and other plans. It follows the plans, and the functions
  # that are written in the Puppet language.
  class Scan
    Model = Puppet::Pops::Model

    # Where among its arguments each function takes its targets.
    TARGETS_AT = { 'run_command' => 1, 'run_script' => 1, 'run_task' => 1, 'run_task_with' => 1, 'run_plan' => 1,
                   'upload_file' => 2, 'download_file' => 2, 'write_file' => 2, 'wait_until_available' => 0,
                   'apply_prep' => 0 }.freeze

    attr_reader :mentions

    def initialize(loader, left_out)
      @loader = loader
      @left_out = left_out
      @seen = {}.compare_by_identity
      @mentions = []
    end

    def plan(name)
      follow(Plans.closure(name).model)
    end

    private

    def follow(definition)
      return if @seen[definition]

      @seen[definition] = true
      definition._pcore_all_contents([]) do |node|
        case node
        when Model::CallNamedFunctionExpression then call(node, node.functor_expr, node.arguments)
        when Model::CallMethodExpression then method_call(node)
        when Model::ApplyExpression then mention(node, name: 'apply', hosts: strings(node.arguments.first))
        when Model::QualifiedReference then mention(node, name: node.cased_value)
        end
      end
    end

    # It may be one of an object's own methods.
    def method_call(node)
      name = node.functor_expr.right_expr
      return unless name.is_a?(Model::QualifiedName)
      return unless function(name.value) || name.value.include?('::') || @left_out.include?(name.value)

      call(node, name, [node.functor_expr.left_expr, *node.arguments])
    end

    def call(node, name, arguments)
      return unless name.is_a?(Model::QualifiedName)

      mention(node, name: 'PuppetDB instances') if names_instance?(name.value, arguments)
      found = function(name.value)
      first = arguments.first
      literal = first.value if first.is_a?(Model::LiteralString) || first.is_a?(Model::QualifiedName)
      fault = found ? fault_of(name.value, literal, found) : "there is no function `#{name.value}`"
      hosts = strings(TARGETS_AT[name.value]&.then { |place| arguments[place] })
      mention(node, name: name.value, literal: literal, code: first && source_of(first), fault: fault, hosts: hosts)
    end

    # The targets that are written out.
    def strings(node)
      case node
      when Model::LiteralString, Model::QualifiedName then [node.value]
      when Model::LiteralList then node.values.flat_map { |item| strings(item) }
      when Model::CallNamedFunctionExpression
        source_of(node.functor_expr).match?(/\Aget_targets?\z/) ? strings(node.arguments.first) : []
      else []
      end
    end

    def names_instance?(name, arguments)
      %w[puppetdb_query puppetdb_fact].include?(name) && arguments[1].is_a?(Model::LiteralString)
    end

    def fault_of(name, literal, function)
      plan(literal) if name == 'run_plan' && literal
      follow(function.class.dispatcher.dispatchers.first.model) if function.is_a?(Puppet::Functions::PuppetFunction)
      function.is_a?(Exception) ? function.message : missing_insides(name, function)
    rescue StandardError => e
      e.message
    end

    # A module's Ruby may reach into Bolt itself.
    def missing_insides(name, function)
      own = function.class.instance_methods(false).first
      file = own && function.method(own).source_location&.first
      return unless file&.end_with?("/functions/#{name.gsub('::', '/')}.rb")

      code = File.read(file).scrub.gsub(/^\s*#.*/, '')
      missing = code[/lookup\(:(bolt_(?:executor|inventory|pdb_client))\)/, 1] ||
                code.scan(/\bBolt::[A-Z]\w*/).find { |constant| !Object.const_defined?(constant) }
      "the function `#{name}` uses `#{missing}`, which only Bolt has" if missing
    end

    def function(name)
      @loader.load(:function, name)
    rescue StandardError, ScriptError => e
      e.exception("the function `#{name}` cannot be loaded: #{e.message}")
    end

    def source_of(node)
      node.locator.extract_tree_text(node).lines.first.to_s.strip
    end

    def mention(node, fields)
      @mentions << fields.merge(file: node.file, line: node.line)
    end
  end
end
