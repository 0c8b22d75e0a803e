//! The choices that a session is opened with.

use std::path::PathBuf;

use crate::config::puppetdb::PuppetDbOverrides;
use crate::demo::DEFAULT_NODES;
use crate::problem::{Problem, Result};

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
    /// Refuses flags that name different sources, or that would have no effect.
    pub(super) fn check(&self) -> Result<()> {
        let sources = [(self.demo, "--demo"), (self.snapshot.is_some(), "--snapshot"), (self.has_url(), "--url")];
        let named: Vec<_> = sources.iter().filter(|(is_given, _)| *is_given).map(|(_, flag)| *flag).collect();
        if named.len() > 1 {
            return Err(
                Problem::usage(format!("{} name different fleets", named.join(" and "))).next("Give one of them.")
            );
        }
        if self.demo_nodes.is_some() && !self.demo {
            return Err(Problem::usage("--demo-nodes is for the demo").next("Add --demo."));
        }
        if self.allow_stale_targets && self.snapshot.is_none() {
            return Err(Problem::usage("--allow-stale-targets is for a snapshot").next("Add --snapshot FILE."));
        }
        Ok(())
    }

    pub(super) fn demo_size(&self) -> usize {
        self.demo_nodes.map_or(DEFAULT_NODES, |nodes| nodes as usize)
    }

    pub(super) fn names_no_site(&self) -> bool {
        self.config.is_none() && self.context.is_none()
    }

    fn has_url(&self) -> bool {
        !self.puppetdb.urls.is_empty()
    }
}
