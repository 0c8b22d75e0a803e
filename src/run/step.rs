//! One thing to do on a node, and how it went.

use std::collections::BTreeSet;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::NodeRun;
use crate::model::AgentLock;
use crate::transport::{Failure, Login};

pub(super) const UNCONFIRMED_STOP: &str = "could not confirm that the command ended";

#[async_trait]
pub trait Step: Send + Sync {
    fn spec(&self) -> StepSpec;

    /// What the summary should add, such as an option that comes from the settings.
    fn notes(&self) -> Vec<String> {
        Vec::new()
    }

    /// Whatever would keep the step from being sent with this login, as far as that is known without connecting.
    fn check(&self, _: &Login) -> Result<(), Failure> {
        Ok(())
    }

    /// A step that waits must also watch [`NodeRun::stopped`]. One that ignores a kill is dropped.
    async fn run(&self, node: &mut NodeRun) -> Result<StepResult, Abort>;
}

/// A step as the journal records it. Auditors read this, so it holds no secrets.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct StepSpec {
    /// Bolt's name for it: `command`, `script`, `task`, `upload`, `download` or `apply`. pupdeck adds a few.
    pub action: String,
    pub object: String,
    /// What else identifies the step, such as the digest of its files. A resumed run must find the same.
    #[serde(skip_serializing_if = "Value::is_null")]
    pub recipe: Value,
    /// The names of the targets that it is for, where that is not all of them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub only: Option<BTreeSet<String>>,
    pub hosts: Hosts,
    pub on_failure: OnFailure,
    /// The user that it runs as where the login names none, for the confirmation.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run_as: Option<String>,
    /// On the last of a plan's listed steps: what the plan returns. See [`StepSpec::results_of`].
    #[serde(skip_serializing_if = "Value::is_null")]
    pub returns: Value,
}

impl StepSpec {
    /// The action of a Puppet run.
    pub const APPLY: &str = "apply";
    /// The action of a step whose answer is its ending's reason, and whose output is one line of details.
    pub const STATUS: &str = "status";

    /// The key of [`results_of`](Self::results_of).
    pub const RESULTS_OF: &str = "_results_of_step";

    /// Stands for the results of a step in `returns`.
    pub fn results_of(step: usize) -> Value {
        json!({Self::RESULTS_OF: step})
    }

    pub fn new(action: &str, object: impl Into<String>) -> Self {
        Self { action: action.into(), object: object.into(), ..Self::default() }
    }

    pub fn is_for(&self, target: &str) -> bool {
        self.only.as_ref().is_none_or(|names| names.contains(target))
    }

    /// Whether a node goes on to its next step after ending this one so.
    pub fn lets_pass(&self, outcome: Outcome) -> bool {
        let is_caught =
            self.on_failure == OnFailure::Continue && matches!(outcome, Outcome::Failed | Outcome::Unreachable);
        is_caught || !outcome.is_failure()
    }
}

/// Who chose a step's nodes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Hosts {
    /// The operator. The canary, batches and the failure limit are about these.
    #[default]
    Selected,
    /// The plan, as with a load balancer or a database. No failure on them is tolerated.
    Own,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OnFailure {
    /// The node takes no further step.
    #[default]
    EndNode,
    /// The node goes on, as with a plan's `catch_errors`.
    Continue,
    /// No node takes a further step, as in Bolt's plans, unless the failure limit tolerates it.
    EndRun,
}

/// In the order that people want to see them: worst first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Outcome {
    Failed,
    /// The link, or pupdeck itself, died before an exit status came.
    #[default]
    Unknown,
    TimedOut,
    Unreachable,
    Cancelled,
    Ok,
    Skipped,
}

impl Outcome {
    /// Whether it counts toward the failure limit.
    pub fn is_failure(self) -> bool {
        !matches!(self, Self::Ok | Self::Skipped)
    }
}

