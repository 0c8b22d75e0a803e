//! One Hiera data file, with the line of each key and of each entry directly below it.

use std::sync::{Arc, LazyLock};

use indexmap::IndexMap;
use regex::Regex;
use serde_json::Value;

use super::options::{LOOKUP_OPTIONS, LookupOption};
use crate::classify::FileLocation;
use crate::problem::{Problem, Result};
use crate::yaml::{self, Style, YamlContent, YamlNode};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DataFormat {
    Yaml,
    Json,
}

#[derive(Debug)]
pub struct DataFile {
    pub name: Arc<str>,
    pub entries: IndexMap<String, DataEntry>,
    /// From `lookup_options`.
    pub rules: Vec<LookupOption>,
    /// Puppet 7 takes a YAML file that holds something else as empty, and Puppet 8 refuses it.
    pub is_hash: bool,
    pub has_byte_order_mark: bool,
}

#[derive(Debug)]
pub struct DataEntry {
    pub place: FileLocation,
    /// Puppet objects to some values only when they are looked up.
    pub value: Result<Value>,
    /// For each item of a list or entry of a hash.
    pub inner_lines: Arc<[usize]>,
}

impl DataFile {
    pub fn parse(text: &str, name: Arc<str>, format: DataFormat) -> Result<Self> {
        let entries = match format {
            DataFormat::Yaml => yaml_entries(text, &name)?,
            DataFormat::Json => Some(json_entries(text, &name)?),
        };
        let is_hash = entries.is_some();
        let entries = entries.unwrap_or_default();
        let rules = entries.get(LOOKUP_OPTIONS).map(LookupOption::all_in).transpose()?.unwrap_or_default();
        Ok(Self { name, entries, rules, is_hash, has_byte_order_mark: false })
    }
}

impl DataEntry {
    fn new(file: &Arc<str>, node: Option<&YamlNode>, value: Result<Value>) -> Self {
        let inner_lines = match node.map(|node| &node.content) {
            Some(YamlContent::List(items)) => items.iter().map(|item| item.line).collect(),
            Some(YamlContent::Map(entries)) => entries.values().map(|entry| entry.line).collect(),
            _ => Arc::default(),
        };
        Self { place: FileLocation { file: file.clone(), line: node.map_or(1, |node| node.line) }, value, inner_lines }
    }
}

/// `None` if it holds no hash.
fn yaml_entries(text: &str, name: &Arc<str>) -> Result<Option<IndexMap<String, DataEntry>>> {
    let root = yaml::parse(text, name)?;
    if let Some(date) = find_unquoted(&root, &is_date) {
        return Err(needs_quotes(name, date, "a date, and then refuses the whole file"));
    }
    if root.as_map().is_none() && !root.is_null() {
        return Ok(None);
    }
    let entry = |(key, node): (&String, &YamlNode)| {
        let value = match find_unquoted(node, &|text| symbol(text).is_some()) {
            Some(symbol) => Err(needs_quotes(name, symbol, "a Ruby symbol, which Hiera cannot return")),
            None => Ok(to_value(node)),
        };
        (symbol(key).unwrap_or(key).into(), DataEntry::new(name, Some(node), value))
    };
    Ok(Some(root.as_map().into_iter().flatten().map(entry).collect()))
}

fn json_entries(text: &str, name: &Arc<str>) -> Result<IndexMap<String, DataEntry>> {
    let parsed = serde_json::from_str(text)
        .map_err(|error| Problem::usage(error).within(name).next("Correct the JSON there and try again."))?;
    let Value::Object(values) = parsed else { return Err(not_a_hash(name)) };
    // JSON is YAML, near enough to give the lines.
    let lines = yaml::parse(text, name).ok();
    let entry = |(key, value): (String, Value)| {
        let entry = DataEntry::new(name, lines.as_ref().and_then(|root| root.get(&key)), Ok(value));
        (key, entry)
    };
    Ok(values.into_iter().map(entry).collect())
}

/// Hiera turns keys that are symbols into strings.
fn to_value(node: &YamlNode) -> Value {
    match &node.content {
        YamlContent::Scalar(..) => node.to_json(),
        YamlContent::List(items) => items.iter().map(to_value).collect(),
        YamlContent::Map(entries) => {
            entries.iter().map(|(key, node)| (symbol(key).unwrap_or(key), to_value(node))).collect()
        }
    }
}

fn symbol(text: &str) -> Option<&str> {
    text.strip_prefix(':').filter(|name| !name.is_empty())
}

fn is_date(text: &str) -> bool {
    static DATE: LazyLock<Regex> = LazyLock::new(|| {
        let time = r"([Tt]| +)[0-9]{1,2}:[0-9]{2}:[0-9]{2}(\.[0-9]*)?( *(Z|[-+][0-9]{1,2}:?([0-9]{2})?))?";
        Regex::new(&format!("^[0-9]{{4}}-(1[012]|0?[0-9])-([12][0-9]|3[01]|0?[0-9])({time})?$"))
            .expect("a valid pattern")
    });
    text.as_bytes().get(4) == Some(&b'-') && DATE.is_match(text)
}

fn find_unquoted<'n>(node: &'n YamlNode, test: &impl Fn(&str) -> bool) -> Option<&'n YamlNode> {
    match &node.content {
        YamlContent::Scalar(text, style) => (*style == Style::Plain && test(text)).then_some(node),
        YamlContent::List(items) => items.iter().find_map(|item| find_unquoted(item, test)),
        YamlContent::Map(entries) => entries.values().find_map(|entry| find_unquoted(entry, test)),
    }
}

fn needs_quotes(file: &str, node: &YamlNode, reading: &str) -> Problem {
    Problem::usage(format!("{file}, line {}: Puppet reads this unquoted value as {reading}", node.line))
        .next("Put the value in quotes.")
}

pub fn not_a_hash(file: &str) -> Problem {
    Problem::usage(format!("{file} does not hold a hash")).next("Write it as keys and their values.")
}
