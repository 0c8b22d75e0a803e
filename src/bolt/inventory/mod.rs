//! Bolt's inventory, version 2: which targets a word means, and how to reach each.
//!
//! Start at [`Inventory::load`]. `words.rs` expands a word into names, and `targets.rs` gives each name its login.

mod document;
mod login;
mod plugin;
mod targets;
mod uri;
#[cfg(test)]
mod uri_properties;
mod words;

use std::collections::HashMap;
use std::path::Path;

use indexmap::{IndexMap, IndexSet};

use self::document::{Document, GroupData, TargetDefinition, TargetEntry};
pub use self::plugin::FleetQueries;
pub use self::targets::{TargetBuilder, TargetName};
use crate::bolt::project::BoltProject;
use crate::problem::{Problem, Result};
use crate::text::file;

struct Group {
    name: String,
    data: GroupData,
    /// Its own targets, then its children's.
    members: IndexSet<String>,
    /// Why `members` may be incomplete: a plugin here or below failed, or is not supported.
    gap: Option<Problem>,
}

#[derive(Default)]
pub struct Inventory {
    /// The file or variable that it came from.
    pub source: Option<String>,
    /// In order of precedence, with `all` last.
    groups: Vec<Group>,
    /// Each target's definitions, in order of precedence.
    targets: IndexMap<String, Vec<TargetDefinition>>,
    aliases: IndexMap<String, String>,
    /// Host names have no letter case, so a target keeps its settings however it is typed.
    by_lower_case: HashMap<String, String>,
    warnings: Vec<String>,
}

impl Inventory {
    /// From `BOLT_INVENTORY`, else the `--inventoryfile` flag, else the project. Without a project it is empty.
    pub async fn load(project: &BoltProject, flag: Option<&Path>, fleet: &dyn FleetQueries) -> Result<Self> {
        let Some(dir) = project.dir() else { return Ok(Self::default()) };
        if let Some(text) = std::env::var("BOLT_INVENTORY").ok().filter(|text| !text.is_empty()) {
            return Self::parse(&text, "BOLT_INVENTORY", fleet).await;
        }
        let configured = project.setting::<String>("inventoryfile")?.map(|path| project.path(&path));
        let (text, path) = match flag.map(Path::to_owned).or(configured) {
            Some(path) => (Some(file::read(&path)?), path),
            None => (file::read_if_present(&dir.join("inventory.yaml"))?, dir.join("inventory.yaml")),
        };
        let Some(text) = text else { return Ok(Self::default()) };
        Self::parse(&text, &path.display().to_string(), fleet).await
    }

    async fn parse(text: &str, source: &str, fleet: &dyn FleetQueries) -> Result<Self> {
        let Document { mut groups, warnings, .. } = Document::parse(text, source)?;
        let mut inventory = Self { source: Some(source.into()), warnings, ..Self::default() };
        let bad = |cause| Problem::usage(cause).within(source).next("Give each group, target and alias its own name.");
        for entry in groups.iter().flat_map(|group| &group.entries) {
            if let TargetEntry::Defined(TargetDefinition { name, .. }) = entry
                && let known = inventory.enrol(name.clone())
                && known != *name
            {
                return Err(bad(format!("the targets `{known}` and `{name}` differ only in letter case")));
            }
        }
        // A plugin's names come from the nodes, so another spelling there is the same target and no error.
        let gaps = futures::future::join_all(groups.iter_mut().map(|group| run_plugins(group, fleet))).await;
        for entry in groups.iter_mut().flat_map(|group| &mut group.entries) {
            if let TargetEntry::Defined(definition) = entry {
                definition.name = inventory.enrol(definition.name.clone());
                inventory.define(definition.clone()).map_err(bad)?;
            }
        }
        for (group, gap) in groups.into_iter().zip(gaps) {
            inventory.add_group(group, gap);
        }
        inventory.check_names().map_err(bad)?;
        Ok(inventory)
    }

