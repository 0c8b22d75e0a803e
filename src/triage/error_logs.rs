//! Which latest reports have an error in their log.
//!
//! The server cannot filter on log levels, so every log passes through here once. None is kept.

use std::collections::HashSet;
use std::sync::{Arc, LazyLock};

use regex::Regex;
use serde::Deserialize;

use super::faults::Logs;
use crate::pql::Expr;
use crate::problem::{Result, ResultExt};
use crate::source::queries::{ScopedSource, in_any_state, is_worth_naming, latest, likely_of_runs_since, name_lists};

/// The default has read nothing.
#[derive(Clone, Debug, Default)]
pub struct ErrorLogs {
    /// The hashes of the reports that have been read.
    read: HashSet<Arc<str>>,
    with_errors: HashSet<Arc<str>>,
}

impl ErrorLogs {
    /// Reads the latest logs of the nodes that run regularly. [`refreshed`](Self::refreshed) adds the rest.
    pub async fn recent(scoped: &ScopedSource) -> Result<Self> {
        let mut logs = Self::default();
        logs.read_where(scoped, latest_if_recent(scoped)).await?;
        Ok(logs)
    }

    /// Reads those of the scope's latest reports that are new, and forgets the ones that they replace.
    pub async fn refreshed(mut self, scoped: &ScopedSource, latest_hashes: &HashSet<&str>) -> Result<Self> {
        self.read.retain(|hash| latest_hashes.contains(&**hash));
        self.with_errors.retain(|hash| latest_hashes.contains(&**hash));
        let unread = |logs: &Self| Vec::from_iter(latest_hashes.iter().copied().filter(|hash| !logs.has_read(hash)));
        for many in [latest_if_recent(scoped), latest()] {
            if !is_worth_naming(unread(&self).len(), latest_hashes.len()) {
                self.read_where(scoped, many).await?;
            }
        }
        for named in name_lists("hash", unread(&self)) {
            self.read_where(&scoped.unscoped(), named.and(in_any_state())).await?;
        }
        Ok(self)
    }

    pub fn has_read(&self, hash: &str) -> bool {
        self.read.contains(hash)
    }

    pub fn has_error(&self, hash: &str) -> bool {
        self.with_errors.contains(hash)
    }

    async fn read_where(&mut self, scoped: &ScopedSource, filter: Expr) -> Result<()> {
        #[derive(Deserialize)]
        struct Named {
            hash: Arc<str>,
        }
        #[derive(Deserialize)]
        struct Logged {
            logs: Option<Logs>,
        }
        let mut take = |row: &str| {
            let Named { hash } = serde_json::from_str(row).or_failed("unexpected report in the answer")?;
            if may_hold_error(row) {
                let Logged { logs } =
                    serde_json::from_str(row).or_failed(format_args!("unexpected log in report {hash}"))?;
                if logs.is_some_and(|logs| logs.into_errors(&scoped.ignored_errors).next().is_some()) {
                    self.with_errors.insert(hash.clone());
                }
            }
            self.read.insert(hash);
            Ok(())
        };
        scoped.source.stream(&scoped.query("reports[hash, logs] {}", filter)?, &mut take).await
    }
}

fn latest_if_recent(scoped: &ScopedSource) -> Expr {
    latest().and(likely_of_runs_since(scoped.source.now()))
}

/// Whether a row's text could hold an error, so that the many healthy logs need no parsing.
fn may_hold_error(row: &str) -> bool {
    static LEVEL: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#""(?:err|alert|emerg|crit)""#).expect("the pattern is fixed"));
    LEVEL.is_match(row)
}
