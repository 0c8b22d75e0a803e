//! The pages of the latest runs' events.

use super::parts::{labelled, swap};
use crate::source::queries::{EventFilter, EventGrouping, ResourceEvent};
use crate::tui::dialogs::text_page;
use crate::tui::widgets::List;
use crate::tui::{Action, BoxedScreen, Link, Rich, Screen, Tone};
use crate::views::display::{LONGEST_INLINE, short_place};
use crate::views::events::{EventCountList, EventList, changed_values};

pub fn summary(grouping: EventGrouping) -> BoxedScreen {
    let (next, label) = match grouping {
        EventGrouping::Class => (EventGrouping::Resource, "by resource"),
        EventGrouping::Resource => (EventGrouping::Node, "by node"),
        EventGrouping::Node => (EventGrouping::Class, "by class"),
    };
    List::of(EventCountList { grouping, filter: EventFilter::default() })
        .on(Action::Open, "events", |group, console| console.open(event_list(&group.name, group.filter.clone())))
        .on_list(Action::View, label, move |console| swap(console, summary(next)))
        .boxed()
}

pub fn event_list(title: &str, filter: EventFilter) -> BoxedScreen {
    List::of(EventList { title: title.into(), filter })
        .detail(8, |event, _| description(event, 4 * LONGEST_INLINE))
        .on(Action::Open, "report", |event, console| console.follow(Link::Report(event.report.clone())))
        .on(Action::Details, "whole", |event, console| {
            console.open(text_page(&event.certname, description(event, usize::MAX)));
        })
        .on(Action::Node, "node", |event, console| console.follow(Link::Node(event.certname.clone())))
        .boxed()
}

/// With the first `bytes` of its diff, or else of its message.
fn description(event: &ResourceEvent, bytes: usize) -> Vec<Rich> {
    let text = event.diff.as_deref().or(event.message.as_deref()).unwrap_or_default();
    let place = short_place(&event.place().to_string());
    let mut lines = vec![labelled("change", changed_values(event)), labelled("declared", place.into())];
    lines.extend(Rich::lines_with_diff(&text[..text.floor_char_boundary(bytes)], Tone::Text));
    lines
}
