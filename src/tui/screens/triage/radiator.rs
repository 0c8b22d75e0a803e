//! The fleet's state, to be read from across a room.

use ratatui::layout::{Constraint, Layout, Margin, Rect};
use strum::VariantArray;

use super::board::{Board, ShowsBoard};
use super::tiles::{self, percent};
use super::{cause, chart};
use crate::model::{self, Status};
use crate::pql::Scope;
use crate::text::{count_of, thousands};
use crate::triage::{Cause, Tiles};
use crate::tui::{Action, BoxedScreen, Canvas, Cx, Layer, Load, LoadState, Offer, Rich, Screen, Tone, take_rows};
use crate::views::View;
use crate::views::failures::headline;

/// Five rows of three dots each, from the top.
const DIGITS: [[u8; 5]; 10] = [
    [7, 5, 5, 5, 7],
    [2, 6, 2, 2, 7],
    [7, 1, 7, 4, 7],
    [7, 1, 3, 1, 7],
    [5, 5, 7, 1, 1],
    [7, 4, 7, 1, 7],
    [7, 4, 7, 5, 7],
    [7, 1, 1, 1, 1],
    [7, 5, 7, 5, 7],
    [7, 5, 7, 1, 7],
];

#[derive(Default)]
struct Radiator {
    board: Board,
    /// The header is hidden, and a wall must still say what it shows.
    subject: String,
}

pub fn page() -> BoxedScreen {
    Radiator::default().boxed()
}

impl ShowsBoard for Radiator {
    fn board(&mut self) -> &mut Board {
        &mut self.board
    }
}

/// A dot is `scale` cells wide and half as high, so that it looks square.
fn large(number: usize, scale: usize) -> Vec<String> {
    let digits: Vec<[u8; 5]> = number.to_string().bytes().map(|digit| DIGITS[usize::from(digit - b'0')]).collect();
    let row = |row: usize| {
        let cell = |digit: &[u8; 5], x: usize| {
            let is_set =
                |y: usize| x / scale < 3 && digit.get(y / scale).is_some_and(|dots| dots & (4 >> (x / scale)) > 0);
            [[' ', '▄'], ['▀', '█']][usize::from(is_set(2 * row))][usize::from(is_set(2 * row + 1))]
        };
        let cells = digits.iter().flat_map(|digit| (0..4 * scale).map(move |x| cell(digit, x)));
        // No gap follows the last digit.
        cells.take((4 * digits.len() - 1) * scale).collect()
    };
    (0..(5 * scale).div_ceil(2)).map(row).collect()
}

/// Gives `None` if large digits do not fit.
fn draw_counts(tiles: &Tiles, area: &mut Rect, canvas: &mut Canvas) -> Option<()> {
    let digits = |status: &Status| tiles.count(*status).to_string().len();
    let width = |status: &Status, scale: usize| (digits(status) * 4 * scale + 1).max(tiles::narrowest(*status).into());
    let fits = |&scale: &usize| {
        Status::VARIANTS.iter().map(|status| width(status, scale)).sum::<usize>() <= area.width.into()
            && 5 * scale <= usize::from(area.height) / 2
    };
    let scale = (1..=4).rev().find(fits)?;
    let widths = Status::VARIANTS.iter().map(|status| Constraint::Min(width(status, scale) as u16));
    let places = Layout::horizontal(widths).split(take_rows(area, (5 * scale).div_ceil(2) as u16 + 3));
    for (&status, &place) in Status::VARIANTS.iter().zip(places.iter()) {
        let count = tiles.count(status);
        let tone = if count == 0 { Tone::Dim } else { Tone::of_status(status).1 };
        let mut inside = canvas.panel(place, &Rich::status(status), false);
        let lines = large(count, scale).into_iter().map(|line| Rich::new(line, tone));
        for line in lines.chain([Rich::new(percent(count, tiles.total()), Tone::Dim)]) {
            let row = take_rows(&mut inside, 1);
            let indent = row.width.saturating_sub(line.width() as u16) / 2;
            canvas.line(Rect { x: row.x + indent, width: row.width - indent, ..row }, &line);
        }
    }
    Some(())
}

