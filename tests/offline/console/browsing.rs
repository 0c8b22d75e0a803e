use std::fs;
use std::os::unix::fs::PermissionsExt;

use base64::Engine;
use serde_json::{Value, json};

use super::{awkward, cursor_line, demo, node_list, on_row, wrote};
use crate::support::home::Home;
use crate::support::terminal::{DOWN, ENTER, ESC, TAB, Terminal};

fn open_node(terminal: &mut Terminal, name: &str) {
    terminal.send("/").send(name).send(ENTER).send(ENTER).sees(&format!("Nodes › {name}"));
}

#[test]
fn failures_come_first_and_the_cursor_keeps_its_node_through_a_sort_and_a_refresh() {
    let home = Home::new();
    let mut terminal = node_list(&demo(&home, &[]));
    on_row(&mut terminal, "✗ failed").send("/web001").send(ENTER).sees("1 of 39 match").send(ESC);
    on_row(terminal.no_longer_sees("match"), "web001").send("S").sees("STATUS▴").send("\x12");
    on_row(terminal.no_longer_sees("loading"), "web001");
}

#[test]
fn a_word_that_no_row_holds_matches_fuzzily() {
    let home = Home::new();
    on_row(node_list(&demo(&home, &[])).send("/cch004"), "cache004");
}

#[test]
fn broken_nodes_that_look_healthy_are_flagged() {
    let home = Home::new();
    let mut terminal = node_list(&demo(&home, &[]));
    for (node, flag) in [("web006", "cached"), ("app006", "errors"), ("app007", "failed-silent"), ("app009", "never")] {
        on_row(on_row(terminal.send("/").send(node), node), flag).send(ESC);
    }
}

#[test]
fn narrowing_takes_every_mark_and_back_undoes_it() {
    let home = Home::new();
    let mut terminal = node_list(&demo(&home, &[]));
    terminal
        .send("/web001")
        .send(ENTER)
        .send(" ")
        .send(ESC)
        .send("/db00")
        .send(ENTER)
        .send("   ")
        .sees("4 marked, 1 hidden");
    terminal.send(">").sees("4 chosen nodes").sees("4 of 39 nodes");
    terminal.send(ESC).send(ESC).sees("every active node");
}

#[test]
fn inactive_nodes_show_only_on_request() {
    let home = Home::new();
    let mut terminal = node_list(&demo(&home, &[]));
    terminal.send("I").sees("with inactive nodes");
    on_row(on_row(terminal.send("/queue003"), "queue003"), "inactive").send(ENTER).send(ENTER).sees("deactivated");
}

#[test]
fn the_environment_picker_narrows_every_view() {
    let home = Home::new();
    let staging =
        crate::support::home::finish(demo(&home, &["nodes", "-e", "staging", "--format", "names"]), "").exits(0);
    let mut terminal = node_list(&demo(&home, &[]));
    terminal.send("@").sees("all environments").send("stag").send(ENTER).sees("env staging");
    terminal.sees(&format!("{} of 39 nodes", staging.stdout.lines().count())).no_longer_sees("production");
}

#[test]
fn chosen_fact_columns_keep_types_and_awkward_keys_apart() {
    let home = Home::new();
    let mut terminal = node_list(&awkward(&home, &[]));
    terminal
        .send("cother")
        .send(ENTER)
        .send("\x15eight, switched_off, twenty_digits, \"dotted.key\", slashed/key")
        .send(ENTER);
    on_row(terminal.sees("TWENTY_DIGITS").send("/app001"), "\"8\"");
    assert!(cursor_line(&terminal).contains("false"), "{}", terminal.text());
    on_row(terminal.send(ESC).send("/db001"), " 8");
}

#[test]
fn an_export_is_private_holds_the_filtered_rows_and_never_overwrites() {
    let home = Home::new();
    let mut terminal = node_list(&demo(&home, &[]));
    terminal.send("/web001").send(ENTER).send("E\x15out.json").send(ENTER).sees("Saved");
    let path = home.path().join("out.json");
    let rows: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
    assert_eq!((rows.as_array().unwrap().len(), &rows[0]["certname"]), (1, &"web001.example.com".into()));
    assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o600);
    terminal.send("E\x15out.json").send(ENTER).sees("it exists already").sees("› out.json");
    terminal.send("\x15quite-new.json").send(ENTER).sees("/quite-new.json").no_longer_sees("Save as");
    assert_eq!(fs::read(home.path().join("quite-new.json")).unwrap(), fs::read(&path).unwrap());
}

#[test]
fn the_node_list_exports_the_flags_and_counts_that_the_command_prints() {
    let home = Home::new();
    let printed = crate::support::home::finish(demo(&home, &["nodes", "--details", "--format", "json"]), "");
    let printed = printed.exits(0).json();
    let printed = printed.as_array().unwrap().iter().find(|node| node["certname"] == "db003.example.com").unwrap();
    let mut terminal = node_list(&demo(&home, &[]));
    on_row(terminal.send("/db003").send(ENTER).sees("1 of 39 match"), "✗1");
    terminal.send("E\x15out.json").send(ENTER).sees("Saved");
    let text = fs::read_to_string(home.path().join("out.json")).unwrap();
    let row = &serde_json::from_str::<Value>(&text).unwrap()[0];
    assert!(text.is_ascii(), "{text}");
    assert_eq!(row["flags"], printed["flags"]);
    assert_eq!(json!({"failed": row["failed"], "changed": row["changed"], "noop": row["noop"]}), printed["events"]);
}

