//! The package inventory.

use super::parts::tested_nodes;
use crate::pql::Entity;
use crate::source::queries::Package;
use crate::tui::widgets::{Cell, Column, List, TableView};
use crate::tui::{BoxedScreen, QueryContext, Screen, Tone};

const NONE: &str = "No packages. The server has them only where agents send a package inventory, as Puppet \
    Enterprise's can. For the packages that Puppet manages, search resources for Package.";

pub fn page() -> BoxedScreen {
    let columns = vec![
        Column::new("package", |package: &Package| Cell::text(&package.name)).grow(),
        Column::new("version", |package: &Package| Cell::text(&package.version)),
        Column::new("provider", |package: &Package| Cell::toned(&package.provider, Tone::Dim)),
        Column::node_count(Tone::Text, |package: &Package| package.nodes),
    ];
    let table = TableView::new(|one| format!("{} {} {}", one.name, one.version, one.provider).into(), columns);
    List::new("Packages", table.with_marks().when_empty(NONE), async |ask: QueryContext| {
        Package::list(&ask.lens()).await
    })
    .nodes(|packages| {
        let rows = packages.iter().map(|one| (format!("{} {}", one.name, one.version), one.test()));
        tested_nodes("package", Entity::PackageInventory, rows)
    })
    .boxed()
}
