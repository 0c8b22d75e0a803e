//! A hierarchy as one node sees it: which files its variables lead to.

use std::path::Path;
use std::sync::Arc;

use serde_json::Value;

use super::key::KeySegment;
use super::level::{Backend, DataPath, Level, PathKind};
use super::template::{TemplatePart, pieces, ruby_text};
use super::{DataFile, DataFormat, Resolver, key};
use crate::classify::Caveats;
use crate::classify::checkout::place;
use crate::classify::repo::DataFileState;
use crate::classify::variables::VariableValue;
use crate::problem::{Problem, Result, UserOption};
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

    /// A layer of one level, about which nothing can be known from `file`.
    pub(super) fn unknown(level: String, file: String, why: &str) -> Self {
        Self { levels: vec![(level.into(), vec![Location::Unknown(file.into(), why.into())])], ..Self::default() }
    }

    /// Whether it leads to no file, although nothing about it is unknown.
    pub(super) fn is_bare(&self) -> bool {
        self.levels.iter().flat_map(|(_, locations)| locations).all(|location| matches!(location, Location::Absent(_)))
    }

    pub(super) fn locate(resolver: &Resolver, levels: &[Level]) -> Result<Self> {
        let mut layer = Self::default();
        for level in levels {
            let mut finder = Finder { resolver, level, remarks: &mut layer.remarks, found: Vec::new() };
            finder.find()?;
            layer.levels.push((level.name.clone(), finder.found));
        }
        Ok(layer)
    }
}

struct Finder<'a> {
    resolver: &'a Resolver<'a>,
    level: &'a Level,
    remarks: &'a mut Caveats,
    found: Vec<Location>,
}

impl Finder<'_> {
    fn find(&mut self) -> Result<()> {
        let level = self.level;
        let format = match &level.backend {
            Backend::Files(format) => *format,
            Backend::Function(name) => {
                self.unknown(&format!("only Puppet can call the back end {name}"));
                return Ok(());
            }
        };
        if let Some(written) = &level.relocated_from {
            self.remarks.notes.insert(format!("{written} is read from this checkout"));
        }
        // Puppet joins a relative `datadir` to its folder before it fills it in, so no variable makes it absolute.
        let datadir = if level.datadir.starts_with('%') { &format!("./{}", level.datadir) } else { &level.datadir };
        let Some(datadir) = self.fill(self.resolver, datadir)? else { return Ok(()) };
        let folder = self.resolver.repo.root().join(datadir);
        let mut last_missing = None;
        for path in &level.paths {
            let missing = self.missing_folder(path);
            match &missing {
                None => self.add(&folder, &path.template, format)?,
                Some(why) if missing != last_missing => self.unknown(why),
                Some(_) => {}
            }
            last_missing = missing;
        }
        Ok(())
    }

    /// Why a path's files cannot be seen from here, if a server may well have them.
    fn missing_folder(&self, path: &DataPath) -> Option<String> {
        let repo = self.resolver.repo;
        let Some(outside) = &path.outside else {
            if repo.checkout.gaps.is_empty() && !matches!(self.level.kind, PathKind::Glob) {
                return None;
            }
            let whole = place::join(&self.level.datadir, &path.template);
            return repo.why_missing(&repo.root().join(place::fixed_part(&whole)));
        };
        let environment = match self.resolver.variables.read(&[KeySegment::Name("environment".into())]) {
            Ok(VariableValue::Known(name)) => ruby_text(&name).into_owned(),
            _ => String::new(),
        };
        let folder = place::fixed_part_in(outside, &environment);
        let is_here = repo.root().join(&folder).exists();
        (!is_here).then(|| format!("{folder} is not in the checkout, nor on this machine"))
    }

    fn add(&mut self, folder: &Path, template: &str, format: DataFormat) -> Result<()> {
        let resolver = self.resolver;
        match &self.level.kind {
            PathKind::Plain | PathKind::None => self.add_path(resolver, folder, template, format),
            PathKind::Glob => self.add_glob(folder, template, format),
            PathKind::Mapped { list, item } => {
                for value in self.items_of(list)? {
                    let mut variables = resolver.variables.clone();
                    variables.assign(item, VariableValue::Known(value));
                    self.add_path(&Resolver::new(resolver.repo, &variables), folder, template, format)?;
                }
                Ok(())
            }
        }
    }

    fn add_path(&mut self, resolver: &Resolver, folder: &Path, template: &str, format: DataFormat) -> Result<()> {
        match self.fill(resolver, template)? {
            Some(path) => self.add_file(&folder.join(path), format),
            None => Ok(()),
        }
    }

    fn add_glob(&mut self, folder: &Path, template: &str, format: DataFormat) -> Result<()> {
        let Some(pattern) = self.fill(self.resolver, template)? else { return Ok(()) };
        let written =
            pieces(template).map(|piece| if let TemplatePart::Text(text) = piece { wildcards(text) } else { 0 });
        if wildcards(&pattern) > written.sum() {
            self.unknown("a variable adds wildcards to its glob, which could lead out of the data folder");
            return Ok(());
        }
        for path in self.resolver.repo.glob(folder, &pattern)?.iter() {
            self.add_file(path, format)?;
        }
        Ok(())
    }

    fn add_file(&mut self, path: &Path, format: DataFormat) -> Result<()> {
        let repo = self.resolver.repo;
        match repo.data_file(path, format)? {
            DataFileState::Present(file) => {
                self.check(&file)?;
                self.found.push(Location::File(file));
            }
            DataFileState::Absent => self.found.push(Location::Absent(repo.name_of(path))),
            DataFileState::Elsewhere(why) => self.unknown(&why),
        }
        Ok(())
    }

    fn check(&mut self, file: &DataFile) -> Result<()> {
        let name = &file.name;
        if file.has_byte_order_mark {
            let note =
                "starts with a byte-order mark, so Puppet finds only its first key, or refuses it: save it without one";
            self.remarks.notes.insert(format!("{name} {note}"));
        }
        if !file.is_hash {
            if self.resolver.variables.node.is_strict() != Some(false) {
                return Err(super::data::not_a_hash(name));
            }
            self.remarks.notes.insert(format!(
                "{name} does not hold a hash: this node's Puppet passes over it, and Puppet 8 will not"
            ));
        }
        Ok(())
    }

    fn items_of(&mut self, variable: &str) -> Result<Vec<Value>> {
        let reading = key::split(variable).and_then(|path| self.resolver.variables.read(&path));
        Ok(match reading.map_err(|problem| problem.within(&self.level.place))? {
            VariableValue::Known(Value::Array(items)) => items,
            VariableValue::Known(Value::Object(entries)) => {
                entries.into_iter().map(|(k, v)| vec![k.into(), v].into()).collect()
            }
            VariableValue::Known(Value::String(text)) if text.is_empty() => Vec::new(),
            VariableValue::Known(text @ Value::String(_)) => vec![text],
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

    /// `None` if the path cannot be known or must not be followed; the reason is then recorded instead.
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
            self.unknown(&format!("its path needs a masked value, which {} would reveal", UserOption::ShowSecrets));
        } else if climbs(&path) > climbs(template) {
            self.unknown("a variable leads its path out of the data folder");
        } else if path.starts_with('/') && !template.starts_with('/') {
            let (first_part, _) = resolver.fill_from_variables(template.split('/').next().unwrap_or_default())?;
            if first_part == "" {
                // An empty variable in front, after which Puppet looks from the server's root and finds nothing.
                self.found.push(Location::Absent(path.into()));
            } else {
                self.unknown("a variable leads its path out of the data folder");
            }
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
