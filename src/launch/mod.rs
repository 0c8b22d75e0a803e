//! The one way from a request to a run. Every guard is here; the front ends only fill in a request and draw.
//!
//! 1. A [`Request`] names a job and a selection, or a run to resume or retry.
//! 2. `Session::prepare` builds its steps once. That may pack files or ask for secrets.
//! 3. `Session::propose` adds the operator's [`RunChoices`], freezes the targets and applies the guards. The
//!    [`Proposal`] cannot be changed: a different choice is a new proposal.
//! 4. [`Proposal::confirm`] takes the operator's [`Answer`], and is the only source of a [`Confirmed`].
//! 5. `Session::start` takes nothing else.
//!
//! Start reading at `propose.rs`. A plan that chooses its steps as it runs is held to its consent in `evaluated/`.

mod causes;
mod earlier;
mod evaluated;
mod expectation;
mod logins;
mod prepare;
mod proposal;
mod propose;
mod recorded;
mod request;
mod resume;
mod start;
mod steps;
mod summary;
pub mod targets;

pub use self::earlier::EarlierJob;
pub use self::evaluated::PlanOutline;
pub use self::prepare::{Prepared, blocking, local_paths, was_noop};
pub use self::proposal::{Answer, Confirmed, Consent, Placement, Proposal};
pub use self::recorded::SecretSource;
pub use self::request::{Defaults, Request, RolloutChoices, RunChoices, UnknownNodes};
pub use self::resume::{RUN_AS_BY_DIALOG, RUN_AS_BY_FLAG, is_operators_choice, nodes_to_retry};
pub use self::summary::{SummaryLine, Topic};
