//! Calls. The value of a function that is not here is unknown.

use std::cmp::Ordering;

use indexmap::IndexSet;
use serde_json::Value;

use super::Tracer;
use super::operators::arithmetic;
use super::scope::ClassScope;
use super::value::Traced;
use crate::classify::hiera::key::{self, KeySegment};
use crate::classify::manifest::DefinitionKind;
use crate::classify::manifest::syntax::{self, Call, Lambda};
use crate::problem::Result;

/// Whether it leaves the code around it.
pub fn is_jump(function: &str) -> bool {
    ["return", "next", "break"].contains(&function)
}

impl Tracer<'_> {
    pub(super) fn call(&mut self, call: &Call, line: usize) -> Result<Traced> {
        let function = call.function.as_str();
        match function {
            "lookup" | "hiera" | "hiera_array" | "hiera_hash" => return self.lookup_call(call),
            "hiera_include" => {
                let names = self.lookup_call(call)?;
                return self.include_named(&names, line).map(|()| Traced::unknown());
            }
            "include" | "contain" | "require" => {
                return self.include_each(&call.arguments, line).map(|()| Traced::unknown());
            }
            _ if is_jump(function) => {
                // Nothing after it in this body is certain.
                self.frame.undecided += 1;
                return Ok(Traced::unknown());
            }
            _ => {}
        }
        let arguments = self.evaluate_all(&call.arguments)?;
        match &call.lambda {
            Some(lambda) => self.iterate(function, &arguments, lambda),
            None => self.call_with(function, &arguments, line),
        }
    }

    fn call_with(&mut self, function: &str, arguments: &[Traced], line: usize) -> Result<Traced> {
        let first_text = arguments.first().and_then(|first| first.certain()?.as_str());
        match (function.trim_start_matches("stdlib::"), first_text) {
            ("include" | "contain" | "require", _) => {
                arguments.iter().try_for_each(|names| self.include_named(names, line))?
            }
            ("call", Some(function)) => return self.call_with(function, &arguments[1..], line),
            ("call", None) => self.cannot_follow(line),
            (name @ ("create_resources" | "ensure_resources" | "ensure_resource"), _) => {
                self.resources_from(name, arguments, line)?
            }
            ("defined", Some(name)) if let (Some(variable), 1) = (name.strip_prefix('$'), arguments.len()) => {
                return self.is_defined(variable).map(Traced::of_truth);
            }
            ("getvar", Some(path)) => return self.variable_at(path, arguments.get(1)),
            ("fact", Some(path)) => return self.variable_at(&format!("facts.{path}"), None),
            (name, _) if name.contains("::") => return self.own_function(function, arguments),
            ("assert_type", _) => return Ok(arguments.get(1).cloned().unwrap_or_default()),
            (name, _) => return Ok(Traced::combine(arguments, |values| pure(name, values))),
        }
        Ok(Traced::unknown())
    }

    /// A dotted path, whose missing parts give `undef`.
    fn variable_at(&mut self, path: &str, default: Option<&Traced>) -> Result<Traced> {
        let segments = key::split(path).unwrap_or_default();
        let Some((name, keys)) = segments.split_first() else { return Ok(Traced::unknown()) };
        let as_value = |key: &KeySegment| match key {
            KeySegment::Name(name) => Value::from(name.as_str()),
            KeySegment::Index(index) => Value::from(*index),
        };
        let keys: Vec<Value> = keys.iter().map(as_value).collect();
        let name = name.to_string();
        let (first, rest) = keys.split_at(usize::from(name == "facts").min(keys.len()));
        let mut traced = self.variable(&name, first)?;
        for key in rest {
            if traced.guess() != Some(&Value::Null) {
                traced = traced.dig(std::slice::from_ref(key));
            }
        }
        Ok(default.filter(|_| traced.certain() == Some(&Value::Null)).cloned().unwrap_or(traced))
    }

    /// One that a module writes in the Puppet language.
    fn own_function(&mut self, name: &str, arguments: &[Traced]) -> Result<Traced> {
        let Ok(Some(definition)) = self.repo.definition(DefinitionKind::Function, name) else {
            return Ok(Traced::unknown());
        };
        if arguments.len() > definition.parameters.len() {
            return Ok(Traced::unknown());
        }
        let given = definition.parameters.iter().map(|parameter| parameter.name.clone()).zip(arguments.iter().cloned());
        let scope = ClassScope::of_use(definition.clone(), Traced::unknown(), given.collect());
        scope.has_run.set(true);
        self.within(&scope, self.inner_origin(), |tracer| {
            let value = tracer.block_value(&definition.body)?;
            let may_have_returned = tracer.frame.undecided > 0;
            Ok(if may_have_returned { Traced::unknown() } else { value })
        })
    }

    pub(super) fn apply(&mut self, lambda: &Lambda, arguments: &[Traced]) -> Result<Traced> {
        let arguments = arguments.iter().cloned().chain(std::iter::repeat_with(Traced::unknown));
        self.frame
            .lambdas
            .push(lambda.parameters.iter().map(|parameter| parameter.name.clone()).zip(arguments).collect());
        let undecided = self.frame.undecided;
        let value = self.block_value(&lambda.body);
        self.frame.lambdas.pop();
        let may_have_jumped = self.frame.undecided > undecided;
        if may_have_jumped { value.map(|_| Traced::unknown()) } else { value }
    }

    fn iterate(&mut self, function: &str, arguments: &[Traced], lambda: &Lambda) -> Result<Traced> {
        let subject = arguments.first().cloned().unwrap_or_default();
        let is_undef = subject.certain().map(Value::is_null);
        let turns = subject.guess().and_then(|whole| turns(whole, lambda.parameters.len()));
        let turns = match (function, turns, is_undef) {
            ("with", ..) => return self.apply(lambda, arguments),
            ("then", _, Some(false)) | ("lest", _, Some(true)) => return self.apply(lambda, arguments),
            ("then" | "lest", _, Some(_)) => return Ok(subject),
            ("each" | "map" | "filter", Some(turns), _) => turns,
            _ => {
                if syntax::may_declare(&lambda.body) {
                    let unknown = Traced::combine(arguments, |_| None);
                    self.undecided(|tracer| tracer.apply(lambda, &vec![unknown; lambda.parameters.len()]))?;
                }
                return Ok(Traced::unknown());
            }
        };
        if subject.is_doubted() && syntax::may_declare(&lambda.body) {
            self.note_doubts(&subject);
        }
        let mut results = vec![subject.clone()];
        for turn in &turns {
            results
                .push(self.apply(lambda, &turn.iter().map(|value| subject.derive(value.clone())).collect::<Vec<_>>())?);
        }
        Ok(match function {
            "map" => Traced::combine(&results, |results| Some(results[1..].iter().copied().cloned().collect())),
            "filter" => Traced::combine(&results, |results| {
                let mut verdicts =
                    results[1..].iter().map(|result| !matches!(result, Value::Null | Value::Bool(false)));
                let mut kept = results[0].clone();
                match &mut kept {
                    Value::Array(items) => items.retain(|_| verdicts.next() == Some(true)),
                    Value::Object(entries) => entries.retain(|_, _| verdicts.next() == Some(true)),
                    _ => return None,
                }
                Some(kept)
            }),
            _ => subject,
        })
    }
}

