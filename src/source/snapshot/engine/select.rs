//! Projection, grouping, order and paging.

use serde_json::Value;

use super::entities::{self, Kind, LEAVES};
use super::{Answer, Translator, jsonb, refuse};
use crate::pql::{Call, Column, Entity, Expr, Field, Function, Query};

pub(super) const ACTIVE: &str = "(n.deactivated is null and n.expired is null)";

/// A value in SQL.
pub(super) struct Term {
    pub kind: Kind,
    pub sql: String,
}

impl Term {
    fn json(&self) -> String {
        let sql = &self.sql;
        match self.kind {
            Kind::Text | Kind::Time | Kind::Number => format!("json_quote({sql})"),
            Kind::Flag => format!("case {sql} when 1 then 'true' when 0 then 'false' end"),
            _ => sql.clone(),
        }
    }
}

impl Translator<'_> {
    /// A statement whose columns are JSON text, and the key of each.
    pub(super) fn rows(&mut self, query: &Query) -> Answer<(String, Vec<String>)> {
        let every_field = || entities::view(query.entity).fields.iter().map(|field| field.0.into()).collect();
        let columns: Vec<Column> = if query.projection.is_empty() { every_field() } else { query.projection.clone() };
        if let Some(loose) = columns.iter().find(|column| is_ungrouped(query, column)) {
            return refuse(format!("{} beside a grouping that does not include it", loose.key()));
        }
        let values: Vec<String> =
            columns.iter().map(|column| Ok(self.column(query.entity, column)?.json())).collect::<Answer<_>>()?;
        // Only the outermost query hides inactive nodes.
        let hides_inactive =
            query.entity.has_certname() && !query.filter.as_ref().is_some_and(Expr::mentions_node_state);
        let sql = self.select(query, &values.join(", "), hides_inactive)?;
        Ok((sql, columns.iter().map(Column::key).collect()))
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

    pub(super) fn column(&mut self, entity: Entity, column: &Column) -> Answer<Term> {
        match column {
            Column::Field(field) => self.field(entity, field),
            Column::Call(call) => self.function(entity, call),
        }
    }

    pub(super) fn field(&mut self, entity: Entity, field: &Field) -> Answer<Term> {
        if field.is_dotted() {
            return Ok(Term { kind: Kind::Json, sql: self.dotted_value(field)? });
        }
        entities::field(entity, field).map(|(kind, sql)| Term { kind, sql: sql.into() })
    }

    fn sort_key(&mut self, entity: Entity, column: &Column) -> Answer<String> {
        let term = self.column(entity, column)?;
        match term.kind {
            Kind::Child => refuse(format!("sorting or grouping by {}", column.key())),
            Kind::Path if entity == Entity::FactPaths => Ok("p.encoded".into()),
            _ => Ok(self.comparable(term)),
        }
    }

    /// SQL that SQLite orders and equates as PostgreSQL does the term.
    pub(super) fn comparable(&mut self, Term { kind, sql }: Term) -> String {
        match kind {
            Kind::Json | Kind::Tree => self.call_on_json(&sql, |value| Ok(jsonb::sort_key(&value))),
            Kind::Strings | Kind::Path => self.call_on_json(&sql, |value| Ok(jsonb::text_array_key(&value))),
            _ => sql,
        }
    }

    fn function(&mut self, entity: Entity, call: &Call) -> Answer<Term> {
        let function = call.function;
        let Some(field) = &call.field else {
            return match function {
                Function::Count => Ok(Term { kind: Kind::Number, sql: "count(*)".into() }),
                _ => refuse(format!("{function}() with no field")),
            };
        };
        if field.is_dotted() {
            return refuse(format!("{function}() of a dotted path"));
        }
        let Term { kind, sql } = match self.field(entity, field)? {
            Term { kind: Kind::Json, sql } => Term { kind: Kind::Number, sql: self.call_on_json(&sql, number) },
            term => term,
        };
        match (function, kind, call.arguments.as_slice()) {
            (Function::ToString, _, [format]) => {
                Ok(Term { kind: Kind::Text, sql: self.formatted(kind, &sql, format)? })
            }
            (Function::Count, _, []) | (Function::Avg | Function::Sum, Kind::Number, []) => {
                Ok(Term { kind: Kind::Number, sql: format!("{function}({sql})") })
            }
            (Function::Min | Function::Max, Kind::Number | Kind::Text | Kind::Time, []) => {
                Ok(Term { kind, sql: format!("{function}({sql})") })
            }
            _ => refuse(format!("this use of {function}({field})")),
        }
    }
}

fn is_ungrouped(query: &Query, column: &Column) -> bool {
    let aggregates = matches!(column, Column::Call(call) if call.function != Function::ToString);
    let is_of_a_grouped_field =
        |call: &Call| call.field.clone().is_some_and(|field| query.group_by.contains(&field.into()));
    let follows_a_group = matches!(column, Column::Call(call) if is_of_a_grouped_field(call));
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
