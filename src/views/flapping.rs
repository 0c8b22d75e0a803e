//! Resources that change on most runs.

use std::borrow::Cow;

use jiff::{SignedDuration, Timestamp};

use super::command::{AnyView, Arguments, ListCommand, SINCE, UNTIL};
use super::display::{Cell, Clock, Column, Tone};
use super::{Listing, RowNodes, View, history};
use crate::problem::{Result, UserOption};
use crate::source::queries::{ScopedSource, TimeRange};
use crate::source::snapshot::HistoryDepth;
use crate::text::count_of;
use crate::triage::{self, Flapping};

const HOURS_IN_DAY: i64 = 24;

pub const COMMAND: ListCommand = ListCommand {
    name: "flapping",
    about: "List resources that changed on most runs of the last day",
    parameters: &[SINCE.syntax, UNTIL.syntax],
    examples: &[("--since 7d", "over a week instead"), ("--filter ntp --format names", "the nodes where it flaps")],
    view,
};

fn view(arguments: &Arguments) -> Result<Box<dyn AnyView>> {
    Ok(Box::new(match arguments.time_range()? {
        TimeRange { since: None, until: None } => FlappingList::LastDays(1),
        TimeRange { since: None, until: Some(until) } => {
            FlappingList::Between { since: days_before(1, until), until: Some(until) }
        }
        TimeRange { since: Some(since), until } => FlappingList::Between { since, until },
    }))
}

fn days_before(days: u16, time: Timestamp) -> Timestamp {
    time.checked_sub(SignedDuration::from_hours(HOURS_IN_DAY * i64::from(days))).unwrap_or(Timestamp::MIN)
}

#[derive(Clone, Copy)]
pub enum FlappingList {
    /// Counted back from each refresh.
    LastDays(u16),
    Between {
        since: Timestamp,
        until: Option<Timestamp>,
    },
}

impl View for FlappingList {
    type Row = Flapping;

    fn title(&self) -> String {
        match *self {
            Self::LastDays(days) => format!("Flapping over {}", count_of(days.into(), "day")),
            Self::Between { .. } => "Flapping".into(),
        }
    }

    fn key(flapping: &Flapping) -> Cow<'_, str> {
        flapping.resource.as_str().into()
    }

    fn columns(&self) -> Vec<Column<Flapping>> {
        vec![
            Column::node_count(Tone::Changed, |row: &Flapping| row.nodes.len()),
            Column::new("changes", |row: &Flapping| Cell::Count(row.total().changes, Tone::Text)),
            Column::new("of runs", |row: &Flapping| Cell::Count(row.total().runs, Tone::Dim)).exported_as("runs"),
            Column::new("resource", |row: &Flapping| Cell::text(&row.resource)).grow(),
            Column::new("place", |row: &Flapping| Cell::text(row.place.to_string())).hidden(),
            Column::node_names(nodes),
        ]
    }

    fn when_empty(&self) -> String {
        let when = match *self {
            Self::LastDays(days) => format!("the last {}", count_of(days.into(), "day")),
            Self::Between { .. } => "that time".into(),
        };
        format!("Nothing changed on most of a node's runs in {when}.")
    }

    async fn load(&self, fleet: &ScopedSource, clock: &Clock) -> Result<Listing<Flapping>> {
        let now = fleet.source.now();
        let (since, until) = match *self {
            Self::LastDays(days) => (days_before(days, now), None),
            Self::Between { since, until } => (since, until),
        };
        let found = triage::flapping(fleet, TimeRange { since: Some(since), until }).await?;
        let shortfall = history::shortfall(fleet, Some(since)).await?;
        let caveat = shortfall.map(|held| short_history(held, now.duration_since(since), clock));
        Ok(Listing { caveat, ..found.into() })
    }

    fn row_nodes(&self) -> Option<RowNodes<Flapping>> {
        Some(RowNodes::Listed { what: "flapping".into(), names: nodes })
    }
}

fn nodes(flapping: &Flapping) -> Vec<&String> {
    flapping.nodes.keys().collect()
}

fn short_history(held: HistoryDepth, wanted: SignedDuration, clock: &Clock) -> String {
    let effect = match held {
        HistoryDepth::LatestOnly => "it cannot show what flaps",
        HistoryDepth::Since(_) => "it may miss what flaps",
    };
    let days = wanted.as_hours().unsigned_abs().div_ceil(HOURS_IN_DAY.unsigned_abs()).max(1);
    let held = history::describe(held, clock);
    format!("This snapshot holds {held}, so {effect}.\nSave one with `{} {days}d` to keep more.", UserOption::Since)
}
