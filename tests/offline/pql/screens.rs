//! The filter builder and the Query screen, at 80x24.

use pupdeck::tui::runtime::ConsoleExit;
use ratatui::style::Modifier;
use serde_json::{Value, json};

use crate::support::console::Console;
use crate::support::home::Home;
use crate::support::terminal::{DOWN, ENTER, ESC, TAB, UP};

const DEMO: [&str; 3] = ["--demo", "--demo-nodes", "40"];
const RAW_PQL: &str = "\x14";
const HISTORY: &str = "\x12";
const SAVE: &str = "\x13";
const SAVED: &str = "\x0f";

fn open(home: &Home, source: &[&str]) -> Console {
    let mut console = Console::start(home, source, 80, 24);
    console.sees("every active node");
    console
}

/// What the dialog should say of a filter, by the command line's count.
fn matches(home: &Home, filter: &str) -> String {
    let count = |filter| {
        home.run(&[&DEMO[..], &["nodes", "--format", "names", "-q", filter]].concat()).exits(0).stdout.lines().count()
    };
    format!(" {} of {} nodes match", count(filter), count("nodes {}"))
}

#[test]
fn a_filter_is_built_from_offered_fields_and_values() {
    let home = Home::new();
    let mut console = open(&home, &DEMO);
    console.send("fos fam").sees("▶ facts.os.family").send(ENTER).sees("is missing").send(ENTER);
    console.sees("\"RedHat\"").send("deb").sees("▶ \"Debian\"");
    console.sees(&matches(&home, "facts.os.family = \"Debian\"")).sees("certname in inventory[certname]").send(ENTER);

    console
        .send("arole=web")
        .send(ENTER)
        .send("astatus=failed")
        .send(ENTER)
        .send("o!")
        .sees("or   not status is failed )");
    let filter = r#"facts.os.family = "Debian" and (facts.role = "web" or status != "failed")"#;
    console.sees(&matches(&home, filter)).send(ENTER).no_longer_sees("nodes match");
    console.sees("facts.os.family = \"Debian\" and (role is web");

    console.send("f").sees("( role is web").send("dd").sees(&matches(&home, "facts.os.family = \"Debian\""));
    console.send(ESC).no_longer_sees("nodes match").sees("(role is web");
}

#[test]
fn typed_pql_applies_at_once_and_comes_back_as_rows() {
    let home = Home::new();
    let mut console = open(&home, &DEMO);
    console.send("ffacts.role in [\"web\", \"db\"]").send(ENTER).sees("✗ PuppetDB fails on `facts.role in [...]`");
    console.send(ESC).no_longer_sees("nodes match");

    console.send("ffacts.patch_wave >= 2 and events { line > 0 }").send(ENTER).no_longer_sees("nodes match");
    console.send("f").sees("facts.patch_wave >= 2  ").sees("raw");
    console.send(RAW_PQL).send(" and certname ~ \"^db\"").send(RAW_PQL).sees("certname matches ^db");
}

#[test]
fn a_missing_fact_and_a_wrong_type_are_handled() {
    let home = Home::new();
    let mut console = open(&home, &DEMO);
    console.send("fnothing_like_it").send(ENTER).send("miss").sees(&matches(&home, "nodes {}")).send(ENTER);
    console.sees("facts.nothing_like_it is missing").sees("app001.example.com");
    console.send("apatch_wave=\"1\"").sees("\"1\" is a string, but this holds numbers").sees(" 0 of ");
}

#[test]
fn a_query_is_completed_checked_run_and_made_the_scope() {
    let home = Home::new();
    let mut console = open(&home, &DEMO);
    console
        .send("5inv")
        .sees("nodes with their facts")
        .send(TAB)
        .send("[certname, facts.os.fam")
        .sees("facts.os.family");
    console.send(TAB).send("] { oops = 1 ").sees("✗ inventory has no field `oops`");
    console.until("the underline", |console| {
        let cells = console.buffer().content;
        let underlined = cells.iter().filter(|cell| cell.modifier.contains(Modifier::UNDERLINED));
        underlined.map(|cell| cell.symbol()).collect::<String>().ends_with("oops")
    });
    console.send(&"\x7f".repeat(9)).send("facts.role = \"que").sees("\"queue\"").send(DOWN).send(ENTER).send(ENTER);
    console.sees("queue001.example.com").sees(" rows in ");
    console.send("v").sees("2 keys").send("v>");
    console.no_longer_sees("every active node").sees("facts.role = \"queue\"").sees("queue002.example.com");
}

