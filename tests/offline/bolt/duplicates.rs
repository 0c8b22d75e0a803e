//! One host under two names, as the real OpenSSH sees them, and which words were groups.

use crate::support::home::{Ended, Home};

const INVENTORY: &str = "
groups:
  - name: web
    targets:
      - {name: front, uri: web1.test, config: {ssh: {run-as: www}}}
      - web2.test
  - name: admin
    targets:
      - {name: as-app, uri: app.test, config: {ssh: {run-as: app}}}
      - {name: as-root, uri: app.test, config: {ssh: {run-as: root}}}
";

fn dry_run(targets: &str) -> Ended {
    let home = Home::new();
    home.write("bolt-project.yaml", "name: site\n");
    home.write("inventory.yaml", INVENTORY);
    home.write(
        "ssh_config",
        "Host short\n HostName h.test\nHost hidden\n HostName h.test\n ProxyJump gate.test\nHost *\n User ada\n",
    );
    home.type_in(&format!("command run true --dry-run --format csv --ssh-config ssh_config -t {targets}")).exits(0)
}

fn names(ended: &Ended) -> Vec<&str> {
    ended.stdout.lines().skip(1).filter_map(|row| row.split(',').next()).collect()
}

#[test]
fn the_same_user_host_port_and_route_run_once() {
    let ended = dry_run("h.test,ssh://h.test:22,ada@H.test,short").says("runs once: ssh://h.test:22 is h.test; ");
    assert_eq!(names(&ended), ["h.test"]);
}

#[test]
fn another_user_port_or_route_is_another_target() {
    assert_eq!(
        names(&dry_run("h.test,bob@h.test,h.test:2222,hidden")),
        ["h.test", "bob@h.test", "h.test:2222", "hidden"]
    );
}

#[test]
fn a_certname_folds_into_the_inventorys_target_with_its_settings() {
    assert_eq!(names(&dry_run("web1.test,front").says("web1.test is front").says("as www")), ["front"]);
}

#[test]
fn what_the_inventory_defines_twice_runs_twice_with_a_warning() {
    let ended = dry_run("admin,app.test")
        .says("defines the same host more than once, and it runs for each: as-app and as-root");
    assert_eq!(names(&ended), ["as-app", "as-root"]);
}

#[test]
fn the_summary_says_which_words_were_groups() {
    dry_run("web,x.test").says("groups  web is a group of 2 nodes\n");
    dry_run("'adm*'").says("groups  admin is a group of 2 nodes\n");
    assert!(!dry_run("front").stderr.contains("groups"));
}
