//! Settings, found in other tools' files too, with contexts and policy.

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
