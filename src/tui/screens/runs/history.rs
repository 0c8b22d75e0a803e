//! The Runs page: live and past runs, and who ran what where.

use std::sync::Arc;
use std::time::Duration;

use ratatui::layout::{Margin, Rect};

use super::audit_filter::{Audit, AuditDialog};
use super::live::LiveRun;
use super::{outcome_look, outcome_word, state_label};
use crate::launch::Request;
use crate::model;
use crate::problem::{Problem, ResultExt};
use crate::run::audit;
use crate::run::journal::{self, RunRecord};
use crate::session::Session;
use crate::text;
use crate::tui::screens::launch;
use crate::tui::widgets::{Cell, Column, TableView};
use crate::tui::{
    Action, Canvas, Cx, Input, Load, Loadable, Offer, Rich, Screen, Tone, Updates, offer, take_last_rows, take_rows,
};

const LIVE_INTERVAL: Duration = Duration::from_secs(1);

/// A run, or one node of it.
struct Row {
    key: String,
    record: Arc<RunRecord>,
    node: Option<usize>,
}

pub struct RunsPage {
    runs: Loadable<Vec<Arc<RunRecord>>>,
    unreadable: Vec<Problem>,
    table: TableView<Row>,
    audit: Audit,
    is_by_node: bool,
}

impl RunsPage {
    pub fn new() -> Self {
        let table = TableView::new(|row: &Row| row.key.as_str().into(), run_columns())
            .when_empty("No runs. To start one, choose nodes on any page and use Run.");
        Self { runs: Loadable::Loading, unreadable: Vec::new(), table, audit: Audit::default(), is_by_node: false }
    }

    fn arrange(&mut self, cx: &mut Cx<Self>) {
        let filter = &self.audit.filter;
        let mut rows = Vec::new();
        for record in self.runs.get().into_iter().flatten().filter(|record| filter.keeps(record)) {
            let row =
                |node: Option<usize>| Row { key: format!("{} {node:?}", record.id), record: record.clone(), node };
            if self.is_by_node {
                rows.extend(filter.nodes(record).map(|(_, node)| row(Some(node))));
            } else {
                rows.push(row(None));
            }
        }
        self.table.set_first_rows(rows, cx);
    }

    fn heading(&self) -> Vec<Rich> {
        let words = self.audit.words.given();
        let filter = Rich::join(
            words.map(|(label, word)| Rich::new(format!("{} ", label), Tone::Dim).and(word, Tone::Accent)),
            "  ",
        );
        let unreadable = self.unreadable.first().map(|first| {
            Rich::new(
                format!("⚠ {} unreadable: {}", text::count_of(self.unreadable.len(), "run"), first.cause),
                Tone::Warning,
            )
        });
        Some(filter).filter(|filter| filter.width() > 0).into_iter().chain(unreadable).collect()
    }
}

/// Reads every run once, and then only those that are still going.
async fn follow(session: Session, updates: Updates<RunsPage>) {
    let mut known: Option<Vec<Arc<RunRecord>>> = None;
    loop {
        let journal = session.journal();
        let updates_unreadable = known.is_none();
        let read = tokio::task::spawn_blocking(move || match known {
            None => journal
                .history()
                .map(|journal::RunHistory { runs, unreadable }| (runs.into_iter().map(Arc::new).collect(), unreadable)),
            Some(runs) => {
                let again = |run: Arc<RunRecord>| {
                    if run.is_live() { journal.read(run.id).map(Arc::new).ok() } else { Some(run) }
                };
                Ok((runs.into_iter().filter_map(again).collect::<Vec<_>>(), Vec::new()))
            }
        });
        let read = read.await.or_failed("cannot read the journal").flatten();
        known = read
            .as_ref()
            .ok()
            .map(|(runs, _)| runs.clone())
            .filter(|runs: &Vec<_>| runs.iter().any(|run| run.is_live()));
        let show = move |history: &mut RunsPage, cx: &mut Cx<RunsPage>| {
            let runs = read.map(|(runs, unreadable)| {
                if updates_unreadable {
                    history.unreadable = unreadable;
                }
                runs
            });
            history.runs.finish(runs, cx);
            history.arrange(cx);
        };
        updates.send_and_wait(show).await;
        if known.is_none() {
            return;
        }
        tokio::time::sleep(LIVE_INTERVAL).await;
    }
}

fn run_columns() -> Vec<Column<Row>> {
    let tally = |record: &RunRecord| {
        let part = |(outcome, count)| {
            let (symbol, tone) = outcome_look(outcome);
            Rich::new(format!("{symbol}{}", text::thousands(count)), tone)
        };
        Rich::join(record.counts().into_iter().map(part), " ")
    };
    vec![
        Column::new("run", |row: &Row| Cell::Count(row.record.id as usize, Tone::Text)),
        Column::new("state", |row: &Row| Cell::Rich(state_label(row.record.state()))),
        Column::new("started", |row: &Row| Cell::Time(row.record.header.started)),
        Column::new("user", |row: &Row| Cell::text(&row.record.header.user)),
        Column::new("nodes", move |row: &Row| Cell::Rich(tally(&row.record))),
        Column::new("job", |row: &Row| Cell::text(&row.record.header.title)).grow(),
        Column::new("reason", |row: &Row| Cell::text(row.record.reason().unwrap_or_default())).optional(),
        Column::new("context", |row: &Row| Cell::maybe(row.record.header.context.as_deref())).optional(),
    ]
}

