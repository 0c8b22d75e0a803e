//! The triage and browsing screens.

use pupdeck::tui::runtime::ConsoleExit;
use serde_json::{Value, json};

use super::fleet::Fleet;
use super::{archive, fleet, home};
use crate::support::console::Console;
use crate::support::home::{Home, finish};
use crate::support::terminal::{DOWN, ENTER, ESC, TAB};

fn console_on(home: &Home) -> Console {
    Console::start(home, &["--snapshot", "fleet.tar.gz"], 120, 35)
}

pub fn troubled_console() -> (Home, Console) {
    let (home, _) = home();
    let mut console = console_on(&home);
    console.sees("No space left on device");
    (home, console)
}

#[test]
fn the_overview_explains_a_cause_and_leads_to_its_nodes() {
    let (home, mut console) = troubled_console();
    console.sees("⚑ errors =cmd could not prefetch").sees("⚑ cached").sees("2 silent, 1 never");
    console.sees("site.rack r7 100% (others 3%)").sees("base.pp:7").sees("6h ago");
    let causes: Value = serde_json::from_str(&console.export(&home, "causes.json")).unwrap();
    assert_eq!(causes[0]["nodes"], json!(fleet().names(0..10)));
    assert!(console.export(&home, "causes.csv").contains("\n'=cmd could not prefetch"));

    console.send("i").sees("db07.example.test").send(ESC).sees("Failures by cause");
    console.send(ENTER).sees("cause: No space left on device").sees("10 of 40 nodes");
    console.send(ESC).sees("Failures by cause").sees("⚑ cached");
    console.send(TAB).send("l").send(ENTER).sees("3 of 40 nodes");
}

#[test]
fn drift_flapping_and_rollout_hand_over_their_nodes() {
    let (_home, mut console) = troubled_console();
    console.palette("drift").sees("ensure absent → file").sees("link → file").send(ENTER).sees("3 of 40 nodes");
    console.send(ESC).palette("flapping").sees("Exec[churn]").send(">").sees("1 of 40 nodes");
    console.send(ESC).palette("rollout").sees("code version → 10").sees("25% current");
    console.send("e").sees("Follow the rollout of").send("Package[code").send(ENTER).sees("Package[code] → 1.10");
    console.sees("behind 2").sees("unknown 1").send(DOWN).send("=").sees("Package[code] → 1.9").sees("ahead 35");
}

#[test]
fn exports_give_a_count_and_a_list_of_nodes() {
    let (home, mut console) = troubled_console();
    let rows = |console: &mut Console, name| serde_json::from_str::<Value>(&console.export(&home, name)).unwrap();
    let drift = &rows(console.palette("drift").sees("link → file"), "drift.json")[0];
    assert_eq!((&drift["count"], &drift["nodes"]), (&json!(3), &json!(fleet().names(24..27))));
    let commonest = json!({"property": "ensure", "old": "absent", "new": "file", "nodes": fleet().names(24..26)});
    assert_eq!((&drift["changes"][0], drift.get("pending_change")), (&commonest, None));

    let flapping = &rows(console.palette("flapping").sees("Exec[churn]"), "flapping.json")[0];
    assert_eq!((&flapping["count"], &flapping["nodes"]), (&json!(1), &json!(fleet().names([27]))));
    let role = &rows(console.palette("roles").sees("role::db"), "roles.json")[0];
    assert!(role["count"].is_u64() && role.get("nodes").is_none(), "{role}");

    console.send("4").sees("kernel").send("/owner").send(ENTER).send(ENTER).sees("1 value on 1 node");
    let values = rows(&mut console, "values.json");
    assert_eq!(values[0], json!({"value": "山田 🚀", "count": 1, "share": 0.025, "nodes": fleet().names([30])}));
    assert_eq!((&values[1]["value"], &values[1]["count"]), (&Value::Null, &json!(39)));
}

#[test]
fn the_chart_exports_its_counts_and_leads_to_the_nodes_that_failed() {
    let (home, mut console) = troubled_console();
    console.palette("chart").sees("FROM");
    let hours: Vec<Value> = serde_json::from_str(&console.export(&home, "hours.json")).unwrap();
    assert_eq!((hours.len(), hours.iter().map(|hour| hour["failed"].as_u64().unwrap()).sum()), (24, 23));
    console.send("t").sees("Runs by day").sees("FROM").send("*").sees("14 marked").send(ENTER).sees("18 of 40 nodes");
}

#[test]
fn reports_fold_and_filter() {
    let (_home, mut console) = troubled_console();
    console.send("3").sees("1–52 of 52").sees("▸").send("u").no_longer_sees("▸");
    console.send("b").sees("1–24 of 24");
    console.send("e").sees("Find reports").send("web00").send(TAB).send(TAB).send(TAB).send("soon").send(ENTER);
    console.sees("soon is not a time").send("\x15").send("4h").send(ENTER).sees("1–3 of 3");
}

