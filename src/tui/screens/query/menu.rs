//! The choices under a field that is being typed in.

use ratatui::layout::Rect;

use crate::text;
use crate::tui::widgets::moved;
use crate::tui::{Action, Canvas, Rich, Tone, take_rows};

/// Nobody scrolls further: they type another letter.
pub const MOST_CHOICES: usize = 200;

#[derive(Clone, Debug, PartialEq)]
pub struct Choice {
    pub text: String,
    pub about: String,
}

#[derive(Default)]
pub struct Menu {
    choices: Vec<Choice>,
    selected: Option<usize>,
}

impl Choice {
    pub fn new(text: impl Into<String>, about: impl Into<String>) -> Self {
        Self { text: text.into(), about: about.into() }
    }
}

impl Menu {
    pub fn new(choices: Vec<Choice>, selects_first: bool) -> Self {
        Self { selected: (selects_first && !choices.is_empty()).then_some(0), choices }
    }

    /// Takes the place of this menu without moving a selection that the user has made.
    pub fn refill(&mut self, new: Self) {
        let moved_to = self.selected().filter(|_| self.selected != Some(0) || new.selected.is_none());
        let kept = moved_to.and_then(|old| new.choices.iter().position(|choice| choice.text == old.text));
        *self = Self { selected: kept.or(new.selected), ..new };
    }

    pub fn len(&self) -> usize {
        self.choices.len()
    }

    pub fn is_empty(&self) -> bool {
        self.choices.is_empty()
    }

    pub fn selected(&self) -> Option<&Choice> {
        self.choices.get(self.selected?)
    }

    pub fn selected_or_first(&self) -> Option<&Choice> {
        self.choices.get(self.selected.unwrap_or(0))
    }

    /// Up from the first choice wraps to the last.
    pub fn act(&mut self, action: Action) -> bool {
        let Some(next) = moved(action, self.selected.unwrap_or(0), self.len(), 8).filter(|_| !self.is_empty()) else {
            return false;
        };
        self.selected = Some(match (action, self.selected) {
            (Action::Up, None | Some(0)) => self.len() - 1,
            (Action::Down, None) => 0,
            _ => next,
        });
        true
    }

    /// The widths of the choices and of what is said about them.
    fn widths(&self, height: usize) -> (usize, usize) {
        let shown = || self.choices.iter().skip(self.first_shown(height)).take(height);
        let widest =
            |part: fn(&Choice) -> &str| shown().map(|choice| text::width(&text::safe_line(part(choice)))).max();
        (widest(|choice| &choice.text).unwrap_or(0), widest(|choice| &choice.about).unwrap_or(0))
    }

    fn first_shown(&self, height: usize) -> usize {
        (self.selected.unwrap_or(0) + 1).saturating_sub(height)
    }

    pub fn width(&self, height: usize) -> u16 {
        let (choices, about) = self.widths(height);
        u16::try_from(choices + about + 5).unwrap_or(u16::MAX)
    }

    pub fn draw(&self, mut area: Rect, canvas: &mut Canvas) {
        let height = usize::from(area.height);
        let first = self.first_shown(height);
        let (widest, about) = self.widths(height);
        let column = widest.min(usize::from(area.width).saturating_sub(about.min(12) + 4));
        for (at, choice) in self.choices.iter().enumerate().skip(first).take(height) {
            let row = take_rows(&mut area, 1);
            let is_selected = self.selected == Some(at);
            let more_below = at + 1 == first + height && at + 1 < self.len();
            let pointer = if is_selected {
                "▶ "
            } else if more_below {
                "↓ "
            } else {
                "  "
            };
            let name = text::fit(&choice.text, column);
            let gap = " ".repeat(column.saturating_sub(text::width(&name)) + 2);
            canvas.line(
                row,
                &Rich::new(pointer, Tone::Accent).and(name + &gap, Tone::Text).and(&choice.about, Tone::Dim),
            );
            if is_selected {
                canvas.tint(row, Tone::Selected);
            }
        }
    }
}
