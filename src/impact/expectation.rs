//! What each node may change in a rollout: that which a preview or a noop run predicted.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io::Write;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::ChangeKind;
use super::difference::{DIGEST, Difference};
use super::names::OwnNames;
use crate::model::value_text;
use crate::problem::{Problem, Result, ResultExt};
use crate::run::Outcome;
use crate::run::changes::{self, ChangeStatus};
use crate::run::journal::{Journal, RunRecord};
use crate::text::own_name::without_own_name;
use crate::text::{self, file};

const VERSION: u32 = 1;
const LARGEST_FILE: u64 = 256 << 20;
/// Each property of these goes by its own value alone. Other types turn parameters into `ensure` and the like.
const PLAIN_TYPES: [&str; 6] = ["File", "Package", "User", "Group", "Cron", "Host"];
/// Puppet reports these in another form than the catalog's.
const REWORDED: [&str; 6] = ["ensure", "owner", "group", "gid", "enable", "returns"];

#[derive(Clone, Serialize, Deserialize)]
pub struct Expectation {
    version: u32,
    pub code: ExpectedCode,
    /// The nodes that change in each way. A node of each is a canary.
    pub groups: Vec<Vec<String>>,
    /// The nodes of which nothing is known, and on which nothing may change.
    pub unknown: BTreeSet<String>,
    predictions: Vec<Vec<Prediction>>,
    /// Positions in `predictions`, by certname in lower case.
    nodes: HashMap<String, usize>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ExpectedCode {
    /// A preview's. The working tree has no commit.
    Files { digest: String, commit: Option<String> },
    /// That of a noop run's step.
    Recipe(Value),
}

#[derive(Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Prediction {
    resource: String,
    /// Otherwise only those that are listed may change.
    any_property: bool,
    /// Whether what is below its path may change too.
    is_folder: bool,
    properties: BTreeMap<String, Predicted>,
}

/// Only digests, since values may be secret.
#[derive(Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
struct Predicted {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    old: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    new: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    message: Option<String>,
}

/// An event of a noop run.
pub struct PendingChange<'a> {
    pub resource: &'a str,
    pub property: &'a str,
    pub old: &'a Value,
    pub new: &'a Value,
    pub message: &'a str,
}

impl Expectation {
    pub(super) fn new(code: ExpectedCode) -> Self {
        Self {
            version: VERSION,
            code,
            groups: Vec::new(),
            unknown: BTreeSet::new(),
            predictions: Vec::new(),
            nodes: HashMap::new(),
        }
    }

    pub(super) fn predict(&mut self, certname: &str, predictions: Vec<Prediction>) {
        // Nodes come in runs of their like.
        if self.predictions.last() != Some(&predictions) {
            self.predictions.push(predictions);
        }
        self.nodes.insert(certname.to_lowercase(), self.predictions.len() - 1);
    }

    /// What a finished noop run found pending.
    pub fn of_noop(journal: &Journal, record: &RunRecord) -> Self {
        let recipe = record.header.steps.first().map(|step| step.recipe.clone()).unwrap_or_default();
        let mut expectation = Self::new(ExpectedCode::Recipe(recipe));
        for group in changes::ChangeGrouper::default().groups(journal, record) {
            let names = group.nodes.iter().map(|&node| record.name(node).to_owned());
            if group.ending.outcome != Outcome::Ok || group.changes.is_err() {
                expectation.unknown.extend(names);
                continue;
            }
            expectation.groups.extend((!group.known_changes().is_empty()).then(|| names.collect()));
            for node in group.nodes {
                let pending =
                    changes::of_node(journal, record, node).into_iter().filter(|it| it.status == ChangeStatus::Noop);
                let predicted = pending.filter_map(|change| {
                    let message = Predicted { message: Some(message_digest(&change.message)), ..Predicted::default() };
                    Some(Prediction {
                        resource: change.resource,
                        properties: [(change.property?, message)].into(),
                        ..Prediction::default()
                    })
                });
                expectation.predict(record.name(node), predicted.collect());
            }
        }
        expectation
    }

    pub fn read(path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        let text =
            file::read_from(std::fs::File::open(path).or_usage(format!("cannot read {name}"))?, &name, LARGEST_FILE)?;
        let other = |error| {
            Problem::usage(format!("{name} is no expectation: {error}"))
                .next("`pupdeck impact --save FILE` writes one.")
        };
        let written: Value = serde_json::from_str(&text).map_err(other)?;
        if written["version"].as_u64().is_some_and(|version| version > VERSION.into()) {
            return Err(Problem::usage(format!(
                "{name} has version {}, which is newer than this pupdeck reads",
                written["version"]
            ))
            .next("Upgrade pupdeck, or make the preview again."));
        }
        serde_json::from_value(written).map_err(other)
    }

