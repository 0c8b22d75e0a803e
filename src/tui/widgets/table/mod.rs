//! The one table behind every list: sorting, filtering, marks and a cursor that stays on its row.
//!
//! Start at [`TableView`]. `arrange.rs` orders its rows, `choice.rs` says which an action applies to, and `draw.rs`
//! draws.

mod arrange;
mod choice;
mod draw;
mod texts;

use std::collections::HashSet;
use std::sync::Arc;

use arrange::{Arrangement, KeyOf, Order, Sorted};

use super::{SearchBox, moved};
use crate::model;
use crate::tui::{Action, Console, Effect, Input, Offer, offer};
use crate::views::display::{self, Column, ColumnWidth};

/// Above this, sorting and filtering would hold up a frame, so a worker does them.
const MOST_ROWS_INLINE: usize = 3_000;

pub struct TableView<T> {
    key: KeyOf<T>,
    /// What is on screen. It lags behind `wanted` while a worker is busy.
    current: Arc<Arrangement<T>>,
    wanted: Arc<Arrangement<T>>,
    cursor: usize,
    /// Whether the cursor stays on the first line, and not on its row, when the rows change.
    is_cursor_idle: bool,
    /// The keys of the marked rows. `None` if rows cannot be marked.
    marks: Option<HashSet<String>>,
    mark_counts: choice::MarkCounts,
    search: SearchBox,
    empty: String,
    viewport: draw::Viewport,
}

