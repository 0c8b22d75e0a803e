//! Text for people, within the width of their terminal.

use std::io::{self, IsTerminal, Write};

use serde_json::Value;

use crate::model::{Table, value_text};
use crate::text;
use crate::views::command::PrintedColumn;
use crate::views::display::Printed;

const GAP: &str = "  ";
const INDENT: &str = "    ";
/// Keeps one huge value from filling the screen. CSV and JSON are never cut.
pub const WIDEST_DETAIL: usize = 400;

/// A cell that is cut shorter than this says nothing.
const NARROWEST_CUT: usize = 16;

/// `None` where stdout is not a terminal.
pub fn terminal_width() -> Option<usize> {
    // A serial line may not know its size.
    let known = || crossterm::terminal::window_size().ok().map(|size| size.columns).filter(|&columns| columns > 0);
    io::stdout().is_terminal().then(|| usize::from(known().unwrap_or(80).max(20)))
}

pub struct FittedTable {
    pub table: Table,
    /// The titles of the columns that there was no room for.
    pub left_out: Vec<String>,
}

/// Makes a list's columns as narrow as they allow, until they fit `width`. `None` is a pipe, which has no width.
pub fn fit_columns(mut columns: Vec<PrintedColumn>, width: Option<usize>) -> FittedTable {
    let rows = columns.first().map_or(0, |column| column.cells.len());
    let mut left_out = Vec::new();
    if let Some(width) = width {
        columns.retain(|column| column.cells.iter().any(|cell| !cell.is_empty()));
        while width_without_samples(&columns) > width
            && let Some(last) = columns.iter().rposition(|column| column.printed == Printed::IfRoom)
        {
            left_out.insert(0, columns.remove(last).title);
        }
        if let Some(sample) = columns.iter().position(|column| column.printed == Printed::CutToRoom) {
            let room = width.saturating_sub(width_without_samples(&columns) + GAP.len());
            if room < NARROWEST_CUT {
                left_out.push(columns.remove(sample).title);
            } else {
                cut_cells(&mut columns[sample], room);
            }
        }
        move_long_cells_below(&mut columns, width);
    }
    let row = |index: usize| columns.iter().map(|column| Value::from(column.cells[index].as_str())).collect();
    let table = Table {
        columns: columns.iter().map(|column| column.title.clone()).collect(),
        rows: (0..rows).map(row).collect(),
    };
    FittedTable { table, left_out }
}

/// A few long titles must not push their column below every row. They are cut, and repeated whole in a last column,
/// which is too wide to stay aligned.
fn move_long_cells_below(columns: &mut Vec<PrintedColumn>, width: usize) {
    let excess = width_without_samples(columns).saturating_sub(width);
    let Some(widest) = (0..columns.len()).max_by_key(|&index| column_width(&columns[index])) else { return };
    let column = &mut columns[widest];
    let room = column_width(column).saturating_sub(excess);
    let is_long = |cell: &String| text::width(cell) > room;
    let are_few = column.cells.iter().filter(|cell| is_long(cell)).count() * 2 < column.cells.len();
    // The first column cannot go below its row.
    if excess == 0 || room < NARROWEST_CUT || !(are_few || widest == 0) {
        return;
    }
    let whole = column.cells.iter().map(|cell| if is_long(cell) { cell.clone() } else { String::new() }).collect();
    let below = PrintedColumn { title: column.title.clone(), printed: Printed::Always, cells: whole };
    cut_cells(column, room);
    columns.push(below);
}

fn cut_cells(column: &mut PrintedColumn, room: usize) {
    for cell in &mut column.cells {
        *cell = text::fit(cell, room);
    }
}

fn column_width(column: &PrintedColumn) -> usize {
    column.cells.iter().map(|cell| text::width(cell)).fold(text::width(&column.title), usize::max)
}

fn width_without_samples(columns: &[PrintedColumn]) -> usize {
    let whole = columns.iter().filter(|column| column.printed != Printed::CutToRoom);
    whole.map(|column| column_width(column) + GAP.len()).sum::<usize>().saturating_sub(GAP.len())
}

