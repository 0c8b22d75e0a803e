//! The commonest jobs: one node, a noop that becomes real, and a filter that is kept.

use serde_json::{Value, json};

use super::{DEMO, demo, node_list, small};
use crate::support::home::{Ended, Home, finish};
use crate::support::terminal::{ENTER, ESC, Terminal};

const SAVE: &str = "\x13";
const OPEN_SAVED: &str = "\x0f";

fn run(home: &Home, args: &[&str]) -> Ended {
    finish(demo(home, args), "")
}

fn names(home: &Home, args: &[&str]) -> Vec<String> {
    run(home, &[&["nodes", "--format", "names"], args].concat()).exits(0).stdout.lines().map(Into::into).collect()
}

/// The largest cause, and the short name of one of its nodes.
fn a_failure(home: &Home) -> (Value, String) {
    let cause = run(home, &["failures", "--format", "json"]).exits(0).json()[0].take();
    let name = cause["nodes"][0].as_str().unwrap().split('.').next().unwrap().into();
    (cause, name)
}

/// The demo keeps no scope beyond its own process.
fn with_snapshot() -> Home {
    let home = Home::new();
    run(&home, &["snapshot", "save", "fleet"]).exits(0);
    home
}

#[test]
fn a_nodes_name_leads_from_the_shell_to_its_error_with_no_key() {
    let home = Home::new();
    let (cause, name) = a_failure(&home);
    let others = format!("({} other nodes too)", cause["count"].as_u64().unwrap() - 1);
    let mut terminal = Terminal::start(&demo(&home, &[&name, "-r", "nothing"]), 80, 24);
    terminal.sees("✗ failed").sees("runs in a row").sees("Systemd start").sees("Puppet ");
    terminal.until(&others, |terminal| Vec::from_iter(terminal.text().split_whitespace()).join(" ").contains(&others));
    terminal.send(ESC).sees("Nodes").no_longer_sees("runs in a row");
}

#[test]
fn a_word_that_is_no_node_is_bad_usage() {
    let home = Home::new();
    for (word, complaint) in
        [("nodse", "similar subcommand"), ("zebra", "no node has"), ("web00", "Give more of the name")]
    {
        assert_eq!(Terminal::start(&demo(&home, &[word]), 200, 24).sees(complaint).exit_code(), 2);
    }
    run(&home, &["web001"]).exits(2).says("unrecognized subcommand");
}

#[test]
fn the_node_command_prints_the_same_summary() {
    let home = Home::new();
    let (cause, name) = a_failure(&home);
    let node = run(&home, &["node", &name.to_uppercase(), "--format", "json"]).exits(0).json();
    assert_eq!(json!([node["certname"], node["status"]]), json!([cause["nodes"][0], "failed"]));
    assert_eq!(node["errors"][0]["other_nodes"], cause["count"].as_u64().unwrap() - 1);
    assert!(
        ["role", "os", "address", "uptime_seconds", "code_version"].iter().all(|key| !node[key].is_null()),
        "{node}"
    );
    let printed = run(&home, &["node", &name]).exits(0).stdout;
    assert!(printed.contains(node["errors"][0]["resource"].as_str().unwrap()) && printed.contains("already in use"));
    assert_eq!(run(&home, &["node", "eb001", "--format", "json"]).exits(0).json()["errors"], json!([]));
    run(&home, &["node", "web"]).exits(2).says("web[");
    run(&home, &["node", ".*"]).exits(1).says("no node has");
}

#[test]
fn the_palette_opens_a_node_whatever_the_scope() {
    let home = Home::new();
    small(&home, &["-r", "db"]).send(":web001").sees("web001.example.com").send(ENTER).sees("web · production");
}

#[test]
fn a_finished_noop_is_two_keys_from_the_real_runs_confirmation() {
    let home = Home::new();
    let mut terminal = Terminal::start(&demo(&home, &["-q", "certname = 'web001.example.com'"]), 80, 24);
    terminal.sees("1 node").send("2").sees("web001.example.com ").palette("puppet run").sees("as configured");
    terminal.send(" ").send(ENTER).sees("Canary").send(ENTER).sees("--noop").sees("y yes").send("y");
    terminal.sees("a apply for real").send("a").sees("Canary").send(ENTER).sees("puppet run --no-noop").sees("y yes");
    terminal.until("the bell", |terminal| terminal.raw().contains(&b'\x07'));
    terminal.send("y").sees("run 2").sees("1/1").no_longer_sees("apply for real");
}