impl<T: Send + Sync + 'static> TableView<T> {
    /// `key` identifies a row across refreshes, for the cursor and the marks.
    pub fn new(key: KeyOf<T>, columns: Vec<Column<T>>) -> Self {
        let current = Arrangement::new(Sorted::new(Arc::default(), columns.into(), None), "", false);
        Self {
            key,
            wanted: current.clone(),
            current,
            cursor: 0,
            is_cursor_idle: true,
            marks: None,
            mark_counts: choice::MarkCounts::default(),
            search: SearchBox::default(),
            empty: "Nothing here.".into(),
            viewport: draw::Viewport::default(),
        }
    }

    /// Lets rows be marked.
    #[must_use]
    pub fn with_marks(self) -> Self {
        Self { marks: Some(HashSet::new()), ..self }
    }

    /// What to say when there are no rows.
    #[must_use]
    pub fn when_empty(self, sentence: impl Into<String>) -> Self {
        Self { empty: sentence.into(), ..self }
    }

    /// Starts sorted by a column. Otherwise rows keep the order in which they come.
    #[must_use]
    pub fn sorted_by(mut self, column: usize) -> Self {
        let Sorted { rows, columns, .. } = &*self.wanted.sorted;
        let sorted = Sorted::new(rows.clone(), columns.clone(), Some(Order { column, is_reversed: false }));
        self.wanted = Arrangement::new(sorted, "", self.wanted.is_ranked);
        self
    }

    /// For a picker: every character goes to the filter, and the closest matches come first.
    #[must_use]
    pub fn always_filtering(mut self) -> Self {
        self.search.act(Action::Filter);
        self.wanted = Arrangement::new(self.wanted.sorted.clone(), "", true);
        self
    }

    pub fn set_rows(&mut self, rows: impl Into<Arc<Vec<T>>>, console: &mut Console) {
        let Sorted { columns, order, .. } = &*self.wanted.sorted;
        self.arrange(Sorted::new(rows.into(), columns.clone(), *order), console);
    }

    /// As [`set_rows`](Self::set_rows), for rows that are still arriving or belong to another list: an unmoved cursor
    /// stays on top.
    pub fn set_first_rows(&mut self, rows: impl Into<Arc<Vec<T>>>, console: &mut Console) {
        self.is_cursor_idle |= self.cursor == 0;
        self.set_rows(rows, console);
    }

    /// Empties the table at once, for when the old rows no longer apply.
    pub fn clear(&mut self, console: &mut Console) {
        self.set_rows(Vec::new(), console);
        self.clear_marks();
    }

    pub fn set_columns(&mut self, columns: Vec<Column<T>>, console: &mut Console) {
        let Sorted { rows, order, columns: old, .. } = &*self.wanted.sorted;
        let order = order.and_then(|order| {
            Some(Order { column: columns.iter().position(|new| new.title == old[order.column].title)?, ..order })
        });
        self.arrange(Sorted::new(rows.clone(), columns.into(), order), console);
    }

    /// Every row, as it came.
    pub fn rows(&self) -> &[T] {
        &self.wanted.sorted.rows
    }

    /// The rows that pass the filter, in order.
    pub fn shown(&mut self) -> impl Iterator<Item = &T> {
        self.catch_up();
        self.current.rows()
    }

    /// The row under the cursor, as it is drawn.
    pub fn cursor_row(&self) -> Option<&T> {
        self.current.shown().get(self.cursor).map(|&index| &self.current.sorted.rows[index])
    }

    /// The row to act on. A filter that was typed ahead of its results counts.
    pub fn selected(&mut self) -> Option<&T> {
        self.catch_up();
        self.cursor_row()
    }

    /// Moves the cursor to the row with this key, if it shows.
    pub fn select(&mut self, key: &str) {
        self.catch_up();
        self.cursor = self.position_of(key).unwrap_or(self.cursor);
        self.is_cursor_idle = false;
    }

    /// The title of the column that it is sorted by, and whether that order is reversed.
    pub fn order(&self) -> Option<(&str, bool)> {
        let Sorted { columns, order, .. } = &*self.wanted.sorted;
        order.map(|order| (columns[order.column].title.as_str(), order.is_reversed))
    }

    pub fn is_typing(&self) -> bool {
        self.search.is_typing()
    }

    pub fn filter(&self) -> &str {
        self.search.text().trim()
    }

    pub fn export(&mut self) -> model::Table {
        self.catch_up();
        display::export(&self.current.sorted.columns, self.current.rows())
    }

    /// The chosen rows, a line each, with tabs between the cells.
    pub fn copy(&mut self) -> Option<String> {
        let columns = self.wanted.sorted.columns.clone();
        let line = |row: &T| {
            let cells = columns.iter().filter(|column| column.room != ColumnWidth::Hidden && !column.title.is_empty());
            cells
                .map(|column| model::value_text(&(column.cell)(row).exported()).into_owned())
                .collect::<Vec<_>>()
                .join("\t")
        };
        self.chosen().into_iter().map(line).reduce(|all, line| all + "\n" + &line)
    }

    /// The screen's own offers and then the table's, or only the filter's while it is being typed.
    pub fn offers(&self, own: impl IntoIterator<Item = Offer>) -> Vec<Offer> {
        if self.search.is_typing() {
            return self.search.offers("filter");
        }
        let marks = self.marks.iter().flat_map(|_| [offer(Action::Mark, "mark"), Action::MarkAll.into()]);
        let clear_marks = self.marks.iter().filter(|marks| !marks.is_empty()).map(|_| Action::Back.into());
        let sorting = [offer(Action::Sort, "sort"), Action::ReverseSort.into()];
        own.into_iter().chain(self.search.offers("filter")).chain(marks).chain(clear_marks).chain(sorting).collect()
    }

    pub fn input(&mut self, input: &Input, console: &mut Console) -> bool {
        if let Input::Click(position) = input {
            let Some(line) = self.viewport.line_at(*position).filter(|&line| line < self.current.shown().len()) else {
                return false;
            };
            if std::mem::replace(&mut self.cursor, line) == line {
                console.trigger(Action::Open);
            }
            self.is_cursor_idle = false;
            return true;
        }
        let is_used = self.search.input(input);
        self.refilter(console);
        is_used
    }

    /// Call this first: while the filter is being typed, Open and Back are the table's.
    pub fn act(&mut self, action: Action, console: &mut Console) -> bool {
        if action == Action::Filter && self.rows().len() > MOST_ROWS_INLINE {
            // Ready by the time that the first letter is typed.
            let sorted = self.wanted.sorted.clone();
            console.effect(Effect::Compute(Box::new(move || _ = sorted.texts())));
        }
        if self.search.act(action) {
            self.refilter(console);
            return true;
        }
        if self.current.filter != self.wanted.filter {
            self.catch_up();
        }
        if let Some(line) = moved(action, self.cursor, self.current.shown().len(), self.viewport.page()) {
            self.cursor = line;
            self.is_cursor_idle = false;
            return true;
        }
        match action {
            Action::Left | Action::Right => self.viewport.scroll_sideways(action == Action::Right),
            Action::Sort | Action::ReverseSort => self.resort(action, console),
            Action::Mark | Action::MarkAll | Action::Back => return self.mark(action),
            _ => return false,
        }
        true
    }

    fn resort(&mut self, action: Action, console: &mut Console) {
        let Sorted { rows, columns, order, .. } = &*self.wanted.sorted;
        let order = match order {
            Some(order) if action == Action::ReverseSort => Some(Order { is_reversed: !order.is_reversed, ..*order }),
            _ => {
                let next = order.map_or(0, |order| order.column + 1);
                let is_sortable =
                    |&index: &usize| columns[index].room != ColumnWidth::Hidden && !columns[index].title.is_empty();
                let column = (next..columns.len()).chain(0..next).find(is_sortable);
                column.map(|column| Order { column, is_reversed: action == Action::ReverseSort })
            }
        };
        self.is_cursor_idle |= self.cursor == 0;
        // The column may have been scrolled out of sight.
        self.viewport.forget_widths();
        self.arrange(Sorted::new(rows.clone(), columns.clone(), order), console);
    }

    fn refilter(&mut self, console: &mut Console) {
        if self.filter() != self.wanted.filter {
            // Clearing a filter keeps the row that it found.
            self.is_cursor_idle = !self.filter().is_empty();
            self.arrange(self.wanted.sorted.clone(), console);
        }
    }

    fn arrange(&mut self, sorted: Arc<Sorted<T>>, console: &mut Console) {
        self.wanted = Arrangement::new(sorted, self.search.text(), self.wanted.is_ranked);
        if self.rows().len() <= MOST_ROWS_INLINE {
            self.catch_up();
        } else {
            // A worker skips an arrangement that the next key has already replaced.
            let wanted = Arc::downgrade(&self.wanted);
            console.effect(Effect::Compute(Box::new(move || {
                wanted.upgrade().iter().for_each(|wanted| _ = wanted.shown())
            })));
        }
    }

    fn catch_up(&mut self) {
        if Arc::ptr_eq(&self.current, &self.wanted) {
            return;
        }
        let kept = self.cursor_row().filter(|_| !self.is_cursor_idle).map(|row| (self.key)(row).into_owned());
        let old = std::mem::replace(&mut self.current, self.wanted.clone());
        if !Arc::ptr_eq(&old.sorted.columns, &self.current.sorted.columns) || old.sorted.rows.is_empty() {
            self.viewport.forget_widths();
        } else if !Arc::ptr_eq(&old.sorted.rows, &self.current.sorted.rows) {
            self.viewport.measure_again();
        }
        let last = self.current.shown().len().saturating_sub(1);
        self.cursor = kept.map_or(0, |key| self.position_of(&key).unwrap_or(self.cursor.min(last)));
        self.count_marks();
        self.is_cursor_idle = false;
    }

    fn position_of(&self, key: &str) -> Option<usize> {
        let is_it = |row: &T| (self.key)(row) == key;
        self.cursor_row().is_some_and(is_it).then_some(self.cursor).or_else(|| self.current.rows().position(is_it))
    }
}
