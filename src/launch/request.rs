//! What a front end fills in.

use std::num::NonZeroUsize;

use super::targets::Selection;
use crate::jobs::JobRequest;
use crate::pql::Path;
use crate::run::journal::RunId;
use crate::run::{Amount, HealthCheck, Rollout, Spread};
use crate::transport::Login;

#[derive(Clone, Debug)]
#[expect(clippy::large_enum_variant, reason = "a run has one request")]
pub enum Request {
    /// Only a plan that names its own targets can do without a selection.
    Job { job: JobRequest, selection: Option<Selection> },
    /// What a run has left undone, under the same number.
    Resume(RunId),
    /// The same job again, as a new run on the nodes that failed.
    Retry(RunId, UnknownNodes),
    /// What a noop run tried, as a real run on the same nodes.
    ForReal(RunId),
}

/// What a retry does with the nodes where the command may have run, or may still be running.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnknownNodes {
    LeaveOut,
    Include,
}

/// How the operator wants a request carried out.
#[derive(Clone, Debug, Default)]
pub struct RunChoices {
    pub login: Login,
    pub rollout: RolloutChoices,
    /// Keeps one of the selected nodes for each value of this fact.
    pub sample: Option<Path>,
    pub reason: Option<String>,
    /// Any other number of nodes is refused.
    pub expected_count: Option<usize>,
    /// Words for further targets on which an evaluated plan may act without asking.
    pub allowed_targets: Vec<String>,
    pub defaults: Defaults,
}

/// What fills the gaps in the operator's choices.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Defaults {
    /// The settings, and the run that is being resumed or retried.
    #[default]
    Usual,
    /// The same, and a canary and a failure limit where the number of nodes must be typed.
    Careful,
    /// Nothing: the operator has seen the defaults in a form, so what they cleared there is off.
    Shown,
}

/// Each is `None` where the operator has not chosen.
#[derive(Clone, Debug, Default)]
pub struct RolloutChoices {
    pub concurrency: Option<NonZeroUsize>,
    pub canary: Option<usize>,
    pub batch: Option<Amount>,
    pub max_failures: Option<Amount>,
    pub pause_seconds: Option<u64>,
    pub gate: Option<bool>,
    pub require_confirmed: Option<bool>,
    pub timeout_seconds: Option<u64>,
    pub health_check: Option<String>,
    pub health_timeout_seconds: Option<u64>,
    pub spread: Option<Path>,
}

impl RolloutChoices {
    pub(super) fn over(&self, base: &Rollout) -> Rollout {
        let earlier = base.health_check.as_ref();
        let command = self.health_check.clone().or(earlier.map(|check| check.command.clone()));
        let timeout = self.health_timeout_seconds.or(earlier.map(|check| check.timeout_seconds));
        let timeout_seconds = timeout.unwrap_or(HealthCheck::USUAL_TIMEOUT_SECONDS);
        Rollout {
            health_check: command.map(|command| HealthCheck { command, timeout_seconds }),
            spread: self.spread.as_ref().map(|fact| Spread::over(fact.to_string())).or(base.spread.clone()),
            concurrency: self.concurrency.unwrap_or(base.concurrency),
            canary: self.canary.unwrap_or(base.canary),
            batch: self.batch.or(base.batch),
            max_failures: self.max_failures.or(base.max_failures),
            pause_seconds: self.pause_seconds.unwrap_or(base.pause_seconds),
            gate: self.gate.unwrap_or(base.gate),
            require_confirmed: self.require_confirmed.unwrap_or(base.require_confirmed),
            timeout_seconds: self.timeout_seconds.or(base.timeout_seconds),
        }
    }
}
