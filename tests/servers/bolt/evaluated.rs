//! Plans on Puppet's own evaluator, against real nodes.

use std::fs;

use serde_json::{Value, json};

use super::{EVALUATOR, names_in, project, recorded, run, shared_folder};
use crate::support::home::Home;
use crate::support::lab;

fn with_plan(code: &str) -> Home {
    let home = project(EVALUATOR);
    home.write("plans/init.pp", code);
    home
}

fn three_nodes() -> String {
    [1, 2, 3].map(lab::spare).join(",")
}

#[test]
fn a_plan_uses_results_sub_plans_functions_hiera_and_templates() {
    let home = with_plan(
        r#"plan site(TargetSpec $targets, Site::Count $count = 2) {
             $nodes = get_targets($targets)
             $nodes[0].set_var('place', 'first')
             $said = parallelize($nodes) |$node| { run_command("echo ${node.name}", $node).first['stdout'].strip }
             $later = background() || { run_task('site::greet', $nodes[1], 'name' => lookup('who')).first['greeting'] }
             $caught = catch_errors() || { run_command('exit 7', $nodes[2]) }
             return {
               said   => $said,
               later  => wait($later)[0],
               kind   => $caught.kind,
               code   => $caught.details['result_set'].first['exit_code'],
               sub    => run_plan('site::sub', targets => $nodes[0], count => site::double($count)),
               text   => epp('site/note.epp', { place => $nodes[0].vars['place'] }),
             }
           }"#,
    );
    home.write("types/count.pp", "type Site::Count = Integer[1, 9]");
    home.write("functions/double.pp", "function site::double(Integer $n) { $n * 2 }");
    home.write("templates/note.epp", "<%- | $place | -%>\nin <%= $place %> place");
    home.write("tasks/greet.sh", "#!/bin/sh\necho \"{\\\"greeting\\\": \\\"hello $PT_name\\\"}\"");
    home.write("hiera.yaml", "version: 5\nplan_hierarchy: [{name: Common, path: common.yaml}]");
    home.write("data/common.yaml", "who: ada");
    home.write(
        "plans/sub.yaml",
        "parameters: {targets: {type: TargetSpec}, count: {type: Integer}}\n\
         steps:\n\
         - {name: next, eval: $count + 1}\n\
         - {name: said, command: \"echo ${next}\", targets: $targets}\n\
         return: $said.first['stdout']\n",
    );

    let ended = run(&home, &format!("plan run site count=3 -t {}", three_nodes())).exits(0);
    let expected = json!({
        "said": ([1, 2, 3].map(lab::spare)), "later": "hello ada", "kind": "bolt/run-failure", "code": 7,
        "sub": "7\n", "text": "in first place",
    });
    assert_eq!(ended.json()["result"], expected);
    home.run(&["runs", "verify"]).exits(0);
    run(&home, "runs resume 1").exits(3).says("cannot be resumed");
    run(&home, &format!("plan run site count=10 -t {}", three_nodes())).exits(2).says("count");
}

#[test]
fn an_action_on_a_node_that_was_not_shown_needs_its_own_consent() {
    let (marks, folder) = shared_folder();
    let home = with_plan(&format!(
        "plan site(TargetSpec $targets) {{
           $other = run_command('echo {}', $targets).first['stdout'].strip
           catch_errors() || {{ run_command('touch {folder}/other', $other) }}
           run_command('touch {folder}/after', $targets)
         }}",
        lab::spare(2)
    ));
    let line = format!("plan run site -t {}", lab::spare(1));
    run(&home, &line).exits(1).says("--allow-targets");
    assert_eq!(names_in(&marks), [""; 0]);

    run(&home, &format!("{line} --allow-targets {}", lab::spare(2))).exits(0);
    assert_eq!(names_in(&marks), ["after", "other"]);
}

