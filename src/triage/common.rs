//! What the nodes of a cause have in common against the rest.
//!
//! Every fact of every node is too much to fetch. The whole facts of a sample nominate a few paths, and those are then
//! counted exactly.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::contrast::{AttributeValues, Contrast, Population};
use super::{Cause, Fingerprint};
use crate::model::value_text;
use crate::pql::{Field, Path, PathSegment};
use crate::problem::Result;
use crate::source::queries::{ScopedSource, is_projectable, leaves, name_lists};

/// Smaller causes are compared only on the paths that these nominate.
const NOMINATING_CAUSES: usize = 8;
const SAMPLE_PER_CAUSE: usize = 20;
const SAMPLE_OF_THE_REST: usize = 60;
/// Each costs the server a pass over every node's facts.
const MOST_NOMINATED_PATHS: usize = 6;
const MOST_TRAITS: usize = 3;
const DEEPEST_PATH: usize = 4;
/// A fact with more values, such as a container host's mounts, is that node's own, and would cost a kilobyte for each.
const MOST_VALUES_IN_A_FACT: usize = 5_000;
/// Facts that repeat the role, or that nodes share only by accident.
const UNTELLING: [&str; 8] = ["role", "trusted", "ssh", "path", "load_averages", "system_uptime", "identity", "uptime"];

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct CommonAttribute {
    /// A fact's path, `role`, `os`, `environment` or `code version`.
    pub name: String,
    pub value: Value,
    /// Of the cause's nodes.
    pub percent: usize,
    pub percent_of_rest: usize,
}

impl fmt::Display for CommonAttribute {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} {}%", self.name, value_text(&self.value), self.percent)
    }
}

/// The rest are the other nodes of the scope that have reported, or of the fleet if the scope has few others.
pub async fn in_common(scoped: &ScopedSource, causes: &[Cause]) -> Result<HashMap<Fingerprint, Vec<CommonAttribute>>> {
    let largest = causes.iter().map(|cause| cause.nodes.len()).max().unwrap_or(0);
    if largest < 2 {
        return Ok(causes.iter().map(|cause| (cause.shape.clone(), Vec::new())).collect());
    }
    let troubled: HashSet<&str> = causes.iter().flat_map(Cause::names).collect();
    let (mut scoped, mut runs) = (scoped.clone(), latest_runs(scoped).await?);
    if runs.len() < troubled.len() + troubled.len() / 4 && !scoped.scope.is_everything() {
        scoped = scoped.unscoped();
        runs = latest_runs(&scoped).await?;
    }
    let nodes: Population = Arc::new(runs.iter().map(|run| run.certname.clone()).collect());
    let mut roles = AttributeValues::new(&nodes);
    let mut versions = AttributeValues::new(&nodes);
    let mut environments = AttributeValues::new(&nodes);
    for run in runs {
        versions.set(&run.certname, run.configuration_version.into());
        environments.set(&run.certname, run.environment.into());
    }
    let population: Vec<&str> = nodes.iter().map(String::as_str).collect();
    let paths = nominate(&scoped, causes, &population).await?;
    let (known_roles, facts) = tokio::try_join!(scoped.roles(None), fact_properties(&scoped, &nodes, &paths))?;
    for (name, role) in known_roles {
        roles.set(&name, role.into());
    }
    let standard = [("role", roles), ("code version", versions), ("environment", environments)];
    let properties: Vec<_> = standard.into_iter().map(|(name, values)| (name.into(), values)).chain(facts).collect();
    Ok(causes.iter().map(|cause| (cause.shape.clone(), traits(cause, &population, &properties))).collect())
}

/// The operating system, without and with its release, and then each of `paths`.
async fn fact_properties(
    scoped: &ScopedSource,
    nodes: &Population,
    paths: &[Path],
) -> Result<Vec<(String, AttributeValues)>> {
    let os = [Path::keys(["os", "name"]), Path::keys(["os", "release", "major"])];
    let fields: Vec<Field> = os.iter().chain(paths).map(|path| Field::fact(path.clone())).collect();
    let names = ["os".into(), "os".into()].into_iter().chain(paths.iter().map(Path::to_string));
    let mut properties: Vec<(String, AttributeValues)> =
        names.map(|name| (name, AttributeValues::new(nodes))).collect();
    let take = |certname: String, mut facts: Vec<Value>| {
        facts[1] = facts[0].as_str().map(|name| format!("{name} {}", value_text(&facts[1]))).into();
        for ((_, values), fact) in properties.iter_mut().zip(facts) {
            values.set(&certname, fact);
        }
    };
    scoped.inventory(&fields, None, take).await?;
    Ok(properties)
}

#[derive(Deserialize)]
struct LatestRun {
    certname: String,
    configuration_version: Option<String>,
    environment: Option<String>,
}

async fn latest_runs(scoped: &ScopedSource) -> Result<Vec<LatestRun>> {
    scoped.rows("reports[certname, configuration_version, environment] { latest_report? = true }", None).await
}

