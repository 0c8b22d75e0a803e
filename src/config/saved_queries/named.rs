//! The user's own named queries. People edit the file too, so a change touches only the entry that it is about.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use toml_edit::{ArrayOfTables, DocumentMut, Item, RawString, Table, Value};

use super::file::{VERSION, load, parse, rewrite};
use crate::problem::{Problem, Result, ResultExt};

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SavedQuery {
    pub name: String,
    #[serde(default)]
    pub description: String,
    pub query: String,
    /// Show the rows as a JSON tree, not as a table.
    #[serde(default)]
    pub json: bool,
}

impl SavedQuery {
    pub fn is_named(&self, name: &str) -> bool {
        self.name.to_lowercase() == name.to_lowercase()
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct SavedFile {
    version: Option<u32>,
    #[serde(default)]
    pub saved: Vec<SavedQuery>,
}

#[derive(Clone, Debug)]
pub struct SavedQueries {
    path: PathBuf,
}

impl SavedQueries {
    pub fn in_folder(folder: &Path) -> Self {
        Self { path: folder.join("queries.toml") }
    }

    /// Scopes have a file of their own, in the same format.
    pub fn of_scopes(folder: &Path) -> Self {
        Self { path: folder.join("scopes.toml") }
    }

    pub fn list(&self) -> Result<Vec<SavedQuery>> {
        Ok(load::<SavedFile>(&self.path)?.saved)
    }

    /// Replaces the query of that name, in any letter case. An empty description leaves the old one.
    pub fn save(&self, query: SavedQuery) -> Result<()> {
        self.change(|old, entries, ending| {
            let at = old.iter().position(|old| old.is_named(&query.name));
            if let Some(entry) = at.and_then(|at| entries.get_mut(at)) {
                return fill(entry, &query);
            }
            let mut entry = Table::new();
            fill(&mut entry, &query);
            // Comments at the end of the file stay above the new entry, and a blank line keeps them apart from it.
            if !ending.trim().is_empty() {
                entry.decor_mut().set_prefix(format!("{}\n\n", std::mem::take(ending).trim_end()));
            }
            entries.push(entry);
        })
    }

    /// The comments inside the entry and directly above it go with it.
    pub fn delete(&self, name: &str) -> Result<()> {
        self.change(|old, entries, ending| {
            for at in (0..old.len()).rev().filter(|&at| old[at].is_named(name)) {
                let removed = entries.remove(at);
                let kept = detached_comments(lines_above(&removed));
                match entries.get_mut(at) {
                    Some(next) => {
                        let above = kept + lines_above(next);
                        next.decor_mut().set_prefix(above);
                    }
                    None => ending.insert_str(0, &kept),
                }
            }
        })
    }

    /// `change` gets the queries, their tables in the same order, and the text that follows the last table.
    fn change(&self, change: impl FnOnce(&[SavedQuery], &mut ArrayOfTables, &mut String)) -> Result<()> {
        rewrite(&self.path, |text| {
            let SavedFile { version, saved } = parse(text, &self.path)?;
            let mut document = text.parse::<DocumentMut>().or_usage(self.path.display())?;
            if version.is_none() {
                set(&mut document, "version", i64::from(VERSION));
            }
            let mut ending = document.trailing().as_str().unwrap_or_default().to_owned();
            let entries = document.entry("saved").or_insert_with(toml_edit::array);
            let entries = entries.as_array_of_tables_mut().ok_or_else(|| {
                Problem::usage(format!("cannot change {}: `saved` is written as a list", self.path.display()))
                    .next("Put each query under a [[saved]] heading instead.")
            })?;
            change(&saved, entries, &mut ending);
            document.set_trailing(ending);
            Ok(document.to_string())
        })
    }
}

fn fill(entry: &mut Table, query: &SavedQuery) {
    set(entry, "name", &query.name);
    if !query.description.is_empty() {
        set(entry, "description", &query.description);
    }
    set(entry, "query", &query.query);
    if query.json || entry.contains_key("json") {
        set(entry, "json", query.json);
    }
}

/// Keeps the comments above and beside the old value.
fn set(table: &mut Table, key: &str, value: impl Into<Value>) {
    let mut value: Value = value.into();
    match table.get_mut(key).and_then(Item::as_value_mut) {
        Some(old) => {
            *value.decor_mut() = old.decor().clone();
            *old = value;
        }
        None => _ = table.insert(key, Item::Value(value)),
    }
}

fn lines_above(entry: &Table) -> &str {
    entry.decor().prefix().and_then(RawString::as_str).unwrap_or_default()
}

/// Those before the last blank line, which are not about the entry below.
fn detached_comments(above: &str) -> String {
    let lines: Vec<&str> = above.split_inclusive('\n').collect();
    let blank = lines.iter().rposition(|line| line.trim().is_empty() && line.ends_with('\n'));
    lines[..blank.unwrap_or(0)].concat()
}