#[test]
fn results_errors_and_futures_behave_as_in_bolt() {
    let (marks, folder) = shared_folder();
    let home = with_plan(&format!(
        "plan site(TargetSpec $targets) {{
           $nodes = get_targets($targets)
           $made = ResultSet($nodes.map |$node| {{ Result.new($node, {{ n => $node.name }}) }})
           $slow = background() || {{ ctrl::sleep(1); run_command('touch {folder}/late', $nodes[0]) }}
           $late = wait($slow, 0.1, _catch_errors => true)[0].kind
           ctrl::sleep(2)
           $mixed = run_task_with('site::take', $nodes, _catch_errors => true) |$node| {{
             {{ count => if $node == $nodes[1] {{ 'many' }} else {{ 1 }} }}
           }}
           return {{
             made    => [$made[1, 2].map |$it| {{ $it['n'] }}, $made[0] == Result($nodes[0], {{ n => $nodes[0].name }})],
             skipped => site::skipped($made).map |$it| {{ $it.error.kind }},
             caught  => parallelize([1]) |$_| {{ catch_errors() || {{ fail_plan('no', 'own/kind') }} }}[0].kind,
             left    => parallelize([1, 2]) |$it| {{ return $it }},
             winrm   => Target.new('winrm://windows.test:5986').with |$it| {{ [$it.transport, $it.host, $it.port] }},
             null    => run_task('site::take', $nodes[0], count => 1, note => undef).first['note'],
             late    => $late,
             mixed   => $mixed.map |$it| {{ $it.ok }},
             menu    => prompt::menu('Which', {{ x => 'a', y => 'b' }}, 'default' => 'b'),
             unknown => catch_errors() || {{ run_task('site::absent', $nodes) }}.kind,
           }}
         }}"
    ));
    home.write("tasks/take.sh", "#!/bin/sh\necho \"{\\\"note\\\": \\\"$PT_note\\\"}\"");
    home.write("tasks/take.json", r#"{"parameters": {"count": {"type": "Integer"}, "note": {"type": "Any"}}}"#);
    let function = "Puppet::Functions.create_function(:'site::skipped') do
                      def skipped(set)
                        error = { 'kind' => 'own/skipped', 'msg' => 'skipped' }
                        Bolt::ResultSet.new(set.take(1).map { |it| Bolt::Result.new(it.target, error: error) })
                      end
                    end";
    home.write("lib/puppet/functions/site/skipped.rb", function);

    let expected = json!({
        "made": [([2, 3].map(lab::spare)), true], "skipped": ["own/skipped"], "caught": "own/kind",
        "left": [1, 2], "winrm": ["winrm", "windows.test", 5986], "null": "null",
        "late": "bolt/future-timeout-error", "mixed": [true, false, true], "menu": "b", "unknown": "bolt/unknown-task",
    });
    assert_eq!(run(&home, &format!("plan run site -t {}", three_nodes())).exits(0).json()["result"], expected);
    assert_eq!(names_in(&marks), [""; 0]);
}

#[test]
fn a_mistake_in_the_plan_cannot_be_caught() {
    for mistake in ["run_script('site/absent.sh', $targets)", "file::read('absent')"] {
        let home = with_plan(&format!("plan site(TargetSpec $targets) {{ catch_errors() || {{ {mistake} }} }}"));
        run(&home, &format!("plan run site -t {}", lab::spare(1))).exits(1).says("absent");
    }
}

#[test]
fn an_error_in_ruby_shows_no_password_and_bolts_insides_are_warned_of() {
    let home = with_plan(
        "plan site() { site::odd(Target.new(uri => 'nowhere.test', config => { ssh => { password => ['open', 'sesame'].join } })) }",
    );
    let function = "Puppet::Functions.create_function(:'site::odd') do
                      def odd(target) = target.absent || Puppet.lookup(:bolt_executor)
                    end";
    home.write("lib/puppet/functions/site/odd.rb", function);
    let ended = run(&home, "plan run site").exits(1).says("absent").says("`bolt_executor`, which only Bolt has");
    assert!(!recorded(&home, &ended).contains("opensesame"));
}

#[test]
fn a_failed_canary_halts_the_plan_and_cannot_be_caught() {
    let (marks, folder) = shared_folder();
    let home = with_plan(&format!(
        "plan site(TargetSpec $targets) {{
           catch_errors() || {{ run_command('echo tried >> {folder}/tries; exit 1', $targets) }}
           run_command('touch {folder}/after', $targets)
         }}"
    ));
    run(&home, &format!("plan run site --canary 1 -t {}", three_nodes())).exits(1);
    assert_eq!(names_in(&marks), ["tries"]);
    assert_eq!(fs::read_to_string(marks.path().join("tries")).unwrap(), "tried\n");
}

