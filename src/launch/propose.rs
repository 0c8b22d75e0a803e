//! Freezes a prepared request's targets and rollout, and applies the guards that need no answer.

use std::collections::HashSet;
use std::num::NonZeroUsize;
use std::sync::Arc;

use indexmap::IndexSet;

use super::logins::{self, Previews};
use super::prepare::{NodeSource, Prepared};
use super::proposal::{Consent, Proposal, clean_reason};
use super::request::{Defaults, RunChoices};
use super::steps::{self, StepNodes};
use super::summary::{self, SummaryLine, Topic};
use super::targets::{self, Selection};
use super::{expectation, resume};
use crate::jobs::builder::{PlannedStep, StepTargets};
use crate::jobs::shell::{InteractiveShell, ShellStep};
use crate::problem::{Problem, ProblemKind, Result, ResultExt};
use crate::run::journal::RunId;
use crate::run::stretch::{has_selection, is_own_host, is_selected, stretches};
use crate::run::{Amount, Job, OnFailure, Rollout, Step, StepSpec};
use crate::session::Session;
use crate::text;
use crate::transport::{HostKeyCheck, Login, Target};

const CAREFUL_CANARY: usize = 1;
const CAREFUL_LIMIT: Amount = Amount::Percent(10);

/// A run's nodes and where they came from: the part in which a new run, a resume and a retry differ.
pub(super) struct Draft {
    pub targets: Vec<Target>,
    pub previews: Previews,
    /// For each step.
    pub step_nodes: Vec<StepNodes>,
    /// For each target, the earliest step that it would run.
    pub first_steps: Vec<usize>,
    pub resumes: Option<RunId>,
    /// The run that the nodes were taken from.
    pub source_run: Option<RunId>,
    /// The rollout and reason of the run that is being taken up again.
    pub earlier: Option<(Rollout, Option<String>)>,
    pub concurrency: NonZeroUsize,
    pub query: Option<String>,
    /// The summary's lines on how the nodes were chosen.
    pub origin: Vec<SummaryLine>,
    pub warnings: Vec<String>,
}

impl Draft {
    /// The names of the nodes that would run this step.
    pub fn nodes_of(&self, index: usize, step: &StepSpec) -> Vec<&str> {
        let due = self.targets.iter().zip(&self.first_steps).filter(|(_, first)| **first <= index);
        due.map(|(target, _)| target.name.as_str()).filter(|name| step.is_for(name)).collect()
    }
}

impl Session {
    pub async fn propose(&self, prepared: &Prepared, choices: &RunChoices) -> Result<Proposal> {
        if choices.sample.is_some() && !matches!(prepared.nodes, NodeSource::Selection(Some(_))) {
            return Err(Problem::usage("a sample is taken of selected nodes, and this run's nodes are fixed")
                .next("Leave the sample out."));
        }
        let mut draft = match &prepared.nodes {
            NodeSource::Selection(selection) => {
                let selection = selection.clone().map(|selection| selection.sampled(choices.sample.clone()));
                match &prepared.evaluated {
                    Some(plan) => plan.draft(self, selection, choices).await?,
                    None => self.draft(&prepared.steps, selection.as_ref(), &choices.login).await?,
                }
            }
            NodeSource::Resume(id) => resume::draft_resume(self, *id, &prepared.steps, choices).await?,
            NodeSource::SameAs(id) => resume::draft_same_nodes(self, *id, choices).await?,
            NodeSource::Retry(id, unknown) => {
                resume::draft_retry(self, *id, *unknown, &prepared.steps, choices).await?
            }
        };
        targets::host_keys::add_from_facts(self, &mut draft.targets).await?;
        self.proposal(prepared, draft, choices).await
    }

