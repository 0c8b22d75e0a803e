//! What an evaluated plan asks for, such as `run_command`, as a step for each of its targets.

use std::sync::Arc;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::ExecOptions;
use super::builder::StepBuilder;
use super::command::CommandStep;
use super::files::UploadStep;
use super::puppet::{ApplyBlock, FactsStep, Plugins, PuppetStep};
use crate::bolt::parameters::ParameterValues;
use crate::bolt::plan::template::as_text;
use crate::bolt::secrets::Secrets;
use crate::bolt::task::Builtin;
use crate::evaluator::Evaluator;
use crate::problem::{Problem, Result};
use crate::run::Step;
use crate::transport::RunAs;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ActionKind {
    Command,
    Script,
    Task,
    Upload,
    Download,
    WriteFile,
    WaitUntilAvailable,
    ApplyPrep,
    Apply,
}

#[derive(Deserialize)]
pub struct Action {
    pub action: ActionKind,
    pub object: Option<String>,
    pub nodes: Vec<ActionNode>,
    /// Those that start with `_` are for pupdeck, and the rest for a task.
    options: ParameterValues,
    /// What comes before the targets in the function's call.
    #[serde(default)]
    arguments: Vec<String>,
    /// The evaluator's number for an `apply` block.
    #[serde(default)]
    block: usize,
}

#[derive(Deserialize)]
pub struct ActionNode {
    pub name: String,
    pub features: Vec<String>,
    /// `apply_prep` has gathered them.
    has_facts: bool,
    /// From the block of `run_task_with`.
    options: Option<Value>,
    /// The target's own hook for installing Puppet, or null.
    install_hook: Value,
}

/// What all the actions of one plan share.
pub struct ActionContext<'a> {
    pub builder: &'a StepBuilder,
    pub evaluator: &'a Evaluator,
    pub plugins: &'a Plugins,
    pub secrets: Secrets,
}

impl Action {
    /// In the order of its nodes. It reads and copies local files, so it blocks.
    /// As in Bolt, a fault in one node's own parameters fails only that node.
    pub fn steps(&self, context: &ActionContext) -> Result<Vec<Result<Arc<dyn Step>>>> {
        let mut steps: Vec<Result<Arc<dyn Step>>> = Vec::new();
        for (index, node) in self.nodes.iter().enumerate() {
            let is_as_before = index > 0 && self.nodes[index - 1].gets_the_same_step_as(node);
            let step = if is_as_before { steps[index - 1].clone() } else { self.step(node, context) };
            steps.push(if node.options.is_some() { step } else { Ok(step?) });
        }
        Ok(steps)
    }

    fn step(&self, node: &ActionNode, context: &ActionContext) -> Result<Arc<dyn Step>> {
        let builder = context.builder;
        let options = self.exec_options(&context.secrets)?;
        let object = self.object.as_deref().unwrap_or_default();
        let argument = |index: usize| self.arguments.get(index).map_or("", String::as_str);
        Ok(match self.action {
            ActionKind::Command => Arc::new(CommandStep::new(object.trim_end(), options)?),
            ActionKind::Script => {
                let arguments: Vec<Value> = self.option("arguments", "a list")?;
                builder.script(object, arguments.iter().map(as_text).collect(), options)?
            }
            ActionKind::Task => {
                let mut given = match &node.options {
                    None => self.options.clone(),
                    Some(Value::Object(own)) => own.clone(),
                    Some(_) => return Err(Problem::usage("the block of run_task_with must give a hash")),
                };
                given.retain(|name, _| !name.starts_with('_'));
                builder.task(&builder.find_task(object)?, given, self.option("_noop", "true or false")?, options)?
            }
            ActionKind::Upload => builder.upload(object, argument(1), options)?,
            ActionKind::Download => builder.download_in_project(object, argument(1), options)?,
            ActionKind::WriteFile => Arc::new(UploadStep::of_text(argument(0), object, options)?),
            ActionKind::WaitUntilAvailable => {
                let seconds = |key, usual| {
                    Ok::<_, Problem>(
                        self.option::<Option<f64>>(key, "a number")?.unwrap_or(usual).ceil().max(1.0) as u64
                    )
                };
                let given =
                    json!({"timeout": seconds("wait_time", 120.0)?, "interval": seconds("retry_interval", 1.0)?});
                let task = builder.find_task(&Builtin::Wait.to_string())?;
                builder.task(&task, given.as_object().cloned().unwrap_or_default(), false, options)?
            }
            ActionKind::ApplyPrep => {
                let install = install_step(&node.install_hook, builder, options.clone());
                Arc::new(FactsStep::new(self.plugins(context)?, install, &builder.settings.puppet, options))
            }
            ActionKind::Apply => {
                let evaluator = context.evaluator.clone();
                let block =
                    ApplyBlock { evaluator, number: self.block, has_facts: node.has_facts, shown: object.into() };
                let is_noop = self.option("_noop", "true or false")?;
                Arc::new(PuppetStep::of_block(block, is_noop, self.plugins(context)?, builder, options)?)
            }
        })
    }

