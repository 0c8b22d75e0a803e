//! Holds a node's noop run against what was predicted for it.

use serde_json::{Value, json};

use super::report::Report;
use super::{ERROR_KIND, refusal};
use crate::bolt::secrets::Secrets;
use crate::impact::{Expectation, ExpectedCode, PendingChange, hashes_in};
use crate::model::value_text;
use crate::run::{NodeRun, StepResult};
use crate::text::{self, count_of};
use crate::transport::Stream;

/// Why the node must be left as it is, if it must.
pub(super) fn objection(
    expectation: &Expectation,
    report: Option<Report>,
    secrets: &Secrets,
    node: &mut NodeRun,
) -> Option<StepResult> {
    let Some(report) = report.filter(|report| !report.has_failed()) else {
        let message = "Nothing was changed: the noop run failed, so what a real one would do is not known";
        return Some(refusal(node, "the noop failed", "NOOP_FAILED", message).with_output());
    };
    if let ExpectedCode::Files { commit: Some(commit), .. } = &expectation.code
        && let Some(other) = other_commit(&report.code_version(), commit)
    {
        let message =
            format!("Nothing was changed: the node would run the commit {other}, and the preview was of {commit:.12}");
        return Some(refusal(node, "it has other code", "OTHER_CODE", &message).with_output());
    }
    let name = node.target().name.clone();
    // An event with no property is a refresh, which follows from another change.
    let pending = report.events().filter(|(_, event)| event["status"] == "noop").filter_map(|(resource, event)| {
        let (property, message) = (event["property"].as_str()?, event["message"].as_str().unwrap_or_default());
        Some(PendingChange { resource, property, old: &event["previous_value"], new: &event["desired_value"], message })
    });
    let unpredicted: Vec<PendingChange> = pending.filter(|change| !expectation.allows(&name, change)).collect();
    if unpredicted.is_empty() {
        return None;
    }
    let mut listed = Vec::new();
    for PendingChange { resource, property, message, .. } in unpredicted {
        // As Puppet words an error, so that the run's changes show it.
        let line = format!("Error: /Stage[main]/{resource}/{property}: not predicted: {message}");
        node.pane().write(Stream::Stderr, format!("{}\n", text::safe_line(&secrets.redact(&line))).as_bytes());
        listed.push(json!({"resource": resource, "property": property, "message": message}));
    }
    let reason = format!("{} not predicted", count_of(listed.len(), "change"));
    let message = format!("Nothing was changed: {reason}");
    node.pane().say(&message);
    let mut listed = Value::from(listed);
    secrets.redact_value(&mut listed);
    let result = StepResult::failed(reason).with_output().with("puppet", "noop").with("unpredicted", listed);
    Some(result.with_error(ERROR_KIND, "NOT_PREDICTED", &message, json!({})))
}

/// The commit in a code version, unless it is the `expected` one. A timestamp is none.
fn other_commit(version: &Value, expected: &str) -> Option<String> {
    let version = value_text(version);
    let hashes: Vec<&str> = hashes_in(&version).filter(|hash| !hash.chars().all(|c| c.is_ascii_digit())).collect();
    hashes.last().filter(|_| !hashes.iter().any(|hash| expected.starts_with(hash))).map(|&hash| hash.into())
}
