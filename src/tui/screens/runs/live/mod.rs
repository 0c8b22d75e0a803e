//! One run, live or replayed: its nodes beside their output.
//!
//! `feed.rs` reads the journal in the background and sends what the visible panes need. `roster.rs` is the list of
//! nodes, `pane.rs` one node's output, and `verbs.rs` what can be done next. `changes.rs` shows what a Puppet
//! run changed, and `merged.rs` joins all output into one text.

mod changes;
mod draw;
mod feed;
mod merged;
mod offers;
mod pane;
mod roster;
mod verbs;

use std::rc::Rc;

use ratatui::layout::Rect;
use tokio::sync::watch;

use self::changes::ChangeList;
use self::feed::{ALL_NODES, FeedRequest, FeedUpdate, PaneText};
use self::pane::{PanePosition, PaneView};
use self::roster::{Direction, NodeList};
use crate::launch::was_noop;
use crate::model::Table;
use crate::problem::Result;
use crate::run::groups::Likeness;
use crate::run::journal::RunId;
use crate::run::journal::output::PLAN_LOG;
use crate::run::{Run, audit};
use crate::tui::widgets::SearchBox;
use crate::tui::{Action, Canvas, Cx, Input, Load, Loadable, Offer, Rich, Screen};

pub struct LiveRun {
    id: RunId,
    /// Set while this console is making the run, and so can steer it.
    run: Option<Run>,
    view: Loadable<Rc<FeedUpdate>>,
    was_noop: bool,
    wants: watch::Sender<FeedRequest>,
    roster: NodeList,
    changes: ChangeList,
    /// `None` until the user chooses.
    layout: Option<RunLayout>,
    likeness: Likeness,
    is_zoomed: bool,
    shows_diffs: bool,
    search: SearchBox,
    /// Where the reader is in one node's output. With none, or on another node, the pane follows its output.
    reading: Option<(usize, Reading)>,
    pane_areas: Vec<(usize, Rect)>,
    focused_area: Rect,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum RunLayout {
    /// Only for a Puppet run, and for `puppet status`.
    Changes,
    /// Only for a plan that chooses its steps as it runs.
    Steps,
    Grid,
    One,
    Lines,
    Merged,
}

#[derive(Clone, Copy)]
enum Reading {
    From(PanePosition),
    /// A position among the pane's matches, or past the last.
    Hit(usize),
    Following,
}

impl LiveRun {
    pub fn new(id: RunId) -> Self {
        Self {
            id,
            run: None,
            view: Loadable::Loading,
            was_noop: false,
            wants: watch::Sender::default(),
            roster: NodeList::default(),
            changes: ChangeList::default(),
            layout: None,
            likeness: Likeness::Exact,
            is_zoomed: false,
            shows_diffs: false,
            search: SearchBox::default(),
            reading: None,
            pane_areas: Vec::new(),
            focused_area: Rect::default(),
        }
    }

    /// Opens with the cursor on a node.
    pub fn at(mut self, node: Option<usize>) -> Self {
        self.roster.hold(node);
        self.layout = node.map(|_| RunLayout::Grid);
        self
    }

    fn show(&mut self, view: Result<FeedUpdate>, cx: &mut Cx<Self>) {
        self.run = cx.session.active_runs().get(self.id);
        self.was_noop = view.as_ref().is_ok_and(|view| !view.record.is_live() && was_noop(&view.record));
        self.view.finish(view.map(Rc::new), cx);
        self.rearrange();
    }

    fn rearrange(&mut self) {
        if let Some(view) = self.view.get() {
            if self.layout(view) == RunLayout::Changes {
                self.roster.hold(self.changes.selected(view).map(|group| group.nodes[0]));
            }
            self.roster.arrange(view);
        }
    }

    /// A Puppet run shows its output only until the first node's changes are known.
    fn layout(&self, view: &FeedUpdate) -> RunLayout {
        if view.record.nodes.is_empty() {
            return RunLayout::Steps;
        }
        let usual = if view.changes.is_empty() { RunLayout::Grid } else { RunLayout::Changes };
        if self.is_zoomed { RunLayout::One } else { self.layout.unwrap_or(usual) }
    }

