//! Conditions on plain fields, and subqueries.

use std::collections::HashSet;

use jiff::Timestamp;
use rusqlite::types::Value as Sql;
use serde_json::Value;

use super::entities::ColumnKind;
use super::pattern::Pattern;
use super::select::{ACTIVE, SqlTerm};
use super::{Answer, Translator, jsonb, refuse};
use crate::pql::{Entity, Expr, Field, Literal, Op, Query, SelectedColumn};
use crate::source::snapshot::store::{encoded_path, stamp};

impl Translator<'_> {
    /// SQL that holds exactly where `expr` is `wanted`. In three-valued logic it may be neither true nor false.
    ///
    /// Carrying negation down to the leaves lets a test of a fact become a set of nodes, which an index can find.
    /// `None` is for `node_state = "any"`, which PuppetDB strikes out of the query.
    pub(super) fn condition(&mut self, entity: Entity, expr: &Expr, wanted: bool) -> Answer<Option<String>> {
        let (expr, negated) = without_negations(expr);
        if let Some(field) = expr.field().filter(|field| field.is_dotted()) {
            return self.dotted_condition(field, expr, negated, wanted).map(Some);
        }
        let wanted = wanted != negated;
        let sql = match expr {
            Expr::And(terms) | Expr::Or(terms) => {
                let between = if matches!(expr, Expr::And(_)) == wanted { " and " } else { " or " };
                let parts = terms.iter().filter_map(|term| self.condition(entity, term, wanted).transpose());
                let parts = parts.collect::<Answer<Vec<_>>>()?;
                return Ok((!parts.is_empty()).then(|| format!("({})", parts.join(between))));
            }
            Expr::Compare { field, op: Op::Eq | Op::Ne, value, .. } if field.is("node_state") => {
                match value.as_str().map(str::to_lowercase).as_deref() {
                    Some("active") => ACTIVE.into(),
                    Some("inactive") => format!("not {ACTIVE}"),
                    Some("any") => return Ok(None),
                    _ => return refuse("this node_state"),
                }
            }
            Expr::Compare { field, op: Op::Eq | Op::Ne, value: Literal::Bool(latest), .. }
                if field.is("latest_report?") =>
            {
                return Ok(Some(latest_report(entity, *latest == wanted).into()));
            }
            Expr::Compare { field, op, value, .. } => self.comparison(entity, field, positive(*op), value)?,
            Expr::IsNull { field, .. } => self.null_test(entity, field)?,
            Expr::InList { field, values, .. } => self.membership(entity, field, values)?,
            Expr::InQuery { fields, query } => self.subquery(entity, fields, query)?,
            Expr::Related(query) => self.related(entity, query)?,
            Expr::Not(_) => unreachable!("negations were taken off"),
        };
        Ok(Some(if wanted { format!("({sql})") } else { format!("not ({sql})") }))
    }

    fn comparison(&mut self, entity: Entity, field: &Field, op: Op, value: &Literal) -> Answer<String> {
        let SqlTerm { kind, sql } = self.field(entity, field)?;
        let value = &match value {
            Literal::String(tag) if field.is("tag") => Literal::String(tag.to_lowercase()),
            other => other.clone(),
        };
        let json = value.to_json();
        Ok(match (kind, op, value) {
            (ColumnKind::Text, Op::Matches, Literal::String(pattern)) => self.text_match(&sql, pattern)?,
            (ColumnKind::JsonText, Op::Matches, _) => self.text_match(&sql, &json.to_string())?,
            (ColumnKind::JsonText, Op::Eq, _) => format!("{sql} = {}", self.bind(json.to_string())),
            (ColumnKind::Strings, Op::Matches, Literal::String(pattern)) => {
                format!(
                    "exists (select 1 from json_each({sql}) item where {})",
                    self.text_match("item.value", pattern)?
                )
            }
            (ColumnKind::Strings, Op::Eq, Literal::String(item)) => {
                let item = self.bind(item.clone());
                format!("case when {sql} is not null then {item} in (select value from json_each({sql})) end")
            }
            (ColumnKind::Json, Op::Matches, Literal::String(pattern)) => {
                let pattern = Pattern::new(pattern)?;
                self.call_on_json(&sql, move |value| jsonb::text(&value).map(|text| pattern.finds(&text)).transpose())
            }
            (ColumnKind::Json, Op::Eq, _) => self.membership(entity, field, std::slice::from_ref(value))?,
            (ColumnKind::Json, Op::Lt | Op::Le | Op::Gt | Op::Ge, Literal::Integer(_) | Literal::Real(_)) => {
                self.call_on_json(&sql, move |value| Ok(value.is_number() && jsonb::is_ordered(&value, op, &json)))
            }
            (ColumnKind::Path, Op::Eq, Literal::List(_)) => {
                self.membership(entity, field, std::slice::from_ref(value))?
            }
            (ColumnKind::Path, Op::PathMatches, Literal::List(patterns)) => self.path_match(entity, &sql, patterns)?,
            (ColumnKind::Time | ColumnKind::Number, Op::Eq | Op::Lt | Op::Le | Op::Gt | Op::Ge, _)
            | (ColumnKind::Text | ColumnKind::Flag, Op::Eq, _) => {
                format!("{sql} {op} {}", self.bind(stored(kind, field, value)?))
            }
            _ => return refuse(format!("{field} {op} {json}")),
        })
    }

    /// False, not unknown, for null.
    fn text_match(&mut self, sql: &str, pattern: &str) -> Answer<String> {
        let pattern = Pattern::new(pattern)?;
        Ok(self.call(sql, move |text| text.map_or(Ok(false), |text| pattern.finds(text))))
    }

    fn path_match(&mut self, entity: Entity, sql: &str, patterns: &[Literal]) -> Answer<String> {
        if entity == Entity::FactPaths {
            let within_a_segment = |pattern: &Literal| match pattern {
                Literal::String(text) => text.replace(".*", "(?:(?!#~).)*").replace(".+", "(?:(?!#~).)+").into(),
                other => other.to_json(),
            };
            let segments: Vec<Value> = patterns.iter().map(within_a_segment).collect();
            return self.text_match("p.encoded", &format!("^{}$", encoded_path(&segments)));
        }
        let segments = patterns.iter().map(SegmentPattern::new).collect::<Answer<Vec<_>>>()?;
        let name = self.text_match("k.name", &segments[0].source)?;
        let whole = self.call_on_json(sql, move |path| {
            let path = path.as_array().map_or(&[][..], Vec::as_slice);
            let mut pairs = segments.iter().zip(path);
            pairs.try_fold(path.len() == segments.len(), |all, (pattern, segment)| Ok(all && pattern.covers(segment)?))
        });
        Ok(format!("{name} and {whole}"))
    }

    fn null_test(&mut self, entity: Entity, field: &Field) -> Answer<String> {
        match self.field(entity, field)? {
            SqlTerm { kind: ColumnKind::Json | ColumnKind::Tree, sql } => Ok(format!("{sql} = 'null'")),
            SqlTerm { kind: ColumnKind::JsonText | ColumnKind::Child, .. } => refuse(format!("{field} is null")),
            SqlTerm { sql, .. } => Ok(format!("{sql} is null")),
        }
    }

    fn membership(&mut self, entity: Entity, field: &Field, values: &[Literal]) -> Answer<String> {
        let SqlTerm { kind, sql } = self.field(entity, field)?;
        let listed = |translator: &mut Self, sql: &str, items: Vec<Value>| {
            format!("{sql} in (select value from json_each({}))", translator.bind(Value::from(items).to_string()))
        };
        let json = || values.iter().map(Literal::to_json);
        match kind {
            ColumnKind::Json => {
                let keys: HashSet<_> = json().map(|value| jsonb::sort_key(&value)).collect();
                Ok(self.call_on_json(&sql, move |value| Ok(keys.contains(&jsonb::sort_key(&value)))))
            }
            ColumnKind::Path => {
                let paths = listed(self, &sql, json().map(|path| path.to_string().into()).collect());
                // Naming the fact spares the search through every other one.
                let name = if entity == Entity::FactPaths { "p.name" } else { "k.name" };
                Ok(format!("{} and {paths}", listed(self, name, json().map(|path| path[0].clone()).collect())))
            }
            ColumnKind::Text => Ok(listed(self, &sql, json().map(|value| jsonb::text(&value).into()).collect())),
            ColumnKind::Time => {
                let times = values.iter().map(|value| Ok(time(field, value)?.into())).collect::<Answer<_>>()?;
                Ok(listed(self, &sql, times))
            }
            _ => refuse(format!("{field} in a list")),
        }
    }

    fn subquery(&mut self, entity: Entity, fields: &[Field], query: &Query) -> Answer<String> {
        if fields.len() > query.projection.len() || query.is_aggregate() {
            return refuse("a subquery that groups, or that projects fewer fields than it is compared with");
        }
        let mut outer = Vec::new();
        let mut inner = Vec::new();
        for (field, column) in fields.iter().zip(&query.projection) {
            let (ours, theirs) = match column {
                SelectedColumn::Field(other) if field.is("certname") && other.is("certname") => {
                    ("n.id".into(), "n.id".into())
                }
                SelectedColumn::Field(other) if !field.is_dotted() && !other.is_dotted() => {
                    let ours = self.field(entity, field)?;
                    let theirs = self.field(query.entity, other)?;
                    let Some(theirs) = self.converted(theirs, ours.kind) else {
                        return refuse(format!("{field} in a subquery that gives {other}"));
                    };
                    (self.comparable(ours), self.comparable(theirs))
                }
                _ => return refuse("a dotted path or a function on either side of a subquery"),
            };
            outer.push(ours);
            inner.push(theirs);
        }
        Ok(format!("({}) in ({})", outer.join(", "), self.select(query, &inner.join(", "), false)?))
    }

    fn converted(&mut self, term: SqlTerm, kind: ColumnKind) -> Option<SqlTerm> {
        let sql = match (term.kind, kind) {
            (ColumnKind::Child, _) => return None,
            (from, to) if from == to => term.sql,
            (ColumnKind::Json, ColumnKind::Text) => self.call_on_json(&term.sql, |value| Ok(jsonb::text(&value))),
            (ColumnKind::Text, ColumnKind::Json) => format!("iif({0} is null, null, json_quote({0}))", term.sql),
            (ColumnKind::Number, ColumnKind::Text) => format!("cast({} as text)", term.sql),
            (ColumnKind::Text, ColumnKind::JsonText) | (ColumnKind::JsonText, ColumnKind::Text) => term.sql,
            _ => return None,
        };
        Some(SqlTerm { kind, sql })
    }

    fn related(&mut self, entity: Entity, query: &Query) -> Answer<String> {
        let Some(join) = entity.join(query.entity) else {
            return refuse(format!("{} inside {entity}", query.entity));
        };
        let fields: Vec<Field> = join.local.iter().map(|&name| name.into()).collect();
        self.subquery(entity, &fields, &query.clone().select(join.foreign.iter().copied()))
    }
}

