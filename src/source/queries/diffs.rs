//! The diffs behind changes to files. An event holds only checksums: Puppet puts the diff in the run's log.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use indexmap::IndexSet;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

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

/// An event's value. A Puppet 8 agent holds the checksum of a catalog's content as bytes, and so reports it in Base64.
pub(super) fn with_plain_checksum<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Value, D::Error> {
    let value = Value::deserialize(deserializer)?;
    let decoded = value.as_str().and_then(|text| String::from_utf8(BASE64.decode(text).ok()?).ok());
    Ok(decoded.filter(|text| is_checksum(text)).map_or(value, Value::String))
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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_checksum_is_decoded() {
        let read = |value: Value| with_plain_checksum(value).unwrap();
        assert_eq!(read(json!(BASE64.encode("{sha256}7692c3ad"))), json!("{sha256}7692c3ad"));
        for kept in [json!("file"), json!(BASE64.encode("hello")), json!("{md5}00"), json!([1]), Value::Null] {
            assert_eq!(read(kept.clone()), kept);
        }
    }
}
