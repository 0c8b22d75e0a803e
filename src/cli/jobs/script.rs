//! `pupdeck script`.

use crate::cli::run_options::{RunOptions, env_values, parse_env_var};
use crate::cli::{Exit, Invocation};
use crate::jobs::JobRequest;
use crate::problem::Result;

#[derive(clap::Args)]
pub struct ScriptArgs {
    #[command(subcommand)]
    verb: Verb,
}

#[derive(clap::Subcommand)]
enum Verb {
    /// Copy a local script to nodes and run it
    Run {
        /// A path, or MODULE/FILE
        script: String,
        /// For the script. Put -- before any that start with a dash
        arguments: Vec<String>,
        /// Set a variable, whose value is not recorded. NAME alone takes it from your environment, out of sight of ps
        #[arg(long, value_name = "NAME[=VALUE]", value_parser = parse_env_var)]
        env_var: Vec<(String, String)>,
        #[command(flatten)]
        options: RunOptions,
    },
}

pub async fn run(args: ScriptArgs, call: &Invocation) -> Result<Exit> {
    let Verb::Run { script, arguments, env_var, options } = args.verb;
    let env = env_values(env_var);
    super::start(call, &options, JobRequest::Script { path: script, arguments, env }).await
}
