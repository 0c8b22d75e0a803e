//! A run's files with their secrets masked, to pass on.

use std::io::{self, BufRead, BufReader};
use std::sync::LazyLock;

use regex::{Regex, RegexSet};
use serde_json::Value;

use super::output::{Frame, OutputReader, PLAN_LOG, frame};
use super::{Journal, RunRecord, open_regular};
use crate::problem::ProblemKind;
use crate::source::mask::{MASK, Secrecy, mask_text};
use crate::text::secrets::holds_secret;

pub struct MaskedCopy {
    pub events: Vec<u8>,
    /// For each node that has any. `None` if it is private to somebody else.
    pub outputs: Option<Vec<(usize, Vec<u8>)>>,
}

impl Journal {
    /// `names` matches the names whose values are secret.
    pub fn masked_copy(&self, record: &RunRecord, names: &RegexSet) -> io::Result<MaskedCopy> {
        let mut events = Vec::new();
        for line in BufReader::new(open_regular(&self.events_path(record.id))?).split(b'\n') {
            let Ok(mut entry) = serde_json::from_slice::<Value>(&line?) else { continue };
            // On another machine, the file's owner no longer says whose run it was.
            if events.is_empty() {
                entry["user"] = record.header.user.as_str().into();
            }
            // An event must keep its shape to be read again.
            mask_value(&mut entry, names, &|_| false);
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
            let frames = joined.into_iter().map(|(kind, bytes)| masked_frame(kind, &bytes, names));
            outputs.push((node, frames.collect::<io::Result<Vec<_>>>()?.concat()));
        }
        Ok(MaskedCopy { events, outputs: Some(outputs) })
    }
}

fn masked_frame(kind: Frame, bytes: &[u8], names: &RegexSet) -> io::Result<Vec<u8>> {
    // A colour between a name and its value would hide the pair from the mask.
    static COLOURS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\x1b\[[0-9;?]*[A-Za-z]").expect("the pattern is fixed"));
    if kind != Frame::Result {
        let text = String::from_utf8_lossy(bytes);
        return frame(kind as u8, mask_text(&COLOURS.replace_all(&text, ""), Secrecy::Open, names).as_bytes());
    }
    let mut result: Value = serde_json::from_slice(bytes).unwrap_or_default();
    // In a task's result, a key such as `password` gives its value away too.
    mask_value(&mut result, names, &|key| holds_secret(key, names));
    frame(kind as u8, &serde_json::to_vec(&result)?)
}

fn mask_value(value: &mut Value, names: &RegexSet, is_secret_key: &dyn Fn(&str) -> bool) {
    match value {
        Value::String(text) => *text = mask_text(text, Secrecy::Open, names).into_owned(),
        Value::Array(items) => items.iter_mut().for_each(|item| mask_value(item, names, is_secret_key)),
        Value::Object(entries) => {
            for (key, entry) in entries {
                match !entry.is_boolean() && is_secret_key(key) {
                    true => *entry = MASK.into(),
                    false => mask_value(entry, names, is_secret_key),
                }
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::config::secrets::SecretSettings;

    #[test]
    fn a_result_keeps_its_shape() {
        let result =
            json!({"value": {"password": 12345678, "password_file": "/a", "token": true, "said": ["TOKEN=x"]}});
        let names = SecretSettings::default().names().unwrap();
        let frame = masked_frame(Frame::Result, result.to_string().as_bytes(), &names).unwrap();
        let masked =
            br#"{"value":{"password":"[masked]","password_file":"/a","token":true,"said":["TOKEN=[masked]"]}}"#;
        assert!(frame.ends_with(masked));
    }
}
