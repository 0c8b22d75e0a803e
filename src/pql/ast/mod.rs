//! The syntax tree. `Display` prints any part of it as PQL that PuppetDB reads back the same.
//!
//! Start at [`Query`]. Its filter is an [`Expr`].

mod expr;
mod literal;

use std::ops::Range;

pub use expr::{Expr, Op};
pub use literal::Literal;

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
    pub projection: Vec<SelectedColumn>,
    pub filter: Option<Expr>,
    /// PQL allows no paging beside it.
    pub group_by: Vec<SelectedColumn>,
    pub order_by: Vec<SortKey>,
    pub limit: Option<u64>,
    pub offset: Option<u64>,
    pub delivery: Delivery,
    pub span: Span,
}

/// How a query goes to a server. PQL's text does not hold this.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Delivery {
    /// It may be rewritten to give the same rows sooner.
    Tuned,
    /// As the user wrote it.
    Verbatim,
    /// Tuned, and small enough that the server should give up on it when the client does.
    TimeLimited,
}

#[derive(Clone, Debug, PartialEq)]
pub enum SelectedColumn {
    Field(Field),
    Call(FunctionCall),
}

/// `count()`, `max(value)` or `to_string(end_time, "DAY")`
#[derive(Clone, Debug, PartialEq)]
pub struct FunctionCall {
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
    pub segments: Vec<PathSegment>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum PathSegment {
    Key(String),
    /// `[0]`, after a key.
    Index(u32),
    /// `match("eth.*")`: every key that the pattern covers whole.
    Match(String),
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
            delivery: Delivery::Tuned,
            span: Span::default(),
        }
    }

    /// Replaces the projection.
    #[must_use]
    pub fn select(mut self, columns: impl IntoIterator<Item = impl Into<SelectedColumn>>) -> Self {
        self.projection = columns.into_iter().map(Into::into).collect();
        self
    }

    /// Joins a condition to the filter with `and`.
    #[must_use]
    pub fn and(mut self, condition: impl Into<Option<Expr>>) -> Self {
        self.filter = Expr::all(self.filter.into_iter().chain(condition.into()));
        self
    }

    #[must_use]
    pub fn sent(self, delivery: Delivery) -> Self {
        Self { delivery, ..self }
    }

    pub fn is_paged(&self) -> bool {
        self.limit.is_some() || self.offset.is_some()
    }

    /// Whether each row stands for many: there is a `group by`, or a function other than `to_string`.
    pub fn is_aggregate(&self) -> bool {
        let aggregates = |column: &SelectedColumn| matches!(column, SelectedColumn::Call(call) if call.function != Function::ToString);
        !self.group_by.is_empty() || self.projection.iter().any(aggregates)
    }

    pub fn projects(&self, name: &str) -> bool {
        self.projection.iter().any(|column| matches!(column, SelectedColumn::Field(field) if field.is(name)))
    }
}

impl SelectedColumn {
    pub fn count() -> Self {
        Self::Call(FunctionCall {
            function: Function::Count,
            field: None,
            arguments: Vec::new(),
            span: Span::default(),
        })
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

impl<F: Into<Field>> From<F> for SelectedColumn {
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
