//! Which latest reports have an error in their log.
//!
//! The server cannot filter on log levels, so every log passes through here once. None is kept.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, LazyLock};

use jiff::{SignedDuration, Timestamp};
use regex::Regex;
use serde::Deserialize;

use super::faults::Logs;
use crate::model::Node;
use crate::pql::{Expr, Op};
use crate::problem::{Result, ResultExt};
use crate::source::queries::{ScopedSource, in_any_state, is_worth_naming, latest, name_lists};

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
        logs.read_where(scoped, latest_produced(Op::Ge, recently(scoped))).await?;
        Ok(logs)
    }

    /// Reads the latest reports of the scope's `nodes` that are new, and forgets the ones that they replace.
    pub async fn refreshed(mut self, scoped: &ScopedSource, nodes: &[Arc<Node>]) -> Result<Self> {
        let reports = nodes.iter().filter_map(|node| node.latest_report_hash.as_deref().zip(node.report_timestamp));
        let ends: HashMap<&str, Timestamp> = reports.collect();
        self.read.retain(|hash| ends.contains_key(&**hash));
        self.with_errors.retain(|hash| ends.contains_key(&**hash));
        let since = recently(scoped);
        let unread = ends.iter().filter(|(hash, _)| !self.has_read(hash));
        let (recent, old): (Vec<Timestamp>, Vec<_>) = unread.map(|(_, &end)| end).partition(|&end| end >= since);
        for (unread, op) in [(recent, Op::Ge), (old, Op::Lt)] {
            if !is_worth_naming(unread.len(), ends.len()) {
                self.read_where(scoped, latest_produced(op, since)).await?;
            }
        }
        for named in name_lists("hash", ends.keys().copied().filter(|hash| !self.has_read(hash))) {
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

/// Since when a node that runs regularly has reported.
fn recently(scoped: &ScopedSource) -> Timestamp {
    scoped.source.now().checked_sub(SignedDuration::from_hours(12)).unwrap_or(Timestamp::MIN)
}

/// PuppetDB keeps a table for each day of `producer_timestamp`, and opens only those that pass the test.
fn latest_produced(op: Op, time: Timestamp) -> Expr {
    latest().and(Expr::compare("producer_timestamp", op, time))
}

/// Whether a row's text could hold an error, so that the many healthy logs need no parsing.
fn may_hold_error(row: &str) -> bool {
    static LEVEL: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#""(?:err|alert|emerg|crit)""#).expect("the pattern is fixed"));
    LEVEL.is_match(row)
}
