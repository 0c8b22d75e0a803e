//! A plan and its parameters' values, as steps.

use serde::Deserialize;
use serde_json::Value;

use crate::bolt::parameters::ParameterValues;
use crate::bolt::plan::template::{Template, as_text};
use crate::bolt::plan::{Plan, StepAction, TASK_OPTIONS, WrittenStep};
use crate::bolt::secrets::Secrets;
use crate::jobs::builder::{PlannedStep, StepBuilder};
use crate::jobs::script::{ExecOptions, PlanCommandStep};
use crate::problem::{Problem, Result};
use crate::run::OnFailure;
use crate::transport::RunAs;

/// What stands for the run's own selection where a plan's message names it.
const SELECTION: &str = "the selected targets";

/// A step's keys, once its parameters are filled in.
struct Filled(ParameterValues);

impl Filled {
    fn text(&self, key: &str) -> String {
        self.0.get(key).map(as_text).unwrap_or_default()
    }

    /// The value is not repeated in the message, since it may be sensitive.
    fn typed<'a, T: Deserialize<'a> + Default>(&'a self, key: &str, expected: &str) -> Result<T> {
        let value = self.0.get(key).filter(|value| !value.is_null());
        value
            .map_or(Ok(T::default()), T::deserialize)
            .map_err(|_| Problem::usage(format!("`{key}` must be {expected}")))
    }

    fn lift_options(&mut self) {
        for key in TASK_OPTIONS {
            let parameters = self.0.get_mut("parameters").and_then(Value::as_object_mut);
            let value = parameters.and_then(|parameters| parameters.remove(&format!("_{key}")));
            self.0.extend(value.map(|value| (key.into(), value)));
        }
    }

    fn manner(&self, secrets: Secrets) -> Result<ExecOptions> {
        let run_as = self.typed::<Option<String>>("run_as", "a user's name")?.map_or(RunAs::Target, RunAs::User);
        let env = self.typed::<ParameterValues>("env_vars", "a map")?.into_iter();
        let env = env.map(|(name, value)| (name, crate::model::value_text(&value).into())).collect();
        Ok(ExecOptions { run_as, env, secrets })
    }
}

impl Plan {
    /// Checks the given values and fills in the defaults. `has_selection` says that the run chooses its own targets.
    pub fn bind(&self, mut given: ParameterValues, has_selection: bool) -> Result<ParameterValues> {
        if has_selection {
            let parameter = self.targets_parameter().ok_or_else(|| {
                Problem::usage(format!("the plan {} names its own targets", self.name))
                    .next("Leave out the selectors and --targets.")
            })?;
            let name = &parameter.name;
            if given.contains_key(name) {
                return Err(Problem::usage(format!("targets are given both as `{name}=` and by a selection"))
                    .next("Give one of them."));
            }
            given.insert(name.clone(), parameter.stand_in(SELECTION));
        }
        self.parameters.bind(given).map_err(|problem| {
            let targets =
                if self.targets_parameter().is_some() { " Selectors or --targets give it its targets." } else { "" };
            problem.within(&self.name).next(format!("See `pupdeck plan show {}`.{targets}", self.name))
        })
    }

    /// A message is said in the pane of the step that follows it, or else after the last one.
    pub fn steps(
        &self,
        values: &ParameterValues,
        has_selection: bool,
        workshop: &StepBuilder,
    ) -> Result<Vec<PlannedStep>> {
        let mut placed = Vec::<PlannedStep>::new();
        let mut messages = Vec::new();
        let selection = self.targets_parameter().filter(|_| has_selection).map(|it| it.name.as_str());
        for step in &self.steps {
            let mut filled = Filled(step.fields.iter().map(|(key, value)| (key.clone(), value.fill(values))).collect());
            filled.lift_options();
            if matches!(step.action, StepAction::Message | StepAction::Verbose) {
                messages.push(filled.text(&step.action.to_string()).trim_end().into());
                continue;
            }
            let at_line = |problem: Problem| problem.within(format!("{}, line {}", self.path.display(), step.line));
            let mut next = self.step(step, &filled, values, workshop).map_err(at_line)?;
            next.targets = target_words(step, selection, values).map_err(at_line)?;
            next.messages_before = std::mem::take(&mut messages);
            placed.push(next);
        }
        let last = placed
            .last_mut()
            .ok_or_else(|| Problem::usage(format!("the plan {} does nothing on any node", self.name)))?;
        last.messages_after = messages;
        Ok(placed)
    }

    fn step(
        &self,
        step: &WrittenStep,
        filled: &Filled,
        values: &ParameterValues,
        workshop: &StepBuilder,
    ) -> Result<PlannedStep> {
        let secrets = self.parameters.secrets(values, &workshop.places.modules.secret_names);
        let object = filled.text(&step.action.to_string());
        let manner = filled.manner(secrets)?;
        if object.trim().is_empty() {
            return Err(Problem::usage(format!("`{}` is empty", step.action)));
        }
        let made = match step.action {
            StepAction::Script => {
                let arguments = filled.typed::<Vec<Value>>("arguments", "a list")?.iter().map(as_text).collect();
                workshop.script(&object, arguments, manner)?
            }
            StepAction::Task => {
                let given = filled.typed("parameters", "a map")?;
                let noop = filled.typed("noop", "true or false")?;
                workshop.task(&workshop.find_task(&object)?, given, noop, manner)?
            }
            StepAction::Upload => workshop.upload(&object, &filled.text("destination"), manner)?,
            StepAction::Download => workshop.download_in_project(&object, &filled.text("destination"), manner)?,
            _ => std::sync::Arc::new(PlanCommandStep { command: object.trim_end().into(), manner }),
        };
        let on_failure =
            if filled.typed("catch_errors", "true or false")? { OnFailure::Continue } else { OnFailure::EndRun };
        Ok(PlannedStep { on_failure, ..PlannedStep::new(made) })
    }
}

/// `None` for the run's own selection, whose parameter is called `selection`.
fn target_words(step: &WrittenStep, selection: Option<&str>, values: &ParameterValues) -> Result<Option<Vec<String>>> {
    let targets = &step.fields["targets"];
    let is_selection = matches!(targets, Template::Variable(name) if Some(name.as_str()) == selection);
    let others = step.fields.iter().filter(|(key, _)| !is_selection || *key != "targets");
    if let Some(name) = others.flat_map(|(_, value)| value.variables()).find(|&name| Some(name) == selection) {
        return Err(Problem::usage(format!(
            "${name} holds the selection, so a step can use it only as its whole `targets`"
        ))
        .next(format!("To use the names as text, give them as {name}=NAME,NAME.")));
    }
    Ok((!is_selection).then(|| match targets.fill(values) {
        Value::Array(words) => words.iter().map(as_text).collect(),
        word => vec![as_text(&word)],
    }))
}
