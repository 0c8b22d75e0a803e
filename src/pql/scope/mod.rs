//! A set of nodes, which narrows every query.
//!
//! A scope is a list of *node filters*: PQL filters that may mix the fields of `nodes` and `inventory`, and may test
//! pupdeck's own `status`. [`place`] turns them into PQL for one entity.

mod below;
mod facts;
mod ordering;
mod place;
mod selectors;
mod status;

use std::fmt;
use std::sync::Arc;

use serde_json::Value;

pub use below::{Below, HeldVersion, Versioned};
pub(super) use facts::{fact_in, fact_present, has_value};
pub use ordering::{FactOrdering, OrderedFact};
pub(super) use place::complement;
pub(super) use selectors::has_class;
pub use selectors::{Naming, Selectors, alternatives, capitalised};
pub use status::Cutoff;
pub(super) use status::FIELD as STATUS;

use super::{Entity, Expr, Field, Op, Path, Query, SyntaxError, check, parse, parse_filter, parser};
use crate::model::Status;
use crate::problem::Result;
use crate::text::{count_of, fit};

/// The default is every active node.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Scope {
    /// Joined by `and`. Shared, since one may list the whole fleet.
    terms: Vec<Arc<Term>>,
    /// Present if a term tests `status`.
    cutoff: Option<Cutoff>,
}

#[derive(Debug, PartialEq)]
struct Term {
    filter: Expr,
    /// Shown in place of the filter.
    label: Option<String>,
}

impl Scope {
    /// A node filter, or a whole query whose rows have `certname`. Blank text is every node.
    pub fn parse(text: &str) -> Result<Self> {
        Ok(Self::read(text, None)?)
    }

    /// As [`parse`](Self::parse). With a cut-off, the filter may test `status`.
    pub fn read(text: &str, cutoff: Option<Cutoff>) -> Result<Self, SyntaxError> {
        if text.trim().is_empty() {
            return Ok(Self::default());
        }
        let scope = match (parser::is_query(text), parse(text)) {
            (true, Ok(query)) => Self::of_query(query),
            // `resources { … } and …` starts as a query does.
            (true, Err(error)) => parse_filter(text).map_err(|_| error).and_then(|filter| Self::of(filter, cutoff)),
            (false, _) => parse_filter(text).and_then(|filter| Self::of(filter, cutoff)),
        };
        scope.map_err(|error| error.in_text(text))
    }

    /// The nodes that pass a node filter, once it is checked.
    pub fn of(filter: Expr, cutoff: Option<Cutoff>) -> Result<Self, SyntaxError> {
        place::check(&filter, cutoff.is_some())?;
        Ok(Self { cutoff: cutoff.filter(|_| status::is_tested(&filter)), ..Self::passing(filter) })
    }

    /// The nodes that a query's rows name, with the query's own order and paging.
    pub fn of_query(query: Query) -> Result<Self, SyntaxError> {
        check(&query)?;
        if !query.entity.has_certname() || !(query.projection.is_empty() || query.projects("certname")) {
            let advice = "Project certname from nodes, inventory, resources or another entity that has it.";
            return Err(SyntaxError::new(query.span, "this query's rows have no certname").instead(advice));
        }
        Ok(place::node_filter(query).map(Self::passing).unwrap_or_default())
    }

    fn passing(filter: Expr) -> Self {
        Self { terms: vec![Arc::new(Term { filter, label: None })], cutoff: None }
    }

    /// Exactly these nodes; with no names, no node.
    pub fn of_names(names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        // PostgreSQL holds no NUL, so no node has such a name.
        let names = names.into_iter().filter(|name| !name.as_ref().contains('\0'));
        let names: Vec<String> = names.map(|name| name.as_ref().to_owned()).collect();
        let label = count_of(names.len(), "chosen node");
        let few = matches!(names.len(), 1..=2);
        let scope = Self::passing(Expr::one_of("certname", names));
        if few { scope } else { scope.labelled(label) }
    }

    /// The nodes whose fact has exactly this value, of this type.
    pub fn fact(path: &Path, value: &Value) -> Result<Self> {
        let scope = Self::of(facts::fact_is(path, value)?, None)?;
        let exact = format!("{} = {}", Field::fact(path.clone()), fit(&value.to_string(), 200));
        Ok(if scope.to_string() == exact { scope } else { scope.labelled(exact) })
    }

    /// The nodes that lack a fact, or where it is null.
    pub fn fact_missing(path: &Path) -> Self {
        Self::passing(!facts::path_present(path)).labelled(format!("{} is missing", Field::fact(path.clone())))
    }

