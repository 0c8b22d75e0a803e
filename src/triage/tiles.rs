//! How many nodes have each status, counted by the server.

use std::collections::BTreeMap;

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

#[derive(Deserialize)]
struct Group {
    latest_report_status: Option<ReportStatus>,
    latest_report_noop: Option<bool>,
    latest_report_noop_pending: Option<bool>,
    count: usize,
}

/// Grouping by the year tells the nodes that have no report from the rest, and saves a query.
#[derive(Deserialize)]
struct Unreported {
    #[serde(rename = "to_string")]
    year: Option<String>,
    count: usize,
}

impl Tiles {
    pub async fn load(scoped: &ScopedSource) -> Result<Self> {
        const KEYS: &str = "latest_report_status, latest_report_noop, latest_report_noop_pending";
        const YEAR: &str = r#"to_string(report_timestamp, "YYYY")"#;
        let text = format!("nodes[{KEYS}, count()] {{ group by {KEYS} }}");
        let cutoff = scoped.cutoff();
        let is_unreported = Expr::is_null("report_timestamp").or(Expr::compare("report_timestamp", Op::Lt, cutoff));
        let by_year = format!("nodes[{YEAR}, count()] {{ group by {YEAR} }}");
        let (recent, unreported) = tokio::try_join!(
            scoped.rows::<Group>(&text, Expr::compare("report_timestamp", Op::Ge, cutoff)),
            scoped.rows::<Unreported>(&by_year, is_unreported),
        )?;
        let never_reported = unreported.iter().filter(|group| group.year.is_none()).map(|group| group.count).sum();
        let mut counts = BTreeMap::from([(Status::Unreported, unreported.iter().map(|group| group.count).sum())]);
        for group in recent {
            let status =
                Status::of_run(group.latest_report_status, group.latest_report_noop, group.latest_report_noop_pending);
            *counts.entry(status).or_default() += group.count;
        }
        Ok(Self { counts, never_reported })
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
