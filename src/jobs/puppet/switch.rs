//! Sets or lifts Puppet's own disabled lock.

use async_trait::async_trait;

use super::{PuppetCommand, ScriptEnd, options, protocol};
use crate::config::puppet::PuppetSettings;
use crate::jobs::ExecOptions;
use crate::model::AgentLock;
use crate::run::{Abort, NodeRun, Step, StepResult, StepSpec};
use crate::transport::RunAs;

pub struct SwitchStep {
    /// `None` enables.
    disable_message: Option<String>,
    settings: PuppetSettings,
    exec: ExecOptions,
}

impl SwitchStep {
    pub fn new(disable_message: Option<String>, settings: &PuppetSettings) -> Self {
        let exec = ExecOptions { run_as: super::or_root(RunAs::Target), ..ExecOptions::default() };
        Self { disable_message, settings: settings.clone(), exec }
    }

    fn switch(&self) -> String {
        self.disable_message.as_ref().map_or("--enable".into(), |message| format!("--disable={message}"))
    }
}

#[async_trait]
impl Step for SwitchStep {
    fn spec(&self) -> StepSpec {
        self.exec.spec("command", format!("puppet agent {}", self.switch()))
    }

    async fn run(&self, node: &mut NodeRun) -> Result<StepResult, Abort> {
        options::check(&self.settings)?;
        let options = self.settings.options();
        let puppet = PuppetCommand {
            program: &self.settings.program,
            options: &options,
            run_as: &self.exec.run_as,
            returns_report: false,
        };
        let script = puppet.script(protocol::SWITCH, include_str!("switch.sh"), node)?.set("SWITCH", self.switch());
        let ScriptEnd { code, replies } = super::run_script(script, node).await?;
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
        let is_new = replies.disabled_message().is_none();
        result.ending.puppet_lock = Some(match message.clone().filter(|_| self.disable_message.is_some()) {
            Some(message) => AgentLock::Disabled { message, since: is_new.then(jiff::Timestamp::now) },
            None => AgentLock::Enabled,
        });
        Ok(result.with("disabled", self.disable_message.is_some()).with("disabled_message", message))
    }
}
