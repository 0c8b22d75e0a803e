//! The report history, a page at a time.

use jiff::Timestamp;
use serde::Deserialize;

use super::{ScopedSource, TimeRange, patterns};
use crate::model::{CacheUse, EventStatus, ReportStatus, Status};
use crate::pql::{Entity, Expr, Op, Query};
use crate::problem::Result;

/// The category of the metrics that count a run's events by status.
const EVENT_METRICS: &str = "events";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ReportFilter {
    /// How the run ended, so never `Unreported`.
    pub status: Option<Status>,
    /// Any part of a certname.
    pub node: Option<String>,
    pub version: Option<String>,
    pub from: Option<Timestamp>,
    /// Not included.
    pub until: Option<Timestamp>,
}

impl ReportFilter {
    /// As a test on `reports`.
    pub fn test(&self) -> Option<Expr> {
        let tests = [
            self.status.map(status_test),
            self.node.as_ref().map(|part| patterns::contains("certname", part)),
            self.version.as_ref().map(|version| Expr::equals("configuration_version", version)),
            TimeRange { since: self.from, until: self.until }.test("end_time"),
        ];
        Expr::all(tests.into_iter().flatten())
    }
}

fn newest_first(scoped: &ScopedSource, filter: &ReportFilter, most: Option<usize>) -> Result<Query> {
    let text = format!("reports[{}] {{ order by end_time desc, certname, hash }}", ReportSummary::FIELDS);
    Ok(Query { limit: most.map(|most| most as u64), ..scoped.query(&text, filter.test())? })
}

/// The server's side of [`Status::of_run`].
fn status_test(status: Status) -> Expr {
    let is_not_true = |field: &'static str| Expr::equals(field, false).or(Expr::is_null(field));
    let not_failed = Expr::compare("status", Op::Ne, "failed");
    match status {
        Status::Failed => Expr::equals("status", "failed"),
        Status::Noop => not_failed.and(Expr::equals("noop", true)).and(Expr::equals("noop_pending", true)),
        _ => Expr::equals("status", status.to_string()).and(is_not_true("noop").or(is_not_true("noop_pending"))),
    }
}

#[derive(Clone, Debug, Deserialize)]
pub struct ReportSummary {
    pub hash: String,
    pub certname: String,
    pub environment: Option<String>,
    pub configuration_version: Option<String>,
    pub puppet_version: Option<String>,
    pub start_time: Timestamp,
    pub end_time: Timestamp,
    status: Option<ReportStatus>,
    pub noop: Option<bool>,
    noop_pending: Option<bool>,
    cached_catalog_status: Option<CacheUse>,
    metrics: Option<Metrics>,
}

#[derive(Clone, Debug, Deserialize)]
struct Metrics {
    data: Option<Vec<Metric>>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Metric {
    pub category: String,
    pub name: String,
    pub value: serde_json::Number,
}

impl ReportSummary {
    /// The projection of `reports` that fills one.
    pub const FIELDS: &str = "hash, certname, environment, configuration_version, puppet_version, start_time, \
        end_time, status, noop, noop_pending, cached_catalog_status, metrics";

    /// The newest `most` that match, or all. Only their counts of events are kept, since the other metrics are large.
    pub async fn newest(scoped: &ScopedSource, filter: &ReportFilter, most: Option<usize>) -> Result<Vec<Self>> {
        let mut reports = Vec::new();
        let take = |mut report: Self| {
            if let Some(Metrics { data: Some(metrics) }) = &mut report.metrics {
                metrics.retain(|metric| metric.category == EVENT_METRICS);
                metrics.shrink_to_fit();
            }
            reports.push(report);
        };
        scoped.source.each(&newest_first(scoped, filter, most)?, take).await?;
        Ok(reports)
    }

    pub fn status(&self) -> Status {
        Status::of_run(self.status, self.noop, self.noop_pending)
    }

    pub fn is_from_cache(&self) -> bool {
        self.cached_catalog_status == Some(CacheUse::OnFailure)
    }

    pub fn seconds(&self) -> f64 {
        self.end_time.duration_since(self.start_time).as_secs_f64()
    }

    pub fn metrics(&self) -> impl Iterator<Item = &Metric> {
        self.metrics.iter().flat_map(|metrics| &metrics.data).flatten()
    }

    /// How many of the run's events had this status.
    pub fn events(&self, status: &EventStatus) -> usize {
        let metric = self.metrics().find(|metric| metric.category == EVENT_METRICS && metric.name == status.as_str());
        metric.and_then(|metric| metric.value.as_f64()).unwrap_or(0.0) as usize
    }
}

#[derive(Clone, Debug)]
pub struct ReportPage {
    /// Newest first.
    pub reports: Vec<ReportSummary>,
    pub has_more: bool,
}

impl ReportPage {
    pub const SIZE: usize = 200;

    /// Pages count from 0. New reports push old ones along, so pin `filter.until` before going past the first.
    pub async fn load(scoped: &ScopedSource, filter: &ReportFilter, page: usize) -> Result<Self> {
        let query =
            Query { offset: Some((page * Self::SIZE) as u64), ..newest_first(scoped, filter, Some(Self::SIZE + 1))? };
        let mut reports: Vec<ReportSummary> = scoped.source.rows(&query).await?;
        let has_more = reports.len() > Self::SIZE;
        reports.truncate(Self::SIZE);
        Ok(Self { reports, has_more })
    }

    /// Slower than a page, so it is asked for apart.
    pub async fn count(scoped: &ScopedSource, filter: &ReportFilter) -> Result<usize> {
        scoped.count(Entity::Reports, filter.test()).await
    }
}
