//! One column of a list: its title, the cell that it makes of a row, and its field in exports.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{Cell, Tone, folded};
use crate::model::Table;

/// The room that a column gets in the console.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ColumnWidth {
    /// As wide as its cells.
    Content,
    /// Takes what is left over, and is the first to be cut.
    Grow,
    /// Left out when the terminal is narrow, rightmost first.
    Optional,
    /// Not on the screen.
    Hidden,
}

/// Whether a command's table has a column. A pipe has room for any.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Printed {
    Never,
    /// Below its row, if the terminal is too narrow.
    Always,
    /// Left out when the terminal is too narrow, rightmost first.
    IfRoom,
    /// A sample, such as of a row's nodes, which is cut to the width that is left. A filter does not look in it.
    CutToRoom,
}

type MakeCell<T> = dyn for<'a> Fn(&'a T) -> Cell<'a> + Send + Sync;
type MakeValue<T> = dyn Fn(&T) -> Value + Send + Sync;

pub struct Column<T> {
    pub title: String,
    pub room: ColumnWidth,
    pub printed: Printed,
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
        let field = title.replace(' ', "_");
        let printed = if title.is_empty() { Printed::Never } else { Printed::Always };
        Self { title, field, room: ColumnWidth::Content, printed, cell: Arc::new(cell), value: None }
    }

    /// A field that only exports have.
    pub fn data(name: &str, value: impl Fn(&T) -> Value + Send + Sync + 'static) -> Self {
        Self::new(name, |_| Cell::Empty).hidden().exporting(value)
    }

    /// How many nodes a row stands for. Exports call it `count`, and keep `nodes` for a list of certnames.
    pub fn node_count(tone: Tone, count: impl Fn(&T) -> usize + Send + Sync + 'static) -> Self {
        Self::new("nodes", move |row| Cell::Count(count(row), tone)).exported_as("count")
    }

    /// The nodes that a row stands for. Exports list them as `nodes`, and a command's table has the first few.
    pub fn node_names(names: for<'a> fn(&'a T) -> Vec<&'a String>) -> Self
    where
        T: 'static,
    {
        Self::new("names", move |row| Cell::Rich(folded(names(row))))
            .hidden()
            .printed(Printed::CutToRoom)
            .exported_as("nodes")
            .exporting(move |row| json!(names(row)))
    }

    /// The same column for rows that may hold a `T`. It is blank for those that do not.
    pub fn of_part<U: 'static>(self, part: for<'a> fn(&'a U) -> Option<&'a T>) -> Column<U>
    where
        T: 'static,
    {
        let Self { title, room, printed, field, .. } = &self;
        let cell = self.cell.clone();
        let shown = Column::new(title, move |row| part(row).map_or(Cell::Empty, |part| cell(part)));
        Column { room: *room, printed: *printed, field: field.clone(), ..shown }
            .exporting(move |row| part(row).map_or(Value::Null, |part| self.exported(part)))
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
        Self { room: ColumnWidth::Optional, printed: Printed::IfRoom, ..self }
    }

    /// Exported, but neither shown nor searched.
    #[must_use]
    pub fn hidden(self) -> Self {
        Self { room: ColumnWidth::Hidden, printed: Printed::Never, ..self }
    }

    /// For a column that a command's table treats otherwise than the screen does, since it has no detail pane.
    #[must_use]
    pub fn printed(self, printed: Printed) -> Self {
        Self { printed, ..self }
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
