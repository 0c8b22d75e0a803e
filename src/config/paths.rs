//! Where pupdeck's own files are.

use std::path::{Path, PathBuf};

use directories::{BaseDirs, ProjectDirs};

/// Stands in for a home folder that is not known: reading finds nothing and writing fails with this name.
const NO_HOME: &str = "/nonexistent";

/// Neither folder need exist or be writable.
#[derive(Clone, Debug)]
pub struct Paths {
    /// What people make: settings, themes, keymaps and saved queries.
    pub config_dir: PathBuf,
    /// What pupdeck records: journals and history.
    pub state_dir: PathBuf,
}

impl Paths {
    pub fn of_user() -> Self {
        match ProjectDirs::from("", "", "pupdeck") {
            Some(dirs) => Self {
                config_dir: dirs.config_dir().into(),
                state_dir: dirs.state_dir().unwrap_or(dirs.data_local_dir()).into(),
            },
            None => Self { config_dir: NO_HOME.into(), state_dir: NO_HOME.into() },
        }
    }
}

pub fn home_dir() -> PathBuf {
    BaseDirs::new().map_or(NO_HOME.into(), |dirs| dirs.home_dir().into())
}

/// Where other tools' `/etc` is. Tests move it, so that they cannot find a real PuppetDB. The policy never moves.
pub fn system_root() -> PathBuf {
    std::env::var_os("PUPDECK_SYSTEM_ROOT").filter(|path| !path.is_empty()).map_or_else(|| "/".into(), PathBuf::from)
}

/// A path as a settings file in `folder` means it: `~` is the home folder, and a relative path starts at `folder`.
pub fn resolve_path(folder: &Path, path: impl AsRef<Path>) -> PathBuf {
    let path = path.as_ref();
    path.strip_prefix("~").map_or_else(|_| folder.join(path), |rest| home_dir().join(rest))
}