/// The lambda's arguments for each item.
fn turns(whole: &Value, parameters: usize) -> Option<Vec<Vec<Value>>> {
    let pairs: Vec<[Value; 2]> = match whole {
        Value::Array(items) if parameters == 1 => return Some(items.iter().map(|item| vec![item.clone()]).collect()),
        Value::Array(items) => items.iter().enumerate().map(|(index, item)| [index.into(), item.clone()]).collect(),
        Value::Object(entries) => entries.iter().map(|(key, item)| [key.as_str().into(), item.clone()]).collect(),
        _ => return None,
    };
    Some(pairs.into_iter().map(|pair| if parameters == 1 { vec![pair.to_vec().into()] } else { pair.into() }).collect())
}

pub fn flattened(value: &Value) -> Vec<&Value> {
    value.as_array().map_or_else(|| vec![value], |items| items.iter().flat_map(flattened).collect())
}

/// The functions whose value depends on their arguments alone.
fn pure(function: &str, arguments: &[&Value]) -> Option<Value> {
    use Value::{Array, Null, Object, String as Text};
    let texts =
        |items: &'_ [Value]| items.iter().map(|item| item.as_str().map(String::from)).collect::<Option<Vec<_>>>();
    Some(match (function, arguments) {
        ("flatten", _) => arguments.iter().flat_map(|value| flattened(value)).cloned().collect(),
        ("unique", [Array(items)]) => texts(items)?.into_iter().collect::<IndexSet<_>>().into_iter().collect(),
        ("sort", [Array(items)]) => {
            let mut sorted = texts(items)?;
            sorted.sort();
            sorted.into()
        }
        ("concat", [first, rest @ ..]) => {
            rest.iter().try_fold((*first).clone(), |all, next| arithmetic("+", &all, next))?
        }
        ("union", [left, right]) => pure("unique", &[&arithmetic("+", left, right)?])?,
        ("delete" | "difference", [whole @ (Array(_) | Object(_)), unwanted]) => arithmetic("-", whole, unwanted)?,
        ("delete_undef_values", [Array(items)]) => items.iter().filter(|item| !item.is_null()).cloned().collect(),
        ("keys", [Object(entries)]) => entries.keys().cloned().collect(),
        ("values", [Object(entries)]) => entries.values().cloned().collect(),
        ("has_key", [Object(entries), Text(key)]) => entries.contains_key(key).into(),
        ("member", [Array(items), item @ Text(_)]) => items.contains(item).into(),
        ("empty", [Null]) => true.into(),
        ("empty", [whole]) => (pure("size", &[whole])? == 0).into(),
        ("size" | "length", [Text(text)]) => text.chars().count().into(),
        ("size" | "length", [Array(items)]) => items.len().into(),
        ("size" | "length", [Object(entries)]) => entries.len().into(),
        ("downcase", [Text(text)]) => text.to_lowercase().into(),
        ("upcase", [Text(text)]) => text.to_uppercase().into(),
        ("join", [Array(items), Text(joint)]) => texts(items)?.join(joint).into(),
        ("prefix", [Array(items), Text(prefix)]) => {
            texts(items)?.iter().map(|item| format!("{prefix}{item}")).collect()
        }
        ("split", [Text(text), Text(mark)]) if [",", ":", "-", "_", " "].contains(&mark.as_str()) => {
            text.trim_end_matches(mark.as_str()).split_terminator(mark.as_str()).collect()
        }
        ("pick", _) => (*arguments.iter().find(|value| !value.is_null() && **value != "")?).clone(),
        ("Array", [list @ Array(_)] | [list @ Array(_), _]) => (*list).clone(),
        ("versioncmp", [Text(left), Text(right)]) => (version_order(left, right)? as i8).into(),
        _ => return None,
    })
}

/// Only for plain numbers with points. Puppet compares one with a leading zero as text.
fn version_order(left: &str, right: &str) -> Option<Ordering> {
    for (left, right) in left.split('.').zip(right.split('.')) {
        let numbers = (left.parse::<u64>().ok()?, right.parse::<u64>().ok()?);
        let order =
            if left.starts_with('0') || right.starts_with('0') { left.cmp(right) } else { numbers.0.cmp(&numbers.1) };
        if order.is_ne() {
            return Some(order);
        }
    }
    Some(left.cmp(right))
}
