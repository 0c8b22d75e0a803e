//! Hides secrets in Hiera's values.

use std::sync::LazyLock;

use regex::{Captures, Regex, RegexSet};
use serde_json::Value;

use crate::source::mask::MASK;

/// An EYAML block and its method, with the line end that a folded YAML string leaves after it.
static ENCRYPTED: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"ENC\[(?:([A-Za-z0-9_]+),)?[^\]]*\]?(?:\n$)?").expect("a valid pattern"));

/// Replaces each EYAML block with its method, as in `[encrypted: PKCS7]`, and whatever else is under a secret name.
pub fn hide(value: &mut Value, is_secret: bool, names: &RegexSet) {
    let is_one_block = |text: &str| ENCRYPTED.find(text).is_some_and(|block| block.len() == text.len());
    let label = |block: &Captures| format!("[encrypted: {}]", block.get(1).map_or("PKCS7", |method| method.as_str()));
    match value {
        Value::String(text) if text.contains("ENC[") && (!is_secret || is_one_block(text)) => {
            *text = ENCRYPTED.replace_all(text, label).into_owned();
        }
        _ if is_secret => *value = MASK.into(),
        Value::Array(items) => items.iter_mut().for_each(|item| hide(item, false, names)),
        Value::Object(entries) => entries.iter_mut().for_each(|(key, value)| hide(value, names.is_match(key), names)),
        _ => {}
    }
}
