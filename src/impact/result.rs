//! A preview's outcome, fit to show: each node of the scope is in one group, unchanged or unknown.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use regex::RegexSet;
use serde::Serialize;
use serde_json::{Value, json};

use super::difference::Difference;
use super::hiera_changes::{ClassChange, KeyChange};
use super::names::{map_strings, shown};
use crate::bolt::secrets::{REDACTED, Secrets};
use crate::classify::{FileLocation, hide_secrets};
use crate::model::value_text;
use crate::source::mask::MASK;
use crate::text::{self, DiffLine, count_of, thousands};

const MOST_DIFF_LINES: usize = 2_000;

#[derive(Clone, Default)]
pub struct Impact {
    pub from: String,
    pub to: String,
    /// Errors first, then the largest.
    pub groups: Vec<Group>,
    pub unchanged: Vec<String>,
    /// The nodes, by the reason.
    pub unknown: IndexMap<String, Vec<String>>,
    /// The nodes that are in none of those yet.
    pub pending: usize,
    pub compiled: usize,
    pub notes: Vec<String>,
}

#[derive(Clone, Serialize)]
pub struct Group {
    pub nodes: Vec<String>,
    /// How many of them. The others agree with one of those on all that its compiles read.
    pub compiled: usize,
    pub changes: Vec<Change>,
    /// A compile error that is new.
    pub error: Option<String>,
    /// Why they may have further changes.
    pub unknown: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ChangeKind {
    Added,
    Changed,
    Removed,
}

#[derive(Clone, PartialEq, Serialize)]
pub struct Change {
    /// Such as `File[/etc/motd]`. With no Puppet it is `Hiera[KEY]` or `Class[NAME]`.
    pub resource: String,
    pub change: ChangeKind,
    pub exported: bool,
    pub parameters: BTreeMap<String, OldAndNew>,
    /// Of its content.
    pub diff: Vec<String>,
    /// What most likely brings it about: changed data, a changed file, or else the resource's declaration.
    pub file: Option<String>,
    pub line: Option<u64>,
}

#[derive(Clone, PartialEq, Serialize)]
pub struct OldAndNew {
    pub old: Value,
    pub new: Value,
}

/// What is kept from people. Without `names`, nothing is.
pub(super) struct Masking<'a> {
    pub names: Option<&'a RegexSet>,
    pub secrets: Secrets,
}

impl Masking<'_> {
    pub fn value(&self, name: &str, value: &Value, is_sensitive: bool) -> Value {
        let mut value = value.clone();
        if let Some(names) = self.names.filter(|_| !value.is_null()) {
            self.secrets.redact_value(&mut value);
            hide_secrets(&mut value, is_sensitive || names.is_match(name), names);
        }
        map_strings(&value, &|text| shown(text).replace(REDACTED, MASK))
    }

    pub fn text(&self, text: &str) -> String {
        value_text(&self.value("", &text.into(), false)).into()
    }
}

impl Change {
    pub(super) fn of(difference: &Difference, place: Option<(String, Option<u64>)>, masking: &Masking) -> Self {
        let has_secret_title = masking.names.is_some_and(|names| names.is_match(&difference.title));
        let mut parameters = BTreeMap::new();
        for (name, values) in &difference.parameters {
            let is_sensitive = difference.sensitive.contains(name) || (name == "value" && has_secret_title);
            let [old, new] = values.each_ref().map(|value| masking.value(name, value, is_sensitive));
            parameters.insert(name.clone(), OldAndNew { old, new });
        }
        let mut diff = Vec::new();
        if difference.contents().is_some()
            && let Some(OldAndNew { old, new }) = parameters.remove("content")
        {
            diff = text::diff(&value_text(&old), &value_text(&new)).into_iter().map(unified).collect();
            cut_diff(&mut diff, MOST_DIFF_LINES);
            if diff.is_empty() {
                let why =
                    if masking.names.is_some() && value_text(&new).contains(MASK) { MASK } else { "its last line end" };
                parameters.insert("content".into(), OldAndNew { old: why.into(), new: why.into() });
            }
        }
        let (file, line) = place.unzip();
        let resource = masking.text(&difference.resource());
        Self {
            resource,
            change: difference.kind,
            exported: difference.is_exported,
            parameters,
            diff,
            file,
            line: line.flatten(),
        }
    }

    pub(super) fn of_key(KeyChange { key, values, place }: &KeyChange, masking: &Masking) -> Self {
        let [old, new] = values.each_ref().map(|value| masking.value(key, value, false));
        let parameters = BTreeMap::from([("value".into(), OldAndNew { old, new })]);
        Self { parameters, ..Self::at(format!("Hiera[{key}]"), ChangeKind::Changed, place) }
    }

    pub(super) fn of_class(ClassChange { class, is_added, place }: &ClassChange) -> Self {
        Self::at(format!("Class[{class}]"), if *is_added { ChangeKind::Added } else { ChangeKind::Removed }, place)
    }

    fn at(resource: String, change: ChangeKind, place: &Option<FileLocation>) -> Self {
        let (file, line) = place.as_ref().map(|place| (place.file.to_string(), place.line as u64)).unzip();
        Self { resource, change, exported: false, parameters: BTreeMap::new(), diff: Vec::new(), file, line }
    }

