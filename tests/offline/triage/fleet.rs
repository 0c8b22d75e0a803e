//! A small fleet with one of every trouble and every awkward input, as PuppetDB commands.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

pub const NODES: usize = 40;
pub const LOG_LINES: usize = 50_000;

pub struct Command {
    pub name: &'static str,
    pub version: u8,
    pub payload: Value,
}

pub struct Fleet {
    /// Keeps these nodes apart from the others in a shared PuppetDB.
    pub domain: String,
    pub now: Timestamp,
    pub commands: Vec<Command>,
}

/// One run, to be filled in.
#[derive(Clone)]
pub struct Run(Value);

pub fn run(status: &str) -> Run {
    Run(json!({
        "status": status, "noop": false, "noop_pending": false, "cached_catalog_status": "not_used",
        "configuration_version": "9", "environment": "live", "resources": [], "logs": [], "metrics": [],
        "puppet_version": "8.10.0", "report_format": 12, "corrective_change": false, "code_id": null, "job_id": null,
        "catalog_uuid": null, "transaction_uuid": null,
    }))
}

pub fn failure(kind: &str, title: &str, message: &str) -> Run {
    run("failed").event("failure", kind, title, ("stopped", "running"), message).log("err", "Puppet", message)
}

impl Run {
    pub fn with(mut self, field: &str, value: impl Into<Value>) -> Self {
        self.0[field] = value.into();
        self
    }

    fn pending(self) -> Self {
        self.with("noop", true).with("noop_pending", true)
    }

    pub fn event(mut self, status: &str, kind: &str, title: &str, (old, new): (&str, &str), message: &str) -> Self {
        // PuppetDB drops events that are older than it keeps them.
        let time = Timestamp::now();
        self.0["resources"].as_array_mut().unwrap().push(json!({
            "resource_type": kind, "resource_title": title, "file": "/code/base.pp", "line": 7, "skipped": false,
            "timestamp": time, "containment_path": ["Stage[main]", "Profile::Base"], "corrective_change": false,
            "events": [{"status": status, "timestamp": time, "property": "ensure", "name": "changed",
                "old_value": old, "new_value": new, "message": message, "corrective_change": false}],
        }));
        self.0["metrics"] = json!([{"category": "events", "name": status, "value": 1}]);
        self
    }

    pub fn log(mut self, level: &str, source: &str, message: &str) -> Self {
        self.0["logs"].as_array_mut().unwrap().push(json!({
            "level": level, "source": source, "message": message, "tags": [], "file": null, "line": null,
            "time": "2025-01-01T05:30:00.123456789+05:30",
        }));
        self
    }
}

pub fn huge_title() -> String {
    "x".repeat(super::LONGEST_TITLE)
}

pub fn awkward_facts() -> Value {
    let big: Value = serde_json::from_str("18446744073709551615").unwrap();
    json!({"a.b": "dot", "mounts": {"/var/log": {"used": "9%"}, "0": "zero"}, "list": ["x", "y"], "owner": "山田 🚀",
        "formula": "=1+1", "big": big, "db_password": "hunter2"})
}

fn role(number: usize) -> &'static str {
    ["web", "db", "cache"][number % 3]
}

impl Fleet {
    pub fn empty(domain: &str) -> Self {
        let now = Timestamp::from_second(Timestamp::now().as_second()).unwrap();
        Self { domain: domain.into(), now, commands: Vec::new() }
    }

    pub fn troubled(domain: &str) -> Self {
        let mut fleet = Self::empty(domain);
        for number in 0..NODES {
            fleet.facts(number, json!({}));
            if number != 23 {
                fleet.catalog(number);
            }
            for (minutes_ago, run) in fleet.history(number) {
                fleet.report(number, minutes_ago, run);
            }
        }
        fleet
    }

    pub fn name(&self, number: usize) -> String {
        format!("{}{number:02}.{}", role(number), self.domain)
    }

    pub fn names(&self, numbers: impl IntoIterator<Item = usize>) -> Vec<String> {
        let mut names: Vec<String> = numbers.into_iter().map(|number| self.name(number)).collect();
        names.sort();
        names
    }

    pub fn ago(&self, minutes: i64) -> Timestamp {
        self.now - SignedDuration::from_mins(minutes)
    }

