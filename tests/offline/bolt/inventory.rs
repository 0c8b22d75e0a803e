use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use super::column;
use crate::support::home::{Home, finish};

const INVENTORY: &str = "
config: {ssh: {user: everyone, port: 2200}}
groups:
  - name: web
    config: {ssh: {user: web, run-as: www}}
    features: [puppet-agent]
    targets:
      - web1.test
      - {name: front, uri: 'ssh://uri@10.0.0.2:2222', alias: [edge], config: {ssh: {user: own}}}
    groups:
      - name: canary
        config: {ssh: {user: canary}}
        targets: [{name: web3, config: {ssh: {host: 10.0.0.3}}}]
  - name: later
    config: {ssh: {user: later, host-key-check: no}}
    targets: [web1.test, edge, db1.test]
";

fn project(inventory: &str) -> Home {
    let home = Home::new();
    home.write("bolt-project.yaml", "name: site\n");
    home.write("inventory.yaml", inventory);
    home
}

fn show(home: &Home, flags: &str) -> Value {
    home.type_in(&format!("inventory show --format json {flags}")).exits(0).json()
}

#[test]
fn the_uri_beats_the_target_its_group_the_parent_and_later_siblings() {
    let targets = show(&project(INVENTORY), "");
    assert_eq!(column(&targets, "name"), ["web1.test", "front", "web3", "db1.test"]);
    assert_eq!(column(&targets, "user"), ["web", "uri", "canary", "later"]);
    let front = json!({
        "name": "front", "host": "10.0.0.2", "port": 2222, "user": "uri", "run_as": "www", "host_key_check": "off",
        "groups": ["web", "later", "all"], "features": ["puppet-agent"],
    });
    assert_eq!((&targets[1], &targets[2]["host"]), (&front, &json!("10.0.0.3")));
}

#[test]
fn a_project_saved_on_windows_reads_the_same() {
    let windows = |text: &str| format!("\u{feff}---\r\n{}", text.replace('\n', "  \r\n\r\n"));
    let home = Home::new();
    home.write("bolt-project.yaml", windows("name: site\ninventoryfile: hosts.yaml\n"));
    home.write("hosts.yaml", windows(INVENTORY));
    assert_eq!(show(&home, ""), show(&project(INVENTORY), ""));
}

#[test]
fn a_word_is_a_group_a_target_an_alias_a_glob_or_a_host() {
    let home = project(INVENTORY);
    home.write("list.txt", "\u{feff}# mine\r\nedge, WEB1.test\r\n\r\nfront\r\n");
    let cases = [
        ("canary,edge", vec!["web3", "front"]),
        ("'{DB,web}1.*'", vec!["web1.test", "db1.test"]),
        ("@list.txt", vec!["front", "web1.test"]),
        ("'other.test [::1]:22'", vec!["other.test", "[::1]:22"]),
    ];
    for (targets, names) in cases {
        assert_eq!(column(&show(&home, &format!("-t {targets}")), "name"), names);
    }
    assert_eq!(show(&home, "-t other.test")[0]["user"], "everyone");
    let piped = finish(home.command(&["inventory", "show", "-t", "-", "--format", "names"]), "canary\n");
    assert_eq!(piped.exits(0).stdout, "web3\n");
    home.type_in("inventory show -t 'mail*'").exits(1).says("matches nothing");
    home.type_in("inventory show -t 'a;b'").exits(2).says("is not a host name");
    assert!(!home.type_in("inventory show -t u:hunter2@web9").exits(2).stderr.contains("hunter2"));
}

#[test]
fn the_inventory_beats_flags_which_beat_the_files_and_each_names_its_source() {
    let home = project("targets: [{uri: a.test, config: {ssh: {user: listed, run-as: app}}}]");
    home.write(
        ".puppetlabs/etc/bolt/bolt-defaults.yaml",
        "inventory-config: {ssh: {user: usual, host-key-check: false}}",
    );
    home.write("bolt-project.yaml", "ssh: {user: ignored}");
    let confirmation =
        |flags: &str| home.type_in(&format!("command run true --dry-run --ssh-config /dev/null {flags}")).exits(0);
    let listed = confirmation("-t a.test -u flag").says("listed, as app (").says("inventory.yaml)");
    listed.says("NOT checked (").says("bolt-defaults.yaml)");
    confirmation("-t b.test -u flag").says("flag; host keys");
    confirmation("-t b.test").says("usual; host keys");
    home.write("bolt.yaml", "ssh: {user: older}");
    confirmation("-t b.test").says("older; host keys");
}

#[test]
fn what_is_unsupported_is_refused_by_name_only_where_it_is_needed() {
    let home = project(
        "groups:
  - {name: plain, targets: [a.test]}
  - {name: windows, targets: [w.test], config: {transport: winrm}}
  - {name: cloud, targets: [{_plugin: terraform, dir: .}]}
  - {name: vaulted, targets: [v.test], config: {ssh: {password: {_plugin: vault}}}}",
    );
    assert_eq!(column(&show(&home, "-t plain"), "name"), ["a.test"]);
    let refusals = [
        ("windows", "`winrm`"),
        ("docker://box", "`docker`"),
        ("cloud", "line 4, group cloud: the terraform plugin"),
        ("all", "the terraform plugin"),
    ];
    for (targets, cause) in refusals {
        home.type_in(&format!("inventory show -t {targets}")).exits(2).says(cause);
    }
    home.type_in("inventory show -t vaulted").exits(0);
    home.type_in("command run true -t vaulted --dry-run").exits(2).says("`ssh.password`").says("the plugin \"vault\"");
}

