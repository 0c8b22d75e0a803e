//! Settles by a real compile what the fast resolver calls unknown.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use serde_json::{Value, json};

use super::Session;
use crate::bolt::secrets::Secrets;
use crate::classify::{Classifier, Merge, NodeToClassify, normal_name};
use crate::evaluator::{Compiler, Environment, NodeInput};
use crate::problem::{Problem, Result};

pub struct RepoCompiler {
    session: Session,
    classifier: Arc<Classifier>,
    compiler: Compiler,
    /// By the root of the checkout or of a branch.
    environments: Mutex<HashMap<PathBuf, Arc<Environment>>>,
}

impl Session {
    pub fn repo_compiler(&self, classifier: Arc<Classifier>) -> Result<RepoCompiler> {
        let evaluation = self.evaluation()?;
        let compiler = Compiler::new(evaluation.launcher, classifier.repo.root(), evaluation.host);
        Ok(RepoCompiler { session: self.clone(), classifier, compiler, environments: Mutex::default() })
    }
}

impl RepoCompiler {
    /// Its secrets are masked as the fast resolver's are, and so is whatever EYAML has decrypted.
    pub async fn look_up(&self, certname: &str, key: &str, merge: Option<&Merge>) -> Result<Option<Value>> {
        let (environment, node) = self.inputs(certname).await?;
        let merge = merge.map(|merge| {
            let mut options = json!({"strategy": merge.strategy.to_string()});
            let more = [
                ("knockout_prefix", json!(merge.knockout_prefix)),
                ("sort_merged_arrays", json!(merge.sort_merged_arrays.then_some(true))),
                ("merge_hash_arrays", json!(merge.merge_hash_arrays.then_some(true))),
            ];
            for (name, value) in more.into_iter().filter(|(_, value)| !value.is_null()) {
                options[name] = value;
            }
            options
        });
        let found = self.compiler.look_up(&environment, &node, key, json!(merge)).await.map_err(Problem::failed)?;
        Ok(found.value.into_iter().next().map(|mut value| {
            if self.classifier.secrets.is_some() {
                found.secrets.iter().collect::<Secrets>().redact_value(&mut value);
            }
            self.classifier.masked(key, value)
        }))
    }

    /// Those of its compiled catalog, sorted.
    pub async fn classes(&self, certname: &str) -> Result<Vec<Arc<str>>> {
        let (environment, node) = self.inputs(certname).await?;
        let compiled = self.compiler.compile(&environment, &node, None).await.map_err(Problem::failed)?;
        let titles = compiled.containers.iter().filter_map(|name| name.strip_prefix("Class[")?.strip_suffix(']'));
        let mut classes: Vec<Arc<str>> =
            titles.map(normal_name).filter(|class| class != "main" && class != "settings").map(Into::into).collect();
        classes.sort();
        Ok(classes)
    }

    async fn inputs(&self, certname: &str) -> Result<(Arc<Environment>, NodeInput)> {
        let subject = self.classifier.subject(&*self.session.source_for_code().await?, certname).await?;
        let repo = self.classifier.repo_for(&subject)?;
        let mut environments = self.environments.lock().unwrap_or_else(PoisonError::into_inner);
        if !environments.contains_key(repo.root()) {
            let environment = Environment::of_checkout(&repo.checkout, &self.classifier.settings)?;
            environments.insert(repo.root().into(), environment.into());
        }
        let NodeToClassify { node, verdict } = subject;
        Ok((environments[repo.root()].clone(), NodeInput::new(node, verdict)))
    }
}
