//! One Puppet run on a node, and the wait for its report.

use std::path::Path;
use std::time::Duration;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::confirm::{ReportConfirmation, ReportSource};
use super::protocol::{self, ReportHead, RunnerReplies};
use super::{PackedRepo, refusal};
use crate::config::Settings;
use crate::config::puppet::PuppetSettings;
use crate::jobs::script::ExecOptions;
use crate::model::Status;
use crate::problem::{Problem, Result};
use crate::run::{Abort, NodeRun, Step, StepResult, StepSpec};
use crate::transport::RunAs;

/// What a run says about Puppet's `noop` setting.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "bool", into = "bool")]
pub enum Noop {
    /// The settings and the node's puppet.conf decide.
    #[default]
    AsConfigured,
    On,
    Off,
}

impl From<bool> for Noop {
    fn from(is_on: bool) -> Self {
        if is_on { Self::On } else { Self::AsConfigured }
    }
}

impl From<Noop> for bool {
    fn from(noop: Noop) -> Self {
        noop == Noop::On
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PuppetRun {
    pub noop: Noop,
    /// A path on the node for `puppet apply`. Without one the agent runs.
    pub manifest: Option<String>,
    pub tags: Vec<String>,
    pub environment: Option<String>,
    /// Fails a node whose report does not arrive.
    pub require_report: bool,
}

impl PuppetRun {
    /// pupdeck's own flags for this run, each after a space.
    pub fn as_flags(&self) -> String {
        let tags = Some(self.tags.join(",")).filter(|tags| !tags.is_empty());
        let valued = [("manifest", &self.manifest), ("tags", &tags), ("puppet-environment", &self.environment)];
        let valued = valued.into_iter().filter_map(|(flag, value)| Some(format!(" --{flag} {}", value.as_ref()?)));
        (self.noop == Noop::On).then(|| " --noop".to_owned()).into_iter().chain(valued).collect()
    }

    /// An empty tag must not widen a run to everything, nor a value turn into one of Puppet's options.
    fn check(&self) -> Result<()> {
        let is_made_of =
            |text: &str, more: &str| !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || more.contains(c));
        let bad =
            |what: &str, text: &str, rule: &str| Err(Problem::usage(format!("`{text}` is not {what}")).next(rule));
        if let Some(tag) = self.tags.iter().find(|tag| !is_made_of(tag, "_:.-")) {
            return bad("a tag", tag, "Use letters, digits and _ : . - with commas between tags.");
        }
        if let Some(name) = self.environment.as_ref().filter(|name| !is_made_of(name, "_")) {
            return bad("a Puppet environment", name, "Use letters, digits and underscores.");
        }
        match &self.manifest {
            Some(path) if path.trim().is_empty() || path.starts_with('-') => {
                bad("a manifest", path, "Give its path on the nodes.")
            }
            _ => Ok(()),
        }
    }
}

pub struct PuppetStep {
    run: PuppetRun,
    repo: Option<PackedRepo>,
    settings: PuppetSettings,
    reports: ReportSource,
    manner: ExecOptions,
}

impl PuppetStep {
    pub fn new(run: PuppetRun, settings: &PuppetSettings, reports: ReportSource, run_as: RunAs) -> Result<Self> {
        run.check()?;
        let manner = ExecOptions { run_as: super::or_root(run_as), ..ExecOptions::default() };
        Ok(Self { run, repo: None, settings: settings.clone(), reports, manner })
    }

    /// Ships the checkout and applies it, in place of any manifest on the node. Also gives notes for the summary.
    pub fn of_checkout(
        dir: &Path,
        run: PuppetRun,
        settings: &Settings,
        reports: ReportSource,
    ) -> Result<(Self, Vec<String>)> {
        let repo = PackedRepo::pack(dir, &settings.puppet.exclude)?;
        let notes = repo.note().into_iter().collect();
        let step = Self::new(PuppetRun { manifest: None, ..run }, &settings.puppet, reports, RunAs::Target)?;
        Ok((Self { repo: Some(repo), ..step }, notes))
    }

    /// Puppet's subcommand and its own arguments.
    fn words(&self) -> Vec<String> {
        let is_apply = self.repo.is_some() || self.run.manifest.is_some();
        let mut words: Vec<String> =
            if is_apply { ["apply", "--detailed-exitcodes"] } else { ["agent", "--test"] }.map(Into::into).into();
        words.extend((self.run.noop == Noop::On).then(|| "--noop".into()));
        words.extend((!self.run.tags.is_empty()).then(|| format!("--tags={}", self.run.tags.join(","))));
        words.extend(self.run.manifest.clone());
        words
    }

    fn options(&self) -> Vec<String> {
        self.run.environment.iter().map(|name| format!("--environment={name}")).collect()
    }