    /// An interactive shell on one node. Asking for it is confirmation enough, since it runs nothing by itself.
    pub async fn propose_shell(&self, node: &Selection) -> Result<(Proposal, InteractiveShell)> {
        let permit = self.policy().permit()?;
        let resolved = targets::resolve(self, node, &Login::default()).await?;
        let [target] = &resolved.targets[..] else { return Err(Problem::usage("a shell opens on one node only")) };
        let (step, shell) = ShellStep::new(&permit, &*self.transport().await?, target).await?;
        let prepared = Prepared {
            title: "interactive ssh".into(),
            steps: vec![PlannedStep::new(Arc::new(step))],
            evaluated: None,
            expectation: None,
            request: None,
            nodes: NodeSource::Selection(Some(node.clone())),
        };
        let draft = self.draft_of(resolved, vec![None]).await;
        let mut proposal =
            self.proposal(&prepared, draft, &RunChoices { defaults: Defaults::Shown, ..RunChoices::default() }).await?;
        proposal.consent.needs_count_typed = false;
        Ok((proposal, shell))
    }

    async fn draft(&self, steps: &[PlannedStep], selection: Option<&Selection>, login: &Login) -> Result<Draft> {
        let different: IndexSet<&StepTargets> = steps.iter().map(|step| &step.targets).collect();
        let selection_of = |targets: &&StepTargets| match targets {
            StepTargets::Selection => selection.cloned().ok_or_else(Selection::none_given),
            StepTargets::Parameter(words) | StepTargets::Own(words) => {
                Ok(Selection::Names(words.iter().flat_map(|word| targets::split_words(word)).collect()))
            }
        };
        let selections = different.iter().map(selection_of).collect::<Result<Vec<_>>>()?;
        let resolved = targets::resolve_each(self, &selections, login).await?;
        let own_selection =
            |step: &PlannedStep| if different.len() > 1 { different.get_index_of(&step.targets) } else { None };
        Ok(self.draft_of(resolved, steps.iter().map(own_selection).collect()).await)
    }

    /// `selections` says which of the resolved selections each step is on, or `None` for all the nodes.
    pub(super) async fn draft_of(
        &self,
        mut resolved: targets::ResolvedTargets,
        selections: Vec<Option<usize>>,
    ) -> Draft {
        let previews =
            logins::preview(self, &resolved.targets).await.map(|previews| resolved.fold_duplicates(previews));
        let mut origin = Vec::new();
        if let Some(rerun) = &resolved.rerun {
            origin.push(SummaryLine::new(Topic::From, &rerun.description));
            if let Some(nodes) = &rerun.left_out {
                origin.push(SummaryLine::new(Topic::LeftOut, nodes));
            }
        }
        if !resolved.groups.is_empty() {
            let group =
                |(name, count): (&String, &usize)| format!("{name} is a group of {}", text::count_of(*count, "node"));
            origin.push(SummaryLine::new(
                Topic::Groups,
                resolved.groups.iter().map(group).collect::<Vec<_>>().join("; "),
            ));
        }
        Draft {
            step_nodes: selections.into_iter().map(|index| Some(resolved.members[index?].clone())).collect(),
            first_steps: vec![0; resolved.targets.len()],
            targets: resolved.targets,
            previews,
            resumes: None,
            source_run: resolved.rerun.and_then(|rerun| rerun.run),
            earlier: None,
            concurrency: resolved.concurrency.unwrap_or(self.settings().run.concurrency),
            query: Some(text::url_password::hide(&resolved.query)),
            origin,
            warnings: resolved.warnings,
        }
    }

