use std::fs;
use std::os::unix::fs::PermissionsExt;

use pupdeck::tui::runtime::ConsoleExit;
use serde_json::{Value, json};

use super::{awkward, awkward_node_list, cursor_line, demo, node_list, on_row, small};
use crate::support::console::Console;
use crate::support::home::{Home, finish};
use crate::support::terminal::{DOWN, ENTER, ESC, TAB};

fn open_node(console: &mut Console, name: &str) {
    console.send("/").send(name).send(ENTER).send(ENTER).sees(&format!("Nodes › {name}"));
}

#[test]
fn failures_come_first_and_the_cursor_keeps_its_node_through_a_sort_and_a_refresh() {
    let home = Home::new();
    let mut console = node_list(&home, &[]);
    on_row(&mut console, "✗ failed").send("/web001").send(ENTER).sees("1 of 39 match").send(ESC);
    on_row(console.no_longer_sees("match"), "web001").send("S").sees("STATUS▴").send("\x12");
    on_row(console.no_longer_sees("loading"), "web001");
}

#[test]
fn a_word_that_no_row_holds_matches_fuzzily() {
    let home = Home::new();
    on_row(node_list(&home, &[]).send("/cch004"), "cache004");
}

#[test]
fn broken_nodes_that_look_healthy_are_flagged() {
    let home = Home::new();
    let mut console = node_list(&home, &[]);
    for (node, flag) in [("web006", "cached"), ("app006", "errors"), ("app007", "failed-silent"), ("app009", "never")] {
        on_row(on_row(console.send("/").send(node), node), flag).send(ESC);
    }
}

#[test]
fn narrowing_takes_every_mark_and_back_undoes_it() {
    let home = Home::new();
    let mut console = node_list(&home, &[]);
    console
        .send("/web001")
        .send(ENTER)
        .send(" ")
        .send(ESC)
        .send("/db00")
        .send(ENTER)
        .send("   ")
        .sees("4 marked, 1 hidden");
    console.send(">").sees("4 chosen nodes").sees("4 of 39 nodes");
    console.send(ESC).send(ESC).sees("every active node");
}

#[test]
fn inactive_nodes_show_only_on_request() {
    let home = Home::new();
    let mut console = node_list(&home, &[]);
    console.send("I").sees("with inactive nodes");
    on_row(on_row(console.send("/queue003"), "queue003"), "inactive").send(ENTER).send(ENTER).sees("deactivated");
}

#[test]
fn the_environment_picker_narrows_every_view() {
    let home = Home::new();
    let staging = finish(demo(&home, &["nodes", "-e", "staging", "--format", "names"]), "").exits(0);
    let mut console = node_list(&home, &[]);
    console.send("@").sees("all environments").send("stag").send(ENTER).sees("env staging");
    console.sees(&format!("{} of 39 nodes", staging.stdout.lines().count())).no_longer_sees("production");
}

#[test]
fn chosen_fact_columns_keep_types_and_awkward_keys_apart() {
    let home = Home::new();
    let mut console = awkward_node_list(&home);
    console
        .send("cother")
        .send(ENTER)
        .send("\x15eight, switched_off, twenty_digits, \"dotted.key\", slashed/key")
        .send(ENTER);
    on_row(console.sees("TWENTY_DIGITS").send("/app001"), "\"8\"");
    assert!(cursor_line(&console).contains("false"), "{}", console.text());
    on_row(console.send(ESC).send("/db001"), " 8");
}

#[test]
fn an_export_is_private_holds_the_filtered_rows_and_never_overwrites() {
    let home = Home::new();
    let mut console = node_list(&home, &[]);
    console.send("/web001").send(ENTER).export(&home, "out.json");
    let path = home.path().join("out.json");
    let rows: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
    assert_eq!((rows.as_array().unwrap().len(), &rows[0]["certname"]), (1, &"web001.example.com".into()));
    assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o600);
    console.send("E\x15").paste(path.to_str().unwrap()).send(ENTER).sees("it exists already").sees("Save as");
    console.send(&"\x7f".repeat("out.json".len())).send("quite-new.json").send(ENTER).no_longer_sees("Save as");
    assert_eq!(fs::read(home.path().join("quite-new.json")).unwrap(), fs::read(&path).unwrap());
}

#[test]
fn the_node_list_exports_the_flags_and_counts_that_the_command_prints() {
    let home = Home::new();
    let printed = finish(demo(&home, &["nodes", "--details", "--format", "json"]), "");
    let printed = printed.exits(0).json();
    let printed = printed.as_array().unwrap().iter().find(|node| node["certname"] == "db003.example.com").unwrap();
    let mut console = node_list(&home, &[]);
    on_row(console.send("/db003").send(ENTER).sees("1 of 39 match"), "✗1");
    let text = console.export(&home, "out.json");
    let row = &serde_json::from_str::<Value>(&text).unwrap()[0];
    assert!(text.is_ascii(), "{text}");
    assert_eq!(row["flags"], printed["flags"]);
    assert_eq!(json!({"failed": row["failed"], "changed": row["changed"], "noop": row["noop"]}), printed["events"]);
}

#[test]
fn a_prompt_starts_empty_and_holds_its_own_error() {
    let home = Home::new();
    let mut console = node_list(&home, &[]);
    console.palette("resources").sees("Search resources").no_longer_sees("Package[nginx]");
    console.send("package").send(ENTER).sees("Resources: package");
    console.palette("resources").sees("Search resources").send(ENTER).sees("RESOURCES  TYPE");

    console.send("2").send("2").sees("CERTNAME").send("c").sees("other facts…").send("other").send(ENTER);
    console.sees("Fact paths with commas").send(", \"open").send(ENTER);
    console.sees("│ ✗ ").sees("Fact columns");
    assert_eq!(console.text().matches('╭').count(), 1, "{}", console.text());
}

