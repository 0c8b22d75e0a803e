//! Bolt's files, the choice of targets, and Puppet runs on the demo's nodes.

mod console;
mod duplicates;
mod inventory;
mod modules;
mod plugins;
mod puppet_options;
mod targets;

use serde_json::Value;

const DEMO: [&str; 3] = ["--demo", "--demo-nodes", "40"];

/// One field of each object in an array.
fn column<'a>(rows: &'a Value, field: &str) -> Vec<&'a str> {
    rows.as_array().unwrap().iter().map(|row| row[field].as_str().unwrap_or("-")).collect()
}

fn words(line: &str) -> Vec<String> {
    shlex::split(line).unwrap()
}

impl crate::support::home::Home {
    /// Runs a command line that is quoted as in a shell.
    pub fn type_in(&self, line: &str) -> crate::support::home::Ended {
        self.run(&words(line).iter().map(String::as_str).collect::<Vec<_>>())
    }
}
