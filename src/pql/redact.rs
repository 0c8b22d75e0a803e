//! A query as it may be logged: without the values that could be secret.

use regex::RegexSet;

use super::{Entity, Expr, Field, Literal, Op, PathSegment, Query};

const HIDDEN: &str = "[masked]";

/// Fields that hold whatever a node or a manifest put there, under no name that would tell.
const FREE_FORM: [&str; 5] = ["value", "old_value", "new_value", "message", "parameters"];

/// Signs of a secret inside a string: an EYAML value, a key or a certificate.
const SECRET_MARKS: [&str; 2] = ["ENC[", "-----BEGIN"];

/// `secret_names` matches the names of facts whose values are secret.
pub fn redacted(query: &Query, secret_names: &RegexSet) -> Query {
    let mut query = query.clone();
    redact_query(&mut query, secret_names);
    query
}

fn redact_query(query: &mut Query, secret_names: &RegexSet) {
    if let Some(filter) = &mut query.filter {
        let value_is_plain = query.entity == Entity::Facts && names_one_plain_fact(filter, secret_names);
        Redactor { secret_names, value_is_plain }.filter(filter);
    }
}

/// As in `name = "role" and …`.
fn names_one_plain_fact(filter: &Expr, secret_names: &RegexSet) -> bool {
    let Expr::And(terms) = filter else { return false };
    terms.iter().any(|term| match term {
        Expr::Compare { field, op: Op::Eq, value: Literal::String(name), .. } => {
            field.is("name") && !secret_names.is_match(name)
        }
        _ => false,
    })
}

struct Redactor<'a> {
    secret_names: &'a RegexSet,
    /// Whether the query's `value` is known to belong to a fact that is not secret.
    value_is_plain: bool,
}

impl Redactor<'_> {
    fn filter(&self, filter: &mut Expr) {
        match filter {
            Expr::And(terms) | Expr::Or(terms) => {
                for term in terms {
                    self.filter(term);
                }
            }
            Expr::Not(term) => self.filter(term),
            Expr::InQuery { query, .. } | Expr::Related(query) => redact_query(query, self.secret_names),
            Expr::Compare { field, op, value, .. } => {
                // A pattern is matched against the whole of a map, with any secret inside it.
                let sees_inside = field.is_dotted() && matches!(op, Op::Matches | Op::NotMatches);
                if sees_inside || self.may_be_secret(field, value) {
                    *value = HIDDEN.into();
                }
            }
            Expr::InList { field, values, .. } => {
                for value in values {
                    if self.may_be_secret(field, value) {
                        *value = HIDDEN.into();
                    }
                }
            }
            Expr::IsNull { .. } => {}
        }
    }

    fn may_be_secret(&self, field: &Field, value: &Literal) -> bool {
        match field.name.as_str() {
            // These name things, secret things too, and hold no values.
            "certname" | "name" | "path" | "property" => false,
            "value" if self.value_is_plain => self.looks_secret(value),
            "facts" | "trusted" if !field.is_dotted() => true,
            name => FREE_FORM.contains(&name) || self.has_secret_key(field) || self.looks_secret(value),
        }
    }

    fn has_secret_key(&self, field: &Field) -> bool {
        field.path.segments.iter().any(|segment| match segment {
            PathSegment::Key(key) => self.secret_names.is_match(key),
            PathSegment::Index(_) => false,
            PathSegment::Match(_) => true,
        })
    }

    fn looks_secret(&self, value: &Literal) -> bool {
        match value {
            Literal::String(text) => {
                let has_login = text.split_once('@').is_some_and(|(login, _)| login.contains(':'));
                has_login || self.secret_names.is_match(text) || SECRET_MARKS.iter().any(|mark| text.contains(mark))
            }
            Literal::List(items) => items.iter().any(|item| self.looks_secret(item)),
            Literal::Integer(_) | Literal::Real(_) | Literal::Bool(_) => false,
        }
    }
}
