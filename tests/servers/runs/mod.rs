//! Runs on real sshd and sudo, and the rules of a shared bastion.

mod auditor;
mod bastion;
mod console;
mod endings;
mod leftovers;
mod read_only;
mod rollout;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::Value;

use crate::support::home::{Ended, Home};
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

/// A folder through which a test sees that nodes have begun, and decides when they end.
struct Latch(tempfile::TempDir);

impl Latch {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        open_to_all(folder.path(), 0o777);
        Self(folder)
    }

    /// Adds a line to `begun`, and waits to be released. It also ends if the test has gone.
    fn command(&self) -> String {
        let folder = self.0.path().display();
        format!(
            "whichnode >> {folder}/begun; echo begun; while [ -e {folder}/begun ] && [ ! -e {folder}/go ]; do sleep 0.1; done; echo ended"
        )
    }

    fn begun(&self) -> Vec<String> {
        fs::read_to_string(self.0.path().join("begun")).unwrap_or_default().lines().map(Into::into).collect()
    }

    fn wait_for(&self, count: usize) {
        until("the nodes to begin", || self.begun().len() >= count);
    }

    fn release(&self) {
        fs::write(self.0.path().join("go"), "").unwrap();
    }

    /// Whether any process is still running the command.
    fn is_held(&self) -> bool {
        let mentions = |line: Vec<u8>| {
            let line = String::from_utf8_lossy(&line);
            line.contains(&*self.0.path().to_string_lossy()) && !line.starts_with(env!("CARGO_BIN_EXE_pupdeck"))
        };
        fs::read_dir("/proc")
            .unwrap()
            .flatten()
            .any(|process| fs::read(process.path().join("cmdline")).is_ok_and(mentions))
    }
}

/// pupdeck, running while the test goes on.
struct Background {
    child: Child,
    output: tempfile::TempDir,
}

impl Background {
    fn start(mut command: Command) -> Self {
        let output = tempfile::tempdir().unwrap();
        let file = |name| fs::File::create(output.path().join(name)).unwrap();
        Self { child: command.stdin(Stdio::null()).stdout(file("out")).stderr(file("err")).spawn().unwrap(), output }
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.output.path().join(name)).unwrap()
    }

    fn signal(&self, signal: Signal) -> &Self {
        kill(Pid::from_raw(self.child.id().cast_signed()), signal).unwrap();
        self
    }

    #[track_caller]
    fn says(&self, text: &str) -> &Self {
        until(text, || (self.read("out") + &self.read("err")).contains(text));
        self
    }

    #[track_caller]
    fn end(mut self) -> Ended {
        until("pupdeck to end", || self.child.try_wait().unwrap().is_some());
        Ended { code: self.child.wait().unwrap().code(), stdout: self.read("out"), stderr: self.read("err") }
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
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
