//! `hiera.yaml`, version 5.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::DataFormat;
use crate::classify::FileLocation;
use crate::problem::{Problem, Result};
use crate::yaml::{self, YamlNode};

const FUNCTION_KEYS: [&str; 4] = ["data_hash", "lookup_key", "data_dig", "hiera3_backend"];
const LOCATION_KEYS: [&str; 7] = ["path", "paths", "glob", "globs", "mapped_paths", "uri", "uris"];
const OTHER_KEYS: [&str; 3] = ["name", "datadir", "options"];

pub struct Hierarchy {
    /// Data folders are relative to this.
    pub folder: PathBuf,
    pub levels: Vec<Level>,
    /// A module's `default_hierarchy`, which counts only when no layer has the key.
    pub default_levels: Vec<Level>,
}

pub struct Level {
    pub name: Arc<str>,
    pub place: FileLocation,
    pub datadir: String,
    pub source: LevelSource,
}

pub enum LevelSource {
    Files(DataFormat, Files),
    /// The name of a function that only Puppet can call.
    Function(String),
}

pub enum Files {
    Paths(Vec<String>),
    Globs(Vec<String>),
    /// One path for each item of the variable `list`, which the template calls `item`.
    Mapped {
        list: String,
        item: String,
        template: String,
    },
}

impl Hierarchy {
    pub fn parse(text: &str, file: Arc<str>, folder: &Path) -> Result<Self> {
        let root = yaml::parse(text, &file)?;
        if root.get("version").map(YamlNode::to_json) != Some(5.into()) {
            return Err(Problem::usage(format!("{file} does not say `version: 5`"))
                .next("Only Hiera 5 is read. Convert the file, or name another with classify.hiera_config."));
        }
        let usual =
            yaml::parse("{defaults: {data_hash: yaml_data}, hierarchy: [{name: Common, path: common.yaml}]}", "")?;
        let section = |key| root.get(key).filter(|node| !node.is_null()).or(usual.get(key));
        let reader = Reader { file, defaults: section("defaults") };
        Ok(Self {
            folder: folder.into(),
            levels: reader.levels(section("hierarchy"))?,
            default_levels: reader.levels(section("default_hierarchy"))?,
        })
    }

    /// As much of each level's data folder as is the same for every node.
    pub fn data_folders(&self) -> impl Iterator<Item = PathBuf> {
        let fixed =
            |level: &Level| level.datadir.split('/').take_while(|part| !part.contains("%{")).collect::<PathBuf>();
        self.levels.iter().map(move |level| self.folder.join(fixed(level))).filter(|folder| *folder != self.folder)
    }
}

struct Reader<'a> {
    file: Arc<str>,
    defaults: Option<&'a YamlNode>,
}

impl Reader<'_> {
    fn levels(&self, list: Option<&YamlNode>) -> Result<Vec<Level>> {
        let Some(list) = list else { return Ok(Vec::new()) };
        let levels = list.as_list().ok_or_else(|| self.bad(list, "a hierarchy must be a list of levels"))?;
        levels.iter().map(|level| self.level(level)).collect()
    }

    fn level(&self, level: &YamlNode) -> Result<Level> {
        let name = level.get("name").ok_or_else(|| self.bad(level, "a level needs a name"))?;
        let is_known = |key: &str| FUNCTION_KEYS.iter().chain(&LOCATION_KEYS).chain(&OTHER_KEYS).any(|k| *k == key);
        if let Some((key, node)) = level.as_map().into_iter().flatten().find(|(key, _)| !is_known(key)) {
            return Err(self.bad(node, format!("a level has no setting `{key}`")));
        }
        let datadir = level.get("datadir").or(self.defaults.and_then(|defaults| defaults.get("datadir")));
        Ok(Level {
            name: self.text(name)?.into(),
            place: FileLocation { file: self.file.clone(), line: level.line },
            datadir: datadir.map_or(Ok("data".into()), |node| self.text(node))?,
            source: self.source(level)?,
        })
    }

    fn source(&self, level: &YamlNode) -> Result<LevelSource> {
        let by_default = self.defaults.map(|defaults| self.one_of(defaults, &FUNCTION_KEYS)).transpose()?.flatten();
        let (_, function) = (self.one_of(level, &FUNCTION_KEYS)?.or(by_default))
            .ok_or_else(|| self.bad(level, "neither this level nor `defaults` has a data_hash or lookup_key"))?;
        let format = match self.text(function)?.as_str() {
            "yaml_data" | "eyaml_lookup_key" => DataFormat::Yaml,
            "json_data" => DataFormat::Json,
            other => return Ok(LevelSource::Function(other.into())),
        };
        let files = match self.one_of(level, &LOCATION_KEYS)? {
            Some(("path", node)) => Files::Paths(vec![self.text(node)?]),
            Some(("paths", node)) => Files::Paths(self.texts(node)?),
            Some(("glob", node)) => Files::Globs(vec![self.text(node)?]),
            Some(("globs", node)) => Files::Globs(self.texts(node)?),
            Some(("mapped_paths", node)) => match <[String; 3]>::try_from(self.texts(node)?) {
                Ok([list, item, template]) => Files::Mapped { list, item, template },
                Err(_) => return Err(self.bad(node, "mapped_paths takes a variable, a name for each item and a path")),
            },
            _ => return Err(self.bad(level, "this level needs path, paths, glob, globs or mapped_paths")),
        };
        Ok(LevelSource::Files(format, files))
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
