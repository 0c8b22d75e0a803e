//! The troubled nodes of a scope, kept fresh by fetching only the reports that are new.
//!
//! A report is new if its hash is. No time would do: `receive_time` has no index, and the others come from clocks that
//! may be wrong.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use futures::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;

use super::faults::{self, FailedRun};
use super::flag::FlagInputs;
use super::{ErrorLogs, Flag};
use crate::model::{DisabledNodes, Node, Status};
use crate::pql::{Expr, Scope};
use crate::problem::Result;
use crate::source::queries::{LONGEST_LIST, ScopedSource, in_any_state};

/// Each takes up to two of the server's connections.
pub(super) const LISTS_AT_ONCE: usize = 2;

/// The default has seen nothing yet.
#[derive(Clone, Debug, Default)]
pub struct FailureSurvey {
    pub(super) troubled: BTreeMap<String, Arc<TroubledNode>>,
    /// `None` while only the trouble that the server can pick out is known.
    logs: Option<ErrorLogs>,
    /// When each run ended that the latest refresh was the first to see.
    arrivals: Vec<Timestamp>,
    pub(super) disabled: Arc<DisabledNodes>,
}

#[derive(Debug)]
pub(super) struct TroubledNode {
    pub run: FailedRun,
    pub role: Option<String>,
}

/// Every node of a scope, and what their latest logs hold.
#[derive(Clone, Debug)]
pub struct SurveyedNodes {
    pub scope: Scope,
    pub nodes: Vec<Arc<Node>>,
    pub logs: ErrorLogs,
}

/// The hash and certname of the node's latest report, if it has one.
fn latest_report(node: &Node) -> Option<(&str, &str)> {
    Some((node.latest_report_hash.as_deref()?, &node.certname))
}

impl FailureSurvey {
    /// Failed runs and cached catalogs, which the server can pick out. [`refreshed`](Self::refreshed) adds the rest.
    pub async fn quick(scoped: &ScopedSource) -> Result<Self> {
        let plain: Vec<Node> =
            scoped.rows("nodes[certname, latest_report_hash] {}", faults::plainly_troubled()).await?;
        let mut survey = Self::default();
        // By name, however many: given a subquery of hashes, PostgreSQL reads every report of the history.
        survey.add(scoped, plain.iter().filter_map(latest_report).collect()).await?;
        Ok(survey)
    }

    /// With the errors in the logs of runs that did not fail.
    pub async fn whole(scoped: &ScopedSource) -> Result<Self> {
        let (survey, logs) = tokio::try_join!(Self::quick(scoped), ErrorLogs::of(scoped))?;
        survey.with_logs(scoped, logs).await
    }

    /// With the warnings of the latest runs in the place of faults.
    pub async fn of_warnings(scoped: &ScopedSource) -> Result<Self> {
        let (roles, runs) = tokio::try_join!(scoped.roles(None), faults::warned_runs(scoped))?;
        let mut survey = Self::default();
        survey.keep(with_roles(runs, roles));
        Ok(survey)
    }

    /// One node's latest run, whatever its status.
    pub async fn of_node(scoped: &ScopedSource, node: &Node) -> Result<Self> {
        let mut survey = Self::default();
        survey.add(scoped, latest_report(node).into_iter().collect()).await?;
        Ok(survey)
    }

    /// Whether the logs of healthy-looking runs have been read.
    pub fn is_complete(&self) -> bool {
        self.logs.is_some()
    }

    pub fn arrivals(&self) -> &[Timestamp] {
        &self.arrivals
    }

    /// Reads every latest log the first time, and afterwards only the new ones. The scope must stay the same.
    pub async fn refreshed(self, scoped: &ScopedSource) -> Result<Self> {
        Ok(self.refreshed_with_nodes(scoped).await?.0)
    }

