//! The internals of the `pupdeck` command. The promised interface is the command line, the settings and the
//! stored files; nothing here is stable.
//!
//! Modules are listed from the bottom layer up, and imports point only down (see `docs/architecture.md`).
#![doc(hidden)]

pub mod problem;

pub mod text;

pub mod model;
pub mod pql;

pub mod config;

pub mod inventory;

pub mod run;

pub mod ssh;

pub mod bolt;
pub mod classify;
pub mod terraform;

pub mod demo;

pub mod session;

pub mod ui;

pub mod runtime;

pub mod cli;
