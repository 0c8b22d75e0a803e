//! Classes, with their nodes counted by status.

use std::collections::BTreeMap;

use futures::future::try_join_all;
use serde::Deserialize;
use strum::VariantArray;

use super::ScopedSource;
use crate::model::Status;
use crate::pql::Scope;
use crate::problem::Result;

#[derive(Clone, Debug)]
pub struct CatalogClass {
    pub name: String,
    pub nodes: BTreeMap<Status, usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::VariantArray)]
pub enum ClassKind {
    #[strum(serialize = "Classes")]
    Any,
    #[strum(serialize = "Roles")]
    Role,
    #[strum(serialize = "Profiles")]
    Profile,
}

impl ClassKind {
    /// By the usual module names: `role::web`, `roles::web`, `role_web` or `site::role::web`.
    fn covers(self, class: &str) -> bool {
        let word = match self {
            Self::Any => return true,
            Self::Role => "role",
            Self::Profile => "profile",
        };
        let is_module = |part: &str| part.to_lowercase().trim_end_matches('s') == word;
        class.split("::").take(2).any(is_module) || class.split('_').next().is_some_and(is_module)
    }
}

impl CatalogClass {
    /// In order of name.
    pub async fn list(scoped: &ScopedSource, kind: ClassKind) -> Result<Vec<Self>> {
        #[derive(Deserialize)]
        struct Row {
            title: String,
            count: usize,
        }
        let count = |&status: &Status| async move {
            let scope = scoped.scope.clone().and(Scope::status(status, scoped.moving_cutoff()));
            let query = scope.query(r#"resources[title, count()] { type = "Class" group by title }"#)?;
            scoped.source.rows::<Row>(&query).await.map(|rows| (status, rows))
        };
        let mut classes: BTreeMap<String, BTreeMap<Status, usize>> = BTreeMap::new();
        for (status, rows) in try_join_all(Status::VARIANTS.iter().map(count)).await? {
            for row in rows.into_iter().filter(|row| kind.covers(&row.title)) {
                classes.entry(row.title).or_default().insert(status, row.count);
            }
        }
        Ok(classes.into_iter().map(|(name, nodes)| Self { name, nodes }).collect())
    }

    pub fn total(&self) -> usize {
        self.nodes.values().sum()
    }
}
