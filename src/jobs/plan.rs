//! A plan and its parameters' values, as steps.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;

use crate::bolt::parameters::ParameterValues;
use crate::bolt::plan::template::{Template, as_text};
use crate::bolt::plan::{Plan, PlanBody, StepAction, TASK_OPTIONS, WrittenStep};
use crate::bolt::secrets::Secrets;
use crate::jobs::builder::{PlannedStep, StepBuilder, StepTargets, Work};
use crate::jobs::command::CommandStep;
use crate::jobs::options::ExecOptions;
use crate::problem::{Problem, Result, UserOption};
use crate::run::{OnFailure, StepSpec};
use crate::text::url_password;
use crate::transport::RunAs;

/// What stands for the run's own selection where a plan's message names it.
const SELECTION: &str = "the selected targets";

const DEEPEST_PLAN: usize = 10;
const MOST_STEPS: usize = 1_000;

/// One use of a plan: by the operator, or by another plan's step.
#[derive(Clone)]
struct PlanCall<'a> {
    values: &'a ParameterValues,
    has_selection: bool,
    /// From the step that runs it.
    run_as: RunAs,
    /// The outer plans' secrets, which this one may not call sensitive.
    secrets: Secrets,
    depth: usize,
}

/// Why a plan's steps cannot be listed.
enum Unlisted {
    Fault(Problem),
    NeedsEvaluator(String),
}

impl From<Problem> for Unlisted {
    fn from(problem: Problem) -> Self {
        Self::Fault(problem)
    }
}

impl Unlisted {
    fn within(self, place: &str) -> Self {
        match self {
            Self::Fault(problem) => Self::Fault(problem.within(place)),
            Self::NeedsEvaluator(why) => Self::NeedsEvaluator(format!("{place}: {why}")),
        }
    }
}

