//! A control repository's files, each with the id that git gives its content.

use std::collections::BTreeMap;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use git2::{ObjectType, Oid, Repository};

use crate::problem::{Result, ResultExt};
use crate::text;

/// By path from the root. What git ignores is not among them: that is installed, not written.
#[derive(Default)]
pub struct CodeFiles {
    pub ids: BTreeMap<PathBuf, Oid>,
    /// The ignored files and folders, and the submodules.
    pub installed: Vec<PathBuf>,
}

/// Tells one state of the code from another.
pub fn code_digest(root: &Path) -> Result<String> {
    Ok(CodeFiles::in_folder(root)?.digest())
}

impl CodeFiles {
    pub fn in_folder(root: &Path) -> Result<Self> {
        let git = Repository::open(root).ok();
        let index = git.as_ref().and_then(|git| git.index().ok());
        let tracked: Vec<PathBuf> = index
            .iter()
            .flat_map(git2::Index::iter)
            .map(|entry| std::ffi::OsStr::from_bytes(&entry.path).into())
            .collect();
        let mut files = Self::default();
        let mut walk = walkdir::WalkDir::new(root).min_depth(1).into_iter();
        while let Some(entry) = walk.next() {
            let entry = entry.or_usage(format!("cannot read {}", root.display()))?;
            let name = entry.path().strip_prefix(root).unwrap_or(entry.path()).to_owned();
            let kind = entry.file_type();
            let is_ignored = git.as_ref().is_some_and(|git| git.is_path_ignored(&name).unwrap_or(false))
                && !tracked.iter().any(|path| path.starts_with(&name));
            let is_installed = is_ignored || (git.is_some() && kind.is_dir() && entry.path().join(".git").exists());
            if is_installed || entry.file_name() == ".git" {
                files.installed.extend(Some(name).filter(|_| entry.file_name() != ".git"));
                if kind.is_dir() {
                    walk.skip_current_dir();
                }
            } else if kind.is_file() || kind.is_symlink() {
                let id = match entry.path().read_link() {
                    Ok(target) => Oid::hash_object(ObjectType::Blob, target.as_os_str().as_bytes()),
                    Err(_) => Oid::hash_file(ObjectType::Blob, entry.path()),
                };
                files.ids.insert(name, id.or_usage(format!("cannot read {}", entry.path().display()))?);
            }
        }
        Ok(files)
    }

    pub fn digest(&self) -> String {
        let entry = |(name, id): (&PathBuf, &Oid)| [name.as_os_str().as_bytes(), b"\0", id.as_bytes()].concat();
        text::sha256(&self.ids.iter().flat_map(entry).collect::<Vec<u8>>())
    }
}
