//! A node's own name and address, taken out of a text so that nodes can be compared, and put back for another node.

use serde_json::Value;

use crate::text::own_name::{NODE, is_telling, replace_word};

/// From Unicode's private area: for the certname, its first label and the address.
const MARKS: [&str; 3] = ["\u{f0000}", "\u{f0001}", "\u{f0002}"];

#[derive(Clone, Debug, Default)]
pub struct OwnNames([Option<String>; 3]);

impl OwnNames {
    pub fn of(certname: &str, facts: &Value) -> Self {
        let address = facts["networking"]["ip"].as_str().or(facts["ipaddress"].as_str());
        let names = [Some(certname), certname.split_once('.').map(|(label, _)| label), address];
        Self(names.map(|name| name.filter(|name| is_telling(name)).map(Into::into)))
    }

    pub fn list(&self) -> Vec<&str> {
        self.0.iter().flatten().map(String::as_str).collect()
    }

    /// Nodes that differ in this cannot stand for each other.
    pub fn kinds(&self) -> [bool; 3] {
        self.0.each_ref().map(Option::is_some)
    }

    pub fn fold(&self, text: &str) -> String {
        self.pairs().fold(text.into(), |text, (name, mark)| replace_word(&text, name, mark))
    }

    pub fn unfold(&self, text: &str) -> String {
        self.pairs().fold(text.into(), |text, (name, mark)| text.replace(mark, name))
    }

    pub fn is_in(&self, text: &str) -> bool {
        self.pairs().any(|(name, _)| text.contains(name))
    }

    fn pairs(&self) -> impl Iterator<Item = (&str, &'static str)> {
        self.0.iter().zip(MARKS).filter_map(|(name, mark)| Some((name.as_deref()?, mark)))
    }
}

/// A folded text, for people.
pub fn shown(folded: &str) -> String {
    MARKS
        .into_iter()
        .zip([NODE, NODE, "<address>"])
        .fold(folded.into(), |text, (mark, words)| text.replace(mark, words))
}

/// Changes each string and each key.
pub fn map_strings(value: &Value, change: &dyn Fn(&str) -> String) -> Value {
    match value {
        Value::String(text) => change(text).into(),
        Value::Array(items) => items.iter().map(|item| map_strings(item, change)).collect(),
        Value::Object(entries) => entries.iter().map(|(key, item)| (change(key), map_strings(item, change))).collect(),
        other => other.clone(),
    }
}
