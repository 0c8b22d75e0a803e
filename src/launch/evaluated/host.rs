//! Answers a running plan: its targets, its actions, its messages and its questions.

use std::sync::{Arc, PoisonError};

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use tokio::sync::Mutex;

use super::consent::ConfirmedNodes;
use super::{PlanFiles, PlanProgram, local};
use crate::bolt::plan::template::as_text;
use crate::bolt::secrets::Secrets;
use crate::evaluator::{Evaluator, Host, LogLine, PuppetFault, installed_modules};
use crate::jobs::action::{Action, ActionContext, ActionKind, ActionNode};
use crate::jobs::puppet::Plugins;
use crate::launch::blocking;
use crate::launch::targets::PlanTargets;
use crate::problem::{Problem, Result, ResultExt};
use crate::run::{PlanAction, PlanRunner, Step, StepSpec};
use crate::text::url_password;
use crate::transport::Target;

pub struct PlanHost<'a> {
    pub evaluator: Evaluator,
    program: &'a PlanProgram,
    runner: &'a PlanRunner,
    /// Held for the length of a question, so that only one is asked at a time.
    nodes: Mutex<(PlanTargets<'a>, ConfirmedNodes)>,
    plugins: Plugins,
    secrets: std::sync::Mutex<Secrets>,
}

#[derive(Deserialize)]
struct Question {
    question: String,
    default: Option<String>,
    #[serde(default)]
    sensitive: bool,
    #[serde(default)]
    choices: Map<String, Value>,
}

impl<'a> PlanHost<'a> {
    pub async fn new(program: &'a PlanProgram, runner: &'a PlanRunner, evaluator: Evaluator) -> Result<Self> {
        let confirmed = runner.first_targets();
        let targets =
            PlanTargets::new(&program.session, &runner.job().login, confirmed, program.selected.clone()).await?;
        let confirmed = ConfirmedNodes::new(confirmed, targets.allowed_by(&program.allowed_words)?);
        let checked = &program.checked;
        let modules = &checked.builder.paths.modules;
        let secrets = checked.plan.parameters.secrets(&checked.values, &modules.secret_names);
        Ok(Self {
            secrets: secrets.with_url_passwords(&json!(checked.values)).into(),
            plugins: Plugins::of(modules.clone().and(installed_modules())),
            nodes: Mutex::new((targets, confirmed)),
            evaluator,
            program,
            runner,
        })
    }

