//! Puppet, started by pupdeck's own scripts or typed as a command. Each run stores its report.

use serde_json::{Value, json};

use super::{GREEN, Machine, RED, YELLOW, paint};
use crate::demo::fleet::{Silence, TranscriptLine};
use crate::jobs::puppet::protocol::{ReportHead, RunnerRequest, disabled_reply, report_reply, status_reply};
use crate::transport::Stream;

impl Machine<'_> {
    pub(super) async fn answer(&self, request: RunnerRequest) -> u8 {
        let why_disabled = self.disabled().get(&self.node.index).cloned();
        if let Some(message) = &why_disabled {
            self.screen.print(Stream::Stdout, disabled_reply(message)).await;
        }
        match request {
            RunnerRequest::Run { .. } if why_disabled.is_some() => return 1,
            RunnerRequest::Run { noop, returns_report } => {
                let Some((head, report)) = self.apply_catalog(noop).await else { return 1 };
                self.screen.print(Stream::Stdout, head.to_reply()).await;
                if returns_report {
                    self.screen.print(Stream::Stdout, report_reply(&report)).await;
                }
                return head.detailed_exit_code();
            }
            RunnerRequest::Disable { message } => drop(self.disabled().entry(self.node.index).or_insert(message)),
            RunnerRequest::Status => {
                let last_run = self.nodes.demo.site.current_run(&self.node).map(|run| run.end);
                let schedule = (self.node.silence() != Some(Silence::Unscheduled)).then_some("puppet-apply.timer");
                let disk = if self.is_disk_full() { 100 } else { 41 };
                self.screen.print(Stream::Stdout, status_reply(last_run, schedule, disk)).await;
            }
            RunnerRequest::Enable => drop(self.disabled().remove(&self.node.index)),
        }
        0
    }

    pub(super) async fn puppet(&self, words: &[&str]) -> u8 {
        let has = |option| words.contains(&option);
        let why_disabled = self.disabled().get(&self.node.index).cloned();
        match (words, why_disabled) {
            (["--version"], _) => self.succeed(self.node.os.puppet).await,
            (["agent" | "apply", ..], _) if !self.is_root() => {
                self.fail(1, paint(RED, "Error: Permission denied. Run it as root.")).await
            }
            (["agent", ..], Some(reason)) if has("-t") || has("--test") => {
                self.fail(1, format!("Notice: Skipping run; administratively disabled (Reason: '{reason}')")).await
            }
            (["agent", ..], None) if has("-t") || has("--test") => {
                self.apply_catalog(has("--noop")).await.map_or(1, |(head, _)| head.detailed_exit_code())
            }
            (["apply", ..], _) => self.apply_catalog(has("--noop")).await.map_or(1, |_| 0),
            _ => self.not_simulated(&format!("puppet {}", words.join(" "))).await,
        }
    }

    /// Gives the report's head, and as much of the whole as an expectation needs.
    async fn apply_catalog(&self, noop: bool) -> Option<(ReportHead, Value)> {
        self.say(paint(GREEN, "Info: Loading facts")).await;
        self.work(1_200).await;
        let node = self.node.clone();
        let transcript = match self.nodes.demo.write(move |site, now| site.run_puppet(&node, noop, now)).await {
            Ok(transcript) => transcript,
            Err(problem) => {
                self.complain(paint(RED, &format!("Error: {problem}"))).await;
                return None;
            }
        };
        for line in &transcript.lines {
            self.log(line).await;
            self.work(220).await;
        }
        let report = transcript.report;
        let status_of = |resource: &crate::source::snapshot::wire::ReportedResource| {
            let events = resource
                .events
                .iter()
                .map(|it| json!({"status": it.status, "property": it.property, "message": it.message}));
            (
                format!("{}[{}]", resource.resource_type, resource.resource_title),
                json!({"events": events.collect::<Value>()}),
            )
        };
        let whole = json!({"status": report.status, "resource_statuses": report.resources.iter().map(status_of).collect::<Value>()});
        let head = ReportHead {
            host: report.certname,
            transaction_uuid: report.transaction_uuid?,
            status: serde_json::from_value(report.status?.into()).ok()?,
            noop,
            noop_pending: report.noop_pending == Some(true),
        };
        Some((head, whole))
    }

    async fn log(&self, TranscriptLine { level, source, message, .. }: &TranscriptLine) {
        let text = if source == "Puppet" { message.clone() } else { format!("{source}: {message}") };
        match *level {
            "err" => self.complain(paint(RED, &format!("Error: {text}"))).await,
            "warning" => self.complain(paint(YELLOW, &format!("Warning: {text}"))).await,
            _ => self.say(format!("Notice: {text}")).await,
        }
    }
}
