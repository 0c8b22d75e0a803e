//! `pupdeck puppet`.

use crate::cli::run_options::RunOptions;
use crate::cli::{Exit, Invocation};
use crate::jobs::JobRequest;
use crate::jobs::puppet::{Noop, PuppetRun};
use crate::problem::Result;

#[derive(clap::Args)]
pub struct PuppetArgs {
    #[command(subcommand)]
    verb: Verb,
}

#[derive(clap::Subcommand)]
enum Verb {
    /// Run Puppet on nodes, and wait for each report to reach PuppetDB
    Run {
        /// Run puppet apply on this path on the nodes [default: the manifest setting, or else the agent]
        #[arg(long, value_name = "REMOTE_PATH")]
        manifest: Option<String>,
        /// Run the agent, although the settings name a manifest
        #[arg(long, conflicts_with = "manifest")]
        agent: bool,
        #[command(flatten)]
        flags: PuppetFlags,
        #[command(flatten)]
        options: RunOptions,
    },
    /// Stop Puppet from running on nodes
    Disable {
        /// Why, for whoever finds it disabled [default: the run's --reason]
        message: Option<String>,
        #[command(flatten)]
        options: RunOptions,
    },
    /// Ask nodes whether Puppet is disabled, running and scheduled, and about their disk and clock
    Status {
        #[command(flatten)]
        options: RunOptions,
    },
    /// Let Puppet run again
    Enable {
        #[command(flatten)]
        options: RunOptions,
    },
}

#[derive(clap::Args)]
#[group(skip)]
pub struct PuppetFlags {
    /// Change nothing, and report what is pending
    #[arg(long)]
    noop: bool,
    /// Make real changes, even where the settings or a node's puppet.conf say noop
    #[arg(long, conflicts_with = "noop")]
    no_noop: bool,
    /// Apply only resources with these tags
    #[arg(long, value_name = "TAGS", value_delimiter = ',')]
    tags: Vec<String>,
    /// The environment that Puppet runs in (--env selects nodes)
    #[arg(long, value_name = "NAME")]
    puppet_environment: Option<String>,
    /// Change a node only as this saved preview or noop run predicted; with no selection, on the nodes that it changes
    #[arg(long, value_name = "FILE|RUN")]
    expect: Option<String>,
}

impl From<PuppetFlags> for PuppetRun {
    fn from(PuppetFlags { noop, no_noop, tags, puppet_environment, expect }: PuppetFlags) -> Self {
        let noop = if no_noop { Noop::Off } else { noop.into() };
        let tags = tags.iter().map(|tag| tag.trim().into()).collect();
        Self { noop, tags, environment: puppet_environment, expect, ..Self::default() }
    }
}

pub async fn run(args: PuppetArgs, call: &Invocation) -> Result<Exit> {
    let (request, options) = match args.verb {
        Verb::Run { manifest, agent, flags, options } => {
            let manifest = manifest.or_else(|| call.session.settings().puppet.manifest.clone()).filter(|_| !agent);
            (JobRequest::Puppet(PuppetRun { manifest, ..flags.into() }), options)
        }
        Verb::Disable { message, mut options } => {
            let reason = &mut options.run_flags.consent.reason;
            let message = message.or(reason.clone()).unwrap_or_default();
            reason.get_or_insert(message.clone());
            (JobRequest::disable(&message, call.session.policy().user())?, options)
        }
        Verb::Status { options } => (JobRequest::Status, options),
        Verb::Enable { options } => (JobRequest::Enable, options),
    };
    super::start(call, &options, request).await
}
