# frozen_string_literal: true

require 'json'

module Pupdeck
  # An error that a plan can catch.
  class PlanError < RuntimeError
    attr_reader :kind, :details, :issue_code

    def initialize(message, kind, details = nil, issue_code = nil)
      super(message)
      @kind = kind
      @details = details || {}
      @issue_code = issue_code
    end

    def self.from_h(fields)
      new(*fields.values_at('msg', 'kind', 'details', 'issue_code'))
    end

    # Puppet wraps whatever a function raises.
    def self.behind(error)
      error = error.cause until error.nil? || error.is_a?(self)
      error
    end

    def to_h
      { 'kind' => kind, 'msg' => message, 'details' => details, 'issue_code' => issue_code }.compact
    end

    def to_puppet
      require 'puppet/datatypes/impl/error'
      Puppet::DataTypes::Error.from_asserted_hash(to_h)
    end
  end

  # One line of JSON for each call and each reply, in both directions.
  module Channel
    # Copies, so that a module that prints or reads cannot disturb the conversation.
    INPUT = $stdin.dup.set_encoding('UTF-8')
    OUTPUT = $stdout.dup.binmode
    $stdin.reopen(File::NULL)
    $stdout.reopen($stderr)
    OUTPUT.sync = true
    # The kind of an error in the plan's own code, which it cannot catch.
    MISTAKE = 'bolt/pal-error'

    @handlers = {}
    @calls = []
    @replies = {}
    @secrets = []
    @received = 0
    @last_id = 0

    class << self
      # Values that became Sensitive. They travel ahead of the next message.
      attr_reader :secrets

      def on(name, &handler)
        @handlers[name.to_s] = handler
      end

      def tell(name, content)
        write(name => content)
      end

      # Gives the value of pupdeck's reply. Other futures run meanwhile.
      def ask(name, with)
        id = (@last_id += 1)
        tell(:call, id: id, name: name, with: with)
        Futures.wait_until { @replies.key?(id) }
        reply = @replies.delete(id)
        return reply['value'] unless (error = reply['error'])

        raise error['kind'] == MISTAKE ? ArgumentError.new(error['msg']) : PlanError.from_h(error)
      end

      # Waits for one message. pupdeck counts the time of a hang only while this is not waiting.
      def receive
        tell(:idle, @received)
        message = JSON.parse(INPUT.gets || exit!(0), max_nesting: false)
        @received += 1
        message['call'] ? @calls << message['call'] : @replies[message['reply']['id']] = message['reply']
      end

      # False if no call is waiting.
      def serve_one
        return false unless (call = @calls.shift)

        begin
          # A handler that never returns replies by itself.
          reply = ->(value = nil) { tell(:reply, id: call['id'], value: value) }
          reply.call(@handlers.fetch(call['name']).call(call['with'], reply))
        rescue StandardError, ScriptError, SystemStackError => e
          tell(:reply, id: call['id'], error: describe(e))
        end
        true
      end

      def describe(error)
        own = PlanError.behind(error)
        message = error.respond_to?(:basic_message) ? error.basic_message : error.message
        fields = own ? own.to_h : { 'kind' => MISTAKE, 'msg' => message }
        place = error.respond_to?(:line) ? { 'file' => error.file, 'line' => error.line } : {}
        Data.plain(fields.merge(place), :hidden)
      end

      private

      def write(message)
        write(secrets: @secrets.slice!(0..)) unless @secrets.empty?
        OUTPUT.write(JSON.generate(message, max_nesting: 100), "\n")
      end
    end
  end
end
