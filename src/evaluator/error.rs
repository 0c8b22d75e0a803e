//! An error that crosses the pipe, in either direction.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::problem::Problem;

/// It has the fields of Bolt's errors, which plans read.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct PuppetFault {
    pub kind: String,
    pub msg: String,
    pub details: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub issue_code: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u64>,
}

impl PuppetFault {
    /// The kind of a crash or a hang, which says nothing about the code's meaning.
    pub const EVALUATOR: &str = "pupdeck/evaluator-error";

    /// An error in a plan's own code, such as a wrong parameter. As in Bolt, the plan cannot catch it.
    pub fn mistake(problem: Problem) -> Self {
        Self { kind: "bolt/pal-error".into(), ..problem.into() }
    }

    pub fn new(kind: &str, msg: impl Into<String>) -> Self {
        Self { kind: kind.into(), msg: msg.into(), details: serde_json::json!({}), ..Self::default() }
    }

    /// With its paths relative to the environment's root.
    #[must_use]
    pub fn within(self, environment: &super::Environment) -> Self {
        let file = self.file.as_deref().map(|file| environment.shortened(file));
        Self { msg: environment.shortened(&self.msg), file, ..self }
    }

    /// `plans/init.pp, line 3`
    pub fn place(&self) -> Option<String> {
        let file = self.file.as_ref().filter(|file| !file.is_empty())?;
        Some(self.line.map_or_else(|| file.clone(), |line| format!("{file}, line {line}")))
    }
}

impl fmt::Display for PuppetFault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(place) = self.place() {
            write!(f, "{place}: ")?;
        }
        f.write_str(self.msg.trim_start_matches("Evaluation Error: ").trim_end())
    }
}

impl From<Problem> for PuppetFault {
    fn from(problem: Problem) -> Self {
        Self::new("pupdeck/error", problem.to_string().replace('\n', ". "))
    }
}

impl From<PuppetFault> for Problem {
    fn from(fault: PuppetFault) -> Self {
        if fault.kind == PuppetFault::EVALUATOR { Self::failed(fault) } else { Self::usage(fault) }
    }
}
