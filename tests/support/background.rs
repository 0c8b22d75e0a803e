//! A run that goes on while the test acts on it.

use std::fs;
use std::process::{Child, Command, Stdio};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::home::Ended;
use super::jobs::{shared_folder, until};

/// A folder through which a test sees that nodes have begun, and decides when they end.
pub struct Latch(tempfile::TempDir);

impl Latch {
    pub fn new() -> Self {
        Self(shared_folder().0)
    }

    /// Adds a line to `begun`, and waits to be released. It also ends if the test has gone.
    pub fn command(&self) -> String {
        let folder = self.0.path().display();
        format!(
            "whichnode >> {folder}/begun; echo begun; while [ -e {folder}/begun ] && [ ! -e {folder}/go ]; do sleep 0.1; done; echo ended"
        )
    }

    pub fn begun(&self) -> Vec<String> {
        fs::read_to_string(self.0.path().join("begun")).unwrap_or_default().lines().map(Into::into).collect()
    }

    pub fn wait_for(&self, count: usize) {
        until("the nodes to begin", || self.begun().len() >= count);
    }

    pub fn release(&self) {
        fs::write(self.0.path().join("go"), "").unwrap();
    }

    /// Whether any process is still running the command.
    pub fn is_held(&self) -> bool {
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
pub struct Background {
    child: Child,
    output: tempfile::TempDir,
}

impl Background {
    pub fn start(mut command: Command) -> Self {
        let output = tempfile::tempdir().unwrap();
        let file = |name| fs::File::create(output.path().join(name)).unwrap();
        Self { child: command.stdin(Stdio::null()).stdout(file("out")).stderr(file("err")).spawn().unwrap(), output }
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.output.path().join(name)).unwrap()
    }

    pub fn signal(&self, signal: Signal) -> &Self {
        kill(Pid::from_raw(self.child.id().cast_signed()), signal).unwrap();
        self
    }

    #[track_caller]
    pub fn says(&self, text: &str) -> &Self {
        until(text, || (self.read("out") + &self.read("err")).contains(text));
        self
    }

    #[track_caller]
    pub fn end(mut self) -> Ended {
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
