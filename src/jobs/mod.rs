//! The kinds of job, and the steps that carry them out on a node.

pub mod builder;
pub mod command;
mod files;
mod plan;
pub mod puppet;
mod remote;
mod request;
mod script;
pub mod shell;
mod task;
