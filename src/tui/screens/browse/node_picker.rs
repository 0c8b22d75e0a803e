//! Asks for one of the scope's nodes, and leads on to a page about it.

use super::parts::swap;
use crate::pql::Entity;
use crate::tui::dialogs::Picker;
use crate::tui::widgets::{Cell, Column, TableView};
use crate::tui::{BoxedScreen, QueryContext};

pub fn pick_node(title: &str, next: impl Fn(&str) -> BoxedScreen + 'static) -> BoxedScreen {
    let columns = vec![Column::new("", |name: &String| Cell::text(name)).grow()];
    let table = TableView::new(|name| name.into(), columns).sorted_by(0).when_empty("No nodes.");
    let picker = Picker::<String>::fetching(&format!("{title}…"), table, |_, cx| {
        let names = async |context: QueryContext| context.scoped().names(Entity::Nodes, None).await;
        cx.query("names", names, |picker, names, cx| picker.show(names, cx));
    });
    picker.sized(70, 14..=14).then(move |name, console| swap(console, next(&name)))
}
