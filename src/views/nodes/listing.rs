//! The node list with all its columns. The nodes come first; event counts, facts and flags fill in afterwards.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use futures::future::try_join_all;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::roster::NodeCache;
use crate::model::{EventStatus, Node, Status};
use crate::pql::{self, Entity, Expr, Field, Path, PathSegment};
use crate::problem::Result;
use crate::source::queries::{ScopedSource, is_projectable, latest};
use crate::triage::{Flag, scan_logs};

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
    roster: NodeCache,
    /// A test for the nodes whose events and facts are out of date; `None` for all.
    changed: Option<Expr>,
    paths: Vec<Path>,
    /// By report hash, so that counts never show beside another report's status.
    events: Option<Arc<HashMap<String, EventCounts>>>,
    facts: Option<Arc<FactsByNode>>,
    /// The nodes whose latest log holds an error.
    with_errors: Option<HashSet<Arc<str>>>,
}

impl NodeListing {
    pub fn new(scoped: ScopedSource, paths: Vec<Path>, with_inactive: bool) -> Self {
        Self {
            state: (with_inactive || scoped.scope.mentions_node_state()).then(|| Expr::equals("node_state", "any")),
            scoped,
            roster: NodeCache::default(),
            changed: None,
            paths,
            events: None,
            facts: None,
            with_errors: None,
        }
    }

    pub fn set_paths(&mut self, paths: Vec<Path>) {
        if self.paths != paths {
            self.paths = paths;
            self.facts = None;
        }
    }

    /// `progress` sees the rows of the first load as they arrive.
    pub async fn load_nodes(&mut self, mut progress: Option<&mut (dyn FnMut(Vec<NodeRow>) + Send)>) -> Result<()> {
        let mut roster = self.roster.clone();
        let grown = |nodes: &[Arc<Node>]| progress.iter_mut().for_each(|progress| progress(self.members_of(nodes)));
        let changed = roster.refresh(&self.scoped, self.state.clone(), grown).await?;
        self.roster = roster;
        self.changed = changed;
        Ok(())
    }

    pub async fn load_events(&mut self) -> Result<()> {
        #[derive(Deserialize)]
        struct Group {
            report: String,
            status: EventStatus,
            count: usize,
        }
        let known = self.events.as_ref().filter(|_| self.changed.is_some());
        let query = pql::parse("events[report, status, count()] { group by report, status }")?.and(latest());
        let groups: Vec<Group> = self.scoped.source.rows(&self.narrow(query, known.is_some())).await?;
        let current: HashSet<&String> = self.roster.nodes.iter().flat_map(|node| &node.latest_report_hash).collect();
        let mut events = known.map(|known| HashMap::clone(known)).unwrap_or_default();
        events.retain(|hash, _| current.contains(hash));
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
        let known = self.facts.as_ref().filter(|_| self.changed.is_some());
        let facts = Mutex::new(known.map(|known| HashMap::clone(known)).unwrap_or_default());
        let share = self.paths.len().div_ceil(MOST_FACT_QUERIES).max(FACTS_PER_QUERY);
        let starts = (0..self.paths.len()).step_by(share);
        let parts = starts.map(|start| start..self.paths.len().min(start + share));
        try_join_all(parts.map(|columns| self.load_columns(columns, known.is_some(), &facts))).await?;
        self.facts = Some(Arc::new(facts.into_inner().unwrap_or_else(PoisonError::into_inner)));
        Ok(())
    }

    async fn load_columns(&self, range: Range<usize>, only_changed: bool, facts: &Mutex<FactsByNode>) -> Result<()> {
        let (fields, rests): (Vec<Field>, Vec<Path>) = self.paths[range.clone()].iter().map(projectable_part).unzip();
        let keys: Vec<String> = fields.iter().map(|field| pql::SelectedColumn::from(field.clone()).key()).collect();
        let distinct = fields.iter().enumerate().filter(|(index, field)| !fields[..*index].contains(field));
        let columns = std::iter::once("certname".into()).chain(distinct.map(|(_, field)| field.clone()));
        let query =
            self.narrow(pql::Query::of(Entity::Inventory).select(columns.collect::<Vec<Field>>()), only_changed);
        let mut distinct = HashSet::<Arc<Value>>::new();
        let mut share = |value: &Value| {
            let shared = distinct.get(value).cloned().unwrap_or_else(|| Arc::new(value.clone()));
            distinct.insert(shared.clone());
            shared
        };
        let blank: FactValues = vec![Arc::default(); self.paths.len()].into();
        let take = |row: Value| {
            let cells = keys.iter().zip(&rests).map(|(key, rest)| share(rest.find(&row[key]).unwrap_or(&Value::Null)));
            let mut facts = facts.lock().unwrap_or_else(PoisonError::into_inner);
            let node = facts.entry(row["certname"].as_str().unwrap_or_default().to_owned());
            let values = Arc::make_mut(node.or_insert_with(|| blank.clone()));
            for (value, cell) in values[range.clone()].iter_mut().zip(cells) {
                *value = cell;
            }
        };
        self.scoped.source.each(&query, take).await
    }

    /// Reads the logs for errors that did not fail a run. Every other flag needs only the nodes.
    pub async fn scan_logs(&mut self) -> Result<()> {
        let known = self.with_errors.take().filter(|_| self.changed.is_some());
        let filter = self.changed_nodes(known.is_some());
        let mut nodes = known.unwrap_or_default();
        let take = |certname: Arc<str>, has_errors: bool| {
            _ = if has_errors { nodes.insert(certname) } else { nodes.remove(&certname) }
        };
        scan_logs(&self.scoped, filter, take).await?;
        self.with_errors = Some(nodes);
        Ok(())
    }

    pub fn members(&self) -> Vec<NodeRow> {
        self.members_of(&self.roster.nodes)
    }

    fn members_of(&self, nodes: &[Arc<Node>]) -> Vec<NodeRow> {
        let now = self.scoped.source.now();
        let unreported_after = now.duration_since(self.scoped.cutoff());
        let member = |node: &Arc<Node>| {
            let status = node.status(now, unreported_after);
            let events = self.events.as_ref().zip(node.latest_report_hash.as_ref());
            NodeRow {
                node: node.clone(),
                status,
                flags: Flag::of(
                    node,
                    status,
                    self.with_errors.as_ref().is_some_and(|nodes| nodes.contains(node.certname.as_str())),
                ),
                events: events.map(|(events, hash)| events.get(hash).copied().unwrap_or_default()),
                facts: self.facts.as_ref().and_then(|facts| facts.get(&node.certname).cloned()),
            }
        };
        nodes.iter().map(member).collect()
    }

    fn changed_nodes(&self, only_changed: bool) -> Option<Expr> {
        self.changed.clone().filter(|_| only_changed).map(|test| Expr::certname_in(Entity::Nodes, test))
    }

    fn narrow(&self, query: pql::Query, only_changed: bool) -> pql::Query {
        self.scoped.scope.narrow(query.and(self.changed_nodes(only_changed)).and(self.state.clone()))
    }
}

/// The longest start of a fact's path that PuppetDB can project, and the rest, which is looked up here.
fn projectable_part(path: &Path) -> (Field, Path) {
    let part = |segments: &[PathSegment]| Path { segments: segments.to_vec() };
    let length =
        (1..=path.segments.len()).rfind(|&length| is_projectable(&part(&path.segments[..length]))).unwrap_or(0);
    (Field::fact(part(&path.segments[..length])), part(&path.segments[length..]))
}
