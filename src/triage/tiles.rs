//! How many nodes have each status, counted by the server.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Deserialize;

use crate::model::{ReportStatus, Status};
use crate::pql::{Expr, Op};
use crate::problem::Result;
use crate::source::queries::ScopedSource;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tiles {
    counts: BTreeMap<Status, usize>,
    /// The part of the unreported that has no report at all.
    pub never_reported: usize,
}

/// Nodes whose latest runs ended alike, in the same minute. The times are `None` for those that have no report.
#[derive(Deserialize)]
struct Group {
    latest_report_status: Option<ReportStatus>,
    latest_report_noop: Option<bool>,
    latest_report_noop_pending: Option<bool>,
    min: Option<Timestamp>,
    max: Option<Timestamp>,
    count: usize,
}

impl Group {
    async fn list(scoped: &ScopedSource, filter: Option<Expr>) -> Result<Vec<Self>> {
        const KEYS: &str = r#"latest_report_status, latest_report_noop, latest_report_noop_pending,
            to_string(report_timestamp, "YYYY-MM-DD HH24:MI")"#;
        let text =
            format!("nodes[{KEYS}, min(report_timestamp), max(report_timestamp), count()] {{ group by {KEYS} }}");
        scoped.rows(&text, filter).await
    }
}

impl Tiles {
    /// One query, since each joins every node to its report. Only a group that the cut-off divides takes more.
    pub async fn load(scoped: &ScopedSource) -> Result<Self> {
        let cutoff = scoped.cutoff();
        let mut groups = Group::list(scoped, None).await?;
        if groups.iter().any(|group| group.min < Some(cutoff) && group.max >= Some(cutoff)) {
            let earlier = Expr::is_null("report_timestamp").or(Expr::compare("report_timestamp", Op::Lt, cutoff));
            let later = Expr::compare("report_timestamp", Op::Ge, cutoff);
            let halves = tokio::try_join!(Group::list(scoped, Some(earlier)), Group::list(scoped, Some(later)))?;
            groups = halves.0.into_iter().chain(halves.1).collect();
        }
        let mut tiles = Self::default();
        for group in groups {
            let status = if group.max < Some(cutoff) {
                Status::Unreported
            } else {
                Status::of_run(group.latest_report_status, group.latest_report_noop, group.latest_report_noop_pending)
            };
            *tiles.counts.entry(status).or_default() += group.count;
            if group.max.is_none() {
                tiles.never_reported += group.count;
            }
        }
        Ok(tiles)
    }

    pub fn count(&self, status: Status) -> usize {
        self.counts.get(&status).copied().unwrap_or(0)
    }

    pub fn total(&self) -> usize {
        self.counts.values().sum()
    }

    pub fn gone_silent(&self) -> usize {
        self.count(Status::Unreported) - self.never_reported
    }
}
