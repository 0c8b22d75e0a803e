//! The queries that were run last.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::file::{VERSION, load, parse, rewrite};
use crate::problem::{Result, ResultExt};

const KEPT: usize = 200;

/// In bytes. A pasted list of the whole fleet is not worth rewriting after every query.
const LONGEST: usize = 16 << 10;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct HistoryFile {
    version: u32,
    /// Newest first.
    queries: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct QueryHistory {
    path: PathBuf,
}

impl QueryHistory {
    pub fn in_folder(folder: &Path) -> Self {
        Self { path: folder.join("query-history.toml") }
    }

    /// Newest first.
    pub fn list(&self) -> Result<Vec<String>> {
        Ok(load::<HistoryFile>(&self.path)?.queries)
    }

    pub fn add(&self, query: &str) -> Result<()> {
        if query.len() > LONGEST {
            return Ok(());
        }
        rewrite(&self.path, |text| {
            let earlier =
                parse::<HistoryFile>(text, &self.path)?.queries.into_iter().filter(|earlier| earlier != query);
            let queries = [query.into()].into_iter().chain(earlier).take(KEPT).collect();
            toml::to_string(&HistoryFile { version: VERSION, queries }).or_failed("cannot write the history")
        })
    }
}
