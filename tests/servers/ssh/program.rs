//! What depends on the process's own environment and limits, through the real binary.

use std::process::Command;

use serde_json::Value;

use super::estate::Estate;
use crate::support::home::{Home, finish};
use crate::support::lab;

const RUN: [&str; 8] = ["command", "run", "id -un", "--yes", "--format", "json", "--connect-timeout", "60"];

fn outputs(result: &Value) -> Vec<&str> {
    result["items"].as_array().unwrap().iter().map(|item| item["value"]["stdout"].as_str().unwrap()).collect()
}

#[test]
fn a_home_of_ones_choosing_supplies_the_configuration_keys_and_known_hosts() {
    let estate = Estate::new();
    let home = Home::new();
    let sshd = estate.sshd("");
    home.write(".ssh/config", format!("Host web\r\n  HostName localhost\r\n  Port {}\r\n  User nosudo\r\n", sshd.port));
    home.write(".ssh/id_ed25519", estate.read("id"));
    home.write(".ssh/known_hosts", format!("[localhost]:{} {}", sshd.port, estate.read("host.pub")));
    assert_eq!(outputs(&home.run(&[&RUN[..], &["-t", "web"]].concat()).exits(0).json()), ["nosudo\n"]);
}

#[test]
fn a_named_configuration_and_the_agent_in_the_environment_are_used() {
    let estate = Estate::new();
    let home = Home::new();
    let sshd = estate.sshd("");
    let _agent = estate.agent();
    estate.know("*", "host");
    estate.sh("ssh-add -q id");
    estate.target("localhost", sshd.port, "IdentityAgent SSH_AUTH_SOCK\nIdentityFile DIR/absent\nUser cshuser");
    home.write_settings(&format!("[ssh]\nconfig_file = {:?}", estate.path("config")));
    let mut command = home.command(&[&RUN[..], &["-t", "127.0.0.1"]].concat());
    command.env("SSH_AUTH_SOCK", estate.path("agent"));
    assert_eq!(outputs(&finish(command, "").exits(0).json()), ["cshuser\n"]);
}

#[test]
fn a_low_limit_on_open_files_slows_a_run_and_fails_no_node() {
    let home = Home::new();
    let targets = (101..=180).map(lab::spare).collect::<Vec<_>>().join(",");
    let mut limited = Command::new("sh");
    limited.args(["-c", "ulimit -n 64 && exec \"$@\"", "sh", env!("CARGO_BIN_EXE_pupdeck")]).args(RUN);
    limited.args(["-t", &targets]).env_clear().env("HOME", home.path()).env("PATH", "/usr/bin:/bin");
    limited.current_dir(home.path());
    assert_eq!(outputs(&finish(limited, "").exits(0).json()), ["deploy\n"; 80]);
}

#[test]
fn an_unattended_run_names_the_files_that_set_run_as_and_turned_checks_off() {
    let home = Home::new();
    let settings = home.write_settings("[ssh]\nhost_key_check = 'off'");
    home.write("hosts.yaml", "config: {ssh: {run-as: root}}");
    let ended = home.run(&[&RUN[..], &["-i", "hosts.yaml", "-t", &lab::spare(100)]].concat()).exits(0);
    let unchecked = format!("hosts.yaml); host keys NOT checked ({})\n", settings.display());
    assert_eq!(outputs(&ended.says("login  deploy, as root (").says(&unchecked).json()), ["root\n"]);
}
