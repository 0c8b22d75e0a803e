//! Going back to a run: resuming what it left undone, or retrying the nodes that failed.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::logins;
use super::propose::Draft;
use super::request::{Defaults, RunChoices, UnknownNodes};
use super::steps::hosts_of;
use super::summary::{SummaryLine, Topic, folded};
use super::targets::rerun;
use crate::jobs::builder::PlannedStep;
use crate::problem::{Problem, Result, UserOption};
use crate::run::journal::{RunId, RunRecord, RunState};
use crate::run::leftover::{Obstacle, Standing};
use crate::run::stretch::{is_own_host, is_selected, stretches};
use crate::run::{Hosts, StepSpec};
use crate::session::Session;
use crate::text;
use crate::transport::{Sourced, Target};

/// The sources that a journal gives for a run-as user whom the operator chose, rather than a file.
pub const RUN_AS_BY_FLAG: &str = "--run-as";
pub const RUN_AS_BY_DIALOG: &str = "this dialog";

pub fn is_operators_choice(run_as: &Sourced<String>) -> bool {
    [RUN_AS_BY_FLAG, RUN_AS_BY_DIALOG].contains(&run_as.source.as_str())
}

/// Another person's journal must never decide what this one runs, or with which ssh settings.
pub(super) fn own_run(session: &Session, id: RunId) -> Result<RunRecord> {
    session.policy().permit()?;
    let record = session.journal().read(id)?;
    if !session.journal().is_own(id) {
        return Err(Problem::refused(format!("run {id} belongs to {}", record.header.user))
            .next("Only they can take it up again. Start a run of your own on its nodes."));
    }
    if record.is_live() {
        return Err(Problem::refused(format!("run {id} is still going")).next("Wait for it to end."));
    }
    if record.is_evaluated() {
        return Err(Problem::refused(format!(
            "run {id} cannot be resumed or retried: its plan chose its steps as it ran"
        ))
        .next(format!("Run the plan again. {} failure selects the nodes that failed.", UserOption::Rerun)));
    }
    match &record.header.context {
        context if *context == session.context().name => Ok(record),
        Some(name) => Err(Problem::usage(format!("run {id} was made in the context {name}"))
            .next(format!("Use {} {name}.", UserOption::Context))),
        None => Err(Problem::usage(format!("run {id} was made with no context")).next("Leave the context out.")),
    }
}

pub(super) fn check_resumable(record: &RunRecord, steps: &[StepSpec]) -> Result<()> {
    let id = record.id;
    if record.unfinished().is_empty() {
        return Err(Problem::failed(format!("every node of run {id} has started, so nothing is left to resume"))
            .next(format!("To retry the failed ones, use {} failure.", UserOption::Rerun)));
    }
    let cause = match record.obstacle(steps) {
        None => return Ok(()),
        Some(Obstacle::OwnHost { node, step }) => {
            format!("the plan's own host {} did not get through step {}", record.name(node), step.saturating_add(1))
        }
        Some(Obstacle::NoneSurvived) => "every selected node failed".into(),
    };
    Err(Problem::refused(format!("run {id} cannot be resumed: {cause}"))
        .next("Put that right, then run the plan again."))
}

pub(super) async fn draft_resume(
    session: &Session,
    id: RunId,
    planned: &[PlannedStep],
    choices: &RunChoices,
) -> Result<Draft> {
    let record = own_run(session, id)?;
    let steps = recorded_steps(&record, planned);
    check_resumable(&record, &steps)?;
    let nodes = record.unfinished();
    let mut draft = draft_again(session, &record, &nodes, choices).await;
    draft.resumes = Some(id);
    draft.first_steps = nodes.iter().filter_map(|&node| record.nodes[node].next_step()).collect();
    if let Some(why) = &record.halted {
        draft.warnings.push(format!("the run halted: {why}"));
    }
    if record.state() == RunState::Interrupted {
        draft.warnings.push("if this machine lost power, nodes that started in the last second may run again".into());
    }
    let unknown = record.nodes_that(Standing::Unknown).len();
    if unknown > 0 {
        draft
            .warnings
            .push(format!("{} with an unknown outcome will not be repeated", text::count_of(unknown, "node")));
    }
    draft.warnings.extend(step_out_of_order(&record, &steps, &draft));
    Ok(draft)
}

