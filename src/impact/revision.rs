//! The two states of a control repository that are compared. No `git` program is started, and the checkout is only read.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use git2::{FileMode, Oid, Repository, TreeWalkMode, TreeWalkResult};
use tempfile::TempDir;

use crate::classify::checkout::Checkout;
use crate::classify::{Classifier, CodeFiles, ControlRepo, write_tree};
use crate::config::Settings;
use crate::evaluator::Environment;
use crate::problem::{Problem, Result, ResultExt};

const WORKING_TREE: &str = "working tree";

pub struct Revision {
    pub label: String,
    /// `None` for the working tree.
    pub commit: Option<Oid>,
    pub files: CodeFiles,
    pub checkout: Checkout,
    pub environment: Environment,
    /// It shows secrets. The fast resolver refuses some code that Puppet takes.
    pub classifier: Result<Classifier>,
    submodules: BTreeMap<String, Oid>,
    _copy: Option<TempDir>,
}

pub struct Revisions {
    pub from: Revision,
    pub to: Revision,
    /// Added, edited or removed.
    pub changed: BTreeSet<PathBuf>,
}

pub(super) fn open_git(root: &Path) -> Result<Repository> {
    Repository::open(root).map_err(|error| {
        Problem::usage(format!("cannot read {} as a git repository: {}", root.display(), error.message()))
            .next("Name the top folder of a clone.")
    })
}

impl Revisions {
    /// Without `to`, it is the working tree. It blocks.
    pub fn open(root: &Path, from: &str, to: Option<&str>, settings: &Settings) -> Result<Self> {
        let git = open_git(root)?;
        let root = root.canonicalize().or_usage(root.display())?;
        let working = CodeFiles::in_folder(&root)?;
        let from = Revision::of_commit(&git, from, &root, &working.installed, settings)?;
        let to = match to {
            Some(name) => Revision::of_commit(&git, name, &root, &working.installed, settings)?,
            None => {
                let index = git.index().or_usage("cannot read git's index")?;
                let links = index.iter().filter(|entry| entry.mode == u32::from(FileMode::Commit));
                let submodules = links.map(|entry| (String::from_utf8_lossy(&entry.path).into(), entry.id)).collect();
                Revision::at(&root, WORKING_TREE, working, submodules, settings)?
            }
        };
        let names = from.files.ids.keys().chain(to.files.ids.keys());
        let changed = names.filter(|&name| from.files.ids.get(name) != to.files.ids.get(name)).cloned().collect();
        Ok(Self { from, to, changed })
    }

    pub fn both(&self) -> [&Revision; 2] {
        [&self.from, &self.to]
    }

    /// Why no catalog here can show the whole change. Both sides use the modules that are installed in the checkout.
    pub fn doubt(&self) -> Option<&'static str> {
        if self.changed.contains(Path::new("Puppetfile")) {
            return Some("the Puppetfile differs, and only one version of each module is installed here");
        }
        (self.from.submodules != self.to.submodules)
            .then_some("a submodule differs, and only one version of it is here")
    }
}

impl Revision {
    fn of_commit(
        git: &Repository,
        name: &str,
        root: &Path,
        installed: &[PathBuf],
        settings: &Settings,
    ) -> Result<Self> {
        let commit = git.revparse_single(name).and_then(|object| object.peel_to_commit()).map_err(|error| {
            Problem::usage(format!("there is no revision `{name}`: {}", error.message()))
                .next("Name a branch, tag or commit.")
        })?;
        let tree = commit.tree().or_usage(name)?;
        let copy = TempDir::with_prefix("pupdeck-revision-").or_failed("cannot make a temporary folder")?;
        write_tree(git, &tree, copy.path(), 0).map_err(|problem| problem.within(name))?;
        let files = CodeFiles::in_folder(copy.path())?;
        for path in installed {
            // A submodule has left an empty folder, and a link in the tree must not lead this one out of the copy.
            let place = copy.path().join(path);
            if !place.ancestors().take_while(|part| *part != copy.path()).any(Path::is_symlink) {
                let _ = std::fs::remove_dir(&place);
                let _ = place.parent().map(std::fs::create_dir_all);
                let _ = symlink(root.join(path), place);
            }
        }
        let mut submodules = BTreeMap::new();
        let walked = tree.walk(TreeWalkMode::PreOrder, |folder, entry| {
            if entry.filemode() == i32::from(FileMode::Commit) {
                submodules.insert(format!("{folder}{}", String::from_utf8_lossy(entry.name_bytes())), entry.id());
            }
            TreeWalkResult::Ok
        });
        walked.or_usage(name)?;
        let revision = Self::at(copy.path(), name, files, submodules, settings)?;
        Ok(Self { commit: Some(commit.id()), _copy: Some(copy), ..revision })
    }

    fn at(
        root: &Path,
        label: &str,
        files: CodeFiles,
        submodules: BTreeMap<String, Oid>,
        settings: &Settings,
    ) -> Result<Self> {
        let classify = &settings.classify;
        // Puppet will say what is wrong with a hiera.yaml, as the error of each node.
        let checkout = Checkout::open(root, &classify.hiera_config).or_else(|_| Checkout::without_hierarchy(root))?;
        let classifier = ControlRepo::open(root, classify).map(|repo| Classifier {
            repo: repo.into(),
            branches: None,
            settings: classify.clone(),
            role_fact: settings.fleet.role_fact.clone(),
            secrets: None,
            external: None,
        });
        let environment = Environment::of_checkout(&checkout, classify)?;
        Ok(Self {
            label: label.into(),
            commit: None,
            files,
            checkout,
            environment,
            classifier,
            submodules,
            _copy: None,
        })
    }

    /// Empty if there is no such file.
    pub fn text_of(&self, name: &Path) -> String {
        String::from_utf8_lossy(&std::fs::read(self.checkout.root.join(name)).unwrap_or_default()).into()
    }
}
