//! The `_plugin` references of an inventory.
//!
//! Reading the inventory never waits for a plugin. It notes in [`PluginAnswers`] which references it came to, and is
//! done again once they are answered. So a plugin runs only if its value is needed.

mod puppetdb;
mod terraform;

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use async_trait::async_trait;
use futures::future::{BoxFuture, join_all};
use indexmap::IndexMap;
use serde_json::{Map, Value};

use crate::bolt::env_var;
use crate::bolt::project::BoltProject;
use crate::problem::{Problem, Result};
use crate::text::file;
use crate::yaml;

/// Of references within references, so that a file that names itself is refused.
pub const DEEPEST_REFERENCE: usize = 10;

/// What plugins need from beyond Bolt's files.
#[async_trait]
pub trait PluginHost: Sync {
    /// The active nodes that a PQL query picks.
    async fn certnames(&self, query: &str) -> Result<Vec<String>>;

    /// One fact of those nodes, by certname.
    async fn fact(&self, query: &str, path: &[&str]) -> Result<HashMap<String, Value>>;

    /// Runs a task on this machine, and gives the `value` of its result.
    async fn task_value(&self, name: &str, parameters: Map<String, Value>) -> Result<Value>;

    fn has_task(&self, name: &str) -> bool;

    /// The output of `terraform state pull` in this folder.
    async fn pull_state(&self, folder: &Path) -> Result<String>;

    async fn prompt(&self, message: &str) -> Result<String>;
}

#[derive(Default)]
pub struct PluginAnswers {
    /// By the reference's JSON text.
    known: HashMap<String, Result<Value>>,
    wanted: Mutex<IndexMap<String, Value>>,
}

pub fn name_of(value: &Value) -> Option<&Value> {
    value.get("_plugin")
}

pub fn too_deep() -> Problem {
    Problem::usage(format!("plugins refer to plugins more than {DEEPEST_REFERENCE} times over"))
        .next("Look for a file that names itself.")
}

impl PluginAnswers {
    /// What a reference stands for, or any other value itself. A reference that is new fails, and is noted.
    pub fn follow<'a>(&'a self, mut value: &'a Value) -> Result<&'a Value> {
        for _ in 0..DEEPEST_REFERENCE {
            if name_of(value).is_none() {
                return Ok(value);
            }
            let key = value.to_string();
            let Some(answer) = self.known.get(&key) else {
                self.wanted.lock().unwrap_or_else(PoisonError::into_inner).insert(key, value.clone());
                return Err(Problem::failed("a plugin has not been asked yet"));
            };
            value = answer.as_ref().map_err(Clone::clone)?;
        }
        Err(too_deep())
    }

    /// As [`follow`](Self::follow), at every depth.
    pub fn fill(&self, value: &Value) -> Result<Value> {
        self.fill_within(value, 0)
    }

    fn fill_within(&self, value: &Value, references: usize) -> Result<Value> {
        let references = references + usize::from(name_of(value).is_some());
        if references > DEEPEST_REFERENCE {
            return Err(too_deep());
        }
        let fill = |item| self.fill_within(item, references);
        match self.follow(value)? {
            Value::Array(items) => items.iter().map(fill).collect(),
            Value::Object(entries) => entries.iter().map(|(key, item)| Ok((key.clone(), fill(item)?))).collect(),
            other => Ok(other.clone()),
        }
    }

    /// Asks the plugins that were noted. False if there were none.
    pub async fn settle(&mut self, project: &BoltProject, host: &dyn PluginHost) -> bool {
        let wanted = std::mem::take(self.wanted.get_mut().unwrap_or_else(PoisonError::into_inner));
        let answers = join_all(wanted.values().map(|reference| ask(reference, project, host))).await;
        let is_any = !wanted.is_empty();
        self.known.extend(wanted.into_keys().zip(answers));
        is_any
    }
}

/// The references among a plugin's own options come first.
fn ask<'a>(value: &'a Value, project: &'a BoltProject, host: &'a dyn PluginHost) -> BoxFuture<'a, Result<Value>> {
    Box::pin(async move {
        let mut filled = value.clone();
        let children: Vec<&mut Value> = match &mut filled {
            Value::Array(items) => items.iter_mut().collect(),
            Value::Object(entries) => entries.values_mut().collect(),
            _ => Vec::new(),
        };
        for child in children {
            *child = ask(child, project, host).await?;
        }
        match name_of(&filled) {
            Some(name) => call(name.as_str().unwrap_or_default(), &filled, project, host).await,
            None => Ok(filled),
        }
    })
}

async fn call(name: &str, options: &Value, project: &BoltProject, host: &dyn PluginHost) -> Result<Value> {
    let text =
        |key: &str| options[key].as_str().ok_or_else(|| Problem::usage(format!("the {name} plugin needs `{key}`")));
    match name {
        "env_var" => env_var::value(options),
        "puppetdb" => puppetdb::targets(options, host).await,
        "terraform" => terraform::targets(options, project, host).await,
        "prompt" => host.prompt(text("message")?).await.map(Value::from),
        "yaml" => {
            let path = project.path_for_plugin(text("filepath")?);
            Ok(yaml::parse(&file::read(&path)?, &path.display().to_string())?.to_json())
        }
        "task" => host.task_value(text("task")?, options["parameters"].as_object().cloned().unwrap_or_default()).await,
        module => {
            let task = format!("{module}::resolve_reference");
            if !host.has_task(&task) {
                return Err(Problem::usage(format!("the plugin \"{module}\" is not supported"))
                    .next(format!("Install the module that has the task {task}, or write the value itself.")));
            }
            let configured = project.setting::<Value>("plugins")?.unwrap_or_default();
            let own = options.as_object().into_iter().flatten().filter(|(key, _)| !key.starts_with('_'));
            let mut parameters = Map::new();
            for (key, value) in configured[module].as_object().into_iter().flatten().chain(own) {
                parameters.insert(key.clone(), ask(value, project, host).await?);
            }
            parameters.insert("_boltdir".into(), project.path("").display().to_string().into());
            host.task_value(&task, parameters).await
        }
    }
}

/// For a value that a node or a cloud wrote, which must not have a plugin read our environment.
fn names_a_plugin(value: &Value) -> bool {
    match value {
        Value::Object(entries) => entries.contains_key("_plugin") || entries.values().any(names_a_plugin),
        Value::Array(items) => items.iter().any(names_a_plugin),
        _ => false,
    }
}

/// A `target_mapping`, with each text replaced by what it looks up. What is missing is null.
fn fill_mapping(mapping: &Value, look_up: &impl Fn(&str) -> Option<Value>) -> Value {
    let fill = |item| fill_mapping(item, look_up);
    match mapping {
        Value::String(path) => look_up(path).unwrap_or_default(),
        Value::Array(items) => items.iter().map(fill).filter(|item| !item.is_null()).collect(),
        Value::Object(entries) => entries.iter().map(|(key, item)| (key.as_str(), fill(item))).collect(),
        other => other.clone(),
    }
}
