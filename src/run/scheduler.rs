//! Takes a job through its batches and steps.

use std::collections::BTreeMap;
use std::future::pending;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use jiff::Timestamp;
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep};

use super::journal::{Batch, BatchWait, JournalEvent};
use super::{Ending, Job, NodeRun, OnFailure, Outcome, Run, Step, StepResult, StepSpec, StopLevel};
use crate::text::count_of;
use crate::transport::{Dialer, Stop};

/// How long after KILL a step may take to report and clean up, before it is dropped.
const ABANDON_AFTER: Duration = Duration::from_secs(30);

pub(super) struct Scheduler {
    pub run: Run,
    pub job: Job,
    /// Where each of the job's targets is in the journal's list, which on a resume is longer.
    pub positions: Vec<usize>,
    pub dialer: Arc<dyn Dialer>,
    pub concurrency: usize,
    pub output_limit: u64,
    pub kill_after: Duration,
}

#[derive(Default)]
struct Tally {
    failed: usize,
    unconfirmed: usize,
    /// Set once no further node may start.
    is_closed: bool,
}

/// A node that has begun and has steps left.
struct Active {
    /// Its place among the job's targets.
    index: usize,
    node: NodeRun,
    time_left: Option<Duration>,
}

/// One batch on its way through the steps.
struct Wave {
    is_canary: bool,
    unstarted: Vec<usize>,
    between_steps: BTreeMap<usize, Active>,
    /// Few enough that each may keep its connection while it waits for the others.
    keeps_connections: bool,
}

impl Scheduler {
    pub async fn run(&self) {
        let specs: Vec<StepSpec> = self.job.steps.iter().map(|step| step.spec()).collect();
        let batches = self.job.rollout.batches(self.job.targets.len());
        let canaries = usize::from(self.job.rollout.canary > 0);
        let mut tally = Tally::default();
        for (index, range) in batches.iter().enumerate() {
            let batch = Batch { number: index + 1 - canaries, of: batches.len().saturating_sub(canaries) };
            if index > 0 && !self.may_begin_batch(&mut tally, index == canaries).await {
                return;
            }
            self.note(JournalEvent::Batch(batch));
            let mut wave = Wave {
                is_canary: batch.number == 0,
                unstarted: range.clone().collect(),
                between_steps: BTreeMap::new(),
                keeps_connections: range.len() <= self.concurrency,
            };
            for step in 0..specs.len() {
                let failed_before = tally.failed;
                self.run_step(&specs, step, &mut wave, &mut tally).await;
                let is_tolerated = self.failure_limit().is_some_and(|limit| tally.failed <= limit);
                if specs[step].on_failure == OnFailure::EndRun && tally.failed > failed_before && !is_tolerated {
                    let is_work_left = step + 1 < specs.len() || index + 1 < batches.len();
                    return self.end_run(wave, step, is_work_left, &mut tally);
                }
            }
        }
    }

    async fn may_begin_batch(&self, tally: &mut Tally, follows_canary: bool) -> bool {
        if self.job.rollout.require_confirmed && tally.unconfirmed > 0 {
            self.halt(tally, format!("{} not confirmed", count_of(tally.unconfirmed, "node")));
        }
        if !self.may_start_node(tally, follows_canary) {
            return false;
        }
        let pause = Duration::from_secs(self.job.rollout.pause_seconds);
        if !pause.is_zero() {
            let until = Timestamp::now().checked_add(pause).unwrap_or(Timestamp::MAX);
            self.wait(BatchWait::Until(until), sleep(pause)).await;
        }
        if self.job.rollout.gate {
            self.wait(BatchWait::Gate, pending()).await;
        }
        self.run.stage().is_none()
    }

    async fn wait(&self, wait: BatchWait, over: impl Future<Output = ()>) {
        // Listening before the wait is announced, so that a quick answer is not lost.
        let opened = self.run.gate().notified();
        self.note(JournalEvent::Waiting(wait));
        tokio::select! { () = opened => {}, () = over => {}, () = self.run.reaches(StopLevel::Drain) => {} }
    }

    fn may_start_node(&self, tally: &mut Tally, is_canary: bool) -> bool {
        if self.run.stage().is_some() {
            return false;
        }
        if is_canary && tally.failed > 0 {
            self.halt(tally, "the canary failed".into());
        } else if let Some(limit) = self.failure_limit().filter(|limit| tally.failed > *limit) {
            self.halt(tally, format!("{}, past the limit of {limit}", count_of(tally.failed, "failure")));
        }
        !tally.is_closed
    }

    fn failure_limit(&self) -> Option<usize> {
        self.job.rollout.max_failures.map(|limit| limit.of(self.job.targets.len()))
    }

    fn halt(&self, tally: &mut Tally, why: String) {
        if !std::mem::replace(&mut tally.is_closed, true) {
            self.note(JournalEvent::Halted { why });
        }
    }

    fn end_run(&self, wave: Wave, step: usize, is_work_left: bool, tally: &mut Tally) {
        let why = format!("step {} failed", step + 1);
        for active in wave.between_steps.into_values() {
            self.cancel(active, format!("{why} on another node"));
        }
        if is_work_left {
            self.halt(tally, why);
        }
    }

