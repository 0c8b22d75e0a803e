//! Something slow to find out about each cause, kept until the cause has changed much.

use std::collections::HashMap;

use crate::problem::{Problem, Result};
use crate::triage::{Cause, Fingerprint};

pub struct Findings<T> {
    /// With the size that the cause had then.
    known: HashMap<Fingerprint, (usize, Option<T>)>,
    pub problem: Option<Problem>,
}

impl<T: Clone> Findings<T> {
    pub fn new() -> Self {
        Self { known: HashMap::new(), problem: None }
    }

    pub fn of(&self, cause: &Cause) -> Option<T> {
        self.known.get(&cause.shape)?.1.clone()
    }

    /// Whether an answer has come, even one that found nothing.
    pub fn has_asked(&self, cause: &Cause) -> bool {
        self.known.contains_key(&cause.shape)
    }

    /// The causes to ask about, if any. Those that have ended are forgotten.
    pub fn wanted(&mut self, causes: &[Cause]) -> Option<Vec<Cause>> {
        let sizes: HashMap<&Fingerprint, usize> =
            causes.iter().map(|cause| (&cause.shape, cause.nodes.len())).collect();
        self.known.retain(|shape, _| sizes.contains_key(shape));
        let is_known = |cause: &Cause| {
            self.known.get(&cause.shape).is_some_and(|(size, _)| size.abs_diff(cause.nodes.len()) * 4 <= *size)
        };
        let wanted: Vec<Cause> = causes.iter().filter(|cause| !is_known(cause)).cloned().collect();
        (!wanted.is_empty()).then_some(wanted)
    }

    pub fn learn(&mut self, answer: Result<(HashMap<Fingerprint, T>, Vec<Cause>)>) {
        self.problem = answer.as_ref().err().cloned();
        let (mut found, asked) = answer.unwrap_or_default();
        self.known
            .extend(asked.into_iter().map(|one| (one.shape.clone(), (one.nodes.len(), found.remove(&one.shape)))));
    }
}
