//! A PuppetDB that has no nodes, and that is restarted under a running console.

use std::process::Command;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::json;

use crate::support::home::finish;
use crate::support::lab::{self, EMPTY_PUPPETDB, EMPTY_PUPPETDB_PID};
use crate::support::terminal::Terminal;

#[test]
fn an_empty_puppetdb_opens_everywhere_and_the_console_outlasts_its_restart() {
    let home = lab::home(EMPTY_PUPPETDB, "[console]\nrefresh = 1\n");
    home.run(&["snapshot", "save", "empty.db"]).exits(0);
    for command in [&["nodes"][..], &["failures"], &["query", "facts {}"], &["nodes", "--snapshot", "empty.db"]] {
        assert_eq!(home.run(&[command, &["--format", "json"]].concat()).exits(0).json(), json!([]), "{command:?}");
    }
    let mut terminal = Terminal::start(&home.command(&[]), 80, 24);
    terminal.sees("No nodes.");
    for (page, words) in [
        ("drift", "No drift"),
        ("rollout", "no node has a value"),
        ("events", "No events"),
        ("classes", "No catalog"),
        ("reports", "No reports"),
        ("facts", "has sent facts"),
        ("nodes", "No node is in this scope"),
    ] {
        terminal.palette(page).sees(words);
    }

    let server = std::fs::read_to_string(EMPTY_PUPPETDB_PID).unwrap();
    kill(Pid::from_raw(server.trim().parse().unwrap()), Signal::SIGTERM).unwrap();
    terminal.sees("stale, the refresh failed").sees("No node is in this scope");
    let mut curl = Command::new("curl");
    curl.args(["--silent", "--fail", "--noproxy", "*", "--retry", "900", "--retry-delay", "1", "--retry-all-errors"]);
    curl.arg(format!("{EMPTY_PUPPETDB}/pdb/query/v4/nodes"));
    finish(curl, "").exits(0);
    terminal.no_longer_sees("stale").sees("No node is in this scope");
}
