//! Starts a confirmed run, and keeps what later runs need to know of it.

use indexmap::IndexSet;

use super::proposal::Confirmed;
use super::targets::rerun::{self, Moment};
use crate::bolt::secrets::REDACTED;
use crate::jobs::command::CommandStep;
use crate::problem::Result;
use crate::run::journal::RunRecord;
use crate::run::{Engine, Run};
use crate::session::Session;
use crate::text::url_password;

impl Session {
    /// The policy is asked again, since a confirmation may have stood open for long.
    pub async fn start(&self, Confirmed { job, resumes, prompter }: Confirmed) -> Result<Run> {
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

    /// The commands that this user has run, latest first. One whose secret was taken out would not work again.
    pub fn earlier_commands(&self) -> Vec<String> {
        let journal = self.journal();
        let runs = journal.history().unwrap_or_default().runs.into_iter().filter(|run| journal.is_own(run.id));
        let steps = runs.flat_map(|run| run.header.steps.clone()).filter(|step| step.action == CommandStep::ACTION);
        let is_whole = |command: &String| !command.contains(url_password::HIDDEN) && !command.contains(REDACTED);
        steps.map(|step| step.object).filter(is_whole).collect::<IndexSet<_>>().into_iter().collect()
    }
}
