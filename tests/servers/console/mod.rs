//! The node list against real PuppetDB.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::support::lab;
use crate::support::terminal::{ENTER, ESC, TAB, Terminal};

#[test]
fn nodes_agrees_with_puppetdb_on_every_node() {
    let status = |node: &Value| match node["latest_report_status"].as_str() {
        None => "unreported".to_owned(),
        Some(status) if status != "failed" && node["latest_report_noop_pending"] == true => "noop".into(),
        Some(status) => status.into(),
    };
    let name = |node: &Value| node["certname"].as_str().unwrap().to_owned();
    let expected: BTreeMap<_, _> =
        lab::query(lab::PUPPETDB, "nodes {}").iter().map(|node| (name(node), json!(status(node)))).collect();
    let listed = lab::home(lab::PUPPETDB, "").run(&["nodes", "--format", "json"]).exits(0).json();
    let listed: BTreeMap<_, _> =
        listed.as_array().unwrap().iter().map(|node| (name(node), node["status"].clone())).collect();
    assert!(expected.len() > 100);
    assert_eq!(listed, expected);
}

#[test]
fn columns_details_and_inactive_nodes_are_asked_for_in_ways_that_puppetdb_accepts() {
    let columns = "os.name,\"dotted.key\",slashed/key,processors.models[0],root_password";
    let args = ["nodes", "--inactive", "--details", "--columns", columns, "--format", "json"];
    let nodes = lab::home(lab::PUPPETDB, "").run(&args).exits(0).json();
    let node = |name: &str| nodes.as_array().unwrap().iter().find(|node| node["certname"] == name).unwrap();
    let stored = lab::query(lab::PUPPETDB, "inventory[facts] { certname = \"app001.lab.test\" }").remove(0);
    let listed = &node("app001.lab.test")["facts"];
    let stored = &stored["facts"];
    assert_eq!(listed["os.name"], stored["os"]["name"]);
    assert_eq!(listed["\"dotted.key\""], stored["dotted.key"]);
    assert_eq!(listed["slashed/key"], stored["slashed/key"]);
    assert_eq!(listed["root_password"], "[masked]");
    assert!(
        node("queue003.lab.test")["deactivated"].is_string()
            && node("queue003.lab.test")["facts"]["os.name"].is_string()
    );
    let failures = lab::query(
        lab::PUPPETDB,
        "events[count()] { certname = \"db003.lab.test\" and latest_report? = true and status = \"failure\" }",
    );
    assert_eq!(node("db003.lab.test")["events"]["failed"], failures[0]["count"]);
}

#[test]
fn a_nodes_page_and_its_report_load() {
    let home = lab::home(lab::PUPPETDB, "");
    let mut terminal = Terminal::start(&home.command(&[]), 80, 24);
    terminal
        .sees("Overview")
        .send("2")
        .sees("CERTNAME")
        .send("/db003")
        .sees("1 of ")
        .send(ENTER)
        .send(ENTER)
        .sees("Facts");
    terminal.send(TAB).send("/os.family").sees("Debian").send(ESC).send(TAB).send(ENTER).sees("Report of db003");
    terminal.send("L").sees(" err ").send(TAB).sees("PROPERTY").send(TAB).sees("config_retrieval");
}

#[test]
fn a_refresh_follows_nodes_as_they_join_change_and_leave() {
    let home = lab::home(lab::SCRATCH_PUPPETDB, "[console]\nrefresh = 1\n[console.columns]\ndefault = [\"mood\"]\n");
    let team = format!("refresh{}", Timestamp::now().as_millisecond());
    let name = |node: &str| format!("{node}.{team}.test");
    let report_facts = |node: &str, team: &str, mood: &str| {
        lab::store_facts(&name(node), "production", &json!({"team": team, "mood": mood}));
    };
    let deactivate = |node: &str| {
        let later = Timestamp::now() + SignedDuration::from_secs(1);
        lab::submit("deactivate_node", 3, &json!({"certname": name(node), "producer_timestamp": later}));
    };
    report_facts("first", &team, "calm");
    let mut terminal = Terminal::start(&home.command(&["--fact", &format!("team={team}")]), 120, 24);
    terminal.sees("Overview").send("2").sees("first.").sees("calm");
    report_facts("first", &team, "cross");
    report_facts("second", &team, "new");
    terminal.sees("cross").sees("second.");
    report_facts("first", "elsewhere", "cross");
    terminal.no_longer_sees("first.").sees("second.");
    deactivate("second");
    deactivate("first");
    terminal.sees("No node is in this scope");
}

#[test]
fn switching_context_shows_the_other_site_and_its_rules() {
    let contexts = format!(
        "[contexts.other]\n[contexts.audit]\nread_only = true\ncolour = \"red\"\n[contexts.audit.puppetdb]\nserver_urls = [\"{}\"]\n",
        lab::PUPPETDB
    );
    let home = lab::home("http://127.0.0.1:9", &contexts);
    let mut terminal = Terminal::start(&home.command(&[]), 120, 24);
    terminal
        .sees("Overview")
        .send("2")
        .sees("127.0.0.1:9")
        .send("Caud")
        .send(ENTER)
        .sees("CERTNAME")
        .sees("read-only")
        .sees(" audit ");
}
