//! The first screen: how the fleet is, since when, and why.

use std::collections::HashMap;

use jiff::Timestamp;
use ratatui::layout::{Margin, Rect};
use serde_json::json;
use strum::VariantArray;

use super::board::{Board, ShowsBoard};
use super::findings::Findings;
use super::{cause, chart, tiles};
use crate::launch::blocking;
use crate::model::{self, Status};
use crate::pql::{Cutoff, Entity, Scope};
use crate::session::Session;
use crate::text::count_of;
use crate::triage::{self, Cause, CommonAttribute, Cure, Fingerprint};
use crate::tui::screens::{fleet, launch};
use crate::tui::widgets::{TableView, table_of};
use crate::tui::{
    Action, Canvas, Cx, Input, Load, LoadState, Loadable, NodeCount, Offer, QueryContext, Rich, Screen, Tone, offer,
    take_last_rows, take_rows,
};
use crate::views::View;

pub struct Overview {
    board: Board,
    table: TableView<Cause>,
    onsets: Findings<Timestamp>,
    traits: Findings<Vec<CommonAttribute>>,
    cures: HashMap<Fingerprint, Cure>,
    resources: Loadable<usize>,
    cutoff: Loadable<Cutoff>,
    tile: Status,
    is_on_tiles: bool,
    tile_places: Vec<(Status, Rect)>,
}

impl ShowsBoard for Overview {
    fn board(&mut self) -> &mut Board {
        &mut self.board
    }

    fn causes_changed(&mut self, cx: &mut Cx<Self>) {
        self.show_causes(cx);
        let Some(causes) = self.board.causes.get() else { return };
        let asked = causes.clone();
        let recall = |session: Session| async move {
            triage::cures(&session.past_runs().list().await.unwrap_or_default(), &asked)
        };
        cx.request("cures", recall, |overview, cures, cx| {
            overview.cures = cures;
            overview.show_causes(cx);
        });
        if let Some(asked) = self.onsets.wanted(causes) {
            let find = async move |context: QueryContext| Ok((triage::onsets(&context.scoped(), &asked).await?, asked));
            cx.query("onsets", find, |overview, answer, cx| {
                overview.onsets.learn(answer);
                overview.show_causes(cx);
                overview.load_the_rest(cx);
            });
        } else {
            self.load_the_rest(cx);
        }
    }
}

impl Overview {
    /// These come last, since they read every node's facts and resources, and would slow what is more urgent.
    fn load_the_rest(&mut self, cx: &mut Cx<Self>) {
        let Some(causes) = self.board.causes.get().filter(|_| self.board.has_read_all_logs()) else { return };
        if let Some(asked) = self.traits.wanted(causes) {
            let find =
                async move |context: QueryContext| Ok((triage::in_common(&context.scoped(), &asked).await?, asked));
            cx.query("traits", find, |overview, answer, cx| {
                overview.traits.learn(answer);
                overview.show_causes(cx);
            });
        }
        if matches!(self.resources, Loadable::Loading) {
            let count = async |context: QueryContext| context.scoped().count(Entity::Resources, None).await;
            cx.fetch("resources", |overview| &mut overview.resources, count);
        }
    }

    pub fn new() -> Self {
        Self {
            board: Board::default(),
            table: table_of(&cause::CAUSES),
            onsets: Findings::new(),
            traits: Findings::new(),
            cures: HashMap::new(),
            resources: Loadable::Loading,
            cutoff: Loadable::Loading,
            tile: Status::Failed,
            is_on_tiles: false,
            tile_places: Vec::new(),
        }
    }

    fn show_causes(&mut self, cx: &mut Cx<Self>) {
        let explained = |one: &Cause| Cause {
            since: self.onsets.of(one),
            in_common: self.traits.of(one),
            cure: self.cures.get(&one.shape).cloned(),
            ..one.clone()
        };
        let causes: Vec<Cause> = self.board.causes.get().into_iter().flatten().map(explained).collect();
        self.table.set_first_rows(causes, cx);
    }

    fn focused_tile(&self) -> Option<Status> {
        let has_no_causes = self.board.causes.get().is_some_and(Vec::is_empty);
        (self.is_on_tiles || has_no_causes).then_some(self.tile)
    }

    fn chosen_nodes(&mut self) -> Option<Scope> {
        match self.focused_tile() {
            Some(status) => Some(Scope::status(status, *self.cutoff.get()?)),
            None => cause::nodes_of(&self.table.chosen()),
        }
    }

    /// On the nodes that have the cause now.
    fn propose_cure(&mut self, cx: &mut Cx<Self>) {
        let Some(cause) = self.table.selected() else { return };
        let Some((id, nodes)) = cause.cure.as_ref().map(|cure| cure.run).zip(cause::nodes_of(&[cause])) else { return };
        let selection = cx.selection(cx.scope().and(nodes), Vec::new());
        let read = move |session: Session| blocking(move || session.journal().read(id));
        cx.request("cure", read, |_, record, cx| {
            match record.and_then(|record| launch::cure(&record, selection, &cx.session)) {
                Ok(form) => cx.open(form),
                Err(problem) => cx.complain(problem),
            }
        });
    }

