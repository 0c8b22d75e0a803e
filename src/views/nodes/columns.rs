//! The columns of the node list. The console and `pupdeck nodes` put them in different orders, and scripts depend on
//! both.

use serde::Serialize;
use serde_json::{Map, Value};

use super::{EventCounts, NodeRow};
use crate::model::{Node, Status, Table};
use crate::pql::Path;
use crate::triage::Flag;
use crate::views::display::{self, Cell, Clock, Column, Rich, Tone};

/// Which columns give way when the terminal is narrow.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FactColumns {
    /// The built-in facts give way to the standard columns.
    BuiltIn,
    /// The standard columns give way to facts that the user chose.
    Chosen,
}

/// For the console and its export.
pub fn columns(paths: &[Path], facts: FactColumns) -> Vec<Column<NodeRow>> {
    let mut flags = flags().exporting(|row| row.flag_words().collect());
    let mut reported = reported();
    let mut fact_columns = fact_columns(paths);
    match facts {
        FactColumns::BuiltIn => fact_columns = fact_columns.into_iter().map(Column::optional).collect(),
        FactColumns::Chosen => {
            flags = flags.optional();
            reported = reported.optional();
        }
    }
    let events = Column::new("events", events_cell).optional().unexported();
    let mut columns = vec![certname(), status(), flags, reported, environment().optional(), events];
    columns.extend(event_counts().map(Column::hidden));
    columns.extend(fact_columns);
    columns
}

/// The table and the CSV of `pupdeck nodes`.
pub struct NodeTable<'a> {
    pub paths: &'a [Path],
    pub has_event_counts: bool,
    /// With a clock, times are ages, for people.
    pub clock: Option<Clock>,
}

impl NodeTable<'_> {
    pub fn of(self, rows: &[NodeRow]) -> Table {
        let mut reported = reported();
        if let Some(clock) = self.clock {
            reported = reported.exporting(move |row| row.node.report_timestamp.map(|time| clock.age(time)).into());
        }
        let mut columns = vec![certname(), status(), flags(), environment(), reported];
        if self.has_event_counts {
            columns.extend(event_counts());
        }
        for (column, path) in fact_columns(self.paths).into_iter().zip(self.paths) {
            columns.push(column.exported_as(&path.to_string()));
        }
        display::export(&columns, rows)
    }
}

/// A node in the JSON of `pupdeck nodes`: PuppetDB's own fields, and then pupdeck's.
#[derive(Serialize)]
pub struct NodeRecord<'a> {
    #[serde(flatten)]
    node: &'a Node,
    status: Status,
    flags: &'a [Flag],
    #[serde(skip_serializing_if = "Option::is_none")]
    events: Option<EventCounts>,
    #[serde(skip_serializing_if = "Map::is_empty")]
    facts: Map<String, Value>,
}

impl<'a> NodeRecord<'a> {
    pub fn of(row: &'a NodeRow, paths: &[Path]) -> Self {
        let facts = paths.iter().enumerate().map(|(index, path)| (path.to_string(), row.fact(index).clone())).collect();
        Self { node: &row.node, status: row.status, flags: &row.flags, events: row.events, facts }
    }
}

fn certname() -> Column<NodeRow> {
    Column::new("certname", |row: &NodeRow| {
        Cell::toned(&row.node.certname, if row.node.is_active() { Tone::Text } else { Tone::Dim })
    })
}

fn status() -> Column<NodeRow> {
    Column::new("status", |row: &NodeRow| Cell::Status(row.status))
}

fn flags() -> Column<NodeRow> {
    Column::new("flags", |row: &NodeRow| {
        let words: Vec<&str> = row.flag_words().collect();
        let tone = if row.status == Status::Unreported { Tone::Unreported } else { Tone::Warning };
        if words.is_empty() { Cell::Empty } else { Cell::toned(words.join(" "), tone) }
    })
}

fn reported() -> Column<NodeRow> {
    Column::new("reported", |row: &NodeRow| row.node.report_timestamp.map_or(Cell::Empty, Cell::Age))
}

fn environment() -> Column<NodeRow> {
    Column::new("environment", |row: &NodeRow| Cell::maybe(row.node.facts_environment.as_deref()))
}

fn event_counts() -> [Column<NodeRow>; 3] {
    let count = |title, count: fn(EventCounts) -> usize| {
        Column::new(title, move |row: &NodeRow| {
            row.events.map_or(Cell::Empty, |events| Cell::Count(count(events), Tone::Text))
        })
    };
    [
        count("failed", |events| events.failed),
        count("changed", |events| events.changed),
        count("noop", |events| events.noop),
    ]
}

fn fact_columns(paths: &[Path]) -> Vec<Column<NodeRow>> {
    let column = |(index, path): (usize, &Path)| {
        let title = path.to_string();
        let is_version = ["release", "version"].iter().any(|word| title.contains(word));
        Column::new(title, move |row: &NodeRow| match row.fact(index) {
            Value::Null => Cell::Empty,
            // A version such as 8 or 12.8 would be quoted, to tell it from a number.
            serde_json::Value::String(text) if is_version || text.contains('.') => Cell::text(text),
            value => Cell::Value(value),
        })
    };
    paths.iter().enumerate().map(column).collect()
}

/// `✗1 ●3`: failed, changed and noop events in the latest run.
fn events_cell(row: &NodeRow) -> Cell<'_> {
    let EventCounts { failed, changed, noop } = row.events.unwrap_or_default();
    let mut parts = Vec::new();
    for (status, count) in [(Status::Failed, failed), (Status::Changed, changed), (Status::Noop, noop)] {
        if count > 0 {
            let (symbol, tone) = Tone::of_status(status);
            parts.push(Rich::new(format!("{symbol}{count}"), tone));
        }
    }
    if parts.is_empty() { Cell::Empty } else { Cell::Rich(Rich::join(parts, " ")) }
}