fn node_columns() -> Vec<Column<Row>> {
    let outcome = |row: &Row| {
        let outcome = row.record.nodes[row.node?].outcome()?;
        let (symbol, tone) = outcome_look(outcome);
        Some(Rich::new(format!("{symbol} {}", outcome_word(outcome)), tone))
    };
    vec![
        Column::new("run", |row: &Row| Cell::Count(row.record.id as usize, Tone::Text)),
        Column::new("started", |row: &Row| Cell::Time(row.record.header.started)),
        Column::new("user", |row: &Row| Cell::text(&row.record.header.user)),
        Column::new("node", |row: &Row| Cell::maybe(row.node.map(|node| row.record.name(node)))),
        Column::new("outcome", move |row: &Row| outcome(row).map_or(Cell::Empty, Cell::Rich)),
        Column::new("job", |row: &Row| Cell::text(&row.record.header.title)).grow(),
        Column::new("reason", |row: &Row| Cell::text(row.record.reason().unwrap_or_default())).optional(),
    ]
}

impl Screen for RunsPage {
    fn title(&self) -> String {
        "Runs".into()
    }

    fn load(&mut self, _: Load, cx: &mut Cx<Self>) {
        cx.stream("runs", follow);
    }

    fn offers(&self) -> Vec<Offer> {
        let record = self.table.cursor_row().map(|row| &row.record);
        let open = record.map(|record| offer(Action::Open, if record.is_live() { "follow" } else { "replay" }));
        let is_unfinished =
            record.is_some_and(|record| !record.is_live() && record.nodes.iter().any(|node| node.started.is_none()));
        let own = [
            offer(Action::Range, "audit filter"),
            offer(Action::View, if self.is_by_node { "by run" } else { "by node" }),
            offer(Action::Export, "export"),
            Action::Copy.into(),
        ];
        self.table.offers(open.into_iter().chain(is_unfinished.then(|| offer(Action::Resume, "resume"))).chain(own))
    }

    fn input(&mut self, input: &Input, cx: &mut Cx<Self>) -> bool {
        self.table.input(input, cx)
    }

    fn act(&mut self, action: Action, cx: &mut Cx<Self>) {
        if self.table.act(action, cx) {
            return;
        }
        match (action, self.table.selected().map(|row| (row.record.id, row.node))) {
            (Action::Open, Some((id, node))) => cx.open(LiveRun::new(id).at(node).boxed()),
            (Action::Resume, Some((id, _))) => cx.open(launch::take_up(Request::Resume(id))),
            (Action::View, _) => {
                self.is_by_node ^= true;
                self.table.set_columns(if self.is_by_node { node_columns() } else { run_columns() }, cx);
                self.arrange(cx);
            }
            (Action::Range, _) => {
                let reply = cx.reply(|history, audit, cx| {
                    history.audit = audit;
                    history.arrange(cx);
                });
                cx.open(AuditDialog::new(&self.audit.words, reply).boxed());
            }
            _ => {}
        }
    }

    fn draw(&mut self, area: Rect, canvas: &mut Canvas) {
        let Some(mut area) = self.runs.draw(area, canvas) else { return };
        for line in &self.heading() {
            canvas.line(take_rows(&mut area, 1).inner(Margin::new(1, 0)), line);
        }
        let height = if area.height > 12 && self.table.cursor_row().is_some() { 4 } else { 0 };
        let detail = take_last_rows(&mut area, height);
        self.table.draw(area, canvas);
        if let Some(Row { record, .. }) = self.table.cursor_row() {
            let mut inside = canvas.rule(detail, &Rich::default()).inner(Margin::new(1, 0));
            let query = record.header.query.clone().unwrap_or_default();
            let lines = [
                ("on     ", audit::folded_targets(record)),
                ("chosen ", query),
                ("reason ", record.reason().unwrap_or("none given".into())),
            ];
            for (label, text) in lines {
                canvas.line(take_rows(&mut inside, 1), &Rich::new(label, Tone::Dim).and(text, Tone::Text));
            }
        }
    }

    fn export(&mut self) -> Option<model::Table> {
        let is_by_node = self.is_by_node;
        let rows = self.table.shown();
        Some(match is_by_node {
            true => audit::nodes_table(rows.filter_map(|row| Some((&*row.record, row.node?)))),
            false => audit::runs_table(rows.map(|row| &*row.record)),
        })
    }

    fn copy(&mut self) -> Option<String> {
        self.table.copy()
    }
}
