//! `pupdeck command`.

use super::run_options::{RunOptions, parse_env_var};
use super::{Exit, Invocation, launch};
use crate::jobs::command::CommandStep;
use crate::launch::Work;
use crate::problem::{Problem, Result};
use crate::session::text_behind;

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
        /// Set a variable for the command; its value is not recorded
        #[arg(long, value_name = "NAME=VALUE", value_parser = parse_env_var)]
        env_var: Vec<(String, String)>,
        #[command(flatten)]
        options: RunOptions,
    },
}

pub async fn run(args: CommandArgs, call: &Invocation) -> Result<Exit> {
    let Verb::Run { command, env_var, options } = args.verb;
    let command = text_behind(&command)?.unwrap_or(command);
    if command.trim().is_empty() {
        return Err(Problem::usage("the command is empty").next("Give it as one word: pupdeck command run 'uptime'"));
    }
    launch::launch(call, &options, Work::command(CommandStep { env: env_var, ..CommandStep::new(command) })).await
}
