//! A box for each status.

use ratatui::layout::{Constraint, Layout, Margin, Rect};
use strum::VariantArray;

use super::board::Board;
use crate::model::Status;
use crate::text::thousands;
use crate::triage::{Flag, Tiles};
use crate::tui::widgets::status_tiles;
use crate::tui::{Canvas, Rich, Tone, take_rows};

/// What a box needs for its title and a few words.
pub fn narrowest(status: Status) -> u16 {
    (Rich::status(status).width() as u16 + 6).max(15)
}

/// Draws at the top of `area`, on one line if boxes do not fit. Returns where each box is.
pub fn draw(board: &Board, focus: Option<Status>, area: &mut Rect, canvas: &mut Canvas) -> Vec<(Status, Rect)> {
    let Some(tiles) = board.tiles.get() else { return Vec::new() };
    let widths = Status::VARIANTS.iter().copied().map(narrowest);
    if area.height < 16 || area.width < widths.clone().sum() {
        let counts: Vec<_> = Status::VARIANTS.iter().map(|&status| (status, tiles.count(status))).collect();
        let row = take_rows(area, 1).inner(Margin::new(1, 0));
        let marker = focus.map(|status| Rich::new(format!("▶ {status}"), Tone::Key)).unwrap_or_default();
        let row = canvas.line_right(row, &marker);
        canvas.line(row, &status_tiles(&counts, row.width));
        return Vec::new();
    }
    let places = Layout::horizontal(widths.map(Constraint::Min)).split(take_rows(area, 4));
    for (&status, &place) in Status::VARIANTS.iter().zip(places.iter()) {
        let count = tiles.count(status);
        let has_focus = focus == Some(status);
        let mut inside = canvas.panel(place, &Rich::status(status), has_focus).inner(Margin::new(1, 0));
        let first = take_rows(&mut inside, 1);
        let rest = canvas.line_right(first, &Rich::new(percent(count, tiles.total()), Tone::Dim));
        let number = Rich::new(thousands(count), if count == 0 { Tone::Dim } else { Tone::Title });
        canvas.line(rest, &Rich::new(if has_focus { "▶ " } else { "" }, Tone::Key).then(number));
        let fits = |remark: &Rich| remark.width() <= inside.width.into();
        canvas.line(inside, &remarks(status, tiles, board).into_iter().find(fits).unwrap_or_default());
    }
    Status::VARIANTS.iter().copied().zip(places.iter().copied()).collect()
}

/// Never rounds some to none, or nearly all to all.
pub fn percent(part: usize, whole: usize) -> String {
    match (200 * part + whole).checked_div(2 * whole) {
        None => String::new(),
        Some(0) if part > 0 => "<1%".into(),
        Some(100) if part < whole => ">99%".into(),
        Some(percent) => format!("{percent}%"),
    }
}

/// What the count leaves unsaid, in ever shorter words.
fn remarks(status: Status, tiles: &Tiles, board: &Board) -> Vec<Rich> {
    let say = |count: usize, wordings: &[&str], tone| -> Vec<Rich> {
        wordings
            .iter()
            .filter(|_| count > 0)
            .map(|words| Rich::new(words.replace('#', &thousands(count)), tone))
            .collect()
    };
    let broken = board.count_troubled(|node| node.status == status);
    match status {
        Status::Failed => {
            let in_noop = board.count_troubled(|node| node.status == status && node.flags.contains(&Flag::NoopFailed));
            say(in_noop, &["# in noop runs", "# in noop"], Tone::Dim)
        }
        Status::Unreported if tiles.never_reported > 0 => {
            let both = format!("{} silent, # never", thousands(tiles.gone_silent()));
            say(tiles.never_reported, &[&both, &both.replace(", ", " "), "# never ran", "# never"], Tone::Dim)
        }
        Status::Unreported => say(tiles.gone_silent(), &["all gone silent", "gone silent"], Tone::Dim),
        _ => say(broken, &["⚠ # had errors", "⚠ # errors", "⚠ #"], Tone::Warning),
    }
}