    fn step_tile(&mut self, is_rightwards: bool) {
        let at = self.tile as usize;
        let count = Status::VARIANTS.len();
        self.tile = Status::VARIANTS[(at + if is_rightwards { 1 } else { count - 1 }) % count];
    }

    fn draw_chart(&self, area: &mut Rect, canvas: &mut Canvas) {
        // On a short terminal the causes need the rows, so only the failed runs are drawn.
        let rows = match area.height {
            ..12 => return,
            12..20 => 2,
            20..26 => chart::FEWEST_ROWS,
            _ => chart::FEWEST_ROWS + 2,
        };
        let pane = take_rows(area, 1 + rows);
        let title = Rich::new(format!("Runs by {}", self.board.period), Tone::Title);
        let inside = canvas.rule(pane, &title);
        note_on_rule(pane, &title, &Rich::new(self.population(), Tone::Dim), canvas);
        match self.board.chart.get() {
            Some(runs) => chart::draw(runs, inside, canvas),
            None => _ = self.board.chart.draw(inside, canvas),
        }
    }

    fn population(&self) -> String {
        let nodes = self.board.tiles.get().map_or(0, |tiles| tiles.total());
        let resources = self.resources.get().filter(|&&count| count > 0 && nodes > 0);
        let resources = resources.map(|count| format!(" · {}, {} a node", count_of(*count, "resource"), count / nodes));
        count_of(nodes, "node") + &resources.unwrap_or_default()
    }

    fn draw_causes(&mut self, area: Rect, canvas: &mut Canvas) {
        let mut title = Rich::new("Failures by cause", Tone::Title);
        let count = self.table.rows().len();
        if count > 0 {
            let nodes = count_of(self.board.count_troubled(|_| true), "node");
            title = title.and(format!("  {} on {nodes}", count_of(count, "cause")), Tone::Dim);
        }
        let inside = canvas.rule(area, &title);
        note_on_rule(area, &title, &self.progress(), canvas);
        let Some(mut inside) = self.board.causes.draw(inside, canvas) else { return };
        if count == 0 && self.board.has_read_all_logs() {
            let all_well = Rich::new("✓ No failed run, cached catalog or logged error.", Tone::Good);
            canvas.lines(inside.inner(Margin::new(2, u16::from(inside.height > 2))), &[all_well]);
        } else if count > 0 {
            let list_rows = (count.min(inside.height.into()) as u16 + 2).min(inside.height * 3 / 5).max(4);
            let rows = inside.height.saturating_sub(list_rows);
            let pane = take_last_rows(&mut inside, if rows < 3 { 0 } else { rows });
            let has_focus = self.focused_tile().is_none();
            self.table.draw_pane(inside, has_focus, canvas);
            if let Some(cause) = self.table.cursor_row() {
                let mut inside = canvas.rule(pane, &Rich::default()).inner(Margin::new(2, 0));
                for line in cause::description(cause, inside.as_size(), &canvas.clock) {
                    canvas.line(take_rows(&mut inside, 1), &line);
                }
            }
        }
    }

    fn progress(&self) -> Rich {
        let is_dating = self.table.rows().iter().any(|cause| !self.onsets.has_asked(cause));
        let is_comparing = self.table.rows().iter().any(|cause| cause.in_common.is_none());
        match self.onsets.problem.as_ref().or(self.traits.problem.as_ref()) {
            _ if self.board.causes.get().is_none() => Rich::default(),
            Some(problem) => Rich::new(format!("⚠ details are missing: {}", problem.cause), Tone::Warning),
            None if !self.board.has_read_all_logs() => Rich::new("reading the other logs…", Tone::Dim),
            None if is_dating => Rich::new("finding when each began…", Tone::Dim),
            None => Rich::new(if is_comparing { "comparing facts…" } else { "" }, Tone::Dim),
        }
    }
}

/// At the right end of a rule, clear of its title.
fn note_on_rule(rule: Rect, title: &Rich, note: &Rich, canvas: &mut Canvas) {
    let taken = (title.width() as u16 + 4).min(rule.width);
    if note.width() > 0 {
        let room = Rect { x: rule.x + taken, width: (rule.width - taken).saturating_sub(1), ..rule };
        canvas.line_right(room, &Rich::from(" ").then(note.clone()).and(" ", Tone::Text));
    }
}

impl Screen for Overview {
    fn title(&self) -> String {
        "Overview".into()
    }

    fn load(&mut self, why: Load, cx: &mut Cx<Self>) {
        if why == Load::Fresh {
            self.onsets = Findings::new();
            self.traits = Findings::new();
            self.resources = Loadable::Loading;
            for slot in ["onsets", "traits", "resources"] {
                cx.cancel(slot);
            }
            self.table.clear(cx);
        }
        cx.fetch(
            "cutoff",
            |overview| &mut overview.cutoff,
            async |context: QueryContext| Ok(context.scoped().moving_cutoff()),
        );
        self.board.load(why, cx);
    }

