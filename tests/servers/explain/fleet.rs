//! The queries behind `lookup`, `classes` and `terraform check`, on a real PuppetDB.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use super::site::facts_payload;
use crate::support::lab;
use crate::support::terminal::Terminal;

const REFRESH: &str = "\x12";

#[test]
fn classes_and_lookups_follow_each_nodes_stored_facts() {
    let home = lab::home(lab::PUPPETDB, "classify.control_repo = '~/code'");
    home.write(
        "code/hiera.yaml",
        "version: 5\nhierarchy: [{name: A, paths: ['%{facts.os.family}.yaml', common.yaml]}]",
    );
    home.write(
        "code/data/common.yaml",
        "classes: ['role::%{trusted.extensions.pp_role}']\nwhere: '%{environment} %{::datacenter}'",
    );
    home.write("code/data/RedHat.yaml", "classes: ['dc::%{facts.datacenter}']");

    let facts =
        lab::query(lab::PUPPETDB, "inventory[certname, environment, facts.role, facts.os.family, facts.datacenter] {}");
    let applied = lab::query(lab::PUPPETDB, r#"resources[certname, title] { type = "Class" }"#);
    let rows = home.run(&["classes", "--format", "json"]).exits(0).json();
    assert_eq!(rows.as_array().unwrap().len(), facts.len());
    let text = |row: &Value, key: &str| row[key].as_str().unwrap().to_lowercase();
    for node in &facts {
        let row = rows.as_array().unwrap().iter().find(|row| row["certname"] == node["certname"]).unwrap();
        let datacenter =
            (node["facts.os.family"] == "RedHat").then(|| format!("dc::{}", text(node, "facts.datacenter")));
        let intended: Vec<_> = datacenter.into_iter().chain([format!("role::{}", text(node, "facts.role"))]).collect();
        let mut classes: Vec<_> =
            applied.iter().filter(|it| it["certname"] == node["certname"]).map(|it| text(it, "title")).collect();
        classes.sort();
        assert_eq!(json!([row["intended"], row["applied"]]), json!([intended, classes]));
    }
    let node = &facts[0];
    let value = home.run(&["lookup", "where", "--node", &text(node, "certname")]).exits(0).stdout;
    assert_eq!(value, format!("{} {}\n", text(node, "environment"), text(node, "facts.datacenter")));
}

#[test]
fn the_refresh_key_runs_a_classifier_program_again_and_the_timer_does_not() {
    let settings = "console.refresh = 1\nclassify.control_repo = '~/code'\nclassify.external.command = ['~/enc']";
    let home = lab::home(lab::PUPPETDB, settings);
    std::fs::set_permissions(home.write("enc", "#!/bin/sh\ncat verdict\n"), PermissionsExt::from_mode(0o755)).unwrap();
    home.write("code/hiera.yaml", "version: 5");
    let edit = |version: &str| {
        home.write("verdict", format!("classes: [enc_{version}]"));
        home.write("code/data/common.yaml", format!("classes: [file_{version}]"));
    };
    edit("one");
    let scope = format!("certname = {}", lab::query(lab::PUPPETDB, "inventory[certname] { limit 1 }")[0]["certname"]);
    let mut terminal = Terminal::start(&home.command(&["-q", &scope]), 120, 35);
    terminal.sees("Overview").palette("classification").sees("enc_one file_one");
    edit("two");
    terminal.sees("enc_one file_two").send(REFRESH).sees("enc_two file_two");
}

#[test]
fn machines_match_by_the_cloud_facts_that_puppetdb_stores() {
    for (name, facts) in [
        ("aws", r#""ec2_metadata": {"instance-id": "i-0aaa"}"#),
        ("gce", r#""gce": {"instance": {"id": 9007199254740993123}}"#),
        ("none", r#""a": 1"#),
    ] {
        let facts = serde_json::from_str(&format!(r#"{{"role": "terraform-test", {facts}}}"#)).unwrap();
        let mut payload = facts_payload(&format!("{name}.terraform.test"), &facts);
        payload["producer_timestamp"] = json!(jiff::Timestamp::now());
        lab::submit("replace_facts", 5, &payload);
    }
    let state = super::site::fixture("terraform.tfstate");
    let args = ["terraform", "check", state.to_str().unwrap(), "-r", "terraform-test", "--format", "json"];
    let result = lab::home(lab::SCRATCH_PUPPETDB, "").run(&args).exits(1).json();
    assert_eq!(result["matched"], json!(["aws.terraform.test", "gce.terraform.test"]));
    assert_eq!(result["orphaned"], json!(["none.terraform.test"]));
}
