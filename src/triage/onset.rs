//! When each cause began: the first run that had it, in the unbroken series that leads up to now.
//!
//! Reading every troubled node's history would cost more than the rest of triage together. So only the nodes that have
//! been in trouble longest are followed, and their histories are bisected.

use std::collections::{BTreeSet, HashMap};

use jiff::Timestamp;
use serde::Deserialize;

use super::faults::{self, FailedRun};
use super::{AffectedNode, Cause, Fingerprint, Flag};
use crate::model::{CacheUse, ReportStatus};
use crate::pql::{Entity, Expr, Op};
use crate::problem::Result;
use crate::source::queries::{ScopedSource, name_lists};

const WITNESSES_PER_CAUSE: usize = 5;
/// Smaller causes than these go without a start.
const MOST_CAUSES: usize = 50;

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
    let records = records(scoped).await?;
    let mut searches = Vec::new();
    for cause in causes {
        let mut nodes: Vec<&AffectedNode> = cause.nodes.iter().collect();
        nodes.sort_by_key(|node| records.get(&node.certname).map_or(Some(node.reported), Record::troubled_since));
        let search = |node| Search { cause, node, runs: Vec::new(), is_fresh: true };
        searches.extend(nodes.into_iter().take(WITNESSES_PER_CAUSE).map(search));
    }
    fill_histories(scoped, &mut searches, &records).await?;
    while searches.iter().any(|search| search.probe().is_some()) {
        let hashes: BTreeSet<&String> = searches.iter().filter_map(|s| Some(&s.runs[s.probe()?].hash)).collect();
        let of = |field: &'static str| Expr::one_of(field, hashes.iter().copied());
        let runs = faults::runs(scoped, of("hash"), of("report")).await?;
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

async fn records(scoped: &ScopedSource) -> Result<HashMap<String, Record>> {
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
    let mut records: HashMap<String, Record> = HashMap::new();
    for group in scoped.rows::<Group>(&text, Expr::certname_in(Entity::Nodes, faults::plainly_troubled())).await? {
        let record = records.entry(group.certname).or_default();
        if group.status == Some(ReportStatus::Failed) || group.cached_catalog_status == Some(CacheUse::OnFailure) {
            record.first_troubled = record.first_troubled.into_iter().chain([group.min]).min();
        } else {
            record.last_well = record.last_well.max(Some(group.max));
        }
    }
    Ok(records)
}

async fn fill_histories(
    scoped: &ScopedSource,
    searches: &mut [Search<'_>],
    records: &HashMap<String, Record>,
) -> Result<()> {
    let start = |node: &AffectedNode| records.get(&node.certname)?.last_well;
    let earliest = searches.iter().map(|search| start(search.node)).min().flatten();
    let names: BTreeSet<&String> = searches.iter().map(|search| &search.node.certname).collect();
    let mut history: Vec<PastRun> = Vec::new();
    for named in name_lists("certname", names) {
        let filter = Expr::all(earliest.map(|time| Expr::compare("end_time", Op::Gt, time)).into_iter().chain([named]));
        history.extend(scoped.rows("reports[certname, hash, end_time] {}", filter).await?);
    }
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
    /// The run to look at next. A series of failures mostly has one cause throughout, so its start is tried first.
    fn probe(&self) -> Option<usize> {
        let unknown = self.runs.len().checked_sub(2)?;
        Some(if self.is_fresh && !self.node.flags.contains(&Flag::Errors) { 0 } else { unknown / 2 })
    }

    fn narrow(&mut self, fetched: &[FailedRun]) {
        let Some(probe) = self.probe() else { return };
        let has_cause = |fault: &faults::PuppetError| {
            fault.wording(&self.node.certname, self.node.role.as_deref()).can_read_as(&self.cause.shape)
        };
        if fetched.iter().any(|run| run.hash == self.runs[probe].hash && run.faults.iter().any(has_cause)) {
            self.runs.truncate(probe + 1);
        } else {
            self.runs.drain(..=probe);
        }
        self.is_fresh = false;
    }
}
