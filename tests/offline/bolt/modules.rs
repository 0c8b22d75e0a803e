use serde_json::json;

use super::column;
use crate::support::home::Home;

const DRY_RUN: &str = "-t a.test --dry-run --ssh-config /dev/null";

fn project() -> Home {
    let home = Home::new();
    home.write("bolt-project.yaml", "name: site\n");
    home.write("modules/db/types/port.pp", "# A port.\ntype Db::Port = Integer[1, 65535]\n");
    home.write("modules/db/tasks/init.sh", "#!/bin/sh\n");
    let parameters = json!({
        "port": {"type": "Db::Port", "default": 5432},
        "password": {"type": "String", "sensitive": true, "default": "hunter2"},
    });
    home.write("modules/db/tasks/init.json", json!({"description": "Query", "parameters": parameters}).to_string());
    home.write("modules/db/tasks/hidden.sh", "");
    home.write("modules/db/tasks/hidden.json", r#"{"private": true}"#);
    home.write("modules/db/tasks/broken.json", "{");
    home.write("modules/db/tasks/readme.md", "");
    home.write("tasks/own.py", "");
    home
}

#[test]
fn tasks_are_listed_and_described_without_their_secrets() {
    let home = project();
    let listed = home.type_in("task show --format json").exits(0).json();
    assert_eq!(
        column(&listed, "name"),
        [
            "db",
            "db::broken",
            "facts",
            "package",
            "pupdeck::puppet_run",
            "pupdeck::wait",
            "reboot",
            "service",
            "site::own"
        ]
    );
    assert!(column(&listed, "description")[1].starts_with("cannot be run"));
    for format in ["table", "json", "csv"] {
        let shown = home.type_in(&format!("task show db --format {format}")).exits(0).stdout;
        assert!(shown.contains("Db::Port") && shown.contains("5432") && !shown.contains("hunter2"), "{shown}");
    }
}

#[test]
fn a_task_is_checked_before_any_node_is_dialled() {
    let home = project();
    home.write("tasks/dos.sh", "#!/bin/sh\r\n");
    home.write("tasks/climb.sh", "");
    home.write("tasks/climb.json", r#"{"files": ["site/tasks/../../.ssh/"]}"#);
    home.write(".ssh/config", "");
    let refusals = [
        ("db port=0", "`port` must be Db::Port, not \"0\""),
        ("db prot=1", "no parameter `prot`"),
        ("db --noop", "does not support noop"),
        ("db --params '[]'", "not a JSON object"),
        ("site::own _task=x", "not a parameter's name"),
        ("site::dos", "Windows line ends"),
        ("site::climb", "which is not there"),
        ("db::../tasks/init", "there is no task"),
    ];
    for (task, cause) in refusals {
        home.type_in(&format!("task run {task} {DRY_RUN}")).exits(2).says(cause);
    }
    home.type_in(&format!("task run db port=1 password=x {DRY_RUN}")).exits(0).says("task run db port=1 password=…");
}

#[test]
fn with_no_puppet_here_a_plan_that_needs_the_evaluator_is_refused_at_its_line() {
    let home = project();
    let head = "parameters:\n  targets: {type: TargetSpec}\n  pin: {type: 'Optional[Sensitive]'}\nsteps:\n  \
                - {name: first, command: uptime, targets: $targets}\n";
    let refusals = [
        ("  - eval: 1 + 1", "line 6: `eval` steps need Puppet's evaluator"),
        ("  - message: $first", "line 6: using $first, a step's result"),
        ("  - command: id\n    targets: $targets[0]", "line 7: `$targets[0]` needs"),
        ("  - targets: $targets\n    command: \"echo $HOME\"", "line 7: $HOME is not a parameter"),
        ("  - targets: $targets\n    command: \"login $pin\"", "line 7: $pin is sensitive"),
        ("  - {command: id, targets: $targets, runas: root}", "line 6: a command step has no key `runas`"),
        ("  - {task: db, targets: $targets, parameters: {port: 0}}", "line 6: db: the parameter `port`"),
        ("  - {download: /etc/hosts, destination: ../up, targets: $targets}", "line 6: `destination` must be"),
        ("  - {command: \"drain $targets\", targets: $targets}", "line 6: $targets holds the selection"),
        (
            "  - {task: db, targets: $targets, run_as: a, parameters: {_run_as: b}}",
            "line 6: this step has both `run_as`",
        ),
        ("return: $first.ok", "line 6: `$first.ok` needs"),
    ];
    for (tail, cause) in refusals {
        home.write("plans/init.yaml", format!("{head}{tail}\n"));
        home.type_in(&format!("plan run site {DRY_RUN}")).exits(2).says(cause);
    }
    home.write("plans/code.pp", "plan site::code(TargetSpec $targets) {}");
    home.type_in("plan run site::code -t web1 --yes").exits(2).says("Install");
}

#[test]
fn a_plans_default_is_taken_as_it_is_written() {
    let home = Home::new();
    for default in [r#""echo $HOME ok""#, "|\n      echo $HOME ok"] {
        let plan = format!(
            "parameters:\n  targets:\n  line:\n    default: {default}\nsteps: [{{command: $line, targets: $targets}}]\n"
        );
        home.write("PLAN.YAML", format!("\u{feff}{}", plan.replace('\n', "\r\n")));
        home.type_in(&format!("plan run PLAN.YAML {DRY_RUN}")).exits(0).says("echo $HOME ok");
    }
}

#[test]
fn the_example_plans_are_ready_to_run() {
    let home = Home::new();
    for (plan, parameters, step) in [
        ("deploy_code", "version=2.15.0", "puppet apply /etc/puppet/code/manifests/site.pp"),
        ("rolling_reboot", "", "shutdown -r now"),
        ("await_cloud_init", "", "cloud-init status"),
    ] {
        let path = format!("{}/docs/examples/{plan}.yaml", env!("CARGO_MANIFEST_DIR"));
        assert!(home.run(&["plan", "show", &path]).exits(0).stdout.contains("Steps, from"));
        home.type_in(&format!("plan run '{path}' {parameters} {DRY_RUN}")).exits(0).says(step);
    }
}

#[test]
fn apply_refuses_a_key_that_it_cannot_leave_out() {
    let home = Home::new();
    let line = format!("apply --control-repo repo {DRY_RUN}");
    home.write("repo/data/common.yaml", format!("key: |\n  -----BEGIN PRIVATE KEY-----\n  {}\n", "A".repeat(64)));
    home.type_in(&line).exits(2).says("is not a control repository");
    home.write("repo/manifests/site.pp", "");
    home.type_in(&line).exits(2).says("common.yaml holds a private key");
    home.write_settings("[puppet]\nexclude = ['data/common.yaml']");
    home.type_in(&line).exits(0).says("apply --control-repo repo");
}

#[test]
fn a_named_action_is_checked_with_the_settings() {
    let home = Home::new();
    for (action, cause) in
        [("command = 'id'\nplan = 'x'", "exactly one of"), ("command = 'id'\nkey = 'hyper-x'", "is not a key")]
    {
        home.write_settings(&format!("[actions.mine]\n{action}"));
        home.type_in("task show").exits(2).says(cause);
    }
}
