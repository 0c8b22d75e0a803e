//! An environment's branch of the control repository, as r10k would deploy it. No `git` program is started.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use git2::{Branch, BranchType, FileMode, Repository, Tree};
use tempfile::TempDir;

use super::ControlRepo;
use super::repo::Cache;
use crate::config::classify::ClassifySettings;
use crate::problem::{Problem, Result, ResultExt};

const DEEPEST_FOLDER: usize = 100;

pub struct Branches {
    root: PathBuf,
    /// By environment.
    repos: Cache<Result<ExportedBranch>>,
}

#[derive(Clone)]
struct ExportedBranch {
    repo: Arc<ControlRepo>,
    /// Holds its files, unless those are the checkout's own.
    _folder: Arc<Option<TempDir>>,
}

impl Branches {
    pub fn of(root: &Path) -> Result<Self> {
        open(root).map(|_| Self { root: root.into(), repos: Cache::default() })
    }

    pub(super) fn repo_of(&self, environment: &str, settings: &ClassifySettings) -> Result<Arc<ControlRepo>> {
        let read = || {
            let (folder, remark) = self.export(environment)?;
            let mut repo = ControlRepo::open(folder.as_ref().map_or(&self.root, TempDir::path), settings)?;
            repo.remark = remark;
            Ok(ExportedBranch { repo: Arc::new(repo), _folder: Arc::new(folder) })
        };
        self.repos.get(environment, read).map(|branch| branch.repo)
    }

    /// No folder where the checkout itself is to be read.
    fn export(&self, environment: &str) -> Result<(Option<TempDir>, Option<String>)> {
        let git = open(&self.root)?;
        let is_its_branch = |name: &str| as_environment(name) == environment;
        if git.head().is_ok_and(|head| is_its_branch(&String::from_utf8_lossy(head.shorthand_bytes()))) {
            return Ok((None, None));
        }
        let name_of = |branch: &Branch| String::from_utf8_lossy(branch.get().shorthand_bytes()).into_owned();
        let find = |kind, prefix| {
            let mut branches = git.branches(Some(kind)).ok()?.flatten().map(|(branch, _)| branch);
            branches.find(|branch| name_of(branch).strip_prefix(prefix).is_some_and(is_its_branch))
        };
        // The remote's is what gets deployed, and a local one may be stale.
        let Some(branch) = find(BranchType::Remote, "origin/").or_else(|| find(BranchType::Local, "")) else {
            return Ok((None, Some(format!("no branch is called {environment}, so the checkout is read"))));
        };
        let name = name_of(&branch);
        let folder = TempDir::with_prefix("pupdeck-branch-").or_failed("cannot make a temporary folder")?;
        let tree = branch.get().peel_to_tree().or_usage(format!("cannot read the branch {name}"))?;
        write_tree(&git, &tree, folder.path(), 0).map_err(|problem| problem.within(format!("the branch {name}")))?;
        Ok((Some(folder), Some(format!("the environment {environment} is read from the branch {name}"))))
    }
}

fn open(root: &Path) -> Result<Repository> {
    Repository::open(root).map_err(|error| {
        Problem::usage(format!("cannot read {} as a git repository: {}", root.display(), error.message()))
            .next("Name the top folder of a clone, or turn off environment_branches under [classify].")
    })
}

/// r10k replaces what an environment's name cannot hold.
fn as_environment(branch: &str) -> String {
    branch.replace(|c: char| !c.is_ascii_alphanumeric(), "_")
}

/// Nothing is ever overwritten, so a link in the tree cannot lead a later file out of the folder.
pub fn write_tree(git: &Repository, tree: &Tree, folder: &Path, depth: usize) -> Result<()> {
    for entry in tree {
        let name = entry.name_bytes();
        if depth > DEEPEST_FOLDER || name.contains(&b'/') || name == b".." {
            return Err(Problem::usage("it holds a path that git would refuse"));
        }
        let path = folder.join(OsStr::from_bytes(name));
        let doing = format!("cannot copy {}", String::from_utf8_lossy(name));
        let blob = || git.find_blob(entry.id()).or_usage(&doing);
        match entry.filemode() {
            mode if mode == i32::from(FileMode::Tree) => {
                std::fs::create_dir(&path).or_failed(&doing)?;
                write_tree(git, &git.find_tree(entry.id()).or_usage(&doing)?, &path, depth + 1)?;
            }
            // A submodule, which is as empty as in a fresh clone.
            mode if mode == i32::from(FileMode::Commit) => std::fs::create_dir(&path).or_failed(&doing)?,
            mode if mode == i32::from(FileMode::Link) => {
                std::os::unix::fs::symlink(OsStr::from_bytes(blob()?.content()), &path).or_failed(&doing)?;
            }
            mode => {
                let permissions = if mode == i32::from(FileMode::BlobExecutable) { 0o755 } else { 0o644 };
                let mut file = std::fs::File::options()
                    .write(true)
                    .create_new(true)
                    .mode(permissions)
                    .open(&path)
                    .or_failed(&doing)?;
                std::io::Write::write_all(&mut file, blob()?.content()).or_failed(&doing)?;
            }
        }
    }
    Ok(())
}
