//! Lays out and draws the visible part of a table. The cost depends on the terminal's size, not on the rows.

use ratatui::layout::{Margin, Position, Rect};

use super::TableView;
use super::choice::MarkCounts;
use crate::text;
use crate::tui::{Canvas, Rich, Tone, take_last_rows, take_rows};
use crate::views::display::{Cell, ColumnWidth};

const GAP: usize = 2;
/// For the cursor and the mark.
const MARGIN: u16 = 3;
const WIDEST_CELL: usize = 200;
const BAR_WIDTH: usize = 16;
const WIDEST_TITLE: usize = 36;
/// Columns scroll sideways before any gets narrower than this.
const CRAMPED: usize = 18;
const ROWS_SAMPLED: usize = 64;

#[derive(Default)]
pub(super) struct Viewport {
    body: Rect,
    first_line: usize,
    /// How many columns after the first are scrolled out of sight.
    scrolled: usize,
    has_more_columns: bool,
    /// These only grow while the user scrolls or filters, so columns do not jump about.
    widths: Vec<usize>,
}

impl Viewport {
    pub fn page(&self) -> usize {
        self.body.height.saturating_sub(1).into()
    }

    pub fn line_at(&self, position: Position) -> Option<usize> {
        self.body.contains(position).then(|| self.first_line + usize::from(position.y - self.body.y))
    }

    pub fn scroll_sideways(&mut self, is_rightwards: bool) {
        self.scrolled = match is_rightwards {
            true => self.scrolled + usize::from(self.has_more_columns),
            false => self.scrolled.saturating_sub(1),
        };
    }

    pub fn forget_widths(&mut self) {
        self.widths = Vec::new();
        self.scrolled = 0;
    }

    /// For new rows. Further down a list, the widths stay as the rows above have made them.
    pub fn measure_again(&mut self) {
        if self.first_line == 0 {
            self.widths.clear();
        }
    }

    fn follow(&mut self, cursor: usize, count: usize) {
        let height = usize::from(self.body.height).max(1);
        self.first_line =
            self.first_line.min(count.saturating_sub(height)).clamp((cursor + 1).saturating_sub(height), cursor);
    }
}

struct Placed {
    column: usize,
    room: ColumnWidth,
    width: usize,
}

/// The width of the columns if none is wider than `most` allows.
fn needed(placed: &[Placed], most: impl Fn(&Placed) -> usize) -> usize {
    placed.iter().map(|place| place.width.min(most(place)) + GAP).sum::<usize>().saturating_sub(GAP)
}

/// Fits columns to `available` cells. Also says whether some had to be left off the right. The `sorted` one stays.
fn fit_columns(mut placed: Vec<Placed>, available: usize, sorted: Option<usize>) -> (Vec<Placed>, bool) {
    // The first growing column is what the row is about, so it gets twice the room of any other.
    let main = placed.iter().find(|place| place.room == ColumnWidth::Grow).map(|place| place.column);
    let weight = |place: &Placed| if Some(place.column) == main { 2 } else { 1 };
    let roomy =
        |place: &Placed| if place.room == ColumnWidth::Grow { weight(place) * available / 4 } else { usize::MAX };
    let may_go = |place: &Placed| Some(place.column) != sorted;
    while needed(&placed, roomy) > available
        && let Some(optional) = placed.iter().rposition(|place| place.room == ColumnWidth::Optional && may_go(place))
    {
        placed.remove(optional);
    }
    let count = placed.len();
    let cramped = |place: &Placed| {
        if place.room == ColumnWidth::Grow { CRAMPED } else { (available / 3).clamp(CRAMPED, 2 * CRAMPED) }
    };
    while needed(&placed, cramped) > available
        && let Some(last) = (2..placed.len()).rfind(|&at| may_go(&placed[at]))
    {
        placed.remove(last);
    }
    for _ in available..needed(&placed, |_| usize::MAX) {
        let can_give = |place: &&mut Placed| {
            (place.room == ColumnWidth::Grow && place.width > CRAMPED, place.width / weight(place))
        };
        if let Some(place) = placed.iter_mut().max_by_key(can_give) {
            place.width = place.width.saturating_sub(1);
        }
    }
    // Spare room goes only to the last column: a gulf in the middle of a row is hard to read across.
    let spare = available.saturating_sub(needed(&placed, |_| usize::MAX));
    if let Some(last) = placed.last_mut().filter(|last| last.room == ColumnWidth::Grow) {
        last.width += spare;
    }
    let has_more = placed.len() < count;
    (placed, has_more)
}

