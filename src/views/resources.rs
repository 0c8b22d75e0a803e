//! The resources in the fleet's catalogs: their types, those that a search finds, and one of them on each node.

use std::borrow::Cow;

use serde_json::json;

use super::command::{AnyView, Arguments, ListCommand, Parameter};
use super::display::{Cell, Clock, Column, Tone, short_place};
use super::{Listing, RowNodes, View};
use crate::pql::Entity;
use crate::problem::{Problem, Result};
use crate::source::queries::{
    Resource, ResourceGroup, ResourceSearch, ResourceType, RowKey, ScopedSource, parse_reference, reference,
};
use crate::text::{count_of, fit};

const NOT_FOUND: &str = "No catalog in the scope has one.";

const SEARCH: Parameter<ResourceSearch> =
    Parameter::operand("SEARCH", "A type, a part of a title, or both as in 'File[/etc/*.conf]'", |text, _| {
        ResourceSearch::parse(text)
    });
const BY_NODE: Parameter<()> = Parameter::switch("by-node", "One resource's parameters on each node that has it");

pub const COMMAND: ListCommand = ListCommand {
    name: "resources",
    about: "Count the catalogs' resources by type, or search them",
    parameters: &[SEARCH.syntax, BY_NODE.syntax],
    examples: &[
        ("Service", "the titles of one type"),
        ("nginx", "every title with this in it"),
        ("'Package[nginx]' --by-node", "its parameters on each node"),
    ],
    view,
};

fn view(arguments: &Arguments) -> Result<Box<dyn AnyView>> {
    match (arguments.get(&SEARCH)?, arguments.has(&BY_NODE)) {
        (None, false) => Ok(Box::new(ResourceTypeList)),
        (Some(search), false) => Ok(Box::new(ResourceList(search))),
        (Some(search), true) => Ok(Box::new(ResourceOnEachNode::FoundBy(search))),
        (None, true) => Err(Problem::usage("no resource is named").next("Name one, such as 'Package[nginx]'.")),
    }
}

pub struct ResourceTypeList;

impl View for ResourceTypeList {
    type Row = ResourceType;

    fn title(&self) -> String {
        "Resource types".into()
    }

    fn key(kind: &ResourceType) -> Cow<'_, str> {
        kind.name.as_str().into()
    }

    fn columns(&self) -> Vec<Column<ResourceType>> {
        vec![
            Column::new("resources", |kind: &ResourceType| Cell::Count(kind.resources, Tone::Text)),
            Column::new("type", |kind: &ResourceType| Cell::toned(&kind.name, Tone::Field)).grow(),
        ]
    }

    fn when_empty(&self) -> String {
        "No node in the scope has a catalog. A node sends its catalog only if catalog storage is on: see storeconfigs \
         in puppet.conf."
            .into()
    }

    async fn load(&self, fleet: &ScopedSource, _: &Clock) -> Result<Listing<ResourceType>> {
        Ok(ResourceType::list(fleet).await?.into())
    }

    fn row_nodes(&self) -> Option<RowNodes<ResourceType>> {
        let key = |kind: &ResourceType| vec![("type", Some(kind.name.clone()))];
        Some(RowNodes::Counted { what: "type", entity: Entity::Resources, filter: None, key })
    }
}

pub struct ResourceList(pub ResourceSearch);

impl View for ResourceList {
    type Row = ResourceGroup;

    fn title(&self) -> String {
        format!("Resources: {}", fit(self.0.typed(), 40))
    }

    fn key(group: &ResourceGroup) -> Cow<'_, str> {
        group.reference().into()
    }

    fn columns(&self) -> Vec<Column<ResourceGroup>> {
        vec![
            Column::node_count(Tone::Text, |group: &ResourceGroup| group.nodes),
            Column::new("type", |group: &ResourceGroup| Cell::toned(&group.kind, Tone::Field)),
            Column::new("title", |group: &ResourceGroup| Cell::text(&group.title)).grow(),
        ]
    }

    fn when_empty(&self) -> String {
        NOT_FOUND.into()
    }

    async fn load(&self, fleet: &ScopedSource, _: &Clock) -> Result<Listing<ResourceGroup>> {
        Ok(self.0.groups(fleet).await?.into())
    }

    fn row_nodes(&self) -> Option<RowNodes<ResourceGroup>> {
        Some(RowNodes::Counted { what: "resource", entity: Entity::Resources, filter: None, key: type_and_title })
    }
}

fn type_and_title(group: &ResourceGroup) -> RowKey {
    vec![("type", Some(group.kind.clone())), ("title", Some(group.title.clone()))]
}

pub enum ResourceOnEachNode {
    Exactly(ResourceGroup),
    /// The search must find only one resource, since the rows do not say which they are.
    FoundBy(ResourceSearch),
}

impl View for ResourceOnEachNode {
    type Row = Resource;

    fn title(&self) -> String {
        match self {
            Self::Exactly(group) => fit(&group.reference(), 60),
            Self::FoundBy(search) => fit(search.typed(), 60),
        }
    }

    fn key(resource: &Resource) -> Cow<'_, str> {
        resource.certname.as_str().into()
    }

    fn columns(&self) -> Vec<Column<Resource>> {
        let mut columns = vec![Column::new("certname", |resource: &Resource| Cell::text(&resource.certname))];
        columns.extend(declaration_columns());
        columns
    }

    fn when_empty(&self) -> String {
        NOT_FOUND.into()
    }

    async fn load(&self, fleet: &ScopedSource, _: &Clock) -> Result<Listing<Resource>> {
        let group = match self {
            Self::Exactly(group) => Some(group.clone()),
            Self::FoundBy(search) => only_one(search.groups(fleet).await?, search.typed())?,
        };
        let Some(group) = group else { return Ok(Vec::new().into()) };
        let resources = Resource::list(fleet, group.test()).await?;
        let summary = format!("{} on {}", fit(&group.reference(), 60), count_of(resources.len(), "node"));
        Ok(Listing { summary: Some(summary), ..resources.into() })
    }

    fn row_nodes(&self) -> Option<RowNodes<Resource>> {
        Some(RowNodes::One(|resource| &resource.certname))
    }
}

/// A search ignores letter case and has a wildcard, so a resource that is spelt exactly as typed wins over the rest.
fn only_one(mut found: Vec<ResourceGroup>, typed: &str) -> Result<Option<ResourceGroup>> {
    if let Ok((kind, title)) = parse_reference(typed)
        && let Some(exact) = found.iter().position(|group| group.reference() == reference(&kind, &title))
    {
        return Ok(Some(found.swap_remove(exact)));
    }
    if let [commonest, _, ..] = &found[..] {
        return Err(Problem::usage(format!("{typed} finds {}", count_of(found.len(), "resource")))
            .next(format!("Name one, such as '{}'.", fit(&commonest.reference(), 200))));
    }
    Ok(found.pop())
}

/// What a manifest says of a resource, besides its type and title.
pub fn declaration_columns() -> Vec<Column<Resource>> {
    let place = |resource: &Resource| resource.place().to_string();
    vec![
        Column::new("parameters", |resource: &Resource| Cell::Value(&resource.parameters)).grow(),
        Column::new("declared", move |resource: &Resource| Cell::toned(short_place(&place(resource)), Tone::Dim))
            .optional()
            .exported_as("place")
            .exporting(move |resource| json!(place(resource))),
        Column::data("exported", |resource: &Resource| json!(resource.exported)),
        Column::data("tags", |resource: &Resource| json!(resource.tags)),
    ]
}
