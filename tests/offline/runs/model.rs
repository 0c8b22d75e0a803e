//! Generated plans, rollouts, failures, kills and resumes, against a simple model of what may run when.

use std::collections::{BTreeSet, HashMap};

use proptest::prelude::*;
use proptest::sample::{Index, select, subsequence};
use proptest::test_runner::{Config, RngSeed, TestRunner};
use pupdeck::launch::{Request, RolloutChoices, RunChoices};
use pupdeck::run::journal::{RunId, RunState};
use pupdeck::run::{Amount, StopLevel};

use super::rig::{Fault, Rig};

/// A plan's own hosts come from the last three, so `c` may be both.
const NODES: [&str; 6] = ["a", "b", "d", "c", "lb", "db"];
const MOST_STEPS: usize = 5;

type Node = &'static str;
/// A node and a step.
type Visit = (Node, usize);

#[derive(Clone, Debug)]
struct Case {
    selected: Vec<Node>,
    steps: Vec<Step>,
    faults: HashMap<Visit, Fault>,
    /// The run, then its resumes.
    attempts: Vec<Attempt>,
}

#[derive(Clone, Debug)]
struct Step {
    /// `None` for the selected nodes.
    own_hosts: Option<Vec<Node>>,
    catches_errors: bool,
}

#[derive(Clone, Debug)]
struct Attempt {
    rollout: RolloutChoices,
    /// Where among its events pupdeck is killed.
    kill: Option<Index>,
}

fn cases() -> impl Strategy<Value = Case> {
    let step = (prop::option::weighted(0.4, subsequence(&NODES[3..], 1..=2)), prop::bool::weighted(0.2));
    let step = step.prop_map(|(own_hosts, catches_errors)| Step { own_hosts, catches_errors });
    let steps = prop::collection::vec(step, 1..=MOST_STEPS)
        .prop_filter("one step is on the selection", |steps| steps.iter().any(|step| step.own_hosts.is_none()));
    let fault = prop_oneof![
        5 => Just(Fault::Fails),
        1 => Just(Fault::LosesLink),
        1 => Just(Fault::NeverConfirmsStop),
        1 => Just(Fault::OperatorStops(StopLevel::Drain)),
        1 => Just(Fault::OperatorStops(StopLevel::Term)),
    ];
    let faults = prop::collection::hash_map((select(&NODES[..]), 0..MOST_STEPS), fault, 0..6);
    let rollout = (1..4_usize, 0..3_usize, prop::option::of(1..3_usize), prop::option::of(0..3_usize));
    let rollout = rollout.prop_map(|(concurrency, canary, batch, limit)| RolloutChoices {
        concurrency: concurrency.try_into().ok(),
        canary: Some(canary),
        batch: batch.map(Amount::Count),
        max_failures: limit.map(Amount::Count),
        ..RolloutChoices::default()
    });
    let attempt =
        (rollout, prop::option::weighted(0.3, any::<Index>())).prop_map(|(rollout, kill)| Attempt { rollout, kill });
    (subsequence(&NODES[..4], 1..=4).prop_shuffle(), steps, faults, prop::collection::vec(attempt, 4))
        .prop_map(|(selected, steps, faults, attempts)| Case { selected, steps, faults, attempts })
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum State {
    Running,
    Succeeded,
    Caught,
    Failed,
}

/// Knows what has run, and objects to any start that breaks a rule.
struct Model<'a> {
    case: &'a Case,
    visits: HashMap<Visit, State>,
    /// The rest is about the present attempt.
    confirmed: BTreeSet<String>,
    canary: usize,
    limit: Option<usize>,
    /// Visits that left a selected node reading as failed.
    failures: Vec<Visit>,
    started: Vec<Visit>,
}

impl Case {
    fn nodes_of(&self, step: usize) -> &[Node] {
        self.steps[step].own_hosts.as_ref().unwrap_or(&self.selected)
    }

    fn all_visits(&self) -> Vec<Visit> {
        (0..self.steps.len()).flat_map(|step| self.nodes_of(step).iter().map(move |&node| (node, step))).collect()
    }

    fn stretch_start(&self, step: usize) -> usize {
        (0..=step).rev().take_while(|&other| self.steps[other].own_hosts == self.steps[step].own_hosts).last().unwrap()
    }

    fn is_own_host(&self, node: Node, from_step: usize) -> bool {
        self.steps[from_step..].iter().any(|step| step.own_hosts.as_ref().is_some_and(|hosts| hosts.contains(&node)))
    }

    fn is_last_visit(&self, (node, step): Visit) -> bool {
        (step + 1..self.steps.len()).all(|later| !self.nodes_of(later).contains(&node))
    }
}