    /// As [`refreshed`](Self::refreshed), with what it read on the way.
    pub async fn refreshed_with_nodes(mut self, scoped: &ScopedSource) -> Result<(Self, SurveyedNodes)> {
        let text = format!("nodes[{}] {{}}", Node::FIELDS);
        let nodes = scoped.rows::<Arc<Node>>(&text, None);
        let (nodes, logs) = match self.logs.take() {
            Some(logs) => (nodes.await?, logs),
            None => tokio::try_join!(nodes, ErrorLogs::of(scoped))?,
        };
        let reported = || nodes.iter().filter_map(|node| Some((node, node.latest_report_hash.as_deref()?)));
        let unread = reported().filter(|(_, hash)| !logs.has_read(hash));
        self.arrivals = unread.filter_map(|(node, _)| node.report_timestamp).collect();
        let hashes: HashSet<&str> = reported().map(|(_, hash)| hash).collect();
        let logs = logs.refreshed(scoped, &hashes).await?;
        self.troubled.retain(|_, node| hashes.contains(node.run.hash.as_str()));
        let troubled = reported().filter(|(node, hash)| {
            faults::is_plainly_troubled(node.latest_report_status, node.cached_catalog_status) || logs.has_error(hash)
        });
        self.add(scoped, troubled.filter_map(|(node, _)| latest_report(node)).collect()).await?;
        self.disabled = scoped.disabled_nodes().await;
        Ok((Self { logs: Some(logs.clone()), ..self }, SurveyedNodes { scope: scoped.scope.clone(), nodes, logs }))
    }

    /// Completes a [`quick`](Self::quick) one.
    pub async fn with_logs(mut self, scoped: &ScopedSource, logs: ErrorLogs) -> Result<Self> {
        self.add(scoped, logs.with_errors().collect()).await?;
        Ok(Self { logs: Some(logs), disabled: scoped.disabled_nodes().await, ..self })
    }

    /// Fetches those of these reports, each a hash and a certname, whose nodes are not known to be troubled.
    async fn add(&mut self, scoped: &ScopedSource, mut reports: Vec<(&str, &str)>) -> Result<()> {
        reports.retain(|(_, certname)| !self.troubled.contains_key(*certname));
        let fetches: Vec<_> = reports.chunks(LONGEST_LIST).map(|reports| troubled(scoped, reports)).collect();
        let found: Vec<TroubledNode> = stream::iter(fetches).buffer_unordered(LISTS_AT_ONCE).try_concat().await?;
        self.keep(found);
        Ok(())
    }

    fn keep(&mut self, found: Vec<TroubledNode>) {
        self.troubled.extend(found.into_iter().map(|node| (node.run.certname.clone(), Arc::new(node))));
    }
}

impl TroubledNode {
    pub fn flags(&self, cutoff: Timestamp, disabled: &DisabledNodes) -> Vec<Flag> {
        let FailedRun { status, noop, cached, ended, .. } = self.run;
        let disabled = disabled.of(&self.run.certname, Some(ended)).is_some();
        FlagInputs {
            failed: status == Status::Failed,
            noop,
            cached,
            has_faults: true,
            silent: ended < cutoff,
            disabled,
        }
        .flags()
    }
}

async fn troubled(scoped: &ScopedSource, reports: &[(&str, &str)]) -> Result<Vec<TroubledNode>> {
    let (hashes, certnames): (Vec<&str>, Vec<&str>) = reports.iter().copied().unzip();
    let fleet = scoped.unscoped();
    let roles = fleet.roles(Expr::one_of("certname", certnames).and(in_any_state()));
    let (roles, runs) = tokio::try_join!(roles, faults::runs(scoped, &hashes))?;
    Ok(with_roles(runs, roles))
}

fn with_roles(runs: Vec<FailedRun>, mut roles: HashMap<String, String>) -> Vec<TroubledNode> {
    let runs = runs.into_iter().filter(|run| !run.faults.is_empty());
    runs.map(|run| TroubledNode { role: roles.remove(&run.certname), run }).collect()
}
