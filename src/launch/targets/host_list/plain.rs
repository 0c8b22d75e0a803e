//! A plain list of targets, and the signs that a file is something else.

use std::collections::HashSet;

use super::column::{Heading, NAME_THE_COLUMN, is_address, is_number, looks_like_host};
use crate::problem::{Problem, Result};
use crate::text;

/// Splits at commas and white space, but not inside braces or brackets. A `#` before a word starts a comment.
pub fn split_words(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    for line in text.split(['\n', '\r']) {
        let mut depth = 0_usize;
        let is_separator = |c: char| {
            match c {
                '{' | '[' => depth += 1,
                '}' | ']' => depth = depth.saturating_sub(1),
                _ => {}
            }
            c.is_whitespace() || (c == ',' && depth == 0)
        };
        for word in line.split(is_separator).map(|word| word.trim_matches('"')) {
            if word.starts_with('#') {
                break;
            }
            if !word.is_empty() {
                words.push(word.to_owned());
            }
        }
    }
    words
}

/// A line that has words.
struct Line {
    number: usize,
    words: Vec<String>,
}

/// The words of a file in which no header was found.
pub fn words(lines: &[&str]) -> Result<Vec<String>> {
    let lines = (1..).zip(lines).map(|(number, line)| Line { number, words: split_words(line) });
    let lines: Vec<Line> = lines.filter(|line| !line.words.is_empty()).collect();
    for line in &lines {
        for word in &line.words {
            check_word(word).map_err(|problem| problem.within(format!("line {}", line.number)))?;
        }
    }
    check_for_columns(&lines)?;
    check_for_a_heading(&lines)?;
    Ok(lines.into_iter().flat_map(|line| line.words).collect())
}

/// Refuses what would pass for a host, but belongs to a table or to a run's output.
fn check_word(word: &str) -> Result<()> {
    let shown = text::fit(word.rsplit('@').next().unwrap_or_default(), 80);
    let cause = if word.contains([';', '|']) {
        "this is a table, and it has no header that names the hosts' column".to_owned()
    } else if word.contains("\":") {
        "this looks like JSON, with other text before it".to_owned()
    } else if Heading::of(word).is_unmistakable() {
        format!("`{shown}` is a table's heading, in the midst of a list")
    } else if is_number(word) || (word.ends_with(':') && !is_address(word)) {
        format!("`{shown}` is not a host, so this is not a list of targets")
    } else {
        return Ok(());
    };
    Err(Problem::usage(cause).next(NAME_THE_COLUMN))
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Look {
    Address,
    Host,
    /// A group, a role or a heading, or a host with a short name.
    Word,
}

impl Look {
    fn of(word: &str) -> Self {
        if is_address(word) {
            Self::Address
        } else if looks_like_host(word) || word.contains(['*', '?', '[', '{']) {
            Self::Host
        } else {
            Self::Word
        }
    }
}

impl Line {
    fn is_all_words(&self) -> bool {
        self.words.iter().all(|word| Look::of(word) == Look::Word)
    }
}

/// In a table, the words at one place in each line are of one kind, or repeat. In a list they have no such order.
fn check_for_columns(lines: &[Line]) -> Result<()> {
    let wide: Vec<&Line> = lines.iter().filter(|line| line.words.len() > 1).collect();
    let [first, _, ..] = wide[..] else { return Ok(()) };
    // The first line may be a header in words that are not known here.
    let rows = if first.is_all_words() { &wide[1..] } else { &wide[..] };
    let is_headed = first.is_all_words() && rows.iter().any(|row| row.words.len() == first.words.len());
    let width = rows.iter().map(|row| row.words.len()).min().unwrap_or_default();
    let mut looks = Vec::new();
    let mut has_repeats = false;
    let mut has_distinct = false;
    for column in 0..width {
        let look = Look::of(&rows[0].words[column]);
        if rows.iter().all(|row| Look::of(&row.words[column]) == look) && !looks.contains(&look) {
            looks.push(look);
        }
        let cells: Vec<&String> = wide.iter().filter_map(|row| row.words.get(column)).collect();
        let is_distinct = cells.iter().collect::<HashSet<_>>().len() == cells.len();
        has_repeats |= !is_distinct;
        has_distinct |= is_distinct;
    }
    if is_headed || looks.len() > 1 || (has_repeats && has_distinct) {
        let cause = "this looks like a table, and it has no header that names the hosts' column";
        return Err(Problem::usage(cause).next(NAME_THE_COLUMN));
    }
    Ok(())
}

/// A first line of capitalised words, above nothing but hosts.
fn check_for_a_heading(lines: &[Line]) -> Result<()> {
    let [first, rest @ ..] = lines else { return Ok(()) };
    let is_capitalised = |word: &String| Look::of(word) == Look::Word && word.starts_with(char::is_uppercase);
    let has_words_below = rest.iter().flat_map(|line| &line.words).any(|word| Look::of(word) == Look::Word);
    if rest.is_empty() || has_words_below || !first.words.iter().any(is_capitalised) {
        return Ok(());
    }
    Err(Problem::usage(format!("line {} could be a heading or a target", first.number))
        .next("Put # in front of it if it is a heading, or write it in lower case if it is a target."))
}
