//! Stores a node's facts.

use std::collections::HashMap;

use rusqlite::params;
use serde_json::Value;
use serde_json::value::RawValue;

use super::{Receipt, Store, Stored, stamp};
use crate::source::snapshot::wire::WireFacts;

/// The names and paths that are in the file already.
#[derive(Default)]
pub(super) struct KnownFacts {
    names: HashMap<String, i64>,
    paths: Branch,
}

#[derive(Default)]
struct Branch {
    types: Vec<&'static str>,
    keys: HashMap<String, Branch>,
    items: Vec<Branch>,
}

#[derive(Clone, Copy)]
enum Step<'a> {
    Key(&'a str),
    Index(usize),
}

impl Store {
    /// Replaces the node's facts.
    pub fn facts(&mut self, facts: &WireFacts, receipt: &Receipt) -> Stored {
        let WireFacts { certname, environment, producer, .. } = facts;
        let node = self.node_id(certname)?;
        let produced = stamp(facts.producer_timestamp);
        let hash = receipt.hash_or(&["facts", certname, &produced]);
        self.environment(environment.as_deref())?;
        let row = params![node, environment, stamp(receipt.time), producer, produced, hash];
        self.run("insert or replace into factsets values (?, ?, ?, ?, ?, ?)", row)?;
        self.run("delete from facts where node = ?", [node])?;
        for (name, json) in &facts.values {
            let name_id = self.fact_name(name)?;
            let value = self.share(&["fact", name, json.get()], |store| store.fact_value(name, name_id, json))?;
            self.run("insert into facts values (?, ?, ?)", [node, name_id, value])?;
        }
        facts.package_inventory.as_ref().map_or(Ok(()), |packages| self.packages(certname, packages))
    }

    /// Replaces the node's list of `[name, version, provider]`.
    pub fn packages(&mut self, certname: &str, packages: &RawValue) -> Stored {
        let document = self.share(&["packages", packages.get()], |store| {
            serde_json::from_str::<Vec<[String; 3]>>(packages.get())?;
            store.document(packages)
        })?;
        self.run("insert or replace into package_lists values (?, ?)", [self.node_id(certname)?, document])
    }

    fn fact_name(&mut self, name: &str) -> Stored<i64> {
        if let Some(&id) = self.facts.names.get(name) {
            return Ok(id);
        }
        let id = self.insert("insert into fact_names (name) values (?)", [name])?;
        self.facts.names.insert(name.into(), id);
        Ok(id)
    }

    fn fact_value(&mut self, name: &str, name_id: i64, json: &RawValue) -> Stored<i64> {
        let mut paths = std::mem::take(&mut self.facts.paths);
        let noted = self.note_paths(paths.at_key(name), &mut vec![Step::Key(name)], &json.get().parse()?);
        self.facts.paths = paths;
        noted?;
        self.insert("insert into fact_values (name, json) values (?, json(?))", params![name_id, json.get()])
    }

    fn note_paths<'a>(&self, branch: &mut Branch, path: &mut Vec<Step<'a>>, value: &'a Value) -> Stored {
        let mut descend = |branch: &mut Branch, step, value| {
            path.push(step);
            self.note_paths(branch, path, value).map(|()| path.truncate(path.len() - 1))
        };
        match value {
            Value::Object(map) => {
                map.iter().try_for_each(|(key, value)| descend(branch.at_key(key), Step::Key(key), value))?;
            }
            Value::Array(items) => {
                branch.items.resize_with(items.len().max(branch.items.len()), Branch::default);
                let mut pairs = branch.items.iter_mut().zip(items).enumerate();
                pairs.try_for_each(|(index, (branch, value))| descend(branch, Step::Index(index), value))?;
            }
            _ => {}
        }
        match recorded_type(value, path.len() == 1) {
            Some(kind) if !branch.types.contains(&kind) => {
                branch.types.push(kind);
                self.fact_path(path, kind)
            }
            _ => Ok(()),
        }
    }

    fn fact_path(&self, path: &[Step], kind: &str) -> Stored {
        let segment = |step: &Step| match *step {
            Step::Key(key) => Value::from(key),
            Step::Index(index) => Value::from(index),
        };
        let segments: Vec<Value> = path.iter().map(segment).collect();
        let row = params![Value::from(segments.clone()).to_string(), kind, encoded_path(&segments)];
        self.run("insert or ignore into fact_paths values (?1, ?2, ?1 ->> 0, json_array_length(?1) - 1, ?3)", row)
    }
}

impl Branch {
    fn at_key(&mut self, key: &str) -> &mut Self {
        self.keys.entry(key.into()).or_default()
    }
}

/// PuppetDB records the path of each leaf, and of each top-level fact that holds anything.
fn recorded_type(value: &Value, is_top_level: bool) -> Option<&'static str> {
    match value {
        Value::Null => Some("null"),
        Value::Bool(_) => Some("boolean"),
        Value::String(_) => Some("string"),
        Value::Number(number) => Some(if number.is_f64() { "float" } else { "integer" }),
        Value::Array(items) => (is_top_level && !items.is_empty()).then_some("json"),
        Value::Object(map) => (is_top_level && !map.is_empty()).then_some("json"),
    }
}

/// Segments joined by `#~`, with quotes around a key that could be taken for an index.
pub(in crate::source::snapshot) fn encoded_path(segments: &[Value]) -> String {
    let encode = |segment: &Value| match segment {
        Value::String(key) if key.bytes().all(|byte| byte.is_ascii_digit()) => format!("\"{key}\""),
        Value::String(key) => key.replace("#~", "#\\~"),
        other => other.to_string(),
    };
    segments.iter().map(encode).collect::<Vec<_>>().join("#~")
}
