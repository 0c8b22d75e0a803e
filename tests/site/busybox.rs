//! Nodes whose shell and tools are BusyBox's, as on Alpine and in appliances.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use nix::sys::signal::Signal;
use serde_json::json;

use crate::support::background::{Background, Latch};
use crate::support::jobs::{
    command, names_in, new_node, only_value, project, run, shared_folder, time_out_once_begun, until,
};
use crate::support::lab;

fn node() -> String {
    lab::require_extended();
    format!("{}:{}", lab::spare(161), lab::PORT_WITH_BUSYBOX)
}

#[test]
fn a_command_gives_its_streams_and_its_exit_code() {
    for options in ["", "--run-as root"] {
        let script = "readlink /proc/$$/exe\nprintf é >&2; exit 3";
        let value = only_value(&run(&project(""), &format!("command run '{script}' {options} -t {}", node())).exits(1));
        let got = [&value["stdout"], &value["stderr"], &value["exit_code"]];
        assert_eq!(got, [&json!("/usr/bin/busybox\n"), &json!("é"), &json!(3)]);
    }
}

#[test]
fn a_script_gets_its_arguments_and_variables_and_leaves_nothing() {
    let home = project("");
    let (_keep, tmp) = shared_folder();
    home.write("it's.sh", "#!/bin/sh\nprintf '[%s]' \"$@\" \"$GREETING\" \"$(id -un)\"; cat\n");
    for options in ["", "--tty"] {
        let flags = format!("{options} --env-var GREETING=hi --run-as nosudo --tmpdir {tmp} -t {}", node());
        let value = only_value(&run(&home, &format!(r#"script run "it's.sh" 'a b' '$(id)' '' {flags}"#)).exits(0));
        assert_eq!(value["stdout"], "[a b][$(id)][][hi][nosudo]");
        assert!(names_in(&tmp).is_empty());
    }
}

#[test]
fn a_task_gets_its_parameters_and_its_files() {
    let home = project("");
    let metadata = json!({"parameters": {"name": {"type": "String"}}, "files": ["helper/files/"]});
    home.write("tasks/greet.json", metadata.to_string());
    home.write("modules/helper/files/word", "hello");
    let words = r#""$(cat)" "$(cat "$PT__installdir"/helper/files/word) $PT_name""#;
    home.write("tasks/greet.sh", format!("#!/bin/sh\nprintf '{{\"input\": %s, \"said\": \"%s\"}}' {words}\n"));
    let value = only_value(&run(&home, &format!("task run site::greet name=ada -t {}", node())).exits(0));
    assert_eq!((&value["input"]["name"], &value["said"]), (&json!("ada"), &json!("hello ada")));
}

#[test]
fn every_byte_of_a_file_goes_there_and_back() {
    let mut random = fastrand::Rng::with_seed(6);
    let content: Vec<u8> = std::iter::repeat_with(|| random.u8(..)).take(1 << 20).collect();
    for options in ["", "--run-as root", "--tty"] {
        let home = project("");
        let (folder, remote) = shared_folder();
        fs::set_permissions(home.write("blob", &content), fs::Permissions::from_mode(0o640)).unwrap();
        run(&home, &format!("file upload blob {remote} {options} -t {}", node())).exits(0);
        assert_eq!(folder.path().join("blob").metadata().unwrap().permissions().mode() & 0o777, 0o640);
        let value =
            only_value(&run(&home, &format!("file download {remote}/blob got {options} -t {}", node())).exits(0));
        assert!(fs::read(value["path"].as_str().unwrap()).unwrap() == content, "{options}");
    }
}

#[test]
fn a_folder_goes_there_over_its_older_self_and_comes_back() {
    let home = project("");
    let (folder, remote) = shared_folder();
    let long_name = format!("sub/{} é.txt", "n".repeat(120));
    home.write("conf/other", "");
    symlink("/etc", home.path().join("conf/link")).unwrap();
    for content in ["one", "two"] {
        home.write(&format!("conf/{long_name}"), content);
        run(&home, &format!("file upload conf {remote} -t {}", node())).exits(0);
        assert_eq!(fs::read_to_string(folder.path().join("conf").join(&long_name)).unwrap(), content);
    }
    assert!(folder.path().join("conf/link").is_symlink());
    let value = only_value(&run(&home, &format!("file download {remote}/conf got -t {}", node())).exits(0));
    assert_eq!(fs::read_to_string(format!("{}/{long_name}", value["path"].as_str().unwrap())).unwrap(), "two");
}

#[test]
fn a_stop_is_confirmed_and_reaches_children_in_other_sessions() {
    for options in ["", "--run-as root"] {
        let home = project("");
        let latch = Latch::new();
        let line = format!("command run 'setsid sh -c \"{}\" & wait' {options} -t {}", latch.command(), node());
        let running = Background::start(command(&home, &line));
        latch.wait_for(1);
        running.signal(Signal::SIGINT).says("no new nodes start").signal(Signal::SIGINT);
        assert_eq!(running.end().exits(130).json()["items"][0]["outcome"], "cancelled");
        assert!(!latch.is_held());
        // A stop that was not confirmed would leave the node to be picked here.
        run(&home, "command run true --rerun unknown").exits(1).says("nothing matched");
    }
}

#[test]
fn a_timeout_kills_a_stubborn_script_and_cleans_up() {
    let home = project("");
    let (_keep, tmp) = shared_folder();
    let mark = home.path().join("began");
    home.write("stubborn.sh", format!("#!/bin/sh\ntrap '' TERM; echo $$ >{}; sleep 600\n", mark.display()));
    let line = format!("script run stubborn.sh --run-as root --tmpdir {tmp} -t {}", node());
    let process = time_out_once_begun(&mark, |seconds| run(&home, &format!("{line} --timeout {seconds}")));
    until("the script die", || fs::metadata(format!("/proc/{}", process.trim())).is_err());
    until("an empty temporary folder", || names_in(&tmp).is_empty());
}

#[test]
fn a_checkout_is_applied() {
    lab::require_extended();
    let home = project("");
    let node = new_node(162);
    home.write("repo/manifests/site.pp", "file { \"${facts['node_root']}/motd\": content => lookup('motd') }");
    home.write("repo/hiera.yaml", "version: 5\nhierarchy: [{name: Common, path: common.yaml}]");
    home.write("repo/data/common.yaml", "motd: hello");
    run(&home, &format!("apply --control-repo repo -t {node}:{}", lab::PORT_WITH_BUSYBOX)).exits(0);
    assert_eq!(fs::read_to_string(lab::node_folder(&node).join("motd")).unwrap(), "hello");
}
