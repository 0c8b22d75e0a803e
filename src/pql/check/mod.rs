//! Refuses what PuppetDB would refuse or fail on, often with a bare 500, and says what to write instead.
//!
//! Start at [`check`].

mod test;

use strum::VariantArray;

use super::error::did_you_mean;
use super::schema::{FieldInfo, FieldType};
use super::{Entity, Expr, Field, Function, FunctionCall, Query, SelectedColumn, SortKey, Span, SyntaxError};

type Checked<T = ()> = Result<T, SyntaxError>;

/// PostgreSQL's limit on a column's name.
pub const LONGEST_COLUMN: usize = 63;

/// For a query that a person typed.
pub fn parse_checked(text: &str) -> Checked<Query> {
    let query = super::parse(text)?;
    check(&query).map_err(|error| error.in_text(text))?;
    Ok(query)
}

/// The error has a span but no excerpt: [`SyntaxError::in_text`] adds one.
pub fn check(query: &Query) -> Checked {
    for column in query.projection.iter().chain(&query.group_by) {
        match column {
            SelectedColumn::Field(field) => check_column(query.entity, field)?,
            SelectedColumn::Call(call) => check_call(query.entity, call)?,
        }
    }
    query.filter.iter().try_for_each(|filter| check_filter(query.entity, filter))?;
    check_grouping(query)?;
    check_event_columns(query)?;
    query.order_by.iter().try_for_each(|key| check_sort_key(query, key))?;
    if query.limit == Some(0) {
        return refuse(query.span, "PuppetDB fails on `limit 0`", "Use a limit of 1 or more, or count().");
    }
    Ok(())
}

fn refuse<T>(span: Span, message: impl Into<String>, advice: impl Into<String>) -> Checked<T> {
    Err(SyntaxError::new(span, message).advise(advice.into()))
}

fn look_up(entity: Entity, field: &Field) -> Checked<&'static FieldInfo> {
    let name = &field.name;
    match entity.field(name) {
        Some(info) if info.kind == FieldType::Tree || !field.is_dotted() => {
            if !field.path.is_writable() {
                let advice = "Filter fact_contents by its path instead, as in path = [\"a\", \"b\"].";
                return refuse(field.span, "a dotted path cannot hold this key or pattern", advice);
            }
            Ok(info)
        }
        _ if field.is_dotted() => {
            let home = if name == "parameters" { Entity::Resources } else { Entity::Inventory };
            let advice = format!("Query {home}, or write certname in {home}[certname] {{ {field} ... }}.");
            refuse(field.span, format!("only {home} has paths under `{name}`"), advice)
        }
        _ => {
            let advice = did_you_mean(name, entity.fields().iter().map(|info| info.name));
            refuse(field.span, format!("{entity} has no field `{}`", crate::text::fit(name, 40)), advice)
        }
    }
}

fn check_column(entity: Entity, field: &Field) -> Checked {
    if !look_up(entity, field)?.projects() {
        return refuse(field.span, format!("`{field}` works only in a filter"), "Take it out of the list.");
    }
    if !field.path.is_plain() {
        return refuse(field.span, "an index or match() works only in a filter", "Project the value that holds it.");
    }
    if field.to_string().chars().count() > LONGEST_COLUMN {
        let message = format!("a column's name stops at {LONGEST_COLUMN} characters");
        return refuse(field.span, message, "Project the value that holds it.");
    }
    Ok(())
}

fn check_call(entity: Entity, call: &FunctionCall) -> Checked {
    let function = call.function;
    let kind = call.field.as_ref().map(|field| check_column(entity, field).and_then(|()| look_up(entity, field)));
    let kind = kind.transpose()?.map(|info| info.kind);
    let (fits, usage) = match (function, kind, call.arguments.len()) {
        (Function::Count, _, arguments) => (arguments == 0, "count() or count(field)"),
        (Function::ToString, kind, arguments) => (
            arguments == 1 && matches!(kind, Some(FieldType::Number | FieldType::Timestamp | FieldType::Json)),
            "to_string(field, \"format\"), for a number or a timestamp",
        ),
        (Function::Min | Function::Max, kind, arguments) => (
            arguments == 0 && !matches!(kind, None | Some(FieldType::Boolean | FieldType::Children)),
            "it with one field",
        ),
        (_, kind, arguments) => (
            arguments == 0 && matches!(kind, Some(FieldType::Number | FieldType::Json | FieldType::Tree)),
            "it with one numeric field",
        ),
    };
    if fits { Ok(()) } else { refuse(call.span, format!("{function} cannot take this"), format!("Write {usage}.")) }
}

