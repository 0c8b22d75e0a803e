//! A control repository's manifests and data. Each file is read when first needed, and once.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use walkdir::WalkDir;

use super::checkout::{Checkout, GapSource, HIERA_CONFIG, place};
use super::hiera::{DataFile, DataFormat, Hierarchy, glob};
use super::manifest::syntax::Definition;
use super::manifest::{DefinitionKind, Manifest};
use crate::config::classify::ClassifySettings;
use crate::config::resolve_path;
use crate::problem::{Problem, Result};
use crate::text::file;

const DATA_EXTENSIONS: [&str; 4] = ["yaml", "yml", "eyaml", "json"];

pub struct ControlRepo {
    pub checkout: Checkout,
    pub(super) global_hierarchy: Option<Hierarchy>,
    /// Which branch it is, where each environment has one.
    pub(super) remark: Option<String>,
    pub(super) data_without_hierarchy: Option<&'static str>,
    /// The main manifests, joined in the order that Puppet reads them.
    pub(super) site: Manifest,
    data: Cache<Result<DataFileState>>,
    listings: Cache<Option<Arc<HashSet<OsString>>>>,
    broken_links: Cache<Option<String>>,
    globs: Cache<Result<Arc<[PathBuf]>>>,
    modules: Cache<Result<Module>>,
    definitions: Cache<Result<Option<Arc<Definition>>>>,
}

#[derive(Clone)]
pub(super) enum Module {
    WithData(Arc<Hierarchy>),
    WithoutData,
    NotInstalled(GapSource),
    /// Nothing in the checkout names it.
    Absent,
}

#[derive(Clone)]
pub(super) enum DataFileState {
    Present(Arc<DataFile>),
    Absent,
    /// Why a server may have it, although this checkout does not.
    Elsewhere(String),
}

impl ControlRepo {
    pub fn open(root: &Path, settings: &ClassifySettings) -> Result<Self> {
        let global = settings.global_hiera_config.as_ref().map(|file| resolve_path(root, file));
        let checkout = match &global {
            Some(global) if *global == root.join(&settings.hiera_config) => Checkout::without_hierarchy(root)?,
            _ => Checkout::open(root, &settings.hiera_config)?,
        };
        let read_global = |file: &PathBuf| {
            let path = resolve_path(&checkout.root, file);
            let text =
                file::read(&path).map_err(|problem| problem.next("Correct global_hiera_config under [classify]."))?;
            Hierarchy::parse_global(&text, checkout.name_of(&path), &checkout.root)
        };
        let global_hierarchy = settings.global_hiera_config.as_ref().map(read_global).transpose()?;
        let manifests = checkout.manifest_files()?;
        let has_modules = checkout.module_folders.iter().any(|folder| checkout.root.join(folder.path()).is_dir());
        if checkout.hierarchy.is_none() && global.is_none() && manifests.is_empty() && !has_modules {
            return Err(Problem::usage(format!(
                "{} has no {HIERA_CONFIG}, manifests or modules",
                checkout.root.display()
            ))
            .next("Name the top folder of a control repository."));
        }
        let mut site = Manifest::default();
        for path in manifests {
            site.append(Manifest::parse(&file::read(&path)?, &checkout.name_of(&path))?);
        }
        Ok(Self {
            data_without_hierarchy: checkout.data_without_hierarchy(),
            checkout,
            global_hierarchy,
            remark: None,
            site,
            data: Cache::default(),
            listings: Cache::default(),
            broken_links: Cache::default(),
            globs: Cache::default(),
            modules: Cache::default(),
            definitions: Cache::default(),
        })
    }

    pub fn root(&self) -> &Path {
        &self.checkout.root
    }

    /// What results call a file.
    pub fn name_of(&self, path: &Path) -> Arc<str> {
        self.checkout.name_of(path)
    }

    /// Every data file that the environment's hierarchy could name, whether or not any node uses it.
    pub fn data_files(&self) -> Vec<Arc<str>> {
        let mut folders = HashSet::new();
        for level in self
            .checkout
            .hierarchy
            .as_deref()
            .into_iter()
            .chain(&self.global_hierarchy)
            .flat_map(|hierarchy| &hierarchy.levels)
        {
            folders.insert(place::fixed_part(&level.datadir));
        }
        // The root holds much that is not data.
        folders.retain(|folder| ![".", "/"].contains(folder));
        let mut files = Vec::new();
        for folder in folders {
            for entry in WalkDir::new(self.root().join(folder)).into_iter().flatten() {
                let extension = entry.path().extension().unwrap_or_default();
                if DATA_EXTENSIONS.iter().any(|known| extension == *known) {
                    files.push(self.name_of(entry.path()));
                }
            }
        }
        files
    }

    pub(super) fn data_file(&self, path: &Path, format: DataFormat) -> Result<DataFileState> {
        self.data.get(&path.to_string_lossy(), || {
            // A fact can make any name at all, and one that the system refuses names no file.
            if !self.has_same_case(path) || !path.is_file() {
                return Ok(self.why_missing(path).map_or(DataFileState::Absent, DataFileState::Elsewhere));
            }
            let file = DataFile::parse(&file::read(path)?, self.name_of(path), format)?;
            Ok(DataFileState::Present(Arc::new(DataFile {
                has_byte_order_mark: file::has_byte_order_mark(path),
                ..file
            })))
        })
    }