#[test]
fn facts_stay_text_and_secrets_stay_masked_until_revealed() {
    let home = Home::new();
    let facts = finish(
        awkward(&home, &["--show-secrets", "--format", "json", "query", "facts[value] { name = \"root_password\" }"]),
        "",
    );
    let secret = facts.exits(0).json()[0]["value"].as_str().unwrap().to_owned();
    let mut console = awkward_node_list(&home);
    open_node(&mut console, "app001");
    console.send(TAB).send("/banner").sees("\\e]0;").send(ENTER).send(ENTER).sees("› banner").send(ESC).send(ESC);
    console.send("/root_password").send(ENTER).sees("[masked]");
    assert!(!console.has_ever_shown(&secret));
    console.send("V").sees("secrets shown").sees(&secret).send("V").no_longer_sees(&secret);
}

#[test]
fn a_node_whose_environments_differ_says_so() {
    let home = Home::new();
    let mut console = awkward_node_list(&home);
    open_node(&mut console, "db001");
    console.sees(" in production").sees(" in staging").sees(" in development");
}

#[test]
fn a_report_shows_its_errors_events_and_timing() {
    let home = Home::new();
    let mut console = node_list(&home, &[]);
    open_node(&mut console, "db003");
    console.send(TAB).send(TAB).sees("ENDED").send(ENTER).sees("Report of db003").sees("Applied catalog");
    console.send("L").sees(": errors").sees("No space left").no_longer_sees("Applied catalog");
    console.send(TAB).sees("PROPERTY").send(TAB).sees("config_retrieval").sees("█");
}

#[test]
fn a_huge_report_can_be_read_to_its_end() {
    let home = Home::new();
    let mut console = awkward_node_list(&home);
    console.send("/web012").send(ENTER).send("p").sees("Logs 50,0").send("G").sees("step 50000");
    console.send("g").send(DOWN).sees("line 2/").send("/STEP 43210").sees("match 1/1");
}

#[test]
fn a_megabyte_title_and_ninety_thousand_facts_leave_the_console_usable() {
    let home = Home::new();
    let mut console = awkward_node_list(&home);
    console
        .send("/queue004")
        .send(ENTER)
        .send("p")
        .sees("Events")
        .send(TAB)
        .sees("RESOURCE")
        .send(ENTER)
        .sees("› Event");
    console.send("2").send(ESC);
    open_node(&mut console, "app012");
    console.send(TAB).sees("networking").send("/os.family").sees("1 of 9");
}

#[test]
fn drift_lists_each_nodes_change_with_its_diff() {
    let home = Home::new();
    let mut console = small(&home, &[]);
    console.sees("39 nodes").palette("drift").sees("File[/etc/ssh/sshd_config]").send("i").sees("@@ -11,2 +11,2 @@");
    console.sees("+PasswordAuthentication no");
    let row = cursor_line(&console);
    assert!(row.contains("app008") && row.contains("-PasswordAuthentication yes") && !row.contains("File["), "{row}");
}

#[test]
fn an_empty_scope_opens_in_every_view() {
    let home = Home::new();
    let mut console = small(&home, &["-r", "no-such-role"]);
    console.sees("0 of 39 nodes").sees("No nodes.");
    let views =
        ["drift", "flapping", "chart", "events", "classes", "packages", "overview", "reports", "facts", "nodes"];
    for view in views {
        let before = console.text();
        console
            .palette(view)
            .until(view, |console| console.text() != before && !console.text().contains("Go to, or do"));
        let screen = console.no_longer_sees("oading").text();
        assert!(!screen.lines().any(|line| line.starts_with(" ✗ ") && !line.contains("0 failed")), "{screen}");
    }
    assert_eq!(console.sees("No node is in this scope").send("q").ending(), Some(ConsoleExit::Quit));
}

#[test]
fn every_tab_and_dialog_survives_any_size() {
    let home = Home::new();
    let mut console = node_list(&home, &[]);
    for keys in ["1", "3", "4", "6", "2", ENTER, "p", "f", "?", "r", "5"] {
        console.send(keys);
        for (columns, rows) in [(0, 0), (1, 1), (2, 30), (200, 2), (9, 5), (33, 9), (120, 35)] {
            console.resize(columns, rows);
        }
        console.sees("1 Overview");
        if ["f", "?", "r"].contains(&keys) {
            console.send(ESC);
        }
    }
    assert_eq!(console.send("\x03").ending(), Some(ConsoleExit::Quit));
}

#[test]
fn keys_typed_ahead_meet_the_screen_that_the_earlier_ones_led_to() {
    let home = Home::new();
    let mut console = node_list(&home, &[]);
    console
        .type_ahead(&format!(":inactive{ENTER}:nodes{ENTER}/web001"))
        .sees("with inactive nodes")
        .sees("1 of 40 match");
}

#[test]
fn a_confined_account_is_refused_every_key_that_names_a_local_file() {
    const REFUSAL: &str = "cannot name local files";
    let home = Home::new();
    let mut console = node_list(&home, &["--confined"]);
    let mut is_refused = |keys: &str| _ = console.send(keys).sees(REFUSAL).send(ESC).does_not_see(REFUSAL);
    is_refused("E");
    is_refused(&format!(":export{ENTER}"));
    is_refused("3E");
    is_refused(&format!(":terraform{ENTER}e"));
    is_refused("5nodes {}\x13");
    console.send(ESC).send("2/web001").send(ENTER).send("y");
    assert_eq!(console.clipboard().unwrap(), "web001.example.com");
}
