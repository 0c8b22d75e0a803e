//! Where the code and data for a catalog are.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::bolt::modules::Modules;
use crate::classify::Hierarchy;
use crate::classify::checkout::{Checkout, HIERA_CONFIG};
use crate::config::classify::ClassifySettings;
use crate::config::{resolve_path, system_root};
use crate::problem::{Result, ResultExt};
use crate::text::file;

/// Puppet's `basemodulepath` and `vendormoduledir`, in its makers' packages and in Debian's.
const INSTALLED_MODULES: [&str; 6] = [
    "etc/puppetlabs/code/modules",
    "opt/puppetlabs/puppet/modules",
    "opt/puppetlabs/puppet/vendor_modules",
    "etc/puppet/code/modules",
    "usr/share/puppet/modules",
    "usr/share/puppet/vendor_modules",
];

pub struct Environment {
    /// Relative paths in the code start here.
    pub root: PathBuf,
    pub modulepath: Vec<PathBuf>,
    manifest: Option<PathBuf>,
    /// It holds the environment's `hiera.yaml`.
    folder: PathBuf,
    global_hiera: PathBuf,
    scratch: TempDir,
}

/// They come last on a modulepath. They hold core types such as `cron`.
pub fn installed_modules() -> impl Iterator<Item = PathBuf> {
    INSTALLED_MODULES.iter().map(|folder| system_root().join(folder)).filter(|folder| folder.is_dir())
}

const SCRATCH: &str = "cannot write a temporary file";

impl Environment {
    /// With the same code and data that `lookup` shows.
    pub fn of_checkout(checkout: &Checkout, settings: &ClassifySettings) -> Result<Self> {
        let root = checkout.root.clone();
        let folders = checkout.module_folders.iter().map(|folder| root.join(folder.path()));
        let mut environment = Self::bare(&root, folders.filter(|folder| folder.is_dir()).collect())?;
        environment.manifest = Some(root.join(checkout.manifest.path())).filter(|path| path.exists());
        environment.folder.clone_from(&root);

        let moved = checkout.hierarchy.as_ref().filter(|hierarchy| {
            settings.hiera_config != Path::new(HIERA_CONFIG)
                || hierarchy.levels.iter().any(|level| level.relocated_from.is_some())
        });
        let global = settings.global_hiera_config.as_ref().map(|path| resolve_path(&root, path));
        if moved.is_none() && global.is_none() {
            return Ok(environment);
        }
        // A server's paths are put right in a copy of hiera.yaml, beside links to all the rest.
        let folder = environment.scratch.path().join("environment");
        fs::create_dir(&folder).or_failed(SCRATCH)?;
        for entry in root.read_dir().or_usage(root.display())?.flatten().filter(|it| it.file_name() != HIERA_CONFIG) {
            symlink(entry.path(), folder.join(entry.file_name())).or_failed(SCRATCH)?;
        }
        if let Some(path) = &global {
            let hierarchy = Hierarchy::parse_global(&file::read(path)?, checkout.name_of(path), &root)?;
            environment.global_hiera = folder.join(".global-hiera.yaml");
            fs::write(&environment.global_hiera, hierarchy.portable_text()).or_failed(SCRATCH)?;
        }
        if let Some(hierarchy) =
            checkout.hierarchy.as_ref().filter(|_| global != Some(root.join(&settings.hiera_config)))
        {
            fs::write(folder.join(HIERA_CONFIG), hierarchy.portable_text()).or_failed(SCRATCH)?;
        }
        Ok(Self { folder, ..environment })
    }

    /// A Bolt project's modules and Hiera, with this code as the main manifest.
    pub fn of_project(
        modules: &Modules,
        hiera_config: &Path,
        working_dir: &Path,
        name: &str,
        code: &str,
    ) -> Result<Self> {
        let mut environment = Self::bare(working_dir, modules.folders().to_vec())?;
        if let Some((module, dir)) = modules.project() {
            let own = environment.scratch.path().join("project");
            fs::create_dir(&own).and_then(|()| symlink(dir, own.join(module))).or_failed(SCRATCH)?;
            environment.modulepath.insert(0, own);
        }
        let manifest = environment.scratch.path().join(name);
        fs::write(&manifest, code).or_failed(SCRATCH)?;
        Ok(Self { manifest: Some(manifest), global_hiera: hiera_config.into(), ..environment })
    }

    fn bare(root: &Path, mut modulepath: Vec<PathBuf>) -> Result<Self> {
        let scratch = TempDir::with_prefix("pupdeck-environment-").or_failed(SCRATCH)?;
        modulepath.extend(installed_modules());
        let folder = scratch.path().to_owned();
        Ok(Self { root: root.into(), modulepath, manifest: None, global_hiera: folder.join("none"), folder, scratch })
    }

    #[must_use]
    pub fn without_manifest(self) -> Self {
        Self { manifest: None, ..self }
    }

    pub(super) fn to_json(&self, name: &str) -> Value {
        json!({
            "name": name,
            "folder": self.folder.to_string_lossy(),
            "modulepath": Vec::from_iter(self.modulepath.iter().map(|folder| folder.to_string_lossy())),
            "manifest": self.manifest.as_ref().map(|path| path.to_string_lossy()),
            "global_hiera": self.global_hiera.to_string_lossy(),
        })
    }

    /// `text` with its paths relative to the root.
    pub fn shortened(&self, text: &str) -> String {
        let places = [&self.folder, &self.scratch.path().join("project"), self.scratch.path(), &self.root];
        places.into_iter().fold(text.into(), |text: String, place| text.replace(&format!("{}/", place.display()), ""))
    }
}
