//! The console's frame and the node list, on the demo's fleets.

mod appearance;
mod browsing;
mod headless;
mod keys;
mod lifecycle;
mod picture;
mod screenshots;

use std::process::Command;

use crate::support::home::Home;
use crate::support::terminal::Terminal;

/// The demo's first 40 nodes hold every condition.
fn demo(home: &Home, args: &[&str]) -> Command {
    home.command(&[&["--demo", "--demo-nodes", "40"], args].concat())
}

/// The fleet with the awkward values.
fn awkward(home: &Home, args: &[&str]) -> Command {
    let mut command = demo(home, args);
    command.env("PUPDECK_DEMO_FLEET", "test");
    command
}

fn node_list(command: &Command) -> Terminal {
    let mut terminal = Terminal::start(command, 120, 35);
    terminal.sees("39 nodes").send("2").sees("CERTNAME").no_longer_sees("loading");
    terminal
}

/// The line that the cursor is on.
fn cursor_line(terminal: &Terminal) -> String {
    terminal.text().lines().find(|line| line.starts_with('▶')).unwrap_or_default().into()
}

fn on_row<'a>(terminal: &'a mut Terminal, text: &str) -> &'a mut Terminal {
    terminal.until(&format!("the cursor on {text}"), |terminal| cursor_line(terminal).contains(text))
}

fn wrote(terminal: &Terminal, bytes: &str) -> bool {
    memchr::memmem::find(&terminal.raw(), bytes.as_bytes()).is_some()
}
