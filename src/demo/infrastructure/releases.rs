//! The history of the demo's control repository, and catalogs that stand in for Puppet's.

use std::fs;
use std::path::Path;

use async_trait::async_trait;
use git2::{IndexAddOption, Repository, Signature, Time};
use serde_json::{Value, json};

use crate::demo::fleet::Release;
use crate::evaluator::NodeInput;
use crate::impact::{Attempt, Catalogs, Revision, Revisions};
use crate::model::value_text;

pub const SIMULATED: &str =
    "the demo simulates its catalogs and nodes; the comparison and the commits are made as for a real site";

const COMMON: &str = "data/common.yaml";
const EXPORTER: &str = "site/profile/manifests/monitoring/exporter.pp";
const SUBSCRIPTION: &str = "    subscribe => File['/etc/monitoring/agent.yaml'],\n";
const SERVICE: &str = "  service { \"${facts['role']}-exporter\":\n    ensure    => running,\n  }\n";
const PORT: &str = "profile::monitoring::exporter::port";
/// The commits have a fixed time, and so fixed ids.
const FIRST_COMMIT_AT: i64 = 1_767_600_000;

/// A file, a text in it, and what stood there before.
type Edit = (&'static str, &'static str, &'static str);

/// The fix, which is not committed yet.
const WORKING_TREE: [Edit; 3] =
    [(COMMON, "port: 9110", "port: 9100"), (COMMON, "2.15.1", "2.15.0"), (EXPORTER, SUBSCRIPTION, "")];
/// Newest first.
const COMMITS: [(&str, Option<Release>, &[Edit]); 5] = [
    ("Release 2.15.0", Some(Release::Faulty), &[(COMMON, "2.15.0", "2.14.0")]),
    ("Let databases swap less", None, &[("data/role/db.yaml", "swappiness: 1", "swappiness: 5")]),
    ("Run an exporter for each role", None, &[(EXPORTER, SERVICE, "")]),
    ("Release 2.14.0", Some(Release::Stable), &[(COMMON, "2.14.0", "2.13.4")]),
    ("Release 2.13.4", Some(Release::Old), &[]),
];

/// Gives the folder its history, and leaves its files as they are.
pub(super) fn commit_each(root: &Path) -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
    let git = Repository::init(root)?;
    let mut undone = Vec::new();
    let mut undo = |edits: &[Edit]| -> std::io::Result<()> {
        for (name, new, old) in edits {
            let text = fs::read_to_string(root.join(name))?;
            fs::write(root.join(name), text.replace(new, old))?;
            undone.push((*name, text));
        }
        Ok(())
    };
    undo(&WORKING_TREE)?;
    let mut trees = Vec::new();
    for (.., edits) in COMMITS {
        let mut index = git.index()?;
        // Read afresh, since an edit may keep a file's size and time.
        index.clear()?;
        index.add_all(["*"], IndexAddOption::FORCE, None)?;
        trees.push(index.write_tree()?);
        undo(edits)?;
    }
    for (name, text) in undone.into_iter().rev() {
        fs::write(root.join(name), text)?;
    }
    let mut parent = None;
    for (hours, ((subject, release, _), tree)) in (0..).zip(COMMITS.into_iter().zip(trees).rev()) {
        let author = Signature::new("demo", "demo@example.com", &Time::new(FIRST_COMMIT_AT + hours * 3600, 0))?;
        let id =
            git.commit(Some("HEAD"), &author, &author, subject, &git.find_tree(tree)?, &Vec::from_iter(&parent))?;
        if let Some(release) = release {
            git.reference(&format!("refs/tags/{release}"), id, false, subject)?;
        }
        parent = Some(git.find_commit(id)?);
    }
    Ok(())
}

/// They hold only the resources that the releases change.
pub struct SimulatedCatalogs;

#[async_trait]
impl Catalogs for SimulatedCatalogs {
    async fn compile(&self, revisions: &Revisions, node: &NodeInput, _: Option<Vec<&str>>) -> [Attempt; 2] {
        revisions.both().map(|revision| simulate(revision, node))
    }
}

fn simulate(revision: &Revision, node: &NodeInput) -> Attempt {
    let data =
        crate::yaml::parse(&revision.text_of(COMMON.as_ref()), COMMON).map(|it| it.to_json()).unwrap_or_default();
    let code = revision.text_of(EXPORTER.as_ref());
    let resource = |kind: &str, title: &str, line: u64, parameters: Value| json!({"type": kind, "title": title, "file": EXPORTER, "line": line, "parameters": parameters});
    let mut resources = vec![
        resource(
            "File",
            "/etc/monitoring/agent.yaml",
            2,
            json!({"content": format!("exporter:\n  port: {}\n", data[PORT])}),
        ),
        resource("Package", "puppet-code", 1, json!({"ensure": data["profile::base::code_version"]})),
    ];
    if code.contains("service {") {
        let subscribe = code.contains(SUBSCRIPTION).then_some("File[/etc/monitoring/agent.yaml]");
        let title = format!("{}-exporter", value_text(&node.facts["role"]));
        resources.push(resource("Service", &title, 5, json!({"ensure": "running", "subscribe": subscribe})));
    }
    Attempt::simulated(json!({"resources": resources}), &["role"])
}
