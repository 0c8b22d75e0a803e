//! The console in a terminal, on the real PuppetDB and real servers.

use std::fs;

use nix::sys::signal::{Signal, kill};

use super::{Latch, home, journal_of, outcomes, until};
use crate::support::home::Home;
use crate::support::lab;
use crate::support::terminal::{ENTER, ESC, TAB, Terminal};

const TWO_NODES: &str = "certname ~ '^web00[12]'";

/// The run dialog, for two web nodes.
fn dialog(home: &Home) -> Terminal {
    let mut terminal = Terminal::start(&home.command(&["-q", TWO_NODES]), 120, 35);
    terminal.sees("Overview").send("2");
    run_on_the_list(&mut terminal);
    terminal
}

fn run_on_the_list(terminal: &mut Terminal) {
    terminal
        .sees("web001")
        .sees("web002")
        .send("*r")
        .sees("2 nodes  web[001-002].lab.test")
        .sees("deploy; host keys checked");
}

/// The last node ends before its run does, and until then quitting asks first.
fn both_succeed(terminal: &mut Terminal) -> &mut Terminal {
    terminal.sees("✓ 2 ok").sees("z zoom").no_longer_sees("x stop")
}

#[test]
fn from_start_through_filter_and_confirmation_to_live_output() {
    let home = home();
    let latch = Latch::new();
    let mut terminal = Terminal::start(&home.command(&[]), 120, 35);
    terminal.sees("Overview").send("2").sees("app004").send("f").sees("raw PQL").send("\x14");
    terminal.send(TWO_NODES).send(ENTER).no_longer_sees("raw PQL").no_longer_sees("app004");
    run_on_the_list(&mut terminal);
    terminal.paste(&format!(
        "printf '\\033[31mred %s\\033[0m\\n\\033]0;evil\\a' $(whichnode); printf '10%%\\r99%%\\n'; {}",
        latch.command()
    ));
    terminal
        .send(ENTER)
        .sees("Run on 2 nodes?")
        .send("y")
        .sees("red web001.lab.test")
        .sees("red web002.lab.test")
        .sees("│99%")
        .sees("0/2");
    terminal.until("red text in a pane", |terminal| {
        let screen = terminal.screen();
        let is_red = |row, col| screen.cell(row, col).is_some_and(|cell| cell.fgcolor() == vt100::Color::Idx(1));
        (6..34).any(|row| (0..120).any(|col| is_red(row, col)))
    });
    latch.release();
    both_succeed(terminal.sees("│ended")).send("q");
    assert_eq!(terminal.exit_code(), 0);
    assert!(!terminal.raw().windows(4).any(|bytes| bytes == b"\x1b]0;"));
}

#[test]
fn the_sudo_password_is_asked_for_once_and_never_shown() {
    let home = home();
    let mut terminal = dialog(&home);
    terminal.send("id -u").send(&TAB.repeat(2)).send("root").send(&TAB.repeat(8)).send("pwsudo").send(ENTER);
    terminal.sees("pwsudo, as root").sees("Run on 2 nodes?").send("y").sees("A secret is needed");
    terminal.send(lab::PASSWORD).send(ENTER).sees("✓ 2 ok").sees("│0 ");
    assert!(!String::from_utf8_lossy(&terminal.raw()).contains(lab::PASSWORD));
}

#[test]
fn unknown_host_keys_come_in_one_question() {
    let home = lab::home(lab::PUPPETDB, "[ssh]\nconfig_file = 'ssh_config'\nconnect_timeout = 60");
    let known = home.path().join("known");
    let config = format!(
        "User deploy\nIdentityFile {}\nGlobalKnownHostsFile /dev/null\nUserKnownHostsFile {}",
        lab::SSH_KEY,
        known.display()
    );
    home.write(".config/pupdeck/ssh_config", config);
    let mut terminal = dialog(&home);
    terminal.send("true").send(ENTER).sees("Run on 2 nodes?").send("y").sees("2 unknown host keys").sees("SHA256:");
    terminal.paste("yes").send(ENTER).sees("Type yes").send("\x15yes").send(ENTER).sees("✓ 2 ok");
    assert_eq!(fs::read_to_string(known).unwrap().lines().count(), 2);
}

