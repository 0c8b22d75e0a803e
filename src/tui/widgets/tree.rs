//! A JSON value as a tree that opens and closes. Filtering it lists the matching leaves by their whole paths.

use std::collections::HashSet;
use std::sync::Arc;

use ratatui::layout::Rect;
use serde_json::Value;

use super::{Cell, Column, TableView};
use crate::text;
use crate::tui::{Action, Canvas, Console, Input, Offer, Rich, Tone};

pub struct Branch {
    root: Arc<Value>,
    /// Keys and indexes from the root.
    path: Vec<Value>,
    /// The path as JSON, which stays unambiguous when a key holds a dot.
    key: String,
    label: String,
}

impl Branch {
    pub fn path(&self) -> &[Value] {
        &self.path
    }

    pub fn value(&self) -> &Value {
        self.path.iter().fold(&self.root, |value, step| match step {
            Value::String(key) => &value[key],
            index => &value[index.as_u64().unwrap_or_default() as usize],
        })
    }

    pub fn is_leaf(&self) -> bool {
        child_count(self.value()) == 0
    }
}

fn child_count(value: &Value) -> usize {
    match value {
        Value::Object(map) => map.len(),
        Value::Array(list) => list.len(),
        _ => 0,
    }
}

fn dotted(path: &[Value]) -> String {
    let step = |step: &Value| match step {
        Value::String(key) if !key.contains(['.', ' ']) => format!(".{key}"),
        Value::String(_) => format!(".{step}"),
        index => format!("[{index}]"),
    };
    path.iter().map(step).collect::<String>().trim_start_matches('.').into()
}

pub struct Tree {
    root: Arc<Value>,
    open: HashSet<String>,
    table: TableView<Branch>,
    is_flat: bool,
}

impl Default for Tree {
    fn default() -> Self {
        let columns = vec![
            Column::new("", |branch: &Branch| Cell::toned(&branch.label, Tone::Field)),
            Column::new("", |branch: &Branch| match branch.value() {
                value if branch.is_leaf() => Cell::Value(value),
                value @ Value::Array(_) => Cell::Rich(Rich::new(text::count_of(child_count(value), "item"), Tone::Dim)),
                value => Cell::Rich(Rich::new(text::count_of(child_count(value), "key"), Tone::Dim)),
            })
            .grow(),
        ];
        let table = TableView::new(|branch: &Branch| branch.key.as_str().into(), columns);
        Self { root: Arc::default(), open: HashSet::new(), table, is_flat: false }
    }
}

impl Tree {
    /// Keeps open what was open.
    pub fn set(&mut self, root: impl Into<Arc<Value>>, console: &mut Console) {
        self.root = root.into();
        self.rebuild(console);
    }

    /// Opens the branches of the top level.
    pub fn open_top_level(&mut self, console: &mut Console) {
        self.open
            .extend(self.table.rows().iter().filter(|branch| branch.path.len() == 1).map(|branch| branch.key.clone()));
        self.rebuild(console);
    }

    pub fn is_typing(&self) -> bool {
        self.table.is_typing()
    }

    pub fn selected(&mut self) -> Option<&Branch> {
        self.table.selected()
    }

    /// The selected value: a string as it is, anything else as JSON.
    pub fn copy(&mut self) -> Option<String> {
        self.selected()
            .map(|branch| branch.value().as_str().map_or_else(|| format!("{:#}", branch.value()), str::to_owned))
    }

    /// Every leaf, or those that the filter shows, by path.
    pub fn export(&mut self) -> crate::model::Table {
        let cells = |leaf: &Branch| vec![leaf.label.clone().into(), leaf.value().clone()];
        let rows: Vec<_> = if self.is_flat {
            self.table.shown().map(cells).collect()
        } else {
            self.branches(true).iter().map(cells).collect()
        };
        crate::model::Table::new(&["path", "value"], rows)
    }

    /// The screen's own offers and then the tree's. Offer Open: the tree takes it on a branch and leaves it on a leaf.
    pub fn offers(&self, own: impl IntoIterator<Item = Offer>) -> Vec<Offer> {
        let mut offers = self.table.offers(own);
        offers.retain(|offer| !matches!(offer.action, Action::Sort | Action::ReverseSort));
        offers
    }

    pub fn input(&mut self, input: &Input, console: &mut Console) -> bool {
        let is_used = self.table.input(input, console);
        self.follow_filter(console);
        is_used
    }

    pub fn act(&mut self, action: Action, console: &mut Console) -> bool {
        if !matches!(action, Action::Left | Action::Right) && self.table.act(action, console) {
            self.follow_filter(console);
            return true;
        }
        let Some(branch) = self.table.selected().filter(|_| !self.is_flat) else { return false };
        let key = branch.key.clone();
        let is_open = self.open.contains(&branch.key);
        match action {
            Action::Open | Action::Left if is_open => _ = self.open.remove(&key),
            Action::Open | Action::Right if !branch.is_leaf() => _ = self.open.insert(key),
            Action::Left => {
                let parent = Value::from(&branch.path[..branch.path.len() - 1]).to_string();
                self.table.select(&parent);
                return true;
            }
            _ => return false,
        }
        self.rebuild(console);
        true
    }

    pub fn draw(&mut self, area: Rect, is_focused: bool, canvas: &mut Canvas) {
        self.table.draw_pane(area, is_focused, canvas);
    }

    fn follow_filter(&mut self, console: &mut Console) {
        if self.is_flat == self.table.filter().is_empty() {
            self.is_flat ^= true;
            if let Some(found) = self.table.cursor_row().filter(|_| !self.is_flat) {
                self.open.extend((1..found.path.len()).map(|depth| Value::from(&found.path[..depth]).to_string()));
            }
            self.rebuild(console);
        }
    }

    fn rebuild(&mut self, console: &mut Console) {
        self.table.set_rows(self.branches(self.is_flat), console);
    }

    fn branches(&self, is_flat: bool) -> Vec<Branch> {
        let mut branches = Vec::new();
        self.collect(&self.root, &[], is_flat, &mut branches);
        branches
    }

    fn collect(&self, value: &Value, path: &[Value], is_flat: bool, branches: &mut Vec<Branch>) {
        let children: Vec<(Value, &Value)> = match value {
            Value::Object(map) => map.iter().map(|(key, child)| (key.as_str().into(), child)).collect(),
            Value::Array(list) => list.iter().enumerate().map(|(index, child)| (index.into(), child)).collect(),
            _ => return,
        };
        for (step, child) in children {
            let name = crate::model::value_text(&step).into_owned();
            let path = [path, &[step]].concat();
            let key = Value::from(path.as_slice()).to_string();
            let is_leaf = child_count(child) == 0;
            let is_open = is_flat || self.open.contains(&key);
            let marker = if is_leaf {
                " "
            } else if is_open {
                "▾"
            } else {
                "▸"
            };
            let label = if is_flat { dotted(&path) } else { format!("{}{marker} {name}", "  ".repeat(path.len() - 1)) };
            if is_leaf || !is_flat {
                branches.push(Branch { root: self.root.clone(), path: path.clone(), key, label });
            }
            if is_open {
                self.collect(child, &path, is_flat, branches);
            }
        }
    }
}
