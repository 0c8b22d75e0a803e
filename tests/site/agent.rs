//! `puppet run` as `puppet agent`, against a real Puppet Server and its CA.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::background::{Background, Latch};
use crate::support::home::{Home, finish};
use crate::support::jobs::{command, only_value, project, run, until};
use crate::support::lab;

/// A new node, with an environment of its own on the server.
struct Agent {
    certname: String,
    environment: String,
}

impl Agent {
    fn new(certname: String, code: &str) -> Self {
        lab::require_extended();
        let agent = Self { environment: certname.replace('.', "_"), certname };
        // The certificate is left from an earlier test run in this lab, if there was one.
        let _ = fs::remove_dir_all(lab::node_folder(&agent.certname));
        finish(agent.ca("clean"), "");
        agent.deploy(code);
        agent
    }

    fn deploy(&self, code: &str) {
        let manifests = format!("{}/code/environments/{}/manifests", lab::PUPPET_SERVER, self.environment);
        fs::create_dir_all(&manifests).unwrap();
        fs::write(format!("{manifests}/site.pp"), code).unwrap();
    }

    fn ca(&self, action: &str) -> Command {
        let mut command = Command::new("puppetserver");
        let config = format!("{}/puppet.conf", lab::PUPPET_SERVER);
        command.args(["ca", action, "--config", &config, "--certname", &self.certname]);
        command
    }

    /// With `more` under `[puppet]`.
    fn home(&self, more: &str) -> Home {
        project(&format!("[puppet]\nreport_timeout = 300\nsettings.environment = '{}'\n{more}", self.environment))
    }

    #[track_caller]
    fn run(&self, options: &str, exit_code: i32) -> Value {
        only_value(&run(&self.home(""), &format!("puppet run {options} -t {}", self.certname)).exits(exit_code))
    }

    fn file(&self, name: &str) -> PathBuf {
        lab::node_folder(&self.certname).join(name)
    }

    fn motd(&self) -> String {
        fs::read_to_string(self.file("motd")).unwrap_or_default()
    }

    fn configure(&self, line: &str) {
        let path = self.file("puppet-0/puppet.conf");
        fs::write(&path, format!("{}[agent]\n{line}\n", fs::read_to_string(&path).unwrap())).unwrap();
    }
}

fn motd(content: &str) -> String {
    format!("file {{ \"${{facts['node_root']}}/motd\": content => '{content}' }}")
}

#[track_caller]
fn assert_ended(value: &Value, status: &str, verdict: &str) {
    assert_eq!((&value["puppet"], &value["verdict"]), (&json!(status), &json!(verdict)), "{value:#}");
}

fn stored(value: &Value, field: &str) -> Value {
    let query = format!("reports {{ hash = {} }}", value["report_hash"]);
    let mut report = lab::query(lab::SCRATCH_PUPPETDB, &query).remove(0);
    assert_eq!(report["transaction_uuid"], value["transaction_uuid"]);
    report[field].take()
}

fn text<'a>(value: &'a Value, pointer: &str) -> &'a str {
    value.pointer(pointer).and_then(Value::as_str).unwrap_or_else(|| panic!("no {pointer} in {value:#}"))
}

#[test]
fn a_run_is_confirmed_by_the_report_that_the_server_passes_on() {
    let agent = Agent::new(lab::spare(181), &motd("one"));
    assert_ended(&agent.run("--noop", 0), "noop", "confirmed");
    assert_eq!(agent.motd(), "");

    let value = agent.run("--require-confirmed", 0);
    assert_ended(&value, "changed", "confirmed");
    assert_eq!((&value["exit_code"], &value["cached_catalog"]), (&json!(2), &json!(false)));
    assert_eq!((stored(&value, "producer"), agent.motd()), (json!("puppet.lab.test"), "one".into()));

    fs::write(agent.file("motd"), "edited\n").unwrap();
    let logs = stored(&agent.run("", 0), "logs");
    let home = lab::home(lab::SCRATCH_PUPPETDB, "");
    let changes = home.run(&["timeline", &lab::spare(181), "--kind", "changed", "--format", "json"]).exits(0).json();
    assert_eq!(json!([changes[0]["corrective"], changes[1]["corrective"]]), json!([true, null]), "{changes}");
    assert!(changes[0]["diff"].as_str().is_some_and(|diff| diff.contains("-edited")), "{changes}\n{logs}");
}

#[test]
fn an_environment_that_the_server_lacks_is_not_replaced_by_another() {
    let agent = Agent::new(lab::spare(182), "");
    // No report will come, so there is little use in waiting.
    let home = project("[puppet]\nreport_timeout = 5");
    let line = format!("puppet run --puppet-environment misspelt -t {}", agent.certname);
    let value = only_value(&run(&home, &line).exits(1));
    assert!(text(&value, "/stderr").contains("misspelt"), "{value:#}");
}