impl Model<'_> {
    fn has_dropped_out(&self, node: Node) -> bool {
        self.visits.iter().any(|(&(other, _), &state)| other == node && state == State::Failed)
    }

    fn got_through(&self, visit: Visit) -> bool {
        matches!(self.visits.get(&visit), Some(State::Succeeded | State::Caught))
    }

    fn start(&mut self, visit @ (node, step): Visit) {
        let case = self.case;
        let stretch = case.stretch_start(step);
        assert!(self.confirmed.contains(node) && case.nodes_of(step).contains(&node), "{visit:?} was not confirmed");
        assert!(!self.visits.contains_key(&visit), "{visit:?} ran twice");
        for earlier @ (other, other_step) in case.all_visits().into_iter().filter(|&(_, other_step)| other_step < step)
        {
            if other == node || case.steps[other_step].own_hosts.is_some() {
                assert!(self.got_through(earlier), "{visit:?} ran without {earlier:?}");
            } else if other_step < stretch {
                assert!(self.got_through(earlier) || self.has_dropped_out(other), "{visit:?} ran before {earlier:?}");
            }
        }
        let is_uncaught =
            |&&failure: &&Visit| self.visits[&failure] == State::Failed && !case.steps[failure.1].catches_errors;
        if self.limit.is_none()
            && let Some(failure) = self.failures.iter().filter(is_uncaught).find(|failure| failure.1 < step)
        {
            panic!("{visit:?} followed {failure:?}, with no limit");
        }
        if step == stretch {
            assert!(self.limit.is_none_or(|limit| self.failures.len() <= limit), "{visit:?} began past the limit");
        }
        if case.steps[step].own_hosts.is_none() {
            self.check_canary(visit, stretch);
        }
        self.visits.insert(visit, State::Running);
        self.started.push(visit);
    }

    /// The first nodes into a stretch are the canary. All of them are through it, unfailed, before another enters.
    fn check_canary(&self, visit @ (node, _): Visit, stretch: usize) {
        let case = self.case;
        let steps: Vec<usize> =
            (stretch..case.steps.len()).filter(|&step| case.stretch_start(step) == stretch).collect();
        let mut entered: Vec<Node> = Vec::new();
        for &(other, _) in self.started.iter().filter(|(_, step)| steps.contains(step)) {
            if !entered.contains(&other) {
                entered.push(other);
            }
        }
        let canaries: Vec<Node> =
            entered.into_iter().filter(|node| !case.is_own_host(node, 0)).take(self.canary).collect();
        let is_canary = canaries.contains(&node) || (canaries.len() < self.canary && !case.is_own_host(node, 0));
        // On a resume, nodes that are part-way through the stretch wait while the others of their batch catch up.
        let is_resumed = self.visits.len() > self.started.len();
        if is_canary || is_resumed {
            return;
        }
        for canary in canaries {
            assert!(
                steps.iter().all(|&step| self.got_through((canary, step))),
                "{visit:?} ran before the canary {canary}"
            );
            assert!(
                !self.failures.iter().any(|&(failed, _)| failed == canary),
                "{visit:?} ran after the canary failed"
            );
        }
        let waiting = |other: &&Node| {
            !case.is_own_host(other, 0)
                && !self.has_dropped_out(other)
                && !self.visits.contains_key(&(**other, stretch))
        };
        let is_first = !self.started.iter().any(|(_, step)| steps.contains(step));
        assert!(
            !(is_first && self.canary > 0 && case.selected.iter().any(|other| waiting(&other))),
            "{visit:?} was the canary"
        );
    }

    fn end(&mut self, node: Node) {
        let visit = *self.started.iter().rfind(|(other, _)| *other == node).unwrap();
        let step = &self.case.steps[visit.1];
        let state = match self.case.faults.get(&visit) {
            None | Some(Fault::OperatorStops(_)) => State::Succeeded,
            Some(Fault::Fails) if step.catches_errors => State::Caught,
            Some(_) => State::Failed,
        };
        self.visits.insert(visit, state);
        let reads_failed = state == State::Failed || (state == State::Caught && self.case.is_last_visit(visit));
        if reads_failed && step.own_hosts.is_none() {
            self.failures.push(visit);
        }
    }

    /// What was running when pupdeck was killed is never known to have worked.
    fn kill(&mut self) {
        for state in self.visits.values_mut().filter(|state| **state == State::Running) {
            *state = State::Failed;
        }
    }

    fn is_all_done(&self) -> bool {
        let is_done = |visit: Visit| match self.visits.get(&visit) {
            Some(State::Succeeded) => true,
            Some(State::Caught) => !self.case.is_last_visit(visit),
            _ => false,
        };
        self.case.all_visits().into_iter().all(is_done)
    }
}

/// How often the cases reached what the test is about.
#[derive(Debug, Default)]
struct Seen {
    ok: usize,
    resumed: usize,
    ok_after_resume: usize,
    refused: usize,
}

fn plan_of(case: &Case, rig: &Rig) -> Request {
    let line = |(number, step): (usize, &Step)| {
        let targets = step.own_hosts.as_ref().map_or("$targets".into(), |hosts| format!("[{}]", hosts.join(", ")));
        format!("s{number} on {targets}{}", if step.catches_errors { ", caught" } else { "" })
    };
    rig.plan(&case.steps.iter().enumerate().map(line).collect::<Vec<_>>(), &case.selected.join(" "))
}

