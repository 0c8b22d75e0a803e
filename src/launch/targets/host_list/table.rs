//! The rows below a table's header.

use super::column::{self, Fit, Heading, MOST_COLUMNS, Row};
use super::header::{Header, Separator, aligned_cells, bare, csv_reader, is_blank, is_comment};
use crate::problem::{Problem, Result, ResultExt};

/// Added as a last row. It goes missing if a quote is left open, as would every row after that quote.
const LAST_ROW: &str = "\0";

pub fn hosts(header: &Header, lines: &[&str]) -> Result<Vec<String>> {
    if header.headings.len() > MOST_COLUMNS {
        let cause = format!("the table has more than the limit of {MOST_COLUMNS} columns");
        return Err(Problem::usage(cause).next("Keep only the hosts' column."));
    }
    let mut rows = match header.separator {
        Separator::Mark(mark) => marked_rows(header, mark, lines)?,
        _ => spaced_rows(header, lines),
    };
    // Tables that were joined end to end repeat their header.
    rows.retain(|row| {
        !row.cells.iter().zip(&header.headings).all(|(cell, heading)| cell.eq_ignore_ascii_case(heading))
    });
    column::hosts(&header.headings, &rows)
}

/// Each line below the header, with its number.
fn body<'a>(header: &Header, lines: &[&'a str]) -> impl Iterator<Item = (usize, &'a str)> {
    (1..).zip(lines.iter().copied()).skip(header.line + 1)
}

fn is_row(line: &str) -> bool {
    let is_count_of_rows = line.starts_with('(') && (line.ends_with(" rows)") || line == "(1 row)");
    !is_blank(line) && !is_count_of_rows
}

fn row(line: usize, mut cells: Vec<String>, header: &Header) -> Row {
    let width = header.headings.len();
    let is_whole = cells.len() >= width && cells[width..].iter().all(String::is_empty);
    // Separators at the end of the header add no columns.
    let named = header.headings.iter().rposition(|heading| !heading.is_empty()).map_or(0, |last| last + 1);
    let fit = if is_whole || (named..width).contains(&cells.len()) { Fit::Sure } else { Fit::Ragged(cells.len()) };
    cells.resize(width, String::new());
    Row { place: format!("line {line}"), cells, fit }
}

fn marked_rows(header: &Header, mark: u8, lines: &[&str]) -> Result<Vec<Row>> {
    check_comments(header, lines)?;
    let text = [&lines[header.line + 1..], &[LAST_ROW, ""]].concat().join("\n");
    let mut reader = csv_reader(mark).comment(Some(b'#')).from_reader(text.as_bytes());
    let mut record = csv::StringRecord::new();
    let mut rows = Vec::new();
    while reader.read_record(&mut record).or_usage("cannot read the table")? {
        if record.iter().eq([LAST_ROW]) && reader.position().byte() == text.len() as u64 {
            return Ok(rows);
        }
        // The reader has passed the row's end.
        let line = header.line + reader.position().line() as usize;
        let joined = record.as_slice();
        if is_row(joined) && !is_comment(joined) {
            rows.push(row(line, record.iter().map(bare).collect(), header));
        }
    }
    Err(Problem::usage("a quote in the table is never closed").next("Close it, or take it out."))
}

/// A first cell such as `#1234` would make its row a comment.
fn check_comments(header: &Header, lines: &[&str]) -> Result<()> {
    if Heading::of(&header.headings[0]).is_about_hosts() {
        return Ok(());
    }
    for (number, line) in body(header, lines) {
        if line.strip_prefix('#').is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit())) {
            return Err(Problem::usage(format!("line {number} could be a row or a comment"))
                .next("Take the # out if it is a row, or put a space after the # if it is a comment."));
        }
    }
    Ok(())
}

fn spaced_rows(header: &Header, lines: &[&str]) -> Vec<Row> {
    let starts: Vec<usize> = aligned_cells(lines[header.line]).into_iter().map(|(start, _)| start).collect();
    let mut rows = Vec::new();
    for (number, line) in body(header, lines).filter(|(_, line)| is_row(line) && !is_comment(line)) {
        let aligned = match header.separator {
            Separator::Alignment if starts.len() == header.headings.len() => cells_below(&starts, line),
            _ => None,
        };
        rows.push(row(number, aligned.unwrap_or_else(|| header.separator.split(line)), header));
    }
    rows
}

/// The cell that starts at each of these columns, which tells an empty cell from a missing one. `None` for a row that
/// is not aligned with the header.
fn cells_below(starts: &[usize], line: &str) -> Option<Vec<String>> {
    let cells = aligned_cells(line);
    let strays = cells.iter().filter(|(start, _)| !starts.contains(start)).count();
    let mut below = Vec::new();
    for start in starts {
        let cell = cells.iter().find(|(at, _)| at == start);
        below.push(cell.map(|(_, cell)| cell.clone()).unwrap_or_default());
    }
    // A stray is the rest of a cell that has two spaces inside it, unless there is a cell for each heading and no more.
    (strays == 0 || cells.len() != starts.len()).then_some(below)
}
