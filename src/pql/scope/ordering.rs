//! Finds where a scope orders a fact, however PQL spells that.
//!
//! PuppetDB orders values of different types without complaint: every number is above every string. Only the fleet
//! knows a fact's type, so a source judges what is found here.

use std::fmt;

use crate::pql::{Entity, Expr, Field, Literal, Op, Path, PathSegment, escape_pattern};

/// A longer list of facts is judged as one, to bound the number of queries.
const MOST_LISTED_FACTS: usize = 20;

/// A test of a fact with `<`, `<=`, `>` or `>=`.
#[derive(Clone, Debug, PartialEq)]
pub struct FactOrdering {
    pub fact: OrderedFact,
    pub op: Op,
    pub value: Literal,
}

#[derive(Clone, Debug, PartialEq)]
pub enum OrderedFact {
    /// A dotted path of `inventory`, with no pattern in it.
    One(Field),
    /// The facts that `paths`, a filter on `fact_paths`, picks. `field` is what the scope itself compares.
    Several { field: Field, paths: Expr },
}

impl OrderedFact {
    pub fn field(&self) -> &Field {
        let (Self::One(field) | Self::Several { field, .. }) = self;
        field
    }
}

impl fmt::Display for FactOrdering {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} {}", self.fact.field(), self.op, self.value)
    }
}

/// Adds the orderings in a filter on `entity` that `found` lacks. `naming` is the tests of `name` and `path` that hold
/// wherever the filter decides anything, which say what a `value` is the value of.
pub(super) fn gather(filter: &Expr, entity: Entity, naming: &[Expr], found: &mut Vec<FactOrdering>) {
    match filter {
        Expr::And(terms) | Expr::Or(terms) => {
            let mut naming = naming.to_vec();
            for term in terms.iter().filter(|term| is_naming(term)) {
                // Beside `or`, the other terms decide only where this one is false.
                naming.push(if matches!(filter, Expr::Or(_)) { !term.clone() } else { term.clone() });
            }
            for term in terms.iter().filter(|term| !is_naming(term)) {
                gather(term, entity, &naming, found);
            }
        }
        Expr::Not(term) => gather(term, entity, naming, found),
        Expr::InQuery { query, .. } | Expr::Related(query) => {
            if let Some(filter) = &query.filter {
                gather(filter, query.entity, &[], found);
            }
        }
        Expr::Compare { field, op: op @ (Op::Lt | Op::Le | Op::Gt | Op::Ge), value, .. } => {
            for fact in facts_behind(field, entity, naming) {
                let ordering = FactOrdering { fact, op: *op, value: value.clone() };
                if !found.contains(&ordering) {
                    found.push(ordering);
                }
            }
        }
        Expr::Compare { .. } | Expr::IsNull { .. } | Expr::InList { .. } => {}
    }
}

/// Whether it tests nothing but `name` and `path`.
fn is_naming(filter: &Expr) -> bool {
    match filter {
        Expr::And(terms) | Expr::Or(terms) => terms.iter().all(is_naming),
        Expr::Not(term) => is_naming(term),
        _ => filter.field().is_some_and(|field| field.is("name") || field.is("path")),
    }
}

fn facts_behind(field: &Field, entity: Entity, naming: &[Expr]) -> Vec<OrderedFact> {
    match (entity, field.name.as_str()) {
        (_, "facts" | "trusted") if field.path.has_pattern() => {
            vec![OrderedFact::Several { field: field.clone(), paths: paths_matching(field) }]
        }
        (_, "facts" | "trusted") if field.is_dotted() => vec![OrderedFact::One(field.clone())],
        (Entity::Facts | Entity::FactContents, "value") => facts_named(entity, naming),
        _ => Vec::new(),
    }
}

fn paths_matching(field: &Field) -> Expr {
    let mut patterns: Vec<Literal> = Vec::new();
    if field.name == "trusted" {
        patterns.push("trusted".into());
    }
    for segment in &field.path.segments {
        patterns.push(match segment {
            PathSegment::Key(key) => escape_pattern(key).into(),
            // Without the brackets, digits alone would stand for a key, and `a|b` would split the whole path.
            PathSegment::Index(index) => format!("(?:{index})").into(),
            PathSegment::Match(pattern) => format!("(?:{pattern})").into(),
        });
    }
    Expr::compare("path", Op::PathMatches, Literal::List(patterns))
}

fn facts_named(entity: Entity, naming: &[Expr]) -> Vec<OrderedFact> {
    if let [only] = naming
        && let Some(paths) = listed_paths(entity, only)
    {
        return paths.into_iter().map(|path| OrderedFact::One(Field::fact(path))).collect();
    }
    let Some(mut paths) = Expr::all(naming.iter().cloned()) else { return Vec::new() };
    if entity == Entity::Facts {
        paths = paths.and(Expr::equals("depth", 0));
    }
    vec![OrderedFact::Several { field: "value".into(), paths }]
}

/// The paths that a test names outright, if a dotted field can hold each.
fn listed_paths(entity: Entity, test: &Expr) -> Option<Vec<Path>> {
    let values = match test {
        Expr::Compare { op: Op::Eq, value, .. } => std::slice::from_ref(value),
        Expr::InList { values, .. } if values.len() <= MOST_LISTED_FACTS => values,
        _ => return None,
    };
    let mut paths = Vec::new();
    for value in values {
        paths.push(match (entity, value) {
            (Entity::Facts, Literal::String(name)) => Path::keys([name]),
            (Entity::FactContents, Literal::List(_)) => Path::from_json(value.to_json().as_array()?),
            _ => return None,
        });
    }
    paths.iter().all(Path::is_writable).then_some(paths)
}
