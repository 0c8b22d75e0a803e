//! Waits for a run's own report to reach PuppetDB.

use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;

use super::protocol::ReportHead;
use crate::model::{ReportStatus, Status};
use crate::pql::{self, Entity, Expr, Query};
use crate::problem::Result;
use crate::source::Source;

const FIRST_PAUSE: Duration = Duration::from_millis(200);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
/// After this many errors in a row, a server is taken to be down and is not waited for.
const MOST_ERRORS: u32 = 5;

/// Where reports arrive, or why there is no such place.
pub type ReportSource = Result<Arc<dyn Source>, String>;

#[derive(Debug, PartialEq, Eq)]
pub enum ReportConfirmation {
    Stored {
        hash: String,
        previous: Option<ReportStatus>,
    },
    /// With the reason.
    Missing(String),
    /// Nobody waited, for this reason.
    NotAwaited(String),
}

/// What the report, or the lack of one, says about a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum Verdict {
    #[strum(serialize = "recovered")]
    Recovered,
    #[strum(serialize = "confirmed")]
    Confirmed,
    #[strum(serialize = "still failing")]
    StillFailing,
    #[strum(serialize = "newly failing")]
    NewlyFailing,
    #[strum(serialize = "no report arrived")]
    NoReport,
    #[strum(serialize = "not confirmed")]
    NotConfirmed,
}

impl Verdict {
    /// "Confirmed" alone would read as if a noop's changes had been made.
    pub fn for_people(self, is_noop: bool) -> String {
        if is_noop && self == Self::Confirmed { "confirmed, nothing applied".into() } else { self.to_string() }
    }
}

#[derive(Deserialize)]
struct Row {
    hash: String,
    status: Option<ReportStatus>,
    producer_timestamp: String,
}

impl ReportConfirmation {
    pub async fn await_report(reports: &ReportSource, head: &ReportHead, patience: Duration) -> Self {
        let source = match reports {
            _ if patience.is_zero() => return Self::NotAwaited("report_timeout is 0".into()),
            Err(why) => return Self::NotAwaited(why.clone()),
            Ok(source) => source.as_ref(),
        };
        match tokio::time::timeout(patience, poll(source, head)).await {
            Ok(Ok(row)) => {
                let previous = tokio::time::timeout(patience, previous_status(source, head, &row)).await;
                Self::Stored { previous: previous.ok().and_then(Result::ok).flatten(), hash: row.hash }
            }
            Ok(Err(problem)) => Self::Missing(format!("cannot ask PuppetDB: {}", problem.cause)),
            Err(_) => Self::Missing(format!("PuppetDB did not have it after {} seconds", patience.as_secs())),
        }
    }

    /// A noop run changes nothing, so it never counts as a recovery.
    pub fn verdict(&self, status: Status, noop: bool) -> Verdict {
        match self {
            Self::Stored { previous, .. } => match (*previous == Some(ReportStatus::Failed), status) {
                (true, Status::Failed) => Verdict::StillFailing,
                (false, Status::Failed) => Verdict::NewlyFailing,
                (true, _) if !noop => Verdict::Recovered,
                _ => Verdict::Confirmed,
            },
            Self::Missing(_) => Verdict::NoReport,
            Self::NotAwaited(_) => Verdict::NotConfirmed,
        }
    }
}

/// The transaction's id tells this run's report from that of a cron run at the same moment.
async fn poll(source: &dyn Source, head: &ReportHead) -> Result<Row> {
    let query = Query::of(Entity::Reports)
        .select(["hash", "status", "producer_timestamp"])
        .and(Expr::equals("certname", head.host.as_str()))
        .and(Expr::equals("transaction_uuid", head.transaction_uuid.as_str()));
    let mut pause = FIRST_PAUSE;
    let mut errors = 0;
    loop {
        match source.rows(&query).await.map(|mut rows| rows.pop()) {
            Ok(Some(row)) => return Ok(row),
            Ok(None) => errors = 0,
            Err(problem) if errors + 1 == MOST_ERRORS => return Err(problem),
            Err(_) => errors += 1,
        }
        tokio::time::sleep(pause).await;
        pause = LONGEST_PAUSE.min(pause * 2);
    }
}

async fn previous_status(source: &dyn Source, head: &ReportHead, own: &Row) -> Result<Option<ReportStatus>> {
    let host = pql::quote(&head.host);
    let time = pql::quote(&own.producer_timestamp);
    let query = pql::parse(&format!(
        "reports[hash, status, producer_timestamp] {{ certname = {host} and producer_timestamp < {time} \
         order by producer_timestamp desc limit 1 }}"
    ))?;
    Ok(source.rows::<Row>(&query).await?.pop().and_then(|row| row.status))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_verdict_compares_with_the_run_before() {
        let verdict =
            |previous, status, noop| ReportConfirmation::Stored { hash: String::new(), previous }.verdict(status, noop);
        let failed = Some(ReportStatus::Failed);
        assert_eq!(verdict(failed, Status::Changed, false), Verdict::Recovered);
        assert_eq!(verdict(failed, Status::Noop, true), Verdict::Confirmed);
        assert_eq!(verdict(failed, Status::Failed, false), Verdict::StillFailing);
        assert_eq!(verdict(None, Status::Failed, false), Verdict::NewlyFailing);
    }
}