    fn history(&self, number: usize) -> Vec<(i64, Run)> {
        let name = self.name(number);
        let role = role(number);
        let full = failure("Service", role, "No space left on device").with("configuration_version", "10");
        let warm = |code| {
            let message =
                format!("change from 'notrun' to ['0'] failed: 'warm-cache' returned {code} instead of one of [0]");
            failure("Exec", "warm", &message)
        };
        let motd = |old| run("unchanged").pending().event("noop", "File", "/etc/motd", (old, "file"), "would change");
        let churn = run("changed").event("success", "Exec", "churn", ("notrun", "0"), "executed");
        let latest = match number {
            0 => {
                let earlier = [(700, full.clone()), (600, run("unchanged")), (540, warm(1)), (480, warm(1))];
                return earlier.into_iter().chain([360, 180, 90, 5].map(|ago| (ago, full.clone()))).collect();
            }
            1..10 => full,
            10..14 => failure("Service", role, &format!("Systemd start for {role} failed on {name} (pid {number}7)"))
                .log("err", "/Stage[main]/Profile::Base/Exec[after]", "Skipping because of failed dependencies"),
            14 | 15 => warm(1),
            16 => warm(2).pending(),
            17 | 18 => run("unchanged").with("cached_catalog_status", "on_failure").log(
                "err",
                "Puppet",
                &format!("Could not retrieve catalog: Could not find class ntp for {name}"),
            ),
            19 => {
                let quiet = (1..LOG_LINES).fold(run("unchanged"), |run, _| run.log("notice", "Puppet", "fine"));
                quiet.log("err", "Puppet", "=cmd could not prefetch")
            }
            20 => run("unchanged").log("err", "Facter", "no /proc").log("notice", "Puppet", "the word \"err\""),
            21 => return vec![(3_000, failure("Mount", "/data", "wrong fs type"))],
            22 => return vec![(3_000, run("unchanged"))],
            23 => return Vec::new(),
            24 | 25 => motd("absent").event("noop", "Class", "Profile::Base", ("", ""), "Would have triggered"),
            26 => motd("link").event("noop", "Package", "code", ("1.9", "1.10"), "would change"),
            27 => return vec![(95, churn.clone()), (65, run("unchanged")), (35, churn.clone()), (5, churn)],
            28 => return vec![(95, run("unchanged")), (65, run("unchanged")), (35, run("unchanged")), (5, churn)],
            29 => run("unchanged").with("environment", "reports_env"),
            _ => run("unchanged"),
        };
        vec![(5, latest)]
    }

    fn push(&mut self, name: &'static str, version: u8, number: usize, sent: Timestamp, mut payload: Value) {
        payload["certname"] = self.name(number).into();
        payload["producer"] = payload["certname"].clone();
        payload["producer_timestamp"] = json!(sent);
        self.commands.push(Command { name, version, payload });
    }

    pub fn facts(&mut self, number: usize, more: Value) {
        let mut values = json!({
            "role": role(number), "kernel": "Linux", "os": {"name": "Debian"},
            "site": {"rack": if number < 10 || number == 39 { "r7" } else { "r1" }},
        });
        if let Some(value) = [json!(false), json!("8"), json!(8), json!(8), Value::Null].get(number) {
            values["mixed"] = value.clone();
        }
        let awkward = if number == 30 { awkward_facts() } else { json!({}) };
        for extra in [awkward, more] {
            values.as_object_mut().unwrap().extend(extra.as_object().unwrap().clone());
        }
        let environment = if number == 29 { "facts_env" } else { "live" };
        let mut payload = json!({"environment": environment, "values": values});
        if number < 3 {
            payload["package_inventory"] = json!([["jq", if number == 0 { "1.6" } else { "1.10" }, "apt"]]);
        }
        self.push("replace_facts", 5, number, self.now, payload);
    }

    fn catalog(&mut self, number: usize) {
        let resource = |kind: &str, title: &str, parameters: Value| {
            json!({"type": kind, "title": title, "exported": false, "file": "/code/base.pp", "line": 7, "tags": [],
                "parameters": parameters})
        };
        let class = ["Role::Web", "Role::Db", "Role::Cache"][number % 3];
        let mut resources = vec![
            resource("Class", class, json!({})),
            resource("Class", "Profile::Base", json!({})),
            resource("Package", "code", json!({"ensure": if number == 33 { "1.9" } else { "1.10" }})),
        ];
        if number == 30 {
            resources.push(resource("Notify", &huge_title(), json!({"password": "hunter2"})));
        }
        let edges = json!([{"source": {"type": "Class", "title": "Profile::Base"}, "relationship": "contains",
            "target": {"type": "Package", "title": "code"}}]);
        let environment = if number == 29 { "catalog_env" } else { "live" };
        let payload = json!({"environment": environment, "version": "9", "code_id": null, "job_id": null,
            "transaction_uuid": null, "catalog_uuid": null, "resources": resources, "edges": edges});
        self.push("replace_catalog", 9, number, self.now, payload);
    }

    pub fn report(&mut self, number: usize, minutes_ago: i64, run: Run) {
        let end = self.ago(minutes_ago);
        let run = run.with("start_time", json!(end - SignedDuration::from_secs(9))).with("end_time", json!(end));
        self.push("store_report", 8, number, end, run.0);
    }
}
