//! Paths that a checkout names and does not hold.
//!
//! Where this machine has one, `lookup` shows data that no node would get, so the run is refused. Where it has not,
//! `lookup` says that it does not know, and each node must have its own.

use std::path::Path;

use crate::classify::checkout::place;
use crate::problem::{Problem, Result};

const MAKE_RELATIVE: &str = "Keep it in the checkout, and name it with a relative path.";

pub(super) struct OutsidePath {
    /// It may hold `%{...}`.
    pub path: String,
    /// The line or the link that names it.
    named_by: String,
    kind: Kind,
}

#[derive(PartialEq, Eq)]
enum Kind {
    Data,
    LinkTarget,
}

impl OutsidePath {
    pub fn data(path: String, named_by: String) -> Self {
        Self { path, named_by, kind: Kind::Data }
    }

    pub fn link_target(path: String, named_by: String) -> Self {
        Self { path, named_by, kind: Kind::LinkTarget }
    }

    /// Gives the path that a node of this environment must have.
    pub fn check(&self, root: &Path, environment: &str) -> Result<String> {
        let Self { path, named_by, kind } = self;
        let needed = place::fixed_part_in(path, environment);
        let fault = if !path.starts_with('/') {
            format!("{path} is beside the checkout, and only the checkout is shipped")
        } else if Path::new(&needed).exists() {
            format!("{needed} is on this machine but not in the checkout, so nodes would not get what `lookup` shows")
        } else if *kind == Kind::Data
            && let Some(folder) = namesake(root, path)
        {
            format!("{path} may mean the checkout's {folder}/, or a folder of each node's own")
        } else {
            return Ok(needed);
        };
        Err(Problem::usage(fault).within(named_by).next(MAKE_RELATIVE))
    }

    /// A module folder that is missing needs no check, since Puppet fails on a class that it cannot find.
    pub fn check_module_folder(root: &Path, folder: &str) -> Result<()> {
        if !root.join(folder).read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
            return Ok(());
        }
        Err(Problem::usage(format!("the modulepath in environment.conf has {folder}, whose modules are not shipped"))
            .next("Keep them in the checkout. For modules that the nodes have themselves, write $basemodulepath."))
    }
}

/// A folder at the checkout's root with the same name as the last one in `path`.
fn namesake<'a>(root: &Path, path: &'a str) -> Option<&'a str> {
    let (_, last) = path.rsplit_once('/')?;
    (!last.is_empty() && root.join(last).is_dir()).then_some(last)
}