    fn plugins(&self, context: &ActionContext) -> Result<Plugins> {
        Ok(match self.options.get("_required_modules") {
            None | Some(Value::Null) => context.plugins.clone(),
            Some(Value::String(name)) => context.plugins.only(vec![name.clone()]),
            Some(_) => context.plugins.only(self.option("_required_modules", "a list of names")?),
        })
    }

    fn exec_options(&self, secrets: &Secrets) -> Result<ExecOptions> {
        let run_as = self.option::<Option<String>>("_run_as", "a user's name")?.map_or(RunAs::Target, RunAs::User);
        let secrets = secrets.clone().with_url_passwords(&json!([self.object, self.options]));
        let options = ExecOptions { run_as, secrets, is_read_by_plan: true, ..ExecOptions::default() };
        Ok(options.with_env(&self.option("_env_vars", "a hash")?))
    }

    /// The value is not repeated in the message, since it may be sensitive.
    fn option<T: DeserializeOwned + Default>(&self, key: &str, expected: &str) -> Result<T> {
        let value = self.options.get(key).filter(|value| !value.is_null());
        value
            .map_or(Ok(T::default()), T::deserialize)
            .map_err(|_| Problem::usage(format!("`{key}` must be {expected}")))
    }
}

impl ActionNode {
    fn gets_the_same_step_as(&self, other: &Self) -> bool {
        (self.has_facts, &self.options, &self.install_hook) == (other.has_facts, &other.options, &other.install_hook)
    }
}

/// Puppet is installed only in a way that somebody has asked for. A fault matters only to a node that lacks it.
fn install_step(own_hook: &Value, builder: &StepBuilder, options: ExecOptions) -> Option<Result<Arc<dyn Step>>> {
    let by_setting = builder.settings.puppet.install_task.as_ref().map(|task| json!({"plugin": "task", "task": task}));
    let hooks = [own_hook, &builder.install_hook].into_iter().chain(&by_setting);
    let mut hook = hooks.filter_map(Value::as_object).next()?.clone();
    let text = |value: Option<Value>| value.as_ref().map(as_text).unwrap_or_default();
    let run_as = hook.remove("_run_as").map_or(options.run_as.clone(), |user| RunAs::User(as_text(&user)));
    let (name, parameters) = match text(hook.remove("plugin")).as_str() {
        "task" => {
            (text(hook.remove("task")), hook.get("parameters").and_then(Value::as_object).cloned().unwrap_or_default())
        }
        module => (format!("{module}::install"), hook),
    };
    Some(
        builder
            .find_task(&name)
            .and_then(|task| builder.task(&task, parameters, false, ExecOptions { run_as, ..options })),
    )
}
