//! What runs changed, failed to change or held back: counted by class, resource or node, or one event to a row.

use std::borrow::Cow;

use serde_json::json;

use super::command::{AnyView, Arguments, ListCommand, NODE, ONE_NODE, Parameter, SINCE, UNTIL};
use super::display::{Cell, Clock, Column, LONGEST_INLINE, Printed, Rich, Tone, change};
use super::{Listing, RowNodes, View, history};
use crate::model::{EventStatus, Status};
use crate::pql::{Entity, capitalised};
use crate::problem::Result;
use crate::source::queries::{
    EventFilter, EventGroup, EventGrouping, ResourceEvent, ScopedSource, TimeRange, parse_reference,
};
use crate::text::{count_of, fit};
use crate::triage::summary_of_failure;

const BY: Parameter<RowFor> = Parameter::choice(
    "by",
    "WHAT",
    "What a row stands for [default: event if a node, resource, class or outcome is named, else class]",
);
const RESOURCE: Parameter<(String, String)> =
    Parameter::option("resource", "TYPE[TITLE]", "Only this resource's events", |text, _| parse_reference(text));
const IN_CLASS: Parameter<String> =
    Parameter::option("in-class", "CLASS", "Only events of resources that this class contains", |text, _| {
        Ok(capitalised(text.trim().trim_start_matches("::")))
    });
const OUTCOME: Parameter<EventOutcome> = Parameter::choice("outcome", "OUTCOME", "Only events with this outcome");

pub const COMMAND: ListCommand = ListCommand {
    name: "events",
    about: "List what the latest runs changed, or those in a range of time",
    parameters: &[
        ONE_NODE.syntax,
        BY.syntax,
        RESOURCE.syntax,
        IN_CLASS.syntax,
        OUTCOME.syntax,
        SINCE.syntax,
        UNTIL.syntax,
    ],
    examples: &[
        ("--by resource", "counts for the latest runs"),
        ("web01 --since 1d", "a day's changes on one node"),
        ("--resource 'Service[nginx]'", "what became of it on each node"),
    ],
    view,
};

#[derive(Clone, Copy, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
enum RowFor {
    Class,
    Resource,
    Node,
    Event,
}

/// An event's status, in the words that the lists show.
#[derive(Clone, Copy, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
enum EventOutcome {
    Failed,
    Changed,
    Noop,
    Skipped,
    Audit,
}

impl From<EventOutcome> for EventStatus {
    fn from(outcome: EventOutcome) -> Self {
        match outcome {
            EventOutcome::Failed => Self::Failure,
            EventOutcome::Changed => Self::Success,
            EventOutcome::Noop => Self::Noop,
            EventOutcome::Skipped => Self::Skipped,
            EventOutcome::Audit => Self::Audit,
        }
    }
}

fn view(arguments: &Arguments) -> Result<Box<dyn AnyView>> {
    let filter = EventFilter {
        range: arguments.time_range()?,
        status: arguments.get(&OUTCOME)?.map(EventStatus::from),
        class: arguments.get(&IN_CLASS)?.map(Some),
        resource: arguments.get(&RESOURCE)?,
        node: None,
    };
    let names_node = arguments.has(&NODE) || arguments.has(&ONE_NODE);
    let names_events = filter.status.is_some() || filter.class.is_some() || filter.resource.is_some();
    let usual = if names_node || names_events { RowFor::Event } else { RowFor::Class };
    let grouping = match arguments.get(&BY)?.unwrap_or(usual) {
        RowFor::Class => EventGrouping::Class,
        RowFor::Resource => EventGrouping::Resource,
        RowFor::Node => EventGrouping::Node,
        RowFor::Event => return Ok(Box::new(EventList { title: "Events".into(), filter })),
    };
    Ok(Box::new(EventCountList { grouping, filter }))
}

pub struct EventCountList {
    pub grouping: EventGrouping,
    pub filter: EventFilter,
}

impl View for EventCountList {
    type Row = EventGroup;

    fn title(&self) -> String {
        format!("Events by {}", self.grouping)
    }

    fn key(group: &EventGroup) -> Cow<'_, str> {
        group.name.as_str().into()
    }

    fn columns(&self) -> Vec<Column<EventGroup>> {
        let is_classless = |group: &EventGroup| group.filter.class == Some(None);
        vec![
            Column::new("failed", |group: &EventGroup| Cell::Count(group.failed, Tone::Failed)),
            Column::new("changed", |group: &EventGroup| Cell::Count(group.changed, Tone::Changed)),
            Column::new("noop", |group: &EventGroup| Cell::Count(group.noop, Tone::Noop)),
            Column::new("skipped", |group: &EventGroup| Cell::Count(group.skipped, Tone::Dim)),
            Column::new(self.grouping.to_string(), |group: &EventGroup| Cell::text(&group.name))
                .grow()
                .exporting(move |group| if is_classless(group) { json!(null) } else { json!(group.name) }),
        ]
    }

    fn when_empty(&self) -> String {
        no_events(&self.filter)
    }

    async fn load(&self, fleet: &ScopedSource, clock: &Clock) -> Result<Listing<EventGroup>> {
        let groups = self.grouping.count(fleet, &self.filter).await?;
        Ok(Listing { caveat: gap(fleet, &self.filter, groups.is_empty(), clock).await?, ..groups.into() })
    }

    fn row_nodes(&self) -> Option<RowNodes<EventGroup>> {
        let filter = Some(self.filter.test());
        Some(RowNodes::Counted { what: "events", entity: Entity::Events, filter, key: |group| group.key.clone() })
    }
}

