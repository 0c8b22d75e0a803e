//! One Puppet run on a node, and the wait for its report.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use serde_json::{Value, json};

use super::apply::Shipment;
use super::compiled::{CompiledHere, Parcel};
use super::confirm::{ReportConfirmation, ReportSource};
use super::options::{CatalogSource, PuppetOptions};
use super::protocol::{self, Reply, ReportHead, RunnerReplies};
use super::report::Report;
use super::request::is_word;
use super::{ApplyBlock, ERROR_KIND, Manifest, Noop, Plugins, PuppetCommand, PuppetRun, ScriptEnd, refusal};
use crate::config::Settings;
use crate::config::puppet::PuppetSettings;
use crate::impact::{Expectation, ExpectedCode};
use crate::jobs::ExecOptions;
use crate::jobs::builder::StepBuilder;
use crate::model::{AgentLock, Status};
use crate::problem::{Problem, Result};
use crate::run::{Abort, NodeRun, Step, StepResult, StepSpec};
use crate::transport::RunAs;

const CACHED_CATALOG: &str = "Puppet applied the catalog that it had cached, not the server's present code. \
    For a new one, set `use_cached_catalog = false` under [puppet.settings].";

pub struct PuppetStep {
    run: PuppetRun,
    code: Code,
    options: PuppetOptions,
    settings: PuppetSettings,
    reports: ReportSource,
    exec: ExecOptions,
    expectation: Option<Arc<Expectation>>,
}

/// Where the catalog's code is.
enum Code {
    /// On the server, or in the node's own manifest.
    InPlace,
    Shipped(Box<Shipment>),
    CompiledHere(CompiledHere),
}

impl PuppetStep {
    pub fn new(run: PuppetRun, settings: &PuppetSettings, reports: ReportSource, run_as: RunAs) -> Result<Self> {
        run.check()?;
        let source = if run.manifest.is_some() { CatalogSource::ManifestOnNode } else { CatalogSource::Server };
        let options = PuppetOptions::new(&run, source, settings)?;
        let exec = ExecOptions { run_as: super::or_root(run_as), ..ExecOptions::default() };
        Ok(Self { run, code: Code::InPlace, options, settings: settings.clone(), reports, exec, expectation: None })
    }

    /// Ships the checkout and applies it, in place of any manifest on the node. Also gives notes for the summary.
    pub fn of_checkout(
        dir: &Path,
        run: PuppetRun,
        settings: &Settings,
        reports: ReportSource,
    ) -> Result<(Self, Vec<String>)> {
        let step = Self::new(PuppetRun { manifest: None, ..run }, &settings.puppet, reports, RunAs::Target)?;
        let options = PuppetOptions::new(&step.run, CatalogSource::Checkout, &settings.puppet)?;
        let shipment = Shipment::pack(dir, settings)?;
        let notes = shipment.notes(&step.run);
        Ok((Self { code: Code::Shipped(shipment.into()), options, ..step }, notes))
    }

    pub fn of_checkout_compiled_here(
        dir: &Path,
        class: Option<String>,
        run: PuppetRun,
        builder: &StepBuilder,
    ) -> Result<Self> {
        Self::compiled_here(CompiledHere::of_checkout(dir, class, builder)?, run, builder, ExecOptions::default())
    }

    pub fn of_manifest(manifest: &Manifest, run: PuppetRun, builder: &StepBuilder) -> Result<Self> {
        Self::compiled_here(CompiledHere::of_manifest(manifest, builder)?, run, builder, ExecOptions::default())
    }

    pub fn of_block(
        block: ApplyBlock,
        is_noop: bool,
        plugins: Plugins,
        builder: &StepBuilder,
        exec: ExecOptions,
    ) -> Result<Self> {
        let run = PuppetRun { noop: is_noop.into(), ..PuppetRun::default() };
        Self::compiled_here(CompiledHere::of_block(block, plugins), run, builder, exec)
    }

