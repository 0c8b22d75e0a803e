//! The diffs behind changes to files. An event holds only checksums: Puppet puts the diff in the run's log.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use indexmap::IndexSet;
use serde::Deserialize;

use super::{ResourceEvent, ScopedSource};
use crate::pql::Expr;
use crate::problem::Result;

/// Logs are large, and a list reads them again on each refresh.
const MOST_LOGS: usize = 200;

#[derive(Deserialize)]
struct Report {
    hash: String,
    logs: Option<Logs>,
}

#[derive(Deserialize)]
struct Logs {
    data: Option<Vec<Line>>,
}

#[derive(Deserialize)]
struct Line {
    source: Option<String>,
    message: Option<String>,
}

pub fn is_checksum(text: &str) -> bool {
    ["{md5}", "{sha"].iter().any(|start| text.starts_with(start))
}

/// Equal checksums mean an equal diff, so one node's log serves them all.
fn checksums(event: &ResourceEvent) -> Option<(String, String)> {
    let old = event.old_value.as_str()?;
    let new = event.new_value.as_str()?;
    (is_checksum(old) && is_checksum(new)).then(|| (old.into(), new.into()))
}

fn diff_of(event: &ResourceEvent, lines: &[Line]) -> Option<Arc<str>> {
    let ending = format!("/{}/{}", event.resource(), event.property.as_deref()?);
    let about_it = lines.iter().filter(|line| line.source.as_ref().is_some_and(|source| source.ends_with(&ending)));
    about_it.filter_map(|line| line.message.as_deref()).find_map(|text| Some(text[text.find("\n@@ ")? + 1..].into()))
}

impl ResourceEvent {
    /// Returns how many different changes go without a diff because too many logs would have to be read.
    pub async fn add_diffs(scoped: &ScopedSource, events: &mut [Self]) -> Result<usize> {
        let mut seen = HashSet::new();
        let changes = events.iter().filter_map(|event| Some((event, checksums(event)?)));
        let (unlike, alike): (Vec<_>, Vec<_>) = changes.partition(|(_, sums)| seen.insert(sums.clone()));
        // One log for each change comes first. The rest help where that node does not log diffs.
        let changes = [&unlike[..], &alike[..]].concat();
        let mut reports: IndexSet<&String> = changes.iter().map(|(event, _)| &event.report).collect();
        if reports.is_empty() {
            return Ok(0);
        }
        reports.truncate(MOST_LOGS);
        let unread = unlike.iter().filter(|(event, _)| !reports.contains(&event.report)).count();
        let wanted = Expr::one_of("hash", reports);
        let mut diffs = HashMap::new();
        let take = |report: Report| {
            let lines = report.logs.and_then(|logs| logs.data).unwrap_or_default();
            for (event, sums) in changes.iter().filter(|(event, _)| event.report == report.hash) {
                diffs.extend(diff_of(event, &lines).map(|diff| (sums.clone(), diff)));
            }
        };
        scoped.source.each(&scoped.query("reports[hash, logs] {}", wanted)?, take).await?;
        for event in events {
            event.diff = checksums(event).and_then(|sums| diffs.get(&sums).cloned());
        }
        Ok(unread)
    }
}
