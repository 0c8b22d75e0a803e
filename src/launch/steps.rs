//! Builds a job's steps from a request, and builds them again when its run is resumed.

use std::collections::BTreeSet;
use std::sync::Arc;

use async_trait::async_trait;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Work;
use super::targets::{self, Selection};
use crate::bolt::modules::Modules;
use crate::jobs::builder::{BuiltSteps, JobRequest, LocalPaths, PlannedStep, StepBuilder};
use crate::jobs::command::CommandStep;
use crate::jobs::puppet::ReportSource;
use crate::problem::{Problem, Result, ResultExt};
use crate::run::{Abort, NodeRun, OnFailure, Outcome, Step, StepResult, StepSpec};
use crate::session::Session;
use crate::transport::{Login, Prompter};

/// The key, in the first step's recipe, of the whole job's.
const JOB_KEY: &str = "job";

#[derive(Serialize, Deserialize)]
struct Recipe {
    request: JobRequest,
    /// The names of the values that were taken out of the request.
    withheld: Vec<String>,
    places: LocalPaths,
}

/// Where tasks, plans and their files are looked for.
pub fn places(session: &Session) -> Result<LocalPaths> {
    session.policy().allow_local_paths()?;
    let project = targets::project(session)?;
    let working_dir = std::env::current_dir().or_usage("cannot find the working folder")?;
    let downloads = project.dir().filter(|dir| dir.is_dir()).unwrap_or(&working_dir).join("downloads");
    let modules = Modules::of(&project, session.options().modulepath.as_deref())?;
    with_secret_names(session, LocalPaths { modules, working_dir, downloads })
}

fn with_secret_names(session: &Session, mut places: LocalPaths) -> Result<LocalPaths> {
    places.modules.secret_names = session.settings().secrets.names().or_usage("the secret patterns")?;
    Ok(places)
}

/// The work, and every target of every step. Only a plan that names its own targets can do without a selection.
pub async fn prepare(
    session: &Session,
    request: JobRequest,
    selection: Option<Selection>,
) -> Result<(Selection, Work)> {
    let workshop = workshop(session, places(session)?).await;
    let (BuiltSteps { steps, notes }, recipe) =
        blocking(move || Ok((workshop.make(&request)?, recipe(request, workshop)?))).await?;
    let unrecorded: String = recipe.withheld.iter().map(|name| format!(" {name}=…")).collect();
    let title = recipe.request.title() + &unrecorded;
    let selections = step_selections(session, &steps, selection).await?;
    let mut recipe = Some(serde_json::to_value(recipe).or_usage("cannot record the job")?);
    let record = |placed: PlannedStep| -> Arc<dyn Step> {
        let only = selections.get(&placed.targets).and_then(|(_, names)| names.clone());
        let mut spec = StepSpec { only, on_failure: placed.on_failure, ..placed.step.spec() };
        if let Some(recipe) = recipe.take() {
            spec.recipe[JOB_KEY] = recipe;
        }
        Arc::new(Recorded { spec, placed })
    };
    let steps = steps.into_iter().map(record).collect();
    let mut parts: Vec<Selection> = selections.into_values().map(|(selection, _)| selection).collect();
    let selection = if parts.len() == 1 { parts.remove(0) } else { Selection::Union(parts) };
    Ok((selection, Work { title, steps, notes }))
}

/// The steps that `specs` record, unless their files have changed. Secrets come from `given`, or are asked for.
pub async fn rebuild(
    session: &Session,
    specs: &[StepSpec],
    given: &[(String, String)],
    prompter: &dyn Prompter,
) -> Result<Vec<Arc<dyn Step>>> {
    let Some(recipe) = specs.first().and_then(|spec| spec.recipe.get(JOB_KEY)) else {
        return specs.iter().map(|spec| rebuild_command(spec, given)).collect();
    };
    let Recipe { mut request, withheld, places } =
        Recipe::deserialize(recipe).or_usage("cannot read the run's steps")?;
    let workshop = workshop(session, with_secret_names(session, places)?).await;
    let parameters = workshop.parameters(&request)?;
    for name in withheld {
        let typed = secret_again(&name, given, prompter).await?;
        let value = parameters.get(&name).map_or_else(|| typed.as_str().into(), |parameter| parameter.value_of(&typed));
        request.values_mut().map(|values| values.insert(name, value));
    }
    let BuiltSteps { steps, .. } = blocking(move || workshop.make(&request)).await?;
    let is_same = |(placed, recorded): (&PlannedStep, &StepSpec)| {
        let spec = placed.step.spec();
        spec.object == recorded.object && spec.recipe["sha256"] == recorded.recipe["sha256"]
    };
    if steps.len() != specs.len() || !steps.iter().zip(specs).all(is_same) {
        return Err(Problem::refused(
            "the run's files have changed, so the rest of its nodes would get something else",
        )
        .next("Put the files back, or start a new run on the nodes that are left."));
    }
    let record = |(placed, spec): (PlannedStep, &StepSpec)| -> Arc<dyn Step> {
        Arc::new(Recorded { spec: spec.clone(), placed })
    };
    Ok(steps.into_iter().zip(specs).map(record).collect())
}

