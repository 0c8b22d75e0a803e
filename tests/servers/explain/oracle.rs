//! The real `puppet lookup`. It takes seconds to start, so one call answers many keys.

use std::process::Command;

use serde_json::{Map, Value, json};

use super::site::{Site, WEB, web_facts};
use crate::support::home::{Ended, finish};
use crate::support::lab;

/// Looks up a hash of aliases of `keys`, which the global layer holds. An alias of a missing key is an empty string.
pub fn puppet_lookup(site: &Site, keys: &[String]) -> Ended {
    // Facter probes cloud metadata addresses wherever it has a route.
    lab::require();
    let aliases: Map<_, _> = keys.iter().map(|key| (key.clone(), format!("%{{alias('{key}')}}").into())).collect();
    site.home.write("global/data/common.json", json!({"batch": aliases}).to_string());
    site.home
        .write("global/hiera.yaml", "{version: 5, hierarchy: [{name: A, data_hash: json_data, path: common.json}]}");
    site.home.write("facts.json", web_facts().to_string());
    let mut command = Command::new("/usr/bin/puppet");
    command.current_dir(site.home.path()).env("LANG", "C.UTF-8");
    command.args([
        "lookup",
        "batch",
        "--node",
        WEB,
        "--facts",
        "facts.json",
        "--facts_terminus",
        "memory",
        "--render-as",
        "json",
    ]);
    for (flag, folder) in
        [("--confdir", "global"), ("--codedir", "code"), ("--vardir", "var"), ("--environmentpath", "")]
    {
        command.arg(flag).arg(site.home.path().join(folder));
    }
    finish(command, "")
}

/// Compares as text, since the order of a hash's keys matters too. Returns the keys that pupdeck refused.
pub fn assert_agreement(site: &Site, keys: impl IntoIterator<Item = String>) -> Vec<String> {
    let classifier = site.classifier().unwrap();
    let node = site.subject(WEB);
    let mut ours = Map::new();
    let mut refused = Vec::new();
    for key in keys {
        match classifier.lookup(&node, &key, None) {
            Ok(answer) => _ = ours.insert(key, answer.value.unwrap_or(json!(""))),
            Err(_) => refused.push(key),
        }
    }
    let theirs = puppet_lookup(site, &ours.keys().cloned().collect::<Vec<_>>()).exits(0).json();
    let differing = ours.iter().map(|(key, value)| (key, value.to_string(), theirs[key].to_string()));
    let differing: Vec<_> = differing.filter(|(_, ours, theirs)| ours != theirs).collect();
    assert!(differing.is_empty(), "key, pupdeck's value, Puppet's value: {differing:#?}");
    refused
}

#[test]
fn every_key_of_the_fixture_is_as_puppet_has_it() {
    let site = Site::new().with_fixture();
    let keys = site.classifier().unwrap().lookup_all(&site.subject(WEB)).unwrap().into_iter().map(|(key, _)| key);
    let more = ["ntp::service", "ntp::driftfile", "ntp::absent", "users.\"jo.smith\".groups.1", "ports.9", "nothing.a"];
    let keys = keys.filter(|key| !key.contains('%')).chain(more.map(String::from));
    assert_eq!(assert_agreement(&site, keys), [""; 0]);
}

#[test]
fn puppet_refuses_what_pupdeck_refuses() {
    for (data, complaint) in [
        ("key: \"%{lookup('key')}\"", "Recursive lookup"),
        ("key: 1\nsince: 2024-05-01", "Date"),
        ("key:\n  - ::apache", "Symbol"),
    ] {
        let site = Site::new().with_data(data);
        site.lookup("key", &[]).exits(2);
        let ended = puppet_lookup(&site, &["key".into()]).exits(1);
        // Puppet 8 warns that the lab has no address.
        let is_silent = ended.stderr.lines().all(|line| line.contains("serverip"));
        assert!(is_silent || ended.stderr.contains(complaint), "{ended:?}");
    }
}

#[test]
fn node_blocks_and_includes_give_the_classes_that_puppet_applies() {
    lab::require();
    let manifest = r#"
        class a {} class b inherits a {} class c { contain d } class d {} class role::web { require c } class unused {}
        $role_name = $facts['role']
        node /^db/ { include unused }
        node /^web\d+/ { include b, "role::${role_name}"  lookup('classes', Array, 'unique').include }
        node /example/, default { include unused }
        class listed {}
    "#;
    let site = Site::new().with_data("classes: [listed]").with(&[("manifests/site.pp", manifest)]);
    let mut command = Command::new("/usr/bin/puppet");
    command.env("FACTER_role", "web").args(["apply", "--certname", WEB, "--write-catalog-summary"]);
    for (flag, folder) in
        [("--confdir", "conf"), ("--vardir", "var"), ("--publicdir", "var"), ("--environmentpath", "")]
    {
        command.arg(flag).arg(site.home.path().join(folder));
    }
    command.arg(site.repo().join("manifests/site.pp"));
    finish(command, "").exits(0);
    let listed = std::fs::read_to_string(site.home.path().join("var/state/classes.txt")).unwrap();
    let mut applied: Vec<_> =
        listed.lines().filter(|class| *class != "settings" && !class.contains("regexp")).collect();
    applied.sort_unstable();
    let rows: Value = site.run(&["classes", "--node", WEB, "--format", "json"]).exits(0).json();
    assert_eq!(rows[0]["intended"], json!(applied));
}
