//! What real Puppet prints and keeps, read back as changes, a status, a timeline and an incident's note.

use std::fs;

use serde_json::{Value, json};

use super::{new_node, only_value, project, run, set_up_nodes, shared_folder};
use crate::support::home::Home;
use crate::support::lab;

fn data(home: &Home, words: &[&str]) -> Value {
    home.run(&[words, &["--format", "json"]].concat()).exits(0).json()
}

#[test]
fn a_noops_changes_fold_across_nodes_and_the_timeline_has_the_real_run() {
    let (_folder, shared) = shared_folder();
    let manifest = r#"file { "${facts['node_root']}/motd": content => "I am ${trusted['certname']}\n" }"#;
    fs::write(format!("{shared}/site.pp"), manifest).unwrap();
    let home = project(&format!("[puppet]\nreport_timeout = 300\nmanifest = '{shared}/site.pp'"));
    let nodes = [new_node(171), new_node(172)];
    let targets = nodes.join(",");
    run(&home, &format!("puppet run -t {targets} --reason INC-1")).exits(0);
    for node in &nodes {
        fs::write(lab::node_folder(node).join("motd"), "edited\n").unwrap();
    }
    run(&home, &format!("puppet run --noop -t {targets}")).exits(0);
    let groups = data(&home, &["runs", "show", "2", "--changes"]);
    assert_eq!(groups[0]["nodes"], json!(nodes), "{groups}");
    let change = &groups[0]["changes"][0];
    assert_eq!(json!([change["resource"], change["status"]]), json!(["File[/run/lab/nodes/<node>/motd]", "noop"]));
    assert_eq!(change["diff"], json!(["@@ -1 +1 @@", "-edited", "+I am <node>"]));
    let chosen = format!("certname in {}", json!(nodes));
    let drift = data(&home, &["drift", "-q", &chosen]);
    assert_eq!((&drift[0]["resource"], &drift[0]["count"]), (&change["resource"], &json!(2)));
    assert_eq!(
        data(&home, &["drift", change["resource"].as_str().unwrap(), "-q", &chosen]).as_array().unwrap().len(),
        2
    );

    run(&home, &format!("puppet run -t {} --reason INC-1", nodes[0])).exits(0);
    let changes = data(&home, &["timeline", "--node", &nodes[0], "--kind", "changed"]);
    assert_eq!(changes[0]["property"], "content", "{changes}");
    assert_eq!(changes[0]["corrective"], Value::Null, "`puppet apply` does not say");
    let note = home.run(&["incident", "INC-1"]).exits(0).stdout;
    assert!(note.contains("## Run 3") && note.contains(changes[0]["report"].as_str().unwrap()), "{note}");
}

#[test]
fn status_finds_the_lock_and_the_schedule_and_the_flag_follows() {
    let home = project(&format!("[puppet]\nreport_timeout = 300\nmanifest = '{}'", lab::SITE_PP));
    let node = new_node(173);
    run(&home, &format!("puppet run -t {node}")).exits(0);
    run(&home, &format!("puppet disable INC-5 -t {node}")).exits(0);
    let flags = |home: &Home| data(home, &["node", &node])["flags"].clone();
    assert_eq!(flags(&home), json!(["disabled"]));

    let colleague = project("");
    assert_eq!(flags(&colleague), json!([]));
    let (_folder, shared) = shared_folder();
    fs::write(format!("{shared}/a"), "0 * * * * root puppet apply\n").unwrap();
    set_up_nodes(&colleague, &format!("mkdir -p /etc/cron.d && mount --bind {shared} /etc/cron.d"));
    let status = only_value(&run(&colleague, &format!("puppet status -t {node}")).exits(0));
    assert_eq!(
        json!([status["disabled_by"], status["running"], status["last_status"]]),
        json!(["root", false, "changed"])
    );
    assert!(status["schedules"].as_array().unwrap().contains(&"/etc/cron.d/a".into()), "{status}");
    assert!(
        ["disabled_since", "last_run", "disk_percent", "clock_ahead_seconds"].iter().all(|key| !status[key].is_null()),
        "{status}"
    );
    assert_eq!(flags(&colleague), json!(["disabled"]));
    run(&home, &format!("puppet enable -t {node}")).exits(0);
    assert_eq!(flags(&home), json!([]));
}

#[test]
fn a_short_name_is_completed_only_where_it_leads_to_no_host() {
    let home = lab::home(lab::PUPPETDB, "");
    let target = |flags: &str| {
        run(&home, &format!("command run whichnode -t web001 {flags}")).exits(0).json()["items"][0].take()
    };
    assert_eq!(target("")["target"], "web001.lab.test");
    home.write("config", "Host web001\n  HostName db001.lab.test\nHost *\nInclude /etc/ssh/ssh_config\n");
    let aliased = target("--ssh-config config");
    assert!(
        aliased["target"] == "web001" && aliased["value"]["stdout"].as_str().unwrap().starts_with("db001"),
        "{aliased}"
    );
}
