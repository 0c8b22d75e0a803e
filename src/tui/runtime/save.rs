//! Writes the files that the console exports.

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use crate::config::resolve_path;
use crate::problem::{Problem, Result};

/// Writes all of `content` or nothing, readable by the user alone, and never over an existing file.
pub fn new_private_file(written: &Path, content: &[u8]) -> Result<PathBuf> {
    let path = resolve_path(Path::new(""), written);
    let write = || {
        let path = std::path::absolute(&path)?;
        let mut file = tempfile::NamedTempFile::new_in(path.parent().ok_or(ErrorKind::IsADirectory)?)?;
        file.write_all(content)?;
        file.persist_noclobber(&path)?;
        Ok(path)
    };
    write().map_err(|error: std::io::Error| {
        let cause = match error.kind() {
            ErrorKind::AlreadyExists => "it exists already".into(),
            ErrorKind::NotFound => "its folder does not exist".into(),
            kind => kind.to_string(),
        };
        Problem::failed(format!("cannot save {}: {cause}", path.display())).next("Save again under another name.")
    })
}
