//! Rows on their way out of pupdeck: aligned text, CSV or JSON.

use std::borrow::Cow;
use std::io::{self, Write};

use indexmap::{IndexMap, IndexSet};
use serde_json::Value;

use crate::text;

/// Keeps one huge value from pushing every other column off the screen. CSV and JSON are never cut.
const WIDEST_TEXT_CELL: usize = 120;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Table {
    pub columns: Vec<String>,
    pub rows: Vec<Vec<Value>>,
}

/// A value in a cell: a string without quotes, null as nothing and the rest as JSON.
pub fn value_text(value: &Value) -> Cow<'_, str> {
    match value {
        Value::Null => "".into(),
        Value::String(text) => text.into(),
        other => other.to_string().into(),
    }
}

impl Table {
    pub fn new(columns: &[&str], rows: impl IntoIterator<Item = Vec<Value>>) -> Self {
        Self { columns: columns.iter().map(|&name| name.into()).collect(), rows: rows.into_iter().collect() }
    }

    /// One column for every key of the objects, in order of first appearance.
    pub fn from_objects(objects: Vec<Value>) -> Self {
        let keys = objects.iter().filter_map(Value::as_object).flat_map(|object| object.keys());
        let columns: Vec<String> = keys.collect::<IndexSet<_>>().into_iter().cloned().collect();
        let cells = |mut object: Value| -> Vec<Value> {
            columns.iter().map(|key| object.get_mut(key).map(Value::take).unwrap_or_default()).collect()
        };
        let rows = objects.into_iter().map(cells).collect();
        Self { columns, rows }
    }

    pub fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        let cell = |value| text::fit(&value_text(value), WIDEST_TEXT_CELL);
        let header = self.columns.iter().map(|name| text::safe_line(&name.to_uppercase()).into_owned()).collect();
        let lines: Vec<Vec<String>> =
            std::iter::once(header).chain(self.rows.iter().map(|row| row.iter().map(cell).collect())).collect();
        let widest = |column: usize| lines.iter().filter_map(|line| line.get(column)).map(|c| text::width(c)).max();
        let widths: Vec<usize> = (0..self.columns.len()).filter_map(widest).collect();
        lines.iter().try_for_each(|line| {
            let pad = |(cell, width): (&String, &usize)| cell.clone() + &" ".repeat(width + 2 - text::width(cell));
            writeln!(out, "{}", line.iter().zip(&widths).map(pad).collect::<String>().trim_end())
        })
    }

    pub fn write_csv(&self, out: &mut dyn Write) -> io::Result<()> {
        if self.columns.is_empty() {
            return Ok(());
        }
        // The csv crate wraps I/O errors, which would hide a closed pipe from the caller.
        let mut csv = csv::Writer::from_writer(Vec::new());
        csv.write_record(self.columns.iter().map(|name| text::csv_cell(name).into_owned()))?;
        for row in &self.rows {
            csv.write_record(row.iter().map(|value| match value {
                Value::Number(number) => number.to_string(),
                other => text::csv_cell(&value_text(other)).into_owned(),
            }))?;
        }
        csv.flush()?;
        out.write_all(csv.get_ref())
    }

    /// An array of objects, one on each line.
    pub fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut array = text::JsonArray::new(out);
        for row in &self.rows {
            array.push(&self.columns.iter().zip(row).collect::<IndexMap<_, _>>())?;
        }
        array.finish()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn written(write: fn(&Table, &mut dyn Write) -> io::Result<()>) -> String {
        let table = Table::from_objects(vec![json!({"name": "山田", "n": -1}), json!({"name": "=1\x1b", "on": false})]);
        let mut out = Vec::new();
        write(&table, &mut out).unwrap();
        String::from_utf8(out).unwrap()
    }

    #[test]
    fn text_aligns_wide_characters() {
        assert_eq!(written(Table::write_text), "NAME  N   ON\n山田  -1\n=1\\e      false\n");
    }

    #[test]
    fn csv_defuses_formulas_but_not_numbers() {
        assert_eq!(written(Table::write_csv), "name,n,on\n山田,-1,\n'=1\\e,,false\n");
    }

    #[test]
    fn json_keeps_values_whole() {
        let rows: Value = serde_json::from_str(&written(Table::write_json)).unwrap();
        assert_eq!(rows[1], json!({"name": "=1\x1b", "n": null, "on": false}));
    }
}
