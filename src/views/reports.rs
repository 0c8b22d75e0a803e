//! The history of runs, newest first.

use std::borrow::Cow;

use serde_json::json;

use super::command::{AnyView, Arguments, Extent, ListCommand, ONE_NODE, Parameter, SINCE, UNTIL};
use super::display::{Cell, Clock, Column, Printed, Rich, Tone};
use super::{Listing, RowNodes, View, history};
use crate::model::{EventStatus, Status};
use crate::problem::{Problem, Result};
use crate::source::queries::{ReportFilter, ReportSummary, ScopedSource, TimeRange};
use crate::text::fit;

/// An export is held in memory, at a kilobyte or two a row. `pupdeck query` streams any amount.
pub const MOST_EXPORTED: usize = 20_000;
const SCREENFUL: usize = 50;

const OUTCOME: Parameter<RunOutcome> = Parameter::choice("outcome", "OUTCOME", "Only runs with this outcome");
const CODE_VERSION: Parameter<String> =
    Parameter::option("code-version", "VERSION", "Only runs with this configuration version", Parameter::text);
const LIMIT: Parameter<Option<usize>> =
    Parameter::option("limit", "N", "The newest N, or `all` [default: 50 in a table, else 20000]", read_limit);

pub const COMMAND: ListCommand = ListCommand {
    name: "reports",
    about: "List Puppet's reports, newest first",
    parameters: &[ONE_NODE.syntax, OUTCOME.syntax, CODE_VERSION.syntax, SINCE.syntax, UNTIL.syntax, LIMIT.syntax],
    examples: &[
        ("web01", "one node's runs"),
        ("--outcome failed --since 12h", "the night's failed runs"),
        ("--since 1d --format csv", "a day's runs, for a spreadsheet"),
    ],
    view,
};

/// The statuses that a single run can have.
#[derive(Clone, Copy, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
enum RunOutcome {
    Failed,
    Noop,
    Changed,
    Unchanged,
}

impl From<RunOutcome> for Status {
    fn from(outcome: RunOutcome) -> Self {
        match outcome {
            RunOutcome::Failed => Self::Failed,
            RunOutcome::Noop => Self::Noop,
            RunOutcome::Changed => Self::Changed,
            RunOutcome::Unchanged => Self::Unchanged,
        }
    }
}

/// `None` for no limit.
fn read_limit(text: &str, _: &Clock) -> Result<Option<usize>> {
    match text.trim().parse::<u32>() {
        Ok(most @ 1..) => Ok(Some(most as usize)),
        _ if text.trim().eq_ignore_ascii_case("all") => Ok(None),
        _ => Err(Problem::usage(format!("{text} is not a limit")).next("Give a number from 1 up, or `all`.")),
    }
}

fn view(arguments: &Arguments) -> Result<Box<dyn AnyView>> {
    let range = arguments.time_range()?;
    let filter = ReportFilter {
        status: arguments.get(&OUTCOME)?.map(Status::from),
        node: None,
        version: arguments.get(&CODE_VERSION)?,
        from: range.since,
        until: range.until,
    };
    let usual_limit = match arguments.extent {
        Extent::Screenful => SCREENFUL,
        Extent::Export => MOST_EXPORTED,
    };
    Ok(Box::new(ReportList { filter, limit: arguments.get(&LIMIT)?.unwrap_or(Some(usual_limit)) }))
}

pub struct ReportList {
    pub filter: ReportFilter,
    pub limit: Option<usize>,
}

impl View for ReportList {
    type Row = ReportSummary;

    fn title(&self) -> String {
        "Reports".into()
    }

    fn key(report: &ReportSummary) -> Cow<'_, str> {
        report.hash.as_str().into()
    }

    fn columns(&self) -> Vec<Column<ReportSummary>> {
        let certname = Column::new("certname", certname_cell).grow().exporting(|report| json!(report.certname));
        let mut columns = leading_columns();
        columns.push(certname);
        columns.extend(detail_columns());
        columns
    }

    fn when_empty(&self) -> String {
        "No reports match.".into()
    }

    async fn load(&self, fleet: &ScopedSource, clock: &Clock) -> Result<Listing<ReportSummary>> {
        // One more than the limit tells whether there are more, without a count of the whole history.
        let mut rows = ReportSummary::newest(fleet, &self.filter, self.limit.map(|most| most + 1)).await?;
        let most = self.limit.unwrap_or(usize::MAX);
        let has_more = rows.len() > most;
        rows.truncate(most);
        let range = TimeRange { since: self.filter.from, until: self.filter.until };
        let mut caveat = history::caveat(fleet, range, clock).await?;
        if let Some(caveat) = &mut caveat
            && rows.is_empty()
        {
            *caveat = format!("{} {caveat}", self.when_empty());
        }
        Ok(Listing { rows, summary: None, caveat, has_more })
    }

    fn row_nodes(&self) -> Option<RowNodes<ReportSummary>> {
        Some(RowNodes::One(|report| &report.certname))
    }
}

/// The columns before the certname, which the console fills for a fold of several reports too.
pub fn leading_columns() -> Vec<Column<ReportSummary>> {
    vec![
        Column::new("ended", |report: &ReportSummary| Cell::Time(report.end_time)).unexported(),
        Column::new("status", |report: &ReportSummary| Cell::Status(report.status())).unexported(),
    ]
}

pub fn certname_cell(report: &ReportSummary) -> Cell<'_> {
    if report.is_from_cache() {
        Cell::Rich(Rich::from(&*report.certname).and(" ⚑ cached", Tone::Warning))
    } else {
        Cell::text(&report.certname)
    }
}

/// The columns after the certname.
pub fn detail_columns() -> Vec<Column<ReportSummary>> {
    let events = |title: &str, status: EventStatus, tone: Tone| {
        Column::new(title, move |report: &ReportSummary| Cell::Count(report.events(&status), tone))
    };
    vec![
        Column::data("status", |report: &ReportSummary| json!(report.status())),
        Column::data("start_time", |report: &ReportSummary| json!(report.start_time)),
        Column::data("end_time", |report: &ReportSummary| json!(report.end_time)),
        events("failed", EventStatus::Failure, Tone::Failed),
        events("changed", EventStatus::Success, Tone::Changed).printed(Printed::IfRoom),
        events("noop", EventStatus::Noop, Tone::Noop).printed(Printed::IfRoom),
        Column::data("cached", |report: &ReportSummary| json!(report.is_from_cache())),
        Column::new("took", |report: &ReportSummary| Cell::Seconds(report.seconds())).optional().unexported(),
        Column::new("version", short_version)
            .optional()
            .exported_as("configuration_version")
            .exporting(|report| json!(report.configuration_version)),
        Column::new("environment", |report: &ReportSummary| Cell::maybe(report.environment.as_deref())).optional(),
        Column::new("puppet", |report: &ReportSummary| Cell::maybe(report.puppet_version.as_deref()))
            .optional()
            .exported_as("puppet_version"),
        Column::data("hash", |report: &ReportSummary| json!(report.hash)),
    ]
}

fn short_version(report: &ReportSummary) -> Cell<'_> {
    Cell::text(fit(report.configuration_version.as_deref().unwrap_or_default(), 20))
}
