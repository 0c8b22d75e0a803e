//! An inventory's plugins, and the local transport.

use serde_json::{Value, json};

use super::column;
use crate::support::home::Home;
use crate::support::jobs::{only_value, run};

fn project(inventory: &str) -> Home {
    let home = Home::new();
    home.write("bolt-project.yaml", "name: site\n");
    home.write("inventory.yaml", inventory);
    home
}

fn shown(home: &Home) -> Value {
    home.type_in("inventory show --format json").exits(0).json()
}

#[test]
fn a_yaml_file_gives_a_group_and_one_that_cannot_be_read_is_an_error() {
    let home = project("groups: [{_plugin: yaml, filepath: parts/web.yaml}]");
    home.type_in("inventory show").exits(2).says("cannot be listed").says("parts/web.yaml");
    home.write("parts/web.yaml", "name: web\ntargets: [n1.example.com]");
    assert_eq!(json!([shown(&home)[0]["name"], shown(&home)[0]["groups"]]), json!(["n1.example.com", ["web", "all"]]));
    std::fs::remove_file(home.path().join("bolt-project.yaml")).unwrap();
    assert_eq!(home.type_in("inventory show -i inventory.yaml --format names").exits(0).stdout, "n1.example.com\n");
    home.write("bolt-project.yaml", "name: site\n");
    home.write("parts/web.yaml", "{_plugin: yaml, filepath: parts/web.yaml}");
    home.type_in("inventory show").exits(2).says("names itself");
}

#[test]
fn terraform_state_gives_targets() {
    let home = project(
        "targets: [{_plugin: terraform, dir: infra, resource_type: aws_instance.web, \
            target_mapping: {name: tags.Name, uri: private_ip}}]",
    );
    let resource = |name, ip| {
        json!({"mode": "managed", "type": "aws_instance", "name": name,
            "instances": [{"attributes": {"tags": {"Name": name}, "private_ip": ip}}]})
    };
    let state = json!({"version": 4, "resources": [resource("web", "10.0.0.1"), resource("db", "10.0.0.2")]});
    home.write("infra/terraform.tfstate", state.to_string());
    assert_eq!((column(&shown(&home), "name"), column(&shown(&home), "host")), (vec!["web"], vec!["10.0.0.1"]));
}

#[test]
fn a_task_gives_targets_unless_the_session_is_read_only() {
    let home = project("targets: [{_plugin: task, task: site::hosts, parameters: {zone: eu}}]");
    home.write("tasks/hosts.sh", "#!/bin/sh\necho \"{\\\"value\\\": [{\\\"uri\\\": \\\"a.$PT_zone\\\"}]}\"\n");
    assert_eq!(column(&shown(&home), "host"), ["a.eu"]);
    home.type_in("inventory show --read-only").exits(3).says("read-only");
}

#[test]
fn a_prompt_is_asked_only_when_its_value_is_needed() {
    let home = project("targets: [{uri: a.test, config: {ssh: {user: {_plugin: prompt, message: Who}}}}, b.test]");
    home.type_in("inventory show -t b.test").exits(0);
    home.type_in("inventory show -t a.test").exits(2).says("the prompt \"Who\" was not answered");
}

#[test]
fn puppetdb_takes_a_query_in_its_json_form() {
    let names = |query: &str| {
        let home = Home::new();
        home.type_in("--demo --demo-nodes 40 snapshot save fleet.tar.gz").exits(0);
        home.write("inventory.yaml", format!("targets: [{{_plugin: puppetdb, query: {query}}}]"));
        home.type_in("--snapshot fleet.tar.gz inventory show -i inventory.yaml --format names").exits(0).stdout
    };
    let by_pql = names("'nodes[certname] { certname ~ \"^db\" }'");
    assert!(by_pql.starts_with("db"), "{by_pql}");
    assert_eq!(names("['~', certname, '^db']"), by_pql);
}

#[test]
fn localhost_is_this_machine_and_is_confirmed_and_recorded_like_any_other() {
    let home = project("{}");
    home.type_in("command run true -t localhost").exits(3).says("--yes");
    let ended = run(&home, "command run 'echo here' -t localhost").exits(0);
    assert_eq!(only_value(&ended.says("on THIS machine"))["stdout"], "here\n");
    assert_eq!(home.type_in("runs list --by-node --format json").exits(0).json()[0]["target"], "localhost");
    run(&home, "command run 'sleep 600' -t localhost --timeout 1").exits(1);
    run(&home, "command run true -t localhost --read-only").exits(3);
}

#[test]
fn a_plan_step_runs_the_other_plans_steps_in_its_place() {
    let home = project("{}");
    let head = "parameters:\n  targets: {type: TargetSpec}\n  word: {type: String, default: x}\nsteps:\n";
    home.write("plans/inner.yaml", format!("{head}  - command: \"echo $word >>log\"\n    targets: $targets\n"));
    let outer = "  - plan: site::inner\n    parameters: {targets: $targets, word: a}\n  \
        - plan: site::inner\n    targets: $targets\n    parameters: {word: $word}\n";
    home.write("plans/outer.yaml", format!("{head}{outer}"));
    run(&home, "plan run site::outer word=b -t localhost").exits(0);
    assert_eq!(std::fs::read_to_string(home.path().join("log")).unwrap(), "a\nb\n");
    home.write("plans/inner.yaml", format!("{head}{outer}"));
    run(&home, "plan run site::outer -t localhost").exits(2).says("more than 10 deep");
}

#[test]
fn a_task_runs_despite_a_repeated_key_and_a_helper_that_its_implementation_does_not_need() {
    let home = project("targets: [{name: here, config: {transport: local}}]");
    let metadata = r#"{"description": "old", "description": "new", "implementations": [
        {"name": "rich.rb", "requirements": ["puppet-agent"], "files": ["ruby_task_helper/files/task_helper.rb"]},
        {"name": "plain.sh", "requirements": ["shell"]}]}"#;
    home.write("tasks/init.json", metadata);
    home.write("tasks/rich.rb", "");
    home.write("tasks/plain.sh", "#!/bin/sh\necho '{\"by\": \"sh\"}'\n");
    assert_eq!(home.type_in("task show site --format json").exits(0).json()["description"], "new");
    assert_eq!(only_value(&run(&home, "task run site -t here").exits(0)), json!({"by": "sh"}));
    home.write("inventory.yaml", "targets: [{name: here, features: [puppet-agent], config: {transport: local}}]");
    assert!(format!("{:?}", run(&home, "task run site -t here")).contains("ruby_task_helper"));
}

#[test]
fn an_installed_bolts_modules_beat_the_stand_ins() {
    let home = project("{}");
    let description = || home.type_in("task show service --format json").exits(0).json()["description"].to_string();
    assert!(description().contains("stand-in"));
    let module = ".gem/ruby/3.2.0/gems/openbolt-5.1.0/modules/service/tasks";
    home.write(&format!("{module}/init.sh"), "#!/bin/sh\n");
    home.write(&format!("{module}/init.json"), r#"{"description": "Bundled"}"#);
    assert_eq!(description(), "\"Bundled\"");
}
