//! The syntax tree. `Display` prints any part of it as PQL that PuppetDB reads back the same.

use std::ops::Range;

use serde_json::Value;

/// Where a part stood in the parsed text, in bytes; empty for a tree made in code.
///
/// All spans are equal, so trees compare by meaning.
#[derive(Clone, Copy, Debug, Default)]
pub struct Span {
    pub start: usize,
    pub end: usize,
}

impl Span {
    pub fn range(self) -> Range<usize> {
        self.start..self.end
    }
}

impl From<Range<usize>> for Span {
    fn from(range: Range<usize>) -> Self {
        Self { start: range.start, end: range.end }
    }
}

impl PartialEq for Span {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    strum::Display,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[strum(serialize_all = "snake_case")]
pub enum Entity {
    Nodes,
    Inventory,
    Facts,
    FactContents,
    FactPaths,
    Factsets,
    Reports,
    Events,
    Resources,
    Catalogs,
    Edges,
    Environments,
    Packages,
    PackageInventory,
}

/// `entity[projection] { filter clauses }`
#[derive(Clone, Debug, PartialEq)]
pub struct Query {
    pub entity: Entity,
    /// Empty for every field.
    pub projection: Vec<Column>,
    pub filter: Option<Expr>,
    /// PQL allows no paging beside it.
    pub group_by: Vec<Column>,
    pub order_by: Vec<SortKey>,
    pub limit: Option<u64>,
    pub offset: Option<u64>,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Column {
    Field(Field),
    Call(Call),
}

/// `count()`, `max(value)` or `to_string(end_time, "DAY")`
#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    pub function: Function,
    pub field: Option<Field>,
    /// The string arguments after the field.
    pub arguments: Vec<String>,
    pub span: Span,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString, strum::IntoStaticStr, strum::VariantArray,
)]
#[strum(serialize_all = "snake_case")]
pub enum Function {
    Count,
    Avg,
    Sum,
    Min,
    Max,
    ToString,
}

#[derive(Clone, Debug, PartialEq)]
pub struct SortKey {
    pub field: Field,
    pub descending: bool,
}

/// `certname`, `latest_report?`, or `facts` with the path `os.name`.
#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    pub name: String,
    /// Empty unless `name` is `facts`, `trusted` or `parameters`.
    pub path: Path,
    /// A column as it was typed, where that differs from how it would print. PuppetDB names the column after it.
    pub spelling: Option<String>,
    pub span: Span,
}

/// The way into a structured value.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Path {
    pub segments: Vec<Segment>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Segment {
    Key(String),
    /// `[0]`, after a key.
    Index(u32),
    /// `match("eth.*")`: every key that the pattern covers whole.
    Match(String),
}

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

#[derive(Clone, Debug, PartialEq)]
pub enum Literal {
    String(String),
    Integer(i64),
    /// Always finite.
    Real(f64),
    Bool(bool),
    /// Never empty.
    List(Vec<Literal>),
}

impl Query {
    /// Every field of every row.
    pub fn of(entity: Entity) -> Self {
        Self {
            entity,
            projection: Vec::new(),
            filter: None,
            group_by: Vec::new(),
            order_by: Vec::new(),
            limit: None,
            offset: None,
            span: Span::default(),
        }
    }

    /// Replaces the projection.
    #[must_use]
    pub fn select(mut self, columns: impl IntoIterator<Item = impl Into<Column>>) -> Self {
        self.projection = columns.into_iter().map(Into::into).collect();
        self
    }

    /// Joins a condition to the filter with `and`.
    #[must_use]
    pub fn and(mut self, condition: impl Into<Option<Expr>>) -> Self {
        self.filter = Expr::all(self.filter.into_iter().chain(condition.into()));
        self
    }

    pub fn is_paged(&self) -> bool {
        self.limit.is_some() || self.offset.is_some()
    }

    /// Whether each row stands for many: there is a `group by`, or a function other than `to_string`.
    pub fn is_aggregate(&self) -> bool {
        let aggregates = |column: &Column| matches!(column, Column::Call(call) if call.function != Function::ToString);
        !self.group_by.is_empty() || self.projection.iter().any(aggregates)
    }

    pub fn projects(&self, name: &str) -> bool {
        self.projection.iter().any(|column| matches!(column, Column::Field(field) if field.is(name)))
    }
}

impl Column {
    pub fn count() -> Self {
        Self::Call(Call { function: Function::Count, field: None, arguments: Vec::new(), span: Span::default() })
    }

    pub fn span(&self) -> Span {
        match self {
            Self::Field(field) => field.span,
            Self::Call(call) => call.span,
        }
    }

    /// The key that holds this column in a row of the answer.
    pub fn key(&self) -> String {
        match self {
            Self::Field(field) => field.to_string(),
            Self::Call(call) => call.function.to_string(),
        }
    }
}

impl<F: Into<Field>> From<F> for Column {
    fn from(field: F) -> Self {
        Self::Field(field.into())
    }
}

impl Field {
    pub fn dotted(name: &str, path: Path) -> Self {
        Self { name: name.into(), path, spelling: None, span: Span::default() }
    }

    /// Whether this is the plain field of that name.
    pub fn is(&self, name: &str) -> bool {
        self.name == name && !self.is_dotted()
    }

    /// `facts.` and then the path.
    pub fn fact(path: Path) -> Self {
        Self::dotted("facts", path)
    }

    pub fn is_dotted(&self) -> bool {
        !self.path.segments.is_empty()
    }
}

/// A plain field. The name comes from code, never from outside.
impl From<&'static str> for Field {
    fn from(name: &'static str) -> Self {
        Self::dotted(name, Path::default())
    }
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

impl Literal {
    /// `None` for what PQL cannot write: null, a map, an empty list or an integer beyond signed 64 bits.
    pub fn from_json(value: &Value) -> Option<Self> {
        match value {
            Value::String(text) => Some(text.as_str().into()),
            Value::Bool(flag) => Some(Self::Bool(*flag)),
            Value::Number(number) if number.is_f64() => number.as_f64().map(Self::Real),
            Value::Number(number) => number.as_i64().map(Self::Integer),
            Value::Array(items) if !items.is_empty() => {
                items.iter().map(Self::from_json).collect::<Option<_>>().map(Self::List)
            }
            _ => None,
        }
    }

    pub fn to_json(&self) -> Value {
        match self {
            Self::String(text) => text.as_str().into(),
            Self::Integer(number) => (*number).into(),
            Self::Real(number) => (*number).into(),
            Self::Bool(flag) => (*flag).into(),
            Self::List(items) => items.iter().map(Self::to_json).collect(),
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Self::String(text) = self { Some(text) } else { None }
    }
}

impl From<&str> for Literal {
    fn from(text: &str) -> Self {
        Self::String(text.into())
    }
}

impl From<String> for Literal {
    fn from(text: String) -> Self {
        Self::String(text)
    }
}

impl From<&String> for Literal {
    fn from(text: &String) -> Self {
        Self::String(text.clone())
    }
}

impl From<i64> for Literal {
    fn from(number: i64) -> Self {
        Self::Integer(number)
    }
}

impl From<bool> for Literal {
    fn from(flag: bool) -> Self {
        Self::Bool(flag)
    }
}

impl From<jiff::Timestamp> for Literal {
    /// To the millisecond, which is what PuppetDB keeps.
    fn from(time: jiff::Timestamp) -> Self {
        Self::String(format!("{time:.3}"))
    }
}