    pub fn secrets(&self) -> Secrets {
        self.secrets.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    fn hidden(&self, text: &str) -> String {
        url_password::hide(&self.secrets().redact(text))
    }

    async fn act(&self, action: Action) -> Result<Value, PuppetFault> {
        if let (ActionKind::Task, Some(task)) = (action.action, &action.object) {
            let found = self.program.checked.builder.find_task(task);
            found.map_err(|problem| PuppetFault { kind: "bolt/unknown-task".into(), ..problem.into() })?;
        }
        let (builder, evaluator) = (self.program.checked.builder.clone(), self.evaluator.clone());
        let (plugins, secrets) = (self.plugins.clone(), self.secrets());
        let (action, steps) = blocking(move || {
            let steps = action.steps(&ActionContext {
                builder: &builder,
                evaluator: &evaluator,
                plugins: &plugins,
                secrets,
            })?;
            Ok((action, steps))
        })
        .await
        .map_err(PuppetFault::mistake)?;
        let ready: Vec<_> =
            action.nodes.iter().zip(&steps).filter_map(|(node, step)| Some((node, step.clone().ok()?))).collect();
        let mut values = self.carry_out(ready).await?.into_iter();
        let value = |(node, step): (&ActionNode, Result<_>)| match step {
            Ok(_) => values.next().into(),
            Err(problem) => {
                let message = self.hidden(&problem.cause);
                self.runner.say(&format!("error: {}: {message}", node.name));
                json!({"_error": PuppetFault::new("puppetlabs.tasks/exception-error", message)})
            }
        };
        Ok(action.nodes.iter().zip(steps).map(value).collect::<Value>())
    }

    async fn carry_out(&self, steps: Vec<(&ActionNode, Arc<dyn Step>)>) -> Result<Vec<Map<String, Value>>> {
        let Some((_, first)) = steps.first() else { return Ok(Vec::new()) };
        let spec = self.public_spec(first);
        let mut nodes = self.nodes.lock().await;
        let (known, confirmed) = &mut *nodes;
        let mut targets: Vec<Target> = Vec::new();
        for (node, _) in &steps {
            let mut target = known.get(&node.name)?;
            target.login.features = Some(node.features.clone()).filter(|features| !features.is_empty());
            targets.push(target);
        }
        if let Err(refusal) = confirmed.admit(&mut targets, &spec, known, self.program, self.runner).await {
            return self.runner.halt(self.hidden(&refusal.cause)).await;
        }
        drop(nodes);
        let steps = targets.into_iter().zip(steps).map(|(target, (_, step))| (target, step)).collect();
        Ok(self.runner.act(PlanAction { spec, steps }).await)
    }

    fn public_spec(&self, step: &Arc<dyn Step>) -> StepSpec {
        let mut spec = step.spec();
        spec.object = self.hidden(&spec.object);
        if let Some(destination) = spec.recipe["destination"].as_str() {
            spec.recipe["destination"] = self.hidden(destination).into();
        }
        spec
    }

    /// Each gives the targets that it is about.
    async fn about_targets(&self, name: &str, with: &Value) -> Result<Value> {
        let (known, _) = &mut *self.nodes.lock().await;
        let names = match name {
            "targets" => known.find(&as_text(with)).await?,
            "define_target" => vec![known.define(with).await?],
            "set_config" => {
                let path = with[1].as_array().into_iter().flatten().map(as_text).filter(|key| !key.is_empty());
                let config = path.rev().fold(with[2].clone(), |inner, key| json!({key: inner}));
                let name = as_text(&with[0]);
                let configure = |inventory: &mut crate::bolt::inventory::Inventory, target: &_| {
                    inventory.configure(target, config.clone());
                    Ok(())
                };
                known.change(&name, configure).await?;
                vec![name]
            }
            _ => {
                let (names, group): (Vec<String>, String) = read(with.clone())?;
                for target in &names {
                    match name {
                        "add_to_group" => {
                            known.change(target, |inventory, it| inventory.add_to_group(it, &group)).await?
                        }
                        _ => known.change(target, |inventory, it| inventory.remove_from_group(it, &group)).await?,
                    }
                }
                names
            }
        };
        known.describe(&names).await
    }

    fn say(&self, function: &str, message: &Value) {
        let text = message.as_str().map_or_else(|| format!("{message:#}"), Into::into);
        match function {
            "log::debug" | "log::trace" => {}
            "log::warn" => self.runner.say(&self.hidden(&format!("warning: {text}"))),
            "log::error" | "log::fatal" => self.runner.say(&self.hidden(&format!("error: {text}"))),
            _ => self.runner.say(&self.hidden(&text)),
        }
    }

    /// With nobody to ask, the default is the answer. An operator who declines halts the run.
    async fn ask(&self, Question { question, default, sensitive, choices }: Question) -> Result<String> {
        let prompter = self.runner.prompter();
        if !prompter.is_interactive() {
            return default.ok_or_else(|| Problem::usage(format!("there is no terminal to ask on: {question}")));
        }
        let _only_question = self.nodes.lock().await;
        let menu: String = choices.iter().map(|(key, choice)| format!("({key}) {}\n", as_text(choice))).collect();
        let usual = default.as_ref().filter(|_| !sensitive).map(|default| format!(" [{default}]")).unwrap_or_default();
        let text = self.hidden(&format!("{menu}{question}{usual}"));
        loop {
            let answer = match sensitive {
                true => prompter.secret(&text).await.map(|secret| secret.expose().to_owned()),
                false => prompter.line(&text).await,
            };
            let Some(answer) = answer else {
                return self.runner.halt("the plan's question was not answered".into()).await;
            };
            let answer = default.clone().filter(|_| answer.is_empty()).unwrap_or(answer);
            if choices.is_empty() || choices.contains_key(&answer) {
                return Ok(answer);
            }
        }
    }
}

fn read<T: serde::de::DeserializeOwned>(with: Value) -> Result<T> {
    serde_json::from_value(with).or_usage("its arguments")
}

#[async_trait]
impl Host for PlanHost<'_> {
    async fn answer(&self, name: &str, with: Value) -> Result<Value, PuppetFault> {
        let checked = &self.program.checked;
        Ok(match name {
            "act" => self.act(read(with)?).await?,
            "plan" => PlanFiles { first: &checked.plan, builder: &checked.builder }.answer(name, with).await?,
            "targets" | "define_target" | "set_config" | "add_to_group" | "remove_from_group" => {
                self.about_targets(name, &with).await?
            }
            "resolve_references" => self.nodes.lock().await.0.resolve_references(&with[0]).await?,
            "say" => {
                self.say(&as_text(&with[0]), &with[1]);
                Value::Null
            }
            "prompt" => self.ask(read(with)?).await?.into(),
            "puppetdb_query" | "puppetdb_fact" => self.program.session.answer(name, with).await?,
            _ => local::answer(name, &with, &checked.builder.paths).await?,
        })
    }

    fn hide(&self, values: &[Value]) {
        let mut secrets = self.secrets.lock().unwrap_or_else(PoisonError::into_inner);
        *secrets = values.iter().fold(std::mem::take(&mut *secrets), Secrets::with_telling);
    }

    fn log(&self, LogLine { level, text }: LogLine) {
        self.runner.say(&self.hidden(&format!("{level}: {text}")));
    }
}
