# frozen_string_literal: true

require_relative 'inputs'

module Pupdeck
  # What each kind of expression does with a node's facts and names. Whatever is not listed may do anything.
  module Rules
    Model = Puppet::Pops::Model

    def self.kinds(names)
      names.to_set { |name| Model.const_get(name) }
    end

    # These pass a value on, or ask only whether it is true.
    PASSING = kinds(%w[AssignmentExpression ParenthesizedExpression BlockExpression IfExpression UnlessExpression
                       AndExpression OrExpression NotExpression Program])
    COPYING = kinds(%w[ConcatenatedString TextExpression AttributeOperation AttributesOperation ResourceExpression
                       ResourceDefaultsExpression ResourceOverrideExpression LiteralList LiteralHash HeredocExpression
                       RenderExpression EppExpression UnfoldExpression RelationshipExpression])
    BRANCHLESS = kinds(%w[LiteralString LiteralInteger LiteralFloat LiteralList QualifiedName VariableExpression
                          AccessExpression ConcatenatedString TextExpression ArithmeticExpression
                          ParenthesizedExpression])
    # Functions that only copy. Those of the second list take a name first, and those of the third take only names.
    COPIERS = %w[each map filter reduce with then lest return flatten join pick pick_default concat any2array empty
                 keys values unwrap assert_type notice info debug warning fail inline_epp].freeze
    LOOKUPS = %w[lookup hiera hiera_array hiera_hash epp create_resources ensure_resource].freeze
    LOADERS = %w[include contain require template].freeze
    # These name or find a resource, or lead to a file.
    NAMING_ATTRIBUTES = %w[source name path alias tag].freeze
    ERB_VARIABLE = /@(\w+)((?:\[['"][^'"\]]+['"]\])*)/.freeze
    ERB_CONDITION = /(?:if|unless|elsif)(?:[\s!()&|]|and|or|not|#{ERB_VARIABLE}(?:\.(?:nil|empty)\?)?)+/.freeze
    ERB_COPY = /\A(?:=\s*#{ERB_VARIABLE}|-?\s*#{ERB_CONDITION})\s*-?\z/.freeze

    @is_branchless = {}.compare_by_identity

    class << self
      def judge(inputs, expression, operands, value)
        return if PASSING.include?(expression.class) && !destructures?(expression)
        return call(inputs, expression, operands) if expression.is_a?(Model::CallExpression)
        return access(inputs, operands, value) if expression.is_a?(Model::AccessExpression)

        operands.each { |operand| inputs.whole(operand) }
        own = operands.select { |operand| inputs.own?(operand, inside_facts: true) }
        use_of_names(inputs, expression, operands) unless own.empty? || COPYING.include?(expression.class)
      end

      def copies_variables?(expression)
        expression.is_a?(Model::VariableExpression) || %w[fact getvar].include?(function_name(expression))
      end

      # Whether it is an attribute of a built-in resource, whose value is worked out with no branch.
      def plain_attribute?(expression, parent)
        return false unless expression.is_a?(Model::AttributeOperation) && parent.is_a?(Model::ResourceExpression)

        @is_branchless.fetch(expression) { @is_branchless[expression] = built_in?(parent) && branchless?(expression) }
      end

      def template(inputs, text, scope)
        inputs.unique if text.match?(/instance_variable|to_hash|binding/)
        text.scan(/<%(.*?)%>/m).flatten.each do |code|
          code.scan(ERB_VARIABLE) do |name, keys|
            value = scope.exist?(name) ? Hooks.unseen { scope[name] } : nil
            inputs.variable(name, value, copied: true)
            value = dig(inputs, value, keys.scan(/\[['"](.*?)['"]\]/).flatten)
            inputs.unique if inputs.own?(value, inside_facts: true) && !code.match?(ERB_COPY)
          end
        end
      end

      # Reads what is below a value by these keys, and gives it.
      def dig(inputs, value, keys)
        inputs.read(inputs.path_of(value) + keys) if inputs.path_of(value)
        keys.reduce(value) { |outer, key| outer.is_a?(Hash) ? outer[key] : outer }
      end

      private

      def destructures?(expression)
        expression.is_a?(Model::AssignmentExpression) && expression.left_expr.is_a?(Model::LiteralList)
      end

      def built_in?(resource)
        type = resource.type_name
        type.is_a?(Model::QualifiedName) && resource.form == 'regular' && type.value != 'class' &&
          Puppet::Type.type(type.value)
      end

      def branchless?(attribute)
        attribute._pcore_all_contents([]) do |part|
          return false unless BRANCHLESS.include?(part.class) || function_name(part) == 'fqdn_rand'
        end
        !NAMING_ATTRIBUTES.include?(attribute.attribute_name)
      end

      def function_name(expression)
        return unless expression.is_a?(Model::CallExpression)

        name = expression.functor_expr
        name = name.right_expr if name.is_a?(Model::NamedAccessExpression)
        name.is_a?(Model::QualifiedReference) ? name.cased_value : name.value
      end

      def access(inputs, operands, value)
        left, *keys = operands
        keys.each { |key| inputs.whole(key) }
        if (path = inputs.path_of(left))
          inputs.unique if inputs.own?(keys)
          return inputs.read(path) unless left.is_a?(Hash) && keys.one?

          inputs.path_of(value) ? inputs.shape(path + keys) : inputs.read(path + keys)
        elsif left.is_a?(Hash)
          comparison(inputs, [left.keys, keys], 2)
        elsif left.is_a?(String) && inputs.own?(left)
          inputs.unique
        end
      end

      def use_of_names(inputs, expression, operands)
        case expression
        when Model::CaseExpression, Model::SelectorExpression
          comparison(inputs, operands, [operands.size - 1, 2].max)
        when Model::MatchExpression then match(inputs, *operands)
        when Model::InExpression then operands.last.is_a?(String) ? inputs.unique : comparison(inputs, operands, 2)
        when Model::ComparisonExpression
          %w[== !=].include?(expression.operator) ? comparison(inputs, operands, 2) : inputs.unique
        when Model::ArithmeticExpression then inputs.unique unless %w[+ <<].include?(expression.operator)
        else inputs.unique
        end
      end

      # If two of the compared operands hold a name, one of them may be a constant that only looks like it.
      def comparison(inputs, operands, compared)
        with_names = operands.first(compared).count { |operand| inputs.own?(operand, inside_facts: true) }
        return inputs.unique if with_names > 1

        leaves = operands.map { |operand| operand.is_a?(Hash) ? operand.keys : operand }.flatten
        inputs.test(*leaves.partition { |leaf| leaf.is_a?(String) && inputs.own?(leaf) })
      end

      def match(inputs, left, right = nil)
        return if right.is_a?(Puppet::Pops::Types::PAnyType)
        return inputs.unique if inputs.own?(right) || !left.is_a?(String) || right.nil?

        inputs.test([left], [Regexp.new(right)])
      end

      def call(inputs, expression, operands)
        name = function_name(expression)
        first, *rest = operands
        if %w[fact getvar].include?(name) && first.is_a?(String)
          keys = first.delete_prefix('::').split('.').take_while { |key| key.match?(/\A[^'"\d]/) }
          inputs.read(name == 'getvar' && %w[facts trusted].include?(keys.first) ? keys : ['facts', *keys])
        elsif inputs.path_of(first) && (keys = keys_of_call(name, rest))
          dig(inputs, first, keys)
        else
          operands.each { |operand| inputs.whole(operand) }
          other_call(inputs, name, operands,
                     expression.arguments.size + (expression.is_a?(Model::CallMethodExpression) ? 1 : 0))
        end
      end

      def keys_of_call(name, arguments)
        return arguments if name == 'dig' && arguments.all?(String)

        arguments.first.to_s.split('.').take_while { |key| key.match?(/\A[^'"\d]/) } if name == 'get'
      end

      def other_call(inputs, name, operands, argument_count)
        return if COPIERS.include?(name) || name == 'Sensitive'

        operands = operands.first(1) if LOOKUPS.include?(name)
        operands = operands.first(argument_count) if LOADERS.include?(name)
        return unless operands.any? { |operand| inputs.own?(operand, inside_facts: true) }

        function = Puppet.lookup(:loaders).private_environment_loader.load(:function, name.downcase)
        inputs.unique unless function.is_a?(Puppet::Functions::PuppetFunction)
      end
    end
  end

  # Where Puppet shows a compile anything of its node.
  module Hooks
    def self.unseen
      inputs = Inputs.current
      Inputs.current = nil
      yield
    ensure
      Inputs.current = inputs
    end

    # The hook gets the inputs, the object, the method's value and its arguments. It runs after an error too.
    def self.after(owner, name, &hook)
      original = owner.instance_method(name)
      owner.define_method(name) do |*arguments, &block|
        value = original.bind_call(self, *arguments, &block)
      ensure
        hook.call(Inputs.current, self, value, *arguments) if Inputs.current
      end
    end

    # Shows each expression to the inputs.
    module Evaluator
      def evaluate(expression, scope)
        Inputs.current ? Inputs.current.watch(expression) { super } : super
      end
    end
    Puppet::Pops::Evaluator::EvaluatorImpl.prepend(Evaluator)

    # Hiera's own reads are seen below, with their keys.
    after(Puppet::Parser::Scope, :lookupvar) do |inputs, _, value, name|
      is_copied = Rules.copies_variables?(inputs.expression) || caller_locations(2, 6).any? do |it|
        it.path.include?('/pops/lookup/')
      end
      inputs.variable(name, value, copied: is_copied)
    end
    # Puppet itself asks for the environment's name all the time, to find files that are the same under any name.
    PUPPET = File.dirname(Puppet.method(:version).source_location.first)
    { Puppet::Node::Environment => %i[name to_s], Puppet::Resource::Catalog => %i[environment],
      Puppet::Pops::Lookup::Context => %i[environment_name] }.each do |owner, names|
      names.each do |name|
        after(owner, name) do |inputs|
          asker = caller_locations(1, 5).find { |it| it.path != __FILE__ }
          inputs.environment unless asker.path.start_with?(PUPPET)
        end
      end
    end
    after(Puppet::Parser::Scope, :exist?) { |inputs, _, _, name| inputs.shape(['facts', name.delete_prefix('::')]) }
    after(Puppet::Pops::Lookup::SubLookup, :sub_lookup) do |inputs, _, value, _, _, keys, root|
      root.is_a?(Puppet::Parser::Scope) ? inputs.whole(value) : Rules.dig(inputs, root, keys)
    end
    [Puppet::Pops::Lookup::Invocation, Puppet::Pops::Lookup::ScopeLookupCollectingInvocation].each do |owner|
      after(owner, :remember_scope_lookup) { |inputs, *, value| inputs.whole(value) }
    end
    %i[resolve_paths expand_mapped_paths].each do |name|
      after(Puppet::Pops::Lookup::LocationResolver, name) do |inputs, _, places|
        places&.each { |place| inputs.data_file(place.location.to_s, place.exist?) }
      end
    end
    %i[expand_globs expand_uris].each do |name|
      after(Puppet::Pops::Lookup::LocationResolver, name) do |inputs, resolver, _, *, written, invocation|
        inputs.unique if inputs.own?(resolver.interpolate(written, invocation, false))
      end
    end
    after(Puppet::Parser::TemplateWrapper, :result) do |inputs, wrapper, _, text|
      Rules.template(inputs, (text || File.read(wrapper.instance_variable_get(:@__file__))).scrub, wrapper.scope)
    end
    after(Puppet::Pops::Types::PPatternType, :instance?) do |inputs, type, _, value|
      inputs.test([value], type.patterns.map(&:regexp)) if value.is_a?(String) && inputs.own?(value)
    end
    after(Puppet::Pops::Types::PEnumType, :instance?) do |inputs, type, _, value|
      inputs.test([value], type.values) if value.is_a?(String) && inputs.own?(value)
    end
  end
end
