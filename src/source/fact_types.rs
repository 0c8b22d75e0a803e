//! Refuses a scope that orders a fact against a type that no node has for it.
//!
//! To PuppetDB every number is above every string, so `total_bytes > "400GB"` is true of the whole fleet.

use serde::Deserialize;
use serde::de::IgnoredAny;
use strum::VariantArray;

use super::Source;
use crate::pql::{Entity, Expr, FactOrdering, FactUnit, Field, Literal, Op, OrderedFact, Query, Scope};
use crate::problem::{Problem, Result};
use crate::text;

/// Beyond any number that a fact holds.
const HUGE: f64 = 1e300;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, VariantArray)]
enum FactType {
    #[strum(to_string = "a number")]
    Number,
    #[strum(to_string = "a string")]
    String,
    #[strum(to_string = "a boolean")]
    Boolean,
    #[strum(to_string = "a map or list")]
    Structured,
    #[strum(to_string = "null or empty")]
    Empty,
}

impl FactType {
    fn of(value: &Literal) -> Self {
        match value {
            Literal::String(_) => Self::String,
            Literal::Integer(_) | Literal::Real(_) => Self::Number,
            Literal::Bool(_) => Self::Boolean,
            Literal::List(_) => Self::Structured,
        }
    }

    /// From the `type` of a `fact_paths` row.
    fn named(name: &str) -> Self {
        match name {
            "string" => Self::String,
            "integer" | "float" => Self::Number,
            "boolean" => Self::Boolean,
            "null" => Self::Empty,
            _ => Self::Structured,
        }
    }

    /// True of the values of this type. PQL cannot ask for a type, but each has its own stretch of the one order:
    /// the empty list and null, strings, numbers, booleans, then lists and maps.
    fn test(self, field: &Field) -> Expr {
        let is = |op, value: Literal| Expr::compare(field.clone(), op, value);
        match self {
            Self::Empty => is(Op::Lt, "".into()),
            Self::String => is(Op::Ge, "".into()).and(is(Op::Lt, Literal::Real(-HUGE))),
            Self::Number => is(Op::Ge, Literal::Real(-HUGE)).and(is(Op::Le, Literal::Real(HUGE))),
            Self::Boolean => is(Op::Eq, true.into()).or(is(Op::Eq, false.into())),
            Self::Structured => {
                is(Op::Gt, Literal::Real(HUGE)).and(is(Op::Ne, true.into())).and(is(Op::Ne, false.into()))
            }
        }
    }
}

/// Costs one query for each sound ordering, and none for a scope that has no ordering. A fact that no node has at all
/// passes, as no comparison of it is true.
pub async fn check_orderings(source: &dyn Source, scope: &Scope) -> Result<()> {
    for ordering in scope.fact_orderings() {
        let wanted = FactType::of(&ordering.value);
        let held = match &ordering.fact {
            OrderedFact::One(field) if is_held(source, scope, field, wanted).await? => continue,
            OrderedFact::One(field) => types_held(source, scope, field).await?,
            OrderedFact::Several { paths, .. } => types_recorded(source, paths).await?,
        };
        if !held.is_empty() && !held.contains(&wanted) {
            return Err(refusal(&ordering, wanted, &held));
        }
    }
    Ok(())
}

/// Whether any node has the fact with that type. Inactive nodes count only for a scope that asks about them.
async fn is_held(source: &dyn Source, scope: &Scope, field: &Field, kind: FactType) -> Result<bool> {
    let mut query = Query::of(Entity::Inventory).select(["certname"]).and(kind.test(field));
    if scope.mentions_node_state() {
        query = query.and(Expr::equals("node_state", "any"));
    }
    let nodes: Vec<IgnoredAny> = source.rows(&Query { limit: Some(1), ..query }).await?;
    Ok(!nodes.is_empty())
}

async fn types_held(source: &dyn Source, scope: &Scope, field: &Field) -> Result<Vec<FactType>> {
    let mut held = Vec::new();
    for &kind in FactType::VARIANTS {
        if is_held(source, scope, field, kind).await? {
            held.push(kind);
        }
    }
    Ok(held)
}

/// Less exact than [`types_held`]: `fact_paths` keeps the types of inactive nodes, and old types until they are purged.
async fn types_recorded(source: &dyn Source, paths: &Expr) -> Result<Vec<FactType>> {
    #[derive(Deserialize)]
    struct Row {
        r#type: String,
    }
    let query = Query::of(Entity::FactPaths).select(["type"]).and(paths.clone());
    let rows: Vec<Row> = source.rows(&Query { group_by: vec!["type".into()], ..query }).await?;
    let is_recorded = |kind: &FactType| rows.iter().any(|row| FactType::named(&row.r#type) == *kind);
    Ok(FactType::VARIANTS.iter().copied().filter(is_recorded).collect())
}

fn refusal(ordering: &FactOrdering, wanted: FactType, held: &[FactType]) -> Problem {
    let test = text::fit(&ordering.to_string(), 200);
    let types: Vec<String> = held.iter().map(FactType::to_string).collect();
    let cause = format!("{test} compares with {wanted}, but nodes have that fact as {}", types.join(", or "));
    Problem::usage(cause).next(spelling_to_use(ordering, held[0]))
}

fn spelling_to_use(FactOrdering { fact, op, value }: &FactOrdering, held: FactType) -> String {
    let field = fact.field();
    match held {
        FactType::Number => as_number(field, *op, value.as_str().unwrap_or_default()),
        FactType::String if field.is_dotted() => {
            format!(
                "Write {field} {op} \"{value}\", which compares text, so \"10\" is below \"9\"; or match it with ~."
            )
        }
        FactType::String => "Match it with ~, or compare it as text through a path such as facts.os.name.".into(),
        FactType::Boolean => format!("Write {field} = true, or {field} = false."),
        FactType::Structured => "Compare one of the values inside it.".into(),
        FactType::Empty => "No node has a value to compare. Take the test out.".into(),
    }
}

fn as_number(field: &Field, op: Op, typed: &str) -> String {
    if let Some(unit) = FactUnit::of(field)
        && let Some(count) = unit.count(typed)
    {
        return format!("Write {field} {op} {count}, which is {typed} in {}.", unit.name);
    }
    match serde_json::from_str(typed).ok().as_ref().and_then(Literal::from_json) {
        Some(number @ (Literal::Integer(_) | Literal::Real(_))) => {
            format!("Write {field} {op} {number}, without quotes.")
        }
        _ => format!("Write a plain number after {field} {op}, without quotes or a unit."),
    }
}
