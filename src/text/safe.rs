//! Keeps text from nodes and users as text.

use std::borrow::Cow;
use std::fmt::Write;

use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

/// Controls drive the terminal; direction overrides and line separators reorder what people read.
pub(super) fn is_unsafe(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn escape(text: &str, keep: impl Fn(char) -> bool) -> Cow<'_, str> {
    let needs_escape = |c| is_unsafe(c) && !keep(c);
    if !text.contains(needs_escape) {
        return Cow::Borrowed(text);
    }
    let mut safe = String::with_capacity(text.len() + 8);
    for c in text.chars() {
        match c {
            _ if !needs_escape(c) => safe.push(c),
            '\x1b' => safe.push_str("\\e"),
            _ => safe.extend(c.escape_default()),
        }
    }
    Cow::Owned(safe)
}

/// One line for a terminal, with every control character spelled out.
pub fn safe_line(text: &str) -> Cow<'_, str> {
    escape(text, |_| false)
}

/// As [`safe_line`], but line feeds and tabs stay.
pub fn safe_block(text: &str) -> Cow<'_, str> {
    escape(text, |c| matches!(c, '\n' | '\t'))
}

/// Terminal cells that `text` takes.
pub fn width(text: &str) -> usize {
    text.width()
}

/// A safe line of at most `cells` cells, ending in an ellipsis if cut. The cost depends on `cells`, not on `text`.
pub fn fit(text: &str, cells: usize) -> String {
    const MOST_BYTES_PER_CELL: usize = 32;
    let head = &text[..text.floor_char_boundary(cells.saturating_add(1).saturating_mul(MOST_BYTES_PER_CELL))];
    let safe = safe_line(head);
    if head.len() == text.len() && safe.width() <= cells {
        return safe.into_owned();
    }
    let Some(mut room) = cells.checked_sub(1) else { return String::new() };
    let fits = |grapheme: &&str| room.checked_sub(grapheme.width()).map(|left| room = left).is_some();
    safe.graphemes(true).take_while(fits).chain(["…"]).collect()
}

/// A text cell that a spreadsheet will not run as a formula, nor a terminal as a control sequence.
pub fn csv_cell(text: &str) -> Cow<'_, str> {
    let safe = safe_block(text);
    if safe.starts_with('\t') || safe.trim_start().starts_with(['=', '+', '-', '@']) {
        Cow::Owned(format!("'{safe}"))
    } else {
        safe
    }
}

/// One harmless path component. Different names never share a result.
pub fn file_name(name: &str) -> String {
    if name.is_empty() {
        return "%".into();
    }
    name.bytes().enumerate().fold(String::new(), |mut safe, (index, byte)| {
        if byte.is_ascii_alphanumeric() || byte == b'_' || (index > 0 && matches!(byte, b'.' | b'-')) {
            safe.push(byte.into());
        } else {
            let _ = write!(safe, "%{byte:02X}");
        }
        safe
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn controls_are_spelled_out() {
        assert_eq!(safe_line("a\x1b]0;t\x07\n\u{9b}\u{202e}é"), r"a\e]0;t\u{7}\n\u{9b}\u{202e}é");
        assert_eq!(safe_block("a\n\tb\r"), "a\n\tb\\r");
    }

    #[test]
    fn fit_counts_cells() {
        assert_eq!(fit("山田太郎", 8), "山田太郎");
        assert_eq!(fit("山田太郎", 6), "山田…");
        assert_eq!(fit(&"x".repeat(1 << 20), 3), "xx…");
        assert_eq!(fit("abc", 0), "");
    }

    #[test]
    fn formulas_stay_text() {
        assert_eq!(csv_cell("=1+1"), "'=1+1");
        assert_eq!(csv_cell(" @x"), "' @x");
        assert_eq!(csv_cell("a=b"), "a=b");
    }

    #[test]
    fn file_names_cannot_climb() {
        assert_eq!(file_name("../a/b"), "%2E.%2Fa%2Fb");
        assert_eq!(file_name("web-1.example.com"), "web-1.example.com");
        assert_eq!(file_name("-rf"), "%2Drf");
    }
}
