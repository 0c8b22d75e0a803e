//! Real Puppet is slow, so each test makes its runs count for several things.

use std::fs;

use serde_json::{Value, json};

use super::{names_in, new_node, only_value, project, run, set_up_nodes, shared_folder, until};
use crate::support::home::Home;
use crate::support::lab;

fn masterless() -> Home {
    project(&format!("[puppet]\nreport_timeout = 300\nmanifest = '{}'", lab::SITE_PP))
}

fn stored_report(value: &Value) -> Value {
    let query = format!("reports[certname, status, noop, transaction_uuid] {{ hash = {} }}", value["report_hash"]);
    let report = lab::query(lab::SCRATCH_PUPPETDB, &query).remove(0);
    assert_eq!(report["transaction_uuid"], value["transaction_uuid"]);
    report
}

#[test]
fn a_failed_canary_halts_the_run_and_later_recovers() {
    let home = masterless();
    let canary = new_node(11);
    let other = new_node(12);
    let broken = lab::node_folder(&canary).join("broken");
    fs::create_dir_all(&broken).unwrap();
    let result = run(&home, &format!("puppet run --canary 1 -t {canary},{other}")).exits(1).json();
    let failed = &result["items"][0]["value"];
    let skipped = &result["items"][1];
    assert_eq!(
        (&failed["puppet"], &failed["exit_code"], &skipped["outcome"]),
        (&json!("failed"), &json!(6), &json!("skipped"))
    );
    assert_eq!(stored_report(failed)["status"], "failed");
    assert!(!lab::node_folder(&other).exists() && !failed["stdout"].as_str().unwrap().contains("pupdeck-reply"));

    fs::remove_dir(broken).unwrap();
    let healed = only_value(&run(&home, &format!("puppet run -t {canary}")).exits(0));
    assert_eq!((&healed["puppet"], &healed["verdict"]), (&json!("unchanged"), &json!("recovered")));
}

#[test]
fn noop_drift_is_read_from_the_report() {
    let node = new_node(13);
    let value = only_value(&run(&masterless(), &format!("puppet run --noop --tags file -t {node}")).exits(0));
    assert_eq!(
        (&value["puppet"], &value["exit_code"], &value["verdict"]),
        (&json!("noop"), &json!(0), &json!("confirmed"))
    );
    assert!(stored_report(&value)["noop"] == true && !lab::node_folder(&node).join("motd").exists());
}

#[test]
fn a_disabled_node_refuses_puppet_apply_until_it_is_enabled() {
    let home = masterless();
    let node = new_node(14);
    run(&home, &format!("puppet disable --reason='-INC \"7\"' -t {node}")).exits(0);
    let refused = only_value(&run(&home, &format!("puppet run -t {node}")).exits(1));
    assert_eq!(refused["_error"]["msg"], "Puppet is disabled: -INC \"7\" (by root)");
    let state = lab::node_folder(&node).join("puppet-0/var/state");
    assert!(state.join("agent_disabled.lock").exists() && !lab::node_folder(&node).join("motd").exists());
    run(&home, &format!("puppet enable -t {node}")).exits(0);
    assert!(!state.join("agent_disabled.lock").exists());
}

#[test]
fn two_runs_never_overlap_and_one_without_a_report_halts_a_gated_rollout() {
    let node = new_node(15);
    let (_keep, folder) = shared_folder();
    let hold = format!("touch {folder}/began; until test -e {folder}/go; do sleep 0.2; done");
    fs::write(format!("{folder}/hold.pp"), format!("exec {{ '{hold}': provider => shell, timeout => 0 }}")).unwrap();
    let line = format!("puppet run --manifest {folder}/hold.pp -t {node}");
    std::thread::scope(|scope| {
        let first = scope.spawn(|| {
            let home = project("[puppet]\nreport_timeout = 1\nsettings = { reports = 'log' }");
            run(&home, &format!("{line},{} --batch 1 --require-confirmed", lab::spare(16)))
        });
        until("the first run begin", || names_in(&folder).contains(&"began".into()) || first.is_finished());
        let second = run(&project("[puppet]\nlock_timeout = 1"), &line);
        fs::write(format!("{folder}/go"), "").unwrap();
        assert_eq!(only_value(&second.exits(1))["_error"]["issue_code"], "PUPPET_BUSY");
        let items = first.join().unwrap().exits(1).json()["items"].take();
        let value = &items[0]["value"];
        let outcomes = [&items[0]["outcome"], &items[1]["outcome"]];
        assert_eq!((&value["puppet"], &value["verdict"]), (&json!("changed"), &json!("no report arrived")));
        assert_eq!(outcomes, ["ok", "skipped"]);
    });
}

