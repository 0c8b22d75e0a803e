//! One run, live or replayed: its nodes beside their output.
//!
//! `feed.rs` reads the journal in the background and sends what the visible panes need. `roster.rs` is the list of
//! nodes, `pane.rs` one node's output, and `verbs.rs` what can be done next.

mod draw;
mod feed;
mod pane;
mod roster;
mod verbs;

use std::rc::Rc;

use ratatui::layout::Rect;
use tokio::sync::watch;

use self::feed::{FeedRequest, FeedUpdate, PaneText};
use self::pane::{PanePosition, PaneView};
use self::roster::{Direction, NodeList};
use crate::launch::{UnknownNodes, nodes_to_retry, was_noop};
use crate::model::Table;
use crate::problem::Result;
use crate::run::journal::{BatchWait, RunId};
use crate::run::{Run, StopLevel, audit};
use crate::text;
use crate::tui::widgets::SearchBox;
use crate::tui::{Action, Canvas, Cx, Input, Load, Loadable, Offer, Screen, offer};

pub struct LiveRun {
    id: RunId,
    /// Set while this console is making the run, and so can steer it.
    run: Option<Run>,
    view: Loadable<Rc<FeedUpdate>>,
    was_noop: bool,
    wants: watch::Sender<FeedRequest>,
    roster: NodeList,
    panes: Panes,
    is_zoomed: bool,
    shows_diffs: bool,
    search: SearchBox,
    /// Where the reader is in one node's output. With none, or on another node, the pane follows its output.
    reading: Option<(usize, Reading)>,
    pane_areas: Vec<(usize, Rect)>,
    focused_area: Rect,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Panes {
    Grid,
    One,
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
            panes: Panes::Grid,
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
            self.roster.arrange(view);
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
        let Some(node) = self.roster.selected() else { return };
        let Some(text) = view.panes.get(&node) else { return };
        let pane = PaneView { text, area: self.focused_area };
        let top = pane.scrolled(self.top_of(node, &pane), action);
        let follows = top >= pane.end() && !pane.text.is_diff;
        self.reading = Some((node, if follows { Reading::Following } else { Reading::From(top) }));
        self.roster.hold(Some(node));
    }

    /// Past a pane's last match, it goes on to the next node that has any.
    fn step_match(&mut self, direction: Direction, view: &FeedUpdate) {
        let Some(node) = self.roster.selected() else { return };
        let Some(text) = view.panes.get(&node) else { return };
        let hit = match self.current_hit(node, text) {
            Some(hit) => hit.checked_add_signed(if direction == Direction::Next { 1 } else { -1 }),
            None => Some(0),
        };
        if let Some(hit) = hit.filter(|hit| *hit < text.hits.len()) {
            self.reading = Some((node, Reading::Hit(hit)));
            self.roster.hold(Some(node));
        } else {
            self.roster.step(direction);
            let hit = if direction == Direction::Next { 0 } else { usize::MAX };
            self.reading = self.roster.selected().map(|node| (node, Reading::Hit(hit)));
        }
    }

    /// The marked nodes, or else those that a search found, or else the row's.
    fn chosen(&self, view: &FeedUpdate) -> Vec<usize> {
        if !self.roster.marked.is_empty() {
            self.roster.marked.iter().copied().collect()
        } else if view.hits.is_some() {
            self.roster.nodes_of(view, self.roster.rows())
        } else {
            self.roster.nodes_of(view, self.roster.selected().as_slice())
        }
    }

    fn run_offers(&self, view: &FeedUpdate) -> Vec<Offer> {
        let record = &view.record;
        let mut offers = Vec::new();
        if let Some(run) = &self.run
            && record.is_live()
        {
            match record.waiting {
                Some(BatchWait::Gate) => offers.push(offer(Action::Continue, "continue")),
                Some(BatchWait::Until(_)) => offers.push(offer(Action::Continue, "skip the pause")),
                None => {}
            }
            let label = match StopLevel::after(run.stage()) {
                StopLevel::Drain => "stop",
                StopLevel::Term => "send TERM",
                StopLevel::Kill => "send KILL",
            };
            offers.push(offer(Action::Stop, label));
        } else if !record.is_live() {
            if self.was_noop {
                offers.push(offer(Action::Apply, "apply for real"));
            }
            if record.can_resume() {
                offers.push(offer(Action::Resume, "resume"));
            }
            if !nodes_to_retry(record, UnknownNodes::Include).is_empty() {
                offers.push(offer(Action::Retry, "retry failed"));
            }
        }
        let ending = self.roster.selected().and_then(|node| record.nodes[node].ending.as_ref());
        if ending.is_some_and(|ending| ending.report_hash.is_some()) {
            offers.push(offer(Action::Report, "report"));
        }
        offers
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
        let Some(view) = self.view.get() else { return Vec::new() };
        if self.search.is_typing() {
            return self.search.offers("search");
        }
        let mut offers = self.run_offers(view);
        if view.hits.is_some() {
            offers.extend([offer(Action::NextMatch, "next"), Action::PreviousMatch.into()]);
        }
        let is_scrolled =
            self.roster.selected().is_some_and(|node| matches!(self.reading_of(node), Some(Reading::From(_))));
        offers.push(if is_scrolled { offer(Action::Follow, "follow") } else { Action::Follow.into() });
        offers.extend([offer(Action::Zoom, if self.is_zoomed { "unzoom" } else { "zoom" }), Action::Open.into()]);
        offers.extend(self.search.offers("search"));
        if self.is_zoomed && !self.search.is_shown() {
            offers.push(Action::Back.into());
        }
        let run_label = match self.roster.marked.len() {
            0 if view.hits.is_some() => "run on found".into(),
            0 => "run".into(),
            count => format!("run on {}", text::thousands(count)),
        };
        offers.extend([
            offer(Action::Layout, "layout"),
            offer(Action::Fold, if self.roster.is_folded { "unfold" } else { "fold" }),
            offer(Action::Diff, if self.shows_diffs { "output" } else { "diff" }),
            offer(Action::Run, run_label),
            offer(Action::Shell, "ssh"),
            offer(Action::SaveOutput, "save"),
        ]);
        offers.extend(
            [Action::Mark, Action::MarkAll, Action::Node, Action::Narrow, Action::Copy, Action::Export]
                .map(Offer::from),
        );
        offers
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
        self.roster.click(*position)
    }

    fn act(&mut self, action: Action, cx: &mut Cx<Self>) {
        let Some(view) = self.view.get().cloned() else { return };
        if self.search.act(action) {
            return;
        }
        match action {
            Action::PageUp | Action::PageDown => self.scroll(action, &view),
            Action::Follow => self.scroll(Action::Bottom, &view),
            Action::Left => self.roster.step(Direction::Previous),
            Action::Right => self.roster.step(Direction::Next),
            _ if action.is_movement() && self.is_zoomed => self.scroll(action, &view),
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
            Action::Layout => self.panes = if self.panes == Panes::Grid { Panes::One } else { Panes::Grid },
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
        let text = self.view.get()?.panes.get(&self.roster.selected()?)?;
        Some(text.lines.iter().map(|line| line.text.as_str()).collect::<Vec<_>>().join("\n"))
    }

    fn is_animated(&self) -> bool {
        self.view.get().is_some_and(|view| view.record.is_live())
    }
}