/// The part of a result that everybody who can read the journal sees.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Ending {
    pub outcome: Outcome,
    /// A few words: `exit 6`, `changed`, `connection refused`. Never the node's output.
    pub reason: String,
    /// What it means: `recovered`, `still failing`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verdict: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub report_hash: Option<String>,
    /// `Some(false)` halts a rollout that requires confirmation.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confirmed: Option<bool>,
    /// It was stopped or timed out, and the node never showed that the command had ended.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub may_be_running: bool,
    /// Its steps went well, but its health check did not pass.
    #[serde(rename = "unhealthy", skip_serializing_if = "std::ops::Not::not")]
    pub is_unhealthy: bool,
    /// As the step left it, if it looked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub puppet_lock: Option<AgentLock>,
}

impl Ending {
    pub const RECOVERED: &str = "recovered";

    pub fn new(outcome: Outcome, reason: impl Into<String>) -> Self {
        Self { outcome, reason: reason.into(), ..Self::default() }
    }

    /// Whether the command may have finished, or may still be running. Such a node is repeated only on request.
    pub fn is_unknown(&self) -> bool {
        self.outcome == Outcome::Unknown || self.may_be_running
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct StepResult {
    pub ending: Ending,
    /// Bolt's `value`, kept as privately as the output. Any outcome but `ok` gains an `_error` if it has none.
    pub value: Map<String, Value>,
    /// Whether `value` gains `stdout`, `stderr` and `merged_output` from the journal when it is printed.
    pub with_output: bool,
    /// What a plan sees over `value`. It may hold secrets, and is never recorded.
    pub unredacted: Map<String, Value>,
}

impl StepResult {
    pub fn new(outcome: Outcome, reason: impl Into<String>) -> Self {
        Self { ending: Ending::new(outcome, reason), value: Map::new(), with_output: false, unredacted: Map::new() }
    }

    pub fn ok(reason: impl Into<String>) -> Self {
        Self::new(Outcome::Ok, reason)
    }

    pub fn failed(reason: impl Into<String>) -> Self {
        Self::new(Outcome::Failed, reason)
    }

    pub fn unconfirmed_stop() -> Self {
        let mut result = Self::new(Outcome::Cancelled, UNCONFIRMED_STOP);
        result.ending.may_be_running = true;
        result
    }

    /// The result of a command or a script, as Bolt gives it.
    pub fn of_exit_code(code: i64) -> Self {
        let outcome = if code == 0 { Outcome::Ok } else { Outcome::Failed };
        let result = Self::new(outcome, format!("exit {code}")).with_output().with("exit_code", code);
        if code == 0 {
            return result;
        }
        let message = format!("The command failed with exit code {code}");
        result.with_error("puppetlabs.tasks/command-error", "COMMAND_ERROR", &message, json!({"exit_code": code}))
    }

    #[must_use]
    pub fn with(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.value.insert(key.into(), value.into());
        self
    }

    #[must_use]
    pub fn with_output(mut self) -> Self {
        self.with_output = true;
        self
    }

    #[must_use]
    pub fn with_error(self, kind: &str, issue_code: &str, message: &str, details: Value) -> Self {
        self.with("_error", json!({"kind": kind, "issue_code": issue_code, "msg": message, "details": details}))
    }
}

/// A result that ends a step early, so that `?` can carry it.
#[derive(Debug)]
pub struct Abort(pub Box<StepResult>);

impl Abort {
    /// For a command that was cut short, what it printed is all that there is to go on.
    #[must_use]
    pub fn with_output_so_far(mut self) -> Self {
        self.0.with_output |= matches!(self.0.ending.outcome, Outcome::Cancelled | Outcome::Unknown);
        self
    }
}

impl From<StepResult> for Abort {
    fn from(result: StepResult) -> Self {
        Self(Box::new(result))
    }
}

impl From<crate::problem::Problem> for Abort {
    fn from(problem: crate::problem::Problem) -> Self {
        StepResult::failed(problem.to_string().replace('\n', " ")).into()
    }
}
