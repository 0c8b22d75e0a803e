//! Filters, and ways to put them together.

use super::{Entity, Field, Literal, Query, Span};

#[derive(Clone, Debug, PartialEq)]
pub enum Expr {
    /// Two or more terms.
    And(Vec<Expr>),
    /// Two or more terms.
    Or(Vec<Expr>),
    Not(Box<Expr>),
    /// `span` is the value's.
    Compare {
        field: Field,
        op: Op,
        value: Literal,
        span: Span,
    },
    /// `is null`, or `is not null` when negated.
    IsNull {
        field: Field,
        negated: bool,
    },
    /// `field in [values]`, with at least one value. `span` is the list's.
    InList {
        field: Field,
        values: Vec<Literal>,
        span: Span,
    },
    /// `field in entity[field] {…}` or `[a, b] in entity[a, b] {…}`
    InQuery {
        fields: Vec<Field>,
        query: Box<Query>,
    },
    /// The implicit subquery `entity { filter }`, joined as [`Entity::join`] says. It has no projection.
    Related(Box<Query>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::IntoStaticStr, strum::VariantArray)]
pub enum Op {
    #[strum(serialize = "=")]
    Eq,
    #[strum(serialize = "!=")]
    Ne,
    #[strum(serialize = "<")]
    Lt,
    #[strum(serialize = "<=")]
    Le,
    #[strum(serialize = ">")]
    Gt,
    #[strum(serialize = ">=")]
    Ge,
    #[strum(serialize = "~")]
    Matches,
    #[strum(serialize = "!~")]
    NotMatches,
    /// Its value is a list of patterns, one for each segment of a path.
    #[strum(serialize = "~>")]
    PathMatches,
}

impl Expr {
    pub fn compare(field: impl Into<Field>, op: Op, value: impl Into<Literal>) -> Self {
        Self::Compare { field: field.into(), op, value: value.into(), span: Span::default() }
    }

    pub fn equals(field: impl Into<Field>, value: impl Into<Literal>) -> Self {
        Self::compare(field, Op::Eq, value)
    }

    pub fn is_null(field: impl Into<Field>) -> Self {
        Self::IsNull { field: field.into(), negated: false }
    }

    pub fn is_not_null(field: impl Into<Field>) -> Self {
        Self::IsNull { field: field.into(), negated: true }
    }

    /// For a plain field that is never null. PQL has no empty list, so no values give a test that nothing passes.
    pub fn one_of(field: impl Into<Field>, values: impl IntoIterator<Item = impl Into<Literal>>) -> Self {
        let mut values: Vec<Literal> = values.into_iter().map(Into::into).collect();
        match values.len() {
            0 => Self::is_null(field),
            1 => Self::equals(field, values.remove(0)),
            _ => Self::InList { field: field.into(), values, span: Span::default() },
        }
    }

    /// `certname in entity[certname] { filter }`
    pub fn certname_in(entity: Entity, filter: impl Into<Option<Expr>>) -> Self {
        let query = Query::of(entity).select(["certname"]).and(filter);
        Self::InQuery { fields: vec!["certname".into()], query: Box::new(query) }
    }

    /// The terms joined by `and`; `None` if there are none.
    pub fn all(terms: impl IntoIterator<Item = Expr>) -> Option<Self> {
        Self::join(terms.into_iter().flat_map(Self::into_conjuncts).collect(), Self::And)
    }

    /// The terms joined by `or`; `None` if there are none.
    pub fn any(terms: impl IntoIterator<Item = Expr>) -> Option<Self> {
        Self::join(terms.into_iter().flat_map(Self::into_disjuncts).collect(), Self::Or)
    }

    fn join(mut terms: Vec<Self>, joined: fn(Vec<Self>) -> Self) -> Option<Self> {
        if terms.len() > 1 { Some(joined(terms)) } else { terms.pop() }
    }

    #[must_use]
    pub fn and(self, other: Self) -> Self {
        Self::And([self, other].into_iter().flat_map(Self::into_conjuncts).collect())
    }

    #[must_use]
    pub fn or(self, other: Self) -> Self {
        Self::Or([self, other].into_iter().flat_map(Self::into_disjuncts).collect())
    }

    /// The terms of an `and`, or else the expression alone.
    pub fn into_conjuncts(self) -> Vec<Self> {
        if let Self::And(terms) = self { terms } else { vec![self] }
    }

    /// The terms of an `or`, or else the expression alone.
    pub fn into_disjuncts(self) -> Vec<Self> {
        if let Self::Or(terms) = self { terms } else { vec![self] }
    }

    /// The field that a plain test is about.
    pub fn field(&self) -> Option<&Field> {
        match self {
            Self::Compare { field, .. } | Self::IsNull { field, .. } | Self::InList { field, .. } => Some(field),
            _ => None,
        }
    }

    /// Whether this or any expression inside it, subqueries included, passes the test.
    pub fn contains(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self)
            || match self {
                Self::And(terms) | Self::Or(terms) => terms.iter().any(|term| term.contains(test)),
                Self::Not(term) => term.contains(test),
                Self::InQuery { query, .. } | Self::Related(query) => {
                    query.filter.as_ref().is_some_and(|filter| filter.contains(test))
                }
                _ => false,
            }
    }

    /// One mention anywhere makes PuppetDB show inactive nodes in the whole query.
    pub fn mentions_node_state(&self) -> bool {
        self.contains(&|term| term.field().is_some_and(|field| field.is("node_state")))
    }
}

impl std::ops::Not for Expr {
    type Output = Self;

    fn not(self) -> Self {
        Self::Not(Box::new(self))
    }
}
