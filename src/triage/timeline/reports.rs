//! Puppet's part of a timeline: changes, failures that begin and end, and new code.

use std::collections::{HashMap, HashSet};

use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;

use super::{Entry, EntryKind};
use crate::model::{CacheUse, EventStatus, ReportStatus};
use crate::problem::Result;
use crate::source::queries::{
    EventFilter, ReportSummary, ResourceEvent, ScopedSource, TimeRange, in_any_state, name_lists,
};
use crate::text::count_of;
use crate::triage::faults;

/// The run before the range says whether the first one in it was news.
const LEAD: SignedDuration = SignedDuration::from_hours(3);
/// Reports whose logs, or whose metrics, are read.
const MOST_READ: usize = 1_000;
/// Puppet ends the message of a change that undid drift with this.
const CORRECTIVE: &str = " (corrective)";

pub struct Found {
    pub entries: Vec<Entry>,
    pub gaps: Vec<String>,
}

#[derive(Deserialize)]
struct Run {
    certname: String,
    hash: String,
    start_time: Timestamp,
    end_time: Timestamp,
    status: Option<ReportStatus>,
    cached_catalog_status: Option<CacheUse>,
    noop: Option<bool>,
    configuration_version: Option<String>,
}

impl Run {
    fn has_failed(&self) -> bool {
        faults::is_plainly_troubled(self.status, self.cached_catalog_status)
    }

    /// Puppet's default is the time of compiling, which is new on every run.
    fn code_version(&self) -> Option<&str> {
        let is_own_time = |second: i64| second.abs_diff(self.end_time.as_second()) <= 3_600;
        self.configuration_version.as_deref().filter(|version| !version.parse().is_ok_and(is_own_time))
    }

    fn entry(&self, kind: EntryKind, time: Timestamp) -> Entry {
        Entry { report: Some(self.hash.clone()), ..Entry::on(&self.certname, kind, time) }
    }
}

pub async fn reach(fleet: &ScopedSource) -> Result<Option<Timestamp>> {
    #[derive(Deserialize)]
    struct Row {
        end_time: Timestamp,
    }
    let oldest: Vec<Row> =
        fleet.unscoped().rows("reports[end_time] { order by end_time limit 1 }", in_any_state()).await?;
    Ok(oldest.first().map(|row| row.end_time))
}

pub async fn entries(fleet: &ScopedSource, range: TimeRange) -> Result<Found> {
    let text =
        "reports[certname, hash, start_time, end_time, status, cached_catalog_status, noop, configuration_version] {}";
    let with_lead = TimeRange { since: range.since.and_then(|since| since.checked_sub(LEAD).ok()), ..range };
    let changes = EventFilter { range, status: Some(EventStatus::Success), ..EventFilter::default() };
    let fleet = &fleet.naming_few(None).await?;
    let runs = fleet.rows::<Run>(text, with_lead.test("end_time"));
    let (mut runs, mut events) = tokio::try_join!(runs, ResourceEvent::list(fleet, &changes))?;
    runs.sort_by(|a, b| (&a.certname, a.end_time).cmp(&(&b.certname, b.end_time)));
    let mut entries: Vec<Entry> =
        runs.chunk_by(|a, b| a.certname == b.certname).flat_map(|runs| turns(runs, range)).collect();

    let mut gaps = Vec::new();
    let with_events: HashSet<&String> = events.iter().map(|event| &event.report).collect();
    let is_whole =
        |run: &&Run| Some(run.start_time) >= range.since && range.until.is_none_or(|until| run.end_time < until);
    let changed = runs.iter().filter(is_whole).filter(|run| run.status == Some(ReportStatus::Changed));
    if let lost @ 1.. = changed.filter(|run| !with_events.contains(&run.hash)).count() {
        gaps.push(format!("The server no longer has the events of {} that made changes.", count_of(lost, "run")));
    }
    events.sort_by_key(|event| std::cmp::Reverse(event.timestamp));
    let (without_diff, without_error) =
        tokio::try_join!(ResourceEvent::add_diffs(fleet, &mut events), add_errors(fleet, &mut entries))?;
    if without_diff + without_error > 0 {
        gaps.push("Some diffs or errors were not looked for. Narrow the scope or the time to see them.".into());
    }
    let corrected = wholly_corrective(fleet, &events).await?;
    entries.extend(events.into_iter().map(|event| Entry {
        is_corrective: is_marked(&event) || corrected.contains(&event.report),
        subject: Some(event.resource()),
        property: event.property,
        old: event.old_value,
        new: event.new_value,
        diff: event.diff,
        message: event.message,
        report: Some(event.report),
        ..Entry::on(&event.certname, EntryKind::Changed, event.timestamp)
    }));
    Ok(Found { entries, gaps })
}

