//! Decides which nodes to compile, and gives every node of the scope its outcome.

mod outcome;
mod tally;

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use regex::RegexSet;

use self::outcome::{Comparison, NodeOutcome, Outcome};
use self::tally::Tally;
use super::candidates::Candidates;
use super::hiera_changes::HieraChanges;
use super::inputs::{InputValues, Inputs};
use super::reach::Reach;
use super::{Catalogs, Expectation, Impact, Revisions};
use crate::classify::{EncResults, ExternalClassifier, NodeFacts};
use crate::evaluator::{Compiler, NodeInput};
use crate::pql::{Entity, Query, Scope};
use crate::problem::{Result, ResultExt};
use crate::source::Source;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Coverage {
    /// As few nodes are compiled as will do.
    Inferred,
    All,
}

pub struct Preview {
    pub revisions: Revisions,
    /// Or why nothing can be compiled on this machine.
    pub catalogs: Result<Arc<dyn Catalogs>>,
    pub source: Arc<dyn Source>,
    pub scope: Scope,
    pub classifier: Option<Arc<ExternalClassifier>>,
    pub coverage: Coverage,
    /// The names whose values are hidden, unless secrets are shown.
    pub secret_names: Option<RegexSet>,
    pub notes: Vec<String>,
}

/// A node to compile.
enum Trial {
    /// Others that agree with it will share its outcome.
    Model(usize),
    /// One of those, as a check of the others.
    Check {
        node: usize,
        model: Arc<Outcome>,
        others: Vec<usize>,
    },
    Alone(usize),
}

struct Compiling<'a> {
    comparison: Comparison<'a>,
    candidates: &'a Candidates,
    values: InputValues,
    /// Their like may yet be compiled.
    waiting: BTreeSet<usize>,
    /// They have to be compiled themselves.
    alone: Vec<usize>,
}

impl Preview {
    /// It reads files and computes at length, so it has a thread of its own. `progress` gets each state on the way.
    pub async fn run(self, progress: impl Fn(Impact) + Send + 'static) -> Result<(Impact, Expectation)> {
        let runtime = tokio::runtime::Handle::current();
        let (_wanted, unwanted) = tokio::sync::oneshot::channel::<()>();
        let work = move || {
            runtime.block_on(async {
                tokio::select! {
                    biased;
                    _ = unwanted => Err(crate::problem::Problem::failed("the preview was left")),
                    result = self.work(&progress) => result,
                }
            })
        };
        tokio::task::spawn_blocking(work).await.or_failed("cannot make the preview")?
    }

    async fn work(&self, progress: &dyn Fn(Impact)) -> Result<(Impact, Expectation)> {
        let (candidates, without_facts) = self.candidates().await?;
        let mut tally = Tally::new(self, &candidates, progress);
        tally.unknown("PuppetDB has no facts for it", without_facts);
        let reach = Reach::of(&self.revisions);
        let (mut reached, mut ruled_out) = (Vec::new(), Vec::new());
        for node in 0..candidates.all.len() {
            let must_compile = self.coverage == Coverage::All && self.catalogs.is_ok();
            let is_reached = must_compile || reach.may_reach(&candidates.subject(node)?);
            (if is_reached { &mut reached } else { &mut ruled_out }).push(node);
        }
        tally.rule_out(ruled_out);
        let comparison = Comparison { preview: self, hiera: HieraChanges::of(&self.revisions) };
        let Ok(catalogs) = &self.catalogs else {
            for node in reached {
                let outcome = comparison.without_puppet(&candidates.subject(node)?, &candidates.all[node].names);
                tally.add(&outcome, &[node], 0);
            }
            return Ok(tally.finish());
        };
        let values = InputValues::default();
        let mut compiling =
            Compiling { comparison, candidates: &candidates, values, waiting: BTreeSet::new(), alone: Vec::new() };
        compiling.compile(reached, &**catalogs, &mut tally).await?;
        // No changed file reaches them, but what another node exports may.
        if tally.has_exported_change() {
            compiling.values = InputValues::default();
            compiling.compile(tally.take_ruled_out(), &**catalogs, &mut tally).await?;
        }
        Ok(tally.finish())
    }

    /// The scope's nodes that have facts, and the names of the others.
    async fn candidates(&self) -> Result<(Candidates, Vec<String>)> {
        let mut candidates = Candidates::new()?;
        let query =
            self.scope.narrow(Query::of(Entity::Inventory).select(["certname", "environment", "facts", "trusted"]));
        let mut add =
            |row: &str| candidates.add(&serde_json::from_str(row).or_failed("unexpected row in the answer")?, row);
        self.source.stream(&query, &mut add).await?;
        let named: Vec<NodeFacts> =
            self.source.rows(&self.scope.narrow(Query::of(Entity::Nodes).select(["certname"]))).await?;
        if let Some(classifier) = &self.classifier {
            for candidate in &mut candidates.all {
                // A node whose classifier fails is unknown, and does not stop the others.
                let verdict = classifier.ask(&candidate.certname, &EncResults::default()).await;
                candidate.verdict = verdict.unwrap_or_else(|problem| crate::classify::EncResult {
                    withheld: Some(problem.cause),
                    ..Default::default()
                });
            }
        }
        let known: HashSet<&String> = candidates.all.iter().map(|node| &node.certname).collect();
        let without_facts = named.into_iter().map(|node| node.certname).filter(|name| !known.contains(name)).collect();
        Ok((candidates, without_facts))
    }
}