/// A plan starts again from its first step, so its own hosts take part whatever became of them.
pub(super) async fn draft_retry(
    session: &Session,
    id: RunId,
    unknown: UnknownNodes,
    planned: &[PlannedStep],
    choices: &RunChoices,
) -> Result<Draft> {
    let record = own_run(session, id)?;
    let steps = recorded_steps(&record, planned);
    let failed = nodes_to_retry(&record, unknown);
    if failed.is_empty() {
        return Err(
            Problem::failed(format!("no node of run {id} is known to have failed")).next("There is nothing to retry.")
        );
    }
    let own_hosts: Vec<usize> =
        (0..record.nodes.len()).filter(|&node| is_own_host(&steps, record.name(node))).collect();
    if unknown == UnknownNodes::LeaveOut
        && let Some(&node) = own_hosts.iter().find(|&&node| record.nodes[node].standing() == Standing::Unknown)
    {
        return Err(Problem::refused(format!(
            "the plan's own host {} may still be running its step",
            record.name(node)
        ))
        .next("Look at it, then include the unknown nodes in the retry."));
    }
    let mut selected: BTreeSet<usize> = failed.into_iter().collect();
    // Past an obstacle, the retry is their only way on. After a failed canary, the rest wait for its success.
    if record.obstacle(&steps).is_some() || record.halted_at_canary() {
        selected.extend(record.unfinished());
    }
    selected.retain(|&node| is_selected(&steps, record.name(node)));
    let nodes: Vec<usize> = selected.union(&own_hosts.iter().copied().collect()).copied().collect();

    let mut draft = draft_again(session, &record, &nodes, choices).await;
    draft.query = Some(format!("retry of run {id}"));
    if record.halted_at_canary() {
        draft.warnings.push("the canary failed, so this covers the nodes that never started too".into());
    }
    if !own_hosts.is_empty() {
        let names: BTreeSet<String> = selected.iter().map(|&node| record.name(node).to_owned()).collect();
        for (only, _) in draft.step_nodes.iter_mut().zip(&steps).filter(|(_, step)| step.hosts == Hosts::Selected) {
            *only = Some(names.clone());
        }
        draft.warnings.push("the plan starts again from its first step, on its own hosts too".into());
    }
    Ok(draft)
}

/// For the real run that follows a noop.
pub(super) async fn draft_same_nodes(session: &Session, id: RunId, choices: &RunChoices) -> Result<Draft> {
    let record = own_run(session, id)?;
    let mut draft = draft_again(session, &record, &Vec::from_iter(0..record.nodes.len()), choices).await;
    let untried = record.positions(|node| node.standing() != Standing::Succeeded);
    if !untried.is_empty() {
        let names = text::fit(&folded(&untried.iter().map(|&node| record.name(node)).collect::<Vec<_>>()), 200);
        let count = text::count_of(untried.len(), "node");
        draft.warnings.push(format!("the noop did not end well on {count}, where the changes are not known: {names}"));
    }
    Ok(draft)
}

pub fn nodes_to_retry(record: &RunRecord, unknown: UnknownNodes) -> Vec<usize> {
    record.positions(|node| match node.standing() {
        _ if node.ending.is_none() => false,
        Standing::Failed => true,
        Standing::Unknown => unknown == UnknownNodes::Include,
        _ => false,
    })
}

/// Version 1 does not say whose hosts a step is on, but the rebuilt plan does.
fn recorded_steps(record: &RunRecord, planned: &[PlannedStep]) -> Vec<StepSpec> {
    let with_hosts =
        |(spec, step): (&StepSpec, &PlannedStep)| StepSpec { hosts: hosts_of(step, planned), ..spec.clone() };
    record.header.steps.iter().zip(planned).map(with_hosts).collect()
}

/// `nodes` are in ascending order.
async fn draft_again(session: &Session, record: &RunRecord, nodes: &[usize], choices: &RunChoices) -> Draft {
    let header = &record.header;
    let targets: Vec<Target> = nodes.iter().map(|&node| target_again(&header.targets[node], choices)).collect();
    let mut origin = vec![SummaryLine::new(Topic::From, rerun::describe(record))];
    for standing in [Standing::Failed, Standing::Unknown, Standing::BetweenSteps, Standing::NeverStarted] {
        let left_out = record.nodes_that(standing).into_iter().filter(|node| nodes.binary_search(node).is_err());
        let names: Vec<&str> = left_out.map(|node| record.name(node)).collect();
        if let Some(why) = rerun::why_left_out(standing)
            && !names.is_empty()
        {
            let text = format!("{} {why}: {}", text::count_of(names.len(), "node"), text::fit(&folded(&names), 200));
            origin.push(SummaryLine::new(Topic::LeftOut, text));
        }
    }
    Draft {
        previews: logins::preview(session, &targets).await,
        step_nodes: header.steps.iter().map(|step| step.only.clone()).collect(),
        first_steps: vec![0; targets.len()],
        targets,
        resumes: None,
        source_run: Some(record.id),
        earlier: Some((record.rollout.clone(), record.reasons.last().cloned())),
        concurrency: record.rollout.concurrency,
        query: header.query.clone(),
        origin,
        warnings: vec![format!("these targets were chosen {}", text::age(header.started, Timestamp::now()))],
    }
}

fn target_again(target: &Target, choices: &RunChoices) -> Target {
    let mut recorded = target.login.clone();
    // The form showed the operator's earlier choice, so an empty field means that they cleared it.
    if choices.defaults == Defaults::Shown {
        recorded.run_as.take_if(|user| is_operators_choice(user));
    }
    Target { login: choices.login.clone().or(&recorded), ..target.clone() }
}

/// Version 1 took each batch through the whole plan, so a later stretch may have run before an earlier one ended.
fn step_out_of_order(record: &RunRecord, steps: &[StepSpec], draft: &Draft) -> Option<String> {
    let first_left = (0..steps.len()).find(|&index| !draft.nodes_of(index, &steps[index]).is_empty())?;
    let stretch = stretches(steps).into_iter().find(|stretch| stretch.steps.contains(&first_left))?;
    let ahead = record.positions(|node| node.started.is_some() && node.step >= stretch.steps.end);
    let &node = ahead.first()?;
    let done = record.nodes[node].step.saturating_add(1);
    Some(format!(
        "step {done} has already run on {}, before step {} has ended; it will not run again",
        record.name(node),
        first_left + 1
    ))
}
