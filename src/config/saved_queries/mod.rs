//! Queries that are kept: by name, in shared presets, and in the history.

mod file;
mod history;
mod named;
mod presets;

pub use history::History;
pub use named::{Saved, SavedQuery};
pub use presets::read_presets;
