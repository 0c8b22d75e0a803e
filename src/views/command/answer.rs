//! A loaded list with the type of its rows hidden, so that one piece of code can print any list.

use async_trait::async_trait;

use crate::model::Table;
use crate::problem::Result;
use crate::source::queries::ScopedSource;
use crate::text::{ListedNames, natural_order};
use crate::views::display::{Clock, Column, Printed};
use crate::views::{Listing, View};

/// Any [`View`].
#[async_trait]
pub trait AnyView: Send + Sync {
    /// Loads the rows, and keeps those that pass `filter`, which is written as in the console.
    async fn answer(self: Box<Self>, fleet: &ScopedSource, clock: &Clock, filter: &str) -> Result<Answer>;
}

pub struct Answer {
    pub rows: Box<dyn AnyRows>,
    /// How many rows there were before the filter.
    pub loaded: usize,
    pub kept: usize,
    pub when_empty: String,
    /// This and the rest are as in [`Listing`].
    pub summary: Option<String>,
    pub caveat: Option<String>,
    pub has_more: bool,
}

/// Rows that can be had in the shape of each format.
#[async_trait]
pub trait AnyRows: Send + Sync {
    fn export(&self) -> Table;

    fn printed(&self, clock: &Clock) -> Vec<PrintedColumn>;

    /// In natural order, each once. `None` if the rows stand for no nodes.
    async fn certnames(&self, fleet: &ScopedSource) -> Result<Option<Vec<String>>>;
}

/// One column of a command's table, with a cell for each row.
pub struct PrintedColumn {
    pub title: String,
    pub printed: Printed,
    pub cells: Vec<String>,
}

#[async_trait]
impl<V: View> AnyView for V {
    async fn answer(self: Box<Self>, fleet: &ScopedSource, clock: &Clock, filter: &str) -> Result<Answer> {
        let Listing { mut rows, summary, caveat, has_more } = self.load(fleet, clock).await?;
        let loaded = rows.len();
        keep_matching(&mut rows, &self.columns(), filter);
        let kept = rows.len();
        let when_empty = self.when_empty();
        Ok(Answer { rows: Box::new(Rows { view: *self, rows }), loaded, kept, when_empty, summary, caveat, has_more })
    }
}

/// Each word must be in some cell, or in none if it starts with `!`. Unlike the console, this never falls back to a
/// fuzzy match, because nobody looks at the rows before a script acts on them.
fn keep_matching<T>(rows: &mut Vec<T>, columns: &[Column<T>], filter: &str) {
    let filter = filter.to_lowercase();
    let (names, words) = ListedNames::take_from(&filter);
    if words.is_empty() && names.is_none() {
        return;
    }
    let is_searched = |column: &&Column<T>| matches!(column.printed, Printed::Always | Printed::IfRoom);
    rows.retain(|row| {
        let text_of = |column: &Column<T>| Some((column.cell)(row).searchable()?.to_lowercase());
        let cells: Vec<String> = columns.iter().filter(is_searched).filter_map(text_of).collect();
        let has = |word: &str| cells.iter().any(|cell| cell.contains(word));
        let is_named = names.as_ref().is_none_or(|names| cells.iter().any(|cell| names.has(cell)));
        is_named
            && words.iter().all(|word| match word.strip_prefix('!') {
                Some(unwanted) => !has(unwanted),
                None => has(word),
            })
    });
}

struct Rows<V: View> {
    view: V,
    rows: Vec<V::Row>,
}

#[async_trait]
impl<V: View> AnyRows for Rows<V> {
    fn export(&self) -> Table {
        self.view.export(&Vec::from_iter(&self.rows))
    }

    fn printed(&self, clock: &Clock) -> Vec<PrintedColumn> {
        let mut columns = self.view.columns();
        columns.retain(|column| column.printed != Printed::Never);
        let print = |column: Column<V::Row>| PrintedColumn {
            cells: self.rows.iter().map(|row| (column.cell)(row).printed(clock)).collect(),
            title: column.title,
            printed: column.printed,
        };
        columns.into_iter().map(print).collect()
    }

    async fn certnames(&self, fleet: &ScopedSource) -> Result<Option<Vec<String>>> {
        let rows = Vec::from_iter(&self.rows);
        let Some(mut names) = self.view.certnames(fleet, &rows).await? else { return Ok(None) };
        names.sort_by(|a, b| natural_order(a, b));
        names.dedup();
        Ok(Some(names))
    }
}
