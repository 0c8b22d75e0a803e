//! `pupdeck plan`.

use serde_json::{Value, json};

use super::parameters::ParameterArgs;
use super::show;
use crate::bolt::plan::{Plan, PlanBody};
use crate::cli::run_options::RunOptions;
use crate::cli::{Exit, Invocation, output};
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
    /// List the plans, or describe one
    Show { name: Option<String> },
    /// Run a plan
    Run {
        /// Such as site::reboot, or the path of a .pp or .yaml file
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
        Verb::Show { name: Some(name) } => show(&Plan::find(&name, &modules, &working_dir)?, call).await,
        Verb::Run { name, parameters, options } => {
            let parameters = parameters.values(&Plan::find(&name, &modules, &working_dir)?.parameters)?;
            let selection = options.targets.selection(call).await?;
            let request = JobRequest::Plan { name, parameters, has_selection: selection.is_some() };
            super::start_on(call, &options, request, selection).await
        }
    }
}

async fn show(plan: &Plan, call: &Invocation) -> Result<Exit> {
    let file = plan.path.to_string_lossy();
    let print = |more, more_text: &str| {
        show::print_one(&plan.name, &plan.description, &plan.parameters, more, more_text, call.format)
    };
    let PlanBody::Code { why } = &plan.body else {
        let outline = plan.outline().unwrap_or_default();
        let steps: Value = outline.iter().map(|(action, object)| json!({"action": action, "object": object})).collect();
        let lines: String = outline.iter().map(|(action, object)| format!("\n  {action:8}  {object}")).collect();
        return print(json!({"file": file, "steps": steps}), &format!("Steps, from {file}:{lines}"));
    };
    let outline = call.session.outline(plan, why).await?;
    let lines = outline.actions.iter().map(|it| format!("\n  line {:<4} {:8}  {}", it.line, it.action, it.object));
    let lines: String = lines.map(|line| line.trim_end().to_owned()).collect();
    let heading = if outline.is_checked {
        "Its text has these, which it may run in any order or not at all"
    } else {
        "Its steps are not known"
    };
    let more = json!({
        "file": file, "steps": outline.actions, "checked": outline.is_checked,
        "refused": outline.refused, "warnings": outline.warnings,
    });
    print(more, &format!("Puppet's evaluator runs {file}.\n{heading}.{lines}"))?;
    for warning in &outline.warnings {
        output::note(format_args!("warning: {warning}"));
    }
    outline.check().map(|()| Exit::Success)
}
