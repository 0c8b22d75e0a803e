//! A hierarchy as one node sees it: which files its variables lead to.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;

use super::config::{Files, Hierarchy, Level, LevelSource};
use super::template::{TemplatePart, pieces, ruby_text};
use super::{DataFile, DataFormat, Resolver, key};
use crate::classify::Caveats;
use crate::classify::variables::VariableValue;
use crate::problem::{Problem, Result};
use crate::source::mask::MASK;

#[derive(Default)]
pub struct HieraLayer {
    pub levels: Vec<(Arc<str>, Vec<Location>)>,
    /// Only notes: what is unknown stays with its location, since it matters only to lookups that get that far.
    pub remarks: Caveats,
}

pub enum Location {
    File(Arc<DataFile>),
    Absent(Arc<str>),
    /// Where in `hiera.yaml`, and why.
    Unknown(Arc<str>, String),
}

impl HieraLayer {
    pub fn files(&self) -> impl Iterator<Item = &DataFile> {
        let locations = self.levels.iter().flat_map(|(_, locations)| locations);
        locations.filter_map(|location| if let Location::File(file) = location { Some(&**file) } else { None })
    }

    pub(super) fn locate(resolver: &Resolver, hierarchy: &Hierarchy, levels: &[Level]) -> Result<Self> {
        let mut layer = Self::default();
        for level in levels {
            let mut finder = Finder { resolver, hierarchy, level, remarks: &mut layer.remarks, found: Vec::new() };
            finder.find()?;
            layer.levels.push((level.name.clone(), finder.found));
        }
        Ok(layer)
    }
}

struct Finder<'a> {
    resolver: &'a Resolver<'a>,
    hierarchy: &'a Hierarchy,
    level: &'a Level,
    remarks: &'a mut Caveats,
    found: Vec<Location>,
}

impl Finder<'_> {
    fn find(&mut self) -> Result<()> {
        let resolver = self.resolver;
        let (format, files) = match &self.level.source {
            LevelSource::Files(format, files) => (*format, files),
            LevelSource::Function(name) => {
                self.unknown(&format!("only Puppet can call the back end {name}"));
                return Ok(());
            }
        };
        let Some(datadir) = self.fill(resolver, &self.level.datadir)? else { return Ok(()) };
        let folder = self.hierarchy.folder.join(datadir);
        match files {
            Files::Paths(paths) => paths.iter().try_for_each(|path| self.add_path(resolver, &folder, path, format)),
            Files::Globs(globs) => globs.iter().try_for_each(|glob| self.add_glob(&folder, glob, format)),
            Files::Mapped { list, item, template } => self.items_of(list)?.into_iter().try_for_each(|value| {
                let mut variables = resolver.variables.clone();
                variables.assign(item, VariableValue::Known(value));
                self.add_path(&Resolver::new(resolver.repo, &variables), &folder, template, format)
            }),
        }
    }

    fn add_path(&mut self, resolver: &Resolver, folder: &Path, template: &str, format: DataFormat) -> Result<()> {
        self.fill(resolver, template)?.map_or(Ok(()), |path| self.add_file(&folder.join(path), format))
    }

    fn add_glob(&mut self, folder: &Path, template: &str, format: DataFormat) -> Result<()> {
        let Some(pattern) = self.fill(self.resolver, template)? else { return Ok(()) };
        let written =
            pieces(template).map(|piece| if let TemplatePart::Text(text) = piece { wildcards(text) } else { 0 });
        if wildcards(&pattern) > written.sum() {
            self.unknown("a variable adds wildcards to its glob, which could lead out of the data folder");
            return Ok(());
        }
        let paths: Arc<[PathBuf]> = self.resolver.repo.glob(folder, &pattern)?;
        paths.iter().try_for_each(|path| self.add_file(path, format))
    }

    fn add_file(&mut self, path: &Path, format: DataFormat) -> Result<()> {
        let repo = self.resolver.repo;
        self.found
            .push(repo.data_file(path, format)?.map_or_else(|| Location::Absent(repo.name_of(path)), Location::File));
        Ok(())
    }

    fn items_of(&mut self, variable: &str) -> Result<Vec<Value>> {
        let reading = key::split(variable).and_then(|path| self.resolver.variables.read(&path));
        Ok(match reading.map_err(|problem| problem.within(&self.level.place))? {
            VariableValue::Known(Value::Array(items)) => items,
            VariableValue::Known(Value::Object(entries)) => {
                entries.into_iter().map(|(k, v)| vec![k.into(), v].into()).collect()
            }
            VariableValue::Known(Value::String(text)) => (!text.is_empty()).then(|| text.into()).into_iter().collect(),
            VariableValue::Known(Value::Null) | VariableValue::Unset => Vec::new(),
            VariableValue::Known(other) => {
                let cause = format!("mapped_paths needs a list, but {variable} is {}", key::kind_of(&other));
                return Err(Problem::usage(cause).within(&self.level.place).next("Map over another variable."));
            }
            VariableValue::Unknown(why) => {
                self.unknown(&why);
                Vec::new()
            }
        })
    }

    /// `None` if the path cannot be known or must not be followed; that is then recorded in its stead.
    fn fill(&mut self, resolver: &Resolver, template: &str) -> Result<Option<String>> {
        if !template.contains("%{") {
            return Ok(Some(template.into()));
        }
        let (path, remarks) =
            resolver.fill_from_variables(template).map_err(|problem| problem.within(&self.level.place))?;
        let path = ruby_text(&path).into_owned();
        self.remarks.notes.extend(remarks.notes);
        if let Some(why) = remarks.unknown.first() {
            self.unknown(why);
        } else if path.contains(MASK) {
            self.unknown("its path needs a masked value, which --show-secrets would reveal");
        } else if climbs(&path) > climbs(template) {
            self.unknown("a variable leads its path out of the data folder");
        } else if path.starts_with('/') && !template.starts_with('/') {
            // An empty variable in front, after which Puppet looks from the server's root and finds nothing.
            self.found.push(Location::Absent(path.into()));
        } else {
            return Ok(Some(path));
        }
        Ok(None)
    }

    fn unknown(&mut self, why: &str) {
        self.found.push(Location::Unknown(self.level.place.to_string().into(), why.into()));
    }
}

fn climbs(path: &str) -> usize {
    path.split('/').filter(|part| *part == "..").count()
}

fn wildcards(text: &str) -> usize {
    text.matches(['*', '?', '[', '{', '}', ',', '\\']).count()
}
