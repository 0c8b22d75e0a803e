//! A proposal's summary, as rows.

use ratatui::layout::Rect;

use crate::launch::{Proposal, SummaryLine, Topic};
use crate::text;
use crate::tui::{Canvas, Rich, Tone, take_rows};

const LABEL_WIDTH: u16 = 10;
const LONGEST_LINE: usize = 20_000;

/// The whole summary, in rows of at most `width` cells. The names come last, since they may be too many to show.
pub fn whole(proposal: &Proposal, width: u16) -> Vec<Rich> {
    let mut lines: Vec<&SummaryLine> = proposal.summary().iter().collect();
    lines.sort_by_key(|line| line.topic == Topic::On);
    lines.into_iter().flat_map(|line| rows(line, LONGEST_LINE, width)).collect()
}

pub fn job(proposal: &Proposal, width: u16) -> Vec<Rich> {
    let job = proposal.summary().iter().filter(|line| matches!(line.topic, Topic::Run | Topic::Resume));
    job.flat_map(|line| rows(line, usize::from(width.saturating_sub(LABEL_WIDTH)) * 2, width)).collect()
}

/// What the form does not show already, led by the first of the names.
pub fn brief(proposal: &Proposal, width: u16) -> Vec<Rich> {
    let is_news = |line: &&SummaryLine| {
        matches!(line.topic, Topic::On | Topic::LeftOut | Topic::Groups | Topic::Login | Topic::Warning)
    };
    let mut lines: Vec<&SummaryLine> = proposal.summary().iter().filter(is_news).collect();
    lines.sort_by_key(|line| line.topic != Topic::On);
    let names_width = usize::from(width.saturating_sub(LABEL_WIDTH)) * 3 / 2;
    let longest = |line: &SummaryLine| if line.topic == Topic::On { names_width } else { LONGEST_LINE };
    lines.into_iter().flat_map(|line| rows(line, longest(line), width)).collect()
}

fn rows(line: &SummaryLine, longest: usize, width: u16) -> Vec<Rich> {
    let shown = text::fit(&line.text, longest);
    let text = match (line.topic, shown.split_once(": ")) {
        (Topic::On, Some((count, names))) => Rich::new(format!("{count}  "), Tone::Key).and(names, Tone::Text),
        (Topic::Run | Topic::Resume, _) => Rich::new(shown, Tone::Title),
        _ => Rich::new(shown, if line.is_risky { Tone::Warning } else { Tone::Text }),
    };
    let mut label = if line.topic == Topic::Warning { "⚠ note".into() } else { line.topic.to_string() };
    let labelled =
        |row| Rich::new(format!("{:<1$}", std::mem::take(&mut label), LABEL_WIDTH.into()), Tone::Dim).then(row);
    text.wrap(width.saturating_sub(LABEL_WIDTH).into()).into_iter().map(labelled).collect()
}

/// Draws rows from `first`, and says how many more there are if they do not fit.
pub fn draw_rows(mut area: Rect, rows: &[Rich], first: usize, canvas: &mut Canvas) {
    let rows = rows.get(first..).unwrap_or_default();
    let height = usize::from(area.height);
    let shown = if rows.len() > height { height.saturating_sub(1) } else { rows.len() };
    for row in &rows[..shown] {
        canvas.line(take_rows(&mut area, 1), row);
    }
    if shown < rows.len() {
        let more = format!("{:1$}… {2} more ↓", "", LABEL_WIDTH.into(), text::count_of(rows.len() - shown, "line"));
        canvas.text(area, &more, Tone::Dim);
    }
}
