//! Every fact path that the source knows.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::Value;

use crate::inventory::Source;
use crate::pql::{self, Entity, Expr, Path, Query, Segment};
use crate::problem::Result;

/// A fact with more paths than this, such as the interfaces of a container host, is fetched only for who looks into it.
const HUGE_FACT: usize = 2_000;

#[derive(Debug)]
pub struct FactPath {
    /// As PQL writes it: `facts.os.name` or `trusted.certname`.
    pub text: Box<str>,
    /// `string`, `number`, `boolean`, `null`, `map`, `list`, or `mixed` where nodes differ.
    pub kind: &'static str,
    /// In lower case and without `facts.`, for matching.
    key: Box<str>,
}

/// Shallow paths first. Those that PQL cannot write are left out.
#[derive(Debug, Default)]
pub struct FactPaths {
    paths: Vec<FactPath>,
    /// The keys of the facts whose insides are not listed.
    unlisted: Vec<String>,
}

impl FactPaths {
    /// All but the insides of huge facts, so that it comes at once on any fleet.
    pub async fn usual(source: &dyn Source) -> Result<Self> {
        #[derive(Deserialize)]
        struct Size {
            name: String,
            count: usize,
        }
        let sizes: Vec<Size> = source.rows(&pql::parse("fact_paths[name, count()] { group by name }")?).await?;
        Self::load(source, sizes.into_iter().filter(|size| size.count > HUGE_FACT).map(|size| size.name).collect())
            .await
    }

    pub async fn all(source: &dyn Source) -> Result<Self> {
        Self::load(source, Vec::new()).await
    }

    async fn load(source: &dyn Source, unlisted: Vec<String>) -> Result<Self> {
        #[derive(Deserialize)]
        struct Row {
            path: Vec<Value>,
            r#type: String,
        }
        let mut found = Found::default();
        let listed = (!unlisted.is_empty()).then(|| !Expr::one_of("name", &unlisted));
        let query = Query::of(Entity::FactPaths).select(["path", "type"]).and(listed);
        source.each(&query, |row: Row| found.add(Path::from_json(&row.path), &row.r#type)).await?;
        let unlisted: Vec<Path> = unlisted.iter().map(|name| Path::keys([name])).collect();
        unlisted.iter().for_each(|fact| found.add(fact.clone(), "map"));
        Ok(Self { unlisted: unlisted.iter().map(|fact| fact.to_string().to_lowercase()).collect(), ..found.finish() })
    }

    /// Whether the text goes into a fact that only [`all`](Self::all) lists.
    pub fn lacks(&self, typed: &str) -> bool {
        let typed = without_root(typed).to_lowercase();
        self.unlisted.iter().any(|fact| typed.strip_prefix(fact).is_some_and(|rest| rest.starts_with(['.', ' ', '['])))
    }

    /// From leaves and PuppetDB's names for their types.
    pub fn of<'a>(leaves: impl IntoIterator<Item = (Path, &'a str)>) -> Self {
        let mut found = Found::default();
        leaves.into_iter().for_each(|(path, kind)| found.add(path, kind));
        found.finish()
    }

    pub fn matching(&self, typed: &str, most: usize) -> Vec<&FactPath> {
        let typed = if "facts".starts_with(typed) && typed.len() > 3 { "" } else { without_root(typed) };
        super::best(&self.paths, |path| &path.key, typed, most)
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
            kind = if matches!(path.segments.pop(), Some(Segment::Index(_))) { "list" } else { "map" };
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
        let path =
            |(_, text, kind): (_, Box<str>, _)| FactPath { key: without_root(&text).to_lowercase().into(), text, kind };
        FactPaths { paths: paths.into_iter().map(path).collect(), unlisted: Vec::new() }
    }
}
