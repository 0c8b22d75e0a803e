//! Picks the kind of job: a Puppet run, a copy, a named action, or any task or plan.

use super::form::JobForm;
use super::kind::JobKind;
use crate::bolt::plan::Plan;
use crate::bolt::task::Task;
use crate::config::actions::NamedAction;
use crate::launch;
use crate::problem::{Problem, Result};
use crate::session::Session;
use crate::tui::dialogs::Picker;
use crate::tui::screens::launch::RunDraft;
use crate::tui::widgets::{Cell, Column, TableView};
use crate::tui::{BoxedScreen, Cx, Screen, Tone};

#[derive(Clone)]
enum Choice {
    Command,
    Job(JobKind),
    Named(String, NamedAction),
    Unusable(Problem),
}

#[derive(Clone)]
struct Entry {
    name: String,
    help: String,
    choice: Choice,
}

impl Entry {
    fn job(kind: JobKind) -> Self {
        Self {
            name: kind.name(),
            help: kind.help().lines().next().unwrap_or_default().into(),
            choice: Choice::Job(kind),
        }
    }

    fn found(name: String, kind: Result<JobKind>) -> Self {
        kind.map_or_else(
            |problem| Self { name, help: "cannot be run".into(), choice: Choice::Unusable(problem) },
            Self::job,
        )
    }
}

pub fn choose(draft: RunDraft) -> BoxedScreen {
    choose_then(draft, || {})
}

/// `chosen` is called once a job's form opens, and never after Esc.
pub fn choose_then(draft: RunDraft, chosen: impl FnOnce() + 'static) -> BoxedScreen {
    let mut chosen = Some(chosen);
    let help = Column::new("", |entry: &Entry| {
        Cell::toned(&entry.help, if matches!(entry.choice, Choice::Unusable(_)) { Tone::Warning } else { Tone::Dim })
    });
    let columns = vec![Column::new("", |entry: &Entry| Cell::text(&entry.name)), help.grow()];
    let table = TableView::new(|entry: &Entry| (&entry.name).into(), columns);
    Picker::fetching("Choose a job", table, fetch).sized(88, 10..=22).then(move |entry, console| {
        let draft = draft.clone();
        let next = match entry.choice {
            Choice::Command => super::command(draft),
            Choice::Job(kind) => JobForm::new(kind, draft).boxed(),
            Choice::Named(name, action) => super::named(&name, &action, draft),
            Choice::Unusable(problem) => return console.complain(problem),
        };
        if let Some(chosen) = chosen.take() {
            chosen();
        }
        console.close();
        console.open(next);
    })
}

/// The standing entries show at once, and the modules' follow.
fn fetch(picker: &mut Picker<Entry>, cx: &mut Cx<Picker<Entry>>) {
    picker.show(Ok(standing_entries(&cx.session)), cx);
    let read = |session| launch::blocking(move || module_entries(&session));
    cx.request("modules", read, |picker, found, cx| {
        let found = found.unwrap_or_else(|problem| vec![Entry::found("tasks and plans".into(), Err(problem))]);
        picker.show(Ok([standing_entries(&cx.session), found].concat()), cx);
    });
}

fn standing_entries(session: &Session) -> Vec<Entry> {
    let named = session.settings().actions.iter().map(|(name, action)| Entry {
        name: format!("action {name}"),
        help: action.help(),
        choice: Choice::Named(name.clone(), action.clone()),
    });
    let command = Entry { name: "command run".into(), help: "Run a shell command".into(), choice: Choice::Command };
    JobKind::fixed().map(Entry::job).chain([command]).chain(named).collect()
}

fn module_entries(session: &Session) -> Result<Vec<Entry>> {
    let modules = launch::local_paths(session)?.modules;
    let plans = Plan::list(&modules)
        .into_iter()
        .map(|(name, plan)| (format!("plan {name}"), plan.map(Box::new).map(JobKind::Plan)));
    let tasks = Task::list(&modules)
        .into_iter()
        .map(|(name, task)| (format!("task {name}"), task.map(Box::new).map(JobKind::Task)));
    Ok(plans.chain(tasks).map(|(name, kind)| Entry::found(name, kind)).collect())
}
