//! The order of a job's work.
//!
//! Steps keep their order, and each runs once on each of its nodes. A stretch is a series of consecutive steps on the
//! same nodes. It ends everywhere before the next stretch begins. Within it, the selected nodes go batch by batch, the
//! canary first, and a batch's nodes all finish one step before any begins the next.

use std::ops::Range;

use super::journal::Batch;
use super::{Hosts, Rollout, StepSpec};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stretch {
    pub steps: Range<usize>,
    pub hosts: Hosts,
    /// A plan's own hosts go all at once, unless it has no others for the batches to be about.
    pub is_batched: bool,
}

pub fn stretches(steps: &[StepSpec]) -> Vec<Stretch> {
    let has_selection = has_selection(steps);
    let mut stretches = Vec::new();
    let mut start = 0;
    for series in steps.chunk_by(|a, b| a.hosts == b.hosts && a.only == b.only) {
        let hosts = series[0].hosts;
        let is_batched = hosts == Hosts::Selected || !has_selection;
        stretches.push(Stretch { steps: start..start + series.len(), hosts, is_batched });
        start += series.len();
    }
    stretches
}

pub fn has_selection(steps: &[StepSpec]) -> bool {
    steps.iter().any(|step| step.hosts == Hosts::Selected)
}

/// A node can be both selected and one of the plan's own hosts.
pub fn is_selected(steps: &[StepSpec], node: &str) -> bool {
    steps.iter().any(|step| step.hosts == Hosts::Selected && step.is_for(node))
}

pub fn is_own_host(steps: &[StepSpec], node: &str) -> bool {
    steps.iter().any(|step| step.hosts == Hosts::Own && step.is_for(node))
}

impl Stretch {
    /// Divides `nodes`, which are positions with their names, into batches.
    pub fn batches(&self, steps: &[StepSpec], rollout: &Rollout, nodes: &[(usize, &str)]) -> Vec<(Batch, Vec<usize>)> {
        let (mut ordered, own): (Vec<_>, Vec<_>) =
            nodes.iter().copied().partition(|(_, name)| !is_own_host(steps, name));
        let mut rollout = Rollout { canary: rollout.canary.min(ordered.len()), ..rollout.clone() };
        if !self.is_batched {
            rollout.batch = None;
            rollout.spread = None;
        }
        // A spread passes over nodes for the canary, and must not reach an own host that way.
        if rollout.spread.is_some() && !own.is_empty() {
            rollout.canary = rollout.canary.min(1);
        }
        ordered.extend(own);

        let batches = rollout.batches(&Vec::from_iter(ordered.iter().map(|&(_, name)| name)));
        let canary_batches = usize::from(rollout.canary > 0);
        let of = batches.len() - canary_batches;
        let batch = |(index, places): (usize, Vec<usize>)| {
            let batch = Batch { number: index + 1 - canary_batches, of, step: self.steps.start };
            (batch, places.into_iter().map(|place| ordered[place].0).collect())
        };
        batches.into_iter().enumerate().map(batch).collect()
    }
}
