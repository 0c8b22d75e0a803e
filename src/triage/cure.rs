//! The run after which nodes recovered from a cause, the last time that they had it.

use std::collections::HashMap;
use std::sync::Arc;

use jiff::Timestamp;
use serde::Serialize;

use super::wording::MessagePattern;
use super::{Cause, Fingerprint};
use crate::run::journal::{ErrorExample, RunId, RunSummary};

/// Of the newest recoveries.
const MOST_COMPARED: usize = 2_000;

#[derive(Clone, Debug, Serialize)]
pub struct Cure {
    pub seen: Timestamp,
    pub run: RunId,
    pub user: String,
    pub job: String,
    pub recovered: usize,
    pub of: usize,
}

/// `runs` are newest first.
pub fn cures(runs: &[Arc<RunSummary>], causes: &[Cause]) -> HashMap<Fingerprint, Cure> {
    let mut found = HashMap::new();
    let recoveries = runs.iter().flat_map(|run| run.recoveries.iter().map(move |recovery| (run, recovery)));
    for (run, recovery) in recoveries.take(if causes.is_empty() { 0 } else { MOST_COMPARED }) {
        let ErrorExample { error, certname, role } = &recovery.example;
        let pattern = MessagePattern::new(error.clone(), certname, role.as_deref());
        for reading in pattern.readings() {
            if causes.iter().any(|cause| cause.shape == reading.shape) {
                found.entry(reading.shape).or_insert_with(|| Cure {
                    seen: run.started,
                    run: run.id,
                    user: run.user.clone(),
                    job: run.title.clone(),
                    recovered: recovery.recovered,
                    of: recovery.of,
                });
            }
        }
    }
    found
}
