//! Output on a terminal of 80 columns.

use super::{command, run};
use crate::support::home::Home;
use crate::support::terminal::Terminal;

/// The lines written by the time that `last` shows, before the terminal has wrapped any.
fn lines(line: &str, last: &str) -> Vec<String> {
    let home = Home::new();
    let mut terminal = Terminal::start(&command(&home, line), 80, 200);
    terminal.sees(last);
    String::from_utf8_lossy(&terminal.raw()).lines().map(|line| line.trim_end().to_owned()).collect()
}

#[track_caller]
fn assert_fit(lines: &[String]) {
    assert!(lines.iter().all(|line| line.chars().count() <= 80), "{lines:#?}");
}

#[test]
fn failures_are_blocks_on_a_terminal_and_a_table_in_a_pipe() {
    let lines = lines("failures", "nodes: db004.example.com");
    assert_fit(&lines);
    assert!(lines[0].starts_with("4 nodes, since "), "{lines:#?}");
    let text = lines.iter().map(|line| line.trim()).collect::<Vec<_>>().join(" ");
    for part in [
        "listen tcp <address>:9100: bind: address already in use",
        "resource: File[/var/lib/geoip/city.mmdb] place: /etc/puppetlabs/code/site/profile/manifests/geoip.pp:18",
        "flags: 1 failed-silent commits: none: it ran well with the same code, 2.14.0 nodes: app[004,007].example.com, db003.example.com",
    ] {
        assert!(text.contains(part), "no {part:?} in {lines:#?}");
    }
    assert!(run("failures").exits(0).stdout.starts_with("NODES  SINCE"));
}

#[test]
fn a_wide_table_keeps_every_column() {
    let lines = lines("terraform check", "35 matched");
    assert_fit(&lines);
    assert!(lines[1].starts_with("missing   web013.example.com"), "{lines:#?}");
    assert!(lines.iter().any(|line| line.ends_with(r#"resource: openstack_compute_instance_v2.node["web013"]"#)));
}

#[test]
fn every_list_fits() {
    let first_answers = pupdeck::views::COMMANDS.iter().map(|list| list.name);
    for line in first_answers.chain(["facts os", "events --by event", "resources 'File[/etc/motd]' --by-node"]) {
        let home = Home::new();
        let mut terminal = Terminal::start(&command(&home, line), 80, 200);
        assert_eq!(terminal.exit_code(), 0, "{line}");
        terminal.until("a table", |terminal| terminal.text().trim_end().lines().count() > 1);
        assert_fit(
            &String::from_utf8_lossy(&terminal.raw()).lines().map(|line| line.trim_end().into()).collect::<Vec<_>>(),
        );
    }
}

#[test]
fn a_column_that_is_left_out_is_named_and_a_pipe_has_it() {
    lines("reports --limit 3", "No room for: ");
    assert!(run("reports --limit 3").exits(0).stdout.lines().next().unwrap().ends_with("ENVIRONMENT  PUPPET"));
}

#[test]
fn a_failure_is_told_once() {
    let lines = lines("command run uptime -t web009.example.com,web001.example.com --yes", "1 unreachable, 1 ok");
    assert_eq!(lines.iter().filter(|line| line.contains("unreachable: cannot connect")).count(), 1, "{lines:#?}");
}

#[test]
fn a_gate_names_the_failures_so_far() {
    let home = Home::new();
    let line = "command run true -t web009.example.com,web001.example.com --yes --batch 1 --max-failures 1 --gate";
    let mut terminal = Terminal::start(&command(&home, line), 120, 30);
    terminal.sees("Start the next batch?").sees("so far: web009.example.com  unreachable");
}
