//! What changed between two views of a fleet.

use std::collections::{BTreeMap, BTreeSet};

use globset::{Glob, GlobSet};
use jiff::SignedDuration;
use serde::Deserialize;
use serde_json::Value;

use super::wire::Json;
use crate::model::{Node, Status, Table};
use crate::pql::{self, Entity, Expr, Path, PathSegment, Query, Scope};
use crate::problem::{Result, ResultExt};
use crate::source::Source;
use crate::source::mask::{MASK, is_masked_form};

/// Bounds the facts that are held in memory.
const NODES_AT_ONCE: usize = 200;

/// Facts that change on their own between runs. `*` also crosses dots.
pub const VOLATILE_FACTS: &[&str] = &[
    "system_uptime",
    "uptime*",
    "load_averages",
    "memoryfree*",
    "swapfree*",
    "{memory,mountpoints}.*.{available,available_bytes,capacity,used,used_bytes}",
    "processors.speed",
    "ec2_metadata.{identity-credentials,iam.info,iam.security-credentials}",
    "_timestamp",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum ChangeKind {
    NodeAdded,
    NodeRemoved,
    StatusChanged,
    ClassAdded,
    ClassRemoved,
    FactAdded,
    FactRemoved,
    FactChanged,
}

#[derive(Debug)]
pub struct SnapshotChange {
    pub certname: String,
    pub kind: ChangeKind,
    /// The class, or the fact's path.
    pub name: Option<String>,
    pub before: Value,
    pub after: Value,
}

pub fn table(changes: Vec<SnapshotChange>) -> Table {
    let row = |change: SnapshotChange| {
        let kind: &str = change.kind.into();
        vec![change.certname.into(), kind.into(), change.name.into(), change.before, change.after]
    };
    Table::new(&["certname", "change", "name", "before", "after"], changes.into_iter().map(row))
}

/// One side of a comparison. A status in its scope is as of its own time.
pub struct Side<'a> {
    pub source: &'a dyn Source,
    pub scope: Scope,
}

pub struct Comparison {
    unreported_after: SignedDuration,
    ignored: GlobSet,
    changes: Vec<SnapshotChange>,
}

