//! Plans that Puppet's evaluator runs. They choose their steps as they go, so consent is to the plan and its nodes.
//!
//! Start at [`CheckedPlan`], which `outline.rs` reads before the first step. While it runs, `host.rs` answers what it
//! asks, `consent.rs` holds each action to the confirmed nodes, and `local.rs` has what it does on this machine.

mod consent;
mod host;
mod local;
mod outline;

use std::collections::HashSet;
use std::sync::{Arc, Mutex, PoisonError};

use async_trait::async_trait;
use indexmap::IndexSet;
use serde_json::{Value, json};

use self::host::PlanHost;
pub use self::outline::PlanOutline;
use super::propose::Draft;
use super::request::RunChoices;
use super::summary::folded;
use super::targets::{self, PlanTargets, Selection};
use crate::bolt::parameters::{Parameter, ParameterValues};
use crate::bolt::plan::Plan;
use crate::evaluator::{Evaluator, Host, PuppetFault, installed_modules};
use crate::jobs::builder::StepBuilder;
use crate::problem::{Problem, Result, UserOption};
use crate::run::{EvaluatedJob, PlanFailure, PlanRunner, Program, Rollout};
use crate::session::Session;
use crate::text;

pub(super) struct CheckedPlan {
    plan: Plan,
    values: ParameterValues,
    builder: Arc<StepBuilder>,
    pub outline: PlanOutline,
    /// The one that checked it. The run takes it, and so starts no second one and runs the code that was checked.
    warm: Mutex<Option<Evaluator>>,
}

impl CheckedPlan {
    /// Refuses a plan whose text shows that it would fail for want of something in pupdeck.
    pub async fn check(plan: Plan, values: ParameterValues, why: &str, builder: StepBuilder) -> Result<Self> {
        let (outline, evaluator) = match builder.evaluation_for(why)? {
            Ok(_) => {
                let evaluator = open_project(&builder).await?;
                (PlanOutline::read(&plan, &builder, &evaluator).await?, Some(evaluator))
            }
            Err(refusal) => (PlanOutline::unchecked(&refusal), None),
        };
        outline.check()?;
        Ok(Self { plan, values, builder: builder.into(), outline, warm: evaluator.into() })
    }

    /// Its nodes are the selected ones, and those in its other `TargetSpec` parameters.
    pub async fn draft(&self, session: &Session, selection: Option<Selection>, choices: &RunChoices) -> Result<Draft> {
        let main = self.plan.targets_parameter();
        let named = |parameter: &Parameter| {
            let words = words_in(self.values.get(&parameter.name)?);
            (!words.is_empty()).then_some(Selection::Names(words))
        };
        let selection = selection.or_else(|| main.and_then(named));
        let is_other =
            |parameter: &&Parameter| parameter.holds_targets() && main.is_none_or(|main| main.name != parameter.name);
        let others = self.plan.parameters.declared().iter().filter(is_other).filter_map(named);
        let selections: Vec<Selection> = selection.clone().into_iter().chain(others).collect();
        let resolved = targets::resolve_each(session, &selections, &choices.login).await?;
        let mut draft = session.draft_of(resolved, vec![selection.map(|_| 0)]).await;
        draft.warnings.extend(self.outline.warnings.iter().cloned());
        if !choices.allowed_targets.is_empty() {
            draft
                .warnings
                .push(format!("it may also act on these without asking: {}", choices.allowed_targets.join(", ")));
        }
        Ok(draft)
    }

    /// The hosts that the plan's text names. It warns of those at which the run would have to ask.
    async fn own_hosts(&self, session: &Session, draft: &mut Draft, choices: &RunChoices) -> Result<IndexSet<String>> {
        let mut own = IndexSet::new();
        if self.outline.hosts.is_empty() {
            return Ok(own);
        }
        let mut known = PlanTargets::new(session, &choices.login, &draft.targets, Vec::new()).await?;
        let allowed = known.allowed_by(&choices.allowed_targets)?;
        for words in &self.outline.hosts {
            // The plan may define a name before it uses it.
            own.extend(known.find(words).await.unwrap_or_default());
        }
        let shown: HashSet<&String> = draft.targets.iter().map(|target| &target.name).collect();
        let is_allowed = |name: &str| known.get(name).is_ok_and(|target| known.is_covered(&target, &allowed));
        let others = Vec::from_iter(own.iter().filter(|it| !shown.contains(it) && !is_allowed(it)).map(String::as_str));
        if !others.is_empty() {
            let names = text::fit(&text::url_password::hide(&folded(&others)), 200);
            draft.warnings.push(format!(
                "the plan also names {names}: it asks when it gets there, and halts if nobody answers, unless {} covers that",
                UserOption::AllowTargets
            ));
        }
        Ok(own)
    }

