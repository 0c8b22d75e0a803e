//! How two catalogs of one node differ.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::Path;

use indexmap::IndexMap;
use serde_json::{Map, Value};

use super::names::{OwnNames, map_strings};
use super::{ChangeKind, Revision};
use crate::bolt::modules::Modules;
use crate::evaluator::Compiled;
use crate::model::value_text;
use crate::text;

/// Of a class or a defined type, these alone change what a node does. Its other parameters show in its resources.
const CONTAINER_PARAMETERS: [&str; 7] = ["before", "require", "notify", "subscribe", "stage", "noop", "schedule"];
/// These say when a resource is applied and how it is logged, and not what it is.
const BYSTANDERS: [&str; 7] = ["before", "require", "notify", "subscribe", "alias", "tag", "loglevel"];
/// A larger file is compared by its digest.
const LONGEST_COMPARED: usize = 1 << 20;
/// Stands for a file that is not compared as text.
pub const DIGEST: &str = "{sha256}";

/// One resource's, with the node's own names folded and its secrets still in it.
#[derive(Clone, Debug)]
pub struct Difference {
    pub kind_of_resource: String,
    pub title: String,
    pub kind: ChangeKind,
    /// The old and the new value of each parameter that differs. A `source` in a module counts as its `content`.
    pub parameters: BTreeMap<String, [Value; 2]>,
    /// The parameters whose values must not be shown.
    pub sensitive: BTreeSet<String>,
    /// Whether each parameter that differs is a property, or has no bearing on the resource's own state.
    pub is_in_properties: bool,
    pub is_exported: bool,
    pub declared: Option<(String, u64)>,
    /// The file in the repository that its `source` leads to.
    pub source_file: Option<String>,
    /// For a fragment, the file that it is part of.
    pub part_of: Option<String>,
}

struct Resource {
    parameters: Map<String, Value>,
    sensitive: Vec<String>,
    is_exported: bool,
    is_container: bool,
    declared: Option<(String, u64)>,
    source_file: Option<String>,
}

/// By type and title.
pub struct Resources {
    each: IndexMap<(String, String), Resource>,
    /// As [`Compiled::properties`].
    properties: HashMap<String, Vec<String>>,
    /// A `source` holds the node's name, so each node has a file of its own.
    pub has_own_source: bool,
}

impl Resources {
    pub fn of(mut compiled: Compiled, revision: &Revision, names: &OwnNames) -> Self {
        let containers: HashSet<String> = compiled.containers.iter().map(|name| name.to_lowercase()).collect();
        let modules = Modules::in_folders(revision.environment.modulepath.clone());
        let mut all = Self { each: IndexMap::new(), properties: compiled.properties, has_own_source: false };
        for resource in compiled.catalog["resources"].as_array_mut().into_iter().flatten() {
            let [kind, title] = ["type", "title"].map(|key| value_text(&resource[key]).into_owned());
            let is_container = containers.contains(&format!("{kind}[{title}]").to_lowercase());
            let mut parameters = resource["parameters"].as_object_mut().map(std::mem::take).unwrap_or_default();
            parameters.retain(|name, _| !is_container || CONTAINER_PARAMETERS.contains(&name.as_str()));
            let sources = parameters.get("source").map_or(&[][..], one_or_more).iter().filter_map(Value::as_str);
            let sources: Vec<&str> = sources.filter(|url| url.starts_with("puppet:")).collect();
            all.has_own_source |= sources.iter().any(|url| names.is_in(url));
            // Puppet takes the first that exists.
            let paths: Vec<_> = sources.iter().filter_map(|url| modules.source(url)).map(|(_, path)| path).collect();
            if let Some(first) = paths.first() {
                parameters.remove("source");
                let content =
                    if first.is_dir() { paths.iter().map(|path| listing(path)).collect() } else { content_of(first) };
                parameters.insert("content".into(), content.into());
            }
            let mut sensitive: Vec<String> =
                one_or_more(&resource["sensitive_parameters"]).iter().map(|it| value_text(it).into()).collect();
            sensitive.extend(parameters.get("show_diff").is_some_and(|shows| shows == false).then(|| "content".into()));
            let file = resource["file"].as_str().map(|file| revision.environment.shortened(file));
            let resource = Resource {
                parameters,
                sensitive,
                is_container,
                is_exported: resource["exported"] == true,
                declared: file.zip(resource["line"].as_u64()),
                source_file: paths.first().map(|path| revision.environment.shortened(&path.to_string_lossy())),
            };
            all.each.insert((kind, title), resource);
        }
        all
    }

