//! Tests of the real binary that need no server.

#[path = "../support/mod.rs"]
mod support;

mod bolt;
mod connect;
mod console;
mod explain;
mod headless;
mod host_tables;
mod manual;
mod pql;
mod runs;
mod snapshot;
mod ssh;
mod triage;
