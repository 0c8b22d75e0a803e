//! Tests that need the extended lab, which `tests/run --debian 13` starts. Without it they fail.

#[path = "../support/mod.rs"]
mod support;

mod agent;
mod busybox;
mod reading;
mod sudo_rs;
