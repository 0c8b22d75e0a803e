//! Prints syntax trees as PQL.

use std::fmt::{self, Display, Formatter, Write};

use super::{Expr, Field, FunctionCall, Literal, Query, SelectedColumn, SortKey};

/// Before 7.14, PuppetDB's parser takes time and memory exponential in the length of an `and` or `or` chain.
/// Longer chains are printed as bracketed groups, which mean the same.
const LONGEST_CHAIN: usize = 6;

/// A PQL string that holds exactly `text`.
pub fn quote(text: &str) -> String {
    // PQL decodes double-quoted strings as JSON.
    crate::text::safe_json(&serde_json::Value::from(text).to_string()).into_owned()
}

struct Commas<'a, T>(&'a [T]);

impl<T: Display> Display for Commas<'_, T> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.0.iter().enumerate().try_for_each(|(at, item)| write!(f, "{}{item}", if at > 0 { ", " } else { "" }))
    }
}

impl Display for Query {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.entity)?;
        if !self.projection.is_empty() {
            write!(f, "[{}]", Columns(&self.projection))?;
        }
        f.write_str(" {")?;
        if let Some(filter) = &self.filter {
            write!(f, " {filter}")?;
        }
        if !self.group_by.is_empty() {
            write!(f, " group by {}", Columns(&self.group_by))?;
        }
        if !self.order_by.is_empty() {
            write!(f, " order by {}", Commas(&self.order_by))?;
        }
        if let Some(limit) = self.limit {
            write!(f, " limit {limit}")?;
        }
        if let Some(offset) = self.offset {
            write!(f, " offset {offset}")?;
        }
        let empty = self.filter.is_none() && self.group_by.is_empty() && self.order_by.is_empty() && !self.is_paged();
        f.write_str(if empty { "}" } else { " }" })
    }
}

/// A closing quote in a path needs a space before whatever comes next.
struct Columns<'a>(&'a [SelectedColumn]);

impl Display for Columns<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let spaced = |column: &SelectedColumn| {
            let text = column.to_string();
            if text.ends_with('"') { text + " " } else { text }
        };
        Commas(&self.0.iter().map(spaced).collect::<Vec<_>>()).fmt(f)
    }
}

impl Display for SelectedColumn {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Field(field) => field.fmt(f),
            Self::Call(call) => call.fmt(f),
        }
    }
}

impl Display for FunctionCall {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        // A path would swallow the closing bracket.
        let field = self.field.iter().map(|field| format!("{field}{}", if field.is_dotted() { " " } else { "" }));
        let arguments: Vec<String> = field.chain(self.arguments.iter().map(|argument| quote(argument))).collect();
        write!(f, "{}({})", self.function, Commas(&arguments))
    }
}

impl Display for SortKey {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.field, if self.descending { " desc" } else { "" })
    }
}

impl Display for Field {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match &self.spelling {
            Some(spelling) => f.write_str(spelling),
            None if self.is_dotted() => write!(f, "{}.{}", self.name, self.path),
            None => f.write_str(&self.name),
        }
    }
}

impl Display for Expr {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::And(terms) => write_chain(f, terms, " and "),
            Self::Or(terms) => write_chain(f, terms, " or "),
            Self::Not(term) => write!(f, "!({term})"),
            Self::Compare { field, op, value, .. } => write!(f, "{field} {op} {value}"),
            Self::IsNull { field, negated } => write!(f, "{field} is {}null", if *negated { "not " } else { "" }),
            Self::InList { field, values, .. } => write!(f, "{field} in [{}]", Commas(values)),
            Self::InQuery { fields, query } => match &fields[..] {
                [field] => write!(f, "{field} in {query}"),
                _ => write!(f, "[{}] in {query}", Commas(fields)),
            },
            Self::Related(query) => query.fmt(f),
        }
    }
}

fn write_chain(f: &mut Formatter<'_>, terms: &[Expr], joiner: &str) -> fmt::Result {
    for (at, group) in terms.chunks(terms.len().div_ceil(LONGEST_CHAIN).max(1)).enumerate() {
        if at > 0 {
            f.write_str(joiner)?;
        }
        match group {
            [term @ (Expr::And(_) | Expr::Or(_))] => write!(f, "({term})")?,
            [term] => term.fmt(f)?,
            _ => {
                f.write_char('(')?;
                write_chain(f, group, joiner)?;
                f.write_char(')')?;
            }
        }
    }
    Ok(())
}

impl Display for Literal {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::String(text) => f.write_str(&quote(text)),
            Self::Integer(number) => write!(f, "{number}"),
            Self::Real(number) => {
                // PQL wants a fraction even before an exponent.
                let text = format!("{number:?}");
                f.write_str(&if text.contains('.') { text } else { text.replace('e', ".0e") })
            }
            Self::Bool(flag) => write!(f, "{flag}"),
            Self::List(items) => write!(f, "[{}]", Commas(items)),
        }
    }
}
