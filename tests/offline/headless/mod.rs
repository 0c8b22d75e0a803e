//! What subcommands tell someone who is finding their way, on the demo.

mod demo;
mod lists;
mod terminal;
mod unmatched;
mod usage_hints;

use std::process::Command;

use crate::support::home::{Ended, Home, finish};

/// `line` is quoted as in a shell.
fn command(home: &Home, line: &str) -> Command {
    let mut command = home.command(&["--demo", "--demo-nodes", "40"]);
    command.args(shlex::split(line).unwrap());
    command
}

fn run(line: &str) -> Ended {
    finish(command(&Home::new(), line), "")
}
