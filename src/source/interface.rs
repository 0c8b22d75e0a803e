//! The one way to read a fleet: ask a [`Source`] in PQL.

use std::fmt;
use std::path::PathBuf;

use async_trait::async_trait;
use jiff::{SignedDuration, Timestamp};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::pql::{Cutoff, Query, Scope};
use crate::problem::{Problem, Result, ResultExt};

/// Takes each row's JSON text. An error ends the query and becomes its result.
pub type RowSink<'a> = dyn for<'r> FnMut(&'r str) -> Result<()> + Send + 'a;

#[async_trait]
pub trait Source: Send + Sync {
    fn origin(&self) -> Origin;

    /// The moment that ages are measured from.
    fn now(&self) -> Timestamp;

    /// Whether [`now`](Self::now) stands still, as in a snapshot.
    fn is_frozen(&self) -> bool {
        matches!(self.origin(), Origin::Snapshot { .. })
    }

    /// Hands over rows as they arrive. They are the whole answer only if the result is `Ok`.
    async fn stream(&self, query: &Query, row: &mut RowSink<'_>) -> Result<()>;

    /// The clock that stamps `receive_time` and the `*_timestamp` fields.
    async fn server_time(&self) -> Result<Timestamp>;

    async fn health(&self) -> Result<Health>;
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    /// The server that answered last, or else the first one.
    Live {
        url: String,
    },
    Snapshot {
        path: PathBuf,
        taken: Timestamp,
        source: String,
        scope: String,
        masked: bool,
    },
    Demo,
}

impl Origin {
    /// The scope that a snapshot was saved with, unless that was the whole fleet.
    pub fn part(&self) -> Option<&str> {
        match self {
            Self::Snapshot { scope, .. } if *scope != Scope::default().to_string() => Some(scope),
            _ => None,
        }
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Live { url } => f.write_str(url),
            Self::Snapshot { path, .. } => write!(f, "snapshot {}", path.display()),
            Self::Demo => f.write_str("demo"),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Health {
    pub version: String,
    /// PuppetDB's word for it, such as `running` or `starting`.
    pub state: Option<String>,
    /// Commands that wait to be stored.
    pub queue_depth: Option<u64>,
    /// Labels and values, in the order to show them.
    pub metrics: Vec<(String, Value)>,
    /// Why something is missing, as sentences.
    pub notes: Vec<String>,
}

impl dyn Source + '_ {
    /// The time before which a node counts as unreported, by this source's clock.
    pub fn cutoff(&self, unreported_after: SignedDuration) -> Cutoff {
        if self.is_frozen() { Cutoff::at(self.now(), unreported_after) } else { Cutoff::live(unreported_after) }
    }

    pub async fn each<T: DeserializeOwned>(&self, query: &Query, mut take: impl FnMut(T) + Send) -> Result<()> {
        self.stream(query, &mut |row| {
            serde_json::from_str(row).map(&mut take).or_failed("unexpected row in the answer")
        })
        .await
    }

    pub async fn rows<T: DeserializeOwned + Send>(&self, query: &Query) -> Result<Vec<T>> {
        let mut rows = Vec::new();
        self.each(query, |row| rows.push(row)).await?;
        Ok(rows)
    }

    /// The answer to a query that projects `count()`.
    pub async fn count(&self, query: &Query) -> Result<usize> {
        #[derive(Deserialize)]
        struct Counted {
            count: usize,
        }
        let rows: Vec<Counted> = self.rows(query).await?;
        rows.first().map(|row| row.count).ok_or_else(|| Problem::failed("a count came back with no row"))
    }
}
