//! One way to act on nodes: a [`Job`], the scheduler that takes it through its batches, and the journal of it all.
//!
//! Start with `job.rs` and `step.rs` for what a run is made of. `stretch.rs` has the rule for the order of work, and
//! `scheduler.rs` carries it out; `evaluated.rs` does so for a plan that chooses its steps as it runs.
//! [`journal`] writes each start before it happens, so that `leftover.rs` can tell what a
//! resume or a retry may do. [`results`], [`groups`] and [`audit`] present a journal; they never ask a node.
//!
//! Nothing here decides whether a run is allowed: see `launch`.

mod active;
pub mod audit;
pub mod changes;
mod control;
mod engine;
mod evaluated;
pub mod groups;
mod health;
mod job;
pub mod journal;
pub mod leftover;
mod node;
mod past;
pub mod results;
mod scheduler;
pub mod scrollback;
mod spread;
mod step;
pub mod stretch;
mod supervisor;
pub mod syslog;

pub use active::{ActiveRuns, Prompt, Question};
pub use control::{FinishedRun, Run, StopLevel};
pub use engine::Engine;
pub use evaluated::{EvaluatedJob, PlanAction, PlanFailure, PlanRunner, Program};
pub use health::HealthCheck;
pub use job::{Job, Rollout};
pub use node::{Captured, NodeProgress, NodeRun, Pane};
pub use past::PastRuns;
pub use spread::Spread;
pub use step::{Abort, Ending, Hosts, OnFailure, Outcome, Step, StepResult, StepSpec};

pub use crate::config::run::Amount;
