# frozen_string_literal: true

module Pupdeck
  Sensitive = Puppet::Pops::Types::PSensitiveType::Sensitive

  # Tells pupdeck of each value that becomes Sensitive or is decrypted, since code may copy it anywhere.
  module Secrets
    @found = []

    def self.add(value)
      @found << Data.plain(value, :unwrapped)
      Channel.secrets << @found.last
    end

    # Those since the last time.
    def self.take
      @found.slice!(0..).uniq
    end

    # Sees each new Sensitive.
    module OfSensitive
      def initialize(value)
        Secrets.add(value) unless value.is_a?(Sensitive)
        super
      end
    end

    # Sees what Hiera's EYAML back end decrypts.
    module OfEyaml
      def decrypt(data, *)
        super.tap { |plain| Secrets.add(plain) if encrypted?(data) }
      end
    end

    # That back end is a function, which each environment loads for itself.
    module WhenLoaded
      def create(_loader, typed_name, *)
        super.tap { |function| function.class.prepend(OfEyaml) if typed_name.name == 'eyaml_lookup_key' }
      end
    end

    Sensitive.prepend(OfSensitive)
    Puppet::Pops::Loader::RubyFunctionInstantiator.singleton_class.prepend(WhenLoaded)
  end

  # Puppet's values as JSON can hold them.
  module Data
    # `secrets` is :hidden or :unwrapped.
    def self.plain(value, secrets)
      case value
      when nil, true, false, Integer then value
      when Float then value.finite? ? value : value.to_s
      when Sensitive then secrets == :hidden ? value.to_s : plain(value.unwrap, secrets)
      when Hash then value.to_h { |key, item| [plain(key.to_s, secrets), plain(item, secrets)] }
      when Array then value.map { |item| plain(item, secrets) }
      when Result, ResultSet then plain(value.to_data, secrets)
      else error?(value) ? plain(value._pcore_init_hash, secrets) : value.to_s.dup.force_encoding('UTF-8').scrub
      end
    end

    def self.error?(value)
      value.instance_of?(Puppet::DataTypes::Error) if defined?(Puppet::DataTypes::Error)
    end

    def self.deep_merge(weak, strong)
      weak.merge(strong) { |_, old, new| old.is_a?(Hash) && new.is_a?(Hash) ? deep_merge(old, new) : new }
    end
  end

  # pupdeck knows how to reach it. What the plan has learned about it is kept here.
  class Target
    include Puppet::Pops::Types::PuppetObject

    DESCRIBED = %w[name uri target_alias config plugin_hooks host port user password transport].freeze

    @known = {}

    class << self
      def all_of(spec)
        [spec].flatten.flat_map { |word| word.is_a?(self) ? word : described(Channel.ask(:targets, word)) }.uniq
      end

      # For modules' functions. Every target of one name is the same object.
      def new(name, *)
        all_of(name).first
      end

      def named(name)
        @known.fetch(name)
      end

      def described(descriptions)
        descriptions.map { |fields| (@known[fields['name']] ||= allocate).describe(fields) }
      end

      def from_asserted_hash(fields)
        target = described(Channel.ask(:define_target, Data.plain(fields, :unwrapped))).first
        target.tap(&:forget)
      end

      # Puppet wants a parameter for each attribute.
      def from_asserted_args(uri = nil, name = nil, target_alias = nil, config = nil, vars = nil, facts = nil,
                             features = nil, plugin_hooks = nil)
        from_asserted_hash({ uri: uri, name: name, alias: target_alias, config: config, vars: vars, facts: facts,
                             features: features, plugin_hooks: plugin_hooks }.compact)
      end
    end

    DESCRIBED.each { |field| define_method(field) { @fields[field] } }
    alias safe_name name
    alias to_s name
    # Ruby's own would put the passwords in an error's message.
    alias inspect name
    alias protocol transport

    attr_accessor :own_vars, :own_facts, :own_features, :gathered

    def describe(fields)
      forget unless @fields
      @fields = fields
      self
    end

    def forget
      @own_vars = {}
      @own_facts = {}
      @own_features = {}
      @gathered = false
    end

    def vars
      @fields['vars'].merge(own_vars)
    end

    def facts
      Data.deep_merge(@fields['facts'], own_facts)
    end

    def features
      @fields['features'].to_h { |name| [name, true] }.merge(own_features).select { |_, has| has }.keys
    end

    def transport_config
      config[transport] || {}
    end

    def resources
      {}
    end

    # What `String()` shows.
    def _pcore_init_hash
      { 'name' => name }
    end

    def hash
      name.hash
    end

    def ==(other)
      equal?(other)
    end
    alias eql? ==
  end
end
