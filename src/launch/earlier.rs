//! The job of an earlier run, as the start of a new request.

use indexmap::IndexMap;

use super::recorded::RecordedRequest;
use crate::bolt::secrets::REDACTED;
use crate::jobs::JobRequest;
use crate::problem::Result;
use crate::run::journal::RunRecord;
use crate::session::Session;
use crate::text::url_password;

/// How many of the user's runs are looked through for earlier jobs.
const MOST_RECALLED: usize = 500;

/// Only the job: another person's journal must not decide where files are looked for, nor how to log in.
#[derive(Clone)]
pub struct EarlierJob {
    pub job: JobRequest,
    /// The names of the values that the journal does not hold.
    pub withheld: Vec<String>,
}

impl EarlierJob {
    pub fn of(record: &RunRecord) -> Result<Self> {
        let RecordedRequest { job, mut withheld, .. } = RecordedRequest::read(&record.header)?;
        let title = job.title();
        if title.contains(url_password::HIDDEN) || title.contains(REDACTED) {
            withheld.push("a password".into());
        }
        Ok(Self { job, withheld })
    }
}

impl Session {
    /// This user's own, latest first and each once. One whose secret was taken out would not work again.
    pub fn earlier_jobs(&self) -> Vec<JobRequest> {
        let journal = self.journal();
        let jobs = journal.own_latest(MOST_RECALLED).filter_map(|record| EarlierJob::of(&record).ok());
        let whole =
            jobs.filter(|earlier| earlier.withheld.is_empty()).map(|earlier| (earlier.job.title(), earlier.job));
        whole.collect::<IndexMap<_, _>>().into_values().collect()
    }
}
