//! Node filters on facts, in the forms that PuppetDB answers rightly and quickly.

use serde_json::Value;

use crate::pql::{Entity, Expr, Field, Literal, Op, Path, PathSegment, Span, escape_pattern, jsonb};
use crate::problem::{Problem, Result};

/// Up to this many values are tested one by one, which uses the index on facts.
const FEW_VALUES: usize = 6;

/// The fact has exactly this value.
pub(super) fn fact_is(path: &Path, value: &Value) -> Result<Expr> {
    let scalar = Literal::from_json(value).filter(|_| !value.is_array());
    if !path.is_writable() || (value.is_null() && !path.takes_null_test()) {
        let test = scalar.map(|scalar| Expr::equals("value", scalar));
        let test = test.or(value.is_null().then(|| Expr::is_null("value"))).ok_or_else(|| {
            Problem::usage(format!("PQL cannot compare the whole of {path}")).next("Choose one value inside it.")
        })?;
        return Ok(leaf(path, test));
    }
    let field = Field::fact(path.clone());
    Ok(match scalar {
        Some(scalar) => Expr::equals(field, scalar),
        None if value.is_null() => Expr::is_null(field),
        // `=` cannot take a map or a huge integer, and on a list it tests containment. Patterns see them as text.
        None => reads_as(field, &jsonb::printed(value)),
    })
}

/// The fact reads as `text`, whether it is a string, a number or a boolean.
pub(super) fn fact_reads_as(path: &Path, text: &str) -> Expr {
    let typed = serde_json::from_str::<Value>(text).ok().filter(|value| value.is_number() || value.is_boolean());
    let typed = typed.filter(|_| text.trim() == text).and_then(|value| fact_is(path, &value).ok());
    let as_string = match path.is_writable() {
        true => Expr::equals(Field::fact(path.clone()), text),
        false => leaf(path, Expr::equals("value", text)),
    };
    typed.into_iter().fold(as_string, Expr::or)
}

/// The fact is there and is not null.
pub(in crate::pql) fn has_value(field: Field) -> Expr {
    if field.path.takes_null_test() { Expr::is_not_null(field) } else { Expr::compare(field, Op::Matches, "") }
}

/// A subquery, because a negated test of a missing fact is unknown, not true.
pub(in crate::pql) fn fact_present(field: Field) -> Expr {
    Expr::certname_in(Entity::Inventory, has_value(field))
}

pub(super) fn path_present(path: &Path) -> Expr {
    if path.is_writable() { fact_present(Field::fact(path.clone())) } else { leaf(path, Expr::is_not_null("value")) }
}

/// What `facts.x in [values]` would mean, if PuppetDB did not fail on it.
pub(in crate::pql) fn fact_in(field: &Field, values: Vec<Literal>) -> Expr {
    match &field.path.segments[..] {
        [PathSegment::Key(name)] if field.name == "facts" && values.len() > FEW_VALUES => {
            let listed = Expr::InList { field: "value".into(), values, span: Span::default() };
            Expr::certname_in(Entity::Facts, Expr::equals("name", name).and(listed))
        }
        _ => Expr::any(values.into_iter().map(|value| Expr::equals(field.clone(), value)))
            .unwrap_or_else(|| Expr::is_null("certname")),
    }
}

/// Slow, but the only way to a key that a dotted path cannot hold.
fn leaf(path: &Path, test: Expr) -> Expr {
    let part = |segment: &PathSegment| match segment {
        PathSegment::Key(key) | PathSegment::Match(key) => key.into(),
        PathSegment::Index(index) => Literal::Integer((*index).into()),
    };
    let at_path = Expr::equals("path", Literal::List(path.segments.iter().map(part).collect()));
    Expr::certname_in(Entity::FactContents, at_path.and(test))
}

fn reads_as(field: Field, text: &str) -> Expr {
    Expr::compare(field, Op::Matches, format!("^{}$", escape_pattern(text)))
}
