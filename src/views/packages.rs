//! The package inventory.

use std::borrow::Cow;

use super::command::{AnyView, Arguments, ListCommand, Parameter};
use super::display::{Cell, Clock, Column, Tone};
use super::{Listing, RowNodes, View};
use crate::pql::Entity;
use crate::problem::Result;
use crate::source::queries::{Package, PackageFilter, RowKey, ScopedSource};

const NAME: Parameter<String> = Parameter::operand("NAME", "Only this package; * matches anything", Parameter::text);
const VERSION: Parameter<String> = Parameter::operand("VERSION", "Only this version; * matches", Parameter::text);

pub const COMMAND: ListCommand = ListCommand {
    name: "packages",
    about: "List installed packages by version, where agents send them",
    parameters: &[NAME.syntax, VERSION.syntax],
    examples: &[("openssl", "its versions"), ("openssl '3.0.*' --format names", "the nodes that have one")],
    view,
};

fn view(arguments: &Arguments) -> Result<Box<dyn AnyView>> {
    Ok(Box::new(PackageList(PackageFilter { name: arguments.get(&NAME)?, version: arguments.get(&VERSION)? })))
}

#[derive(Default)]
pub struct PackageList(PackageFilter);

impl View for PackageList {
    type Row = Package;

    fn title(&self) -> String {
        "Packages".into()
    }

    fn key(package: &Package) -> Cow<'_, str> {
        format!("{} {} {}", package.name, package.version, package.provider).into()
    }

    fn columns(&self) -> Vec<Column<Package>> {
        vec![
            Column::new("package", |package: &Package| Cell::text(&package.name)).grow(),
            Column::new("version", |package: &Package| Cell::text(&package.version)),
            Column::new("provider", |package: &Package| Cell::toned(&package.provider, Tone::Dim)),
            Column::node_count(Tone::Text, |package: &Package| package.nodes),
        ]
    }

    fn when_empty(&self) -> String {
        let none = if self.0 == PackageFilter::default() { "No packages" } else { "No such package" };
        format!(
            "{none}. The server has them only where agents send a package inventory, as Puppet Enterprise's can. For \
             the packages that Puppet manages, search resources for Package."
        )
    }

    async fn load(&self, fleet: &ScopedSource, _: &Clock) -> Result<Listing<Package>> {
        Ok(Package::list(fleet, &self.0).await?.into())
    }

    fn row_nodes(&self) -> Option<RowNodes<Package>> {
        Some(RowNodes::Counted { what: "package", entity: Entity::PackageInventory, filter: None, key: row_key })
    }
}

fn row_key(package: &Package) -> RowKey {
    vec![
        ("package_name", Some(package.name.clone())),
        ("version", Some(package.version.clone())),
        ("provider", Some(package.provider.clone())),
    ]
}
