//! What is wrong with a run's nodes as it begins. The journal keeps that, since PuppetDB will not.

use std::collections::HashMap;
use std::time::Duration;

use crate::pql::Scope;
use crate::problem::Result;
use crate::run::journal::{CausesAtStart, ErrorExample, RecordedCause};
use crate::run::{Job, StepSpec};
use crate::session::Session;
use crate::source::queries::ScopedSource;
use crate::text;
use crate::triage::{Cause, FailureSurvey};

/// The run may be the cure for a PuppetDB that is down.
const PATIENCE: Duration = Duration::from_secs(3);
const MOST_CAUSES: usize = 100;

impl Session {
    /// Only an incident note and a cure need them, so a run with no reason and no Puppet does not wait for PuppetDB.
    pub(super) async fn causes_at_start(&self, job: &Job) -> Option<CausesAtStart> {
        let is_of_no_use = job.reason.is_none() && job.specs().iter().all(|step| step.action != StepSpec::APPLY);
        if is_of_no_use || job.targets.is_empty() {
            return None;
        }
        Some(match tokio::time::timeout(PATIENCE, self.causes_of(job)).await {
            Ok(Ok(causes)) => causes,
            Ok(Err(problem)) => CausesAtStart::Unknown(text::fit(first_sentence(&problem.cause), 200)),
            Err(_) => CausesAtStart::Unknown(format!("PuppetDB did not answer in {} seconds", PATIENCE.as_secs())),
        })
    }

    async fn causes_of(&self, job: &Job) -> Result<CausesAtStart> {
        let source = self.with_secrets(false)?.source().await?;
        if source.is_frozen() {
            return Ok(CausesAtStart::Unknown("the run was made from a snapshot".into()));
        }
        let positions: HashMap<String, usize> =
            job.targets.iter().enumerate().map(|(node, target)| (target.name.to_lowercase(), node)).collect();
        let fleet = ScopedSource::new(source, Scope::of_names(positions.keys()), self.settings());
        let recorded = |cause: &Cause| {
            let node = cause.example();
            RecordedCause {
                text: cause.text.clone(),
                resource: node.fault.resource.clone(),
                example: ErrorExample {
                    error: node.fault.summary.clone(),
                    certname: node.certname.clone(),
                    role: node.role.clone(),
                },
                nodes: cause.names().filter_map(|name| positions.get(name).copied()).collect(),
            }
        };
        let causes = FailureSurvey::whole(&fleet).await?.causes(fleet.cutoff());
        Ok(CausesAtStart::Found(causes.iter().take(MOST_CAUSES).map(recorded).collect()))
    }
}

fn first_sentence(text: &str) -> &str {
    text.split('\n').flat_map(|line| line.split(". ")).next().unwrap_or_default()
}
