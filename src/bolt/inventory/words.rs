//! What the words in a list of targets mean.

use globset::{GlobBuilder, GlobMatcher};
use indexmap::IndexMap;

use super::{Group, Inventory, TargetName, uri};
use crate::problem::{Problem, Result, ResultExt, UserOption};
use crate::text::{self, Folded};

/// Of all the folded names in one list, so that a slip of the finger cannot fill the memory.
const MOST_UNFOLDED: usize = 100_000;

#[derive(Default)]
pub struct Expansion {
    pub names: Vec<TargetName>,
    /// The groups that the words stood for, each with its number of targets.
    pub groups: IndexMap<String, usize>,
    /// The globs that match nothing in the inventory, each with the place in `names` where its matches would be.
    pub unmatched: Vec<(usize, GlobMatcher)>,
}

impl Expansion {
    fn add<'a>(&mut self, names: impl IntoIterator<Item = &'a String>) {
        self.names.extend(names.into_iter().cloned().map(TargetName::Uri));
    }

    fn add_group(&mut self, group: &Group) -> Result<()> {
        self.add(group.complete()?);
        self.groups.insert(group.name.clone(), group.members.len());
        Ok(())
    }
}

impl Inventory {
    pub fn expand(&self, words: &[String]) -> Result<Expansion> {
        let unfolded = words.iter().filter_map(|word| Folded::parse(word)).map(|folded| folded.count());
        if unfolded.fold(0, u64::saturating_add) > MOST_UNFOLDED as u64 {
            let limit = text::thousands(MOST_UNFOLDED);
            return Err(Problem::usage(format!(
                "the ranges in {} stand for more than {limit} names",
                UserOption::Targets
            ))
            .next(format!("Narrow them, or choose the nodes with {}.", UserOption::Query)));
        }
        let mut found = Expansion::default();
        for word in words {
            self.expand_word(word, &mut found)?;
        }
        Ok(found)
    }

    /// A group, a target, an alias, a folded name, a glob, or else a URI.
    fn expand_word(&self, word: &str, found: &mut Expansion) -> Result<()> {
        if let Some(&position) = self.group_by_name.get(word) {
            return found.add_group(&self.groups[position]);
        }
        let target = self.targets.get_key_value(word).map(|(name, _)| name);
        if let Some(name) = target.or(self.aliases.get(word)).or(self.spelling(word)) {
            found.add([name]);
            return Ok(());
        }
        if word == "all" {
            return Err(Problem::failed("`all` is the inventory's top group, and there is no inventory")
                .next(format!("For every node in PuppetDB, use {} 'nodes {{}}'.", UserOption::Query)));
        }
        if uri::without_password(word) != word {
            return Err(Problem::usage("a password in a target's name would show in `ps` and in histories").next(
                "Leave it out: it is asked for when it is needed. An inventory, or a plan's Target.new, can hold one.",
            ));
        }
        // What Bolt would match as a glob keeps that meaning.
        if let Some(folded) = Folded::parse(word)
            && (!folded.may_be_glob() || self.glob(word)?.names.is_empty())
        {
            return folded.names().try_for_each(|name| self.expand_word(&name, found));
        }
        if word.contains(['*', '?', '[', '{']) && uri::Uri::parse(word).is_err() {
            let matched = self.glob(word)?;
            if matched.names.is_empty() {
                found.unmatched.push((found.names.len(), matcher(word)?));
            }
            found.names.extend(matched.names);
            found.groups.extend(matched.groups);
            return Ok(());
        }
        found.names.push(TargetName::Uri(word.into()));
        Ok(())
    }

    fn glob(&self, pattern: &str) -> Result<Expansion> {
        let glob = matcher(pattern)?;
        // Any target that a failed plugin left out might have matched.
        self.groups.last().map(Group::complete).transpose()?;
        let mut matched = Expansion::default();
        for group in self.groups.iter().filter(|group| glob.is_match(&group.name)) {
            matched.add_group(group)?;
        }
        matched.add(self.targets.keys().filter(|name| glob.is_match(name)));
        matched.add(self.aliases.iter().filter(|(alias, _)| glob.is_match(alias)).map(|(_, name)| name));
        Ok(matched)
    }
}

fn matcher(pattern: &str) -> Result<GlobMatcher> {
    let glob = GlobBuilder::new(pattern).case_insensitive(true).build().or_usage("the targets");
    let advice =
        "Write a glob as web* or web[a-c], and a range as web[01-20,25], from low to high in numbers of one width.";
    Ok(glob.map_err(|problem| problem.next(advice))?.compile_matcher())
}
