//! The result of a lookup, with every place that was consulted.

use std::sync::Arc;

use serde_json::{Value, json};

use super::Merge;
use crate::classify::{Place, Remarks};
use crate::config::classify::Strategy;
use crate::model::Table;

#[derive(Clone, Debug)]
pub struct Answer {
    pub key: String,
    pub value: Option<Value>,
    pub merge: Merge,
    /// The `lookup_options` entry that chose the merge.
    pub merge_place: Option<Place>,
    /// Strongest first.
    pub steps: Vec<Step>,
    pub remarks: Remarks,
}

#[derive(Clone, Debug)]
pub struct Step {
    pub level: Arc<str>,
    pub file: Arc<str>,
    pub finding: Finding,
}

#[derive(Clone, Debug)]
pub enum Finding {
    NoFile,
    NoKey,
    Unknown,
    Used(Found),
    /// Left as written, since Puppet never interpolates it.
    Overridden(Found),
}

#[derive(Clone, Debug)]
pub struct Found {
    pub place: Place,
    pub value: Value,
    pub inner_lines: Arc<[usize]>,
}

impl Step {
    pub fn found(&self) -> Option<&Found> {
        if let Finding::Used(found) | Finding::Overridden(found) = &self.finding { Some(found) } else { None }
    }
}

impl Answer {
    /// As in `deep, from data/common.yaml:4`.
    pub fn merge_text(&self) -> String {
        self.merge_place
            .as_ref()
            .map_or_else(|| self.merge.to_string(), |place| format!("{}, from {place}", self.merge))
    }

    pub fn result_of(&self, step: &Step) -> &'static str {
        match step.finding {
            Finding::NoFile => "no file",
            Finding::NoKey => "no key",
            Finding::Unknown => "unknown",
            Finding::Used(_) if self.merge.strategy == Strategy::First => "used",
            Finding::Used(_) => "merged",
            Finding::Overridden(_) => "overridden",
        }
    }

    pub fn table(&self) -> Table {
        let row = |step: &Step| {
            let (line, value) = step.found().map(|found| (found.place.line, found.value.clone())).unzip();
            vec![json!(step.level), json!(step.file), json!(line), self.result_of(step).into(), value.into()]
        };
        Table::new(&["level", "file", "line", "result", "value"], self.steps.iter().map(row))
    }
}
