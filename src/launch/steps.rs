//! Gives each built step its nodes, and a description that is safe to record.

use std::collections::BTreeSet;
use std::sync::Arc;

use async_trait::async_trait;

use crate::jobs::builder::{PlannedStep, StepTargets};
use crate::problem::Result;
use crate::run::{Abort, Hosts, NodeRun, Step, StepResult, StepSpec};
use crate::text::url_password;
use crate::transport::{Failure, Login};

/// The names of a step's nodes, or `None` for all of the run's.
pub type StepNodes = Option<BTreeSet<String>>;

/// A step with its place in the job, as the journal has it.
struct PlacedStep {
    spec: StepSpec,
    planned: PlannedStep,
}

pub fn place(steps: &[PlannedStep], nodes: impl IntoIterator<Item = StepNodes>) -> Vec<Arc<dyn Step>> {
    let placed = |(planned, only): (&PlannedStep, StepNodes)| -> Arc<dyn Step> {
        let spec = StepSpec {
            only,
            hosts: hosts_of(planned, steps),
            on_failure: planned.on_failure,
            returns: planned.returns.clone(),
            ..public_spec(planned)
        };
        Arc::new(PlacedStep { spec, planned: planned.clone() })
    };
    steps.iter().zip(nodes).map(placed).collect()
}

/// Where every step names the same hosts, those are the nodes that the run is about.
pub fn hosts_of(step: &PlannedStep, all: &[PlannedStep]) -> Hosts {
    match step.targets {
        StepTargets::Own(_) if all.iter().any(|other| other.targets != step.targets) => Hosts::Own,
        _ => Hosts::Selected,
    }
}

fn public_spec(planned: &PlannedStep) -> StepSpec {
    let hide = |text: &str| url_password::hide(&planned.secrets.redact(text));
    let mut spec = planned.step.spec();
    spec.object = hide(&spec.object);
    if let Some(destination) = spec.recipe["destination"].as_str() {
        spec.recipe["destination"] = hide(destination).into();
    }
    spec
}

/// Version 1 recorded a step's object with any secrets in it.
pub fn are_as_recorded(steps: &[PlannedStep], recorded: &[StepSpec]) -> bool {
    let is_same = |(planned, recorded): (&PlannedStep, &StepSpec)| {
        let spec = planned.step.spec();
        let is_same_object = recorded.object == spec.object || recorded.object == public_spec(planned).object;
        is_same_object
            && spec.recipe["sha256"] == recorded.recipe["sha256"]
            && planned.on_failure == recorded.on_failure
            && spec.run_as == recorded.run_as
    };
    steps.len() == recorded.len() && steps.iter().zip(recorded).all(is_same)
}

#[async_trait]
impl Step for PlacedStep {
    fn spec(&self) -> StepSpec {
        self.spec.clone()
    }

    fn notes(&self) -> Vec<String> {
        [self.planned.notes.clone(), self.planned.step.notes()].concat()
    }

    fn check(&self, login: &Login) -> Result<(), Failure> {
        self.planned.step.check(login)
    }

    async fn run(&self, node: &mut NodeRun) -> Result<StepResult, Abort> {
        for message in &self.planned.messages_before {
            node.pane().say(message);
        }
        let result = self.planned.step.run(node).await?;
        if self.spec.lets_pass(result.ending.outcome) {
            for message in &self.planned.messages_after {
                node.pane().say(message);
            }
        }
        Ok(result)
    }
}
