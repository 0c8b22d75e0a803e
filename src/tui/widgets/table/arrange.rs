//! Sorts and filters a table's rows. It is a pure function of its inputs, so a worker can do it.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use super::texts::Texts;
use crate::text::ListedNames;
use crate::views::display::{Cell, Column};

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
    texts: OnceLock<Texts>,
}

impl<T> Sorted<T> {
    pub fn new(rows: Arc<Vec<T>>, columns: Arc<Vec<Column<T>>>, order: Option<Order>) -> Arc<Self> {
        Arc::new(Self { rows, columns, order, indexes: OnceLock::new(), texts: OnceLock::new() })
    }

    pub fn texts(&self) -> &Texts {
        self.texts.get_or_init(|| Texts::of(&self.rows, &self.columns))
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
    matches: OnceLock<Matches>,
}

struct Matches {
    indexes: Vec<usize>,
    /// The filter's words that no row holds, and that were matched fuzzily.
    loose_words: Vec<String>,
}

impl<T> Arrangement<T> {
    pub fn new(sorted: Arc<Sorted<T>>, filter: &str, is_ranked: bool) -> Arc<Self> {
        Arc::new(Self { sorted, filter: filter.trim().into(), is_ranked, matches: OnceLock::new() })
    }

    pub fn is_ready(&self) -> bool {
        self.matches.get().is_some()
    }

    /// Indexes of the rows to show. Works them out, or waits for the thread that is doing so.
    pub fn shown(&self) -> &[usize] {
        &self.matches().indexes
    }

    /// The filter's words that the rows shown only resemble.
    pub fn loose_words(&self) -> &[String] {
        if self.shown().is_empty() { &[] } else { &self.matches().loose_words }
    }

    fn matches(&self) -> &Matches {
        self.matches.get_or_init(|| self.filtered())
    }

    /// The rows in order, whether the filter shows them or not.
    pub fn unfiltered_rows(&self) -> impl Iterator<Item = &T> {
        self.sorted.indexes().iter().map(|&index| &self.sorted.rows[index])
    }

    pub fn rows(&self) -> impl Iterator<Item = &T> {
        self.shown().iter().map(|&index| &self.sorted.rows[index])
    }

    /// Each word must be in some cell, or in none if it starts with `!`. Only a word that is in no row at all is
    /// matched fuzzily, so that `web1` does not also offer `web-db-21` to a run.
    fn filtered(&self) -> Matches {
        let mut loose_words = Vec::new();
        let mut shown = self.sorted.indexes().to_vec();
        if self.filter.is_empty() {
            return Matches { indexes: shown, loose_words };
        }
        let texts = self.sorted.texts();
        let filter = self.filter.to_lowercase();
        let (names, words) = ListedNames::take_from(&filter);
        if let Some(names) = names {
            shown.retain(|&index| texts.cells(index).any(|cell| names.has(cell)));
        }
        for word in words {
            let (is_wanted, word) = word.strip_prefix('!').map_or((true, word), |word| (false, word));
            let holds_word = texts.holding(word);
            if is_wanted && !holds_word.contains(&true) {
                shown = texts.resembling(word, &shown);
                loose_words.push(word.to_owned());
            } else {
                shown.retain(|&index| holds_word[index] == is_wanted);
            }
        }
        if self.is_ranked {
            shown.sort_by_cached_key(|&index| {
                let name = texts.name(index);
                (name != filter, !name.starts_with(&filter), !name.contains(&filter))
            });
        }
        Matches { indexes: shown, loose_words }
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
    fn folded_names_pick_exactly_their_rows() {
        assert_eq!(shown("web[1-3]"), ["web1"]);
        assert_eq!(shown("db2, web[10-12] !staging"), ["db2", "web10"]);
        assert_eq!(shown("web[1-2] db[1-2] prod"), ["db2"]);
    }

    #[test]
    fn a_word_in_no_row_matches_fuzzily() {
        assert_eq!(shown("wdb"), ["web-db-21"]);
    }
}
