//! The run dialog's two faces: the form, and the summary that asks for consent.

use ratatui::layout::Rect;

use super::summary::{self, draw_rows};
use super::{RunDialog, Stage};
use crate::launch::Proposal;
use crate::text;
use crate::tui::{Canvas, Rich, Tone, take_last_rows};

impl RunDialog {
    pub(super) fn draw_form(&self, mut area: Rect, canvas: &mut Canvas) {
        let rows = match (&self.problem, &self.stage) {
            (Some(problem), _) => {
                let next = Rich::lines(problem.next_step.as_deref().unwrap_or_default(), Tone::Text);
                let lines = [Rich::lines(&format!("✗ {}", problem.cause), Tone::Error), next].concat();
                lines.iter().flat_map(|line| line.wrap(area.width.into())).collect()
            }
            (None, Stage::Editing(Some(proposal))) => {
                let job = if self.takes_up { summary::job(proposal, area.width) } else { Vec::new() };
                [job, summary::brief(proposal, area.width)].concat()
            }
            _ => vec![Rich::new(format!("{} Finding the nodes…", canvas.spinner()), Tone::Dim)],
        };
        let spare = area.height.saturating_sub(self.fields.form.row_count() as u16 + 1);
        let height = (rows.len() as u16 + 1).min(area.height / 2).max(spare);
        let below = canvas.rule(take_last_rows(&mut area, height), &Rich::default());
        draw_rows(below, &rows, 0, canvas);
        canvas.text(take_last_rows(&mut area, 1), self.fields.form.help(), Tone::Dim);
        self.fields.form.draw(area, matches!(self.stage, Stage::Editing(_)), canvas);
    }

    pub(super) fn draw_confirmation(&self, mut area: Rect, proposal: &Proposal, canvas: &mut Canvas) {
        let mut line = canvas.rule(take_last_rows(&mut area, 2), &Rich::default());
        let rows = summary::whole(proposal, area.width);
        let Stage::Confirming { count, first_row, .. } = &self.stage else {
            draw_rows(area, &rows, 0, canvas);
            canvas.text(line, "Starting…", Tone::Dim);
            return;
        };
        draw_rows(area, &rows, *first_row, canvas);
        if let Some(problem) = &self.problem {
            line =
                canvas.line_right(line, &Rich::new(problem.cause.trim_start_matches("not confirmed: "), Tone::Error));
        }
        let nodes = text::count_of(proposal.consent().node_count, "node");
        if proposal.consent().needs_count_typed {
            let rest = canvas.text(line, &format!("To run on {nodes}, type their number: "), Tone::Warning);
            count.draw(rest, true, canvas);
        } else {
            canvas.line(line, &Rich::from(format!("Run on {nodes}?  ")).and("y", Tone::Key).and(" yes", Tone::Text));
        }
    }
}
