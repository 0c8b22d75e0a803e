//! What is about to run, in words.

use ratatui::layout::Rect;

use crate::launch::{LoginLine, Proposal};
use crate::text;
use crate::tui::{Canvas, Rich, Tone, take_rows};

const LABEL_WIDTH: u16 = 10;

/// A proposal, with the parts that are costly to describe worked out once.
pub struct Summary {
    pub proposal: Proposal,
    /// `None` until OpenSSH has been asked.
    pub logins: Option<Vec<LoginLine>>,
    folded: String,
}

struct Entry {
    label: String,
    text: Rich,
}

impl Summary {
    pub fn new(proposal: Proposal) -> Self {
        Self { folded: proposal.folded_targets(), proposal, logins: None }
    }

    pub fn count(&self) -> usize {
        self.proposal.job.targets.len()
    }

    /// Rows of at most `width` cells. Warnings come before the names, which may be too many to show.
    pub fn rows(&self, is_whole: bool, width: u16) -> Vec<Rich> {
        let room = usize::from(width.saturating_sub(LABEL_WIDTH));
        let indented = |entry: Entry| {
            let labels = std::iter::once(entry.label).chain(std::iter::repeat(String::new()));
            let row = |(label, row)| Rich::new(format!("{label:<0$}", LABEL_WIDTH.into()), Tone::Dim).then(row);
            labels.zip(entry.text.wrap(room)).map(row).collect::<Vec<_>>()
        };
        self.entries(is_whole, room).into_iter().flat_map(indented).collect()
    }

    fn entries(&self, is_whole: bool, room: usize) -> Vec<Entry> {
        let job = &self.proposal.job;
        let entry = |label: &str, text: Rich| Entry { label: label.into(), text };
        let mut entries = Vec::new();
        if is_whole {
            entries.push(entry("run", Rich::new(text::fit(&job.title, 20_000), Tone::Title)));
            let steps = job.steps.iter().map(|step| step.spec()).enumerate().filter(|_| job.steps.len() > 1);
            entries.extend(
                steps.map(|(n, spec)| {
                    entry(&format!("step {}", n + 1), format!("{} {}", spec.action, spec.object).into())
                }),
            );
            entries.push(entry("rollout", job.rollout.describe(self.count()).into()));
            entries.extend(job.reason.iter().map(|reason| entry("reason", reason.as_str().into())));
        }
        let login = |login: &LoginLine| Rich::new(&login.text, if login.is_risky { Tone::Warning } else { Tone::Text });
        match &self.logins {
            Some(logins) => entries.extend(logins.iter().map(|line| entry("login", login(line)))),
            None => entries.push(entry("login", Rich::new("asking OpenSSH…", Tone::Dim))),
        }
        entries.extend(self.proposal.warnings.iter().map(|warning| entry("⚠ note", Rich::new(warning, Tone::Warning))));
        let count = Rich::new(format!("{}  ", text::count_of(self.count(), "node")), Tone::Key);
        let names = text::fit(
            &self.folded,
            if is_whole { 20_000 } else { (room * 2).saturating_sub(room / 2 + count.width()) },
        );
        entries.insert(if is_whole { entries.len() } else { 0 }, entry("on", count.and(names, Tone::Text)));
        entries
    }
}

/// Draws rows from `first`, and says how many more there are if they do not fit.
pub fn draw_rows(mut area: Rect, rows: &[Rich], first: usize, canvas: &mut Canvas) {
    let rows = rows.get(first..).unwrap_or_default();
    let height = usize::from(area.height);
    let shown = if rows.len() > height { height.saturating_sub(1) } else { rows.len() };
    for row in rows[..shown].iter() {
        _ = canvas.line(take_rows(&mut area, 1), row);
    }
    if shown < rows.len() {
        let more = format!("{:1$}… {2} more ↓", "", LABEL_WIDTH.into(), text::count_of(rows.len() - shown, "line"));
        canvas.text(area, &more, Tone::Dim);
    }
}
