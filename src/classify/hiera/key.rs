//! Dotted keys, such as `users."jo.smith".groups.0`.

use std::fmt;

use serde_json::Value;

use crate::problem::{Problem, Result};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum KeySegment {
    Name(String),
    Index(i64),
}

impl fmt::Display for KeySegment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Name(name) => f.write_str(name),
            Self::Index(index) => write!(f, "{index}"),
        }
    }
}

/// One segment or more.
pub fn split(key: &str) -> Result<Vec<KeySegment>> {
    if !key.contains(['.', '"', '\'']) {
        return Ok(vec![KeySegment::Name(key.into())]);
    }
    let bad = || {
        Problem::usage(format!("{key:?} is not a valid dotted key"))
            .next(r#"Join names with single dots, and quote a name that holds one: users."jo.smith".shell"#)
    };
    let mut segments = Vec::new();
    let mut rest = key;
    loop {
        let (segment, after) = first_segment(rest).ok_or_else(bad)?;
        segments.push(segment);
        if after.is_empty() {
            return Ok(segments);
        }
        rest = after.strip_prefix('.').ok_or_else(bad)?;
    }
}

fn first_segment(text: &str) -> Option<(KeySegment, &str)> {
    let trimmed = text.trim_start();
    if let Some(quote) = trimmed.chars().next().filter(|c| matches!(c, '"' | '\'')) {
        let (name, after) = trimmed[1..].split_once(quote).filter(|(name, _)| !name.is_empty())?;
        return Some((KeySegment::Name(name.into()), after.trim_start()));
    }
    let (word, after) = text.split_at(text.find(['.', '"', '\'']).unwrap_or(text.len()));
    let segment = word.trim().parse().map_or_else(|_| KeySegment::Name(word.trim().into()), KeySegment::Index);
    (!word.is_empty()).then_some((segment, after))
}

/// `None` where a key or an index is absent. As in Puppet, asking a string or a list for a name is an error.
pub fn dig<'v>(mut value: &'v Value, segments: &[KeySegment]) -> Result<Option<&'v Value>> {
    for segment in segments {
        let inner = match (value, segment) {
            (Value::Null, _) => None,
            (Value::Object(entries), KeySegment::Name(name)) => entries.get(name),
            (Value::Object(entries), KeySegment::Index(index)) => entries.get(&index.to_string()),
            (Value::Array(items), KeySegment::Index(index)) => {
                usize::try_from(*index).ok().and_then(|at| items.get(at))
            }
            _ => {
                return Err(Problem::usage(format!("cannot take `{segment}` from {}", kind_of(value)))
                    .next("Shorten the dotted key, or make that value a hash."));
            }
        };
        let Some(inner) = inner else { return Ok(None) };
        value = inner;
    }
    Ok(Some(value))
}

pub fn kind_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "an empty value",
        Value::Bool(_) => "a boolean",
        Value::Number(_) => "a number",
        Value::String(_) => "a string",
        Value::Array(_) => "a list",
        Value::Object(_) => "a hash",
    }
}
