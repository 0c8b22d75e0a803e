//! What is wrong with a fleet, and why.
//!
//! Start at [`FailureSurvey`], which keeps the troubled nodes. `faults.rs` reads each one's errors, `wording.rs` makes
//! them comparable, and `causes.rs` groups them. Drift, flapping, rollouts and the chart each have a file.

mod causes;
mod common;
mod contrast;
mod cure;
mod drift;
mod error_logs;
mod error_summary;
mod faults;
mod flag;
mod flapping;
mod onset;
mod patches;
mod rollout;
mod run_chart;
mod survey;
mod tiles;
pub mod timeline;
mod wording;

pub use causes::{AffectedNode, Cause};
pub use common::{CommonAttribute, in_common};
pub use cure::{Cure, cures};
pub use drift::{Drift, PendingChange, drift, held_back};
pub(crate) use error_logs::ErrorLogs;
pub use error_summary::of_event as summary_of_failure;
pub use faults::PuppetError;
pub use flag::Flag;
pub use flapping::{Flapping, FlappingResource, flapping};
pub use onset::onsets;
pub use patches::{Patch, Patches, Pending};
pub use rollout::{RolloutNode, VersionReport, VersionSource, VersionStatus};
pub use run_chart::{Bar, Period, RunChart};
pub use survey::{FailureSurvey, SurveyedNodes};
pub use tiles::Tiles;
pub use wording::Fingerprint;
