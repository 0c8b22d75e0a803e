//! What went wrong in one run, read from its failed events and its log.

use std::collections::{HashMap, HashSet};

use jiff::Timestamp;
use serde::Deserialize;

use super::error_summary;
use super::wording::MessagePattern;
use crate::config::triage::ErrorPatterns;
use crate::model::{CacheUse, LogLevel, ReportStatus, Status};
use crate::pql::{Entity, Expr, Query};
use crate::problem::Result;
use crate::source::queries::{ManifestLocation, ScopedSource, in_any_state, latest, reference};

/// A run with more has one trouble repeated, and would bury every other node's.
const MOST_FAULTS: usize = 25;
/// Of a message, for reading. The report has it whole.
const LONGEST_EXAMPLE: usize = 4_000;

#[derive(Clone, Debug)]
pub struct PuppetError {
    pub message: String,
    pub resource: Option<String>,
    pub place: ManifestLocation,
    pub(super) summary: String,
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
struct FailedEvent {
    report: String,
    resource_type: String,
    resource_title: String,
    message: Option<String>,
    file: Option<String>,
    line: Option<i64>,
}

impl Logs {
    /// Without Facter's errors, which leave the catalog whole, and those that the site ignores.
    pub fn into_errors(self, ignored: &ErrorPatterns) -> impl Iterator<Item = PuppetError> {
        self.data.into_iter().flatten().filter_map(|line| {
            let source = line.source.unwrap_or_default();
            let message = line.message.unwrap_or_default();
            let is_error = LogLevel::of(line.level.as_deref()?) == LogLevel::Error;
            if !is_error || source == "Facter" || message.starts_with("Facter") || ignored.is_match(&message) {
                return None;
            }
            let resource = resource_of(&source);
            let summary = resource
                .as_ref()
                .map_or_else(|| error_summary::of_log(&message), |name| error_summary::of_event(&message, name));
            Some(PuppetError::new(&message, summary, resource, ManifestLocation { file: line.file, line: line.line }))
        })
    }
}

/// `File[/etc/motd]`, from a log source such as `/Stage[main]/Base/File[/etc/motd]/ensure`.
fn resource_of(source: &str) -> Option<String> {
    let path = &source[..=source.rfind(']')?];
    let mut depth = 0;
    let (open, _) = path.char_indices().rev().find(|&(_, c)| {
        depth += i32::from(c == ']') - i32::from(c == '[');
        depth == 0
    })?;
    let start = path[..open].rfind('/').map_or(0, |slash| slash + 1);
    Some(error_summary::clip(&path[start..]).into())
}

impl PuppetError {
    fn new(message: &str, summary: String, resource: Option<String>, place: ManifestLocation) -> Self {
        Self { message: message[..message.floor_char_boundary(LONGEST_EXAMPLE)].into(), resource, place, summary }
    }

    fn unexplained(what: &str) -> Self {
        Self::new(what, what.into(), None, ManifestLocation::default())
    }

    fn is_about_the_catalog(&self) -> bool {
        ["Could not retrieve catalog", "Failed to apply catalog"].iter().any(|start| self.summary.starts_with(start))
    }