    fn compiled_here(code: CompiledHere, run: PuppetRun, builder: &StepBuilder, exec: ExecOptions) -> Result<Self> {
        let settings = &builder.settings.puppet;
        let mut step = Self::new(PuppetRun { manifest: None, ..run }, settings, builder.reports.clone(), exec.run_as)?;
        step.options = PuppetOptions::new(&step.run, CatalogSource::Checkout, settings)?;
        step.options.notes.extend(code.notes());
        step.exec.secrets = exec.secrets;
        Ok(Self { code: Code::CompiledHere(code), ..step })
    }

    /// Each node then runs a noop first, and is changed only if all that is pending there was predicted.
    pub fn expecting(self, expectation: Option<Arc<Expectation>>) -> Result<Self> {
        if let Some(ExpectedCode::Recipe(recipe)) = expectation.as_ref().map(|it| &it.code)
            && *recipe != self.spec().recipe
        {
            return Err(
                Problem::refused("the noop run was made with other code").next("Run the noop again, with this code.")
            );
        }
        Ok(Self { expectation, ..self })
    }

    fn is_part(&self) -> bool {
        matches!(&self.code, Code::CompiledHere(code) if code.is_part())
    }

    /// The run as an operator would type it. A resumed run must give the text that its journal holds.
    fn shown_command(&self) -> String {
        if let Code::CompiledHere(code) = &self.code
            && code.is_block()
        {
            return Vec::from_iter([&*code.shown].into_iter().chain(self.run.noop.flag())).join(" ");
        }
        let is_masterless = !matches!(self.code, Code::InPlace) || self.run.manifest.is_some();
        let mut words = vec![if is_masterless { "puppet apply" } else { "puppet agent --test" }.to_owned()];
        words.extend(self.run.noop.flag().map(String::from));
        if !self.run.tags.is_empty() {
            words.push(format!("--tags={}", self.run.tags.join(",")));
        }
        words.extend(self.run.manifest.clone());
        if let Some(name) = &self.run.environment {
            words.push(format!("--environment={name}"));
        }
        match &self.code {
            Code::InPlace => {}
            Code::Shipped(shipment) => words.push(shipment.dir().display().to_string()),
            Code::CompiledHere(code) => words.push(format!("of {}", code.shown)),
        }
        words.extend(self.expectation.as_ref().map(|it| format!("as predicted in {}", it.digest())));
        words.join(" ")
    }

    fn command<'a>(&'a self, options: &'a PuppetOptions, returns_report: bool) -> PuppetCommand<'a> {
        PuppetCommand {
            program: &self.settings.program,
            options: &options.words,
            run_as: &self.exec.run_as,
            returns_report,
        }
    }

    /// The noop run that comes first where there is an expectation.
    async fn try_out(
        &self,
        expectation: &Expectation,
        parcel: Option<&Parcel>,
        node: &mut NodeRun,
    ) -> Result<ScriptEnd, Abort> {
        let source = match (&self.code, &self.run.manifest) {
            (Code::InPlace, None) => CatalogSource::Server,
            (Code::InPlace, Some(_)) => CatalogSource::ManifestOnNode,
            _ => CatalogSource::Checkout,
        };
        let options = PuppetOptions::new(&PuppetRun { noop: Noop::On, ..self.run.clone() }, source, &self.settings)?;
        node.pane().say("a noop first, to compare with what was predicted");
        let ended = self.run_puppet(&self.command(&options, true), parcel, node).await?;
        let report = Report::attached_to(&ended.replies);
        super::expected::objection(expectation, report, &ended.replies.secrets, node)
            .map_or(Ok(ended), |result| Err(result.into()))
    }

