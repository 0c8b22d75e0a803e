//! When each cause began: the first run that had it, in the unbroken series that leads up to now.
//!
//! Reading every troubled node's history would cost more than the rest of triage together. So only the nodes that have
//! been in trouble longest are followed, and their histories are searched by sampling.

use std::collections::{BTreeSet, HashMap};

use futures::{StreamExt, TryStreamExt, stream};
use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;

use super::faults::{self, FailedRun};
use super::survey::LISTS_AT_ONCE;
use super::{AffectedNode, Cause, Fingerprint, Flag};
use crate::model::{CacheUse, ReportStatus};
use crate::pql::{Expr, Op};
use crate::problem::Result;
use crate::source::queries::{ScopedSource, TimeRange, in_any_state, name_lists};

const WITNESSES_PER_CAUSE: usize = 5;
/// A query costs far more than a few rows do. With this many, two weeks of runs take four rounds.
const PROBES_AT_ONCE: usize = 6;
/// Smaller causes than these go without a start.
const MOST_CAUSES: usize = 50;
/// How far each look for a node's last good run reaches, before the one that has no limit.
const HOURS_BACK: [i64; 2] = [6, 48];

#[derive(Clone, Deserialize)]
struct PastRun {
    certname: String,
    hash: String,
    end_time: Timestamp,
}

/// One node's runs since it was last well, oldest first, of which the last is known to have the cause.
struct Search<'a> {
    cause: &'a Cause,
    node: &'a AffectedNode,
    runs: Vec<PastRun>,
    is_fresh: bool,
}

pub async fn onsets(scoped: &ScopedSource, causes: &[Cause]) -> Result<HashMap<Fingerprint, Timestamp>> {
    let causes = &causes[..causes.len().min(MOST_CAUSES)];
    if causes.is_empty() {
        return Ok(HashMap::new());
    }
    // Whether an old run had the fault does not depend on the scope, and the queries are quicker without it.
    let scoped = &scoped.unscoped();
    let records = records(scoped, causes).await?;
    let mut searches = Vec::new();
    for cause in causes {
        let mut nodes: Vec<&AffectedNode> = cause.nodes.iter().collect();
        nodes.sort_by_key(|node| records.get(&node.certname).map_or(Some(node.reported), Record::troubled_since));
        let search = |node| Search { cause, node, runs: Vec::new(), is_fresh: true };
        searches.extend(nodes.into_iter().take(WITNESSES_PER_CAUSE).map(search));
    }
    fill_histories(scoped, &mut searches, &records).await?;
    while searches.iter().any(|search| !search.probes().is_empty()) {
        let probed = searches.iter().flat_map(|search| search.probes().into_iter().map(|at| &search.runs[at]));
        let runs = faults::runs(scoped, probed.map(|run| (run.end_time, &*run.hash)).collect()).await?;
        for search in searches.iter_mut() {
            search.narrow(&runs);
        }
    }
    let earliest_report = |cause: &Cause| cause.nodes.iter().map(|node| node.reported).min();
    let onset = |cause: &Cause| {
        let witnesses = searches.iter().filter(|search| search.cause.shape == cause.shape);
        let starts = witnesses.filter_map(|search| search.runs.first()).map(|run| run.end_time);
        Some((cause.shape.clone(), starts.chain(earliest_report(cause)).min()?))
    };
    Ok(causes.iter().filter_map(onset).collect())
}

/// The outline of a plainly troubled node's history.
#[derive(Default)]
struct Record {
    last_well: Option<Timestamp>,
    first_troubled: Option<Timestamp>,
}

impl Record {
    /// The series began no earlier than this.
    fn troubled_since(&self) -> Option<Timestamp> {
        self.last_well.max(self.first_troubled)
    }
}

