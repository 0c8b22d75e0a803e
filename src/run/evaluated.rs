//! Carries out a plan that chooses its steps as it runs.
//!
//! Each action is a step, with its own canary, batches and failure limit. The plan decides what a failure means, but it
//! never hears of a halt or a stop: it is ended.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use async_trait::async_trait;
use futures::StreamExt;
use indexmap::IndexMap;
use serde_json::{Map, Value};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tracing::Instrument;

use super::journal::output::{Frame, PLAN_LOG, Recorder, StoredOutput};
use super::journal::{Batch, JournalEvent, tally};
use super::scheduler::{Setup, wait_between_batches};
use super::supervisor::{ActiveNode, supervise};
use super::{Ending, Hosts, NodeRun, Rollout, Step, StepSpec, StopLevel, results};
use crate::text::{self, count_of};
use crate::transport::{Login, Prompter, Target};

#[async_trait]
pub trait Program: Send + Sync {
    /// Gives the plan's return value. It is dropped when the run halts or is stopped.
    async fn run(&self, runner: &PlanRunner) -> Result<Value, PlanFailure>;
}

pub struct PlanFailure {
    /// Everybody who can read the journal sees it, so it is only the error's kind and place.
    pub outline: String,
    pub message: String,
    /// As Bolt prints it.
    pub error: Value,
}

#[derive(Clone)]
pub struct EvaluatedJob {
    pub program: Arc<dyn Program>,
    /// The nodes that may be canaries. If there are none, any may.
    pub selected: BTreeSet<String>,
    /// The operator's choices, for the nodes that join later.
    pub login: Login,
}

pub struct PlanAction {
    pub spec: StepSpec,
    /// Each target once, and confirmed.
    pub steps: Vec<(Target, Arc<dyn Step>)>,
}

/// Cheap to clone.
#[derive(Clone)]
pub struct PlanRunner(Arc<Shared>);

struct Shared {
    setup: Setup,
    plan: EvaluatedJob,
    prompter: Arc<dyn Prompter>,
    /// In the order of the journal's targets. A node takes one step at a time.
    nodes: Mutex<IndexMap<String, Arc<tokio::sync::Mutex<Node>>>>,
    step_count: Mutex<usize>,
    turns: Semaphore,
    log: Mutex<Recorder>,
    actions: TaskTracker,
    /// Once it is set, nothing more starts.
    is_over: CancellationToken,
}

#[derive(Default)]
struct Node {
    active: Option<ActiveNode>,
    latest: Option<Ending>,
}

/// An action that has its number.
struct ActionRun {
    number: usize,
    heading: String,
    steps: Vec<(Target, Arc<dyn Step>)>,
    failed: AtomicUsize,
}

type NodeEnd = (Ending, Map<String, Value>);

