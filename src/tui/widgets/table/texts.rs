//! Every row's words in lower case, side by side in memory, so that a filter does not have to visit each cell.

use std::ops::Range;

use fuzzy_matcher::FuzzyMatcher;
use fuzzy_matcher::skim::SkimMatcherV2;

use crate::views::display::{Cell, Column, ColumnWidth};

#[derive(Default)]
pub struct Texts {
    all: String,
    rows: Vec<Range<usize>>,
    /// A row's name is its first cell of text.
    names: Vec<Range<usize>>,
}

impl Texts {
    pub fn of<T>(rows: &[T], columns: &[Column<T>]) -> Self {
        let mut texts = Self::default();
        for row in rows {
            let start = texts.all.len();
            let mut name = None;
            for cell in
                columns.iter().filter(|column| column.room != ColumnWidth::Hidden).map(|column| (column.cell)(row))
            {
                let Some(text) = cell.searchable() else { continue };
                let from = texts.all.len();
                texts.all.push_str(&text.to_lowercase());
                if !matches!(cell, Cell::Status(_)) {
                    name.get_or_insert(from..texts.all.len());
                }
                // No word of a filter holds white space, so none can match across cells.
                texts.all.push('\n');
            }
            texts.rows.push(start..texts.all.len());
            texts.names.push(name.unwrap_or_default());
        }
        texts
    }

    pub fn name(&self, row: usize) -> &str {
        &self.all[self.names[row].clone()]
    }

    pub fn cells(&self, row: usize) -> impl Iterator<Item = &str> {
        self.all[self.rows[row].clone()].lines()
    }

    /// For each row, whether some cell holds `word`.
    pub fn holding(&self, word: &str) -> Vec<bool> {
        let finder = memchr::memmem::Finder::new(word);
        self.rows.iter().map(|row| finder.find(&self.all.as_bytes()[row.clone()]).is_some()).collect()
    }

    /// The candidates whose names match `word` fuzzily, closest first.
    pub fn resembling(&self, word: &str, candidates: &[usize]) -> Vec<usize> {
        let matcher = SkimMatcherV2::default().respect_case().element_limit(1 << 16);
        let has_its_letters = |name: &str| {
            let mut letters = name.chars();
            word.chars().all(|wanted| letters.any(|letter| letter == wanted))
        };
        let possible = candidates.iter().copied().filter(|&row| has_its_letters(self.name(row)));
        let mut scored: Vec<(i64, usize)> =
            possible.filter_map(|row| Some((matcher.fuzzy_match(self.name(row), word)?, row))).collect();
        scored.sort_by_key(|&(score, _)| -score);
        scored.into_iter().map(|(_, row)| row).collect()
    }
}
