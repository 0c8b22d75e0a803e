//! The node list.

use ratatui::layout::{Margin, Rect};
use strum::VariantArray;

use super::node_columns::{self, STATUS_COLUMN};
use crate::model::{self, Status};
use crate::pql::{Path, Scope};
use crate::problem::Result;
use crate::session::Session;
use crate::text;
use crate::tui::screens::{browse, explain, launch};
use crate::tui::widgets::{TableView, status_tiles};
use crate::tui::{
    Action, BoxedScreen, Canvas, Cx, Input, Load, LoadState, Loadable, Offer, Rich, Screen, Tone, Updates, dialogs,
    offer, take_rows,
};
use crate::views::nodes::{FactColumns, NodeListing, NodeRow, columns};

struct Nodes {
    table: TableView<NodeRow>,
    tiles: Vec<(Status, usize)>,
    /// Ready once the list is whole. Rows may show before that, but they cannot be acted on as a whole.
    state: Loadable<()>,
    /// Facts, event counts and flags come after the rows.
    has_all_columns: bool,
    /// What the next refresh starts from.
    listing: Option<NodeListing>,
    /// `None` for the default set.
    chosen_facts: Option<Vec<Path>>,
    with_inactive: bool,
    is_scope_narrowed: bool,
}

pub fn nodes() -> BoxedScreen {
    let table = TableView::new(|row: &NodeRow| row.node.certname.as_str().into(), columns(&[], FactColumns::BuiltIn));
    Nodes {
        table: table.with_marks().sorted_by(STATUS_COLUMN).when_empty("No node is in this scope."),
        tiles: Vec::new(),
        state: Loadable::Loading,
        has_all_columns: false,
        listing: None,
        chosen_facts: None,
        with_inactive: false,
        is_scope_narrowed: false,
    }
    .boxed()
}

/// Rows with their tiles, counted off the console's thread.
struct Rows(Vec<NodeRow>, Vec<(Status, usize)>);

impl From<Vec<NodeRow>> for Rows {
    fn from(members: Vec<NodeRow>) -> Self {
        let count = |&status| (status, members.iter().filter(|member| member.status == status).count());
        let tiles = Status::VARIANTS.iter().map(count).collect();
        Self(members, tiles)
    }
}

async fn load(mut listing: NodeListing, is_first: bool, updates: &Updates<Nodes>) -> Result<()> {
    let mut show_first = |members: Vec<NodeRow>| {
        let Rows(members, tiles) = members.into();
        updates.send(|nodes, cx| {
            nodes.tiles = tiles;
            nodes.table.set_first_rows(members, cx);
        });
    };
    let show = |listing: &NodeListing| {
        let Rows(members, tiles) = listing.members().into();
        updates.send(|nodes, cx| {
            nodes.tiles = tiles;
            if nodes.state.get().is_some() {
                nodes.table.set_rows(members, cx)
            } else {
                nodes.table.set_first_rows(members, cx)
            }
            nodes.state.finish(Ok(()), cx);
        });
    };
    let known = if is_first { listing.members() } else { Vec::new() };
    let shows_arrivals = is_first && known.is_empty();
    if !known.is_empty() {
        show_first(known);
    }
    listing.load_nodes(if shows_arrivals { Some(&mut show_first) } else { None }).await?;
    if is_first {
        show(&listing);
    }
    listing.load_facts().await?;
    listing.load_events().await?;
    show(&listing);
    listing.scan_logs().await?;
    show(&listing);
    updates.send(|nodes, _| (nodes.listing, nodes.has_all_columns) = (Some(listing), true));
    Ok(())
}

fn named(rows: Vec<&NodeRow>) -> Option<Scope> {
    (!rows.is_empty()).then(|| Scope::of_names(rows.iter().map(|row| &row.node.certname)))
}

impl Nodes {
    fn paths(&self, session: &Session) -> Vec<Path> {
        self.chosen_facts.clone().unwrap_or_else(|| session.settings().console.default_columns())
    }

    fn show_columns(&mut self, cx: &mut Cx<Self>) {
        let are_chosen = self.chosen_facts.is_some() || cx.session.settings().console.columns.contains_key("default");
        let facts = if are_chosen { FactColumns::Chosen } else { FactColumns::BuiltIn };
        self.table.set_columns(columns(&self.paths(&cx.session), facts), cx);
    }

    fn choose_facts(&mut self, paths: Vec<Path>, cx: &mut Cx<Self>) {
        if let Some(listing) = &mut self.listing {
            listing.set_paths(paths.clone());
        }
        self.chosen_facts = Some(paths);
        self.has_all_columns = false;
        // The old values must not show under the new titles.
        let members =
            self.table.rows().iter().map(|member| NodeRow { facts: None, ..member.clone() }).collect::<Vec<_>>();
        self.table.set_rows(members, cx);
        self.show_columns(cx);
        self.load(Load::Refresh, cx);
    }

    fn compare(&mut self, cx: &mut Cx<Self>) {
        let [left, right] = self.table.marked()[..] else { return cx.say("Mark two nodes to compare them") };
        let left = left.node.certname.clone();
        let right = right.node.certname.clone();
        dialogs::choose(cx, "Compare their", vec!["facts".into(), "catalogs".into()], move |_, what, cx| {
            cx.open(if what == "facts" { browse::compare_facts } else { browse::compare_catalogs }(&left, &right));
        });
    }

    fn open_shell(&mut self, cx: &mut Cx<Self>) {
        match self.table.chosen()[..] {
            [] => {}
            [row] => launch::shell(&row.node.certname, cx),
            ref rows => cx.say(format!("A shell opens on one node, and {} are marked", text::thousands(rows.len()))),
        }
    }

