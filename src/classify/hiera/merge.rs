//! Hiera's merges. Their corners follow Puppet and its deep_merge library, odd as some are.

use std::collections::HashSet;
use std::fmt;

use serde_json::Value;

use super::key::kind_of;
use crate::config::classify::Strategy;
use crate::problem::{Problem, Result};

/// The options count only in a deep merge.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Merge {
    pub strategy: Strategy,
    pub knockout_prefix: Option<String>,
    pub sort_merged_arrays: bool,
    pub merge_hash_arrays: bool,
}

impl From<Strategy> for Merge {
    fn from(strategy: Strategy) -> Self {
        Self { strategy, ..Self::default() }
    }
}

impl fmt::Display for Merge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.strategy)?;
        self.knockout_prefix.iter().try_for_each(|prefix| write!(f, ", knockout prefix {prefix}"))?;
        f.write_str(if self.sort_merged_arrays { ", lists sorted" } else { "" })?;
        f.write_str(if self.merge_hash_arrays { ", lists of hashes merged" } else { "" })
    }
}

impl Merge {
    /// From the `merge` of `lookup_options`: a name, or a hash with a `strategy`.
    pub(in crate::classify) fn parse(written: &Value) -> Result<Self> {
        let name = written.get("strategy").unwrap_or(written).as_str();
        let strategy: Strategy = name.and_then(|name| name.parse().ok()).ok_or_else(|| {
            Problem::usage(format!("{written} is not a merge")).next("Use first, unique, hash or deep.")
        })?;
        let mut merge = Self::from(strategy);
        for (option, value) in written.as_object().into_iter().flatten() {
            match (strategy, option.as_str(), value) {
                (_, "strategy", _) | (Strategy::Deep, "merge_debug", _) | (Strategy::Deep, _, Value::Null) => {}
                (Strategy::Deep, "knockout_prefix", Value::String(prefix)) if !prefix.is_empty() => {
                    merge.knockout_prefix = Some(prefix.clone());
                }
                (Strategy::Deep, "sort_merged_arrays", Value::Bool(on)) => merge.sort_merged_arrays = *on,
                (Strategy::Deep, "merge_hash_arrays", Value::Bool(on)) => merge.merge_hash_arrays = *on,
                _ => {
                    return Err(Problem::usage(format!("a {strategy} merge cannot have {option}: {value}"))
                        .next("Only deep has options: knockout_prefix, sort_merged_arrays and merge_hash_arrays."));
                }
            }
        }
        Ok(merge)
    }

    /// Joins what a row of places gave, strongest first. Puppet does this for the files of a level, then for the
    /// levels of a layer, then for the layers, and the grouping shows: a knockout is spent where it first applies.
    pub(super) fn combine(&self, places: Vec<Option<Value>>) -> Result<Option<Value>> {
        let is_only_place = places.len() == 1;
        let mut found = places.into_iter().flatten();
        let strongest = match (found.next(), self.strategy) {
            (None, _) => return Ok(None),
            (Some(Value::Array(items)), Strategy::Unique) if is_only_place => distinct(items).into(),
            (Some(value), Strategy::Unique) if !is_only_place => flattened(value).into(),
            (Some(value), _) => value,
        };
        found.try_fold(strongest, |higher, lower| self.join(higher, lower)).map(Some)
    }

    fn join(&self, higher: Value, lower: Value) -> Result<Value> {
        match (self.strategy, higher, lower) {
            (Strategy::First, higher, _) => Ok(higher),
            (Strategy::Deep, higher, lower) => self.deep(higher, lower),
            (Strategy::Hash, Value::Object(higher), Value::Object(mut lower)) => {
                lower.extend(higher);
                Ok(lower.into())
            }
            (Strategy::Hash, Value::Object(_), odd)
            | (Strategy::Hash, odd, _)
            | (Strategy::Unique, _, odd @ (Value::Null | Value::Object(_))) => {
                Err(Problem::usage(format!("a {} merge cannot take {}", self.strategy, kind_of(&odd)))
                    .next("Give the key the same type at every level, or choose another merge."))
            }
            (Strategy::Unique, higher, lower) => Ok(distinct([flattened(higher), flattened(lower)].concat()).into()),
        }
    }

