//! The page of changes that noop runs have held back.

use crate::text::{count_of, thousands};
use crate::triage::Drift;
use crate::tui::screens::browse::{event_list, labelled};
use crate::tui::widgets::List;
use crate::tui::{Action, BoxedScreen, Rich, Screen, Tone};
use crate::views::display::{folded, short_place};
use crate::views::drift::{DriftList, pending_values};

pub fn page() -> BoxedScreen {
    List::of(DriftList)
        .detail(8, |drift, _| description(drift))
        .on(Action::Details, "events", |drift, console| {
            console.open(event_list(&drift.resource, drift.events.clone()));
        })
        .boxed()
}

fn description(drift: &Drift) -> Vec<Rich> {
    const MOST_CHANGES: usize = 5;
    let mut lines = vec![labelled("declared", short_place(&drift.place.to_string()).into())];
    for change in drift.changes.iter().take(MOST_CHANGES) {
        lines.push(labelled(&count_of(change.nodes.len(), "node"), pending_values(change)));
    }
    if let Some(more @ 1..) = drift.changes.len().checked_sub(MOST_CHANGES) {
        lines.push(labelled("", Rich::new(format!("and {} more", thousands(more)), Tone::Dim)));
    }
    lines.push(labelled("on", folded(&drift.nodes)));
    lines
}
