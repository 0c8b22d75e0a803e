//! The folders that a deployment fills and a plain checkout leaves empty.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::place::{self, Place};
use crate::problem::Result;
use crate::text::file;

static MODULE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"^mod[\s(]*['"](?:[^'"/-]+[/-])?([^'"]+)['"]"#).expect("a valid pattern"));
static MODULEDIR: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"^moduledir[\s(]*['"]([^'"]+)['"]"#).expect("a valid pattern"));
static INSTALL_PATH: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"install_path['"]?\s*(?:=>|:)\s*['"]([^'"]*)['"]"#).expect("a valid pattern"));
static LOCAL_PATH: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(?:^|[\s,:'"])path['"]?\s*(?:=>|:)\s*['"]([^'"]*)['"]"#).expect("a valid pattern"));
static GIT: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#"\bgit['"]?\s*(?:=>|:\s)"#).expect("a valid pattern"));

pub struct Gap {
    /// Relative to the checkout's root.
    pub path: PathBuf,
    pub source: GapSource,
}

/// The file that says what belongs in a gap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum GapSource {
    Puppetfile,
    #[strum(serialize = ".gitmodules")]
    Submodule,
}

#[derive(Default)]
pub(super) struct Puppetfile {
    pub moduledir: Option<String>,
    modules: Vec<PuppetfileModule>,
}

struct PuppetfileModule {
    name: String,
    install_path: Option<String>,
    /// A folder on this machine, unless the module is from git.
    path: Option<String>,
    is_from_git: bool,
}

impl Puppetfile {
    /// The file is Ruby, so only its usual forms are recognised.
    pub fn read(root: &Path) -> Result<Self> {
        let text = file::read_if_present(&root.join("Puppetfile"))?.unwrap_or_default();
        let mut puppetfile = Self::default();
        for line in text.lines().map(str::trim).filter(|line| !line.starts_with('#')) {
            if let Some(found) = MODULEDIR.captures(line) {
                puppetfile.moduledir = Some(found[1].into());
            }
            if let Some(found) = MODULE.captures(line) {
                puppetfile.modules.push(PuppetfileModule {
                    name: found[1].into(),
                    install_path: None,
                    path: None,
                    is_from_git: false,
                });
            }
            let Some(module) = puppetfile.modules.last_mut() else { continue };
            if let Some(found) = INSTALL_PATH.captures(line) {
                module.install_path = Some(format!("./{}", &found[1]));
            }
            if let Some(found) = LOCAL_PATH.captures(line) {
                module.path = Some(found[1].into());
            }
            module.is_from_git |= GIT.is_match(line);
        }
        Ok(puppetfile)
    }

    pub fn names(&self, module: &str) -> bool {
        self.modules.iter().any(|listed| listed.name == module)
    }

    pub fn local_path(&self, module: &str) -> Option<&str> {
        self.modules.iter().find(|listed| listed.name == module && !listed.is_from_git)?.path.as_deref()
    }

    pub fn missing_modules(&self, root: &Path, module_folders: &[Place]) -> Vec<Gap> {
        let mut gaps = Vec::new();
        for PuppetfileModule { name, install_path, .. } in &self.modules {
            let folder = install_path.as_deref().or(self.moduledir.as_deref()).unwrap_or("modules");
            let path = PathBuf::from(place::join(folder, name));
            // Bolt and librarian-puppet may have put it in another folder on the modulepath.
            let is_elsewhere = install_path.is_none()
                && module_folders.iter().any(|folder| has_content(&root.join(folder.path()).join(name)));
            if !is_elsewhere && !has_content(&root.join(&path)) {
                gaps.push(Gap { path, source: GapSource::Puppetfile });
            }
        }
        gaps
    }
}

/// Git makes an empty folder for a submodule that was never fetched. An entry without a folder is a stale one.
pub(super) fn empty_submodules(root: &Path) -> Result<Vec<Gap>> {
    let text = file::read_if_present(&root.join(".gitmodules"))?.unwrap_or_default();
    let mut gaps = Vec::new();
    for (key, value) in text.lines().filter_map(|line| line.split_once('=')) {
        let path = PathBuf::from(place::join(".", value.trim().trim_matches('"')));
        let folder = root.join(&path);
        if key.trim() == "path" && folder.is_dir() && !has_content(&folder) {
            gaps.push(Gap { path, source: GapSource::Submodule });
        }
    }
    Ok(gaps)
}

fn has_content(folder: &Path) -> bool {
    folder.read_dir().is_ok_and(|mut entries| entries.next().is_some())
}
