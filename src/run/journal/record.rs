//! What a run's events add up to.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use jiff::Timestamp;

use super::event::{Batch, BatchWait, Header, JournalEntry, JournalEvent};
use super::{ChainHead, Journal, RunId};
use crate::run::step::UNCONFIRMED_STOP;
use crate::run::{Ending, Outcome, Rollout, StepSpec, StopLevel};
use crate::text;
use crate::transport::Login;

#[derive(Clone, Debug)]
pub struct RunRecord {
    pub id: RunId,
    pub header: Arc<Header>,
    /// In the order of the header's targets.
    pub nodes: Vec<NodeRecord>,
    /// The header's, or that of the latest resume.
    pub rollout: Rollout,
    /// Every reason given, at the start and on resuming.
    pub reasons: Vec<String>,
    /// The one under way.
    pub batch: Option<Batch>,
    /// Every one that has begun.
    pub batches: Vec<Batch>,
    pub waiting: Option<BatchWait>,
    pub stopping: Option<(StopLevel, String)>,
    pub halted: Option<String>,
    /// Once an evaluated plan has ended by itself: `Err` with the kind of its failure.
    pub plan_end: Option<Result<(), String>>,
    /// The time of the latest event.
    pub updated: Timestamp,
    /// `None` for a run from before the chain.
    pub head: Option<ChainHead>,
    /// Seconds that earlier attempts took, and when this one began.
    attempt: (u64, Timestamp),
    end: Option<End>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum End {
    Recorded,
    WriterDied,
}

#[derive(Clone, Debug, Default)]
pub struct NodeRecord {
    pub started: Option<Timestamp>,
    pub ended: Option<Timestamp>,
    /// The latest step that it began.
    pub step: usize,
    /// It got through `step`, and has not begun the next of its steps.
    pub is_between_steps: bool,
    /// How the latest step went that it has ended, while it has more to come.
    pub latest: Option<Outcome>,
    pub phase: Option<Arc<str>>,
    pub ending: Option<Arc<Ending>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, serde::Serialize, serde::Deserialize)]
#[strum(serialize_all = "lowercase")]
pub enum RunState {
    Running,
    Ok,
    Failed,
    /// By the canary, the failure limit or a missing confirmation.
    Halted,
    /// By the operator, or the loss of their terminal.
    Stopped,
    /// pupdeck ended without recording the run's end.
    Interrupted,
}

impl NodeRecord {
    pub fn outcome(&self) -> Option<Outcome> {
        self.ending.as_ref().map(|ending| ending.outcome)
    }

    pub fn is_running(&self) -> bool {
        self.started.is_some() && self.ending.is_none()
    }

    /// Running, and not merely waiting for other nodes.
    pub fn is_in_step(&self) -> bool {
        self.is_running() && !self.is_between_steps
    }
}

impl RunRecord {
    pub(super) fn new(id: RunId, header: Header, head: Option<ChainHead>) -> Self {
        Self {
            id,
            head,
            nodes: vec![NodeRecord::default(); header.targets.len()],
            rollout: header.rollout.clone(),
            reasons: header.reason.iter().cloned().collect(),
            batch: None,
            batches: Vec::new(),
            waiting: None,
            stopping: None,
            halted: None,
            plan_end: None,
            updated: header.started,
            attempt: (0, header.started),
            end: None,
            header: Arc::new(header),
        }
    }