impl Radiator {
    fn causes(&self) -> &[Cause] {
        self.board.causes.get().map_or(&[], Vec::as_slice)
    }

    fn draw_causes(&self, area: Rect, canvas: &mut Canvas) {
        let area = canvas.rule(area, &Rich::new("Failures by cause", Tone::Title));
        let Some(area) = self.board.causes.draw(area, canvas) else { return };
        let mut area = area.inner(Margin::new(2, 0));
        if self.causes().is_empty() && self.board.has_read_all_logs() {
            canvas.text(area, "✓ None", Tone::Good);
        }
        for one in self.causes().iter().take(area.height.into()) {
            let count = Rich::new(format!("{:>7}  ", thousands(one.nodes.len())), Tone::Failed);
            canvas.line(take_rows(&mut area, 1), &count.then(headline(one)));
        }
    }
}

impl Screen for Radiator {
    fn title(&self) -> String {
        "Radiator".into()
    }

    fn layer(&self) -> Layer {
        Layer::FullScreen
    }

    fn load(&mut self, why: Load, cx: &mut Cx<Self>) {
        let context = cx.session.context().name.iter().map(|name| format!("{name} · "));
        self.subject = context.chain([cx.scope().to_string()]).collect();
        self.board.load(why, cx);
    }

    fn offers(&self) -> Vec<Offer> {
        [Action::Range, Action::Narrow, Action::Run, Action::Export].map(Offer::from).into()
    }

    fn act(&mut self, action: Action, cx: &mut Cx<Self>) {
        if action == Action::Range {
            self.board.switch_period(cx);
        }
    }

    fn draw(&mut self, mut area: Rect, canvas: &mut Canvas) {
        let row = take_rows(&mut area, 1).inner(Margin::new(1, 0));
        // There is no footer to say it.
        let way_out = Rich::from(" ").and(canvas.keymap.hint(Action::Back), Tone::Key).and(" back", Tone::Dim);
        let row = canvas.line_right(row, &way_out);
        let state = self.board.tiles.get().zip(self.board.tiles.freshness()).map(|(tiles, freshness)| {
            format!("{} · as of {}", count_of(tiles.total(), "node"), canvas.clock.full(freshness.loaded))
        });
        let row = canvas.line_right(row, &Rich::new(state.unwrap_or_default(), Tone::Dim));
        canvas.text(row, &self.subject, Tone::Title);
        let Some((mut area, tiles)) = self.board.tiles.draw(area, canvas).zip(self.board.tiles.get()) else { return };
        if draw_counts(tiles, &mut area, canvas).is_none() {
            tiles::draw(&self.board, None, &mut area, canvas);
        }
        if let Some(runs) = self.board.chart.get().filter(|_| area.height >= 2 * chart::FEWEST_ROWS) {
            let rows = (area.height / 2).min(14) + 1;
            let title = Rich::new(format!("Runs by {}", self.board.period), Tone::Title);
            chart::draw(runs, canvas.rule(take_rows(&mut area, rows), &title), canvas);
        }
        self.draw_causes(area, canvas);
    }

    /// There is no cursor, so these are the nodes of every cause.
    fn nodes(&mut self, scope: &Scope) -> Option<Scope> {
        Some(scope.clone().and(cause::nodes_of(&self.causes().iter().collect::<Vec<_>>())?))
    }

    fn export(&mut self) -> Option<model::Table> {
        Some(cause::CAUSES.export(&Vec::from_iter(self.causes())))
    }

    fn load_state(&self) -> LoadState {
        self.board.load_state()
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn digits_are_drawn_in_half_blocks() {
        assert_eq!(super::large(40, 1), ["█ █ █▀█", "▀▀█ █ █", "  ▀ ▀▀▀"]);
    }
}
