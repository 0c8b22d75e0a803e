# frozen_string_literal: true

module Pupdeck
  # For what is compared and printed as its `to_data`.
  module LikeData
    def to_s(*)
      JSON.generate(Data.plain(self, :hidden))
    end
    alias to_json to_s
    alias inspect to_s

    def ==(other)
      other.instance_of?(self.class) && to_data == other.to_data
    end
    alias eql? ==

    def hash
      to_data.hash
    end
  end

  # What one action did on one target.
  class Result
    include Puppet::Pops::Types::PuppetObject
    include LikeData

    attr_reader :value, :target, :action

    def initialize(target, value: nil, error: nil, message: nil, action: 'action', object: nil)
      @value = (value || {}).merge({ '_error' => error, '_output' => message }.compact)
      @value['_sensitive'] = Sensitive.new(sensitive) if @value.key?('_sensitive') && !sensitive.is_a?(Sensitive)
      @target = target
      @action = action
      @object = object
    end

    def self.from_asserted_hash(fields)
      new(fields['target'], value: fields['value'])
    end

    def self.from_asserted_args(target, value)
      new(target, value: value)
    end

    def [](key)
      value[key]
    end

    def ok
      error_hash.nil?
    end
    alias ok? ok
    alias success? ok

    def error_hash
      value['_error']
    end

    def error
      PlanError.from_h(error_hash).to_puppet unless ok
    end

    def message
      value['_output']
    end

    def sensitive
      value['_sensitive']
    end

    def status
      ok ? 'success' : 'failure'
    end

    def to_data
      shown = sensitive ? value.merge('_sensitive' => sensitive.to_s) : value
      { 'target' => target.name, 'action' => action, 'object' => @object, 'status' => status, 'value' => shown }
    end

    def _pcore_init_hash
      { 'target' => target, 'value' => value }
    end
  end

  # The result of an `apply` block.
  class ApplyResult < Result
    attr_accessor :catalog

    def report
      value['report'] || {}
    end
  end

  # An action's results, in the order of its targets.
  class ResultSet
    include Puppet::Pops::Types::PuppetObject
    include Puppet::Pops::Types::Iterable
    include Puppet::Pops::Types::IteratorProducer
    include Enumerable
    include LikeData

    attr_reader :results

    def initialize(results)
      @results = results
    end

    def self.from_asserted_hash(fields)
      new(fields['results'])
    end

    def iterator
      Puppet::Pops::Types::Iterable.on(results)
    end

    def each(&block)
      results.each(&block)
    end

    def [](first, last = nil)
      results[last ? first..last : first]
    end

    def count
      results.size
    end
    alias size count
    alias length count

    def empty
      results.empty?
    end
    alias empty? empty

    def first
      results.first
    end

    def find(name)
      results.find { |result| result.target.name == name }
    end

    def filter_set(&block)
      ResultSet.new(results.select(&block))
    end

    def ok_set
      filter_set(&:ok)
    end

    def error_set
      filter_set { |result| !result.ok }
    end

    def ok
      results.all?(&:ok)
    end
    alias ok? ok

    def targets
      results.map(&:target)
    end

    def names
      targets.map(&:name)
    end

    def to_data
      results.map(&:to_data)
    end

    def _pcore_init_hash
      { 'results' => results }
    end
  end
end
