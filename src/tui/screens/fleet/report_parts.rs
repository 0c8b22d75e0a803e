//! A report's logs, events and metrics, as lines and rows.

use serde_json::{Value, json};

use super::labelled;
use crate::model::{self, LogLevel, value_text};
use crate::source::queries::{Metric, ReportSummary, ResourceEvent};
use crate::text;
use crate::tui::widgets::{Cell, Column, TableView};
use crate::tui::{Clock, Rich, Tone};
use crate::views::events::event_status;
use crate::views::nodes::Log;

/// The time and the level.
pub const LOG_LABEL_PARTS: usize = 2;

pub fn summary(report: &ReportSummary, clock: &Clock) -> Vec<Rich> {
    let standing = [
        Some(Rich::status(report.status())),
        (report.noop == Some(true)).then(|| Rich::new("noop run", Tone::Noop)),
        report.is_from_cache().then(|| Rich::new("⚠ cached catalog", Tone::Warning)),
        Some(Rich::from(clock.full(report.end_time)).and(format!(", {}", clock.age(report.end_time)), Tone::Dim)),
        Some(labelled("took", format!("{:.1}s", report.seconds()))),
    ];
    let origin = [
        ("environment", &report.environment),
        ("version", &report.configuration_version),
        ("puppet", &report.puppet_version),
    ];
    let origin = origin.into_iter().filter_map(|(label, value)| Some(labelled(label, text::fit(value.as_ref()?, 48))));
    vec![Rich::join(standing.into_iter().flatten(), "   "), Rich::join(origin, "   ")]
}

pub fn log_lines(log: &Log, clock: &Clock) -> Vec<Rich> {
    let tone = match log.severity() {
        LogLevel::Error => Tone::Error,
        LogLevel::Warning => Tone::Warning,
        LogLevel::Notice => Tone::Text,
        LogLevel::Info => Tone::Dim,
    };
    let mut lines = Rich::lines_with_diff(&log.message, tone);
    lines.resize(lines.len().max(1), Rich::default());
    if let Some(source) = log.source.as_ref().filter(|source| *source != "Puppet") {
        lines[0].0.insert(0, (format!("{source}: "), Tone::Field));
    }
    let has_place = log.file.is_some() && log.severity() >= LogLevel::Warning;
    lines.extend(has_place.then(|| Rich::new(format!("at {}", log.place()), Tone::Dim)));
    let time = log.time().map(|time| clock.format(time, "%H:%M:%S")).unwrap_or_default();
    let level_tone = if tone == Tone::Text { Tone::Dim } else { tone };
    let first = Rich::new(format!("{time:8} "), Tone::Dim).and(format!("{:7} ", text::fit(&log.level, 7)), level_tone);
    let blank = Rich(first.0.iter().map(|(part, tone)| (" ".repeat(text::width(part)), *tone)).collect());
    let indents = std::iter::once(first).chain(std::iter::repeat(blank));
    indents.zip(lines).map(|(indent, line)| indent.then(line)).collect()
}

pub fn log_table<'a>(logs: impl Iterator<Item = &'a Log>) -> model::Table {
    let row = |log: &Log| {
        vec![
            json!(log.time()),
            json!(log.level),
            json!(log.source),
            json!(log.message),
            json!(log.file),
            json!(log.line),
        ]
    };
    model::Table::new(&["time", "level", "source", "message", "file", "line"], logs.map(row))
}

pub fn events_table() -> TableView<ResourceEvent> {
    let columns = vec![
        Column::new("resource", |event: &ResourceEvent| Cell::text(event.resource())).grow(),
        Column::new("status", event_status),
        Column::new("property", |event: &ResourceEvent| Cell::maybe(event.property.as_deref())),
        Column::new("message", |event: &ResourceEvent| Cell::maybe(event.message.as_deref())).grow(),
        Column::new("time", |event: &ResourceEvent| Cell::Time(event.timestamp)).hidden(),
        Column::new("old value", |event: &ResourceEvent| Cell::Value(&event.old_value)).hidden(),
        Column::new("new value", |event: &ResourceEvent| Cell::Value(&event.new_value)).hidden(),
        Column::new("class", |event: &ResourceEvent| Cell::maybe(event.containing_class.as_deref())).hidden(),
    ];
    let table =
        TableView::new(|event: &ResourceEvent| format!("{}{:?}", event.resource(), event.property).into(), columns);
    table.when_empty("Nothing changed or failed in this run.")
}

pub fn event_lines(event: &ResourceEvent) -> Vec<Rich> {
    let change =
        [("from ", &event.old_value), ("to ", &event.new_value)].into_iter().filter(|(_, value)| !value.is_null());
    let place = event.place();
    let facts = [("class", event.containing_class.clone()), ("at", place.file.is_some().then(|| place.to_string()))];
    let mut lines = vec![Rich::new(event.resource(), Tone::Title)];
    lines.extend(Rich::lines_with_diff(event.message.as_deref().unwrap_or_default(), Tone::Text));
    lines.extend(change.map(|(label, value)| Rich::new(label, Tone::Dim).then(Rich::value(value))));
    lines.extend(facts.into_iter().filter_map(|(label, value)| Some(labelled(label, value?))));
    lines
}

pub struct Measure {
    category: String,
    name: String,
    value: Value,
    /// Of the run's time.
    share: Option<f64>,
}

/// The time breakdown, longest first, and then the counts.
pub fn measures(report: &ReportSummary) -> Vec<Measure> {
    let seconds = |metric: &Metric| metric.value.as_f64().filter(|_| metric.category == "time");
    let longest = report.metrics().filter_map(seconds).fold(f64::MIN_POSITIVE, f64::max);
    let measure = |metric: &Metric| Measure {
        share: seconds(metric).map(|seconds| seconds / longest),
        category: metric.category.clone(),
        name: metric.name.clone(),
        value: metric.value.clone().into(),
    };
    let mut measures: Vec<Measure> = report.metrics().map(measure).collect();
    let share = |measure: &Measure| measure.share.unwrap_or(-1.0);
    measures.sort_by(|a, b| {
        share(b).total_cmp(&share(a)).then_with(|| (&a.category, &a.name).cmp(&(&b.category, &b.name)))
    });
    measures
}

pub fn measures_table() -> TableView<Measure> {
    let columns = vec![
        Column::new("category", |row: &Measure| Cell::toned(&row.category, Tone::Dim)),
        Column::new("name", |row: &Measure| Cell::text(&row.name)),
        Column::new("value", |row: &Measure| match (row.share, row.value.as_f64()) {
            (Some(_), Some(seconds)) => Cell::Seconds(seconds),
            (None, Some(count)) if count >= 0.0 && count.fract() == 0.0 => Cell::Count(count as usize, Tone::Text),
            _ => Cell::text(value_text(&row.value)),
        }),
        Column::new("", |row: &Measure| row.share.map_or(Cell::Empty, |share| Cell::Bar(share, Tone::Accent))).grow(),
    ];
    TableView::new(|row: &Measure| format!("{}/{}", row.category, row.name).into(), columns)
        .when_empty("This report has no metrics.")
}
