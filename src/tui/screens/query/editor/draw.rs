//! Draws PQL in its colours, wrapped, with faults and traps underlined.

use std::ops::Range;

use ratatui::layout::{Position, Rect};
use ratatui::style::{Modifier, Style};
use unicode_segmentation::UnicodeSegmentation;

use super::{Editor, Verdict};
use crate::pql::{SyntaxClass, highlight};
use crate::text;
use crate::tui::{Canvas, Rich, Tone};

fn tone_of(part: SyntaxClass) -> Tone {
    match part {
        SyntaxClass::Entity => Tone::Accent,
        SyntaxClass::Keyword => Tone::Keyword,
        SyntaxClass::Field => Tone::Field,
        SyntaxClass::String => Tone::String,
        SyntaxClass::Number => Tone::Number,
        SyntaxClass::Punctuation => Tone::Text,
    }
}

/// PQL on one line, for where it is only read.
pub fn coloured(pql: &str) -> Rich {
    let mut end = 0;
    highlight(pql).fold(Rich::default(), |line, (range, part)| {
        let gap = if std::mem::replace(&mut end, range.end) < range.start && !line.0.is_empty() { " " } else { "" };
        line.and(format!("{gap}{}", &pql[range]), tone_of(part))
    })
}

/// A grapheme as it is drawn.
fn shown(grapheme: &str) -> std::borrow::Cow<'_, str> {
    match grapheme {
        "\n" | "\r\n" => "".into(),
        "\t" => " ".into(),
        _ => text::safe_line(grapheme),
    }
}

/// The bytes of each line. Lines break after a space where there is one, and leave a cell for the cursor.
fn wrap(pql: &str, width: u16) -> Vec<Range<usize>> {
    let room = usize::from(width).saturating_sub(1).max(1);
    let mut lines = Vec::new();
    let mut start = 0;
    let mut used = 0;
    // Where the current word starts, and how many cells come before it.
    let mut word = (0, 0);
    for (at, grapheme) in pql.grapheme_indices(true) {
        let cells = text::width(&shown(grapheme));
        if used + cells > room && used > 0 {
            let (end, before) = if word.0 > start { word } else { (at, used) };
            lines.push(std::mem::replace(&mut start, end)..end);
            used -= before;
        }
        used += cells;
        let next = at + grapheme.len();
        if grapheme.ends_with('\n') {
            lines.push(std::mem::replace(&mut start, next)..next);
            used = 0;
        } else if grapheme == " " {
            word = (next, used);
        }
    }
    lines.push(start..pql.len());
    lines
}

impl Editor {
    pub fn height(&self, width: u16) -> u16 {
        u16::try_from(wrap(self.text(), width).len()).unwrap_or(u16::MAX)
    }

    /// Returns the column at which the word being completed starts.
    pub fn draw(&self, area: Rect, is_focused: bool, canvas: &mut Canvas) -> u16 {
        let pql = self.text();
        let cursor = if is_focused { self.field.cursor() } else { 0 };
        let lines = wrap(pql, area.width);
        let cursor_line = lines.iter().rposition(|line| line.start <= cursor).unwrap_or(0);
        let first = (cursor_line + 1).saturating_sub(area.height.into());
        let mut parts = highlight(pql).peekable();
        let mut word_column = area.x;
        for ((number, line), row) in lines.iter().enumerate().skip(first).zip(area.rows()) {
            let column_of = |offset: usize| {
                let before = pql.get(line.start..offset).unwrap_or_default().graphemes(true);
                let cells: usize = before.map(|grapheme| text::width(&shown(grapheme))).sum();
                row.x.saturating_add(u16::try_from(cells).unwrap_or(u16::MAX))
            };
            let mut rest = row;
            for (at, grapheme) in pql[line.clone()].grapheme_indices(true) {
                let at = line.start + at;
                while parts.next_if(|(range, _)| range.end <= at).is_some() {}
                let tone = parts.peek().filter(|(range, _)| range.start <= at).map(|(_, part)| tone_of(*part));
                rest = canvas.styled(rest, &shown(grapheme), self.style_at(at, tone.unwrap_or_default(), canvas));
            }
            if is_focused && number == cursor_line {
                canvas.cursor = Some(Position::new(column_of(cursor), row.y));
                word_column = column_of(self.completing.as_ref().map_or(cursor, |word| word.start));
            }
        }
        word_column
    }

    fn style_at(&self, at: usize, tone: Tone, canvas: &Canvas) -> Style {
        let marked = match &self.verdict {
            Verdict::Wrong(error) => error.span.range().contains(&at).then_some(Tone::Error),
            Verdict::Sound(advice) => {
                advice.first().filter(|advice| advice.span.range().contains(&at)).map(|_| Tone::Warning)
            }
            Verdict::Unfinished(_) => None,
        };
        marked.map_or(canvas.style(tone), |tone| canvas.style(tone).add_modifier(Modifier::UNDERLINED))
    }
}
