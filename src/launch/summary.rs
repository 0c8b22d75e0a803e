//! What is about to run, in words. Both front ends show these same lines.

use super::PlanOutline;
use super::propose::Draft;
use crate::run::stretch::{has_selection, is_selected, stretches};
use crate::run::{Hosts, OnFailure, Rollout, StepSpec};
use crate::session::Session;
use crate::text;

/// The names of a step's nodes are cut at this width. The run's own list has them all.
const LONGEST_STEP_NODES: usize = 200;

/// The text may quote outside data, so whoever shows it sanitises it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SummaryLine {
    pub topic: Topic,
    pub text: String,
    pub is_risky: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Topic {
    Run,
    Resume,
    /// Counted from 1.
    #[strum(to_string = "step {number}")]
    Step {
        number: usize,
    },
    /// What an evaluated plan's text shows.
    Plan,
    #[strum(serialize = "may")]
    MayRun,
    Context,
    /// The run that the nodes were taken from.
    From,
    #[strum(serialize = "left out")]
    LeftOut,
    Groups,
    /// The number of nodes and their folded names, which may be very long.
    On,
    Login,
    Rollout,
    Reason,
    Warning,
}

impl SummaryLine {
    pub(super) fn new(topic: Topic, text: impl Into<String>) -> Self {
        Self { topic, text: text.into(), is_risky: topic == Topic::Warning }
    }
}

pub(super) fn write(
    session: &Session,
    title: &str,
    draft: &Draft,
    steps: &[StepSpec],
    outline: Option<&PlanOutline>,
    rollout: &Rollout,
    reason: Option<&str>,
) -> Vec<SummaryLine> {
    let mut lines = vec![SummaryLine::new(if draft.resumes.is_some() { Topic::Resume } else { Topic::Run }, title)];
    let is_plan = steps.iter().any(|step| step.on_failure != OnFailure::EndNode);
    if is_plan {
        for (index, step) in steps.iter().enumerate() {
            lines.push(SummaryLine::new(
                Topic::Step { number: index + 1 },
                describe_step(step, &draft.nodes_of(index, step)),
            ));
        }
    }
    lines.extend(outline.map(describe_outline).unwrap_or_default());
    if let Some(name) = &session.context().name {
        let protected = if session.context().protected { " (protected)" } else { "" };
        lines.push(SummaryLine::new(Topic::Context, format!("{name}{protected}")));
    }
    lines.extend(draft.origin.iter().cloned());
    let names: Vec<&str> = draft.targets.iter().map(|target| target.name.as_str()).collect();
    let nodes = format!("{}: {}", text::count_of(names.len(), "node"), folded(&names));
    lines.push(SummaryLine::new(Topic::On, if names.is_empty() { "no node so far".into() } else { nodes }));
    lines.extend(super::logins::describe(&draft.targets, steps, &draft.previews));
    let each = if outline.is_some() { "each action: " } else { "" };
    lines.push(SummaryLine::new(Topic::Rollout, format!("{each}{}", describe_rollout(rollout, steps, &names))));
    if let Some(reason) = reason {
        lines.push(SummaryLine::new(Topic::Reason, reason));
    }
    lines.extend(draft.warnings.iter().map(|warning| SummaryLine::new(Topic::Warning, warning)));
    lines
}

fn describe_outline(outline: &PlanOutline) -> Vec<SummaryLine> {
    const MOST_ACTIONS: usize = 6;
    let nature =
        "chooses its steps as it runs, so it cannot be dry-run or resumed; any other node needs a new confirmation";
    let actions = outline
        .actions
        .iter()
        .take(MOST_ACTIONS)
        .map(|it| text::fit(format!("{} {}", it.action, it.object).trim_end(), 100));
    let more =
        outline.actions.len().checked_sub(MOST_ACTIONS).filter(|&more| more > 0).map(|more| format!("and {more} more"));
    let actions = actions.chain(more).map(|text| SummaryLine::new(Topic::MayRun, text));
    [SummaryLine::new(Topic::Plan, nature)].into_iter().chain(actions).collect()
}

pub(super) fn folded(names: &[&str]) -> String {
    text::fold_names(names.iter().copied()).join(", ")
}

/// `on lb1 (the plan's own): command drain`. The nodes come first, since a command may be long.
fn describe_step(step: &StepSpec, nodes: &[&str]) -> String {
    let StepSpec { action, object, .. } = step;
    if nodes.is_empty() {
        return format!("nothing to do: {action} {object}");
    }
    let mut remarks = Vec::new();
    if nodes.len() > 1 {
        remarks.push(text::count_of(nodes.len(), "node"));
    }
    if step.hosts == Hosts::Own {
        remarks.push("the plan's own".into());
    }
    if step.on_failure == OnFailure::Continue {
        remarks.push("errors caught".into());
    }
    let remarks = if remarks.is_empty() { String::new() } else { format!(" ({})", remarks.join(", ")) };
    format!("on {}{remarks}: {action} {object}", text::fit(&folded(nodes), LONGEST_STEP_NODES))
}

fn describe_rollout(rollout: &Rollout, steps: &[StepSpec], names: &[&str]) -> String {
    if stretches(steps).len() <= 1 {
        return rollout.describe(names);
    }
    if has_selection(steps) {
        let selected: Vec<&str> = names.iter().copied().filter(|name| is_selected(steps, name)).collect();
        return format!("the selected nodes: {}", rollout.describe(&selected));
    }
    let hosts_of = |step: &StepSpec| Vec::from_iter(names.iter().copied().filter(|name| step.is_for(name)));
    let most = steps.iter().map(hosts_of).max_by_key(Vec::len).unwrap_or_default();
    format!("each step's hosts: up to {}", rollout.describe(&most))
}
