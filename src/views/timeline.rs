//! What happened to a node, or to the scope, newest first.

use std::borrow::Cow;
use std::sync::Arc;

use jiff::SignedDuration;
use serde_json::json;

use super::command::{AnyView, Arguments, EARLIER, ListCommand, NODE, ONE_NODE, Parameter, SINCE, UNTIL};
use super::display::{Cell, Clock, Column, LONGEST_INLINE, Printed, Rich, Tone, change};
use super::{Listing, RowNodes, View};
use crate::problem::Result;
use crate::run::PastRuns;
use crate::source::Source;
use crate::source::queries::{ScopedSource, TimeRange};
use crate::text::{count_of, fit};
use crate::triage::timeline::{Entry, EntryKind, Timeline};

const KIND: Parameter<EntryKind> = Parameter::choice("kind", "KIND", "Only rows of this kind");

pub const COMMAND: ListCommand = ListCommand {
    name: "timeline",
    about: "List what happened: changes, failures, code versions, boots and runs; by default a day, or a node's week",
    parameters: &[ONE_NODE.syntax, SINCE.syntax, UNTIL.syntax, KIND.syntax, EARLIER],
    examples: &[
        ("web01", "one node's week"),
        ("-r db --since 2026-03-01 --until 2026-03-02", "two days of a role"),
        ("--earlier monday.snapshot", "with the facts and classes that have changed since"),
    ],
    view,
};

fn view(arguments: &Arguments) -> Result<Box<dyn AnyView>> {
    let reach = if arguments.has(&NODE) || arguments.has(&ONE_NODE) { Reach::Week } else { Reach::Day };
    Ok(Box::new(TimelineList {
        range: arguments.time_range()?,
        kind: arguments.get(&KIND)?,
        earlier: arguments.earlier.clone(),
        ..TimelineList::new(arguments.runs.clone(), reach)
    }))
}

/// How far back a timeline goes from its end, where no start is given.
#[derive(Clone, Copy, strum::IntoStaticStr)]
pub enum Reach {
    #[strum(serialize = "a day")]
    Day = 1,
    #[strum(serialize = "a week")]
    Week = 7,
    #[strum(serialize = "a month")]
    Month = 31,
}

impl Reach {
    pub fn next(self) -> Self {
        match self {
            Self::Day => Self::Week,
            Self::Week => Self::Month,
            Self::Month => Self::Day,
        }
    }
}

#[derive(Clone)]
pub struct TimelineList {
    pub reach: Reach,
    pub earlier: Vec<Arc<dyn Source>>,
    range: TimeRange,
    kind: Option<EntryKind>,
    runs: PastRuns,
}

impl TimelineList {
    pub fn new(runs: PastRuns, reach: Reach) -> Self {
        Self { reach, earlier: Vec::new(), range: TimeRange::default(), kind: None, runs }
    }
}

impl View for TimelineList {
    type Row = Entry;

    fn title(&self) -> String {
        "Timeline".into()
    }

    fn key(entry: &Entry) -> Cow<'_, str> {
        let Entry { kind, first, subject, property, nodes, run, .. } = entry;
        format!("{:?}", (kind, first, subject, property, nodes.first(), run.as_ref().map(|run| run.id))).into()
    }

    fn columns(&self) -> Vec<Column<Entry>> {
        columns()
    }

    fn when_empty(&self) -> String {
        "Nothing happened in that time.".into()
    }

    async fn load(&self, fleet: &ScopedSource, clock: &Clock) -> Result<Listing<Entry>> {
        let length = SignedDuration::from_hours(24 * self.reach as i64);
        let usual_start = self.range.until.unwrap_or(fleet.source.now()).checked_sub(length).unwrap_or_default();
        let first_copy = self.earlier.iter().map(|snapshot| snapshot.now()).min();
        let since = self.range.since.unwrap_or(first_copy.map_or(usual_start, |taken| taken.min(usual_start)));
        let range = TimeRange { since: Some(since), ..self.range };
        let Timeline { mut entries, reach, gaps } = Timeline::load(fleet, range, &self.runs, &self.earlier).await?;
        entries.retain(|entry| self.kind.is_none_or(|kind| kind == entry.kind));
        let holder = if fleet.source.is_frozen() { "This snapshot's" } else { "The server's" };
        let reach = reach.map_or(format!("{holder} reports: none."), |oldest| {
            format!("{holder} reports reach back to {}.", clock.short(oldest))
        });
        let nothing = if entries.is_empty() { " Nothing found." } else { "" };
        let caveat = [format!("Since {}.{nothing} {reach}", clock.short(since))].into_iter().chain(gaps);
        Ok(Listing { caveat: Some(caveat.collect::<Vec<_>>().join("\n")), ..entries.into() })
    }

    fn row_nodes(&self) -> Option<RowNodes<Entry>> {
        Some(RowNodes::Listed { what: "timeline".into(), names: nodes })
    }
}

