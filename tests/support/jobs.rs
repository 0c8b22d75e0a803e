//! Runs jobs on the lab's nodes, and looks at what they leave.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

use super::home::{Ended, Home, finish};
use super::lab;

/// A Bolt project called `site`, whose user reads the PuppetDB that Puppet reports to.
pub fn project(settings: &str) -> Home {
    let home = lab::home(lab::SCRATCH_PUPPETDB, settings);
    home.write("bolt-project.yaml", "name: site\n");
    home
}

/// Runs a command line that is quoted as in a shell, confirmed and with JSON output.
pub fn run(home: &Home, line: &str) -> Ended {
    finish(command(home, line), "")
}

/// What [`run`] runs.
pub fn command(home: &Home, line: &str) -> Command {
    let words = shlex::split(&format!("--format json {line} --yes")).unwrap();
    home.command(&words.iter().map(String::as_str).collect::<Vec<_>>())
}

pub fn only_value(ended: &Ended) -> Value {
    let run = ended.json();
    assert_eq!(run["target_count"], 1, "{run}");
    run["items"][0]["value"].clone()
}

/// A folder that every login can write to. The nodes are this machine, so they see it too.
pub fn shared_folder() -> (TempDir, String) {
    let folder = tempfile::tempdir().unwrap();
    fs::set_permissions(folder.path(), fs::Permissions::from_mode(0o777)).unwrap();
    let path = folder.path().display().to_string();
    (folder, path)
}

pub fn new_node(number: usize) -> String {
    let node = lab::spare(number);
    let _ = fs::remove_dir_all(lab::node_folder(&node));
    node
}

pub fn names_in(folder: impl AsRef<Path>) -> Vec<String> {
    let mut names: Vec<_> =
        fs::read_dir(folder).unwrap().map(|it| it.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

/// The deadline is only a guard against hanging.
#[track_caller]
pub fn until(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(300);
    while !holds() {
        assert!(Instant::now() < deadline, "never saw {what}");
        std::thread::sleep(Duration::from_millis(50));
    }
}

/// Runs a job that hangs with ever longer timeouts, until one lets it get as far as to write `mark`. Gives that text.
pub fn time_out_once_begun(mark: &Path, job: impl Fn(u32) -> Ended) -> String {
    let attempt = |seconds| {
        assert_eq!(job(seconds).exits(1).json()["items"][0]["outcome"], "timed_out");
        fs::read_to_string(mark).ok().filter(|text| !text.is_empty())
    };
    [4, 20, 100].into_iter().find_map(attempt).expect("the job never began")
}
