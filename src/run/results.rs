//! A run's results, in Bolt's JSON and as text.

use std::fmt::Write as _;
use std::io::{self, Write};

use serde_json::{Map, Value, json};

use super::journal::output::{Frame, OutputReader, StoredOutput};
use super::journal::{Journal, RunRecord};
use super::{Ending, Outcome, StepSpec};
use crate::text;

/// Bolt's object, written one node at a time so that memory does not grow with the fleet's output.
pub fn write_json(journal: &Journal, record: &RunRecord, out: &mut dyn Write) -> io::Result<()> {
    out.write_all(b"{\"items\": ")?;
    let mut items = text::JsonArray::new(&mut *out);
    for node in completion_order(record) {
        items.push(&item(journal, record, node))?;
    }
    items.finish()?;
    let count = record.nodes.len();
    let seconds = record.elapsed_seconds();
    let state = record.state();
    writeln!(
        out,
        r#", "target_count": {count}, "elapsed_time": {seconds}, "run_id": {}, "state": "{state}"}}"#,
        record.id
    )?;
    out.flush()
}

/// Nodes that never ended come last.
pub fn completion_order(record: &RunRecord) -> Vec<usize> {
    let mut order: Vec<usize> = (0..record.nodes.len()).collect();
    order.sort_by_key(|&node| (record.nodes[node].ended.is_none(), record.nodes[node].ended));
    order
}

/// Bolt's result for a node's last step, with `outcome` and `reason` added. They are null until the node ends.
pub fn item(journal: &Journal, record: &RunRecord, node: usize) -> Value {
    let state = &record.nodes[node];
    let step = record.header.steps.get(state.step).cloned().unwrap_or_default();
    let value = if state.started.is_some() { last_value(journal, record, node) } else { Map::new() };
    let ending = state.ending.as_deref();
    bolt_item(record.name(node), &step, ending, value)
}

pub fn dry_run_item(target: &str, step: &StepSpec) -> Value {
    bolt_item(target, step, Some(&Ending::new(Outcome::Skipped, "dry run")), Map::new())
}

fn bolt_item(target: &str, step: &StepSpec, ending: Option<&Ending>, mut value: Map<String, Value>) -> Value {
    let outcome = ending.map(|ending| ending.outcome);
    if outcome != Some(Outcome::Ok) {
        value.entry("_error").or_insert_with(|| own_error(ending));
    }
    json!({
        "target": target,
        "action": step.action,
        "object": step.object,
        "status": if value.contains_key("_error") { "failure" } else { "success" },
        "outcome": outcome,
        "reason": ending.map(|ending| &ending.reason),
        "value": value,
    })
}

fn own_error(ending: Option<&Ending>) -> Value {
    let (word, message) = match ending {
        Some(ending) => (ending.outcome.to_string(), ending.reason.as_str()),
        None => ("unfinished".into(), "the run is still going"),
    };
    let kind = format!("pupdeck/{}", word.replace('_', "-"));
    json!({"kind": kind, "issue_code": word.to_uppercase(), "msg": message, "details": {}})
}

#[derive(Default)]
struct StepOutput {
    stdout: Vec<u8>,
    stderr: Vec<u8>,
    merged: Vec<u8>,
    is_cut: bool,
    stored: Option<StoredOutput>,
}

fn last_value(journal: &Journal, record: &RunRecord, node: usize) -> Map<String, Value> {
    let mut step = StepOutput::default();
    let read = OutputReader::new(journal, record.id, node).read(|kind, bytes| match kind {
        Frame::Stdout | Frame::Stderr => {
            (if kind == Frame::Stdout { &mut step.stdout } else { &mut step.stderr }).extend_from_slice(bytes);
            step.merged.extend_from_slice(bytes);
        }
        Frame::Cut => {
            step.is_cut = true;
            for stream in [&mut step.stdout, &mut step.stderr, &mut step.merged].into_iter().filter(|s| !s.is_empty()) {
                stream.extend([b"\n", bytes, b"\n"].concat());
            }
        }
        Frame::Step => step = StepOutput::default(),
        Frame::Result => step.stored = serde_json::from_slice(bytes).ok(),
        Frame::Note => {}
    });
    // With no result, the step was cut short, and its output is all that there is.
    let StoredOutput { value: own, with_output } =
        step.stored.unwrap_or(StoredOutput { value: Map::new(), with_output: true });
    let mut value = Map::new();
    if let Err(problem) = read {
        value.insert("output_unavailable".into(), problem.cause.into());
    } else if with_output {
        let streams = [("stdout", step.stdout), ("stderr", step.stderr), ("merged_output", step.merged)];
        value.extend(streams.map(|(name, bytes)| (name.to_owned(), escape_invalid(bytes).into())));
    }
    if step.is_cut {
        value.insert("output_cut".into(), true.into());
    }
    value.extend(own);
    value
}

/// Bytes that are not UTF-8 become `\xNN`, as in Bolt.
fn escape_invalid(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes).unwrap_or_else(|error| {
        error.as_bytes().utf8_chunks().fold(String::new(), |mut text, chunk| {
            text.push_str(chunk.valid());
            for byte in chunk.invalid() {
                _ = write!(text, "\\x{byte:02X}");
            }
            text
        })
    })
}

/// `failed: exit 6, still failing`.
pub fn describe(ending: Option<&Ending>) -> String {
    let Some(Ending { outcome, reason, verdict, .. }) = ending else { return "not finished".into() };
    let verdict = verdict.as_ref().map(|verdict| format!(", {verdict}")).unwrap_or_default();
    format!("{}: {reason}{verdict}", outcome.to_string().replace('_', " "))
}
