//! Changes that noop runs have held back, by resource.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;
use serde_json::Value;

use crate::model::EventStatus;
use crate::problem::Result;
use crate::source::queries::{EventFilter, ManifestLocation, ResourceEvent, ScopedSource};
use crate::text::own_name::without_own_name;

#[derive(Clone, Debug)]
pub struct Drift {
    pub resource: String,
    pub place: ManifestLocation,
    /// Picks the events behind it.
    pub events: EventFilter,
    pub nodes: BTreeSet<String>,
    /// Commonest first, and never empty.
    pub changes: Vec<PendingChange>,
}

#[derive(Clone, Debug)]
pub struct PendingChange {
    pub property: String,
    pub old: Value,
    pub new: Value,
    pub nodes: BTreeSet<String>,
}

/// Most widespread first.
pub async fn drift(scoped: &ScopedSource) -> Result<Vec<Drift>> {
    let events = ResourceEvent::list(scoped, &held_back(None)).await?;
    let mut by_resource: BTreeMap<String, Vec<ResourceEvent>> = BTreeMap::new();
    // A container "would have triggered refresh" only because of a resource in it.
    for event in events.into_iter().filter(|event| !matches!(event.resource_type.as_str(), "Class" | "Stage")) {
        by_resource.entry(without_own_name(&event.resource(), &event.certname)).or_default().push(event);
    }
    let mut drifts: Vec<Drift> = by_resource.into_iter().map(|(resource, events)| gather(resource, events)).collect();
    drifts.sort_by_key(|drift| Reverse(drift.nodes.len()));
    Ok(drifts)
}

/// The events behind the drift of one resource, given by type and title, or of all.
pub fn held_back(resource: Option<(String, String)>) -> EventFilter {
    EventFilter { status: Some(EventStatus::Noop), resource, ..EventFilter::default() }
}

fn gather(resource: String, events: Vec<ResourceEvent>) -> Drift {
    let place = events[0].place();
    let ResourceEvent { resource_type, resource_title, certname, .. } = &events[0];
    // A title that is on one node only, or the same on all, keeps the name that it holds.
    let (resource, title) = match events.iter().all(|event| event.resource_title == *resource_title) {
        true => (events[0].resource(), resource_title.clone()),
        false => (resource, without_own_name(resource_title, certname)),
    };
    let filter = held_back(Some((resource_type.clone(), title)));
    let nodes = events.iter().map(|event| event.certname.clone()).collect();
    let mut alike: IndexMap<(String, Value, Value), BTreeSet<String>> = IndexMap::new();
    for ResourceEvent { property, old_value, new_value, certname, .. } in events {
        let property = property.unwrap_or_else(|| "refresh".into());
        alike.entry((property, old_value, new_value)).or_default().insert(certname);
    }
    let changes = alike.into_iter().map(|((property, old, new), nodes)| PendingChange { property, old, new, nodes });
    let mut changes: Vec<PendingChange> = changes.collect();
    changes.sort_by_key(|change| Reverse(change.nodes.len()));
    Drift { resource, place, events: filter, nodes, changes }
}
