//! A source seen through a scope.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::hash::Hash;
use std::sync::Arc;

use async_trait::async_trait;
use indexmap::IndexMap;
use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::config::Settings;
use crate::config::triage::ErrorPatterns;
use crate::model::DisabledNodes;
use crate::pql::{Cutoff, Entity, Expr, Field, Literal, Path, Query, Scope, SelectedColumn};
use crate::problem::Result;
use crate::source::Source;

/// PuppetDB before 7.13 compiles longer lists slowly.
pub const LONGEST_LIST: usize = 250;

/// The fields that tell one counted row from another, each with its value. `None` is null.
pub type RowKey = Vec<(&'static str, Option<String>)>;

/// Knows what PuppetDB does not: where Puppet was disabled.
#[async_trait]
pub trait LockHistory: Send + Sync {
    async fn disabled_nodes(&self, until: Timestamp) -> DisabledNodes;
}

#[derive(Deserialize)]
struct Named {
    certname: String,
}

/// Every query made through it is narrowed to the scope.
#[derive(Clone)]
pub struct ScopedSource {
    pub source: Arc<dyn Source>,
    pub scope: Scope,
    role_fact: Option<Path>,
    unreported_after: SignedDuration,
    pub(crate) ignored_errors: ErrorPatterns,
    locks: Option<Arc<dyn LockHistory>>,
}

impl ScopedSource {
    pub fn new(source: Arc<dyn Source>, scope: Scope, settings: &Settings) -> Self {
        Self {
            source,
            scope,
            role_fact: settings.fleet.role_fact.clone(),
            unreported_after: settings.fleet.unreported_after,
            ignored_errors: settings.triage.ignore_errors.clone(),
            locks: None,
        }
    }

    #[must_use]
    pub fn with_locks(self, locks: Arc<dyn LockHistory>) -> Self {
        Self { locks: Some(locks), ..self }
    }

    /// Of any scope. For a snapshot, as they were when it was taken.
    pub async fn disabled_nodes(&self) -> Arc<DisabledNodes> {
        let Some(locks) = &self.locks else { return Arc::default() };
        Arc::new(locks.disabled_nodes(if self.source.is_frozen() { self.source.now() } else { Timestamp::MAX }).await)
    }

    pub fn unscoped(&self) -> Self {
        Self { scope: Scope::default(), ..self.clone() }
    }

    /// The same nodes, also by name where few of them pass `test`. This is for queries of the history: PostgreSQL
    /// reads only the reports of nodes that are named, but every report to compare it with a subquery's nodes.
    pub async fn naming_few(&self, test: Option<Expr>) -> Result<Self> {
        let gains_nothing = test.is_none() && (self.scope.is_everything() || self.scope.names_at_most(LONGEST_LIST));
        if gains_nothing || self.source.is_frozen() {
            return Ok(self.clone());
        }
        let query = Query { limit: Some(LONGEST_LIST as u64 + 1), ..self.scope.certnames().and(test) };
        let nodes: Vec<Named> = self.source.rows(&query).await?;
        let names = Scope::of_names(nodes.iter().map(|node| &node.certname));
        let scope = if nodes.len() > LONGEST_LIST { self.scope.clone() } else { self.scope.clone().and(names) };
        Ok(Self { scope, ..self.clone() })
    }

    /// A node whose latest report is older than this is unreported.
    pub fn cutoff(&self) -> Timestamp {
        self.source.now().checked_sub(self.unreported_after).unwrap_or(Timestamp::MIN)
    }

    /// The same moment for a scope, where it moves with the clock.
    pub fn moving_cutoff(&self) -> Cutoff {
        self.source.cutoff(self.unreported_after)
    }

    /// `text` is fixed in the code. Anything from outside goes in `filter`, which needs no quoting.
    pub(crate) fn query(&self, text: &str, filter: impl Into<Option<Expr>>) -> Result<Query> {
        Ok(self.scope.query(text)?.and(filter))
    }

    pub(crate) async fn rows<T: DeserializeOwned + Send>(
        &self,
        text: &str,
        filter: impl Into<Option<Expr>>,
    ) -> Result<Vec<T>> {
        self.source.rows(&self.query(text, filter)?).await
    }

    pub async fn count(&self, entity: Entity, filter: impl Into<Option<Expr>>) -> Result<usize> {
        self.source.count(&self.scope.narrow(Query::of(entity).select([SelectedColumn::count()]).and(filter))).await
    }

    /// The `certname` of each row.
    pub async fn names(&self, entity: Entity, filter: impl Into<Option<Expr>>) -> Result<Vec<String>> {
        let query = self.scope.narrow(Query::of(entity).select(["certname"]).and(filter));
        Ok(self.source.rows::<Named>(&query).await?.into_iter().map(|row| row.certname).collect())
    }

    /// The nodes that have a row of `entity` which passes `filter` and has one of `keys`. All keys name the same
    /// fields. A node comes once for each key that it has.
    ///
    /// The keys are compared here, because a long chain of `or` exhausts the heap of PuppetDB before 7.14.
    pub async fn names_with_keys(&self, entity: Entity, filter: Option<Expr>, keys: &[RowKey]) -> Result<Vec<String>> {
        let Some(first) = keys.first() else { return Ok(Vec::new()) };
        let fields: Vec<&'static str> = first.iter().map(|(field, _)| *field).collect();
        let mut columns = vec!["certname"];
        columns.extend(fields.iter().filter(|field| **field != "certname"));
        let mut query = Query::of(entity).select(columns.clone()).and(filter);
        query.group_by = columns.into_iter().map(SelectedColumn::from).collect();
        for (index, &field) in fields.iter().enumerate() {
            let values: Option<BTreeSet<&String>> = keys.iter().map(|key| key[index].1.as_ref()).collect();
            if let Some(values) = values
                && values.len() <= LONGEST_LIST
            {
                query = query.and(Expr::one_of(field, values));
            }
        }

        let wanted: HashSet<&RowKey> = keys.iter().collect();
        let mut names = Vec::new();
        let take = |row: Value| {
            let text_of = |field: &str| row[field].as_str().map(String::from);
            let key: RowKey = fields.iter().map(|&field| (field, text_of(field))).collect();
            if wanted.contains(&key) {
                names.extend(text_of("certname"));
            }
        };
        self.source.each(&self.scope.narrow(query), take).await?;
        Ok(names)
    }

    /// Each node's value of each dotted field, null where it has none.
    pub(crate) async fn inventory(
        &self,
        fields: &[Field],
        filter: impl Into<Option<Expr>>,
        mut take_node: impl FnMut(String, Vec<Value>) + Send,
    ) -> Result<()> {
        let columns = std::iter::once(Field::from("certname")).chain(fields.iter().cloned());
        let query = self.scope.narrow(Query::of(Entity::Inventory).select(columns).and(filter));
        let keys: Vec<String> = fields.iter().map(Field::to_string).collect();
        let take = |mut row: Map<String, Value>| {
            let mut cell = |key: &str| row.get_mut(key).map(Value::take).unwrap_or_default();
            if let Value::String(certname) = cell("certname") {
                take_node(certname, keys.iter().map(|key| cell(key)).collect());
            }
        };
        self.source.each(&query, take).await
    }

    /// Of the nodes that have one.
    pub(crate) async fn roles(&self, filter: impl Into<Option<Expr>>) -> Result<HashMap<String, String>> {
        let fields = match &self.role_fact {
            Some(path) => vec![Field::fact(path.clone())],
            None => {
                vec![Field::fact(Path::keys(["role"])), Field::dotted("trusted", Path::keys(["extensions", "pp_role"]))]
            }
        };
        let role = |values: Vec<Value>| values.iter().find_map(Value::as_str).map(String::from);
        let mut roles = HashMap::new();
        self.inventory(&fields, filter, |certname, values| roles.extend(role(values).map(|role| (certname, role))))
            .await?;
        Ok(roles)
    }
}

/// On `reports` and `events`.
pub fn latest() -> Expr {
    Expr::equals("latest_report?", true)
}

/// Lets inactive nodes in. Beside a list of names or hashes it also spares the server the work of keeping them out.
pub fn in_any_state() -> Expr {
    Expr::equals("node_state", "any")
}

/// Whether asking for `some` rows by name is quicker than asking for `all` of them.
pub fn is_worth_naming(some: usize, all: usize) -> bool {
    some * 3 <= all
}

/// `field in [...]` tests that cover the values between them, each short enough for one query.
pub fn name_lists(field: &'static str, values: impl IntoIterator<Item = impl Into<Literal>>) -> Vec<Expr> {
    let values: Vec<Literal> = values.into_iter().map(Into::into).collect();
    values.chunks(LONGEST_LIST).map(|list| Expr::one_of(field, list.iter().cloned())).collect()
}

/// How often each item occurs, commonest first and otherwise in order of appearance.
pub fn tally<T: Hash + Eq>(items: impl IntoIterator<Item = T>) -> Vec<(T, usize)> {
    let mut counts: IndexMap<T, usize> = IndexMap::new();
    for item in items {
        *counts.entry(item).or_default() += 1;
    }
    let mut counts: Vec<_> = counts.into_iter().collect();
    counts.sort_by_key(|&(_, count)| Reverse(count));
    counts
}
