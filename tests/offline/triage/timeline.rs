//! The timeline, on the demo's week.

use serde_json::{Value, json};

use crate::support::console::Console;
use crate::support::home::Home;
use crate::support::terminal::ENTER;

fn timeline(home: &Home, flags: &str) -> Vec<Value> {
    let ended = home.type_in(&format!("timeline --format json {flags}")).exits(0).says("reports reach back to");
    ended.json().as_array().unwrap().clone()
}

#[test]
fn a_nodes_week_has_its_failure_its_code_and_its_changes() {
    let rows = timeline(&Home::new(), "--demo --demo-nodes 40 --node web004");
    let of_kind =
        |kind: &str| rows.iter().find(|row| row["kind"] == kind).unwrap_or_else(|| panic!("{kind}: {rows:?}"));
    assert_eq!(rows[0]["kind"], "failed");
    assert!(rows[0]["subject"] == "Service[web-exporter]" && rows[0]["times"].as_u64() > Some(1));
    assert_eq!(json!([of_kind("code")["old_value"], of_kind("code")["new_value"]]), json!(["2.14.0", "2.15.0"]));
    assert_eq!(of_kind("changed")["subject"], "Package[puppet-code]");
    assert!(rows.is_sorted_by(|a, b| a["time"].as_str().unwrap()[..19] >= b["time"].as_str().unwrap()[..19]));
}

#[test]
fn equal_changes_fold_and_a_failure_ends() {
    let home = Home::new();
    let rows = timeline(&home, "--demo --demo-nodes 40 --since 7d");
    let flapping: Vec<&Value> =
        rows.iter().filter(|row| row["subject"] == "File[/etc/monitoring/agent.yaml]").collect();
    assert!(flapping.len() < 5 && flapping[0]["count"] == 2 && flapping[0]["corrective"] == true, "{flapping:?}");
    assert!(flapping[0]["diff"].as_str().unwrap().contains("+  interval: 15s"));
    let outage =
        rows.iter().find(|row| row["message"].as_str().is_some_and(|text| text.contains("timed out"))).unwrap();
    let recovery = rows.iter().find(|row| row["kind"] == "recovered").unwrap();
    assert!(outage["count"].as_u64() > Some(5) && outage["nodes"] == recovery["nodes"]);
    assert!(timeline(&home, "--demo --demo-nodes 40 --since 1y --kind boot").iter().any(|row| row["kind"] == "boot"));
}

/// Writes an export of one node.
fn export(home: &Home, name: &str, certname: &str, time: &str, kernel: &str, class: &str) {
    let node = json!({"certname": certname, "environment": "production", "producer_timestamp": time});
    let with = |more: Value| {
        Value::Object(node.as_object().unwrap().clone().into_iter().chain(more.as_object().unwrap().clone()).collect())
    };
    let resource = json!({"type": "Class", "title": class, "tags": [], "exported": false, "parameters": {}});
    let mut archive = tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), Default::default()));
    for (path, content) in [
        ("export-metadata.json", json!({"timestamp": time, "command_versions": {}})),
        ("facts/a.json", with(json!({"values": {"kernelrelease": kernel, "uptime": time}}))),
        ("catalogs/a.json", with(json!({"version": "1", "resources": [resource], "edges": []}))),
    ] {
        let mut header = tar::Header::new_gnu();
        header.set_size(content.to_string().len() as u64);
        archive.append_data(&mut header, path, content.to_string().as_bytes()).unwrap();
    }
    home.write(name, archive.into_inner().unwrap().finish().unwrap());
}

#[test]
fn an_earlier_snapshot_adds_facts_and_classes() {
    let home = Home::new();
    export(&home, "monday", "a.test", "2026-03-02T08:00:00Z", "6.1", "Ntp");
    export(&home, "friday", "a.test", "2026-03-06T08:00:00Z", "6.2", "Chrony");
    let rows = home.type_in("--snapshot friday timeline --earlier monday --format json").exits(0).json();
    let told = Vec::from_iter(rows.as_array().unwrap().iter().map(|row| row["what"].as_str().unwrap().to_lowercase()));
    assert_eq!(told, ["chrony absent → present", "ntp present → absent", "kernelrelease 6.1 → 6.2"]);
    home.type_in("--snapshot monday timeline --earlier friday").exits(2).says("is later than");
}

#[test]
fn a_nodes_page_opens_on_its_timeline_with_pupdecks_own_runs() {
    let home = Home::new();
    let mut console = Console::start(&home, &["--demo", "--demo-nodes", "40"], 80, 24);
    console
        .sees("39 nodes")
        .send(":web004")
        .sees("web004.example.com")
        .send(ENTER)
        .sees("failed ×")
        .sees("2.14.0 → 2.15.0");
    console.send("\t\t\t").sees("/etc/motd").send("\t").sees("profile::base").send("\t");
    console.send("r").sees("Canary").send("uptime\tINC-9").send(ENTER).sees("y yes").send("y").sees("1/1");
    console.send("1").sees("(INC-9): command run uptime").palette("timeline").sees("reach back to").sees("(INC-9)");
}

#[test]
fn a_snapshot_has_only_the_runs_on_its_nodes_up_to_its_time() {
    let home = Home::new();
    home.type_in("command run true -t localhost --yes").exits(0);
    let later = (jiff::Timestamp::now() + jiff::SignedDuration::from_secs(2)).to_string();
    for (certname, time, runs) in
        [("localhost", &*later, 1), ("a.test", &later, 0), ("localhost", "2026-03-02T08:00:00Z", 0)]
    {
        export(&home, "fleet", certname, time, "6.1", "Ntp");
        let rows = home.type_in("--snapshot fleet timeline --kind run --format json").exits(0).json();
        assert_eq!(rows.as_array().unwrap().len(), runs, "{certname} at {time}");
    }
}
