//! The choices that a session is opened with.

use std::path::PathBuf;

use crate::config::puppetdb::PuppetDbOverrides;
use crate::demo::DEFAULT_NODES;

/// Which fleet to read and what this session may do, as chosen for one start of the program.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub puppetdb: PuppetDbOverrides,
    /// The settings file.
    pub config: Option<PathBuf>,
    pub context: Option<String>,
    pub demo: bool,
    pub demo_nodes: Option<u32>,
    pub snapshot: Option<PathBuf>,
    /// Runs may take their targets from the snapshot.
    pub allow_stale_targets: bool,
    pub read_only: bool,
    /// Read-only, and unable to name local files.
    pub confined: bool,
    pub show_secrets: bool,
    pub theme: Option<String>,
    pub keymap: Option<String>,
    /// The Bolt project.
    pub project: Option<PathBuf>,
    pub inventory: Option<PathBuf>,
    pub modulepath: Option<String>,
    pub control_repo: Option<PathBuf>,
}

impl Options {
    pub(super) fn demo_size(&self) -> usize {
        self.demo_nodes.map_or(DEFAULT_NODES, |nodes| nodes as usize)
    }

    pub(super) fn names_no_site(&self) -> bool {
        self.config.is_none() && self.context.is_none()
    }
}