#[test]
fn a_prompt_starts_empty_and_holds_its_own_error() {
    let home = Home::new();
    let mut terminal = node_list(&demo(&home, &[]));
    terminal.palette("resources").sees("Search resources").no_longer_sees("Package[nginx]");
    terminal.send(ENTER).sees("✗ nothing to search for").sees("Search resources");
    assert_eq!(terminal.text().matches('╭').count(), 1, "{}", terminal.text());
    terminal.send("package").send(ENTER).sees("Resources: package");
}

#[test]
fn copy_sends_the_certname_by_osc_52() {
    let home = Home::new();
    let mut terminal = node_list(&demo(&home, &[]));
    terminal.send("/web001").send(ENTER).send("y").sees("Copied web001.example.com");
    let encoded = base64::engine::general_purpose::STANDARD.encode("web001.example.com");
    assert!(wrote(&terminal, &format!("\x1b]52;c;{encoded}")));
}

#[test]
fn a_click_selects_a_row_and_a_second_opens_it() {
    let home = Home::new();
    let mut terminal = node_list(&demo(&home, &[]));
    let row = terminal.text().lines().position(|line| line.contains("web009")).unwrap() + 1;
    let click = format!("\x1b[<0;10;{row}M\x1b[<0;10;{row}m");
    on_row(terminal.send(&click), "web009").send(&click).sees("Nodes › web009");
}

#[test]
fn facts_stay_text_and_secrets_stay_masked_until_revealed() {
    let home = Home::new();
    let facts = crate::support::home::finish(
        awkward(&home, &["--show-secrets", "--format", "json", "query", "facts[value] { name = \"root_password\" }"]),
        "",
    );
    let secret = facts.exits(0).json()[0]["value"].as_str().unwrap().to_owned();
    let mut terminal = node_list(&awkward(&home, &[]));
    open_node(&mut terminal, "app001");
    terminal.send("/banner").sees("\\e]0;").send(ENTER).send(ENTER).sees("› banner").send(ESC).send(ESC);
    terminal.send("/root_password").send(ENTER).sees("[masked]");
    assert!(!wrote(&terminal, "\x1b]0;") && !wrote(&terminal, "\x07") && !terminal.text().contains(&secret));
    terminal.send("V").sees("secrets shown").sees(&secret).send("V").no_longer_sees(&secret);
}

#[test]
fn a_node_whose_environments_differ_says_so() {
    let home = Home::new();
    let mut terminal = node_list(&awkward(&home, &[]));
    open_node(&mut terminal, "db001");
    terminal.sees(" in production").sees(" in staging").sees(" in development");
}

#[test]
fn a_report_shows_its_errors_events_and_timing() {
    let home = Home::new();
    let mut terminal = node_list(&demo(&home, &[]));
    open_node(&mut terminal, "db003");
    terminal.sees("ENDED").send(TAB).send(ENTER).sees("Report of db003").sees("Applied catalog");
    terminal.send("L").sees(": errors").sees("No space left").no_longer_sees("Applied catalog");
    terminal.send(TAB).sees("PROPERTY").send(TAB).sees("config_retrieval").sees("█");
}

#[test]
fn a_huge_report_can_be_read_to_its_end() {
    let home = Home::new();
    let mut terminal = node_list(&awkward(&home, &[]));
    terminal.send("/web012").send(ENTER).send("p").sees("Logs 50,0").send("G").sees("step 50000");
    terminal.send("g").send(DOWN).sees("line 2/").send("/STEP 43210").sees("match 1/1");
}

#[test]
fn a_megabyte_title_and_ninety_thousand_facts_leave_the_console_usable() {
    let home = Home::new();
    let mut terminal = node_list(&awkward(&home, &[]));
    terminal
        .send("/queue004")
        .send(ENTER)
        .send("p")
        .sees("Events")
        .send(TAB)
        .sees("RESOURCE")
        .send(ENTER)
        .sees("› Event");
    terminal.send("2").send(ESC);
    open_node(&mut terminal, "app012");
    terminal.sees("networking").send("/os.family").sees("1 of 9");
}

#[test]
fn drift_lists_each_nodes_change_with_its_diff() {
    let home = Home::new();
    let mut terminal = Terminal::start(&demo(&home, &[]), 80, 24);
    terminal.sees("39 nodes").palette("drift").sees("File[/etc/ssh/sshd_config]").send("i").sees("@@ -11,2 +11,2 @@");
    terminal.sees("+PasswordAuthentication no");
    let row = cursor_line(&terminal);
    assert!(row.contains("app008") && row.contains("-PasswordAuthentication yes") && !row.contains("File["), "{row}");
}
