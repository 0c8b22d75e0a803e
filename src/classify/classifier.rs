//! A control repository, joined with the settings that say how it classifies.

use std::sync::Arc;

use regex::RegexSet;
use serde_json::Value;

use super::external::{EncResult, EncResults, ExternalClassifier};
use super::hiera::{Resolver, secrets};
use super::repo::{Module, is_class_name};
use super::trace::{Goal, Tracer};
use super::variables::{NodeFacts, VariableValue, Variables};
use super::{Branches, ControlRepo, LookupAnswer, Merge};
use crate::config::classify::{ClassifyMethod, ClassifySettings, Strategy};
use crate::pql::{self, Entity, Expr, Query};
use crate::problem::{Problem, Result, ResultExt};
use crate::source::Source;

pub struct Classifier {
    pub repo: Arc<ControlRepo>,
    /// Set where each environment is a branch.
    pub branches: Option<Branches>,
    pub settings: ClassifySettings,
    pub role_fact: Option<pql::Path>,
    /// The names whose values are hidden, unless secrets are shown.
    pub secrets: Option<RegexSet>,
    pub external: Option<ExternalClassifier>,
}

/// All that is known of a node from outside the repository.
pub struct NodeToClassify {
    pub node: NodeFacts,
    pub verdict: EncResult,
}

impl Classifier {
    pub async fn subject(&self, source: &dyn Source, certname: &str) -> Result<NodeToClassify> {
        self.subject_with(source, certname, &EncResults::default()).await
    }

    pub async fn subject_with(
        &self,
        source: &dyn Source,
        certname: &str,
        known: &EncResults,
    ) -> Result<NodeToClassify> {
        let columns = ["certname", "environment", "facts", "trusted"];
        let query = Query::of(Entity::Inventory).select(columns).and(Expr::equals("certname", certname));
        let node: NodeFacts = source.rows(&query).await?.pop().ok_or_else(|| {
            Problem::failed(format!("{} has no facts for an active node named {certname}", source.origin()))
                .next("Give its whole certname, as `pupdeck nodes` prints it.")
        })?;
        Ok(NodeToClassify { verdict: self.verdict(certname, known).await?, node })
    }

    pub async fn verdict(&self, certname: &str, known: &EncResults) -> Result<EncResult> {
        match self.external.as_ref().filter(|_| self.settings.uses(ClassifyMethod::External)) {
            Some(external) => external.ask(certname, known).await,
            None => Ok(EncResult::default()),
        }
    }

    /// Runs work that reads files, or takes long, off the async threads.
    pub async fn work<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let classifier = self.clone();
        tokio::task::spawn_blocking(move || work(&classifier)).await.or_failed("cannot read the control repository")?
    }

    /// `merge` overrides `lookup_options`.
    pub fn lookup(&self, subject: &NodeToClassify, key: &str, merge: Option<&Merge>) -> Result<LookupAnswer> {
        let repo = self.repo_for(subject)?;
        let mut answer =
            Resolver::new(&repo, &self.variables(&repo, subject)?).lookup(key, merge, self.secrets.as_ref())?;
        answer.remarks.notes.extend(repo.remark.clone());
        let reaches_module = answer.value.is_none() || answer.merge.strategy != Strategy::First;
        if let Some((module, _)) = key.split_once("::")
            && reaches_module
            && self.may_be_outside_checkout(&repo, module)
        {
            let note = format!("the module {module} is not in the checkout; a copy elsewhere may hold data of its own");
            answer.remarks.notes.insert(note);
        }
        Ok(answer)
    }

    fn may_be_outside_checkout(&self, repo: &ControlRepo, module: &str) -> bool {
        is_class_name(module)
            && !self.settings.is_site_class(module)
            && !repo.checkout.node_module_folders.is_empty()
            && matches!(repo.module(module), Ok(Module::Absent))
    }

    /// Every key in the node's data files, by name.
    pub fn lookup_all(&self, subject: &NodeToClassify) -> Result<Vec<(String, Result<LookupAnswer>)>> {
        let repo = self.repo_for(subject)?;
        let variables = self.variables(&repo, subject)?;
        let resolver = Resolver::new(&repo, &variables);
        let look_up = |name: String| {
            let key = if name.contains('.') { format!("\"{name}\"") } else { name.clone() };
            (name, resolver.lookup(&key, None, self.secrets.as_ref()))
        };
        Ok(resolver.keys()?.into_iter().map(look_up).collect())
    }

    /// The data files in the node's hierarchy, outside modules. `None` if it may have others.
    pub fn data_files_of(&self, subject: &NodeToClassify) -> Result<Option<Vec<Arc<str>>>> {
        let repo = self.repo_for(subject)?;
        let variables = self.variables(&repo, subject)?;
        let resolver = Resolver::new(&repo, &variables);
        // No file has this key, so every level is consulted.
        let is_certain = resolver.lookup("pupdeck_no_such_key", None, None)?.remarks.unknown.is_empty();
        is_certain.then(|| resolver.files([])).transpose()
    }

    /// The checkout, or the branch of the node's environment.
    pub fn repo_for(&self, NodeToClassify { node, verdict }: &NodeToClassify) -> Result<Arc<ControlRepo>> {
        match self.branches.as_ref().zip(verdict.environment.as_deref().or(node.environment.as_str())) {
            Some((branches, environment)) => branches.repo_of(environment, &self.settings),
            None => Ok(self.repo.clone()),
        }
    }

    /// Those that are given, and then what the main manifests and the node's block assign.
    fn variables<'a>(&'a self, repo: &'a ControlRepo, subject: &'a NodeToClassify) -> Result<Variables<'a>> {
        let mut tracer = Tracer::new(self, repo, self.given_variables(subject), Goal::Variables);
        tracer.run_site()?;
        Ok(tracer.variables)
    }

    /// Facts, and the external classifier's parameters.
    pub(super) fn given_variables<'a>(&self, NodeToClassify { node, verdict }: &'a NodeToClassify) -> Variables<'a> {
        let mut variables = Variables::of(node);
        variables.may_lack_parameters = verdict.withheld.is_some();
        for (name, value) in &verdict.parameters {
            variables.assign(name, self.hidden(name, value.clone()));
        }
        if let Some(environment) = &verdict.environment {
            variables.assign("environment", VariableValue::Known(environment.as_str().into()));
        }
        variables
    }

    /// For a value that Puppet has looked up.
    pub fn masked(&self, key: &str, mut value: Value) -> Value {
        if let Some(names) = &self.secrets {
            secrets::hide(&mut value, names.is_match(key), names);
        }
        value
    }

    pub(super) fn hidden(&self, name: &str, mut value: Value) -> VariableValue {
        if let Some(names) = &self.secrets {
            secrets::hide(&mut value, names.is_match(name), names);
        }
        VariableValue::Known(value)
    }
}
