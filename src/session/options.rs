//! The options that every subcommand takes.

use std::path::PathBuf;

use crate::config::puppetdb::PuppetDbFlags;
use crate::demo::DEFAULT_NODES;
use crate::problem::{Problem, Result};
use crate::text::file;

/// The ids keep these apart from subcommands' own arguments of the same names.
#[derive(Clone, Debug, Default, clap::Args)]
#[group(skip)]
pub struct Options {
    #[command(flatten)]
    pub puppetdb: PuppetDbFlags,
    /// The settings file [default: ~/.config/pupdeck/config.toml]
    #[arg(id = "global_config", long = "config", value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// A named site in the settings
    #[arg(id = "global_context", long = "context", value_name = "NAME")]
    pub context: Option<String>,
    /// Use a generated fleet of simulated nodes
    #[arg(id = "global_demo", long = "demo")]
    pub demo: bool,
    /// The size of the demo's fleet [default: 300]
    #[arg(id = "global_demo_nodes", long = "demo-nodes", value_name = "N")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    pub demo_nodes: Option<u32>,
    /// Read a saved snapshot or a PuppetDB export archive
    #[arg(id = "global_snapshot", long = "snapshot", value_name = "FILE")]
    pub snapshot: Option<PathBuf>,
    /// Let runs take their targets from the snapshot
    #[arg(id = "global_allow_stale_targets", long = "allow-stale-targets")]
    pub allow_stale_targets: bool,
    /// Open no SSH connection and start no program
    #[arg(id = "global_read_only", long = "read-only")]
    pub read_only: bool,
    /// Read-only, and unable to name local files: for an sshd ForceCommand
    #[arg(id = "global_confined", long = "confined")]
    pub confined: bool,
    /// Show values that are masked by default
    #[arg(id = "global_show_secrets", long = "show-secrets")]
    pub show_secrets: bool,
    /// The console's colours
    #[arg(id = "global_theme", long = "theme", value_name = "NAME")]
    pub theme: Option<String>,
    /// The console's keys
    #[arg(id = "global_keymap", long = "keymap", value_name = "NAME")]
    pub keymap: Option<String>,
    /// The Bolt project [default: the nearest one]
    #[arg(id = "global_project", long = "project", value_name = "DIR")]
    pub project: Option<PathBuf>,
    /// Bolt's inventory [default: the project's inventory.yaml]
    #[arg(id = "global_inventory", short = 'i', long = "inventoryfile", alias = "inventory", value_name = "FILE")]
    pub inventory: Option<PathBuf>,
    /// Folders of modules with tasks and plans, separated by colons
    #[arg(id = "global_modulepath", short = 'm', long = "modulepath", value_name = "DIRS")]
    pub modulepath: Option<String>,
    /// The control repository
    #[arg(id = "global_control_repo", long = "control-repo", value_name = "DIR")]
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

/// The text that an argument of `@FILE`, or of `-` for standard input, stands for. Any other stands for itself.
pub fn text_behind(argument: &str) -> Result<Option<String>> {
    match argument.strip_prefix('@') {
        Some(path) => file::read(path.as_ref()).map(Some),
        None if argument == "-" => file::read_from(std::io::stdin(), "standard input", file::USUAL_LIMIT).map(Some),
        None => Ok(None),
    }
}
