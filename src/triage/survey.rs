//! The troubled nodes of a scope, kept fresh by fetching only the reports that are new.
//!
//! A report is new if its hash is. No time would do: `receive_time` has no index, and the others come from clocks that
//! may be wrong.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use futures::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;
use serde::Deserialize;

use super::faults::{self, FailedRun};
use super::flag::FlagInputs;
use super::{ErrorLogs, Flag};
use crate::model::{CacheUse, ReportStatus, Status};
use crate::pql::Expr;
use crate::problem::Result;
use crate::source::queries::{LONGEST_LIST, ScopedSource, in_any_state};

/// Each takes three of the server's connections.
const LISTS_AT_ONCE: usize = 2;

/// The default has seen nothing yet.
#[derive(Clone, Debug, Default)]
pub struct FailureSurvey {
    pub(super) troubled: BTreeMap<String, Arc<TroubledNode>>,
    /// `None` while only the trouble that the server can pick out is known.
    logs: Option<ErrorLogs>,
    /// When each run ended that the latest refresh was the first to see.
    arrivals: Vec<Timestamp>,
}

#[derive(Debug)]
pub(super) struct TroubledNode {
    pub run: FailedRun,
    pub role: Option<String>,
}

#[derive(Deserialize)]
struct LatestReport {
    certname: String,
    #[serde(rename = "latest_report_hash")]
    hash: String,
    report_timestamp: Timestamp,
    latest_report_status: Option<ReportStatus>,
    cached_catalog_status: Option<CacheUse>,
}

impl LatestReport {
    async fn list(scoped: &ScopedSource, filter: Expr) -> Result<Vec<Self>> {
        let text =
            "nodes[certname, latest_report_hash, report_timestamp, latest_report_status, cached_catalog_status] {}";
        scoped.rows(text, filter).await
    }

    fn is_plainly_troubled(&self) -> bool {
        faults::is_plainly_troubled(self.latest_report_status, self.cached_catalog_status)
    }

    fn hash_and_certname(&self) -> (&str, &str) {
        (&self.hash, &self.certname)
    }
}

impl FailureSurvey {
    /// Failed runs and cached catalogs, which the server can pick out. [`refreshed`](Self::refreshed) adds the rest.
    pub async fn quick(scoped: &ScopedSource) -> Result<Self> {
        let plain = LatestReport::list(scoped, faults::plainly_troubled()).await?;
        let mut survey = Self::default();
        survey.add(scoped, plain.iter().map(LatestReport::hash_and_certname).collect()).await?;
        Ok(survey)
    }

    /// With the errors in the logs of runs that did not fail.
    pub async fn whole(scoped: &ScopedSource) -> Result<Self> {
        let (survey, logs) = tokio::try_join!(Self::quick(scoped), ErrorLogs::of(scoped))?;
        survey.with_logs(scoped, logs).await
    }

    /// Whether the logs of healthy-looking runs have been read.
    pub fn is_complete(&self) -> bool {
        self.logs.is_some()
    }

    pub fn arrivals(&self) -> &[Timestamp] {
        &self.arrivals
    }

    /// Reads every latest log the first time, and afterwards only the new ones. The scope must stay the same.
    pub async fn refreshed(mut self, scoped: &ScopedSource) -> Result<Self> {
        let (latest, logs) = match self.logs.take() {
            Some(logs) => (Self::latest_reports(scoped).await?, logs),
            None => tokio::try_join!(Self::latest_reports(scoped), ErrorLogs::of(scoped))?,
        };
        let unread = latest.iter().filter(|report| !logs.has_read(&report.hash));
        self.arrivals = unread.map(|report| report.report_timestamp).collect();
        let hashes: HashSet<&str> = latest.iter().map(|report| report.hash.as_str()).collect();
        let logs = logs.refreshed(scoped, &hashes).await?;
        self.troubled.retain(|_, node| hashes.contains(node.run.hash.as_str()));
        let troubled = latest.iter().filter(|report| report.is_plainly_troubled() || logs.has_error(&report.hash));
        self.add(scoped, troubled.map(LatestReport::hash_and_certname).collect()).await?;
        Ok(Self { logs: Some(logs), ..self })
    }

    async fn latest_reports(scoped: &ScopedSource) -> Result<Vec<LatestReport>> {
        LatestReport::list(scoped, Expr::is_not_null("latest_report_hash")).await
    }

    async fn with_logs(mut self, scoped: &ScopedSource, logs: ErrorLogs) -> Result<Self> {
        self.add(scoped, logs.with_errors().collect()).await?;
        Ok(Self { logs: Some(logs), ..self })
    }

    /// Fetches those of these reports, each a hash and a certname, whose nodes are not known to be troubled.
    async fn add(&mut self, scoped: &ScopedSource, mut reports: Vec<(&str, &str)>) -> Result<()> {
        reports.retain(|(_, certname)| !self.troubled.contains_key(*certname));
        let fetches: Vec<_> = reports.chunks(LONGEST_LIST).map(|reports| troubled(scoped, reports)).collect();
        let found: Vec<TroubledNode> = stream::iter(fetches).buffer_unordered(LISTS_AT_ONCE).try_concat().await?;
        self.troubled.extend(found.into_iter().map(|node| (node.run.certname.clone(), Arc::new(node))));
        Ok(())
    }
}

impl TroubledNode {
    pub fn flags(&self, cutoff: Timestamp) -> Vec<Flag> {
        let FailedRun { status, noop, cached, ended, .. } = self.run;
        FlagInputs { failed: status == Status::Failed, noop, cached, has_faults: true, silent: ended < cutoff }.flags()
    }
}

async fn troubled(scoped: &ScopedSource, reports: &[(&str, &str)]) -> Result<Vec<TroubledNode>> {
    let (hashes, certnames): (Vec<&str>, Vec<&str>) = reports.iter().copied().unzip();
    let fleet = scoped.unscoped();
    let roles = fleet.roles(Expr::one_of("certname", certnames).and(in_any_state()));
    let (mut roles, runs) = tokio::try_join!(roles, faults::runs(scoped, &hashes))?;
    let runs = runs.into_iter().filter(|run| !run.faults.is_empty());
    Ok(runs.map(|run| TroubledNode { role: roles.remove(&run.certname), run }).collect())
}
