//! Takes a job through its stretches, batches and steps, and halts it when a guard says so.

use std::collections::HashMap;
use std::future::pending;
use std::ops::ControlFlow::{self, Break, Continue};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use tokio::task::JoinSet;
use tokio::time::sleep;
use tracing::Instrument;

use super::journal::{Batch, BatchWait, JournalEvent};
use super::stretch::{Stretch, has_selection, is_own_host, is_selected, stretches};
use super::supervisor::{ActiveNode, supervise};
use super::{Ending, Hosts, Job, NodeRun, OnFailure, Outcome, Run, StepSpec, StopLevel};
use crate::text::count_of;
use crate::transport::Dialer;

/// All that stays the same while a job runs.
pub(super) struct Setup {
    pub run: Run,
    pub job: Job,
    /// Where each of the job's targets is in the journal's list, which on a resume is longer.
    pub positions: Vec<usize>,
    pub dialer: Arc<dyn Dialer>,
    pub concurrency: usize,
    pub output_limit: u64,
    pub kill_after: Duration,
}

/// Nodes are known by their place among the job's targets.
pub(super) struct Scheduler {
    setup: Setup,
    steps: Vec<StepSpec>,
    failure_limit: Option<usize>,
    /// The earliest step that each node may still begin. One that has ended has none.
    next_step: Vec<Option<usize>>,
    /// The nodes that have ended a step and wait for their next.
    waiting: HashMap<usize, ActiveNode>,
    /// Nodes that have ended in failure, apart from own hosts whose error was caught.
    failed: usize,
    unconfirmed: usize,
    halt: Halt,
}

/// A halt goes on record only once it keeps something from starting. A run that had nothing left merely failed.
enum Halt {
    No,
    Due(String),
    Recorded,
}

/// One batch on its way through a stretch.
struct Wave {
    nodes: Vec<usize>,
    is_canary: bool,
    first_step: usize,
    /// Own hosts that are part-way go on when the run drains: half a plan is worse than all of it.
    outlasts_drain: bool,
    /// Set by a failure after which no node may take a further step.
    ends_plan: bool,
}

impl Scheduler {
    pub fn new(setup: Setup) -> Self {
        let steps = setup.job.specs();
        let record = setup.run.record();
        let selected = setup.job.targets.iter().filter(|target| is_selected(&steps, &target.name)).count();
        let counted = if has_selection(&steps) { selected } else { setup.job.targets.len() };
        Self {
            failure_limit: setup.job.rollout.failure_limit(counted),
            next_step: setup.positions.iter().map(|&position| record.nodes[position].next_step()).collect(),
            waiting: HashMap::new(),
            failed: 0,
            unconfirmed: 0,
            halt: Halt::No,
            steps,
            setup,
        }
    }

    /// The journal gives their outcome to the nodes that this leaves unfinished.
    pub async fn run(mut self) {
        for stretch in stretches(&self.steps) {
            if self.run_stretch(&stretch).await.is_break() {
                break;
            }
        }
        if self.next_step.iter().any(Option::is_some) {
            self.is_halted();
        }
    }

    async fn run_stretch(&mut self, stretch: &Stretch) -> ControlFlow<()> {
        let nodes: Vec<_> = self.nodes_left_in(stretch).map(|index| (index, self.name(index))).collect();
        let have_begun = nodes.iter().all(|&(index, _)| self.next_step[index] > Some(0));
        let outlasts_drain = !stretch.is_batched && have_begun;
        let batches = stretch.batches(&self.steps, &self.setup.job.rollout, &nodes);
        for (number, (batch, nodes)) in batches.into_iter().enumerate() {
            let first_step = stretch.steps.start;
            let mut wave = Wave { nodes, is_canary: batch.number == 0, first_step, outlasts_drain, ends_plan: false };
            if number > 0 && self.may_enter(&wave) {
                wait_between_batches(&self.setup).await;
            }
            if !self.may_enter(&wave) {
                return Break(());
            }
            self.announce(stretch, batch);
            for step in stretch.steps.clone() {
                self.run_step(step, &mut wave).await;
                if wave.ends_plan {
                    return Break(());
                }
            }
            self.end_batch(&wave)?;
        }
        // A stop or a halt may have kept some of the last batch from starting.
        if self.nodes_left_in(stretch).next().is_some() { Break(()) } else { Continue(()) }
    }