fn latest_report(entity: Entity, is_latest: bool) -> &'static str {
    match (is_latest, entity) {
        (true, _) => "r.id = n.latest_report",
        // PuppetDB asks `not in` a list that holds a null for each node with no report, and then finds nothing.
        (false, Entity::Events) => "r.id not in (select latest_report from nodes)",
        (false, _) => "r.id is not n.latest_report",
    }
}

/// The test inside any `!`, and whether it is negated, counting `!=`, `!~` and `is not null`.
fn without_negations(expr: &Expr) -> (&Expr, bool) {
    match expr {
        Expr::Not(inner) => {
            let (inner, negated) = without_negations(inner);
            (inner, !negated)
        }
        Expr::Compare { op, .. } => (expr, *op != positive(*op)),
        Expr::IsNull { negated, .. } => (expr, *negated),
        _ => (expr, false),
    }
}

pub(super) fn positive(op: Op) -> Op {
    match op {
        Op::Ne => Op::Eq,
        Op::NotMatches => Op::Matches,
        other => other,
    }
}

fn stored(kind: ColumnKind, field: &Field, value: &Literal) -> Answer<Sql> {
    match (kind, value) {
        (ColumnKind::Time, _) => Ok(time(field, value)?.into()),
        (ColumnKind::Text, Literal::String(text)) => Ok(text.clone().into()),
        (ColumnKind::Number, Literal::Integer(number)) => Ok((*number).into()),
        (ColumnKind::Number, Literal::Real(number)) => Ok((*number).into()),
        (ColumnKind::Flag, Literal::Bool(flag)) => Ok((*flag).into()),
        _ => refuse(format!("a comparison of {field} with {}", value.to_json())),
    }
}