#[test]
fn apply_ships_the_repository_without_its_history_or_keys_and_needs_no_puppetdb() {
    let home = Home::new();
    let node = new_node(17);
    let (_keep, tmp) = shared_folder();
    let list = format!("find {tmp} -type f >${{facts['node_root']}}/shipped");
    home.write("repo/manifests/site.pp", "node default { include lookup('classes') }");
    home.write("repo/hiera.yaml", "version: 5\nhierarchy: [{name: Node, path: 'nodes/%{trusted.certname}.yaml'}]");
    home.write(&format!("repo/data/nodes/{node}.yaml"), "classes: [profile]");
    home.write(
        "repo/site/profile/manifests/init.pp",
        format!("class profile {{ exec {{ \"{list}\": provider => shell }} }}"),
    );
    home.write("repo/environment.conf", "config_version = '/usr/bin/git rev-parse HEAD'\n");
    home.write("repo/.git/config", "");
    home.write("repo/keys/eyaml.pem", format!("-----BEGIN RSA PRIVATE KEY-----\n{}\n", "A".repeat(64)));
    let ended = run(&home, &format!("apply --control-repo repo --tmpdir {tmp} -t {node}")).exits(0);
    let value = only_value(&ended.says("private keys left out: keys/eyaml.pem"));
    assert_eq!((&value["puppet"], &value["report_hash"]), (&json!("changed"), &Value::Null));
    let shipped = fs::read_to_string(lab::node_folder(&node).join("shipped")).unwrap();
    assert!(shipped.contains("site.pp") && !shipped.contains(".git") && !shipped.contains("eyaml.pem"), "{shipped}");
    assert!(names_in(&tmp).is_empty());
}

#[test]
fn a_node_without_puppet_says_so() {
    let home = project("");
    home.write("repo/manifests/site.pp", "#\n".repeat(2 << 20));
    let line = format!("apply --control-repo repo -t {}:{}", lab::spare(18), lab::PORT_WITHOUT_PUPPET);
    assert_eq!(only_value(&run(&home, &line).exits(1))["_error"]["issue_code"], "PUPPET_MISSING");
}

#[test]
fn puppet_is_found_where_the_upstream_package_puts_it() {
    let home = project("[puppet]\nprogram = 'upstream-puppet'");
    let node = new_node(20);
    let (folder, opt) = shared_folder();
    let bin = folder.path().join("puppetlabs/bin");
    fs::create_dir_all(&bin).unwrap();
    std::os::unix::fs::symlink("/run/lab/bin/puppet", bin.join("upstream-puppet")).unwrap();
    let line = format!("puppet disable moving -t {node}");
    assert_eq!(only_value(&run(&home, &line).exits(1))["_error"]["issue_code"], "PUPPET_MISSING");
    set_up_nodes(&home, &format!("mount --bind {opt} /opt"));
    assert_eq!(only_value(&run(&home, &line).exits(0))["disabled"], true);
    assert!(lab::node_folder(&node).join("puppet-0/var/state/agent_disabled.lock").exists());
}

#[test]
fn a_run_takes_its_modules_from_the_puppet_environment_that_it_names() {
    let node = new_node(21);
    let (folder, code) = shared_folder();
    for environment in ["production", "staging"] {
        let manifests = folder.path().join(environment).join("modules/greeting/manifests");
        fs::create_dir_all(&manifests).unwrap();
        fs::write(manifests.join("init.pp"), format!("class greeting {{ notify {{ 'code of {environment}': }} }}"))
            .unwrap();
    }
    fs::write(folder.path().join("site.pp"), "include greeting").unwrap();
    let home = project(&format!("[puppet]\nreport_timeout = 0\nsettings = {{ environmentpath = '{code}' }}"));
    let line = format!("puppet run --manifest {code}/site.pp --puppet-environment staging -t {node}");
    let value = only_value(&run(&home, &line).exits(0));
    assert!(value["stdout"].as_str().unwrap().contains("code of staging"), "{value}");
}

/// With no Puppet Server in the plain lab, this shows only that the real agent takes the options and starts.
#[test]
fn without_a_manifest_the_agent_runs() {
    let home = project("[puppet.settings]\nserver = '127.0.0.1'\nserverport = 1\nkeylength = 2048\nmaxwaitforcert = 0");
    let result = run(&home, &format!("puppet run -t {}", new_node(19))).exits(1).json();
    let item = &result["items"][0];
    assert_eq!((&item["object"], &item["value"]["puppet"]), (&json!("puppet agent --test"), &json!("failed")));
    assert!(item["value"]["stderr"].as_str().unwrap().contains("127.0.0.1:1"), "{item}");
}