/// Looks further back only for the nodes that were not well since, so the cost follows the trouble's length.
async fn records(scoped: &ScopedSource, causes: &[Cause]) -> Result<HashMap<String, Record>> {
    #[derive(Deserialize)]
    struct Group {
        certname: String,
        status: Option<ReportStatus>,
        cached_catalog_status: Option<CacheUse>,
        min: Timestamp,
        max: Timestamp,
    }
    const KEYS: &str = "certname, status, cached_catalog_status";
    let text = format!("reports[{KEYS}, min(end_time), max(end_time)] {{ group by {KEYS} }}");
    let nodes = causes.iter().flat_map(|cause| &cause.nodes).filter(|node| !node.flags.contains(&Flag::Errors));
    let mut unwell: BTreeSet<&String> = nodes.map(|node| &node.certname).collect();
    let mut records: HashMap<String, Record> = HashMap::new();
    let starts = HOURS_BACK.map(|hours| scoped.source.now().checked_sub(SignedDuration::from_hours(hours)).ok());
    let mut until = None;
    for since in starts.into_iter().chain([None]) {
        let window = TimeRange { since, until }.test("end_time");
        let lists = name_lists("certname", unwell.iter().copied()).into_iter();
        let filters = lists.map(|named| window.clone().into_iter().fold(named.and(in_any_state()), Expr::and));
        let fetches: Vec<_> = filters.map(|filter| scoped.rows::<Group>(&text, filter)).collect();
        let groups: Vec<Group> = stream::iter(fetches).buffer_unordered(LISTS_AT_ONCE).try_concat().await?;
        for group in groups {
            let record = records.entry(group.certname).or_default();
            if faults::is_plainly_troubled(group.status, group.cached_catalog_status) {
                record.first_troubled = record.first_troubled.into_iter().chain([group.min]).min();
            } else {
                record.last_well = record.last_well.max(Some(group.max));
            }
        }
        unwell.retain(|name| records.get(*name).is_none_or(|record| record.last_well.is_none()));
        until = since;
    }
    Ok(records)
}

async fn fill_histories(
    scoped: &ScopedSource,
    searches: &mut [Search<'_>],
    records: &HashMap<String, Record>,
) -> Result<()> {
    let start = |node: &AffectedNode| records.get(&node.certname)?.last_well;
    let witnesses = searches.iter().map(|search| search.node);
    let (once_well, never_well): (Vec<_>, Vec<_>) = witnesses.partition(|node| start(node).is_some());
    let history_of = async |nodes: Vec<&AffectedNode>| {
        if nodes.is_empty() {
            return Ok(Vec::new());
        }
        let earliest = nodes.iter().filter_map(|node| start(node)).min();
        let named = Expr::one_of("certname", BTreeSet::from_iter(nodes.iter().map(|node| &node.certname)));
        let since = earliest.map(|time| Expr::compare("end_time", Op::Gt, time));
        let filter = since.into_iter().fold(named.and(in_any_state()), Expr::and);
        scoped.rows::<PastRun>("reports[certname, hash, end_time] {}", filter).await
    };
    let (mut history, whole) = tokio::try_join!(history_of(once_well), history_of(never_well))?;
    history.extend(whole);
    history.sort_by_key(|run| run.end_time);
    for Search { node, runs, .. } in searches {
        let is_in_series = |run: &&PastRun| {
            run.certname == node.certname && Some(run.end_time) > start(node) && run.end_time <= node.reported
        };
        runs.extend(history.iter().filter(is_in_series).cloned());
    }
    Ok(())
}

impl Search<'_> {
    /// The runs to look at next, oldest first. A series of failures mostly has one cause throughout, so its start is
    /// tried first.
    fn probes(&self) -> Vec<usize> {
        let unknown = self.runs.len().saturating_sub(1);
        let count = if self.is_fresh && !self.node.flags.contains(&Flag::Errors) { 1 } else { PROBES_AT_ONCE };
        let count = count.min(unknown);
        (0..count).map(|part| part * unknown / count).collect()
    }

    fn narrow(&mut self, fetched: &[FailedRun]) {
        let is_the_cause = |fault: &faults::PuppetError| {
            fault.wording(&self.node.certname, self.node.role.as_deref()).can_read_as(&self.cause.shape)
        };
        let has_cause =
            |at: usize| fetched.iter().any(|run| run.hash == self.runs[at].hash && run.faults.iter().any(is_the_cause));
        let probes = self.probes();
        let last_without = probes.iter().copied().rfind(|&at| !has_cause(at));
        if let Some(first_with) = probes.into_iter().find(|&at| Some(at) > last_without) {
            self.runs.truncate(first_with + 1);
        }
        if let Some(last_without) = last_without {
            self.runs.drain(..=last_without);
        }
        self.is_fresh = false;
    }
}