    fn open_selected(&mut self, action: Action, cx: &mut Cx<Self>) {
        let Some(NodeRow { node, .. }) = self.table.selected() else { return };
        match (action, &node.latest_report_hash) {
            (Action::Open, _) => cx.open(super::node(&node.certname)),
            (Action::Report, Some(hash)) => cx.open(super::report(hash)),
            (Action::Report, None) => cx.say(format!("{} has no report", node.certname)),
            (Action::Catalog, _) => cx.open(browse::catalog(&node.certname)),
            (Action::Explain, _) => cx.open(explain::node(&node.certname)),
            _ => {}
        }
    }

    fn draw_tiles(&self, row: Rect, canvas: &mut Canvas) {
        let note = match &self.state {
            Loadable::Loading => format!("loading, {} so far", text::thousands(self.table.rows().len())),
            _ if self.with_inactive => "with inactive nodes".into(),
            _ => String::new(),
        };
        let rest = canvas.line_right(row.inner(Margin::new(1, 0)), &Rich::new(note, Tone::Warning));
        canvas.line(rest, &status_tiles(&self.tiles, rest.width));
    }
}

impl Screen for Nodes {
    fn title(&self) -> String {
        "Nodes".into()
    }

    fn load(&mut self, why: Load, cx: &mut Cx<Self>) {
        self.state.start(why);
        if why == Load::Fresh {
            self.listing = None;
            self.is_scope_narrowed = cx.is_narrowed();
            self.has_all_columns = false;
            self.table.clear(cx);
            self.show_columns(cx);
        }
        let earlier = self.listing.clone();
        let is_first = self.state.get().is_none();
        let scope = cx.scope();
        let paths = self.paths(&cx.session);
        let with_inactive = self.with_inactive;
        let recent = cx.recent_nodes().filter(|_| earlier.is_none()).cloned();
        cx.stream_query("nodes", async move |session, updates| {
            let new =
                |source| NodeListing::new(session.fleet(source, scope), paths, with_inactive).starting_from(recent);
            let loaded = async { load(earlier.unwrap_or(new(session.source().await?)), is_first, &updates).await };
            if let Err(problem) = loaded.await {
                updates.send(|nodes, cx| {
                    // Part of a list must not pass for all of it.
                    if nodes.state.get().is_none() {
                        nodes.table.clear(cx);
                    }
                    nodes.state.finish(Err(problem), cx);
                });
            }
        });
    }

    fn offers(&self) -> Vec<Offer> {
        let mut offers = self.table.offers([offer(Action::Open, "open"), offer(Action::Run, "run")]);
        if !self.table.is_typing() {
            offers.extend([
                offer(Action::Report, "report"),
                offer(Action::Status, "status"),
                offer(Action::Columns, "columns"),
            ]);
            let quiet = [
                Action::Narrow,
                Action::Catalog,
                Action::Explain,
                Action::Compare,
                Action::Shell,
                Action::Inactive,
                Action::Export,
                Action::Copy,
            ];
            offers.extend(quiet.map(Offer::from));
        }
        offers
    }

    fn input(&mut self, input: &Input, cx: &mut Cx<Self>) -> bool {
        self.table.input(input, cx)
    }

    fn act(&mut self, action: Action, cx: &mut Cx<Self>) {
        match action {
            _ if self.table.act(action, cx) => {}
            Action::Export => cx.say("The list is not whole yet"),
            Action::Run | Action::Narrow if self.state.get().is_none() => cx.say("The list is not whole yet"),
            Action::Columns => node_columns::choose(&self.paths(&cx.session), cx, Self::choose_facts),
            Action::Compare => self.compare(cx),
            Action::Shell => self.open_shell(cx),
            Action::Inactive => {
                self.with_inactive ^= true;
                self.load(Load::Fresh, cx);
            }
            Action::Status => {
                dialogs::choose(
                    cx,
                    "Only nodes that are",
                    Status::VARIANTS.iter().map(Status::to_string).collect(),
                    |_, status, cx| {
                        let nodes = status.parse().map(|status| Scope::status(status, cx.cutoff()));
                        if let Ok(nodes) = nodes {
                            cx.show_nodes(nodes);
                        }
                    },
                );
            }
            _ => self.open_selected(action, cx),
        }
    }

    fn draw(&mut self, area: Rect, canvas: &mut Canvas) {
        let is_arriving = matches!(self.state, Loadable::Loading) && !self.table.rows().is_empty();
        let Some(mut area) = (if is_arriving { Some(area) } else { self.state.draw(area, canvas) }) else { return };
        self.draw_tiles(take_rows(&mut area, 1), canvas);
        self.table.draw(area, canvas);
    }

    /// The marked nodes, else a narrowed list, else the one under the cursor: never the whole fleet unasked.
    fn nodes(&mut self, scope: &Scope) -> Option<Scope> {
        if self.table.has_marks() {
            return named(self.table.marked());
        }
        if !self.table.filter().is_empty() {
            // What a filter leaves out is known only once every row is here.
            self.state.get()?;
            if self.table.is_narrowed() {
                return named(self.table.shown().collect());
            }
        }
        if self.is_scope_narrowed { Some(scope.clone()) } else { named(self.table.chosen()) }
    }

    fn selection_notes(&mut self) -> Vec<String> {
        self.table.selection_notes()
    }

    fn export(&mut self) -> Option<model::Table> {
        self.has_all_columns.then(|| self.table.export())
    }

    fn copy(&mut self) -> Option<String> {
        self.table.chosen().into_iter().map(|row| row.node.certname.clone()).reduce(|all, name| all + "\n" + &name)
    }

    fn load_state(&self) -> LoadState {
        self.state.state()
    }
}
