//! What a change to a control repository will do to each node, a rollout that keeps to that, and the commit that broke
//! things.
//!
//! Start at [`Preview::run`]. It opens two revisions (`revision.rs`), rules out the nodes that no changed file can reach
//! (`reach.rs`), compiles some of the others on both sides and compares (`difference.rs`), and gives the same result to
//! every node that agrees on all that those compiles read (`inputs.rs`). The outcome is an [`Impact`]. It can be kept
//! as an [`Expectation`], to which a Puppet run holds each node. `commits.rs` starts from a failure instead.

mod candidates;
mod catalogs;
mod commits;
mod difference;
mod expectation;
mod hiera_changes;
mod inputs;
mod markdown;
mod names;
mod preview;
mod reach;
mod result;
mod revision;

pub use self::catalogs::{Attempt, Catalogs, RealCatalogs};
pub use self::commits::{Commit, History, Suspects, hashes_in};
pub use self::expectation::{Expectation, ExpectedCode, PendingChange};
pub use self::preview::{Coverage, Preview};
pub use self::result::{Change, ChangeKind, Group, Impact};
pub use self::revision::{Revision, Revisions};
