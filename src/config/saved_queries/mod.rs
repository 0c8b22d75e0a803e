//! Queries that are kept: by name, in shared presets, and in the history.
//!
//! Start at [`SavedQueries`]. `file.rs` is how it and [`QueryHistory`] reach the disk.

mod file;
mod history;
mod named;
mod presets;

pub use history::QueryHistory;
pub use named::{SavedQueries, SavedQuery};
pub use presets::read_presets;