    fn deep(&self, higher: Value, mut lower: Value) -> Result<Value> {
        match higher {
            Value::Null => Ok(lower),
            _ if is_falsy(&lower) => Ok(higher),
            Value::Object(entries) => {
                let mut skipped = 0;
                if !lower.is_object() && !entries.is_empty() {
                    lower = entries.clone().into();
                    skipped = 1;
                }
                for (key, value) in entries.into_iter().skip(skipped) {
                    // With nothing below it a value is merged with itself, which spends its knockouts.
                    let below = if is_falsy(&lower[&key]) { value.clone() } else { lower[&key].take() };
                    lower[&key] = self.deep(value, below)?;
                }
                Ok(lower)
            }
            Value::Array(items) => self.deep_list(items, lower),
            knockout if self.knocked_out(&knockout).is_some() => Ok("".into()),
            scalar => Ok(scalar),
        }
    }

    fn deep_list(&self, items: Vec<Value>, lower: Value) -> Result<Value> {
        let (knockouts, kept): (Vec<_>, Vec<_>) = items.into_iter().partition(|item| self.knocked_out(item).is_some());
        let Value::Array(mut lower) = lower else { return Ok(kept.into()) };
        let names: HashSet<&str> = knockouts.iter().filter_map(|item| self.knocked_out(item)).collect();
        let is_named =
            |text: &str| names.contains(text) || self.without_prefix(text).is_some_and(|n| names.contains(n));
        // The prefix by itself knocks out everything.
        lower.retain(|item| !names.contains("") && !item.as_str().is_some_and(is_named));
        let mut merged = if self.merge_hash_arrays && kept.iter().chain(&lower).all(Value::is_object) {
            let mut kept = kept.into_iter();
            let pairs = lower.into_iter().map(|below| self.deep(kept.next().unwrap_or_default(), below));
            let pairs: Vec<Value> = pairs.collect::<Result<_>>()?;
            pairs.into_iter().chain(kept).collect()
        } else {
            distinct([lower, kept].concat())
        };
        if self.sort_merged_arrays {
            sort(&mut merged)?;
        }
        Ok(merged.into())
    }

    /// What an item such as `--ntp` removes.
    pub(in crate::classify) fn knocked_out<'v>(&self, item: &'v Value) -> Option<&'v str> {
        self.without_prefix(item.as_str()?)
    }

    fn without_prefix<'t>(&self, text: &'t str) -> Option<&'t str> {
        text.strip_prefix(self.knockout_prefix.as_deref()?)
    }
}

fn is_falsy(value: &Value) -> bool {
    matches!(value, Value::Null | Value::Bool(false))
}

fn flattened(value: Value) -> Vec<Value> {
    match value {
        Value::Array(items) => items.into_iter().flat_map(flattened).collect(),
        other => vec![other],
    }
}

fn distinct(items: Vec<Value>) -> Vec<Value> {
    items.into_iter().collect::<indexmap::IndexSet<_>>().into_iter().collect()
}

fn sort(items: &mut [Value]) -> Result<()> {
    if items.iter().all(Value::is_string) {
        items.sort_by(|a, b| a.as_str().cmp(&b.as_str()));
    } else if items.iter().all(Value::is_number) {
        items.sort_by(|a, b| a.as_f64().unwrap_or_default().total_cmp(&b.as_f64().unwrap_or_default()));
    } else if items.len() > 1 {
        return Err(Problem::usage("sort_merged_arrays needs lists of only strings or only numbers")
            .next("Turn it off for this key."));
    }
    Ok(())
}
