//! A Puppet run's nodes, grouped by what it changed, above the diffs of one group.

use ratatui::layout::{Margin, Position, Rect};

use super::LiveRun;
use super::feed::FeedUpdate;
use super::roster::latest_line;
use crate::model::Status;
use crate::run::changes::{self, ChangeGroup, ChangeStatus};
use crate::run::journal::NodeRecord;
use crate::text;
use crate::tui::screens::runs::outcome_look;
use crate::tui::widgets::moved;
use crate::tui::{Action, Canvas, Cx, Rich, Screen, Tone, dialogs, take_rows};

/// The nodes whose answers to `puppet status` are read for one group.
const MOST_ANSWERS: usize = 200;

#[derive(Default)]
pub struct ChangeList {
    /// A node of the group that the user has moved to, since the order of the groups changes as nodes end.
    held: Option<usize>,
    first_row: usize,
    area: Rect,
}

impl ChangeList {
    fn cursor(&self, view: &FeedUpdate) -> usize {
        let is_held = |group: &ChangeGroup| self.held.is_some_and(|node| group.nodes.binary_search(&node).is_ok());
        view.changes.iter().position(is_held).unwrap_or(0)
    }

    pub fn selected<'a>(&self, view: &'a FeedUpdate) -> Option<&'a ChangeGroup> {
        view.changes.get(self.cursor(view))
    }

    fn move_to(&mut self, row: usize, view: &FeedUpdate) {
        self.held = view.changes.get(row).map(|group| group.nodes[0]).or(self.held);
    }

    pub fn click(&mut self, position: Position, view: &FeedUpdate) -> bool {
        let is_on_row = self.area.contains(position);
        if is_on_row {
            self.move_to(self.first_row + usize::from(position.y - self.area.y), view);
        }
        is_on_row
    }
}

impl LiveRun {
    pub(super) fn act_on_changes(&mut self, action: Action, view: &FeedUpdate, cx: &mut Cx<Self>) -> bool {
        let Some(group) = self.changes.selected(view) else { return false };
        let cursor = self.changes.cursor(view);
        match (action, moved(action, cursor, view.changes.len(), self.changes.area.height.into())) {
            (_, Some(row)) => self.changes.move_to(row, view),
            (Action::Mark, _) => {
                self.roster.toggle(group.nodes.clone());
                self.changes.move_to(cursor + 1, view);
            }
            (Action::Open, _) => {
                let title = format!("{} of {}", text::count_of(group.nodes.len(), "node"), self.title());
                cx.open(dialogs::text_page(title, description(group, view, usize::MAX)));
            }
            _ => return false,
        }
        true
    }

    /// Gives the nodes whose output it shows.
    pub(super) fn draw_changes(&mut self, area: Rect, view: &FeedUpdate, canvas: &mut Canvas) -> Vec<usize> {
        let record = &view.record;
        let mut title = match record.only_asks() {
            true => Rich::new(text::count_of(view.changes.len(), "answer"), Tone::Title),
            false => Rich::new(changes::outline(&view.changes, record), Tone::Title),
        };
        if let running @ 1.. = record.positions(NodeRecord::is_running).len() {
            title = title.and(format!("  {} {} running", canvas.spinner(), text::thousands(running)), Tone::Accent);
        }
        let mut area = canvas.rule(area, &title);
        let height = view.changes.len().min(usize::from(area.height / 2).max(1));
        let mut rows = take_rows(&mut area, height as u16);
        let cursor = self.changes.cursor(view);
        self.changes.area = rows;
        self.changes.first_row = self.changes.first_row.clamp((cursor + 1).saturating_sub(height.max(1)), cursor);

        let commonest = view.changes.iter().find(|group| !group.ending.outcome.is_failure());
        let width = view.changes.iter().map(|group| text::thousands(group.nodes.len()).len()).max().unwrap_or(0);
        for (row, group) in view.changes.iter().enumerate().skip(self.changes.first_row).take(height) {
            let line = take_rows(&mut rows, 1);
            let (symbol, tone) = outcome_look(group.ending.outcome);
            let is_marked = group.nodes.iter().all(|node| self.roster.marked.contains(node));
            let is_failure = group.ending.outcome.is_failure();
            let shown = Rich::new(if row == cursor { "▶" } else { " " }, Tone::Key)
                .and(symbol, tone)
                .and(if is_marked { "*" } else { " " }, Tone::Key)
                .and(format!("{:>width$}  ", text::thousands(group.nodes.len())), Tone::Title)
                .and(
                    group.headline(commonest.filter(|_| !is_failure), record),
                    if is_failure { tone } else { Tone::Text },
                );
            canvas.line(line, &shown);
            if row == cursor {
                canvas.tint(line, Tone::Selected);
            }
        }
        let Some(group) = self.changes.selected(view) else { return Vec::new() };
        let inside = canvas.rule(area, &Rich::default()).inner(Margin::new(1, 0));
        canvas.lines(inside, &description(group, view, inside.height.into()));
        group.nodes.iter().copied().take(if record.only_asks() { MOST_ANSWERS } else { 0 }).collect()
    }
}

/// At most about `most` lines.
pub fn description(group: &ChangeGroup, view: &FeedUpdate, most: usize) -> Vec<Rich> {
    let record = &view.record;
    let names = text::fold_names(group.nodes.iter().map(|&node| record.name(node))).join(", ");
    let mut lines = vec![Rich::new(if most == usize::MAX { names } else { text::fit(&names, 150) }, Tone::Dim)];
    if group.known_changes().is_empty() {
        lines.push(group.headline(None, record).into());
    }
    if record.only_asks() {
        let answer = |&node: &usize| {
            let details = latest_line(view.panes.get(&node)?).filter(|_| !group.ending.outcome.is_failure())?;
            Some(Rich::new(format!("{}  ", record.name(node)), Tone::Field).and(details, Tone::Text))
        };
        lines.extend(group.nodes.iter().take(most).filter_map(answer));
    }
    for change in group.known_changes().iter().take(most) {
        let (symbol, tone) = Tone::of_status(match change.status {
            ChangeStatus::Failed => Status::Failed,
            ChangeStatus::Changed => Status::Changed,
            ChangeStatus::Noop => Status::Noop,
        });
        let message =
            if change.diff.is_empty() || change.status == ChangeStatus::Failed { &*change.message } else { "" };
        lines.push(
            Rich::new(format!("{symbol} "), tone)
                .and(&change.resource, Tone::Title)
                .and(format!("  {message}"), Tone::Text),
        );
        lines.extend(Rich::lines_with_diff(&change.diff[..change.diff.len().min(most)].join("\n"), Tone::Text));
    }
    lines
}
