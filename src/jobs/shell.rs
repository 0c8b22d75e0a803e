//! An interactive shell on a node. It is a step, so that it is permitted, journalled and logged like any run.

use std::process::{Command, ExitStatus};

use async_trait::async_trait;
use tokio::sync::{Mutex, oneshot};

use crate::policy::Permit;
use crate::problem::{Problem, Result, ResultExt};
use crate::run::{Abort, NodeRun, Outcome, Step, StepResult, StepSpec};
use crate::transport::{Target, Transport};

/// What `ssh` exits with when the fault is its own, not the remote shell's.
const SSH_FAILED: i32 = 255;

/// Lasts until the shell has closed.
pub struct ShellStep(Mutex<oneshot::Receiver<std::io::Result<ExitStatus>>>);

/// For whoever holds the terminal: to be run once the step's run has started.
pub struct InteractiveShell {
    pub command: Command,
    pub closed: oneshot::Sender<std::io::Result<ExitStatus>>,
}

impl ShellStep {
    pub const ACTION: &str = "shell";

    pub async fn new(permit: &Permit, transport: &dyn Transport, target: &Target) -> Result<(Self, InteractiveShell)> {
        let words = transport.shell_command(permit, target).await?;
        let (program, arguments) = words.split_first().ok_or_else(|| Problem::failed("no program opens a shell"))?;
        let mut command = Command::new(program);
        command.args(arguments);
        let (closed, has_closed) = oneshot::channel();
        Ok((Self(Mutex::new(has_closed)), InteractiveShell { command, closed }))
    }
}

#[async_trait]
impl Step for ShellStep {
    fn spec(&self) -> StepSpec {
        StepSpec::new(Self::ACTION, "interactive ssh")
    }

    async fn run(&self, node: &mut NodeRun) -> Result<StepResult, Abort> {
        node.pane().say("What is typed and shown in an interactive shell is not recorded.");
        let Ok(status) = node.unless_stopped(&mut *self.0.lock().await).await? else {
            return Ok(StepResult::new(Outcome::Unknown, "the console ended while the shell was open"));
        };
        Ok(match status.or_failed("cannot start ssh")?.code() {
            Some(SSH_FAILED) => StepResult::new(Outcome::Unreachable, "ssh could not connect, or lost the link"),
            _ => StepResult::ok("shell closed"),
        })
    }
}
