//! What two compiles say about one node.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::Preview;
use crate::bolt::secrets::Secrets;
use crate::classify::NodeToClassify;
use crate::evaluator::{NodeInput, PuppetFault};
use crate::impact::difference::{Difference, Resources};
use crate::impact::hiera_changes::{HieraChanges, KeyChange};
use crate::impact::inputs::{Input, Inputs};
use crate::impact::names::{OwnNames, map_strings};
use crate::impact::result::Masking;
use crate::impact::{Attempt, Change, Revision};
use crate::text;

const NO_PUPPET: &str = "nothing can be compiled here, so only Hiera values and classes are known";
const COLLECTS: &str = "it collects exported resources, which only a server can do";

/// Its texts have the node's own names folded. With nothing in it, the node is unchanged.
#[derive(Default)]
pub struct Outcome {
    pub differences: Vec<Difference>,
    pub changes: Vec<Change>,
    pub error: Option<String>,
    pub unknown: Option<String>,
}

pub struct NodeOutcome {
    pub outcome: Outcome,
    /// `None` if no other node can share the outcome.
    pub inputs: Option<Inputs>,
    pub note: Option<String>,
}

impl Outcome {
    pub fn unknown(why: impl Into<String>) -> Self {
        Self { unknown: Some(why.into()), ..Self::default() }
    }

    pub fn likeness(&self) -> String {
        let mut each: Vec<String> = match self.differences.is_empty() {
            true => self.changes.iter().map(|change| format!("{} {:?}", change.brief(), change.details())).collect(),
            false => self.differences.iter().map(Difference::likeness).collect(),
        };
        each.sort();
        text::sha256(format!("{each:?} {:?} {:?}", self.error, self.unknown).as_bytes())
    }
}

pub struct Comparison<'a> {
    pub preview: &'a Preview,
    pub hiera: HieraChanges<'a>,
}

impl Comparison<'_> {
    pub fn without_puppet(&self, node: &NodeToClassify, names: &OwnNames) -> Outcome {
        let masking = Masking { names: self.preview.secret_names.as_ref(), secrets: Secrets::default() };
        let folded = |key: KeyChange| KeyChange {
            values: key.values.map(|it| map_strings(&it, &|text| names.fold(text))),
            ..key
        };
        let keys = self.hiera.keys_of(node).into_iter().map(|key| Change::of_key(&folded(key), &masking));
        let changes = keys.chain(self.hiera.classes_of(node).iter().map(Change::of_class)).collect();
        Outcome { changes, ..Outcome::unknown(NO_PUPPET) }
    }

    pub fn of(
        &self,
        subject: &NodeToClassify,
        node: &NodeInput,
        names: &OwnNames,
        from: Attempt,
        to: Attempt,
    ) -> NodeOutcome {
        let revisions = &self.preview.revisions;
        let keys = self.hiera.keys_of(subject);
        let secret_names = self.preview.secret_names.as_ref();
        let secret_values = keys
            .iter()
            .filter(|it| secret_names.is_some_and(|names| names.is_match(&it.key)))
            .flat_map(|it| &it.values);
        let secrets =
            from.secrets.iter().chain(&to.secrets).chain(secret_values).fold(Secrets::default(), Secrets::with_telling);
        let masking = Masking { names: secret_names, secrets };
        let mut inputs = from.inputs.zip(to.inputs).map(|(from, to)| Inputs::of(from, to, names));
        let version =
            to.outcome.as_ref().ok().map(|compiled| compiled.puppet_version.as_str()).filter(|it| !it.is_empty());
        let note = version.and_then(|own| node.version_note(own)).map(|note| format!("some nodes were {note}"));
        let said = |fault: &PuppetFault| masking.text(&names.fold(&fault.to_string()));

        let mut outcome = match (from.outcome, to.outcome) {
            (Ok(from), Ok(to)) => {
                // Code that a strict Puppet takes gives the same catalog on a lenient one.
                if let Some(inputs) = inputs.as_mut().filter(|_| node.is_strict == Some(true)) {
                    inputs.each.remove(&Input::Strictness);
                }
                let collects = from.collects_exported || to.collects_exported;
                let [from, to] =
                    [(from, &revisions.from), (to, &revisions.to)].map(|(it, side)| Resources::of(it, side, names));
                let differences = from.differences(&to, names);
                let has_own_name = differences.iter().any(|it| names.is_in(&it.likeness()));
                if let Some(inputs) =
                    inputs.as_mut().filter(|_| from.has_own_source || to.has_own_source || has_own_name)
                {
                    inputs.unique_at.get_or_insert("a resource's value or source".into());
                }
                let changes = differences
                    .iter()
                    .map(|it| Change::of(it, self.place_behind(it, &keys, names), &masking))
                    .collect();
                Outcome { differences, changes, error: None, unknown: collects.then(|| COLLECTS.into()) }
            }
            (Err(old), Ok(_)) => {
                Outcome::unknown(format!("it does not compile at {}: {}", revisions.from.label, said(&old)))
            }
            (Err(old), Err(new)) if without_places(&old.msg) == without_places(&new.msg) => {
                Outcome::unknown(format!("it does not compile on either side: {}", said(&new)))
            }
            (_, Err(new)) if is_this_machines_fault(&new, &revisions.to) => {
                Outcome::unknown(format!("it cannot be compiled on this machine: {}", said(&new)))
            }
            (_, Err(new)) => Outcome { error: Some(said(&new)), ..Outcome::default() },
        };
        if inputs.as_ref().is_some_and(|inputs| inputs.has_masked_fact(node)) {
            outcome.unknown.get_or_insert("its code reads a fact that is masked here".into());
        }
        if let Some(place) = inputs.as_mut().and_then(|inputs| inputs.unique_at.as_mut()) {
            *place = revisions.both().iter().fold(place.clone(), |place, side| side.environment.shortened(&place));
        }
        NodeOutcome { outcome, inputs, note }
    }

    fn place_behind(
        &self,
        difference: &Difference,
        keys: &[KeyChange],
        names: &OwnNames,
    ) -> Option<(String, Option<u64>)> {
        let changed = &self.preview.revisions.changed;
        let is_changed = |file: &String| changed.iter().any(|name| name.starts_with(Path::new(file)));
        let of_key =
            |key: &KeyChange| key.place.as_ref().map(|place| (place.file.to_string(), Some(place.line as u64)));
        let declared = difference.declared.clone().map(|(file, line)| (file, Some(line)));
        let source = difference.source_file.clone().filter(is_changed).map(|file| (file, None));
        let edits = names.unfold(&difference.likeness());
        let only_key = || if let [only] = keys { of_key(only) } else { None };
        let only_file =
            || changed.first().filter(|_| changed.len() == 1).map(|name| (name.display().to_string(), None));
        source
            .or_else(|| keys.iter().filter(|key| key.shows_in(&edits)).find_map(of_key))
            .or_else(|| declared.clone().filter(|(file, _)| is_changed(file)))
            .or_else(only_key)
            .or_else(only_file)
            .or(declared)
    }
}