    pub(super) fn apply(&mut self, JournalEntry { at, event }: JournalEntry) {
        match event {
            JournalEvent::Batch(batch) => {
                self.batch = Some(batch);
                self.batches.push(batch);
                self.waiting = None;
            }
            JournalEvent::OwnHosts { .. } => self.batch = None,
            JournalEvent::Waiting(wait) => self.waiting = Some(wait),
            JournalEvent::StepAdded(step) => {
                self.batch = None;
                Arc::make_mut(&mut self.header).steps.push(*step);
            }
            JournalEvent::NodeJoined(target) => {
                let targets = &mut Arc::make_mut(&mut self.header).targets;
                match targets.iter_mut().find(|known| known.name == target.name) {
                    Some(known) => *known = *target,
                    None => targets.push(*target),
                }
                self.nodes.resize(targets.len(), NodeRecord::default());
            }
            JournalEvent::PlanEnded { failure } => self.plan_end = Some(failure.map_or(Ok(()), Err)),
            JournalEvent::StepStarted { node, step } => self.change(node, |node| {
                node.started = node.started.or(Some(at));
                node.step = step;
                node.is_between_steps = false;
                node.phase = None;
            }),
            JournalEvent::Phase { node, text } => self.change(node, |node| node.phase = Some(text.into())),
            JournalEvent::StepEnded { node, ending } => {
                let phase = match self.is_evaluated() {
                    true => format!("{}: {}", ending.outcome, ending.reason),
                    false => "waits for other nodes".into(),
                };
                self.change(node, |node| {
                    node.is_between_steps = true;
                    node.latest = Some(ending.outcome);
                    node.phase = Some(phase.into());
                });
            }
            JournalEvent::NodeEnded { node, mut ending } => {
                // Version 1 says so only in words.
                ending.may_be_running |= self.header.version == 1 && ending.reason.contains(UNCONFIRMED_STOP);
                self.change(node, |node| {
                    node.ended = Some(at);
                    node.is_between_steps = false;
                    node.ending = Some(Arc::new(ending));
                    node.phase = None;
                });
            }
            JournalEvent::Output { .. } => {}
            JournalEvent::Stopping { stage, why } => self.stopping = Some((stage, why)),
            JournalEvent::Halted { why } => self.halted = Some(why),
            JournalEvent::Finished => self.close(End::Recorded),
            JournalEvent::Resumed { reason, rollout, logins } => self.reopen(at, reason, rollout, logins),
        }
        self.updated = at;
    }

    /// Settles a run whose writer has gone.
    pub(super) fn abandon(&mut self) {
        self.close(End::WriterDied);
    }

    fn change(&mut self, node: usize, change: impl FnOnce(&mut NodeRecord)) {
        if let Some(node) = self.nodes.get_mut(node) {
            change(node);
        }
    }

    fn close(&mut self, end: End) {
        let why = match (&self.halted, &self.stopping) {
            (Some(_), _) => "the run halted",
            (_, Some(_)) => "the run was stopped",
            _ if end == End::WriterDied => "the run was interrupted",
            _ if matches!(self.plan_end, Some(Err(_))) => "the plan failed",
            _ => "no step is for this node",
        };
        let skipped = Arc::new(Ending::new(Outcome::Skipped, why));
        let unknown = Arc::new(Ending::new(Outcome::Unknown, "pupdeck ended before it could record the result"));
        for node in self.nodes.iter_mut().filter(|node| node.ending.is_none()) {
            node.ending = Some(match node.started {
                None => skipped.clone(),
                Some(_) if node.is_between_steps => {
                    let done = node.step.saturating_add(1);
                    Arc::new(Ending::new(Outcome::Cancelled, format!("{why}; it got through step {done}")))
                }
                Some(_) => unknown.clone(),
            });
            node.phase = None;
        }
        self.waiting = None;
        self.end.get_or_insert(end);
    }

    fn reopen(&mut self, at: Timestamp, reason: Option<String>, rollout: Rollout, logins: Vec<(usize, Login)>) {
        self.abandon();
        for node in self.nodes.iter_mut().filter(|node| node.next_step().is_some()) {
            node.ending = None;
            node.ended = None;
        }
        for (node, login) in logins {
            if let Some(target) = Arc::make_mut(&mut self.header).targets.get_mut(node) {
                target.login = login;
            }
        }
        self.reasons.extend(reason.filter(|reason| !self.reasons.contains(reason)));
        self.attempt = (self.elapsed_seconds(), at);
        self.rollout = rollout;
        self.batch = None;
        self.stopping = None;
        self.halted = None;
        self.end = None;
    }

    pub fn is_live(&self) -> bool {
        self.end.is_none()
    }

    pub fn state(&self) -> RunState {
        match self.end {
            None => RunState::Running,
            Some(End::WriterDied) => RunState::Interrupted,
            _ if self.halted.is_some() => RunState::Halted,
            _ if self.plan_end == Some(Ok(())) => RunState::Ok,
            _ if !self.is_evaluated() && self.nodes.iter().all(|node| node.outcome() == Some(Outcome::Ok)) => {
                RunState::Ok
            }
            _ if self.stopping.is_some() => RunState::Stopped,
            _ => RunState::Failed,
        }
    }

