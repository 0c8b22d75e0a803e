//! From the top: the editor, a remark on its text, and the answer, with the choices floating over it.

use ratatui::layout::{Margin, Rect};

use super::Workbench;
use super::library::EXAMPLES;
use crate::tui::screens::query::editor::coloured;
use crate::tui::{Action, Canvas, Rich, Tone, take_rows};

const MENU_ROWS: usize = 9;

impl Workbench {
    pub(super) fn draw_all(&mut self, mut area: Rect, canvas: &mut Canvas) {
        let lines = self.editor.height(area.width.saturating_sub(4)).min((area.height / 3).max(1));
        self.editor_area = take_rows(&mut area, lines + 2);
        let inside =
            canvas.panel(self.editor_area, &Rich::new("PQL", Tone::Title), self.is_editing).inner(Margin::new(1, 0));
        let word_column = self.editor.draw(inside, self.is_editing, canvas);
        if self.editor.text().is_empty() {
            canvas.text(inside, "entity[fields] { filter }", Tone::Dim);
        }
        if let Some(remark) = self.editor.remark() {
            let lines = remark.wrap(area.width.saturating_sub(2).into());
            canvas.lines(take_rows(&mut area, lines.len().min(3) as u16).inner(Margin::new(1, 0)), &lines);
        }
        self.draw_answer(area, canvas);
        if self.is_editing && self.editor.has_menu() {
            let width = self.editor.menu.width(MENU_ROWS).saturating_add(2).min(area.width);
            let height = (self.editor.menu.len().min(MENU_ROWS) as u16 + 2).min(area.height);
            let place = Rect { x: word_column.saturating_sub(3).min(area.right() - width), width, height, ..area };
            canvas.clear(place);
            self.editor.menu.draw(canvas.panel(place, &Rich::default(), false), canvas);
        }
    }

    fn draw_answer(&mut self, area: Rect, canvas: &mut Canvas) {
        let is_running = self.is_running();
        let Some((_, loadable)) = &mut self.asked else {
            if !self.editor.has_menu() {
                draw_examples(area.inner(Margin::new(2, 1)), canvas);
            }
            return;
        };
        if is_running {
            return canvas.notice(area, &format!("{} Running…", canvas.spinner()));
        }
        let Some((area, answer)) = loadable.draw(area, canvas).zip(loadable.get_mut()) else { return };
        let summary = answer.summary().and(if self.is_scoped { ", within the scope" } else { "" }, Tone::Dim);
        answer.draw(canvas.rule(area, &summary), !self.is_editing, canvas);
    }
}

fn draw_examples(area: Rect, canvas: &mut Canvas) {
    let key = |action| canvas.keymap.hint(action);
    let hints = Rich::new(key(Action::Complete), Tone::Key)
        .and(" completes entities, fields, fact paths and values. ", Tone::Dim)
        .and(key(Action::Saved), Tone::Key)
        .and(" opens your saved queries, and these:", Tone::Dim);
    let examples =
        EXAMPLES.iter().flat_map(|(name, query)| [Rich::new(*name, Tone::Dim), Rich::from("  ").then(coloured(query))]);
    canvas.lines(area, &[hints, Rich::default()].into_iter().chain(examples).collect::<Vec<_>>());
}