pub struct EventList {
    pub title: String,
    pub filter: EventFilter,
}

impl View for EventList {
    type Row = ResourceEvent;

    fn title(&self) -> String {
        fit(&self.title, 60)
    }

    fn key(event: &ResourceEvent) -> Cow<'_, str> {
        format!("{} {} {:?}", event.certname, event.resource(), event.property).into()
    }

    fn columns(&self) -> Vec<Column<ResourceEvent>> {
        let mut status = Column::new("status", event_status);
        let mut time = Column::new("time", |event: &ResourceEvent| Cell::Time(event.timestamp));
        let mut resource = Column::new("resource", |event: &ResourceEvent| Cell::text(event.resource())).grow();
        // What the filter fixes is the same in every row, and would only crowd out the change.
        if self.filter.status.is_some() {
            status = status.hidden();
        }
        if self.filter.resource.is_some() {
            resource = resource.hidden();
        }
        // In the latest runs, the time says little.
        if self.filter.range == TimeRange::default() {
            time = time.optional();
        }
        vec![
            Column::new("certname", |event: &ResourceEvent| Cell::text(&event.certname)),
            status,
            time,
            resource,
            Column::new("change", |event: &ResourceEvent| Cell::Rich(short_change(event))).grow().unexported(),
            Column::new("error", error_cell).hidden().unexported().printed(Printed::Always),
            Column::new("property", |event: &ResourceEvent| Cell::maybe(event.property.as_deref())).hidden(),
            Column::new("old value", |event: &ResourceEvent| Cell::Value(&event.old_value)).hidden(),
            Column::new("new value", |event: &ResourceEvent| Cell::Value(&event.new_value)).hidden(),
            Column::new("message", |event: &ResourceEvent| Cell::maybe(event.message.as_deref())).hidden(),
            Column::new("diff", |event: &ResourceEvent| Cell::maybe(event.diff.as_deref())).hidden(),
            Column::new("place", |event: &ResourceEvent| Cell::text(event.place().to_string())).hidden(),
        ]
    }

    fn when_empty(&self) -> String {
        no_events(&self.filter)
    }

    async fn load(&self, fleet: &ScopedSource, clock: &Clock) -> Result<Listing<ResourceEvent>> {
        let mut events = ResourceEvent::list(fleet, &self.filter).await?;
        let without_diff = ResourceEvent::add_diffs(fleet, &mut events).await?;
        let mut caveats = Vec::from_iter(gap(fleet, &self.filter, events.is_empty(), clock).await?);
        if without_diff > 0 {
            let changes = count_of(without_diff, "change");
            caveats.push(format!("The diffs of {changes} were not looked for. Narrow the list to see them."));
        }
        let caveat = (!caveats.is_empty()).then(|| caveats.join("\n"));
        Ok(Listing { caveat, ..events.into() })
    }

    fn row_nodes(&self) -> Option<RowNodes<ResourceEvent>> {
        Some(RowNodes::One(|event| &event.certname))
    }
}

fn no_events(filter: &EventFilter) -> String {
    if *filter == EventFilter::default() {
        "No events: the latest runs found nothing to do.".into()
    } else if filter.range == TimeRange::default() {
        "No such events in the latest runs.".into()
    } else {
        "No such events in that time.".into()
    }
}

/// What the server has not kept of the events that were asked for.
async fn gap(fleet: &ScopedSource, filter: &EventFilter, is_empty: bool, clock: &Clock) -> Result<Option<String>> {
    let missing = if is_empty { history::missing_events(fleet).await? } else { None };
    if missing.is_some() || filter.range == TimeRange::default() {
        return Ok(missing);
    }
    history::caveat(fleet, filter.range, clock).await
}

pub fn event_status(event: &ResourceEvent) -> Cell<'_> {
    match &event.status {
        EventStatus::Failure => Cell::Status(Status::Failed),
        EventStatus::Success => Cell::Status(Status::Changed),
        EventStatus::Noop => Cell::Status(Status::Noop),
        other => Cell::toned(other.as_str(), Tone::Dim),
    }
}

/// Only a failure's message says more than its change does.
fn error_cell(event: &ResourceEvent) -> Cell<'_> {
    match (&event.status, &event.message) {
        (EventStatus::Failure, Some(message)) => Cell::text(summary_of_failure(message, &event.resource())),
        _ => Cell::Empty,
    }
}

/// `ensure stopped → running`
pub fn changed_values(event: &ResourceEvent) -> Rich {
    change(event.property.as_deref(), &event.old_value, &event.new_value)
}

/// The first lines that differ say more than two checksums.
fn short_change(event: &ResourceEvent) -> Rich {
    const MOST_LINES: usize = 4;
    let Some(diff) = &event.diff else { return changed_values(event) };
    let lines = diff.lines().filter(|line| line.starts_with(['-', '+'])).take(MOST_LINES);
    let tone = |line: &str| if line.starts_with('-') { Tone::Error } else { Tone::Good };
    Rich::join(lines.map(|line| Rich::new(fit(line, LONGEST_INLINE), tone(line))), " ")
}