    /// With its name for the footer.
    fn next_layout(&self, view: &FeedUpdate) -> (RunLayout, &'static str) {
        match self.layout(view) {
            RunLayout::Changes | RunLayout::Steps => (RunLayout::Grid, "output"),
            RunLayout::Merged if view.record.is_evaluated() => (RunLayout::Steps, "steps"),
            RunLayout::Grid => (RunLayout::One, "layout"),
            RunLayout::One => (RunLayout::Lines, "layout"),
            RunLayout::Lines => (RunLayout::Merged, "layout"),
            RunLayout::Merged if view.changes.is_empty() => (RunLayout::Grid, "layout"),
            RunLayout::Merged => (RunLayout::Changes, "layout"),
        }
    }

    /// The pane that scrolls.
    fn focus(&self, view: &FeedUpdate) -> Option<usize> {
        match self.layout(view) {
            RunLayout::Merged => Some(ALL_NODES),
            RunLayout::Steps => Some(PLAN_LOG),
            _ => self.roster.selected(),
        }
    }

    fn reading_of(&self, node: usize) -> Option<Reading> {
        self.reading.filter(|(read, _)| *read == node).map(|(_, reading)| reading)
    }

    fn current_hit(&self, node: usize, text: &PaneText) -> Option<usize> {
        let last = text.hits.len().checked_sub(1)?;
        match self.reading_of(node) {
            Some(Reading::Hit(hit)) => Some(hit.min(last)),
            Some(_) => None,
            None => Some(0),
        }
    }

    fn top_of(&self, node: usize, pane: &PaneView) -> PanePosition {
        match (self.reading_of(node), self.current_hit(node, pane.text)) {
            (Some(Reading::From(top)), _) => top,
            (_, Some(hit)) => pane.showing(pane.text.hits[hit]),
            _ => pane.resting(),
        }
    }

    fn scroll(&mut self, action: Action, view: &FeedUpdate) {
        let Some(node) = self.focus(view) else { return };
        let Some(text) = view.panes.get(&node) else { return };
        let pane = PaneView { text, area: self.focused_area };
        let top = pane.scrolled(self.top_of(node, &pane), action);
        let follows = top >= pane.end() && !pane.text.is_diff;
        self.reading = Some((node, if follows { Reading::Following } else { Reading::From(top) }));
        self.roster.hold(self.roster.selected());
    }

    /// Past a pane's last match, it goes on to the next node that has any.
    fn step_match(&mut self, direction: Direction, view: &FeedUpdate) {
        let Some(node) = self.focus(view) else { return };
        let Some(text) = view.panes.get(&node) else { return };
        let hit = match self.current_hit(node, text) {
            Some(hit) => hit.checked_add_signed(if direction == Direction::Next { 1 } else { -1 }),
            None => Some(0),
        };
        if let Some(hit) = hit.filter(|hit| *hit < text.hits.len()) {
            self.reading = Some((node, Reading::Hit(hit)));
            self.roster.hold(self.roster.selected());
        } else {
            self.roster.step(direction);
            let hit = if direction == Direction::Next { 0 } else { usize::MAX };
            self.reading = self.focus(view).map(|node| (node, Reading::Hit(hit)));
        }
    }

    /// The marked nodes, or else those that a search found, or else the row's.
    fn chosen(&self, view: &FeedUpdate) -> Vec<usize> {
        if !self.roster.marked.is_empty() {
            self.roster.marked.iter().copied().collect()
        } else if let Some(group) = self.changes.selected(view).filter(|_| self.layout(view) == RunLayout::Changes) {
            group.nodes.clone()
        } else if view.hits.is_some() {
            self.roster.nodes_of(view, self.roster.rows())
        } else {
            self.roster.nodes_of(view, self.roster.selected().as_slice())
        }
    }
}

impl Screen for LiveRun {
    fn title(&self) -> String {
        format!("run {}", self.id)
    }

    fn load(&mut self, _: Load, cx: &mut Cx<Self>) {
        if self.wants.is_closed() {
            let id = self.id;
            let wants = self.wants.subscribe();
            cx.stream("feed", move |session, updates| feed::feed(session.journal(), id, wants, updates));
        }
    }

