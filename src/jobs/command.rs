//! The step that runs a shell command.

use async_trait::async_trait;
use serde_json::json;

use crate::problem::{Problem, Result};
use crate::run::{Abort, NodeRun, Step, StepResult, StepSpec};
use crate::transport::{Exec, RunAs};

#[derive(Clone, Debug, Default)]
pub struct CommandStep {
    pub command: String,
    /// Values may be secret, so only the names are recorded.
    pub env: Vec<(String, String)>,
    pub run_as: RunAs,
}

impl CommandStep {
    pub const ACTION: &str = "command";

    pub fn new(command: impl Into<String>) -> Self {
        Self { command: command.into(), ..Self::default() }
    }

    /// The step that `spec` came from, given the values of its variables again.
    pub fn rebuild(spec: &StepSpec, env: &[(String, String)]) -> Result<Self> {
        let value = |name: &serde_json::Value| {
            let name = name.as_str().unwrap_or_default();
            env.iter().find(|(given, _)| given == name).cloned().ok_or_else(|| {
                Problem::usage(format!("the run set the variable {name}, whose value is not recorded"))
                    .next(format!("Give it again: pupdeck runs resume ID --env-var {name}=VALUE"))
            })
        };
        let env = spec.recipe["env"].as_array().into_iter().flatten().map(value).collect::<Result<_>>()?;
        let run_as = spec.run_as.clone().map_or(RunAs::Target, RunAs::User);
        Ok(Self { command: spec.object.clone(), env, run_as })
    }
}

#[async_trait]
impl Step for CommandStep {
    fn spec(&self) -> StepSpec {
        let names: Vec<_> = self.env.iter().map(|(name, _)| name).collect();
        StepSpec {
            recipe: if names.is_empty() { json!(null) } else { json!({"env": names}) },
            run_as: self.run_as.user(&Default::default()).map(Into::into),
            ..StepSpec::new(Self::ACTION, &self.command)
        }
    }

    async fn run(&self, node: &mut NodeRun) -> Result<StepResult, Abort> {
        let exec = Exec { env: self.env.clone(), ..Exec::new(&self.command).run_as(self.run_as.clone()) };
        Ok(StepResult::of_exit_code(node.exec(exec).await?.into()))
    }
}
