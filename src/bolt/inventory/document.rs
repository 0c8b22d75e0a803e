//! An inventory file as it is written: a tree of groups.

use serde_json::{Map, Value};

use crate::problem::{Problem, Result};
use crate::yaml::{self, YamlContent, YamlNode};

const DATA_KEYS: [&str; 5] = ["config", "facts", "vars", "features", "plugin_hooks"];

/// What a group or a target says about how to reach it.
#[derive(Clone, Debug, Default)]
pub struct GroupData {
    pub config: Map<String, Value>,
    pub features: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct TargetDefinition {
    pub name: String,
    pub uri: Option<String>,
    pub aliases: Vec<String>,
    pub data: GroupData,
}

#[derive(Debug)]
pub enum TargetEntry {
    /// The name or alias of a target that is defined elsewhere, or else a URI.
    Word(String),
    Defined(TargetDefinition),
    /// A `_plugin` that stands for targets or groups.
    Reference {
        place: String,
        options: Value,
    },
}

#[derive(Debug, Default)]
pub struct Group {
    pub name: String,
    pub data: GroupData,
    pub entries: Vec<TargetEntry>,
    /// Positions in [`Document::groups`].
    pub children: Vec<usize>,
}

#[derive(Debug)]
pub struct Document {
    pub source: String,
    /// In order of precedence: children before their parent, earlier siblings first, and `all` last.
    pub groups: Vec<Group>,
    pub warnings: Vec<String>,
}

impl Document {
    pub fn parse(text: &str, source: &str) -> Result<Self> {
        let root = yaml::parse(text, source)?;
        let mut document = Self { source: source.into(), groups: Vec::new(), warnings: Vec::new() };
        if let Some(version) = root.get("version").filter(|version| version.as_text() != Some("2")) {
            return Err(document.bad(version, "only version 2 of Bolt's inventory is supported"));
        }
        document.add_group(&root, "all")?;
        Ok(document)
    }

    fn add_group(&mut self, node: &YamlNode, name: &str) -> Result<usize> {
        if let Some(nodes) = node.get("nodes") {
            return Err(self.bad(nodes, "`nodes` is version 1 of the inventory").next("Rename it to `targets`."));
        }
        let mut group = Group { name: name.into(), ..Group::default() };
        if let Some(reference) = self.reference(node) {
            group.entries.push(reference);
        } else if !node.is_null() {
            self.check_keys(node, &["name", "groups", "targets", "version"])?;
            group.data =
                GroupData::read(&fields(node, &["config", "features"])).map_err(|cause| self.bad(node, cause))?;
            for target in items(node.get("targets")) {
                group.entries.push(self.entry(target)?);
            }
            for child in items(node.get("groups")) {
                match self.reference(child) {
                    Some(reference) => group.entries.push(reference),
                    None => group.children.push(self.add_child(child)?),
                }
            }
        }
        self.groups.push(group);
        Ok(self.groups.len() - 1)
    }

    fn add_child(&mut self, node: &YamlNode) -> Result<usize> {
        let name =
            node.get("name").and_then(YamlNode::as_text).ok_or_else(|| self.bad(node, "a group has no `name`"))?;
        check_name(name).map_err(|cause| self.bad(node, cause))?;
        let position = self.add_group(node, name)?;
        if name == "all" || self.groups[..position].iter().any(|other| other.name == name) {
            return Err(self.bad(node, format!("there are two groups called `{name}`")));
        }
        Ok(position)
    }

    fn entry(&mut self, node: &YamlNode) -> Result<TargetEntry> {
        if let Some(word) = node.as_text() {
            return Ok(TargetEntry::Word(word.trim().into()));
        }
        if let Some(reference) = self.reference(node) {
            return Ok(reference);
        }
        self.check_keys(node, &["name", "uri", "alias"])?;
        let fields = fields(node, &["name", "uri", "alias", "config", "features"]);
        if let Some(options) = ["name", "uri"].iter().map(|&key| &fields[key]).find(|it| it.get("_plugin").is_some()) {
            return Ok(TargetEntry::Reference { place: self.place(node), options: options.clone() });
        }
        TargetDefinition::read(&fields).map(TargetEntry::Defined).map_err(|cause| self.bad(node, cause))
    }

    fn reference(&self, node: &YamlNode) -> Option<TargetEntry> {
        node.get("_plugin").map(|_| TargetEntry::Reference { place: self.place(node), options: node.to_json() })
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

/// Lists may nest, one item may stand for a list of itself, and empty items are passed over.
fn items(node: Option<&YamlNode>) -> Vec<&YamlNode> {
    match node {
        Some(YamlNode { content: YamlContent::List(list), .. }) => {
            list.iter().flat_map(|item| items(Some(item))).collect()
        }
        other => other.into_iter().filter(|node| !node.is_null()).collect(),
    }
}

/// Only these keys of a map, since `facts` and `vars` can be large and are not used.
fn fields(node: &YamlNode, keys: &[&str]) -> Value {
    keys.iter().filter_map(|&key| Some((key, node.get(key)?.to_json()))).collect()
}

impl GroupData {
    fn read(fields: &Value) -> Result<Self, String> {
        let config = match &fields["config"] {
            Value::Object(config) => config.clone(),
            Value::Null => Map::new(),
            _ => return Err("`config` must be a map".into()),
        };
        Ok(Self { config, features: words(fields, "features")? })
    }
}

impl TargetDefinition {
    pub fn read(fields: &Value) -> Result<Self, String> {
        let uri = words(fields, "uri")?.pop();
        let name = words(fields, "name")?.pop().or_else(|| uri.clone()).ok_or("a target has no `name` or `uri`")?;
        let aliases = words(fields, "alias")?;
        aliases.iter().chain([&name]).try_for_each(|name| check_name(name))?;
        Ok(Self { name, uri, aliases, data: GroupData::read(fields)? })
    }
}

fn words(fields: &Value, key: &str) -> Result<Vec<String>, String> {
    let word = |value: &Value| match value {
        Value::String(text) => Ok(text.trim().to_owned()),
        Value::Number(number) => Ok(number.to_string()),
        _ => Err(match value.get("_plugin") {
            Some(plugin) => format!("the plugin {plugin} is not supported in `{key}`"),
            None => format!("`{key}` must be text"),
        }),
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
