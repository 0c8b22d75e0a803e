//! A plan and its parameters' values, as steps.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;

use crate::bolt::parameters::ParameterValues;
use crate::bolt::plan::template::{Template, as_text};
use crate::bolt::plan::{Plan, StepAction, TASK_OPTIONS, WrittenStep};
use crate::bolt::secrets::Secrets;
use crate::jobs::builder::{PlannedStep, StepBuilder, StepTargets};
use crate::jobs::command::CommandStep;
use crate::jobs::options::ExecOptions;
use crate::problem::{Problem, Result, UserOption};
use crate::run::OnFailure;
use crate::text::url_password;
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

    fn options(&self, secrets: Secrets) -> Result<ExecOptions> {
        let run_as = self.typed::<Option<String>>("run_as", "a user's name")?.map_or(RunAs::Target, RunAs::User);
        let secrets = self.0.values().fold(secrets, Secrets::with_url_passwords);
        Ok(ExecOptions { run_as, secrets, ..ExecOptions::default() }.with_env(&self.typed("env_vars", "a map")?))
    }
}

impl Plan {
    /// Checks the given values and fills in the defaults. `has_selection` says that the run chooses its own targets.
    pub fn bind(&self, mut given: ParameterValues, has_selection: bool) -> Result<ParameterValues> {
        if has_selection {
            let parameter = self.targets_parameter().ok_or_else(|| {
                Problem::usage(format!("the plan {} names its own targets", self.name))
                    .next(format!("Leave out the selectors and {}.", UserOption::Targets))
            })?;
            let name = &parameter.name;
            if given.contains_key(name) {
                return Err(Problem::usage(format!("targets are given both as `{name}=` and by a selection"))
                    .next("Give one of them."));
            }
            given.insert(name.clone(), parameter.stand_in(SELECTION));
        }
        self.parameters.bind(given).map_err(|problem| {
            let targets = match self.targets_parameter() {
                Some(_) => format!(" Selectors or {} give it its targets.", UserOption::Targets),
                None => String::new(),
            };
            problem.within(&self.name).next(format!("See `pupdeck plan show {}`.{targets}", self.name))
        })
    }

    /// A message is said in the pane of the step that follows it, or else after the last one.
    pub fn steps(
        &self,
        values: &ParameterValues,
        has_selection: bool,
        builder: &StepBuilder,
    ) -> Result<Vec<PlannedStep>> {
        let mut planned = Vec::<PlannedStep>::new();
        let mut messages = Vec::new();
        for step in &self.steps {
            let mut filled = Filled(step.fields.iter().map(|(key, value)| (key.clone(), value.fill(values))).collect());
            filled.lift_options();
            let secrets = self.secrets_in(step, values, builder);
            if matches!(step.action, StepAction::Message | StepAction::Verbose) {
                let message = secrets.redact(filled.text(&step.action.to_string()).trim_end());
                messages.push(url_password::hide(&message));
                continue;
            }
            let at_line = |problem: Problem| problem.within(format!("{}, line {}", self.path.display(), step.line));
            let mut next = self.step(step, &filled, values, builder).map_err(at_line)?;
            next.targets = self.targets_of(step, has_selection, values).map_err(at_line)?;
            next.messages_before = std::mem::take(&mut messages);
            let object = next.step.spec().object;
            if secrets.redact(&object) != object {
                let number = planned.len() + 1;
                next.notes.push(format!(
                    "step {number} has a secret in its command, so ps on the node shows it; env_vars would not"
                ));
            }
            planned.push(PlannedStep { secrets, ..next });
        }
        let Some(last) = planned.last_mut() else {
            return Err(Problem::usage(format!("the plan {} does nothing on any node", self.name)));
        };
        last.messages_after = messages;
        Ok(planned)
    }

    /// The secret parameters that a step uses, other than in its variables.
    fn secrets_in(&self, step: &WrittenStep, values: &ParameterValues, builder: &StepBuilder) -> Secrets {
        let fields = step.fields.iter().filter(|(key, _)| *key != "env_vars");
        let names = fields.flat_map(|(_, template)| template.variables());
        let used = names.filter_map(|name| Some((name.to_owned(), values.get(name)?.clone()))).collect();
        self.parameters.secrets(&used, &builder.paths.modules.secret_names)
    }

    fn step(
        &self,
        step: &WrittenStep,
        filled: &Filled,
        values: &ParameterValues,
        builder: &StepBuilder,
    ) -> Result<PlannedStep> {
        let options = filled.options(self.parameters.secrets(values, &builder.paths.modules.secret_names))?;
        let object = filled.text(&step.action.to_string());
        if object.trim().is_empty() {
            return Err(Problem::usage(format!("`{}` is empty", step.action)));
        }
        let built = match step.action {
            StepAction::Script => {
                let arguments = filled.typed::<Vec<Value>>("arguments", "a list")?.iter().map(as_text).collect();
                builder.script(&object, arguments, options)?
            }
            StepAction::Task => {
                let given = filled.typed("parameters", "a map")?;
                let noop = filled.typed("noop", "true or false")?;
                builder.task(&builder.find_task(&object)?, given, noop, options)?
            }
            StepAction::Upload => builder.upload(&object, &filled.text("destination"), options)?,
            StepAction::Download => builder.download_in_project(&object, &filled.text("destination"), options)?,
            _ => Arc::new(CommandStep::new(object.trim_end(), options)?),
        };
        let catches_errors = filled.typed("catch_errors", "true or false")?;
        let on_failure = if catches_errors { OnFailure::Continue } else { OnFailure::EndRun };
        Ok(PlannedStep { on_failure, ..PlannedStep::new(built) })
    }

    fn targets_of(&self, step: &WrittenStep, has_selection: bool, values: &ParameterValues) -> Result<StepTargets> {
        let targets = &step.fields["targets"];
        let parameter = self.targets_parameter().map(|parameter| parameter.name.as_str());
        let is_parameter = matches!(targets, Template::Variable(name) if Some(name.as_str()) == parameter);
        let others = step.fields.iter().filter(|(key, _)| !is_parameter || *key != "targets");
        let other_use = others.flat_map(|(_, value)| value.variables()).find(|&name| Some(name) == parameter);
        if has_selection && let Some(name) = other_use {
            return Err(Problem::usage(format!(
                "${name} holds the selection, so a step can use it only as its whole `targets`"
            ))
            .next(format!("To use the names as text, give them as {name}=NAME,NAME.")));
        }
        let words = match targets.fill(values) {
            Value::Array(words) => words.iter().map(as_text).collect(),
            word => vec![as_text(&word)],
        };
        Ok(match (is_parameter, has_selection) {
            (true, true) => StepTargets::Selection,
            (true, false) => StepTargets::Parameter(words),
            (false, _) => StepTargets::Own(words),
        })
    }
}
