//! The flags that say which fleet to read, and what the session may do.

use std::path::PathBuf;

use url::Url;

use crate::config::puppetdb::{PuppetDbOverrides, server_url};
use crate::problem::{Problem, Result};
use crate::session::Options;

/// The ids keep these apart from subcommands' own arguments of the same names.
#[derive(clap::Args)]
#[group(skip)]
pub struct SessionFlags {
    #[command(flatten)]
    puppetdb: PuppetDbFlags,
    /// The settings file [default: ~/.config/pupdeck/config.toml]
    #[arg(id = "global_config", long = "config", value_name = "FILE")]
    config: Option<PathBuf>,
    /// A named site in the settings
    #[arg(id = "global_context", long = "context", value_name = "NAME")]
    context: Option<String>,
    /// Use a generated fleet of simulated nodes
    #[arg(id = "global_demo", long = "demo")]
    demo: bool,
    /// The size of the demo's fleet [default: 300]
    #[arg(id = "global_demo_nodes", long = "demo-nodes", value_name = "N")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    demo_nodes: Option<u32>,
    /// Read a saved snapshot or a PuppetDB export archive
    #[arg(id = "global_snapshot", long = "snapshot", value_name = "FILE")]
    snapshot: Option<PathBuf>,
    /// Let runs take their targets from the snapshot
    #[arg(id = "global_allow_stale_targets", long = "allow-stale-targets")]
    allow_stale_targets: bool,
    /// Open no SSH connection and start no program
    #[arg(id = "global_read_only", long = "read-only")]
    read_only: bool,
    /// Read-only, and unable to name local files: for an sshd ForceCommand
    #[arg(id = "global_confined", long = "confined")]
    confined: bool,
    /// Show values that are masked by default
    #[arg(id = "global_show_secrets", long = "show-secrets")]
    show_secrets: bool,
    /// The console's colours
    #[arg(id = "global_theme", long = "theme", value_name = "NAME")]
    theme: Option<String>,
    /// The console's keys
    #[arg(id = "global_keymap", long = "keymap", value_name = "NAME")]
    keymap: Option<String>,
    /// The Bolt project [default: the nearest one]
    #[arg(id = "global_project", long = "project", value_name = "DIR")]
    project: Option<PathBuf>,
    /// Bolt's inventory [default: the project's inventory.yaml]
    #[arg(id = "global_inventory", short = 'i', long = "inventoryfile", alias = "inventory", value_name = "FILE")]
    inventory: Option<PathBuf>,
    /// Folders of modules with tasks and plans, separated by colons
    #[arg(id = "global_modulepath", short = 'm', long = "modulepath", value_name = "DIRS")]
    modulepath: Option<String>,
    /// The control repository
    #[arg(id = "global_control_repo", long = "control-repo", value_name = "DIR")]
    control_repo: Option<PathBuf>,
}

#[derive(clap::Args)]
struct PuppetDbFlags {
    /// PuppetDB's address; repeat it for failover
    #[arg(id = "puppetdb_url", long = "url", value_name = "URL", value_parser = server_url, value_delimiter = ',')]
    urls: Vec<Url>,
    /// The authority that signed PuppetDB's certificate [default: the system's]
    #[arg(id = "puppetdb_cacert", long = "cacert", value_name = "FILE")]
    cacert: Option<PathBuf>,
    /// A client certificate for PuppetDB
    #[arg(id = "puppetdb_cert", long = "cert", value_name = "FILE")]
    cert: Option<PathBuf>,
    /// The client certificate's private key
    #[arg(id = "puppetdb_key", long = "key", value_name = "FILE")]
    key: Option<PathBuf>,
    /// A file that holds a token for PuppetDB
    #[arg(id = "puppetdb_token", long = "token", value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// Reach PuppetDB through SSH to this host [default address there: http://localhost:8080]
    #[arg(id = "puppetdb_via", long = "via", value_name = "HOST")]
    via: Option<String>,
}

impl SessionFlags {
    pub fn is_confined(&self) -> bool {
        self.confined
    }

    /// Refuses flags that name different fleets, or that would have no effect.
    fn check(&self) -> Result<()> {
        let server = match &self.puppetdb {
            PuppetDbFlags { urls, via: Some(_), .. } if urls.is_empty() => ("--via", true),
            PuppetDbFlags { urls, .. } => ("--url", !urls.is_empty()),
        };
        let fleets = [("--demo", self.demo), ("--snapshot", self.snapshot.is_some()), server];
        let given: Vec<&str> = fleets.into_iter().filter(|(_, is_given)| *is_given).map(|(flag, _)| flag).collect();
        if given.len() > 1 {
            let cause = format!("{} name different fleets", given.join(" and "));
            return Err(Problem::usage(cause).next("Give one of them."));
        }
        if self.demo_nodes.is_some() && !self.demo {
            return Err(Problem::usage("--demo-nodes is for the demo").next("Add --demo."));
        }
        if self.allow_stale_targets && self.snapshot.is_none() {
            return Err(Problem::usage("--allow-stale-targets is for a snapshot").next("Add --snapshot FILE."));
        }
        Ok(())
    }
}

impl TryFrom<SessionFlags> for Options {
    type Error = Problem;

    fn try_from(flags: SessionFlags) -> Result<Self> {
        flags.check()?;
        let PuppetDbFlags { urls, cacert, cert, key, token_file, via } = flags.puppetdb;
        Ok(Self {
            puppetdb: PuppetDbOverrides { urls, cacert, cert, key, token_file, via },
            config: flags.config,
            context: flags.context,
            demo: flags.demo,
            demo_nodes: flags.demo_nodes,
            snapshot: flags.snapshot,
            allow_stale_targets: flags.allow_stale_targets,
            read_only: flags.read_only,
            confined: flags.confined,
            show_secrets: flags.show_secrets,
            theme: flags.theme,
            keymap: flags.keymap,
            project: flags.project,
            inventory: flags.inventory,
            modulepath: flags.modulepath,
            control_repo: flags.control_repo,
        })
    }
}
