//! What is wrong with a fleet, and why.

mod causes;
mod common;
mod contrast;
mod drift;
mod error_summary;
mod faults;
mod flag;
mod flapping;
mod onset;
mod rollout;
mod run_chart;
mod survey;
mod tiles;
mod wording;

pub use causes::{Cause, Sufferer};
pub use common::{Trait, in_common};
pub use drift::{Drift, PendingChange, drift};
pub use faults::Fault;
pub(crate) use faults::scan_logs;
pub use flag::Flag;
pub use flapping::{Flapper, Flapping, flapping};
pub use onset::onsets;
pub use rollout::{Rollout, RolloutNode, Standing, Subject};
pub use run_chart::{Bar, Period, RunChart};
pub use survey::Survey;
pub use tiles::Tiles;
pub use wording::Shape;