pub(super) async fn run(setup: Setup, plan: EvaluatedJob, prompter: Arc<dyn Prompter>) {
    let run = setup.run.clone();
    let runner = PlanRunner(Arc::new(Shared {
        nodes: Mutex::new(setup.job.targets.iter().map(|target| (target.name.clone(), Arc::default())).collect()),
        step_count: Mutex::new(0),
        turns: Semaphore::new(setup.concurrency),
        log: Mutex::new(run.writer().recorder(PLAN_LOG, setup.output_limit)),
        actions: TaskTracker::new(),
        is_over: CancellationToken::new(),
        setup,
        plan,
        prompter,
    }));
    let shared = &runner.0;
    let end = tokio::select! {
        biased;
        () = shared.is_over.cancelled() => None,
        () = run.reaches(StopLevel::Drain) => None,
        end = shared.plan.program.run(&runner) => Some(end),
    };
    shared.is_over.cancel();
    shared.actions.close();
    shared.actions.wait().await;
    runner.conclude(end).await;
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl PlanRunner {
    /// Those that were confirmed at the start.
    pub fn first_targets(&self) -> &[Target] {
        &self.0.setup.job.targets
    }

    pub fn job(&self) -> &EvaluatedJob {
        &self.0.plan
    }

    pub fn has_reason(&self) -> bool {
        self.0.setup.job.reason.is_some()
    }

    pub fn prompter(&self) -> &dyn Prompter {
        &*self.0.prompter
    }

    /// What the plan itself says. It is as private as a node's output.
    pub fn say(&self, text: &str) {
        locked(&self.0.log).output(Frame::Stdout, format!("{}\n", text.trim_end()).as_bytes());
    }

    /// Ends the plan, and never returns to it.
    pub async fn halt<T>(&self, why: String) -> T {
        self.call_halt(why);
        std::future::pending().await
    }

    /// Puts a node on record that has been confirmed since the start, or that is now reached in another way.
    pub fn admit(&self, target: &Target) {
        let mut nodes = locked(&self.0.nodes);
        nodes.entry(target.name.clone()).or_default();
        self.note(JournalEvent::NodeJoined(Box::new(target.clone())));
    }

    /// Gives Bolt's `value` for each target, in order.
    pub async fn act(&self, action: PlanAction) -> Vec<Map<String, Value>> {
        // A task of its own, so that steps that have begun are seen to their end whatever becomes of the plan.
        let runner = self.clone();
        let task = self.0.actions.spawn(async move { runner.carry_out(action).await }.in_current_span());
        match task.await {
            Ok(Some(values)) => values,
            Ok(None) => std::future::pending().await,
            Err(_) => self.halt("pupdeck failed while running a step".into()).await,
        }
    }

    fn note(&self, event: JournalEvent) {
        self.0.setup.run.writer().note(event);
    }

    /// The first reason stands.
    fn call_halt(&self, why: String) {
        let _one_at_a_time = locked(&self.0.log);
        if !self.0.is_over.is_cancelled() {
            tracing::info!(why, "run halted");
            self.note(JournalEvent::Halted { why });
            self.0.is_over.cancel();
        }
    }

    fn may_start(&self) -> bool {
        !self.0.is_over.is_cancelled() && self.0.setup.run.stage().is_none()
    }

    /// `None` if the plan must not go on.
    async fn carry_out(&self, PlanAction { mut spec, steps }: PlanAction) -> Option<Vec<Map<String, Value>>> {
        self.may_start().then_some(())?;
        let names: Vec<&str> = steps.iter().map(|(target, _)| target.name.as_str()).collect();
        let selected = &self.0.plan.selected;
        let is_selected = |index: &usize| selected.is_empty() || selected.contains(names[*index]);
        let (mut order, own): (Vec<usize>, Vec<usize>) = (0..names.len()).partition(is_selected);
        let whole = &self.0.setup.job.rollout;
        let rollout = Rollout { canary: whole.canary.min(order.len()), ..whole.clone() };
        spec.hosts = if order.is_empty() { Hosts::Own } else { Hosts::Selected };
        spec.only = Some(names.iter().map(|&name| name.into()).collect());
        order.extend(own);
        let batches = rollout.batches(&Vec::from_iter(order.iter().map(|&index| names[index])));
        let nodes = text::fit(&text::fold_names(names.iter().copied()).join(", "), 200);
        let (number, heading) = self.add_step(spec, &nodes)?;
        let action = ActionRun { number, heading, steps, failed: AtomicUsize::new(0) };

        let canaries = usize::from(rollout.canary > 0);
        let mut ends: Vec<(usize, Option<NodeEnd>)> = Vec::new();
        for (position, batch) in batches.iter().enumerate() {
            if position > 0 && self.may_start() {
                self.0.is_over.run_until_cancelled(wait_between_batches(&self.0.setup)).await;
            }
            if batches.len() > 1 && self.may_start() {
                let batch = Batch { number: position + 1 - canaries, of: batches.len() - canaries, step: number };
                self.note(JournalEvent::Batch(batch));
            }
            let work = |index| self.run_on_node(&action, index, position < canaries);
            let work = Vec::from_iter(batch.iter().map(|&place| order[place]).map(work));
            ends.extend(
                futures::stream::iter(work).buffer_unordered(self.0.setup.concurrency).collect::<Vec<_>>().await,
            );
            let unconfirmed =
                ends.iter().flat_map(|(_, end)| end).filter(|(ending, _)| ending.confirmed == Some(false));
            if let count @ 1.. = unconfirmed.count()
                && rollout.require_confirmed
            {
                self.call_halt(format!("{} not confirmed", count_of(count, "node")));
            }
        }
        let counts = tally(ends.iter().flat_map(|(_, end)| end).map(|(ending, _)| ending.outcome));
        if !counts.is_empty() {
            locked(&self.0.log).line(Frame::Note, &format!("step {} ended: {counts}", number + 1));
        }
        ends.sort_by_key(|(index, _)| *index);
        let values =
            ends.into_iter().map(|(_, end)| end.map(|(ending, value)| results::with_error(value, Some(&ending))));
        values.collect::<Option<_>>().filter(|_| self.may_start())
    }

    fn add_step(&self, spec: StepSpec, nodes: &str) -> Option<(usize, String)> {
        let mut count = locked(&self.0.step_count);
        let number = *count;
        let heading = format!("step {}: {} {}", number + 1, spec.action, spec.object).trim_end().to_owned();
        if let Err(problem) = self.0.setup.run.writer().intend(JournalEvent::StepAdded(Box::new(spec))) {
            self.call_halt(problem.cause);
            return None;
        }
        *count += 1;
        locked(&self.0.log).line(Frame::Step, &format!("{}, on {nodes}", text::fit(&heading, 200)));
        Some((number, heading))
    }

    async fn run_on_node(&self, action: &ActionRun, index: usize, is_canary: bool) -> (usize, Option<NodeEnd>) {
        let end = self.run_step(action, index).await;
        if end.as_ref().is_some_and(|(ending, _)| ending.outcome.is_failure()) && self.0.setup.run.stage().is_none() {
            let failed = action.failed.fetch_add(1, Ordering::Relaxed) + 1;
            let limit = self.0.setup.job.rollout.failure_limit(action.steps.len());
            let step = action.number + 1;
            if is_canary {
                self.call_halt(format!("the canary failed in step {step}"));
            } else if let Some(limit) = limit.filter(|limit| failed > *limit) {
                self.call_halt(format!("{} in step {step}, past the limit of {limit}", count_of(failed, "failure")));
            }
        }
        (index, end)
    }

    async fn run_step(&self, action: &ActionRun, index: usize) -> Option<NodeEnd> {
        let Setup { run, job, dialer, output_limit, kill_after, concurrency, .. } = &self.0.setup;
        let (target, step) = &action.steps[index];
        let found = locked(&self.0.nodes).get_full(&target.name).map(|(position, _, node)| (position, node.clone()));
        let (position, node) = found.expect("an action's targets have been admitted");
        let mut node = node.lock().await;
        let _turn = self.0.turns.acquire().await;
        self.may_start().then_some(())?;
        if let Err(problem) = run.writer().intend(JournalEvent::StepStarted { node: position, step: action.number }) {
            self.call_halt(problem.cause);
            return None;
        }
        let mut active = node.active.take().unwrap_or_else(|| ActiveNode {
            index: position,
            node: NodeRun::new(target.clone(), position, dialer.clone(), run.writer(), *output_limit),
            time_left: job.rollout.timeout_seconds.map(Duration::from_secs),
            value: None,
        });
        active.value = Some(Map::new());
        active.node.retarget(target.clone());
        active.node.begin_step(Some(&action.heading));
        let span = tracing::info_span!("step", number = action.number + 1, node = ?target.name);
        let work = tokio::spawn(supervise(step.clone(), None, None, active, run.clone(), *kill_after).instrument(span));
        let (mut active, ending) = work.await.expect("a supervisor catches its step's panic");
        if locked(&self.0.nodes).len() > *concurrency {
            active.node.disconnect();
        }
        self.note(JournalEvent::StepEnded { node: position, ending: ending.clone() });
        let value = active.value.take().unwrap_or_default();
        *node = Node { active: Some(active), latest: Some(ending.clone()) };
        Some((ending, value))
    }

    /// A node reads as its last step did, unless that went well and the plan did not get to its end.
    async fn conclude(&self, end: Option<Result<Value, PlanFailure>>) {
        let nodes: Vec<_> = locked(&self.0.nodes).values().cloned().collect();
        for (position, node) in nodes.into_iter().enumerate() {
            let latest = node.lock().await.latest.take();
            if let Some(ending) = latest.filter(|ending| ending.outcome.is_failure() || matches!(end, Some(Ok(_)))) {
                self.note(JournalEvent::NodeEnded { node: position, ending });
            }
        }
        let mut log = locked(&self.0.log);
        let mut value = Map::new();
        if let Some(end) = end {
            let (result, failure) = match end {
                Ok(result) => (result, None),
                Err(PlanFailure { outline, message, error }) => {
                    log.output(Frame::Stderr, format!("the plan failed: {message}\n").as_bytes());
                    (error, Some(outline))
                }
            };
            value.insert("result".into(), result);
            self.note(JournalEvent::PlanEnded { failure });
        }
        if let Some(part) = log.result(&StoredOutput { value, with_output: false }) {
            self.note(JournalEvent::Output { node: PLAN_LOG, part });
        }
    }
}
