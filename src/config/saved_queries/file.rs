//! Reads and replaces the versioned TOML files that hold queries.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::problem::{Problem, Result, ResultExt};
use crate::text::file;

pub(super) const VERSION: u32 = 1;

/// A missing file reads as an empty one.
pub(super) fn load<T: DeserializeOwned>(path: &Path) -> Result<T> {
    parse(&file::read_if_present(path)?.unwrap_or_default(), path)
}

pub(super) fn parse<T: DeserializeOwned>(text: &str, path: &Path) -> Result<T> {
    #[derive(Deserialize)]
    struct Versioned {
        /// A file that someone began by hand may lack it.
        #[serde(default)]
        version: u32,
    }
    let name = path.display().to_string();
    let Versioned { version } = file::parse_toml(text, &name)?;
    if version > VERSION {
        return Err(Problem::usage(format!("{name} has version {version}, and this pupdeck reads up to {VERSION}"))
            .next("Upgrade pupdeck."));
    }
    file::parse_toml(text, &name)
}

/// Under a lock, so that two consoles lose nothing of each other's. If `change` fails, the file is left as it is.
pub(super) fn rewrite(path: &Path, change: impl FnOnce(&str) -> Result<String>) -> Result<()> {
    // A link into a dotfiles repository must stay a link.
    let path = &fs::canonicalize(path).unwrap_or_else(|_| path.into());
    let folder = path.parent().unwrap_or(Path::new("."));
    let doing = format!("cannot write {}", path.display());
    fs::DirBuilder::new().recursive(true).mode(0o700).create(folder).or_failed(&doing)?;
    let lock = File::open(folder).or_failed(&doing)?;
    // Some network file systems cannot lock a folder. The rename still keeps the file whole.
    let _ = lock.lock();
    let text = change(&file::read_if_present(path)?.unwrap_or_default())?;
    if text.len() as u64 > file::USUAL_LIMIT {
        return Err(
            Problem::usage(format!("{doing}: it would be too large to read back")).next("Save a shorter query.")
        );
    }
    let mut new = tempfile::NamedTempFile::new_in(folder).or_failed(&doing)?;
    new.write_all(text.as_bytes()).and_then(|()| new.as_file().sync_all()).or_failed(&doing)?;
    new.persist(path).map(drop).or_failed(&doing)
}
