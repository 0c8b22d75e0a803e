//! The `/` line that lists and texts share.

use ratatui::layout::Rect;
use regex::{Regex, RegexBuilder};

use super::TextField;
use crate::tui::{Action, Canvas, Input, Offer, Tone, offer};

#[derive(Clone, Default)]
pub struct SearchBox {
    field: TextField,
    is_typing: bool,
}

impl SearchBox {
    /// Finds `text` as it stands, in any letter case. `None` for no text, or for far too much.
    pub fn pattern(text: &str) -> Option<Regex> {
        RegexBuilder::new(&regex::escape(text)).case_insensitive(true).build().ok().filter(|_| !text.is_empty())
    }

    pub fn text(&self) -> &str {
        self.field.value()
    }

    pub fn is_typing(&self) -> bool {
        self.is_typing
    }

    pub fn is_shown(&self) -> bool {
        self.is_typing || !self.text().is_empty()
    }

    /// While typing, these should be all that the screen offers.
    pub fn offers(&self, verb: &'static str) -> Vec<Offer> {
        match (self.is_typing, self.text()) {
            (true, _) => {
                vec![offer(Action::Open, "done").even_if_failed(), offer(Action::Back, "clear").even_if_failed()]
            }
            (false, "") => vec![offer(Action::Filter, verb)],
            (false, _) => vec![offer(Action::Filter, verb), offer(Action::Back, "clear")],
        }
    }

    pub fn input(&mut self, input: &Input) -> bool {
        self.is_typing && self.field.input(input)
    }

    pub fn act(&mut self, action: Action) -> bool {
        match action {
            Action::Filter => self.is_typing = true,
            Action::Open if self.is_typing => self.is_typing = false,
            Action::Back if self.is_shown() => *self = Self::default(),
            _ => return false,
        }
        true
    }

    pub fn draw(&self, row: Rect, canvas: &mut Canvas) {
        if self.is_shown() {
            let rest = canvas.text(row, "/ ", Tone::Key);
            self.field.draw(rest, self.is_typing, canvas);
        }
    }
}