    fn nodes_left_in(&self, stretch: &Stretch) -> impl Iterator<Item = usize> {
        let last_step = stretch.steps.end - 1;
        (0..self.next_step.len()).filter(move |&index| {
            self.next_step[index].is_some_and(|next| next <= last_step)
                && self.steps[last_step].is_for(self.name(index))
        })
    }

    fn announce(&self, stretch: &Stretch, batch: Batch) {
        let own_hosts = JournalEvent::OwnHosts { step: stretch.steps.start };
        self.note(if stretch.is_batched { JournalEvent::Batch(batch) } else { own_hosts });
    }

    fn end_batch(&mut self, wave: &Wave) -> ControlFlow<()> {
        for index in &wave.nodes {
            if let Some(active) = self.waiting.get_mut(index) {
                active.node.disconnect();
            }
        }
        if self.setup.job.rollout.require_confirmed && self.unconfirmed > 0 {
            self.call_halt(format!("{} not confirmed", count_of(self.unconfirmed, "node")));
            // On record even with nothing left to start, or the run would read as ok.
            self.is_halted();
            return Break(());
        }
        Continue(())
    }

    /// Whether another of the wave's nodes may begin the stretch.
    fn may_enter(&mut self, wave: &Wave) -> bool {
        let is_stopped = match self.setup.run.stage() {
            None => false,
            Some(StopLevel::Drain) => !wave.outlasts_drain,
            Some(StopLevel::Term | StopLevel::Kill) => true,
        };
        !is_stopped && !self.is_halted()
    }

    /// The first reason stands.
    fn call_halt(&mut self, why: String) {
        if let Halt::No = self.halt {
            self.halt = Halt::Due(why);
        }
    }

    /// To be asked just before starting something, since it puts a halt on record.
    fn is_halted(&mut self) -> bool {
        if let Halt::Due(why) = &self.halt {
            tracing::info!(why, "run halted");
            self.note(JournalEvent::Halted { why: why.clone() });
            self.halt = Halt::Recorded;
        }
        matches!(self.halt, Halt::Recorded)
    }

    async fn run_step(&mut self, step: usize, wave: &mut Wave) {
        let mut running = JoinSet::new();
        for index in wave.nodes.clone() {
            let Some(next_step) = self.next_step[index] else { continue };
            let is_its_turn = next_step == step || (step == wave.first_step && next_step < step);
            if !is_its_turn {
                continue;
            }
            while let Some((active, ending)) = next_ended(&mut running, self.setup.concurrency).await {
                self.settle(step, active, ending, wave);
            }
            // A node that is part-way through the stretch finishes it, unless its commands are being ended.
            let may_begin = match step == wave.first_step {
                true => self.may_enter(wave),
                false => self.setup.run.stage() < Some(StopLevel::Term),
            };
            if may_begin && let Some(active) = self.begin(step, index) {
                let span = tracing::info_span!("step", number = step + 1, node = ?self.name(index));
                span.in_scope(|| tracing::info!(action = self.steps[step].action, "step started"));
                let Setup { job, run, kill_after, .. } = &self.setup;
                let check = job.rollout.health_check.clone().filter(|_| self.is_last_step(step, index));
                let work = supervise(job.steps[step].clone(), Some(step + 1), check, active, run.clone(), *kill_after);
                running.spawn(work.instrument(span));
            }
        }
        while let Some((active, ending)) = next_ended(&mut running, 1).await {
            self.settle(step, active, ending, wave);
        }
        if wave.ends_plan {
            self.call_halt(format!("step {} failed", step + 1));
        }
    }

    /// Of the steps that the rollout is about. A plan's own hosts have no health check, unless it has no others.
    fn is_last_step(&self, step: usize, index: usize) -> bool {
        let counts = |spec: &StepSpec| spec.hosts == Hosts::Selected || !has_selection(&self.steps);
        self.steps.iter().rposition(|spec| counts(spec) && spec.is_for(self.name(index))) == Some(step)
    }

