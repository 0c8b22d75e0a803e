//! Puts each query of a [`Source`] in the log.

use std::sync::Arc;
use std::time::Instant;

use async_trait::async_trait;
use jiff::Timestamp;
use regex::RegexSet;

use super::{Health, Origin, RowSink, Source};
use crate::pql::{self, Query};
use crate::problem::Result;
use crate::text;

/// A query may list the whole fleet.
const WIDEST_QUERY: usize = 2_000;

pub struct Logged {
    inner: Arc<dyn Source>,
    secret_names: RegexSet,
}

impl Logged {
    /// `secret_names` matches the names whose values are secret.
    pub fn new(inner: Arc<dyn Source>, secret_names: RegexSet) -> Self {
        Self { inner, secret_names }
    }
}

/// A failure's own words stay out of the log, as they may quote the query's values.
#[derive(Clone, Copy, strum::Display)]
#[strum(serialize_all = "lowercase")]
enum QueryEnd {
    Answered,
    Failed,
    Abandoned,
}

/// Writes its event when it is dropped, so that a query that somebody gave up waiting for is logged too.
struct QueryEvent<'a> {
    source: &'a Logged,
    query: &'a Query,
    started: Instant,
    rows: usize,
    end: QueryEnd,
}

impl Drop for QueryEvent<'_> {
    fn drop(&mut self) {
        let ms = self.started.elapsed().as_millis();
        let pql = text::fit(&pql::redacted(self.query, &self.source.secret_names).to_string(), WIDEST_QUERY);
        tracing::info!(server = self.source.origin().to_string(), ms, rows = self.rows, %pql, "query {}", self.end);
    }
}

#[async_trait]
impl Source for Logged {
    fn origin(&self) -> Origin {
        self.inner.origin()
    }

    fn now(&self) -> Timestamp {
        self.inner.now()
    }

    fn is_frozen(&self) -> bool {
        self.inner.is_frozen()
    }

    async fn stream(&self, query: &Query, row: &mut RowSink<'_>) -> Result<()> {
        let mut event = QueryEvent { source: self, query, started: Instant::now(), rows: 0, end: QueryEnd::Abandoned };
        let mut count = |text: &str| {
            event.rows += 1;
            row(text)
        };
        let outcome = self.inner.stream(query, &mut count).await;
        event.end = if outcome.is_ok() { QueryEnd::Answered } else { QueryEnd::Failed };
        outcome
    }

    async fn server_time(&self) -> Result<Timestamp> {
        self.inner.server_time().await
    }

    async fn health(&self) -> Result<Health> {
        self.inner.health().await
    }
}
