//! Queries that are kept: by name, in shared presets, and in the history.

mod history;
mod presets;

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use history::History;
pub use presets::read_presets;

use crate::problem::{Doing, Problem, Result};
use crate::text::file;

const VERSION: u32 = 1;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SavedQuery {
    pub name: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub description: String,
    pub query: String,
    /// Show the rows as a JSON tree, not as a table.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub json: bool,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SavedFile {
    version: u32,
    #[serde(default)]
    saved: Vec<SavedQuery>,
}

/// The user's own named queries.
#[derive(Clone, Debug)]
pub struct Saved {
    path: PathBuf,
}

impl Saved {
    pub fn in_folder(folder: &Path) -> Self {
        Self { path: folder.join("queries.toml") }
    }

    pub fn list(&self) -> Result<Vec<SavedQuery>> {
        Ok(load::<SavedFile>(&self.path)?.saved)
    }

    /// Replaces the query of that name, in any letter case.
    pub fn save(&self, query: SavedQuery) -> Result<()> {
        self.change(|saved| match saved.iter_mut().find(|old| old.is_named(&query.name)) {
            Some(old) => *old = SavedQuery { description: std::mem::take(&mut old.description), ..query },
            None => saved.push(query),
        })
    }

    pub fn delete(&self, name: &str) -> Result<()> {
        self.change(|saved| saved.retain(|old| !old.is_named(name)))
    }

    fn change(&self, change: impl FnOnce(&mut Vec<SavedQuery>)) -> Result<()> {
        rewrite(&self.path, |mut file: SavedFile| {
            change(&mut file.saved);
            SavedFile { version: VERSION, ..file }
        })
    }
}

impl SavedQuery {
    pub fn is_named(&self, name: &str) -> bool {
        self.name.to_lowercase() == name.to_lowercase()
    }
}

fn load<T: DeserializeOwned + Default>(path: &Path) -> Result<T> {
    file::read_if_present(path)?.map_or_else(|| Ok(T::default()), |text| parse(&text, path))
}

fn parse<T: DeserializeOwned + Default>(text: &str, path: &Path) -> Result<T> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }
    if text.trim().is_empty() {
        return Ok(T::default());
    }
    let name = path.display().to_string();
    let Versioned { version } = file::parse_toml(text, &name)?;
    if version > VERSION {
        return Err(Problem::usage(format!("{name} has version {version}, and this pupdeck reads up to {VERSION}"))
            .next("Upgrade pupdeck."));
    }
    file::parse_toml(text, &name)
}

/// Under a lock, so that two consoles lose nothing of each other's. A file that cannot be read is left as it is.
fn rewrite<T: Serialize + DeserializeOwned + Default>(path: &Path, change: impl FnOnce(T) -> T) -> Result<()> {
    // A link into a dotfiles repository must stay a link.
    let path = &fs::canonicalize(path).unwrap_or_else(|_| path.into());
    let folder = path.parent().unwrap_or(Path::new("."));
    let doing = format!("cannot write {}", path.display());
    fs::DirBuilder::new().recursive(true).mode(0o700).create(folder).or_failed(&doing)?;
    let lock = File::open(folder).or_failed(&doing)?;
    // Some network file systems cannot lock a folder. The rename still keeps the file whole.
    let _ = lock.lock();
    let text = toml::to_string(&change(load(path)?)).or_failed(&doing)?;
    if text.len() as u64 > file::USUAL_LIMIT {
        return Err(
            Problem::usage(format!("{doing}: it would be too large to read back")).next("Save a shorter query.")
        );
    }
    let mut new = tempfile::NamedTempFile::new_in(folder).or_failed(&doing)?;
    new.write_all(text.as_bytes()).and_then(|()| new.as_file().sync_all()).or_failed(&doing)?;
    new.persist(path).map(drop).or_failed(&doing)
}