    fn offers(&self) -> Vec<Offer> {
        self.view.get().map(|view| self.offers_for(view)).unwrap_or_default()
    }

    fn input(&mut self, input: &Input, _: &mut Cx<Self>) -> bool {
        let Input::Click(position) = input else {
            let is_typed = self.search.input(input);
            if is_typed {
                self.reading = None;
            }
            return is_typed;
        };
        if let Some(&(node, _)) = self.pane_areas.iter().find(|(_, area)| area.contains(*position)) {
            self.roster.hold(Some(node));
            self.rearrange();
            return true;
        }
        match self.view.get().cloned() {
            Some(view) if self.layout(&view) == RunLayout::Changes => {
                let is_on_row = self.changes.click(*position, &view);
                self.rearrange();
                is_on_row
            }
            _ => self.roster.click(*position),
        }
    }

    fn act(&mut self, action: Action, cx: &mut Cx<Self>) {
        let Some(view) = self.view.get().cloned() else { return };
        let layout = self.layout(&view);
        if layout == RunLayout::Changes && self.act_on_changes(action, &view, cx) {
            return self.rearrange();
        }
        // Somebody who is reading the output keeps it, and a search needs it.
        if action == Action::Filter || (action.is_movement() && layout != RunLayout::Changes) {
            self.layout = self.layout.filter(|&layout| layout != RunLayout::Changes).or(Some(RunLayout::Grid));
        }
        if self.search.act(action) {
            return;
        }
        match action {
            Action::PageUp | Action::PageDown if layout == RunLayout::Lines => _ = self.roster.act(action),
            Action::PageUp | Action::PageDown => self.scroll(action, &view),
            Action::Follow => self.scroll(Action::Bottom, &view),
            Action::Left => self.roster.step(Direction::Previous),
            Action::Right => self.roster.step(Direction::Next),
            _ if action.is_movement() && (self.is_zoomed || matches!(layout, RunLayout::Merged | RunLayout::Steps)) => {
                self.scroll(action, &view)
            }
            _ if self.roster.act(action) => {}
            Action::Mark => self.roster.mark_row(&view),
            Action::MarkAll => self.roster.mark_all(&view),
            Action::NextMatch => self.step_match(Direction::Next, &view),
            Action::PreviousMatch => self.step_match(Direction::Previous, &view),
            Action::Zoom | Action::Open | Action::Back => {
                self.is_zoomed ^= true;
                self.roster.hold(self.roster.selected());
            }
            Action::Layout if self.is_zoomed => self.is_zoomed = false,
            Action::Layout => {
                self.layout = Some(self.next_layout(&view).0);
                self.rearrange();
            }
            Action::Loose => {
                self.likeness = if self.likeness == Likeness::Exact { Likeness::Loose } else { Likeness::Exact };
            }
            Action::Fold => {
                self.roster.is_folded ^= true;
                self.rearrange();
            }
            Action::Diff => {
                self.shows_diffs = !self.shows_diffs;
                self.reading = None;
            }
            _ => self.carry_out(action, &view, cx),
        }
    }

    fn draw(&mut self, area: Rect, canvas: &mut Canvas) {
        if let Some((area, view)) = self.view.draw(area, canvas).zip(self.view.get().cloned()) {
            self.draw_view(area, &view, canvas);
        }
    }

    fn export(&mut self) -> Option<Table> {
        let record = &*self.view.get()?.record;
        Some(audit::nodes_table((0..record.nodes.len()).map(|node| (record, node))))
    }

    fn copy(&mut self) -> Option<String> {
        let view = self.view.get()?;
        if self.layout(view) == RunLayout::Changes {
            let lines = changes::description(self.changes.selected(view)?, view, usize::MAX);
            return Some(lines.iter().map(Rich::plain).collect::<Vec<_>>().join("\n"));
        }
        let text = view.panes.get(&self.focus(view)?)?;
        Some(text.lines.iter().map(|line| line.text.as_str()).collect::<Vec<_>>().join("\n"))
    }

    fn is_animated(&self) -> bool {
        self.view.get().is_some_and(|view| view.record.is_live())
    }
}
