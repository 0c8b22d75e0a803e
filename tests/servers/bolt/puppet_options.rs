//! A run's own options against `[puppet.settings]` and the node's puppet.conf, with real Puppet.

use std::fs;
use std::path::PathBuf;

use serde_json::json;

use super::{new_node, only_value, project, run, shared_folder, write_program};
use crate::support::home::Home;
use crate::support::lab;

/// A splayed run sleeps for up to a year, so the timeout shows one.
const SPLAY: &str = "splay = true\nsplaylimit = 1y";
const TIMEOUT: &str = "--timeout 600";

/// Adds `more` to the `[main]` section of each node's puppet.conf, where its settings then count. Gives the last
/// node's `confdir`.
pub(super) fn configure(nodes: &[(&str, &str)]) -> PathBuf {
    let names: Vec<&str> = nodes.iter().map(|(node, _)| *node).collect();
    // The lab's `puppet` makes a node's files when it is first started.
    run(&Home::new(), &format!("command run 'puppet --version' --run-as root -t {}", names.join(","))).exits(0);
    let mut confdir = PathBuf::new();
    for (node, more) in nodes {
        confdir = lab::node_folder(node).join("puppet-0");
        let path = confdir.join("puppet.conf");
        let usual = fs::read_to_string(&path).unwrap();
        let (main, sections) = more.split_at(more.find('[').unwrap_or(more.len()));
        // Of two equal settings, Puppet takes the first.
        fs::write(path, format!("[main]\n{main}\n{}{sections}\n", usual.replace("[main]\n", ""))).unwrap();
    }
    confdir
}

#[test]
fn the_runs_own_options_beat_the_settings() {
    let node = new_node(120);
    let (folder, code) = shared_folder();
    let manifest = format!(
        "file {{ \"{code}/wanted-${{environment}}\": content => '', tag => wanted }}\n\
         file {{ '{code}/other': content => '', tag => other }}"
    );
    fs::write(folder.path().join("site.pp"), manifest).unwrap();
    let home = project(
        "[puppet.settings]\nnoop = false\nno-noop = true\ntags = 'other'\nskip_tags = 'wanted'\nenvironment = 'wrong'\n\
         code = 'fail(wrong)'\nreport = false\nsplay = true\nsplaylimit = '1y'",
    );
    let flags = "--noop --tags wanted --puppet-environment production";
    let value =
        only_value(&run(&home, &format!("puppet run --manifest {code}/site.pp {flags} {TIMEOUT} -t {node}")).exits(0));
    let output = value["stdout"].as_str().unwrap();
    assert!(output.contains("wanted-production") && !output.contains("/other"), "{output}");
    assert_eq!(super::names_in(&code), ["site.pp"]);
    // With `report = false`, what is pending is still read, and still nothing is sent.
    assert_eq!((&value["puppet"], &value["verdict"]), (&json!("noop"), &json!("no report arrived")));
    let sent = lab::query(lab::SCRATCH_PUPPETDB, &format!("reports[hash] {{ certname = '{node}' }}"));
    assert!(sent.is_empty());
}

#[test]
fn a_noop_from_the_settings_holds_until_a_run_says_no_noop_which_survives_a_resume() {
    let node = new_node(121);
    configure(&[(&node, &format!("noop = true\n{SPLAY}"))]);
    let home = project(&format!("[puppet]\nreport_timeout = 0\nmanifest = '{}'\nsettings.noop = true", lab::SITE_PP));
    let motd = lab::node_folder(&node).join("motd");

    let ended = run(&home, &format!("task run pupdeck::puppet_run noop=false {TIMEOUT} -t {node}")).exits(0);
    assert_eq!(only_value(&ended.says("noop, from [puppet.settings]"))["puppet"], "noop");
    assert!(!motd.exists());

    // The canary has no Puppet, so the node's turn comes only when the run is resumed.
    let canary = format!("{}:{}", lab::spare(119), lab::PORT_WITHOUT_PUPPET);
    let halted = run(&home, &format!("puppet run --no-noop --canary 1 {TIMEOUT} -t {canary},{node}")).exits(1).json();
    assert!(!motd.exists());
    let resumed = run(&home, &format!("runs resume {}", halted["run_id"]));
    assert!(motd.exists(), "{resumed:?}");
}

#[test]
fn a_classifier_cannot_lead_a_run_out_of_the_environment_that_it_names() {
    let node = new_node(122);
    let (folder, code) = shared_folder();
    for environment in ["production", "staging"] {
        fs::create_dir(folder.path().join(environment)).unwrap();
    }
    write_program(folder.path().join("enc"), "echo 'environment: production'");
    let home = project(&format!(
        "[puppet]\nreport_timeout = 0\n\
         settings = {{ environmentpath = '{code}', node_terminus = 'exec', external_nodes = '{code}/enc' }}"
    ));
    let line = format!("puppet run --manifest {} --puppet-environment staging -t {node}", lab::SITE_PP);
    let value = only_value(&run(&home, &line).exits(1));
    assert!(value["stderr"].as_str().unwrap().contains("does not match agent specified environment"), "{value}");
    assert!(!lab::node_folder(&node).join("motd").exists());
}

/// The plain lab has no Puppet Server, so the agent is given a cached catalog.
#[test]
fn the_agent_takes_a_runs_noop_and_does_not_splay() {
    let node = new_node(123);
    let (folder, data) = shared_folder();
    let file = json!({"type": "File", "title": format!("{data}/made"), "parameters": {"content": ""}});
    let catalog = json!({"name": "operator", "environment": "production", "version": 1, "resources": [file]});
    fs::create_dir(folder.path().join("catalog")).unwrap();
    fs::write(folder.path().join("catalog/operator.json"), catalog.to_string()).unwrap();
    fs::copy(lab::CLIENT_CERT, folder.path().join("cert.pem")).unwrap();
    fs::copy(lab::CLIENT_KEY, folder.path().join("key.pem")).unwrap();
    let home = project(&format!(
        "[puppet]\nreport_timeout = 0\n[puppet.settings]\nnoop = false\nsplay = true\nsplaylimit = '1y'\n\
         server = '127.0.0.1'\nserverport = 1\ncertname = 'operator'\nhostcert = '{data}/cert.pem'\n\
         hostprivkey = '{data}/key.pem'\nuse_cached_catalog = true\nclient_datadir = '{data}'"
    ));
    let value = only_value(&run(&home, &format!("puppet run --noop {TIMEOUT} -t {node}")).exits(0));
    assert_eq!(value["puppet"], "noop", "{value}");
    assert!(!folder.path().join("made").exists());
}
