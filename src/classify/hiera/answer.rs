//! The result of a lookup, with every place that was consulted.

use std::sync::Arc;

use serde_json::{Value, json};

use super::Merge;
use crate::classify::{Caveats, FileLocation};
use crate::config::classify::Strategy;
use crate::model::Table;

#[derive(Clone, Debug)]
pub struct LookupAnswer {
    pub key: String,
    pub value: Option<Value>,
    pub merge: Merge,
    /// The `lookup_options` entry that chose the merge.
    pub merge_place: Option<FileLocation>,
    /// Strongest first.
    pub steps: Vec<LookupStep>,
    pub remarks: Caveats,
}

#[derive(Clone, Debug)]
pub struct LookupStep {
    pub level: Arc<str>,
    pub file: Arc<str>,
    pub finding: LevelResult,
}

#[derive(Clone, Debug)]
pub enum LevelResult {
    NoFile,
    NoKey,
    Unknown,
    Used(FoundValue),
    /// Left as written, since Puppet never interpolates it.
    Overridden(FoundValue),
}

#[derive(Clone, Debug)]
pub struct FoundValue {
    pub place: FileLocation,
    pub value: Value,
    pub inner_lines: Arc<[usize]>,
}

impl LookupStep {
    pub fn found(&self) -> Option<&FoundValue> {
        if let LevelResult::Used(found) | LevelResult::Overridden(found) = &self.finding { Some(found) } else { None }
    }
}

impl LookupAnswer {
    /// As in `deep, from data/common.yaml:4`.
    pub fn merge_text(&self) -> String {
        self.merge_place
            .as_ref()
            .map_or_else(|| self.merge.to_string(), |place| format!("{}, from {place}", self.merge))
    }

    pub fn result_of(&self, step: &LookupStep) -> &'static str {
        match step.finding {
            LevelResult::NoFile => "no file",
            LevelResult::NoKey => "no key",
            LevelResult::Unknown => "unknown",
            LevelResult::Used(_) if self.merge.strategy == Strategy::First => "used",
            LevelResult::Used(_) => "merged",
            LevelResult::Overridden(_) => "overridden",
        }
    }

    pub fn table(&self) -> Table {
        let row = |step: &LookupStep| {
            let (line, value) = step.found().map(|found| (found.place.line, found.value.clone())).unzip();
            vec![json!(step.level), json!(step.file), json!(line), self.result_of(step).into(), value.into()]
        };
        Table::new(&["level", "file", "line", "result", "value"], self.steps.iter().map(row))
    }
}
