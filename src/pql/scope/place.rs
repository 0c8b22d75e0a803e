//! Between node filters and real PQL: which entity can answer each part, and with how few subqueries.

use super::status;
use crate::pql::check::check_filter;
use crate::pql::{Entity, Expr, Field, Op, PathSegment, Query, SelectedColumn, SyntaxError};

/// Where a node filter can be tested.
#[derive(Clone, Copy, PartialEq)]
enum Home {
    /// It reads only `certname`.
    Anywhere,
    Only(Entity),
    Mixed,
}

fn home_of_field(field: &Field) -> Home {
    match field.name.as_str() {
        "certname" => Home::Anywhere,
        "facts" | "trusted" | "environment" | "timestamp" => Home::Only(Entity::Inventory),
        _ => Home::Only(Entity::Nodes),
    }
}

fn home(filter: &Expr) -> Home {
    let together = |a, b| match (a, b) {
        (Home::Anywhere, other) | (other, Home::Anywhere) => other,
        _ if a == b => a,
        _ => Home::Mixed,
    };
    match filter {
        Expr::And(terms) | Expr::Or(terms) => terms.iter().map(home).fold(Home::Anywhere, together),
        Expr::Not(term) => home(term),
        Expr::InQuery { fields, .. } => fields.iter().map(home_of_field).fold(Home::Anywhere, together),
        _ => filter.field().map_or(Home::Only(Entity::Nodes), home_of_field),
    }
}

pub(super) fn check(filter: &Expr, knows_status: bool) -> Result<(), SyntaxError> {
    match filter {
        Expr::And(terms) | Expr::Or(terms) => terms.iter().try_for_each(|term| check(term, knows_status)),
        Expr::Not(term) => check(term, knows_status),
        _ if knows_status && status::is_tested(filter) => status::check(filter),
        _ if home(filter) == Home::Only(Entity::Inventory) => check_filter(Entity::Inventory, filter),
        _ => check_filter(Entity::Nodes, filter).map_err(|error| match filter.field() {
            Some(field) if field.is("class") => error.advise(format!(
                "For a class, use {}, a `class` row in the builder, or resources {{ type = \"Class\" and title = \"Ntp\" }}.",
                crate::problem::UserOption::Class
            )),
            Some(field) if !field.is_dotted() && Entity::Nodes.field(&field.name).is_none() => {
                let close = error.advice.clone().filter(|advice| advice.ends_with('?')).map(|advice| advice + " ");
                error.advise(format!("{}For a fact, write facts.{field}.", close.unwrap_or_default()))
            }
            _ => error,
        }),
    }
}

/// Keeps the nodes that `filter` drops. A bare `!` would drop those for which it is unknown a second time.
pub(in crate::pql) fn complement(filter: Expr) -> Expr {
    match home(&filter) {
        _ if is_never_unknown(&filter) || status::is_tested(&filter) => !filter,
        Home::Only(entity) => !Expr::certname_in(entity, filter),
        _ => !Expr::certname_in(Entity::Nodes, on_nodes(filter)),
    }
}

fn is_never_unknown(filter: &Expr) -> bool {
    match filter {
        Expr::And(terms) | Expr::Or(terms) => terms.iter().all(is_never_unknown),
        Expr::Not(term) => is_never_unknown(term),
        Expr::Compare { field, op: Op::Eq | Op::Ne, .. } if field.is_dotted() => {
            // PuppetDB tests containment, unless a key could be an index.
            let is_name =
                |segment: &PathSegment| matches!(segment, PathSegment::Key(key) if key.parse::<u64>().is_err());
            field.path.segments.iter().all(is_name)
        }
        Expr::IsNull { field, .. } => !field.is_dotted(),
        _ => home(filter) == Home::Anywhere,
    }
}

pub(super) fn is_active() -> Expr {
    Expr::equals("node_state", "active")
}

/// A filter on `target` that keeps the rows of the nodes that pass, with at most one subquery for each entity.
pub(super) fn on(target: Entity, filter: Expr) -> Option<Expr> {
    let mut direct = Vec::new();
    let mut inventory = Vec::new();
    let mut nodes = Vec::new();
    for term in filter.into_conjuncts() {
        match home(&term) {
            Home::Anywhere => direct.push(term),
            Home::Only(Entity::Inventory) => inventory.push(term),
            _ => nodes.push(on_nodes(term)),
        }
    }
    for (entity, terms) in [(Entity::Inventory, inventory), (Entity::Nodes, nodes)] {
        let through = |filter| if entity == target { filter } else { Expr::certname_in(entity, filter) };
        direct.extend(Expr::all(terms).map(through));
    }
    Expr::all(direct)
}

fn on_nodes(filter: Expr) -> Expr {
    match (home(&filter), filter) {
        (Home::Only(Entity::Inventory), filter) => Expr::certname_in(Entity::Inventory, filter),
        (Home::Mixed, Expr::And(terms)) => Expr::And(terms.into_iter().map(on_nodes).collect()),
        (Home::Mixed, Expr::Or(terms)) => Expr::Or(terms.into_iter().map(on_nodes).collect()),
        (Home::Mixed, Expr::Not(term)) => !on_nodes(*term),
        (_, filter) => filter,
    }
}

/// The node filter for the nodes that a checked query's rows name; `None` for every node.
pub(super) fn node_filter(query: Query) -> Option<Expr> {
    if query.is_paged() {
        return Some(paged(query));
    }
    match (query.entity, query.filter) {
        (Entity::Nodes, filter) => filter,
        (Entity::Inventory, Some(filter)) if home(&filter) == Home::Only(Entity::Inventory) => Some(filter),
        (entity, filter) => Some(Expr::certname_in(entity, filter)),
    }
}

fn paged(query: Query) -> Expr {
    // Only the outermost query hides inactive nodes, and they must not take up the page.
    let chooses_state = query.filter.as_ref().is_some_and(Expr::mentions_node_state);
    // A sort key may exist only once it is projected. PuppetDB matches the first column and ignores the others.
    let keys = query.order_by.iter().filter(|key| !key.field.is("certname")).map(|key| key.field.clone().into());
    let columns: Vec<SelectedColumn> = ["certname".into()].into_iter().chain(keys).collect();
    let query = query.select(columns).and((!chooses_state).then(is_active));
    Expr::InQuery { fields: vec!["certname".into()], query: Box::new(query) }
}
