//! Projection, grouping, order and paging.

use serde_json::Value;

use super::entities::{self, ColumnKind, LEAVES};
use super::{Answer, Translator, jsonb, refuse};
use crate::pql::{Entity, Expr, Field, Function, FunctionCall, Query, SelectedColumn};

pub(super) const ACTIVE: &str = "(n.deactivated is null and n.expired is null)";

/// A value in SQL.
pub(super) struct SqlTerm {
    pub kind: ColumnKind,
    pub sql: String,
}

impl SqlTerm {
    fn json(&self) -> String {
        let sql = &self.sql;
        match self.kind {
            ColumnKind::Text | ColumnKind::Time | ColumnKind::Number => format!("json_quote({sql})"),
            ColumnKind::Flag => format!("case {sql} when 1 then 'true' when 0 then 'false' end"),
            _ => sql.clone(),
        }
    }
}

impl Translator<'_> {
    /// A statement whose columns are JSON text, and the key of each.
    pub(super) fn rows(&mut self, query: &Query) -> Answer<(String, Vec<String>)> {
        let every_field = || entities::view(query.entity).fields.iter().map(|field| field.0.into()).collect();
        let columns: Vec<SelectedColumn> =
            if query.projection.is_empty() { every_field() } else { query.projection.clone() };
        if let Some(loose) = columns.iter().find(|column| is_ungrouped(query, column)) {
            return refuse(format!("{} beside a grouping that does not include it", loose.key()));
        }
        let values: Vec<String> =
            columns.iter().map(|column| Ok(self.column(query.entity, column)?.json())).collect::<Answer<_>>()?;
        // Only the outermost query hides inactive nodes.
        let hides_inactive =
            query.entity.has_certname() && !query.filter.as_ref().is_some_and(Expr::mentions_node_state);
        let sql = self.select(query, &values.join(", "), hides_inactive)?;
        Ok((sql, columns.iter().map(SelectedColumn::key).collect()))
    }

    pub(super) fn select(&mut self, query: &Query, values: &str, hides_inactive: bool) -> Answer<String> {
        let mut conditions = Vec::from_iter(hides_inactive.then(|| ACTIVE.to_owned()));
        if query.entity == Entity::Reports && !query.filter.as_ref().is_some_and(mentions_type) {
            conditions.push("r.type = 'agent'".into());
        }
        if let Some(filter) = &query.filter {
            conditions.extend(self.condition(query.entity, filter, true)?);
        }
        let groups = query.group_by.iter().map(|column| self.sort_key(query.entity, column));
        let groups = groups.collect::<Answer<Vec<_>>>()?;
        let mut order = Vec::new();
        for key in &query.order_by {
            let direction = if key.descending { "desc nulls first" } else { "nulls last" };
            order.push(format!("{} {direction}", self.sort_key(query.entity, &key.field.clone().into())?));
        }
        let clause = |word: &str, parts: Vec<String>, between: &str| {
            if parts.is_empty() { String::new() } else { format!(" {word} {}", parts.join(between)) }
        };
        let count = |number: u64| i64::try_from(number).unwrap_or(i64::MAX);
        let paging = query
            .is_paged()
            .then(|| format!(" limit {} offset {}", query.limit.map_or(-1, count), query.offset.map_or(0, count)));
        Ok(format!(
            "select {values} from {}{}{}{}{}",
            self.tables(query.entity),
            clause("where", conditions, " and "),
            clause("group by", groups, ", "),
            clause("order by", order, ", "),
            paging.unwrap_or_default()
        ))
    }

    fn tables(&mut self, entity: Entity) -> String {
        let tables = entities::view(entity).tables;
        if entity != Entity::FactContents {
            return tables.into();
        }
        let fact = "('{' || json_quote(k.name) || ':' || v.json || '}')";
        tables.replace(LEAVES, &self.call_on_json(fact, |fact| Ok(jsonb::leaves(&fact))))
    }

    pub(super) fn column(&mut self, entity: Entity, column: &SelectedColumn) -> Answer<SqlTerm> {
        match column {
            SelectedColumn::Field(field) => self.field(entity, field),
            SelectedColumn::Call(call) => self.function(entity, call),
        }
    }

    pub(super) fn field(&mut self, entity: Entity, field: &Field) -> Answer<SqlTerm> {
        if field.is_dotted() {
            return Ok(SqlTerm { kind: ColumnKind::Json, sql: self.dotted_value(field)? });
        }
        entities::field(entity, field).map(|(kind, sql)| SqlTerm { kind, sql: sql.into() })
    }

    fn sort_key(&mut self, entity: Entity, column: &SelectedColumn) -> Answer<String> {
        let term = self.column(entity, column)?;
        match term.kind {
            ColumnKind::Child => refuse(format!("sorting or grouping by {}", column.key())),
            ColumnKind::Path if entity == Entity::FactPaths => Ok("p.encoded".into()),
            _ => Ok(self.comparable(term)),
        }
    }

    /// SQL that SQLite orders and equates as PostgreSQL does the term.
    pub(super) fn comparable(&mut self, SqlTerm { kind, sql }: SqlTerm) -> String {
        match kind {
            ColumnKind::Json | ColumnKind::Tree => self.call_on_json(&sql, |value| Ok(jsonb::sort_key(&value))),
            ColumnKind::Strings | ColumnKind::Path => {
                self.call_on_json(&sql, |value| Ok(jsonb::text_array_key(&value)))
            }
            _ => sql,
        }
    }

    fn function(&mut self, entity: Entity, call: &FunctionCall) -> Answer<SqlTerm> {
        let function = call.function;
        let Some(field) = &call.field else {
            return match function {
                Function::Count => Ok(SqlTerm { kind: ColumnKind::Number, sql: "count(*)".into() }),
                _ => refuse(format!("{function}() with no field")),
            };
        };
        if field.is_dotted() {
            return refuse(format!("{function}() of a dotted path"));
        }
        let SqlTerm { kind, sql } = match self.field(entity, field)? {
            SqlTerm { kind: ColumnKind::Json, sql } => {
                SqlTerm { kind: ColumnKind::Number, sql: self.call_on_json(&sql, number) }
            }
            term => term,
        };
        match (function, kind, call.arguments.as_slice()) {
            (Function::ToString, _, [format]) => {
                Ok(SqlTerm { kind: ColumnKind::Text, sql: self.formatted(kind, &sql, format)? })
            }
            (Function::Count, _, []) | (Function::Avg | Function::Sum, ColumnKind::Number, []) => {
                Ok(SqlTerm { kind: ColumnKind::Number, sql: format!("{function}({sql})") })
            }
            (Function::Min | Function::Max, ColumnKind::Number | ColumnKind::Text | ColumnKind::Time, []) => {
                Ok(SqlTerm { kind, sql: format!("{function}({sql})") })
            }
            _ => refuse(format!("this use of {function}({field})")),
        }
    }
}

