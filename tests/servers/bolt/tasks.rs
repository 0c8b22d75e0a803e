use std::fs;

use serde_json::{Value, json};

use super::{only_value, project, recorded, run, shared_folder, time_out_once_begun, until};
use crate::support::home::Home;
use crate::support::lab;

const ECHO: &str = "#!/bin/sh\nprintf '{\"stdin\": %s, \"env\": \"%s\"}' \"$(cat | grep . || echo null)\" \"$PT_count$PT_name$PT__noop\"\n";

fn task(home: &Home, name: &str, metadata: Value, program: &str) {
    home.write(&format!("tasks/{name}.json"), metadata.to_string());
    home.write(&format!("tasks/{name}.sh"), program);
}

#[test]
fn each_input_method_delivers_typed_parameters_and_defaults() {
    let home = project("");
    let parameters = json!({"count": {"type": "Integer", "default": 2}, "name": {"type": "String"}});
    let stdin = json!({"count": 2, "name": "8", "_noop": true, "_task": "site::echo"});
    for (method, expected) in [
        ("both", json!({"stdin": stdin, "env": "28true"})),
        ("stdin", json!({"stdin": stdin, "env": ""})),
        ("environment", json!({"stdin": null, "env": "28true"})),
    ] {
        task(&home, "echo", json!({"parameters": parameters, "input_method": method, "supports_noop": true}), ECHO);
        let line = format!("task run site::echo name=8 --noop -t {}", lab::spare(3));
        assert_eq!(only_value(&run(&home, &line).exits(0)), expected);
    }
}

#[test]
fn the_inventory_picks_the_implementation_and_its_interpreter_and_files_keep_their_layout() {
    let home = project("");
    let implementations = json!([
        {"name": "pick.ps1", "requirements": ["powershell"]},
        {"name": "pick.awk", "requirements": ["gawk"]},
        {"name": "pick.sh", "requirements": ["shell"], "files": ["helper/files/"]},
    ]);
    task(
        &home,
        "pick",
        json!({"implementations": implementations}),
        "#!/bin/sh\ncat \"$PT__installdir\"/helper/files/deep/word\n",
    );
    home.write("tasks/pick.awk", "BEGIN { printf \"awk\" }");
    home.write("modules/helper/files/deep/word", "helped");
    let config = json!({"ssh": {"interpreters": {"awk": ["awk", "-f"]}}});
    home.write(
        "inventory.yaml",
        json!({"targets": [{"uri": lab::spare(4), "features": ["gawk"], "config": config}]}).to_string(),
    );
    for (node, output) in [(3, "helped"), (4, "awk")] {
        let line = format!("task run site::pick --run-as nosudo -t {}", lab::spare(node));
        assert_eq!(only_value(&run(&home, &line).exits(0)), json!({"_output": output}));
    }
}