#[test]
fn results_export_as_csv() {
    let home = Home::new();
    let mut console = open(&home, &DEMO);
    console.send("5environments { order by name").send(ENTER).sees("3 rows");
    assert!(console.export(&home, "out.csv").lines().eq(["name", "development", "production", "staging"]));
}

#[test]
fn results_export_as_json_with_their_types() {
    let home = Home::new();
    super::snapshot_of_facts(&home, json!({"a": "=8", "b": 8, "c": {"on": false}}));
    let mut console = open(&home, &["--snapshot", "fleet.db"]);
    console.send("5facts[name, value] { order by name").send(ENTER).sees("3 rows in").send("E").sees("query.csv");
    let written: Value = serde_json::from_str(&console.send(ESC).export(&home, "out.JSON")).unwrap();
    assert_eq!(
        written,
        json!([{"name": "a", "value": "=8"}, {"name": "b", "value": 8}, {"name": "c", "value": {"on": false}}])
    );
}

#[test]
fn a_result_past_the_limit_says_so_and_is_not_exported() {
    let home = Home::new();
    super::snapshot_of_facts(&home, json!({"many": vec![0; 100_001]}));
    let mut console = open(&home, &["--snapshot", "fleet.db"]);
    console.send("5fact_paths[name] {}").send(ENTER).sees("only the first 100,000 rows");
    console.send("E").sees("an export would be incomplete").send(ESC).no_longer_sees("incomplete");
    console.send("afact_paths[name] { limit 100000 }").send(ENTER).sees("─ 100,000 rows in").send("E").sees("Save as");
}

#[test]
fn an_earlier_query_is_found_in_the_history() {
    let home = Home::new();
    let mut console = open(&home, &DEMO);
    console.send("5environments {}").send(ENTER).sees("3 rows in");
    console.send("anodes[count()] {}").send(ENTER).sees("1 row in");
    console.send("a").send(HISTORY).sees("─ History").sees("1/2").send("envir").send(ENTER).no_longer_sees("─ History");
    console.sees("│ environments {}").send(ENTER).sees("3 rows in");
}

#[test]
fn history_and_saved_queries_outlast_the_console() {
    let home = Home::new();
    home.run(&[&DEMO[..], &["snapshot", "save", "fleet.db"]].concat()).exits(0);
    home.write(".config/pupdeck/presets.yaml", super::saved::PRESETS);
    home.write_settings("[queries]\npresets = ['presets.yaml']\n");
    let snapshot = ["--snapshot", "fleet.db"];

    let mut first = open(&home, &snapshot);
    first.send("5environments").send(ENTER).sees("3 rows").send(SAVE).send("my stages").send(ENTER).sees("Saved as");
    first.until("the history", |_| home.path().join(".local/state/pupdeck/query-history.toml").exists());
    assert_eq!(first.send("q").ending(), Some(ConsoleExit::Quit));

    let mut second = open(&home, &snapshot);
    second
        .send("5")
        .sees("entity[fields]")
        .until("the last query", |console| console.send(UP).text().contains("environments {}"));
    second.send(SAVED).sees("my stages").sees("it has no name").send("by stage").send(ENTER);
    second.sees("group by facts_environment").sees("3 rows");
    second
        .send(SAVED)
        .sees("my stages")
        .send("\x18")
        .sees("Delete the saved query")
        .send("y")
        .no_longer_sees("my stages");
}

#[test]
fn picking_an_environment_does_not_make_a_run_take_all_of_it() {
    let home = Home::new();
    let mut console = open(&home, &DEMO);
    console.send("@").sees("all environments").send("prod").send(ENTER).sees("env production");
    console.send("5inventory[certname] {}").send(ENTER).sees(" rows in ").send("r").sees("1 node  ");
}

#[test]
fn saving_a_faulty_query_says_why_not() {
    let home = Home::new();
    open(&home, &DEMO).send("5nodes { bad").send(SAVE).sees("Not saved");
}
