//! The run dialog, the run screen and the Runs page, on the demo and on a stored journal.

use std::fs;

use pupdeck::tui::runtime::ConsoleExit;

use super::journal::install_fixture;
use crate::support::console::Console;
use crate::support::home::Home;
use crate::support::terminal::{ENTER, ESC, TAB, Terminal};

/// The run dialog, for the demo's first three web nodes.
fn dialog(home: &Home, cols: u16, rows: u16) -> Console {
    let scope = "certname ~ '^web00[123]'";
    let mut console = Console::start(home, &["--demo", "--demo-nodes", "40", "-q", scope], cols, rows);
    console.sees("Overview").send("2").sees("web001").sees("web002").sees("web003");
    console.send("*r").sees("web[001-003].example.com");
    console
}

#[test]
fn a_run_goes_from_dialog_to_panes_groups_diff_search_and_file() {
    let home = Home::new();
    let mut console = dialog(&home, 80, 24);
    console.send("echo same; hostname").send(ENTER).sees("Run on 3 nodes?").paste("y").sees("a paste never confirms");
    console.send("y").sees("✓ 3 ok").send("d").sees("· the majority").sees("+ web002").send("d");
    console.send("/web003").sees("1 line on 1 node").send(ENTER).send("r").sees("1 node  web003.example.com");
    let file = home.path().join("saved.txt");
    let save = |console: &mut Console| {
        console.send("w").sees("run-1.txt").send(&"\x7f".repeat(9)).paste(&file.to_string_lossy()).send(ENTER);
    };
    save(console.send(ESC).send(ESC));
    save(console.sees("Saved"));
    console.sees("File exists").send("2").send(ENTER).sees("saved.txt2");
    assert!(fs::read_to_string(&file).unwrap().contains("  same\n  web002\nweb003.example.com  ok: exit 0\n"));
    console.resize(1, 1).resize(3, 9).resize(120, 35).send("z").sees("unzoom");
}

#[test]
fn a_large_run_starts_carefully_and_can_be_continued_and_retried() {
    let home = Home::new();
    home.write_settings("[run]\ntype_count_above = 2");
    let mut console = dialog(&home, 120, 35);
    console.sees("10%").send("false").send(ENTER).sees("type their number").sees("canary 1, then the rest");
    console
        .paste("3")
        .send(ENTER)
        .sees("not the number")
        .send("3")
        .send(ENTER)
        .sees("HALTED: the canary failed")
        .sees("2 skipped");
    // The run's own screen would try the canary again. The list resumes without it.
    console
        .send(ESC)
        .sees("halted")
        .send("c")
        .sees("Resume run 1")
        .sees("web[002-003]")
        .send(ENTER)
        .sees("Run on 2 nodes?")
        .send("y")
        .sees("2 failed")
        .sees("1 skipped");
    console.send("R").sees("Retry the failures").sees("web[001-003]");
}

#[test]
fn a_run_outlives_its_screen_waits_at_its_gate_and_stops_in_stages() {
    let home = Home::new();
    let mut console = dialog(&home, 120, 35);
    console
        .send("true")
        .send(&TAB.repeat(3))
        .send("1")
        .send(&TAB.repeat(3))
        .send(" ")
        .send(ENTER)
        .sees("Run on 3")
        .send("y");
    console
        .sees("WAITING at the gate")
        .send("2")
        .sees("run 1 waits for you")
        .send("q")
        .sees("Run 1 is still going")
        .send("n");
    console.send("6").sees("WAITING").send("c").sees("✓ 3 ok").send("u").sees("+2 ");
    console.send("r").sees("3 nodes").send("hostname; sleep 600").send(ENTER).sees("Run on 3").send("y").sees("x stop");
    console.sees("│web001").sees("│web002").sees("│web003");
    console.send("x").sees("STOPPING: no new nodes").send("x").sees("3 cancelled").send(ESC).sees("stopped").send("q");
    assert_eq!(console.ending(), Some(ConsoleExit::Quit));
}

#[test]
fn an_auditor_filters_replays_and_exports_without_puppetdb() {
    let home = Home::new();
    install_fixture(&home.path().join(".local/state/pupdeck"));
    let mut terminal = Terminal::start(&home.command(&["--read-only"]), 80, 24);
    terminal.sees("Overview").send("6").sees("? interrupted").send("t").send(&TAB.repeat(2)).send("web02").send(ENTER);
    terminal.sees("node web02").send("v").sees("✗ failed").send("E").sees("runs.csv").send(ENTER).sees("Saved");
    assert_eq!(fs::read_to_string(home.path().join("runs.csv")).unwrap().lines().count(), 2);
    terminal.send(ENTER).sees("INTERRUPTED").sees("failed: exit 3").send("c").sees("read-only: --read-only");
    assert!(!terminal.raw().windows(6).any(|bytes| bytes == b"\x1b]0;ha"));
}

#[test]
fn a_retry_shows_the_earlier_run_as_and_clearing_it_takes_effect() {
    let home = Home::new();
    let mut console = dialog(&home, 120, 35);
    console.send("false").send(&TAB.repeat(2)).send("root").send(ENTER).sees("Run on 3").send("y").sees("3 failed");
    console.send("R").sees("Run as           root").send(ENTER).sees("Run on 3").sees("as root (this dialog)");
    console.send(ESC).sees("Canary").send(TAB).send(&"\x7f".repeat(4)).send(ENTER).sees("Run on 3");
    console.no_longer_sees("as root");
}

#[test]
fn the_dialog_starts_with_the_settings_canary_and_a_cleared_one_is_off() {
    let home = Home::new();
    home.write_settings("[run]\ncanary = 2");
    let mut console = dialog(&home, 120, 35);
    console.send("true").send(ENTER).sees("canary 2, then the rest").send(ESC).sees("Max failures");
    console.send(&TAB.repeat(3)).send("\x7f").send(ENTER).sees("one batch");
}