    /// A node that is disabled or busy aborts the step.
    async fn run_puppet(
        &self,
        puppet: &PuppetCommand<'_>,
        parcel: Option<&Parcel>,
        node: &mut NodeRun,
    ) -> Result<ScriptEnd, Abort> {
        let ended = match (&self.code, parcel) {
            (_, Some(parcel)) => parcel.apply(puppet, self.settings.lock_timeout, node).await?,
            (Code::Shipped(shipment), _) => shipment.apply(puppet, &self.run, &self.reports, node).await?,
            _ => self.run_in_place(puppet, node).await?,
        };
        if let Some(message) = ended.replies.disabled_message() {
            let said = format!("Puppet is disabled: {message}");
            let mut result = refusal(node, &said, "PUPPET_DISABLED", &said).with("disabled_message", message.as_str());
            result.ending.puppet_lock = Some(AgentLock::Disabled { message, since: None });
            return Err(result.into());
        }
        if let Some(lock) = ended.replies.get(Reply::Busy) {
            let message = format!("Another Puppet run is in progress, or holds {lock}. Try again when it has ended.");
            return Err(refusal(node, "another Puppet run is in progress", "PUPPET_BUSY", &message).into());
        }
        Ok(ended)
    }

    async fn run_in_place(&self, puppet: &PuppetCommand<'_>, node: &mut NodeRun) -> Result<ScriptEnd, Abort> {
        let words = match &self.run.manifest {
            Some(manifest) => vec!["apply".into(), "--detailed-exitcodes".into(), manifest.clone()],
            None => vec!["agent".into(), "--test".into()],
        };
        let script = puppet.script(protocol::RUN, include_str!("run.sh"), node)?.set_words("WORDS", &words)?;
        let script = script.set("MORE_NAMES", "certname hostcert requestdir");
        super::run_script(script.set("LOCK_TIMEOUT", self.settings.lock_timeout.to_string()), node).await
    }

    async fn confirm(
        &self,
        head: Option<&ReportHead>,
        replies: &RunnerReplies,
        node: &mut NodeRun,
    ) -> ReportConfirmation {
        let Some(head) = head else { return ReportConfirmation::Missing("Puppet wrote none".into()) };
        if replies.get(Reply::Unsent).is_some() && self.reports.is_ok() {
            let why = "the node's `report` or `reports` setting does not send it to PuppetDB";
            return ReportConfirmation::Missing(why.into());
        }
        node.progress().phase("waiting for the report");
        let patience = Duration::from_secs(self.settings.report_timeout);
        // Puppet has ended, so a stop only ends the wait: the run's own result stands.
        let waited = node.unless_stopped(ReportConfirmation::await_report(&self.reports, head, patience)).await;
        waited.unwrap_or_else(|_| ReportConfirmation::NotAwaited("the wait was stopped".into()))
    }

    fn result(
        &self,
        code: i32,
        replies: &RunnerReplies,
        head: Option<&ReportHead>,
        confirmation: ReportConfirmation,
        node: &mut NodeRun,
    ) -> StepResult {
        let status = status_of(code, head);
        let is_noop = head.is_some_and(|head| head.noop);
        let verdict = confirmation.verdict(status, is_noop);
        let hash = match confirmation {
            ReportConfirmation::Stored { hash, .. } => Some(hash),
            ReportConfirmation::Missing(why) | ReportConfirmation::NotAwaited(why) => {
                node.pane().say(&format!("{verdict}: {why}"));
                None
            }
        };
        let details = json!({"exit_code": code});
        let mut result = if status == Status::Failed {
            let (reason, message) = explain_failure(code, replies, node);
            StepResult::failed(reason).with_error(ERROR_KIND, "PUPPET_FAILED", &message, details)
        } else if self.run.require_report && hash.is_none() {
            let message = "Puppet ran, but its report is not in PuppetDB";
            StepResult::failed(status.to_string()).with_error(ERROR_KIND, "NO_REPORT", message, details)
        } else {
            StepResult::ok(status.to_string())
        };
        if replies.used_cached_catalog() {
            result.ending.reason += ", from a cached catalog";
            node.pane().say(CACHED_CATALOG);
        }
        result.ending.verdict = Some(verdict.for_people(is_noop));
        result.ending.puppet_lock = Some(AgentLock::Enabled);
        result.ending.confirmed = Some(hash.is_some());
        result.ending.report_hash.clone_from(&hash);
        result
            .with_output()
            .with("exit_code", code)
            .with("puppet", status.to_string())
            .with("cached_catalog", replies.used_cached_catalog())
            .with("noop", is_noop)
            .with("verdict", verdict.to_string())
            .with("confirmed", hash.is_some())
            .with("report_hash", hash)
            .with("transaction_uuid", head.map(|head| head.transaction_uuid.as_str()))
    }
}