pub fn columns() -> Vec<Column<Entry>> {
    vec![
        Column::new("time", |entry: &Entry| Cell::Time(entry.first)),
        Column::new("kind", |entry: &Entry| Cell::Rich(badge(entry))).exporting(|entry| json!(entry.kind.to_string())),
        Column::node_count(Tone::Text, |entry: &Entry| entry.nodes.len()),
        Column::new("what", |entry: &Entry| Cell::Rich(what(entry))).grow().printed(Printed::Always),
        Column::data("until", |entry: &Entry| json!(entry.last)),
        Column::data("after", |entry: &Entry| json!(entry.after)),
        Column::data("times", |entry: &Entry| json!(entry.times)),
        Column::data("subject", |entry: &Entry| json!(entry.subject)),
        Column::data("property", |entry: &Entry| json!(entry.property)),
        Column::data("old_value", |entry: &Entry| entry.old.clone()),
        Column::data("new_value", |entry: &Entry| entry.new.clone()),
        Column::data("diff", |entry: &Entry| json!(entry.diff)),
        Column::data("message", |entry: &Entry| json!(entry.message)),
        Column::data("corrective", |entry: &Entry| json!(entry.is_corrective.then_some(true))),
        Column::data("report", |entry: &Entry| json!(entry.report)),
        Column::data("run", |entry: &Entry| json!(entry.run.as_ref().map(|run| run.id))),
        Column::data("user", |entry: &Entry| json!(entry.run.as_ref().map(|run| &run.user))),
        Column::data("reason", |entry: &Entry| json!(entry.run.as_ref().map(|run| &run.reason))),
        Column::node_names(nodes),
    ]
}

fn nodes(entry: &Entry) -> Vec<&String> {
    entry.nodes.iter().collect()
}

/// `✗ failed ×3`
fn badge(entry: &Entry) -> Rich {
    let (symbol, tone) = match entry.kind {
        EntryKind::Failed => ("✗", Tone::Failed),
        EntryKind::Recovered => ("✓", Tone::Good),
        EntryKind::Changed => ("●", Tone::Changed),
        EntryKind::Run => ("▸", Tone::Accent),
        EntryKind::Code | EntryKind::Boot => ("▲", Tone::Accent),
        EntryKind::Fact | EntryKind::Class => ("○", Tone::Field),
    };
    let again = if entry.times > entry.nodes.len() { format!(" ×{}", entry.times) } else { String::new() };
    Rich::new(format!("{symbol} {}", entry.kind), tone).and(again, Tone::Dim)
}

pub fn what(entry: &Entry) -> Rich {
    let subject = entry.subject.as_ref().map(|subject| fit(subject, LONGEST_INLINE) + " ").unwrap_or_default();
    let subject = Rich::new(subject, Tone::Title);
    if let Some(run) = &entry.run {
        let reason = run.reason.as_ref().map(|reason| format!(" ({})", fit(reason, 80))).unwrap_or_default();
        return Rich::new(format!("{}, by {}{reason}: ", run.id, run.user), Tone::Accent)
            .and(fit(&run.title, LONGEST_INLINE), Tone::Text)
            .and(format!("  {}", run.tally()), Tone::Dim);
    }
    let count = |diff: &str, sign| diff.lines().filter(|line| line.starts_with(sign)).count();
    match (entry.kind, &entry.diff) {
        (EntryKind::Boot, _) => "the last boot".into(),
        (EntryKind::Recovered, _) => "a run passed again".into(),
        (EntryKind::Failed, _) => Rich::new(if entry.began_earlier { "already failing: " } else { "" }, Tone::Dim)
            .then(subject)
            .and(fit(entry.message.as_deref().unwrap_or_default(), LONGEST_INLINE), Tone::Failed),
        (_, diff) => {
            let how = match diff {
                Some(diff) => Rich::new(format!("+{}", count(diff, '+')), Tone::Good)
                    .and(format!(" −{}", count(diff, '-')), Tone::Error),
                None => change(entry.property.as_deref().filter(|name| *name != "ensure"), &entry.old, &entry.new),
            };
            // A refresh has neither a property nor values.
            let message = || fit(entry.message.as_deref().unwrap_or_default(), LONGEST_INLINE).into();
            let how = if how.width() == 0 { message() } else { how };
            Rich::new(if entry.is_corrective { "corrective: " } else { "" }, Tone::Warning).then(subject).then(how)
        }
    }
}

/// When it happened, for a detail pane.
pub fn when(entry: &Entry, clock: &Clock) -> String {
    match entry.after {
        Some(after) => format!("between {} and {}", clock.short(after), clock.short(entry.first)),
        None if entry.kind == EntryKind::Failed => {
            format!("{}, then {} in all", clock.full(entry.first), count_of(entry.times, "failed run"))
        }
        None if entry.last == entry.first => clock.full(entry.first),
        None => format!("{} to {}", clock.full(entry.first), clock.short(entry.last)),
    }
}