    /// Where this machine ignores the case of file names, a node still does not.
    fn has_same_case(&self, path: &Path) -> bool {
        !path.ancestors().take_while(|part| *part != self.root()).any(|part| self.is_unlisted(part))
    }

    /// Whether its folder can be read, and has no such name. Most nodes have no file of their own, and this spares each
    /// of them a question to the system.
    fn is_unlisted(&self, path: &Path) -> bool {
        let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else { return false };
        let names = self.listings.get(&folder.to_string_lossy(), || {
            Some(Arc::new(folder.read_dir().ok()?.flatten().map(|entry| entry.file_name()).collect()))
        });
        names.is_some_and(|names| !names.contains(name))
    }

    /// Why a server may have `path`, although it does not exist here.
    pub(super) fn why_missing(&self, path: &Path) -> Option<String> {
        if let Some(gap) = self.checkout.gap_at(path) {
            return Some(format!("{} ({}) is not installed in this checkout", gap.path.display(), gap.source));
        }
        if self.is_unlisted(path) {
            return None;
        }
        self.broken_links.get(&path.to_string_lossy(), || self.broken_link_to(path))
    }

    fn broken_link_to(&self, path: &Path) -> Option<String> {
        let link = path.ancestors().take_while(|part| !part.exists()).find(|part| part.is_symlink())?;
        let name = self.name_of(link);
        let target = place::join(&format!("{name}/.."), &link.read_link().ok()?.to_string_lossy());
        let leads_outside = target.starts_with('/') || target.starts_with("..");
        leads_outside.then(|| format!("{name} is a link to {target}, which is not on this machine"))
    }

    pub(super) fn glob(&self, folder: &Path, pattern: &str) -> Result<Arc<[PathBuf]>> {
        self.globs.get(&format!("{}\0{pattern}", folder.display()), || glob::expand(folder, pattern).map(Into::into))
    }

    pub(super) fn module(&self, name: &str) -> Result<Module> {
        self.modules.get(name, || {
            for folder in self.module_candidates(name) {
                if let Some(gap) = self.checkout.gap_at(&folder) {
                    return Ok(Module::NotInstalled(gap.source));
                }
                if folder.is_dir() {
                    let hierarchy = self.checkout.read_hierarchy(&folder.join(HIERA_CONFIG))?;
                    return Ok(hierarchy.map_or(Module::WithoutData, Module::WithData));
                }
            }
            let is_listed = self.checkout.puppetfile_names(name);
            Ok(if is_listed { Module::NotInstalled(GapSource::Puppetfile) } else { Module::Absent })
        })
    }

    /// From the main manifests, or where Puppet's autoloader would look.
    pub(super) fn definition(&self, kind: DefinitionKind, name: &str) -> Result<Option<Arc<Definition>>> {
        self.definitions.get(&format!("{kind} {name}"), || {
            if let Some(definition) = self.site.definition(kind, name) {
                return Ok(Some(definition));
            }
            let parts: Vec<&str> = name.split("::").collect();
            let module = self.module_candidates(parts[0]).into_iter().find(|folder| folder.is_dir());
            let Some(module) = module.filter(|_| is_class_name(name)) else { return Ok(None) };
            let folder = module.join(if kind == DefinitionKind::Function { "functions" } else { "manifests" });
            // `a::b::c` may also be in `b.pp` or `init.pp`.
            for length in (1..=parts.len()).rev() {
                let stem = if length == 1 { "init".into() } else { parts[1..length].join("/") };
                let path = folder.join(stem + ".pp");
                if path.is_file()
                    && let Some(definition) =
                        Manifest::parse(&file::read(&path)?, &self.name_of(&path))?.definition(kind, name)
                {
                    return Ok(Some(definition));
                }
            }
            Ok(None)
        })
    }

    pub(super) fn has_module(&self, name: &str) -> bool {
        matches!(self.module(name), Ok(Module::WithData(_) | Module::WithoutData))
    }

    /// Where a module may be, in the order of the modulepath.
    fn module_candidates(&self, name: &str) -> Vec<PathBuf> {
        if !is_class_name(name) {
            return Vec::new();
        }
        let on_the_path = self.checkout.module_folders.iter().map(|folder| self.root().join(folder.path()).join(name));
        self.checkout.local_module(name).into_iter().chain(on_the_path).collect()
    }
}

/// Names come from facts too, so this also keeps them from leading anywhere but to a manifest.
pub(super) fn is_class_name(name: &str) -> bool {
    name.split("::").all(|part| {
        part.starts_with(|c: char| c.is_ascii_lowercase())
            && part.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_')
    })
}

pub(super) struct Cache<V>(Mutex<HashMap<String, V>>);

impl<V> Default for Cache<V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<V: Clone> Cache<V> {
    pub fn get(&self, key: &str, make: impl FnOnce() -> V) -> V {
        let mut entries = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = entries.get(key) {
            return known.clone();
        }
        entries.entry(key.into()).or_insert_with(make).clone()
    }
}
