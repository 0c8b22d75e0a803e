//! From rows to the nodes that they stand for: as a scope for the console, and as certnames for a command.

use std::borrow::Cow;
use std::collections::BTreeSet;

use crate::pql::{Entity, Expr, Query, Scope};
use crate::problem::Result;
use crate::source::queries::{RowKey, ScopedSource};
use crate::text::fit;

/// `what` starts the label of a scope, as in `drift: File[/etc/motd]`.
pub enum RowNodes<T> {
    /// Each row is about one node.
    One(for<'a> fn(&'a T) -> &'a String),
    /// Each row holds its nodes' names.
    Listed { what: String, names: for<'a> fn(&'a T) -> Vec<&'a String> },
    /// The server only counted them. They are the nodes with a row of `entity` that passes `filter` and has the key.
    Counted { what: &'static str, entity: Entity, filter: Option<Expr>, key: fn(&T) -> RowKey },
}

impl<T: Sync> RowNodes<T> {
    /// `name` gives a row's part of the label.
    pub fn scope(&self, rows: &[&T], name: for<'a> fn(&'a T) -> Cow<'a, str>) -> Result<Scope> {
        match self {
            Self::One(certname) => Ok(Scope::of_names(rows.iter().map(|row| certname(row)))),
            Self::Listed { what, names } => Ok(named_nodes(what, rows.iter().map(|row| (name(row), names(row))))),
            Self::Counted { what, entity, filter, key } => {
                let test = |row: &T| Expr::all(filter.clone().into_iter().chain(key(row).into_iter().map(has_value)));
                tested_nodes(what, *entity, rows.iter().filter_map(|row| Some((name(row), test(row)?))))
            }
        }
    }

    pub async fn certnames(&self, fleet: &ScopedSource, rows: &[&T]) -> Result<Vec<String>> {
        match self {
            Self::One(certname) => Ok(rows.iter().map(|row| certname(row).clone()).collect()),
            Self::Listed { names, .. } => Ok(rows.iter().flat_map(|row| names(row)).cloned().collect()),
            Self::Counted { entity, filter, key, .. } => {
                let keys: Vec<RowKey> = rows.iter().map(|row| key(row)).collect();
                fleet.names_with_keys(*entity, filter.clone(), &keys).await
            }
        }
    }
}

fn has_value((field, value): (&'static str, Option<String>)) -> Expr {
    match value {
        Some(value) => Expr::equals(field, value),
        None => Expr::is_null(field),
    }
}

/// The nodes of some rows, each with a name and its certnames.
pub fn named_nodes<'a, N: IntoIterator<Item = &'a String>>(
    what: &str,
    rows: impl Iterator<Item = (impl AsRef<str>, N)>,
) -> Scope {
    let (names, nodes): (Vec<_>, Vec<N>) = rows.unzip();
    let certnames: BTreeSet<&String> = nodes.into_iter().flatten().collect();
    Scope::of_names(certnames).labelled(label(what, &names))
}

/// The nodes of some rows, each with a name and a test on `entity`.
pub fn tested_nodes(what: &str, entity: Entity, rows: impl Iterator<Item = (impl AsRef<str>, Expr)>) -> Result<Scope> {
    let (names, tests): (Vec<_>, Vec<Expr>) = rows.unzip();
    let query = Query::of(entity).select(["certname"]).and(Expr::any(tests));
    Ok(Scope::of_query(query)?.labelled(label(what, &names)))
}

fn label(what: &str, names: &[impl AsRef<str>]) -> String {
    match names {
        [only] => format!("{what}: {}", fit(only.as_ref(), 48)),
        several => format!("{what}: any of {}", several.len()),
    }
}