    async fn proposal(&self, prepared: &Prepared, mut draft: Draft, choices: &RunChoices) -> Result<Proposal> {
        let steps = steps::place(&prepared.steps, draft.step_nodes.clone());
        let specs: Vec<StepSpec> = steps.iter().map(|step| step.spec()).collect();
        check_steps(&steps, &specs, &draft.targets)?;
        self.check_host_key_policy(&draft.targets)?;

        let is_protected = self.context().protected;
        let node_count = draft.targets.len();
        let needs_count_typed = self.needs_count_typed(node_count);
        let is_plan = prepared.evaluated.is_some() || specs.iter().any(|step| step.on_failure == OnFailure::EndRun);
        let mut usual = self.default_rollout(&draft, &specs, is_plan, choices.defaults);
        if let Some(expected) = &prepared.expectation {
            if matches!(prepared.nodes, NodeSource::Selection(_)) {
                let canaries = expectation::put_canaries_first(expected, &mut draft);
                usual.canary =
                    if choices.defaults == Defaults::Shown { usual.canary } else { usual.canary.max(canaries) };
            }
            draft.warnings.extend(expectation::warnings(expected, &draft));
        }
        let wanted = choices.rollout.over(&usual);
        let (mut rollout, evaluated) = match &prepared.evaluated {
            Some(plan) => {
                let job = plan.job(self, &mut draft, &wanted, choices).await?;
                (wanted, Some(job))
            }
            None => (fit_to_plan(wanted, &specs, choices, &mut draft), None),
        };
        check_health_check(&rollout, choices)?;
        if let Some(spread) = &mut rollout.spread {
            let is_batched = |name: &&str| !has_selection(&specs) || is_selected(&specs, name);
            let names: Vec<&str> = draft.targets.iter().map(|target| target.name.as_str()).filter(is_batched).collect();
            draft.warnings.extend(targets::by_fact::fill_spread(self, spread, &names).await?);
        }
        let earlier_reason = match &draft.earlier {
            Some((_, reason)) if choices.defaults != Defaults::Shown => reason.clone(),
            _ => None,
        };
        let reason = clean_reason(choices.reason.as_deref()).or(earlier_reason);
        let needs_reason = reason.is_none() && self.requires_reason(&draft.targets);

        draft.warnings.extend(steps.iter().flat_map(|step| step.notes()).collect::<IndexSet<_>>());
        draft.warnings.extend(self.other_runs(&prepared.title, &draft));
        let outline = prepared.evaluated.as_ref().map(|plan| &plan.outline);
        let summary = summary::write(self, &prepared.title, &draft, &specs, outline, &rollout, reason.as_deref());
        let request =
            prepared.request.as_ref().map(serde_json::to_value).transpose().or_usage("cannot record the job")?;
        Ok(Proposal {
            job: Job {
                title: prepared.title.clone(),
                steps,
                targets: draft.targets,
                rollout,
                reason,
                query: draft.query,
                request,
                causes: None,
                evaluated,
            },
            resumes: draft.resumes,
            first_steps: draft.first_steps,
            summary,
            consent: Consent { node_count, needs_count_typed, needs_reason },
            expected_count: choices.expected_count,
            is_protected,
        })
    }

    fn default_rollout(&self, draft: &Draft, steps: &[StepSpec], is_plan: bool, defaults: Defaults) -> Rollout {
        let plain = Rollout::all_at_once(draft.concurrency);
        // A question changes nothing, and a node that does not answer must not keep the others from being asked.
        if defaults == Defaults::Shown || matches!(steps, [step] if step.action == StepSpec::STATUS) {
            return plain;
        }
        let mut rollout = draft.earlier.as_ref().map_or(plain, |(rollout, _)| rollout.clone());
        if draft.resumes.is_some() {
            return rollout;
        }
        let settings = &self.settings().run;
        let is_careful = defaults == Defaults::Careful && self.needs_count_typed(draft.targets.len());
        if rollout.canary == 0 {
            rollout.canary = settings.canary.unwrap_or(if is_careful { CAREFUL_CANARY } else { 0 });
        }
        // With no limit a plan ends at its first failure, so one that nobody asked for would make it less careful.
        let careful_limit = (is_careful && !is_plan).then_some(CAREFUL_LIMIT);
        rollout.max_failures = rollout.max_failures.or(settings.max_failures).or(careful_limit);
        rollout
    }

    fn needs_count_typed(&self, node_count: usize) -> bool {
        self.context().protected || node_count > self.settings().run.type_count_above
    }

    pub(super) fn requires_reason(&self, targets: &[Target]) -> bool {
        let names = targets.iter().flat_map(|target| [target.name.as_str(), target.host.as_str()]);
        self.settings().run.require_reason || self.policy().needs_reason(self.context().name.as_deref(), names)
    }

