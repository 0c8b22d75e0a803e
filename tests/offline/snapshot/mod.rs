mod archive;
mod console;
mod demo;
mod diff;
mod engine;
mod files;
mod targets;

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::support::home::{Ended, Home, finish};

const NOW: &str = "2026-03-02T10:30:00Z";

/// Runs on the first nodes of the test fleet, at [`NOW`].
fn on_test_fleet(home: &Home, nodes: usize, args: &[&str]) -> Ended {
    let mut command = home.command(&[&["--demo", "--demo-nodes", &nodes.to_string()], args].concat());
    command.env("PUPDECK_DEMO_FLEET", "test").env("PUPDECK_DEMO_NOW", NOW);
    finish(command, "")
}

fn ask(home: &Home, snapshot: &str, query: &str) -> Ended {
    home.run(&["--snapshot", snapshot, "--format", "json", "query", query])
}

#[track_caller]
fn rows(home: &Home, snapshot: &str, query: &str) -> Value {
    ask(home, snapshot, query).exits(0).json()
}

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/snapshot").join(name)
}
