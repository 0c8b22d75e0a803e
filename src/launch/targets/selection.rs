//! The ways to say where a run goes.

use std::fmt;

use super::rerun::Rerun;
use crate::pql::{Path, Scope};
use crate::problem::{Problem, UserOption};

#[derive(Clone, Debug, PartialEq)]
pub enum Selection {
    /// The active nodes that PuppetDB picks now.
    Scope(Scope),
    /// A scope that was narrowed to an environment, which the nodes' own facts must not contradict.
    Environment {
        scope: Scope,
        name: String,
    },
    /// The words of a list of targets: groups, targets, aliases, folded names, globs or URIs.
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
    /// One of these nodes for each value of the fact.
    Sample {
        selection: Box<Selection>,
        fact: Path,
    },
}

impl Selection {
    pub fn none_given() -> Problem {
        use UserOption::{Query, Rerun, Role, Targets};
        Problem::usage("no targets were chosen").next(format!(
            "Give a selector such as {Role} or {Query}, or {Targets}, or {Rerun}. Every node is {Query} 'nodes {{}}'."
        ))
    }

    pub fn sampled(self, fact: Option<Path>) -> Self {
        match fact {
            Some(fact) => Self::Sample { selection: Box::new(self), fact },
            None => self,
        }
    }

    /// `environment` is the one that the scope was narrowed to, if any.
    pub fn of_scope(scope: Scope, environment: Option<String>) -> Self {
        match environment {
            Some(name) => Self::Environment { scope, name },
            None => Self::Scope(scope),
        }
    }
}

/// As it would be typed. A journal records this for names and reruns, so scripts may rely on its form.
impl fmt::Display for Selection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Scope(scope) | Self::Environment { scope, .. } => write!(f, "{scope}"),
            Self::Names(words) if words.is_empty() => write!(f, "an empty {}", UserOption::Targets),
            Self::Names(words) | Self::Addresses(words) => write!(f, "--targets {}", words.join(",")),
            Self::Certnames(names) => f.write_str(&names.join(", ")),
            Self::Rerun(which) => write!(f, "--rerun {which}"),
            Self::Noted { selection, .. } | Self::Sample { selection, .. } => selection.fmt(f),
            Self::Union(parts) => f.write_str(&parts.iter().map(Self::to_string).collect::<Vec<_>>().join("; ")),
        }
    }
}
