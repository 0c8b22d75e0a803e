//! Changes that noop runs have held back.

use serde_json::{Value, json};

use crate::text::{count_of, thousands};
use crate::triage::{self, Drift, PendingChange};
use crate::tui::screens::browse::{change, event_list, folded, labelled, named_nodes, short_place};
use crate::tui::widgets::{Cell, Column, List, TableView};
use crate::tui::{Action, BoxedScreen, QueryContext, Rich, Screen, Tone};

pub fn page() -> BoxedScreen {
    let columns = vec![
        Column::node_count(Tone::Noop, |drift: &Drift| drift.nodes.len()),
        Column::new("resource", |drift: &Drift| Cell::text(&drift.resource)).grow(),
        Column::new("pending change", |drift: &Drift| {
            let others =
                if drift.changes.len() > 1 { format!("  +{}", drift.changes.len() - 1) } else { String::new() };
            Cell::Rich(pending(&drift.changes[0]).and(others, Tone::Dim))
        })
        .grow()
        .unexported(),
        Column::data("changes", all_changes),
        Column::new("place", |drift: &Drift| Cell::text(drift.place.to_string())).hidden(),
        Column::data("nodes", |drift: &Drift| json!(drift.nodes)),
    ];
    let table = TableView::new(|drift| drift.resource.as_str().into(), columns).with_marks();
    let table = table.when_empty("No drift: no node's latest run held a change back.");
    List::new("Drift", table, async |ask: QueryContext| triage::drift(&ask.lens()).await)
        .detail(8, |drift, _| description(drift))
        .on(Action::Details, "events", |drift, console| {
            console.open(event_list(&drift.resource, drift.events.clone()));
        })
        .nodes(|drifts| Ok(named_nodes("drift", drifts.iter().map(|drift| (&drift.resource, &drift.nodes)))))
        .boxed()
}

fn pending(one: &PendingChange) -> Rich {
    change(Some(&one.property), &one.old, &one.new)
}

fn all_changes(drift: &Drift) -> Value {
    let one =
        |one: &PendingChange| json!({"property": one.property, "old": one.old, "new": one.new, "nodes": one.nodes});
    drift.changes.iter().map(one).collect()
}

fn description(drift: &Drift) -> Vec<Rich> {
    const MOST_CHANGES: usize = 5;
    let line = |one: &PendingChange| labelled(&count_of(one.nodes.len(), "node"), pending(one));
    let mut lines = vec![labelled("declared", short_place(&drift.place.to_string()).into())];
    lines.extend(drift.changes.iter().take(MOST_CHANGES).map(line));
    if let Some(more @ 1..) = drift.changes.len().checked_sub(MOST_CHANGES) {
        lines.push(labelled("", Rich::new(format!("and {} more", thousands(more)), Tone::Dim)));
    }
    lines.push(labelled("on", folded(&drift.nodes)));
    lines
}
