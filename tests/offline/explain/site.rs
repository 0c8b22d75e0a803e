//! A fleet as an export archive, beside a control repository. The server tests use it too.
#![allow(dead_code)]

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pupdeck::classify::{Classifier, ControlRepo, NodeToClassify};
use pupdeck::config::classify::ClassifySettings;
use pupdeck::problem::Result;
use pupdeck::source::snapshot::Snapshot;
use serde_json::{Value, json};

use crate::support::home::{Ended, Home};

pub const WEB: &str = "web01.example.com";
pub const DB: &str = "db01.example.com";
const TIME: &str = "2026-01-02T03:04:05Z";

pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/explain").join(name)
}

pub fn web_facts() -> Value {
    json!({
        "clientcert": WEB, "fqdn": WEB, "hostname": "web01", "domain": "example.com", "kernel": "Linux", "role": "web",
        "os": {"family": "Debian"}, "services": ["ssh", "http"], "is_virtual": true, "cores": 4,
    })
}

pub struct Site {
    pub home: Home,
}

impl Site {
    /// [`WEB`] and [`DB`], with no catalogs.
    pub fn new() -> Self {
        Self::of(&[
            (WEB, web_facts(), &[]),
            (DB, json!({"role": "db", "kernel": "FreeBSD", "os": {"family": "FreeBSD"}}), &[]),
        ])
    }

    /// Each node's certname, facts and applied classes. One with no classes has no catalog.
    pub fn of(nodes: &[(&str, Value, &[&str])]) -> Self {
        let home = Home::new();
        let file = File::create(home.path().join("fleet.tar.gz")).unwrap();
        let mut archive = tar::Builder::new(flate2::write::GzEncoder::new(file, flate2::Compression::fast()));
        let mut add = |name: String, content: Value| {
            let mut header = tar::Header::new_gnu();
            let content = content.to_string();
            header.set_size(content.len() as u64);
            archive.append_data(&mut header, format!("puppetdb-bak/{name}.json"), content.as_bytes()).unwrap();
        };
        let versions = json!({"replace_catalog": 9, "store_report": 8, "replace_facts": 5});
        add("export-metadata".into(), json!({"timestamp": TIME, "command_versions": versions}));
        for (number, (certname, facts, classes)) in nodes.iter().enumerate() {
            add(format!("facts/{number}"), facts_payload(certname, facts));
            if !classes.is_empty() {
                let class =
                    |title| json!({"type": "Class", "title": title, "exported": false, "tags": [], "parameters": {}});
                let catalog = json!({
                    "certname": certname, "environment": "production", "producer_timestamp": TIME, "version": "1",
                    "resources": classes.iter().chain(&["Main", "Settings"]).map(class).collect::<Value>(), "edges": [],
                });
                add(format!("catalogs/{number}"), catalog);
            }
        }
        archive.into_inner().unwrap().finish().unwrap();
        Self { home }
    }

    /// Writes files of the control repository.
    pub fn with(self, files: &[(&str, &str)]) -> Self {
        for (name, content) in files.iter() {
            _ = self.home.write(&format!("production/{name}"), content);
        }
        self
    }

    /// A repository of one level, which holds `data`.
    pub fn with_data(self, data: &str) -> Self {
        self.with(&[("hiera.yaml", "version: 5"), ("data/common.yaml", data)])
    }

    pub fn with_fixture(self) -> Self {
        std::os::unix::fs::symlink(fixture("control-repo"), self.repo()).unwrap();
        self
    }

    pub fn with_settings(self, toml: &str) -> Self {
        self.home.write_settings(toml);
        self
    }

    /// Named as Puppet wants the folder of an environment to be.
    pub fn repo(&self) -> PathBuf {
        self.home.path().join("production")
    }

    pub fn run(&self, args: &[&str]) -> Ended {
        self.home.run(&[&["--snapshot", "fleet.tar.gz", "--control-repo", "production"], args].concat())
    }

    pub fn lookup(&self, key: &str, more: &[&str]) -> Ended {
        self.run(&[&["lookup", key, "--node", WEB, "--format", "json"], more].concat())
    }

    /// For tests with too many cases to start the program for each. Secrets are shown.
    pub fn classifier(&self) -> Result<Arc<Classifier>> {
        let settings = ClassifySettings::default();
        let repo = ControlRepo::open(&self.repo(), &settings)?.into();
        Ok(Arc::new(Classifier { repo, branches: None, settings, role_fact: None, secrets: None, external: None }))
    }

    pub fn subject(&self, certname: &str) -> NodeToClassify {
        let source = Snapshot::open(&self.home.path().join("fleet.tar.gz")).unwrap();
        let classifier = self.classifier().unwrap();
        tokio::runtime::Runtime::new().unwrap().block_on(classifier.subject(&source, certname)).unwrap()
    }
}

pub fn facts_payload(certname: &str, facts: &Value) -> Value {
    json!({"certname": certname, "environment": "production", "producer": null, "producer_timestamp": TIME, "values": facts})
}