impl Comparison {
    /// A fact is left out, with all that it holds, if its path matches one of `ignored`.
    pub fn new<'a>(unreported_after: SignedDuration, ignored: impl Iterator<Item = &'a str>) -> Result<Self> {
        let globs = ignored.map(Glob::new).collect::<Result<Vec<_>, _>>().and_then(GlobSet::new);
        Ok(Self { unreported_after, ignored: globs.or_usage("a fact to ignore")?, changes: Vec::new() })
    }

    /// Compares the active nodes that are in scope on either side. Changes come in order of certname.
    pub async fn run(mut self, before: Side<'_>, after: Side<'_>) -> Result<Vec<SnapshotChange>> {
        let (old, new) = tokio::try_join!(self.statuses(before.source), self.statuses(after.source))?;
        let mut in_scope = BTreeSet::new();
        for Side { source, scope } in [&before, &after] {
            source.each(&scope.certnames(), |node: Node| _ = in_scope.insert(node.certname)).await?;
        }
        let mut kept = Vec::new();
        for certname in &in_scope {
            let old = old.get(certname);
            let new = new.get(certname);
            let kind = match (old, new) {
                (None, _) => ChangeKind::NodeAdded,
                (_, None) => ChangeKind::NodeRemoved,
                _ => {
                    kept.push(certname);
                    ChangeKind::StatusChanged
                }
            };
            if old != new {
                let [old, new] = [old, new].map(|status| status.map(Status::to_string).into());
                self.note(certname, kind, None, old, new);
            }
        }
        for certnames in kept.chunks(NODES_AT_ONCE) {
            let (old, new) = tokio::try_join!(details(before.source, certnames), details(after.source, certnames))?;
            for ((certname, old), new) in old.into_iter().zip(new.into_values()) {
                self.compare_node(&certname, &old, &new)?;
            }
        }
        self.changes.sort_by(|a, b| (&a.certname, a.kind).cmp(&(&b.certname, b.kind)));
        Ok(self.changes)
    }

    async fn statuses(&self, source: &dyn Source) -> Result<BTreeMap<String, Status>> {
        let nodes: Vec<Node> = source.rows(&pql::parse(&format!("nodes[{}] {{}}", Node::FIELDS))?).await?;
        let status = |node: &Node| node.status(source.now(), self.unreported_after);
        Ok(nodes.iter().map(|node| (node.certname.clone(), status(node))).collect())
    }

    fn compare_node(&mut self, certname: &str, old: &Details, new: &Details) -> Result<()> {
        for (kind, these, others) in [(ChangeKind::ClassAdded, new, old), (ChangeKind::ClassRemoved, old, new)] {
            for class in these.classes.difference(&others.classes) {
                self.note(certname, kind, Some(class.clone()), Value::Null, Value::Null);
            }
        }
        for name in old.facts.keys().chain(new.facts.keys()).collect::<BTreeSet<_>>() {
            let [old, new] = [old, new].map(|details| details.facts.get(name).map(|json| json.get()));
            if old != new {
                let parse = |json: Option<&str>| json.map(str::parse::<Value>).transpose().or_failed(name);
                self.compare_fact(certname, &mut Path::default(), name, parse(old)?.as_ref(), parse(new)?.as_ref());
            }
        }
        Ok(())
    }

    /// Descends through maps. A list is one value, since an insertion would shift every index after it.
    fn compare_fact(&mut self, certname: &str, path: &mut Path, key: &str, old: Option<&Value>, new: Option<&Value>) {
        if old == new {
            return;
        }
        path.segments.push(PathSegment::Key(key.into()));
        match (old, new) {
            _ if self.ignored.is_match(path.to_string()) => {}
            // One side was saved with its secrets and the other without.
            (Some(old), Some(new)) if old == MASK || new == MASK => {}
            (Some(Value::String(old)), Some(Value::String(new)))
                if is_masked_form(old, new) || is_masked_form(new, old) => {}
            (Some(Value::Object(old)), Some(Value::Object(new))) => {
                for key in old.keys().chain(new.keys()).collect::<BTreeSet<_>>() {
                    self.compare_fact(certname, path, key, old.get(key), new.get(key));
                }
            }
            _ => {
                let kind = match (old, new) {
                    (None, _) => ChangeKind::FactAdded,
                    (_, None) => ChangeKind::FactRemoved,
                    _ => ChangeKind::FactChanged,
                };
                let [old, new] = [old, new].map(|value| value.cloned().unwrap_or_default());
                self.note(certname, kind, Some(path.to_string()), old, new);
            }
        }
        path.segments.pop();
    }

    fn note(&mut self, certname: &str, kind: ChangeKind, name: Option<String>, before: Value, after: Value) {
        self.changes.push(SnapshotChange { certname: certname.into(), kind, name, before, after });
    }
}

#[derive(Default)]
struct Details {
    facts: BTreeMap<String, Json>,
    classes: BTreeSet<String>,
}

/// Has an entry for every one of `certnames`.
async fn details(source: &dyn Source, certnames: &[&String]) -> Result<BTreeMap<String, Details>> {
    #[derive(Deserialize)]
    struct Inventory {
        certname: String,
        facts: BTreeMap<String, Json>,
    }
    #[derive(Deserialize)]
    struct Class {
        certname: String,
        title: String,
    }
    let mut nodes: BTreeMap<_, _> = certnames.iter().map(|&name| (name.clone(), Details::default())).collect();
    let of = |entity, field| {
        Query::of(entity).select(["certname", field]).and(Expr::one_of("certname", certnames.iter().copied()))
    };
    let keep_facts = |row: Inventory| nodes.entry(row.certname).or_default().facts = row.facts;
    source.each(&of(Entity::Inventory, "facts"), keep_facts).await?;
    let keep_class = |row: Class| _ = nodes.entry(row.certname).or_default().classes.insert(row.title);
    source.each(&of(Entity::Resources, "title").and(Expr::equals("type", "Class")), keep_class).await?;
    Ok(nodes)
}
