//! Which nodes a key launches on, and what the run's summary says of the choice.

use jiff::Timestamp;
use pupdeck::source::snapshot::{Receipt, SnapshotInfo, Store};
use serde_json::json;

use super::{node_list, on_row, small};
use crate::support::console::Console;
use crate::support::home::Home;
use crate::support::terminal::{DOWN, ENTER, ESC, TAB};

const NAMED_ACTION: &str = "[actions.disk]\nkey = 'D'\ncommand = 'df -h'\n";

fn filter<'a>(console: &'a mut Console, words: &str) -> &'a mut Console {
    console.send("/").send(words).send(ENTER)
}

/// Marks web001 and web002, and then filters them out of sight.
fn hide_two_marks<'a>(console: &'a mut Console, words: &str) -> &'a mut Console {
    for node in ["web001", "web002"] {
        filter(console, node).send(" ").send(ESC);
    }
    filter(console, words).sees("2 marked, 2 hidden")
}

#[test]
fn hidden_marks_win_over_the_rows_that_show() {
    let home = Home::new();
    for words in ["db00", "db1", "no-such-node"] {
        let mut console = node_list(&home, &[]);
        hide_two_marks(&mut console, words).send("r").sees("2 nodes  web[001-002].example.com");
        console.sees("includes 2 marked rows that the filter hides").does_not_see("loose match");
    }
}

#[test]
fn marks_that_show_and_marks_that_do_not_count_alike() {
    let home = Home::new();
    let mut console = node_list(&home, &[]);
    hide_two_marks(&mut console, "db001").send(" ").sees("3 marked, 2 hidden").send("r");
    console.sees("3 nodes  db001.example.com, web[001-002].example.com").sees("includes 2 marked rows");
}

#[test]
fn named_actions_and_the_palettes_jobs_take_hidden_marks() {
    let home = Home::new();
    home.write_settings(NAMED_ACTION);
    for keys in ["D".to_owned(), format!(":puppet run{ENTER}{ENTER}")] {
        let mut console = node_list(&home, &[]);
        hide_two_marks(&mut console, "db00").send(&keys).sees("2 nodes  web[001-002].example.com");
        console.sees("includes 2 marked rows that the filter hides");
    }
}

#[test]
fn a_shell_never_opens_on_the_cursors_node_while_others_are_marked() {
    let home = Home::new();
    let mut console = node_list(&home, &[]);
    hide_two_marks(&mut console, "db001").send("!").sees("A shell opens on one node, and 2 are marked");
}

#[test]
fn hidden_marks_win_on_every_list() {
    let home = Home::new();
    let mut console = node_list(&home, &[]);
    for list in ["overview", "drift", "flapping", "rollout", "classes", "events", "classification", "reports"] {
        console.palette(list).send("g ").sees("1 marked").send("r").sees("login");
        let targets = targets_line(&console);
        filter(console.send(ESC), "zzzzzz").sees(" hidden").send("r").sees("that the filter hides");
        assert_eq!(targets_line(&console), targets, "{list}");
        console.send(ESC).send(ESC).send(ESC).does_not_see("marked");
    }
}

#[track_caller]
fn targets_line(console: &Console) -> String {
    let screen = console.text();
    let line = screen.lines().find(|line| line.contains("│ on  "));
    line.unwrap_or_else(|| panic!("no targets on:\n{screen}")).into()
}

#[test]
fn marks_on_causes_win_over_the_focused_tile() {
    let home = Home::new();
    let mut console = small(&home, &[]);
    let of_the_cause = targets_line(console.send(" r").sees("login"));
    assert_eq!(targets_line(console.send(ESC).send(TAB).send("r").sees("login")), of_the_cause);
    assert_ne!(targets_line(console.send(ESC).send(TAB).send(ESC).send(TAB).send("r").sees("login")), of_the_cause);
}

#[test]
fn a_marked_fold_of_reports_keeps_its_nodes_when_it_unfolds() {
    let home = Home::new();
    let mut console = node_list(&home, &[]);
    console.send("3").until("a fold", |console| super::cursor_line(console.send(DOWN)).contains('▸'));
    let of_the_fold = targets_line(console.send(" r").sees("login"));
    assert!(!of_the_fold.contains(" 1 node "), "{of_the_fold}");
    assert_eq!(targets_line(filter(console.send(ESC), "failed").send("r").sees("login")), of_the_fold);
}

