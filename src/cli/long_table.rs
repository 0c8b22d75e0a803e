//! Prints a table while its rows are still being found, in little memory.

use std::io::{self, Stdout, Write};

use indexmap::IndexMap;
use serde_json::Value;

use super::{Format, layout, output};
use crate::model::Table;
use crate::problem::Result;
use crate::text::JsonArray;

/// Text is aligned one page at a time.
const PAGE: usize = 200;

pub struct LongTable {
    page: Table,
    format: Format,
    /// `None` until the first page has been printed.
    json: Option<JsonArray<Stdout>>,
}

impl LongTable {
    /// `empty` gives the columns.
    pub fn new(empty: Table, format: Format) -> Self {
        Self { page: empty, format, json: None }
    }

    pub fn extend(&mut self, rows: Vec<Vec<Value>>) -> Result<()> {
        self.page.rows.extend(rows);
        if self.page.rows.len() >= PAGE { self.print_page() } else { Ok(()) }
    }

    pub fn finish(mut self) -> Result<()> {
        if self.json.is_none() {
            return output::print_table(&self.page, self.format);
        }
        self.print_page()?;
        output::written(self.json.filter(|_| self.format == Format::Json).map_or(Ok(()), JsonArray::finish))
    }

    fn print_page(&mut self) -> Result<()> {
        let is_first = self.json.is_none();
        let json = self.json.get_or_insert_with(|| JsonArray::new(io::stdout()));
        let page = &self.page;
        let mut text = Vec::new();
        output::written(match (self.format, layout::terminal_width()) {
            (Format::Names, _) => return output::print_table(page, Format::Names),
            (Format::Json, _) => {
                let object = |row| page.columns.iter().zip(row).collect::<IndexMap<_, _>>();
                page.rows.iter().try_for_each(|row| json.push(&object(row)))
            }
            (Format::Csv, _) => page.write_csv(&mut text),
            (Format::Table, Some(width)) => layout::write_table(page, width, &mut text),
            (Format::Table, None) => page.write_text(&mut text),
        })?;
        self.page.rows.clear();
        let heading = if is_first { 0 } else { memchr::memchr(b'\n', &text).map_or(0, |end| end + 1) };
        output::written(io::stdout().write_all(&text[heading..]))
    }
}
