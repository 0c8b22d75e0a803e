//! The node list with all its columns. The nodes come first; event counts, facts and flags fill in afterwards.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use futures::future::try_join_all;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::roster;
use crate::model::{DisabledNodes, EventStatus, Node, Status};
use crate::pql::{self, Entity, Expr, Field, Path, PathSegment};
use crate::problem::Result;
use crate::source::queries::{ScopedSource, in_any_state, is_projectable, is_worth_naming, latest, name_lists};
use crate::text::natural_order;
use crate::triage::{ErrorLogs, Flag, SurveyedNodes};

/// PostgreSQL unpacks a node's facts again for each column, on one core, so many columns come sooner in several queries.
const FACTS_PER_QUERY: usize = 3;
const MOST_FACT_QUERIES: usize = 4;

/// Of the latest report.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct EventCounts {
    pub failed: usize,
    pub changed: usize,
    pub noop: usize,
}

/// Nodes share equal values, since most facts have few.
type FactValues = Arc<[Arc<Value>]>;
type FactsByNode = HashMap<String, FactValues>;

/// One row of the list.
#[derive(Clone)]
pub struct NodeRow {
    pub node: Arc<Node>,
    pub status: Status,
    pub flags: Vec<Flag>,
    /// `None` until they are loaded, and for a node with no report.
    pub events: Option<EventCounts>,
    /// One for each of the listing's paths, once they are loaded.
    pub facts: Option<FactValues>,
}

impl NodeRow {
    /// Null for a fact that is missing or not loaded.
    pub fn fact(&self, index: usize) -> &Value {
        self.facts.as_ref().and_then(|facts| facts.get(index)).map_or(&Value::Null, Arc::as_ref)
    }

    pub fn flag_words(&self) -> impl Iterator<Item = &'static str> {
        (!self.node.is_active()).then_some("inactive").into_iter().chain(self.flags.iter().map(Into::into))
    }
}

/// Cloning is cheap enough to refresh a copy, so that a failed refresh leaves the original whole.
#[derive(Clone)]
pub struct NodeListing {
    scoped: ScopedSource,
    /// A test that lets inactive nodes in.
    state: Option<Expr>,
    nodes: Vec<Arc<Node>>,
    /// The nodes as they were before the latest load.
    earlier: Vec<Arc<Node>>,
    paths: Vec<Path>,
    /// By report hash, so that counts never show beside another report's status.
    events: Option<Arc<HashMap<String, EventCounts>>>,
    facts: Option<Arc<FactsByNode>>,
    logs: Option<ErrorLogs>,
    disabled: Arc<DisabledNodes>,
}

impl NodeListing {
    pub fn new(scoped: ScopedSource, paths: Vec<Path>, with_inactive: bool) -> Self {
        Self {
            state: (with_inactive || scoped.scope.mentions_node_state()).then(in_any_state),
            scoped,
            nodes: Vec::new(),
            earlier: Vec::new(),
            paths,
            events: None,
            facts: None,
            logs: None,
            disabled: Arc::default(),
        }
    }

    /// Gives it rows to show until its own have come, and spares it reading those nodes' logs again.
    #[must_use]
    pub fn starting_from(mut self, surveyed: Option<SurveyedNodes>) -> Self {
        if let Some(SurveyedNodes { scope, nodes, logs }) = surveyed
            && scope == self.scoped.scope
            && self.state.is_none()
        {
            self.nodes = nodes;
            self.nodes.sort_by(|a, b| natural_order(&a.certname, &b.certname));
            self.logs = Some(logs);
        }
        self
    }

    pub fn set_paths(&mut self, paths: Vec<Path>) {
        if self.paths != paths {
            self.paths = paths;
            self.facts = None;
        }
    }

    /// `progress` sees the rows of the first load as they arrive.
    pub async fn load_nodes(&mut self, mut progress: Option<&mut (dyn FnMut(Vec<NodeRow>) + Send)>) -> Result<()> {
        let grown = |nodes: &[Arc<Node>]| progress.iter_mut().for_each(|progress| progress(self.members_of(nodes)));
        let nodes = roster::fetch(&self.scoped, self.state.clone(), !self.paths.is_empty(), grown).await?;
        self.disabled = self.scoped.disabled_nodes().await;
        self.earlier = std::mem::replace(&mut self.nodes, nodes);
        Ok(())
    }

    /// The nodes that are new to the list, or differ in this part from before the latest load.
    fn changed_in<T: PartialEq>(&self, part: impl Fn(&Node) -> &T) -> Vec<&Node> {
        let earlier: HashMap<&String, &T> = self.earlier.iter().map(|node| (&node.certname, part(node))).collect();
        self.nodes.iter().map(Arc::as_ref).filter(|node| earlier.get(&node.certname) != Some(&part(node))).collect()
    }

    /// Queries for the rows whose `field` has one of these values. For too many, `whole` narrowed to the scope.
    fn queries(
        &self,
        query: &pql::Query,
        field: &'static str,
        values: Vec<&String>,
        whole: Option<Expr>,
    ) -> Vec<pql::Query> {
        if !is_worth_naming(values.len(), self.nodes.len()) {
            return vec![self.scoped.scope.narrow(query.clone().and(whole).and(self.state.clone()))];
        }
        name_lists(field, values).into_iter().map(|named| query.clone().and(named).and(in_any_state())).collect()
    }

