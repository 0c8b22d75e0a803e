//! An inventory file as it is written: a tree of groups.

use std::collections::HashSet;

use serde_json::Value;

use super::plugin::{self, PluginAnswers};
use crate::problem::{Problem, Result};
use crate::yaml::YamlNode;

const DATA_KEYS: [&str; 5] = ["config", "facts", "vars", "features", "plugin_hooks"];

/// What a group or a target says about how to reach it.
#[derive(Clone, Debug, Default)]
pub struct GroupData {
    /// A map, or null.
    pub config: Value,
    pub features: Vec<String>,
    /// Each a map as it is written, or null. Only plans read them.
    pub facts: Value,
    pub vars: Value,
    pub plugin_hooks: Value,
}

#[derive(Clone, Debug)]
pub struct TargetDefinition {
    pub name: String,
    pub uri: Option<String>,
    pub aliases: Vec<String>,
    pub data: GroupData,
    /// Its name comes from a node, so it is only ever a host's.
    pub is_from_puppetdb: bool,
}

#[derive(Debug)]
pub enum TargetEntry {
    /// The name or alias of a target that is defined elsewhere, or else a URI.
    Word(String),
    Defined(Box<TargetDefinition>),
}

#[derive(Debug, Default)]
pub struct Group {
    pub name: String,
    pub data: GroupData,
    pub entries: Vec<TargetEntry>,
    /// Positions in [`Document::groups`].
    pub children: Vec<usize>,
    /// Why `entries` or `children` may be incomplete: a plugin failed.
    pub gap: Option<Problem>,
}

pub struct Document<'a> {
    source: &'a str,
    answers: &'a PluginAnswers,
    group_names: HashSet<String>,
    /// The references whose answers are being read.
    open_references: Vec<Value>,
    /// In order of precedence: children before their parent, earlier siblings first, and `all` last.
    pub groups: Vec<Group>,
    pub warnings: Vec<String>,
}

/// Adds one item of a list to a group.
type AddItem<'a> = fn(&mut Document<'a>, &YamlNode, &mut Group) -> Result<()>;

impl<'a> Document<'a> {
    pub fn read(root: &YamlNode, source: &'a str, answers: &'a PluginAnswers) -> Result<Self> {
        let group_names = HashSet::from(["all".into()]);
        let mut document = Self {
            source,
            answers,
            group_names,
            open_references: Vec::new(),
            groups: Vec::new(),
            warnings: Vec::new(),
        };
        if let Some(version) = root.get("version").filter(|version| version.as_text() != Some("2")) {
            return Err(document.bad(version, "only version 2 of Bolt's inventory is supported"));
        }
        let mut all = Group { name: "all".into(), ..Group::default() };
        document.add_each(Some(root), &mut all, Self::add_contents)?;
        document.groups.push(all);
        Ok(document)
    }

    /// Lists may nest, one item may stand for a list of itself, and a plugin for either. Empty items are passed over.
    fn add_each(&mut self, node: Option<&YamlNode>, group: &mut Group, add: AddItem<'a>) -> Result<()> {
        let Some(node) = node.filter(|node| !node.is_null()) else { return Ok(()) };
        if let Some(items) = node.as_list() {
            return items.iter().try_for_each(|item| self.add_each(Some(item), group, add));
        }
        if node.get("_plugin").is_none() {
            return add(self, node, group);
        }
        let reference = node.to_json();
        let is_too_deep =
            self.open_references.len() >= plugin::DEEPEST_REFERENCE || self.open_references.contains(&reference);
        match if is_too_deep { Err(plugin::too_deep()) } else { self.answers.follow(&reference) } {
            Ok(answer) => {
                let answer = YamlNode::of_json(answer, node.line);
                self.open_references.push(reference);
                self.add_each(Some(&answer), group, add)?;
                self.open_references.pop();
            }
            Err(problem) => self.note_gap(node, group, problem),
        }
        Ok(())
    }

    fn note_gap(&self, node: &YamlNode, group: &mut Group, problem: Problem) {
        let place = format!("{}, group {}", self.place(node), group.name);
        group.gap.get_or_insert_with(|| problem.within(place));
    }

    fn add_contents(&mut self, node: &YamlNode, group: &mut Group) -> Result<()> {
        if let Some(nodes) = node.get("nodes") {
            return Err(self.bad(nodes, "`nodes` is version 1 of the inventory").next("Rename it to `targets`."));
        }
        self.check_keys(node, &["name", "groups", "targets", "version"])?;
        if let Some(fields) = self.fields(node, &["features"], group) {
            group.data = GroupData::read(&fields).map_err(|cause| self.bad(node, cause))?;
        }
        self.add_each(node.get("targets"), group, Self::add_target)?;
        self.add_each(node.get("groups"), group, Self::add_child)
    }

