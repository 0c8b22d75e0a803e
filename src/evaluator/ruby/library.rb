# frozen_string_literal: true

module Pupdeck
  # Puts Bolt's data types and functions where every module sees them.
  module Library
    ALIASES = {
      'TargetSpec' => 'Variant[String[1], Target, Array[TargetSpec]]',
      'Boltlib::TargetSpec' => 'TargetSpec',
      'PlanResult' => 'Variant[Boolean, Numeric, String, Undef, Error, Result, ApplyResult, ResultSet, Target, Future,
                               Array[PlanResult], Hash[String, PlanResult]]',
      'Boltlib::PlanResult' => 'PlanResult'
    }.freeze

    # Each class, with the names of its attributes and then of its methods.
    TYPES = {
      Target => [%w[uri name target_alias config vars facts features plugin_hooks],
                 %w[safe_name resources host password port protocol transport transport_config user]],
      Result => [%w[target value], %w[[] error message sensitive action status to_data ok]],
      ApplyResult => [%w[target value], %w[[] report catalog error message action status to_data ok]],
      ResultSet => [%w[results], %w[[] count empty error_set filter_set find first names ok ok_set targets to_data]],
      Future => [[], %w[state]]
    }.freeze
    ATTRIBUTE_TYPES = Hash.new('Any').merge('uri' => 'Optional[String]', 'results' => 'Array').freeze
    METHOD_TYPES = { '[]' => 'Callable[[Any, 1, 2], Any]', 'find' => 'Callable[[String], Any]',
                     'filter_set' => 'Callable[[Callable], Any]' }.freeze

    @functions = {}

    class << self
      # A signature lists Puppet types with `;` between them. `?` marks an optional one, `*` a repeated one, and `&`
      # stands for a block. The body gets the scope first.
      def function(name, *signatures, &body)
        @functions[name] = [signatures, body]
      end

      def install(loaders)
        loader = loaders.puppet_system_loader
        @types ||= make_types(loader)
        @types.each { |type| add(loader, :type, type.name, type) }.each { |type| type.resolve(loader) }
        install_functions(loaders, @functions.keys)
      end

      def install_functions(loaders, names)
        loader = loaders.puppet_system_loader
        names.each { |name| add(loader, :function, name, make_function(name, loader).new(nil, loader)) }
      end

      private

      def add(loader, kind, name, value)
        loader.set_entry(Puppet::Pops::Loader::TypedName.new(kind, name.downcase), value, __FILE__)
      end

      def make_types(loader)
        parser = Puppet::Pops::Parser::EvaluatingParser.new
        aliases = ALIASES.map do |name, type|
          Puppet::Pops::Types::PTypeAliasType.new(name, parser.parse_string(type).body)
        end
        TYPES.map { |implementation, members| make_type(implementation, *members, loader) } + aliases
      end

      def make_type(implementation, attributes, methods, loader)
        attributes = attributes.map do |name|
          "#{name} => { type => #{ATTRIBUTE_TYPES[name]}, kind => given_or_derived }"
        end
        methods = methods.map { |name| "'#{name}' => #{METHOD_TYPES.fetch(name, 'Callable[[], Any]')}" }
        Puppet::DataTypes.create_loaded_type(implementation.name.delete_prefix('Pupdeck::'), loader) do
          interface "attributes => { #{attributes.join(', ')} }, functions => { #{methods.join(', ')} }"
          implementation_class implementation
        end
      end

      def make_function(name, loader)
        signatures, body = @functions.fetch(name)
        Puppet::Functions.create_loaded_function(name, loader, Puppet::Functions::InternalFunction) do
          signatures.each { |signature| dispatch(:carry_out) { Library.declare(self, signature) } }
          define_method(:carry_out) { |*arguments, &block| body.call(*arguments, &block) }
        end
      end
    end

    def self.declare(builder, signature)
      builder.scope_param
      signature.split('; ').each_with_index do |type, index|
        next builder.block_param if type == '&'

        kind = { '?' => :optional_param, '*' => :required_repeated_param }.fetch(type[0], :param)
        builder.send(kind, type.sub(/\A[?*]/, ''), :"argument#{index + 1}")
      end
    end
  end
end
