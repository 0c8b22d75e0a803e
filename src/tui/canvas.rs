//! What screens draw on. Its methods make text safe and clip it, and [`Display::adapt`] has the last word.

use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Position, Rect};
use ratatui::style::{Color, Modifier, Style};
use ratatui::widgets::{Block, BorderType, Widget};

use super::{Clock, Keymap, Rich, Theme, Tone};
use crate::problem::Problem;
use crate::text;

pub struct Canvas<'a> {
    pub buffer: &'a mut Buffer,
    pub theme: &'a Theme,
    pub keymap: &'a Keymap,
    pub clock: Clock,
    /// Where the terminal's cursor shows, for a field that is being typed in.
    pub cursor: Option<Position>,
}

impl Canvas<'_> {
    pub fn style(&self, tone: Tone) -> Style {
        self.theme.style(tone)
    }

    /// Writes on the first row of `area`, ending in an ellipsis if cut, and returns the rest of that row.
    pub fn text(&mut self, area: Rect, text: &str, tone: Tone) -> Rect {
        self.styled(area, text, self.style(tone))
    }

    /// As [`text`](Self::text), for colours that come from a node and not from the theme.
    pub fn styled(&mut self, area: Rect, text: &str, style: Style) -> Rect {
        let area = area.intersection(self.buffer.area);
        if area.is_empty() {
            return area;
        }
        let (end, _) =
            self.buffer.set_stringn(area.x, area.y, text::fit(text, area.width.into()), area.width.into(), style);
        Rect::new(end, area.y, area.right() - end, 1)
    }

    /// As [`text`](Self::text), in several tones.
    pub fn line(&mut self, area: Rect, line: &Rich) -> Rect {
        line.0.iter().fold(area, |rest, (text, tone)| self.text(rest, text, *tone))
    }

    /// Writes at the right end of the first row of `area`, and returns what is left of it.
    pub fn line_right(&mut self, area: Rect, line: &Rich) -> Rect {
        let width = u16::try_from(line.width()).unwrap_or(u16::MAX).min(area.width);
        self.line(Rect { x: area.right() - width, width, ..area }, line);
        Rect { width: area.width.saturating_sub(width + u16::from(width > 0)), ..area }
    }

    /// Writes wrapped lines from the top of `area`, and returns the area below them. A line that starts with a dim,
    /// padded label wraps clear of it.
    pub fn lines(&mut self, mut area: Rect, lines: &[Rich]) -> Rect {
        let width = area.width.into();
        let most = area.area() as usize;
        // Only as much of a huge line as could show is wrapped.
        let head = |line: &Rich| Rich(line.0.iter().map(|(part, tone)| (text::fit(part, most), *tone)).collect());
        let has_label =
            |line: &Rich| line.0.first().is_some_and(|(part, tone)| *tone == Tone::Dim && part.ends_with("  "));
        for line in
            lines.iter().flat_map(|line| head(line).wrap_after(has_label(line).into(), width)).take(area.height.into())
        {
            self.line(take_rows(&mut area, 1), &line);
        }
        area
    }

    /// As [`lines`](Self::lines), with a margin on both sides.
    pub fn paragraph(&mut self, mut area: Rect, lines: &[Rich]) -> Rect {
        let inside = area.inner(Margin::new(1, 0));
        take_rows(&mut area, inside.height - self.lines(inside, lines).height);
        area
    }

    pub fn tint(&mut self, area: Rect, tone: Tone) {
        let mut style = self.style(tone);
        // Reversed text in several colours would give the row a patchwork background.
        if style.add_modifier.contains(Modifier::REVERSED) {
            style = style.fg(style.fg.or(self.theme.base().fg).unwrap_or(Color::Reset)).remove_modifier(Modifier::DIM);
        } else if tone == Tone::Selected && style.bg.is_some_and(|colour| matches!(colour, Color::Rgb(..))) {
            style.fg = None;
        }
        self.buffer.set_style(area, style);
    }

    pub fn clear(&mut self, area: Rect) {
        self.widget(ratatui::widgets::Clear, area);
        self.buffer.set_style(area, self.theme.base());
    }

    pub fn widget(&mut self, widget: impl Widget, area: Rect) {
        widget.render(area.intersection(self.buffer.area), self.buffer);
    }

    /// A box with a title. Returns its inside.
    pub fn panel(&mut self, area: Rect, title: &Rich, is_focused: bool) -> Rect {
        let border = self.style(if is_focused { Tone::Accent } else { Tone::Border });
        let block = Block::bordered().border_type(BorderType::Rounded).border_style(border);
        let inside = block.inner(area);
        self.widget(block, area);
        self.heading(Rect { y: area.y, height: area.height.min(1), ..inside }, title);
        inside
    }

    /// A line across the first row of `area` with a title in it. Returns the area below.
    pub fn rule(&mut self, mut area: Rect, title: &Rich) -> Rect {
        let row = take_rows(&mut area, 1);
        self.text(row, &"─".repeat(row.width.into()), Tone::Border);
        self.heading(row, title);
        area
    }

    fn heading(&mut self, row: Rect, title: &Rich) {
        if title.width() > 0 && row.width > 4 {
            let padded = Rich::from(" ").then(title.clone()).and(" ", Tone::Text);
            let width = u16::try_from(padded.width()).unwrap_or(u16::MAX).min(row.width - 2);
            let place = Rect { x: row.x + 1, width, ..row };
            self.clear(place);
            self.line(place, &padded);
        }
    }

    /// A quiet sentence in place of content: loading, or nothing to show.
    pub fn notice(&mut self, area: Rect, notice: &str) {
        self.lines(area.inner(Margin::new(2, u16::from(area.height > 3))), &Rich::lines(notice, Tone::Dim));
    }

    /// An error with its next step, at the top of the pane that it concerns. Returns the area below.
    pub fn problem(&mut self, area: Rect, problem: &Problem) -> Rect {
        let cause = Rich::lines(&format!("✗ {}", problem.cause), Tone::Error);
        let next_step = Rich::lines(problem.next_step.as_deref().unwrap_or_default(), Tone::Text);
        self.lines(area, &[cause, next_step].concat())
    }

    /// A frame of a spinner. It turns on screens that say they are animated.
    pub fn spinner(&self) -> &'static str {
        const FRAMES: [&str; 8] = ["⠋", "⠙", "⠹", "⠸", "⠴", "⠦", "⠧", "⠇"];
        FRAMES[(self.clock.now.subsec_millisecond().unsigned_abs() / 125) as usize % FRAMES.len()]
    }
}