/// Tells the model of the journal's events from `first` on. The journal is written ahead, so it gives the order.
fn replay(model: &mut Model, rig: &Rig, id: RunId, first: usize) {
    let events = rig.events(id);
    let node_at = |position: &serde_json::Value| {
        let name = &events[0]["targets"][position.as_u64().unwrap() as usize]["name"];
        *NODES.iter().find(|node| name == **node).unwrap()
    };
    for event in events[first..].iter().map(|line| &line["event"]) {
        if let Some(started) = event.get("step_started") {
            model.start((node_at(&started["node"]), started["step"].as_u64().unwrap() as usize));
        } else if let Some(ended) = event.get("step_ended").or(event.get("node_ended")) {
            model.end(node_at(&ended["node"]));
        }
    }
}

async fn check(case: &Case, rig: &Rig, seen: &mut Seen) {
    rig.set_faults(case.faults.iter().map(|((node, step), fault)| (format!("{node} s{step}"), *fault)));
    let mut model = Model {
        case,
        visits: HashMap::new(),
        confirmed: BTreeSet::new(),
        canary: 0,
        limit: None,
        failures: Vec::new(),
        started: Vec::new(),
    };
    let mut request = plan_of(case, rig);
    let mut lines_before = 1;
    for (number, attempt) in case.attempts.iter().enumerate() {
        let choices = RunChoices { rollout: attempt.rollout.clone(), ..RunChoices::default() };
        let proposal = match rig.propose(request.clone(), &choices).await {
            Ok(proposal) => proposal,
            Err(refusal) => {
                let has_failure = model.visits.values().any(|state| *state == State::Failed);
                let is_finished = model.visits.len() == case.all_visits().len();
                assert!(number > 0 && (has_failure || is_finished), "work is left, yet: {refusal}");
                seen.refused += usize::from(refusal.cause.contains("cannot be resumed"));
                return;
            }
        };
        seen.resumed += usize::from(number > 0);
        model.confirmed = proposal.targets().iter().map(|target| target.name.clone()).collect();
        model.canary = attempt.rollout.canary.unwrap();
        model.limit = proposal.rollout().failure_limit(0);
        model.failures.clear();
        model.started.clear();
        let id = rig.carry_out(&proposal).await.id;

        let events = rig.events(id);
        let mut sent = rig.take_sent();
        let starts = events[lines_before..].iter().filter_map(|line| line["event"].get("step_started"));
        let name = |start: &serde_json::Value| {
            events[0]["targets"][start["node"].as_u64().unwrap() as usize]["name"].as_str().unwrap()
        };
        let mut recorded: Vec<String> = starts.map(|start| format!("{} s{}", name(start), start["step"])).collect();
        sent.sort();
        recorded.sort();
        assert!(sent.iter().all(|line| recorded.contains(line)) && sent.windows(2).all(|pair| pair[0] != pair[1]));
        // Only a stop can come between recording a start and sending the command.
        let was_terminated = events[lines_before..].iter().any(|line| line["event"]["stopping"]["stage"] == "term");
        assert!(was_terminated || sent == recorded, "{sent:?} were sent, and {recorded:?} recorded");
        if sent != recorded {
            return;
        }

        if let Some(kill) = attempt.kill {
            rig.kill_after(id, lines_before + kill.index(events.len() - lines_before).max(1));
        }
        replay(&mut model, rig, id, lines_before);
        model.kill();
        let is_ok = rig.session.journal().read(id).unwrap().state() == RunState::Ok;
        assert_eq!(is_ok, model.is_all_done() && attempt.kill.is_none());
        let has_fault = model.started.iter().any(|visit| case.faults.contains_key(visit));
        if number == 0 && !has_fault && attempt.kill.is_none() {
            assert!(is_ok, "nothing went wrong, yet the run is not ok");
        }
        seen.ok += usize::from(is_ok);
        seen.ok_after_resume += usize::from(is_ok && number > 0);
        lines_before = rig.events(id).len();
        request = Request::Resume(id);
    }
}

#[test]
fn order_is_kept_nothing_runs_twice_or_unconfirmed_and_ok_means_done() {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let rig = Rig::new();
    let seen = std::cell::RefCell::new(Seen::default());
    let config = Config {
        cases: 250,
        rng_seed: RngSeed::Fixed(11),
        failure_persistence: None,
        max_shrink_iters: 300,
        ..Config::default()
    };
    let result = TestRunner::new(config).run(&cases(), |case| {
        // An empty journal keeps each case as quick as the first.
        let _ = std::fs::remove_dir_all(rig.run_folder(0).parent().unwrap());
        rig.take_sent();
        runtime.block_on(check(&case, &rig, &mut seen.borrow_mut()));
        Ok(())
    });
    result.unwrap_or_else(|failure| panic!("{failure}"));
    let seen = seen.into_inner();
    assert!(seen.ok > 50 && seen.resumed > 50 && seen.ok_after_resume > 10 && seen.refused > 10, "{seen:?}");
}
