//! Works out, before any row comes, where a query's answer can hold secrets and how to tell.

use std::collections::{HashMap, HashSet};

use regex::RegexSet;
use serde_json::Value;

use crate::pql::{Entity, Expr, Field, Function, Op, PathSegment, Query, SelectedColumn};
use crate::problem::Result;
use crate::source::Source;

/// What a column holds. Of two columns under one key, the later kind here wins.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum FieldContent {
    #[default]
    Plain,
    /// Structured data, in which a key may be secret.
    Tree,
    /// `{href, data: [rows]}`
    Children(ChildEntity),
    /// A value whose name is in another field of its row.
    Named,
    /// A function of such values.
    Derived,
    Secret,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum ChildEntity {
    Facts,
    Resources,
    Events,
    Logs,
}

/// How to tell whether a row's [`FieldContent::Named`] values are secret.
#[derive(Debug)]
pub(super) enum MaskVerdict {
    Never,
    ByField {
        name: &'static str,
        is_added: bool,
    },
    /// Grouping has dropped the names. These values, as JSON, occur under a secret one.
    ByValue(HashSet<String>),
}

#[derive(Debug)]
pub(super) struct MaskPlan {
    /// What to send.
    pub query: Query,
    pub verdict: MaskVerdict,
    columns: HashMap<String, FieldContent>,
    /// For a key that was not foreseen, such as the `value_2` of a column projected twice.
    strictest: FieldContent,
}

pub(super) fn content_of(entity: Entity, field: &str) -> FieldContent {
    match (entity, field) {
        (Entity::Inventory, "facts" | "trusted") | (Entity::Resources, "parameters") => FieldContent::Tree,
        (Entity::Facts | Entity::FactContents, "value") => FieldContent::Named,
        (Entity::Events, "old_value" | "new_value" | "message") => FieldContent::Named,
        (Entity::Factsets, "facts") => FieldContent::Children(ChildEntity::Facts),
        (Entity::Catalogs, "resources") => FieldContent::Children(ChildEntity::Resources),
        (Entity::Reports, "resource_events") => FieldContent::Children(ChildEntity::Events),
        (Entity::Reports, "logs") => FieldContent::Children(ChildEntity::Logs),
        _ => FieldContent::Plain,
    }
}

/// The field that names a row's values.
pub(super) fn naming_field(entity: Entity) -> Option<&'static str> {
    match entity {
        Entity::Facts => Some("name"),
        Entity::FactContents => Some("path"),
        Entity::Events => Some("property"),
        _ => None,
    }
}

/// A name, or a path with a name anywhere along it.
pub(super) fn is_secret(name: &Value, names: &RegexSet) -> bool {
    match name {
        Value::String(name) => names.is_match(name),
        Value::Array(path) => path.iter().any(|step| is_secret(step, names)),
        _ => false,
    }
}

impl MaskPlan {
    pub async fn make(query: &Query, names: &RegexSet, source: &dyn Source) -> Result<Self> {
        let mut columns = HashMap::new();
        for column in &query.projection {
            let content: &mut FieldContent = columns.entry(column.key()).or_default();
            *content = column_content(query.entity, column, names).max(*content);
        }
        let strictest = columns.values().copied().max().unwrap_or_default();
        let mut plan = Self { query: query.clone(), verdict: MaskVerdict::Never, columns, strictest };

        let Some(name) = naming_field(query.entity) else { return Ok(plan) };
        plan.verdict = if query.projection.is_empty() || query.projects(name) {
            MaskVerdict::ByField { name, is_added: false }
        } else if strictest == FieldContent::Plain || allows_only_plain_names(query, name, names) {
            MaskVerdict::Never
        } else if !query.is_aggregate() || query.group_by.contains(&name.into()) {
            add_column(&mut plan.query.projection, name);
            MaskVerdict::ByField { name, is_added: true }
        } else {
            MaskVerdict::ByValue(secret_values(query, name, names, source).await?)
        };
        Ok(plan)
    }

    pub fn content(&self, key: &str) -> FieldContent {
        if self.query.projection.is_empty() {
            return content_of(self.query.entity, key);
        }
        self.columns.get(key).copied().unwrap_or(self.strictest)
    }

    /// Whether rows can pass without being looked at.
    pub fn is_plain(&self) -> bool {
        use Entity::{Edges, Environments, FactPaths, Nodes, PackageInventory, Packages};
        match self.query.entity {
            Nodes | FactPaths | Edges | Environments | Packages | PackageInventory => true,
            _ => !self.query.projection.is_empty() && self.strictest == FieldContent::Plain,
        }
    }
}

fn column_content(entity: Entity, column: &SelectedColumn, names: &RegexSet) -> FieldContent {
    let of_field = |field: &Field| {
        let is_secret = |segment: &PathSegment| match segment {
            PathSegment::Key(key) => names.is_match(key),
            PathSegment::Index(_) => false,
            PathSegment::Match(_) => true,
        };
        if field.path.segments.iter().any(is_secret) { FieldContent::Secret } else { content_of(entity, &field.name) }
    };
    match column {
        SelectedColumn::Field(field) => of_field(field),
        SelectedColumn::Call(call) if call.function == Function::Count => FieldContent::Plain,
        SelectedColumn::Call(call) => match call.field.as_ref().map_or(FieldContent::Plain, of_field) {
            FieldContent::Named => FieldContent::Derived,
            other => other,
        },
    }
}

/// Whether the filter itself rules secrets out, as `name = "role"` does.
fn allows_only_plain_names(query: &Query, name: &str, names: &RegexSet) -> bool {
    query.filter.clone().into_iter().flat_map(Expr::into_conjuncts).any(|term| match term {
        Expr::Compare { field, op: Op::Eq, value, .. } => field.is(name) && !is_secret(&value.to_json(), names),
        Expr::InList { field, values, .. } => {
            field.is(name) && !values.iter().any(|value| is_secret(&value.to_json(), names))
        }
        _ => false,
    })
}

/// In second place, because PuppetDB fails on three event fields of which the second is a value.
fn add_column(columns: &mut Vec<SelectedColumn>, name: &'static str) {
    columns.insert(columns.len().min(1), name.into());
}

/// Asks for the same rows' values beside their names.
async fn secret_values(
    query: &Query,
    name: &'static str,
    names: &RegexSet,
    source: &dyn Source,
) -> Result<HashSet<String>> {
    let is_used = |wanted: &&str| {
        query.projection.iter().any(|column| match column {
            SelectedColumn::Field(field) => field.is(wanted),
            SelectedColumn::Call(call) => call.field.as_ref().is_some_and(|field| field.is(wanted)),
        })
    };
    let fields: Vec<_> = ["value", "old_value", "new_value", "message"].into_iter().filter(is_used).collect();
    let mut probe = Query::of(query.entity).select(fields.clone()).and(query.filter.clone());
    add_column(&mut probe.projection, name);
    // PuppetDB cannot group by a path, nor by two event fields of which the first is a value.
    if query.entity != Entity::FactContents {
        probe.group_by = [name].into_iter().chain(fields.clone()).map(SelectedColumn::from).collect();
    }
    let mut values = HashSet::new();
    let note = |row: Value| {
        if is_secret(&row[name], names) {
            values.extend(fields.iter().map(|field| row[field].to_string()));
        }
    };
    source.each(&probe, note).await?;
    Ok(values)
}
