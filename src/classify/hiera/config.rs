//! `hiera.yaml`, version 5.

use std::path::Path;
use std::sync::Arc;

use serde_json::{Value, json};

use super::DataFormat;
use super::level::{Backend, DataPath, Level, PathKind};
use crate::classify::FileLocation;
use crate::problem::{Problem, Result};
use crate::yaml::{self, YamlNode};

const FUNCTION_KEYS: [&str; 4] = ["data_hash", "lookup_key", "data_dig", "hiera3_backend"];
const LOCATION_KEYS: [&str; 7] = ["path", "paths", "glob", "globs", "mapped_paths", "uri", "uris"];
const OTHER_KEYS: [&str; 3] = ["name", "datadir", "options"];
/// What Puppet assumes for a section that is left out.
const USUAL_SECTIONS: &str = "{defaults: {data_hash: yaml_data}, hierarchy: [{name: Common, path: common.yaml}]}";

pub struct Hierarchy {
    pub file: Arc<str>,
    pub levels: Vec<Level>,
    /// A module's `default_hierarchy`, which counts only when no layer has the key.
    pub default_levels: Vec<Level>,
    /// The file's content, with the sections that Puppet assumes.
    document: Value,
}

impl Hierarchy {
    /// `file` is named from `root`, the checkout's.
    pub fn parse(text: &str, file: Arc<str>, root: &Path) -> Result<Self> {
        Self::read(&yaml::parse(text, &file)?, file, root)
    }

    /// As [`parse`](Self::parse). Only this layer may still be of version 3.
    pub fn parse_global(text: &str, file: Arc<str>, root: &Path) -> Result<Self> {
        let top = yaml::parse(text, &file)?;
        Self::read(&super::version_3::as_version_5(&top).unwrap_or(top), file, root)
    }

    fn read(top: &YamlNode, file: Arc<str>, root: &Path) -> Result<Self> {
        if top.get("version").map(YamlNode::to_json) != Some(5.into()) {
            return Err(Problem::usage(format!("{file} does not say `version: 5`"))
                .next("Convert it, or name another with classify.hiera_config. One of version 3 can be classify.global_hiera_config."));
        }
        let usual = yaml::parse(USUAL_SECTIONS, "")?;
        let section = |key| top.get(key).filter(|node| !node.is_null()).or(usual.get(key));
        let reader = Reader { root, file: file.clone(), defaults: section("defaults") };
        let mut document = top.to_json();
        document["hierarchy"] = section("hierarchy").map(YamlNode::to_json).into();
        Ok(Self {
            levels: reader.levels(section("hierarchy"))?,
            default_levels: reader.levels(section("default_hierarchy"))?,
            file,
            document,
        })
    }

    pub fn all_levels(&self) -> impl Iterator<Item = &Level> {
        self.levels.iter().chain(&self.default_levels)
    }

    /// The text of a `hiera.yaml` at the checkout's root that leads to the same files wherever the checkout is.
    pub fn portable_text(&self) -> String {
        let mut document = self.document.clone();
        let entries = document["hierarchy"].as_array_mut().into_iter().flatten().filter_map(Value::as_object_mut);
        for (entry, level) in entries.zip(&self.levels) {
            let templates: Vec<&str> = level.paths.iter().map(|path| path.template.as_str()).collect();
            let (key, value) = match &level.kind {
                PathKind::None => continue,
                PathKind::Plain => ("paths", json!(templates)),
                PathKind::Glob => ("globs", json!(templates)),
                PathKind::Mapped { list, item } => ("mapped_paths", json!([list, item, templates[0]])),
            };
            entry.retain(|key, _| !LOCATION_KEYS.contains(&key.as_str()));
            entry.insert(key.into(), value);
            entry.insert("datadir".into(), level.datadir.as_str().into());
        }
        // JSON is YAML.
        format!("{document:#}\n")
    }
}

struct Reader<'a> {
    root: &'a Path,
    file: Arc<str>,
    defaults: Option<&'a YamlNode>,
}

