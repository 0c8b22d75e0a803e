//! The subcommands that run a job on nodes. Each has a file that fills in a [`JobRequest`]; `apply.rs` is the shortest.

mod apply;
mod command;
mod file;
mod parameters;
mod plan;
mod puppet;
mod script;
mod show;
mod task;

use super::run_options::RunOptions;
use super::{Exit, Invocation, launch};
use crate::jobs::JobRequest;
use crate::launch::Request;
use crate::launch::targets::Selection;
use crate::problem::Result;

#[derive(clap::Subcommand)]
pub enum JobCommand {
    /// Run a shell command on nodes
    #[command(name = "command")]
    Shell(command::CommandArgs),
    /// Run a local script on nodes
    Script(script::ScriptArgs),
    /// Show and run Bolt tasks
    Task(task::TaskArgs),
    /// Show and run Bolt plans
    Plan(plan::PlanArgs),
    /// Copy files to and from nodes
    File(file::FileArgs),
    /// Run, disable or enable Puppet on nodes
    Puppet(puppet::PuppetArgs),
    /// Apply a control repository or a manifest to nodes
    Apply(apply::ApplyArgs),
}

pub async fn run(command: JobCommand, call: &Invocation) -> Result<Exit> {
    match command {
        JobCommand::Shell(args) => command::run(args, call).await,
        JobCommand::Script(args) => script::run(args, call).await,
        JobCommand::Task(args) => task::run(args, call).await,
        JobCommand::Plan(args) => plan::run(args, call).await,
        JobCommand::File(args) => file::run(args, call).await,
        JobCommand::Puppet(args) => puppet::run(args, call).await,
        JobCommand::Apply(args) => apply::run(args, call).await,
    }
}

async fn start(call: &Invocation, options: &RunOptions, request: JobRequest) -> Result<Exit> {
    let selection = match (options.targets.selection(call).await?, request.expects()) {
        (Some(selection), _) => selection,
        (None, Some(expectation)) => call.session.expected_nodes(expectation).await?,
        (None, None) => return Err(Selection::none_given()),
    };
    start_on(call, options, request, Some(selection)).await
}

async fn start_on(
    call: &Invocation,
    options: &RunOptions,
    request: JobRequest,
    selection: Option<Selection>,
) -> Result<Exit> {
    launch::carry_out(call, &options.run_flags, Request::Job { job: request, selection }, &[]).await
}
