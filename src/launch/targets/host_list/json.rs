//! Hosts in JSON: a list of names, a list of rows, a run's `items`, or one row a line.

use indexmap::IndexSet;
use serde_json::{Deserializer, Value};

use super::column::{self, Fit, MOST_COLUMNS, Row};
use crate::model::value_text;
use crate::problem::{Problem, Result};

/// A plain list can start with a bracket too, as in `[::1]:22` or `{web,db}*`.
pub fn is_json(lines: &[&str]) -> bool {
    let mut marks = lines.iter().flat_map(|line| line.chars()).filter(|c| !c.is_whitespace());
    matches!((marks.next(), marks.next()), (Some('['), Some('{' | '"' | ']') | None) | (Some('{'), Some('"' | '}')))
}

pub fn hosts(text: &str) -> Result<Vec<String>> {
    let mut items = Vec::new();
    for document in Deserializer::from_str(text).into_iter::<Value>() {
        let mut document = document.map_err(|error| {
            Problem::usage(format!("bad JSON: {error}"))
                .next("Correct it there, or check that it was written to its end.")
        })?;
        if let Some(results) = document.get_mut("items") {
            document = results.take();
        }
        match document {
            Value::Array(list) => items.extend(list),
            row => items.push(row),
        }
    }
    if items.is_empty() {
        return Ok(Vec::new());
    }
    if items.iter().all(Value::is_string) {
        let rows: Vec<Row> = (1..).zip(&items).map(|(number, name)| row(number, [name])).collect();
        return column::hosts(&["hostname".into()], &rows);
    }
    let keys: IndexSet<&String> = items.iter().filter_map(Value::as_object).flat_map(|item| item.keys()).collect();
    if keys.len() > MOST_COLUMNS {
        let cause = format!("its rows have more than the limit of {MOST_COLUMNS} different keys");
        return Err(Problem::usage(cause).next("Keep only the hosts' names."));
    }
    let headings: Vec<String> = keys.into_iter().cloned().collect();
    let rows: Vec<Row> =
        (1..).zip(&items).map(|(number, item)| row(number, headings.iter().map(|key| &item[key]))).collect();
    column::hosts(&headings, &rows)
}

fn row<'a>(number: usize, values: impl IntoIterator<Item = &'a Value>) -> Row {
    let cells = values.into_iter().map(|value| value_text(value).into_owned()).collect();
    Row { place: format!("row {number}"), cells, fit: Fit::Sure }
}