    pub async fn job(
        self: &Arc<Self>,
        session: &Session,
        draft: &mut Draft,
        rollout: &Rollout,
        choices: &RunChoices,
    ) -> Result<EvaluatedJob> {
        if choices.rollout.health_check.is_some() {
            return Err(Problem::usage(
                "a health check follows a node's last step, which this plan chooses only as it runs",
            )
            .next("Put the check in the plan, as the task pupdeck::wait."));
        }
        let mut selected = draft.step_nodes.first().cloned().flatten().unwrap_or_default();
        let program = PlanProgram {
            session: session.clone(),
            checked: self.clone(),
            selected: draft
                .targets
                .iter()
                .map(|target| target.name.clone())
                .filter(|name| selected.contains(name))
                .collect(),
            allowed_words: choices.allowed_targets.clone(),
        };
        if rollout.canary > 0 && self.outline.actions.len() > 1 {
            draft
                .warnings
                .push("each action reaches every node before the next, so a later check cannot stop it".into());
        }
        // The plan's own hosts are never the canary, unless there are no others.
        let own = self.own_hosts(session, draft, choices).await?;
        if !selected.iter().all(|name| own.contains(name)) {
            selected.retain(|name| !own.contains(name));
        }
        Ok(EvaluatedJob { program: Arc::new(program), selected, login: choices.login.clone() })
    }
}

impl Session {
    /// What Puppet finds in a plan's text, for `plan show`.
    pub async fn outline(&self, plan: &Plan, why: &str) -> Result<PlanOutline> {
        let job = crate::jobs::JobRequest::Plan {
            name: plan.name.clone(),
            parameters: Default::default(),
            has_selection: false,
        };
        let builder = self.step_builder(&job, super::local_paths(self)?).await?;
        match builder.evaluation_for(why).flatten() {
            Ok(_) => PlanOutline::read(plan, &builder, &open_project(&builder).await?).await,
            Err(problem) => Ok(PlanOutline::unchecked(&problem)),
        }
    }
}

fn words_in(value: &Value) -> Vec<String> {
    match value {
        Value::String(text) => targets::split_words(text),
        Value::Array(items) => items.iter().flat_map(words_in).collect(),
        _ => Vec::new(),
    }
}

async fn open_project(builder: &StepBuilder) -> Result<Evaluator> {
    let paths = &builder.paths;
    let evaluator = builder.evaluation.clone()?.launcher.start(&paths.working_dir)?;
    let text = |path: &std::path::Path| path.to_string_lossy().into_owned();
    let modulepath =
        paths.modules.folders().iter().cloned().chain(installed_modules()).filter(|folder| folder.is_dir());
    let project = json!({
        "modulepath": Vec::from_iter(modulepath.map(|folder| text(&folder))),
        "project": paths.modules.project().map(|(name, dir)| [name.clone(), text(dir)]),
        "hiera_config": text(&paths.hiera_config),
    });
    evaluator.call::<()>("open_project", project, &()).await?;
    Ok(evaluator)
}

/// Gives the evaluator each plan's code.
struct PlanFiles<'a> {
    first: &'a Plan,
    builder: &'a StepBuilder,
}

#[async_trait]
impl Host for PlanFiles<'_> {
    async fn answer(&self, name: &str, with: Value) -> Result<Value, PuppetFault> {
        let Some(wanted) = with.as_str().filter(|_| name == "plan") else { return ().answer(name, with).await };
        let found = if wanted == self.first.name {
            Ok(self.first.clone())
        } else {
            self.builder.find_plan(wanted.trim_start_matches("::"))
        };
        let code = found.and_then(|plan| Ok(json!({"code": plan.code()?, "file": plan.path.to_string_lossy()})));
        code.map_err(|problem| PuppetFault::new("bolt/unknown-plan", problem.cause))
    }
}

struct PlanProgram {
    session: Session,
    checked: Arc<CheckedPlan>,
    /// In their order.
    selected: Vec<String>,
    allowed_words: Vec<String>,
}

impl PlanProgram {
    /// As in Bolt, the selection is one string with commas, unless the parameter's type wants a list.
    fn parameters(&self) -> ParameterValues {
        let mut values = self.checked.values.clone();
        if let Some(parameter) = self.checked.plan.targets_parameter()
            && !self.selected.is_empty()
        {
            let joined = Value::from(self.selected.join(","));
            let was_list = values.get(&parameter.name).is_some_and(Value::is_array);
            let value = if parameter.accepts(&joined) && !was_list { joined } else { json!(self.selected) };
            values.insert(parameter.name.clone(), value);
        }
        values
    }
}

#[async_trait]
impl Program for PlanProgram {
    async fn run(&self, runner: &PlanRunner) -> Result<Value, PlanFailure> {
        let CheckedPlan { plan, builder, warm, .. } = &*self.checked;
        let started = async {
            let warm = warm.lock().unwrap_or_else(PoisonError::into_inner).take().filter(Evaluator::is_alive);
            let evaluator = match warm {
                Some(evaluator) => evaluator,
                None => open_project(builder).await?,
            };
            PlanHost::new(self, runner, evaluator).await
        };
        let host = started.await.map_err(|problem| failure(problem.into(), &Default::default()))?;
        let with = json!({"name": plan.name, "parameters": self.parameters()});
        match host.evaluator.call::<Value>("run", with, &host).await {
            Ok(mut value) => {
                host.secrets().redact_value(&mut value);
                Ok(value)
            }
            Err(fault) => Err(failure(fault, &host.secrets())),
        }
    }
}

fn failure(fault: PuppetFault, secrets: &crate::bolt::secrets::Secrets) -> PlanFailure {
    let mut error = json!(fault);
    secrets.redact_value(&mut error);
    let place = fault.place().map(|place| format!(", at {place}")).unwrap_or_default();
    let outline = secrets.redact(&format!("{}{place}", text::fit(&fault.kind, 100)));
    PlanFailure { outline, message: secrets.redact(&fault.to_string()), error }
}
