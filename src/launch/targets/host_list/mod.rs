//! Lists of targets as people type or save them.
//!
//! Any word of a list may be an inventory group, so a table read as a list would run on each role and environment that
//! it mentions. A file therefore gives one of three things: its words, if it is a `plain` list; the host column of a
//! `table` or of `json` rows; or a refusal. `header` finds a table's header, and `column` picks the host column and
//! checks its cells. Start at [`read_list`].

mod column;
mod header;
mod json;
mod plain;
mod table;
#[cfg(test)]
mod tests;

use self::header::Header;
pub use self::plain::split_words;
use crate::problem::Result;
use crate::text::file::text_behind;

/// One value of `--targets`: words, `@FILE`, or `-` for standard input.
pub fn read_list(value: &str) -> Result<Vec<String>> {
    let Some(text) = text_behind(value)? else { return Ok(split_words(value)) };
    let name = value.strip_prefix('@').unwrap_or("standard input");
    read_text(&text).map_err(|problem| problem.within(name))
}

fn read_text(text: &str) -> Result<Vec<String>> {
    // Some tools draw a table's bars with box-drawing characters.
    let text = text.replace('\r', "\n").replace(['│', '┃'], "|");
    // Text from a ticket or a chat comes inside Markdown's fences.
    let lines: Vec<&str> = text.lines().map(|line| if line.starts_with("```") { "" } else { line }).collect();
    if json::is_json(&lines) {
        return json::hosts(&lines.join("\n"));
    }
    match Header::find(&lines)? {
        Some(header) => table::hosts(&header, &lines),
        None => plain::words(&lines),
    }
}
