//! Hiera 5, for one node: the global layer, the environment's, then the module's.
//!
//! Start at [`Resolver::lookup`]. `config.rs` reads a hierarchy, `layer.rs` finds its files for a node, `data.rs` reads
//! one, and `merge.rs` joins what they hold.

mod answer;
mod config;
mod data;
pub mod glob;
mod interpolate;
pub mod key;
mod layer;
mod level;
mod merge;
mod options;
pub mod secrets;
pub mod template;
mod version_3;

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;
use std::sync::Arc;

use regex::RegexSet;
use serde_json::Value;

pub use self::answer::{FoundValue, LevelResult, LookupAnswer, LookupStep};
pub use self::config::Hierarchy;
pub use self::data::{DataFile, DataFormat};
use self::key::KeySegment;
use self::layer::{HieraLayer, Location};
pub use self::level::{Backend, Level};
pub use self::merge::Merge;
use super::repo::{ControlRepo, Module};
use super::variables::Variables;
use super::{Caveats, FileLocation};
use crate::config::classify::Strategy;
use crate::problem::{Problem, Result};

pub struct Resolver<'a> {
    repo: &'a ControlRepo,
    variables: &'a Variables<'a>,
    layers: LayerCache,
}

/// The layers that were located with one set of variables. Clones share them.
#[derive(Clone, Default)]
pub struct LayerCache(Rc<RefCell<HashMap<LayerName, Rc<HieraLayer>>>>);

#[derive(Clone, PartialEq, Eq, Hash)]
enum LayerName {
    Global,
    Environment,
    Module(String),
    ModuleDefaults(String),
}

impl<'a> Resolver<'a> {
    pub fn new(repo: &'a ControlRepo, variables: &'a Variables<'a>) -> Self {
        Self::with_layers(repo, variables, LayerCache::default())
    }

    pub fn with_layers(repo: &'a ControlRepo, variables: &'a Variables<'a>, layers: LayerCache) -> Self {
        Self { repo, variables, layers }
    }

    /// `merge` overrides `lookup_options`. With `secrets`, what they name is hidden, wherever it is interpolated.
    pub fn lookup(&self, key: &str, merge: Option<&Merge>, secrets: Option<&RegexSet>) -> Result<LookupAnswer> {
        let mut walk = Walk { secrets, ..Walk::new(self) };
        let answer = walk.guarded(key, |walk| walk.lookup(key, merge))?;
        Ok(LookupAnswer { remarks: walk.remarks, ..answer })
    }

    /// Interpolates as `hiera.yaml` does, with no functions.
    pub fn fill_from_variables(&self, template: &str) -> Result<(Value, Caveats)> {
        let mut walk = Walk { allows_functions: false, ..Walk::new(self) };
        Ok((walk.fill(template)?, walk.remarks))
    }

    /// The data files that exist in this node's hierarchy: the site's and those of `modules`.
    pub fn files<'m>(&self, modules: impl IntoIterator<Item = &'m str>) -> Result<Vec<Arc<str>>> {
        let layers = self.site_layers()?;
        let mut files: Vec<_> = layers.iter().flat_map(|layer| layer.files()).map(|file| file.name.clone()).collect();
        for module in modules {
            if matches!(self.repo.module(module)?, Module::WithData(_)) {
                files.extend(self.layer(LayerName::Module(module.into()))?.files().map(|file| file.name.clone()));
            }
        }
        Ok(files)
    }

    pub fn keys(&self) -> Result<Vec<String>> {
        let layers = self.site_layers()?;
        let keys: BTreeSet<&String> =
            layers.iter().flat_map(|layer| layer.files()).flat_map(|file| file.entries.keys()).collect();
        Ok(keys.into_iter().filter(|key| *key != options::LOOKUP_OPTIONS).cloned().collect())
    }

    fn site_layers(&self) -> Result<Vec<Rc<HieraLayer>>> {
        [LayerName::Global, LayerName::Environment].into_iter().map(|name| self.layer(name)).collect()
    }

    fn layer(&self, name: LayerName) -> Result<Rc<HieraLayer>> {
        if let Some(layer) = self.layers.0.borrow().get(&name) {
            return Ok(layer.clone());
        }
        let layer = Rc::new(self.locate(&name)?);
        self.layers.0.borrow_mut().insert(name, layer.clone());
        Ok(layer)
    }

    fn locate_site(&self, hierarchy: &Hierarchy) -> Result<HieraLayer> {
        let mut layer = HieraLayer::locate(self, &hierarchy.levels)?;
        if layer.is_bare() {
            layer.remarks.notes.insert(format!("no level of {} leads to a file for this node", hierarchy.file));
        }
        Ok(layer)
    }

    fn locate(&self, name: &LayerName) -> Result<HieraLayer> {
        match name {
            LayerName::Global => match &self.repo.global_hierarchy {
                Some(hierarchy) => self.locate_site(hierarchy),
                None => Ok(HieraLayer::default()),
            },
            LayerName::Environment => match (&self.repo.checkout.hierarchy, self.repo.data_without_hierarchy) {
                (Some(hierarchy), _) => self.locate_site(hierarchy),
                _ if self.repo.global_hierarchy.is_some() => Ok(HieraLayer::default()),
                (None, Some(folder)) => {
                    let why = "the checkout has no hiera.yaml that says how to read it (global_hiera_config can name the server's)";
                    Ok(HieraLayer::unknown("the data folder".into(), folder.into(), why))
                }
                (None, None) => {
                    let mut layer = HieraLayer::default();
                    let note = "the checkout has no hiera.yaml, so only modules' data is read; hiera_config or global_hiera_config under [classify] can name one";
                    layer.remarks.notes.insert(note.into());
                    Ok(layer)
                }
            },
            LayerName::Module(module) => match self.repo.module(module)? {
                Module::WithData(hierarchy) => HieraLayer::locate(self, &hierarchy.levels),
                Module::NotInstalled(source) => {
                    let why = "it is not installed in this checkout";
                    Ok(HieraLayer::unknown(format!("module {module}"), source.to_string(), why))
                }
                Module::WithoutData | Module::Absent => Ok(HieraLayer::default()),
            },
            LayerName::ModuleDefaults(module) => match self.repo.module(module)? {
                Module::WithData(hierarchy) => HieraLayer::locate(self, &hierarchy.default_levels),
                _ => Ok(HieraLayer::default()),
            },
        }
    }
}

