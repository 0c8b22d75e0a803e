//! Resources that change on most runs.

use jiff::SignedDuration;

use crate::problem::Result;
use crate::source::snapshot::HistoryDepth;
use crate::text::count_of;
use crate::triage::{self, Flapping};
use crate::tui::screens::browse::{folded, labelled, named_nodes, swap};
use crate::tui::widgets::{Cell, Column, List, TableView};
use crate::tui::{Action, BoxedScreen, Clock, QueryContext, Screen, Tone};

pub fn page() -> BoxedScreen {
    over(1)
}

fn over(days: usize) -> BoxedScreen {
    let columns = vec![
        Column::node_count(Tone::Changed, |one: &Flapping| one.nodes.len()),
        Column::new("changes", |one: &Flapping| Cell::Count(one.total().changes, Tone::Text)),
        Column::new("of runs", |one: &Flapping| Cell::Count(one.total().runs, Tone::Dim)).exported_as("runs"),
        Column::new("resource", |one: &Flapping| Cell::text(&one.resource)).grow(),
        Column::new("place", |one: &Flapping| Cell::text(one.place.to_string())).hidden(),
        Column::data("nodes", |one: &Flapping| one.nodes.keys().map(String::as_str).collect()),
    ];
    let span = count_of(days, "day");
    let window = SignedDuration::from_hours(24 * days as i64);
    let table = TableView::new(|one| one.resource.as_str().into(), columns).with_marks();
    let table = table.when_empty(format!("Nothing changed on most of a node's runs in the last {span}."));
    let (other, label) = if days == 1 { (7, "a week") } else { (1, "a day") };
    let fetch = move |ask: QueryContext| async move { triage::flapping(&ask.lens(), window).await };
    List::new(format!("Flapping over {span}"), table, fetch)
        .caveat(move |ask, clock| short_history(ask, clock, days, window))
        .detail(4, |one, _| {
            vec![labelled("declared", one.place.to_string().into()), labelled("on", folded(one.nodes.keys()))]
        })
        .on_list(Action::Range, label, move |console| swap(console, over(other)))
        .nodes(|chosen| Ok(named_nodes("flapping", chosen.iter().map(|one| (&one.resource, one.nodes.keys())))))
        .boxed()
}

async fn short_history(ask: QueryContext, clock: Clock, days: usize, window: SignedDuration) -> Result<Option<String>> {
    if ask.session.options().snapshot.is_none() {
        return Ok(None);
    }
    let held = match HistoryDepth::of(&*ask.source).await? {
        HistoryDepth::LatestOnly => "only the latest reports, so it cannot show what flaps".into(),
        // Even a snapshot of the whole window has its first run a little after the start.
        HistoryDepth::Since(start) if ask.source.now().duration_since(start) >= window - window / 10 => {
            return Ok(None);
        }
        HistoryDepth::Since(start) => format!("reports only since {}, so it may miss what flaps", clock.short(start)),
    };
    Ok(Some(format!("This snapshot holds {held}.\nSave one with `--since {days}d` to keep more.")))
}
