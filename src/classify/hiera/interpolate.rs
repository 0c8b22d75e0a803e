//! Fills in `%{...}`.

use serde_json::{Map, Value};

use super::template::{self, TemplatePart};
use super::{Walk, key};
use crate::classify::variables::VariableValue;
use crate::problem::{Problem, Result};
use crate::text;

/// Of values within values and lookups within lookups, together.
const DEEPEST: usize = 128;
/// What one lookup may produce on the way, in bytes. Stops keys that each repeat the one before.
const MOST_PRODUCED: usize = 64 << 20;
/// What a value and a hole cost against [`MOST_PRODUCED`], apart from their text.
const VALUE_COST: usize = 32;
const HOLE_COST: usize = 1024;

impl Walk<'_> {
    pub(super) fn interpolate(&mut self, value: &Value) -> Result<Value> {
        self.spend(VALUE_COST + value.as_str().map_or(0, str::len))?;
        if self.depth == DEEPEST {
            return Err(Problem::usage(format!("values and lookups nest more deeply than the limit of {DEEPEST}"))
                .next("Shorten the chain of lookups."));
        }
        self.depth += 1;
        let filled = match value {
            Value::String(text) => self.fill(text),
            Value::Array(items) => items.iter().map(|item| self.interpolate(item)).collect(),
            Value::Object(entries) => self.interpolate_entries(entries),
            other => Ok(other.clone()),
        };
        self.depth -= 1;
        filled
    }

    fn interpolate_entries(&mut self, entries: &Map<String, Value>) -> Result<Value> {
        let entry = |(key, value): (&String, &Value)| {
            self.spend(key.len())?;
            Ok((template::ruby_text(&self.fill(key)?).into_owned(), self.interpolate(value)?))
        };
        entries.iter().map(entry).collect()
    }

    /// A string, unless the text is an alias. A hole that cannot be known stays as it was written.
    pub(super) fn fill(&mut self, text: &str) -> Result<Value> {
        let mut filled = String::new();
        for piece in template::pieces(text) {
            let (written, function, argument) = match piece {
                TemplatePart::Text(text) => {
                    filled.push_str(text);
                    continue;
                }
                TemplatePart::Hole { written, function, argument } => (written, function, argument),
            };
            self.spend(HOLE_COST)?;
            let bad = |cause: &str, next: &str| Err(Problem::usage(format!("{written} {cause}")).next(next));
            let value = match function {
                Some(_) if !self.allows_functions => return bad("calls a function", "Only variables work here."),
                Some("alias") if written == text => return self.nested_lookup(argument),
                Some("alias") => return bad("must be the whole string", "Use lookup() to put a value inside text."),
                Some("lookup" | "hiera") => self.nested_lookup(argument)?,
                Some("literal") => argument.into(),
                Some("scope") | None => match self.variable(argument).map_err(|problem| problem.within(written))? {
                    Some(value) => value,
                    None => {
                        filled.push_str(written);
                        continue;
                    }
                },
                Some(_) => return bad("calls an unknown function", "Use lookup, alias, literal or scope."),
            };
            // Puppet fills in the result again, even that of literal().
            filled.push_str(&template::ruby_text(&self.guarded(written, |walk| walk.interpolate(&value))?));
        }
        Ok(filled.into())
    }

    fn variable(&mut self, name: &str) -> Result<Option<Value>> {
        let path = key::split(name)?;
        Ok(match self.resolver.variables.read(&path)? {
            VariableValue::Known(value) => Some(value),
            VariableValue::Unset => {
                let unset = format!("no fact or manifest sets ${}", path[0]);
                // In a hierarchy's paths, where no functions are allowed either, Puppet 8 still takes it as empty.
                let note = match self.allows_functions.then(|| self.resolver.variables.node.is_strict()) {
                    Some(Some(true)) => {
                        return Err(Problem::usage(format!("{unset}, which is an error on this node's Puppet 8"))
                            .next("Set it, or write a fact as %{facts.NAME}. A class's own variable cannot be seen from here."));
                    }
                    Some(None) => format!("{unset}, so it is empty; from Puppet 8 it is an error"),
                    Some(Some(false)) | None => format!("{unset}, so it is empty"),
                };
                self.remarks.notes.insert(note);
                Some(Value::Null)
            }
            VariableValue::Unknown(why) => {
                self.remarks.unknown.insert(why);
                None
            }
        })
    }

    /// Runs `work`, unless it is part of the work on the same name.
    pub(super) fn guarded<T>(&mut self, name: &str, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.in_progress.iter().any(|open| open == name) {
            let chain = self.in_progress.join(" > ");
            return Err(Problem::usage(format!("lookups form a cycle: {chain} > {name}")).next("Break the cycle."));
        }
        self.in_progress.push(name.into());
        let result = work(self);
        self.in_progress.pop();
        result
    }

    fn spend(&mut self, cost: usize) -> Result<()> {
        self.produced += cost;
        if self.produced > MOST_PRODUCED {
            let limit = text::bytes(MOST_PRODUCED as u64);
            return Err(Problem::usage(format!("interpolation expands to more than the limit of {limit}"))
                .next("Look for keys that each repeat another several times."));
        }
        Ok(())
    }
}
