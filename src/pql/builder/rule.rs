//! One field, one operator and its values.

use std::fmt;

use super::SiteConventions;
use crate::pql::schema::FieldType;
use crate::pql::scope::{STATUS, complement, fact_in, fact_present, has_class, has_value};
use crate::pql::{Below, Entity, Expr, Field, Literal, Op, Path, Scope, Span, SyntaxError, Versioned, escape_pattern};

#[derive(Clone, Debug, PartialEq)]
pub struct FilterRule {
    pub subject: RuleSubject,
    pub operator: Operator,
    pub values: Vec<Literal>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum RuleSubject {
    Status,
    Role,
    Class,
    /// A field of `nodes`, or a path under `facts` or `trusted`.
    Field(Field),
    /// Its version, in the package inventory.
    Package(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::VariantArray)]
pub enum Operator {
    #[strum(serialize = "is")]
    Is,
    #[strum(serialize = "is not")]
    IsNot,
    #[strum(serialize = "is one of")]
    OneOf,
    #[strum(serialize = "contains")]
    Contains,
    #[strum(serialize = "matches")]
    Matches,
    #[strum(serialize = "<")]
    Below,
    #[strum(serialize = "<=")]
    AtMost,
    #[strum(serialize = ">")]
    Above,
    #[strum(serialize = ">=")]
    AtLeast,
    #[strum(serialize = "is below version")]
    BelowVersion,
    #[strum(serialize = "is missing")]
    Missing,
    #[strum(serialize = "is present")]
    Present,
}

/// The fields of `nodes` that every PuppetDB can filter on, most useful first.
const NODE_FIELDS: [(&str, &str); 11] = [
    ("certname", "the node's name"),
    ("facts_environment", "Puppet's environment"),
    ("report_timestamp", "when it last reported"),
    ("cached_catalog_status", "whether it fell back on a cached catalog"),
    ("latest_report_status", "how its last run ended, however long ago"),
    ("latest_report_noop", "whether its last run was noop"),
    ("latest_report_noop_pending", "whether changes are pending"),
    ("latest_report_corrective_change", "whether its last run undid drift"),
    ("catalog_environment", "its catalog's environment"),
    ("facts_timestamp", "when its facts arrived"),
    ("catalog_timestamp", "when its catalog arrived"),
];

impl RuleSubject {
    /// Every subject that is not a fact, with a few words on it.
    pub fn built_in() -> Vec<(Self, &'static str)> {
        let own = [
            (Self::Status, "failed, unreported, noop, changed, unchanged"),
            (Self::Role, "the role fact, or else pp_role"),
            (Self::Class, "a class in its catalog"),
        ];
        own.into_iter().chain(NODE_FIELDS.map(|(name, about)| (Self::Field(name.into()), about))).collect()
    }

    /// A built-in name, or else a fact path with or without `facts.` in front.
    pub fn parse(text: &str) -> Result<Self, SyntaxError> {
        let text = text.trim();
        if let Some(name) = Versioned::package_in(text) {
            return Ok(Self::Package(name.into()));
        }
        let is_named = |subject: &Self| subject.to_string().eq_ignore_ascii_case(text);
        if let Some(subject) = Self::built_in().into_iter().map(|(subject, _)| subject).find(is_named) {
            return Ok(subject);
        }
        let (root, rest) = text.strip_prefix("trusted.").map_or(("facts", text), |rest| ("trusted", rest));
        let path = Path::parse(rest).map_err(|problem| SyntaxError::new(0..0, problem.cause).advise(problem.next_step));
        Self::of_field(&Field::dotted(root, path?))
            .ok_or_else(|| SyntaxError::new(0..0, "a row cannot hold this path").instead("Write it as raw PQL."))
    }

    /// `None` for a field that a rule cannot be sure of, such as a `match()`, which fails if it finds no key.
    pub(super) fn of_field(field: &Field) -> Option<Self> {
        let is_sure = match field.name.as_str() {
            STATUS => return Some(Self::Status),
            "facts" | "trusted" => field.is_dotted() && field.path.is_writable() && !field.path.has_pattern(),
            _ => NODE_FIELDS.iter().any(|(name, _)| field.is(name)),
        };
        is_sure.then(|| Self::Field(field.clone()))
    }

    pub(super) fn kind(&self) -> FieldType {
        match self {
            Self::Field(field) => Entity::Nodes.field(&field.name).map_or(FieldType::Json, |info| info.kind),
            _ => FieldType::Text,
        }
    }

    /// `None` for what cannot hold a version.
    pub fn versioned(&self) -> Option<Versioned> {
        match self {
            Self::Package(name) => Some(Versioned::Package(name.clone())),
            Self::Field(field) if field.name == "facts" => Some(Versioned::Fact(field.path.clone())),
            _ => None,
        }
    }

    pub fn is_time(&self) -> bool {
        self.kind() == FieldType::Timestamp
    }

    pub fn operators(&self) -> &'static [Operator] {
        use Operator::{Above, Below, Contains, Is, IsNot, Matches, Missing, OneOf, Present};
        match (self, self.kind()) {
            (Self::Package(_), _) => &[Operator::BelowVersion],
            (Self::Status | Self::Role | Self::Class, _) => &[Is, IsNot, OneOf],
            (Self::Field(field), _) if field.is("certname") => &[Contains, Is, IsNot, OneOf, Matches],
            (_, FieldType::Text) => &[Is, IsNot, OneOf, Contains, Matches, Missing, Present],
            (_, FieldType::Boolean) => &[Is, IsNot, Missing, Present],
            (_, FieldType::Timestamp) => &[Below, Above, Missing, Present],
            _ => <Operator as strum::VariantArray>::VARIANTS,
        }
    }
}