fn rebuild_command(spec: &StepSpec, given: &[(String, String)]) -> Result<Arc<dyn Step>> {
    if spec.action != CommandStep::ACTION {
        return Err(Problem::usage(format!("a run of `{}` cannot be resumed", spec.action)).next("Start a new one."));
    }
    Ok(Arc::new(CommandStep::rebuild(spec, given)?))
}

async fn secret_again(name: &str, given: &[(String, String)], prompter: &dyn Prompter) -> Result<String> {
    if let Some((_, value)) = given.iter().find(|(given, _)| given == name) {
        return Ok(value.clone());
    }
    let answer = if prompter.is_interactive() { prompter.secret(&format!("The value of {name}")).await } else { None };
    answer.map(|secret| secret.expose().into()).ok_or_else(|| {
        Problem::usage(format!("the run was given `{name}`, whose value is not recorded"))
            .next(format!("Resume it in a terminal, or add --env-var {name}=VALUE."))
    })
}

async fn workshop(session: &Session, places: LocalPaths) -> StepBuilder {
    StepBuilder { places, settings: session.settings().clone(), reports: reports(session).await }
}

async fn reports(session: &Session) -> ReportSource {
    match session.source().await {
        Ok(source) if source.is_frozen() => Err("a snapshot receives no reports".into()),
        Ok(source) => Ok(source),
        Err(problem) => Err(problem.cause.lines().next().unwrap_or_default().into()),
    }
}

/// For work that reads files.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.or_failed("cannot prepare the job")?
}

/// A value that nothing declares may be a secret too, as may one whose name looks like it.
fn recipe(mut request: JobRequest, workshop: StepBuilder) -> Result<Recipe> {
    let parameters = workshop.parameters(&request)?;
    let mut withheld = Vec::new();
    let is_secret = |name: &str| {
        let looks_secret = workshop.places.modules.secret_names.is_match(name);
        looks_secret || parameters.get(name).is_none_or(|parameter| parameter.sensitive)
    };
    if let Some(values) = request.values_mut() {
        withheld.extend(values.keys().filter(|name| is_secret(name)).cloned());
        values.retain(|name, _: &mut Value| !is_secret(name));
    }
    Ok(Recipe { request, withheld, places: workshop.places })
}

/// By a step's `targets`: its selection and, unless all the steps share that, the names that it picks.
type StepSelections = IndexMap<Option<Vec<String>>, (Selection, Option<BTreeSet<String>>)>;

async fn step_selections(session: &Session, steps: &[PlannedStep], own: Option<Selection>) -> Result<StepSelections> {
    let mut selections = StepSelections::new();
    for PlannedStep { targets, .. } in steps {
        let selection = match targets {
            Some(values) => Selection::Names(values.iter().flat_map(|value| targets::split_words(value)).collect()),
            None => own.clone().ok_or_else(Selection::none_given)?,
        };
        selections.insert(targets.clone(), (selection, None));
    }
    if own.is_some() && !selections.contains_key(&None) {
        return Err(Problem::usage("no step of the plan runs on the selected targets")
            .next("Give its steps `targets: $targets`."));
    }
    if selections.len() > 1 {
        for (selection, names) in selections.values_mut() {
            let resolved = targets::resolve(session, selection, &Login::default()).await?;
            *names = Some(resolved.targets.into_iter().map(|target| target.name).collect());
        }
    }
    Ok(selections)
}

/// A step with its place in the job, as the journal has it.
struct Recorded {
    spec: StepSpec,
    placed: PlannedStep,
}

#[async_trait]
impl Step for Recorded {
    fn spec(&self) -> StepSpec {
        self.spec.clone()
    }

    async fn run(&self, node: &mut NodeRun) -> Result<StepResult, Abort> {
        for message in &self.placed.messages_before {
            node.pane().say(message);
        }
        let result = self.placed.step.run(node).await?;
        if result.ending.outcome == Outcome::Ok || self.spec.on_failure == OnFailure::Continue {
            for message in &self.placed.messages_after {
                node.pane().say(message);
            }
        }
        Ok(result)
    }
}
