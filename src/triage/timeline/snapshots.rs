//! The facts and classes that changed between one copy of the fleet and the next. PuppetDB keeps only the latest.

use std::sync::Arc;

use super::{Entry, EntryKind};
use crate::pql::{Entity, Scope};
use crate::problem::{Problem, Result};
use crate::source::Source;
use crate::source::queries::ScopedSource;
use crate::source::snapshot::diff::{ChangeKind, Comparison, Side, VOLATILE_FACTS};

pub async fn entries(fleet: &ScopedSource, earlier: &[Arc<dyn Source>]) -> Result<Vec<Entry>> {
    if earlier.is_empty() {
        return Ok(Vec::new());
    }
    if let Some(later) = earlier.iter().find(|snapshot| snapshot.now() > fleet.source.now()) {
        return Err(Problem::usage(format!("{} is later than {}", later.origin(), fleet.source.origin()))
            .next("Open the latest one, and give the others as earlier."));
    }
    let mut copies: Vec<&dyn Source> = earlier.iter().map(|snapshot| &**snapshot).collect();
    copies.sort_by_key(|snapshot| snapshot.now());
    copies.push(&*fleet.source);
    let scope = Scope::of_names(fleet.names(Entity::Nodes, None).await?);
    let unreported_after = fleet.source.now().duration_since(fleet.cutoff());
    let mut entries = Vec::new();
    for (&before, &after) in copies.iter().zip(&copies[1..]) {
        let (from, to) = (before.now(), after.now());
        let side = |source| Side { source, scope: scope.clone() };
        for change in
            Comparison::new(unreported_after, VOLATILE_FACTS.iter().copied())?.run(side(before), side(after)).await?
        {
            let (kind, old, new) = match change.kind {
                ChangeKind::ClassAdded => (EntryKind::Class, "absent".into(), "present".into()),
                ChangeKind::ClassRemoved => (EntryKind::Class, "present".into(), "absent".into()),
                ChangeKind::FactAdded | ChangeKind::FactRemoved | ChangeKind::FactChanged => {
                    (EntryKind::Fact, change.before, change.after)
                }
                ChangeKind::NodeAdded | ChangeKind::NodeRemoved | ChangeKind::StatusChanged => continue,
            };
            entries.push(Entry {
                subject: change.name,
                old,
                new,
                after: Some(from),
                ..Entry::on(&change.certname, kind, to)
            });
        }
    }
    Ok(entries)
}
