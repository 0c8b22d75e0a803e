//! The report history, a page at a time.

use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::{ScopedSource, TimeRange, latest, patterns};
use crate::model::{CacheUse, EventStatus, ReportStatus, Status};
use crate::pql::{Entity, Expr, Op, Query};
use crate::problem::Result;

/// The category of the metrics that count a run's events by status.
const EVENT_METRICS: &str = "events";
/// Holds about four reports of each node.
const CHEAP_REACH: SignedDuration = SignedDuration::from_hours(2);
/// From a run's end until PuppetDB has stored its report.
const USUAL_DELAY: SignedDuration = SignedDuration::from_mins(5);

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
            // On `nodes`, the pattern is tried once for each node and not once for each report.
            self.node_test().map(|test| Expr::certname_in(Entity::Nodes, test)),
            self.version.as_ref().map(|version| Expr::equals("configuration_version", version)),
            TimeRange { since: self.from, until: self.until }.test("end_time"),
        ];
        Expr::all(tests.into_iter().flatten())
    }

    fn node_test(&self) -> Option<Expr> {
        self.node.as_ref().map(|part| patterns::contains("certname", part))
    }
}

async fn newest_first(scoped: &ScopedSource, filter: &ReportFilter, most: Option<usize>) -> Result<Query> {
    let text = format!("reports[{}] {{ order by end_time desc, certname, hash }}", ReportSummary::FIELDS);
    let query = scoped.naming_few(filter.node_test()).await?.query(&text, filter.test())?;
    Ok(Query { limit: most.map(|most| most as u64), ..query })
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
        scoped.source.each(&newest_first(scoped, filter, most).await?, take).await?;
        Ok(reports)
    }

    pub fn status(&self) -> Status {
        Status::of_run(self.status, self.noop, self.noop_pending)
    }

    pub fn is_from_cache(&self) -> bool {
        self.cached_catalog_status == Some(CacheUse::OnFailure)
    }

    /// `puppet apply` compiles before its report starts, which shows in phases that add up to more than their total.
    pub fn seconds(&self) -> f64 {
        let time = |name| self.metrics().find(|it| it.category == "time" && it.name == name)?.value.as_f64();
        let compiling = time("config_retrieval").unwrap_or(0.0);
        let came_first =
            time("total").is_some_and(|total| compiling + time("catalog_application").unwrap_or(0.0) > total);
        self.end_time.duration_since(self.start_time).as_secs_f64() + if came_first { compiling } else { 0.0 }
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
    asked: Timestamp,
}

impl ReportPage {
    pub const SIZE: usize = 200;

    /// Pages count from 0. New reports push old ones along, so pin `filter.until` before going past the first.
    pub async fn load(scoped: &ScopedSource, filter: &ReportFilter, page: usize) -> Result<Self> {
        let query = Query {
            offset: Some((page * Self::SIZE) as u64),
            ..newest_first(scoped, filter, Some(Self::SIZE + 1)).await?
        };
        let asked = scoped.source.now();
        Ok(Self::of(scoped.source.rows(&query).await?, asked))
    }

    /// The newest `most` as one page, to be sorted.
    pub async fn whole(scoped: &ScopedSource, filter: &ReportFilter, most: usize) -> Result<Self> {
        let asked = scoped.source.now();
        let mut reports = ReportSummary::newest(scoped, filter, Some(most + 1)).await?;
        let has_more = reports.len() > most;
        reports.truncate(most);
        Ok(Self { reports, has_more, asked })
    }

    /// The first page again.
    ///
    /// Where few reports match, finding a page of them reads far back. So a page that reaches far back is only added to:
    /// the runs that have ended since, and each node's latest, which may have come late or from a clock that is behind.
    pub async fn refreshed(mut self, scoped: &ScopedSource, filter: &ReportFilter) -> Result<Self> {
        let now = scoped.source.now();
        let oldest = self.reports.last().filter(|_| self.has_more).map(|report| report.end_time);
        if oldest.is_some_and(|oldest| now.duration_since(oldest) < CHEAP_REACH) {
            return Self::load(scoped, filter, 0).await;
        }
        let query = newest_first(scoped, filter, Some(Self::SIZE + 1)).await?;
        let ended_since = query.clone().and(Expr::compare("end_time", Op::Ge, self.asked - USUAL_DELAY));
        // Asked for the newest few, PostgreSQL would walk back through the whole history to find them.
        let is_latest = Query { order_by: Vec::new(), limit: None, ..query.and(latest()) };
        let (recent, latest) = tokio::try_join!(scoped.source.rows(&ended_since), scoped.source.rows(&is_latest))?;
        self.reports.extend(recent.into_iter().chain(latest));
        self.reports.sort_by(|a, b| (b.end_time, &a.certname, &a.hash).cmp(&(a.end_time, &b.certname, &b.hash)));
        self.reports.dedup_by(|a, b| a.hash == b.hash);
        let page = Self::of(self.reports, now);
        Ok(Self { has_more: page.has_more || self.has_more, ..page })
    }

    fn of(mut reports: Vec<ReportSummary>, asked: Timestamp) -> Self {
        let has_more = reports.len() > Self::SIZE;
        reports.truncate(Self::SIZE);
        Self { reports, has_more, asked }
    }

    /// How many reports match, or `None` if there are more than `most`. Counting reads every one.
    pub async fn count(scoped: &ScopedSource, filter: &ReportFilter, most: usize) -> Result<Option<usize>> {
        let scoped = scoped.naming_few(filter.node_test()).await?;
        let one_more =
            Query { limit: Some(1), offset: Some(most as u64), ..scoped.query("reports[hash] {}", filter.test())? };
        if !scoped.source.rows::<IgnoredAny>(&one_more).await?.is_empty() {
            return Ok(None);
        }
        scoped.count(Entity::Reports, filter.test()).await.map(Some)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_run_takes_in_a_compile_that_came_before_its_report() {
        for (compiling, expected) in [(0.25, 2.0), (1.5, 3.5), (8.0, 10.0)] {
            let times = [("config_retrieval", compiling), ("catalog_application", 1.5), ("total", 2.0)];
            let metrics = times.map(|(name, value)| json!({"category": "time", "name": name, "value": value}));
            let report = json!({"hash": "a", "certname": "web1", "metrics": {"data": metrics},
                "start_time": "2026-03-02T08:00:00Z", "end_time": "2026-03-02T08:00:02Z"});
            assert_eq!(serde_json::from_value::<ReportSummary>(report).unwrap().seconds(), expected);
        }
    }
}
