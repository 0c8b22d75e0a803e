//! The overview's chart as a table, with the exact counts.

use jiff::tz::TimeZone;

use crate::model::Status;
use crate::pql::Entity;
use crate::triage::{Bar, Period, RunChart};
use crate::tui::screens::browse::swap;
use crate::tui::widgets::{Cell, Column, List, TableView};
use crate::tui::{Action, BoxedScreen, QueryContext, Rich, Screen, Tone};
use crate::views::tested_nodes;

pub fn page(period: Period, zone: TimeZone) -> BoxedScreen {
    let count = |status: Status| {
        Column::new(status.to_string(), move |bar: &Bar| Cell::Count(bar.count(status), Tone::of_status(status).1))
    };
    let start = Column::new("from", |bar: &Bar| Cell::Time(bar.start));
    let columns = std::iter::once(start).chain(super::chart::BANDS.map(count)).collect();
    let table = TableView::new(|bar: &Bar| bar.start.to_string().into(), columns).with_marks().sorted_by(0);
    let fetch = move |context: QueryContext| {
        let zone = zone.clone();
        async move { Ok(RunChart::empty(period).refreshed(&context.scoped()).await?.bars(&zone)) }
    };
    let nodes = |bars: &[&Bar]| {
        let rows = bars.iter().map(|bar| (bar.start.to_string(), bar.failed_runs()));
        tested_nodes("a failed run from", Entity::Reports, rows)
    };
    List::new(format!("Runs by {period}"), table, fetch)
        .of_history()
        .on_list(Action::Range, period.other().plural(), move |console| {
            swap(console, page(period.other(), console.zone.clone()))
        })
        .heading(|_, _| vec![Rich::new("A row stands for the nodes that had a failed run in it.", Tone::Dim)])
        .nodes(nodes)
        .boxed()
}
