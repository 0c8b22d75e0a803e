//! The events of the latest runs.

use serde_json::json;
use strum::VariantArray;

use super::parts::{LONGEST_INLINE, change, labelled, short_place, swap, tested_nodes};
use crate::inventory::browse::{Event, EventFilter, EventGroup, EventGrouping};
use crate::model::Status;
use crate::pql::{Entity, Scope};
use crate::text::fit;
use crate::ui::screens::fleet;
use crate::ui::widgets::{Cell, Column, List, Table};
use crate::ui::{Action, Ask, BoxedScreen, Rich, Screen, Tone};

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
    let table = Table::new(|group| group.name.as_str().into(), columns).with_marks();
    let table = table.when_empty("No events: the latest runs found nothing to do.");
    let next = (grouping as usize + 1) % EventGrouping::VARIANTS.len();
    let fetch = move |ask: Ask| async move { grouping.count(&ask.lens()).await };
    List::new(format!("Events by {grouping}"), table, fetch)
        .on(Action::Open, "events", |group, console| console.open(event_list(&group.name, group.filter.clone())))
        .on_list(Action::View, ["by class", "by resource", "by node"][next], move |console| {
            swap(console, summary(EventGrouping::VARIANTS[next]));
        })
        .nodes(|groups| tested_nodes("events", Entity::Events, groups.iter().map(|one| (&one.name, one.filter.test()))))
        .boxed()
}

pub fn event_list(title: &str, filter: EventFilter) -> BoxedScreen {
    let columns = vec![
        Column::new("certname", |event: &Event| Cell::text(&event.certname)),
        Column::new("status", event_status),
        Column::new("time", |event: &Event| Cell::Time(event.timestamp)).optional(),
        Column::new("resource", |event: &Event| Cell::text(event.resource())).grow(),
        Column::new("change", |event: &Event| Cell::Rich(change_of(event))).grow().unexported(),
        Column::new("property", |event: &Event| Cell::maybe(event.property.as_deref())).hidden(),
        Column::new("old value", |event: &Event| Cell::Value(&event.old_value)).hidden(),
        Column::new("new value", |event: &Event| Cell::Value(&event.new_value)).hidden(),
        Column::new("message", |event: &Event| Cell::maybe(event.message.as_deref())).hidden(),
        Column::new("place", |event: &Event| Cell::text(event.place().to_string())).hidden(),
    ];
    let table =
        Table::new(|event| format!("{} {} {:?}", event.certname, event.resource(), event.property).into(), columns);
    let fetch = move |ask: Ask| {
        let filter = filter.clone();
        async move { Event::list(&ask.lens(), &filter).await }
    };
    List::new(fit(title, 60), table.with_marks().when_empty("No such events in the latest runs."), fetch)
        .detail(6, |event, _| {
            let message = event.message.as_deref().unwrap_or_default();
            let message = Rich::lines(&message[..message.floor_char_boundary(4 * LONGEST_INLINE)], Tone::Text);
            let about = [
                labelled("change", change_of(event)),
                labelled("declared", short_place(&event.place().to_string()).into()),
            ];
            about.into_iter().chain(message).collect()
        })
        .on(Action::Open, "report", |event, console| console.open(fleet::report(&event.report)))
        .on(Action::Node, "node", |event, console| console.open(fleet::node(&event.certname)))
        .nodes(|events| Ok(Scope::of_names(events.iter().map(|event| &event.certname))))
        .boxed()
}

fn change_of(event: &Event) -> Rich {
    change(event.property.as_deref(), &event.old_value, &event.new_value)
}

pub fn event_status(event: &Event) -> Cell<'_> {
    match event.status.as_str() {
        "failure" => Cell::Status(Status::Failed),
        "success" => Cell::Status(Status::Changed),
        "noop" => Cell::Status(Status::Noop),
        other => Cell::toned(other, Tone::Dim),
    }
}
