//! Works out, before any row comes, where a query's answer can hold secrets and how to tell.

use std::collections::HashMap;

use regex::RegexSet;
use serde_json::Value;

use super::Secrecy;
use super::text::match_masked_titles;
use crate::pql::{Entity, Expr, Field, Function, Op, Path, PathSegment, Query, SelectedColumn};
use crate::problem::Result;
use crate::source::Source;

/// What a column holds. Of two columns under one key, the later kind here wins.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum FieldContent {
    #[default]
    Plain,
    /// Titles, which may be whole commands.
    Text,
    /// Structured data, in which a key may be secret.
    Tree,
    /// A resource's parameters.
    Parameters,
    /// `{href, data: [rows]}`
    Children(ChildEntity),
    /// A value whose name is in another field of its row.
    Named,
    /// A function of such values.
    Derived,
    /// The end of a path that has a secret name on it.
    Under(Secrecy),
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
    /// The row has the names. Those that were `added` to the query go again.
    ByFields {
        added: Vec<String>,
    },
    /// Grouping has dropped the names. These values, as JSON, occur under a secret one.
    ByValue(HashMap<String, Secrecy>),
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

fn content_of(entity: Entity, field: &str) -> FieldContent {
    match (entity, field) {
        (Entity::Inventory, "facts" | "trusted") => FieldContent::Tree,
        (Entity::Resources, "parameters") => FieldContent::Parameters,
        (Entity::Facts | Entity::FactContents, "value") => FieldContent::Named,
        (Entity::Events, "old_value" | "new_value" | "message") => FieldContent::Named,
        (Entity::Factsets, "facts") => FieldContent::Children(ChildEntity::Facts),
        (Entity::Catalogs, "resources") => FieldContent::Children(ChildEntity::Resources),
        (Entity::Reports, "resource_events") => FieldContent::Children(ChildEntity::Events),
        (Entity::Reports, "logs") => FieldContent::Children(ChildEntity::Logs),
        (_, "title" | "resource_title" | "source_title" | "target_title" | "containment_path" | "edges") => {
            FieldContent::Text
        }
        _ => FieldContent::Plain,
    }
}

/// The parameters that name a resource's `value`, in the types that have one.
const NAMING_PARAMETERS: [&str; 3] = ["setting", "key", "variable"];

