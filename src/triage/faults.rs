//! What went wrong in one run, read from its failed events and its log.

use std::collections::HashSet;

use jiff::Timestamp;
use serde::Deserialize;

use super::error_summary;
use super::wording::MessagePattern;
use crate::config::triage::ErrorPatterns;
use crate::model::{CacheUse, LogLevel, ReportStatus, Status, resource_of_log};
use crate::pql::Expr;
use crate::problem::Result;
use crate::source::queries::{
    LONGEST_LIST, ManifestLocation, ScopedSource, in_any_state, latest, likely_of_runs_since, name_lists, reference,
};

/// A run with more has one trouble repeated, and would bury every other node's.
const MOST_FAULTS: usize = 25;
/// Of a run's failed resources, when a logged error is looked for among their messages.
const MOST_COMPARED: usize = 500;
/// Of a message, for reading. The report has it whole.
const LONGEST_EXAMPLE: usize = 4_000;

#[derive(Clone, Debug)]
pub struct PuppetError {
    pub message: String,
    pub resource: Option<String>,
    pub place: ManifestLocation,
    /// The part of the message that says what went wrong.
    pub summary: String,
}

/// A report, reduced to what triage needs.
#[derive(Clone, Debug)]
pub(super) struct FailedRun {
    pub certname: String,
    pub hash: String,
    pub ended: Timestamp,
    pub status: Status,
    pub noop: bool,
    pub cached: bool,
    pub faults: Vec<PuppetError>,
}

#[derive(Deserialize)]
struct ReportRow {
    certname: String,
    hash: String,
    end_time: Timestamp,
    status: Option<ReportStatus>,
    noop: Option<bool>,
    noop_pending: Option<bool>,
    cached_catalog_status: Option<CacheUse>,
    logs: Option<Logs>,
    resource_events: Option<Events>,
}

#[derive(Deserialize)]
struct Events {
    data: Option<Vec<Event>>,
}

#[derive(Deserialize)]
pub(super) struct Logs {
    data: Option<Vec<LogLine>>,
}

#[derive(Deserialize)]
struct LogLine {
    level: Option<String>,
    source: Option<String>,
    message: Option<String>,
    file: Option<String>,
    line: Option<i64>,
}

#[derive(Deserialize)]
struct Event {
    status: Option<String>,
    resource_type: String,
    resource_title: String,
    message: Option<String>,
    file: Option<String>,
    line: Option<i64>,
}

impl Logs {
    /// Without Facter's errors, which leave the catalog whole, and those that the site ignores.
    pub fn into_errors(self, ignored: &ErrorPatterns) -> impl Iterator<Item = PuppetError> {
        let is_own = |source: &str, message: &str| source != "Facter" && !message.starts_with("Facter");
        self.into_level(LogLevel::Error, move |source, message| is_own(source, message) && !ignored.is_match(message))
    }

    /// Without those that only follow from a failure.
    fn into_warnings(self) -> impl Iterator<Item = PuppetError> {
        const ECHOES: [&str; 2] = ["Skipping because of failed dependencies", "Not using cache on failed catalog"];
        self.into_level(LogLevel::Warning, |_, message| !ECHOES.contains(&message))
    }

    /// `keeps` is given a line's source and message.
    fn into_level(self, level: LogLevel, keeps: impl Fn(&str, &str) -> bool) -> impl Iterator<Item = PuppetError> {
        self.data.into_iter().flatten().filter_map(move |line| {
            let source = line.source.unwrap_or_default();
            let message = line.message.unwrap_or_default();
            if LogLevel::of(line.level.as_deref()?) != level || !keeps(&source, &message) {
                return None;
            }
            let resource = resource_of_log(&source).map(|name| error_summary::clip(name).to_owned());
            let summary = resource
                .as_ref()
                .map_or_else(|| error_summary::of_log(&message), |name| error_summary::of_event(&message, name));
            Some(PuppetError::new(&message, summary, resource, ManifestLocation { file: line.file, line: line.line }))
        })
    }
}

impl PuppetError {
    fn new(message: &str, summary: String, resource: Option<String>, place: ManifestLocation) -> Self {
        Self { message: message[..message.floor_char_boundary(LONGEST_EXAMPLE)].into(), resource, place, summary }
    }

    fn unexplained(what: &str) -> Self {
        Self::new(what, what.into(), None, ManifestLocation::default())
    }

    /// Whether this says what `other` says. Puppet logs an exception bare, and again with its resource.
    fn quotes(&self, other: &Self) -> bool {
        let said = other.message.trim().lines().next().unwrap_or_default();
        let said = said.split(" (file: ").next().unwrap_or(said);
        self.message.contains(error_summary::clip(said)) || self.summary.contains(&other.summary)
    }

    /// The event of a provider that could not list its resources gives no reason. The log has it.
    fn take_prefetch_reason(&mut self, errors: &[Self]) {
        let Some(provider) = self.message.strip_prefix("Prefetch failed for ") else { return };
        let start = format!("Could not prefetch {provider}");
        if let Some(error) = errors.iter().find(|error| error.message.starts_with(&start)) {
            self.message.clone_from(&error.message);
            self.summary.clone_from(&error.summary);
        }
    }

    pub(super) fn wording(&self, certname: &str, role: Option<&str>) -> MessagePattern {
        MessagePattern::new(self.summary.clone(), certname, role)
    }
}

impl From<Event> for PuppetError {
    fn from(event: Event) -> Self {
        let resource = error_summary::clip(&reference(&event.resource_type, &event.resource_title)).to_owned();
        let message = event.message.unwrap_or_default();
        let summary = error_summary::of_event(&message, &resource);
        Self::new(&message, summary, Some(resource), ManifestLocation { file: event.file, line: event.line })
    }
}

