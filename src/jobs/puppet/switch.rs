//! Sets or lifts Puppet's own disabled lock.

use async_trait::async_trait;

use super::protocol;
use crate::config::puppet::PuppetSettings;
use crate::jobs::script::ExecOptions;
use crate::run::{Abort, NodeRun, Step, StepResult, StepSpec};
use crate::transport::RunAs;

pub struct SwitchStep {
    /// `None` enables.
    disable_message: Option<String>,
    settings: PuppetSettings,
    manner: ExecOptions,
}

impl SwitchStep {
    pub fn new(disable_message: Option<String>, settings: &PuppetSettings) -> Self {
        let manner = ExecOptions { run_as: super::or_root(RunAs::Target), ..ExecOptions::default() };
        Self { disable_message, settings: settings.clone(), manner }
    }

    fn switch(&self) -> String {
        self.disable_message.as_ref().map_or("--enable".into(), |message| format!("--disable={message}"))
    }
}

#[async_trait]
impl Step for SwitchStep {
    fn spec(&self) -> StepSpec {
        self.manner.spec("command", format!("puppet agent {}", self.switch()))
    }

    async fn run(&self, node: &mut NodeRun) -> Result<StepResult, Abort> {
        let body = include_str!("switch.sh");
        let script = super::script(protocol::SWITCH, body, &self.settings, &[], &self.manner.run_as, node)?;
        let (code, replies) = super::converse(script.set("SWITCH", self.switch()), node).await?;
        let mut result = StepResult::of_exit_code(code.into());
        if code != 0 {
            return Ok(result);
        }
        // Puppet keeps the first message, so whoever disabled it first is not overruled.
        result.ending.reason = match (&self.disable_message, replies.disabled_message()) {
            (Some(_), None) => "disabled".into(),
            (Some(_), Some(earlier)) => format!("already disabled: {earlier}"),
            (None, Some(earlier)) => format!("enabled; was disabled: {earlier}"),
            (None, None) => "already enabled".into(),
        };
        node.pane().say(&format!("Puppet is {}", result.ending.reason));
        let message = replies.disabled_message().or_else(|| self.disable_message.clone());
        Ok(result.with("disabled", self.disable_message.is_some()).with("disabled_message", message))
    }
}
