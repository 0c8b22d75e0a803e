//! How far back a snapshot's reports reach. The file does not record it, so the reports are asked.

use jiff::Timestamp;
use serde::Deserialize;

use crate::pql;
use crate::problem::Result;
use crate::source::Source;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HistoryDepth {
    LatestOnly,
    Since(Timestamp),
}

impl HistoryDepth {
    /// This passes over every report, so opening a snapshot does not wait for it.
    pub async fn of(source: &dyn Source) -> Result<Self> {
        #[derive(Deserialize)]
        struct Report {
            end_time: Timestamp,
        }
        // A silent node's latest report is saved however old it is, so it says nothing of the rest.
        let oldest = pql::parse("reports[end_time] { latest_report? = false order by end_time limit 1 }")?;
        let reports: Vec<Report> = source.rows(&oldest).await?;
        Ok(reports.first().map_or(Self::LatestOnly, |report| Self::Since(report.end_time)))
    }
}
