//! The ways to say where a run goes.

use std::fmt;

use super::host_list::read_list;
use super::rerun::Rerun;
use crate::pql::{Scope, Selectors};
use crate::problem::{Problem, Result};
use crate::session::Session;

#[derive(Clone, Debug, PartialEq)]
pub enum Selection {
    /// The active nodes that PuppetDB picks now.
    Scope(Scope),
    /// A scope that was narrowed to an environment, which the nodes' own facts must not contradict.
    Environment {
        scope: Scope,
        name: String,
    },
    /// Words of `--targets`: groups, targets, aliases, folded names, globs or URIs.
    Names(Vec<String>),
    /// These nodes, as far as they are still active.
    Certnames(Vec<String>),
    /// Hosts that PuppetDB need not know.
    Addresses(Vec<String>),
    Rerun(Rerun),
    /// A selection with something that the summary must say about how it was made.
    Noted {
        selection: Box<Selection>,
        note: String,
    },
    Union(Vec<Selection>),
}

impl Selection {
    /// Exactly one of the three must be given.
    pub async fn from_flags(
        session: &Session,
        selectors: &Selectors,
        targets: &[String],
        rerun: Option<Rerun>,
    ) -> Result<Self> {
        Self::from_flags_if_given(session, selectors, targets, rerun).await?.ok_or_else(Self::none_given)
    }

    pub fn none_given() -> Problem {
        Problem::usage("no targets were chosen").next(
            "Give a selector such as --role or --query, or --targets, or --rerun. Every node is --query 'nodes {}'.",
        )
    }

    pub async fn from_flags_if_given(
        session: &Session,
        selectors: &Selectors,
        targets: &[String],
        rerun: Option<Rerun>,
    ) -> Result<Option<Self>> {
        Ok(Some(match (!selectors.is_empty(), targets, rerun) {
            (false, [], None) => return Ok(None),
            (true, [], None) => Self::of_scope(session.scope(selectors).await?, selectors.env.clone()),
            (false, [_, ..], None) => {
                Self::Names(targets.iter().map(|it| read_list(it)).collect::<Result<Vec<_>>>()?.concat())
            }
            (false, [], Some(which)) => Self::Rerun(which),
            _ => {
                return Err(
                    Problem::usage("selectors, --targets and --rerun cannot be combined").next("Give one of them.")
                );
            }
        }))
    }

    /// `environment` is the one that the scope was narrowed to, if any.
    pub fn of_scope(scope: Scope, environment: Option<String>) -> Self {
        match environment {
            Some(name) => Self::Environment { scope, name },
            None => Self::Scope(scope),
        }
    }
}

/// In the words of whoever chose, where the journal has the query that they came to.
impl fmt::Display for Selection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Scope(scope) | Self::Environment { scope, .. } => write!(f, "{scope}"),
            Self::Names(words) if words.is_empty() => f.write_str("an empty --targets"),
            Self::Names(words) | Self::Addresses(words) => write!(f, "--targets {}", words.join(",")),
            Self::Certnames(names) => f.write_str(&names.join(", ")),
            Self::Rerun(which) => write!(f, "--rerun {which}"),
            Self::Noted { selection, .. } => selection.fmt(f),
            Self::Union(parts) => f.write_str(&parts.iter().map(Self::to_string).collect::<Vec<_>>().join("; ")),
        }
    }
}