#[test]
fn the_environment_can_hold_the_inventory_and_its_values() {
    let home = project(INVENTORY);
    let mut command = home.command(&["inventory", "show", "--format", "json"]);
    let inventory = "{targets: [x.test], config: {ssh: {port: {_plugin: env_var, var: PORT}}}}";
    command.env("BOLT_INVENTORY", inventory).env("PORT", "2022");
    assert_eq!(finish(command, "").exits(0).json()[0]["port"], 2022);
}

#[test]
fn a_bad_inventory_names_its_fault() {
    let cases = [
        ("nodes: [a]", "line 1: `nodes` is version 1"),
        ("groups:\n  - targets: [a]", "line 2: a group has no `name`"),
        ("groups: [{name: a}, {name: a}]", "two groups called `a`"),
        ("groups: [{name: a, targets: [a]}]", "`a` names two different things"),
        ("targets: [{uri: a, alias: x}, {uri: b, alias: x}]", "the alias `x` means both a and b"),
        ("targets: [{name: db, uri: a}, {name: DB, uri: b}]", "`db` and `DB` differ only in letter case"),
        ("targets: [a]\nConfig: {}", "line 2: `Config` must be in lower case"),
        ("targets: [a]\nconfig: {ssh: {Run-As: app}}", "`Run-As` must be in lower case"),
        ("targets: [a]\nconfig: {ssh: {port: many}}", "`ssh.port` must be a port number"),
        (
            "targets: [a\n",
            "inventory.yaml, line 2: did not find expected ',' or ']' while parsing a flow sequence from line 1",
        ),
    ];
    for (inventory, cause) in cases {
        project(inventory).type_in("inventory show -t all").exits(2).says(cause);
    }
}

#[test]
fn a_project_setting_in_the_wrong_case_is_not_passed_over() {
    let home = project(INVENTORY);
    home.write("bolt.yaml", "SSH: {user: app}");
    home.type_in("inventory show").exits(2).says("bolt.yaml: `SSH` must be in lower case\nWrite it as `ssh`.");
}

#[test]
fn a_world_writable_project_is_refused() {
    let home = project(INVENTORY);
    std::fs::set_permissions(home.path(), std::fs::Permissions::from_mode(0o777)).unwrap();
    home.type_in("inventory show").exits(2).says("anyone can write to the Bolt project");
}

#[test]
fn rerun_reads_bolts_file_and_leaves_unknown_outcomes_out() {
    let home = project(INVENTORY);
    home.type_in("inventory show --rerun all").exits(2).says("no run to repeat");
    home.write(".rerun.json", include_str!("../../fixtures/bolt/rerun.json"));
    let names = |which: &str| column(&show(&home, &format!("--rerun {which}")), "host").join(" ");
    assert_eq!(names("failure"), "10.0.0.2 odd@name");
    assert_eq!((names("success"), names("unknown")), ("web1.test".into(), "db1.test".into()));
}

#[test]
fn folded_names_unfold_and_globs_keep_their_meaning() {
    let home = project(INVENTORY);
    let cases = [
        ("db[003,008].test,edge", vec!["db003.test", "db008.test", "front"]),
        ("db[009-011].test", vec!["db009.test", "db010.test", "db011.test"]),
        ("web[1,3]", vec!["web1", "web3"]),
        ("mail[1-2]", vec!["mail1", "mail2"]),
        ("web[0-9].test", vec!["web1.test"]),
        ("web[13]", vec!["web3"]),
    ];
    for (targets, names) in cases {
        assert_eq!(column(&show(&home, &format!("-t '{targets}'")), "name"), names);
    }
    home.type_in("inventory show -t 'db[003-001]'").exits(2).says("from low to high");
    for targets in ["a[00000-59999],b[00000-59999]", "a[00000000000000000000-18446744073709551615]"] {
        home.type_in(&format!("inventory show -t '{targets}'")).exits(2).says("more than 100,000 names");
    }
}

#[test]
fn a_word_that_the_inventory_lacks_is_pointed_out() {
    let home = project(INVENTORY);
    home.type_in("inventory show -t web,wbe").exits(0).says("inventory.yaml, so taken as a host name: wbe.");
    assert!(!home.type_in("inventory show -t web,edge").exits(0).stderr.contains("host name"));
    Home::new().type_in("inventory show -t web").exits(0).says("in no inventory, so taken as a host name: web.");
}

#[test]
fn the_first_releases_rerun_file_keeps_skipped_nodes_apart_from_failures() {
    let home = project(INVENTORY);
    let entry = |name, outcome| json!({"target": name, "status": "failure", "outcome": outcome, "literal": true});
    home.write(".rerun.json", json!([entry("a.test", "failed"), entry("b.test", "skipped")]).to_string());
    let names = |which: &str| column(&show(&home, &format!("--rerun {which}")), "name").join(" ");
    assert_eq!((names("failure"), names("skipped")), ("a.test".into(), "b.test".into()));
}
