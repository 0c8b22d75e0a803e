//! The step that runs a shell command.

use async_trait::async_trait;

use super::options::{ExecOptions, Redactor};
use crate::problem::{Problem, Result};
use crate::run::{Abort, NodeRun, Step, StepResult, StepSpec};
use crate::transport::{Exec, Failure, Login};

pub struct CommandStep {
    command: String,
    options: ExecOptions,
}

impl CommandStep {
    pub const ACTION: &str = "command";

    pub fn new(command: &str, options: ExecOptions) -> Result<Self> {
        if command.trim().is_empty() {
            return Err(Problem::usage("the command is empty").next("Give one, such as uptime."));
        }
        Ok(Self { command: command.into(), options })
    }

    fn exec(&self) -> Exec {
        Exec { env: self.options.env.clone(), ..Exec::new(&self.command).run_as(self.options.run_as.clone()) }
    }
}

#[async_trait]
impl Step for CommandStep {
    fn spec(&self) -> StepSpec {
        self.options.spec(Self::ACTION, &self.command)
    }

    fn check(&self, login: &Login) -> Result<(), Failure> {
        self.exec().check(login)
    }

    async fn run(&self, node: &mut NodeRun) -> Result<StepResult, Abort> {
        let mut output = Redactor::new(&self.options);
        let ended = node.exec_with(self.exec(), |stream, bytes, pane| output.take(stream, bytes, pane)).await;
        output.finish(ended, node)
    }
}
