//! Run-as where sudo is sudo-rs, which has its own prompt and messages. Debian 12 lacks it.

use nix::sys::signal::Signal;
use serde_json::Value;

use crate::support::background::{Background, Latch};
use crate::support::home::finish;
use crate::support::jobs::{command, project, until};
use crate::support::lab;

fn node(number: usize) -> String {
    lab::require_extended();
    format!("{}:{}", lab::spare(number), lab::PORT_WITH_SUDO_RS)
}

/// The result of `command run LINE` as root, with the password on pupdeck's input.
fn as_root(line: &str, password: Option<&str>) -> Value {
    let prompt = if password.is_some() { "--sudo-password-prompt" } else { "" };
    let home = project("");
    let line = format!("command run {line} --run-as root {prompt} -t {}", node(171));
    finish(command(&home, &line), &format!("{}\n", password.unwrap_or_default())).json()["items"][0]["value"].take()
}

#[track_caller]
fn assert_prints(value: &Value, stdout: &str) {
    let printed = value["stdout"].as_str().map(|text| text.replace('\r', ""));
    assert_eq!((printed.as_deref(), value["stderr"].as_str()), (Some(stdout), Some("")), "{value:#}");
}

#[track_caller]
fn assert_refused(value: &Value, issue_code: &str, words: &str) {
    assert_eq!(value["_error"]["issue_code"], issue_code, "{value:#}");
    assert!(value["_error"]["msg"].as_str().unwrap().contains(words), "no {words:?} in {value:#}");
}

#[test]
fn without_a_password_a_command_starts_in_roots_home() {
    let value = as_root("'id -un; pwd; sudo --version 2>&1 | cut -c 1-7'", None);
    assert_prints(&value, "root\n/run/lab/home/root\nsudo-rs\n");
}

#[test]
fn the_password_goes_to_sudo_and_never_to_the_command() {
    for options in ["-u pwsudo", "-u deploy", "-u pwsudo --tty", "-u deploy --tty"] {
        assert_prints(&as_root(&format!("'id -un; cat' {options}"), Some(lab::PASSWORD)), "root\n");
    }
}

#[test]
fn plain_mode_fits_a_rule_for_one_command_and_keeps_the_prompt_out_of_the_output() {
    assert_prints(&as_root("'/usr/bin/id -un' --plain -u onecommand", None), "root\n");
    assert_prints(&as_root("'id -un' --plain -u pwsudo", Some(lab::PASSWORD)), "root\n");
    assert_prints(&as_root("'id -un' --plain --tty -u pwsudo", Some(lab::PASSWORD)), "root\n");
}

#[test]
fn a_missing_password_is_asked_for() {
    assert_refused(&as_root("true -u pwsudo", None), "NO_PASSWORD", "--sudo-password-prompt");
}

#[test]
fn a_wrong_password_is_refused_in_every_mode() {
    for options in ["", "--tty", "--plain", "--plain --tty"] {
        let value = as_root(&format!("true -u pwsudo {options}"), Some("wrong"));
        assert_refused(&value, "BAD_PASSWORD", "sudo refused the password");
    }
}

#[test]
fn each_refusal_has_its_cure() {
    for user in ["nosudo", "onecommand"] {
        let value = as_root(&format!("id -u {user}"), Some(lab::PASSWORD));
        assert_refused(&value, "SUDO_DENIED", "sudoers must allow /bin/sh");
    }
    let home = project("");
    let line = format!("command run true --run-as misspelt -t {}", node(171));
    let result = finish(command(&home, &line), "").exits(1).json();
    assert_refused(&result["items"][0]["value"], "SUDO_DENIED", "Check the name given to --run-as");
}

#[test]
fn a_stop_reaches_roots_processes() {
    for options in ["", "--tty"] {
        let home = project("");
        let latch = Latch::new();
        let line = format!("command run '{}' --run-as root {options} -t {}", latch.command(), node(172));
        let run = Background::start(command(&home, &line));
        latch.wait_for(1);
        run.signal(Signal::SIGINT).says("no new nodes start").signal(Signal::SIGINT);
        assert_eq!(run.end().exits(130).json()["items"][0]["outcome"], "cancelled");
        until("the command die", || !latch.is_held());
    }
}
