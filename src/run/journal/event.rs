//! The lines of `events.jsonl`: one header, then events. See `docs/reference/journal.md` before changing a name.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::run::{Ending, Rollout, StepSpec, StopLevel};
use crate::transport::{Login, Target};

pub const VERSION: u32 = 2;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Header {
    pub version: u32,
    pub started: Timestamp,
    pub user: String,
    pub context: Option<String>,
    pub title: String,
    pub reason: Option<String>,
    pub query: Option<String>,
    pub rollout: Rollout,
    /// What was asked for, without its secrets. Version 1 has none, and neither has an interactive shell.
    #[serde(default)]
    pub request: Option<serde_json::Value>,
    pub steps: Vec<StepSpec>,
    pub targets: Vec<Target>,
    /// What was wrong with the targets as the run began. `None` if nobody asked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub causes: Option<CausesAtStart>,
    /// Set for a plan that chooses its steps as it runs. Events add them, and may add targets.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub evaluated: Option<EvaluatedPlan>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct EvaluatedPlan {
    /// The names of the nodes that it was given as its `targets`.
    pub selected: std::collections::BTreeSet<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CausesAtStart {
    Found(Vec<RecordedCause>),
    /// With the reason.
    Unknown(String),
}

/// Its secrets are masked.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RecordedCause {
    pub text: String,
    pub resource: Option<String>,
    pub example: ErrorExample,
    /// Positions among the targets.
    pub nodes: Vec<usize>,
}

/// One node's error, by which its cause is known again later.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ErrorExample {
    pub error: String,
    pub certname: String,
    pub role: Option<String>,
}

/// A range of bytes in an output file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OutputPart {
    pub start: u64,
    pub end: u64,
    pub sha256: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct JournalEntry {
    pub at: Timestamp,
    pub event: JournalEvent,
}

/// `node` and `step` are positions in the header's lists.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum JournalEvent {
    Batch(Batch),
    /// Steps on a plan's own hosts begin. They are in no batch.
    OwnHosts {
        step: usize,
    },
    Waiting(BatchWait),
    /// An evaluated plan's next step.
    StepAdded(Box<StepSpec>),
    /// A further target of an evaluated plan. It replaces one of the same name.
    NodeJoined(Box<Target>),
    /// An evaluated plan has returned, or failed with this kind of error.
    PlanEnded {
        failure: Option<String>,
    },
    /// Written before anything is sent to the node.
    StepStarted {
        node: usize,
        step: usize,
    },
    Phase {
        node: usize,
        text: String,
    },
    /// The node has further steps.
    StepEnded {
        node: usize,
        ending: Ending,
    },
    NodeEnded {
        node: usize,
        ending: Ending,
    },
    /// What a step added to its node's output file.
    Output {
        node: usize,
        part: OutputPart,
    },
    Stopping {
        stage: StopLevel,
        why: String,
    },
    Halted {
        why: String,
    },
    Finished,
    Resumed {
        reason: Option<String>,
        rollout: Rollout,
        /// The nodes that are logged in to otherwise from here on.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        logins: Vec<(usize, Login)>,
    },
}

/// The canary is number 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Batch {
    pub number: usize,
    pub of: usize,
    /// The first step of the stretch that it belongs to.
    #[serde(default)]
    pub step: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BatchWait {
    Gate,
    Until(Timestamp),
}

impl std::fmt::Display for Batch {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.number {
            0 => f.write_str("canary"),
            _ if self.of == 1 => f.write_str("the rest"),
            number => write!(f, "batch {number}/{}", self.of),
        }
    }
}
