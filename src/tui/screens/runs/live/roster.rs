//! The list of a run's nodes: its order, its cursor, and which nodes get a pane.

use std::collections::{BTreeSet, HashSet};

use ratatui::layout::{Position, Rect};

use super::feed::{FeedUpdate, PaneText};
use crate::run::journal::output::Frame;
use crate::run::journal::{NodeRecord, RunRecord};
use crate::run::{Ending, Outcome};
use crate::text;
use crate::tui::screens::runs::{outcome_look, outcome_word};
use crate::tui::widgets::moved;
use crate::tui::{Action, Canvas, Rich, Tone, take_rows};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Next,
    Previous,
}

#[derive(Default)]
pub struct NodeList {
    /// One node for each row. Folded, it stands for its group.
    rows: Vec<usize>,
    /// Each ended node's place in the view's groups.
    group_of: Vec<Option<usize>>,
    cursor: usize,
    /// The node that the user has moved to. Until they do, the cursor stays on the first row, whichever that is.
    held: Option<usize>,
    pub is_folded: bool,
    pub marked: BTreeSet<usize>,
    /// The first labels of the names, where those tell the nodes apart.
    has_short_names: bool,
    name_width: usize,
    detail_width: usize,
    is_live: bool,
    first_row: usize,
    area: Rect,
}

/// Failures first, then what is going on, then what went well, then what has not begun.
fn rank(node: &NodeRecord) -> (u8, Option<Outcome>) {
    match node.outcome() {
        Some(outcome) if outcome.is_failure() => (0, Some(outcome)),
        None if node.started.is_some() => (1, None),
        Some(Outcome::Ok) if node.ending.as_ref().is_some_and(|ending| ending.confirmed == Some(false)) => (2, None),
        Some(Outcome::Ok) => (3, None),
        _ => (4, None),
    }
}

fn first_label(name: &str) -> &str {
    let is_address = name.parse::<std::net::IpAddr>().is_ok();
    name.split('.').next().filter(|_| !is_address).unwrap_or(name)
}

/// The first labels of the names, where those tell the nodes apart.
pub fn short_names(record: &RunRecord) -> Vec<&str> {
    let names = || (0..record.nodes.len()).map(|node| record.name(node));
    let are_distinct = names().map(first_label).collect::<HashSet<_>>().len() == record.nodes.len();
    if are_distinct { names().map(first_label).collect() } else { names().collect() }
}

/// The last that the node itself printed, or else pupdeck's last note.
pub fn latest_line(text: &PaneText) -> Option<&str> {
    let lines = || text.lines.iter().rev().filter(|line| !line.text.trim().is_empty());
    lines().find(|line| line.source != Frame::Note).or(lines().next()).map(|line| line.text.as_str())
}

impl NodeList {
    pub fn arrange(&mut self, view: &FeedUpdate) {
        let record = &view.record;
        let count = record.nodes.len();
        if self.group_of.len() != count {
            self.has_short_names =
                short_names(record).iter().enumerate().any(|(node, name)| *name != record.name(node));
            self.name_width = (0..count).map(|node| text::width(self.name(record, node))).max().unwrap_or(0).min(40);
        }
        self.group_of = vec![None; count];
        for (group, nodes) in view.groups.iter().enumerate() {
            for &node in nodes {
                self.group_of[node] = Some(group);
            }
        }
        let mut rows: Vec<usize> =
            (0..count).filter(|&node| view.hits.as_ref().is_none_or(|(_, hits)| hits[node] > 0)).collect();
        rows.sort_by_key(|&node| rank(&record.nodes[node]));
        if self.is_folded {
            rows.retain(|&node| self.group_of[node].is_none_or(|group| view.groups[group][0] == node));
            rows.sort_by_key(|&node| (record.nodes[node].started.is_none(), self.group_of[node].unwrap_or(usize::MAX)));
        }
        self.rows = rows;
        let held = self
            .held
            .filter(|&node| node < count)
            .map(|node| if self.is_folded { self.peers(view, node)[0] } else { node });
        self.cursor = held.and_then(|held| self.rows.iter().position(|&node| node == held)).unwrap_or(0);
    }

