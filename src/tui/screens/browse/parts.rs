//! Small pieces that several lists share.

use serde_json::Value;

use crate::tui::{BoxedScreen, Console, Rich, Tone};

/// Shows another page in this one's place.
pub fn swap(console: &mut Console, page: BoxedScreen) {
    console.close();
    console.open(page);
}

/// A line of a detail pane.
pub fn labelled(label: &str, content: Rich) -> Rich {
    Rich::new(format!("{label:<10} "), Tone::Dim).then(content)
}

/// A value whole: text as its lines, and the rest as indented JSON.
pub fn value_lines(value: &Value) -> Vec<Rich> {
    match value {
        Value::String(text) if text.trim_end().contains('\n') => Rich::lines(text, Tone::String),
        Value::Array(_) | Value::Object(_) => Rich::lines(&format!("{value:#}"), Tone::Text),
        scalar => vec![Rich::value(scalar)],
    }
}
