# frozen_string_literal: true

require 'digest'
require 'set'

module Pupdeck
  # Records all that one compile learns of its node. Another node that agrees on all of it gets the same catalog.
  #
  # A node's own names may be copied anywhere, since pupdeck folds them. Each test of one is recorded, so that pupdeck
  # can repeat it for other nodes. Any other use makes the compile unique to its node.
  class Inputs
    Model = Puppet::Pops::Model
    HOLDS_ENVIRONMENT = /\A(?:environment\z|server_facts\z|settings::)/.freeze

    # `facts` holds paths. `shapes` holds those of which it matters only that they are a hash or an array.
    Reads = Struct.new(:facts, :shapes, :tests, :absent_files, :environment, :unique_at) do
      def self.none
        new(Set.new, Set.new, Set.new, Set.new, false, nil)
      end

      def add(other)
        %i[facts shapes tests absent_files].each { |kind| self[kind].merge(other[kind]) }
        self.environment ||= other.environment
        self.unique_at ||= other.unique_at
      end

      def empty?
        [facts, shapes, tests, absent_files].all?(&:empty?) && !environment && !unique_at
      end

      def to_data
        to_h.transform_values { |value| value.is_a?(Set) ? value.to_a : value }
      end
    end

    class << self
      attr_accessor :current
    end

    attr_reader :expression

    def initialize(names)
      @names = Regexp.union(names.map(&:b))
      @reads = Reads.none
      @attributes = {}
      @paths = {}.compare_by_identity
      @own = {}.compare_by_identity
      @operands = []
    end

    def start(scope)
      %w[facts trusted].each { |name| index(scope[name], [name]) }
      @facts = scope['facts']
      nodes = scope.environment.known_resource_types.nodes.values
      names = nodes.map { |node| node.name_is_regex? ? node.instance_variable_get(:@name) : node.name }
      test([scope['trusted']['certname']], names)
      Inputs.current = self
    end

    def to_data
      { everywhere: @reads.to_data, attributes: @attributes.transform_values(&:to_data) }
    end

    # Gives the expression's value, having seen those of its parts.
    def watch(expression, &evaluate)
      outer = [@expression, @operands]
      @expression = expression
      @operands = []
      value = Rules.plain_attribute?(expression, outer.first) ? apart(expression, &evaluate) : yield
      @variables&.push(path_of(value) || value) if expression.is_a?(Model::VariableExpression)
      outer.last << value
      value
    ensure
      Rules.judge(self, expression, @operands, value) unless @operands.empty?
      @expression, @operands = outer
    end

    # Any name might be a fact's on another node.
    def variable(name, value, copied:)
      name = name.delete_prefix('::')
      environment if name.match?(HOLDS_ENVIRONMENT)
      read(['facts', name]) unless name.include?('::') || path_of(value) || !(value.nil? || value.equal?(@facts[name]))
      return path_of(value) && shape(path_of(value)) if copied

      whole(value)
      unique if own?(value, inside_facts: true)
    end

    def path_of(value)
      @paths[value]
    end

    def read(path)
      @reads.facts << path
    end

    def environment
      @reads.environment = true
    end

    def shape(path)
      @reads.shapes << path
    end

    def whole(value)
      read(path_of(value)) if path_of(value)
    end

    # Whether it holds one of the node's own names.
    def own?(value, inside_facts: false)
      case value
      when String then value.b.match?(@names)
      when Sensitive then own?(value.unwrap)
      when Hash, Array
        return false if path_of(value) && !inside_facts

        @own.fetch(value) do
          @own[value] = value.to_a.flatten(value.is_a?(Hash) ? 1 : 0).any? do |item|
            own?(item, inside_facts: true)
          end
        end
      else false
      end
    end

    # Each subject was compared with strings and patterns.
    def test(subjects, others)
      patterns = others.grep(Regexp)
      return unique if patterns.any? { |pattern| pattern.options.anybits?(Regexp::IGNORECASE | Regexp::EXTENDED) }

      subjects.each do |text|
        @reads.tests << { text: text, words: others.grep(String), patterns: patterns.map(&:source) }
      end
    end

    def data_file(path, exists)
      return unless own?(path)

      exists ? unique : @reads.absent_files << path
    end

    def unique
      place = @expression.respond_to?(:line) ? [@expression.file, @expression.line] : ['Hiera']
      @reads.unique_at ||= place.join(':')
    end

    private

    def index(value, path)
      return unless value.is_a?(Hash) || value.is_a?(Array)

      @paths[value] = path
      (value.is_a?(Hash) ? value : value.each_index.zip(value)).each { |key, item| index(item, [*path, key]) }
    end

    # What only one attribute reads does not matter where both revisions compute that attribute in the same way.
    def apart(attribute)
      everywhere = @reads
      @reads = Reads.none
      @variables = []
      parameter = yield
      Rules.judge(self, attribute, @operands.slice!(0..), parameter)
      return parameter if @reads.empty?

      code = attribute.locator.extract_tree_text(attribute)
      way = Data.plain([code, @variables, parameter.value], :unwrapped).inspect
      unless way.include?('puppet:')
        (@attributes[Digest::SHA256.hexdigest(way)] ||= Reads.none).add(@reads)
        @reads = Reads.none
      end
      parameter
    ensure
      everywhere.add(@reads) unless @reads.empty?
      @reads = everywhere
      @variables = nil
    end
  end
end
