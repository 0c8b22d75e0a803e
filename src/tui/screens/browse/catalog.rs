//! One node's catalog: its resources with their parameters, or its edges.

use std::collections::HashMap;

use super::compare::compare_catalog_with;
use super::parts::swap;
use super::resources::declaration;
use crate::pql::Scope;
use crate::problem::Result;
use crate::source::queries::{Catalog, Edge, Resource};
use crate::text::fit;
use crate::tui::dialogs::text_page;
use crate::tui::widgets::{Cell, Column, List, TableView};
use crate::tui::{Action, BoxedScreen, QueryContext, Rich, Screen, Tone};
use crate::views::display::LONGEST_INLINE;
use crate::views::resources::declaration_columns;

struct Entry {
    resource: Resource,
    /// Those that start or end here.
    edges: Vec<Edge>,
}

async fn entries(context: QueryContext, certname: String) -> Result<Vec<Entry>> {
    let Catalog { resources, edges } = Catalog::of(&context.scoped(), &certname).await?;
    let mut touching: HashMap<&str, Vec<Edge>> = HashMap::new();
    for edge in &edges {
        for end in [&edge.source, &edge.target] {
            touching.entry(end).or_default().push(edge.clone());
        }
    }
    let entry =
        |resource: Resource| Entry { edges: touching.remove(&*resource.reference()).unwrap_or_default(), resource };
    Ok(resources.into_iter().map(entry).collect())
}

fn description(entry: &Entry, widest: usize) -> Vec<Rich> {
    let edge = |edge: &Edge| {
        let relationship = format!(" {} ", edge.relationship);
        Rich::from(fit(&edge.source, 100)).and(relationship, Tone::Keyword).and(fit(&edge.target, 100), Tone::Text)
    };
    let edges = entry.edges.iter().take(widest).map(edge);
    declaration(&entry.resource, widest).into_iter().chain([Rich::default()]).chain(edges).collect()
}

pub fn catalog(certname: &str) -> BoxedScreen {
    let mut columns = vec![
        Column::new("type", |entry: &Entry| Cell::toned(&entry.resource.kind, Tone::Field)),
        Column::new("title", |entry: &Entry| Cell::text(&entry.resource.title)).grow(),
    ];
    for column in declaration_columns() {
        columns.push(column.of_part(|entry: &Entry| Some(&entry.resource)));
    }
    let table = TableView::new(|entry| entry.resource.reference().into(), columns);
    let name = certname.to_owned();
    let list = List::new(format!("Catalog of {certname}"), table, move |context| entries(context, name.clone()))
        .detail(10, |entry, _| description(entry, LONGEST_INLINE))
        .on(Action::Open, "whole", |entry, console| {
            console.open(text_page(fit(&entry.resource.reference(), 60), description(entry, usize::MAX)));
        });
    with_catalog_keys(list, certname, "edges", edges)
}

fn edges(certname: &str) -> BoxedScreen {
    let columns = vec![
        Column::new("source", |edge: &Edge| Cell::text(&edge.source)).grow(),
        Column::new("relationship", |edge: &Edge| Cell::toned(&edge.relationship, Tone::Keyword)),
        Column::new("target", |edge: &Edge| Cell::text(&edge.target)).grow(),
    ];
    let table = TableView::new(|edge| format!("{edge:?}").into(), columns).when_empty("This catalog has no edges.");
    let name = certname.to_owned();
    let fetch = move |context: QueryContext| {
        let name = name.clone();
        async move { Ok(Catalog::of(&context.scoped(), &name).await?.edges) }
    };
    with_catalog_keys(List::new(format!("Edges of {certname}"), table, fetch), certname, "resources", catalog)
}

fn with_catalog_keys<T: Send + Sync + 'static>(
    list: List<T>,
    certname: &str,
    label: &'static str,
    other_view: fn(&str) -> BoxedScreen,
) -> BoxedScreen {
    let [viewed, compared, named] = [certname; 3].map(String::from);
    list.on_list(Action::View, label, move |console| swap(console, other_view(&viewed)))
        .on_list(Action::Compare, "compare", move |console| console.open(compare_catalog_with(&compared)))
        .nodes(move |_| Ok(Scope::of_names([&named])))
        .boxed()
}
