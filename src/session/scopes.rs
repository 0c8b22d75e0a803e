//! Scopes that are kept by name: the user's own, and those in the files that a team shares.

use super::Session;
use crate::config::saved_queries::{SavedQueries, SavedQuery, read_presets};
use crate::pql::Scope;
use crate::problem::{Problem, Result};
use crate::text;

#[derive(Clone)]
pub struct SavedScope {
    /// Its `query` is a node filter.
    pub entry: SavedQuery,
    pub is_shared: bool,
}

impl Session {
    /// The demo leaves nothing behind.
    fn own_scopes(&self) -> SavedQueries {
        SavedQueries::of_scopes(if self.is_demo() { &self.paths().state_dir } else { &self.paths().config_dir })
    }

    /// The user's own come first, and hide a shared one of the same name.
    pub fn saved_scopes(&self) -> Result<Vec<SavedScope>> {
        let own = self.own_scopes().list()?.into_iter().map(|entry| SavedScope { entry, is_shared: false });
        let mut scopes: Vec<SavedScope> = own.collect();
        for path in &self.settings().queries.scopes {
            for entry in read_presets(&self.settings().path(path))? {
                let entry = entry?;
                if !scopes.iter().any(|known| known.entry.is_named(&entry.name)) {
                    scopes.push(SavedScope { entry, is_shared: true });
                }
            }
        }
        Ok(scopes)
    }

    pub fn saved_scope(&self, name: &str) -> Result<SavedScope> {
        let name = name.trim();
        let found = self.saved_scopes()?.into_iter().find(|scope| scope.entry.is_named(name));
        let shown = text::fit(name, 80);
        match found {
            None => {
                Err(Problem::usage(format!("no scope is called \"{shown}\"")).next("`pupdeck scope list` lists them."))
            }
            // A run on it would reach the whole fleet.
            Some(scope) if scope.entry.query.trim().is_empty() => {
                Err(Problem::usage(format!("the scope \"{shown}\" has an empty query")).next("Save it again."))
            }
            Some(scope) => Ok(scope),
        }
    }

    /// The filter is kept, not the nodes that it picks now.
    pub fn save_scope(&self, name: &str, description: &str, scope: &Scope) -> Result<()> {
        self.policy().allow_local_paths()?;
        if name.trim().is_empty() {
            return Err(Problem::usage("a scope needs a name").next("Give the name to find it by."));
        }
        let filter = scope.filter().ok_or_else(|| {
            Problem::usage("this scope is every node, so there is nothing to save").next("Narrow it first.")
        })?;
        let name = name.trim().into();
        self.own_scopes().save(SavedQuery {
            name,
            description: description.into(),
            query: filter.to_string(),
            json: false,
        })
    }

    pub fn delete_scope(&self, name: &str) -> Result<()> {
        self.policy().allow_local_paths()?;
        if self.saved_scope(name)?.is_shared {
            return Err(Problem::usage("that scope is in a shared file")
                .next("Edit the file that `scopes` under [queries] names."));
        }
        self.own_scopes().delete(name.trim())
    }
}
