//! The run dialog's form, and what its text means.

use std::fmt::Display;
use std::num::NonZeroU32;
use std::str::FromStr;

use crate::launch::{Defaults, Proposal, RUN_AS_BY_DIALOG, RolloutChoices, RunChoices, is_operators_choice};
use crate::pql::Path;
use crate::problem::Result;
use crate::run::journal::RunRecord;
use crate::run::{Amount, HealthCheck};
use crate::transport::{Login, Sourced};
use crate::tui::widgets::{ChoiceInput, Form, SwitchInput, TextField, TextInput};

pub struct Fields {
    pub form: Form,
    /// Only where the job is a command, which has no form of its own.
    pub command: Option<TextInput>,
    reason: TextInput,
    run_as: TextInput,
    canary: TextInput,
    batch: TextInput,
    max_failures: TextInput,
    gate: SwitchInput,
    require_reports: Option<SwitchInput>,
    health_check: TextInput,
    health_timeout: TextInput,
    spread: TextInput,
    sample: TextInput,
    pause: TextInput,
    timeout: TextInput,
    concurrency: TextInput,
    user: TextInput,
    mode: ChoiceInput<ExecMode>,
    /// Whether the defaults have been filled in, after which an empty field means off.
    shows_defaults: bool,
    /// What had been typed by then, and what the form held after that.
    defaults: (FieldValues, FieldValues),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum JobRow {
    Command,
    None,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum ExecMode {
    #[default]
    Usual,
    Terminal,
    Plain,
}

/// What has been typed, to carry over to another form.
#[derive(Clone, Default, PartialEq)]
pub struct FieldValues {
    command: String,
    reason: String,
    run_as: String,
    canary: String,
    batch: String,
    max_failures: String,
    gate: bool,
    require_reports: bool,
    health_check: String,
    health_timeout: String,
    spread: String,
    sample: String,
    pause: String,
    timeout: String,
    concurrency: String,
    user: String,
    mode: ExecMode,
}

impl FieldValues {
    /// The choices of an earlier run. `is_own` says whether its logins and its health check may be taken too.
    pub fn of_run(record: &RunRecord, is_own: bool) -> Self {
        let rollout = &record.rollout;
        let login =
            record.header.targets.first().map(|target| target.login.clone()).filter(|_| is_own).unwrap_or_default();
        let text =
            |value: Option<u64>| value.filter(|&value| value > 0).map(|value| value.to_string()).unwrap_or_default();
        let health = rollout.health_check.as_ref().filter(|_| is_own);
        Self {
            reason: record.reasons.last().cloned().unwrap_or_default(),
            run_as: login.run_as.filter(is_operators_choice).map(|user| user.value).unwrap_or_default(),
            canary: text(Some(rollout.canary as u64)),
            batch: rollout.batch.map(|amount| amount.to_string()).unwrap_or_default(),
            max_failures: rollout.max_failures.map(|amount| amount.to_string()).unwrap_or_default(),
            gate: rollout.gate,
            require_reports: rollout.require_confirmed,
            health_check: health.map(|check| check.command.clone()).unwrap_or_default(),
            health_timeout: text(health.map(|check| check.timeout_seconds)),
            spread: rollout.spread.as_ref().map(|spread| spread.fact.clone()).unwrap_or_default(),
            pause: text(Some(rollout.pause_seconds)),
            timeout: text(rollout.timeout_seconds),
            concurrency: rollout.concurrency.to_string(),
            user: login.user.unwrap_or_default(),
            mode: match (login.tty, login.plain) {
                (_, Some(true)) => ExecMode::Plain,
                (Some(true), _) => ExecMode::Terminal,
                _ => ExecMode::Usual,
            },
            ..Self::default()
        }
    }

    #[must_use]
    pub fn with_command(self, command: String, run_as: Option<String>) -> Self {
        let run_as = if self.run_as.is_empty() { run_as.unwrap_or_default() } else { self.run_as };
        Self { command, run_as, ..self }
    }

    /// For other nodes than it was typed for: a reason or a rollout was meant for those.
    #[must_use]
    pub fn with_only_the_command_of(self, other: Self) -> Self {
        Self { command: other.command, ..self }
    }

    /// For another incident, the old reason would file the run under the wrong one.
    #[must_use]
    pub fn without_reason(self) -> Self {
        Self { reason: String::new(), ..self }
    }
}

impl Fields {
    pub fn new(values: FieldValues, job_row: JobRow) -> Self {
        let field = |value: String, if_empty: &str| TextField::new(value).placeholder(if_empty);
        let modes = [("usual", ExecMode::Usual), ("with a terminal", ExecMode::Terminal), ("plain", ExecMode::Plain)];
        let mut form = Form::default();
        Self {
            command: (job_row == JobRow::Command).then(|| {
                form.text(
                    "Command",
                    field(values.command, ""),
                    "A shell command. It runs through /bin/sh on each node.",
                )
            }),
            reason: form.text(
                "Reason",
                field(values.reason, ""),
                "For the journal, and for others who run on these nodes.",
            ),
            run_as: form.text("Run as", field(values.run_as, "as configured"), "Another user to run as, through sudo."),
            canary: form.text(
                "Canary",
                field(values.canary, "none"),
                "This many nodes go first. If one fails, the run halts.",
            ),
            batch: form.text(
                "Batch",
                field(values.batch, "all the rest"),
                "Nodes in each batch: a number, or a share such as 25%.",
            ),
            max_failures: form.text(
                "Max failures",
                field(values.max_failures, "no limit"),
                "Halt once more than this many, or this share, have failed.",
            ),
            gate: form.switch("Gate", values.gate, "Wait for you before each batch after the first."),
            require_reports: (job_row == JobRow::None).then(|| {
                let help = "Halt after a batch in which a Puppet run's report did not reach PuppetDB.";
                form.switch("Require reports", values.require_reports, help)
            }),
            pause: form.text("Pause", field(values.pause, "none"), "Seconds to wait between batches."),
            timeout: form.text("Timeout", field(values.timeout, "none"), "Seconds after which a node's work is ended."),
            concurrency: form.text("Concurrency", field(values.concurrency, "as configured"), "Nodes at a time."),
            user: form.text("Login user", field(values.user, "as configured"), "The user to log in as."),
            mode: form.choice(
                "Mode",
                modes,
                &values.mode,
                "A terminal suits sudo's requiretty; plain, a one-command sudoers rule.",
            ),
            health_check: form.text(
                "Health check",
                field(values.health_check, "none"),
                "A node is done once this command exits 0 on it. If it does not, the run halts.",
            ),
            health_timeout: form.text(
                "Health timeout",
                field(values.health_timeout, "60"),
                "Seconds for which the health check is tried.",
            ),
            spread: form.text(
                "Spread",
                field(values.spread, "none"),
                "A fact. Nodes with the same value never share a batch.",
            ),
            sample: form.text(
                "Sample",
                field(values.sample, "every node"),
                "A fact. One node is taken for each value.",
            ),
            form,
            shows_defaults: false,
            defaults: Default::default(),
        }
    }

    /// Without the defaults that have been left as they were: another run has its own.
    pub fn values(&self) -> FieldValues {
        let mut values = self.shown_values();
        let (typed, filled) = &self.defaults;
        for (value, typed, filled) in [
            (&mut values.canary, &typed.canary, &filled.canary),
            (&mut values.max_failures, &typed.max_failures, &filled.max_failures),
            (&mut values.concurrency, &typed.concurrency, &filled.concurrency),
        ] {
            if value == filled {
                value.clone_from(typed);
            }
        }
        values
    }

    fn shown_values(&self) -> FieldValues {
        FieldValues {
            command: self.command.as_ref().map(TextInput::value).unwrap_or_default(),
            reason: self.reason.value(),
            run_as: self.run_as.value(),
            canary: self.canary.value(),
            batch: self.batch.value(),
            max_failures: self.max_failures.value(),
            gate: self.gate.is_on(),
            require_reports: self.requires_reports(),
            health_check: self.health_check.value(),
            health_timeout: self.health_timeout.value(),
            spread: self.spread.value(),
            sample: self.sample.value(),
            pause: self.pause.value(),
            timeout: self.timeout.value(),
            concurrency: self.concurrency.value(),
            user: self.user.value(),
            mode: *self.mode.value(),
        }
    }

    fn requires_reports(&self) -> bool {
        self.require_reports.as_ref().is_some_and(SwitchInput::is_on)
    }

    pub fn focus_reason(&mut self) {
        self.form.focus_on(self.reason.row);
    }

    /// Fills in whatever has not been typed, the first time.
    pub fn show_defaults(&mut self, proposal: &Proposal) {
        if std::mem::replace(&mut self.shows_defaults, true) {
            return;
        }
        let typed = self.shown_values();
        let rollout = proposal.rollout();
        fill(&self.reason, proposal.reason());
        fill(&self.run_as, proposal.chosen_run_as());
        fill(&self.canary, Some(rollout.canary).filter(|canary| *canary > 0));
        fill(&self.batch, rollout.batch);
        fill(&self.max_failures, rollout.max_failures);
        fill(&self.pause, Some(rollout.pause_seconds).filter(|pause| *pause > 0));
        fill(&self.timeout, rollout.timeout_seconds);
        fill(&self.concurrency, Some(rollout.concurrency));
        fill(&self.health_check, rollout.health_check.as_ref().map(|check| &check.command));
        let health_timeout = rollout.health_check.as_ref().map(|check| check.timeout_seconds);
        fill(&self.health_timeout, health_timeout.filter(|&seconds| seconds != HealthCheck::USUAL_TIMEOUT_SECONDS));
        fill(&self.spread, rollout.spread.as_ref().map(|spread| &spread.fact));
        if rollout.gate {
            self.gate.turn_on();
        }
        if let Some(switch) = &self.require_reports
            && rollout.require_confirmed
        {
            switch.turn_on();
        }
        self.defaults = (typed, self.shown_values());
    }

    fn login(&self) -> Login {
        let mode = *self.mode.value();
        Login {
            user: self.user.filled(),
            run_as: self.run_as.filled().map(|user| Sourced::new(user, RUN_AS_BY_DIALOG)),
            tty: (mode == ExecMode::Terminal).then_some(true),
            plain: (mode == ExecMode::Plain).then_some(true),
            ..Login::default()
        }
    }

    pub fn choices(&self) -> Result<RunChoices> {
        let rollout = RolloutChoices {
            concurrency: self.concurrency.parsed(positive)?,
            canary: self.canary.parsed(number)?,
            batch: self.batch.parsed(Amount::parse_positive)?,
            max_failures: self.max_failures.parsed(str::parse)?,
            pause_seconds: self.pause.parsed(number::<u32>)?.map(u64::from),
            gate: self.gate.is_on().then_some(true),
            require_confirmed: self.requires_reports().then_some(true),
            timeout_seconds: self.timeout.parsed(seconds)?,
            health_check: self.health_check.filled(),
            health_timeout_seconds: self.health_timeout.parsed(seconds)?,
            spread: self.spread.parsed(fact)?,
        };
        Ok(RunChoices {
            login: self.login(),
            rollout,
            sample: self.sample.parsed(fact)?,
            reason: self.reason.filled(),
            expected_count: None,
            allowed_targets: Vec::new(),
            defaults: if self.shows_defaults { Defaults::Shown } else { Defaults::Careful },
        })
    }
}

fn fill(input: &TextInput, suggestion: Option<impl Display>) {
    if let Some(suggestion) = suggestion
        && input.value().is_empty()
    {
        input.set(suggestion.to_string());
    }
}

fn number<T: FromStr>(text: &str) -> Result<T, String> {
    text.parse().map_err(|_| "expected a whole number".into())
}

fn positive<T: FromStr>(text: &str) -> Result<T, String> {
    number(text).map_err(|why| why + " above 0")
}

fn seconds(text: &str) -> Result<u64, String> {
    positive::<NonZeroU32>(text).map(|seconds| seconds.get().into())
}

fn fact(text: &str) -> Result<Path, String> {
    Path::parse(text).map_err(|problem| problem.cause)
}
