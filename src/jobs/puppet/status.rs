//! Asks a node why Puppet might not be running on it. It changes nothing.

use async_trait::async_trait;
use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;

use super::protocol::{self, Reply, RunnerReplies};
use super::{PuppetCommand, ScriptEnd, options};
use crate::config::puppet::PuppetSettings;
use crate::jobs::ExecOptions;
use crate::model::AgentLock;
use crate::run::{Abort, NodeRun, Step, StepResult, StepSpec};
use crate::text;
use crate::transport::RunAs;

const FULL_PERCENT: u8 = 98;
/// Less than this is within the time that the answer may take to arrive.
const WRONG_CLOCK_SECONDS: u64 = 60;

pub struct StatusStep {
    settings: PuppetSettings,
    exec: ExecOptions,
}

/// The step's value in JSON. Times are by this machine's clock.
#[derive(Serialize)]
struct AgentStatus {
    disabled: bool,
    disabled_message: Option<String>,
    disabled_by: Option<String>,
    disabled_since: Option<Timestamp>,
    running: bool,
    last_run: Option<Timestamp>,
    last_status: Option<String>,
    schedules: Vec<String>,
    disk_percent: Option<u8>,
    clock_ahead_seconds: Option<i64>,
}

impl StatusStep {
    pub fn new(settings: &PuppetSettings) -> Self {
        let exec = ExecOptions { run_as: super::or_root(RunAs::Target), ..ExecOptions::default() };
        Self { settings: settings.clone(), exec }
    }
}

#[async_trait]
impl Step for StatusStep {
    fn spec(&self) -> StepSpec {
        self.exec.spec(StepSpec::STATUS, "puppet")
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
        let script = puppet.script(protocol::STATUS, include_str!("status.sh"), node)?.set("MORE_NAMES", "pidfile");
        let ScriptEnd { code, replies } = super::run_script(script, node).await?;
        if code != 0 {
            return Ok(StepResult::of_exit_code(code.into()));
        }
        let now = Timestamp::now();
        let status = AgentStatus::read(&replies, now);
        node.pane().say(&status.details(now));
        let mut result = StepResult::ok(status.findings());
        result.ending.puppet_lock = Some(match status.disabled_message.clone() {
            Some(message) => AgentLock::Disabled { message, since: status.disabled_since },
            None => AgentLock::Enabled,
        });
        if let Ok(Value::Object(fields)) = serde_json::to_value(status) {
            result.value = fields;
        }
        Ok(result)
    }
}

impl AgentStatus {
    fn read(replies: &RunnerReplies, now: Timestamp) -> Self {
        let seconds = |key| replies.get(key)?.parse::<i64>().ok();
        let ahead = seconds(Reply::Clock).map(|clock| clock.saturating_sub(now.as_second()));
        let time = |key| Timestamp::from_second(seconds(key)?.saturating_sub(ahead.unwrap_or(0))).ok();
        let message = replies.disabled_message();
        // Puppet records no user. pupdeck's own `puppet disable` puts one in the message.
        let user = |message: &String| Some(message.strip_suffix(')')?.rsplit_once(" (by ")?.1.to_owned());
        Self {
            disabled: message.is_some(),
            disabled_by: message.as_ref().and_then(user),
            disabled_message: message,
            disabled_since: time(Reply::DisabledSince),
            running: replies.get(Reply::Busy).is_some(),
            last_run: time(Reply::LastRun),
            last_status: replies.get(Reply::Status).map(Into::into),
            schedules: replies.text(Reply::Schedule).lines().map(Into::into).collect(),
            disk_percent: replies.get(Reply::Disk).and_then(|percent| percent.parse().ok()),
            clock_ahead_seconds: ahead,
        }
    }

    /// Without times or figures, so that nodes with the same trouble read the same.
    fn findings(&self) -> String {
        let wrong_clock = self.clock_ahead_seconds.filter(|ahead| ahead.unsigned_abs() >= WRONG_CLOCK_SECONDS);
        let findings = [
            self.disabled_message.as_ref().map(|message| format!("disabled: {message}")),
            self.running.then(|| "running now".into()),
            self.schedules.is_empty().then(|| "no daemon, timer or cron job found".into()),
            (self.disk_percent >= Some(FULL_PERCENT)).then(|| "Puppet's disk is full".into()),
            wrong_clock.map(|ahead| format!("the clock is {}", if ahead > 0 { "ahead" } else { "behind" })),
        ];
        let findings: Vec<String> = findings.into_iter().flatten().collect();
        if findings.is_empty() { "enabled and scheduled".into() } else { findings.join("; ") }
    }

    fn details(&self, now: Timestamp) -> String {
        let last_run = match (self.last_run, &self.last_status) {
            (Some(time), Some(status)) => format!("last run {}, {status}", text::age(time, now)),
            (Some(time), None) => format!("last run {}", text::age(time, now)),
            (None, _) => "no last run".into(),
        };
        let details = [
            self.disabled_since.map(|since| format!("disabled {}", text::age(since, now))),
            Some(last_run),
            (!self.schedules.is_empty()).then(|| self.schedules.join(", ")),
            Some(self.disk_percent.map_or("disk unknown".into(), |percent| format!("disk {percent}%"))),
            Some(self.clock_ahead_seconds.map_or("clock unknown".into(), |ahead| format!("clock {ahead:+}s"))),
        ];
        details.into_iter().flatten().collect::<Vec<_>>().join(" · ")
    }
}
