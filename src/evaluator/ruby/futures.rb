# frozen_string_literal: true

module Pupdeck
  # A plan, or a `background` block. It runs on a fiber until it has to wait.
  class Future
    include Puppet::Pops::Types::PuppetObject

    # The call of a plan that it is in.
    attr_accessor :frame
    attr_reader :name, :value, :error

    def initialize(name, frame, scope, &work)
      @name = name
      @frame = frame
      @scope = scope
      @saved = Futures.save(scope)
      @ready = -> { true }
      @fiber = Fiber.new { carry_out(&work) }
    end

    def state
      return 'running' unless @ended

      error ? 'error' : 'done'
    end

    def ended?
      @ended
    end

    def ready?
      @ready.call
    end

    def resume
      @fiber.resume
    end

    # It never runs again. An action that it has begun is seen to its end.
    def abandon(error)
      @error = error
      @ended = true
    end

    def pause_until(&ready)
      @ready = ready
      @saved = Futures.save(@scope)
      Fiber.yield
      Futures.restore(@scope, @saved)
    end

    def to_s
      "Future '#{name}'"
    end
    alias inspect to_s

    private

    def carry_out(&work)
      Futures.restore(@scope, @saved)
      value = catch(:return, &work)
      @value = value.is_a?(Puppet::Pops::Evaluator::Return) ? value.value : value
    rescue Puppet::Pops::Evaluator::Return => e
      @value = e.value
    rescue StandardError, SystemStackError => e
      @error = e
    ensure
      @ended = true
    end
  end

  # Runs the futures in turn, and pupdeck's calls between them.
  module Futures
    CONTEXT = Puppet.instance_variable_get(:@context).instance_variable_get(:@stack)
    CALLS = Puppet::Pops::PuppetStack.instance_variable_get(:@stack)

    @running = []
    @failed = []

    class << self
      # `failed` holds the futures whose errors nobody has waited for.
      attr_reader :current, :running, :failed

      def start(name, frame, scope, &work)
        @scope = scope
        Future.new(name, frame, scope, &work).tap { |future| @running << future }
      end

      # Outside a future, as in a compile, nothing else runs meanwhile.
      def wait_until(&ready)
        (current ? current.pause_until(&ready) : Channel.receive) until ready.call
      end

      def serve_until
        until yield
          ready = @running.select(&:ready?)
          ready.each { |future| resume(future) unless future.ended? }
          @running.reject!(&:ended?)
          Channel.receive unless ready.any? || Channel.serve_one
        end
      end

      # A plan has one scope, whose local variables are a stack. Each future needs a stack of its own, or two that are
      # inside the same function would see each other's variables.
      def save(scope)
        [scope.instance_variable_get(:@ephemeral).dup, CONTEXT.value, CALLS.value.dup]
      end

      def restore(scope, saved)
        variables, CONTEXT.value, CALLS.value = saved
        scope.instance_variable_set(:@ephemeral, variables)
      end

      private

      def resume(future)
        saved = save(@scope)
        @current = future
        future.resume
        @failed << future if future.error
      ensure
        @current = nil
        restore(@scope, saved)
      end
    end
  end
end
