//! The run screen's heading and its arrangement of panes.

use jiff::Timestamp;
use ratatui::layout::{Constraint, Layout, Margin, Rect};

use super::feed::{ALL_NODES, FeedRequest, FeedUpdate};
use super::pane::PaneView;
use super::{LiveRun, RunLayout, roster};
use crate::run::StopLevel;
use crate::run::journal::output::PLAN_LOG;
use crate::run::journal::{BatchWait, RunRecord, RunState};
use crate::source::queries::tally;
use crate::text;
use crate::tui::screens::runs::{outcome_look, outcome_word, state_label};
use crate::tui::widgets::SearchBox;
use crate::tui::{Action, Canvas, Rich, Tone, take_last_rows, take_rows};

const GUTTER: Margin = Margin::new(1, 0);
/// The least room in which a pane of the grid is worth reading.
const SMALLEST_PANE: (u16, u16) = (38, 8);
const MOST_PANES_EACH_WAY: u16 = 4;
/// Of a plan's steps, above the nodes.
const MOST_STEP_ROWS: u16 = 10;

impl LiveRun {
    pub(super) fn draw_view(&mut self, mut area: Rect, view: &FeedUpdate, canvas: &mut Canvas) {
        draw_title(take_rows(&mut area, 1).inner(GUTTER), &view.record, canvas);
        draw_progress(take_rows(&mut area, 1).inner(GUTTER), &view.record, canvas);
        let overlaps = view.overlaps.iter().take(2).map(|warning| Rich::new(format!("⚠ {warning}"), Tone::Warning));
        let notice = notice(&view.record, self.run.is_some(), canvas);
        for line in verdicts(&view.record).into_iter().chain(notice).chain(overlaps) {
            canvas.line(take_rows(&mut area, 1).inner(GUTTER), &line);
        }
        self.draw_search(take_last_rows(&mut area, self.search.is_shown().into()).inner(GUTTER), view, canvas);
        self.pane_areas.clear();
        let layout = self.layout(view);
        let has_steps = view.record.is_evaluated() && !self.is_zoomed && layout != RunLayout::Merged;
        if has_steps {
            let height = if layout == RunLayout::Steps { area.height } else { (area.height / 3).min(MOST_STEP_ROWS) };
            let pane = take_rows(&mut area, height);
            let title = format!("the plan: {} so far", text::count_of(view.record.header.steps.len(), "step"));
            let title = if view.record.is_live() { &title } else { title.trim_end_matches(" so far") };
            let inside = canvas.rule(pane, &Rich::new(title, Tone::Dim)).inner(GUTTER);
            self.draw_text(pane, inside, view, PLAN_LOG, canvas);
        }
        let mut nodes = match layout {
            RunLayout::Steps => Vec::new(),
            RunLayout::Changes => self.draw_changes(area, view, canvas),
            RunLayout::Merged => {
                let inside = canvas.rule(area, &Rich::new("all output", Tone::Dim));
                self.draw_text(area, inside, view, ALL_NODES, canvas);
                Vec::new()
            }
            RunLayout::Lines => {
                let rest = self.draw_list(area, view, canvas);
                let rows = canvas.rule(rest, &Rich::new("time and latest line", Tone::Dim));
                self.roster.draw_latest(rows, view, canvas)
            }
            RunLayout::Grid | RunLayout::One => {
                let rest = if self.is_zoomed { area } else { self.draw_list(area, view, canvas) };
                self.draw_panes(rest, layout, view, canvas)
            }
        };
        nodes.extend(has_steps.then_some(PLAN_LOG));
        let wants = FeedRequest {
            panes: nodes,
            focus: self.focus(view).filter(|_| !matches!(layout, RunLayout::Lines | RunLayout::Changes)),
            search: self.search.text().into(),
            diffs: self.shows_diffs && matches!(layout, RunLayout::Grid | RunLayout::One),
            likeness: self.likeness,
        };
        self.wants.send_if_modified(|sent| std::mem::replace(sent, wants) != *sent);
    }

    /// Gives the area beside it.
    fn draw_list(&mut self, area: Rect, view: &FeedUpdate, canvas: &mut Canvas) -> Rect {
        let list = Rect { width: self.roster.width(view, area.height).min(area.width * 2 / 5), ..area };
        let heading = if self.roster.is_folded { "groups" } else { "nodes" };
        let marks = match self.roster.marked.len() {
            0 => String::new(),
            count => format!(" · {} marked", text::thousands(count)),
        };
        let rows = canvas.rule(list, &Rich::new(heading, Tone::Dim).and(marks, Tone::Key));
        self.roster.draw(rows, view, canvas);
        Rect { x: list.right(), width: area.width - list.width, ..area }
    }

