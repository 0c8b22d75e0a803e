//! Changes that noop runs have held back.

use std::borrow::Cow;

use serde_json::{Value, json};

use super::command::{AnyView, Arguments, ListCommand, Parameter};
use super::display::{Cell, Clock, Column, Rich, Tone, change};
use super::events::EventList;
use super::{Listing, RowNodes, View, history};
use crate::problem::Result;
use crate::source::queries::{ScopedSource, parse_reference, reference};
use crate::triage::{self, Drift, PendingChange};

const RESOURCE: Parameter<(String, String)> =
    Parameter::operand("RESOURCE", "A resource such as 'File[/etc/motd]', for its change on each node", |text, _| {
        parse_reference(text)
    });

pub const COMMAND: ListCommand = ListCommand {
    name: "drift",
    about: "List the changes that the latest runs held back in noop mode",
    parameters: &[RESOURCE.syntax],
    examples: &[
        ("-e production", "by resource, most widespread first"),
        ("'File[/etc/motd]'", "its change on each node"),
        ("--format names", "the nodes that have drifted"),
    ],
    view,
};

fn view(arguments: &Arguments) -> Result<Box<dyn AnyView>> {
    let Some((kind, title)) = arguments.get(&RESOURCE)? else { return Ok(Box::new(DriftList)) };
    Ok(Box::new(EventList { title: reference(&kind, &title), filter: triage::held_back(Some((kind, title))) }))
}

pub struct DriftList;

impl View for DriftList {
    type Row = Drift;

    fn title(&self) -> String {
        "Drift".into()
    }

    fn key(drift: &Drift) -> Cow<'_, str> {
        drift.resource.as_str().into()
    }

    fn columns(&self) -> Vec<Column<Drift>> {
        vec![
            Column::node_count(Tone::Noop, |drift: &Drift| drift.nodes.len()),
            Column::new("resource", |drift: &Drift| Cell::text(&drift.resource)).grow(),
            Column::new("pending change", commonest_change).grow().unexported(),
            Column::data("changes", all_changes),
            Column::new("place", |drift: &Drift| Cell::text(drift.place.to_string())).hidden(),
            Column::node_names(nodes),
        ]
    }

    fn when_empty(&self) -> String {
        "No drift: no node's latest run held a change back.".into()
    }

    async fn load(&self, fleet: &ScopedSource, _: &Clock) -> Result<Listing<Drift>> {
        let rows = triage::drift(fleet).await?;
        let caveat = if rows.is_empty() { history::missing_events(fleet).await? } else { None };
        Ok(Listing { caveat, ..rows.into() })
    }

    fn row_nodes(&self) -> Option<RowNodes<Drift>> {
        Some(RowNodes::Listed { what: "drift".into(), names: nodes })
    }
}

fn nodes(drift: &Drift) -> Vec<&String> {
    drift.nodes.iter().collect()
}

/// `ensure absent → file`
pub fn pending_values(pending: &PendingChange) -> Rich {
    change(Some(&pending.property), &pending.old, &pending.new)
}

/// With the number of other changes after it.
fn commonest_change(drift: &Drift) -> Cell<'_> {
    let commonest = pending_values(&drift.changes[0]);
    match drift.changes.len() - 1 {
        0 => Cell::Rich(commonest),
        others => Cell::Rich(commonest.and(format!("  +{others}"), Tone::Dim)),
    }
}

fn all_changes(drift: &Drift) -> Value {
    let as_json = |PendingChange { property, old, new, nodes }: &PendingChange| json!({"property": property, "old": old, "new": new, "nodes": nodes});
    drift.changes.iter().map(as_json).collect()
}