    fn offers(&self) -> Vec<Offer> {
        let mut offers = vec![offer(Action::Open, "nodes"), offer(Action::Run, "run")];
        let is_on_causes = self.focused_tile().is_none();
        let is_on_silent = self.focused_tile() == Some(Status::Unreported);
        offers.push(if is_on_silent { offer(Action::PuppetStatus, "why silent") } else { Action::PuppetStatus.into() });
        if is_on_causes {
            offers.extend(
                self.table
                    .cursor_row()
                    .and_then(|cause| cause.cure.as_ref())
                    .map(|_| offer(Action::Cure, "cure again")),
            );
            offers.extend([offer(Action::Details, "details"), offer(Action::Report, "report"), Action::Copy.into()]);
        }
        offers.extend([
            offer(Action::NextPane, if is_on_causes { "tiles" } else { "causes" }),
            offer(Action::Range, self.board.period.other().plural()),
        ]);
        offers.extend([Action::PreviousPane, Action::Narrow, Action::Export].map(Offer::from));
        if is_on_causes { self.table.offers(offers) } else { offers }
    }

    fn input(&mut self, input: &Input, cx: &mut Cx<Self>) -> bool {
        if let Input::Click(position) = input {
            let tile = self.tile_places.iter().find(|(_, place)| place.contains(*position));
            self.is_on_tiles = tile.is_some();
            if let Some(&(status, _)) = tile {
                self.tile = status;
                cx.trigger(Action::Open);
                return true;
            }
        }
        self.focused_tile().is_none() && self.table.input(input, cx)
    }

    fn act(&mut self, action: Action, cx: &mut Cx<Self>) {
        let is_on_tiles = self.focused_tile().is_some();
        match action {
            Action::Left | Action::Right if is_on_tiles => self.step_tile(action == Action::Right),
            Action::Down if is_on_tiles => self.is_on_tiles = false,
            _ if !is_on_tiles && self.table.act(action, cx) => {}
            Action::NextPane | Action::PreviousPane => self.is_on_tiles = !is_on_tiles,
            Action::Cure => self.propose_cure(cx),
            Action::PuppetStatus => {
                if let Some(nodes) = self.chosen_nodes() {
                    let selection = cx.selection(cx.scope().and(nodes), Vec::new());
                    cx.open(launch::puppet_status(selection));
                }
            }
            Action::Range => self.board.switch_period(cx),
            Action::Open => {
                if let Some(nodes) = self.chosen_nodes() {
                    cx.show_nodes(nodes);
                }
            }
            Action::Details => {
                if let Some(selected) = self.table.selected() {
                    cx.open(cause::page(selected));
                }
            }
            Action::Report => {
                if let Some(one) = self.table.selected() {
                    cx.open(fleet::report(&one.example().report));
                }
            }
            _ => {}
        }
    }

    fn draw(&mut self, area: Rect, canvas: &mut Canvas) {
        let Some(mut area) = self.board.tiles.draw(area, canvas) else { return };
        if self.board.tiles.get().is_some_and(|tiles| tiles.total() == 0) {
            return canvas
                .notice(area, "No nodes. Either the scope matches none, or none has reported to PuppetDB yet.");
        }
        self.tile_places = tiles::draw(&self.board, self.focused_tile(), &mut area, canvas);
        self.draw_chart(&mut area, canvas);
        self.draw_causes(area, canvas);
    }

    fn nodes(&mut self, scope: &Scope) -> Option<Scope> {
        // Marks on causes win even while a tile has the focus.
        let nodes = if self.table.has_marks() { cause::nodes_of(&self.table.marked()) } else { self.chosen_nodes() };
        Some(scope.clone().and(nodes?))
    }

    fn selection_notes(&mut self) -> Vec<String> {
        if self.focused_tile().is_none() || self.table.has_marks() { self.table.selection_notes() } else { Vec::new() }
    }

    fn export(&mut self) -> Option<model::Table> {
        if self.focused_tile().is_none() {
            return Some(cause::CAUSES.export(&Vec::from_iter(self.table.shown())));
        }
        let tiles = self.board.tiles.get()?;
        let rows = Status::VARIANTS.iter().map(|&status| vec![json!(status), json!(tiles.count(status))]);
        Some(model::Table::new(&["status", "nodes"], rows))
    }

    fn copy(&mut self) -> Option<String> {
        self.table.selected().map(|cause| cause.example().fault.message.clone())
    }

    fn node_count(&self) -> Option<NodeCount> {
        Some(self.board.tiles.get().map_or(NodeCount::Pending, |tiles| NodeCount::Known(tiles.total())))
    }

    fn load_state(&self) -> LoadState {
        self.board.load_state()
    }
}