#[test]
fn secrets_reach_the_task_but_not_ps_the_output_or_the_journal() {
    let home = project("");
    let (folder, seen) = shared_folder();
    let program = format!(
        "#!/bin/sh\nprintf %s \"$PT_password\" >{seen}/password; ps -eww -o args >{seen}/ps\n\
         made=$(echo nekot-edam | rev); echo \"using $PT_password and $made\" >&2\n\
         printf '{{\"echo\": \"%s\", \"_sensitive\": {{\"token\": \"%s\"}}}}' \"$PT_password\" \"$made\"\n"
    );
    task(&home, "login", json!({"parameters": {"password": {"type": "String", "sensitive": true}}}), &program);
    home.write("secret.json", r#"{"password": "given-secret"}"#);
    let ended =
        run(&home, &format!("task run site::login --params @secret.json --run-as root -t {}", lab::spare(3))).exits(0);
    let redacted = "Sensitive [value redacted]";
    assert_eq!(only_value(&ended), json!({"echo": redacted, "_sensitive": redacted}));
    let read = |name| fs::read_to_string(folder.path().join(name)).unwrap();
    let everything = recorded(&home, &ended);
    let ps = read("ps");
    assert!(read("password") == "given-secret" && ps.contains("login.sh") && everything.contains("using Sensitive"));
    assert!(![everything, ps].iter().any(|text| text.contains("given-secret") || text.contains("made-token")));
}

#[test]
fn a_password_that_nothing_calls_sensitive_is_redacted_by_its_name() {
    let home = project("");
    home.write("tasks/bare.sh", "#!/bin/sh\nprintf %s \"$PT_user $PT_password\"\n");
    home.write(
        "plans/init.yaml",
        "parameters: {targets: , user: , password: }\n\
         steps: [{command: 'printf %s \"$U $P\"', env_vars: {U: $user, P: $password}, targets: $targets}]",
    );
    for (job, field) in [("task run site::bare", "_output"), ("plan run site", "stdout")] {
        let ended = run(&home, &format!("{job} user=jo password=named-secret -t {}", lab::spare(3))).exits(0);
        assert_eq!(only_value(&ended)[field], "jo Sensitive [value redacted]");
        assert!(!recorded(&home, &ended).contains("named-secret"), "{job}");
    }
}

#[test]
fn a_resumed_task_is_the_same_task_with_its_secret_given_again() {
    let home = project("");
    let metadata = json!({"parameters": {"name": {"type": "String", "sensitive": true}, "count": {"type": "Integer"}}});
    let program = "#!/bin/sh\nprintf %s \"$PT_count${#PT_name}\"; whichnode | grep -qv spare003\n";
    task(&home, "half", metadata, program);
    let line = format!("task run site::half name=abcd count=7 --canary 1 -t {},{}", lab::spare(3), lab::spare(4));
    let id = run(&home, &line).exits(1).json()["run_id"].to_string();
    let resume = format!("runs resume {id}");
    run(&home, &resume).exits(2).says("the value of name is not recorded");
    home.write("tasks/half.sh", "#!/bin/sh\n");
    run(&home, &format!("{resume} --env-var name=abcd")).exits(3).says("files have changed");
    home.write("tasks/half.sh", program);
    let items = run(&home, &format!("{resume} --env-var name=abcd")).json()["items"].take();
    let resumed = items.as_array().unwrap().iter().find(|item| item["target"] == lab::spare(4)).unwrap();
    assert_eq!(resumed["value"], json!({"_output": "74"}));
}

#[test]
fn wait_repeats_a_command_until_it_succeeds_or_time_is_up() {
    let home = project("");
    let (_keep, folder) = shared_folder();
    let wait = format!("task run pupdeck::wait interval=1 -t {}", lab::spare(3));
    let third_try = format!("command='echo try >>{folder}/tries; wc -l <{folder}/tries | grep 3'");
    assert_eq!(only_value(&run(&home, &format!("{wait} {third_try}")).exits(0))["stdout"], "3\n");
    let late = run(&home, &format!("{wait} reboot=true timeout=5")).exits(1);
    assert_eq!(late.json()["items"][0]["outcome"], "timed_out");
}

#[test]
fn wait_ends_a_command_that_hangs() {
    for parameter in ["command", "start"] {
        let home = project("");
        let (folder, remote) = shared_folder();
        let task =
            format!("task run pupdeck::wait {parameter}='echo $$ >{remote}/pid; sleep 600' -t {}", lab::spare(3));
        let pid =
            time_out_once_begun(&folder.path().join("pid"), |seconds| run(&home, &format!("{task} timeout={seconds}")));
        let is_gone = || fs::read(format!("/proc/{}/cmdline", pid.trim())).unwrap_or_default().is_empty();
        until("the end of the command", is_gone);
    }
}

#[test]
fn every_type_of_puppets_standard_library_is_read() {
    let home = project("");
    fs::create_dir(home.path().join("modules")).unwrap();
    let installed = "/usr/share/puppet/modules.available/puppetlabs-stdlib";
    std::os::unix::fs::symlink(installed, home.path().join("modules/stdlib")).unwrap();
    let files = walkdir::WalkDir::new(format!("{installed}/types")).into_iter().flatten();
    let code: String = files.filter_map(|file| fs::read_to_string(file.path()).ok()).map(|text| text + "\n").collect();
    let types = code.lines().filter_map(|line| line.strip_prefix("type ")?.split(' ').next());
    let optional = |(n, name)| (format!("p{n}"), json!({"type": format!("Optional[{name}]")}));
    let mut parameters: Value = types.enumerate().map(optional).collect();
    assert!(parameters["p20"].is_object(), "{parameters}");
    parameters["path"] = json!({"type": "Stdlib::Absolutepath"});
    task(&home, "typed", json!({"parameters": parameters}), "#!/bin/sh\nprintf %s \"$PT_path\"\n");
    let with_path = |path: &str| run(&home, &format!("task run site::typed path={path} -t {}", lab::spare(3)));
    with_path("etc/motd").exits(2).says("must be Stdlib::Absolutepath");
    assert_eq!(only_value(&with_path("/etc/motd").exits(0)), json!({"_output": "/etc/motd"}));
}

/// Its metadata does not call the password sensitive.
#[test]
fn a_task_from_a_real_module_runs_and_its_password_is_not_recorded() {
    let home = project("");
    fs::create_dir(home.path().join("modules")).unwrap();
    let installed = "/usr/share/puppet/modules.available/puppetlabs-postgresql";
    std::os::unix::fs::symlink(installed, home.path().join("modules/postgresql")).unwrap();
    let task = "task run postgresql::sql host=127.0.0.1 port=5432 user=postgres";
    let ended = run(&home, &format!("{task} password=real-secret 'sql=select 6 * 7' -t {}", lab::spare(3))).exits(0);
    assert!(only_value(&ended)["status"].as_str().unwrap().contains("42"));
    assert!(!recorded(&home, &ended).contains("real-secret"));
}

#[test]
fn the_usual_tasks_work_with_no_module_installed() {
    let home = project("");
    let value =
        |task: &str, code| only_value(&run(&home, &format!("task run {task} -t {}", lab::spare(3))).exits(code));
    assert_eq!(value("package action=status name=sudo", 0)["status"], "installed");
    assert_eq!(value("package action=status name=absent", 0)["status"], "uninstalled");
    assert!(value("service action=status name=sudo", 0)["status"].is_string());
    assert!(value("service action=restart name=absent", 1)["_error"]["msg"].as_str().unwrap().contains("absent"));
    assert_eq!(value("facts", 0)["os"]["family"], "Debian");
}
