//! What a node's two compiles read of it, and which other nodes agree on all of that.
//!
//! Puppet's code is a function of what it reads. So those nodes get the same two catalogs, apart from their own names.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::path::Path;

use fancy_regex::Regex;
use serde::Deserialize;
use serde_json::Value;

use super::candidates::Candidates;
use super::names::OwnNames;
use crate::evaluator::NodeInput;
use crate::problem::Result;
use crate::source::mask::MASK;

/// As the evaluator gives it.
#[derive(Default, Deserialize)]
pub struct Recorded {
    everywhere: Reads,
    /// By a digest of how one attribute of one resource is worked out.
    attributes: HashMap<String, Reads>,
}

#[derive(Default, Deserialize)]
struct Reads {
    facts: Vec<Vec<Value>>,
    shapes: Vec<Vec<Value>>,
    tests: Vec<NameTest>,
    absent_files: Vec<String>,
    environment: bool,
    unique_at: Option<String>,
}

#[derive(Clone, Deserialize, PartialEq, Eq, Hash)]
pub struct NameTest {
    text: String,
    words: Vec<String>,
    patterns: Vec<String>,
}

/// Its texts are folded.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Input {
    /// What every compile goes by.
    Givens,
    Environment,
    /// Whether its Puppet makes errors of some warnings.
    Strictness,
    Fact(Vec<Value>),
    /// Only whether it is there, and a hash or an array.
    Shape(Vec<Value>),
    Test(NameTest),
    /// Whether Hiera finds this file.
    File(String),
}

pub struct Inputs {
    pub each: HashSet<Input>,
    /// The place at which the code makes more of the node's name than can be repeated here.
    pub unique_at: Option<String>,
}

impl Recorded {
    pub fn of_facts(names: &[&str]) -> Self {
        let facts = names.iter().map(|&name| vec!["facts".into(), name.into()]).collect();
        Self { everywhere: Reads { facts, ..Reads::default() }, ..Self::default() }
    }
}

impl Inputs {
    /// An attribute that both sides work out in the same way cannot differ between them, whatever it reads.
    pub fn of(from: Recorded, to: Recorded, names: &OwnNames) -> Self {
        let shared: HashSet<String> =
            from.attributes.keys().filter(|&way| to.attributes.contains_key(way)).cloned().collect();
        let attributes = from.attributes.into_iter().chain(to.attributes).filter(|(way, _)| !shared.contains(way));
        let mut inputs = Self { each: HashSet::from([Input::Givens, Input::Strictness]), unique_at: None };
        for reads in [from.everywhere, to.everywhere].into_iter().chain(attributes.map(|(_, reads)| reads)) {
            let tests = reads.tests.into_iter().map(|test| NameTest { text: names.fold(&test.text), ..test });
            inputs
                .each
                .extend(reads.facts.into_iter().map(Input::Fact).chain(reads.shapes.into_iter().map(Input::Shape)));
            inputs
                .each
                .extend(tests.map(Input::Test).chain(reads.absent_files.iter().map(|it| Input::File(names.fold(it)))));
            inputs.each.extend(reads.environment.then_some(Input::Environment));
            inputs.unique_at = inputs.unique_at.or(reads.unique_at);
        }
        let is_unfolded = |input: &Input| matches!(input, Input::Test(NameTest { text, .. }) | Input::File(text) if names.is_in(text));
        if inputs.each.iter().any(is_unfolded) {
            inputs.unique_at.get_or_insert("a name that is joined to other letters".into());
        }
        inputs
    }

    /// Whether the compiles saw a mask in place of a fact.
    pub fn has_masked_fact(&self, node: &NodeInput) -> bool {
        let is_masked = |input: &Input| matches!(input, Input::Fact(path) if found(node, path).is_some_and(|it| it.to_string().contains(MASK)));
        self.each.iter().any(is_masked)
    }
}

/// For each input that has come up, a hash of its value on each candidate.
#[derive(Default)]
pub struct InputValues {
    columns: HashMap<Input, Vec<u64>>,
    hasher: RandomState,
}

