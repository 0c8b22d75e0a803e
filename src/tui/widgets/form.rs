//! Labelled fields, switches and choices, one under another.

use std::cell::Cell;

use ratatui::layout::Rect;

use super::TextField;
use crate::text;
use crate::tui::{Action, Canvas, Input, Offer, Rich, Tone, offer, take_rows};

enum Control {
    Text(TextField),
    Choice { options: Vec<String>, chosen: usize },
    Switch(bool),
}

pub struct FormRow {
    label: String,
    help: String,
    control: Control,
}

impl FormRow {
    pub fn text(label: impl Into<String>, field: TextField) -> Self {
        Self { label: label.into(), help: String::new(), control: Control::Text(field) }
    }

    pub fn choice(label: impl Into<String>, options: Vec<String>, chosen: usize) -> Self {
        Self { label: label.into(), help: String::new(), control: Control::Choice { options, chosen } }
    }

    pub fn switch(label: impl Into<String>, is_on: bool) -> Self {
        Self { label: label.into(), help: String::new(), control: Control::Switch(is_on) }
    }

    /// A sentence for [`Form::help`].
    #[must_use]
    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: help.into(), ..self }
    }
}

/// Rows are found by their labels.
#[derive(Default)]
pub struct Form {
    pub rows: Vec<FormRow>,
    pub focus: usize,
    /// Where the rows were drawn, and which came first.
    drawn: Cell<(Rect, usize)>,
}

impl Form {
    pub fn new(rows: Vec<FormRow>) -> Self {
        Self { rows, ..Self::default() }
    }

    fn control(&self, label: &str) -> Option<&Control> {
        self.rows.iter().find(|row| row.label == label).map(|row| &row.control)
    }

    /// What was typed or chosen; empty if there is no such row.
    pub fn text(&self, label: &str) -> &str {
        match self.control(label) {
            Some(Control::Text(field)) => field.value(),
            Some(Control::Choice { options, chosen }) => options.get(*chosen).map_or("", String::as_str),
            _ => "",
        }
    }

    pub fn is_on(&self, label: &str) -> bool {
        matches!(self.control(label), Some(Control::Switch(true)))
    }

    /// The focused row's help.
    pub fn help(&self) -> &str {
        self.rows.get(self.focus).map_or("", |row| &row.help)
    }

    pub fn offers(&self) -> Vec<Offer> {
        let mut offers = vec![offer(Action::NextPane, "next field"), Action::PreviousPane.into()];
        if self.rows.get(self.focus).is_some_and(|row| !matches!(row.control, Control::Text(_))) {
            offers.push(offer(Action::Mark, "change"));
        }
        offers
    }

    /// A click moves to a row, and a second changes its switch or choice.
    pub fn input(&mut self, input: &Input) -> bool {
        if let Input::Click(position) = input {
            let (area, first) = self.drawn.get();
            let row = first + usize::from(position.y.saturating_sub(area.y));
            let is_on_row = area.contains(*position) && row < self.rows.len();
            if is_on_row && std::mem::replace(&mut self.focus, row) == row {
                self.act(Action::Mark);
            }
            return is_on_row;
        }
        match self.rows.get_mut(self.focus).map(|row| &mut row.control) {
            Some(Control::Text(field)) => field.input(input),
            _ => false,
        }
    }

    pub fn act(&mut self, action: Action) -> bool {
        let count = self.rows.len();
        let Some(row) = self.rows.get_mut(self.focus) else { return false };
        let step = |position: usize, count: usize| match action {
            Action::PreviousPane | Action::Up | Action::Left => (position + count.max(1) - 1) % count.max(1),
            _ => (position + 1) % count.max(1),
        };
        match (action, &mut row.control) {
            (Action::NextPane | Action::Down | Action::PreviousPane | Action::Up, _) => {
                self.focus = step(self.focus, count)
            }
            (Action::Mark | Action::Left | Action::Right, Control::Switch(is_on)) => *is_on ^= true,
            (Action::Mark | Action::Left | Action::Right, Control::Choice { options, chosen }) => {
                *chosen = step(*chosen, options.len());
            }
            _ => return false,
        }
        true
    }

    /// Scrolls to keep the focused row in sight. Returns the area below the rows.
    pub fn draw(&self, mut area: Rect, is_focused: bool, canvas: &mut Canvas) -> Rect {
        let widest = self.rows.iter().map(|row| text::width(&row.label)).max().unwrap_or(0);
        let label_width = (widest.min(usize::from(area.width) / 3) + 4) as u16;
        let first = (self.focus + 1).saturating_sub(area.height.into());
        self.drawn.set((area, first));
        for (index, row) in self.rows.iter().enumerate().skip(first).take(area.height.into()) {
            let line = take_rows(&mut area, 1);
            let has_focus = is_focused && index == self.focus;
            let (marker, tone) = if has_focus { ("▶ ", Tone::Key) } else { ("  ", Tone::Dim) };
            canvas.line(
                Rect { width: (label_width - 2).min(line.width), ..line },
                &Rich::new(marker, tone).and(&row.label, tone),
            );
            let place = Rect { x: line.x + label_width, width: line.width.saturating_sub(label_width), ..line };
            match &row.control {
                Control::Text(field) => field.draw(place, has_focus, canvas),
                Control::Switch(is_on) => _ = canvas.text(place, if *is_on { "[x] yes" } else { "[ ] no" }, Tone::Text),
                Control::Choice { .. } => {
                    let chosen = Rich::new("‹ ", Tone::Dim).and(self.text(&row.label), Tone::Text).and(" ›", Tone::Dim);
                    canvas.line(place, &chosen);
                }
            }
        }
        area
    }
}
