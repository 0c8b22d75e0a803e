//! The demo does what the docs and the screens suggest, or says why not.

use super::{command, run};
use crate::support::home::{Home, finish};

/// Of the first machine that `terraform check` finds missing.
fn missing_address() -> String {
    let listed = run("terraform check --format csv").exits(1).stdout;
    listed.lines().nth(1).unwrap().split(',').nth(3).unwrap().to_owned()
}

#[test]
fn a_missing_machine_tells_why_its_first_boot_failed() {
    let address = missing_address();
    let on_it = |job: &str, code| run(&format!("{job} -t {address} --yes")).exits(code).stdout;
    assert!(on_it("command run 'cloud-init status --long'", 1).contains("status: error"));
    assert!(on_it("command run 'tail -n 20 /var/log/cloud-init-output.log'", 0).contains("Could not resolve host"));
    assert!(on_it("command run 'puppet agent -t'", 1).contains("puppet: not found"));
    assert!(on_it("puppet run", 1).contains("puppet: not found"));
}

#[test]
fn the_plan_that_awaits_cloud_init_runs() {
    let home = Home::new();
    home.write("await.yaml", include_str!("../../../docs/examples/await_cloud_init.yaml"));
    let ended = finish(command(&home, "plan run await.yaml timeout=30 -t web001.example.com --yes"), "");
    assert!(ended.exits(0).stdout.contains("status: done"));
}

#[test]
fn an_empty_list_of_plans_or_tasks_says_where_it_looked() {
    run("plan show").exits(0).says("No plans: the demo reads no Bolt project");
    run("task show").exits(0).says("No tasks but the built-in ones: the demo");
    let home = Home::new();
    home.write("bolt-project.yaml", "modulepath: [shelf]\n");
    home.run(&["plan", "show"]).exits(0).says("No plans: looked in ").says("/shelf");
    home.write("shelf/site/tasks/hello.sh", "#!/bin/sh\n");
    assert_eq!(home.run(&["task", "show"]).exits(0).stderr, "");
}

#[test]
fn a_classifier_that_is_left_out_is_mentioned() {
    let home = Home::new();
    let settings = home.write_settings("[classify]\nexternal.command = ['/bin/echo', 'classes: [from_enc] #']\n");
    let classes = |more: &str| finish(command(&home, &format!("classes --node db001.example.com {more}")), "").exits(0);
    assert!(!classes("").says("runs no external classifier").stdout.contains("from_enc"));
    let named = classes(&format!("--config {}", settings.display()));
    assert!(named.stdout.contains("from_enc") && !named.stderr.contains("the demo"), "{named:?}");
}

#[test]
fn the_examples_of_selectors_and_lookups_find_something() {
    let home = Home::new();
    let pages = [include_str!("../../../docs/pql.md"), include_str!("../../../docs/classification.md")];
    let lines =
        pages.iter().flat_map(|page| page.split("```sh\n").nth(1).unwrap().lines().take_while(|it| *it != "```"));
    for line in lines.filter(|line| !line.contains("--control-repo")) {
        let mut command = home.command(&["--demo"]);
        command.args(&shlex::split(line).unwrap()[1..]);
        let ended = finish(command, "").exits(0);
        assert!(ended.stdout.lines().count() > 1, "{line}: {ended:?}");
    }
}

#[test]
fn a_halted_demo_run_never_suggests_resuming_a_real_one() {
    let ended = super::run("command run false -r web --canary 1 --yes").exits(1).says("halted");
    assert!(!ended.stderr.contains("runs resume"), "{}", ended.stderr);
}