/// Puppet logs a failed resource several times over, so beside events only errors about something else count.
fn root_faults(mut events: Vec<PuppetError>, errors: impl Iterator<Item = PuppetError>) -> Vec<PuppetError> {
    let errors: Vec<PuppetError> = errors.collect();
    for event in &mut events {
        event.take_prefetch_reason(&errors);
    }
    let failed: HashSet<&String> = events.iter().filter_map(|event| event.resource.as_ref()).collect();
    let is_news = |error: &PuppetError| match &error.resource {
        Some(resource) => !failed.contains(resource),
        None => {
            let of_resources = events.iter().chain(&errors).filter(|other| other.resource.is_some());
            events.is_empty() || !of_resources.take(MOST_COMPARED).any(|other| other.quotes(error))
        }
    };
    let news: Vec<PuppetError> = errors.iter().filter(|error| is_news(error)).cloned().collect();
    let mut seen = HashSet::new();
    let distinct = events.into_iter().chain(news).filter(|fault| seen.insert(fault.summary.clone()));
    let (echoes, roots): (Vec<_>, Vec<_>) = distinct.partition(|fault| error_summary::is_consequence(&fault.summary));
    let mut faults = if roots.is_empty() { echoes } else { roots };
    faults.truncate(MOST_FAULTS);
    faults.shrink_to_fit();
    faults
}

/// The runs with these hashes, each given with the time of its end.
pub(super) async fn runs(scoped: &ScopedSource, mut wanted: Vec<(Timestamp, &str)>) -> Result<Vec<FailedRun>> {
    wanted.sort_unstable();
    wanted.dedup();
    let mut runs = Vec::new();
    for list in wanted.chunks(LONGEST_LIST) {
        let named = Expr::one_of("hash", list.iter().map(|&(_, hash)| hash));
        runs.extend(runs_where(scoped, named.and(likely_of_runs_since(list[0].0))).await?);
    }
    let found: HashSet<&str> = runs.iter().map(|run| run.hash.as_str()).collect();
    for named in name_lists("hash", wanted.iter().map(|&(_, hash)| hash).filter(|hash| !found.contains(hash))) {
        runs.extend(runs_where(scoped, named).await?);
    }
    Ok(runs)
}

/// The events come inside the reports. Asked for by themselves, they may be joined to every report of the history.
async fn runs_where(scoped: &ScopedSource, filter: Expr) -> Result<Vec<FailedRun>> {
    let text = "reports[certname, hash, end_time, status, noop, noop_pending, cached_catalog_status, \
        logs, resource_events] {}";
    // Each is reduced as it comes, since the logs of a large incident would fill the memory.
    let mut runs = Vec::new();
    let take = |report: ReportRow| runs.push(report.into_run(&scoped.ignored_errors));
    scoped.source.each(&scoped.unscoped().query(text, filter.and(in_any_state()))?, take).await?;
    Ok(runs)
}

/// The latest runs that logged warnings, with those as their faults.
pub(super) async fn warned_runs(scoped: &ScopedSource) -> Result<Vec<FailedRun>> {
    const MOST_WARNINGS: usize = 200;
    let text = "reports[certname, hash, end_time, status, noop, noop_pending, logs] {}";
    let mut runs = Vec::new();
    let take = |ReportRow { certname, hash, end_time, status, noop, noop_pending, logs, .. }| {
        let mut seen = HashSet::new();
        let warnings = logs.into_iter().flat_map(Logs::into_warnings);
        let faults: Vec<_> =
            warnings.filter(|warning| seen.insert(warning.summary.clone())).take(MOST_WARNINGS).collect();
        if !faults.is_empty() {
            let status = Status::of_run(status, noop, noop_pending);
            runs.push(FailedRun { certname, hash, ended: end_time, status, noop: false, cached: false, faults });
        }
    };
    scoped.source.each(&scoped.query(text, latest())?, take).await?;
    Ok(runs)
}

impl ReportRow {
    fn into_run(self, ignored: &ErrorPatterns) -> FailedRun {
        let events = self.resource_events.and_then(|events| events.data).into_iter().flatten();
        let mut events: Vec<PuppetError> =
            events.filter(|event| event.status.as_deref() == Some("failure")).map(Into::into).collect();
        events.sort_by(|a, b| a.resource.cmp(&b.resource));
        let mut faults = root_faults(events, self.logs.into_iter().flat_map(|logs| logs.into_errors(ignored)));
        let status = Status::of_run(self.status, self.noop, self.noop_pending);
        let cached = self.cached_catalog_status == Some(CacheUse::OnFailure);
        if faults.is_empty() && status == Status::Failed {
            faults.push(PuppetError::unexplained("The run failed without saying why"));
        } else if faults.is_empty() && cached {
            faults.push(PuppetError::unexplained("Fell back to a cached catalog without saying why"));
        }
        let Self { certname, hash, end_time, noop, .. } = self;
        FailedRun { certname, hash, ended: end_time, status, noop: noop == Some(true), cached, faults }
    }
}

/// The test on `nodes` for those whose trouble shows without reading the log.
pub(super) fn plainly_troubled() -> Expr {
    Expr::equals("latest_report_status", "failed").or(Expr::equals("cached_catalog_status", "on_failure"))
}

/// The same test on a report that is at hand.
pub(super) fn is_plainly_troubled(status: Option<ReportStatus>, cache: Option<CacheUse>) -> bool {
    status == Some(ReportStatus::Failed) || cache == Some(CacheUse::OnFailure)
}
