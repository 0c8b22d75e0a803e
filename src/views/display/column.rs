//! One column of a list: its title, the cell that it makes of a row, and its field in exports.

use std::sync::Arc;

use serde_json::Value;

use super::{Cell, Tone};
use crate::model::Table;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ColumnWidth {
    /// As wide as its cells.
    Content,
    /// Takes what is left over, and is the first to be cut.
    Grow,
    /// Left out when the terminal is narrow, rightmost first.
    Optional,
    /// In exports only.
    Hidden,
}

type MakeCell<T> = dyn for<'a> Fn(&'a T) -> Cell<'a> + Send + Sync;
type MakeValue<T> = dyn Fn(&T) -> Value + Send + Sync;

pub struct Column<T> {
    pub title: String,
    pub room: ColumnWidth,
    pub cell: Arc<MakeCell<T>>,
    /// Its name in exports, which leave out a column that has none.
    pub field: String,
    /// Exported in place of the cell.
    value: Option<Arc<MakeValue<T>>>,
}

impl<T> Column<T> {
    /// The title is also the name in exports, with underscores for spaces. If no column has one, no header shows.
    pub fn new(title: impl Into<String>, cell: impl for<'a> Fn(&'a T) -> Cell<'a> + Send + Sync + 'static) -> Self {
        let title = title.into();
        Self { field: title.replace(' ', "_"), title, room: ColumnWidth::Content, cell: Arc::new(cell), value: None }
    }

    /// A field that only exports have.
    pub fn data(name: &str, value: impl Fn(&T) -> Value + Send + Sync + 'static) -> Self {
        Self::new(name, |_| Cell::Empty).hidden().exporting(value)
    }

    /// How many nodes a row stands for. Exports call it `count`, and keep `nodes` for a list of certnames.
    pub fn node_count(tone: Tone, count: impl Fn(&T) -> usize + Send + Sync + 'static) -> Self {
        Self::new("nodes", move |row| Cell::Count(count(row), tone)).exported_as("count")
    }

    /// Exports plain data where the cell has symbols, or is cut, folded or joined for the screen.
    #[must_use]
    pub fn exporting(self, value: impl Fn(&T) -> Value + Send + Sync + 'static) -> Self {
        Self { value: Some(Arc::new(value)), ..self }
    }

    #[must_use]
    pub fn exported_as(self, field: &str) -> Self {
        Self { field: field.into(), ..self }
    }

    /// For a summary of what other fields export.
    #[must_use]
    pub fn unexported(self) -> Self {
        self.exported_as("")
    }

    pub fn exported(&self, row: &T) -> Value {
        self.value.as_ref().map_or_else(|| (self.cell)(row).exported(), |value| value(row))
    }

    /// Takes what width is left over, and is the first to be cut.
    #[must_use]
    pub fn grow(self) -> Self {
        Self { room: ColumnWidth::Grow, ..self }
    }

    /// Left out when the terminal is narrow, rightmost first.
    #[must_use]
    pub fn optional(self) -> Self {
        Self { room: ColumnWidth::Optional, ..self }
    }

    /// Exported, but neither shown nor searched.
    #[must_use]
    pub fn hidden(self) -> Self {
        Self { room: ColumnWidth::Hidden, ..self }
    }
}

/// The rows as data, with a field for each column that has a name in exports.
pub fn export<'a, T: 'a>(columns: &[Column<T>], rows: impl IntoIterator<Item = &'a T>) -> Table {
    let exported: Vec<&Column<T>> = columns.iter().filter(|column| !column.field.is_empty()).collect();
    Table {
        columns: exported.iter().map(|column| column.field.clone()).collect(),
        rows: rows.into_iter().map(|row| exported.iter().map(|column| column.exported(row)).collect()).collect(),
    }
}
