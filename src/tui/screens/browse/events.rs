//! The events of the latest runs.

use serde_json::json;
use strum::VariantArray;

use super::parts::{LONGEST_INLINE, change, labelled, short_place, swap, tested_nodes};
use crate::model::Status;
use crate::pql::{Entity, Scope};
use crate::source::queries::{EventFilter, EventGroup, EventGrouping, ResourceEvent};
use crate::text::fit;
use crate::tui::dialogs::text_page;
use crate::tui::widgets::{Cell, Column, List, TableView};
use crate::tui::{Action, BoxedScreen, Link, QueryContext, Rich, Screen, Tone};

pub fn summary(grouping: EventGrouping) -> BoxedScreen {
    let columns = vec![
        Column::new("failed", |group: &EventGroup| Cell::Count(group.failed, Tone::Failed)),
        Column::new("changed", |group: &EventGroup| Cell::Count(group.changed, Tone::Changed)),
        Column::new("noop", |group: &EventGroup| Cell::Count(group.noop, Tone::Noop)),
        Column::new("skipped", |group: &EventGroup| Cell::Count(group.skipped, Tone::Dim)),
        Column::new(grouping.to_string(), |group: &EventGroup| Cell::text(&group.name))
            .grow()
            .exporting(|group| json!((group.filter.class != Some(None)).then_some(&group.name))),
    ];
    let table = TableView::new(|group| group.name.as_str().into(), columns).with_marks();
    let table = table.when_empty("No events: the latest runs found nothing to do.");
    let next = (grouping as usize + 1) % EventGrouping::VARIANTS.len();
    let fetch = move |ask: QueryContext| async move { grouping.count(&ask.lens()).await };
    List::new(format!("Events by {grouping}"), table, fetch)
        .on(Action::Open, "events", |group, console| console.open(event_list(&group.name, group.filter.clone())))
        .on_list(Action::View, ["by class", "by resource", "by node"][next], move |console| {
            swap(console, summary(EventGrouping::VARIANTS[next]));
        })
        .nodes(|groups| tested_nodes("events", Entity::Events, groups.iter().map(|one| (&one.name, one.filter.test()))))
        .boxed()
}

pub fn event_list(title: &str, filter: EventFilter) -> BoxedScreen {
    // What the filter fixes is the same in every row, and would only crowd out the change.
    let unless_fixed = |is_fixed: bool, column: Column<ResourceEvent>| if is_fixed { column.hidden() } else { column };
    let columns = vec![
        Column::new("certname", |event: &ResourceEvent| Cell::text(&event.certname)),
        unless_fixed(filter.status.is_some(), Column::new("status", event_status)),
        Column::new("time", |event: &ResourceEvent| Cell::Time(event.timestamp)).optional(),
        unless_fixed(
            filter.resource.is_some(),
            Column::new("resource", |event: &ResourceEvent| Cell::text(event.resource())).grow(),
        ),
        Column::new("change", |event: &ResourceEvent| Cell::Rich(change_of(event))).grow().unexported(),
        Column::new("property", |event: &ResourceEvent| Cell::maybe(event.property.as_deref())).hidden(),
        Column::new("old value", |event: &ResourceEvent| Cell::Value(&event.old_value)).hidden(),
        Column::new("new value", |event: &ResourceEvent| Cell::Value(&event.new_value)).hidden(),
        Column::new("message", |event: &ResourceEvent| Cell::maybe(event.message.as_deref())).hidden(),
        Column::new("diff", |event: &ResourceEvent| Cell::maybe(event.diff.as_deref())).hidden(),
        Column::new("place", |event: &ResourceEvent| Cell::text(event.place().to_string())).hidden(),
    ];
    let table =
        TableView::new(|event| format!("{} {} {:?}", event.certname, event.resource(), event.property).into(), columns);
    let fetch = move |ask: QueryContext| {
        let filter = filter.clone();
        async move {
            let lens = ask.lens();
            let mut events = ResourceEvent::list(&lens, &filter).await?;
            ResourceEvent::add_diffs(&lens, &mut events).await?;
            Ok(events)
        }
    };
    List::new(fit(title, 60), table.with_marks().when_empty("No such events in the latest runs."), fetch)
        .detail(8, |event, _| description(event, 4 * LONGEST_INLINE))
        .on(Action::Open, "report", |event, console| console.follow(Link::Report(event.report.clone())))
        .on(Action::Details, "whole", |event, console| {
            console.open(text_page(&event.certname, description(event, usize::MAX)));
        })
        .on(Action::Node, "node", |event, console| console.follow(Link::Node(event.certname.clone())))
        .nodes(|events| Ok(Scope::of_names(events.iter().map(|event| &event.certname))))
        .boxed()
}

/// With the first `bytes` of its diff, or else of its message.
fn description(event: &ResourceEvent, bytes: usize) -> Vec<Rich> {
    let text = event.diff.as_deref().or(event.message.as_deref()).unwrap_or_default();
    let about =
        [labelled("change", values_of(event)), labelled("declared", short_place(&event.place().to_string()).into())];
    about.into_iter().chain(Rich::lines_with_diff(&text[..text.floor_char_boundary(bytes)], Tone::Text)).collect()
}

fn values_of(event: &ResourceEvent) -> Rich {
    change(event.property.as_deref(), &event.old_value, &event.new_value)
}

/// The first lines that differ say more than two checksums.
fn change_of(event: &ResourceEvent) -> Rich {
    const MOST_LINES: usize = 4;
    let Some(diff) = &event.diff else { return values_of(event) };
    let lines = diff.lines().filter(|line| line.starts_with(['-', '+'])).take(MOST_LINES);
    let tone = |line: &str| if line.starts_with('-') { Tone::Error } else { Tone::Good };
    Rich::join(lines.map(|line| Rich::new(fit(line, LONGEST_INLINE), tone(line))), " ")
}

pub fn event_status(event: &ResourceEvent) -> Cell<'_> {
    match event.status.as_str() {
        "failure" => Cell::Status(Status::Failed),
        "success" => Cell::Status(Status::Changed),
        "noop" => Cell::Status(Status::Noop),
        other => Cell::toned(other, Tone::Dim),
    }
}
