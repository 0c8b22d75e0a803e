//! Resources that change on most runs, which means that something undoes them or that they never converge.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use serde::Deserialize;

use crate::pql::Expr;
use crate::problem::Result;
use crate::source::queries::{ManifestLocation, ScopedSource, TimeRange, reference};

/// Two changes in a row are an ordinary day.
const FEWEST_CHANGES: usize = 3;

#[derive(Clone, Debug)]
pub struct Flapping {
    pub resource: String,
    pub place: ManifestLocation,
    pub nodes: BTreeMap<String, FlappingResource>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FlappingResource {
    pub changes: usize,
    pub runs: usize,
}

impl Flapping {
    /// Over all its nodes.
    pub fn total(&self) -> FlappingResource {
        let sum = |part: fn(&FlappingResource) -> usize| self.nodes.values().map(part).sum::<usize>();
        FlappingResource { changes: sum(|node| node.changes), runs: sum(|node| node.runs) }
    }
}

#[derive(Deserialize)]
struct Changes {
    certname: String,
    resource_type: String,
    resource_title: String,
    file: Option<String>,
    line: Option<i64>,
    count: usize,
}

#[derive(Deserialize)]
struct Runs {
    certname: String,
    count: usize,
}

/// Most widespread first. Noop runs change nothing, so they are not counted.
pub async fn flapping(scoped: &ScopedSource, range: TimeRange) -> Result<Vec<Flapping>> {
    // A run has one event for each property, so grouping by it counts runs.
    const KEYS: &str = "certname, resource_type, resource_title, property, file, line";
    let changes = format!(r#"events[{KEYS}, count()] {{ status = "success" group by {KEYS} }}"#);
    let runs = "reports[certname, count()] { noop = false group by certname }";
    // Only an event's own time spares the server the other days' partitions.
    let in_range = [range.test("run_end_time"), range.with_whole_runs().test("timestamp")];
    let (changes, runs) = tokio::try_join!(
        scoped.rows::<Changes>(&changes, Expr::all(in_range.into_iter().flatten())),
        scoped.rows(runs, range.test("end_time"))
    )?;
    let runs: HashMap<String, usize> = runs.into_iter().map(|row: Runs| (row.certname, row.count)).collect();

    let mut by_resource: BTreeMap<String, Flapping> = BTreeMap::new();
    for row in changes {
        let runs = runs.get(&row.certname).copied().unwrap_or(0).max(row.count);
        if row.count >= FEWEST_CHANGES && row.count * 2 > runs {
            let resource = reference(&row.resource_type, &row.resource_title);
            let place = ManifestLocation { file: row.file, line: row.line };
            let found = by_resource.entry(resource.clone()).or_insert(Flapping { resource, place, nodes: [].into() });
            let node = found.nodes.entry(row.certname).or_default();
            *node = FlappingResource { changes: node.changes.max(row.count), runs };
        }
    }
    let mut found: Vec<Flapping> = by_resource.into_values().collect();
    found.sort_by_key(|flapping| Reverse(flapping.nodes.len()));
    Ok(found)
}