fn traits(cause: &Cause, population: &[&str], properties: &[(String, AttributeValues)]) -> Vec<CommonAttribute> {
    let inside: Vec<&str> = cause.names().collect();
    let rest: Vec<&str> = population.iter().copied().filter(|name| inside.binary_search(name).is_err()).collect();
    let mut found: Vec<(Contrast, &String)> = properties
        .iter()
        .filter_map(|(name, values)| Some((Contrast::of(values, &inside, &rest).filter(Contrast::is_telling)?, name)))
        .collect();
    found.sort_by(|(a, _), (b, _)| b.gap().total_cmp(&a.gap()));
    let mut said = HashSet::new();
    let mut named = HashSet::new();
    found.retain(|(contrast, name)| said.insert(contrast.counts()) && named.insert(*name));
    let percent = |share: f64| (share * 100.0).round() as usize;
    let described = found.into_iter().take(MOST_TRAITS).map(|(contrast, name)| CommonAttribute {
        name: name.clone(),
        percent: percent(contrast.inside.ratio()),
        percent_of_rest: percent(contrast.rest.ratio()),
        value: contrast.value.clone(),
    });
    described.collect()
}

/// The fact paths that best set the causes apart in a sample.
async fn nominate(scoped: &ScopedSource, causes: &[Cause], population: &[&str]) -> Result<Vec<Path>> {
    let samples: Vec<Vec<&str>> =
        causes.iter().take(NOMINATING_CAUSES).map(|cause| sample(cause.names(), SAMPLE_PER_CAUSE)).collect();
    let others = sample(population.iter().copied(), SAMPLE_OF_THE_REST);
    let facts = sampled_facts(scoped, samples.iter().flatten().chain(&others).copied().collect()).await?;
    let ranking = |(cause, inside): (&Cause, &Vec<&str>)| {
        let rest: Vec<&str> = others.iter().copied().filter(|name| !cause.names().any(|own| own == *name)).collect();
        let contrasts = facts.iter().filter_map(|(path, values)| Some((Contrast::of(values, inside, &rest)?, path)));
        let mut ranked: Vec<_> = contrasts.collect();
        let simplicity = |path: &Path| (path.segments.len(), path.clone());
        ranked.sort_by(|(a, x), (b, y)| b.gap().total_cmp(&a.gap()).then_with(|| simplicity(x).cmp(&simplicity(y))));
        let mut said = HashSet::new();
        let mut roots = HashSet::new();
        ranked.retain(|(contrast, path)| said.insert(contrast.counts()) && roots.insert(path.segments[0].clone()));
        ranked.into_iter().map(|(_, path)| path).collect::<Vec<_>>()
    };
    let rankings: Vec<Vec<&Path>> = causes.iter().zip(&samples).map(ranking).collect();
    let in_turn = (0..MOST_TRAITS).flat_map(|rank| rankings.iter().filter_map(move |paths| paths.get(rank).copied()));
    Ok(in_turn.collect::<IndexSet<_>>().into_iter().take(MOST_NOMINATED_PATHS).cloned().collect())
}

/// The same choice each time, but not the first names, which would all be of one role.
fn sample<'a>(names: impl Iterator<Item = &'a str>, size: usize) -> Vec<&'a str> {
    let mut names: Vec<&str> = names.collect();
    names.sort_by_cached_key(|name| BuildHasherDefault::<DefaultHasher>::default().hash_one(name));
    names.truncate(size);
    names
}

async fn sampled_facts(scoped: &ScopedSource, names: IndexSet<&str>) -> Result<HashMap<Path, AttributeValues>> {
    #[derive(Deserialize)]
    struct Row {
        certname: String,
        facts: Map<String, Value>,
    }
    let is_candidate = |path: &Path| {
        path.segments.len() <= DEEPEST_PATH
            && !matches!(path.segments.first(), Some(PathSegment::Key(root)) if UNTELLING.contains(&root.as_str()))
            && is_projectable(path)
    };
    let sample: Population = Arc::new(names.iter().map(|&name| name.to_owned()).collect());
    let mut facts: HashMap<Path, AttributeValues> = HashMap::new();
    for named in name_lists("certname", names) {
        let take = |row: Row| {
            for (path, value) in
                leaves(&without_huge_facts(row.facts)).into_iter().filter(|(path, _)| is_candidate(path))
            {
                facts.entry(path).or_insert_with(|| AttributeValues::new(&sample)).set(&row.certname, value.clone());
            }
        };
        scoped.source.each(&scoped.unscoped().query("inventory[certname, facts] {}", named)?, take).await?;
    }
    Ok(facts)
}

fn without_huge_facts(mut facts: Map<String, Value>) -> Value {
    fn count(value: &Value) -> usize {
        value.as_object().map_or(1, |entries| entries.values().map(count).sum())
    }
    facts.retain(|_, value| count(value) <= MOST_VALUES_IN_A_FACT);
    Value::Object(facts)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_huge_fact_is_not_sampled_but_a_package_list_is() {
        let table = |rows: usize| Value::from_iter((0..rows).map(|row| (row.to_string(), json!({"a": 1, "b": 2}))));
        let facts = Map::from_iter([("mountpoints".into(), table(2_501)), ("packages".into(), table(2_500))]);
        assert_eq!(without_huge_facts(facts), json!({"packages": table(2_500)}));
    }
}