/// The columns that fit stay aligned. The rest go below each row, by name, so that none is lost.
pub fn write_table(table: &Table, width: usize, out: &mut dyn Write) -> io::Result<()> {
    let kept = columns_that_fit(table, width);
    if kept >= table.columns.len() {
        return table.write_text(out);
    }
    let rows = table.rows.iter().map(|row| row.iter().take(kept).cloned().collect()).collect();
    let mut aligned = Vec::new();
    Table { columns: table.columns[..kept].to_vec(), rows }.write_text(&mut aligned)?;
    let aligned = String::from_utf8_lossy(&aligned);
    let mut lines = aligned.lines();
    writeln!(out, "{}", lines.next().unwrap_or_default())?;
    for (line, row) in lines.zip(&table.rows) {
        writeln!(out, "{line}")?;
        let detail = |(name, value): (&String, &Value)| {
            let value = text::fit(&value_text(value), WIDEST_DETAIL);
            (!value.is_empty()).then(|| format!("{name}: {value}"))
        };
        let details = table.columns.iter().zip(row).skip(kept).filter_map(detail);
        for line in packed(details, width - INDENT.len()) {
            write_indented(&line, width, out)?;
        }
    }
    Ok(())
}

pub fn write_indented(text: &str, width: usize, out: &mut dyn Write) -> io::Result<()> {
    text::wrap(text, width - INDENT.len()).iter().try_for_each(|line| writeln!(out, "{INDENT}{line}"))
}

/// At least one.
fn columns_that_fit(table: &Table, width: usize) -> usize {
    let mut used = 0;
    let fits = |(column, name): &(usize, &String)| {
        let cells = table.rows.iter().filter_map(|row| row.get(*column));
        let widths = cells.map(|value| text::width(&text::fit(&value_text(value), width)));
        used += widths.fold(text::width(name), usize::max) + GAP.len();
        used <= width + GAP.len()
    };
    table.columns.iter().enumerate().take_while(fits).count().max(1)
}

/// Short details share a line.
fn packed(details: impl Iterator<Item = String>, width: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for detail in details {
        match lines.last_mut() {
            Some(line) if text::width(line) + GAP.len() + text::width(&detail) <= width => line.extend([GAP, &detail]),
            _ => lines.push(detail),
        }
    }
    lines
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn written(width: usize) -> String {
        let table = Table::from_objects(vec![
            json!({"name": "web1", "state": "differs", "missing": "profile::ntp profile::ssh", "n": 2}),
            json!({"name": "db1", "state": "agrees"}),
        ]);
        let mut out = Vec::new();
        write_table(&table, width, &mut out).unwrap();
        String::from_utf8(out).unwrap()
    }

    fn fitted(columns: &[(&str, Printed, [&str; 3])], width: usize) -> (String, Vec<String>) {
        let column = |&(title, printed, cells): &(&str, Printed, [&str; 3])| PrintedColumn {
            title: title.into(),
            printed,
            cells: cells.map(String::from).into(),
        };
        let FittedTable { table, left_out } = fit_columns(columns.iter().map(column).collect(), Some(width));
        let mut out = Vec::new();
        write_table(&table, width, &mut out).unwrap();
        (String::from_utf8(out).unwrap(), left_out)
    }

    #[test]
    fn a_sample_is_cut_and_then_left_out_before_an_optional_column() {
        let columns = [
            ("n", Printed::Always, ["1", "2", "3"]),
            ("took", Printed::IfRoom, ["9s", "8s", "7s"]),
            ("names", Printed::CutToRoom, ["web1.example.com web2.example.com", "db1", "db2"]),
        ];
        assert_eq!(fitted(&columns, 27).0.lines().nth(1), Some("1  9s    web1.example.com …"));
        assert_eq!(fitted(&columns, 7).1, ["names"]);
        assert_eq!(fitted(&columns, 6).1, ["took", "names"]);
    }

    #[test]
    fn one_long_cell_goes_below_only_its_own_row() {
        let columns = [
            ("n", Printed::Always, ["1", "2", "3"]),
            ("title", Printed::Always, ["a", "a very long title of a file", "b"]),
        ];
        let expected = "N  TITLE\n1  a\n2  a very long title of …\n    title: a very long\n    title of a file\n3  b\n";
        assert_eq!(fitted(&columns, 25).0, expected);
    }

    #[test]
    fn columns_that_do_not_fit_go_below_their_row() {
        assert_eq!(written(43).lines().nth(1), Some("web1  differs  profile::ntp profile::ssh  2"));
        assert_eq!(written(42).lines().nth(2), Some("    n: 2"));
        let narrow =
            "NAME  STATE\nweb1  differs\n    missing: profile::ntp\n    profile::ssh\n    n: 2\ndb1   agrees\n";
        assert_eq!(written(30), narrow);
    }
}
