//! A run's results, in Bolt's JSON and as text.

use std::fmt::Write as _;
use std::io::{self, Write};

use serde_json::{Map, Value, json};

use super::journal::output::{Frame, OutputReader, PLAN_LOG, StoredOutput};
use super::journal::{Journal, NodeRecord, RunRecord};
use super::{Ending, OnFailure, Outcome, StepSpec};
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
    if let Some(result) = plan_result(journal, record) {
        write!(out, r#", "result": {}"#, text::safe_json(&result.to_string()))?;
    }
    writeln!(
        out,
        r#", "target_count": {count}, "elapsed_time": {seconds}, "run_id": {}, "state": "{state}"}}"#,
        record.id
    )?;
    out.flush()
}

/// What a plan returned, or its error. It is null if the plan did not get that far, and `None` for any other job.
pub fn plan_result(journal: &Journal, record: &RunRecord) -> Option<Value> {
    if record.is_evaluated() {
        let mut stored = None;
        let read = OutputReader::new(journal, record.id, PLAN_LOG).read(|kind, bytes| {
            if kind == Frame::Result {
                stored = serde_json::from_slice::<StoredOutput>(bytes).ok();
            }
        });
        return Some(read.ok().and(stored).and_then(|mut stored| stored.value.remove("result")).unwrap_or_default());
    }
    let last = record.header.steps.last().filter(|step| step.on_failure != OnFailure::EndNode)?;
    let got_through = |node: &NodeRecord| {
        let step = record.header.steps.get(node.step);
        step.zip(node.outcome()).is_some_and(|(step, outcome)| node.started.is_some() && step.lets_pass(outcome))
    };
    Some(if record.nodes.iter().all(got_through) { filled(&last.returns, journal, record) } else { Value::Null })
}

fn filled(returns: &Value, journal: &Journal, record: &RunRecord) -> Value {
    let steps = &record.header.steps;
    let step = returns[StepSpec::RESULTS_OF].as_u64().map(|step| step as usize).filter(|&step| step < steps.len());
    match (step, returns) {
        (Some(step), _) => {
            let result = |node| {
                let name = record.name(node);
                let earlier = steps[..step].iter().filter(|it| it.is_for(name)).count();
                let value = step_value(journal, record, node, Some(earlier));
                let status = if value.contains_key("_error") { "failure" } else { "success" };
                let StepSpec { action, object, .. } = &steps[step];
                json!({"target": name, "action": action, "object": object, "status": status, "value": value})
            };
            (0..record.nodes.len()).filter(|&node| steps[step].is_for(record.name(node))).map(result).collect()
        }
        (_, Value::Array(items)) => items.iter().map(|item| filled(item, journal, record)).collect(),
        (_, Value::Object(entries)) => {
            entries.iter().map(|(key, item)| (key.as_str(), filled(item, journal, record))).collect()
        }
        (_, other) => other.clone(),
    }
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
    let value = if state.started.is_some() { step_value(journal, record, node, None) } else { Map::new() };
    let ending = state.ending.as_deref();
    bolt_item(record.name(node), &step, ending, value)
}

pub fn dry_run_item(target: &str, step: &StepSpec) -> Value {
    bolt_item(target, step, Some(&Ending::new(Outcome::Skipped, "dry run")), Map::new())
}

fn bolt_item(target: &str, step: &StepSpec, ending: Option<&Ending>, value: Map<String, Value>) -> Value {
    let outcome = ending.map(|ending| ending.outcome);
    let value = with_error(value, ending);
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

/// Any outcome but `ok` has an `_error`.
pub(super) fn with_error(mut value: Map<String, Value>, ending: Option<&Ending>) -> Map<String, Value> {
    if ending.is_none_or(|ending| ending.outcome != Outcome::Ok) {
        value.entry("_error").or_insert_with(|| own_error(ending));
    }
    value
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

/// Of the node's step that follows `earlier` others, or else of its last.
fn step_value(journal: &Journal, record: &RunRecord, node: usize, earlier: Option<usize>) -> Map<String, Value> {
    let mut step = StepOutput::default();
    let mut ended = 0;
    let read = OutputReader::new(journal, record.id, node).read(|kind, bytes| match kind {
        _ if earlier.is_some_and(|earlier| ended > earlier) => {}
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
        Frame::Result => {
            ended += 1;
            step.stored = serde_json::from_slice(bytes).ok();
        }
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