    /// Gives the nodes that have a pane.
    fn draw_panes(&mut self, area: Rect, layout: RunLayout, view: &FeedUpdate, canvas: &mut Canvas) -> Vec<usize> {
        let is_grid = layout == RunLayout::Grid;
        let most = |room: u16, least: u16| if is_grid { (room / least).clamp(1, MOST_PANES_EACH_WAY) } else { 1 };
        let columns = most(area.width, SMALLEST_PANE.0);
        let rows = most(area.height, SMALLEST_PANE.1);
        let nodes = self.roster.panes(&view.record, (columns * rows).into());
        if nodes.is_empty() && view.hits.is_some() && !view.is_searching {
            canvas.notice(area, "No node's output has that text.");
        }
        self.pane_areas = nodes.iter().copied().zip(grid(area, nodes.len(), columns.into(), rows.into())).collect();
        for (node, area) in self.pane_areas.clone() {
            self.draw_pane(area, view, node, canvas);
        }
        nodes
    }

    fn draw_search(&self, row: Rect, view: &FeedUpdate, canvas: &mut Canvas) {
        let found = match &view.hits {
            Some((_, hits)) if !view.is_searching => {
                let nodes = hits.iter().filter(|count| **count > 0).count();
                format!("{} on {}", text::count_of(hits.iter().sum(), "line"), text::count_of(nodes, "node"))
            }
            Some(_) => "searching…".into(),
            None => String::new(),
        };
        let rest = canvas.line_right(row, &Rich::new(found, Tone::Dim));
        self.search.draw(rest, canvas);
    }

    fn draw_pane(&mut self, area: Rect, view: &FeedUpdate, node: usize, canvas: &mut Canvas) {
        let is_selected = self.roster.selected() == Some(node);
        let state = &view.record.nodes[node];
        let name = if self.is_zoomed { view.record.name(node) } else { self.roster.name(&view.record, node) };
        let mut title =
            roster::symbol(state, canvas).and(format!(" {name}"), if is_selected { Tone::Title } else { Tone::Text });
        if let peers @ 2.. = self.roster.peer_count(view, node) {
            title = title.and(format!(" +{} the same", text::thousands(peers - 1)), Tone::Dim);
        }
        let text = view.panes.get(&node);
        if text.is_some_and(|text| text.is_diff) {
            title = title.and(" · diff", Tone::Accent);
        } else if self.shows_diffs && self.roster.is_majority(node) {
            title = title.and(" · the majority", Tone::Accent);
        }
        // Zoomed, there are no side borders to spoil a selection made with the mouse.
        let inside = if self.is_zoomed { canvas.rule(area, &title) } else { canvas.panel(area, &title, is_selected) };
        if state.started.is_none() && state.ending.is_none() {
            canvas.text(inside, "not started yet", Tone::Dim);
        }
        self.draw_text(area, inside, view, node, canvas);
    }

    fn draw_text(&mut self, area: Rect, inside: Rect, view: &FeedUpdate, node: usize, canvas: &mut Canvas) {
        let Some(text) = view.panes.get(&node) else { return };
        let is_selected = self.focus(view) == Some(node);
        let pane = PaneView { text, area: inside };
        let top = if is_selected {
            self.top_of(node, &pane)
        } else {
            text.hits.first().map_or_else(|| pane.resting(), |&hit| pane.showing(hit))
        };
        let hit = self.current_hit(node, text).filter(|_| is_selected).map(|hit| text.hits[hit]);
        pane.draw(top, SearchBox::pattern(self.search.text()).as_ref(), hit, canvas);
        if is_selected {
            self.focused_area = inside;
            let lines = text::thousands(text.dropped + text.lines.len());
            let place = match top.0.max(text.dropped) {
                line if line == text.dropped && line > 0 => {
                    format!(" {} earlier: save to see all ", text::count_of(line, "line"))
                }
                line if top < pane.end() => format!(" line {}/{lines} ", text::thousands(line + 1)),
                _ => return,
            };
            let edge = Rect {
                y: if self.is_zoomed || node >= PLAN_LOG { area.y } else { area.bottom().saturating_sub(1) },
                ..area
            };
            canvas.line_right(edge.inner(Margin::new(2, 0)), &Rich::new(place, Tone::Accent));
        }
    }
}

/// Stacks panes before it splits them, since lines of output want the width. The last row shares out what it has.
fn grid(area: Rect, count: usize, most_columns: usize, most_rows: usize) -> Vec<Rect> {
    let columns = count.div_ceil(most_rows).clamp(1, most_columns);
    let evenly = |count: usize| vec![Constraint::Fill(1); count];
    let rows = Layout::vertical(evenly(count.div_ceil(columns))).split(area);
    let cells = |(row, area): (usize, &Rect)| {
        Layout::horizontal(evenly(columns.min(count - row * columns))).split(*area).to_vec()
    };
    rows.iter().enumerate().flat_map(cells).collect()
}

fn draw_title(row: Rect, record: &RunRecord, canvas: &mut Canvas) {
    let header = &record.header;
    let who = format!("{} {}", header.user, canvas.clock.short(header.started));
    let rest = canvas.line_right(row, &Rich::new(who, Tone::Dim));
    let reason = text::fit(&record.reason().unwrap_or_default(), usize::from(rest.width) / 3);
    let title = text::fit(&header.title, usize::from(rest.width).saturating_sub(text::width(&reason) + 2));
    canvas.line(rest, &Rich::new(title, Tone::Title).and(format!("  {reason}"), Tone::Accent));
}

