//! The values that a field has in the fleet, most common first.

use std::collections::HashMap;

use serde_json::Value;
use strum::VariantArray;

use crate::model::Status;
use crate::pql::builder::RuleSubject;
use crate::pql::schema::FieldType;
use crate::pql::{
    Entity, Expr, Field, LONGEST_COLUMN, Literal, Naming, Path, PathSegment, Query, Scope, SelectedColumn,
};
use crate::problem::Result;
use crate::source::Source;
use crate::source::mask::MASK;
use crate::source::queries::latest;
use crate::text::natural_order;

/// Nobody picks a longer value from a list.
const LONGEST_VALUE: usize = 500;

/// Fields with few values, which are cheap to group on any entity.
const FEW_VALUED: &str = "environment status type resource_type relationship source_type target_type provider property \
    producer puppet_version containing_class cached_catalog_status latest_report_status facts_environment \
    catalog_environment report_environment";

#[derive(Clone, Debug, PartialEq)]
pub struct CountedValue {
    pub value: Literal,
    /// Rows that have it, where that says something.
    pub count: Option<usize>,
}

/// For a row of the filter builder.
pub async fn subject_values(
    source: &dyn Source,
    scope: &Scope,
    subject: &RuleSubject,
    naming: &Naming,
) -> Result<Vec<CountedValue>> {
    let of_fact = async |path: Path| values(source, scope, Entity::Inventory, &Field::fact(path), None).await;
    match subject {
        RuleSubject::Status => Ok(uncounted(Status::VARIANTS.iter().map(|status| status.to_string().into()))),
        RuleSubject::Role => {
            match (&naming.role_fact, of_fact(naming.role_fact.clone().unwrap_or(Path::keys(["role"]))).await?) {
                (None, roles) if roles.is_empty() => of_fact(Path::keys(["trusted", "extensions", "pp_role"])).await,
                (_, roles) => Ok(roles),
            }
        }
        RuleSubject::Class => {
            values(source, scope, Entity::Resources, &"title".into(), Some(Expr::equals("type", "Class"))).await
        }
        RuleSubject::Package(name) => {
            let package = Some(Expr::equals("package_name", name));
            values(source, scope, Entity::PackageInventory, &"version".into(), package).await
        }
        RuleSubject::Field(field) if field.is_dotted() => values(source, scope, Entity::Inventory, field, None).await,
        RuleSubject::Field(field) => values(source, scope, Entity::Nodes, field, None).await,
    }
}

/// Empty for a field whose values would cost the server dearly or help nobody, such as messages and hashes.
/// `within` settles the `name` or `type` that a value or title belongs to.
pub async fn values(
    source: &dyn Source,
    scope: &Scope,
    entity: Entity,
    field: &Field,
    within: Option<Expr>,
) -> Result<Vec<CountedValue>> {
    let is_boolean = entity.field(&field.name).is_some_and(|info| info.kind == FieldType::Boolean);
    let (entity, is_counted) = match (entity, field.name.as_str()) {
        (_, "certname") => (Entity::Nodes, false),
        (Entity::Facts | Entity::FactContents | Entity::FactPaths, "name") => (Entity::FactPaths, false),
        (Entity::Environments, _) | (_, "package_name") => (entity, false),
        (Entity::Inventory, _) if field.is_dotted() => (entity, true),
        (Entity::Facts, "value") | (Entity::Resources | Entity::Events, "title" | "resource_title" | "parameters")
            if within.is_some() =>
        {
            (entity, true)
        }
        (Entity::FactContents, _) => return Ok(Vec::new()),
        (_, name) if is_boolean || FEW_VALUED.split(' ').any(|few| few == name) => (entity, true),
        _ => return Ok(Vec::new()),
    };
    let Some((column, inside)) = projectable(field) else { return Ok(Vec::new()) };
    let mut query = Query::of(entity).select([column.clone()]).and(within.filter(|_| is_counted));
    // The history holds little that the latest runs do not, and takes hundreds of times as long to read.
    query = query.and(matches!(entity, Entity::Reports | Entity::Events).then(latest));
    if column.path.is_groupable() {
        query.projection.push(SelectedColumn::count());
        query.group_by.push(column.clone().into());
    }

    let key = column.to_string();
    let mut counts = HashMap::<String, (Literal, usize)>::new();
    let tally = |row: Value| {
        let value = inside.find(&row[&key]).filter(|value| !value.is_array()).and_then(Literal::from_json);
        if let Some(value) = value.filter(is_worth_offering) {
            let rows = row["count"].as_u64().and_then(|rows| usize::try_from(rows).ok()).unwrap_or(1);
            counts.entry(value.to_string()).or_insert((value, 0)).1 += rows;
        }
    };
    source.each(&scope.narrow(query), tally).await?;
    let mut counts: Vec<_> =
        counts.into_iter().map(|(text, (value, rows))| (text, value, is_counted.then_some(rows))).collect();
    counts.sort_by(|a, b| b.2.cmp(&a.2).then_with(|| natural_order(&a.0, &b.0)));
    Ok(counts.into_iter().map(|(_, value, count)| CountedValue { value, count }).collect())
}

fn uncounted(values: impl Iterator<Item = Literal>) -> Vec<CountedValue> {
    values.map(|value| CountedValue { value, count: None }).collect()
}

fn is_worth_offering(value: &Literal) -> bool {
    value.as_str().is_none_or(|text| text.len() <= LONGEST_VALUE && !text.contains(MASK))
}

/// The deepest part of a field that can be a column, and the rest of the way to the value.
fn projectable(field: &Field) -> Option<(Field, Path)> {
    if !field.is_dotted() {
        return Some((field.clone(), Path::default()));
    }
    let segments = &field.path.segments;
    let keys = segments.iter().take_while(|segment| matches!(segment, PathSegment::Key(_))).count();
    let split = |depth: usize| {
        let column = Field::dotted(&field.name, Path { segments: segments[..depth].to_vec() });
        let fits = column.to_string().len() <= LONGEST_COLUMN && column.path.is_writable();
        fits.then(|| (column, Path { segments: segments[depth..].to_vec() }))
    };
    (1..=keys).rev().find_map(split).filter(|_| !field.path.has_pattern())
}
