use std::io::{Read, Write};
use std::net::TcpListener;

use serde_json::{Value, json};

use super::{DEMO, column};
use crate::support::home::{Ended, Home};

fn in_demo(home: &Home, line: &str) -> Ended {
    home.type_in(&format!("{line} {}", DEMO.join(" ")))
}

fn snapshot(home: &Home) {
    in_demo(home, "snapshot save fleet.db").exits(0);
}

#[test]
fn a_run_needs_exactly_one_way_to_choose_targets() {
    let home = Home::new();
    in_demo(&home, "puppet run --yes").exits(2).says("no targets were chosen");
    in_demo(&home, "puppet run --yes -r web -t web001.example.com").exits(2).says("cannot be combined");
    in_demo(&home, "puppet run --yes -r nothing").exits(1).says("nothing matched");
    in_demo(&home, "puppet run --yes -t ''").exits(1).says("nothing matched");
}

#[test]
fn inactive_nodes_are_never_targets_and_the_demo_reads_no_bolt_files() {
    let home = Home::new();
    home.write("bolt-project.yaml", "[not a project");
    let query = r#"nodes[certname] { node_state = "any" and certname ~ "^queue00[23]" }"#;
    let targets = in_demo(&home, &format!("inventory show --format json -q '{query}'")).exits(0).json();
    assert_eq!(column(&targets, "name"), ["queue002.example.com"]);
}

#[test]
fn a_stream_that_is_cut_never_gives_a_shorter_list() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", server.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut client in server.incoming().flatten() {
            let rows = r#"[{"certname": "a.test"}, {"certname": "b.test"}"#;
            let _ = client.read(&mut [0; 4096]);
            let head = format!("Content-Type: application/json\r\nConnection: close\r\nContent-Length: {}", rows.len());
            let _ = write!(client, "HTTP/1.1 200 OK\r\n{head}\r\n\r\n{rows}");
            let _ = client.read_to_end(&mut Vec::new());
        }
    });
    let home = Home::new();
    home.write("hosts.yaml", "groups: [{name: found, targets: [c.test, {_plugin: puppetdb, query: 'nodes {}'}]}]");
    let dry_run = |selection| {
        home.type_in(&format!(
            "command run true --dry-run --ssh-config /dev/null -i hosts.yaml --url {url} {selection}"
        ))
    };
    for selection in ["-r web", "-t found", "-t '*.test'"] {
        assert_eq!(dry_run(selection).exits(1).stdout, "");
    }
    dry_run("-t c.test").exits(0).says("a group's targets are not known");
}

#[test]
fn a_snapshot_gives_targets_only_when_allowed() {
    let home = Home::new();
    snapshot(&home);
    let line = "command run true -r db --dry-run --ssh-config /dev/null --snapshot fleet.db";
    home.type_in(line).exits(3).says("--allow-stale-targets");
    home.type_in(&format!("{line} --allow-stale-targets")).exits(0).says("from a snapshot taken");
}

#[test]
fn the_puppetdb_plugin_maps_facts_onto_targets() {
    let home = Home::new();
    snapshot(&home);
    home.write(
        "hosts.yaml",
        r#"groups:
  - name: pair
    config: {ssh: {port: 2222}}
    targets:
      - _plugin: puppetdb
        query: 'inventory[certname] { certname ~ "^db00[12]" }'
        target_mapping: {name: certname, uri: facts.networking.ip, config: {ssh: {user: facts.role, run-as: facts.absent}}}"#,
    );
    let targets =
        home.type_in("inventory show -t pair -i hosts.yaml --snapshot fleet.db --format json").exits(0).json();
    let query = r#"inventory[certname, facts.networking.ip] { certname ~ "^db00[12]" order by certname }"#;
    let facts = home.type_in(&format!("query '{query}' --snapshot fleet.db --format json")).exits(0).json();
    assert_eq!(column(&targets, "name"), ["db001.example.com", "db002.example.com"]);
    assert_eq!(column(&targets, "host"), column(&facts, "facts.networking.ip"));
    assert_eq!((&targets[0]["user"], &targets[0]["run_as"]), (&"db".into(), &Value::Null));
}

#[test]
fn a_target_has_its_settings_in_any_letter_case() {
    let home = Home::new();
    snapshot(&home);
    home.write(
        "hosts.yaml",
        "groups:
  - {name: a, targets: [{uri: DB001.Example.com, config: {ssh: {user: own}}}]}
  - {name: b, targets: [db001.EXAMPLE.com], config: {ssh: {run-as: app}}}
  - {name: c, targets: [{_plugin: puppetdb, query: 'nodes {}', target_mapping: {name: facts.clientcert}}]}",
    );
    for selection in ["-t b", r#"-q 'certname = "db001.example.com"'"#] {
        let line = format!("inventory show {selection} -i hosts.yaml --snapshot fleet.db --format json");
        let target = home.type_in(&line).exits(0).json()[0].take();
        let expected = json!(["own", "app", ["a", "b", "c", "all"]]);
        assert_eq!(json!([target["user"], target["run_as"], target["groups"]]), expected, "{selection}");
    }
}

#[test]
fn a_puppet_run_in_the_demo_is_confirmed_by_its_report() {
    let line = "puppet run --yes --format json -t web001.example.com,db004.example.com";
    let run = in_demo(&Home::new(), line).exits(1).json();
    let value = |name: &str| {
        run["items"].as_array().unwrap().iter().find(|item| item["target"] == name).unwrap()["value"].clone()
    };
    let healthy = value("web001.example.com");
    let broken = value("db004.example.com");
    assert_eq!((&healthy["verdict"], &broken["verdict"]), (&"confirmed".into(), &"still failing".into()));
    assert_eq!((&broken["puppet"], broken["report_hash"].as_str().unwrap().len()), (&"failed".into(), 40));
}

#[test]
fn puppet_options_that_would_widen_a_run_are_refused() {
    let home = Home::new();
    in_demo(&home, "puppet run -r web --yes --tags ''").exits(2).says("is not a tag");
    in_demo(&home, "puppet run -r web --yes --manifest ''").exits(2).says("is not a manifest");
    in_demo(&home, "puppet disable -r web --yes").exits(2).says("needs a reason");
}