impl Operator {
    pub fn takes_value(self) -> bool {
        !matches!(self, Self::Missing | Self::Present)
    }

    pub fn is_ordering(self) -> bool {
        matches!(self, Self::Below | Self::AtMost | Self::Above | Self::AtLeast)
    }

    /// PQL's own operator, where one does the same.
    pub fn op(self) -> Option<Op> {
        match self {
            Self::Is => Some(Op::Eq),
            Self::IsNot => Some(Op::Ne),
            Self::Matches => Some(Op::Matches),
            Self::Below => Some(Op::Lt),
            Self::AtMost => Some(Op::Le),
            Self::Above => Some(Op::Gt),
            Self::AtLeast => Some(Op::Ge),
            Self::OneOf | Self::Contains | Self::BelowVersion | Self::Missing | Self::Present => None,
        }
    }

    pub fn about(self, subject: &RuleSubject) -> &'static str {
        match self {
            Self::Is => "=",
            Self::IsNot => "!=  keeps nodes that have no value",
            Self::OneOf => "in  a list of values",
            Self::Contains => "    some text, in any letter case",
            Self::Matches => "~   a regular expression",
            Self::Below if subject.is_time() => "earlier than",
            Self::Above if subject.is_time() => "later than",
            Self::Below => "less than",
            Self::AtMost => "at most",
            Self::Above => "more than",
            Self::AtLeast => "at least",
            Self::BelowVersion => "as dpkg and rpm order versions",
            Self::Missing => "absent or null",
            Self::Present => "has any value",
        }
    }
}

impl FilterRule {
    /// A node filter that PuppetDB accepts, or else why there is none.
    pub fn filter(&self, site: &SiteConventions) -> Result<Expr, SyntaxError> {
        if let (Operator::BelowVersion, Some(subject), [Literal::String(version)]) =
            (self.operator, self.subject.versioned(), &self.values[..])
        {
            let not_yet =
                || SyntaxError::new(0..0, "the fleet's versions have not come yet").instead("Try again in a moment.");
            let held = site.versions.get(&subject).ok_or_else(not_yet)?;
            let scope = Below::new(subject, version).and_then(|below| below.scope(held));
            let scope = scope.map_err(|problem| SyntaxError::new(0..0, problem.cause).advise(problem.next_step))?;
            return scope.filter().ok_or_else(not_yet);
        }
        let filter = self.subject.operators().contains(&self.operator).then(|| self.unchecked(site)).flatten();
        let filter = filter.ok_or_else(|| SyntaxError::new(0..0, format!("`{self}` is not a whole test")))?;
        Scope::of(filter.clone(), Some(site.cutoff))?;
        Ok(filter)
    }

    /// What the command line would warn of, for a rule that compares versions.
    pub fn version_warning(&self, site: &SiteConventions) -> Option<String> {
        let (Operator::BelowVersion, [Literal::String(version)]) = (self.operator, &self.values[..]) else {
            return None;
        };
        let below = Below::new(self.subject.versioned()?, version).ok()?;
        below.warnings(site.versions.get(&below.subject)?).into_iter().next()
    }

    fn unchecked(&self, site: &SiteConventions) -> Option<Expr> {
        let names = self.values.iter().map(Literal::as_str).collect::<Option<Vec<_>>>();
        let any = match &self.subject {
            RuleSubject::Field(field) => return self.on_field(field),
            RuleSubject::Package(_) => return None,
            RuleSubject::Status => return self.on_field(&STATUS.into()),
            RuleSubject::Role => Expr::any(names?.into_iter().map(|role| site.naming.has_role(role)))?,
            RuleSubject::Class => Expr::any(names?.into_iter().map(has_class))?,
        };
        Some(if self.operator == Operator::IsNot { complement(any) } else { any })
    }

    fn on_field(&self, field: &Field) -> Option<Expr> {
        let field = field.clone();
        let values = self.values.clone();
        let may_be_null = !field.is("certname") && !field.is(STATUS) && (!field.is_dotted() || !field.path.is_plain());
        Some(match (self.operator, &values[..]) {
            (Operator::Missing, []) if field.is_dotted() => !fact_present(field),
            (Operator::Missing, []) => Expr::is_null(field),
            (Operator::Present, []) => has_value(field),
            (Operator::OneOf, [_, ..]) if field.is_dotted() => fact_in(&field, values),
            (Operator::OneOf, [_, ..]) => Expr::InList { field, values, span: Span::default() },
            (Operator::IsNot, [value]) if may_be_null => complement(Expr::equals(field, value.clone())),
            (Operator::Contains, [Literal::String(text)]) => {
                Expr::compare(field, Op::Matches, format!("{ANY_CASE}{}", escape_pattern(text)))
            }
            (Operator::Is | Operator::IsNot, [value]) | (_, [value @ Literal::String(_)]) => {
                Expr::compare(field, self.operator.op()?, value.clone())
            }
            (_, [value @ (Literal::Integer(_) | Literal::Real(_))]) if self.operator != Operator::Matches => {
                Expr::compare(field, self.operator.op()?, value.clone())
            }
            _ => return None,
        })
    }
}

pub(super) const ANY_CASE: &str = "(?i)";

impl fmt::Display for RuleSubject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Status => f.write_str(STATUS),
            Self::Role => f.write_str("role"),
            Self::Class => f.write_str("class"),
            Self::Field(field) => field.fmt(f),
            Self::Package(name) => write!(f, "package:{name}"),
        }
    }
}

impl fmt::Display for FilterRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(format!("{} {} {}", self.subject, self.operator, self.values_text()).trim_end())
    }
}
