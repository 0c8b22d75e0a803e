//! The Runs page: live and past runs, and who ran what where.

use std::sync::Arc;
use std::time::Duration;

use ratatui::layout::{Margin, Rect};

use super::audit_filter::{Audit, AuditDialog};
use super::live::LiveRun;
use super::{outcome_look, outcome_word, state_label};
use crate::launch::{Request, blocking};
use crate::model;
use crate::problem::{Problem, Result};
use crate::run::audit::{self, AuditFilter};
use crate::run::journal::{RunIndex, RunRecord, RunSummary};
use crate::session::Session;
use crate::text;
use crate::tui::screens::launch;
use crate::tui::widgets::{Cell, Column, TableView};
use crate::tui::{
    Action, Canvas, Cx, Input, Load, Loadable, Offer, Rich, Screen, Tone, Updates, offer, take_last_rows, take_rows,
};

const LIVE_INTERVAL: Duration = Duration::from_secs(1);
/// These show while the rest are read.
const FIRST_ROWS: usize = 100;
const MOST_NODE_ROWS: usize = 20_000;

/// A run, or one node of it.
#[derive(Clone)]
struct Row {
    key: String,
    run: Arc<RunSummary>,
    node: Option<(Arc<RunRecord>, usize)>,
}

/// The rows that pass the audit filter.
#[derive(Default)]
struct Found {
    rows: Vec<Row>,
    unreadable: Vec<Problem>,
    has_more: bool,
    has_live_runs: bool,
}

pub struct RunsPage {
    /// Holds whether some rows were left out.
    runs: Loadable<bool>,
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

    fn read(&mut self, cx: &mut Cx<Self>) {
        let (filter, is_by_node) = (self.audit.filter.clone(), self.is_by_node);
        let is_first = self.runs.get().is_none();
        cx.stream("runs", move |session, updates| follow(session, filter, is_by_node, is_first, updates));
    }

    fn read_afresh(&mut self, cx: &mut Cx<Self>) {
        self.runs = Loadable::Loading;
        self.table.clear(cx);
        self.read(cx);
    }

    fn show(&mut self, found: Result<Found>, cx: &mut Cx<Self>) {
        let has_more = found.map(|Found { rows, unreadable, has_more, .. }| {
            self.table.set_first_rows(rows, cx);
            self.unreadable = unreadable;
            has_more
        });
        self.runs.finish(has_more, cx);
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
        let cut = format!("Only the newest {}.", text::count_of(self.table.rows().len(), "row"));
        let cut = (self.runs.get() == Some(&true))
            .then(|| Rich::new(cut + " The audit filter reaches the rest.", Tone::Warning));
        Some(filter).filter(|filter| filter.width() > 0).into_iter().chain(unreadable).chain(cut).collect()
    }
}

/// Goes on for as long as a run does. The index spares it reading any finished run twice.
async fn follow(
    session: Session,
    filter: AuditFilter,
    is_by_node: bool,
    mut is_first: bool,
    updates: Updates<RunsPage>,
) {
    loop {
        let most = match (is_first, is_by_node) {
            (true, _) => FIRST_ROWS,
            (false, true) => MOST_NODE_ROWS,
            (false, false) => usize::MAX,
        };
        let (index, filter) = (session.run_index(), filter.clone());
        let found = blocking(move || find(&index, &filter, is_by_node, most)).await;
        let has_rest = std::mem::take(&mut is_first) && found.as_ref().is_ok_and(|found| found.has_more);
        let has_live_runs = found.as_ref().is_ok_and(|found| found.has_live_runs);
        updates.send_and_wait(|page, cx| page.show(found, cx)).await;
        if !has_rest && !has_live_runs {
            return;
        }
        if !has_rest {
            tokio::time::sleep(LIVE_INTERVAL).await;
        }
    }
}

fn find(index: &RunIndex, filter: &AuditFilter, is_by_node: bool, most: usize) -> Result<Found> {
    let mut found = Found::default();
    for run in index.runs()? {
        let rows = run.and_then(|run| {
            found.has_live_runs |= run.is_live();
            if !filter.keeps(&run) {
                return Ok(Vec::new());
            }
            if !is_by_node {
                return Ok(vec![Row { key: run.id.to_string(), run, node: None }]);
            }
            let record = Arc::new(index.journal().read(run.id)?);
            let row = |(_, node)| Row {
                key: format!("{} {node}", run.id),
                run: run.clone(),
                node: Some((record.clone(), node)),
            };
            Ok(filter.nodes(&record).map(row).collect())
        });
        match rows {
            Ok(rows) if !rows.is_empty() && found.rows.len() >= most => return Ok(Found { has_more: true, ..found }),
            Ok(rows) => found.rows.extend(rows),
            Err(problem) => found.unreadable.push(problem),
        }
    }
    Ok(found)
}

