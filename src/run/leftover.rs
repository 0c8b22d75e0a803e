//! What a run that has ended left undone, and which of that may be taken up again.

use serde::{Deserialize, Serialize};

use super::journal::{NodeRecord, RunRecord};
use super::stretch::{has_selection, is_selected};
use super::{Hosts, OnFailure, Outcome, StepSpec};

/// Why a run's remaining steps must not be resumed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Obstacle {
    /// A plan's own host did not get through a step that is its to do. Both are positions.
    OwnHost { node: usize, step: usize },
    /// Every selected node failed, beyond the limit, so what follows would act on nothing that worked.
    NoneSurvived,
}

/// How far a node got, for choosing which to run again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    Succeeded,
    /// It ran and failed, and is known to have ended.
    Failed,
    /// Its command may have finished, or may still be running.
    Unknown,
    /// It did some of a plan's steps without failing, and the run ended before the rest.
    BetweenSteps,
    NeverStarted,
}

impl NodeRecord {
    pub fn standing(&self) -> Standing {
        match self.ending.as_deref() {
            _ if self.started.is_none() => Standing::NeverStarted,
            _ if self.is_between_steps => Standing::BetweenSteps,
            Some(ending) if ending.outcome == Outcome::Ok => Standing::Succeeded,
            Some(ending) if !ending.is_unknown() => Standing::Failed,
            _ => Standing::Unknown,
        }
    }

    /// The earliest step that it may still begin. A node that failed, or died in a step, has none.
    pub fn next_step(&self) -> Option<usize> {
        match self.standing() {
            Standing::NeverStarted => Some(0),
            Standing::BetweenSteps => self.step.checked_add(1),
            _ => None,
        }
    }
}

impl RunRecord {
    pub fn nodes_that(&self, standing: Standing) -> Vec<usize> {
        self.positions(|node| node.standing() == standing)
    }

    /// The nodes that have steps left. Of an evaluated plan that is not known.
    pub fn unfinished(&self) -> Vec<usize> {
        self.positions(|node| node.next_step().is_some() && !self.is_evaluated())
    }

    /// Whether the canary kept all the other selected nodes from starting.
    pub fn halted_at_canary(&self) -> bool {
        let is_untouched =
            |node: usize| self.nodes[node].started.is_none() || !is_selected(&self.header.steps, self.name(node));
        let rest = self.unfinished();
        self.halted.is_some()
            && self.batch.is_some_and(|batch| batch.number == 0)
            && !self.nodes_that(Standing::Failed).is_empty()
            && !rest.is_empty()
            && rest.into_iter().all(is_untouched)
    }

    pub fn can_resume(&self) -> bool {
        !self.is_live() && !self.unfinished().is_empty() && self.obstacle(&self.header.steps).is_none()
    }

    /// `steps` are the header's, or those of a version 1 journal once it is known whose hosts they are on.
    pub fn obstacle(&self, steps: &[StepSpec]) -> Option<Obstacle> {
        let mut selected = 0;
        let mut dropped_out = 0;
        for (node, state) in self.nodes.iter().enumerate() {
            let name = self.name(node);
            let is_selected = is_selected(steps, name);
            selected += usize::from(is_selected);
            let step = steps.get(state.step);
            let got_through = step.zip(state.outcome()).is_some_and(|(step, outcome)| step.lets_pass(outcome));
            if got_through || state.next_step().is_some() {
                continue;
            }
            let mut left = steps.iter().skip(state.step);
            if left.any(|step| step.hosts == Hosts::Own && step.is_for(name)) {
                return Some(Obstacle::OwnHost { node, step: state.step });
            }
            dropped_out += usize::from(is_selected);
        }
        let is_plan = steps.iter().any(|step| step.on_failure == OnFailure::EndRun);
        let is_tolerated = self.rollout.failure_limit(selected).is_some_and(|limit| dropped_out <= limit);
        let none_survived = is_plan && has_selection(steps) && selected > 0 && dropped_out == selected;
        (none_survived && !is_tolerated).then_some(Obstacle::NoneSurvived)
    }
}
