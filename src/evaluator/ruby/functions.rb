# frozen_string_literal: true

# Bolt's plan functions. Those that need no Puppet value only pass their arguments on to pupdeck.
module Pupdeck
  # Has pupdeck carry out one step on some targets.
  module Actions
    class << self
      # `each` gives what is particular to one target.
      def run(action, object, spec, options, **common, &each)
        raise PlanError.new("an apply block cannot run a #{action}", 'bolt/apply-error') unless Futures.current

        targets = Target.all_of(spec)
        replies = targets.empty? ? [] : Channel.ask(:act, request(action, object, targets, options, common, &each))
        kind = action == 'apply' ? ApplyResult : Result
        about = { action: action, object: object }
        ResultSet.new(targets.zip(replies).map { |target, value| kind.new(target, value: value, **about) })
      end

      def checked(results, function, object, options)
        return results if results.ok || options['_catch_errors']

        failed = results.error_set.count
        message = "#{function}#{" '#{object}'" if object} failed on #{failed} target#{'s' if failed > 1}"
        message = results.error_set.map { |result| result.error_hash['msg'] }.join("\n") if function == 'apply'
        details = { 'action' => function, 'object' => object, 'result_set' => results }
        raise PlanError.new(message, function == 'apply' ? 'bolt/apply-failure' : 'bolt/run-failure', details)
      end

      # Defines a function whose targets are followed by an optional description and options.
      def function(name, action, leading)
        signatures = ["#{leading}; TargetSpec; ?Hash", "#{leading}; TargetSpec; Optional[String]; ?Hash"]
        Library.function(name, *signatures) do |_, *arguments|
          *objects, spec = arguments.first(leading.count(';') + 2)
          options = arguments.last.is_a?(Hash) ? arguments.last : {}
          shown = name == 'write_file' ? objects.last : objects.first
          checked(run(action, shown, spec, options, arguments: objects), name, shown, options)
        end
      end

      private

      def request(action, object, targets, options, common)
        nodes = targets.map do |target|
          { name: target.name, features: target.features, has_facts: target.gathered,
            install_hook: target.plugin_hooks['puppet_library'], options: (yield target if block_given?) }
        end
        options = options.merge('_run_as' => options['_run_as'] || Futures.current.frame.run_as)
        Data.plain({ action: action, object: object, nodes: nodes, options: options, **common }, :unwrapped)
      end
    end
  end

  Actions.function('run_command', 'command', 'String[1]')
  Actions.function('run_script', 'script', 'String[1]')
  Actions.function('run_task', 'task', 'String[1]')
  Actions.function('upload_file', 'upload', 'String[1]; String[1]')
  Actions.function('download_file', 'download', 'String[1]; String[1]')
  Actions.function('write_file', 'write_file', 'String; String[1]')

  Library.function('run_task_with', 'String[1]; TargetSpec; ?Hash; &',
                   'String[1]; TargetSpec; Optional[String]; ?Hash; &') do |_, name, spec, *rest, &block|
    options = rest.last.is_a?(Hash) ? rest.last : {}
    Actions.checked(Actions.run('task', name, spec, options, &block), 'run_task', name, options)
  end

  Library.function('wait_until_available', 'TargetSpec; ?Hash') do |_, spec, options = {}|
    Actions.checked(Actions.run('wait_until_available', nil, spec, options), 'wait_until_available', nil, options)
  end

  Library.function('apply_prep', 'TargetSpec; ?Hash') do |_, spec, options = {}|
    results = Actions.run('apply_prep', nil, spec, options)
    results.ok_set.results.each do |result|
      result.target.own_facts = Data.deep_merge(result.target.own_facts, result.value)
      result.target.own_features['puppet-agent'] = result.target.gathered = true
    end
    Actions.checked(results, 'apply_prep', nil, options)
  end

  Library.function('get_targets', 'TargetSpec') { |_, spec| Target.all_of(spec) }
  Library.function('get_target', 'TargetSpec') do |_, spec|
    targets = Target.all_of(spec)
    next targets.first if targets.one?

    raise PlanError.new("'#{spec}' stands for #{targets.size} targets, not one", 'bolt.inventory/validation-error')
  end
  Library.function('vars', 'Target') { |_, target| target.vars }
  Library.function('facts', 'Target') { |_, target| target.facts }
  Library.function('set_var', 'Target; String; Any') do |_, target, name, value|
    target.tap { target.own_vars[name] = value }
  end
  Library.function('set_feature', 'Target; String; ?Boolean') do |_, target, name, has = true|
    target.tap { target.own_features[name] = has }
  end
  Library.function('add_facts', 'Target; Hash') do |_, target, facts|
    target.tap { target.own_facts = Data.deep_merge(target.own_facts, facts) }
  end
  Library.function('set_config', 'Target; Variant[String, Array[String]]; Any') do |_, target, path, value|
    Target.described(Channel.ask(:set_config, Data.plain([target, Array(path), value], :unwrapped))).first
  end
  %w[add_to_group remove_from_group].each do |name|
    Library.function(name, 'TargetSpec; String[1]') do |_, spec, group|
      Target.described(Channel.ask(name, [Target.all_of(spec).map(&:name), group]))
    end
  end

  Library.function('run_plan', 'String; ?Hash', 'String; TargetSpec; ?Hash') do |scope, name, *rest|
    arguments = rest.last.is_a?(Hash) ? rest.pop : {}
    options, parameters = arguments.partition { |key, _| key.start_with?('_') }.map(&:to_h)
    call = -> { Plans.call(scope, name, parameters, targets: rest.first, run_as: options['_run_as']) }
    options['_catch_errors'] ? Plans.catching(&call) : call.call
  end
  Library.function('catch_errors', '?Array[String[1]]; &') do |_, kinds = nil, &block|
    Plans.catching(kinds) do
      block.call
    end
  end
  Library.function('fail_plan', 'String[1]; ?String[1]; ?Hash; ?String[1]', 'Error') do |_, cause, kind = nil, *rest|
    if Data.error?(cause)
      raise PlanError.from_h(cause._pcore_init_hash.merge('kind' => cause.kind || 'bolt/plan-failure'))
    end

    raise PlanError.new(cause, kind || 'bolt/plan-failure', *rest)
  end
  Library.function('without_default_logging', '&') { |_, &block| block.call }

  Library.function('background', '?String[1]; &') do |scope, name = nil, &block|
    Plans.background(name, scope) { block.call }
  end
  Library.function('parallelize', 'Array; &') do |scope, items, &block|
    frame = Futures.current.frame
    Plans.results_of(items.map { |item| Futures.start(nil, frame, scope) { block.call(item) } }, scope)
  end
  Library.function('wait', '?Hash', 'Numeric; ?Hash', 'Variant[Future, Array[Future]]; ?Hash',
                   'Variant[Future, Array[Future]]; Numeric; ?Hash') do |scope, *arguments|
    options = arguments.last.is_a?(Hash) ? arguments.pop : {}
    timeout = arguments.pop if arguments.last.is_a?(Numeric)
    futures = arguments.empty? ? Futures.current.frame.futures : arguments.flatten
    Plans.results_of(futures, scope, timeout: timeout, options: options)
  end
  Library.function('ctrl::do_until', '?Hash; &') do |_, options = {}, &block|
    tries = 0
    until (value = block.call) || (tries += 1) == options['limit']
      Channel.ask('ctrl::sleep', [options['interval']]) if options['interval']
    end
    value
  end

  %w[out::message out::verbose log::fatal log::error log::warn log::info log::debug log::trace].each do |name|
    Library.function(name, 'Any') { |_, message| Channel.ask(:say, [name, Data.plain(message, :hidden)]) }
  end

  Library.function('prompt', 'String; ?Hash') do |_, question, options = {}|
    answer = Channel.ask(:prompt, Data.plain(options.merge('question' => question), :unwrapped))
    options['sensitive'] ? Sensitive.new(answer) : answer
  end
  Library.function('prompt::menu',
                   'String; Variant[Array[Any, 1], Hash[String, Any, 1]]; ?Hash') do |_, question, menu, options = {}|
    choices = menu.is_a?(Hash) ? menu : menu.each_with_index.to_h { |item, index| [(index + 1).to_s, item] }
    default = choices.key(options['default']) if options.key?('default')
    if options.key?('default') && !default
      raise PlanError.new('the default is none of the choices', 'bolt/validation-error')
    end

    choices.fetch(Channel.ask(:prompt, Data.plain({ question: question, choices: choices, default: default }, :hidden)))
  end

  {
    'ctrl::sleep' => 'Numeric', 'system::env' => 'String', 'dir::children' => 'String',
    'file::read' => 'String[1]', 'file::exists' => 'String[1]', 'file::readable' => 'String[1]',
    'file::write' => 'String; String', 'file::delete' => 'String[1]', 'resolve_references' => 'Data',
    'puppetdb_query' => 'Variant[String, Array]; ?String', 'puppetdb_fact' => 'Array[String]; ?String'
  }.each do |name, signature|
    Library.function(name, signature) { |_, *arguments| Channel.ask(name, Data.plain(arguments, :unwrapped)) }
  end
  Library.function('file::join', '*String') { |_, *parts| File.join(parts) }
end