/// Splits rows off the top of `area`.
pub fn take_rows(area: &mut Rect, rows: u16) -> Rect {
    let top = Rect { height: rows.min(area.height), ..*area };
    *area = Rect { y: top.bottom(), height: area.height - top.height, ..*area };
    top
}

/// Splits rows off the bottom of `area`.
pub fn take_last_rows(area: &mut Rect, rows: u16) -> Rect {
    let rows = rows.min(area.height);
    area.height -= rows;
    Rect { y: area.bottom(), height: rows, ..*area }
}

/// What the terminal can show.
#[derive(Clone, Copy, Debug)]
pub struct Display {
    pub has_colour: bool,
    pub has_unicode: bool,
}

impl Display {
    /// Fits a finished frame to the terminal, so that no screen has to think of it. This is also the backstop for a
    /// control character that a screen put in a cell itself.
    pub fn adapt(self, buffer: &mut Buffer) {
        for cell in &mut buffer.content {
            if !self.has_colour {
                if cell.bg != Color::Reset {
                    cell.modifier.insert(Modifier::REVERSED);
                }
                cell.set_fg(Color::Reset).set_bg(Color::Reset);
            }
            if cell.symbol().contains(char::is_control) {
                cell.set_char('?');
            } else if !self.has_unicode && !cell.symbol().is_ascii() {
                cell.set_char(cell.symbol().chars().next().map_or('?', ascii_for));
            }
        }
    }
}

fn ascii_for(symbol: char) -> char {
    match symbol {
        '✗' | '×' => 'x',
        '✓' => '+',
        '●' | '◆' | '•' | '⠀'..='⣿' => '*',
        '○' | '◇' => 'o',
        '◐' | '…' | '≈' => '~',
        '▶' | '▸' | '›' | '→' => '>',
        '◀' | '‹' | '←' => '<',
        '▾' | '▼' | '↓' => 'v',
        '▴' | '▲' | '↑' => '^',
        '⚠' | '⚑' => '!',
        '─' | '━' | '═' | '–' | '—' | '−' => '-',
        '│' | '┃' | '║' | '▏' | '▎' | '▍' => '|',
        '·' | '░' => '.',
        '▁' | '▂' => '_',
        '▃' | '▄' | '▅' | '▒' => '=',
        '▀'..='▟' | '■' => '#',
        '─'..='╿' => '+',
        _ => '?',
    }
}
