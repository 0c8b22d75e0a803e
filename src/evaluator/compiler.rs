//! Compiles catalogs from given facts, in evaluators that stay warm.

use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use tokio::sync::Semaphore;

use super::{Environment, Evaluator, Host, Launcher, LogLine, PuppetFault};
use crate::classify::{EncResult, NodeFacts};

/// Each takes about 200 MB with a large repository.
const MOST_EVALUATORS: usize = 8;

/// All that a compile is told of a node.
#[derive(Clone, Debug, Default, Serialize)]
pub struct NodeInput {
    pub name: String,
    #[serde(skip)]
    pub environment: String,
    pub facts: Value,
    pub trusted: Value,
    /// Whether Puppet's `strict` is `error`, as the node's own version has it by default.
    pub is_strict: Option<bool>,
    /// This and `parameters` come from an external classifier.
    classes: Map<String, Value>,
    parameters: Map<String, Value>,
}

impl NodeInput {
    pub fn new(node: NodeFacts, verdict: EncResult) -> Self {
        let environment = verdict.environment.as_deref().or(node.environment.as_str()).unwrap_or("production").into();
        let mut classes = verdict.class_parameters;
        for (class, _) in verdict.classes {
            classes.entry(class).or_insert(json!({}));
        }
        let mut trusted = node.trusted().as_object().cloned().unwrap_or_default();
        trusted.retain(|_, value| !value.is_null());
        Self {
            environment,
            is_strict: node.is_strict(),
            name: node.certname,
            facts: if node.facts.is_object() { node.facts } else { json!({}) },
            trusted: trusted.into(),
            classes,
            parameters: verdict.parameters,
        }
    }

    /// What every compile goes by, whatever the code reads.
    pub fn givens(&self) -> Value {
        json!([self.classes, self.parameters])
    }

    /// Says so if the node's Puppet is of another major version than `own`.
    pub fn version_note(&self, own: &str) -> Option<String> {
        let major = |version: &str| version.split('.').next().unwrap_or_default().to_owned();
        let theirs = major(self.facts["puppetversion"].as_str()?);
        (theirs != major(own)).then(|| format!("compiled with Puppet {own}, for Puppet {theirs}"))
    }
}

#[derive(Debug, Default, Deserialize)]
pub struct Compiled {
    /// As Puppet sends it to an agent, and with its exported resources.
    pub catalog: Value,
    pub log: Vec<LogLine>,
    /// The classes and defined types, such as `Class[Main]`.
    pub containers: Vec<String>,
    /// By type, the attributes that Puppet keeps in step on a node. The others only say how.
    pub properties: HashMap<String, Vec<String>>,
    /// Only a server can collect them, so the catalog lacks them.
    pub collects_exported: bool,
    pub puppet_version: String,
    /// What was decrypted or made `Sensitive` on the way.
    pub secrets: Vec<Value>,
}

#[derive(Deserialize)]
pub struct LookedUp {
    /// One value, or none if the key has none.
    pub value: Vec<Value>,
    /// As [`Compiled::secrets`].
    pub secrets: Vec<Value>,
}

pub struct Compiler {
    launcher: Launcher,
    working_dir: PathBuf,
    /// For `puppetdb_query`.
    host: Arc<dyn Host>,
    idle: Mutex<Vec<Evaluator>>,
    turns: Semaphore,
}

impl Compiler {
    pub fn new(launcher: Launcher, working_dir: &Path, host: Arc<dyn Host>) -> Self {
        let turns = Semaphore::new(Self::most_at_once());
        Self { launcher, working_dir: working_dir.into(), host, idle: Mutex::default(), turns }
    }

    /// Two that have no evaluator in common, and half the processors each.
    pub fn halves(self) -> [Self; 2] {
        std::array::from_fn(|_| Self {
            turns: Semaphore::new(Self::most_at_once().div_ceil(2)),
            ..Self::new(self.launcher.clone(), &self.working_dir, self.host.clone())
        })
    }

    pub fn most_at_once() -> usize {
        std::thread::available_parallelism().map_or(1, NonZeroUsize::get).min(MOST_EVALUATORS)
    }

    /// `class` is included after the main manifest.
    pub async fn compile(
        &self,
        environment: &Environment,
        node: &NodeInput,
        class: Option<&str>,
    ) -> Result<Compiled, PuppetFault> {
        self.call("compile", environment, node, json!({"include": class.map(|class| [class])})).await
    }

    /// As `puppet lookup --compile` does. `merge` is in Hiera's own form.
    pub async fn look_up(
        &self,
        environment: &Environment,
        node: &NodeInput,
        key: &str,
        merge: Value,
    ) -> Result<LookedUp, PuppetFault> {
        self.call("lookup", environment, node, json!({"key": key, "merge": merge})).await
    }

    pub async fn call<T: DeserializeOwned>(
        &self,
        name: &'static str,
        environment: &Environment,
        node: &NodeInput,
        mut with: Value,
    ) -> Result<T, PuppetFault> {
        with["environment"] = environment.to_json(&node.environment);
        with["node"] = json!(node);
        let _turn = self.turns.acquire().await;
        let idle = self.idle.lock().unwrap_or_else(PoisonError::into_inner).pop();
        let evaluator = idle.map_or_else(|| self.launcher.start(&self.working_dir), Ok)?;
        let answer = evaluator.call(name, with, &*self.host).await;
        if evaluator.is_alive() {
            self.idle.lock().unwrap_or_else(PoisonError::into_inner).push(evaluator);
        }
        answer.map_err(|fault| fault.within(environment))
    }
}
