//! Finds a table's header among the first lines of a file, and how its cells are separated.

use std::cmp::Reverse;

use super::column::{Heading, looks_like_host};
use super::split_words;
use crate::problem::{Problem, Result};
use crate::text;

/// How far down a header is looked for.
const MOST_TITLE_LINES: usize = 20;

const SEPARATORS: [Separator; 7] = [
    Separator::None,
    Separator::Mark(b'\t'),
    Separator::Mark(b'|'),
    Separator::Mark(b';'),
    Separator::Mark(b','),
    Separator::Alignment,
    Separator::Space,
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Separator {
    /// There is one column.
    None,
    Mark(u8),
    /// Two or more spaces, with each cell starting below its heading.
    Alignment,
    Space,
}

impl Separator {
    /// The cells of one line.
    pub fn split(self, line: &str) -> Vec<String> {
        match self {
            Self::None => {
                vec![bare(line.split(" #").next().unwrap_or_default().trim_end_matches([',', ';', ' ', '\t']))]
            }
            Self::Mark(mark) => {
                let record = csv_reader(mark).from_reader(line.as_bytes()).into_records().next();
                record.and_then(Result::ok).unwrap_or_default().iter().map(bare).collect()
            }
            Self::Alignment => aligned_cells(line).into_iter().map(|(_, cell)| cell).collect(),
            Self::Space => line.split_whitespace().map(bare).collect(),
        }
    }
}

pub fn csv_reader(mark: u8) -> csv::ReaderBuilder {
    let mut reader = csv::ReaderBuilder::new();
    reader.delimiter(mark).has_headers(false).flexible(true).quoting(mark != b'|');
    reader
}

/// Each cell, and the column of the terminal at which it starts.
pub fn aligned_cells(line: &str) -> Vec<(usize, String)> {
    let mut cells = Vec::new();
    let mut column = 0;
    for piece in line.split("  ") {
        if !piece.trim().is_empty() {
            cells.push((column + usize::from(piece.starts_with(' ')), bare(piece)));
        }
        column += text::width(piece) + 2;
    }
    cells
}

/// Without the space, quotes or Markdown around it, or the flag that pupdeck's own listings put after a certname.
pub fn bare(cell: &str) -> String {
    let mut cell = cell.split(" ⚑").next().unwrap_or_default().trim();
    for mark in ["\"", "'", "**", "`"] {
        cell = cell.strip_prefix(mark).and_then(|rest| rest.strip_suffix(mark)).unwrap_or(cell);
    }
    cell.trim().into()
}

/// Whether it is empty, or only a table's ruling or separators.
pub fn is_blank(line: &str) -> bool {
    line.chars().all(|c| c.is_whitespace() || "-=+|:,;\"".contains(c) || ('─'..='╿').contains(&c)) && line.trim() != "-"
}

pub fn is_comment(line: &str) -> bool {
    line.trim_start().starts_with('#')
}

pub struct Header {
    /// Counted from 0.
    pub line: usize,
    pub separator: Separator,
    pub headings: Vec<String>,
}

impl Header {
    /// `None` where no line reads as a header. Fails where one does, but could as well be a list of targets.
    pub fn find(lines: &[&str]) -> Result<Option<Self>> {
        let mut filled = (0..lines.len()).filter(|&at| !is_blank(lines[at])).peekable();
        let declared = filled.peek().and_then(|&first| declared_separator(lines[first]));
        let separators = match declared {
            Some(mark) => vec![Separator::None, Separator::Mark(mark)],
            None => SEPARATORS.to_vec(),
        };
        let mut candidates = Vec::new();
        let mut above = Vec::new();
        for at in filled.skip(usize::from(declared.is_some())).take(MOST_TITLE_LINES) {
            let next_row = lines[at + 1..].iter().copied().find(|line| !is_blank(line) && !is_comment(line));
            for &separator in &separators {
                let header = Self { line: at, separator, headings: headings(lines[at], separator) };
                if header.is_plausible(lines[at], &above, next_row) {
                    candidates.push((header, above.clone()));
                }
            }
            if !is_comment(lines[at]) {
                above.push((at, lines[at]));
            }
        }
        let best = candidates.into_iter().min_by_key(|(header, _)| Reverse(header.strength()));
        let Some((header, above)) = best else { return Ok(None) };
        header.check_is_no_target(lines[header.line])?;
        header.check_titles(&above)?;
        Ok(Some(header))
    }

    fn kinds(&self) -> impl Iterator<Item = Heading> {
        self.headings.iter().filter(|heading| !heading.is_empty()).map(|heading| Heading::of(heading))
    }

    fn known_headings(&self) -> usize {
        self.kinds().filter(|kind| *kind != Heading::Unknown).count()
    }

    /// A title can hold a heading's word by chance, so the line that is most like a header wins.
    fn strength(&self) -> (bool, usize) {
        (self.kinds().any(Heading::is_unmistakable), self.known_headings())
    }

    fn is_plausible(&self, line: &str, above: &[(usize, &str)], next_row: Option<&str>) -> bool {
        let is_all_known = self.known_headings() == self.kinds().count();
        let is_unmistakable = self.kinds().any(Heading::is_unmistakable);
        let fits_next_row = next_row.is_some_and(|row| self.separator.split(row).len() == self.headings.len());
        if self.known_headings() == 0 || (self.headings.len() == 1) != (self.separator == Separator::None) {
            return false;
        }
        if is_comment(line) {
            let has_marks = matches!(self.separator, Separator::Mark(_));
            let reads_as_header = (is_unmistakable && has_marks) || (is_all_known && self.known_headings() > 1);
            return above.is_empty() && fits_next_row && reads_as_header;
        }
        if self.separator == Separator::Space && !is_all_known && !fits_next_row {
            return false;
        }
        if is_unmistakable {
            return true;
        }
        // From here on, each heading could also be the name of a host or a group.
        let is_below_titles = above.iter().all(|(_, line)| reads_as_title(line));
        if !is_below_titles || self.headings.iter().any(|heading| looks_like_host(heading)) {
            return false;
        }
        let is_about_hosts = self.kinds().any(Heading::is_about_hosts);
        match next_row {
            Some(_) => is_about_hosts || is_all_known || (self.known_headings() > 1 && fits_next_row),
            None => self.known_headings() > 1,
        }
    }

    /// A list may start with a group that is called `servers`.
    fn check_is_no_target(&self, line: &str) -> Result<()> {
        let [word] = &self.headings[..] else { return Ok(()) };
        let is_bare_word = word.chars().all(|c| c.is_ascii_lowercase() || c == '_');
        if !is_bare_word || Heading::of(word).is_unmistakable() || ["host", "name", "ip"].contains(&line.trim()) {
            return Ok(());
        }
        Err(Problem::usage(format!("line {}: `{word}` could be a table's header or a target", self.line + 1))
            .next("If it is a header over hosts, change it to `hostname`. If it is a target, move it down the list."))
    }

    /// Lines above the header are passed over, so none of them may hold a host.
    fn check_titles(&self, above: &[(usize, &str)]) -> Result<()> {
        for (at, line) in above {
            let cells = self.separator.split(line);
            let is_host =
                |(heading, cell): (&String, &String)| Heading::of(heading).is_about_hosts() && looks_like_host(cell);
            let is_row = cells.len() == self.headings.len() && self.headings.iter().zip(&cells).any(is_host);
            if is_row || !reads_as_title(line) {
                let cause =
                    format!("line {} may hold targets, but is above the header on line {}", at + 1, self.line + 1);
                return Err(Problem::usage(cause).next("Move the header to the top, or put # in front of a title."));
            }
        }
        Ok(())
    }
}

/// Excel's `sep=;`.
fn declared_separator(line: &str) -> Option<u8> {
    match line.trim_matches(['"', ' ']).to_lowercase().strip_prefix("sep=")?.as_bytes() {
        [mark, ..] if mark.is_ascii() => Some(*mark),
        _ => None,
    }
}

/// A header that has been commented out still says what the columns are.
fn headings(line: &str, separator: Separator) -> Vec<String> {
    separator.split(line.trim_start_matches('#'))
}

/// Whether it has a word that a list of targets would not: one with a capital or punctuation.
fn reads_as_title(line: &str) -> bool {
    let is_prose =
        |word: &String| !looks_like_host(word) && word.contains(|c: char| c.is_uppercase() || ":()".contains(c));
    split_words(line).iter().any(is_prose)
}
