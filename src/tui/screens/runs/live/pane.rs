//! One node's output on screen: wrapped, coloured and scrolled.

use std::ops::Range;

use ratatui::layout::Rect;
use ratatui::style::{Color, Modifier, Style};
use regex::Regex;
use unicode_segmentation::UnicodeSegmentation;

use super::feed::PaneText;
use crate::run::journal::output::Frame;
use crate::run::scrollback::{Colour, OutputLine, Pen};
use crate::text;
use crate::tui::{Action, Canvas, Tone, take_rows};

/// A row on screen: a line, counted from the start of the output, and a row of that line's wrapping.
pub type PanePosition = (usize, usize);

pub struct PaneView<'a> {
    pub text: &'a PaneText,
    pub area: Rect,
}

impl PaneView<'_> {
    /// The top row when following the output.
    pub fn end(&self) -> PanePosition {
        self.above((self.text.dropped + self.text.lines.len(), 0), self.area.height.into())
    }

    /// The top row until the reader scrolls: output is read from its end, and a diff from its start.
    pub fn resting(&self) -> PanePosition {
        if self.text.is_diff { (0, 0) } else { self.end() }
    }

    /// The top row that shows a line with a little of what led up to it.
    pub fn showing(&self, line: usize) -> PanePosition {
        self.above((self.text.dropped + line, 0), (self.area.height / 3).into()).min(self.end())
    }

    pub fn scrolled(&self, top: PanePosition, action: Action) -> PanePosition {
        let top = self.within(top);
        let page = usize::from(self.area.height.saturating_sub(1)).max(1);
        let below = |rows: usize| self.places(top).take(rows + 1).last().unwrap_or(top).min(self.end());
        match action {
            Action::Up => self.above(top, 1),
            Action::PageUp => self.above(top, page),
            Action::Down => below(1),
            Action::PageDown => below(page),
            Action::Top => (self.text.dropped, 0),
            _ => self.end(),
        }
    }

    pub fn draw(&self, top: PanePosition, pattern: Option<&Regex>, current_hit: Option<usize>, canvas: &mut Canvas) {
        let mut area = self.area;
        let top = self.within(top);
        for number in (top.0 - self.text.dropped..self.text.lines.len()).take(area.height.into()) {
            let line = &self.text.lines[number];
            let skipped = if number + self.text.dropped == top.0 { top.1 } else { 0 };
            for range in wrap(&line.text, area.width).into_iter().skip(skipped).take(area.height.into()) {
                let row = take_rows(&mut area, 1);
                draw_row(row, line, range.clone(), canvas);
                for found in pattern.iter().flat_map(|pattern| pattern.find_iter(&line.text)) {
                    let start = found.start().clamp(range.start, range.end);
                    let end = found.end().clamp(range.start, range.end);
                    let x = text::width(&line.text[range.start..start]);
                    let width = text::width(&line.text[start..end]);
                    let place =
                        Rect { x: row.x.saturating_add(x as u16), width: width as u16, ..row }.intersection(row);
                    canvas.tint(place, if current_hit == Some(number) { Tone::Selected } else { Tone::Matched });
                }
            }
        }
    }

    fn within(&self, top: PanePosition) -> PanePosition {
        top.min(self.end()).max((self.text.dropped, 0))
    }

    fn rows(&self, line: usize) -> usize {
        wrap(&self.text.lines[line - self.text.dropped].text, self.area.width).len()
    }

    fn places(&self, from: PanePosition) -> impl Iterator<Item = PanePosition> {
        let lines = from.0..self.text.dropped + self.text.lines.len();
        lines.flat_map(|line| (0..self.rows(line)).map(move |row| (line, row))).skip(from.1)
    }

    fn above(&self, (mut line, mut row): PanePosition, mut rows: usize) -> PanePosition {
        while rows > row && line > self.text.dropped {
            rows -= row + 1;
            line -= 1;
            row = self.rows(line) - 1;
        }
        (line, row.saturating_sub(rows))
    }
}

/// Byte ranges of at most `cells` cells, broken anywhere, as a terminal would. There is always one.
fn wrap(line: &str, cells: u16) -> Vec<Range<usize>> {
    let cells = usize::from(cells).max(2);
    let mut rows = Vec::new();
    let mut start = 0;
    let mut used = 0;
    if line.len() > cells {
        for (offset, grapheme) in line.grapheme_indices(true) {
            used += text::width(grapheme);
            if used > cells {
                rows.push(std::mem::replace(&mut start, offset)..offset);
                used = text::width(grapheme);
            }
        }
    }
    rows.push(start..line.len());
    rows
}

fn draw_row(mut row: Rect, line: &OutputLine, range: Range<usize>, canvas: &mut Canvas) {
    let base = canvas.style(match line.source {
        Frame::Stderr | Frame::Cut => Tone::Warning,
        Frame::Note => Tone::Dim,
        Frame::Step => Tone::Accent,
        Frame::Stdout | Frame::Result => Tone::Text,
    });
    let starts = std::iter::once((0, Pen::default())).chain(line.pens.iter().copied());
    let ends = line.pens.iter().map(|(start, _)| *start).chain([line.text.len()]);
    for ((start, pen), end) in starts.zip(ends) {
        if let Some(part) = line.text.get(start.max(range.start)..end.min(range.end)) {
            row = canvas.styled(row, part, base.patch(style(pen)));
        }
    }
}

fn style(pen: Pen) -> Style {
    let colour = |colour| match colour {
        Colour::Indexed(index) => Color::Indexed(index),
        Colour::Rgb(red, green, blue) => Color::Rgb(red, green, blue),
    };
    let modifiers = [
        (pen.bold, Modifier::BOLD),
        (pen.dim, Modifier::DIM),
        (pen.italic, Modifier::ITALIC),
        (pen.underline, Modifier::UNDERLINED),
        (pen.reverse, Modifier::REVERSED),
    ];
    let style = Style { fg: pen.foreground.map(colour), bg: pen.background.map(colour), ..Style::new() };
    modifiers.into_iter().filter(|(is_on, _)| *is_on).fold(style, |style, (_, modifier)| style.add_modifier(modifier))
}
