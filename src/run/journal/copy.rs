//! A run's files with their secrets masked, to pass on.

use std::io::{self, BufRead, BufReader};
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::output::{Frame, OutputReader, PLAN_LOG, frame};
use super::{Journal, RunRecord, open_regular};
use crate::problem::ProblemKind;
use crate::source::mask::MASK;

type Mask<'a> = &'a dyn Fn(&str) -> String;

pub struct MaskedCopy {
    pub events: Vec<u8>,
    /// For each node that has any. `None` if it is private to somebody else.
    pub outputs: Option<Vec<(usize, Vec<u8>)>>,
}

impl Journal {
    pub fn masked_copy(&self, record: &RunRecord, mask: Mask) -> io::Result<MaskedCopy> {
        let mut events = Vec::new();
        for line in BufReader::new(open_regular(&self.events_path(record.id))?).split(b'\n') {
            let Ok(mut entry) = serde_json::from_slice::<Value>(&line?) else { continue };
            // On another machine, the file's owner no longer says whose run it was.
            if events.is_empty() {
                entry["user"] = record.header.user.as_str().into();
            }
            mask_strings(&mut entry, mask);
            serde_json::to_writer(&mut events, &entry)?;
            events.push(b'\n');
        }
        let mut outputs = Vec::new();
        let plan = record.is_evaluated().then_some(PLAN_LOG);
        for node in record.positions(|node| node.started.is_some()).into_iter().chain(plan) {
            // A secret may straddle two frames of one stream.
            let mut joined: Vec<(Frame, Vec<u8>)> = Vec::new();
            let read = OutputReader::new(self, record.id, node).read(|kind, bytes| match joined.last_mut() {
                Some((last, text)) if *last == kind && matches!(kind, Frame::Stdout | Frame::Stderr) => {
                    text.extend(bytes)
                }
                _ => joined.push((kind, bytes.into())),
            });
            match read {
                Err(problem) if problem.kind == ProblemKind::Refused => {
                    return Ok(MaskedCopy { events, outputs: None });
                }
                read => read.map_err(|problem| io::Error::other(problem.cause))?,
            };
            let frames = joined.into_iter().map(|(kind, bytes)| masked_frame(kind, &bytes, mask));
            outputs.push((node, frames.collect::<io::Result<Vec<_>>>()?.concat()));
        }
        Ok(MaskedCopy { events, outputs: Some(outputs) })
    }
}

fn masked_frame(kind: Frame, bytes: &[u8], mask: Mask) -> io::Result<Vec<u8>> {
    // A colour between a name and its value would hide the pair from the mask.
    static COLOURS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\x1b\[[0-9;?]*[A-Za-z]").expect("the pattern is fixed"));
    if kind != Frame::Result {
        return frame(kind as u8, mask(&COLOURS.replace_all(&String::from_utf8_lossy(bytes), "")).as_bytes());
    }
    let mut result: Value = serde_json::from_slice(bytes).unwrap_or_default();
    mask_strings(&mut result, mask);
    mask_by_key(&mut result, mask);
    frame(kind as u8, &serde_json::to_vec(&result)?)
}

fn mask_strings(value: &mut Value, mask: Mask) {
    match value {
        Value::String(text) => *text = mask(text),
        Value::Array(items) => items.iter_mut().for_each(|item| mask_strings(item, mask)),
        Value::Object(entries) => entries.values_mut().for_each(|entry| mask_strings(entry, mask)),
        _ => {}
    }
}

/// In a task's result, a key such as `password` gives its value away too.
fn mask_by_key(value: &mut Value, mask: Mask) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| mask_by_key(item, mask)),
        Value::Object(entries) => {
            for (key, entry) in entries {
                let pair = format!("{key}=value1");
                if !entry.is_boolean() && mask(&pair) != pair { *entry = MASK.into() } else { mask_by_key(entry, mask) }
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_result_keeps_its_shape() {
        let result = json!({"value": {"password": 12345678, "ok": "yes"}});
        let frame =
            masked_frame(Frame::Result, result.to_string().as_bytes(), &|text| text.replace("password=", "")).unwrap();
        assert!(frame.ends_with(br#"{"value":{"password":"[masked]","ok":"yes"}}"#));
    }
}
