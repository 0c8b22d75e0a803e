//! The demo's fleet as time passes: scheduled runs, and the ones that people start.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use jiff::{SignedDuration, Timestamp};

use super::fleet::{Condition, DemoFleet, DemoNode, DemoRun, RUN_INTERVAL, Transcript};
use crate::problem::Result;
use crate::source::snapshot::{Receipt, Snapshot, SnapshotInfo, Store, StoreError};

/// Scheduled runs are stored when a query finds them this far behind.
const SCHEDULE_LAG: SignedDuration = SignedDuration::from_mins(5);

pub(super) struct DemoSite {
    pub fleet: DemoFleet,
    store: Mutex<Store>,
    changes: Mutex<Changes>,
}

/// How the fleet differs from the generated one. Nodes go by their index.
struct Changes {
    scheduled_until: Timestamp,
    last_run_ended: Timestamp,
    /// Each node's latest run by hand, other than a noop one.
    applied: HashMap<usize, DemoRun>,
    cleaned: HashSet<usize>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl DemoSite {
    pub fn populate(fleet: DemoFleet) -> Result<(Snapshot, Self)> {
        let (snapshot, store) = Snapshot::temporary(Path::new("the demo's store"), |store| {
            fleet.nodes().try_for_each(|node| store_node(store, &fleet, &node))?;
            Ok(SnapshotInfo { taken: fleet.now, source: "demo".into(), scope: "all nodes".into(), masked: false })
        })?;
        let (applied, cleaned) = Default::default();
        let changes = Changes { scheduled_until: fleet.now, last_run_ended: fleet.now, applied, cleaned };
        Ok((snapshot, Self { fleet, store: Mutex::new(store), changes: Mutex::new(changes) }))
    }

    /// The run that left the node as it is.
    pub fn current_run(&self, node: &DemoNode) -> Option<DemoRun> {
        let applied = lock(&self.changes).applied.get(&node.index).copied();
        applied.or_else(|| self.fleet.history(node).last().map(|streak| streak.last))
    }

    /// The node with this certname, as it is now.
    pub fn find(&self, certname: &str) -> Option<DemoNode> {
        self.fleet.find(certname).map(|node| self.as_it_is(node))
    }

    fn as_it_is(&self, node: DemoNode) -> DemoNode {
        let is_cleaned = node.condition == Condition::DiskFull && lock(&self.changes).cleaned.contains(&node.index);
        if is_cleaned { DemoNode { condition: Condition::Healthy, ..node } } else { node }
    }

    pub fn clean_disk(&self, node: &DemoNode) {
        lock(&self.changes).cleaned.insert(node.index);
    }

    pub fn run_puppet(&self, node: &DemoNode, noop: bool, now: Timestamp) -> Result<Transcript> {
        let previous = self.current_run(node);
        let mut changes = lock(&self.changes);
        // Even on a clock that stands still, a later run must have the later report.
        changes.last_run_ended = now.max(changes.last_run_ended + SignedDuration::from_millis(1));
        let run = self.fleet.run_by_hand(node, previous, noop, changes.last_run_ended);
        if !noop {
            changes.applied.insert(node.index, run);
        }
        drop(changes);
        let transcript = self.fleet.transcript(node, run);
        lock(&self.store).amend(|store| {
            store_state(store, &self.fleet, node, run, run.end)?;
            store.node(&node.certname, None, None)?;
            store.report(&transcript.report, &Receipt::at(run.end))
        })?;
        Ok(transcript)
    }

    /// The start of the period whose scheduled runs the caller must now store, if one is due.
    pub fn take_due_period(&self, now: Timestamp) -> Option<Timestamp> {
        let until = &mut lock(&self.changes).scheduled_until;
        (now.duration_since(*until) >= SCHEDULE_LAG).then(|| std::mem::replace(until, now))
    }

    /// Without these, a demo left open would see its whole fleet turn unreported.
    pub fn store_scheduled_runs(&self, since: Timestamp, now: Timestamp) -> Result<()> {
        Ok(lock(&self.store).amend(|store| {
            for node in self.fleet.nodes().map(|node| self.as_it_is(node)) {
                let Some(end) = self.fleet.scheduled_end(&node, now).filter(|&end| end > since) else { continue };
                if let Some(run) = self.current_run(&node).map(|previous| previous.repeated(&node, end)) {
                    store.report(&self.fleet.transcript(&node, run).report, &Receipt::at(now))?;
                }
            }
            Ok(())
        })?)
    }
}

fn store_node(store: &mut Store, fleet: &DemoFleet, node: &DemoNode) -> Result<(), StoreError> {
    let history = fleet.history(node);
    match history.last() {
        Some(streak) => store_state(store, fleet, node, streak.last, streak.last.end)?,
        None => {
            let facts = fleet.facts(node, None);
            store.facts(&facts, &Receipt::at(facts.producer_timestamp))?;
        }
    }
    for streak in history {
        let report = store.report(&fleet.transcript(node, streak.last).report, &Receipt::at(streak.last.end))?;
        store.repeat(report, streak.earlier, RUN_INTERVAL)?;
    }
    if node.condition == Condition::Deactivated {
        store.node(&node.certname, Some(fleet.now - SignedDuration::from_hours(48)), None)?;
    }
    Ok(())
}

fn store_state(
    store: &mut Store,
    fleet: &DemoFleet,
    node: &DemoNode,
    run: DemoRun,
    time: Timestamp,
) -> Result<(), StoreError> {
    store.facts(&fleet.facts(node, Some(run)), &Receipt::at(time))?;
    store.catalog(&fleet.catalog(node, run), &Receipt::at(time))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::demo::fleet::Flavour;
    use crate::source::Source;

    #[tokio::test]
    async fn nodes_go_on_reporting_and_a_cure_lasts() {
        let start: Timestamp = "2026-03-02T10:30:00Z".parse().unwrap();
        let (snapshot, site) = DemoSite::populate(DemoFleet::new(Flavour::Demo, 27, start)).unwrap();
        site.run_puppet(&site.find("web004.example.com").unwrap(), false, start).unwrap();

        assert_eq!(site.take_due_period(start + SignedDuration::from_mins(1)), None);
        let later = start + SignedDuration::from_hours(3);
        site.store_scheduled_runs(site.take_due_period(later).unwrap(), later).unwrap();

        let query = "nodes[certname, latest_report_status] {
            certname ~ 'web00[489]' and report_timestamp > '2026-03-02T12:30:00Z' order by certname }";
        let rows: Vec<Value> = (&snapshot as &dyn Source).rows(&crate::pql::parse(query).unwrap()).await.unwrap();
        let row = |certname, status| json!({"certname": certname, "latest_report_status": status});
        assert_eq!(rows, [row("web004.example.com", "unchanged"), row("web008.example.com", "failed")]);
    }
}
