//! Resources, and the search for them across the fleet.

use std::cmp::Reverse;
use std::fmt;

use serde::Deserialize;
use serde_json::Value;

use super::{ScopedSource, patterns};
use crate::pql::{Expr, capitalised};
use crate::problem::{Problem, Result};
use crate::text::natural_order;

/// `File[/etc/motd]`
pub fn reference(kind: &str, title: &str) -> String {
    format!("{kind}[{title}]")
}

/// The type and title of `File[/etc/motd]` or `file['/etc/motd']`, spelt as catalogs spell them.
pub fn parse_reference(text: &str) -> Result<(String, String)> {
    let (kind, title) = split_reference(text.trim()).ok_or_else(|| {
        Problem::usage(format!("{text} does not name a resource"))
            .next("Give its type and title, quoted for the shell: 'File[/etc/motd]'.")
    })?;
    let is_class = kind == "Class" && title != "main";
    Ok((kind, if is_class { capitalised(title) } else { title.into() }))
}

fn split_reference(text: &str) -> Option<(String, &str)> {
    let (kind, title) = text.strip_suffix(']')?.split_once('[')?;
    is_type_name(kind.trim()).then(|| (capitalised(kind.trim()), unquoted(title.trim())))
}

/// A command that is an Exec's title may end in a quote without starting with one.
fn unquoted(title: &str) -> &str {
    ['\'', '"'].into_iter().find_map(|quote| title.strip_prefix(quote)?.strip_suffix(quote)).unwrap_or(title)
}

fn is_type_name(word: &str) -> bool {
    word.starts_with(char::is_alphabetic) && word.chars().all(|c| c.is_ascii_alphanumeric() || "_:".contains(c))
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
        if let Some(line) = self.line {
            write!(f, ":{line}")?;
        }
        Ok(())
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
    pub async fn list(scoped: &ScopedSource, test: Expr) -> Result<Vec<Self>> {
        let text = "resources[certname, type, title, exported, tags, parameters, file, line] {}";
        let mut resources: Vec<Self> = scoped.rows(text, test).await?;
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
pub struct ResourceSearch {
    typed: String,
    /// On `resources`.
    test: Expr,
}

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
        if text.is_empty() {
            return Err(Problem::usage("nothing to search for").next("Try Package, Package[nginx] or nginx."));
        }
        let in_title = patterns::contains("title", text);
        let test = match split_reference(text) {
            Some((kind, title)) => Expr::equals("type", kind).and(patterns::matches_whole("title", title)),
            None if is_type_name(text) => Expr::equals("type", capitalised(text)).or(in_title),
            None => in_title,
        };
        Ok(Self { typed: text.into(), test })
    }

    pub fn of_type(kind: &str) -> Self {
        Self { typed: kind.into(), test: Expr::equals("type", kind) }
    }

    pub fn typed(&self) -> &str {
        &self.typed
    }

    /// Most widespread first.
    pub async fn groups(&self, scoped: &ScopedSource) -> Result<Vec<ResourceGroup>> {
        let text = "resources[type, title, count()] { group by type, title }";
        let mut groups: Vec<ResourceGroup> = scoped.rows(text, self.test.clone()).await?;
        // `File`, spelt as Puppet spells the type, does not ask for `Class[Profile::Base]`.
        if groups.iter().any(|group| group.kind == self.typed) {
            groups.retain(|group| group.kind == self.typed);
        }
        groups.sort_by(|a, b| a.kind.cmp(&b.kind).then_with(|| natural_order(&a.title, &b.title)));
        groups.sort_by_key(|group| Reverse(group.nodes));
        Ok(groups)
    }
}

impl ResourceGroup {
    pub fn reference(&self) -> String {
        reference(&self.kind, &self.title)
    }

    /// As a test on `resources`.
    pub fn test(&self) -> Expr {
        Expr::equals("type", &self.kind).and(Expr::equals("title", &self.title))
    }
}

#[derive(Clone, Debug, Deserialize)]
pub struct ResourceType {
    #[serde(rename = "type")]
    pub name: String,
    /// In all the catalogs together.
    #[serde(rename = "count")]
    pub resources: usize,
}

impl ResourceType {
    /// Most used first.
    pub async fn list(scoped: &ScopedSource) -> Result<Vec<Self>> {
        let mut types: Vec<Self> = scoped.rows("resources[type, count()] { group by type }", None).await?;
        types.sort_by(|a, b| b.resources.cmp(&a.resources).then_with(|| a.name.cmp(&b.name)));
        Ok(types)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reference_is_read_as_catalogs_spell_it() {
        for (typed, spelt) in [
            (" file['/etc/motd'] ", "File[/etc/motd]"),
            ("class[profile::base]", "Class[Profile::Base]"),
            ("Exec[echo 'a[1]']", "Exec[echo 'a[1]']"),
        ] {
            let (kind, title) = parse_reference(typed).unwrap();
            assert_eq!(reference(&kind, &title), spelt);
        }
        assert!(parse_reference("/etc/motd").is_err());
    }
}
