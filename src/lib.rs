//! The internals of the `pupdeck` command. The promised interface is the command line, the settings and the
//! stored files; nothing here is stable.
//!
//! Modules are listed from the bottom layer up, and imports point only down (see `docs/architecture.md`).
#![doc(hidden)]

pub mod problem;

pub mod text;

pub mod yaml;

pub mod model;
pub mod pql;

pub mod config;
pub mod policy;

pub mod source;

pub mod transport;

pub mod run;

pub mod classify;
pub mod terraform;
pub mod triage;

pub mod views;

pub mod bolt;

pub mod evaluator;

pub mod impact;

pub mod jobs;

pub mod demo;

pub mod session;

pub mod incident;
pub mod launch;

pub mod tui;

pub mod cli;

#[cfg(test)]
#[path = "../tests/support/seeded.rs"]
mod seeded;
