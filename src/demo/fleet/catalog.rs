//! Catalogs of a site that follows the roles and profiles pattern.

use std::sync::PoisonError;

use serde_json::{Value, json};

use super::{DemoFleet, DemoNode, DemoRun, Flavour, NodeRole, Release, awkward, uuid};
use crate::source::snapshot::wire::{Json, WireCatalog};

/// All that a catalog depends on.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct ResourceKind {
    role: NodeRole,
    release: Release,
    is_debian: bool,
}

pub(super) fn service_version(role: NodeRole) -> &'static str {
    match role {
        NodeRole::Web => "1.26.2",
        NodeRole::App => "5.8.1",
        NodeRole::Db => "16.6",
        NodeRole::Cache => "7.2.6",
        NodeRole::Queue => "3.13.7",
        NodeRole::Jenkins => "2.479.2",
    }
}

/// The class that manages the role's own service.
pub(super) fn service_profile(role: NodeRole) -> String {
    format!("Profile::{}", capitalised(role.service()))
}

pub(super) fn manifest_of(class: &str) -> String {
    let path = class.to_lowercase().replacen("::", "/manifests/", 1).replace("::", "/");
    format!("/etc/puppetlabs/code/site/{path}.pp")
}

fn capitalised(word: &str) -> String {
    word[..1].to_uppercase() + &word[1..]
}

impl DemoFleet {
    pub fn catalog(&self, node: &DemoNode, run: DemoRun) -> WireCatalog {
        let kind = ResourceKind { role: node.role, release: run.release, is_debian: node.os.family == "Debian" };
        let mut built = self.catalogs.lock().unwrap_or_else(PoisonError::into_inner);
        let (resources, edges) = built.entry(kind).or_insert_with(|| compile(kind)).clone();
        let mut dice = self.dice(node.index, run.end.as_millisecond());
        let mut catalog = WireCatalog {
            certname: node.certname.clone(),
            environment: Some(node.environment.into()),
            producer: Some(node.certname.clone()),
            producer_timestamp: self.start_of(node, run),
            version: run.release.to_string(),
            transaction_uuid: Some(uuid(&mut dice)),
            catalog_uuid: Some(uuid(&mut dice)),
            code_id: None,
            job_id: None,
            resources,
            edges,
        };
        if self.flavour == Flavour::Test {
            awkward::alter_catalog(node, &mut catalog);
        }
        catalog
    }
}

#[derive(Default)]
struct Compiler {
    resources: Vec<Value>,
    edges: Vec<Value>,
    class: String,
}

impl Compiler {
    fn class(&mut self, class: &str) {
        self.class = class.into();
        let tags = ["class", &class.to_lowercase()];
        self.resources
            .push(json!({"type": "Class", "title": class, "exported": false, "tags": tags, "parameters": {}}));
        self.edge(("Stage", "main"), "contains", ("Class", class));
    }

    fn declare(&mut self, line: u32, kind: &str, title: &str, parameters: Value) {
        let class = self.class.clone();
        self.resources.push(json!({
            "type": kind, "title": title, "exported": kind == "Sshkey", "file": manifest_of(&class), "line": line,
            "tags": [kind.to_lowercase(), "class", class.to_lowercase()], "parameters": parameters,
        }));
        self.edge(("Class", &class), "contains", (kind, title));
    }

    fn edge(&mut self, source: (&str, &str), relationship: &str, target: (&str, &str)) {
        let end = |(kind, title)| json!({"type": kind, "title": title});
        self.edges.push(json!({"source": end(source), "relationship": relationship, "target": end(target)}));
    }

    fn base(&mut self, ResourceKind { release, is_debian, .. }: ResourceKind) {
        self.class("Profile::Base");
        self.declare(9, "Package", "puppet-code", json!({"ensure": release.to_string()}));
        self.declare(14, "File", "/etc/motd", json!({"content": "Managed by Puppet.\n", "mode": "0644"}));
        self.declare(21, "Service", if is_debian { "chrony" } else { "chronyd" }, json!({"ensure": "running"}));
        self.declare(27, "Exec", "refresh-package-index", json!({"command": "/usr/local/sbin/refresh-packages"}));
        self.declare(35, "User", "deploy", json!({"ensure": "present", "uid": 1500, "groups": ["adm", "deploy"]}));
        if release == Release::Fixed {
            self.declare(42, "Exec", "vacuum-journal", json!({"command": "/bin/journalctl --vacuum-size=500M"}));
        }
        self.class("Profile::Ssh");
        self.declare(6, "File", "/etc/ssh/sshd_config", json!({"owner": "root", "mode": "0600"}));
        self.declare(15, "Service", "sshd", json!({"ensure": "running", "enable": true}));
        self.declare(22, "Sshkey", "git.example.com", json!({"type": "ssh-ed25519"}));
        self.edge(("File", "/etc/ssh/sshd_config"), "notifies", ("Service", "sshd"));
    }

    fn monitoring(&mut self, ResourceKind { role, release, .. }: ResourceKind) {
        self.class("Profile::Monitoring");
        self.declare(12, "File", "/etc/monitoring/agent.yaml", json!({"mode": "0640", "show_diff": true}));
        if release >= Release::Faulty {
            self.class("Profile::Monitoring::Exporter");
            self.declare(31, "Service", &format!("{role}-exporter"), json!({"ensure": "running", "enable": true}));
        }
        self.class("Profile::Geoip");
        self.declare(18, "File", "/var/lib/geoip/city.mmdb", json!({"source": "puppet:///modules/profile/city.mmdb"}));
    }

    fn service(&mut self, role: NodeRole) {
        let name = role.service();
        let config = format!("/etc/{0}/{0}.conf", role.service());
        self.class(&service_profile(role));
        self.declare(8, "Package", name, json!({"ensure": service_version(role)}));
        self.declare(13, "File", &config, json!({"content": format!("port = {}\n", role.port()), "mode": "0644"}));
        self.declare(24, "Service", name, json!({"ensure": "running", "enable": true}));
        self.declare(30, "Firewall", &format!("100 allow {name}"), json!({"dport": role.port(), "jump": "accept"}));
        self.edge(("Package", name), "before", ("File", &config));
        self.edge(("File", &config), "notifies", ("Service", name));
        if role == NodeRole::Db {
            self.declare(41, "Postgresql::Role", "storefront", json!({"password": "not-a-real-password-77"}));
        }
    }
}

fn compile(kind: ResourceKind) -> (Json, Json) {
    let mut compiler = Compiler::default();
    let stage = json!({"type": "Stage", "title": "main", "exported": false, "tags": ["stage"], "parameters": {}});
    compiler.resources.push(stage);
    compiler.class(&format!("Role::{}", capitalised(&kind.role.to_string())));
    compiler.base(kind);
    compiler.monitoring(kind);
    compiler.service(kind.role);
    let text = |list: Vec<Value>| super::json(Value::from(list).to_string());
    (text(compiler.resources), text(compiler.edges))
}