#[test]
fn a_console_whose_terminal_dies_records_what_was_running() {
    let home = home();
    let latch = Latch::new();
    let mut terminal = dialog(&home);
    terminal
        .paste(&latch.command())
        .send(&TAB.repeat(3))
        .send("1")
        .send(ENTER)
        .sees("Run on 2 nodes?")
        .send("y")
        .sees("│begun");
    kill(terminal.pid(), Signal::SIGHUP).unwrap();
    until("the stop to be recorded", || {
        fs::read_to_string(journal_of(&home).join("1/events.jsonl")).unwrap().contains("drain")
    });
    latch.release();
    assert_eq!(terminal.exit_code(), 130);
    assert_eq!(outcomes(&home.run(&["runs", "show", "1", "--format", "json"]).json()), "ok skipped");
}

#[test]
fn an_interactive_shell_is_recorded_and_returns() {
    let home = home();
    let mut terminal = dialog(&home);
    terminal.send("true").send(ENTER).sees("Run on 2 nodes?").send("y").sees("✓ 2 ok").send("!").sees("deploy@");
    terminal
        .send("echo $((6 * 7007)); exit\r")
        .until("the shell's answer", |terminal| String::from_utf8_lossy(&terminal.raw()).contains("42042"));
    terminal.sees("✓ 2 ok").no_longer_sees("Opening").send(ESC).sees("interactive ssh");
    let latest = || home.run(&["runs", "list", "--by-node", "--format", "json"]).json()[0].take();
    until("the shell's end to be recorded", || !latest()["outcome"].is_null());
    let listed = latest();
    assert_eq!([&listed["job"], &listed["target"], &listed["outcome"]], ["interactive ssh", "web001.lab.test", "ok"]);
}

#[test]
fn repeated_runs_leave_no_descriptors_or_memory_behind() {
    let home = home();
    let mut terminal = dialog(&home);
    let process = format!("/proc/{}", terminal.pid());
    let usage = || {
        let resident: usize =
            fs::read_to_string(format!("{process}/statm")).unwrap().split(' ').nth(1).unwrap().parse().unwrap();
        (fs::read_dir(format!("{process}/fd")).unwrap().count(), resident * 4096)
    };
    let mut early = (0, 0);
    for round in 1..=30 {
        terminal
            .send("seq 20000")
            .send(ENTER)
            .sees("Run on 2 nodes?")
            .send("y")
            .sees(&format!("› run {round} "))
            .sees("✓ 2 ok")
            .sees("│20000");
        terminal.send(ESC).send("2").sees("web002").send("\x12").send("r").sees("2 nodes  web[001-002]");
        if round == 10 {
            early = usage();
        }
    }
    // A refresh or an `ssh -G` that is under way holds descriptors for a moment.
    until(&format!("descriptors and bytes to come back to {early:?}"), || {
        let late = usage();
        late.0 <= early.0 + 4 && late.1 <= early.1 + (16 << 20)
    });
}

#[test]
fn a_target_that_was_a_uri_is_reached_again_from_its_run() {
    let home = home();
    home.run(&["command", "run", "true", "-t", &format!("nosudo@{}:22", lab::spare(51)), "--yes"]).exits(0);
    let mut terminal = Terminal::start(&home.command(&["-q", TWO_NODES]), 120, 35);
    terminal
        .sees("Overview")
        .send("6")
        .sees("command run true")
        .sees("replay")
        .send(ENTER)
        .sees("exit 0")
        .send("r")
        .sees("nosudo; host keys");
    terminal.send("id -un").send(ENTER).sees("Run on 1 node?").send("y").sees("│nosudo");
}
