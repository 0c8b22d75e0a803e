//! `pupdeck task`.

use serde_json::json;

use super::parameters::ParameterArgs;
use super::show;
use crate::bolt::task::{Task, TaskSource};
use crate::cli::run_options::RunOptions;
use crate::cli::{Exit, Invocation};
use crate::jobs::JobRequest;
use crate::launch;
use crate::problem::Result;

#[derive(clap::Args)]
pub struct TaskArgs {
    #[command(subcommand)]
    verb: Verb,
}

#[derive(clap::Subcommand)]
enum Verb {
    /// List the tasks, or describe one
    Show { name: Option<String> },
    /// Run a task on nodes
    Run {
        /// Such as package or site::restart
        name: String,
        #[command(flatten)]
        parameters: ParameterArgs,
        /// Change nothing, if the task supports that
        #[arg(long)]
        noop: bool,
        #[command(flatten)]
        options: Box<RunOptions>,
    },
}

pub async fn run(args: TaskArgs, call: &Invocation) -> Result<Exit> {
    let modules = launch::local_paths(&call.session)?.modules;
    match args.verb {
        Verb::Show { name: None } => {
            let tasks = Task::list(&modules);
            if tasks
                .iter()
                .all(|(_, task)| task.as_ref().is_ok_and(|task| !matches!(task.source, TaskSource::Folder(_))))
            {
                show::note_none_found("tasks but the built-in ones", &modules, call);
            }
            let described = tasks.into_iter().map(|(name, task)| (name, task.map(|task| task.description().into())));
            show::print_list(described, call.format)
        }
        Verb::Show { name: Some(name) } => {
            let task = Task::find(&name, &modules)?;
            let more = json!({"supports_noop": task.supports_noop()});
            let noop = if task.supports_noop() { "It supports --noop." } else { "" };
            show::print_one(&name, task.description(), &task.parameters, more, noop, call.format)
        }
        Verb::Run { name, parameters, noop, options } => {
            let parameters = parameters.values(&Task::find(&name, &modules)?.parameters)?;
            super::start(call, &options, JobRequest::Task { name, parameters, noop }).await
        }
    }
}
