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
use crate::launch::targets::Selection;
use crate::launch::{self, EarlierJob, Request};
use crate::problem::Result;
use crate::run::journal::RunRecord;
use crate::session::Session;
use crate::text;
use crate::tui::dialogs::Picker;
use crate::tui::widgets::{Cell, Column};
use crate::tui::{Action, BoxedScreen, Cx, Destination, Key, Screen, SharedState, with_notes};

/// Asks for a command to run on these nodes.
pub fn command(draft: impl Into<RunDraft>) -> BoxedScreen {
    RunDialog::for_command(draft.into()).boxed()
}

/// Asks how to carry out a request that needs no form, such as a resume, and whether to.
pub fn take_up(request: Request) -> BoxedScreen {
    RunDialog::for_request(request, FieldValues::default()).boxed()
}

/// Asks only for consent, since the job changes nothing.
pub fn puppet_status(selection: Selection) -> BoxedScreen {
    let request = Request::Job { job: JobRequest::Status, selection: Some(selection) };
    RunDialog::for_request(request, FieldValues::default()).reviewing().boxed()
}

/// The form of an earlier run, filled in as it was, for these nodes.
pub fn again(record: &RunRecord, selection: Selection, session: &Session) -> Result<BoxedScreen> {
    let is_own = record.header.user == session.policy().user();
    form_of_run(record, selection, FieldValues::of_run(record, is_own), is_own)
}

/// As [`again`], for a new incident.
pub fn cure(record: &RunRecord, selection: Selection, session: &Session) -> Result<BoxedScreen> {
    let is_own = record.header.user == session.policy().user();
    form_of_run(record, selection, FieldValues::of_run(record, is_own).without_reason(), is_own)
}

fn form_of_run(record: &RunRecord, selection: Selection, typed: FieldValues, is_own: bool) -> Result<BoxedScreen> {
    let EarlierJob { mut job, withheld } = EarlierJob::of(record)?;
    if let JobRequest::Command { run_as, .. } = &mut job {
        run_as.take_if(|_| !is_own);
    }
    let note = format!("run {} also had what its journal does not keep: {}", record.id, withheld.join(", "));
    let selection = with_notes(selection, Vec::from_iter((!withheld.is_empty()).then_some(note)));
    Ok(form_with(job, RunDraft { selection, typed }))
}

fn form_with(job: JobRequest, draft: RunDraft) -> BoxedScreen {
    if let JobRequest::Command { command: text, run_as, .. } = job {
        return command(RunDraft { typed: draft.typed.with_command(text, run_as), ..draft });
    }
    let earlier = job.clone();
    let title = format!("Edit {}", text::fit(&job.title(), 60));
    JobForm::finding(title, draft, None, move |session| JobKind::of(&job, session)).filled_from(earlier).boxed()
}

/// Lets the user choose one of the jobs that they have run.
fn pick_earlier<S: Screen>(cx: &mut Cx<S>, done: impl FnOnce(&mut S, JobRequest, &mut Cx<S>) + Send + 'static) {
    let read = |session: Session| launch::blocking(move || Ok(session.earlier_jobs()));
    cx.request("earlier", read, |_, jobs, cx| {
        let words = |job: &JobRequest| match job {
            JobRequest::Command { command, .. } => command.clone(),
            other => other.title(),
        };
        let columns = vec![Column::new("", move |job: &JobRequest| Cell::text(words(job))).grow()];
        Picker::new("Earlier jobs", jobs.unwrap_or_default(), |job| job.title().into(), columns).open(cx, done);
    });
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
    let others = on_selected_nodes("tasks and plans", "Run a Bolt task or plan", choose);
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