    pub(super) fn wording(&self, certname: &str, role: Option<&str>) -> MessagePattern {
        MessagePattern::new(self.summary.clone(), certname, role)
    }
}

impl From<FailedEvent> for PuppetError {
    fn from(event: FailedEvent) -> Self {
        let resource = error_summary::clip(&reference(&event.resource_type, &event.resource_title)).to_owned();
        let message = event.message.unwrap_or_default();
        let summary = error_summary::of_event(&message, &resource);
        Self::new(&message, summary, Some(resource), ManifestLocation { file: event.file, line: event.line })
    }
}

/// Puppet logs a failed resource several times over, so beside events only errors about something else count.
fn root_faults(events: Vec<PuppetError>, errors: impl Iterator<Item = PuppetError>) -> Vec<PuppetError> {
    let failed: HashSet<String> = events.iter().filter_map(|event| event.resource.clone()).collect();
    let is_news = |error: &PuppetError| match &error.resource {
        Some(resource) => !failed.contains(resource),
        None => failed.is_empty() || error.is_about_the_catalog(),
    };
    let mut seen = HashSet::new();
    let distinct = events.into_iter().chain(errors.filter(is_news)).filter(|fault| seen.insert(fault.summary.clone()));
    let (echoes, roots): (Vec<_>, Vec<_>) = distinct.partition(|fault| error_summary::is_consequence(&fault.summary));
    let mut faults = if roots.is_empty() { echoes } else { roots };
    faults.truncate(MOST_FAULTS);
    faults.shrink_to_fit();
    faults
}

/// The runs with these hashes, which must be few enough for one query.
pub(super) async fn runs(scoped: &ScopedSource, hashes: &[&str]) -> Result<Vec<FailedRun>> {
    let named_by = |field: &'static str| Expr::one_of(field, hashes.iter().copied()).and(in_any_state());
    runs_where(&scoped.unscoped(), named_by("hash"), Some(named_by("report"))).await
}

/// The latest run of each node in the scope.
pub(super) async fn latest_runs(scoped: &ScopedSource) -> Result<Vec<FailedRun>> {
    // With `latest_report?`, the server would fetch every node's report before it applied the scope.
    let hashes = Box::new(scoped.query("nodes[latest_report_hash] {}", None)?);
    let of_reports = Expr::InQuery { fields: vec!["hash".into()], query: hashes };
    let of_events = scoped.scope.narrow(Query::of(Entity::Events).and(latest())).filter;
    runs_where(&scoped.unscoped(), of_reports, of_events).await
}

async fn runs_where(scoped: &ScopedSource, of_reports: Expr, of_events: Option<Expr>) -> Result<Vec<FailedRun>> {
    let reports = "reports[certname, hash, end_time, status, noop, noop_pending, cached_catalog_status, logs] {}";
    let events = r#"events[report, resource_type, resource_title, message, file, line] { status = "failure" }"#;
    // Only the errors of a log are kept, as the logs of a large incident would fill the memory.
    let query = scoped.query(reports, of_reports)?;
    let mut reports = Vec::new();
    let take = |mut report: ReportRow| {
        let errors: Vec<PuppetError> =
            report.logs.take().into_iter().flat_map(|logs| logs.into_errors(&scoped.ignored_errors)).collect();
        reports.push((report, errors));
    };
    let ((), events) =
        tokio::try_join!(scoped.source.each(&query, take), scoped.rows::<FailedEvent>(events, of_events))?;
    let mut by_report: HashMap<String, Vec<PuppetError>> = HashMap::new();
    for event in events {
        by_report.entry(event.report.clone()).or_default().push(event.into());
    }
    let run = |(report, errors): (ReportRow, Vec<PuppetError>)| {
        let mut events = by_report.remove(&report.hash).unwrap_or_default();
        events.sort_by(|a, b| a.resource.cmp(&b.resource));
        let mut faults = root_faults(events, errors.into_iter());
        let status = Status::of_run(report.status, report.noop, report.noop_pending);
        let cached = report.cached_catalog_status == Some(CacheUse::OnFailure);
        if faults.is_empty() && status == Status::Failed {
            faults.push(PuppetError::unexplained("The run failed without saying why"));
        } else if faults.is_empty() && cached {
            faults.push(PuppetError::unexplained("Fell back to a cached catalog without saying why"));
        }
        let ReportRow { certname, hash, end_time, noop, .. } = report;
        FailedRun { certname, hash, ended: end_time, status, noop: noop == Some(true), cached, faults }
    };
    Ok(reports.into_iter().map(run).collect())
}

/// The test on `nodes` for those whose trouble shows without reading the log.
pub(super) fn plainly_troubled() -> Expr {
    Expr::equals("latest_report_status", "failed").or(Expr::equals("cached_catalog_status", "on_failure"))
}

/// The same test on a report that is at hand.
pub(super) fn is_plainly_troubled(status: Option<ReportStatus>, cache: Option<CacheUse>) -> bool {
    status == Some(ReportStatus::Failed) || cache == Some(CacheUse::OnFailure)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_log_source_names_its_resource() {
        let resource = |source| super::resource_of(source);
        assert_eq!(resource("/Stage[main]/Base/File[/etc/a[1]]/ensure").unwrap(), "File[/etc/a[1]]");
        assert_eq!(resource("Service[x]").unwrap(), "Service[x]");
        assert_eq!(resource("Puppet"), None);
        assert_eq!(resource("odd]"), None);
    }
}