    /// A session with no permit cannot run at all, and may still make a dry run.
    pub(super) fn check_host_key_policy(&self, targets: &[Target]) -> Result<()> {
        let is_unchecked = |target: &Target| {
            let own = target.login.host_key_check.as_ref().map(|check| check.value);
            !target.is_local() && own.or(self.settings().ssh.host_key_check) == Some(HostKeyCheck::Off)
        };
        if targets.iter().any(is_unchecked)
            && let Ok(permit) = self.policy().permit()
        {
            permit.allow_unchecked_host_keys()?;
        }
        Ok(())
    }

    /// Warnings about live runs on these nodes, and about runs since the source that have done the same job on them.
    fn other_runs(&self, title: &str, draft: &Draft) -> Vec<String> {
        let journal = self.journal();
        let names: HashSet<&str> = draft.targets.iter().map(|target| target.name.as_str()).collect();
        let mut warnings: Vec<String> = journal.live().iter().filter_map(|other| other.overlap(&names)).collect();
        for later in draft.source_run.map(|id| journal.after(id)).unwrap_or_default() {
            let started = later.positions(|node| node.started.is_some()).into_iter().map(|node| later.name(node));
            let done: Vec<&str> = started.filter(|name| names.contains(name)).collect();
            if later.header.title == title && later.header.context == self.context().name && !done.is_empty() {
                let nodes =
                    format!("{}: {}", text::count_of(done.len(), "node"), text::fit(&summary::folded(&done), 200));
                warnings.push(format!("a later run, {}, has already done the same job on {nodes}", later.id));
            }
        }
        warnings
    }
}

/// Refuses now what every node would refuse later, such as a command that is too long.
fn check_steps(steps: &[Arc<dyn Step>], specs: &[StepSpec], targets: &[Target]) -> Result<()> {
    for (index, (step, spec)) in steps.iter().zip(specs).enumerate() {
        let mut logins: Vec<&Login> =
            targets.iter().filter(|target| spec.is_for(&target.name)).map(|target| &target.login).collect();
        logins.dedup();
        if let Some(failure) = logins.into_iter().find_map(|login| step.check(login).err()) {
            let problem = Problem { kind: ProblemKind::Usage, ..failure.into() };
            return Err(if steps.len() > 1 { problem.within(format!("step {}", index + 1)) } else { problem });
        }
    }
    Ok(())
}

fn check_health_check(rollout: &Rollout, choices: &RunChoices) -> Result<()> {
    match rollout.health_check.as_ref().map(|check| &check.command) {
        None if choices.rollout.health_timeout_seconds.is_some() => {
            Err(Problem::usage("there is a health timeout, but no health check").next("Give the check's command."))
        }
        // An unset shell variable must not pass every node.
        Some(command) if command.trim().is_empty() => {
            Err(Problem::usage("the health check is empty").next("Give a command that exits 0 on a healthy node."))
        }
        Some(command) if text::url_password::hide(command) != *command => {
            Err(Problem::usage("the health check holds a password, which the journal would record")
                .next("Have the command read it from a file on the node."))
        }
        _ => Ok(()),
    }
}

/// A plan's own hosts are never the canary and never tolerated, so the summary must not suggest that they are.
fn fit_to_plan(mut rollout: Rollout, steps: &[StepSpec], choices: &RunChoices, draft: &mut Draft) -> Rollout {
    let may_be_canary = draft.targets.iter().filter(|target| !is_own_host(steps, &target.name)).count();
    if may_be_canary < draft.targets.len() {
        rollout.canary = rollout.canary.min(may_be_canary);
    }
    if rollout.canary == 0 && choices.rollout.canary > Some(0) {
        draft.warnings.push("there is no canary: the plan names all of these hosts itself".into());
    }
    if rollout.health_check.is_some() && stretches(steps).iter().filter(|stretch| stretch.is_batched).count() > 1 {
        draft
            .warnings
            .push("the health check follows a node's last step, so the earlier steps reach every node first".into());
    }
    if !has_selection(steps) && rollout.max_failures.is_some() {
        draft
            .warnings
            .push("the failure limit tolerates nothing here: a failure on a plan's own host ends the plan".into());
    }
    rollout
}