    /// `None` if the start cannot be put on record, in which case it must not happen.
    fn begin(&mut self, step: usize, index: usize) -> Option<ActiveNode> {
        let position = self.setup.positions[index];
        if let Err(problem) = self.setup.run.writer().intend(JournalEvent::StepStarted { node: position, step }) {
            self.call_halt(problem.cause);
            self.is_halted();
            return None;
        }
        let mut active = self.waiting.remove(&index).unwrap_or_else(|| {
            let Setup { job, run, dialer, output_limit, .. } = &self.setup;
            let node = NodeRun::new(job.targets[index].clone(), position, dialer.clone(), run.writer(), *output_limit);
            ActiveNode { index, node, time_left: job.rollout.timeout_seconds.map(Duration::from_secs), value: None }
        });
        let StepSpec { action, object, .. } = &self.steps[step];
        let count = self.steps.len();
        let heading = (count > 1).then(|| format!("step {}/{count}: {action} {object}", step + 1));
        active.node.begin_step(heading.as_deref());
        Some(active)
    }

    fn settle(&mut self, step: usize, mut active: ActiveNode, ending: Ending, wave: &mut Wave) {
        let index = active.index;
        let node = self.setup.positions[index];
        self.unconfirmed += usize::from(ending.confirmed == Some(false));
        let got_through = self.steps[step].lets_pass(ending.outcome) && !ending.is_unhealthy;
        if got_through && self.steps[step + 1..].iter().any(|later| later.is_for(self.name(index))) {
            self.note(JournalEvent::StepEnded { node, ending });
            // Only a batch that fits within the concurrency can keep its connections while it waits.
            if wave.nodes.len() > self.setup.concurrency {
                active.node.disconnect();
            }
            self.next_step[index] = Some(step + 1);
            self.waiting.insert(index, active);
            return;
        }
        if !got_through || (ending.outcome.is_failure() && self.steps[step].hosts == Hosts::Selected) {
            self.count_failure(wave);
        }
        // One that failed before its check has not passed it either.
        if self.setup.job.rollout.health_check.is_some()
            && ending.outcome.is_failure()
            && ending.outcome != Outcome::Cancelled
        {
            self.call_halt(format!("{} did not pass the health check", self.name(index)));
        }
        wave.ends_plan |= !got_through && !self.tolerates(step, index);
        self.next_step[index] = None;
        self.note(JournalEvent::NodeEnded { node, ending });
    }

    /// A selected node that ends reading as failed counts, even if the plan caught the error.
    fn count_failure(&mut self, wave: &Wave) {
        self.failed += 1;
        if wave.is_canary {
            self.call_halt("the canary failed".into());
        } else if let Some(limit) = self.failure_limit.filter(|limit| self.failed > *limit) {
            self.call_halt(format!("{}, past the limit of {limit}", count_of(self.failed, "failure")));
        }
    }

    /// Whether the other nodes go on without this one, which failed the step.
    fn tolerates(&self, step: usize, index: usize) -> bool {
        if is_own_host(&self.steps[step..], self.name(index)) {
            return false;
        }
        self.steps[step].on_failure != OnFailure::EndRun || self.failure_limit.is_some_and(|limit| self.failed <= limit)
    }

    fn name(&self, index: usize) -> &str {
        &self.setup.job.targets[index].name
    }

    fn note(&self, event: JournalEvent) {
        self.setup.run.writer().note(event);
    }
}

pub(super) async fn wait_between_batches(Setup { run, job, .. }: &Setup) {
    let pause = Duration::from_secs(job.rollout.pause_seconds);
    if !pause.is_zero() {
        let until = Timestamp::now().checked_add(pause).unwrap_or(Timestamp::MAX);
        wait(run, BatchWait::Until(until), sleep(pause)).await;
    }
    if job.rollout.gate {
        wait(run, BatchWait::Gate, pending()).await;
    }
}

async fn wait(run: &Run, wait: BatchWait, over: impl Future<Output = ()>) {
    // Listening before the wait is announced, so that a quick answer is not lost.
    let opened = run.gate().notified();
    run.writer().note(JournalEvent::Waiting(wait));
    tokio::select! { () = opened => {}, () = over => {}, () = run.reaches(StopLevel::Drain) => {} }
}

/// A task that has ended already, or, while `most` or more are running, the next to end.
async fn next_ended<T: 'static>(running: &mut JoinSet<T>, most: usize) -> Option<T> {
    let ended = if running.len() >= most { running.join_next().await } else { running.try_join_next() };
    ended?.ok()
}
