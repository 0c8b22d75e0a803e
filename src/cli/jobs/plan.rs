//! `pupdeck plan`.

use serde_json::{Value, json};

use super::parameters::ParameterArgs;
use super::show;
use crate::bolt::plan::Plan;
use crate::cli::run_options::RunOptions;
use crate::cli::{Exit, Format, Invocation};
use crate::jobs::JobRequest;
use crate::jobs::builder::LocalPaths;
use crate::launch;
use crate::problem::Result;

#[derive(clap::Args)]
pub struct PlanArgs {
    #[command(subcommand)]
    verb: Verb,
}

#[derive(clap::Subcommand)]
enum Verb {
    /// List the YAML plans, or describe one
    Show { name: Option<String> },
    /// Run a YAML plan
    Run {
        /// Such as site::reboot, or the path of a .yaml file
        name: String,
        #[command(flatten)]
        parameters: ParameterArgs,
        #[command(flatten)]
        options: Box<RunOptions>,
    },
}

pub async fn run(args: PlanArgs, call: &Invocation) -> Result<Exit> {
    let LocalPaths { modules, working_dir, .. } = launch::local_paths(&call.session)?;
    match args.verb {
        Verb::Show { name: None } => {
            let plans = Plan::list(&modules);
            if plans.is_empty() {
                show::note_none_found("plans", &modules, call);
            }
            let described = plans.into_iter().map(|(name, plan)| (name, plan.map(|plan| plan.description)));
            show::print_list(described, call.format)
        }
        Verb::Show { name: Some(name) } => show(&Plan::find(&name, &modules, &working_dir)?, call.format),
        Verb::Run { name, parameters, options } => {
            let parameters = parameters.values(&Plan::find(&name, &modules, &working_dir)?.parameters)?;
            let selection = options.targets.selection(call).await?;
            let request = JobRequest::Plan { name, parameters, has_selection: selection.is_some() };
            super::start_on(call, &options, request, selection).await
        }
    }
}

fn show(plan: &Plan, format: Format) -> Result<Exit> {
    let outline = plan.outline();
    let steps: Value = outline.iter().map(|(action, object)| json!({"action": action, "object": object})).collect();
    let lines: String = outline.iter().map(|(action, object)| format!("\n  {action:8}  {object}")).collect();
    let more = json!({"file": plan.path.to_string_lossy(), "steps": steps});
    let more_text = format!("Steps, from {}:{lines}", plan.path.display());
    show::print_one(&plan.name, &plan.description, &plan.parameters, more, &more_text, format)
}
