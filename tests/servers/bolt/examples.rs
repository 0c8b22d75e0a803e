//! The plans in `docs/examples`. The nodes are this machine, so programs that would change it have stand-ins.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::{new_node, only_value, project, run, set_up_nodes, shared_folder, write_program};
use crate::support::home::{Ended, Home};
use crate::support::lab;

fn run_example(home: &Home, plan: &str, more: &str) -> Ended {
    run(home, &format!("plan run '{}/docs/examples/{plan}.yaml' {more}", env!("CARGO_MANIFEST_DIR")))
}

#[test]
fn deploy_code_installs_the_package_then_applies_it_and_confirms() {
    let home = project("[puppet]\nreport_timeout = 300");
    let node = new_node(22);
    let (folder, remote) = shared_folder();
    let apt = format!(
        "echo \"$DEBIAN_FRONTEND $*\" >>{remote}/calls\n[ $1 = update ] || cp {} {remote}/site.pp",
        lab::SITE_PP
    );
    write_program(folder.path().join("apt-get"), &apt);
    set_up_nodes(&home, &format!("PATH={remote}:$PATH"));
    let ended = run_example(&home, "deploy_code", &format!("version=2.15 manifest={remote}/site.pp -t {node}"));
    let value = only_value(&ended.exits(0));
    assert_eq!((&value["puppet"], &value["verdict"]), (&json!("changed"), &json!("confirmed")));
    assert_eq!(
        fs::read_to_string(folder.path().join("calls")).unwrap(),
        "noninteractive update -qq\nnoninteractive install -qy --allow-downgrades puppet-code=2.15\n"
    );
}

#[test]
fn await_cloud_init_asks_for_the_status_only_once_the_boot_has_finished() {
    let home = project("");
    let (folder, remote) = shared_folder();
    let instance = folder.path().join("cloud/instance");
    fs::create_dir_all(&instance).unwrap();
    write_program(folder.path().join("cloud-init"), &format!("echo \"$*\" | tee {remote}/asked"));
    set_up_nodes(&home, &format!("mount --bind {remote} /var/lib && PATH={remote}:$PATH"));
    let wait =
        |seconds: u32| run_example(&home, "await_cloud_init", &format!("timeout={seconds} -t {}", lab::spare(3)));

    assert_eq!(wait(2).exits(1).json()["items"][0]["outcome"], "timed_out");
    assert!(!folder.path().join("asked").exists());
    fs::write(instance.join("boot-finished"), "").unwrap();
    assert_eq!(only_value(&wait(300).exits(0))["stdout"], "status --long\n");
}

/// The machine cannot reboot, so the node's `cat` gives a made-up boot id, and the "reboot" ends its own SSH session.
#[test]
fn a_rolling_reboot_outlives_the_link_and_waits_for_the_new_boot() {
    let home = project("");
    let (folder, remote) = shared_folder();
    let cat = format!("case $1 in */boot_id) shift; set -- {remote}/boot \"$@\";; esac\nexec /bin/cat \"$@\"");
    write_program(folder.path().join("cat"), &cat);
    fs::write(folder.path().join("boot"), "old\n").unwrap();
    fs::set_permissions(folder.path().join("boot"), fs::Permissions::from_mode(0o666)).unwrap();
    let as_self = json!(["sh", "-c", format!("PATH={remote}:$PATH; exec \"$@\"")]);
    home.write("inventory.yaml", json!({"config": {"ssh": {"run-as-command": as_self}}}).to_string());
    let reboot = format!("kill -KILL $(ps -o ppid= -p $(ps -o sid= -p $$)); sleep 2; echo new >{remote}/boot");
    let parameters = json!({"reboot_command": reboot, "health_check": format!("cat {remote}/boot"), "timeout": 120});
    home.write("parameters.json", parameters.to_string());
    let ended =
        run_example(&home, "rolling_reboot", &format!("--params @parameters.json -t {}", lab::spare(3))).exits(0);
    assert_eq!(only_value(&ended)["stdout"], "new\n");
}