impl MaskPlan {
    pub async fn make(query: &Query, names: &RegexSet, source: &dyn Source) -> Result<Self> {
        let mut columns = HashMap::new();
        for column in &query.projection {
            let content: &mut FieldContent = columns.entry(column.key()).or_default();
            *content = column_content(query.entity, column, names).max(*content);
        }
        let strictest = columns.values().copied().max().unwrap_or_default();
        let mut plan = Self { query: query.clone(), verdict: MaskVerdict::Never, columns, strictest };
        plan.query.filter.iter_mut().for_each(match_masked_titles);

        let naming = plan.naming_fields();
        let is_sent = |field: &Field| query.projection.is_empty() || plan.columns.contains_key(&field.to_string());
        let missing: Vec<SelectedColumn> =
            naming.iter().filter(|field| !is_sent(field)).cloned().map(Into::into).collect();
        plan.verdict = if naming.is_empty() || allows_only_plain_names(query, &naming[0].name, names) {
            MaskVerdict::Never
        } else if !query.is_aggregate() || missing.iter().all(|column| query.group_by.contains(column)) {
            let added = missing.iter().map(SelectedColumn::key).collect();
            add_columns(&mut plan.query.projection, missing);
            MaskVerdict::ByFields { added }
        } else {
            MaskVerdict::ByValue(plan.secret_values(naming, names, source).await?)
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
        use Entity::{Environments, FactPaths, Nodes, PackageInventory, Packages};
        match self.query.entity {
            Nodes | FactPaths | Environments | Packages | PackageInventory => true,
            _ => !self.query.projection.is_empty() && self.strictest == FieldContent::Plain,
        }
    }

    /// The fields that name the values of a row, the chief one first.
    fn naming_fields(&self) -> Vec<Field> {
        let has = |wanted| self.columns.values().any(|content| *content == wanted);
        let has_named = has(FieldContent::Named) || has(FieldContent::Derived);
        let is_whole = self.query.projection.is_empty();
        match self.query.entity {
            Entity::Resources if has_named => {
                let parameters = NAMING_PARAMETERS.map(|key| Field::dotted("parameters", Path::keys([key])));
                [Field::from("title")].into_iter().chain(parameters).collect()
            }
            Entity::Resources if is_whole || has(FieldContent::Parameters) && !self.query.is_aggregate() => {
                vec!["title".into()]
            }
            _ if !is_whole && !has_named => Vec::new(),
            Entity::Facts => vec!["name".into()],
            Entity::FactContents => vec!["path".into()],
            Entity::Events => vec!["property".into(), "resource_title".into()],
            _ => Vec::new(),
        }
    }

    /// What a row's naming fields say. Without its name, a value cannot be shown to be harmless.
    pub fn secrecy(&self, field: impl Fn(&str) -> Option<Value>, names: &RegexSet) -> Secrecy {
        let of_field = |key: &str| field(key).map(|name| Secrecy::of_json(&name, names));
        let secrecy = match self.query.entity {
            Entity::Facts => of_field("name"),
            Entity::FactContents => of_field("path"),
            Entity::Events => field("property").map(|property| {
                let title = field("resource_title").unwrap_or_default();
                Secrecy::of_property(property.as_str().unwrap_or_default(), title.as_str().unwrap_or_default(), names)
            }),
            _ if self.strictest < FieldContent::Named => of_field("title"),
            _ => NAMING_PARAMETERS
                .iter()
                .map(|key| of_field(&format!("parameters.{key}")))
                .fold(of_field("title"), Option::max),
        };
        secrecy.unwrap_or(Secrecy::Secret)
    }

    /// Asks for the same rows' values beside their names.
    async fn secret_values(
        &self,
        naming: Vec<Field>,
        names: &RegexSet,
        source: &dyn Source,
    ) -> Result<HashMap<String, Secrecy>> {
        let entity = self.query.entity;
        let mut fields: Vec<SelectedColumn> = Vec::new();
        for column in &self.query.projection {
            let field = match column {
                SelectedColumn::Field(field) => Some(field),
                SelectedColumn::Call(call) => call.field.as_ref(),
            };
            if let Some(field) = field.cloned().map(SelectedColumn::from)
                && column_content(entity, &field, names) == FieldContent::Named
                && !fields.contains(&field)
            {
                fields.push(field);
            }
        }
        let naming: Vec<SelectedColumn> = naming.into_iter().map(Into::into).collect();
        let mut probe = Query::of(entity).select(fields.clone()).and(self.query.filter.clone());
        add_columns(&mut probe.projection, naming.clone());
        // PuppetDB cannot group by a path, nor by two event fields of which the first is a value.
        if matches!(entity, Entity::Facts | Entity::Events) {
            probe.group_by = naming.into_iter().chain(fields.clone()).collect();
        }
        let mut values = HashMap::new();
        let note = |row: Value| {
            let secrecy = self.secrecy(|key| row.get(key).cloned(), names);
            for field in fields.iter().filter(|_| secrecy != Secrecy::Open) {
                let known: &mut Secrecy = values.entry(row[field.key()].to_string()).or_default();
                *known = secrecy.max(*known);
            }
        };
        source.each(&probe, note).await?;
        Ok(values)
    }
}

fn column_content(entity: Entity, column: &SelectedColumn, names: &RegexSet) -> FieldContent {
    match column {
        SelectedColumn::Field(field) => field_content(entity, field, names),
        SelectedColumn::Call(call) if call.function == Function::Count => FieldContent::Plain,
        SelectedColumn::Call(call) => match call.field.as_ref().map(|field| field_content(entity, field, names)) {
            Some(FieldContent::Named) => FieldContent::Derived,
            other => other.unwrap_or_default(),
        },
    }
}

fn field_content(entity: Entity, field: &Field, names: &RegexSet) -> FieldContent {
    let mut keys = Vec::new();
    for segment in &field.path.segments {
        match segment {
            PathSegment::Key(key) => keys.push(key.as_str()),
            PathSegment::Index(_) => {}
            PathSegment::Match(_) => return FieldContent::Under(Secrecy::Secret),
        }
    }
    match Secrecy::of_path(keys.iter().copied(), names) {
        Secrecy::Open if entity == Entity::Resources && keys == ["value"] => FieldContent::Named,
        Secrecy::Open if field.is_dotted() => FieldContent::Tree,
        Secrecy::Open => content_of(entity, &field.name),
        secrecy => FieldContent::Under(secrecy),
    }
}

/// Whether the filter itself rules secrets out, as `name = "role"` does.
fn allows_only_plain_names(query: &Query, name: &str, names: &RegexSet) -> bool {
    let is_plain = |given: Value| given != "value" && Secrecy::of_json(&given, names) == Secrecy::Open;
    let rules_out = |term| match term {
        Expr::Compare { field, op: Op::Eq, value, .. } => field.is(name) && is_plain(value.to_json()),
        Expr::InList { field, values, .. } => field.is(name) && values.iter().all(|value| is_plain(value.to_json())),
        _ => false,
    };
    query.entity != Entity::Resources && query.filter.clone().into_iter().flat_map(Expr::into_conjuncts).any(rules_out)
}

/// From the second place on, because PuppetDB fails on three event fields of which the second is a value.
fn add_columns(columns: &mut Vec<SelectedColumn>, added: Vec<SelectedColumn>) {
    let place = columns.len().min(1);
    columns.splice(place..place, added);
}
