//! Scripts, files, tasks, plans and Puppet runs on real nodes.

mod apply;
mod compiled;
mod evaluated;
mod examples;
mod files;
mod impact;
mod plans;
mod puppet;
mod puppet_options;
mod status;
mod targets;
mod tasks;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use serde_json::json;

use crate::support::home::{Ended, Home};
use crate::support::jobs::{names_in, new_node, only_value, project, run, shared_folder, time_out_once_begun, until};

/// The tests' system root has no Puppet, so the settings name this machine's Ruby.
const EVALUATOR: &str = "[puppet]\nruby = '/usr/bin/ruby'\n";

fn write_program(path: impl AsRef<Path>, code: &str) {
    fs::write(&path, format!("#!/bin/sh\n{code}\n")).unwrap();
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

/// Makes the project's jobs run as root, after the shell code `setup`. Its mounts are seen by no other test.
fn set_up_nodes(home: &Home, setup: &str) {
    let words = json!(["sudo", "-n", "unshare", "--mount", "sh", "-c", format!("{setup} && exec \"$@\"")]);
    home.write("inventory.yaml", json!({"config": {"ssh": {"run-as": "root", "run-as-command": words}}}).to_string());
}

/// Everything that pupdeck has stored, and what it printed.
fn recorded(home: &Home, ended: &Ended) -> String {
    let files = walkdir::WalkDir::new(home.path().join(".local")).into_iter().flatten();
    let stored: Vec<u8> = files.flat_map(|file| fs::read(file.path()).unwrap_or_default()).collect();
    assert!(!stored.is_empty());
    format!("{}{}{}", String::from_utf8_lossy(&stored), ended.stdout, ended.stderr)
}
