//! Bolt's file formats, read into our own types. Nothing here runs anything: `jobs` makes steps of tasks and plans.
//!
//! Start with [`project`], which finds the other files. [`inventory`] turns words into targets, and [`modules`] finds
//! each [`task`] and [`plan`], whose typed [`parameters`] may hold [`secrets`].

pub mod bundled;
mod env_var;
pub mod inventory;
pub mod modules;
pub mod parameters;
pub mod plan;
pub mod project;
pub mod rerun;
pub mod secrets;
pub mod task;
