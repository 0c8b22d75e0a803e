//! Every fact path that the source knows.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::Value;

use crate::pql::{self, Entity, Expr, Path, PathSegment, Query};
use crate::problem::Result;
use crate::source::Source;

/// A fact with more paths than this, such as the interfaces of a container host, is fetched only for who looks into it.
const HUGE_FACT: usize = 2_000;
/// Of all the huge facts together. One that is left out can still be typed.
const MOST_INSIDE_HUGE_FACTS: u64 = 100_000;

#[derive(Debug)]
pub struct SuggestedPath {
    /// As PQL writes it: `facts.os.name` or `trusted.certname`.
    pub text: Box<str>,
    /// `string`, `number`, `boolean`, `null`, `map`, `list`, or `mixed` where nodes differ.
    pub kind: &'static str,
    /// Only where it differs from the text, which it seldom does.
    lower_case: Option<Box<str>>,
}

impl SuggestedPath {
    fn key(&self) -> &str {
        without_root(self.lower_case.as_deref().unwrap_or(&self.text))
    }
}

/// Shallow paths first. Those that PQL cannot write are left out.
#[derive(Debug, Default)]
pub struct FactPaths {
    paths: Vec<SuggestedPath>,
    /// The keys of the facts whose insides are not listed.
    unlisted: Vec<String>,
}

impl FactPaths {
    /// All but the insides of huge facts, so that it comes at once on any fleet.
    pub async fn usual(source: &dyn Source) -> Result<Self> {
        let (mut found, huge) = Found::outside_huge_facts(source).await?;
        let huge: Vec<Path> = huge.iter().map(|name| Path::keys([name])).collect();
        for fact in huge.iter() {
            found.add(fact.clone(), "map");
        }
        Ok(Self { unlisted: huge.iter().map(|fact| fact.to_string().to_lowercase()).collect(), ..found.finish() })
    }

    pub async fn all(source: &dyn Source) -> Result<Self> {
        let (mut found, huge) = Found::outside_huge_facts(source).await?;
        found.fetch(source, Some(Expr::one_of("name", &huge)), Some(MOST_INSIDE_HUGE_FACTS)).await?;
        Ok(found.finish())
    }

    /// Whether the text goes into a fact that only [`all`](Self::all) lists.
    pub fn lacks(&self, typed: &str) -> bool {
        let typed = without_root(typed).to_lowercase();
        self.unlisted.iter().any(|fact| typed.strip_prefix(fact).is_some_and(|rest| rest.starts_with(['.', ' ', '['])))
    }

    pub fn matching(&self, typed: &str, most: usize) -> Vec<&SuggestedPath> {
        let typed = if "facts".starts_with(typed) && typed.len() > 3 { "" } else { without_root(typed) };
        super::best(&self.paths, |path| path.key(), typed, most)
    }

    pub fn kind_of(&self, text: &str) -> Option<&'static str> {
        self.paths.iter().find(|path| &*path.text == text).map(|path| path.kind)
    }
}

fn without_root(text: &str) -> &str {
    text.strip_prefix("facts.").unwrap_or(text)
}

/// Each path's depth and kind, by its text.
#[derive(Default)]
struct Found(HashMap<Box<str>, (usize, &'static str)>);

impl Found {
    /// With the names of those facts.
    async fn outside_huge_facts(source: &dyn Source) -> Result<(Self, Vec<String>)> {
        #[derive(Deserialize)]
        struct Size {
            name: String,
            count: usize,
        }
        let sizes: Vec<Size> = source.rows(&pql::parse("fact_paths[name, count()] { group by name }")?).await?;
        let huge: Vec<String> = sizes.into_iter().filter(|size| size.count > HUGE_FACT).map(|size| size.name).collect();
        let mut found = Self::default();
        found.fetch(source, (!huge.is_empty()).then(|| !Expr::one_of("name", &huge)), None).await?;
        Ok((found, huge))
    }

    async fn fetch(&mut self, source: &dyn Source, filter: Option<Expr>, limit: Option<u64>) -> Result<()> {
        #[derive(Deserialize)]
        struct Row {
            path: Vec<Value>,
            r#type: String,
        }
        let query = Query { limit, ..Query::of(Entity::FactPaths).select(["path", "type"]).and(filter) };
        source.each(&query, |row: Row| self.add(Path::from_json(&row.path), &row.r#type)).await
    }

    /// PuppetDB lists only leaves, so this adds the maps and lists above one too.
    fn add(&mut self, mut path: Path, leaf_type: &str) {
        let mut kind = match leaf_type {
            "string" => "string",
            "integer" | "float" => "number",
            "boolean" => "boolean",
            "null" => "null",
            _ => "map",
        };
        while !path.segments.is_empty() {
            if path.is_writable() && self.was_known(&path, kind) {
                return;
            }
            kind = if matches!(path.segments.pop(), Some(PathSegment::Index(_))) { "list" } else { "map" };
        }
    }

    fn was_known(&mut self, path: &Path, kind: &'static str) -> bool {
        let text = path.to_string();
        let text = if text.starts_with("trusted.") { text } else { format!("facts.{text}") };
        let mut was_known = true;
        let (_, known) = self.0.entry(text.into()).or_insert_with(|| {
            was_known = false;
            (path.segments.len(), kind)
        });
        if *known != kind {
            *known = "mixed";
        }
        was_known
    }

    fn finish(self) -> FactPaths {
        let mut paths: Vec<_> = self.0.into_iter().map(|(text, (depth, kind))| (depth, text, kind)).collect();
        paths.sort_unstable();
        let path = |(_, text, kind): (_, Box<str>, _)| {
            let lower_case = text.contains(char::is_uppercase).then(|| text.to_lowercase().into());
            SuggestedPath { text, kind, lower_case }
        };
        FactPaths { paths: paths.into_iter().map(path).collect(), unlisted: Vec::new() }
    }
}