    pub async fn load_events(&mut self) -> Result<()> {
        #[derive(Deserialize)]
        struct Group {
            report: String,
            status: EventStatus,
            count: usize,
        }
        let outdated = match self.events {
            Some(_) => self.changed_in(|node| &node.latest_report_hash),
            None => self.nodes.iter().map(Arc::as_ref).collect(),
        };
        let hashes = outdated.into_iter().flat_map(|node| &node.latest_report_hash).collect();
        let query = pql::parse("events[report, status, count()] { group by report, status }")?;
        let mut groups: Vec<Group> = Vec::new();
        for query in self.queries(&query, "report", hashes, Some(latest())) {
            groups.extend(self.scoped.source.rows(&query).await?);
        }
        let current = self.latest_hashes();
        let mut events = self.events.as_deref().cloned().unwrap_or_default();
        events.retain(|hash, _| current.contains(hash.as_str()));
        for Group { report, status, count } in groups {
            let counts = events.entry(report).or_default();
            match status {
                EventStatus::Failure => counts.failed = count,
                EventStatus::Success => counts.changed = count,
                EventStatus::Noop => counts.noop = count,
                _ => {}
            }
        }
        self.events = Some(Arc::new(events));
        Ok(())
    }

    pub async fn load_facts(&mut self) -> Result<()> {
        if self.paths.is_empty() {
            return Ok(());
        }
        let outdated = match self.facts {
            Some(_) => self.changed_in(|node| &node.facts_timestamp),
            None => self.nodes.iter().map(Arc::as_ref).collect(),
        };
        let names: Vec<&String> = outdated.into_iter().map(|node| &node.certname).collect();
        let facts = Mutex::new(self.facts.as_deref().cloned().unwrap_or_default());
        let share = self.paths.len().div_ceil(MOST_FACT_QUERIES).max(FACTS_PER_QUERY);
        let starts = (0..self.paths.len()).step_by(share);
        let parts = starts.map(|start| start..self.paths.len().min(start + share));
        try_join_all(parts.map(|columns| self.load_columns(columns, &names, &facts))).await?;
        self.facts = Some(Arc::new(facts.into_inner().unwrap_or_else(PoisonError::into_inner)));
        Ok(())
    }

    async fn load_columns(&self, range: Range<usize>, names: &[&String], facts: &Mutex<FactsByNode>) -> Result<()> {
        let (fields, rests): (Vec<Field>, Vec<Path>) = self.paths[range.clone()].iter().map(projectable_part).unzip();
        let keys: Vec<String> = fields.iter().map(|field| pql::SelectedColumn::from(field.clone()).key()).collect();
        let distinct = fields.iter().enumerate().filter(|(index, field)| !fields[..*index].contains(field));
        let columns = std::iter::once("certname".into()).chain(distinct.map(|(_, field)| field.clone()));
        let query = pql::Query::of(Entity::Inventory).select(columns.collect::<Vec<Field>>());
        let mut distinct = HashSet::<Arc<Value>>::new();
        let mut share = |value: &Value| {
            let shared = distinct.get(value).cloned().unwrap_or_else(|| Arc::new(value.clone()));
            distinct.insert(shared.clone());
            shared
        };
        let blank: FactValues = vec![Arc::default(); self.paths.len()].into();
        let mut take = |row: Value| {
            let cells = keys.iter().zip(&rests).map(|(key, rest)| share(rest.find(&row[key]).unwrap_or(&Value::Null)));
            let mut facts = facts.lock().unwrap_or_else(PoisonError::into_inner);
            let node = facts.entry(row["certname"].as_str().unwrap_or_default().to_owned());
            let values = Arc::make_mut(node.or_insert_with(|| blank.clone()));
            for (value, cell) in values[range.clone()].iter_mut().zip(cells) {
                *value = cell;
            }
        };
        for query in self.queries(&query, "certname", names.to_vec(), None) {
            self.scoped.source.each(&query, &mut take).await?;
        }
        Ok(())
    }

    /// Reads the logs for errors that did not fail a run. Every other flag needs only the nodes.
    pub async fn scan_logs(&mut self) -> Result<()> {
        let logs = self.logs.take().unwrap_or_default();
        self.logs = Some(logs.refreshed(&self.scoped, &self.nodes).await?);
        Ok(())
    }

    fn latest_hashes(&self) -> HashSet<&str> {
        self.nodes.iter().filter_map(|node| node.latest_report_hash.as_deref()).collect()
    }

    pub fn members(&self) -> Vec<NodeRow> {
        self.members_of(&self.nodes)
    }

    fn members_of(&self, nodes: &[Arc<Node>]) -> Vec<NodeRow> {
        let now = self.scoped.source.now();
        let unreported_after = now.duration_since(self.scoped.cutoff());
        let member = |node: &Arc<Node>| {
            let status = node.status(now, unreported_after);
            let events = self.events.as_ref().zip(node.latest_report_hash.as_ref());
            let logs = self.logs.as_ref().zip(node.latest_report_hash.as_ref());
            let has_errors = logs.is_some_and(|(logs, hash)| logs.has_error(hash));
            NodeRow {
                node: node.clone(),
                status,
                flags: Flag::of(node, status, has_errors, &self.disabled),
                events: events.map(|(events, hash)| events.get(hash).copied().unwrap_or_default()),
                facts: self.facts.as_ref().and_then(|facts| facts.get(&node.certname).cloned()),
            }
        };
        nodes.iter().map(member).collect()
    }
}

/// The longest start of a fact's path that PuppetDB can project, and the rest, which is looked up here.
fn projectable_part(path: &Path) -> (Field, Path) {
    let part = |segments: &[PathSegment]| Path { segments: segments.to_vec() };
    let length =
        (1..=path.segments.len()).rfind(|&length| is_projectable(&part(&path.segments[..length]))).unwrap_or(0);
    (Field::fact(part(&path.segments[..length])), part(&path.segments[length..]))
}
