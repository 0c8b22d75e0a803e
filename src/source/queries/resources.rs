//! Resources, and the search for them across the fleet.

use std::cmp::Reverse;
use std::fmt;

use serde::Deserialize;
use serde_json::Value;

use super::ScopedSource;
use crate::pql::{Expr, Op, capitalised, escape_pattern};
use crate::problem::{Problem, Result};
use crate::text::natural_order;

/// `File[/etc/motd]`
pub fn reference(kind: &str, title: &str) -> String {
    format!("{kind}[{title}]")
}

/// Where in the manifests something is declared.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ManifestLocation {
    pub file: Option<String>,
    pub line: Option<i64>,
}

impl fmt::Display for ManifestLocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(file) = &self.file else { return Ok(()) };
        f.write_str(file)?;
        self.line.iter().try_for_each(|line| write!(f, ":{line}"))
    }
}

#[derive(Clone, Debug, Deserialize)]
pub struct Resource {
    pub certname: String,
    #[serde(rename = "type")]
    pub kind: String,
    pub title: String,
    pub exported: bool,
    pub tags: Vec<String>,
    #[serde(default)]
    pub parameters: Value,
    file: Option<String>,
    line: Option<i64>,
}

impl Resource {
    /// Those that pass a test on `resources`.
    pub async fn list(lens: &ScopedSource, test: Expr) -> Result<Vec<Self>> {
        let text = "resources[certname, type, title, exported, tags, parameters, file, line] {}";
        let mut resources: Vec<Self> = lens.rows(text, test).await?;
        resources.sort_by(|a, b| {
            let by_title = || natural_order(&a.title, &b.title);
            a.kind.cmp(&b.kind).then_with(by_title).then_with(|| natural_order(&a.certname, &b.certname))
        });
        Ok(resources)
    }

    pub fn reference(&self) -> String {
        reference(&self.kind, &self.title)
    }

    pub fn each_parameter(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.parameters.as_object().into_iter().flatten()
    }

    pub fn place(&self) -> ManifestLocation {
        ManifestLocation { file: self.file.clone(), line: self.line }
    }
}

/// What people type to find resources: `Package`, `Package[nginx]`, `File[*.conf]` or a part of any title.
#[derive(Clone, Debug, PartialEq)]
pub struct ResourceSearch(Expr);

/// One type and title, wherever it is declared.
#[derive(Clone, Debug, Deserialize)]
pub struct ResourceGroup {
    #[serde(rename = "type")]
    pub kind: String,
    pub title: String,
    #[serde(rename = "count")]
    pub nodes: usize,
}

impl ResourceSearch {
    pub fn parse(text: &str) -> Result<Self> {
        let text = text.trim();
        let is_type = |word: &str| {
            word.starts_with(char::is_alphabetic) && word.chars().all(|c| c.is_ascii_alphanumeric() || "_:".contains(c))
        };
        let of_type = |kind: &str| Expr::equals("type", capitalised(kind));
        let in_title = || Expr::compare("title", Op::Matches, pattern(text));
        Ok(Self(match text.strip_suffix(']').and_then(|rest| rest.split_once('[')) {
            _ if text.is_empty() => {
                return Err(Problem::usage("nothing to search for").next("Try Package, Package[nginx] or nginx."));
            }
            Some((kind, title)) if is_type(kind.trim()) => {
                let title = title.trim().trim_matches(['\'', '"']);
                of_type(kind.trim()).and(Expr::compare("title", Op::Matches, format!("^{}$", pattern(title))))
            }
            _ if is_type(text) => of_type(text).or(in_title()),
            _ => in_title(),
        }))
    }

    /// Most widespread first.
    pub async fn groups(&self, lens: &ScopedSource) -> Result<Vec<ResourceGroup>> {
        let text = "resources[type, title, count()] { group by type, title }";
        let mut groups: Vec<ResourceGroup> = lens.rows(text, self.0.clone()).await?;
        groups.sort_by(|a, b| a.kind.cmp(&b.kind).then_with(|| natural_order(&a.title, &b.title)));
        groups.sort_by_key(|group| Reverse(group.nodes));
        Ok(groups)
    }
}

impl ResourceGroup {
    /// As a test on `resources`.
    pub fn test(&self) -> Expr {
        Expr::equals("type", &self.kind).and(Expr::equals("title", &self.title))
    }
}

/// A regular expression for text in any letter case, where only `*` is special.
pub(super) fn pattern(text: &str) -> String {
    let one = |c: char| match c {
        '*' => ".*".into(),
        _ if c.is_ascii_alphabetic() => format!("[{}{}]", c.to_ascii_lowercase(), c.to_ascii_uppercase()),
        _ => escape_pattern(&c.to_string()),
    };
    text.chars().map(one).collect()
}
