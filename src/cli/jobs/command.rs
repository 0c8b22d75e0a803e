//! `pupdeck command`.

use crate::cli::run_options::{RunOptions, env_values, parse_env_var};
use crate::cli::{Exit, Invocation};
use crate::jobs::JobRequest;
use crate::problem::Result;
use crate::text::file::text_behind;

#[derive(clap::Args)]
pub struct CommandArgs {
    #[command(subcommand)]
    verb: Verb,
}

#[derive(clap::Subcommand)]
enum Verb {
    /// Run a shell command on nodes
    Run {
        /// The command, as one word; @FILE; or - for standard input
        command: String,
        /// Set a variable, whose value is not recorded. NAME alone takes it from your environment, out of sight of ps
        #[arg(long, value_name = "NAME[=VALUE]", value_parser = parse_env_var)]
        env_var: Vec<(String, String)>,
        #[command(flatten)]
        options: RunOptions,
    },
}

pub async fn run(args: CommandArgs, call: &Invocation) -> Result<Exit> {
    let Verb::Run { command, env_var, options } = args.verb;
    let command = text_behind(&command)?.unwrap_or(command);
    super::start(call, &options, JobRequest::Command { command, env: env_values(env_var), run_as: None }).await
}
