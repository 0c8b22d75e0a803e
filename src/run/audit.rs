//! Who ran what, and where.

use globset::{GlobBuilder, GlobMatcher};
use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp, ZonedDateTime};
use serde_json::{Value, json};

use super::journal::{RunRecord, RunSummary};
use crate::model::Table;
use crate::problem::{Problem, Result, ResultExt};

#[derive(Clone, Debug, Default)]
pub struct AuditFilter {
    pub since: Option<Timestamp>,
    /// Exclusive.
    pub until: Option<Timestamp>,
    pub node: Option<GlobMatcher>,
    pub user: Option<String>,
}

impl AuditFilter {
    /// A day given as `until` is included whole.
    pub fn parse(since: Option<&str>, until: Option<&str>, node: Option<&str>, user: Option<&str>) -> Result<Self> {
        let glob = |pattern: &str| GlobBuilder::new(pattern.trim()).case_insensitive(true).build();
        Ok(Self {
            since: since.map(|text| parse_time(text, false)).transpose()?,
            until: until.map(|text| parse_time(text, true)).transpose()?,
            node: node.map(glob).transpose().or_usage("bad node pattern")?.map(|glob| glob.compile_matcher()),
            user: user.map(|user| user.trim().into()),
        })
    }

    /// A run counts for every moment from its start to its last event.
    pub fn keeps(&self, run: &RunSummary) -> bool {
        self.since.is_none_or(|since| run.updated >= since)
            && self.until.is_none_or(|until| run.started < until)
            && self.user.as_ref().is_none_or(|user| *user == run.user)
            && (self.node.is_none() || run.names().any(|name| self.keeps_node(&name)))
    }

    /// The nodes of a run that the filter keeps.
    pub fn nodes<'a>(&self, record: &'a RunRecord) -> impl Iterator<Item = (&'a RunRecord, usize)> {
        (0..record.nodes.len()).filter(|&node| self.keeps_node(record.name(node))).map(move |node| (record, node))
    }

    /// By its whole name, or by the first label.
    fn keeps_node(&self, name: &str) -> bool {
        let short = name.split('.').next().unwrap_or(name);
        self.node.as_ref().is_none_or(|pattern| pattern.is_match(name) || pattern.is_match(short))
    }
}

/// An RFC 3339 time, a local day or time, or an age such as `12h` or `30d`.
pub fn parse_time(text: &str, is_end_of_day: bool) -> Result<Timestamp> {
    let text = text.trim();
    let local =
        |time: jiff::civil::DateTime| time.to_zoned_datetime(TimeZone::system()).ok().map(|time| time.timestamp());
    let day = || {
        let day = Date::strptime("%F", text).ok()?;
        local(if is_end_of_day { day.tomorrow().ok()? } else { day }.into())
    };
    let age = || ZonedDateTime::now().checked_sub(text.parse::<Span>().ok()?.abs()).ok().map(|time| time.timestamp());
    text.parse().ok().or_else(day).or_else(|| local(text.parse().ok()?)).or_else(age).ok_or_else(|| {
        Problem::usage(format!("cannot read {text:?} as a time"))
            .next("Write a day (2026-03-01), a time (2026-03-01T14:00) or an age (12h, 30d).")
    })
}

fn whole_seconds(time: Timestamp) -> Value {
    format!("{time:.0}").into()
}

/// One row for each run.
pub fn runs_table(runs: impl IntoIterator<Item = impl AsRef<RunSummary>>) -> Table {
    let columns = [
        "id",
        "started",
        "user",
        "state",
        "target_count",
        "outcomes",
        "job",
        "reason",
        "context",
        "query",
        "targets",
        "ended",
    ];
    let row = |run: &RunSummary| {
        vec![
            json!(run.id),
            whole_seconds(run.started),
            json!(run.user),
            json!(run.state.to_string()),
            json!(run.target_count),
            json!(run.counts),
            json!(run.title),
            json!(run.reason),
            json!(run.context),
            json!(run.query),
            json!(run.targets.to_string()),
            json!((!run.is_live()).then(|| whole_seconds(run.updated))),
        ]
    };
    Table::new(&columns, runs.into_iter().map(|run| row(run.as_ref())))
}

/// One row for each of these nodes.
pub fn nodes_table<'a>(nodes: impl IntoIterator<Item = (&'a RunRecord, usize)>) -> Table {
    let columns = [
        "id", "started", "ended", "user", "target", "run_as", "job", "outcome", "detail", "reason", "context",
        "verdict", "report",
    ];
    let row = |(record, node): (&RunRecord, usize)| {
        let header = &record.header;
        let state = &record.nodes[node];
        let target = &header.targets[node];
        let run_as = target.login.run_as.as_ref().map(|user| &user.value);
        vec![
            json!(record.id),
            json!(state.started.map(whole_seconds)),
            json!(state.ended.map(whole_seconds)),
            json!(header.user),
            json!(target.name),
            json!(run_as.or(header.steps.get(state.step).and_then(|step| step.run_as.as_ref()))),
            json!(header.title),
            json!(state.outcome()),
            json!(state.ending.as_ref().map(|ending| &ending.reason)),
            json!(record.reason()),
            json!(header.context),
            json!(state.ending.as_ref().and_then(|ending| ending.verdict.as_ref())),
            json!(state.ending.as_ref().and_then(|ending| ending.report_hash.as_ref())),
        ]
    };
    Table::new(&columns, nodes.into_iter().map(row))
}