fn is_ungrouped(query: &Query, column: &SelectedColumn) -> bool {
    let aggregates = matches!(column, SelectedColumn::Call(call) if call.function != Function::ToString);
    let is_of_a_grouped_field =
        |call: &FunctionCall| call.field.clone().is_some_and(|field| query.group_by.contains(&field.into()));
    let follows_a_group = matches!(column, SelectedColumn::Call(call) if is_of_a_grouped_field(call));
    query.is_aggregate() && !aggregates && !follows_a_group && !query.group_by.contains(column)
}

/// PuppetDB leaves out the reports of plans unless the filter itself, not a subquery, asks about `type`.
fn mentions_type(filter: &Expr) -> bool {
    match filter {
        Expr::And(terms) | Expr::Or(terms) => terms.iter().any(mentions_type),
        Expr::Not(term) => mentions_type(term),
        other => other.field().is_some_and(|field| field.is("type")),
    }
}

/// PuppetDB reads a fact's text as a number before it applies any function.
fn number(value: Value) -> Answer<rusqlite::types::Value> {
    let Some(text) = jsonb::text(&value) else { return Ok(rusqlite::types::Value::Null) };
    match (text.trim().parse::<i64>(), text.trim().parse::<f64>()) {
        (Ok(whole), _) => Ok(whole.into()),
        (_, Ok(real)) if real.abs() < 2_f64.powi(53) => Ok(real.into()),
        (_, Ok(_)) => refuse("a function of a fact that is too large for 64 bits"),
        _ => refuse("a function of a fact that is not a number"),
    }
}
