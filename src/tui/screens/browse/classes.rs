//! Classes, roles and profiles, with their nodes by status.

use strum::VariantArray;

use super::parts::swap;
use crate::model::Status;
use crate::pql::{Entity, Expr};
use crate::source::queries::{CatalogClass, ClassKind};
use crate::tui::widgets::{Cell, Column, List, TableView};
use crate::tui::{Action, BoxedScreen, QueryContext, Screen, Tone};
use crate::views::tested_nodes;

pub fn page(kind: ClassKind) -> BoxedScreen {
    let mut columns = vec![
        Column::new("class", |class: &CatalogClass| Cell::text(class.name.to_lowercase())).grow(),
        Column::node_count(Tone::Text, CatalogClass::total),
    ];
    columns.extend(Status::VARIANTS.iter().map(|status| {
        let count = |class: &CatalogClass| class.nodes.get(status).copied().unwrap_or(0);
        Column::new(status.to_string(), move |class| Cell::Count(count(class), Tone::of_status(*status).1))
    }));
    let table = TableView::new(|class| class.name.as_str().into(), columns).with_marks();
    let table = table.when_empty(format!("No catalog in the scope has any {}.", kind.to_string().to_lowercase()));
    let next = (kind as usize + 1) % ClassKind::VARIANTS.len();
    let test = |class: &CatalogClass| Expr::equals("type", "Class").and(Expr::equals("title", &class.name));
    List::new(kind.to_string(), table, move |context: QueryContext| async move {
        CatalogClass::list(&context.scoped(), kind).await
    })
    .on_list(Action::View, ["classes", "roles", "profiles"][next], move |console| {
        swap(console, page(ClassKind::VARIANTS[next]));
    })
    .nodes(move |classes| {
        tested_nodes("class", Entity::Resources, classes.iter().map(|one| (one.name.to_lowercase(), test(one))))
    })
    .boxed()
}
