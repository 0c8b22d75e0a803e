//! Text for people, within the width of their terminal.

use std::io::{self, IsTerminal, Write};

use serde_json::Value;

use crate::model::{Table, value_text};
use crate::text;

const GAP: &str = "  ";
const INDENT: &str = "    ";
/// Keeps one huge value from filling the screen. CSV and JSON are never cut.
pub const WIDEST_DETAIL: usize = 400;

/// `None` where stdout is not a terminal.
pub fn terminal_width() -> Option<usize> {
    // A serial line may not know its size.
    let known = || crossterm::terminal::window_size().ok().map(|size| size.columns).filter(|&columns| columns > 0);
    io::stdout().is_terminal().then(|| usize::from(known().unwrap_or(80).max(20)))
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

    #[test]
    fn columns_that_do_not_fit_go_below_their_row() {
        assert_eq!(written(43).lines().nth(1), Some("web1  differs  profile::ntp profile::ssh  2"));
        assert_eq!(written(42).lines().nth(2), Some("    n: 2"));
        let narrow =
            "NAME  STATE\nweb1  differs\n    missing: profile::ntp\n    profile::ssh\n    n: 2\ndb1   agrees\n";
        assert_eq!(written(30), narrow);
    }
}
