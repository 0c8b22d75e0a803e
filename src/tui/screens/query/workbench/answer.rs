//! A query's rows, as a table or a JSON tree.

use std::sync::Arc;
use std::time::{Duration, Instant};

use indexmap::IndexSet;
use ratatui::layout::Rect;
use serde_json::Value;

use crate::pql::{Delivery, Query, Scope};
use crate::problem::{Problem, Result, ResultExt};
use crate::text;
use crate::tui::widgets::{Cell, Column, TableView, Tree};
use crate::tui::{Action, Canvas, Console, Input, Offer, QueryContext, Rich, Tone};

/// Rows are held parsed, at several times the size of their text. `pupdeck query` streams any amount.
const MOST_ROWS: usize = 100_000;
const MOST_BYTES: usize = 24 << 20;

pub struct Fetched {
    rows: Vec<Value>,
    is_cut: bool,
    took: Duration,
}

pub async fn fetch(context: QueryContext, query: Query) -> Result<Fetched> {
    let started = Instant::now();
    let mut rows = Vec::new();
    let mut bytes = 0;
    let mut is_cut = false;
    let mut keep = |row: &str| {
        bytes += row.len();
        is_cut = rows.len() == MOST_ROWS || (bytes > MOST_BYTES && !rows.is_empty());
        if is_cut {
            return Err(Problem::failed("enough rows"));
        }
        serde_json::from_str(row).map(|row| rows.push(row)).or_failed("unexpected row in the answer")
    };
    let ended = context.source.stream(&context.scope.narrow(query).sent(Delivery::Verbatim), &mut keep).await;
    if !is_cut {
        ended?;
    }
    Ok(Fetched { rows, is_cut, took: started.elapsed() })
}

/// The table and the tree share one copy of the rows.
struct Row {
    all: Arc<Value>,
    index: usize,
}

impl Row {
    fn value(&self) -> &Value {
        &self.all[self.index]
    }

    fn certname(&self) -> Option<&str> {
        self.value()["certname"].as_str()
    }
}

pub struct QueryResults {
    query: Query,
    rows: Arc<Value>,
    table: TableView<Row>,
    /// Present while the rows show as JSON.
    tree: Option<Tree>,
    pub is_cut: bool,
    took: Duration,
}

impl QueryResults {
    pub fn new(query: Query, Fetched { rows, is_cut, took }: Fetched, as_json: bool, console: &mut Console) -> Self {
        let columns = column_names(&query, &rows).into_iter().map(|name| {
            Column::new(name.clone(), move |row: &Row| row.value().get(&name).map_or(Cell::Empty, Cell::Value))
        });
        let mut table =
            TableView::new(|row: &Row| row.index.to_string().into(), columns.collect()).when_empty("No rows match.");
        if rows.first().is_some_and(|row| row["certname"].is_string()) {
            table = table.with_marks();
        }
        let count = rows.len();
        let rows = Arc::new(Value::Array(rows));
        table.set_rows((0..count).map(|index| Row { all: rows.clone(), index }).collect::<Vec<_>>(), console);
        let mut answer = Self { query, rows, table, tree: None, is_cut, took };
        answer.show_as_json(as_json, console);
        answer
    }

    pub fn show_as_json(&mut self, as_json: bool, console: &mut Console) {
        self.tree = as_json.then(|| {
            let mut tree = Tree::default();
            tree.set(self.rows.clone(), console);
            if self.table.rows().len() <= 1_000 {
                tree.open_top_level(console);
            }
            tree
        });
    }

    pub fn has_nodes(&self) -> bool {
        self.table.rows().first().and_then(Row::certname).is_some()
    }

    pub fn summary(&self) -> Rich {
        let rows = text::count_of(self.table.rows().len(), "row");
        let rows = match self.is_cut {
            true => Rich::new(format!("⚠ only the first {rows}"), Tone::Warning),
            false => Rich::new(rows, Tone::Title),
        };
        rows.and(format!(" in {:.2}s", self.took.as_secs_f64()), Tone::Dim)
    }

    pub fn selected(&mut self) -> Option<&Value> {
        match &mut self.tree {
            Some(tree) => self.rows.get(usize::try_from(tree.selected()?.path().first()?.as_u64()?).ok()?),
            None => self.table.selected().map(Row::value),
        }
    }

    /// The marked rows, or those that a filter leaves, or the whole result. If that is just the fleet, or in the tree,
    /// the current row.
    pub fn nodes(&mut self, scope: &Scope, is_narrowed: bool) -> Option<Scope> {
        if self.table.has_marks() {
            return Some(named(self.table.marked().into_iter()));
        }
        let current = Scope::of_names([self.selected()?["certname"].as_str()?]);
        if self.tree.is_some() {
            return Some(current);
        }
        if self.table.is_narrowed() {
            return Some(named(self.table.shown()));
        }
        // A page was cut from the rows within the scope, so its query alone would name other nodes.
        if self.query.is_paged() {
            return Some(named(self.table.rows().iter()));
        }
        if self.query.filter.is_none() && !is_narrowed {
            return Some(current);
        }
        Some(scope.clone().and(Scope::of_query(self.query.clone()).ok()?))
    }

    pub fn selection_notes(&mut self) -> Vec<String> {
        if self.tree.is_none() {
            return self.table.selection_notes();
        }
        match self.table.marked().len() {
            0 => Vec::new(),
            marked => vec![format!("chosen by {} that the JSON view hides", text::count_of(marked, "marked row"))],
        }
    }

    pub fn export(&mut self) -> crate::model::Table {
        self.table.export()
    }

    pub fn copy(&mut self) -> Option<String> {
        self.tree.as_mut().map_or_else(|| self.table.copy(), Tree::copy)
    }

    pub fn offers(&self, own: Vec<Offer>) -> Vec<Offer> {
        match &self.tree {
            Some(tree) => tree.offers(own),
            None => self.table.offers(own),
        }
    }

    pub fn input(&mut self, input: &Input, console: &mut Console) -> bool {
        match &mut self.tree {
            Some(tree) => tree.input(input, console),
            None => self.table.input(input, console),
        }
    }

    pub fn act(&mut self, action: Action, console: &mut Console) -> bool {
        match &mut self.tree {
            Some(tree) => tree.act(action, console),
            None => self.table.act(action, console),
        }
    }

    pub fn draw(&mut self, area: Rect, is_focused: bool, canvas: &mut Canvas) {
        match &mut self.tree {
            Some(tree) => tree.draw(area, is_focused, canvas),
            None => self.table.draw(area, canvas),
        }
    }
}

fn named<'a>(rows: impl Iterator<Item = &'a Row>) -> Scope {
    Scope::of_names(rows.filter_map(Row::certname).collect::<IndexSet<_>>())
}

/// In the order that they were asked for. PuppetDB's own order is arbitrary.
fn column_names(query: &Query, rows: &[Value]) -> IndexSet<String> {
    let first = rows.first().and_then(Value::as_object);
    let mut names: IndexSet<String> = query.projection.iter().map(|column| column.key()).collect();
    names.extend(query.entity.fields().iter().map(|field| field.name.to_owned()));
    names.extend(first.into_iter().flat_map(|row| row.keys().cloned()));
    names.retain(|name| first.is_some_and(|row| row.contains_key(name)));
    names
}
