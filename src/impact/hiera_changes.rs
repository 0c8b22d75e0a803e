//! The Hiera values and classes that change for a node, by the fast resolver.

use std::collections::BTreeSet;

use serde_json::Value;

use super::Revisions;
use crate::classify::{Classification, FileLocation, Inclusion, LevelResult, LookupAnswer, NodeToClassify};
use crate::yaml;

pub struct KeyChange {
    pub key: String,
    /// The old and the new one. Null is none.
    pub values: [Value; 2],
    pub place: Option<FileLocation>,
}

pub struct ClassChange {
    pub class: String,
    pub is_added: bool,
    pub place: Option<FileLocation>,
}

pub struct HieraChanges<'a> {
    revisions: &'a Revisions,
    /// Those that differ in some file.
    keys: BTreeSet<String>,
}

impl<'a> HieraChanges<'a> {
    pub fn of(revisions: &'a Revisions) -> Self {
        let mut keys = BTreeSet::new();
        for path in &revisions.changed {
            if path.extension().is_some_and(|it| ["yaml", "yml", "eyaml", "json"].iter().any(|known| it == *known)) {
                let read = |side: &super::Revision| {
                    yaml::parse(side.text_of(path).trim_start_matches('\u{feff}'), "").map(|it| it.to_json())
                };
                let [old, new] = revisions.both().map(|side| read(side).unwrap_or_default());
                let all = [&old, &new].into_iter().filter_map(Value::as_object).flat_map(|entries| entries.keys());
                keys.extend(all.filter(|&key| old[key] != new[key] && key != "lookup_options").cloned());
            }
        }
        Self { revisions, keys }
    }

    pub fn keys_of(&self, node: &NodeToClassify) -> Vec<KeyChange> {
        let change = |key: &String| {
            let quoted = if key.contains('.') { format!("\"{key}\"") } else { key.clone() };
            let [old, new] =
                self.revisions.both().map(|side| side.classifier.as_ref().ok()?.lookup(node, &quoted, None).ok());
            let place = [&new, &old].into_iter().flatten().find_map(|answer| self.changed_place(answer));
            let values = [old?, new?].map(|answer| answer.value.unwrap_or_default());
            (values[0] != values[1]).then(|| KeyChange { key: key.clone(), values, place })
        };
        self.keys.iter().filter_map(change).collect()
    }

    fn changed_place(&self, answer: &LookupAnswer) -> Option<FileLocation> {
        let used = answer
            .steps
            .iter()
            .filter_map(|step| if let LevelResult::Used(found) = &step.finding { Some(&found.place) } else { None });
        used.into_iter().find(|place| self.revisions.changed.contains(std::path::Path::new(&*place.file))).cloned()
    }

    pub fn classes_of(&self, node: &NodeToClassify) -> Vec<ClassChange> {
        let [Some(old), Some(new)] = self.revisions.both().map(|side| side.classifier.as_ref().ok()?.intent(node).ok())
        else {
            return Vec::new();
        };
        let only_in = |these: &Classification, others: &Classification, is_added| {
            let has = |all: &Classification, class: &str| {
                all.classes.iter().any(|it| *it.class == *class && it.fate == Inclusion::Included)
            };
            let rows = these.classes.iter().filter(|row| row.fate == Inclusion::Included && !has(others, &row.class));
            Vec::from_iter(rows.map(|row| ClassChange {
                class: row.class.to_string(),
                is_added,
                place: row.place.clone(),
            }))
        };
        [only_in(&new, &old, true), only_in(&old, &new, false)].into_iter().flatten().collect()
    }
}

impl KeyChange {
    /// Whether `text` has a value that only one side of this has.
    pub fn shows_in(&self, text: &str) -> bool {
        let [old, new] = self.values.each_ref().map(|value| {
            let mut found = BTreeSet::new();
            leaves(value, &mut found);
            found
        });
        old.symmetric_difference(&new).any(|leaf| !leaf.is_empty() && text.contains(leaf))
    }
}

fn leaves(value: &Value, found: &mut BTreeSet<String>) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| leaves(item, found)),
        Value::Object(entries) => {
            found.extend(entries.keys().cloned());
            entries.values().for_each(|item| leaves(item, found));
        }
        leaf => _ = found.insert(crate::model::value_text(leaf).into()),
    }
}
