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

impl SurveyedNodes {
    /// Reads every latest log that is not among the `earlier` ones.
    pub async fn read(scoped: &ScopedSource, earlier: Option<ErrorLogs>) -> Result<Self> {
        let text = format!("nodes[{}] {{}}", Node::FIELDS);
        let nodes = scoped.rows::<Arc<Node>>(&text, None);
        let (nodes, logs) = match earlier {
            Some(logs) => (nodes.await?, logs),
            None => tokio::try_join!(nodes, ErrorLogs::recent(scoped))?,
        };
        let logs = logs.refreshed(scoped, &nodes).await?;
        Ok(Self { scope: scoped.scope.clone(), nodes, logs })
    }

    fn latest_reports(&self) -> impl Iterator<Item = LatestReport<'_>> {
        self.nodes.iter().filter_map(|node| LatestReport::of(node))
    }
}

#[derive(Clone, Copy)]
struct LatestReport<'a> {
    node: &'a Node,
    hash: &'a str,
    ended: Timestamp,
}

impl<'a> LatestReport<'a> {
    fn of(node: &'a Node) -> Option<Self> {
        Some(Self { node, hash: node.latest_report_hash.as_deref()?, ended: node.report_timestamp? })
    }
}

impl FailureSurvey {
    /// Failed runs and cached catalogs, which the server can pick out. [`refreshed`](Self::refreshed) adds the rest.
    pub async fn quick(scoped: &ScopedSource) -> Result<Self> {
        let plain: Vec<Node> =
            scoped.rows("nodes[certname, latest_report_hash, report_timestamp] {}", faults::plainly_troubled()).await?;
        let mut survey = Self::default();
        // By name, however many: given a subquery of hashes, PostgreSQL reads every report of the history.
        survey.add(scoped, plain.iter().filter_map(LatestReport::of).collect()).await?;
        Ok(survey)
    }

    /// With the errors in the logs of runs that did not fail.
    pub async fn whole(scoped: &ScopedSource) -> Result<Self> {
        let (survey, surveyed) = tokio::try_join!(Self::quick(scoped), SurveyedNodes::read(scoped, None))?;
        survey.matched_to(scoped, &surveyed).await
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
        survey.add(scoped, LatestReport::of(node).into_iter().collect()).await?;
        Ok(survey)
    }

    /// Whether the logs of healthy-looking runs have been read.
    pub fn is_complete(&self) -> bool {
        self.logs.is_some()
    }

    pub fn arrivals(&self) -> &[Timestamp] {
        &self.arrivals
    }

    /// Reads every latest log the first time, and afterwards only the new ones.
    pub async fn refreshed(self, scoped: &ScopedSource) -> Result<Self> {
        Ok(self.refreshed_with_nodes(scoped).await?.0)
    }

    /// As [`refreshed`](Self::refreshed), with what it read on the way.
    pub async fn refreshed_with_nodes(mut self, scoped: &ScopedSource) -> Result<(Self, SurveyedNodes)> {
        let surveyed = SurveyedNodes::read(scoped, self.logs.clone()).await?;
        let is_new = |report: &LatestReport| self.logs.as_ref().is_some_and(|logs| !logs.has_read(report.hash));
        self.arrivals = surveyed.latest_reports().filter(is_new).map(|report| report.ended).collect();
        Ok((self.matched_to(scoped, &surveyed).await?, surveyed))
    }

    /// Drops the nodes that have reported again, and adds all that are troubled now.
    pub async fn matched_to(mut self, scoped: &ScopedSource, surveyed: &SurveyedNodes) -> Result<Self> {
        let hashes: HashSet<&str> = surveyed.latest_reports().map(|report| report.hash).collect();
        self.troubled.retain(|_, node| hashes.contains(node.run.hash.as_str()));
        let troubled = surveyed.latest_reports().filter(|LatestReport { node, hash, .. }| {
            faults::is_plainly_troubled(node.latest_report_status, node.cached_catalog_status)
                || surveyed.logs.has_error(hash)
        });
        self.add(scoped, troubled.collect()).await?;
        Ok(Self { logs: Some(surveyed.logs.clone()), disabled: scoped.disabled_nodes().await, ..self })
    }

    /// Fetches those of these reports whose nodes are not known to be troubled.
    async fn add(&mut self, scoped: &ScopedSource, mut reports: Vec<LatestReport<'_>>) -> Result<()> {
        reports.retain(|report| !self.troubled.contains_key(&report.node.certname));
        // A list is looked for as far back as its oldest report.
        reports.sort_by_key(|report| report.ended);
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

async fn troubled(scoped: &ScopedSource, reports: &[LatestReport<'_>]) -> Result<Vec<TroubledNode>> {
    let certnames = reports.iter().map(|report| &report.node.certname);
    let fleet = scoped.unscoped();
    let roles = fleet.roles(Expr::one_of("certname", certnames).and(in_any_state()));
    let runs = faults::runs(scoped, reports.iter().map(|report| (report.ended, report.hash)).collect());
    let (runs, roles) = tokio::try_join!(runs, roles)?;
    Ok(with_roles(runs, roles))
}

fn with_roles(runs: Vec<FailedRun>, mut roles: HashMap<String, String>) -> Vec<TroubledNode> {
    let runs = runs.into_iter().filter(|run| !run.faults.is_empty());
    runs.map(|run| TroubledNode { role: roles.remove(&run.certname), run }).collect()
}
