//! The classes that a Hiera key lists, each traced to the line that gave it or took it away.

use serde_json::Value;

use super::hiera::FoundValue;
use super::intent::Inclusion;
use super::{FileLocation, LookupAnswer};

pub struct ListedClass {
    pub class: String,
    pub place: FileLocation,
    pub fate: Inclusion,
}

/// An item of a list, or an entry of a hash, in one data file.
struct Mention<'a> {
    entry: Option<&'a str>,
    value: &'a Value,
    place: FileLocation,
}

impl Mention<'_> {
    fn class(&self) -> Option<&str> {
        class_of(self.entry, self.value)
    }
}

/// In a hash, a string names the class and an empty one, `false` or nothing switches the entry off. Any other value,
/// such as a hash of parameters, leaves the key to name it.
fn class_of<'a>(entry: Option<&'a str>, value: &'a Value) -> Option<&'a str> {
    match value {
        Value::String(class) => Some(class.trim()).filter(|class| !class.is_empty()),
        Value::Null | Value::Bool(false) => None,
        _ => entry,
    }
}

/// Each with the index of the item or entry that holds it.
fn members(value: &Value) -> Vec<(usize, Option<&str>, &Value)> {
    match value {
        Value::Object(entries) => {
            entries.iter().enumerate().map(|(at, (key, value))| (at, Some(&**key), value)).collect()
        }
        Value::Array(items) => {
            let inner = |(at, item)| members(item).into_iter().map(move |(_, entry, value)| (at, entry, value));
            items.iter().enumerate().flat_map(inner).collect()
        }
        single => vec![(0, None, single)],
    }
}

fn mentions(found: &FoundValue) -> impl Iterator<Item = Mention<'_>> {
    members(&found.value).into_iter().map(|(at, entry, value)| {
        let line = found.inner_lines.get(at).copied().unwrap_or(found.place.line);
        Mention { entry, value, place: FileLocation { file: found.place.file.clone(), line } }
    })
}

/// The classes of the value, in its order, and then those of weaker levels that did not survive.
pub fn classes_in(answer: &LookupAnswer) -> Vec<ListedClass> {
    let sources: Vec<&FoundValue> = answer.steps.iter().filter_map(|step| step.found()).collect();
    let (Some(value), Some(strongest)) = (&answer.value, sources.first()) else { return Vec::new() };
    let all: Vec<Mention> = sources.iter().flat_map(|found| mentions(found)).collect();
    let is_knockout = |value: &Value| answer.merge.knocked_out(value).is_some();

    let mut listed = Vec::new();
    for (_, entry, value) in members(value).into_iter().filter(|(.., value)| !is_knockout(value)) {
        let Some(class) = class_of(entry, value) else { continue };
        let source = all.iter().find(|mention| mention.entry == entry && mention.class() == Some(class));
        let place = source.map_or(&strongest.place, |mention| &mention.place).clone();
        listed.push(ListedClass { class: class.into(), place, fate: Inclusion::Included });
    }
    // A dotted key's sources hold more than the classes.
    if answer.key.contains('.') {
        return listed;
    }
    for mention in all.iter().filter(|mention| !is_knockout(mention.value)) {
        let Some(class) = mention.class().filter(|class| listed.iter().all(|known| known.class != *class)) else {
            continue;
        };
        let knocks_it_out = |other: &&Mention| {
            answer.merge.knocked_out(other.value).is_some_and(|name| name == class || name.is_empty())
        };
        let cause = match mention.entry {
            Some(_) => all.iter().find(|other| other.entry == mention.entry && other.class() != Some(class)),
            None => all.iter().find(knocks_it_out),
        };
        let how = match cause {
            Some(other) if is_knockout(other.value) => "knocked out",
            Some(other) if other.class().is_none() => "switched off",
            _ => "overridden",
        };
        let by = cause.map_or(&strongest.place, |other| &other.place).clone();
        listed.push(ListedClass {
            class: class.into(),
            place: mention.place.clone(),
            fate: Inclusion::Dropped { how, by },
        });
    }
    listed
}
