//! Starts and resumes runs.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use super::journal::{Header, Journal, JournalEvent, RunId, VERSION, Writer};
use super::scheduler::Scheduler;
use super::{FinishedRun, Job, Run, syslog};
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
    pub fn start(&self, job: Job, prompter: Arc<dyn Prompter>) -> Result<Run> {
        let header = Header {
            version: VERSION,
            started: Timestamp::now(),
            user: self.user.clone(),
            context: self.context.clone(),
            title: job.title.clone(),
            reason: job.reason.clone(),
            query: job.query.clone(),
            rollout: job.rollout.clone(),
            steps: job.steps.iter().map(|step| step.spec()).collect(),
            targets: job.targets.clone(),
        };
        let positions = (0..job.targets.len()).collect();
        Ok(self.spawn(Writer::create(&self.journal, header)?, job, positions, prompter, "started"))
    }

    /// Runs `job`, whose targets must be exactly the nodes of run `id` that never started.
    pub fn resume(&self, id: RunId, job: Job, prompter: Arc<dyn Prompter>) -> Result<Run> {
        let writer = Writer::reopen(&self.journal, id)?;
        let record = writer.record();
        let positions = record.unstarted();
        if !positions.iter().map(|&node| record.name(node)).eq(job.targets.iter().map(|target| target.name.as_str())) {
            return Err(Problem::refused(format!("run {id} has moved on since it was confirmed"))
                .next("Look at it again, and resume what is left."));
        }
        writer.intend(JournalEvent::Resumed { reason: job.reason.clone(), rollout: job.rollout.clone() })?;
        writer.sync()?;
        Ok(self.spawn(writer, job, positions, prompter, "resumed"))
    }

    fn spawn(&self, writer: Writer, job: Job, positions: Vec<usize>, prompter: Arc<dyn Prompter>, verb: &str) -> Run {
        let run = Run::new(Arc::new(writer));
        let uses_syslog = self.uses_syslog;
        if uses_syslog {
            syslog::began(verb, &run.record(), &job);
        }
        let scheduler = Scheduler {
            run: run.clone(),
            dialer: self.transport.begin(&self.permit, &job.targets, prompter),
            concurrency: job.rollout.concurrency.get().min(self.transport.most_concurrent()).max(1),
            output_limit: u64::from(self.settings.output_limit_mib.get()) << 20,
            kill_after: Duration::from_secs(self.settings.kill_after_seconds.into()),
            positions,
            job,
        };
        tokio::spawn(async move {
            let writer = scheduler.run.writer();
            tokio::select! { () = scheduler.run() => {}, () = keep_synced(writer) => {} }
            let written = writer.finish();
            let record = scheduler.run.record();
            if uses_syslog {
                syslog::ended(&record);
            }
            let journal_fault = written.and(sync(writer).await).err();
            scheduler.run.announce(FinishedRun { record, journal_fault });
        });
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