    fn define(&mut self, definition: TargetDefinition) -> Result<(), String> {
        for alias in &definition.aliases {
            let earlier = self.aliases.insert(alias.clone(), definition.name.clone());
            if let Some(other) = earlier.filter(|other| *other != definition.name) {
                return Err(format!("the alias `{alias}` means both {other} and {}", definition.name));
            }
        }
        self.targets.entry(definition.name.clone()).or_default().push(definition);
        Ok(())
    }

    fn add_group(&mut self, group: document::Group, mut gap: Option<Problem>) {
        let mut members = IndexSet::new();
        for entry in group.entries {
            members.insert(match entry {
                TargetEntry::Defined(definition) => definition.name,
                TargetEntry::Word(word) => self.aliases.get(&word).cloned().unwrap_or_else(|| self.define_uri(word)),
                TargetEntry::Reference { .. } => continue,
            });
        }
        for child in group.children.iter().map(|&child| &self.groups[child]) {
            members.extend(child.members.iter().cloned());
            gap = gap.or_else(|| child.gap.clone());
        }
        self.groups.push(Group { name: group.name, data: group.data, members, gap });
    }

    /// The first spelling of a name stands for all the others.
    fn enrol(&mut self, name: String) -> String {
        self.by_lower_case.entry(name.to_lowercase()).or_insert(name).clone()
    }

    /// The inventory's own spelling of a target's name.
    fn spelling(&self, name: &str) -> Option<&String> {
        self.by_lower_case.get(&name.to_lowercase())
    }

    fn define_uri(&mut self, word: String) -> String {
        let word = self.enrol(word);
        let name = word.clone();
        let uri = Some(word.clone());
        let definition = TargetDefinition { name, uri, aliases: Vec::new(), data: GroupData::default() };
        self.targets.entry(word.clone()).or_insert_with(|| vec![definition]);
        word
    }

    fn check_names(&self) -> Result<(), String> {
        let is_taken = |name: &String| self.targets.contains_key(name) || self.aliases.contains_key(name);
        let clash = self.groups.iter().map(|group| &group.name).find(|name| is_taken(name));
        let alias_clash =
            || self.aliases.iter().find(|(alias, name)| alias != name && self.targets.contains_key(*alias));
        match clash.or_else(|| alias_clash().map(|(alias, _)| alias)) {
            Some(name) => Err(format!("`{name}` names two different things")),
            None => Ok(()),
        }
    }

    pub fn has_target(&self, name: &str) -> bool {
        self.spelling(name).is_some()
    }

    /// In order of precedence. Every target is in `all`, listed or not.
    fn groups_of(&self, name: &str) -> impl Iterator<Item = &Group> {
        let name = self.spelling(name);
        let holds = move |group: &Group| name.is_some_and(|name| group.members.contains(name));
        self.groups.iter().filter(move |group| group.name == "all" || holds(group))
    }

    /// Every target, apart from those of plugins that failed.
    pub fn known_names(&self) -> Vec<TargetName> {
        self.groups.last().iter().flat_map(|all| &all.members).cloned().map(TargetName::Uri).collect()
    }
}

impl Group {
    fn complete(&self) -> Result<&IndexSet<String>> {
        self.gap.clone().map_or(Ok(&self.members), Err)
    }
}

/// Replaces references with their targets. One that fails is only an error for whoever needs the group.
async fn run_plugins(group: &mut document::Group, fleet: &dyn FleetQueries) -> Option<Problem> {
    let mut gap = None;
    for entry in std::mem::take(&mut group.entries) {
        match entry {
            TargetEntry::Reference { place, options } => match plugin::targets(&options, fleet).await {
                Ok(definitions) => group.entries.extend(definitions.into_iter().map(TargetEntry::Defined)),
                Err(problem) => gap = gap.or(Some(problem.within(format!("{place}, group {}", group.name)))),
            },
            other => group.entries.push(other),
        }
    }
    gap
}
