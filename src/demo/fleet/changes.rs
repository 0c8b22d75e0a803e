//! The resources that a run touched, in Puppet's words.

use super::catalog::service_profile;
use super::{Activity, Condition, DemoNode, DemoRun, Release};

/// One property of one resource that was out of sync.
pub(super) struct ResourceChange {
    pub class: String,
    pub line: i64,
    pub kind: &'static str,
    pub title: String,
    pub property: &'static str,
    pub old: String,
    pub new: String,
    pub diff: Option<String>,
    pub error: Option<String>,
}

impl ResourceChange {
    fn of(class: &str, line: i64, kind: &'static str, title: &str) -> Self {
        let class = class.into();
        let title = title.into();
        let old = String::new();
        let new = String::new();
        Self { class, line, kind, title, property: "ensure", old, new, diff: None, error: None }
    }

    fn sets(self, property: &'static str, old: impl ToString, new: impl ToString) -> Self {
        Self { property, old: old.to_string(), new: new.to_string(), ..self }
    }

    fn starts(self) -> Self {
        self.sets("ensure", "stopped", "running")
    }

    fn executes(self) -> Self {
        self.sets("returns", "notrun", "0")
    }

    /// Replaces one line of a file, below `context`.
    fn edits(self, context: &str, old: &str, new: &str) -> Self {
        let path = &self.title;
        let diff = format!("\n--- {path}\n+++ {path}.new\n@@ -11,2 +11,2 @@\n {context}\n-{old}\n+{new}\n");
        Self { diff: Some(diff), ..self.sets("content", checksum(old), checksum(new)) }
    }

    fn fails(self, error: String) -> Self {
        Self { error: Some(error), ..self }
    }
}

fn checksum(content: &str) -> String {
    let digest = aws_lc_rs::digest::digest(&aws_lc_rs::digest::SHA256, content.as_bytes());
    format!("{{sha256}}{}", hex::encode(digest))
}

pub(super) fn of(node: &DemoNode, run: DemoRun, dice: &mut fastrand::Rng) -> Vec<ResourceChange> {
    let refresh = || ResourceChange::of("Profile::Base", 27, "Exec", "refresh-package-index").executes();
    match run.activity {
        Activity::Nothing | Activity::UseCachedCatalog | Activity::LogError => Vec::new(),
        Activity::Upgrade { from } => vec![upgrade(from, run.release)],
        Activity::RestartService => {
            vec![ResourceChange::of(&service_profile(node.role), 24, "Service", node.role.service()).starts()]
        }
        Activity::Flap => vec![monitoring_config().edits("scrape:", "  interval: 60s", "  interval: 15s")],
        Activity::Drift => drift(node),
        Activity::FailExporter => vec![exporter(node).fails(exporter_error(node, run, dice))],
        Activity::FailDisk => {
            let day = run.end.strftime("%Y%m%d");
            let process = dice.u32(900..90_000);
            let suffix = dice.u32(1 << 24..1 << 28);
            let file = format!("/var/lib/geoip/city.mmdb{day}-{process}-{suffix:x}");
            vec![geoip().fails(format!("No space left on device @ io_write - {file}"))]
        }
        Activity::FailKey => vec![refresh().fails(
            "The repository 'https://packages.example.com/debian stable' is not signed: its key has expired".into(),
        )],
        Activity::FailMirror => {
            let seconds = dice.u8(30..40);
            vec![refresh().fails(format!("Connection to mirror.example.com timed out after {seconds} seconds"))]
        }
        Activity::FailSource => vec![
            ResourceChange::of("Profile::Base", 14, "File", "/etc/motd")
                .sets("ensure", "absent", "file")
                .fails("Could not retrieve information from source(s) puppet:///modules/profile/motd".into()),
        ],
        Activity::Recover { from } => recovery(node, from),
    }
}

fn upgrade(from: Release, to: Release) -> ResourceChange {
    ResourceChange::of("Profile::Base", 9, "Package", "puppet-code").sets("ensure", from, to)
}

fn monitoring_config() -> ResourceChange {
    ResourceChange::of("Profile::Monitoring", 12, "File", "/etc/monitoring/agent.yaml")
}

fn exporter(node: &DemoNode) -> ResourceChange {
    ResourceChange::of("Profile::Monitoring::Exporter", 31, "Service", &format!("{}-exporter", node.role)).starts()
}

fn geoip() -> ResourceChange {
    ResourceChange::of("Profile::Geoip", 18, "File", "/var/lib/geoip/city.mmdb").sets(
        "content",
        checksum("49"),
        checksum("50"),
    )
}

fn exporter_error(node: &DemoNode, run: DemoRun, dice: &mut fastrand::Rng) -> String {
    let unit = format!("{}-exporter", node.role);
    let process = dice.u32(900..90_000);
    let stamp = format!("{} {}", run.end.strftime("%b %d %H:%M:%S"), node.hostname());
    format!(
        "Systemd start for {unit} failed!\njournalctl log for {unit}:\n\
         {stamp} {unit}[{process}]: listen tcp {}:9100: bind: address already in use\n\
         {stamp} systemd[1]: {unit}.service: Failed with result 'exit-code'.",
        node.address
    )
}

fn drift(node: &DemoNode) -> Vec<ResourceChange> {
    let sshd = ResourceChange::of("Profile::Ssh", 6, "File", "/etc/ssh/sshd_config");
    let mut changes = vec![sshd.edits("PermitRootLogin no", "PasswordAuthentication yes", "PasswordAuthentication no")];
    if node.index.is_multiple_of(3) {
        changes.push(monitoring_config().sets("mode", "0666", "0640"));
    }
    changes
}

fn recovery(node: &DemoNode, from: Release) -> Vec<ResourceChange> {
    let mut changes = vec![upgrade(from, Release::Fixed)];
    match node.condition {
        Condition::BadRelease => {
            changes.extend([monitoring_config().edits("exporter:", "  port: 9100", "  port: 9110"), exporter(node)]);
        }
        Condition::Drifted => changes.extend(drift(node)),
        _ if node.has_full_disk() => {
            changes.extend([ResourceChange::of("Profile::Base", 42, "Exec", "vacuum-journal").executes(), geoip()]);
        }
        _ => {}
    }
    changes
}