impl<T: Send + Sync + 'static> TableView<T> {
    pub fn draw(&mut self, area: Rect, canvas: &mut Canvas) {
        self.draw_pane(area, true, canvas);
    }

    /// As [`draw`](Self::draw), for one pane of several: the cursor's row is lit only in the focused one.
    pub fn draw_pane(&mut self, mut area: Rect, is_focused: bool, canvas: &mut Canvas) {
        if self.wanted.is_ready() {
            self.catch_up();
        }
        let current = self.current.clone();
        let rows = &current.sorted.rows;
        let count = current.shown().len();
        let has_header = !rows.is_empty() && current.sorted.columns.iter().any(|column| !column.title.is_empty());
        let status = match current.is_ranked || self.wanted.is_ranked {
            true => take_rows(&mut area, 1),
            false => {
                let overflows = count + usize::from(has_header) > area.height.into() && area.height > 4;
                take_last_rows(&mut area, u16::from(self.search.is_shown() || self.has_marks() || overflows))
            }
        };
        let header = take_rows(&mut area, has_header.into());
        self.viewport.body = area;
        self.viewport.follow(self.cursor, count);
        let placed = self.place_columns(area.width.saturating_sub(MARGIN + 1).into(), canvas);
        self.draw_header(header, &placed, canvas);
        for (line, &index) in current.shown().iter().enumerate().skip(self.viewport.first_line).take(area.height.into())
        {
            let row = take_rows(&mut area, 1);
            self.draw_row(row, &rows[index], &placed, canvas);
            if line == self.cursor {
                canvas.text(
                    Rect { width: row.width.min(1), ..row },
                    "▶",
                    if is_focused { Tone::Key } else { Tone::Dim },
                );
                if is_focused {
                    self.light_row(row, &rows[index], &placed, canvas);
                }
            }
        }
        if count == 0 && std::sync::Arc::ptr_eq(&self.current, &self.wanted) {
            canvas.notice(area, if rows.is_empty() { &self.empty } else { "Nothing matches the filter." });
        }
        self.draw_status(status, canvas);
    }

    fn place_columns(&mut self, available: usize, canvas: &Canvas) -> Vec<Placed> {
        let sorted = &self.current.sorted;
        let viewport = &mut self.viewport;
        let sample_size = if viewport.widths.is_empty() { ROWS_SAMPLED } else { 0 };
        let sample = sorted.rows.iter().step_by(sorted.rows.len() / ROWS_SAMPLED + 1).take(sample_size);
        let visible = self.current.shown().iter().skip(viewport.first_line).take(viewport.body.height.into());
        viewport.widths.resize(sorted.columns.len(), 0);
        let columns = || sorted.columns.iter().enumerate().filter(|(_, column)| column.room != ColumnWidth::Hidden);
        for row in sample.chain(visible.map(|&index| &sorted.rows[index])) {
            for (index, column) in columns() {
                let width = match (column.cell)(row) {
                    Cell::Bar(..) => BAR_WIDTH,
                    cell => cell.shown(WIDEST_CELL, &canvas.clock).width(),
                };
                viewport.widths[index] = viewport.widths[index].max(width);
            }
        }
        let placed = columns().take(1).chain(columns().skip(1 + viewport.scrolled)).map(|(index, column)| {
            let arrow = usize::from(sorted.order.is_some_and(|order| order.column == index));
            let title = text::width(&text::fit(&column.title, WIDEST_TITLE)) + arrow;
            Placed { column: index, room: column.room, width: viewport.widths[index].max(title) }
        });
        let placed = placed.filter(|place| place.width > 0).collect();
        let (placed, has_more) = fit_columns(placed, available, sorted.order.map(|order| order.column));
        viewport.has_more_columns = has_more;
        placed
    }

    fn draw_header(&self, row: Rect, placed: &[Placed], canvas: &mut Canvas) {
        let sorted = &self.current.sorted;
        for (place, area) in cell_areas(row, placed) {
            let column = &sorted.columns[place.column];
            let title = match sorted.order.filter(|order| order.column == place.column) {
                Some(order) => {
                    Rich::new(column.title.to_uppercase() + if order.is_reversed { "▴" } else { "▾" }, Tone::Title)
                }
                None => Rich::new(column.title.to_uppercase(), Tone::Dim),
            };
            let is_numeric = sorted.rows.iter().take(ROWS_SAMPLED).any(|row| (column.cell)(row).is_number());
            _ = if is_numeric { canvas.line_right(area, &title) } else { canvas.line(area, &title) };
        }
        if self.viewport.has_more_columns {
            canvas.line_right(row, &Rich::new("›", Tone::Key));
        }
    }

    fn draw_row(&self, area: Rect, row: &T, placed: &[Placed], canvas: &mut Canvas) {
        if self.is_marked(row) {
            canvas.text(area, " ◆", Tone::Marked);
        }
        for (place, area) in cell_areas(area, placed) {
            self.draw_cell(area, row, place, canvas);
        }
    }

    fn draw_cell(&self, area: Rect, row: &T, place: &Placed, canvas: &mut Canvas) {
        let cell = (self.current.sorted.columns[place.column].cell)(row);
        let shown = cell.shown(area.width.into(), &canvas.clock);
        _ = if cell.is_number() { canvas.line_right(area, &shown) } else { canvas.line(area, &shown) };
    }

    /// The light skips a bar, which reversed colours would hide.
    fn light_row(&self, area: Rect, row: &T, placed: &[Placed], canvas: &mut Canvas) {
        let is_bar = |place: &Placed| matches!((self.current.sorted.columns[place.column].cell)(row), Cell::Bar(..));
        canvas.tint(area, Tone::Selected);
        for (place, bar) in cell_areas(area, placed).filter(|(place, _)| is_bar(place)) {
            canvas.clear(bar);
            self.draw_cell(bar, row, place, canvas);
        }
    }

    fn draw_status(&self, row: Rect, canvas: &mut Canvas) {
        let summary = Rich::join(self.mark_summary().into_iter().chain([self.position()]), "  ");
        let rest = canvas.line_right(row.inner(Margin::new(1, 0)), &summary);
        self.search.draw(rest, canvas);
    }

    fn mark_summary(&self) -> Option<Rich> {
        if !self.has_marks() {
            return None;
        }
        let MarkCounts { shown, hidden, gone } = self.mark_counts;
        let mut summary = format!("◆ {} marked", text::thousands(shown + hidden + gone));
        for (count, state) in [(hidden, "hidden"), (gone, "gone")] {
            if count > 0 {
                summary += &format!(", {} {state}", text::thousands(count));
            }
        }
        Some(Rich::new(summary, Tone::Marked))
    }

    /// The cursor's line, or with a filter how many rows it shows.
    fn position(&self) -> Rich {
        let shown = self.current.shown().len();
        if self.current.filter.is_empty() {
            let line = (self.cursor + 1).min(shown);
            return Rich::new(format!("{}/{}", text::thousands(line), text::thousands(shown)), Tone::Dim);
        }
        let matches =
            format!("{} of {} match", text::thousands(shown), text::thousands(self.current.sorted.rows.len()));
        // A picker takes one row, so there a loose match is no danger.
        if self.current.loose_words().is_empty() || self.current.is_ranked {
            Rich::new(matches, Tone::Dim)
        } else {
            Rich::new(format!("≈ {matches} loosely"), Tone::Warning)
        }
    }
}

fn cell_areas(row: Rect, placed: &[Placed]) -> impl Iterator<Item = (&Placed, Rect)> {
    placed.iter().scan(row.x.saturating_add(MARGIN), move |x, place| {
        let width = u16::try_from(place.width).unwrap_or(u16::MAX).min(row.right().saturating_sub(*x));
        let area = Rect { x: *x, width, ..row };
        *x = x.saturating_add(width + GAP as u16);
        Some((place, area))
    })
}