fn run_columns() -> Vec<Column<Row>> {
    let tally = |run: &RunSummary| {
        let part = |(outcome, count)| {
            let (symbol, tone) = outcome_look(outcome);
            Rich::new(format!("{symbol}{}", text::thousands(count)), tone)
        };
        Rich::join(run.counts.clone().into_iter().map(part), " ")
    };
    vec![
        Column::new("run", |row: &Row| Cell::Serial(row.run.id)),
        Column::new("state", |row: &Row| Cell::Rich(state_label(row.run.state))),
        Column::new("started", |row: &Row| Cell::Time(row.run.started)),
        Column::new("user", |row: &Row| Cell::text(&row.run.user)),
        Column::new("nodes", move |row: &Row| Cell::Rich(tally(&row.run))),
        Column::new("job", |row: &Row| Cell::text(&row.run.title)).grow(),
        Column::new("reason", |row: &Row| Cell::maybe(row.run.reason.as_deref())).optional(),
        Column::new("context", |row: &Row| Cell::maybe(row.run.context.as_deref())).optional(),
    ]
}

fn node_columns() -> Vec<Column<Row>> {
    let outcome = |row: &Row| {
        let (record, node) = row.node.as_ref()?;
        let outcome = record.nodes[*node].outcome()?;
        let (symbol, tone) = outcome_look(outcome);
        Some(Rich::new(format!("{symbol} {}", outcome_word(outcome)), tone))
    };
    vec![
        Column::new("run", |row: &Row| Cell::Serial(row.run.id)),
        Column::new("started", |row: &Row| Cell::Time(row.run.started)),
        Column::new("user", |row: &Row| Cell::text(&row.run.user)),
        Column::new("node", |row: &Row| Cell::maybe(row.node.as_ref().map(|(record, node)| record.name(*node)))),
        Column::new("outcome", move |row: &Row| outcome(row).map_or(Cell::Empty, Cell::Rich)),
        Column::new("job", |row: &Row| Cell::text(&row.run.title)).grow(),
        Column::new("reason", |row: &Row| Cell::maybe(row.run.reason.as_deref())).optional(),
    ]
}

impl Screen for RunsPage {
    fn title(&self) -> String {
        "Runs".into()
    }

    fn load(&mut self, _: Load, cx: &mut Cx<Self>) {
        self.read(cx);
    }

    fn offers(&self) -> Vec<Offer> {
        let run = self.table.cursor_row().map(|row| &row.run);
        let open = run.map(|run| offer(Action::Open, if run.is_live() { "follow" } else { "replay" }));
        let is_unfinished = run.is_some_and(|run| run.can_resume);
        let own = [
            offer(Action::Range, "audit filter"),
            offer(Action::View, if self.is_by_node { "by run" } else { "by node" }),
            offer(Action::Export, "export"),
            offer(Action::Incident, "incident note"),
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
        match (action, self.table.selected().map(|row| (row.run.id, row.node.as_ref().map(|(_, node)| *node)))) {
            (Action::Open, Some((id, node))) => cx.open(LiveRun::new(id).at(node).boxed()),
            (Action::Resume, Some((id, _))) => cx.open(launch::take_up(Request::Resume(id))),
            (Action::Incident, _) => {
                super::incident::ask(self.table.selected().and_then(|row| row.run.reason.clone()), cx)
            }
            (Action::View, _) => {
                self.is_by_node ^= true;
                self.read_afresh(cx);
                self.table.set_columns(if self.is_by_node { node_columns() } else { run_columns() }, cx);
            }
            (Action::Range, _) => {
                let reply = cx.reply(|history, audit, cx| {
                    history.audit = audit;
                    history.read_afresh(cx);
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
        if let Some(Row { run, .. }) = self.table.cursor_row() {
            let mut inside = canvas.rule(detail, &Rich::default()).inner(Margin::new(1, 0));
            let query = run.query.clone().unwrap_or_default();
            let lines = [
                ("on     ", run.targets.to_string()),
                ("chosen ", query),
                ("reason ", run.reason.clone().unwrap_or("none given".into())),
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
            true => {
                audit::nodes_table(rows.filter_map(|row| row.node.as_ref().map(|(record, node)| (&**record, *node))))
            }
            false => audit::runs_table(rows.map(|row| &row.run)),
        })
    }

    fn copy(&mut self) -> Option<String> {
        self.table.copy()
    }
}
