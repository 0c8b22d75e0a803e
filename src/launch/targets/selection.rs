//! The ways to say where a run goes.

use std::fmt;

use crate::bolt::rerun::Rerun;
use crate::pql::{Scope, Selectors};
use crate::problem::{Problem, Result};
use crate::session::{Session, text_behind};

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
    /// For a plan whose steps have different targets.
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
            Self::Union(parts) => f.write_str(&parts.iter().map(Self::to_string).collect::<Vec<_>>().join("; ")),
        }
    }
}

/// One value of `--targets`: words, `@FILE`, or `-` for standard input.
fn read_list(value: &str) -> Result<Vec<String>> {
    Ok(split_words(text_behind(value)?.as_deref().unwrap_or(value)))
}

/// Splits at commas and white space, but not inside braces or brackets. A `#` before a word starts a comment.
pub fn split_words(text: &str) -> Vec<String> {
    let words_of = |line: &str| {
        let mut depth = 0_usize;
        let is_separator = |c: char| {
            depth = if matches!(c, '{' | '[') {
                depth + 1
            } else {
                depth.saturating_sub(usize::from(matches!(c, '}' | ']')))
            };
            c.is_whitespace() || (c == ',' && depth == 0)
        };
        let words = line.split(is_separator).map(|word| word.trim_matches('"')).filter(|word| !word.is_empty());
        words.take_while(|word| !word.starts_with('#')).map(String::from).collect::<Vec<_>>()
    };
    text.split(['\n', '\r']).flat_map(words_of).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn words_split_outside_braces_and_comments() {
        let words = super::split_words("a, web{1,2}*\tb,,\n# c\n\"d\" # e\rf");
        assert_eq!(words, ["a", "web{1,2}*", "b", "d", "f"]);
        assert_eq!(super::split_words("db[03,08].test,[::1]:22,a"), ["db[03,08].test", "[::1]:22", "a"]);
    }
}
