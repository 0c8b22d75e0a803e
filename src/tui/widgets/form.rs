//! Labelled fields, switches and choices, one under another.
//!
//! Adding a row gives back a typed handle, which is the only way to read that row. A label is only ever shown.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use ratatui::layout::Rect;

use super::TextField;
use crate::problem::{Problem, Result};
use crate::text;
use crate::tui::{Action, Canvas, Input, Offer, Rich, Tone, offer, take_rows};

#[derive(Default)]
pub struct Form {
    rows: Vec<Row>,
    focus: usize,
    /// Where the rows were drawn, and which came first.
    drawn: Cell<(Rect, usize)>,
}

struct Row {
    label: String,
    help: String,
    control: Control,
}

enum Control {
    Text(Rc<RefCell<TextField>>),
    Choice { names: Vec<String>, chosen: Rc<Cell<usize>> },
    Switch(Rc<Cell<bool>>),
}

/// A row's place in its form.
#[derive(Clone, Copy)]
pub struct RowId(usize);

pub struct TextInput {
    pub row: RowId,
    label: String,
    field: Rc<RefCell<TextField>>,
}

pub struct SwitchInput(Rc<Cell<bool>>);

pub struct ChoiceInput<T> {
    pub row: RowId,
    values: Vec<T>,
    chosen: Rc<Cell<usize>>,
}

impl TextInput {
    /// Exactly what was typed.
    pub fn value(&self) -> String {
        self.field.borrow().value().into()
    }

    /// Without the spaces around it, or `None` if that leaves nothing.
    pub fn filled(&self) -> Option<String> {
        Some(self.value().trim().to_owned()).filter(|text| !text.is_empty())
    }

    pub fn required(&self) -> Result<String> {
        self.filled().ok_or_else(|| Problem::usage(format!("fill in `{}` first", self.label)))
    }

    pub fn parsed<T>(&self, parse: impl FnOnce(&str) -> Result<T, String>) -> Result<Option<T>> {
        self.filled().as_deref().map(parse).transpose().map_err(|why| Problem::usage(why).within(&self.label))
    }

    pub fn set(&self, value: impl Into<String>) {
        self.field.borrow_mut().set(value);
    }
}

impl SwitchInput {
    pub fn is_on(&self) -> bool {
        self.0.get()
    }

    pub fn turn_on(&self) {
        self.0.set(true);
    }
}

impl<T> ChoiceInput<T> {
    pub fn value(&self) -> &T {
        &self.values[self.chosen.get()]
    }
}

impl Form {
    /// In each of these, `help` is what [`Form::help`] gives while the row has the focus.
    pub fn text(&mut self, label: &str, field: TextField, help: &str) -> TextInput {
        let field = Rc::new(RefCell::new(field));
        let row = self.add(label, help, Control::Text(field.clone()));
        TextInput { row, label: label.into(), field }
    }

    pub fn switch(&mut self, label: &str, is_on: bool, help: &str) -> SwitchInput {
        let state = Rc::new(Cell::new(is_on));
        self.add(label, help, Control::Switch(state.clone()));
        SwitchInput(state)
    }

    /// `options` are names with their values, and are never empty. If `start` is not among them, the first is chosen.
    pub fn choice<T: PartialEq>(
        &mut self,
        label: &str,
        options: impl IntoIterator<Item = (impl Into<String>, T)>,
        start: &T,
        help: &str,
    ) -> ChoiceInput<T> {
        let (names, values): (Vec<String>, Vec<T>) =
            options.into_iter().map(|(name, value)| (name.into(), value)).unzip();
        let chosen = Rc::new(Cell::new(values.iter().position(|value| value == start).unwrap_or(0)));
        let row = self.add(label, help, Control::Choice { names, chosen: chosen.clone() });
        ChoiceInput { row, values, chosen }
    }

    fn add(&mut self, label: &str, help: &str, control: Control) -> RowId {
        self.rows.push(Row { label: label.into(), help: help.into(), control });
        RowId(self.rows.len() - 1)
    }

    pub fn row_count(&self) -> usize {
        self.rows.len()
    }

    pub fn focus_on(&mut self, RowId(row): RowId) {
        self.focus = row;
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
        match self.rows.get(self.focus).map(|row| &row.control) {
            Some(Control::Text(field)) => field.borrow_mut().input(input),
            _ => false,
        }
    }

    pub fn act(&mut self, action: Action) -> bool {
        let Some(row) = self.rows.get(self.focus) else { return false };
        let step = |position: usize, count: usize| match action {
            Action::PreviousPane | Action::Up | Action::Left => (position + count - 1) % count,
            _ => (position + 1) % count,
        };
        match (action, &row.control) {
            (Action::NextPane | Action::Down | Action::PreviousPane | Action::Up, _) => {
                self.focus = step(self.focus, self.rows.len());
            }
            (Action::Mark | Action::Left | Action::Right, Control::Switch(is_on)) => is_on.set(!is_on.get()),
            (Action::Mark | Action::Left | Action::Right, Control::Choice { names, chosen }) => {
                chosen.set(step(chosen.get(), names.len()));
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
            let label_place = Rect { width: (label_width - 2).min(line.width), ..line };
            canvas.line(label_place, &Rich::new(marker, tone).and(&row.label, tone));
            let place = Rect { x: line.x + label_width, width: line.width.saturating_sub(label_width), ..line };
            row.control.draw(place, has_focus, canvas);
        }
        area
    }
}

impl Control {
    fn draw(&self, area: Rect, has_focus: bool, canvas: &mut Canvas) {
        match self {
            Self::Text(field) => field.borrow().draw(area, has_focus, canvas),
            Self::Switch(is_on) => {
                canvas.text(area, if is_on.get() { "[x] yes" } else { "[ ] no" }, Tone::Text);
            }
            Self::Choice { names, chosen } => {
                let name = Rich::new("‹ ", Tone::Dim).and(&names[chosen.get()], Tone::Text).and(" ›", Tone::Dim);
                canvas.line(area, &name);
            }
        }
    }
}
