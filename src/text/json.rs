//! JSON that is safe to print.

use std::borrow::Cow;
use std::io::{self, Write};

use serde::Serialize;

/// The same JSON value with the controls that JSON allows raw (DEL, C1, direction overrides) as `\u` escapes.
pub fn safe_json(json: &str) -> Cow<'_, str> {
    let is_raw_control = |c: char| c >= '\x7f' && super::safe::is_unsafe(c);
    if memchr::memchr3(0x7f, 0xc2, 0xe2, json.as_bytes()).is_none() || !json.contains(is_raw_control) {
        return Cow::Borrowed(json);
    }
    json.chars().map(|c| if is_raw_control(c) { format!("\\u{:04x}", u32::from(c)) } else { c.into() }).collect()
}

/// Writes an array one element a line. Without [`finish`](Self::finish) the output is not valid JSON, so a reader
/// cannot mistake a broken-off list for a shorter one.
pub struct JsonArray<W> {
    out: W,
    is_empty: bool,
}

impl<W: Write> JsonArray<W> {
    pub fn new(out: W) -> Self {
        Self { out, is_empty: true }
    }

    pub fn push(&mut self, element: &impl Serialize) -> io::Result<()> {
        self.push_raw(&serde_json::to_string(element)?)
    }

    /// Adds an element that is JSON text already.
    pub fn push_raw(&mut self, json: &str) -> io::Result<()> {
        self.out.write_all(if std::mem::take(&mut self.is_empty) { b"[\n" } else { b",\n" })?;
        self.out.write_all(safe_json(json).as_bytes())
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.out.write_all(if self.is_empty { b"[]\n" } else { b"\n]\n" })?;
        self.out.flush()
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn eight_bit_controls_are_escaped() {
        assert_eq!(super::safe_json("[\"é\u{9b}31m\"]\n"), "[\"é\\u009b31m\"]\n");
    }
}
