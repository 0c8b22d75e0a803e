//! A report's logs, events and metrics, as lines and rows.

use serde_json::{Value, json};

use super::labelled;
use crate::inventory::fleet::{Log, LogLevel, Metric, Report, ReportEvent};
use crate::model::{self, value_text};
use crate::text;
use crate::ui::widgets::{Cell, Column, Table};
use crate::ui::{Clock, Rich, Tone};

/// The time and the level, with the spaces after them.
pub const LOG_INDENT: u16 = 17;

pub fn summary(report: &Report, clock: &Clock) -> Vec<Rich> {
    let seconds = report.end_time.duration_since(report.start_time).as_secs_f64();
    let is_cached = report.cached_catalog_status.as_deref() == Some("on_failure");
    let standing = [
        Some(Rich::status(report.status())),
        (report.noop == Some(true)).then(|| Rich::new("noop run", Tone::Noop)),
        is_cached.then(|| Rich::new("⚠ cached catalog", Tone::Warning)),
        Some(Rich::from(clock.full(report.end_time)).and(format!(", {}", clock.age(report.end_time)), Tone::Dim)),
        Some(labelled("took", format!("{seconds:.1}s"))),
    ];
    let origin = [
        ("environment", &report.environment),
        ("version", &report.configuration_version),
        ("puppet", &report.puppet_version),
    ];
    let origin = origin.into_iter().filter_map(|(label, value)| Some(labelled(label, text::fit(value.as_ref()?, 48))));
    vec![Rich::join(standing.into_iter().flatten(), "   "), Rich::join(origin, "   ")]
}

fn place(file: Option<&String>, line: Option<i64>) -> Option<String> {
    Some(format!("{}{}", file?, line.map(|line| format!(":{line}")).unwrap_or_default()))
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
    let place = place(log.file.as_ref(), log.line).filter(|_| log.severity() >= LogLevel::Warning);
    lines.extend(place.map(|place| Rich::new(format!("at {place}"), Tone::Dim)));
    let time = log.time().map(|time| clock.format(time, "%H:%M:%S")).unwrap_or_default();
    let level_tone = if tone == Tone::Text { Tone::Dim } else { tone };
    let first = Rich::new(format!("{time:8} "), Tone::Dim).and(format!("{:7} ", text::fit(&log.level, 7)), level_tone);
    let indents = std::iter::once(first).chain(std::iter::repeat_with(|| " ".repeat(LOG_INDENT.into()).into()));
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

fn resource(event: &ReportEvent) -> String {
    format!("{}[{}]", event.resource_type, event.resource_title)
}

fn event_status(event: &ReportEvent) -> Cell<'_> {
    let tone = match event.status.as_str() {
        "failure" => Tone::Failed,
        "success" => Tone::Changed,
        "noop" => Tone::Noop,
        _ => Tone::Dim,
    };
    Cell::toned(&event.status, tone)
}

pub fn events_table() -> Table<ReportEvent> {
    let columns = vec![
        Column::new("resource", |event: &ReportEvent| Cell::text(resource(event))).grow(),
        Column::new("status", event_status),
        Column::new("property", |event: &ReportEvent| Cell::maybe(event.property.as_deref())),
        Column::new("message", |event: &ReportEvent| Cell::maybe(event.message.as_deref())).grow(),
        Column::new("time", |event: &ReportEvent| Cell::Time(event.timestamp)).hidden(),
        Column::new("old value", |event: &ReportEvent| Cell::Value(&event.old_value)).hidden(),
        Column::new("new value", |event: &ReportEvent| Cell::Value(&event.new_value)).hidden(),
        Column::new("class", |event: &ReportEvent| Cell::maybe(event.containing_class.as_deref())).hidden(),
    ];
    let table = Table::new(|event: &ReportEvent| format!("{}{:?}", resource(event), event.property).into(), columns);
    table.when_empty("Nothing changed or failed in this run.")
}

pub fn event_lines(event: &ReportEvent) -> Vec<Rich> {
    let change =
        [("from ", &event.old_value), ("to ", &event.new_value)].into_iter().filter(|(_, value)| !value.is_null());
    let facts = [("class", event.containing_class.clone()), ("at", place(event.file.as_ref(), event.line))];
    let mut lines = vec![Rich::new(resource(event), Tone::Title)];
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
pub fn measures(report: &Report) -> Vec<Measure> {
    let seconds = |metric: &Metric| metric.value.as_f64().filter(|_| metric.category == "time");
    let longest = report.metrics.iter().filter_map(seconds).fold(f64::MIN_POSITIVE, f64::max);
    let measure = |metric: &Metric| Measure {
        share: seconds(metric).map(|seconds| seconds / longest),
        category: metric.category.clone(),
        name: metric.name.clone(),
        value: metric.value.clone(),
    };
    let mut measures: Vec<Measure> = report.metrics.iter().map(measure).collect();
    let share = |measure: &Measure| measure.share.unwrap_or(-1.0);
    measures.sort_by(|a, b| {
        share(b).total_cmp(&share(a)).then_with(|| (&a.category, &a.name).cmp(&(&b.category, &b.name)))
    });
    measures
}

pub fn measures_table() -> Table<Measure> {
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
    Table::new(|row: &Measure| format!("{}/{}", row.category, row.name).into(), columns)
        .when_empty("This report has no metrics.")
}
