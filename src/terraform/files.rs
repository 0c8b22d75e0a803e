//! Finds states on disk, and the workspace of each.

use std::collections::HashSet;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use super::Provisioned;
use super::state::{HOW_TO_GET_ONE, read_into};
use crate::config::terraform::TerraformSettings;
use crate::problem::{Problem, Result, ResultExt};
use crate::text::file;

const LARGEST_STATE: u64 = 512 << 20;
const LOCAL_STATE: &str = "terraform.tfstate";
const WORKSPACES: &str = "terraform.tfstate.d";

/// Each path is a state file, `-` for standard input, or a Terraform folder, which stands for all its workspaces.
pub fn read_states(paths: &[PathBuf], workspace: Option<&str>, settings: &TerraformSettings) -> Result<Provisioned> {
    let mut found = Provisioned::default();
    for path in paths.iter().map(|path| state_files(path)).collect::<Result<Vec<_>>>()?.concat() {
        let (name, text) = read_state(&path)?;
        let workspace = workspace.map_or_else(|| workspace_of(&path), String::from);
        read_into(&mut found, &text, &name, &workspace, settings)?;
    }
    // The same state may be named twice, or be given in both formats.
    let mut seen = HashSet::new();
    found.machines.retain(|machine| machine.id.is_none() || seen.insert((machine.id.clone(), machine.names.clone())));
    Ok(found)
}

/// What to call a state, and its text.
pub fn read_state(path: &Path) -> Result<(String, String)> {
    let (name, input): (String, Box<dyn Read>) = if path.as_os_str() == "-" {
        ("standard input".into(), Box::new(std::io::stdin()))
    } else {
        let opened = File::open(path).or_usage(format!("cannot read {}", path.display()));
        let opened = opened.map_err(|problem| problem.next("Check the path and its permissions."))?;
        (path.display().to_string(), Box::new(opened))
    };
    file::read_from(input, &name, LARGEST_STATE).map(|text| (name, text))
}

fn state_files(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    let workspaces = std::fs::read_dir(path.join(WORKSPACES)).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut files: Vec<_> = workspaces.chain([path.into()]).map(|folder| folder.join(LOCAL_STATE)).collect();
    // Moving to a remote back end leaves an empty file behind.
    files.retain(|file| file.metadata().is_ok_and(|about| about.len() > 0));
    files.sort();
    if files.is_empty() {
        return Err(Problem::usage(format!("{} holds no local state", path.display())).next(HOW_TO_GET_ONE));
    }
    Ok(files)
}

/// A state does not record its workspace. The local and S3 back ends put it in the path; others name the file after it.
fn workspace_of(path: &Path) -> String {
    let parts: Vec<_> = path.iter().map(|part| part.to_string_lossy()).collect();
    match parts.windows(3).find(|run| run[0] == WORKSPACES || run[0] == "env:") {
        Some(run) => run[1].to_string(),
        None if path.as_os_str() == "-" || path.ends_with(LOCAL_STATE) => "default".into(),
        None => path.file_stem().unwrap_or_default().to_string_lossy().into(),
    }
}
