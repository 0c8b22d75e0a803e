//! A control repository on disk. Each file is read when first needed, and once.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use regex::Regex;
use walkdir::WalkDir;

use super::hiera::{DataFile, DataFormat, Hierarchy, glob};
use super::manifest::{ClassDefinition, Manifest};
use crate::problem::{Problem, Result, ResultExt};
use crate::text::file;

const USUAL_MODULEPATH: &str = "site-modules:site:modules";

pub struct ControlRepo {
    root: PathBuf,
    pub(super) hierarchy: Option<Arc<Hierarchy>>,
    /// The main manifests, joined in the order that Puppet reads them.
    pub(super) site: Manifest,
    modulepath: Vec<PathBuf>,
    /// Modules that the Puppetfile names, which a checkout usually lacks.
    fetched_on_deploy: HashSet<String>,
    data: Cache<Result<Option<Arc<DataFile>>>>,
    globs: Cache<Result<Arc<[PathBuf]>>>,
    modules: Cache<Result<Module>>,
    classes: Cache<Result<Option<Arc<ClassDefinition>>>>,
}

#[derive(Clone)]
pub(super) enum Module {
    WithData(Arc<Hierarchy>),
    WithoutData,
    NotInstalled,
}

impl ControlRepo {
    pub fn open(root: &Path, hiera_config: &Path) -> Result<Self> {
        let root = root.canonicalize().map_err(|error| {
            Problem::usage(format!("cannot open the control repository {}: {error}", root.display()))
                .next("Check the path.")
        })?;
        let modulepath = environment_setting(&root, "modulepath")?;
        let manifest = environment_setting(&root, "manifest")?;
        let modulepath = modulepath.as_deref().unwrap_or(USUAL_MODULEPATH).split(':');
        let mut repo = Self {
            hierarchy: None,
            site: Manifest::default(),
            modulepath: modulepath.filter(|entry| !entry.contains('$')).map(|entry| root.join(entry.trim())).collect(),
            fetched_on_deploy: puppetfile_modules(
                &file::read_if_present(&root.join("Puppetfile"))?.unwrap_or_default(),
            ),
            data: Cache::default(),
            globs: Cache::default(),
            modules: Cache::default(),
            classes: Cache::default(),
            root,
        };
        repo.hierarchy = repo.read_hierarchy(&repo.root.join(hiera_config))?;
        let manifests = manifest_files(&repo.root.join(manifest.as_deref().unwrap_or("manifests")))?;
        if repo.hierarchy.is_none() && manifests.is_empty() && !repo.modulepath.iter().any(|folder| folder.is_dir()) {
            let cause = format!("{} has no {}, manifests or modules", repo.root.display(), hiera_config.display());
            return Err(Problem::usage(cause).next("Name the top folder of a control repository."));
        }
        for path in manifests {
            let manifest = Manifest::parse(&file::read(&path)?, &repo.name_of(&path))?;
            repo.site.append(manifest);
        }
        Ok(repo)
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// What results call a file.
    pub fn name_of(&self, path: &Path) -> Arc<str> {
        path.strip_prefix(&self.root).unwrap_or(path).to_string_lossy().trim_start_matches("./").into()
    }

    /// Every data file that the environment's hierarchy could name, whether or not any node uses it.
    pub fn data_files(&self) -> Vec<Arc<str>> {
        let folders: HashSet<PathBuf> = self.hierarchy.iter().flat_map(|hierarchy| hierarchy.data_folders()).collect();
        let entries = folders.iter().flat_map(|folder| WalkDir::new(folder).into_iter().flatten());
        let is_data = |path: &Path| {
            path.extension().is_some_and(|ending| ["yaml", "yml", "eyaml", "json"].iter().any(|known| ending == *known))
        };
        entries.filter(|entry| is_data(entry.path())).map(|entry| self.name_of(entry.path())).collect()
    }

    pub(super) fn data_file(&self, path: &Path, format: DataFormat) -> Result<Option<Arc<DataFile>>> {
        self.data.get(&path.to_string_lossy(), || {
            // A fact can make any name at all, and one that the system refuses names no file.
            if !path.is_file() {
                return Ok(None);
            }
            DataFile::parse(&file::read(path)?, self.name_of(path), format).map(|file| Some(Arc::new(file)))
        })
    }

    pub(super) fn glob(&self, folder: &Path, pattern: &str) -> Result<Arc<[PathBuf]>> {
        self.globs.get(&format!("{}\0{pattern}", folder.display()), || glob::expand(folder, pattern).map(Into::into))
    }

    pub(super) fn module(&self, name: &str) -> Result<Module> {
        self.modules.get(name, || match self.module_folder(name) {
            Some(folder) => {
                Ok(self.read_hierarchy(&folder.join("hiera.yaml"))?.map_or(Module::WithoutData, Module::WithData))
            }
            None if self.fetched_on_deploy.contains(name) => Ok(Module::NotInstalled),
            None => Ok(Module::WithoutData),
        })
    }

    /// The definition of a class, from the main manifests or where Puppet's autoloader would look.
    pub(super) fn class(&self, name: &str) -> Result<Option<Arc<ClassDefinition>>> {
        self.classes.get(name, || {
            if let Some(class) = self.site.class(name) {
                return Ok(Some(class));
            }
            let (module, rest) = name.split_once("::").unwrap_or((name, "init"));
            let Some(folder) = self.module_folder(module).filter(|_| is_class_name(name)) else { return Ok(None) };
            let path = folder.join(format!("manifests/{}.pp", rest.replace("::", "/")));
            if !path.is_file() {
                return Ok(None);
            }
            Ok(Manifest::parse(&file::read(&path)?, &self.name_of(&path))?.class(name))
        })
    }

    fn module_folder(&self, name: &str) -> Option<PathBuf> {
        let candidates = self.modulepath.iter().map(|folder| folder.join(name));
        candidates.filter(|_| is_class_name(name)).find(|folder| folder.is_dir())
    }

    fn read_hierarchy(&self, path: &Path) -> Result<Option<Arc<Hierarchy>>> {
        let parse = |text: String| Hierarchy::parse(&text, self.name_of(path), path.parent().unwrap_or(&self.root));
        Ok(file::read_if_present(path)?.map(parse).transpose()?.map(Arc::new))
    }
}

/// Names come from facts too, so this also keeps them from leading anywhere but to a manifest.
pub(super) fn is_class_name(name: &str) -> bool {
    name.split("::").all(|part| {
        part.starts_with(|c: char| c.is_ascii_lowercase())
            && part.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_')
    })
}

/// A setting of the repository's `environment.conf`.
pub fn environment_setting(root: &Path, key: &str) -> Result<Option<String>> {
    let conf = file::read_if_present(&root.join("environment.conf"))?.unwrap_or_default();
    let mut pairs = conf.lines().filter_map(|line| line.split_once('='));
    Ok(pairs.rfind(|(name, _)| name.trim() == key).map(|(_, value)| value.trim().trim_matches(['"', '\'']).into()))
}

fn puppetfile_modules(puppetfile: &str) -> HashSet<String> {
    static MOD: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(?m)^\s*mod[\s(]+['"](?:[^'"/-]+[/-])?([^'"]+)['"]"#).expect("a valid pattern"));
    puppetfile.lines().filter_map(|line| MOD.captures(line)).map(|found| found[1].to_owned()).collect()
}

fn manifest_files(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.exists() {
        return Ok(Vec::new());
    }
    let entries = WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter();
    let mut paths: Vec<PathBuf> =
        entries.map(|entry| entry.map(|entry| entry.into_path())).collect::<Result<_, _>>().or_usage("manifests")?;
    paths.retain(|path| path.extension().is_some_and(|ending| ending == "pp"));
    Ok(paths)
}

struct Cache<V>(Mutex<HashMap<String, V>>);

impl<V> Default for Cache<V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<V: Clone> Cache<V> {
    fn get(&self, key: &str, make: impl FnOnce() -> V) -> V {
        let mut entries = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = entries.get(key) {
            return known.clone();
        }
        entries.entry(key.into()).or_insert_with(make).clone()
    }
}