/// The state of one lookup and of those that it causes.
struct Walk<'a> {
    resolver: &'a Resolver<'a>,
    secrets: Option<&'a RegexSet>,
    allows_functions: bool,
    in_progress: Vec<String>,
    depth: usize,
    produced: usize,
    remarks: Caveats,
}

/// What `lookup_options` say about a key.
#[derive(Default)]
struct KeyOptions {
    merge: Option<(Merge, FileLocation)>,
    is_sensitive: bool,
}

impl<'a> Walk<'a> {
    fn new(resolver: &'a Resolver<'a>) -> Self {
        let (in_progress, remarks) = Default::default();
        Self { resolver, secrets: None, allows_functions: true, in_progress, depth: 0, produced: 0, remarks }
    }

    /// A key that is not found gives an empty string.
    fn nested_lookup(&mut self, key: &str) -> Result<Value> {
        Ok(self.guarded(key, |walk| walk.lookup(key, None))?.value.unwrap_or_else(|| "".into()))
    }

    fn lookup(&mut self, key: &str, merge: Option<&Merge>) -> Result<LookupAnswer> {
        let path = key::split(key)?;
        let root = path[0].to_string();
        let inner = &path[1..];
        let module = root.split_once("::").map(|(module, _)| module.to_owned());
        let mut layers = self.resolver.site_layers()?;
        layers.extend(module.clone().map(|module| self.resolver.layer(LayerName::Module(module))).transpose()?);

        let options = self.options(&root, &layers)?;
        let mut answer = LookupAnswer::pending(key, merge, options.merge);
        if root == options::LOOKUP_OPTIONS {
            self.remarks.notes.insert(format!("Puppet keeps {root} to itself: it cannot be looked up"));
            return Ok(answer);
        }
        let mut by_layer = Vec::new();
        for layer in &layers {
            by_layer.push(self.search(layer, &root, &mut answer)?);
        }
        let merged = answer.combine(by_layer)?;
        answer.value = dig(merged, inner).map_err(|problem| problem.within(key))?;
        if let (None, Some(module)) = (&answer.value, module) {
            self.search_module_defaults(module, &root, inner, &mut answer)?;
        }
        if let Some(names) = self.secrets {
            let is_secret =
                |path: &[KeySegment]| options.is_sensitive || path.iter().any(|s| names.is_match(&s.to_string()));
            if let Some(value) = &mut answer.value {
                secrets::hide(value, is_secret(&path), names);
            }
            for step in &mut answer.steps {
                if let LevelResult::Used(found) | LevelResult::Overridden(found) = &mut step.finding {
                    secrets::hide(&mut found.value, is_secret(&path[..1]), names);
                }
            }
        }
        Ok(answer)
    }

    /// These are merged by their own `lookup_options` alone, and never with the layers above.
    fn search_module_defaults(
        &mut self,
        module: String,
        root: &str,
        inner: &[KeySegment],
        answer: &mut LookupAnswer,
    ) -> Result<()> {
        let layer = self.resolver.layer(LayerName::ModuleDefaults(module))?;
        let mut defaults =
            LookupAnswer::pending(&answer.key, None, self.options(root, std::slice::from_ref(&layer))?.merge);
        answer.value = dig(self.search(&layer, root, &mut defaults)?, inner)?;
        if answer.value.is_some() {
            answer.merge = defaults.merge;
            answer.merge_place = defaults.merge_place;
        }
        answer.steps.append(&mut defaults.steps);
        Ok(())
    }

