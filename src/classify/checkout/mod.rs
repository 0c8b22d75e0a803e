//! Where a control repository keeps its code and data.
//!
//! `lookup` and `apply` both go by [`Checkout`], which is why they agree. `conf.rs` reads `environment.conf`,
//! `place.rs` says where a path written for a server lies in a checkout, and `gaps.rs` finds what a deployment would
//! add: a Puppetfile's modules, and submodules.

mod conf;
mod gaps;
pub mod place;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use self::conf::EnvironmentConf;
use self::gaps::Puppetfile;
pub use self::gaps::{Gap, GapSource};
use self::place::Place;
use super::hiera::{Hierarchy, glob};
use crate::problem::{Problem, Result};
use crate::text::file;

/// Puppet's own default.
const USUAL_MODULEPATH: &str = "modules:$basemodulepath";
/// The customary folders, which stand at the head of `$basemodulepath`.
const BASE_MODULE_FOLDERS: [&str; 3] = ["site-modules", "site", ".modules"];
const USUAL_MANIFESTS: [&str; 2] = ["manifests", "site.pp"];
const USUAL_DATA_FOLDERS: [&str; 2] = ["data", "hieradata"];
pub const HIERA_CONFIG: &str = "hiera.yaml";

pub struct Checkout {
    /// Absolute, and free of links. Other paths are relative to it.
    pub root: PathBuf,
    pub conf: EnvironmentConf,
    /// The main manifest or its folder. It need not exist.
    pub manifest: Place,
    pub module_folders: Vec<Place>,
    /// The entries of the modulepath that begin with one of Puppet's settings, which only a node can resolve.
    pub node_module_folders: Vec<String>,
    pub gaps: Vec<Gap>,
    pub hierarchy: Option<Arc<Hierarchy>>,
    puppetfile: Puppetfile,
}

impl Checkout {
    /// `hiera_config` is relative to `root`.
    pub fn open(root: &Path, hiera_config: &Path) -> Result<Self> {
        let mut checkout = Self::without_hierarchy(root)?;
        checkout.hierarchy = checkout.read_hierarchy(&checkout.root.join(hiera_config))?;
        if checkout.hierarchy.is_none() && hiera_config != Path::new(HIERA_CONFIG) {
            return Err(Problem::usage(format!("{} has no {}", checkout.root.display(), hiera_config.display()))
                .next("Correct hiera_config under [classify]."));
        }
        Ok(checkout)
    }

    pub fn without_hierarchy(root: &Path) -> Result<Self> {
        let root = root.canonicalize().map_err(|error| {
            Problem::usage(format!("cannot open the control repository {}: {error}", root.display()))
                .next("Check the path.")
        })?;
        let conf = EnvironmentConf::read(&root)?;
        let usual_manifest = USUAL_MANIFESTS.into_iter().find(|name| root.join(name).exists());
        let manifest = conf.get("manifest").or(usual_manifest).unwrap_or(USUAL_MANIFESTS[0]);
        let mut checkout = Self {
            manifest: Place::of(&root, ".", manifest),
            module_folders: Vec::new(),
            node_module_folders: Vec::new(),
            gaps: gaps::empty_submodules(&root)?,
            hierarchy: None,
            puppetfile: Puppetfile::read(&root)?,
            conf,
            root,
        };
        checkout.read_modulepath();
        checkout.gaps.extend(checkout.puppetfile.missing_modules(&checkout.root, &checkout.module_folders));
        Ok(checkout)
    }

    fn read_modulepath(&mut self) {
        let modulepath = self.conf.get("modulepath").unwrap_or(USUAL_MODULEPATH).to_owned();
        for entry in modulepath.split(':').map(str::trim).filter(|entry| !entry.is_empty()) {
            if ["$basemodulepath", "${basemodulepath}"].contains(&entry) {
                let moduledir = self.puppetfile.moduledir.clone().filter(|folder| !folder.starts_with('/'));
                for folder in BASE_MODULE_FOLDERS.into_iter().chain(moduledir.as_deref()) {
                    self.add_module_folder(folder);
                }
            }
            if entry.starts_with('$') {
                self.node_module_folders.push(entry.into());
            } else {
                self.add_module_folder(entry);
            }
        }
    }

    fn add_module_folder(&mut self, entry: &str) {
        let place = Place::of(&self.root, ".", entry);
        let mut places = Vec::new();
        if place::fixed_part(place.path()) == place.path() {
            places.push(place);
        } else {
            for folder in glob::folders(&self.root, place.path()) {
                places.push(Place::of(&self.root, ".", &folder.to_string_lossy()));
            }
        }
        for place in places {
            if !self.module_folders.iter().any(|known| known.path() == place.path()) {
                self.module_folders.push(place);
            }
        }
    }

    /// What results call a file.
    pub fn name_of(&self, path: &Path) -> Arc<str> {
        path.strip_prefix(&self.root).unwrap_or(path).to_string_lossy().trim_start_matches("./").into()
    }

    pub fn read_hierarchy(&self, path: &Path) -> Result<Option<Arc<Hierarchy>>> {
        let Some(text) = file::read_if_present(path)? else { return Ok(None) };
        Hierarchy::parse(&text, self.name_of(path), &self.root).map(|hierarchy| Some(Arc::new(hierarchy)))
    }

    /// The main manifests, in the order that Puppet reads them.
    pub fn manifest_files(&self) -> Result<Vec<PathBuf>> {
        let path = self.root.join(self.manifest.path());
        if path.is_file() {
            return Ok(vec![path]);
        }
        let mut files = glob::expand(&path, "**/*.pp")?;
        // Puppet sorts whole paths as text, which puts `a.pp` before `a/b.pp`.
        files.sort_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
        Ok(files)
    }

    /// A folder of Hiera data that no `hiera.yaml` here leads to. Only a server's global one can.
    pub fn data_without_hierarchy(&self) -> Option<&'static str> {
        if self.hierarchy.is_some() {
            return None;
        }
        let holds_data = |folder: &&str| {
            glob::expand(&self.root.join(folder), "**/*.{yaml,yml,eyaml,json}").is_ok_and(|files| !files.is_empty())
        };
        USUAL_DATA_FOLDERS.into_iter().find(holds_data)
    }

    /// The gap that `path`, which is absolute, lies in.
    pub fn gap_at(&self, path: &Path) -> Option<&Gap> {
        let name = path.strip_prefix(&self.root).ok()?;
        self.gaps.iter().find(|gap| name.starts_with(&gap.path))
    }

    /// The folder of a module that the Puppetfile takes from this machine.
    pub fn local_module(&self, module: &str) -> Option<PathBuf> {
        self.puppetfile.local_path(module).map(|path| self.root.join(path)).filter(|folder| folder.is_dir())
    }

    pub fn puppetfile_names(&self, module: &str) -> bool {
        self.puppetfile.names(module)
    }
}
