//! Fact paths, how their values are spread, and where two nodes' facts differ.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::Value;

use super::{Difference, ScopedSource};
use crate::pql::{Entity, Expr, Field, LONGEST_COLUMN, Path, PathSegment, Query};
use crate::problem::{Problem, Result};
use crate::text::natural_order;

#[derive(Clone, Debug)]
pub struct FactPath {
    pub path: Path,
    /// The path as it is written.
    pub name: String,
    /// Several, if nodes disagree.
    pub types: String,
}

impl FactPath {
    /// In natural order. The server does not know which nodes have a path, so the scope narrows by its first key.
    pub async fn list(scoped: &ScopedSource) -> Result<Vec<Self>> {
        #[derive(Deserialize)]
        struct Row {
            path: Vec<Value>,
            r#type: String,
        }
        let query = Self::query(scoped).select(["path", "type"]);
        let mut types: HashMap<Path, BTreeSet<String>> = HashMap::new();
        let take = |row: Row| _ = types.entry(Path::from_json(&row.path)).or_default().insert(row.r#type);
        scoped.source.each(&query, take).await?;
        Ok(Self::in_order(types))
    }

    /// With no types, and without the paths inside them, of which one node's mounts can bring a hundred thousand.
    pub async fn top_level(scoped: &ScopedSource) -> Result<Vec<Self>> {
        #[derive(Deserialize)]
        struct Row {
            name: String,
        }
        // Not by `depth = 0`, for which PuppetDB 7 leaves out the structured facts.
        let query = Query { group_by: vec!["name".into()], ..Self::query(scoped).select(["name"]) };
        let rows: Vec<Row> = scoped.source.rows(&query).await?;
        Ok(Self::in_order(rows.into_iter().map(|row| (Path::keys([row.name]), BTreeSet::new()))))
    }

    fn query(scoped: &ScopedSource) -> Query {
        Query::of(Entity::FactPaths).and((!scoped.scope.is_everything()).then(|| Expr::InQuery {
            fields: vec!["name".into()],
            query: Box::new(scoped.scope.narrow(Query::of(Entity::Facts).select(["name"]))),
        }))
    }

    fn in_order(types: impl IntoIterator<Item = (Path, BTreeSet<String>)>) -> Vec<Self> {
        let described = |(path, types): (Path, BTreeSet<String>)| Self {
            name: path.to_string(),
            path,
            types: Vec::from_iter(types).join(", "),
        };
        let mut paths: Vec<Self> = types.into_iter().map(described).collect();
        paths.sort_unstable_by(|a, b| natural_order(&a.name, &b.name));
        paths
    }

    /// The nodes that have any of these paths.
    pub async fn nodes_with_any(scoped: &ScopedSource, paths: &[&Self]) -> Result<BTreeSet<String>> {
        let mut by_fact: BTreeMap<&String, Vec<Path>> = BTreeMap::new();
        for fact in paths {
            if let Some((PathSegment::Key(name), inner)) = fact.path.segments.split_first() {
                by_fact.entry(name).or_default().push(Path { segments: inner.into() });
            }
        }
        let all_nodes = scoped.count(Entity::Inventory, None).await?;
        let mut nodes = BTreeSet::new();
        for (name, inner_paths) in by_fact {
            // Most facts are on every node, so few of a long list are ever read.
            if nodes.len() == all_nodes {
                break;
            }
            let take = |row: WholeFact| {
                if inner_paths.iter().any(|inner| inner.find(&row.value).is_some()) {
                    nodes.insert(row.certname);
                }
            };
            scoped.source.each(&WholeFact::query(scoped, name)?, take).await?;
        }
        Ok(nodes)
    }
}

/// One node's value of a top-level fact.
#[derive(Deserialize)]
struct WholeFact {
    certname: String,
    value: Value,
}

impl WholeFact {
    fn query(scoped: &ScopedSource, name: &str) -> Result<Query> {
        scoped.query("facts[certname, name, value] {}", Expr::equals("name", name))
    }
}

/// One bar of a fact's distribution.
#[derive(Clone, Debug)]
pub struct FactValue {
    /// `None` for the nodes that have no value, or null: a projection cannot tell which.
    pub value: Option<Value>,
    pub nodes: Vec<String>,
}

impl FactValue {
    /// Commonest first, and the nodes without a value last.
    pub async fn distribution(scoped: &ScopedSource, path: &Path) -> Result<Vec<Self>> {
        let mut nodes: IndexMap<Value, Vec<String>> = IndexMap::new();
        for (certname, value) in fact_values(scoped, path).await? {
            nodes.entry(value).or_default().push(certname);
        }
        let mut bars = Vec::new();
        for (value, mut nodes) in nodes {
            nodes.sort_by(|a, b| natural_order(a, b));
            bars.push(Self { value: if value.is_null() { None } else { Some(value) }, nodes });
        }
        bars.sort_by_cached_key(|bar| bar.value.as_ref().map(Value::to_string));
        bars.sort_by_key(|bar| (bar.value.is_none(), Reverse(bar.nodes.len())));
        Ok(bars)
    }
}

/// Whether `inventory` can return the path as a column under its own name.
pub fn is_projectable(path: &Path) -> bool {
    let is_plain = |segment: &PathSegment| match segment {
        PathSegment::Key(key) => {
            !key.is_empty() && key.bytes().all(|b| b.is_ascii_alphanumeric() || b"_-".contains(&b))
        }
        _ => false,
    };
    path.segments.iter().all(is_plain) && "facts.".len() + path.to_string().len() <= LONGEST_COLUMN
}

/// Each node of the scope that has facts, with null where it lacks this one.
pub async fn fact_values(scoped: &ScopedSource, path: &Path) -> Result<Vec<(String, Value)>> {
    if is_projectable(path) {
        let mut nodes = Vec::new();
        let take = |certname, mut values: Vec<Value>| nodes.push((certname, values.swap_remove(0)));
        scoped.inventory(&[Field::fact(path.clone())], None, take).await?;
        return Ok(nodes);
    }
    // `fact_contents` would answer too, but takes seconds on a large fleet.
    let Some((PathSegment::Key(name), inner)) = path.segments.split_first() else {
        return Err(Problem::usage(format!("{path} does not start with a fact's name")));
    };
    let query = WholeFact::query(scoped, name)?;
    let mut found: HashMap<String, Value> = HashMap::new();
    let inner = Path { segments: inner.into() };
    let take = |row: WholeFact| {
        if let Some(value) = inner.find(&row.value) {
            found.insert(row.certname, value.clone());
        }
    };
    let (names, ()) = tokio::try_join!(scoped.names(Entity::Inventory, None), scoped.source.each(&query, take))?;
    let with_value = |name: String| found.remove_entry(&name).unwrap_or((name, Value::Null));
    Ok(names.into_iter().map(with_value).collect())
}

/// Every value that is not a map with entries. A list counts as one value.
pub fn leaves(facts: &Value) -> Vec<(Path, &Value)> {
    let mut found = Vec::new();
    let mut waiting = vec![(Path::default(), facts)];
    while let Some((path, value)) = waiting.pop() {
        match value {
            Value::Object(entries) if !entries.is_empty() => waiting.extend(entries.iter().map(|(key, inner)| {
                let segments = path.segments.iter().cloned().chain([PathSegment::Key(key.clone())]).collect();
                (Path { segments }, inner)
            })),
            _ if path.segments.is_empty() => {}
            _ => found.push((path, value)),
        }
    }
    found
}

/// The scope does not apply: either node may be outside it.
pub async fn compare_facts(scoped: &ScopedSource, left: &str, right: &str) -> Result<Vec<Difference>> {
    let scoped = scoped.unscoped();
    let (left, right) = tokio::try_join!(facts_of(&scoped, left), facts_of(&scoped, right))?;
    Ok(Difference::between(left, right))
}

async fn facts_of(scoped: &ScopedSource, certname: &str) -> Result<BTreeMap<String, Value>> {
    #[derive(Deserialize)]
    struct Row {
        facts: Value,
    }
    let rows: Vec<Row> = scoped.rows("inventory[facts] {}", Expr::equals("certname", certname)).await?;
    let row = rows.first().ok_or_else(|| {
        Problem::failed(format!("there are no facts for {certname}")).next("Pick an active node that has sent facts.")
    })?;
    Ok(leaves(&row.facts).into_iter().map(|(path, value)| (path.to_string(), value.clone())).collect())
}
