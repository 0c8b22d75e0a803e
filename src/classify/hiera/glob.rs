//! Ruby's `Dir.glob`, whose order decides which file is stronger.

use std::path::{Path, PathBuf};

use globset::GlobBuilder;
use walkdir::WalkDir;

use crate::problem::{Problem, Result};

const MOST_ALTERNATIVES: usize = 1_000;

/// Files only. Alternatives in braces keep the order that they are written in; each one's matches are sorted.
pub fn expand(folder: &Path, pattern: &str) -> Result<Vec<PathBuf>> {
    let mut paths = files_and_folders(folder, pattern)?;
    paths.retain(|path| path.is_file());
    Ok(paths)
}

/// As [`expand`], for folders. A faulty pattern matches nothing, as in Ruby.
pub fn folders(folder: &Path, pattern: &str) -> Vec<PathBuf> {
    let mut paths = files_and_folders(folder, pattern).unwrap_or_default();
    paths.retain(|path| path.is_dir());
    paths
}

fn files_and_folders(folder: &Path, pattern: &str) -> Result<Vec<PathBuf>> {
    let bad =
        |cause: String| Problem::usage(cause).within(format!("the glob {pattern}")).next("Correct it in hiera.yaml.");
    let mut pending = vec![pattern.to_owned()];
    let mut found = Vec::new();
    for _ in 0..MOST_ALTERNATIVES {
        let Some(pattern) = pending.pop() else { return Ok(found) };
        match innermost_braces(&pattern) {
            Some((before, choices, after)) => {
                pending.extend(choices.rsplit(',').map(|choice| format!("{before}{choice}{after}")));
            }
            None => found.extend(matches(folder, &pattern).map_err(|error| bad(error.kind().to_string()))?),
        }
    }
    Err(bad(format!("its braces make more than the limit of {MOST_ALTERNATIVES} patterns")))
}

fn innermost_braces(pattern: &str) -> Option<(&str, &str, &str)> {
    let (head, after) = pattern.split_once('}')?;
    head.rsplit_once('{').map(|(before, choices)| (before, choices, after))
}

fn matches(folder: &Path, pattern: &str) -> Result<Vec<PathBuf>, globset::Error> {
    let fixed = pattern.find(['*', '?', '[', '\\']).unwrap_or(pattern.len());
    let (fixed, wild) = pattern.split_at(pattern[..fixed].rfind('/').map_or(0, |slash| slash + 1));
    let start = folder.join(fixed);
    let matcher = GlobBuilder::new(wild).literal_separator(true).build()?.compile_matcher();
    let depth = if wild.contains("**/") { usize::MAX } else { wild.split('/').count() };
    let shows_hidden = wild.split('/').any(|part| part.starts_with('.'));
    let walk = WalkDir::new(&start).min_depth(1).max_depth(depth).follow_links(true).sort_by_file_name().into_iter();
    let visible = walk.filter_entry(|entry| shows_hidden || !entry.file_name().as_encoded_bytes().starts_with(b"."));
    let paths = visible.flatten().map(|entry| entry.into_path());
    Ok(paths.filter(|path| path.strip_prefix(&start).is_ok_and(|rest| matcher.is_match(rest))).collect())
}