#[derive(Default)]
struct StepsSoFar {
    planned: Vec<PlannedStep>,
    /// Not yet given to a step.
    messages: Vec<String>,
}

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

    fn run_as(&self, inherited: &RunAs) -> Result<RunAs> {
        Ok(self.typed::<Option<String>>("run_as", "a user's name")?.map_or_else(|| inherited.clone(), RunAs::User))
    }

    fn options(&self, inherited: &RunAs, secrets: Secrets) -> Result<ExecOptions> {
        let run_as = self.run_as(inherited)?;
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
    pub fn into_work(self, values: ParameterValues, has_selection: bool, builder: &StepBuilder) -> Result<Work> {
        let mut so_far = StepsSoFar::default();
        let secrets = Secrets::default();
        let call = PlanCall { values: &values, has_selection, run_as: RunAs::Target, secrets, depth: 0 };
        let returns = match self.add_steps(&call, builder, &mut so_far) {
            Ok(returns) => returns,
            Err(Unlisted::Fault(problem)) => return Err(problem),
            Err(Unlisted::NeedsEvaluator(why)) => return Ok(Work::Plan { plan: self.into(), values, why }),
        };
        let Some(last) = so_far.planned.last_mut() else {
            let why = format!("the plan {} does nothing on any node, so it needs Puppet's evaluator", self.name);
            return Ok(Work::Plan { plan: self.into(), values, why });
        };
        last.messages_after = so_far.messages;
        last.returns = returns;
        Ok(Work::Steps(so_far.planned))
    }

    /// Gives what the plan returns, without its secrets.
    fn add_steps(&self, call: &PlanCall, builder: &StepBuilder, so_far: &mut StepsSoFar) -> Result<Value, Unlisted> {
        let (steps, result) = match &self.body {
            PlanBody::Steps { steps, result } => (steps, result),
            PlanBody::Code { why } => return Err(Unlisted::NeedsEvaluator(why.clone())),
        };
        let values = call.values;
        let mut variables = values.clone();
        for step in steps {
            let mut filled = Filled(step.fields.iter().map(|(key, value)| (key.clone(), value.fill(values))).collect());
            filled.lift_options();
            let secrets = self.secrets_in(step, values, builder).and(&call.secrets);
            if matches!(step.action, StepAction::Message | StepAction::Verbose) {
                let message = secrets.redact(filled.text(&step.action.to_string()).trim_end());
                so_far.messages.push(url_password::hide(&message));
                continue;
            }
            let place = format!("{}, line {}", self.path.display(), step.line);
            let at_line = |unlisted: Unlisted| unlisted.within(&place);
            if step.action == StepAction::Plan {
                let returned =
                    self.add_inner_plan(step, &filled, PlanCall { secrets, ..call.clone() }, builder, so_far);
                variables.extend(step.name.clone().zip(Some(returned.map_err(at_line)?)));
                continue;
            }
            variables.extend(step.name.clone().zip(Some(StepSpec::results_of(so_far.planned.len()))));
            let mut next = self.step(step, &filled, call, builder).map_err(|problem| problem.within(&place))?;
            let targets = &step.fields["targets"];
            let others = step.fields.iter().filter(|(key, _)| *key != "targets").map(|(_, value)| value);
            next.targets = self.targets_of(targets, others, call).map_err(at_line)?;
            next.messages_before = std::mem::take(&mut so_far.messages);
            let object = next.step.spec().object;
            if secrets.redact(&object) != object {
                let number = so_far.planned.len() + 1;
                next.notes.push(format!(
                    "step {number} has a secret in its command, so ps on the node shows it; env_vars would not"
                ));
            }
            so_far.planned.push(PlannedStep { secrets, ..next });
        }
        let mut returns = result.as_ref().map(|result| result.fill(&variables)).unwrap_or_default();
        let secrets = self.parameters.secrets(values, &builder.paths.modules.secret_names).and(&call.secrets);
        secrets.with_url_passwords(&returns).redact_value(&mut returns);
        Ok(returns)
    }

    /// The inner plan's steps take the place of the `plan` step.
    fn add_inner_plan(
        &self,
        step: &WrittenStep,
        filled: &Filled,
        outer: PlanCall,
        builder: &StepBuilder,
        so_far: &mut StepsSoFar,
    ) -> Result<Value, Unlisted> {
        if outer.depth >= DEEPEST_PLAN || so_far.planned.len() > MOST_STEPS {
            return Err(Problem::usage(format!(
                "plans run plans more than {DEEPEST_PLAN} deep, or for more than {MOST_STEPS} steps"
            ))
            .into());
        }
        if filled.0.contains_key("catch_errors") {
            return Err(Unlisted::NeedsEvaluator(
                "catching the errors of a `plan` step needs Puppet's evaluator".into(),
            ));
        }
        let inner = builder.find_plan(&filled.text("plan"))?;
        if let PlanBody::Code { why } = inner.body {
            return Err(Unlisted::NeedsEvaluator(why));
        }
        let name = inner.targets_parameter().map_or("targets", |parameter| &parameter.name);
        let written = match step.fields.get("parameters") {
            Some(Template::Map(entries)) => entries.iter().map(|(key, value)| (key.as_str(), value)).collect(),
            other => other.map(|whole| ("", whole)).into_iter().collect::<Vec<_>>(),
        };
        let in_parameters = written.iter().find(|(key, _)| *key == name).map(|(_, value)| *value);
        let others = written.iter().filter(|(key, _)| *key != name).map(|(_, value)| *value);
        let nowhere = Template::Literal(Value::Null);
        let template = step.fields.get("targets").or(in_parameters).unwrap_or(&nowhere);
        let targets = self.targets_of(template, others, &outer)?;

        let mut given: ParameterValues = filled.typed("parameters", "a map")?;
        let has_selection = targets == StepTargets::Selection;
        if has_selection {
            given.remove(name);
        } else if let Some(value) = filled.0.get("targets") {
            given.insert(name.into(), value.clone());
        }
        let hide = |problem: Problem| Problem { cause: outer.secrets.redact(&problem.cause), ..problem };
        let values = inner.bind(given, has_selection).map_err(hide)?;
        let run_as = filled.run_as(&outer.run_as)?;
        let first = so_far.planned.len();
        let call =
            PlanCall { values: &values, has_selection, run_as, secrets: outer.secrets.clone(), depth: outer.depth + 1 };
        let returns = inner.add_steps(&call, builder, so_far)?;
        if let StepTargets::Own(_) = targets {
            for step in &mut so_far.planned[first..] {
                if let StepTargets::Parameter(words) = &step.targets {
                    step.targets = StepTargets::Own(words.clone());
                }
            }
        }
        Ok(returns)
    }

    /// The secret parameters that a step uses, other than in its variables.
    fn secrets_in(&self, step: &WrittenStep, values: &ParameterValues, builder: &StepBuilder) -> Secrets {
        let fields = step.fields.iter().filter(|(key, _)| *key != "env_vars");
        let names = fields.flat_map(|(_, template)| template.variables());
        let used = names.filter_map(|name| Some((name.to_owned(), values.get(name)?.clone()))).collect();
        self.parameters.secrets(&used, &builder.paths.modules.secret_names)
    }

    fn step(&self, step: &WrittenStep, filled: &Filled, call: &PlanCall, builder: &StepBuilder) -> Result<PlannedStep> {
        let secrets = self.parameters.secrets(call.values, &builder.paths.modules.secret_names).and(&call.secrets);
        let options = filled.options(&call.run_as, secrets)?;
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

    /// `others` are the step's other values.
    fn targets_of<'a>(
        &self,
        targets: &'a Template,
        others: impl Iterator<Item = &'a Template>,
        &PlanCall { values, has_selection, .. }: &PlanCall,
    ) -> Result<StepTargets, Unlisted> {
        let parameter = self.targets_parameter().map(|parameter| parameter.name.as_str());
        let is_parameter = matches!(targets, Template::Variable(name) if Some(name.as_str()) == parameter);
        let others = others.chain((!is_parameter).then_some(targets));
        let other_use = others.flat_map(Template::variables).find(|&name| Some(name) == parameter);
        if has_selection && let Some(name) = other_use {
            return Err(Unlisted::NeedsEvaluator(format!(
                "${name} holds the selection, so using it other than as a step's whole `targets` needs Puppet's evaluator"
            )));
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
