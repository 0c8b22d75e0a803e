//! Bolt's files (inventory, tasks and plans), and the steps that they and Puppet runs are made of.

pub mod inventory;
pub mod modules;
pub mod parameters;
pub mod plan;
pub mod project;
pub mod rerun;
pub mod secrets;
pub mod task;
