//! Tests against real PuppetDB, OpenSSH, sudo and Puppet. `tests/run` starts them; without them these fail.

#[path = "../support/mod.rs"]
mod support;

mod bolt;
mod connect;
mod console;
mod explain;
mod pql;
mod runs;
mod snapshot;
mod ssh;
mod triage;
mod upkeep;
