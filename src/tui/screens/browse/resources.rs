//! Finding resources across the fleet.

use serde_json::json;

use super::catalog::catalog;
use super::parts::{LONGEST_INLINE, short_place, swap, tested_nodes, value_lines};
use crate::pql::{Entity, Scope};
use crate::source::queries::{Resource, ResourceGroup, ResourceSearch, reference};
use crate::text::{self, fit};
use crate::tui::dialogs::{Prompt, text_page};
use crate::tui::widgets::{Cell, Column, List, TableView, TextField};
use crate::tui::{Action, BoxedScreen, Link, QueryContext, Rich, Screen, Tone};

pub fn search() -> BoxedScreen {
    let help = "A type, a part of a title, or both as in File[/etc/*.conf].";
    let prompt = Prompt::new("Search resources", help, TextField::default(), |typed, cx| {
        swap(cx, results(typed, ResourceSearch::parse(typed)?));
        Ok(())
    });
    prompt.boxed()
}

fn results(typed: &str, wanted: ResourceSearch) -> BoxedScreen {
    let columns = vec![
        Column::node_count(Tone::Text, |group: &ResourceGroup| group.nodes),
        Column::new("type", |group: &ResourceGroup| Cell::toned(&group.kind, Tone::Field)),
        Column::new("title", |group: &ResourceGroup| Cell::text(&group.title)).grow(),
    ];
    let table = TableView::new(|group| reference(&group.kind, &group.title).into(), columns).with_marks();
    let fetch = move |ask: QueryContext| {
        let wanted = wanted.clone();
        async move { wanted.groups(&ask.lens()).await }
    };
    List::new(format!("Resources: {}", fit(typed, 40)), table.when_empty("No catalog in the scope has one."), fetch)
        .on(Action::Open, "on each node", |group, console| console.open(on_each_node(group.clone())))
        .on_list(Action::Edit, "search again", |console| console.open(search()))
        .nodes(|groups| {
            let rows = groups.iter().map(|group| (reference(&group.kind, &group.title), group.test()));
            tested_nodes("resource", Entity::Resources, rows)
        })
        .boxed()
}

fn on_each_node(group: ResourceGroup) -> BoxedScreen {
    let mut columns = vec![Column::new("certname", |resource: &Resource| Cell::text(&resource.certname))];
    columns.extend(parameter_columns(|resource: &Resource| resource));
    let table = TableView::new(|resource| resource.certname.as_str().into(), columns).with_marks();
    let title = fit(&reference(&group.kind, &group.title), 60);
    let fetch = move |ask: QueryContext| {
        let test = group.test();
        async move { Resource::list(&ask.lens(), test).await }
    };
    List::new(title, table, fetch)
        .detail(8, |resource, _| declaration(resource, LONGEST_INLINE))
        .on(Action::Open, "whole", |one, console| console.open(text_page(&one.certname, declaration(one, usize::MAX))))
        .on(Action::Node, "node", |resource, console| console.follow(Link::Node(resource.certname.clone())))
        .on(Action::Catalog, "catalog", |resource, console| console.open(catalog(&resource.certname)))
        .nodes(|resources| Ok(Scope::of_names(resources.iter().map(|resource| &resource.certname))))
        .boxed()
}

pub(super) fn parameter_columns<T: 'static>(of: fn(&T) -> &Resource) -> [Column<T>; 4] {
    [
        Column::new("parameters", move |row| Cell::Value(&of(row).parameters)).grow(),
        Column::new("declared", move |row| Cell::toned(short_place(&of(row).place().to_string()), Tone::Dim))
            .optional()
            .exported_as("place")
            .exporting(move |row| json!(of(row).place().to_string())),
        Column::data("exported", move |row| json!(of(row).exported)),
        Column::data("tags", move |row| json!(of(row).tags)),
    ]
}

/// Much as a manifest would have it, with no line wider than `widest`.
pub(super) fn declaration(resource: &Resource, widest: usize) -> Vec<Rich> {
    let name = format!("{}{}", if resource.exported { "@@" } else { "" }, resource.reference());
    let mut lines = vec![Rich::new(fit(&name, widest), Tone::Title).and(format!("  {}", resource.place()), Tone::Dim)];
    let width = resource.each_parameter().map(|(key, _)| text::width(key)).max().unwrap_or(0).min(30);
    for (key, value) in resource.each_parameter() {
        let mut start = Some(Rich::new(format!("  {key:width$}"), Tone::Field).and(" => ", Tone::Dim));
        for Rich(parts) in value_lines(value).into_iter().take(widest) {
            let line = Rich(parts.into_iter().map(|(part, tone)| (fit(&part, widest), tone)).collect());
            lines.push(start.take().unwrap_or_else(|| " ".repeat(width + 6).into()).then(line));
        }
    }
    lines
}
