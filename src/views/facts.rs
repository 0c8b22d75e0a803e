//! Every fact path, and how one fact's values are spread.

use std::borrow::Cow;

use serde_json::{Value, json};

use super::command::{AnyView, Arguments, ListCommand, Parameter};
use super::display::{Cell, Clock, Column, Tone};
use super::{Listing, RowNodes, View};
use crate::pql::Path;
use crate::problem::{Problem, Result};
use crate::source::queries::{FactPath, FactValue, ScopedSource};
use crate::text::{count_of, fit};

/// Stands for the value of the nodes that have none.
pub const NO_VALUE: &str = "(missing or null)";

const PATH: Parameter<Path> =
    Parameter::operand("PATH", "A fact such as os.release.major, to count its values", |text, _| Path::parse(text));
const MISSING: Parameter<()> = Parameter::switch("missing", "Only the nodes that lack the fact");

pub const COMMAND: ListCommand = ListCommand {
    name: "facts",
    about: "List the fleet's facts, or count one fact's values",
    parameters: &[PATH.syntax, MISSING.syntax],
    examples: &[
        ("--filter kernel", "the facts with this in their path"),
        ("os.release.major -r web", "its values on the web nodes"),
        ("owner --format names", "the nodes that have it"),
        ("owner --missing --format names", "the nodes that lack it"),
    ],
    view,
};

fn view(arguments: &Arguments) -> Result<Box<dyn AnyView>> {
    match (arguments.get(&PATH)?, arguments.has(&MISSING)) {
        (Some(path), only_missing) => Ok(Box::new(FactValueList { path, only_missing })),
        (None, false) => Ok(Box::new(FactList)),
        (None, true) => Err(Problem::usage("no fact is named").next("Give the path of the fact that nodes lack.")),
    }
}

pub struct FactList;

impl View for FactList {
    type Row = FactPath;

    fn title(&self) -> String {
        "Facts".into()
    }

    fn key(fact: &FactPath) -> Cow<'_, str> {
        fact.name.as_str().into()
    }

    fn columns(&self) -> Vec<Column<FactPath>> {
        vec![
            Column::new("fact", |fact: &FactPath| Cell::text(&fact.name)).grow(),
            Column::new("type", |fact: &FactPath| Cell::toned(&fact.types, Tone::Dim)),
        ]
    }

    fn when_empty(&self) -> String {
        "No node in the scope has sent facts.".into()
    }

    async fn load(&self, fleet: &ScopedSource, _: &Clock) -> Result<Listing<FactPath>> {
        let mut listing = Listing::from(FactPath::list(fleet).await?);
        if !fleet.scope.is_everything() {
            listing.summary = Some("These nodes' facts. The paths inside each are those of the whole fleet.".into());
        }
        Ok(listing)
    }

    /// No PQL test for a path's nodes is quick enough to narrow every screen.
    fn row_nodes(&self) -> Option<RowNodes<FactPath>> {
        None
    }

    async fn certnames(&self, fleet: &ScopedSource, paths: &[&FactPath]) -> Result<Option<Vec<String>>> {
        Ok(Some(Vec::from_iter(FactPath::nodes_with_any(fleet, paths).await?)))
    }
}

pub struct FactValueList {
    pub path: Path,
    /// Keeps only the row of the nodes that have no value.
    pub only_missing: bool,
}

/// One value of a fact, with its nodes.
pub struct ValueShare {
    pub fact: FactValue,
    /// Of all the nodes.
    share: f64,
    /// Of the longest bar.
    bar_length: f64,
}

impl ValueShare {
    fn value_cell(&self) -> Cell<'_> {
        self.fact.value.as_ref().map_or(Cell::toned(NO_VALUE, Tone::Dim), Cell::Value)
    }

    fn bar_cell(&self) -> Cell<'_> {
        Cell::Bar(self.bar_length, if self.fact.value.is_some() { Tone::Accent } else { Tone::Dim })
    }

    fn nodes(&self) -> Vec<&String> {
        self.fact.nodes.iter().collect()
    }

    fn nodes_with_value(&self) -> Vec<&String> {
        if self.fact.value.is_some() { self.nodes() } else { Vec::new() }
    }
}

/// `3 values on 40 nodes`
pub fn spread(rows: &[ValueShare]) -> String {
    let present = || rows.iter().filter(|row| row.fact.value.is_some());
    let nodes = present().map(|row| row.fact.nodes.len()).sum();
    format!("{} on {}", count_of(present().count(), "value"), count_of(nodes, "node"))
}

impl View for FactValueList {
    type Row = ValueShare;

    fn title(&self) -> String {
        fit(&self.path.to_string(), 60)
    }

    fn key(row: &ValueShare) -> Cow<'_, str> {
        row.fact.value.as_ref().map(Value::to_string).unwrap_or_default().into()
    }

    fn columns(&self) -> Vec<Column<ValueShare>> {
        vec![
            Column::new("value", ValueShare::value_cell).grow().exporting(|row| json!(row.fact.value)),
            Column::node_count(Tone::Text, |row: &ValueShare| row.fact.nodes.len()),
            Column::new("share", |row: &ValueShare| Cell::toned(format!("{:5.1}%", 100.0 * row.share), Tone::Dim))
                .exporting(|row| json!(row.share)),
            Column::new("", ValueShare::bar_cell).grow(),
            Column::node_names(ValueShare::nodes),
        ]
    }

    fn when_empty(&self) -> String {
        if self.only_missing { "No node that has sent facts lacks this one." } else { "No nodes." }.into()
    }

    async fn load(&self, fleet: &ScopedSource, _: &Clock) -> Result<Listing<ValueShare>> {
        let values = FactValue::distribution(fleet, &self.path).await?;
        let total: usize = values.iter().map(|value| value.nodes.len()).sum();
        let largest = values.iter().map(|value| value.nodes.len()).max().unwrap_or(1);
        let row = |fact: FactValue| {
            let size = fact.nodes.len() as f64;
            ValueShare { fact, share: size / total as f64, bar_length: size / largest as f64 }
        };
        let mut rows: Vec<ValueShare> = values.into_iter().map(row).collect();
        let summary = Some(format!("{}: {}", self.title(), spread(&rows)));
        let is_on_no_node = total > 0 && rows.iter().all(|row| row.fact.value.is_none());
        let caveat = is_on_no_node.then(|| format!("No node in the scope has a value for {}.", self.title()));
        if self.only_missing {
            rows.retain(|row| row.fact.value.is_none());
        }
        Ok(Listing { rows, summary, caveat, has_more: false })
    }

    /// The nodes without a value count only on request, or else a misspelt fact would name the whole fleet.
    fn row_nodes(&self) -> Option<RowNodes<ValueShare>> {
        let names = if self.only_missing { ValueShare::nodes } else { ValueShare::nodes_with_value };
        Some(RowNodes::Listed { what: self.path.to_string(), names })
    }
}