#[test]
fn a_querys_marks_win_under_a_filter_and_in_the_json_view() {
    let home = Home::new();
    let mut console = node_list(&home, &[]);
    console.send("5nodes[certname] { certname ~ \"0\" }").send(ENTER).sees("39 rows");
    hide_two_marks(&mut console, "db00").send("r").sees("2 nodes  web[001-002]").sees("that the filter hides");
    console.send(ESC).send("vr").sees("2 nodes  web[001-002]").sees("2 marked rows that the JSON view hides");
}

#[test]
fn a_filter_that_leaves_out_nothing_does_not_offer_the_fleet() {
    let home = Home::new();
    let mut console = node_list(&home, &[]);
    let mut offers_one_node = |screen: &str| {
        console.send(screen);
        for words in ["!", "! !", "!!", "!no-such-node", ".", "example.com"] {
            filter(&mut console, words).sees("39 of 39 match").send("r").sees("1 node  ").sees("leaves out no row");
            console.send(ESC).send(ESC);
        }
    };
    offers_one_node("");
    offers_one_node(&format!("5nodes[certname] {{}}{ENTER}"));
}

#[test]
fn an_exact_filter_offers_its_rows_with_no_note() {
    let home = Home::new();
    let mut console = node_list(&home, &[]);
    filter(&mut console, "db00").sees("4 of 39 match").does_not_see("loosely");
    console.send("r").sees("4 nodes  db[001-004].example.com").does_not_see("⚠ note");
}

#[test]
fn a_loose_match_is_called_one_in_the_list_and_in_the_summary() {
    let home = Home::new();
    let mut console = Console::start(&home, &["--demo"], 80, 24);
    on_row(filter(console.send("2"), "db1"), "db0").sees("≈ 12 of 297 match loosely");
    console.send("r").sees("12 nodes  db").sees("loose match: no row holds \"db1\"");
    console.send(ESC).send("*r").sees("12 nodes  db").sees("loose match");
}

/// A masterless site: Puppet's environment is production everywhere, and a fact holds the stage.
fn in_production(home: &Home, selectors: &[&str]) -> Console {
    let taken = Timestamp::now();
    let mut store = Store::create(&home.path().join("fleet.db")).unwrap();
    for (name, stage) in [("a1", "staging"), ("a2", "staging"), ("b1", "staging"), ("c1", "production")] {
        let facts = json!({
            "certname": format!("{name}.example.test"), "environment": "production", "producer_timestamp": taken,
            "values": {"environment": stage, "role": &name[..1]},
        });
        store.facts(&serde_json::from_str(&facts.to_string()).unwrap(), &Receipt::at(taken)).unwrap();
    }
    store.finish(&SnapshotInfo { taken, source: "a test".into(), scope: "all nodes".into(), masked: false }).unwrap();
    home.write_settings(NAMED_ACTION);
    home.write("bolt-project.yaml", "name: site\n");
    let args = ["--snapshot", "fleet.db", "--allow-stale-targets", "--project", ".", "-e", "production"];
    let mut console = Console::start(home, &[&args, selectors].concat(), 120, 35);
    console.sees("env production").send("2").sees("CERTNAME");
    console
}

#[test]
fn the_environment_guard_holds_on_every_path_to_a_run() {
    let query = format!("5inventory[certname] {{ facts.role = \"a\" }}{ENTER}");
    let paths = [
        ("the whole scope", "r".to_owned(), "3 nodes"),
        ("filtered rows", format!("/a1{ENTER}r"), "1 node"),
        ("marks", "  r".to_owned(), "2 nodes"),
        ("a scope of marks", "  >r".to_owned(), "2 nodes"),
        ("an edited scope", format!("frole=b{ENTER}{ENTER}r"), "1 node"),
        ("a drilled-down scope", format!("bunreported{ENTER}r"), "3 nodes"),
        ("a node's page", format!("{ENTER}r"), "1 node"),
        ("a query", format!("{query}r"), "2 nodes"),
        ("a query as the scope", format!("{query}>r"), "2 nodes"),
        ("a scope that was cleared and restored", "0<r".to_owned(), "3 nodes"),
        ("a named action", "D".to_owned(), "3 nodes"),
        ("a job of the palette", format!(":puppet run{ENTER}{ENTER}"), "3 nodes"),
    ];
    for (path, keys, nodes) in paths {
        let home = Home::new();
        let refusal = format!("environment is production, but a fact disagrees on {nodes}");
        in_production(&home, &[]).send(&keys).until(path, |console| console.text().contains(&refusal));
    }
}

#[test]
fn the_environment_guard_holds_beside_other_selectors() {
    let home = Home::new();
    in_production(&home, &["-r", "a"]).sees("2 of 4 nodes").send("r").sees("a fact disagrees on 2 nodes");
}
