//! What a plan reads of the inventory, and the changes that it makes to its own copy.

use serde::Serialize;
use serde_json::{Map, Value};

use super::document::{GroupData, TargetDefinition};
use super::{Inventory, TargetName};
use crate::problem::{Problem, Result};

/// A target's own data and its groups', merged as Bolt does.
#[derive(Default, Serialize)]
pub struct TargetData {
    pub uri: Option<String>,
    pub target_alias: Option<Vec<String>>,
    /// Its plugins are not asked.
    pub config: Map<String, Value>,
    pub facts: Map<String, Value>,
    pub vars: Map<String, Value>,
    pub plugin_hooks: Map<String, Value>,
}

impl Inventory {
    /// It fails until [`settle_plugins`](Self::settle_plugins) has asked the plugins that it needs.
    pub fn data_of(&self, name: &str) -> Result<TargetData> {
        let definitions = self.spelling(name).and_then(|name| self.targets.get(name)).map_or(&[][..], Vec::as_slice);
        let layers = definitions.iter().map(|it| &it.data).chain(self.groups_of(name).map(|group| &group.data));
        let aliases: Vec<String> = definitions.iter().flat_map(|it| it.aliases.clone()).collect();
        let mut data = TargetData {
            uri: if definitions.is_empty() {
                Some(name.into())
            } else {
                definitions.iter().find_map(|it| it.uri.clone())
            },
            target_alias: Some(aliases).filter(|aliases| !aliases.is_empty()),
            ..TargetData::default()
        };
        for layer in layers {
            fill_gaps(&mut data.config, &layer.config, usize::MAX);
            fill_gaps(&mut data.facts, &self.resolved(&layer.facts)?, usize::MAX);
            fill_gaps(&mut data.vars, &self.resolved(&layer.vars)?, 0);
            fill_gaps(&mut data.plugin_hooks, &self.resolved(&layer.plugin_hooks)?, 0);
        }
        Ok(data)
    }

    /// With the answers of its plugins, as for [`data_of`](Self::data_of).
    pub fn resolved(&self, value: &Value) -> Result<Value> {
        self.answers.fill(value)
    }

    /// As `Target.new` does. Gives its name.
    pub fn redefine(&mut self, fields: &Value) -> Result<String> {
        let mut definition = TargetDefinition::read(fields).map_err(Problem::usage)?;
        let name = self.enrol(definition.name.clone());
        definition.name.clone_from(&name);
        self.targets.insert(name.clone(), Vec::new());
        self.define(definition).map_err(Problem::usage)?;
        Ok(name)
    }

    /// `config` beats all that the target has so far.
    pub fn configure(&mut self, target: &TargetName, config: Value) {
        let name = self.known_as(target);
        let data = GroupData { config, ..GroupData::default() };
        let definition =
            TargetDefinition { name: name.clone(), uri: None, aliases: Vec::new(), data, is_from_puppetdb: false };
        self.targets.entry(name).or_default().insert(0, definition);
    }

    /// It joins the groups above that one too.
    pub fn add_to_group(&mut self, target: &TargetName, group: &str) -> Result<()> {
        let mut joined = vec![self.group_named(group)?];
        let name = self.known_as(target);
        // Children come before their parents.
        for position in joined[0] + 1..self.groups.len() {
            if self.groups[position].children.iter().any(|child| joined.contains(child)) {
                joined.push(position);
            }
        }
        for position in joined {
            self.groups[position].members.insert(name.clone());
        }
        self.note_groups_of(name);
        Ok(())
    }

    /// It leaves the groups below that one too, and those above that held it only through them.
    pub fn remove_from_group(&mut self, target: &TargetName, group: &str) -> Result<()> {
        if group == "all" {
            return Err(Problem::usage("a target cannot be removed from the group `all`"));
        }
        let first = self.group_named(group)?;
        let name = self.known_as(target);
        let mut left = vec![first];
        while let Some(position) = left.pop() {
            self.groups[position].members.shift_remove(&name);
            left.extend(&self.groups[position].children);
        }
        let mut child = first;
        while let Some(parent) = self.groups.iter().position(|it| it.name != "all" && it.children.contains(&child)) {
            if !self.groups[parent].children.iter().any(|&other| self.groups[other].members.contains(&name)) {
                self.groups[parent].members.shift_remove(&name);
            }
            child = parent;
        }
        self.note_groups_of(name);
        Ok(())
    }

    fn group_named(&self, name: &str) -> Result<usize> {
        self.group_by_name.get(name).copied().ok_or_else(|| Problem::usage(format!("there is no group `{name}`")))
    }

    fn note_groups_of(&mut self, name: String) {
        let holds =
            |&position: &usize| self.groups[position].name != "all" && self.groups[position].members.contains(&name);
        let positions = (0..self.groups.len()).filter(holds).collect();
        self.groups_by_target.insert(name, positions);
    }

    /// Defines the target if it is new, to be dialled as before.
    fn known_as(&mut self, target: &TargetName) -> String {
        let name = self.enrol(target.text().into());
        let is_literal = matches!(target, TargetName::Literal(_));
        let uri = (!is_literal).then(|| name.clone());
        let data = GroupData::default();
        let definition =
            TargetDefinition { name: name.clone(), uri, aliases: Vec::new(), data, is_from_puppetdb: is_literal };
        self.targets.entry(name.clone()).or_insert_with(|| vec![definition]);
        name
    }
}

/// Adds what `strong` lacks, also in maps up to `depth` levels further down.
fn fill_gaps(strong: &mut Map<String, Value>, weak: &Value, depth: usize) {
    for (key, value) in weak.as_object().into_iter().flatten() {
        match strong.get_mut(key) {
            Some(Value::Object(inner)) if depth > 0 => fill_gaps(inner, value, depth - 1),
            Some(_) => {}
            None => _ = strong.insert(key.clone(), value.clone()),
        }
    }
}