impl Compiling<'_> {
    async fn compile(&mut self, nodes: Vec<usize>, catalogs: &dyn Catalogs, tally: &mut Tally<'_>) -> Result<()> {
        let preview = self.comparison.preview;
        let revisions = &preview.revisions;
        // A name in the code may be a constant, which cannot be told from the node's own.
        let changed: String =
            revisions.changed.iter().flat_map(|name| revisions.both().map(|side| side.text_of(name))).collect();
        for node in nodes {
            let candidate = &self.candidates.all[node];
            if let Some(why) = &candidate.verdict.withheld {
                tally.add(&Outcome::unknown(candidate.names.fold(why)), &[node], 0);
            } else if preview.coverage == Coverage::All || candidate.names.fold(&changed) != changed {
                self.alone.push(node);
            } else {
                self.waiting.insert(node);
            }
        }
        let candidates = self.candidates;
        let attempt = |trial: Trial| async move {
            let (Trial::Model(node) | Trial::Check { node, .. } | Trial::Alone(node)) = trial;
            let subject = candidates.subject(node)?;
            let input = NodeInput::new(subject.node.clone(), subject.verdict.clone());
            let names = matches!(trial, Trial::Model(_)).then(|| candidates.all[node].names.list());
            let attempts = catalogs.compile(revisions, &input, names).await;
            Ok::<_, crate::problem::Problem>((trial, node, subject, input, attempts))
        };
        let mut running = FuturesUnordered::new();
        let mut models = Vec::new();
        loop {
            while running.len() < Compiler::most_at_once()
                && let Some(trial) = self.next_trial(&mut models)
            {
                running.push(attempt(trial));
            }
            let Some(ended) = running.next().await else { return Ok(()) };
            let (trial, node, subject, input, [from, to]) = ended?;
            let NodeOutcome { outcome, inputs, note } =
                self.comparison.of(&subject, &input, &candidates.all[node].names, from, to);
            tally.note(note);
            tally.add(&outcome, &[node], 1);
            match trial {
                Trial::Model(_) => {
                    running.extend(self.share(node, outcome, inputs, &models, tally)?.map(attempt));
                    models.retain(|&model| model != node);
                }
                Trial::Check { model, others, .. } if model.likeness() == outcome.likeness() => {
                    tally.add(&model, &others, 0)
                }
                Trial::Check { others, .. } => self.alone.extend(others),
                Trial::Alone(_) => {}
            }
        }
    }

    /// A node that looks like one of the `models` under way waits for it.
    fn next_trial(&mut self, models: &mut Vec<usize>) -> Option<Trial> {
        let is_new = |node: &usize| !models.iter().any(|&model| self.values.look_alike(*node, model));
        let mut waiting = self.waiting.iter().copied();
        let Some(node) = (if models.len().is_multiple_of(2) { waiting.find(is_new) } else { waiting.rfind(is_new) })
        else {
            return self.alone.pop().map(Trial::Alone);
        };
        self.waiting.remove(&node);
        models.push(node);
        Some(Trial::Model(node))
    }

    /// Takes the nodes that agree with `model` out of those that wait.
    fn share(
        &mut self,
        model: usize,
        outcome: Outcome,
        inputs: Option<Inputs>,
        models: &[usize],
        tally: &mut Tally,
    ) -> Result<Option<Trial>> {
        let Some(inputs) = inputs else { return Ok(None) };
        let among: Vec<usize> = self.waiting.iter().chain(models).copied().collect();
        let mut others = self.values.alike(&inputs, model, &among, self.candidates)?;
        others.retain(|node| self.waiting.remove(node));
        if let Some(place) = inputs.unique_at.filter(|_| !others.is_empty()) {
            tally.note(Some(format!(
                "some nodes were each compiled, since the code works on the node's name at {place}"
            )));
            self.alone.append(&mut others);
        }
        let Some(place) = self.least_like(model, &others)? else { return Ok(None) };
        Ok(Some(Trial::Check { node: others.swap_remove(place), model: outcome.into(), others }))
    }

    /// The place of the best check among `others`: one in another environment, and on another Puppet.
    fn least_like(&self, model: usize, others: &[usize]) -> Result<Option<usize>> {
        let setting = |node| -> Result<_> {
            let subject = self.candidates.subject(node)?;
            let input = NodeInput::new(subject.node, subject.verdict);
            Ok((input.environment, input.is_strict))
        };
        let own = setting(model)?;
        let distance = |&node| setting(node).map(|it| u8::from(it.0 != own.0) + u8::from(it.1 != own.1));
        let distances: Vec<u8> = others.iter().map(distance).collect::<Result<_>>()?;
        Ok((0..others.len()).max_by_key(|&place| distances[place]))
    }
}
