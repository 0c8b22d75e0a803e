//! Sorts and filters a table's rows. It is a pure function of its inputs, so a worker can do it.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use fuzzy_matcher::FuzzyMatcher;
use fuzzy_matcher::skim::SkimMatcherV2;

use super::column::{Cell, Column, Room};
use crate::ui::widgets::Search;

pub type KeyOf<T> = for<'a> fn(&'a T) -> Cow<'a, str>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Order {
    pub column: usize,
    pub is_reversed: bool,
}

/// Rows in one order. The order is worked out once, however many filters follow.
pub struct Sorted<T> {
    pub rows: Arc<Vec<T>>,
    pub columns: Arc<Vec<Column<T>>>,
    /// `None` keeps the rows as they came.
    pub order: Option<Order>,
    indexes: OnceLock<Vec<usize>>,
}

impl<T> Sorted<T> {
    pub fn new(rows: Arc<Vec<T>>, columns: Arc<Vec<Column<T>>>, order: Option<Order>) -> Arc<Self> {
        Arc::new(Self { rows, columns, order, indexes: OnceLock::new() })
    }

    fn indexes(&self) -> &[usize] {
        self.indexes.get_or_init(|| {
            let mut indexes: Vec<usize> = (0..self.rows.len()).collect();
            if let Some(Order { column, is_reversed }) = self.order {
                let cells: Vec<Cell> = self.rows.iter().map(|row| (self.columns[column].cell)(row)).collect();
                indexes
                    .sort_by(|&a, &b| if is_reversed { cells[b].order(&cells[a]) } else { cells[a].order(&cells[b]) });
            }
            indexes
        })
    }
}

/// Sorted rows under one filter.
pub struct Arrangement<T> {
    pub sorted: Arc<Sorted<T>>,
    pub filter: String,
    /// Whether the closest matches come first, as in a picker.
    pub is_ranked: bool,
    shown: OnceLock<Vec<usize>>,
}

impl<T> Arrangement<T> {
    pub fn new(sorted: Arc<Sorted<T>>, filter: &str, is_ranked: bool) -> Arc<Self> {
        Arc::new(Self { sorted, filter: filter.trim().into(), is_ranked, shown: OnceLock::new() })
    }

    pub fn is_ready(&self) -> bool {
        self.shown.get().is_some()
    }

    /// Indexes of the rows to show. Works them out, or waits for the thread that is doing so.
    pub fn shown(&self) -> &[usize] {
        self.shown.get_or_init(|| self.filtered())
    }

    pub fn rows(&self) -> impl Iterator<Item = &T> {
        self.shown().iter().map(|&index| &self.sorted.rows[index])
    }

    /// Each word must be in some cell, or in none if it starts with `!`. Only a word that is in no row at all is
    /// matched fuzzily, so that `web1` does not also offer `web-db-21` to a run.
    fn filtered(&self) -> Vec<usize> {
        let Sorted { rows, columns, .. } = &*self.sorted;
        let searched: Vec<&Column<T>> = columns.iter().filter(|column| column.room != Room::Hidden).collect();
        let mut shown = self.sorted.indexes().to_vec();
        for word in self.filter.split_whitespace() {
            let (is_wanted, word) = word.strip_prefix('!').map_or((true, word), |word| (false, word));
            let Some(pattern) = Search::pattern(word) else { continue };
            let holds_word = |row: &T| {
                searched
                    .iter()
                    .any(|column| (column.cell)(row).searchable().is_some_and(|text| pattern.is_match(&text)))
            };
            let exact: Vec<usize> =
                shown.iter().copied().filter(|&index| holds_word(&rows[index]) == is_wanted).collect();
            let is_fuzzy = exact.is_empty() && is_wanted && (shown.len() == rows.len() || !rows.iter().any(holds_word));
            shown = if is_fuzzy { self.fuzzy(&shown, word) } else { exact };
        }
        if self.is_ranked && !self.filter.is_empty() {
            let wanted = self.filter.to_lowercase();
            shown.sort_by_cached_key(|&index| {
                let name = self.name(&rows[index]).to_lowercase();
                (name != wanted, !name.starts_with(&wanted), !name.contains(&wanted))
            });
        }
        shown
    }

    fn fuzzy(&self, candidates: &[usize], word: &str) -> Vec<usize> {
        let matcher = SkimMatcherV2::default().ignore_case().element_limit(1 << 16);
        let score = |&index: &usize| Some((matcher.fuzzy_match(&self.name(&self.sorted.rows[index]), word)?, index));
        let mut scored: Vec<(i64, usize)> = candidates.iter().filter_map(score).collect();
        scored.sort_by_key(|&(score, _)| -score);
        scored.into_iter().map(|(_, index)| index).collect()
    }

    /// A row's name is its first cell of text.
    fn name<'a>(&self, row: &'a T) -> Cow<'a, str> {
        let name = self.sorted.columns.iter().find_map(|column| match (column.cell)(row) {
            Cell::Text(text, _) => Some(text),
            cell @ (Cell::Rich(_) | Cell::Value(_)) => cell.searchable().map(|text| text.into_owned().into()),
            _ => None,
        });
        name.unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(filter: &str) -> Vec<&'static str> {
        let rows = vec![("web10", "prod"), ("web-db-21", "prod"), ("web1", "staging"), ("db2", "prod")];
        let columns = vec![
            Column::new("name", |row: &(&str, &str)| Cell::text(row.0)),
            Column::new("env", |row: &(&str, &str)| Cell::text(row.1)),
        ];
        let sorted = Sorted::new(rows.into(), columns.into(), Some(Order { column: 0, is_reversed: false }));
        Arrangement::new(sorted, filter, false).rows().map(|row| row.0).collect()
    }

    #[test]
    fn words_match_exactly_while_any_row_holds_them() {
        assert_eq!(shown("WEB1"), ["web1", "web10"]);
        assert_eq!(shown("web !staging"), ["web-db-21", "web10"]);
        assert_eq!(shown("db web1"), [""; 0]);
    }

    #[test]
    fn a_word_in_no_row_matches_fuzzily() {
        assert_eq!(shown("wdb"), ["web-db-21"]);
    }
}
