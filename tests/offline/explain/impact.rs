//! Previews with no Puppet on this machine, stored expectations, and the demo's incident.

use std::path::Path;

use pupdeck::impact::{Expectation, PendingChange};
use serde_json::{Value, json};

use super::site::{DB, Site, WEB};
use crate::support::console::Console;
use crate::support::home::{Ended, Home, commit_all};
use crate::support::terminal::{ENTER, ESC};

const EXPECTATION: &str = include_str!("../../fixtures/expectation-1.json");
const HIERA: &str = "version: 5\nhierarchy: [{name: All, paths: ['%{facts.role}.yaml', common.yaml]}]";

fn committed(files: &[(&str, &str)]) -> Site {
    let site = Site::new().with(&[("hiera.yaml", HIERA)]).with(files);
    commit_all(&site.repo());
    site
}

fn impact(site: &Site, more: &[&str]) -> Ended {
    site.run(&[&["--allow-stale-targets", "impact"], more].concat())
}

fn in_demo(home: &Home, words: &[&str]) -> Ended {
    home.run(&[&["--demo", "--demo-nodes", "40", "--format", "json"], words].concat())
}

#[test]
fn with_no_puppet_it_shows_the_changed_values_and_says_that_no_more_is_known() {
    let site = committed(&[("data/web.yaml", "port: 80\napi_password: first-secret")]);
    let site = site.with(&[("data/web.yaml", "port: 81\napi_password: second-secret")]);
    let ended = impact(&site, &["--format", "json"]).exits(0);
    let preview = ended.json();
    let group = &preview["groups"][0];
    assert_eq!((&group["nodes"], &group["compiled"], &preview["unchanged"]), (&json!([WEB]), &json!(0), &json!([DB])));
    let port = group["changes"].as_array().unwrap().iter().find(|change| change["resource"] == "Hiera[port]").unwrap();
    assert_eq!(port["parameters"], json!({"value": {"old": 80, "new": 81}}));
    assert!(group["unknown"].as_str().unwrap().contains("only Hiera values"));
    assert!(ended.stderr.contains("Puppet is not installed"), "{}", ended.stderr);
    assert!(!ended.stdout.contains("-secret"), "{}", ended.stdout);
    impact(&site, &["--save", "expected.json"]).exits(2).says("needs compiled catalogs");
    impact(&site, &["--from", "no-such-branch"]).exits(2).says("no-such-branch");
}

#[test]
fn a_document_reaches_no_node_unless_the_code_names_it() {
    for (code, list) in [("notice(1)", "unchanged"), ("notice(file('/etc/code/docs/motd'))", "unknown")] {
        let site = committed(&[("manifests/site.pp", code), ("docs/motd", "old")]).with(&[("docs/motd", "new")]);
        assert_eq!(impact(&site, &["--format", "json"]).exits(0).json()[list], json!([DB, WEB]), "{code}");
    }
}

#[test]
fn a_confined_account_cannot_read_the_history() {
    let site = committed(&[("data/common.yaml", "port: 80")]);
    let repo = site.repo().display().to_string();
    site.home.write_settings(&format!("[classify]\ncontrol_repo = '{repo}'"));
    let mut command = site.home.command(&["--confined", "--demo"]);
    command.env("SSH_ORIGINAL_COMMAND", "impact");
    crate::support::home::finish(command, "").exits(3).says("confined");
}

#[test]
fn an_expectation_of_version_1_opens_however_it_was_saved_and_a_newer_one_is_refused() {
    let home = Home::new();
    let read = |text: &str| Expectation::read(Path::new(&home.write("expected.json", text)));
    for text in [EXPECTATION.to_owned(), format!("\u{feff}{}", EXPECTATION.replace('\n', "\r\n"))] {
        let expectation = read(&text).unwrap();
        let allows = |resource, new: &str| {
            let (old, new) = (&json!("2.15.0"), &json!(new));
            expectation
                .allows("APP001.example.com", &PendingChange { resource, property: "ensure", old, new, message: "" })
        };
        assert_eq!(expectation.groups.len(), 6);
        assert!(allows("Package[puppet-code]", "2.15.1"));
        assert!(!allows("Package[puppet-code]", "2.16.0") && !allows("Package[other]", "2.15.1"));
    }
    let refusal = |text: &str| read(text).err().unwrap().cause;
    assert!(refusal(&EXPECTATION.replace("\"version\":1", "\"version\":2")).contains("newer"));
    assert!(refusal(&EXPECTATION[..100]).contains("is no expectation"));
}

#[test]
fn the_demos_rollout_stops_at_drift_and_its_failure_names_a_commit() {
    let home = Home::new();
    in_demo(&home, &["impact", "--save", "expected.json"]).exits(0).says("simulates");
    let run = in_demo(&home, &["puppet", "run", "--expect", "expected.json", "--yes"]).exits(1).json();
    let with = |test: fn(&Value) -> bool| run["items"].as_array().unwrap().iter().filter(|item| test(item)).count();
    assert!(with(|item| item["outcome"] == "ok") > 0 && with(|item| item["value"]["unpredicted"].is_array()) > 0);

    let found = &in_demo(&home, &["failures"]).exits(0).json()[0]["commits"];
    assert_eq!((&found["last_good"], &found["first_bad"]), (&json!("2.14.0"), &json!("2.15.0")));
    let touches: Value = found["commits"].as_array().unwrap().iter().map(|commit| commit["touches"].clone()).collect();
    assert_eq!(touches, json!(["the failing resource's file", "the node's data", null]));
}

#[test]
fn the_console_leads_from_a_node_to_its_commits_and_from_a_preview_to_its_run() {
    let home = Home::new();
    let mut console = Console::start(&home, &["--demo", "--demo-nodes", "40"], 80, 24);
    console.sees("Overview").palette("app005").sees("Commits: 2.14.0 → 2.15.0");
    console.send("H").sees("Run an exporter for each role").send(ESC);
    console.palette("impact").sees("39 nodes change, in 6 ways").sees("+  port: 9110");
    console.send("a").sees("Canary").send(ENTER).sees("canary 6, then the rest").sees("noop first");
}