#[async_trait]
impl Step for PuppetStep {
    fn spec(&self) -> StepSpec {
        let digest = match &self.code {
            Code::InPlace => None,
            Code::Shipped(shipment) => Some(shipment.digest()),
            Code::CompiledHere(code) => code.digest.as_deref(),
        };
        let recipe = digest.map_or(Value::Null, |digest| json!({"sha256": digest}));
        StepSpec { recipe, ..self.exec.spec(StepSpec::APPLY, self.shown_command()) }
    }

    fn notes(&self) -> Vec<String> {
        self.options.notes.clone()
    }

    async fn run(&self, node: &mut NodeRun) -> Result<StepResult, Abort> {
        let puppet = self.command(&self.options, matches!(self.code, Code::CompiledHere(_)));
        let parcel = match &self.code {
            Code::CompiledHere(code) => {
                Some(code.prepare(&puppet, &self.run, &self.reports, &self.exec.secrets, node).await?)
            }
            _ => None,
        };
        let noop = match &self.expectation {
            Some(expectation) => Some(self.try_out(expectation, parcel.as_ref(), node).await?),
            None => None,
        };
        let ScriptEnd { code, replies } = match noop.filter(|_| self.run.noop == Noop::On) {
            Some(ended) => ended,
            None => self.run_puppet(&puppet, parcel.as_ref(), node).await?,
        };
        let head = replies.report();
        let result = match self.is_part() {
            true => result_of_part(code, head.as_ref()),
            false => {
                let confirmation = self.confirm(head.as_ref(), &replies, node).await;
                self.result(code, &replies, head.as_ref(), confirmation, node)
            }
        };
        Ok(match Report::attached_to(&replies).filter(|_| puppet.returns_report) {
            Some(report) => report.add_to(result, &node.target().name, &replies.secrets),
            None => result,
        })
    }
}

/// Nothing is awaited in PuppetDB.
fn result_of_part(code: i32, head: Option<&ReportHead>) -> StepResult {
    let status = status_of(code, head);
    let mut result = match status {
        Status::Failed => {
            let message = format!("Puppet failed with exit code {code}");
            StepResult::failed(format!("exit {code}")).with_error(ERROR_KIND, "PUPPET_FAILED", &message, json!({}))
        }
        _ => StepResult::ok(status.to_string()),
    };
    result.ending.puppet_lock = Some(AgentLock::Enabled);
    result
        .with_output()
        .with("exit_code", code)
        .with("puppet", status.to_string())
        .with("noop", head.is_some_and(|it| it.noop))
}

/// The reason in a few words, and the error's message.
fn explain_failure(code: i32, replies: &RunnerReplies, node: &mut NodeRun) -> (String, String) {
    let Some(certname) = replies.get(Reply::Unsigned) else {
        return (format!("exit {code}"), format!("Puppet failed with exit code {code}"));
    };
    // The node chose the name, and the operator may paste the command.
    let name = if is_word(certname, "._-") { certname } else { "NAME" };
    let message =
        format!("The node's certificate is not signed. On the CA, run: puppetserver ca sign --certname {name}");
    node.pane().say(&message);
    ("its certificate is not signed".into(), message)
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
