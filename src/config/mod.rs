//! Settings, found in other tools' files too, with contexts and policy.

pub mod actions;
pub mod bolt_project;
pub mod classify;
pub mod console;
pub mod policy;
pub mod puppet;
pub mod queries;
pub mod run;
pub mod ssh;
pub mod terraform;
pub mod triage;