fn draw_progress(row: Rect, record: &RunRecord, canvas: &mut Canvas) {
    let counts = record.counts();
    let total = record.nodes.len();
    let done = record
        .nodes
        .iter()
        .filter(|node| node.ended.is_some() || (node.started.is_some() && node.ending.is_some()))
        .count();
    let rest = canvas.line_right(row, &state_label(record.state()).and(format!(" {}", elapsed(record)), Tone::Dim));
    let cells = usize::from(row.width / 6).min(24);
    let share = |count: usize| (count * cells).div_ceil(total.max(1));
    let failed = share(counts.iter().filter(|(outcome, _)| outcome.is_failure()).map(|(_, count)| count).sum());
    let filled = if done == total { cells } else { share(done).min(cells.saturating_sub(1)) }.max(failed);
    let bar = Rich::new("█".repeat(failed), Tone::Failed)
        .and("█".repeat(filled - failed), Tone::Good)
        .and("░".repeat(cells - filled), Tone::Dim);
    let line =
        stages(record).then(bar).and(format!(" {}/{} ", text::thousands(done), text::thousands(total)), Tone::Text);
    let tally = |has_words: bool| {
        let part = |(&outcome, &count)| {
            let (symbol, tone) = outcome_look(outcome);
            let count = text::thousands(count);
            Rich::new(
                if has_words {
                    format!(" {symbol} {count} {}", outcome_word(outcome))
                } else {
                    format!(" {symbol} {count}")
                },
                tone,
            )
        };
        Rich::join(counts.iter().map(part), " ")
    };
    let has_room = line.width() + tally(true).width() <= rest.width.into();
    canvas.line(rest, &line.then(tally(has_room)));
}

/// `24 recovered · 1 still failing`.
fn verdicts(record: &RunRecord) -> Option<Rich> {
    let endings = record.nodes.iter().filter_map(|node| node.ending.as_ref());
    let verdicts = tally(endings.filter_map(|ending| Some((ending.verdict.as_ref()?, roster::verdict_tone(ending)))));
    let part =
        |&((verdict, tone), count): &(_, usize)| Rich::new(format!("{} {verdict}", text::thousands(count)), tone);
    (!verdicts.is_empty()).then(|| Rich::join(verdicts.iter().map(part), " · "))
}

fn elapsed(record: &RunRecord) -> String {
    let since_news = Timestamp::now().duration_since(record.updated).as_secs().max(0).unsigned_abs();
    let seconds = record.elapsed_seconds().saturating_add(if record.is_live() { since_news } else { 0 });
    format!("{}:{:02}", seconds / 60, seconds % 60)
}

/// `canary ✓ › batch 1/3`.
fn stages(record: &RunRecord) -> Rich {
    let Some(batch) = record.batch else { return Rich::default() };
    let current = Rich::new(format!("{batch}  "), Tone::Text);
    match (record.rollout.canary > 0, batch.number, batch.of) {
        (false, _, ..=1) => Rich::default(),
        (false, ..) | (true, 0, _) => current,
        (true, ..) => Rich::new("canary ", Tone::Dim).and("✓", Tone::Good).and(" › ", Tone::Dim).then(current),
    }
}

/// What the run is waiting for, or why it ended early.
fn notice(record: &RunRecord, is_ours: bool, canvas: &Canvas) -> Option<Rich> {
    let hint = |action, effect: &str| {
        if is_ours { format!("; {} {effect}", canvas.keymap.hint(action)) } else { String::new() }
    };
    let (line, tone) = match (&record.stopping, &record.halted, record.waiting) {
        _ if record.state() == RunState::Interrupted => {
            ("INTERRUPTED: pupdeck ended before the run did".into(), Tone::Warning)
        }
        (Some((stage, _)), ..) if record.is_live() => {
            let next = match stage {
                StopLevel::Drain => hint(Action::Stop, "again sends TERM"),
                StopLevel::Term => hint(Action::Stop, "again sends KILL"),
                StopLevel::Kill => String::new(),
            };
            (format!("STOPPING: {}{next}", stage.effect()), Tone::Warning)
        }
        (_, Some(why), _) => (format!("HALTED: {why}"), Tone::Failed),
        _ if let Some(Err(failure)) = &record.plan_end => (format!("THE PLAN FAILED: {failure}"), Tone::Failed),
        (Some((_, why)), ..) if record.state() == RunState::Stopped => (format!("STOPPED: {why}"), Tone::Warning),
        (.., Some(BatchWait::Gate)) => {
            (format!("WAITING at the gate{}", hint(Action::Continue, "starts the next batch")), Tone::Warning)
        }
        (.., Some(BatchWait::Until(until))) => {
            let left = text::duration(until.duration_since(Timestamp::now()).as_secs().max(0).unsigned_abs());
            (format!("PAUSED for {left}{}", hint(Action::Continue, "goes on now")), Tone::Accent)
        }
        _ => return None,
    };
    Some(Rich::new(line, tone))
}