    /// In the order of the new catalog, and then what is gone.
    pub fn differences(&self, new: &Self, names: &OwnNames) -> Vec<Difference> {
        let gone = self.each.keys().filter(|&key| !new.each.contains_key(key));
        let difference = |key: &(String, String)| {
            let sides = [self.each.get(key), new.each.get(key)];
            let (latest, kind) = match sides {
                [Some(_), Some(after)] => (after, ChangeKind::Changed),
                [None, Some(after)] => (after, ChangeKind::Added),
                [before, None] => (before?, ChangeKind::Removed),
            };
            let value = |side: Option<&Resource>, name: &String| {
                side.and_then(|it| it.parameters.get(name)).cloned().unwrap_or_default()
            };
            let parameters = sides.iter().flatten().flat_map(|side| side.parameters.keys());
            let parameters =
                parameters.map(|name| (name.clone(), sides.map(|side| value(side, name)))).filter(|(_, [a, b])| a != b);
            let mut parameters: BTreeMap<String, [Value; 2]> = parameters
                .map(|(name, values)| (name, values.map(|it| map_strings(&it, &|text| names.fold(text)))))
                .collect();
            if let [Some(before), Some(after)] = sides
                && before.is_exported != after.is_exported
            {
                parameters.insert("exported".into(), [before.is_exported.into(), after.is_exported.into()]);
            }
            let is_news = if kind == ChangeKind::Changed { !parameters.is_empty() } else { !latest.is_container };
            let is_property = |name: &String| new.properties.get(&key.0).is_some_and(|names| names.contains(name));
            is_news.then(|| Difference {
                is_in_properties: parameters
                    .keys()
                    .all(|name| is_property(name) || BYSTANDERS.contains(&name.as_str())),
                kind_of_resource: key.0.clone(),
                title: names.fold(&key.1),
                kind,
                parameters,
                sensitive: sides.iter().flatten().flat_map(|side| side.sensitive.clone()).collect(),
                is_exported: sides.iter().flatten().any(|side| side.is_exported),
                declared: latest.declared.clone(),
                source_file: latest.source_file.clone(),
                part_of: new.file_of(key, latest).or_else(|| self.file_of(key, latest)).map(|path| names.fold(&path)),
            })
        };
        new.each.keys().chain(gone).filter_map(difference).collect()
    }

    /// The file that the concat module makes of a fragment.
    fn file_of(&self, (kind, title): &(String, String), resource: &Resource) -> Option<String> {
        let target = match kind.as_str() {
            "Concat_fragment" => resource.parameters.get("target")?.as_str()?,
            "Concat_file" => title,
            _ => return None,
        };
        let whole = self.each.get(&("Concat_file".to_owned(), target.to_owned()));
        Some(whole.and_then(|file| file.parameters.get("path")?.as_str()).unwrap_or(target).into())
    }
}

fn one_or_more(value: &Value) -> &[Value] {
    match value {
        Value::Null => &[],
        Value::Array(items) => items,
        one => std::slice::from_ref(one),
    }
}

fn content_of(file: &Path) -> String {
    let bytes = std::fs::read(file).unwrap_or_default();
    match std::str::from_utf8(&bytes) {
        Ok(text) if text.len() <= LONGEST_COMPARED => text.into(),
        _ => format!("{DIGEST}{}", text::sha256(&bytes)),
    }
}

/// A line for each file in a folder, with its digest.
fn listing(folder: &Path) -> String {
    let files = walkdir::WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter().flatten();
    let line = |file: walkdir::DirEntry| {
        let digest = text::sha256(&std::fs::read(file.path()).unwrap_or_default());
        format!("{} {}\n", file.path().strip_prefix(folder).unwrap_or(file.path()).display(), &digest[..16])
    };
    files.filter(|file| !file.file_type().is_dir()).map(line).collect()
}

impl Difference {
    pub fn resource(&self) -> String {
        format!("{}[{}]", self.kind_of_resource, self.title)
    }

    /// The old and the new text, if its content differs.
    pub fn contents(&self) -> Option<[&str; 2]> {
        let values =
            self.parameters.get("content").filter(|values| values.iter().all(|it| it.is_string() || it.is_null()))?;
        Some(values.each_ref().map(|value| value.as_str().unwrap_or_default()))
    }

    /// What two equal changes share. The lines around an edit may differ from node to node.
    pub fn likeness(&self) -> String {
        let is_edit = |line: &text::DiffLine| matches!(line, text::DiffLine::Added(_) | text::DiffLine::Removed(_));
        let edits = self.contents().map(|[old, new]| Vec::from_iter(text::diff(old, new).into_iter().filter(is_edit)));
        let others = self.parameters.iter().filter(|(name, _)| *name != "content" || edits.is_none());
        format!("{} {:?} {:?} {edits:?}", self.resource(), self.kind, Vec::from_iter(others))
    }
}
