//! One level of a hierarchy, with its paths as a checkout sees them.

use std::path::Path;
use std::sync::Arc;

use super::DataFormat;
use crate::classify::FileLocation;
use crate::classify::checkout::place::{self, Place};

pub struct Level {
    pub name: Arc<str>,
    pub place: FileLocation,
    pub backend: Backend,
    /// Relative to the checkout's root, unless it is absolute.
    pub datadir: String,
    pub kind: PathKind,
    pub paths: Vec<DataPath>,
    /// A path on the server, or on this machine, that was taken to mean a folder of the checkout.
    pub relocated_from: Option<String>,
}

pub enum Backend {
    Files(DataFormat),
    /// The name of a function that only Puppet can call.
    Function(String),
}

pub enum PathKind {
    Plain,
    Glob,
    /// One path for each item of the variable `list`, which the template calls `item`.
    Mapped {
        list: String,
        item: String,
    },
    /// The back end takes URIs, or nothing.
    None,
}

pub struct DataPath {
    /// Relative to the level's `datadir`, unless it is absolute.
    pub template: String,
    /// For data that is not in the checkout: the folder, or lone file, that holds it.
    pub outside: Option<String>,
}

impl Level {
    /// Makes the paths, which are written from `folder`, relative to the checkout's root.
    pub(super) fn place_in_checkout(&mut self, root: &Path, folder: &str) {
        let written_datadir = place::join(folder, &self.datadir);
        let datadir = Place::of(root, ".", &written_datadir);
        if matches!(datadir, Place::Relocated(_)) && !self.paths.is_empty() {
            self.relocated_from = Some(written_datadir);
        }
        self.datadir = datadir.path().into();

        let mut whole_paths = Vec::new();
        let mut is_datadir_misleading = false;
        for path in &mut self.paths {
            let whole = Place::of(root, datadir.path(), &path.template);
            match &whole {
                Place::Inside(_) => {}
                Place::Relocated(_) => {
                    is_datadir_misleading = true;
                    self.relocated_from.get_or_insert_with(|| place::join(datadir.path(), &path.template));
                }
                Place::Outside(whole) if datadir.is_outside() && Path::new(whole).starts_with(datadir.path()) => {
                    path.outside = Some(datadir.path().into());
                }
                Place::Outside(whole) => path.outside = Some(whole.clone()),
            }
            whole_paths.push(whole);
        }
        // As with `datadir: /etc/puppet/code` and `path: environments/%{environment}/data/common.yaml`.
        if is_datadir_misleading {
            self.datadir = ".".into();
            for (path, whole) in self.paths.iter_mut().zip(whole_paths) {
                path.template = whole.path().into();
            }
        }
    }

    /// The paths that lie in the checkout, from its root.
    pub fn paths_inside(&self) -> impl Iterator<Item = String> {
        let inside = self.paths.iter().filter(|path| path.outside.is_none());
        inside.map(|path| place::join(&self.datadir, &path.template))
    }
}
