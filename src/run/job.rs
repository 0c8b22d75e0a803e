//! What to do, where, and how carefully.

use std::num::NonZeroUsize;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::journal::CausesAtStart;
use super::{Amount, EvaluatedJob, HealthCheck, Spread, Step, StepSpec};
use crate::text;
use crate::transport::Target;

#[derive(Clone)]
pub struct Job {
    /// As typed on the command line: `command run uptime`, `plan run site::reboot`. Anybody may read it.
    pub title: String,
    pub steps: Vec<Arc<dyn Step>>,
    pub targets: Vec<Target>,
    pub rollout: Rollout,
    pub reason: Option<String>,
    /// How the targets were chosen.
    pub query: Option<String>,
    /// What was asked for, without its secrets. The journal keeps it for `launch`, which alone knows its type.
    pub request: Option<serde_json::Value>,
    /// Asked for at the last moment before the start.
    pub causes: Option<CausesAtStart>,
    /// In place of `steps`, for a plan that chooses them as it runs.
    pub evaluated: Option<EvaluatedJob>,
}

impl Job {
    pub fn specs(&self) -> Vec<StepSpec> {
        self.steps.iter().map(|step| step.spec()).collect()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rollout {
    pub concurrency: NonZeroUsize,
    /// This many nodes go first, and any failure among them halts the run.
    pub canary: usize,
    pub batch: Option<Amount>,
    /// The run halts once more than this many nodes have failed.
    pub max_failures: Option<Amount>,
    pub pause_seconds: u64,
    /// Each batch after the first waits for the operator.
    pub gate: bool,
    /// The run halts after a batch in which a node's result was not confirmed.
    pub require_confirmed: bool,
    pub timeout_seconds: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub health_check: Option<HealthCheck>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub spread: Option<Spread>,
}

impl Rollout {
    pub fn all_at_once(concurrency: NonZeroUsize) -> Self {
        Self {
            concurrency,
            canary: 0,
            batch: None,
            max_failures: None,
            pause_seconds: 0,
            gate: false,
            require_confirmed: false,
            timeout_seconds: None,
            health_check: None,
            spread: None,
        }
    }

    /// How many of `total` selected nodes may fail.
    pub fn failure_limit(&self, total: usize) -> Option<usize> {
        self.max_failures.map(|limit| limit.of(total))
    }

    /// Positions in `names`, the canary first.
    pub fn batches(&self, names: &[&str]) -> Vec<Vec<usize>> {
        let total = names.len();
        let size = self.batch.map_or(total, |batch| batch.of(total)).max(1);
        if let Some(spread) = &self.spread {
            return spread.batches(names, self.canary, size);
        }
        let positions = Vec::from_iter(0..total);
        let (canary, rest) = positions.split_at(self.canary.min(total));
        std::iter::once(canary).filter(|canary| !canary.is_empty()).chain(rest.chunks(size)).map(Into::into).collect()
    }

    /// `canary 1, then 3 batches of 30; halt past 9 failures`.
    pub fn describe(&self, names: &[&str]) -> String {
        let total = names.len();
        let batches = self.batches(names);
        let canary = batches.first().filter(|_| self.canary > 0).map_or(0, Vec::len);
        let rest = &batches[usize::from(canary > 0)..];
        let up_to = if self.spread.is_some() { "up to " } else { "" };
        let mut parts = vec![match (canary, rest) {
            (0, [] | [_]) => "one batch".to_owned(),
            (0, [first, ..]) => format!("{} batches of {up_to}{}", rest.len(), first.len()),
            (_, []) => format!("canary {canary}"),
            (_, [_]) => format!("canary {canary}, then the rest"),
            (_, [first, ..]) => format!("canary {canary}, then {} batches of {up_to}{}", rest.len(), first.len()),
        }];
        if let Some(spread) = &self.spread {
            parts.push(format!("one node of each {} in a batch", spread.fact));
        }
        if self.concurrency.get() < total {
            parts.push(format!("{} at a time", self.concurrency));
        }
        if self.gate {
            parts.push("ask between batches".into());
        }
        if self.pause_seconds > 0 {
            parts.push(format!("pause {}", text::duration(self.pause_seconds)));
        }
        if self.require_confirmed {
            parts.push("each batch confirmed".into());
        }
        match self.failure_limit(total) {
            Some(0) => parts.push("halt at the first failure".into()),
            Some(limit) => parts.push(format!("halt past {}", text::count_of(limit, "failure"))),
            None => {}
        }
        if let Some(seconds) = self.timeout_seconds {
            parts.push(format!("timeout {seconds}s"));
        }
        if let Some(HealthCheck { command, timeout_seconds }) = &self.health_check {
            parts.push(format!("health check within {timeout_seconds}s: {command}"));
        }
        parts.join("; ")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rollout(canary: usize, batch: &str) -> Rollout {
        Rollout { canary, batch: batch.parse().ok(), ..Rollout::all_at_once(NonZeroUsize::MAX) }
    }

    #[test]
    fn batches_cover_every_node_once() {
        let sizes = |rollout: Rollout, total| Vec::from_iter(rollout.batches(&vec![""; total]).iter().map(Vec::len));
        assert_eq!(sizes(rollout(1, "40%"), 10), [1, 4, 4, 1]);
        assert_eq!(rollout(0, "1%").batches(&[""; 2]), [[0], [1]]);
        assert_eq!(sizes(rollout(1, &usize::MAX.to_string()), 3), [1, 2]);
        assert_eq!(rollout(9, "").describe(&[""; 3]), "canary 3");
        assert_eq!(rollout(1, "3").describe(&[""; 10]), "canary 1, then 3 batches of 3");
        assert_eq!(rollout(1, "3").describe(&[]), "one batch");
    }

    #[test]
    fn odd_amounts_are_refused() {
        for text in ["", "-1", "101%", "1.5", "%", "0", "0%"] {
            assert!(Amount::parse_positive(text).is_err(), "{text}");
        }
    }
}