fn check_grouping(query: &Query) -> Checked {
    if !query.is_aggregate() {
        return Ok(());
    }
    let is_mangled = |key: &&SelectedColumn| matches!(key, SelectedColumn::Field(field) if !field.path.is_groupable());
    if let Some(key) = query.group_by.iter().find(is_mangled) {
        return refuse(key.span(), "PuppetDB cannot group by a key with / - or ;", "Project it, and count the result.");
    }
    let grouped = |column: &SelectedColumn| query.group_by.iter().any(|key| key.key() == column.key());
    let projected = |key: &SelectedColumn| query.projection.iter().any(|column| key.key() == column.key());
    let needs_projecting = |key: &&SelectedColumn| match key {
        SelectedColumn::Field(field) => field.is_dotted() || query.projection.is_empty(),
        SelectedColumn::Call(_) => true,
    };
    if let Some(key) = query.group_by.iter().filter(needs_projecting).find(|key| !projected(key)) {
        let advice = format!("Write {}[{key}, count()].", query.entity);
        return refuse(key.span(), format!("`{key}` is grouped but not projected"), advice);
    }
    // PostgreSQL lets a column pass that a grouped key determines, so only the sure case is refused.
    let loose = |column: &&SelectedColumn| match column {
        SelectedColumn::Field(_) => !grouped(column) && !query.group_by.iter().any(is_row_key),
        SelectedColumn::Call(_) => false,
    };
    match query.projection.iter().find(loose) {
        Some(column) => {
            let message = format!("`{column}` is neither grouped nor inside a function");
            refuse(column.span(), message, format!("Add it to the end: group by {column}."))
        }
        None => Ok(()),
    }
}

/// PuppetDB takes these lists for comparisons with the value.
fn check_event_columns(query: &Query) -> Checked {
    let is_value = |field: &Field| field.is("new_value") || field.is("old_value");
    match (&query.projection[..], &query.group_by[..]) {
        (_, [SelectedColumn::Field(field), _]) if is_value(field) => {
            refuse(field.span, format!("PuppetDB fails on `{field}` as the first of two groups"), "Put it second.")
        }
        ([_, SelectedColumn::Field(field), _], _) if is_value(field) => {
            let message = format!("PuppetDB fails on `{field}` as the second of three columns");
            refuse(field.span, message, "Put it first or last, or add a fourth column.")
        }
        _ => Ok(()),
    }
}

fn is_row_key(column: &SelectedColumn) -> bool {
    matches!(column, SelectedColumn::Field(field) if field.is("certname"))
}

fn check_sort_key(query: &Query, SortKey { field, .. }: &SortKey) -> Checked {
    if field.is_dotted() {
        return refuse(field.span, "PuppetDB cannot sort by a dotted path", "Project it, and sort the result.");
    }
    if query.projection.iter().any(|column| matches!(column, SelectedColumn::Call(_)) && column.key() == field.name) {
        return Ok(());
    }
    check_column(query.entity, field)?;
    let missing = !query.projection.is_empty() && !query.projects(&field.name);
    // Most of these are not columns of a table, so they exist only once projected.
    if missing && query.entity == Entity::Nodes && !["certname", "deactivated", "expired"].contains(&&*field.name) {
        let advice = format!("Add it: nodes[certname, {field}].");
        return refuse(field.span, "PuppetDB fails on a sort key that is not projected", advice);
    }
    Ok(())
}

pub(super) fn check_filter(entity: Entity, filter: &Expr) -> Checked {
    match filter {
        Expr::And(terms) | Expr::Or(terms) => terms.iter().try_for_each(|term| check_filter(entity, term)),
        Expr::Not(term) => check_filter(entity, term),
        Expr::Compare { field, op, value, span } => test::compare(field, filtered(entity, field)?, *op, value, *span),
        Expr::InList { field, values, span } => test::in_list(field, filtered(entity, field)?, values, *span),
        Expr::IsNull { field, .. } => test::is_null(field, filtered(entity, field)?),
        Expr::InQuery { fields, query } => check_subquery(entity, fields, query),
        Expr::Related(query) => check_related(entity, query),
    }
}

fn filtered(entity: Entity, field: &Field) -> Checked<FieldType> {
    let info = look_up(entity, field)?;
    if !info.filters() {
        return refuse(
            field.span,
            format!("PuppetDB cannot filter on `{field}`"),
            "Project it, and search the result.",
        );
    }
    Ok(info.kind)
}

fn check_subquery(entity: Entity, fields: &[Field], query: &Query) -> Checked {
    const BY_NAME: &str = "Match on plain fields, as in certname in inventory[certname] { ... }.";
    for field in fields {
        filtered(entity, field)?;
        if field.is_dotted() {
            return refuse(field.span, "a dotted path cannot be matched against a subquery", BY_NAME);
        }
    }
    check(query)?;
    if query.is_aggregate() {
        return refuse(query.span, "a subquery cannot group or aggregate", BY_NAME);
    }
    let plain = |column: &SelectedColumn| matches!(column, SelectedColumn::Field(field) if !field.is_dotted());
    if query.projection.len() < fields.len() || !query.projection.iter().all(plain) {
        return refuse(query.span, "a subquery must project a plain field for each one before `in`", BY_NAME);
    }
    Ok(())
}

fn check_related(entity: Entity, query: &Query) -> Checked {
    let other = query.entity;
    let explicit = format!("Write certname in {other}[certname] {{ ... }}.");
    if entity.join(other).is_none() {
        let related = Entity::VARIANTS.iter().filter(|other| entity.join(**other).is_some()).map(<&str>::from);
        let advice = match related.collect::<Vec<_>>() {
            related if related.is_empty() || (entity.has_certname() && other.has_certname()) => explicit,
            related => format!("It has relations to {}.", related.join(", ")),
        };
        return refuse(query.span, format!("{entity} has no implicit relation to {other}"), advice);
    }
    if query.filter.is_none() || query.is_paged() || query.is_aggregate() || !query.order_by.is_empty() {
        return refuse(query.span, "an implicit subquery takes a filter and nothing else", explicit);
    }
    check(query)
}
