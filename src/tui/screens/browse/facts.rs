//! Every fact path, and how each one's values are spread.

use serde_json::{Value, json};

use super::parts::{LONGEST_INLINE, folded, labelled, named_nodes};
use crate::model::value_text;
use crate::pql::{Path, Scope};
use crate::problem::Result;
use crate::source::mask::MASK;
use crate::source::queries::{FactPath, FactValue};
use crate::text::{count_of, fit};
use crate::tui::widgets::{Cell, Column, List, TableView};
use crate::tui::{Action, BoxedScreen, QueryContext, Rich, Screen, Tone};

const NO_VALUE: &str = "(missing or null)";

pub fn facts() -> BoxedScreen {
    let columns = vec![
        Column::new("fact", |fact: &FactPath| Cell::text(&fact.name)).grow(),
        Column::new("type", |fact: &FactPath| Cell::toned(&fact.types, Tone::Dim)),
    ];
    let table =
        TableView::new(|fact| fact.name.as_str().into(), columns).when_empty("No node in the scope has sent facts.");
    List::new("Facts", table, async |ask: QueryContext| FactPath::list(&ask.lens()).await)
        .on(Action::Open, "values", |fact, console| console.open(distribution(fact.path.clone())))
        .boxed()
}

struct Bar {
    fact: FactValue,
    /// Of all the nodes.
    share: f64,
    /// Of the longest bar.
    length: f64,
}

async fn bars(ask: QueryContext, path: Path) -> Result<Vec<Bar>> {
    let values = FactValue::distribution(&ask.lens(), &path).await?;
    let sizes = || values.iter().map(|value| value.nodes.len() as f64);
    let total = sizes().sum::<f64>();
    let largest = sizes().fold(1.0, f64::max);
    let bar = |fact: FactValue| {
        let size = fact.nodes.len() as f64;
        Bar { fact, share: size / total, length: size / largest }
    };
    Ok(values.into_iter().map(bar).collect())
}

fn distribution(path: Path) -> BoxedScreen {
    let columns = vec![
        Column::new("value", |bar: &Bar| bar.fact.value.as_ref().map_or(Cell::toned(NO_VALUE, Tone::Dim), Cell::Value))
            .grow()
            .exporting(|bar| json!(bar.fact.value)),
        Column::node_count(Tone::Text, |bar: &Bar| bar.fact.nodes.len()),
        Column::new("share", |bar: &Bar| Cell::toned(format!("{:5.1}%", 100.0 * bar.share), Tone::Dim))
            .exporting(|bar| json!(bar.share)),
        Column::new("", |bar: &Bar| {
            Cell::Bar(bar.length, if bar.fact.value.is_some() { Tone::Accent } else { Tone::Dim })
        })
        .grow(),
        Column::data("nodes", |bar: &Bar| json!(bar.fact.nodes)),
    ];
    let table = TableView::new(|bar| bar.fact.value.as_ref().map(Value::to_string).unwrap_or_default().into(), columns);
    let name = path.to_string();
    let asked = path.clone();
    List::new(fit(&name, 60), table.with_marks().when_empty("No nodes."), move |ask| bars(ask, asked.clone()))
        .heading(move |bars, _| {
            let present = || bars.iter().filter(|bar| bar.fact.value.is_some());
            let nodes = count_of(present().map(|bar| bar.fact.nodes.len()).sum(), "node");
            let spread = format!("  {} on {nodes}", count_of(present().count(), "value"));
            vec![Rich::new(fit(&name, LONGEST_INLINE), Tone::Title).and(spread, Tone::Dim)]
        })
        .detail(4, |bar, _| {
            let value =
                bar.fact.value.as_ref().map_or(NO_VALUE.into(), |value| fit(&value.to_string(), LONGEST_INLINE));
            vec![labelled("value", value.into()), labelled("on", folded(&bar.fact.nodes))]
        })
        .nodes(move |bars| Ok(nodes_with(&path, bars)))
        .boxed()
}

/// A test on the fact stays true as the fleet changes. Names serve where PQL cannot say it, or the value is masked.
fn nodes_with(path: &Path, bars: &[&Bar]) -> Scope {
    let test = match bars {
        [Bar { fact: FactValue { value, .. }, .. }] if path.is_writable() => match value {
            None => Some(Scope::fact_missing(path)),
            Some(Value::Array(_) | Value::Object(_)) => None,
            Some(Value::String(text)) if text.contains(MASK) => None,
            Some(value) => Scope::fact(path, value).ok(),
        },
        _ => None,
    };
    let name = |bar: &Bar| bar.fact.value.as_ref().map_or(NO_VALUE.into(), |value| value_text(value).into_owned());
    test.unwrap_or_else(|| named_nodes(&path.to_string(), bars.iter().map(|bar| (name(bar), &bar.fact.nodes))))
}