impl InputValues {
    /// Those of `among` that agree with `model`. A candidate that is in neither is never asked about again.
    pub fn alike(
        &mut self,
        inputs: &Inputs,
        model: usize,
        among: &[usize],
        candidates: &Candidates,
    ) -> Result<Vec<usize>> {
        let new: Vec<&Input> = inputs.each.iter().filter(|input| !self.columns.contains_key(input)).collect();
        let patterns =
            new.iter().filter_map(|input| if let Input::Test(test) = input { Some(&test.patterns) } else { None });
        // In Ruby, `^` and `$` match at each line.
        let patterns: HashMap<&String, Option<Regex>> =
            patterns.flatten().map(|text| (text, Regex::new(&format!("(?m){text}")).ok())).collect();
        let mut columns = vec![vec![0; candidates.all.len()]; new.len()];
        for &index in among.iter().chain([&model]).filter(|_| !new.is_empty()) {
            let subject = candidates.subject(index)?;
            let node = NodeInput::new(subject.node, subject.verdict);
            for (input, column) in new.iter().zip(&mut columns) {
                column[index] = self.hasher.hash_one(value_of(input, &node, &candidates.all[index].names, &patterns));
            }
        }
        self.columns.extend(new.into_iter().cloned().zip(columns));
        let columns: Vec<&Vec<u64>> = inputs.each.iter().map(|input| &self.columns[input]).collect();
        Ok(among.iter().copied().filter(|&index| columns.iter().all(|column| column[index] == column[model])).collect())
    }

    /// Whether nothing that is known so far tells them apart.
    pub fn look_alike(&self, one: usize, other: usize) -> bool {
        !self.columns.is_empty() && self.columns.values().all(|column| column[one] == column[other])
    }
}

fn found<'a>(node: &'a NodeInput, path: &[Value]) -> Option<&'a Value> {
    let (root, keys) = path.split_first()?;
    let mut value = if root == "trusted" { &node.trusted } else { &node.facts };
    for key in keys {
        let index = key.as_u64().or_else(|| key.as_str()?.parse().ok());
        value = match value {
            Value::Object(entries) => entries.get(key.as_str()?)?,
            // What cannot be followed counts whole.
            Value::Array(items) => index.and_then(|index| items.get(index as usize)).unwrap_or(value),
            _ => value,
        };
    }
    Some(value)
}

fn value_of(input: &Input, node: &NodeInput, names: &OwnNames, patterns: &HashMap<&String, Option<Regex>>) -> String {
    let text = match input {
        Input::Givens => format!("{:?} {}", names.kinds(), node.givens()),
        Input::Environment => node.environment.clone(),
        Input::Strictness => format!("{:?}", node.is_strict),
        // The evaluator sets this fact itself.
        Input::Fact(path) | Input::Shape(path) if path == &["facts", "clientcert"] => node.name.clone(),
        Input::Fact(path) => found(node, path).map(Value::to_string).unwrap_or_default(),
        Input::Shape(path) => match found(node, path) {
            Some(Value::Object(_)) => "hash".into(),
            Some(Value::Array(_)) => "array".into(),
            Some(Value::Bool(false) | Value::Null) => "false".into(),
            other => other.map(|_| "other".into()).unwrap_or_default(),
        },
        Input::File(path) => Path::new(&names.unfold(path)).exists().to_string(),
        Input::Test(test) => {
            let text = names.unfold(&test.text);
            let equal = test.words.iter().position(|word| word.eq_ignore_ascii_case(&text));
            let captured = |pattern: &String| match patterns[pattern].as_ref().map(|pattern| pattern.captures(&text)) {
                Some(Ok(found)) => format!(
                    "{:?}",
                    found.map(|found| Vec::from_iter(found.iter().skip(1).map(|it| it.map(|it| it.as_str()))))
                ),
                // A pattern that only Ruby can follow may tell any two nodes apart.
                _ => format!("{:?}", text.as_bytes()),
            };
            format!("{equal:?} {:?}", Vec::from_iter(test.patterns.iter().map(captured)))
        }
    };
    names.fold(&text)
}
