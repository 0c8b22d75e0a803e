//! Health checks, spreads and samples, and the words that `-t` finds in PuppetDB.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use crate::support::home::Home;

/// Three targets that are this machine.
pub fn local_site() -> Home {
    let home = Home::new();
    home.write("bolt-project.yaml", "name: site");
    home.write("inventory.yaml", "config: {transport: local}\ntargets: [a1, a2, a3]");
    home
}

fn outcomes(run: &Value) -> Vec<&str> {
    run["items"].as_array().unwrap().iter().map(|item| item["outcome"].as_str().unwrap()).collect()
}

#[test]
fn a_node_is_done_only_once_its_health_check_passes() {
    let home = local_site();
    let mark = home.path().join("tried").display().to_string();
    let check = format!("test -e {mark} || {{ touch {mark}; exit 1; }}");
    let run = home.type_in(&format!("command run 'echo up' -t a1 --health-check '{check}' --yes --format json"));
    assert_eq!(run.exits(0).json()["items"][0]["value"]["stdout"], "up\n");
}

#[test]
fn an_unhealthy_node_halts_the_rollout_whatever_the_limit() {
    for (check, reason) in [("echo sick; exit 7", "unhealthy: exit 7"), ("sleep 600", "unhealthy: it never ended")] {
        let home = local_site();
        let flags = "--health-timeout 3 --batch 1 --max-failures 100% --yes --format json";
        let run = home.type_in(&format!("command run true -t all --health-check '{check}' {flags}")).exits(1).json();
        assert_eq!(outcomes(&run), ["failed", "skipped", "skipped"]);
        assert_eq!((&run["state"], &run["items"][0]["reason"]), (&"halted".into(), &reason.into()));
        home.type_in("runs resume 1 --dry-run").exits(0).says(check);
    }
}

#[test]
fn a_health_check_that_would_check_nothing_is_refused() {
    let home = local_site();
    home.type_in("command run true -t a1 --yes --health-check ' '").exits(2).says("empty");
    home.type_in("command run true -t a1 --yes --health-timeout 5").exits(2).says("no health check");
    home.type_in("command run true -t a1 --yes --health-check 'curl http://u:pw@localhost'").exits(2).says("password");
}

#[test]
fn a_retry_after_a_failed_canary_covers_the_rest() {
    let home = local_site();
    let fixed = home.path().join("fixed");
    let line = format!("command run 'test -e {}' -t all --canary 1 --yes", fixed.display());
    home.type_in(&line).exits(1).says("pupdeck runs retry 1");
    home.write("fixed", "");
    assert_eq!(outcomes(&home.type_in("runs retry 1 --yes --format json").exits(0).json()), ["ok"; 3]);
}

fn on_demo(home: &Home, line: &str) -> crate::support::home::Ended {
    home.type_in(&format!("--demo --demo-nodes 40 {line}"))
}

fn targets(home: &Home, flags: &str) -> Vec<String> {
    let run = on_demo(home, &format!("command run true --dry-run --format json {flags}")).exits(0).json();
    run["items"].as_array().unwrap().iter().map(|item| item["target"].as_str().unwrap().into()).collect()
}

fn datacenters(home: &Home) -> HashMap<String, String> {
    let nodes = on_demo(home, "nodes -r web --columns datacenter --format json").exits(0).json();
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    nodes.as_array().unwrap().iter().map(|node| (text(&node["certname"]), text(&node["facts"]["datacenter"]))).collect()
}

#[test]
fn a_spread_keeps_a_datacenters_nodes_apart_and_a_sample_takes_one_of_each() {
    let home = Home::new();
    let datacenters = datacenters(&home);
    let table = on_demo(&home, "command run true -r web --spread datacenter --dry-run --format csv").exits(0).stdout;
    let rows = csv::Reader::from_reader(table.as_bytes()).into_deserialize::<HashMap<String, String>>();
    let places: HashSet<_> =
        rows.map(Result::unwrap).map(|row| (row["batch"].clone(), &datacenters[&row["target"]])).collect();
    assert_eq!(places.len(), datacenters.len());

    let mut sampled: Vec<&String> =
        targets(&home, "-r web --sample datacenter").iter().map(|name| &datacenters[name]).collect();
    sampled.sort();
    assert_eq!(sampled, ["ams1", "iad2", "sin1"]);
    for flag in ["--spread", "--sample"] {
        on_demo(&home, &format!("command run true -r web --dry-run {flag} datacentre")).exits(2).says("has the fact");
    }
}

#[test]
fn words_that_the_inventory_lacks_are_matched_against_certnames() {
    let home = Home::new();
    let expected = ["db001", "cache001", "cache002", "web001", "web002"].map(|name| format!("{name}.example.com"));
    assert_eq!(targets(&home, "-t 'DB001,cache00[12],web[001-002]'"), expected);
    assert_eq!(targets(&home, "-t nosuch"), ["nosuch"]);
    on_demo(&home, "command run true --dry-run -t 'zebra*'").exits(1).says("no active node");
}

#[test]
fn a_node_that_fails_before_its_health_check_halts_the_rollout_too() {
    let run = local_site().type_in("command run false -t all --batch 1 --health-check true --yes --format json");
    assert_eq!(outcomes(&run.exits(1).json()), ["failed", "skipped", "skipped"]);
}