impl Reader<'_> {
    fn levels(&self, list: Option<&YamlNode>) -> Result<Vec<Level>> {
        let Some(list) = list else { return Ok(Vec::new()) };
        let levels = list.as_list().ok_or_else(|| self.bad(list, "a hierarchy must be a list of levels"))?;
        levels.iter().map(|level| self.level(level)).collect()
    }

    fn level(&self, node: &YamlNode) -> Result<Level> {
        let name = node.get("name").ok_or_else(|| self.bad(node, "a level needs a name"))?;
        for (key, value) in node.as_map().into_iter().flatten() {
            if !FUNCTION_KEYS.iter().chain(&LOCATION_KEYS).chain(&OTHER_KEYS).any(|known| known == key) {
                return Err(self.bad(value, format!("a level has no setting `{key}`")));
            }
        }
        let datadir = match node.get("datadir").or(self.defaults.and_then(|defaults| defaults.get("datadir"))) {
            Some(datadir) => self.text(datadir)?,
            None => "data".into(),
        };
        let backend = self.backend(node)?;
        let (kind, templates) = self.locations(node)?;
        if matches!((&backend, &kind), (Backend::Files(_), PathKind::None)) {
            return Err(self.bad(node, "this level needs path, paths, glob, globs or mapped_paths"));
        }
        let mut level = Level {
            name: self.text(name)?.into(),
            place: FileLocation { file: self.file.clone(), line: node.line },
            backend,
            datadir,
            kind,
            paths: templates.into_iter().map(|template| DataPath { template, outside: None }).collect(),
            relocated_from: None,
        };
        let folder = self.file.rsplit_once('/').map_or(".", |(folder, _)| folder);
        level.place_in_checkout(self.root, folder);
        Ok(level)
    }

    fn backend(&self, level: &YamlNode) -> Result<Backend> {
        let by_default = match self.defaults {
            Some(defaults) => self.one_of(defaults, &FUNCTION_KEYS)?,
            None => None,
        };
        let Some((_, function)) = self.one_of(level, &FUNCTION_KEYS)?.or(by_default) else {
            return Err(self.bad(level, "neither this level nor `defaults` has a data_hash or lookup_key"));
        };
        Ok(match self.text(function)?.as_str() {
            "yaml_data" | "eyaml_lookup_key" => Backend::Files(DataFormat::Yaml),
            "json_data" => Backend::Files(DataFormat::Json),
            other => Backend::Function(other.into()),
        })
    }

    fn locations(&self, level: &YamlNode) -> Result<(PathKind, Vec<String>)> {
        Ok(match self.one_of(level, &LOCATION_KEYS)? {
            Some(("path", node)) => (PathKind::Plain, vec![self.text(node)?]),
            Some(("paths", node)) => (PathKind::Plain, self.texts(node)?),
            Some(("glob", node)) => (PathKind::Glob, vec![self.text(node)?]),
            Some(("globs", node)) => (PathKind::Glob, self.texts(node)?),
            Some(("mapped_paths", node)) => match <[String; 3]>::try_from(self.texts(node)?) {
                Ok([list, item, template]) => (PathKind::Mapped { list, item }, vec![template]),
                Err(_) => return Err(self.bad(node, "mapped_paths takes a variable, a name for each item and a path")),
            },
            _ => (PathKind::None, Vec::new()),
        })
    }

    fn one_of<'n>(&self, node: &'n YamlNode, keys: &[&'static str]) -> Result<Option<(&'static str, &'n YamlNode)>> {
        let mut present = keys.iter().filter_map(|&key| Some((key, node.get(key)?)));
        match (present.next(), present.next()) {
            (Some((one, _)), Some((other, at))) => {
                Err(self.bad(at, format!("`{one}` and `{other}` exclude each other")))
            }
            (only, _) => Ok(only),
        }
    }

    fn text(&self, node: &YamlNode) -> Result<String> {
        let text = node.as_text().filter(|text| !text.is_empty());
        text.map(String::from).ok_or_else(|| self.bad(node, "expected a string"))
    }

    fn texts(&self, node: &YamlNode) -> Result<Vec<String>> {
        node.as_list().ok_or_else(|| self.bad(node, "expected a list"))?.iter().map(|item| self.text(item)).collect()
    }

    fn bad(&self, node: &YamlNode, cause: impl std::fmt::Display) -> Problem {
        Problem::usage(cause)
            .within(format!("{}, line {}", self.file, node.line))
            .next("Correct that line and try again.")
    }
}