#[test]
fn a_host_that_the_text_names_is_warned_of_and_is_never_the_canary() {
    let (marks, folder) = shared_folder();
    let [own, first] = [1, 2].map(lab::spare);
    let home = with_plan(&format!(
        "plan site(TargetSpec $targets) {{
           run_command('whichnode >> {folder}/tries; exit 1', $targets)
           run_command('true', ['{own}'])
         }}"
    ));
    let warning = format!("the plan also names {own}");
    let says = |more: &str| {
        let ended = run(&home, &format!("plan run site {more}"));
        ended.stdout + &ended.stderr
    };
    assert!(says(&format!("--dry-run -t {first}")).contains(&warning));
    assert!(!says(&format!("--dry-run -t {first} --allow-targets {own}")).contains(&warning));

    let said = says(&format!("--canary 1 -t {}", three_nodes()));
    assert!(said.contains("a later check cannot stop it") && !said.contains(&warning), "{said}");
    assert_eq!(fs::read_to_string(marks.path().join("tries")).unwrap().trim(), first);
}

#[test]
fn each_action_goes_by_batches_and_has_its_own_failure_limit() {
    let (marks, folder) = shared_folder();
    let home = with_plan(&format!(
        "plan site(TargetSpec $targets) {{
           ['whichnode | grep -qv 001', 'false'].each |$number, $test| {{
             run_command(\"echo ${{number}} $(whichnode) >> {folder}/tries; ${{test}}\", $targets, _catch_errors => true)
           }}
           run_command('touch {folder}/after', $targets)
         }}"
    ));
    run(&home, &format!("plan run site --batch 1 --max-failures 1 -t {}", three_nodes())).exits(1);
    assert_eq!(names_in(&marks), ["tries"]);
    let tries =
        [(0, 1), (0, 2), (0, 3), (1, 1), (1, 2)].map(|(action, node)| format!("{action} {}\n", lab::spare(node)));
    assert_eq!(fs::read_to_string(marks.path().join("tries")).unwrap(), tries.concat());
}

#[test]
fn a_sensitive_value_reaches_the_node_and_no_record() {
    let (marks, folder) = shared_folder();
    let home = with_plan(&format!(
        "plan site(TargetSpec $targets) {{
           $key = Sensitive(['open', 'sesame'].join('-'))
           run_command(\"echo ${{key.unwrap}} | tee {folder}/key\", $targets)
           out::message(\"it is ${{key.unwrap}}\")
           return $key
         }}"
    ));
    let ended = run(&home, &format!("plan run site -t {}", lab::spare(1))).exits(0);
    assert_eq!(fs::read_to_string(marks.path().join("key")).unwrap(), "open-sesame\n");
    assert!(!recorded(&home, &ended).contains("open-sesame"));
}

#[test]
fn a_function_that_is_left_out_is_refused_before_the_first_step() {
    let (marks, folder) = shared_folder();
    let home = with_plan(&format!(
        "plan site(TargetSpec $targets) {{\n run_command('touch {folder}/first', $targets)\n run_plan('site::sub')\n}}"
    ));
    home.write("plans/sub.pp", "plan site::sub() {\n  run_container('debian')\n}");
    run(&home, &format!("plan run site -t {}", lab::spare(1))).exits(2).says("run_container").says("sub.pp, line 2");
    home.write("plans/sub.pp", "plan site::sub() { 'localhost'.get_resources('User') }");
    run(&home, &format!("plan run site -t {}", lab::spare(1))).exits(2).says("get_resources");
    home.write("plans/sub.pp", "plan site::sub() { puppetdb_query('nodes {}', 'other') }");
    run(&home, &format!("plan run site -t {}", lab::spare(1))).exits(2).says("PuppetDB instances");
    assert_eq!(names_in(&marks), [""; 0]);
}

#[test]
fn a_crash_or_a_hang_ends_the_run_and_names_the_line() {
    for (name, ruby) in [("crash", "Process.kill('KILL', Process.pid)"), ("hang", "loop {}")] {
        let home = project(&format!("{EVALUATOR}evaluator_timeout = {}\n", if name == "hang" { 20 } else { 120 }));
        let function = format!("Puppet::Functions.create_function(:'site::{name}') do\ndef {name}\n{ruby}\nend\nend");
        home.write(&format!("lib/puppet/functions/site/{name}.rb"), function);
        let plan = format!("plan site(TargetSpec $targets) {{\n  run_command('true', $targets)\n  site::{name}()\n}}");
        home.write("plans/init.pp", plan);
        let ended = run(&home, &format!("plan run site -t {}", lab::spare(1))).exits(1);
        assert!(ended.stderr.contains("init.pp, line "), "{name}: {}", ended.stderr);
        let runs: Value = home.run(&["runs", "list", "--format", "json"]).exits(0).json();
        assert_eq!(runs[0]["state"], "failed", "{runs}");
    }
}
