//! Bolt's inventory, version 2: which targets a word means, and how to reach each.
//!
//! Start at [`Inventory::load`]. `words.rs` expands a word into names, and `targets.rs` gives each name its login.
//! `for_plans.rs` has what a plan may read and change while it runs.

mod document;
mod for_plans;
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
pub use self::for_plans::TargetData;
pub use self::login::Passwords;
use self::plugin::PluginAnswers;
pub use self::plugin::PluginHost;
pub use self::targets::{TargetBuilder, TargetName};
pub use self::uri::Uri;
use crate::bolt::project::BoltProject;
use crate::problem::{Problem, Result};
use crate::text::file;
use crate::yaml;

struct Group {
    name: String,
    data: GroupData,
    /// Its own targets, then its children's.
    members: IndexSet<String>,
    /// Positions in the inventory's groups.
    children: Vec<usize>,
    /// Why `members` may be incomplete: a plugin here or below failed, or is not supported.
    gap: Option<Problem>,
}

#[derive(Default)]
pub struct Inventory {
    /// The file or variable that it came from.
    pub source: Option<String>,
    /// In order of precedence, with `all` last.
    groups: Vec<Group>,
    /// Positions in `groups`.
    group_by_name: HashMap<String, usize>,
    /// For each target, the groups that hold it, apart from `all`.
    groups_by_target: HashMap<String, Vec<usize>>,
    answers: PluginAnswers,
    /// Each target's definitions, in order of precedence.
    targets: IndexMap<String, Vec<TargetDefinition>>,
    aliases: IndexMap<String, String>,
    /// Host names have no letter case, so a target keeps its settings however it is typed.
    by_lower_case: HashMap<String, String>,
    warnings: Vec<String>,
}

impl Inventory {
    /// From `BOLT_INVENTORY`, else the `--inventoryfile` flag, else the project. Without a project it is empty.
    pub async fn load(project: &BoltProject, flag: Option<&Path>, host: &dyn PluginHost) -> Result<Self> {
        let Some(dir) = project.dir() else { return Ok(Self::default()) };
        if let Some(text) = std::env::var("BOLT_INVENTORY").ok().filter(|text| !text.is_empty()) {
            return Self::parse(&text, "BOLT_INVENTORY", project, host).await;
        }
        let configured = project.setting::<String>("inventoryfile")?.map(|path| project.path(&path));
        let (text, path) = match flag.map(Path::to_owned).or(configured) {
            Some(path) => (Some(file::read(&path)?), path),
            None => (file::read_if_present(&dir.join("inventory.yaml"))?, dir.join("inventory.yaml")),
        };
        let Some(text) = text else { return Ok(Self::default()) };
        Self::parse(&text, &path.display().to_string(), project, host).await
    }

    async fn parse(text: &str, source: &str, project: &BoltProject, host: &dyn PluginHost) -> Result<Self> {
        let root = yaml::parse(text, source)?;
        let mut answers = PluginAnswers::default();
        let (mut groups, warnings) = loop {
            let Document { groups, warnings, .. } = Document::read(&root, source, &answers)?;
            if !answers.settle(project, host).await {
                break (groups, warnings);
            }
        };
        let mut inventory = Self { source: Some(source.into()), warnings, answers, ..Self::default() };
        let bad = |cause| Problem::usage(cause).within(source).next("Give each group, target and alias its own name.");
        // Another spelling of a name that comes from a node is the same target, and no error.
        for entry in groups.iter().flat_map(|group| &group.entries) {
            if let TargetEntry::Defined(definition) = entry
                && let TargetDefinition { name, is_from_puppetdb: false, .. } = &**definition
                && let known = inventory.enrol(name.clone())
                && known != *name
            {
                return Err(bad(format!("the targets `{known}` and `{name}` differ only in letter case")));
            }
        }
        for entry in groups.iter_mut().flat_map(|group| &mut group.entries) {
            if let TargetEntry::Defined(definition) = entry {
                definition.name = inventory.enrol(definition.name.clone());
                inventory.define((**definition).clone()).map_err(bad)?;
            }
        }
        for group in groups {
            inventory.add_group(group);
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

    fn add_group(&mut self, group: document::Group) {
        let mut gap = group.gap;
        let mut members = IndexSet::new();
        for entry in group.entries {
            members.insert(match entry {
                TargetEntry::Defined(definition) => definition.name,
                TargetEntry::Word(word) => self.aliases.get(&word).cloned().unwrap_or_else(|| self.define_uri(word)),
            });
        }
        for child in group.children.iter().map(|&child| &self.groups[child]) {
            members.extend(child.members.iter().cloned());
            gap = gap.or_else(|| child.gap.clone());
        }
        for member in members.iter().filter(|_| group.name != "all") {
            self.groups_by_target.entry(member.clone()).or_default().push(self.groups.len());
        }
        self.group_by_name.insert(group.name.clone(), self.groups.len());
        self.groups.push(Group { name: group.name, data: group.data, members, children: group.children, gap });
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
        let definition =
            TargetDefinition { name, uri, aliases: Vec::new(), data: GroupData::default(), is_from_puppetdb: false };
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
        let positions = self.spelling(name).and_then(|name| self.groups_by_target.get(name));
        positions.into_iter().flatten().map(|&position| &self.groups[position]).chain(self.groups.last())
    }

    /// Why the list of all targets may be incomplete.
    pub fn gap(&self) -> Option<&Problem> {
        self.groups.last()?.gap.as_ref()
    }

    /// Asks the plugins whose values a [`TargetBuilder`] has missed. False if it missed none.
    pub async fn settle_plugins(&mut self, project: &BoltProject, host: &dyn PluginHost) -> bool {
        self.answers.settle(project, host).await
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
