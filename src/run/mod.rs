//! One way to act: jobs, their scheduler and their journal.

mod active;
pub mod audit;
mod control;
mod engine;
pub mod groups;
mod job;
pub mod journal;
mod node;
pub mod results;
mod scheduler;
pub mod scrollback;
mod step;
mod syslog;

pub use active::{ActiveRuns, Question};
pub use control::{FinishedRun, Run, StopLevel};
pub use engine::Engine;
pub use job::{Amount, Job, Rollout};
pub use node::{Captured, NodeProgress, NodeRun, Pane};
pub use step::{Abort, Ending, OnFailure, Outcome, Step, StepResult, StepSpec};
