//! Which rows an action applies to. Marks always win over the filter and the cursor, whether they show or not.

use std::collections::HashSet;

use super::TableView;
use crate::text::{count_of, fit};
use crate::tui::Action;

/// Kept up to date, so that a frame need not visit every row.
#[derive(Clone, Copy, Default)]
pub(super) struct MarkCounts {
    pub shown: usize,
    /// By the filter.
    pub hidden: usize,
    /// Their rows left the list in a refresh.
    pub gone: usize,
}

impl<T: Send + Sync + 'static> TableView<T> {
    /// True even if every marked row has gone, so that the cursor or the filter cannot stand in for them.
    pub fn has_marks(&self) -> bool {
        self.marks.as_ref().is_some_and(|marks| !marks.is_empty())
    }

    /// The marked rows, with those that the filter hides.
    pub fn marked(&mut self) -> Vec<&T> {
        self.catch_up();
        if !self.has_marks() {
            return Vec::new();
        }
        self.current.unfiltered_rows().filter(|row| self.is_marked(row)).collect()
    }

    /// The marked rows, or else the one under the cursor.
    pub fn chosen(&mut self) -> Vec<&T> {
        if self.has_marks() { self.marked() } else { self.selected().into_iter().collect() }
    }

    /// Whether the filter leaves out any row. One that does not, such as `!`, says nothing about which rows are meant.
    pub fn is_narrowed(&mut self) -> bool {
        self.catch_up();
        self.current.shown().len() < self.rows().len()
    }

    /// What may surprise someone who runs a job on the chosen rows.
    pub fn selection_notes(&mut self) -> Vec<String> {
        self.catch_up();
        let MarkCounts { shown, hidden, gone } = self.mark_counts;
        let mut notes = Vec::new();
        if hidden > 0 {
            notes.push(format!("includes {} that the filter hides", count_of(hidden, "marked row")));
        }
        if gone > 0 {
            notes.push(format!("left out, as no longer in the list: {}", count_of(gone, "marked row")));
        }
        let chooses_shown_rows = !self.has_marks() || shown > 0;
        if chooses_shown_rows {
            for word in self.current.loose_words() {
                notes.push(format!("loose match: no row holds \"{}\"; those shown resemble it", fit(word, 40)));
            }
        }
        if !self.filter().is_empty() && !self.has_marks() && !self.is_narrowed() {
            notes.push(format!("the filter \"{}\" leaves out no row, and is ignored", fit(self.filter(), 40)));
        }
        notes
    }

    /// For a list whose rows change their keys: moves the marks of the rows that it has to these keys.
    pub fn replace_marks(&mut self, keys: HashSet<String>) {
        self.catch_up();
        if let Some(marks) = &mut self.marks {
            for row in self.current.sorted.rows.iter() {
                marks.remove(&*(self.key)(row));
            }
            marks.extend(keys);
        }
        self.count_marks();
    }

    pub(super) fn is_marked(&self, row: &T) -> bool {
        self.marks.as_ref().is_some_and(|marks| marks.contains(&*(self.key)(row)))
    }

    pub(super) fn clear_marks(&mut self) {
        if let Some(marks) = &mut self.marks {
            marks.clear();
        }
        self.mark_counts = MarkCounts::default();
    }

    /// Carries out Mark, MarkAll or Back, and returns whether it applied.
    pub(super) fn mark(&mut self, action: Action) -> bool {
        let under_cursor = self.cursor_row().map(|row| (self.key)(row).into_owned());
        let Some(marks) = &mut self.marks else { return false };
        match (action, under_cursor) {
            (Action::Mark, Some(key)) => {
                if !marks.remove(&key) {
                    marks.insert(key);
                }
                self.cursor = (self.cursor + 1).min(self.current.shown().len() - 1);
                self.is_cursor_idle = false;
            }
            (Action::MarkAll, _) if !self.current.rows().all(|row| marks.contains(&*(self.key)(row))) => {
                marks.extend(self.current.rows().map(|row| (self.key)(row).into_owned()));
            }
            (Action::Back, _) if marks.is_empty() => return false,
            (Action::MarkAll | Action::Back, _) => marks.clear(),
            _ => {}
        }
        self.count_marks();
        true
    }

    pub(super) fn count_marks(&mut self) {
        let Some(marks) = self.marks.as_ref().filter(|marks| !marks.is_empty()) else {
            self.mark_counts = MarkCounts::default();
            return;
        };
        let listed = self.current.sorted.rows.iter().filter(|row| self.is_marked(row)).count();
        let shown = self.current.rows().filter(|row| self.is_marked(row)).count();
        self.mark_counts = MarkCounts { shown, hidden: listed - shown, gone: marks.len().saturating_sub(listed) };
    }
}
