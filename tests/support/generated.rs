//! Files in the repository that are made from the program, and must not go stale.

use std::fs;
use std::path::PathBuf;

pub fn path(name: &str) -> PathBuf {
    // Cargo runs tests in the package's folder.
    PathBuf::from(name)
}

/// `screenshots/update` sets this.
pub fn is_updating() -> bool {
    std::env::var_os("PUPDECK_UPDATE").is_some()
}

/// Fails unless the file holds `content`, or rewrites it when updating.
#[track_caller]
pub fn check(name: &str, content: &str) {
    if is_updating() {
        return fs::write(path(name), content).unwrap();
    }
    let stored = fs::read_to_string(path(name)).unwrap_or_default();
    let difference = similar::TextDiff::from_lines(stored.as_str(), content).unified_diff().to_string();
    assert!(difference.is_empty(), "{name} is stale: run screenshots/update\n{difference}");
}