#[test]
fn a_compile_error_fails_the_run_although_a_catalog_is_cached() {
    let agent = Agent::new(lab::spare(183), &motd("one"));
    agent.run("", 0);
    agent.configure("usecacheonfailure = true");
    fs::remove_file(agent.file("motd")).unwrap();

    agent.deploy("include no_such_class");
    let value = agent.run("", 1);
    assert_ended(&value, "failed", "newly failing");
    assert!(text(&value, "/stderr").contains("Could not find class ::no_such_class"), "{value:#}");
    assert_eq!((stored(&value, "status"), agent.motd()), (json!("failed"), String::new()));

    agent.deploy(&motd("two"));
    assert_ended(&agent.run("", 0), "changed", "recovered");
}

#[test]
fn a_node_that_keeps_to_its_cached_catalog_says_so() {
    let agent = Agent::new(lab::spare(184), &motd("one"));
    agent.run("", 0);
    agent.configure("use_cached_catalog = true");
    agent.deploy(&motd("two"));

    let home = agent.home("");
    let value = only_value(&run(&home, &format!("puppet run -t {}", agent.certname)).exits(0));
    assert_ended(&value, "unchanged", "confirmed");
    assert_eq!((&value["cached_catalog"], agent.motd()), (&json!(true), "one".into()));
    assert_eq!(stored(&value, "cached_catalog_status"), "explicitly_requested");
    let shown = home.run(&["runs", "show", "1"]).exits(0).stdout;
    assert!(shown.contains("unchanged, from a cached catalog"), "{shown}");

    let home = agent.home("settings.use_cached_catalog = false");
    let value = only_value(&run(&home, &format!("puppet run -t {}", agent.certname)).exits(0));
    assert_eq!((&value["cached_catalog"], agent.motd()), (&json!(false), "two".into()));
}

#[test]
fn an_unsigned_certificate_is_named_as_the_cause() {
    let agent = Agent::new(lab::spare_behind_bastion(185), &motd("one"));
    let value = agent.run("", 1);
    assert_ended(&value, "failed", "no report arrived");
    let cure = format!("puppetserver ca sign --certname {}", agent.certname);
    assert!(text(&value, "/_error/msg").contains(&cure), "{value:#}");

    finish(agent.ca("sign"), "").exits(0);
    assert_ended(&agent.run("", 0), "changed", "confirmed");
}

#[test]
fn a_server_that_is_down_is_not_taken_for_an_unsigned_certificate() {
    let agent = Agent::new(lab::spare(186), "");
    let line = format!("puppet run -t {}", agent.certname);
    let value = only_value(&run(&agent.home("settings.serverport = 1"), &line).exits(1));
    assert_eq!(value["_error"]["msg"], "Puppet failed with exit code 1");
    assert!(text(&value, "/stderr").contains("puppet.lab.test:1"), "{value:#}");
}

/// Puppet's own service, until this is dropped.
struct Daemon<'a>(&'a Agent);

impl<'a> Daemon<'a> {
    fn start(agent: &'a Agent) -> Self {
        let puppet =
            format!("puppet agent --environment {} --logdest {}", agent.environment, agent.file("log").display());
        run(&project(""), &format!("command run '{puppet}' --run-as root -t {}", agent.certname)).exits(0);
        Self(agent)
    }
}

impl Drop for Daemon<'_> {
    fn drop(&mut self) {
        if let Ok(process) = fs::read_to_string(self.0.file("puppet-0/run/agent.pid")) {
            let _ = Command::new("kill").arg(process.trim()).status();
        }
    }
}

fn waits_for_a_daemon_in_mid_run(number: usize, port: u16) {
    let latch = Latch::new();
    let hold = format!("exec {{ '{}': provider => shell, timeout => 0, path => $facts['path'] }}", latch.command());
    let agent = Agent::new(lab::spare(number), &hold);
    let _daemon = Daemon::start(&agent);
    latch.wait_for(1);
    agent.deploy(&motd("after the daemon"));

    let line = format!("puppet run -t {}:{port}", agent.certname);
    let refused = only_value(&run(&agent.home("lock_timeout = 1"), &line).exits(1));
    assert_eq!(refused["_error"]["issue_code"], "PUPPET_BUSY", "{refused:#}");

    let home = agent.home("lock_timeout = 300");
    let patient = Background::start(command(&home, &line));
    let events = home.path().join(".local/state/pupdeck/runs/1/events.jsonl");
    until("the run wait", || fs::read_to_string(&events).is_ok_and(|text| text.contains("waiting for another Puppet")));
    latch.release();
    assert_ended(&only_value(&patient.end().exits(0)), "changed", "confirmed");
    assert_eq!(agent.motd(), "after the daemon");
}

#[test]
fn a_run_waits_for_a_daemon_in_mid_run() {
    waits_for_a_daemon_in_mid_run(187, 22);
}

/// BusyBox has no `ps -p`, and Debian's has no `flock`.
#[test]
fn a_run_waits_for_a_daemon_in_mid_run_with_busybox() {
    waits_for_a_daemon_in_mid_run(188, lab::PORT_WITH_BUSYBOX);
}
