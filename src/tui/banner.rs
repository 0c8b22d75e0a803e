//! The line that says what a snapshot holds, so that it cannot pass for the whole fleet or its whole history.

use ratatui::layout::{Margin, Rect};

use super::cx::UiCommand;
use super::{Canvas, Cx, QueryContext, Rich, Screen, SharedState, Tone, take_rows};
use crate::problem::UserOption;
use crate::source::Origin;
use crate::source::snapshot::HistoryDepth;
use crate::text;

/// Keeps the banner to two lines of 80 columns. The health screen has the scope whole.
const WIDEST_SCOPE: usize = 60;

pub fn load_history<S: Screen>(cx: &mut Cx<S>) {
    let find = async |context: QueryContext| HistoryDepth::of(&*context.source).await;
    cx.query("history", find, |_, history, cx| cx.commands.extend(history.map(UiCommand::History)));
}

pub fn draw(body: &mut Rect, shared: &SharedState, canvas: &mut Canvas) {
    let Some(origin) = shared.source.as_ref().map(|source| source.origin()) else { return };
    let Origin::Snapshot { taken, source, .. } = &origin else { return };
    let clock = &canvas.clock;
    let part = origin.part().map(|scope| format!("; only {}", text::fit(scope, WIDEST_SCOPE)));
    let history = shared.history.map(|history| match history {
        HistoryDepth::LatestOnly => format!("; only latest reports ({} saves more)", UserOption::Since),
        HistoryDepth::Since(start) => {
            format!("; reports since {} ({} saves more)", clock.short(start), UserOption::Since)
        }
    });
    let limits: String = part.into_iter().chain(history).collect();
    let times = [
        format!("Snapshot of {}, from {source}", clock.full(*taken)),
        clock.format(*taken, "As of %Y-%m-%d %H:%M %Z"),
        clock.format(*taken, "As of %Y-%m-%d %H:%M"),
    ];
    let wordings = times.map(|time| Rich::new(time + &limits, Tone::Warning));
    let width = usize::from(body.width.saturating_sub(2));
    let banner = wordings.iter().find(|wording| wording.width() <= width).unwrap_or(&wordings[1]);
    for line in banner.wrap(width).iter().take(2) {
        canvas.line(take_rows(body, 1).inner(Margin::new(1, 0)), line);
    }
}