    async fn run_step(&self, specs: &[StepSpec], step: usize, wave: &mut Wave, tally: &mut Tally) {
        let is_for = |index: &usize| specs[step].is_for(&self.job.targets[*index].name);
        let begun: Vec<_> = wave.between_steps.extract_if(.., |index, _| is_for(index)).collect();
        let begun = begun.into_iter().map(|(index, active)| (index, Some(active)));
        let fresh: Vec<_> = wave.unstarted.extract_if(.., |index| is_for(index)).map(|index| (index, None)).collect();
        let mut running = JoinSet::new();
        for (index, begun) in begun.chain(fresh) {
            while let Some(ended) = next_ended(&mut running, self.concurrency).await {
                self.settle(specs, step, ended, wave, tally);
            }
            if begun.is_none() && !self.may_start_node(tally, wave.is_canary) {
                continue;
            }
            if let Some(active) = self.begin(specs, step, index, begun, tally) {
                running.spawn(supervise(self.job.steps[step].clone(), active, self.run.clone(), self.kill_after));
            }
        }
        while let Some(ended) = next_ended(&mut running, 1).await {
            self.settle(specs, step, ended, wave, tally);
        }
    }

    /// A node that is part-way goes on when the run drains or halts: half a plan is worse than all of it.
    fn begin(
        &self,
        specs: &[StepSpec],
        step: usize,
        index: usize,
        begun: Option<Active>,
        tally: &mut Tally,
    ) -> Option<Active> {
        let position = self.positions[index];
        let is_cancelled = self.run.stage() >= Some(StopLevel::Term);
        let refusal = if is_cancelled {
            Some("stopped".to_owned())
        } else {
            let intended = self.run.writer().intend(JournalEvent::StepStarted { node: position, step });
            intended.err().map(|problem| problem.cause).inspect(|cause| self.halt(tally, cause.clone()))
        };
        if let Some(why) = refusal {
            if let Some(active) = begun {
                self.cancel(active, format!("{why}, before step {}", step + 1));
            }
            return None;
        }
        let mut active = begun.unwrap_or_else(|| {
            let target = self.job.targets[index].clone();
            let node = NodeRun::new(target, position, self.dialer.clone(), self.run.writer(), self.output_limit);
            Active { index, node, time_left: self.job.rollout.timeout_seconds.map(Duration::from_secs) }
        });
        let StepSpec { action, object, .. } = &specs[step];
        let heading = (specs.len() > 1).then(|| format!("step {}/{}: {action} {object}", step + 1, specs.len()));
        active.node.begin_step(heading.as_deref());
        Some(active)
    }

    fn settle(&self, specs: &[StepSpec], step: usize, ended: (Active, Ending), wave: &mut Wave, tally: &mut Tally) {
        let (mut active, ending) = ended;
        let node = self.positions[active.index];
        let is_caught = specs[step].on_failure == OnFailure::Continue
            && matches!(ending.outcome, Outcome::Failed | Outcome::Unreachable);
        let has_failed = ending.outcome.is_failure() && !is_caught;
        tally.failed += usize::from(has_failed);
        tally.unconfirmed += usize::from(ending.confirmed == Some(false));
        if has_failed || !specs[step + 1..].iter().any(|spec| spec.is_for(&active.node.target().name)) {
            return self.note(JournalEvent::NodeEnded { node, ending });
        }
        self.note(JournalEvent::StepEnded { node, ending });
        if !wave.keeps_connections {
            active.node.disconnect();
        }
        wave.between_steps.insert(active.index, active);
    }

    fn cancel(&self, mut active: Active, why: String) {
        let ending = active.node.end_step(StepResult::new(Outcome::Cancelled, why));
        self.note(JournalEvent::NodeEnded { node: self.positions[active.index], ending });
    }

    fn note(&self, event: JournalEvent) {
        self.run.writer().note(event);
    }
}

/// A task that has ended already, or, while `most` or more are running, the next to end.
async fn next_ended<T: 'static>(running: &mut JoinSet<T>, most: usize) -> Option<T> {
    let ended = if running.len() >= most { running.join_next().await } else { running.try_join_next() };
    ended?.ok()
}

/// Runs one step on one node, and passes on stops and the timeout.
async fn supervise(step: Arc<dyn Step>, mut active: Active, run: Run, kill_after: Duration) -> (Active, Ending) {
    let began = Instant::now();
    let stop = active.node.stopper();
    let mut has_timed_out = false;
    let mut result = tokio::select! {
        ended = AssertUnwindSafe(step.run(&mut active.node)).catch_unwind() => match ended {
            Ok(ended) => ended.unwrap_or_else(|abort| *abort.0),
            Err(_) => StepResult::new(Outcome::Unknown, "pupdeck failed while running this step"),
        },
        () = escalate(&run, &stop, active.time_left, kill_after, &mut has_timed_out) => {
            StepResult::new(Outcome::Cancelled, "could not confirm that the command ended").with_output()
        }
    };
    if has_timed_out && result.ending.outcome == Outcome::Cancelled {
        result.ending.outcome = Outcome::TimedOut;
        result.ending.reason = format!("timed out; {}", result.ending.reason);
    }
    active.time_left = active.time_left.map(|left| left.saturating_sub(began.elapsed()));
    let ending = active.node.end_step(result);
    (active, ending)
}

/// Ready only when the step has ignored a kill for too long. An operator's TERM is never followed by a KILL that
/// they did not ask for, since that can wreck a package upgrade; a timeout's is.
async fn escalate(
    run: &Run,
    stop: &watch::Sender<Stop>,
    limit: Option<Duration>,
    grace: Duration,
    timed_out: &mut bool,
) {
    let timeout = async {
        sleep(limit.unwrap_or(Duration::MAX)).await;
        *timed_out = *stop.borrow() == Stop::None;
        stop.send_replace(Stop::Term);
        sleep(grace).await;
    };
    let cancel = async {
        run.reaches(StopLevel::Term).await;
        stop.send_replace(Stop::Term);
        run.reaches(StopLevel::Kill).await;
    };
    tokio::select! { () = timeout => {}, () = cancel => {} }
    stop.send_replace(Stop::Kill);
    sleep(ABANDON_AFTER).await;
}
