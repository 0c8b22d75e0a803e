//! Runs on real sshd and sudo, and the rules of a shared bastion.

mod auditor;
mod bastion;
mod console;
mod endings;
mod leftovers;
mod read_only;
mod rollout;
mod stored;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::support::background::{Background, Latch};
use crate::support::home::Home;
use crate::support::lab;

/// The first `count` of the spare nodes that these tests use, for `-t`.
fn spares(count: usize) -> String {
    (51..51 + count).map(lab::spare).collect::<Vec<_>>().join(",")
}

/// Tests share two cores, so a login may be slow.
fn home() -> Home {
    lab::home(lab::PUPPETDB, "[ssh]\nconnect_timeout = 60")
}

fn open_to_all(path: &Path, mode: u32) {
    fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
}

#[track_caller]
fn until(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(90);
    while !holds() {
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// A run's outcomes, in the order of its targets' names.
fn outcomes(run: &Value) -> String {
    let mut items: Vec<&Value> = run["items"].as_array().unwrap().iter().collect();
    items.sort_by_key(|item| item["target"].as_str());
    items.iter().map(|item| item["outcome"].as_str().unwrap_or("-")).collect::<Vec<_>>().join(" ")
}

fn journal_of(home: &Home) -> PathBuf {
    home.path().join(".local/state/pupdeck/runs")
}

/// `command`, run by `program` with these arguments in front.
fn wrapped(program: &str, arguments: &[&str], command: &Command) -> Command {
    let mut outer = Command::new(program);
    outer
        .args(arguments)
        .arg(command.get_program())
        .args(command.get_args())
        .current_dir(command.get_current_dir().unwrap());
    outer.env_clear().envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    outer
}
