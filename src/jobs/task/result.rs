//! A task's output as its result, with no secret left in it.

use serde_json::{Map, Value, json};

use crate::bolt::secrets::{REDACTED, Secrets};
use crate::run::{Outcome, StepResult};

const SENSITIVE_KEY: &str = "_sensitive";

pub struct Redacted {
    pub result: StepResult,
    /// For the pane.
    pub stdout: String,
    pub stderr: String,
}

pub fn read(code: i32, stdout: &[u8], stderr: &[u8], secrets: &Secrets) -> Redacted {
    let mut value = parse(stdout);
    let mut unredacted = value.clone();
    unredacted.remove("_error");
    let mut secrets = secrets.clone();
    if let Some(sensitive) = value.get_mut(SENSITIVE_KEY) {
        secrets = secrets.with(&sensitive.take());
    }
    // `_error` keeps its own keys, whatever short secret they happen to spell.
    for (key, mut item) in std::mem::take(&mut value) {
        match (key.as_str(), &mut item) {
            (SENSITIVE_KEY, item) => *item = REDACTED.into(),
            ("_error", Value::Object(error)) => {
                for field in error.values_mut() {
                    secrets.redact_value(field);
                }
            }
            (_, item) => secrets.redact_value(item),
        }
        value.insert(if key.starts_with('_') { key } else { secrets.redact(&key) }, item);
    }
    let shown = match value.get("_output").and_then(Value::as_str) {
        Some(text) if value.len() == 1 => text.into(),
        _ => format!("{:#}\n", Value::Object(value.clone())),
    };
    let stderr = secrets.redact(&String::from_utf8_lossy(stderr));
    let error = match value.remove("_error").filter(|error| !error.is_null()) {
        Some(own) => Some(complete(own)),
        None => (code != 0).then(|| exit_error(code, stdout.is_empty(), &stderr)),
    };
    let reason = if code == 0 && error.is_some() { "the task gave an error".into() } else { format!("exit {code}") };
    let outcome = if error.is_some() { Outcome::Failed } else { Outcome::Ok };
    value.extend(error.map(|error| ("_error".into(), error)));
    Redacted { result: StepResult { value, unredacted, ..StepResult::new(outcome, reason) }, stdout: shown, stderr }
}

fn parse(stdout: &[u8]) -> Map<String, Value> {
    let (key, value) = match std::str::from_utf8(stdout) {
        Ok(text) => match serde_json::from_str(text) {
            Ok(object) => return object,
            Err(_) => ("_output", without_sensitive(text).into()),
        },
        Err(_) => ("_error", task_error("The task result contained invalid UTF-8 on stdout", json!({}))),
    };
    Map::from_iter([(key.into(), value)])
}

/// A stray line before the object spoils the JSON, and must not expose what the task marked as sensitive.
fn without_sensitive(text: &str) -> String {
    let key = format!("\"{SENSITIVE_KEY}\"");
    text.split_once(&key).map_or_else(|| text.into(), |(before, _)| format!("{before}{key}: {REDACTED}\n"))
}

fn task_error(message: &str, details: Value) -> Value {
    json!({"kind": "puppetlabs.tasks/task-error", "issue_code": "TASK_ERROR", "msg": message, "details": details})
}

fn exit_error(code: i32, is_silent: bool, stderr: &str) -> Value {
    let more = match (is_silent, stderr) {
        (false, _) => String::new(),
        (true, "") => " and no output".into(),
        (true, _) => format!(" and no stdout, but stderr contained:\n{stderr}"),
    };
    task_error(&format!("The task failed with exit code {code}{more}"), json!({"exit_code": code}))
}

fn complete(error: Value) -> Value {
    match error {
        Value::Object(mut fields) if fields.contains_key("msg") => {
            fields.entry("kind").or_insert("bolt/error".into());
            fields.entry("details").or_insert(json!({}));
            fields.into()
        }
        other => json!({
            "kind": "bolt/invalid-task-error",
            "msg": "The task's _error is not an object with a msg",
            "details": {"original_error": other},
        }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn value(code: i32, stdout: &[u8], stderr: &str) -> (Outcome, Value) {
        let result = read(code, stdout, stderr.as_bytes(), &Secrets::default()).result;
        (result.ending.outcome, result.value.into())
    }

    #[test]
    fn only_an_object_is_a_value() {
        assert_eq!(value(0, br#"{"a": 1}"#, "noise"), (Outcome::Ok, json!({"a": 1})));
        assert_eq!(value(0, b"[1]", ""), (Outcome::Ok, json!({"_output": "[1]"})));
        assert_eq!(value(0, b"\xff", "").0, Outcome::Failed);
    }

    #[test]
    fn errors_are_completed_as_bolt_does() {
        let own = json!({"_error": {"msg": "no", "kind": "bolt/error", "details": {}}});
        assert_eq!(value(0, br#"{"_error": {"msg": "no"}}"#, ""), (Outcome::Failed, own));
        assert_eq!(value(0, br#"{"_error": 5}"#, "").1["_error"]["kind"], "bolt/invalid-task-error");
        let silent = "The task failed with exit code 3 and no stdout, but stderr contained:\noops";
        assert_eq!(value(3, b"", "oops").1["_error"]["msg"], silent);
    }

    #[test]
    fn a_sensitive_result_is_hidden_even_in_spoiled_json() {
        for stdout in
            [r#"{"_sensitive": {"k": "hunter2"}, "also": "is hunter2"}"#, "warning\n{\"_sensitive\": \"hunter2\"}"]
        {
            let Redacted { result, stdout, .. } = read(0, stdout.as_bytes(), b"", &Secrets::default());
            assert!(stdout.contains(REDACTED) && !format!("{:?}{stdout}", result.value).contains("hunter2"));
        }
    }
}