/// An edit above an old error moves it, and does not make it new.
fn without_places(message: &str) -> std::borrow::Cow<'_, str> {
    static PLACE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(line|column):? \d+").expect("the pattern is fixed"));
    PLACE.replace_all(message, "")
}

/// A module that a deployment would install, a back end that only a server reaches, or the evaluator itself.
fn is_this_machines_fault(fault: &PuppetFault, revision: &Revision) -> bool {
    static OUT_OF_REACH: LazyLock<Regex> = LazyLock::new(|| {
        let words = "connection refused|failed to open tcp|getaddrinfo|network is unreachable|timed out|execution expired|\
                     hiera.eyaml|cannot load such file|_private_key";
        Regex::new(&format!("(?i){words}")).expect("the pattern is fixed")
    });
    static MISSING: LazyLock<Regex> = LazyLock::new(|| {
        let what = r"(?i)(?:could not find (?:declared )?(?:class|template)|unknown (?:function|resource type):?|resource type not found:|unable to find '\w+' function named) '?(?:::)?(\w+)(::|/)?";
        Regex::new(what).expect("the pattern is fixed")
    });
    let checkout = &revision.checkout;
    let is_not_installed = |found: regex::Captures| {
        let module = found[1].to_lowercase();
        let is_there = revision.environment.modulepath.iter().any(|folder| folder.join(&module).is_dir());
        // A function or a type with no module in its name may come from any that is missing.
        let is_unnamed = found.get(2).is_none() && !found[0].contains("class") && !checkout.gaps.is_empty();
        !is_there && (checkout.puppetfile_names(&module) || is_unnamed)
    };
    [PuppetFault::EVALUATOR, "bolt/puppetdb-error"].contains(&fault.kind.as_str())
        || OUT_OF_REACH.is_match(&fault.msg)
        || MISSING.captures(&fault.msg).is_some_and(is_not_installed)
}
