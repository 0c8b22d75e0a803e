//! Fetches a large answer a few nodes at a time.
//!
//! PuppetDB 8 cuts any query at ten minutes, however well its answer is flowing, and a piece that fails can be asked
//! for again without losing the rest.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use futures::{StreamExt, stream};

use crate::pql::{Delivery, Expr, Query};
use crate::problem::{ProblemKind, Result};
use crate::source::Source;
use crate::source::queries::{LONGEST_LIST, in_any_state};

const FIRST_PIECE: usize = 16;
/// A piece is held in memory until it is whole.
const BYTES_IN_A_PIECE: usize = 6 << 20;
/// One is stored while the server works on the others.
const PIECES_AT_ONCE: usize = 3;
const TRIES: u32 = 5;
/// Doubles with each try.
const FIRST_PAUSE: Duration = Duration::from_millis(500);

/// The rows of `query` whose `field` has one of `values`.
pub(super) struct Pieces<'a> {
    pub source: &'a dyn Source,
    pub query: Query,
    pub field: &'static str,
    pub values: Vec<&'a str>,
}

impl Pieces<'_> {
    /// Hands over each row once, in the order of the pieces.
    pub async fn each(&self, mut take: impl FnMut(&str) -> Result<()>) -> Result<()> {
        let size = AtomicUsize::new(FIRST_PIECE);
        let mut left = &self.values[..];
        let fetches = std::iter::from_fn(|| {
            let values;
            (values, left) = left.split_at(size.load(Relaxed).min(left.len()));
            (!values.is_empty()).then_some(async move { (values.len(), self.fetch(values).await) })
        });
        let mut pieces = stream::iter(fetches).buffered(PIECES_AT_ONCE);
        while let Some((count, rows)) = pieces.next().await {
            let rows = rows?;
            let bytes: usize = rows.iter().map(String::len).sum();
            size.store((count * BYTES_IN_A_PIECE / bytes.max(1)).clamp(1, LONGEST_LIST), Relaxed);
            rows.iter().try_for_each(|row| take(row))?;
        }
        Ok(())
    }

    /// After a failure it asks for fewer at a time, in case their size was the cause.
    async fn fetch(&self, mut values: &[&str]) -> Result<Vec<String>> {
        let mut rows = Vec::new();
        let mut size = values.len();
        let mut failures = 0;
        while !values.is_empty() {
            let (asked, rest) = values.split_at(size.min(values.len()));
            match self.rows_of(asked).await {
                Ok(more) => {
                    rows.extend(more);
                    values = rest;
                    failures = 0;
                }
                Err(problem) if problem.kind != ProblemKind::Failed || failures + 1 == TRIES => return Err(problem),
                Err(_) => {
                    tracing::warn!(entity = %self.query.entity, nodes = asked.len(), "retrying a piece");
                    tokio::time::sleep(FIRST_PAUSE * 2_u32.pow(failures)).await;
                    size = asked.len().div_ceil(4);
                    failures += 1;
                }
            }
        }
        Ok(rows)
    }

    async fn rows_of(&self, values: &[&str]) -> Result<Vec<String>> {
        let named = Expr::one_of(self.field, values.iter().copied());
        let query = self.query.clone().and(named).and(in_any_state()).sent(Delivery::TimeLimited);
        let mut rows = Vec::new();
        let mut keep = |row: &str| {
            rows.push(row.to_owned());
            Ok(())
        };
        self.source.stream(&query, &mut keep).await?;
        Ok(rows)
    }
}
