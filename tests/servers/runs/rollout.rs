//! Whole runs that end by themselves.

use std::fs;

use serde_json::json;

use super::{home, journal_of, outcomes, spares, wrapped};
use crate::support::home::finish;
use crate::support::lab;

#[test]
fn a_role_behind_the_bastion_is_reached_node_by_node() {
    let run =
        home().run(&["command", "run", "whichnode", "-r", "jenkins", "--yes", "--format", "json"]).exits(0).json();
    let expected = lab::query(lab::PUPPETDB, "inventory[certname] { facts.role = 'jenkins' }").len();
    assert!(expected > 1 && run["target_count"] == expected);
    for item in run["items"].as_array().unwrap() {
        assert_eq!(item["value"]["stdout"].as_str().unwrap().trim(), item["target"]);
    }
}

#[test]
fn a_halted_run_is_resumed_and_its_failures_are_rerun() {
    let home = home();
    let targets = spares(5);
    let run = |args: &[&str]| home.run(&[args, &["--yes", "--format", "json"]].concat());
    let command = "whichnode | grep -v spare052";
    let halted = run(&[
        "command",
        "run",
        command,
        "-t",
        &targets,
        "--canary",
        "1",
        "--batch",
        "2",
        "--max-failures",
        "0",
        "--pause",
        "1",
    ]);
    assert_eq!(outcomes(&halted.exits(1).says("past the limit of 0").json()), "ok failed ok skipped skipped");
    home.run(&["runs", "resume", "1"]).exits(3).says("not confirmed");
    let resumed = run(&["runs", "resume", "1"]).exits(1).json();
    assert_eq!(outcomes(&resumed), "ok failed ok ok ok");
    assert_eq!(home.run(&["runs", "show", "1", "--format", "json"]).json(), resumed);
    run(&["runs", "resume", "1"]).exits(1).says("nothing is left");
    assert_eq!(
        run(&["command", "run", "true", "--rerun", "failure"]).exits(0).json()["items"][0]["target"],
        lab::spare(52)
    );
}

#[test]
fn secrets_reach_the_node_and_never_the_journal() {
    let home = home();
    let targets = spares(2);
    let args =
        ["command", "run", "id -un; cat; test -n \"$TOKEN\"", "-t", &targets, "-u", "pwsudo", "--run-as", "root"];
    let more = ["--sudo-password-prompt", "--env-var", "TOKEN=hunter2", "--yes", "--format", "json"];
    let run = finish(home.command(&[&args[..], &more].concat()), &format!("{}\r\n", lab::PASSWORD)).exits(0).json();
    assert_eq!(run["items"][1]["value"]["stdout"], "root\n");
    for name in ["events.jsonl", "output/0", "output/1"] {
        let stored = String::from_utf8_lossy(&fs::read(journal_of(&home).join("1").join(name)).unwrap()).into_owned();
        assert!(!stored.contains(lab::PASSWORD) && !stored.contains("hunter2"), "{stored}");
    }
}

#[test]
fn a_closed_pipe_neither_stops_a_run_nor_hides_its_failure() {
    let home = home();
    let command =
        home.command(&["command", "run", "seq 50000; false", "-t", &spares(3), "-c", "1", "--stream", "--yes"]);
    finish(wrapped("bash", &["-o", "pipefail", "-c", "\"$@\" | head -1", "-"], &command), "").exits(1).says("3 failed");
}

#[test]
fn json_is_bolts_with_an_outcome() {
    let run = home()
        .run(&["command", "run", "echo hi; exit 3", "-t", "web001.lab.test", "--yes", "--format", "json"])
        .exits(1)
        .json();
    let error = json!({"kind": "puppetlabs.tasks/command-error", "issue_code": "COMMAND_ERROR",
        "msg": "The command failed with exit code 3", "details": {"exit_code": 3}});
    let item = json!({"target": "web001.lab.test", "action": "command", "object": "echo hi; exit 3", "status": "failure",
        "outcome": "failed", "reason": "exit 3",
        "value": {"stdout": "hi\n", "stderr": "", "merged_output": "hi\n", "exit_code": 3, "_error": error}});
    assert_eq!((&run["items"], &run["target_count"], &run["run_id"]), (&json!([item]), &json!(1), &json!(1)));
}

#[test]
fn a_variable_named_alone_comes_from_the_environment_at_the_start_and_on_resume() {
    let home = home();
    let run = |args: &[&str], value: &str| {
        let mut command = home.command(&[args, &["--env-var", "TOKEN", "--yes", "--format", "json"]].concat());
        command.env("TOKEN", value);
        finish(command, "").exits(1).json()
    };
    let first = run(&["command", "run", "echo \"$TOKEN\"; false", "-t", &spares(2), "--canary", "1"], "one = 'word'");
    assert_eq!(first["items"][0]["value"]["stdout"], "one = 'word'\n");
    home.run(&["runs", "resume", "1", "--yes"]).exits(2).says("--env-var TOKEN");
    assert_eq!(run(&["runs", "resume", "1"], "two")["items"][1]["value"]["stdout"], "two\n");
}

#[test]
fn a_missing_report_from_the_only_batch_fails_a_run_that_requires_it() {
    let home = lab::home(lab::SCRATCH_PUPPETDB, "[puppet]\nsettings = { reports = 'log' }");
    let args = ["puppet", "run", "--manifest", "/dev/null", "-t", &lab::spare(56), "--require-confirmed", "--yes"];
    home.run(&args).exits(1).says("halted: 1 node not confirmed");
}