    pub fn name<'a>(&self, record: &'a RunRecord, node: usize) -> &'a str {
        if self.has_short_names { first_label(record.name(node)) } else { record.name(node) }
    }

    pub fn selected(&self) -> Option<usize> {
        self.rows.get(self.cursor).copied()
    }

    pub fn rows(&self) -> &[usize] {
        &self.rows
    }

    pub fn hold(&mut self, node: Option<usize>) {
        self.held = node;
    }

    /// The nodes with the same output as `node`, itself included.
    pub fn peers(&self, view: &FeedUpdate, node: usize) -> Vec<usize> {
        self.group_of[node].map_or_else(|| vec![node], |group| view.groups[group].clone())
    }

    /// The nodes that these rows stand for.
    pub fn nodes_of(&self, view: &FeedUpdate, rows: &[usize]) -> Vec<usize> {
        if self.is_folded { rows.iter().flat_map(|&node| self.peers(view, node)).collect() } else { rows.to_vec() }
    }

    /// Marks or unmarks it, and moves on.
    pub fn mark_row(&mut self, view: &FeedUpdate) {
        self.toggle(self.nodes_of(view, self.selected().as_slice()));
        self.act(Action::Down);
    }

    pub fn mark_all(&mut self, view: &FeedUpdate) {
        self.toggle(self.nodes_of(view, &self.rows));
    }

    pub fn toggle(&mut self, nodes: Vec<usize>) {
        if nodes.iter().all(|node| self.marked.contains(node)) {
            for node in &nodes {
                self.marked.remove(node);
            }
        } else {
            self.marked.extend(nodes);
        }
    }

    pub fn peer_count(&self, view: &FeedUpdate, node: usize) -> usize {
        self.group_of[node].map_or(1, |group| view.groups[group].len())
    }

    pub fn is_majority(&self, node: usize) -> bool {
        self.group_of[node] == Some(0)
    }

    pub fn act(&mut self, action: Action) -> bool {
        let Some(row) = moved(action, self.cursor, self.rows.len(), self.area.height.into()) else { return false };
        self.move_to(row);
        true
    }

    /// To the next or previous row, round the ends.
    pub fn step(&mut self, direction: Direction) {
        let count = self.rows.len().max(1);
        self.move_to((self.cursor + if direction == Direction::Next { 1 } else { count - 1 }) % count);
    }

    pub fn click(&mut self, position: Position) -> bool {
        let row = self.first_row + usize::from(position.y.saturating_sub(self.area.y));
        let is_on_row = self.area.contains(position) && row < self.rows.len();
        if is_on_row {
            self.move_to(row);
        }
        is_on_row
    }

    fn move_to(&mut self, row: usize) {
        self.cursor = row;
        self.held = self.selected();
    }

    /// The page of at most `capacity` different outputs that has the selected node's.
    pub fn panes(&self, record: &RunRecord, capacity: usize) -> Vec<usize> {
        let Some(selected) = self.selected() else { return Vec::new() };
        let mut seen = HashSet::new();
        let stand_in = |node: usize| match self.group_of[node] {
            Some(group) if !seen.insert(group) => None,
            Some(group) if self.group_of[selected] == Some(group) => Some(selected),
            _ => (node == selected || record.nodes[node].started.is_some()).then_some(node),
        };
        let distinct: Vec<usize> = self.rows.iter().copied().filter_map(stand_in).collect();
        distinct.chunks(capacity.max(1)).find(|page| page.contains(&selected)).unwrap_or_default().to_vec()
    }

    /// As wide as the rows in sight need. It shrinks only when the run ends, so that the panes do not keep shifting.
    pub fn width(&mut self, view: &FeedUpdate, height: u16) -> u16 {
        const MARKS_AND_GAPS: usize = 5;
        let in_sight = self.rows.iter().skip(self.first_row).take(height.into());
        let widest = in_sight.map(|&node| self.detail(view, node).width()).max().unwrap_or(0);
        let was_live = std::mem::replace(&mut self.is_live, view.record.is_live());
        let earlier = if was_live && !self.is_live { 0 } else { self.detail_width };
        self.detail_width = earlier.max(widest).clamp(8, 40);
        (self.name_width + self.detail_width + MARKS_AND_GAPS) as u16
    }

    pub fn draw(&mut self, mut area: Rect, view: &FeedUpdate, canvas: &mut Canvas) {
        self.area = area;
        let height = usize::from(area.height).max(1);
        self.first_row = self
            .first_row
            .min(self.rows.len().saturating_sub(height))
            .clamp((self.cursor + 1).saturating_sub(height), self.cursor);
        for (row, &node) in self.rows.iter().enumerate().skip(self.first_row).take(height) {
            let line = take_rows(&mut area, 1);
            let rest = canvas.text(line, if row == self.cursor { "▶" } else { " " }, Tone::Key);
            let name_width = self.name_width.min(usize::from(line.width).saturating_sub(12));
            let name = text::fit(self.name(&view.record, node), name_width);
            let padding = " ".repeat(name_width.saturating_sub(text::width(&name)) + 1);
            let mark = if self.marked.contains(&node) { "*" } else { " " };
            let shown = symbol(&view.record.nodes[node], canvas).and(mark, Tone::Key).and(name + &padding, Tone::Text);
            canvas.line(rest, &shown.then(self.detail(view, node)));
            if row == self.cursor {
                canvas.tint(line, Tone::Selected);
            }
        }
    }

    /// Beside the rows that were last drawn: each node's time and latest line. Gives those nodes.
    pub fn draw_latest(&self, mut area: Rect, view: &FeedUpdate, canvas: &mut Canvas) -> Vec<usize> {
        let nodes: Vec<usize> = self.rows.iter().copied().skip(self.first_row).take(area.height.into()).collect();
        for &node in &nodes {
            let state = &view.record.nodes[node];
            let took = state.started.zip(state.ended).map(|(start, end)| end.duration_since(start).as_secs_f64());
            let took = took.map(|seconds| format!("{seconds:.1}s")).unwrap_or_default();
            let latest = view.panes.get(&node).and_then(|text| latest_line(text)).unwrap_or_default();
            let line = take_rows(&mut area, 1);
            canvas.line(
                line,
                &Rich::new(format!("{took:>7}  "), Tone::Dim).and(text::fit(latest, line.width.into()), Tone::Text),
            );
            if self.selected() == Some(node) {
                canvas.tint(line, Tone::Selected);
            }
        }
        nodes
    }

    fn detail(&self, view: &FeedUpdate, node: usize) -> Rich {
        let mut detail = Rich::default();
        if let peers @ 2.. = self.peer_count(view, node)
            && self.is_folded
        {
            detail = detail.and(format!("+{} ", text::thousands(peers - 1)), Tone::Key);
        }
        if let Some((_, hits)) = &view.hits {
            detail = detail.and(format!("{} ", text::count_of(hits[node], "hit")), Tone::Accent);
        }
        detail.then(account(&view.record, node))
    }
}

