//! Bolt's files (inventory, tasks and plans), and the steps that they and Puppet runs are made of.

mod files;
pub mod inventory;
pub mod modules;
pub mod parameters;
pub mod plan;
pub mod puppet;
mod remote;
mod request;
pub mod rerun;
mod script;
mod secrets;
pub mod task;
pub mod work;