    fn options(&mut self, key: &str, layers: &[Rc<HieraLayer>]) -> Result<KeyOptions> {
        let files: Vec<&DataFile> = layers.iter().flat_map(|layer| layer.files()).collect();
        let Some(rule) = options::rule_for(key, &files) else { return Ok(KeyOptions::default()) };
        let placed = |problem: Problem| problem.within(&rule.place);
        let options = self.interpolate(&rule.options).map_err(placed)?;
        let merge =
            Some(&options["merge"]).filter(|merge| !merge.is_null()).map(Merge::parse).transpose().map_err(placed)?;
        let conversion = &options["convert_to"];
        let is_sensitive =
            conversion.get(0).unwrap_or(conversion).as_str().is_some_and(|to| to.starts_with("Sensitive"));
        if !conversion.is_null() && !is_sensitive {
            self.remarks.unknown.insert(format!("{}: only Puppet can convert {key} to {conversion}", rule.place));
        }
        Ok(KeyOptions { merge: merge.map(|merge| (merge, rule.place.clone())), is_sensitive })
    }

    fn search(&mut self, layer: &HieraLayer, key: &str, answer: &mut LookupAnswer) -> Result<Option<Value>> {
        self.remarks.absorb(&layer.remarks);
        let mut is_settled = answer.is_settled();
        let mut by_level = Vec::new();
        for (level, locations) in &layer.levels {
            let mut by_file = Vec::new();
            for location in locations {
                let (file, finding) = self.consult(level, location, key, is_settled)?;
                let value = if let LevelResult::Used(found) = &finding { Some(found.value.clone()) } else { None };
                is_settled |= value.is_some() && answer.merge.strategy == Strategy::First;
                by_file.push(value);
                answer.steps.push(LookupStep { level: level.clone(), file, finding });
            }
            by_level.push(answer.combine(by_file)?);
        }
        answer.combine(by_level)
    }

    fn consult(
        &mut self,
        level: &str,
        location: &Location,
        key: &str,
        is_settled: bool,
    ) -> Result<(Arc<str>, LevelResult)> {
        let file = match location {
            Location::File(file) => file,
            Location::Absent(name) => return Ok((name.clone(), LevelResult::NoFile)),
            Location::Unknown(place, why) => {
                if !is_settled {
                    self.remarks.unknown.insert(format!("{level} ({place}) may hold {key}: {why}"));
                }
                return Ok((place.clone(), LevelResult::Unknown));
            }
        };
        let Some(entry) = file.entries.get(key) else { return Ok((file.name.clone(), LevelResult::NoKey)) };
        let found = |value| FoundValue { place: entry.place.clone(), value, inner_lines: entry.inner_lines.clone() };
        let finding = match &entry.value {
            // Only the outermost lookup shows what it overrode.
            _ if is_settled && self.depth > 0 => LevelResult::Overridden(found(Value::Null)),
            value if is_settled => LevelResult::Overridden(found(value.clone().unwrap_or_default())),
            Ok(value) => {
                LevelResult::Used(found(self.interpolate(value).map_err(|problem| self.placed(problem, &entry.place))?))
            }
            Err(problem) => return Err(problem.clone()),
        };
        Ok((file.name.clone(), finding))
    }

    /// Names the first few places of a chain of lookups, which is enough to follow it.
    fn placed(&self, problem: Problem, place: &FileLocation) -> Problem {
        if self.in_progress.len() > 4 { problem } else { problem.within(place) }
    }
}

impl LookupAnswer {
    fn pending(key: &str, asked: Option<&Merge>, by_options: Option<(Merge, FileLocation)>) -> Self {
        let (merge, merge_place) = by_options.filter(|_| asked.is_none()).unzip();
        let merge = asked.cloned().or(merge).unwrap_or_default();
        Self { key: key.into(), value: None, merge, merge_place, steps: Vec::new(), remarks: Caveats::default() }
    }

    fn is_settled(&self) -> bool {
        self.merge.strategy == Strategy::First && self.steps.iter().any(|step| step.found().is_some())
    }

    fn combine(&self, places: Vec<Option<Value>>) -> Result<Option<Value>> {
        self.merge.combine(places).map_err(|problem| {
            let places: Vec<_> =
                self.steps.iter().filter_map(LookupStep::found).map(|found| found.place.to_string()).collect();
            problem.within(format!("{} in {}", self.key, places.join(", ")))
        })
    }
}

fn dig(value: Option<Value>, path: &[KeySegment]) -> Result<Option<Value>> {
    match value {
        Some(value) if !path.is_empty() => Ok(key::dig(&value, path)?.cloned()),
        whole => Ok(whole),
    }
}
