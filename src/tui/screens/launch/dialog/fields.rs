//! The run dialog's form, and what its text means.

use std::fmt::Display;
use std::str::FromStr;

use crate::problem::{Problem, Result};
use crate::run::{Amount, Rollout};
use crate::transport::{Login, Sourced};
use crate::tui::widgets::{Form, FormRow, TextField};

const COMMAND: &str = "Command";
const REASON: &str = "Reason";
const RUN_AS: &str = "Run as";
const CANARY: &str = "Canary";
const BATCH: &str = "Batch";
const MAX_FAILURES: &str = "Max failures";
const GATE: &str = "Gate";
const CONFIRMED: &str = "Require reports";
const PAUSE: &str = "Pause";
const TIMEOUT: &str = "Timeout";
const CONCURRENCY: &str = "Concurrency";
const USER: &str = "Login user";
const MODE: &str = "Mode";
const MODES: [&str; 3] = ["usual", "with a terminal", "plain"];

pub struct Fields {
    pub form: Form,
    has_command: bool,
}

/// What the form shows, as text.
#[derive(Clone, Default)]
pub struct FieldValues {
    command: String,
    reason: String,
    run_as: String,
    user: String,
    mode: usize,
    canary: String,
    batch: String,
    max_failures: String,
    pause: String,
    timeout: String,
    concurrency: String,
    gate: bool,
    confirmed: bool,
}

impl Fields {
    pub fn new(values: FieldValues, has_command: bool) -> Self {
        Self { form: Form::new(rows(values, has_command)), has_command }
    }

    pub fn command(&self) -> &str {
        self.form.text(COMMAND).trim()
    }

    pub fn set_command(&mut self, command: &str) {
        self.form.rows = rows(FieldValues { command: command.into(), ..self.values() }, self.has_command);
    }

    pub fn reason(&self) -> Option<String> {
        self.filled(REASON).map(Into::into)
    }

    pub fn focus_reason(&mut self) {
        self.form.focus = self.has_command.into();
    }

    /// Fills in whatever has not been typed. The command keeps its cursor, since it is being typed meanwhile.
    pub fn suggest(&mut self, rollout: &Rollout, reason: Option<&str>) {
        fn or<T: Display>(typed: String, suggested: Option<T>) -> String {
            suggested.filter(|_| typed.is_empty()).map_or(typed, |value| value.to_string())
        }
        let typed = self.values();
        let values = FieldValues {
            reason: or(typed.reason, reason),
            canary: or(typed.canary, Some(rollout.canary).filter(|canary| *canary > 0)),
            batch: or(typed.batch, rollout.batch),
            max_failures: or(typed.max_failures, rollout.max_failures),
            pause: or(typed.pause, Some(rollout.pause_seconds).filter(|pause| *pause > 0)),
            timeout: or(typed.timeout, rollout.timeout_seconds),
            concurrency: or(typed.concurrency, Some(rollout.concurrency)),
            gate: typed.gate || rollout.gate,
            confirmed: typed.confirmed || rollout.require_confirmed,
            ..typed
        };
        let mut fresh = rows(values, self.has_command);
        if self.has_command {
            std::mem::swap(&mut fresh[0], &mut self.form.rows[0]);
        }
        self.form.rows = fresh;
    }

    pub fn login(&self) -> Login {
        let mode = self.values().mode;
        Login {
            user: self.filled(USER).map(Into::into),
            run_as: self.filled(RUN_AS).map(|user| Sourced::new(user.to_owned(), "this dialog")),
            tty: (mode == 1).then_some(true),
            plain: (mode == 2).then_some(true),
            ..Login::default()
        }
    }

    pub fn rollout(&self, base: &Rollout) -> Result<Rollout> {
        fn number<T: FromStr>(text: &str) -> Result<T, String> {
            text.parse().map_err(|_| "expected a whole number".into())
        }
        fn positive<T: FromStr>(text: &str) -> Result<T, String> {
            number(text).map_err(|why| why + " above 0")
        }
        Ok(Rollout {
            concurrency: self.parsed(CONCURRENCY, positive)?.unwrap_or(base.concurrency),
            canary: self.parsed(CANARY, number)?.unwrap_or(0),
            batch: self.parsed(BATCH, Amount::parse_positive)?,
            max_failures: self.parsed(MAX_FAILURES, str::parse)?,
            pause_seconds: self.parsed(PAUSE, number::<u32>)?.map_or(0, u64::from),
            gate: self.form.is_on(GATE),
            require_confirmed: self.form.is_on(CONFIRMED),
            timeout_seconds: self
                .parsed(TIMEOUT, positive::<std::num::NonZeroU32>)?
                .map(|seconds| seconds.get().into()),
        })
    }

    fn filled(&self, label: &str) -> Option<&str> {
        Some(self.form.text(label).trim()).filter(|text| !text.is_empty())
    }

    fn parsed<T>(&self, label: &str, parse: fn(&str) -> Result<T, String>) -> Result<Option<T>> {
        self.filled(label).map(parse).transpose().map_err(|why| Problem::usage(why).within(label))
    }

    pub fn values(&self) -> FieldValues {
        let text = |label| self.form.text(label).to_owned();
        FieldValues {
            command: text(COMMAND),
            reason: text(REASON),
            run_as: text(RUN_AS),
            user: text(USER),
            mode: MODES.iter().position(|mode| *mode == self.form.text(MODE)).unwrap_or(0),
            canary: text(CANARY),
            batch: text(BATCH),
            max_failures: text(MAX_FAILURES),
            pause: text(PAUSE),
            timeout: text(TIMEOUT),
            concurrency: text(CONCURRENCY),
            gate: self.form.is_on(GATE),
            confirmed: self.form.is_on(CONFIRMED),
        }
    }
}

fn rows(values: FieldValues, has_command: bool) -> Vec<FormRow> {
    let text = |label, value, empty, help| FormRow::text(label, TextField::new(value).placeholder(empty)).help(help);
    let command = text(COMMAND, values.command, "", "A shell command. It runs through /bin/sh on each node.");
    let confirmed = FormRow::switch(CONFIRMED, values.confirmed)
        .help("Halt after a batch in which a Puppet run's report did not reach PuppetDB.");
    let rows = [
        has_command.then_some(command),
        Some(text(REASON, values.reason, "", "For the journal, and for others who run on these nodes.")),
        Some(text(RUN_AS, values.run_as, "as configured", "Another user to run as, through sudo.")),
        Some(text(CANARY, values.canary, "none", "This many nodes go first. If one fails, the run halts.")),
        Some(text(BATCH, values.batch, "all the rest", "Nodes in each batch: a number, or a share such as 25%.")),
        Some(text(
            MAX_FAILURES,
            values.max_failures,
            "no limit",
            "Halt once more than this many, or this share, have failed.",
        )),
        Some(FormRow::switch(GATE, values.gate).help("Wait for you before each batch after the first.")),
        (!has_command).then_some(confirmed),
        Some(text(PAUSE, values.pause, "none", "Seconds to wait between batches.")),
        Some(text(TIMEOUT, values.timeout, "none", "Seconds after which a node's work is ended.")),
        Some(text(CONCURRENCY, values.concurrency, "as configured", "Nodes at a time.")),
        Some(text(USER, values.user, "as configured", "The user to log in as.")),
        Some(
            FormRow::choice(MODE, MODES.map(String::from).into(), values.mode)
                .help("A terminal suits sudo's requiretty; plain, a one-command sudoers rule."),
        ),
    ];
    rows.into_iter().flatten().collect()
}
