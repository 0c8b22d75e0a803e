//! Hides secrets in Hiera's values.

use regex::RegexSet;
use serde_json::Value;

use crate::inventory::mask::MASK;

/// Replaces each EYAML block with its method, as in `[encrypted: PKCS7]`, and whatever else is under a secret name.
pub fn hide(value: &mut Value, is_secret: bool, names: &RegexSet) {
    match value {
        Value::String(text) if is_secret && text.trim().starts_with("ENC[") && text.trim().ends_with(']') => {
            *text = label(text.trim());
        }
        _ if is_secret => *value = MASK.into(),
        Value::String(text) => {
            while let Some(start) = text.rfind("ENC[") {
                let end = text[start..].find(']').map_or(text.len(), |length| start + length + 1);
                text.replace_range(start..end, &label(&text[start..end]));
            }
            if text.starts_with("[encrypted") {
                text.truncate(text.trim_end().len());
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| hide(item, false, names)),
        Value::Object(entries) => entries.iter_mut().for_each(|(key, value)| hide(value, names.is_match(key), names)),
        _ => {}
    }
}

/// A block that names no method is PKCS7.
fn label(block: &str) -> String {
    let method = block["ENC[".len()..].split_once(',').map(|(method, _)| method);
    let is_word = |text: &&str| text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    format!("[encrypted: {}]", method.filter(is_word).unwrap_or("PKCS7"))
}
