//! Scripts, files, tasks, plans and Puppet runs on real nodes.

mod apply;
mod examples;
mod files;
mod plans;
mod puppet;
mod puppet_options;
mod targets;
mod tasks;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::home::{Ended, Home};
use crate::support::lab;

/// A Bolt project called `site`, whose user reads the PuppetDB that Puppet reports to.
fn project(settings: &str) -> Home {
    let home = lab::home(lab::SCRATCH_PUPPETDB, settings);
    home.write("bolt-project.yaml", "name: site\n");
    home
}

/// Runs a command line that is quoted as in a shell, confirmed and with JSON output.
fn run(home: &Home, line: &str) -> Ended {
    let words = shlex::split(&format!("--format json {line} --yes")).unwrap();
    home.run(&words.iter().map(String::as_str).collect::<Vec<_>>())
}

fn only_value(ended: &Ended) -> Value {
    let run = ended.json();
    assert_eq!(run["target_count"], 1, "{run}");
    run["items"][0]["value"].clone()
}

/// A folder that every login can write to. The nodes are this machine, so they see it too.
fn shared_folder() -> (TempDir, String) {
    let folder = tempfile::tempdir().unwrap();
    fs::set_permissions(folder.path(), fs::Permissions::from_mode(0o777)).unwrap();
    let path = folder.path().display().to_string();
    (folder, path)
}

fn write_program(path: impl AsRef<Path>, code: &str) {
    fs::write(&path, format!("#!/bin/sh\n{code}\n")).unwrap();
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

/// Makes the project's jobs run as root, after the shell code `setup`. Its mounts are seen by no other test.
fn set_up_nodes(home: &Home, setup: &str) {
    let words = json!(["sudo", "-n", "unshare", "--mount", "sh", "-c", format!("{setup} && exec \"$@\"")]);
    home.write("inventory.yaml", json!({"config": {"ssh": {"run-as": "root", "run-as-command": words}}}).to_string());
}

fn new_node(number: usize) -> String {
    let node = lab::spare(number);
    let _ = fs::remove_dir_all(lab::node_folder(&node));
    node
}

fn names_in(folder: impl AsRef<Path>) -> Vec<String> {
    let mut names: Vec<_> =
        fs::read_dir(folder).unwrap().map(|it| it.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

/// The deadline is only a guard against hanging.
#[track_caller]
fn until(what: &str, holds: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(300);
    while !holds() {
        assert!(Instant::now() < deadline, "never saw {what}");
        std::thread::sleep(Duration::from_millis(50));
    }
}

/// Runs a job that hangs with ever longer timeouts, until one lets it get as far as to write `mark`. Gives that text.
fn time_out_once_begun(mark: &Path, job: impl Fn(u32) -> Ended) -> String {
    let attempt = |seconds| {
        assert_eq!(job(seconds).exits(1).json()["items"][0]["outcome"], "timed_out");
        fs::read_to_string(mark).ok().filter(|text| !text.is_empty())
    };
    [4, 20, 100].into_iter().find_map(attempt).expect("the job never began")
}

/// Everything that pupdeck has stored, and what it printed.
fn recorded(home: &Home, ended: &Ended) -> String {
    let files = walkdir::WalkDir::new(home.path().join(".local")).into_iter().flatten();
    let stored: Vec<u8> = files.flat_map(|file| fs::read(file.path()).unwrap_or_default()).collect();
    assert!(!stored.is_empty());
    format!("{}{}{}", String::from_utf8_lossy(&stored), ended.stdout, ended.stderr)
}