fn time(field: &Field, value: &Literal) -> Answer<String> {
    match value.as_str().and_then(parse_time) {
        Some(time) => Ok(stamp(time)),
        None => refuse(format!("a comparison of {field} with {}, which is not an ISO 8601 time", value.to_json())),
    }
}

/// A time with no offset is in UTC, and a date may leave out its day or month.
fn parse_time(text: &str) -> Option<Timestamp> {
    let endings = ["", "Z", "T00Z", "-01T00Z", "-01-01T00Z"];
    endings.iter().find_map(|ending| format!("{text}{ending}").parse().ok())
}

/// One element of `path ~> [...]` on `fact_contents`.
struct SegmentPattern {
    source: String,
    pattern: Pattern,
}

impl SegmentPattern {
    fn new(literal: &Literal) -> Answer<Self> {
        let Some(source) = literal.as_str() else { return refuse("a path pattern that is not text") };
        Ok(Self { pattern: Pattern::new(source)?, source: source.into() })
    }

    /// A pattern of digits alone is for a key, never an index.
    fn covers(&self, segment: &Value) -> Answer<bool> {
        let is_of_its_type = segment.is_string() || !jsonb::is_digits(&self.source);
        Ok(is_of_its_type && self.pattern.finds(&jsonb::text(segment).unwrap_or_default())?)
    }
}
