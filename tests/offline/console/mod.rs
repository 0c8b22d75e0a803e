//! The console's frame and the node list, on the demo's fleets. Only `pty` needs a terminal; the rest run in process.

mod appearance;
mod browsing;
mod headless;
mod keys;
mod ordinary_day;
mod pty;
mod refresh;
mod screenshots;
mod slow_server;
mod targets;

use std::process::Command;

use pupdeck::demo::fleet::Flavour;

use crate::support::console::{Console, Surroundings};
use crate::support::home::Home;

/// The demo's first 40 nodes hold every condition.
const DEMO: [&str; 3] = ["--demo", "--demo-nodes", "40"];

fn demo(home: &Home, args: &[&str]) -> Command {
    home.command(&[&DEMO, args].concat())
}

/// The fleet with the awkward values.
fn awkward(home: &Home, args: &[&str]) -> Command {
    let mut command = demo(home, args);
    command.env("PUPDECK_DEMO_FLEET", "test");
    command
}

/// The demo's overview at 80x24.
fn small(home: &Home, args: &[&str]) -> Console {
    Console::start(home, &[&DEMO, args].concat(), 80, 24)
}

fn node_list(home: &Home, args: &[&str]) -> Console {
    node_list_in(Surroundings::default(), home, args)
}

fn awkward_node_list(home: &Home) -> Console {
    node_list_in(Surroundings { demo_fleet: Flavour::Test, ..Surroundings::default() }, home, &[])
}

fn node_list_in(surroundings: Surroundings, home: &Home, args: &[&str]) -> Console {
    let mut console = Console::start_in(surroundings, home, &[&DEMO, args].concat());
    console.sees("39 nodes").send("2").sees("CERTNAME");
    console
}

/// The line that the cursor is on.
fn cursor_line(console: &Console) -> String {
    console.text().lines().find(|line| line.starts_with('▶')).unwrap_or_default().into()
}

#[track_caller]
fn on_row<'a>(console: &'a mut Console, text: &str) -> &'a mut Console {
    console.until(&format!("the cursor on {text}"), |console| cursor_line(console).contains(text))
}
