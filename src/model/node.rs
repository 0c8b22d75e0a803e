//! A node as PuppetDB lists it, and the status that pupdeck gives it.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

/// In the order that people want to see them: worst first.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Status {
    Failed,
    Unreported,
    Noop,
    Changed,
    Unchanged,
}

impl Status {
    /// The status of one run, whatever its age. A failed noop run is failed.
    pub fn of_run(status: Option<ReportStatus>, noop: Option<bool>, noop_pending: Option<bool>) -> Self {
        match status {
            Some(ReportStatus::Failed) => Self::Failed,
            _ if noop == Some(true) && noop_pending == Some(true) => Self::Noop,
            Some(ReportStatus::Changed) => Self::Changed,
            _ => Self::Unchanged,
        }
    }
}

/// A report's own `status` field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ReportStatus {
    Failed,
    Changed,
    Unchanged,
    /// PuppetDB stores whatever an agent sends.
    #[serde(other)]
    Other,
}

/// A report's `cached_catalog_status`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CacheUse {
    NotUsed,
    ExplicitlyRequested,
    /// The agent could not get a new catalog, and fell back to its last.
    OnFailure,
    #[serde(other)]
    Other,
}

/// A row of `nodes`. Fields that a query did not project are `None`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Node {
    pub certname: String,
    pub facts_environment: Option<String>,
    pub report_timestamp: Option<Timestamp>,
    pub latest_report_status: Option<ReportStatus>,
    pub latest_report_noop: Option<bool>,
    pub latest_report_noop_pending: Option<bool>,
    pub latest_report_hash: Option<String>,
    pub cached_catalog_status: Option<CacheUse>,
    /// Not among the [`FIELDS`](Self::FIELDS).
    #[serde(skip_serializing)]
    pub facts_timestamp: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deactivated: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expired: Option<Timestamp>,
}

impl Node {
    /// The projection that fills an active node.
    pub const FIELDS: &str = "certname, facts_environment, report_timestamp, latest_report_status, \
        latest_report_noop, latest_report_noop_pending, latest_report_hash, cached_catalog_status";

    pub fn status(&self, now: Timestamp, unreported_after: SignedDuration) -> Status {
        match self.report_timestamp {
            Some(reported) if now.duration_since(reported) <= unreported_after => self.last_run_status(),
            _ => Status::Unreported,
        }
    }

    /// How the latest run ended, however long ago.
    pub fn last_run_status(&self) -> Status {
        Status::of_run(self.latest_report_status, self.latest_report_noop, self.latest_report_noop_pending)
    }

    pub fn is_active(&self) -> bool {
        self.deactivated.is_none() && self.expired.is_none()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_matching_status_wins() {
        let status = |age_minutes: Option<i64>, status, pending| {
            let node = Node {
                report_timestamp: age_minutes.map(|minutes| Timestamp::from_second(-60 * minutes).unwrap()),
                latest_report_status: Some(status),
                latest_report_noop: Some(pending),
                latest_report_noop_pending: Some(pending),
                ..Node::default()
            };
            node.status(Timestamp::UNIX_EPOCH, SignedDuration::from_hours(2))
        };
        assert_eq!(status(None, ReportStatus::Unchanged, false), Status::Unreported);
        assert_eq!(status(Some(121), ReportStatus::Failed, false), Status::Unreported);
        assert_eq!(status(Some(120), ReportStatus::Failed, true), Status::Failed);
        assert_eq!(status(Some(1), ReportStatus::Unchanged, true), Status::Noop);
        assert_eq!(status(Some(1), ReportStatus::Changed, false), Status::Changed);
        assert_eq!(status(Some(1), ReportStatus::Unchanged, false), Status::Unchanged);
    }
}
