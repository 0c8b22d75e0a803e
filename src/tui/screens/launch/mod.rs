//! From chosen nodes to a confirmed run: the choice of job, its form, the run dialog and the interactive shell.
//!
//! These screens only fill in a request and draw its proposal; the guards are in `crate::launch`. Start with `dialog/`.

mod chooser;
mod dialog;
mod form;
mod kind;
mod parameters;
mod shell;

use strum::VariantArray;

pub use self::chooser::choose;
pub use self::dialog::RunDraft;
use self::dialog::{FieldValues, RunDialog};
use self::form::JobForm;
use self::kind::JobKind;
pub use self::shell::{shell, shell_on};
use crate::bolt::parameters::ParameterValues;
use crate::bolt::plan::Plan;
use crate::bolt::task::Task;
use crate::config::actions::{ActionJob, NamedAction};
use crate::jobs::JobRequest;
use crate::launch::{self, Request};
use crate::tui::{Action, BoxedScreen, Destination, Key, Screen, SharedState};

/// Asks for a command to run on these nodes.
pub fn command(draft: impl Into<RunDraft>) -> BoxedScreen {
    RunDialog::for_command(draft.into()).boxed()
}

/// Asks how to resume, retry or really apply a run, and whether to.
pub fn take_up(request: Request) -> BoxedScreen {
    RunDialog::for_request(request, FieldValues::default()).boxed()
}

/// None where nothing may be run.
pub fn destinations(shared: &SharedState) -> Vec<Destination> {
    if shared.may_run().is_err() {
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
    Destination::on_nodes(name, help, move |selection, console| console.open(open(selection.into())))
}

fn named(title: &str, action: &NamedAction, draft: RunDraft) -> BoxedScreen {
    match action.job.clone() {
        ActionJob::Command { command, run_as } => {
            let job = JobRequest::Command { command, env: ParameterValues::new(), run_as };
            RunDialog::for_request(Request::Job { job, selection: Some(draft.selection) }, draft.typed).boxed()
        }
        ActionJob::Task { name, parameters } => {
            JobForm::finding(title.into(), draft, Some(parameters), move |session| {
                Task::find(&name, &launch::local_paths(session)?.modules).map(Box::new).map(JobKind::Task)
            })
            .boxed()
        }
        ActionJob::Plan { name, parameters } => {
            JobForm::finding(title.into(), draft, Some(parameters), move |session| {
                let name =
                    if Plan::is_path(&name) { session.settings().path(name).display().to_string() } else { name };
                let paths = launch::local_paths(session)?;
                Plan::find(&name, &paths.modules, &paths.working_dir).map(Box::new).map(JobKind::Plan)
            })
            .boxed()
        }
    }
}