/// Where one node's runs, oldest first, begin or cease to fail, or get other code.
fn turns(runs: &[Run], range: TimeRange) -> Vec<Entry> {
    let mut entries = Vec::new();
    let mut version = None;
    for run in runs {
        if let Some(new) = run.code_version()
            && let Some(old) = version.replace(new).filter(|old| *old != new)
        {
            entries.push(Entry { old: old.into(), new: new.into(), ..run.entry(EntryKind::Code, run.start_time) });
        }
    }
    // A noop that passes has tried nothing, so it ends no failure of a real run.
    let mut is_failing_for_real = false;
    let telling = runs.iter().filter(|run| {
        let is_noop = run.noop == Some(true);
        is_failing_for_real = if is_noop { is_failing_for_real } else { run.has_failed() };
        !is_noop || run.has_failed() || !is_failing_for_real
    });
    let telling: Vec<&Run> = telling.collect();
    for (number, alike) in telling.chunk_by(|a, b| a.has_failed() == b.has_failed()).enumerate() {
        let Some(first) = alike.iter().find(|run| Some(run.end_time) >= range.since) else { continue };
        if first.has_failed() {
            // Its start was not seen, so the row must not pass for one.
            let began_earlier = number == 0 || first.hash != alike[0].hash;
            entries.push(Entry { times: alike.len(), began_earlier, ..first.entry(EntryKind::Failed, first.end_time) });
        } else if number > 0 && first.hash == alike[0].hash {
            entries.push(first.entry(EntryKind::Recovered, first.end_time));
        }
    }
    entries
}

/// Returns how many failures go without.
async fn add_errors(fleet: &ScopedSource, entries: &mut [Entry]) -> Result<usize> {
    let mut failures: Vec<&mut Entry> = entries.iter_mut().filter(|entry| entry.kind == EntryKind::Failed).collect();
    failures.sort_by_key(|entry| std::cmp::Reverse(entry.first));
    let reports = failures.iter().take(MOST_READ).filter_map(|entry| Some((entry.first, entry.report.as_deref()?)));
    let runs = faults::runs(fleet, reports.collect()).await?;
    let faults: HashMap<&String, _> = runs.iter().filter_map(|run| Some((&run.hash, run.faults.first()?))).collect();
    for entry in &mut failures {
        if let Some(fault) = entry.report.as_ref().and_then(|hash| faults.get(hash)) {
            entry.subject.clone_from(&fault.resource);
            entry.message = Some(fault.summary.clone());
            entry.error_shape = Some(fault.wording(entry.nodes.first().map_or("", String::as_str), None).plain_shape());
        }
    }
    Ok(failures.len().saturating_sub(MOST_READ))
}

fn is_marked(event: &ResourceEvent) -> bool {
    event.corrective_change == Some(true) || event.message.as_ref().is_some_and(|text| text.ends_with(CORRECTIVE))
}

/// The reports whose metrics count every changed resource as corrective, although their messages do not say so.
async fn wholly_corrective(fleet: &ScopedSource, events: &[ResourceEvent]) -> Result<HashSet<String>> {
    let unmarked: indexmap::IndexSet<&String> =
        events.iter().filter(|event| !is_marked(event)).map(|event| &event.report).collect();
    let text = format!("reports[{}] {{}}", ReportSummary::FIELDS);
    let mut found = HashSet::new();
    for named in name_lists("hash", unmarked.into_iter().take(MOST_READ)) {
        for report in fleet.unscoped().rows::<ReportSummary>(&text, named.and(in_any_state())).await? {
            let count =
                |name| report.metrics().find(|it| it.category == "resources" && it.name == name)?.value.as_f64();
            if count("corrective_change") > Some(0.0) && count("corrective_change") == count("out_of_sync") {
                found.insert(report.hash);
            }
        }
    }
    Ok(found)
}
