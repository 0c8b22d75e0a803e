//! A line of text in several tones. It needs no theme, so workers can build it.

use serde_json::Value;

use super::Tone;
use crate::model::Status;
use crate::text;

/// Holds text as it came; it is made safe when it is drawn.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Rich(pub Vec<(String, Tone)>);

impl Rich {
    pub fn new(text: impl Into<String>, tone: Tone) -> Self {
        Self(vec![(text.into(), tone)])
    }

    /// `✗ failed`.
    pub fn status(status: Status) -> Self {
        let (symbol, tone) = Tone::of_status(status);
        Self::new(format!("{symbol} {status}"), tone)
    }

    /// A value as JSON, so that `"8"` and `8` differ.
    pub fn value(value: &Value) -> Self {
        let tone = match value {
            Value::String(_) => Tone::String,
            Value::Number(_) => Tone::Number,
            Value::Bool(_) | Value::Null => Tone::Keyword,
            Value::Array(_) | Value::Object(_) => Tone::Text,
        };
        Self::new(value.to_string(), tone)
    }

    /// One line for each line of `block`.
    pub fn lines(block: &str, tone: Tone) -> Vec<Self> {
        block.lines().map(|line| Self::new(line.replace('\t', "    "), tone)).collect()
    }

    /// As [`lines`](Self::lines), with the lines of a unified diff in their colours.
    pub fn lines_with_diff(block: &str, tone: Tone) -> Vec<Self> {
        let mut is_in_diff = false;
        let mut lines = Self::lines(block, tone);
        for (line, tone) in lines.iter_mut().flat_map(|line| &mut line.0) {
            is_in_diff |= line.starts_with("--- ") || line.starts_with("@@ ");
            *tone = match line.chars().next() {
                _ if !is_in_diff => *tone,
                _ if line.starts_with("--- ") || line.starts_with("+++ ") => Tone::Dim,
                Some('@') => Tone::Accent,
                Some('+') => Tone::Good,
                Some('-') => Tone::Error,
                _ => Tone::Text,
            };
        }
        lines
    }

    #[must_use]
    pub fn and(mut self, text: impl Into<String>, tone: Tone) -> Self {
        self.0.push((text.into(), tone));
        self
    }

    #[must_use]
    pub fn then(mut self, more: Self) -> Self {
        self.0.extend(more.0);
        self
    }

    pub fn join(parts: impl IntoIterator<Item = Self>, separator: &str) -> Self {
        parts.into_iter().reduce(|all, part| all.and(separator, Tone::Dim).then(part)).unwrap_or_default()
    }

    pub fn plain(&self) -> String {
        self.0.iter().map(|(text, _)| text.as_str()).collect()
    }

    pub fn width(&self) -> usize {
        self.0.iter().map(|(part, _)| text::width(&text::safe_line(part))).sum()
    }

    /// As [`wrap`](Self::wrap), with later rows indented past the first `label_parts` parts.
    pub fn wrap_after(&self, label_parts: usize, cells: usize) -> Vec<Self> {
        let (label, rest) = self.0.split_at(label_parts.min(self.0.len()));
        let label = Self(label.to_vec());
        let rest = Self(rest.to_vec());
        let hang = label.width();
        if hang == 0 || hang > cells / 3 {
            return self.wrap(cells);
        }
        let indents = std::iter::once(label).chain(std::iter::repeat(" ".repeat(hang).into()));
        indents.zip(rest.wrap(cells - hang)).map(|(indent, row)| indent.then(row)).collect()
    }

    /// Safe lines of at most `cells` cells, broken after a space where there is one.
    pub fn wrap(&self, cells: usize) -> Vec<Self> {
        text::wrap_parts(&self.0, cells).into_iter().map(Self).collect()
    }
}

impl From<&str> for Rich {
    fn from(text: &str) -> Self {
        Self::new(text, Tone::Text)
    }
}

impl From<String> for Rich {
    fn from(text: String) -> Self {
        Self::new(text, Tone::Text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wrapping_prefers_spaces_and_counts_cells() {
        let wrapped = |text: &str| Rich::from(text).wrap(6).iter().map(Rich::plain).collect::<Vec<_>>();
        assert_eq!(wrapped("no space left"), ["no ", "space ", "left"]);
        assert_eq!(wrapped("山田山田山"), ["山田山", "田山"]);
        assert_eq!(wrapped(""), [""]);
    }

    #[test]
    fn later_rows_hang_past_the_label() {
        let rows = Rich::new("at  ", Tone::Dim).and("one two three", Tone::Text).wrap_after(1, 12);
        assert_eq!(rows.iter().map(Rich::plain).collect::<Vec<_>>(), ["at  one two ", "    three"]);
    }

    #[test]
    fn only_a_diff_is_coloured_as_one() {
        let lines = Rich::lines_with_diff("- a list\n@@ -1 +1 @@\n-old\n+new", Tone::Text);
        let tones: Vec<Tone> = lines.iter().map(|line| line.0[0].1).collect();
        assert_eq!(tones, [Tone::Text, Tone::Accent, Tone::Error, Tone::Good]);
    }
}
