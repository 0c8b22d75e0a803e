//! pupdeck's own settings file, its contexts, and the queries that a user keeps.
//!
//! Start at [`SettingsFile`], which lays a context over the rest and gives [`Settings`]. Each section of the file has a
//! file here under its own name.

pub mod actions;
pub mod classify;
pub mod console;
mod file;
mod paths;
pub mod puppet;
pub mod puppetdb;
pub mod queries;
pub mod run;
pub mod saved_queries;
pub mod secrets;
mod settings;
pub mod ssh;
pub mod terraform;
pub mod triage;

pub use file::{Context, SettingsFile};
pub use paths::{Paths, home_dir, resolve_path, system_root};
pub use settings::{FleetSettings, Settings};
