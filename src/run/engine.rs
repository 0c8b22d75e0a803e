//! Starts and resumes runs.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use tracing::Instrument;

use super::journal::{EvaluatedPlan, Header, Journal, JournalEvent, RunId, RunRecord, VERSION, Writer};
use super::scheduler::{Scheduler, Setup};
use super::{FinishedRun, Job, Run, evaluated, syslog};
use crate::config::run::RunSettings;
use crate::policy::Permit;
use crate::problem::{Problem, Result, ResultExt};
use crate::transport::{Prompter, Transport};

/// Bounds what a power cut can lose, at a cost that does not grow with the nodes.
const SYNC_INTERVAL: Duration = Duration::from_secs(1);

pub struct Engine {
    pub permit: Permit,
    pub journal: Journal,
    pub transport: Arc<dyn Transport>,
    pub settings: RunSettings,
    pub user: String,
    pub context: Option<String>,
    pub uses_syslog: bool,
}

impl Engine {
    /// Returns once the run is in the journal. If it cannot be put there, nothing starts.
    ///
    /// `on_record` is called once the run has its number, before any node starts.
    pub fn start(&self, job: Job, prompter: Arc<dyn Prompter>, on_record: impl FnOnce(&RunRecord)) -> Result<Run> {
        let header = Header {
            version: VERSION,
            started: Timestamp::now(),
            user: self.user.clone(),
            context: self.context.clone(),
            title: job.title.clone(),
            reason: job.reason.clone(),
            query: job.query.clone(),
            rollout: job.rollout.clone(),
            request: job.request.clone(),
            steps: job.specs(),
            targets: job.targets.clone(),
            causes: job.causes.clone(),
            evaluated: job.evaluated.as_ref().map(|plan| EvaluatedPlan { selected: plan.selected.clone() }),
        };
        let positions = (0..job.targets.len()).collect();
        let writer = Writer::create(&self.journal, header)?;
        on_record(&writer.record());
        Ok(self.spawn(writer, job, positions, prompter, "started"))
    }

    /// Runs `job`, whose targets must be exactly the nodes of run `id` that have steps left.
    pub fn resume(
        &self,
        id: RunId,
        job: Job,
        prompter: Arc<dyn Prompter>,
        on_record: impl FnOnce(&RunRecord),
    ) -> Result<Run> {
        let writer = Writer::reopen(&self.journal, id)?;
        let record = writer.record();
        let positions = record.unfinished();
        let names = positions.iter().map(|&node| record.name(node));
        if !names.eq(job.targets.iter().map(|target| &target.name)) || record.obstacle(&job.specs()).is_some() {
            return Err(Problem::refused(format!("run {id} has moved on since it was confirmed"))
                .next("Look at it again, and resume what is left."));
        }
        let logins = positions.iter().zip(&job.targets).map(|(&node, target)| (node, target.login.clone()));
        let logins = logins.filter(|(node, login)| *login != record.header.targets[*node].login).collect();
        writer.intend(JournalEvent::Resumed { reason: job.reason.clone(), rollout: job.rollout.clone(), logins })?;
        writer.sync()?;
        on_record(&writer.record());
        Ok(self.spawn(writer, job, positions, prompter, "resumed"))
    }

    fn spawn(&self, writer: Writer, job: Job, positions: Vec<usize>, prompter: Arc<dyn Prompter>, verb: &str) -> Run {
        let run = Run::new(Arc::new(writer));
        let uses_syslog = self.uses_syslog;
        if uses_syslog {
            syslog::began(verb, &run.record(), &job);
        }
        let span = tracing::info_span!("run", id = run.id());
        span.in_scope(|| tracing::info!(nodes = job.targets.len(), steps = job.steps.len(), "run {verb}"));
        let setup = Setup {
            run: run.clone(),
            dialer: self.transport.begin(&self.permit, &job.targets, prompter.clone()),
            concurrency: job.rollout.concurrency.get().min(self.transport.most_concurrent()).max(1),
            output_limit: u64::from(self.settings.output_limit_mib.get()) << 20,
            kill_after: Duration::from_secs(self.settings.kill_after_seconds.into()),
            positions,
            job,
        };
        let work = async move {
            match setup.job.evaluated.clone() {
                Some(plan) => evaluated::run(setup, plan, prompter).await,
                None => Scheduler::new(setup).run().await,
            }
        };
        let own = run.clone();
        let see_through = async move {
            let writer = own.writer();
            tokio::select! { () = work => {}, () = keep_synced(writer) => {} }
            let written = writer.finish();
            let record = own.record();
            tracing::info!(state = %record.state(), nodes = record.tally(), "run ended");
            if uses_syslog {
                syslog::ended(&record);
            }
            let journal_fault = written.and(sync(writer).await).err();
            own.announce(FinishedRun { record, journal_fault });
        };
        tokio::spawn(see_through.instrument(span));
        run
    }
}

async fn keep_synced(writer: &Arc<Writer>) {
    loop {
        tokio::time::sleep(SYNC_INTERVAL).await;
        // The sync at the run's end reports a failure again.
        let _ = sync(writer).await;
    }
}

async fn sync(writer: &Arc<Writer>) -> Result<()> {
    let writer = writer.clone();
    tokio::task::spawn_blocking(move || writer.sync()).await.or_failed("cannot write to the journal")?
}