    /// For its owner alone. It replaces any earlier one whole.
    pub fn save(&self, path: &Path) -> Result<()> {
        let doing = format!("cannot save {}", path.display());
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let mut draft = tempfile::NamedTempFile::new_in(folder).or_failed(&doing)?;
        draft.write_all(self.to_text().as_bytes()).or_failed(&doing)?;
        draft.persist(path).map(drop).or_failed(&doing)
    }

    fn to_text(&self) -> String {
        let mut written = serde_json::json!(self);
        written["nodes"].sort_all_objects();
        format!("{written}\n")
    }

    pub fn digest(&self) -> String {
        text::sha256(self.to_text().as_bytes())[..12].into()
    }

    pub fn covers(&self, certname: &str) -> bool {
        self.nodes.contains_key(&certname.to_lowercase())
    }

    pub fn allows(&self, certname: &str, pending: &PendingChange) -> bool {
        let predictions = self.nodes.get(&certname.to_lowercase()).and_then(|&place| self.predictions.get(place));
        predictions.into_iter().flatten().any(|prediction| prediction.allows(certname, pending))
    }
}

impl Prediction {
    pub(super) fn of(difference: &Difference, names: &OwnNames) -> Vec<Self> {
        let kind = difference.kind_of_resource.as_str();
        let predicted = |(name, [old, new]): (&String, &[Value; 2])| {
            let digest = |value: &Value| match value.as_str().map(|text| names.unfold(text)) {
                Some(text) if name == "content" && text.starts_with(DIGEST) => Some(text),
                Some(text) if name == "content" => Some(format!("{DIGEST}{}", text::sha256(text.as_bytes()))),
                Some(text) if kind == "Package" && name == "ensure" => {
                    text.starts_with(char::is_numeric).then(|| value_digest(&text))
                }
                Some(text) if !REWORDED.contains(&name.as_str()) => Some(value_digest(&text)),
                _ => None,
            };
            // Someone's own edit of a file is lost when its content changes, so the old content is checked too.
            (
                name.clone(),
                Predicted { old: digest(old).filter(|_| name == "content"), new: digest(new), message: None },
            )
        };
        let own = Self {
            resource: names.unfold(&difference.resource()),
            any_property: difference.kind != ChangeKind::Changed
                || !(difference.is_in_properties || PLAIN_TYPES.contains(&kind)),
            is_folder: kind == "File" && difference.source_file.is_some(),
            properties: difference.parameters.iter().map(predicted).collect(),
        };
        let whole = difference.part_of.as_ref().map(|path| Self {
            resource: format!("File[{}]", names.unfold(path)),
            any_property: kind == "Concat_file",
            properties: [("content".into(), Predicted::default())].into(),
            ..Self::default()
        });
        [own].into_iter().chain(whole).filter(|_| !difference.is_exported).collect()
    }

    fn allows(&self, certname: &str, pending: &PendingChange) -> bool {
        let folder = self.resource.trim_end_matches([']', '/']);
        if self.is_folder && pending.resource.strip_prefix(folder).is_some_and(|rest| rest.starts_with('/')) {
            return true;
        }
        if self.resource != pending.resource && self.resource != without_own_name(pending.resource, certname) {
            return false;
        }
        let Some(Predicted { old, new, message }) = self.properties.get(pending.property) else {
            return self.any_property;
        };
        let fits = |predicted: &Option<String>, reported: &Value| {
            let text = value_text(reported);
            match predicted {
                // What Puppet hides, or sums in another way, cannot be compared.
                Some(_) if !reported.is_string() || text.contains("[redacted]") => true,
                Some(digest) if pending.property == "content" => checksum(&text).is_none_or(|sum| sum == *digest),
                Some(digest) => value_digest(&text) == *digest,
                None => true,
            }
        };
        let is_as_said = message
            .as_ref()
            .is_none_or(|digest| *digest == message_digest(&without_own_name(pending.message, certname)));
        fits(old, pending.old) && fits(new, pending.new) && is_as_said
    }
}

/// An agent of Puppet 8 may report one in Base64.
fn checksum(reported: &str) -> Option<String> {
    use base64::Engine;
    let decoded =
        base64::engine::general_purpose::STANDARD.decode(reported).ok().and_then(|bytes| String::from_utf8(bytes).ok());
    Some(decoded.unwrap_or(reported.into())).filter(|sum| sum.starts_with(DIGEST))
}

/// A mode may have lost or gained its first zero.
fn value_digest(text: &str) -> String {
    text::sha256(text.trim().trim_start_matches('0').to_lowercase().as_bytes())
}

fn message_digest(message: &str) -> String {
    value_digest(&message.replace(" (corrective)", "").replace(" (noop)", ""))
}
