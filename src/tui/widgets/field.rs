//! One line of text being typed.

use crossterm::event::Event;
use ratatui::layout::{Position, Rect};
use tui_input::backend::crossterm::to_input_request;

use crate::text;
use crate::tui::{Canvas, Input, Tone};

#[derive(Clone, Default)]
pub struct TextField {
    line: tui_input::Input,
    placeholder: String,
    is_secret: bool,
    was_pasted_into: bool,
}

impl TextField {
    pub fn new(value: impl Into<String>) -> Self {
        Self { line: tui_input::Input::new(value.into()), ..Self::default() }
    }

    /// Shown dimly while the field is empty.
    #[must_use]
    pub fn placeholder(self, placeholder: impl Into<String>) -> Self {
        Self { placeholder: placeholder.into(), ..self }
    }

    /// Shows dots in place of the text.
    #[must_use]
    pub fn secret(self) -> Self {
        Self { is_secret: true, ..self }
    }

    pub fn value(&self) -> &str {
        self.line.value()
    }

    /// Whether any of the text may have been pasted, which must never count as a confirmation.
    pub fn was_pasted_into(&self) -> bool {
        self.was_pasted_into
    }

    pub fn set(&mut self, value: impl Into<String>) {
        self.line = tui_input::Input::new(value.into());
    }

    /// The cursor as a byte offset.
    pub fn cursor(&self) -> usize {
        self.value().char_indices().nth(self.line.cursor()).map_or(self.value().len(), |(offset, _)| offset)
    }

    /// Replaces a range of bytes, and leaves the cursor after the new text.
    pub fn replace(&mut self, range: std::ops::Range<usize>, text: &str) {
        let head = format!("{}{text}", &self.value()[..range.start]);
        let cursor = head.chars().count();
        self.line = tui_input::Input::new(head + &self.value()[range.end..]).with_cursor(cursor);
    }

    /// Takes characters, editing keys and pastes. Enter, Esc, Tab, Up and Down are left for the keymap.
    pub fn input(&mut self, input: &Input) -> bool {
        match input {
            Input::Key(key) => {
                let Some(request) = to_input_request(&Event::Key(*key)) else { return false };
                self.line.handle(request);
                self.was_pasted_into &= !self.value().is_empty();
            }
            Input::Paste(pasted) => {
                // Terminals paste line ends as CR. They stay in the value, where they may matter, and show as `\n`.
                let pasted = pasted.replace("\r\n", "\n").replace('\r', "\n");
                self.replace(self.cursor()..self.cursor(), pasted.trim_end_matches('\n'));
                self.was_pasted_into = true;
            }
            Input::Click(_) => return false,
        }
        true
    }

    pub fn draw(&self, area: Rect, is_focused: bool, canvas: &mut Canvas) {
        if area.is_empty() {
            return;
        }
        let shown = |part: &str| match self.is_secret {
            true => "•".repeat(part.chars().count()),
            false => text::safe_line(part).into_owned(),
        };
        let (before, after) = self.value().split_at(if is_focused { self.cursor() } else { 0 });
        let before = shown(before);
        let mut room = usize::from(area.width) - 1;
        let fits = |&(_, c): &(usize, char)| {
            room.checked_sub(unicode_width::UnicodeWidthChar::width(c).unwrap_or(0)).map(|left| room = left).is_some()
        };
        let start = before.char_indices().rev().take_while(fits).last().map_or(before.len(), |(start, _)| start);
        let rest = canvas.text(area, &before[start..], Tone::Text);
        match self.value() {
            "" => canvas.text(rest, &self.placeholder, Tone::Dim),
            _ => canvas.text(rest, &shown(after), Tone::Text),
        };
        if is_focused {
            canvas.cursor = Some(Position::new(rest.x, area.y));
        }
    }
}
