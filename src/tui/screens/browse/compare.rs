//! Two nodes side by side.

use serde_json::{Value, json};

use super::node_picker::pick_node;
use super::parts::value_lines;
use crate::pql::Scope;
use crate::problem::Result;
use crate::source::queries::{self, Catalog, Difference};
use crate::text::{self, DiffLine, count_of, fit};
use crate::tui::dialogs::text_page;
use crate::tui::widgets::{Cell, Column, List, TableView};
use crate::tui::{Action, BoxedScreen, QueryContext, Rich, Screen, Tone};
use crate::views::display::LONGEST_INLINE;

type Pair = [String; 2];

/// Asks for the other node first.
pub fn compare_facts_with(left: &str) -> BoxedScreen {
    let left = left.to_owned();
    pick_node(&format!("Compare the facts of {left} with"), move |right| compare_facts(&left, right))
}

/// Asks for the other node first.
pub fn compare_catalog_with(left: &str) -> BoxedScreen {
    let left = left.to_owned();
    pick_node(&format!("Compare the catalog of {left} with"), move |right| compare_catalogs(&left, right))
}

pub fn compare_facts(left: &str, right: &str) -> BoxedScreen {
    let find = async |context: QueryContext, [left, right]: Pair| {
        queries::compare_facts(&context.scoped(), &left, &right).await
    };
    comparison("Facts compared", "fact", [left.into(), right.into()], find)
}

pub fn compare_catalogs(left: &str, right: &str) -> BoxedScreen {
    let find = async |context: QueryContext, [left, right]: Pair| {
        let scoped = context.scoped();
        let (left, right) = tokio::try_join!(Catalog::of(&scoped, &left), Catalog::of(&scoped, &right))?;
        Ok(left.compare(&right))
    };
    comparison("Catalogs compared", "resource", [left.into(), right.into()], find)
}

fn side(value: Option<&Value>) -> Cell<'_> {
    value.map_or(Cell::toned("(absent)", Tone::Dim), Cell::Value)
}

fn comparison<F>(
    title: &str,
    what: &str,
    pair: Pair,
    find: impl Fn(QueryContext, Pair) -> F + Send + Sync + 'static,
) -> BoxedScreen
where
    F: Future<Output = Result<Vec<Difference>>> + Send + 'static,
{
    let names = pair.clone();
    let columns = vec![
        Column::new(what, |one: &Difference| Cell::toned(&one.what, Tone::Field)).grow(),
        Column::new(&pair[0], |one: &Difference| side(one.left.as_ref())).grow().exporting(|one| json!(one.left)),
        Column::new(&pair[1], |one: &Difference| side(one.right.as_ref())).grow().exporting(|one| json!(one.right)),
        // Null alone would not tell an absent value from a null one.
        Column::data("absent_from", move |one: &Difference| {
            json!(names.iter().zip([&one.left, &one.right]).find(|(_, value)| value.is_none()).map(|(name, _)| name))
        }),
    ];
    let table = TableView::new(|one| one.what.as_str().into(), columns).when_empty("They are the same.");
    let [asked, described, opened] = [pair.clone(), pair.clone(), pair.clone()];
    List::new(title, table, move |context| find(context, asked.clone()))
        .heading(|differences, _| vec![Rich::new(count_of(differences.len(), "difference"), Tone::Dim)])
        .detail(4, move |one, _| {
            let line = |(name, value): (&String, &Option<Value>)| {
                let value = value.as_ref().map_or("(absent)".into(), |value| fit(&value.to_string(), LONGEST_INLINE));
                Rich::new(format!("{name}  "), Tone::Dim).and(value, Tone::Text)
            };
            described.iter().zip([&one.left, &one.right]).map(line).collect()
        })
        .on(Action::Open, "diff", move |one, console| console.open(text_page(fit(&one.what, 60), diff(one, &opened))))
        .nodes(move |_| Ok(Scope::of_names(&pair)))
        .boxed()
}

fn diff(one: &Difference, [left, right]: &Pair) -> Vec<Rich> {
    let text = |value: &Option<Value>| value.iter().flat_map(value_lines).map(|line| line.plain() + "\n").collect();
    let (old, new): (String, String) = (text(&one.left), text(&one.right));
    let names = [format!("--- {left}"), format!("+++ {right}")].map(|name| Rich::new(name, Tone::Dim));
    let changes = text::diff(&old, &new).into_iter().map(|line| match line {
        DiffLine::Place(place) => Rich::new(place, Tone::Accent),
        DiffLine::Same(line) => Rich::new(format!(" {line}"), Tone::Text),
        DiffLine::Removed(line) => Rich::new(format!("-{line}"), Tone::Error),
        DiffLine::Added(line) => Rich::new(format!("+{line}"), Tone::Good),
    });
    names.into_iter().chain(changes).collect()
}