#[test]
fn reports_export_every_page() {
    let home = Home::new();
    let demo = ["--demo", "--demo-nodes", "10"];
    let mut command =
        home.command(&[&demo[..], &["snapshot", "save", "fleet.db", "--since", "2d", "--format", "json"]].concat());
    command.env("PUPDECK_DEMO_NOW", "2026-03-02T10:30:00Z");
    let stored = finish(command, "").exits(0).json()["reports"].as_u64().unwrap();
    assert!(stored > 200, "{stored}");

    let mut console = Console::start(&home, &["--snapshot", "fleet.db"], 120, 35);
    console.sees("Overview").send("3").sees("1–200 of");
    let reports: Vec<Value> = serde_json::from_str(&console.export(&home, "all.json")).unwrap();
    assert_eq!(reports.len() as u64, stored);
    assert!(
        reports
            .iter()
            .map(|report| report["end_time"].as_str().unwrap().parse::<jiff::Timestamp>().unwrap())
            .rev()
            .is_sorted()
    );

    console.send("/").send(reports[0]["certname"].as_str().unwrap()).send(ENTER);
    let found: Vec<Value> = serde_json::from_str(&console.export(&home, "found.json")).unwrap();
    let on_the_page = reports[..200].iter().filter(|report| report["certname"] == reports[0]["certname"]);
    assert_eq!(found, on_the_page.cloned().collect::<Vec<_>>());
}

#[test]
fn a_fact_leads_to_its_values_and_a_value_to_its_nodes() {
    let (_home, mut console) = troubled_console();
    for (typed, shown) in [("a.b", "dot"), ("/var/log", "9%"), ("owner", "山田"), ("big", "18446744073709551615")] {
        console.send("4").sees("kernel").send("/").send(typed).send(ENTER).send(ENTER).sees("1 value on 1 node");
        console.sees(shown).send(ENTER).sees("1 of 40 nodes").sees("web30.example.test");
        console.send(ESC).sees("1 value on 1 node").send(ESC).send(ESC);
    }
    console.sees("kernel").send("/mixed").send(ENTER).send(ENTER).sees("3 values on 4 nodes").sees("false");
    console.send(DOWN).send(ENTER).sees(r#"facts.mixed = "8""#).sees("1 of 40 nodes");
}

#[test]
fn catalogs_show_and_compare_despite_a_huge_title() {
    let (_home, mut console) = troubled_console();
    console.palette("catalogs").sees("cache02.example.test").send("web30").send(ENTER).sees("xxxx…").sees("[masked]");
    console.send("v").sees("Edges of").sees("contains");
    console.send("=").sees("cache02.example.test").send("web33").send(ENTER).sees("2 differences").sees("(absent)");
    console.palette("resources").sees("Search resources").send("notify").send(ENTER).sees("1  Notify  xxxx");
    console.send(">").sees("1 of 40 nodes");
}

#[test]
fn the_other_lists_obey_the_scope() {
    let (home, _) = home();
    let mut console = Console::start(&home, &["--snapshot", "fleet.tar.gz", "-r", "db"], 120, 35);
    console.sees("13 of 40 nodes").palette("roles").sees("role::db").no_longer_sees("role::web");
    console.palette("packages").sees("1.10").no_longer_sees("1.6 ");
    console.palette("events").sees("Events by class").send("v").sees("Service[db]").no_longer_sees("Service[web]");
    console.send(ENTER).sees("stopped → running");
    console.palette("health").sees("fleet.tar.gz").sees("version");
    console.palette("radiator").sees("role db").sees("13 nodes · as of");
}

/// Each page, and what it says when there is nothing to show.
const PAGES: [(&str, &str); 9] = [
    ("drift", "No drift"),
    ("flapping", "holds reports only since"),
    ("rollout", "no node has a value"),
    ("events", "No events"),
    ("classes", "No catalog"),
    ("packages", "No packages"),
    ("reports", "No reports"),
    ("facts", "has sent facts"),
    ("radiator", "0 nodes"),
];

#[test]
fn every_page_says_so_when_there_are_no_nodes() {
    let (home, _) = home();
    let mut console = Console::start(&home, &["--snapshot", "fleet.tar.gz", "-r", "none"], 80, 24);
    console.sees("No nodes.");
    for (page, words) in PAGES {
        console.palette(page).sees(words);
    }
    let ended = super::failures("", &["-r", "none"]).exits(0).says("No failures");
    assert_eq!(ended.stdout, "");
}

#[test]
fn drawn_pages_survive_any_size() {
    let (_home, mut console) = troubled_console();
    for (page, words) in [("overview", "Runs by hour"), ("rollout", "25% current"), ("radiator", "as of")] {
        console.palette(page).sees(words);
        for (cols, rows) in [(1, 1), (27, 30), (76, 18), (200, 5), (250, 70), (120, 35)] {
            console.resize(cols, rows);
        }
        console.sees(words);
    }
    assert_eq!(console.send("q").ending(), Some(ConsoleExit::Quit));
}

#[test]
fn ninety_thousand_fact_paths_can_be_searched() {
    let mut fleet = Fleet::empty("example.test");
    let many: Value = (0..90_000).map(|number| (format!("key{number}"), number)).collect();
    fleet.facts(0, json!({ "many": many }));
    let home = Home::new();
    home.write("fleet.tar.gz", archive(&fleet));
    let mut console = console_on(&home);
    console.sees("No failed run").send("4").sees("many.key1").send("/key89999").send(ENTER).send(ENTER);
    console.sees("1 value on 1 node").sees("89999");
}