    /// The nodes whose catalog has a class, in any letter case.
    pub fn class(name: &str) -> Self {
        Self::passing(selectors::has_class(name)).labelled(format!("class {}", name.trim().to_lowercase()))
    }

    pub fn role(role: &str, naming: &Naming) -> Self {
        Self::passing(naming.has_role(role)).labelled(format!("role {role}"))
    }

    pub fn environment(name: &str, naming: &Naming) -> Self {
        Self::passing(naming.in_environment(name)).labelled(format!("env {name}"))
    }

    /// The nodes to which [`Node::status`](crate::model::Node::status) gives this status when a query is made.
    pub fn status(status: Status, cutoff: Cutoff) -> Self {
        Self { cutoff: Some(cutoff), ..Self::passing(Expr::equals(status::FIELD, status.to_string())) }
    }

    #[must_use]
    pub fn and(mut self, other: Self) -> Self {
        let new: Vec<_> = other.terms.into_iter().filter(|term| !self.terms.contains(term)).collect();
        self.terms.extend(new);
        self.cutoff = other.cutoff.or(self.cutoff);
        self
    }

    /// Shows these words in place of the filter.
    #[must_use]
    pub fn labelled(self, label: impl Into<String>) -> Self {
        let term = self.filter().map(|filter| Arc::new(Term { filter, label: Some(label.into()) }));
        Self { terms: term.into_iter().collect(), ..self }
    }

    pub fn is_everything(&self) -> bool {
        self.terms.is_empty()
    }

    /// Whether it lists its nodes by name, and no more than `most`.
    pub fn names_at_most(&self, most: usize) -> bool {
        self.terms.iter().any(|term| match &term.filter {
            Expr::Compare { field, op: Op::Eq, .. } => field.is("certname"),
            Expr::InList { field, values, .. } => field.is("certname") && values.len() <= most,
            _ => false,
        })
    }

    /// Whether it tests `node_state`. To list inactive nodes then, narrow a query that has `node_state = "any"`.
    pub fn mentions_node_state(&self) -> bool {
        self.terms.iter().any(|term| term.filter.mentions_node_state())
    }

    /// Each test of a fact with `<`, `<=`, `>` or `>=`, subqueries included.
    pub fn fact_orderings(&self) -> Vec<FactOrdering> {
        let mut found = Vec::new();
        for term in &self.terms {
            ordering::gather(&term.filter, Entity::Nodes, &[], &mut found);
        }
        found
    }

    pub fn orders_facts(&self) -> bool {
        !self.fact_orderings().is_empty()
    }

    /// The whole scope as one node filter.
    pub fn filter(&self) -> Option<Expr> {
        Expr::all(self.terms.iter().map(|term| term.filter.clone()))
    }

    /// The scopes that are joined by `and` in this one.
    pub fn parts(&self) -> Vec<Self> {
        let split = |term: &Arc<Term>| match term.label {
            Some(_) => vec![Self { terms: vec![term.clone()], cutoff: None }],
            None => term.filter.clone().into_conjuncts().into_iter().map(Self::passing).collect(),
        };
        let with_cutoff = |part: Self| {
            let tests_status = part.terms.iter().any(|term| status::is_tested(&term.filter));
            Self { cutoff: self.cutoff.filter(|_| tests_status), ..part }
        };
        self.terms.iter().flat_map(split).map(with_cutoff).collect()
    }

    /// Keeps only the rows of this scope's nodes, before the query's own paging. Inactive nodes stay hidden unless
    /// the query itself asks for them. Entities without `certname` are left as they are.
    pub fn narrow(&self, query: Query) -> Query {
        let Some(filter) = self.filter().filter(|_| query.entity.has_certname()) else { return query };
        let placed = place::on(query.entity, status::expand(filter, self.cutoff));
        let chooses_state = query.filter.as_ref().is_some_and(Expr::mentions_node_state);
        let lifts_default = !chooses_state && placed.as_ref().is_some_and(Expr::mentions_node_state);
        query.and(placed).and(lifts_default.then(place::is_active))
    }

    /// Parses a query and narrows it.
    pub fn query(&self, text: &str) -> Result<Query> {
        Ok(self.narrow(parse(text)?))
    }

    /// The query that lists this scope's certnames.
    pub fn certnames(&self) -> Query {
        self.narrow(Query::of(Entity::Nodes).select(["certname"]))
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_everything() {
            return f.write_str("all nodes");
        }
        let shown = self.terms.iter().map(|term| match (&term.label, &term.filter) {
            (Some(label), _) => label.clone(),
            (None, either @ Expr::Or(_)) if self.terms.len() > 1 => format!("({either})"),
            (None, filter) => filter.to_string(),
        });
        f.write_str(&shown.collect::<Vec<_>>().join(" and "))
    }
}