#[test]
fn marks_in_a_run_choose_the_next_runs_nodes() {
    let home = Home::new();
    let mut console = node_list(&home, &[]);
    console.send("   r").sees("Canary").send("uptime").send(ENTER).sees("y yes").send("y").sees("3/3");
    console.send("*").sees("3 marked").send(" ").sees("2 marked").send("r").sees("Canary").sees("2 nodes");
}

#[test]
fn a_built_filter_is_one_key_and_a_name_from_a_saved_scope() {
    let home = with_snapshot();
    let mut terminal = Terminal::start(&home.command(&["--snapshot", "fleet"]), 80, 24);
    terminal.sees("39 nodes").send("f").sees("Filter").send("role=db").sees("of 39").send(SAVE).sees("Its name");
    terminal.send("databases").send(ENTER).sees("Saved the scope");
    let listed = home.type_in("--snapshot fleet nodes --scope DATABASES --format names").exits(0).stdout;
    assert_eq!(Vec::from_iter(listed.lines()), names(&home, &["-r", "db"]));
    terminal
        .send("0")
        .sees("every active node")
        .send("f")
        .sees("Filter")
        .send(OPEN_SAVED)
        .sees("databases")
        .send(ENTER);
    terminal.sees("apply").send(ENTER).sees("scope role is db");
}

#[test]
fn scripts_save_list_and_share_scopes() {
    let home = with_snapshot();
    let ask = |line: &str| home.type_in(&format!("--snapshot fleet {line}"));
    ask("scope save all").exits(2).says("nothing to save");
    ask("scope save sick -r web,db --status failed").exits(0);
    home.write("team.toml", "\u{feff}[[saved]]\r\nname = 'Caches'\r\nquery = 'certname ~ \"^cache\"'\r\n[[saved]]\r\nname = 'blank'\r\nquery = ''");
    home.write_settings("[queries]\nscopes = ['~/team.toml']");
    assert_eq!(ask("scope list --format names").exits(0).stdout, "sick\nCaches\nblank\n");
    let listed = |flags: &str| {
        Vec::from_iter(ask(&format!("nodes --format names {flags}")).exits(0).stdout.lines().map(String::from))
    };
    assert_eq!(listed("--scope sick -r db"), listed("-r db --status failed"));
    assert_eq!(listed("--scope caches"), names(&home, &["-r", "cache"]));
    ask("nodes --scope blank").exits(2).says("empty query");
    ask("scope delete caches").exits(2).says("shared");
    ask("scope delete sick").exits(0);
    ask("nodes --scope sick").exits(2).says("no scope is called");
}

#[test]
fn selectors_take_several_values() {
    let home = Home::new();
    for (flag, values) in [("-r", ["web", "db"]), ("--status", ["failed", "NOOP"]), ("-e", ["production", "staging"])] {
        let mut each = values.map(|value| names(&home, &[flag, value])).concat();
        let mut together = names(&home, &[flag, &values.join(",")]);
        each.sort();
        together.sort();
        assert!(!each.is_empty() && each == together, "{flag}");
    }
    run(&home, &["nodes", "-r", "web,"]).exits(2).says("empty value");
    run(&home, &["--status", "failed", "nodes", "--status", "noop"]).exits(2);
}

#[test]
fn read_only_mode_offers_no_run() {
    let home = Home::new();
    node_list(&home, &[]).sees("r run");
    node_list(&home, &["--read-only"]).does_not_see("r run").send("r").sees("read-only");
}

#[test]
fn the_radiators_digits_are_whole_at_any_width() {
    let home = Home::new();
    let mut console = crate::support::console::Console::start(&home, &DEMO, 100, 40);
    console.palette("radiator").sees("as of");
    for columns in (80..=180).step_by(5) {
        let shown = console.resize(columns, 40).text();
        assert!(shown.lines().take_while(|line| !line.contains('╰')).all(|line| !line.contains('…')), "{shown}");
    }
}

#[test]
fn a_terminal_that_does_not_know_its_size_gets_80_by_24() {
    let home = Home::new();
    let mut unsized_terminal = std::process::Command::new("/bin/sh");
    unsized_terminal.args(["-c", "stty rows 0 cols 0 && exec \"$@\"", "sh", env!("CARGO_BIN_EXE_pupdeck")]).args(DEMO);
    unsized_terminal.env("HOME", home.path()).env("LANG", "C.UTF-8").env("PATH", "/usr/bin:/bin");
    Terminal::start(&unsized_terminal, 80, 24).sees("Failures by cause");
}
