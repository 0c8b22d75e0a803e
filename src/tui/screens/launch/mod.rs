//! From chosen nodes to a confirmed run: the choice of job, its form, the run dialog and the interactive shell.

mod chooser;
mod dialog;
mod form;
mod kind;
mod parameters;
mod shell;

use strum::VariantArray;

pub use self::chooser::choose;
pub use self::dialog::{RunDialog, RunDraft, StepBack, Wanted};
use self::form::JobForm;
use self::kind::JobKind;
pub use self::shell::{shell, shell_on};
use crate::bolt::plan::Plan;
use crate::bolt::task::Task;
use crate::config::actions::{ActionJob, NamedAction};
use crate::jobs::command::CommandStep;
use crate::launch::targets::Selection;
use crate::launch::{Work, steps};
use crate::pql::Scope;
use crate::problem::Problem;
use crate::transport::RunAs;
use crate::tui::{Action, BoxedScreen, Destination, Key, Screen, SharedState};

/// Asks for a command to run on these nodes.
pub fn dialog(nodes: Scope, shared: &SharedState) -> BoxedScreen {
    command(Selection::of_scope(nodes, shared.environment.as_ref().map(|(name, _)| name.clone())))
}

pub fn command(draft: impl Into<RunDraft>) -> BoxedScreen {
    RunDialog::of_draft(draft.into(), None, None).boxed()
}

/// Asks how to roll out work that is already chosen, and whether to.
pub fn confirm(draft: RunDraft, work: Work, step_back: Option<StepBack>) -> BoxedScreen {
    RunDialog::of_draft(draft, Some(work), step_back).boxed()
}

/// None where nothing may be run.
pub fn destinations(shared: &SharedState) -> Vec<Destination> {
    if shared.session.policy().permit().is_err() {
        return Vec::new();
    }
    let fixed = JobKind::fixed().map(|kind| {
        let name = kind.name();
        let help = kind.help().to_owned();
        on_selected_nodes(&name, &help, move |draft| JobForm::new(kind.clone(), draft).boxed())
    });
    let others = on_selected_nodes("tasks and plans", "Run a Bolt task or a YAML plan", choose);
    let actions =
        shared.session.settings().actions.iter().map(|(name, action)| action_destination(name, action, shared));
    fixed.chain([others]).chain(actions).collect()
}

fn action_destination(name: &str, action: &NamedAction, shared: &SharedState) -> Destination {
    let key = action.key.as_ref().and_then(|key| key.parse::<Key>().ok());
    let owner = key.and_then(|key| Action::VARIANTS.iter().find(|&&action| shared.keymap.keys(action).contains(&key)));
    let clash = owner.map(|owner| format!(" (no key: the keymap gives it to {})", owner.name())).unwrap_or_default();
    let own_name = name.to_owned();
    let own_action = action.clone();
    let open = move |draft| named(&own_name, &own_action, draft);
    Destination { key: key.filter(|_| owner.is_none()), ..on_selected_nodes(name, &(action.help() + &clash), open) }
}

fn on_selected_nodes(
    name: &str,
    help: &str,
    open: impl Fn(RunDraft) -> BoxedScreen + Send + Sync + 'static,
) -> Destination {
    Destination::new(name, help, move |nodes, console| match nodes {
        Some(scope) => {
            let environment = console.environment.as_ref().map(|(name, _)| name.clone());
            console.open(open(Selection::of_scope(scope, environment).into()));
        }
        None => console.complain(
            Problem::usage("no nodes are selected here").next("Mark some, or move to a row that stands for nodes."),
        ),
    })
}

fn named(title: &str, action: &NamedAction, draft: RunDraft) -> BoxedScreen {
    match action.job.clone() {
        ActionJob::Command { command, run_as } => {
            let run_as = run_as.map_or(RunAs::Target, RunAs::User);
            confirm(draft, Work::command(CommandStep { run_as, ..CommandStep::new(command) }), None)
        }
        ActionJob::Task { name, parameters } => {
            JobForm::finding(title.into(), draft, Some(parameters), move |session| {
                Task::find(&name, &steps::places(session)?.modules).map(Box::new).map(JobKind::Task)
            })
            .boxed()
        }
        ActionJob::Plan { name, parameters } => {
            JobForm::finding(title.into(), draft, Some(parameters), move |session| {
                let name =
                    if Plan::is_path(&name) { session.settings().path(name).display().to_string() } else { name };
                let places = steps::places(session)?;
                Plan::find(&name, &places.modules, &places.working_dir).map(Box::new).map(JobKind::Plan)
            })
            .boxed()
        }
    }
}
