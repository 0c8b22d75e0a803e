//! `lookup_options`: which entry governs a key.

use fancy_regex::Regex;
use serde_json::Value;

use super::data::{DataEntry, DataFile};
use crate::classify::FileLocation;
use crate::problem::{Problem, Result};

pub const LOOKUP_OPTIONS: &str = "lookup_options";

#[derive(Debug)]
pub struct LookupOption {
    key: String,
    /// For a key that starts with `^`.
    pattern: Option<Regex>,
    pub place: FileLocation,
    pub options: Value,
}

impl LookupOption {
    pub fn all_in(entry: &DataEntry) -> Result<Vec<Self>> {
        let bad = |cause: String, place: &FileLocation| {
            Problem::usage(cause).within(place).next("Correct that line and try again.")
        };
        let rule = |((key, options), &line): ((&String, &Value), &usize)| {
            let place = FileLocation { file: entry.place.file.clone(), line };
            let pattern = key.starts_with('^').then(|| Regex::new(key)).transpose();
            let pattern = pattern.map_err(|error| bad(format!("bad pattern {key}: {error}"), &place))?;
            Ok(Self { key: key.clone(), pattern, place, options: options.clone() })
        };
        let lines = entry.inner_lines.iter().chain(std::iter::repeat(&entry.place.line));
        match entry.value.as_ref().map_err(Clone::clone)? {
            Value::Null => Ok(Vec::new()),
            Value::Object(rules) => rules.iter().zip(lines).map(rule).collect(),
            _ => Err(bad(format!("{LOOKUP_OPTIONS} must be a hash"), &entry.place)),
        }
    }
}

/// `files` are strongest first. A rule that names the key beats every pattern. Among patterns, the weakest file's are
/// tried first, since that is the order in which Puppet's hash merge leaves them; the strongest file with the same
/// pattern then gives the options.
pub fn rule_for<'f>(key: &str, files: &[&'f DataFile]) -> Option<&'f LookupOption> {
    let named = |name: &str| files.iter().find_map(|file| file.rules.iter().find(|rule| rule.key == name));
    let matches =
        |rule: &&LookupOption| rule.pattern.as_ref().is_some_and(|pattern| pattern.is_match(key).unwrap_or(false));
    let by_name = named(key).filter(|rule| !rule.options.is_null());
    by_name.or_else(|| named(&files.iter().rev().flat_map(|file| &file.rules).find(matches)?.key))
}