pub fn symbol(node: &NodeRecord, canvas: &Canvas) -> Rich {
    let (symbol, tone) = match node.outcome() {
        Some(outcome) => outcome_look(outcome),
        None if node.started.is_some() => (canvas.spinner(), Tone::Accent),
        None => ("·", Tone::Dim),
    };
    Rich::new(symbol, tone)
}

/// `exit 6 still failing`, `0:12 uploading 40%`, `waiting`.
fn account(record: &RunRecord, node: usize) -> Rich {
    let state = &record.nodes[node];
    let Some(ending) = &state.ending else {
        let Some(started) = state.started else { return Rich::new("waiting", Tone::Dim) };
        let seconds = jiff::Timestamp::now().duration_since(started).as_secs().max(0);
        let steps = record.header.steps.len();
        let step = match state.step.saturating_add(1) {
            number if record.is_evaluated() => format!(" step {number}"),
            number if steps > 1 => format!(" step {number}/{steps}"),
            _ => String::new(),
        };
        let phase = state.phase.as_deref().unwrap_or_default();
        return Rich::new(format!("{}:{:02}{step} ", seconds / 60, seconds % 60), Tone::Text).and(phase, Tone::Dim);
    };
    let tone = outcome_look(ending.outcome).1;
    let words = match ending.outcome {
        Outcome::Ok | Outcome::Failed => ending.reason.clone(),
        other => outcome_word(other),
    };
    let words = Rich::new(words + " ", if ending.outcome == Outcome::Ok { Tone::Dim } else { tone });
    words.and(ending.verdict.clone().unwrap_or_default(), verdict_tone(ending))
}

pub fn verdict_tone(ending: &Ending) -> Tone {
    let is_unconfirmed = ending.outcome == Outcome::Ok && ending.confirmed == Some(false);
    if is_unconfirmed { Tone::Warning } else { outcome_look(ending.outcome).1 }
}
