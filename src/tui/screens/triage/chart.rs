//! Runs over time, in a band for each status. Each band has its own scale, or a few failures would vanish beside the
//! many unchanged runs.

use ratatui::layout::{Margin, Rect};

use crate::model::Status;
use crate::text::thousands;
use crate::triage::{Bar, Period, RunChart};
use crate::tui::{Canvas, Rich, Tone, take_last_rows, take_rows};

/// One for each status, and the axis.
pub const FEWEST_ROWS: u16 = 5;
pub const BANDS: [Status; 4] = [Status::Failed, Status::Noop, Status::Changed, Status::Unchanged];
const LABEL_WIDTH: u16 = 13;
const PEAK_WIDTH: u16 = 13;
const BLOCKS: [&str; 9] = [" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"];

/// Spare rows go to the failures.
pub fn draw(chart: &RunChart, area: Rect, canvas: &mut Canvas) {
    let mut area = area.inner(Margin::new(2, 0));
    let bars = chart.bars(&canvas.clock.zone);
    let room = usize::from(area.width.saturating_sub(LABEL_WIDTH + PEAK_WIDTH));
    if bars.is_empty() || room == 0 {
        return;
    }
    // Filling the width is worth the loss of the oldest few bars.
    let step = ((room + bars.len() / 3) / bars.len()).max(1);
    let bars = &bars[bars.len().saturating_sub(room / step)..];
    let plot = |row: Rect| Rect { x: row.x + LABEL_WIDTH, width: (step * bars.len()) as u16, ..row };
    let spare = area.height.saturating_sub(FEWEST_ROWS);
    axis(bars, chart.period, step, plot(take_last_rows(&mut area, 1)), canvas);
    for status in BANDS {
        let mut band = take_rows(&mut area, if status == Status::Failed { 1 + spare } else { 1 });
        let counts: Vec<usize> = bars.iter().map(|bar| bar.count(status)).collect();
        let peak = counts.iter().copied().max().unwrap_or(0);
        let rows = usize::from(band.height);
        for level in 0..rows {
            let row = take_last_rows(&mut band, 1);
            let column = |&count: &usize| match (count * rows * 8).div_ceil(peak.max(1)).saturating_sub(level * 8) {
                0 if level == 0 => Rich::new(format!("{:step$}", "·"), Tone::Border),
                eighths => {
                    // A full block would touch the band above.
                    let block = BLOCKS[eighths.min(if level + 1 == rows { 7 } else { 8 })];
                    Rich::new(format!("{:step$}", block.repeat(step.max(2) - 1)), Tone::of_status(status).1)
                }
            };
            canvas.line(plot(row), &Rich::join(counts.iter().map(column), ""));
            if level == 0 {
                canvas.line(row, &Rich::status(status));
                canvas.line_right(row, &Rich::new(format!("peak {}", thousands(peak)), Tone::Dim));
            }
        }
    }
}

/// Labels are counted back from the newest bar, which always has one.
fn axis(bars: &[Bar], period: Period, step: usize, row: Rect, canvas: &mut Canvas) {
    let pattern = if period == Period::Hour { "%H:%M" } else { "%b %d" };
    for (index, bar) in bars.iter().enumerate().rev().step_by(9_usize.div_ceil(step)) {
        let label = canvas.clock.format(bar.start, pattern);
        canvas.text(Rect { x: row.x + (index * step) as u16, width: label.len() as u16, ..row }, &label, Tone::Dim);
    }
}
