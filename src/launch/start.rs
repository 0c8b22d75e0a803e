//! Starts a confirmed run, and keeps what later runs need to know of it.

use super::proposal::Confirmed;
use super::targets::rerun::{self, Moment};
use crate::problem::Result;
use crate::run::journal::RunRecord;
use crate::run::{Engine, Run};
use crate::session::Session;

impl Session {
    /// The policy is asked again, since a confirmation may have stood open for long.
    pub async fn start(&self, Confirmed { mut job, resumes, prompter }: Confirmed) -> Result<Run> {
        if resumes.is_none() {
            job.causes = self.causes_at_start(&job).await;
        }
        let engine = Engine {
            permit: self.policy().permit()?,
            journal: self.journal(),
            transport: self.transport().await?,
            settings: self.settings().run.clone(),
            user: self.policy().user().into(),
            context: self.context().name.clone(),
            uses_syslog: !self.is_demo(),
        };
        // On record for a rerun before any node starts. If that fails, it fails again at the end, and is reported then.
        let keep = |record: &RunRecord| _ = rerun::remember(self, record, Moment::Start);
        let run = match resumes {
            Some(id) => engine.resume(id, job, prompter, keep)?,
            None => engine.start(job, prompter, keep)?,
        };
        self.active_runs().add(run.clone());
        Ok(run)
    }

    /// Keeps a finished run's outcomes for a rerun, by Bolt too.
    pub fn remember(&self, record: &RunRecord) -> Result<()> {
        rerun::remember(self, record, Moment::End)
    }
}
