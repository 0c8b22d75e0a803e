//! Follows a path as a node would, through the links and folders that its copy of the checkout has.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use walkdir::WalkDir;

use super::outside::OutsidePath;
use super::pack::PackedFiles;
use crate::classify::checkout::place;
use crate::problem::{Problem, Result};

/// What becomes of a path of the checkout. Each holds the place in the copy that the path leads to.
pub(super) enum Fate {
    Shipped(PathBuf),
    LeftOut(PathBuf),
    /// The checkout does not have it either.
    Absent,
}

pub(super) struct NodeCopy<'a> {
    root: &'a Path,
    files: &'a PackedFiles,
    /// Links that lead into the checkout by a way that the copy lacks, with the targets that they need.
    pub relinked: BTreeMap<PathBuf, PathBuf>,
    /// The targets of links that lead outside, to nothing on this machine.
    pub outside: Vec<OutsidePath>,
}

impl<'a> NodeCopy<'a> {
    pub fn new(root: &'a Path, files: &'a PackedFiles) -> Self {
        Self { root, files, relinked: BTreeMap::new(), outside: Vec::new() }
    }

    /// Refuses a link to something outside the checkout, which may not be meant for every node.
    pub fn fate(&mut self, name: &Path) -> Result<Fate> {
        let mut place = PathBuf::new();
        for part in name.components().filter(|part| *part != Component::CurDir) {
            place.push(part);
            if self.files.links.contains(&place) {
                let Some(target) = self.follow(&place)? else { return Ok(Fate::Absent) };
                place = target;
            }
        }
        Ok(if self.files.names.contains(&place) {
            Fate::Shipped(place)
        } else if self.root.join(name).exists() {
            Fate::LeftOut(place)
        } else {
            Fate::Absent
        })
    }

    /// Where a link ends, from the checkout's root.
    fn follow(&mut self, link: &Path) -> Result<Option<PathBuf>> {
        let path = self.root.join(link);
        let written = path.read_link().unwrap_or_default();
        let Ok(end) = path.canonicalize() else {
            let target = place::join(&format!("{}/..", link.display()), &written.to_string_lossy());
            if target.starts_with('/') || target.starts_with("..") {
                self.outside.push(OutsidePath::link_target(target, link.display().to_string()));
            }
            return Ok(None);
        };
        let Ok(target) = end.strip_prefix(self.root) else {
            let cause = format!("{} is a link to {}, which is outside the checkout", link.display(), end.display());
            return Err(Problem::usage(cause).next("Links are shipped as links. Put a copy in its place."));
        };
        let direct = way_from(link, target);
        if direct != written {
            self.relinked.insert(link.into(), direct);
        }
        Ok(Some(target.into()))
    }

    /// `name` and all below it, through links, and with those that lead nowhere.
    pub fn paths_below(&self, name: &Path) -> Vec<PathBuf> {
        let walk = WalkDir::new(self.root.join(name)).follow_links(true).sort_by_file_name().into_iter();
        let mut names = Vec::new();
        for entry in walk.filter_entry(|entry| entry.file_name() != ".git") {
            let path = match &entry {
                Ok(entry) => Some(entry.path()),
                Err(error) => error.path(),
            };
            if let Some(Ok(name)) = path.map(|path| path.strip_prefix(self.root)) {
                names.push(name.into());
            }
        }
        names
    }

    pub fn relative_links_below(&self, name: &Path) -> Vec<PathBuf> {
        let mut links = Vec::new();
        for entry in WalkDir::new(self.root.join(name)).into_iter().flatten() {
            let is_relative_link = entry.path().read_link().is_ok_and(|target| target.is_relative());
            if is_relative_link
                && entry.path().exists()
                && let Ok(name) = entry.path().strip_prefix(self.root)
            {
                links.push(name.into());
            }
        }
        links
    }
}

/// The shortest text for a link at `link` that leads to `target`.
fn way_from(link: &Path, target: &Path) -> PathBuf {
    let folder = link.parent().unwrap_or(link);
    let shared = folder.iter().zip(target).take_while(|(a, b)| a == b).count();
    let mut way: PathBuf = folder.iter().skip(shared).map(|_| "..").collect();
    way.extend(target.iter().skip(shared));
    if way.as_os_str().is_empty() { ".".into() } else { way }
}
