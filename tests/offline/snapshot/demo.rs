use std::collections::HashSet;
use std::sync::LazyLock;

use pupdeck::demo::Demo;
use pupdeck::demo::fleet::{DemoFleet, Flavour};
use pupdeck::pql;
use pupdeck::source::Source;
use serde_json::{Value, json};

use super::NOW;
use crate::support::home::{Home, finish};

static DEMO: LazyLock<std::sync::Arc<Demo>> = LazyLock::new(|| Demo::start(pupdeck::demo::DEFAULT_NODES).unwrap());

async fn rows(query: &str) -> Vec<Value> {
    (&**DEMO as &dyn Source).rows(&pql::parse(query).unwrap()).await.unwrap()
}

#[tokio::test]
async fn each_cause_of_the_incident_has_many_messages_and_something_in_common() {
    for (words, fact, value) in
        [("No space left", "os.distro.codename", "bullseye"), ("Systemd", "code_version", "2.15.0")]
    {
        let events = format!("{{ latest_report? = true and status = 'failure' and message ~ '{words}' }}");
        let messages = rows(&format!("events[message] {events}")).await;
        assert!(messages.iter().map(Value::to_string).collect::<HashSet<_>>().len() >= 15);
        let shared =
            format!("inventory[facts.{fact} ] {{ certname in events[certname] {events} group by facts.{fact} }}");
        assert_eq!(rows(&shared).await, [json!({format!("facts.{fact}"): value})]);
    }
}

#[tokio::test]
async fn a_node_has_a_week_of_runs_whose_logs_and_events_keep_their_time() {
    let reports = rows("reports { certname = 'web005.example.com' order by end_time }").await;
    assert_eq!(reports.len(), 7 * 24);
    for key in ["hash", "transaction_uuid", "end_time"] {
        assert_eq!(reports.iter().map(|report| report[key].to_string()).collect::<HashSet<_>>().len(), 7 * 24, "{key}");
    }
    let time = |value: &Value| value.as_str().unwrap().parse::<jiff::Timestamp>().unwrap();
    for report in reports {
        assert_eq!(report["logs"]["data"][0]["time"], report["start_time"]);
        assert_eq!(time(&report["resource_events"]["data"][0]["timestamp"]), time(&report["end_time"]));
    }
}

#[test]
fn every_node_has_a_name_and_an_address_of_its_own() {
    for flavour in [Flavour::Demo, Flavour::Test] {
        let fleet = DemoFleet::new(flavour, 2000, NOW.parse().unwrap());
        assert!(fleet.nodes().all(|node| fleet.find(&node.certname).is_some_and(|found| found.index == node.index)));
        assert_eq!(fleet.nodes().map(|node| node.address).collect::<HashSet<_>>().len(), 2000);
        for name in
            ["", "web", "web000.example.com", "web1.example.com", "web4294967295.lab.test", "web001.example.org"]
        {
            assert!(fleet.find(name).is_none(), "{name}");
        }
    }
}

#[test]
fn a_frozen_demo_is_the_same_each_time_and_leaves_no_file() {
    let home = Home::new();
    let reports = || {
        let mut command = home.command(&["--demo", "--demo-nodes", "5", "query", "reports { latest_report? = true }"]);
        command.env("PUPDECK_DEMO_NOW", NOW).env("TMPDIR", home.path());
        finish(command, "").exits(0).stdout
    };
    let first = reports();
    assert!(first.contains("2026-03-02T") && first == reports());
    assert_eq!(std::fs::read_dir(home.path()).unwrap().count(), 0);
}
