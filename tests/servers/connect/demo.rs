//! What the machine's policy still forbids in the demo.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use crate::support::home::{Ended, Home, finish};
use crate::support::lab;

const NOBODY: &str = "[run]\nusers = []\n[reveal_secrets]\nusers = []";
const NODE: &str = "web001.example.com";

/// Runs the demo with a policy that this process alone sees.
fn demo_under(policy: &str, home: &Home, args: &[&str]) -> Ended {
    lab::require();
    let file = home.write("etc/policy.toml", policy);
    fs::set_permissions(file, PermissionsExt::from_mode(0o644)).unwrap();
    let demo = home.command(&[&["--demo", "--demo-nodes", "3"], args].concat());
    let mut command = Command::new("unshare");
    command.args(["-m", "sh", "-c", r#"mount --bind etc /etc/pupdeck && exec "$@""#, "-"]);
    command.arg(demo.get_program()).args(demo.get_args()).current_dir(home.path()).env_clear();
    command.envs(demo.get_envs().filter_map(|(name, value)| Some((name, value?))));
    finish(command, "")
}

#[test]
fn a_classifier_program_starts_only_if_the_machines_policy_allows_it() {
    let home = Home::new();
    let program = home.write("enc", "#!/bin/sh\ntouch started\necho 'classes: [ntp]'");
    fs::set_permissions(program, PermissionsExt::from_mode(0o755)).unwrap();
    home.write("site.toml", "classify.external.command = ['./enc']");
    let classes = ["--config", "site.toml", "classes", "--format", "json"];
    let started = home.path().join("started");

    let refused = demo_under(NOBODY, &home, &classes);
    assert!(refused.stdout.contains("the external classifier was not run") && !started.exists(), "{refused:?}");
    demo_under("", &home, &classes);
    assert!(started.exists());
}

#[test]
fn secrets_in_real_files_need_the_machines_policy() {
    let home = Home::new();
    home.write("repo/hiera.yaml", "version: 5");
    home.write("repo/data/common.yaml", "db_password: hunter2");
    let lookup = ["--control-repo", "repo", "--show-secrets", "lookup", "db_password", "--node", NODE];
    assert!(demo_under("", &home, &lookup).exits(0).stdout.contains("hunter2"));
    assert_eq!(demo_under(NOBODY, &home, &lookup).exits(3).says("to reveal secrets").stdout, "");

    demo_under(NOBODY, &home, &["snapshot", "save", "a.db"]).exits(0);
    demo_under(NOBODY, &home, &["--show-secrets", "snapshot", "diff", "a.db", "a.db"])
        .exits(3)
        .says("to reveal secrets");
}

#[test]
fn the_simulated_fleet_stays_open_to_everybody() {
    let home = Home::new();
    demo_under(NOBODY, &home, &["command", "run", "uptime", "-t", NODE, "--yes"]).exits(0);
    let token = ["--show-secrets", "query", r#"facts[value] { name = "monitoring_api_token" }"#];
    assert!(demo_under(NOBODY, &home, &token).exits(0).stdout.contains("not-a-real-token"));
}