    async fn confirm(
        &self,
        head: Option<&ReportHead>,
        replies: &RunnerReplies,
        node: &mut NodeRun,
    ) -> ReportConfirmation {
        let Some(head) = head else { return ReportConfirmation::Missing("Puppet wrote none".into()) };
        if replies.get("unsent").is_some() && self.reports.is_ok() {
            return ReportConfirmation::Missing("the node's `reports` setting does not send it to PuppetDB".into());
        }
        node.progress().phase("waiting for the report");
        let wait =
            ReportConfirmation::await_report(&self.reports, head, Duration::from_secs(self.settings.report_timeout));
        // Puppet has ended, so a stop only ends the wait: the run's own result stands.
        node.unless_stopped(wait)
            .await
            .unwrap_or_else(|_| ReportConfirmation::NotAwaited("the wait was stopped".into()))
    }

    fn result(
        &self,
        code: i32,
        head: Option<&ReportHead>,
        confirmation: ReportConfirmation,
        node: &mut NodeRun,
    ) -> StepResult {
        let status = status_of(code, head);
        let verdict = confirmation.verdict(status, head.is_some_and(|head| head.noop));
        let hash = match confirmation {
            ReportConfirmation::Stored { hash, .. } => Some(hash),
            ReportConfirmation::Missing(why) | ReportConfirmation::NotAwaited(why) => {
                node.pane().say(&format!("{verdict}: {why}"));
                None
            }
        };
        let error = |reason: String, issue_code, message: String| {
            StepResult::failed(reason).with_error(
                "pupdeck/puppet-error",
                issue_code,
                &message,
                json!({"exit_code": code}),
            )
        };
        let mut result = match status {
            Status::Failed => {
                error(format!("exit {code}"), "PUPPET_FAILED", format!("Puppet failed with exit code {code}"))
            }
            _ if self.run.require_report && hash.is_none() => {
                error(status.to_string(), "NO_REPORT", "Puppet ran, but its report is not in PuppetDB".into())
            }
            _ => StepResult::ok(status.to_string()),
        };
        result.ending.verdict = Some(verdict.into());
        result.ending.confirmed = Some(hash.is_some());
        result.ending.report_hash.clone_from(&hash);
        let result = result.with_output().with("exit_code", code).with("puppet", status.to_string());
        let result = result.with("verdict", verdict).with("confirmed", hash.is_some()).with("report_hash", hash);
        result.with("transaction_uuid", head.map(|head| head.transaction_uuid.as_str()))
    }
}

#[async_trait]
impl Step for PuppetStep {
    fn spec(&self) -> StepSpec {
        let shown = self.words().into_iter().filter(|word| word != "--detailed-exitcodes").chain(self.options());
        let shown: Vec<String> = shown.chain(self.repo.iter().map(|repo| repo.dir.display().to_string())).collect();
        let recipe = self.repo.as_ref().map_or(Value::Null, |repo| json!({"sha256": repo.bundle.digest()}));
        StepSpec { recipe, ..self.manner.spec("apply", format!("puppet {}", shown.join(" "))) }
    }

    async fn run(&self, node: &mut NodeRun) -> Result<StepResult, Abort> {
        let name = if self.repo.is_some() { "apply" } else { protocol::RUN };
        let mut script =
            super::script(name, include_str!("run.sh"), &self.settings, &self.options(), &self.manner.run_as, node)?
                .set_words("WORDS", &self.words())?
                .set("LOCK_TIMEOUT", self.settings.lock_timeout.to_string());
        if let Some(repo) = &self.repo {
            script = script.set("MANIFEST_IN_REPO", &repo.manifest).send(String::new(), &repo.bundle, node);
        }
        let (code, replies) = super::converse(script, node).await?;
        if let Some(message) = replies.disabled_message() {
            let said = format!("Puppet is disabled: {message}");
            return Ok(refusal(node, &said, "PUPPET_DISABLED", &said).with("disabled_message", message));
        }
        if let Some(lock) = replies.get("busy") {
            let message = format!("Another Puppet run is in progress, or holds {lock}. Try again when it has ended.");
            return Ok(refusal(node, "another Puppet run is in progress", "PUPPET_BUSY", &message));
        }
        let head = replies.report();
        let confirmation = self.confirm(head.as_ref(), &replies, node).await;
        Ok(self.result(code, head.as_ref(), confirmation, node))
    }
}

/// A noop run exits 0 whatever is pending, so only the report shows drift.
fn status_of(code: i32, head: Option<&ReportHead>) -> Status {
    match (code, head) {
        (0 | 2, Some(head)) => head.run_status(),
        (0, None) => Status::Unchanged,
        (2, None) => Status::Changed,
        _ => Status::Failed,
    }
}