    /// Whether it is a plan that chooses its steps as it runs.
    pub fn is_evaluated(&self) -> bool {
        self.header.evaluated.is_some()
    }

    /// Whether the operator chose the node, rather than a plan.
    pub fn is_selected(&self, node: usize) -> bool {
        match &self.header.evaluated {
            Some(plan) => plan.selected.contains(self.name(node)),
            None => crate::run::stretch::is_selected(&self.header.steps, self.name(node)),
        }
    }

    /// Whether it is `puppet status`, whose nodes are grouped by their answers.
    pub fn only_asks(&self) -> bool {
        matches!(&self.header.steps[..], [step] if step.action == StepSpec::STATUS)
    }

    /// Whether it is one Puppet run on each node.
    pub fn only_applies(&self) -> bool {
        !self.is_evaluated() && matches!(&self.header.steps[..], [step] if step.action == StepSpec::APPLY)
    }

    pub fn name(&self, node: usize) -> &str {
        &self.header.targets[node].name
    }

    pub fn reason(&self) -> Option<String> {
        (!self.reasons.is_empty()).then(|| self.reasons.join("; "))
    }

    /// Up to the latest event, without the time between an attempt and its resume.
    pub fn elapsed_seconds(&self) -> u64 {
        let (before, began) = self.attempt;
        before.saturating_add(self.updated.duration_since(began).as_secs().max(0).unsigned_abs())
    }

    pub fn positions(&self, keep: impl Fn(&NodeRecord) -> bool) -> Vec<usize> {
        (0..self.nodes.len()).filter(|&node| keep(&self.nodes[node])).collect()
    }

    /// How many nodes ended each way, worst first.
    pub fn counts(&self) -> BTreeMap<Outcome, usize> {
        counted(self.nodes.iter().filter_map(NodeRecord::outcome))
    }

    /// `1 failed, 30 ok, 62 skipped`.
    pub fn tally(&self) -> String {
        describe_counts(&self.counts())
    }

    /// A warning, if this run has yet to finish with any of these nodes.
    pub fn overlap(&self, names: &HashSet<&str>) -> Option<String> {
        let unfinished = self.positions(|node| node.ending.is_none()).into_iter().map(|node| self.name(node));
        let shared: Vec<&str> = unfinished.filter(|name| names.contains(name)).collect();
        (!shared.is_empty()).then(|| {
            let Header { user, title, .. } = &*self.header;
            let count = text::count_of(shared.len(), "node");
            let reason = self.reason().unwrap_or_else(|| "no reason given".into());
            let title = text::fit(title, 60);
            let names = text::fit(&text::fold_names(shared).join(", "), 200);
            format!("{user}'s run {} ({reason}) shares {count} with this one: {names}; it does: {title}", self.id)
        })
    }

    /// Warnings about the other live runs that have this one's unfinished nodes.
    pub fn overlaps(&self, journal: &Journal) -> Vec<(RunId, String)> {
        let names = self.positions(|node| node.ending.is_none()).into_iter().map(|node| self.name(node)).collect();
        let others = journal.live().into_iter().filter(|other| other.id != self.id);
        others.filter_map(|other| Some((other.id, other.overlap(&names)?))).collect()
    }
}

fn counted(outcomes: impl Iterator<Item = Outcome>) -> BTreeMap<Outcome, usize> {
    let mut counts = BTreeMap::new();
    for outcome in outcomes {
        *counts.entry(outcome).or_default() += 1;
    }
    counts
}

/// `1 failed, 30 ok`.
pub fn tally(outcomes: impl Iterator<Item = Outcome>) -> String {
    describe_counts(&counted(outcomes))
}

pub(super) fn describe_counts(counts: &BTreeMap<Outcome, usize>) -> String {
    counts
        .iter()
        .map(|(outcome, count)| format!("{} {outcome}", text::thousands(*count)))
        .collect::<Vec<_>>()
        .join(", ")
}