    /// `File[/etc/ntp.conf] +1 −1`, `+ Package[chrony]` or `Package[nginx] 1.22 → 1.24`.
    pub fn brief(&self) -> String {
        let resource = format!("{}{}", if self.exported { "@@" } else { "" }, self.resource);
        let count = |sign| self.diff.iter().filter(|line| line.starts_with(sign)).count();
        let edit = (!self.diff.is_empty()).then(|| format!("+{} −{}", count('+'), count('-')));
        let value = |(name, OldAndNew { old, new }): (&String, &OldAndNew)| {
            let name = if ["ensure", "value"].contains(&name.as_str()) { String::new() } else { format!("{name} ") };
            format!("{name}{} → {}", brief_value(old, 30), brief_value(new, 30))
        };
        match self.change {
            ChangeKind::Added => format!("+ {resource}"),
            ChangeKind::Removed => format!("− {resource}"),
            ChangeKind::Changed => format!(
                "{resource} {}",
                Vec::from_iter(edit.into_iter().chain(self.parameters.iter().map(value))).join(", ")
            ),
        }
    }

    /// Its parameters, and then the diff of its content.
    pub fn details(&self) -> Vec<String> {
        let lines = self.parameters.iter().flat_map(|(name, OldAndNew { old, new })| {
            let sides = [('-', old), ('+', new)].into_iter().filter(|(_, value)| !value.is_null());
            sides.map(move |(sign, value)| format!("{sign}{name} => {}", brief_value(value, 400)))
        });
        lines.chain(self.diff.iter().cloned()).collect()
    }

    pub fn place(&self) -> Option<String> {
        let file = self.file.as_ref()?;
        Some(self.line.map_or_else(|| file.clone(), |line| format!("{file}:{line}")))
    }
}

fn brief_value(value: &Value, width: usize) -> String {
    if value.is_null() { "undef".into() } else { text::fit(&value_text(value), width) }
}

/// Keeps the first lines, and says how many others there were.
pub(super) fn cut_diff(lines: &mut Vec<String>, most: usize) {
    if lines.len() > most {
        let more = lines.split_off(most).len();
        lines.push(format!("\\ {} left out", count_of(more, "more line")));
    }
}

fn unified(line: DiffLine) -> String {
    match line {
        DiffLine::Place(place) => place,
        DiffLine::Same(text) => format!(" {text}"),
        DiffLine::Removed(text) => format!("-{text}"),
        DiffLine::Added(text) => format!("+{text}"),
    }
}

impl Group {
    /// One line. Where it has all the changes of `first`, only the others are named; otherwise they come first.
    pub fn headline(&self, first: Option<&Self>) -> String {
        let briefs = |changes: &mut dyn Iterator<Item = &Change>| {
            Vec::from_iter(changes.take(20).map(Change::brief)).join(" · ")
        };
        let common = first.map_or(&[][..], |first| &first.changes);
        match &self.error {
            Some(error) => format!("✗ {}", error.lines().next().unwrap_or_default()),
            None if (1..self.changes.len()).contains(&common.len())
                && common.iter().all(|it| self.changes.contains(it)) =>
            {
                format!("the same, and {}", briefs(&mut self.changes.iter().filter(|it| !common.contains(it))))
            }
            None => {
                let (shared, own): (Vec<_>, Vec<_>) = self.changes.iter().partition(|it| common.contains(it));
                briefs(&mut own.into_iter().chain(shared))
            }
        }
    }

    /// `380 nodes: 6 compiled, 374 inferred`
    pub fn size(&self) -> String {
        let nodes = count_of(self.nodes.len(), "node");
        match (self.compiled, self.nodes.len() - self.compiled) {
            (0, _) => format!("{nodes}: none compiled"),
            (compiled, inferred) => {
                format!("{nodes}: {} compiled, {} inferred", thousands(compiled), thousands(inferred))
            }
        }
    }
}

impl Impact {
    pub fn has_new_error(&self) -> bool {
        self.groups.iter().any(|group| group.error.is_some())
    }

    /// The largest group that compiles.
    pub fn commonest(&self) -> Option<&Group> {
        self.groups.iter().find(|group| group.error.is_none())
    }

    /// `412 nodes change, in 3 ways; 9,580 do not; 8 unknown`
    pub fn outline(&self) -> String {
        let (failing, changing): (Vec<&Group>, Vec<&Group>) =
            self.groups.iter().partition(|group| group.error.is_some());
        let size = |groups: &[&Group]| groups.iter().map(|group| group.nodes.len()).sum::<usize>();
        let ways = if changing.len() > 1 { format!(", in {} ways", changing.len()) } else { String::new() };
        let verb = if size(&changing) == 1 { "changes" } else { "change" };
        let counts = [
            (size(&failing), "no longer compile"),
            (self.unchanged.len(), "unchanged"),
            (self.unknown.values().map(Vec::len).sum(), "unknown"),
            (self.pending, "to go"),
        ];
        let counts = counts
            .into_iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, words)| format!("; {} {words}", thousands(count)));
        format!("{} {verb}{ways}{}", count_of(size(&changing), "node"), counts.collect::<String>())
    }

    pub fn to_json(&self) -> Value {
        let reasons = self.unknown.iter().map(|(reason, nodes)| json!({"reason": reason, "nodes": nodes}));
        json!({
            "groups": self.groups, "unchanged": self.unchanged, "unknown": Vec::from_iter(self.unknown.values().flatten()),
            "unknown_reasons": reasons.collect::<Value>(), "from": self.from, "to": self.to, "compiled": self.compiled,
            "notes": self.notes,
        })
    }
}
