//! One node's catalog, and where two differ.

use std::collections::{BTreeMap, HashSet};

use serde::Deserialize;
use serde_json::Value;

use super::{Difference, Resource, ScopedSource, reference};
use crate::pql::Expr;
use crate::problem::{Problem, Result};

#[derive(Clone, Debug)]
pub struct Catalog {
    pub resources: Vec<Resource>,
    pub edges: Vec<Edge>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(from = "EdgeRow")]
pub struct Edge {
    pub source: String,
    pub relationship: String,
    pub target: String,
}

#[derive(Deserialize)]
struct EdgeRow {
    source_type: String,
    source_title: String,
    relationship: String,
    target_type: String,
    target_title: String,
}

impl From<EdgeRow> for Edge {
    fn from(row: EdgeRow) -> Self {
        Self {
            source: reference(&row.source_type, &row.source_title),
            relationship: row.relationship,
            target: reference(&row.target_type, &row.target_title),
        }
    }
}

impl Catalog {
    /// The scope does not apply to a node that is asked for by name.
    pub async fn of(scoped: &ScopedSource, certname: &str) -> Result<Self> {
        let scoped = scoped.unscoped();
        let node = Expr::equals("certname", certname);
        let (resources, mut edges) =
            tokio::try_join!(Resource::list(&scoped, node.clone()), scoped.rows("edges {}", node))?;
        if resources.is_empty() {
            return Err(Problem::failed(format!("there is no catalog for {certname}"))
                .next("A node sends its catalog only if catalog storage is on: see storeconfigs in puppet.conf."));
        }
        edges.sort();
        Ok(Self { resources, edges })
    }

    /// Resources that only one has, then the parameters and edges that differ among the rest.
    pub fn compare(&self, other: &Self) -> Vec<Difference> {
        let names = |catalog: &Self| catalog.resources.iter().map(Resource::reference).collect::<HashSet<_>>();
        let shared = &names(self) & &names(other);
        Difference::between(self.statements(&shared), other.statements(&shared))
    }

    fn statements(&self, shared: &HashSet<String>) -> BTreeMap<String, Value> {
        let mut said = BTreeMap::new();
        for resource in &self.resources {
            let name = resource.reference();
            let parameters = resource.each_parameter().map(|(key, value)| (key.clone(), value.clone()));
            if shared.contains(&name) {
                said.extend(parameters.map(|(key, value)| (format!("{name} {key}"), value)));
                said.insert(format!("{name} (exported)"), resource.exported.into());
            } else {
                said.insert(name, parameters.collect());
            }
        }
        let edges = self.edges.iter().filter(|edge| shared.contains(&edge.source) && shared.contains(&edge.target));
        said.extend(edges.map(|edge| (format!("{} {} {}", edge.source, edge.relationship, edge.target), true.into())));
        said
    }
}
