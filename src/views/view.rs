//! What a list must define.

use std::borrow::Cow;

use super::RowNodes;
use super::display::{self, Clock, Column};
use crate::model::Table;
use crate::problem::Result;
use crate::source::queries::ScopedSource;

/// A list: the type's fields are its filters, and its methods give its rows and columns.
pub trait View: Send + Sync + 'static {
    type Row: Send + Sync + 'static;

    /// Of its page in the console.
    fn title(&self) -> String;

    /// Names a row. It must stay the same from one refresh to the next, because the cursor and the marks hold it.
    fn key(row: &Self::Row) -> Cow<'_, str>;

    fn columns(&self) -> Vec<Column<Self::Row>>;

    /// What to say when there are no rows, as sentences.
    fn when_empty(&self) -> String;

    fn load(&self, fleet: &ScopedSource, clock: &Clock) -> impl Future<Output = Result<Listing<Self::Row>>> + Send;

    /// How to find the nodes that a row stands for, or `None` if it stands for none.
    fn row_nodes(&self) -> Option<RowNodes<Self::Row>>;

    /// The nodes that the rows stand for, in any order and with repeats. `None` if they stand for none.
    fn certnames(
        &self,
        fleet: &ScopedSource,
        rows: &[&Self::Row],
    ) -> impl Future<Output = Result<Option<Vec<String>>>> + Send {
        async move {
            match self.row_nodes() {
                Some(nodes) => Ok(Some(nodes.certnames(fleet, rows).await?)),
                None => Ok(None),
            }
        }
    }

    /// The rows as data, for the console's export and the command's JSON and CSV alike.
    fn export(&self, rows: &[&Self::Row]) -> Table {
        display::export(&self.columns(), rows.iter().copied())
    }
}

/// A list's rows, and what there is to say about them.
pub struct Listing<T> {
    pub rows: Vec<T>,
    /// A line that a command prints above its table, where the console would have a heading.
    pub summary: Option<String>,
    /// Why the rows may not be the whole truth. If there are no rows, this shows in place of the words for that.
    pub caveat: Option<String>,
    /// Whether a limit has left rows out.
    pub has_more: bool,
}

impl<T> From<Vec<T>> for Listing<T> {
    fn from(rows: Vec<T>) -> Self {
        Self { rows, summary: None, caveat: None, has_more: false }
    }
}
