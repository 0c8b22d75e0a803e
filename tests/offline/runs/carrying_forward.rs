//! From one run to the next in the console: its changes, its layouts, its form again, and the cure that it leaves.

use std::fs;

use crate::support::console::Console;
use crate::support::home::Home;
use crate::support::terminal::{ENTER, ESC};

const EARLIER: &str = "\x12";
const CLEAR: &str = "\x15";

fn nodes(home: &Home, pattern: &str) -> Console {
    let query = format!("certname ~ '{pattern}'");
    let mut console = Console::start(home, &["--demo", "--demo-nodes", "160", "-q", &query], 80, 24);
    console.sees("Failures by cause").send("2").sees("CERTNAME").send("*");
    console
}

fn confirm(console: &mut Console) -> &mut Console {
    console.sees("Canary").send(ENTER).sees("y yes").send("y")
}

#[test]
fn a_noop_opens_on_what_it_would_change() {
    let home = Home::new();
    let mut console = nodes(&home, "^(web00[12]|db002)");
    confirm(console.palette("puppet run").sees("as configured").send(" ").send(ENTER)).sees("3/3");
    console.sees("would change 3 nodes, in 3 ways").sees("3 confirmed, nothing applied").does_not_see("Notice:");
    console.sees("Package[puppet-code]").sees("+PasswordAuthentication no");
    console.send("r").sees("1 node").sees("db002").send(ESC).send("\t").sees("Notice:");
}

#[test]
fn output_shows_as_a_line_for_each_node_or_merged_and_compares_loosely() {
    let home = Home::new();
    let mut console = nodes(&home, "^web00[1-3]");
    confirm(console.send("r").sees("Canary").send("date; hostname")).sees("3/3");
    console.send("uA").sees("+2 exit 0").send("A").no_longer_sees("+2 exit 0").send("u");
    console.send("\t\t").sees("time and latest line").sees("s  web003");
    console.send("\t").sees("web001 │ web001").sees("web003 │ web003");
}

#[test]
fn a_run_is_edited_and_a_failed_canary_is_retried_with_the_rest() {
    let home = Home::new();
    let mut console = nodes(&home, "^web00[1-3]");
    confirm(console.send("r").sees("Canary").send("false\t\t\t1")).sees("retry, then the rest");
    for key in ["R", "c"] {
        console.send(key).sees("command run false").sees("3 nodes").send(ESC);
    }
    console
        .send("e")
        .sees("Command         false")
        .send(CLEAR)
        .send("true")
        .send(ENTER)
        .sees("canary 1, then the rest");
    console.send("y").sees("run 2").sees("3 ok");
}

#[test]
fn forms_lose_nothing_to_esc_and_recall_puppet_jobs() {
    let home = Home::new();
    let mut console = nodes(&home, "^web001");
    console.send("r").sees("Canary").send("uptime\tINC-1").send(ESC).send("r").sees("uptime").sees("INC-1").send(ESC);
    console.palette("puppet run").sees("tags").send("\t\tnginx").send(ESC).palette("puppet run").sees("nginx");
    confirm(console.send(ENTER)).sees("1/1");
    console
        .send("r")
        .sees("Canary")
        .send(EARLIER)
        .sees("puppet run --tags nginx")
        .send(ENTER)
        .sees("tags         nginx");
}

#[test]
fn one_key_asks_the_silent_why_and_a_disabled_node_is_flagged_until_it_is_enabled() {
    let home = Home::new();
    let mut console = Console::start(&home, &["--demo", "--demo-nodes", "160", "--status", "unreported"], 80, 24);
    console.sees("Failures by cause").sees("cause on").send("\t").send("l").sees("why silent").send("b").sees("y yes");
    console
        .send("y")
        .sees("disabled: testing a kernel fix")
        .sees("no daemon, timer or cron job")
        .sees("No route to host");
    console.send("2").sees("silent disabled").send("/disabled").send(ENTER).send(ENTER);
    console.sees("Puppet disabled: testing a kernel fix");
    confirm(console.palette("puppet enable")).sees("1/1").send("2").sees("Timeline").no_longer_sees("Puppet disabled");
}

#[test]
fn a_cause_remembers_its_cure_and_the_note_has_it_as_it_stood() {
    let home = Home::new();
    let mut console = nodes(&home, "^web004");
    console.palette("puppet run").sees("as configured").send(ENTER).sees("Canary").send("INC-7");
    confirm(&mut console).sees("1 recovered");
    let path = home.path().join("note.md");
    console.send("i").sees("INC-7.md").send(CLEAR).paste(path.to_str().unwrap()).send(ENTER).sees("Saved /");
    let note = fs::read_to_string(path).unwrap();
    let (before, after) = note.split_once("## What still fails").unwrap();
    assert!(
        before.contains("already in use") && before.contains("Recovered: 1 of 1") && before.contains("- report `"),
        "{note}"
    );
    assert!(after.contains("No latest report"), "{note}");

    console.resize(120, 35).send("10").sees("run 1, by").sees("recovered 1 of 1: puppet run").sees("R cure again");
    console.send("R").sees("Edit puppet run").send(ENTER).sees("Canary").does_not_see("INC-7").sees("nodes");
}

#[test]
fn on_other_nodes_only_the_command_comes_back() {
    let home = Home::new();
    let mut console = nodes(&home, "^web00[12]");
    console
        .send("r")
        .sees("2 nodes")
        .send("uptime\tINC-1")
        .send(ESC)
        .send(" r")
        .sees("1 node ")
        .sees("uptime")
        .does_not_see("INC-1");
}
