//! Hides secrets in Hiera's values.

use std::sync::LazyLock;

use regex::{Captures, Regex, RegexSet};
use serde_json::Value;

use crate::source::mask::{MASK, NAMING_KEYS, Secrecy, mask_text};

/// An EYAML block and its method, with the line end that a folded YAML string leaves after it.
static ENCRYPTED: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"ENC\[(?:([A-Za-z0-9_]+),)?[^\]]*\]?(?:\n$)?").expect("a valid pattern"));

/// Replaces each EYAML block with its method, as in `[encrypted: PKCS7]`, and masks every other secret.
pub fn hide(value: &mut Value, is_secret: bool, names: &RegexSet) {
    hide_as(value, if is_secret { Secrecy::Secret } else { Secrecy::Open }, names);
}

fn hide_as(value: &mut Value, secrecy: Secrecy, names: &RegexSet) {
    let is_one_block = |text: &str| ENCRYPTED.find(text).is_some_and(|block| block.len() == text.len());
    let label = |block: &Captures| format!("[encrypted: {}]", block.get(1).map_or("PKCS7", |method| method.as_str()));
    match value {
        Value::String(text) => {
            let secrecy = if is_one_block(text) { Secrecy::Open } else { secrecy };
            *text = mask_text(&ENCRYPTED.replace_all(text, label), secrecy, names).into_owned();
        }
        Value::Bool(_) => {}
        _ if secrecy != Secrecy::Open => *value = MASK.into(),
        Value::Array(items) => items.iter_mut().for_each(|item| hide_as(item, secrecy, names)),
        Value::Object(entries) => {
            let pair_names = NAMING_KEYS.iter().filter_map(|key| entries.get(*key)?.as_str());
            let of_pair = Secrecy::of_path(pair_names, names);
            for (key, value) in entries {
                hide_as(value, if key == "value" { of_pair } else { Secrecy::of_name(key, names) }, names);
            }
        }
        _ => {}
    }
}