    fn add_child(&mut self, node: &YamlNode, parent: &mut Group) -> Result<()> {
        let name =
            node.get("name").and_then(YamlNode::as_text).ok_or_else(|| self.bad(node, "a group has no `name`"))?;
        check_name(name).map_err(|cause| self.bad(node, cause))?;
        if !self.group_names.insert(name.into()) {
            return Err(self.bad(node, format!("there are two groups called `{name}`")));
        }
        let mut child = Group { name: name.into(), ..Group::default() };
        self.add_contents(node, &mut child)?;
        parent.children.push(self.groups.len());
        self.groups.push(child);
        Ok(())
    }

    fn add_target(&mut self, node: &YamlNode, group: &mut Group) -> Result<()> {
        if let Some(word) = node.as_text() {
            group.entries.push(TargetEntry::Word(word.trim().into()));
            return Ok(());
        }
        self.check_keys(node, &["name", "uri", "alias"])?;
        if let Some(fields) = self.fields(node, &["name", "uri", "alias", "features"], group) {
            let definition = TargetDefinition::read(&fields).map_err(|cause| self.bad(node, cause))?;
            let is_from_puppetdb =
                self.open_references.last().is_some_and(|reference| reference["_plugin"] == "puppetdb");
            group.entries.push(TargetEntry::Defined(Box::new(TargetDefinition { is_from_puppetdb, ..definition })));
        }
        Ok(())
    }

    /// These keys with their plugins' answers, and the data as it is written: its plugins wait until they are needed.
    fn fields(&self, node: &YamlNode, keys: &[&str], group: &mut Group) -> Option<Value> {
        let written: Value = keys.iter().filter_map(|&key| Some((key, node.get(key)?.to_json()))).collect();
        let mut fields = self.answers.fill(&written).map_err(|problem| self.note_gap(node, group, problem)).ok()?;
        for key in DATA_KEYS.into_iter().filter(|key| !keys.contains(key)) {
            fields[key] = node.get(key).map(YamlNode::to_json).unwrap_or_default();
        }
        Some(fields)
    }

    fn check_keys(&mut self, node: &YamlNode, own_keys: &[&str]) -> Result<()> {
        let entries = node.as_map().ok_or_else(|| self.bad(node, "expected a map of keys and values"))?;
        let is_known = |key: &str| own_keys.contains(&key) || DATA_KEYS.contains(&key);
        for (key, value) in entries.iter().filter(|(key, _)| !is_known(key)) {
            // Ignoring `Config:` would log in as somebody else.
            if is_known(&key.to_lowercase()) {
                return Err(self.bad(value, format!("`{key}` must be in lower case")));
            }
            self.warnings.push(format!("{}: the key `{key}` is not known, and is ignored", self.place(value)));
        }
        Ok(())
    }

    fn place(&self, node: &YamlNode) -> String {
        format!("{}, line {}", self.source, node.line)
    }

    fn bad(&self, node: &YamlNode, cause: impl std::fmt::Display) -> Problem {
        Problem::usage(cause).within(self.place(node)).next("Correct the inventory and try again.")
    }
}

impl GroupData {
    fn read(fields: &Value) -> Result<Self, String> {
        let config = fields["config"].clone();
        if !config.is_object() && !config.is_null() {
            return Err("`config` must be a map".into());
        }
        let [facts, vars, plugin_hooks] = ["facts", "vars", "plugin_hooks"].map(|key| fields[key].clone());
        Ok(Self { config, features: words(fields, "features")?, facts, vars, plugin_hooks })
    }
}

impl TargetDefinition {
    pub fn read(fields: &Value) -> Result<Self, String> {
        let uri = words(fields, "uri")?.pop();
        let name = words(fields, "name")?.pop().or_else(|| uri.clone()).ok_or("a target has no `name` or `uri`")?;
        let aliases = words(fields, "alias")?;
        aliases.iter().chain([&name]).try_for_each(|name| check_name(name))?;
        Ok(Self { name, uri, aliases, data: GroupData::read(fields)?, is_from_puppetdb: false })
    }
}

fn words(fields: &Value, key: &str) -> Result<Vec<String>, String> {
    let word = |value: &Value| match value {
        Value::String(text) => Ok(text.trim().to_owned()),
        Value::Number(number) => Ok(number.to_string()),
        _ => Err(format!("`{key}` must be text")),
    };
    match &fields[key] {
        Value::Null => Ok(Vec::new()),
        Value::Array(values) => values.iter().map(word).collect(),
        value => word(value).map(|word| vec![word]),
    }
}

fn check_name(name: &str) -> Result<(), String> {
    if name.is_empty() || name.contains(|c: char| c.is_whitespace() || c == ',') {
        return Err(format!("the name `{name}` is empty, or holds a space or a comma"));
    }
    Ok(())
}
