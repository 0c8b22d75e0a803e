//! Picks the kind of job: a Puppet run, a copy, a named action, or any task or plan.

use ratatui::layout::Rect;

use super::form::JobForm;
use super::kind::Kind;
use crate::bolt::plan::Plan;
use crate::bolt::task::Task;
use crate::config::actions::NamedAction;
use crate::problem::{Problem, Result};
use crate::session::targets::Selection;
use crate::session::{Session, steps};
use crate::ui::screens::runs;
use crate::ui::widgets::{Cell, Column, Table};
use crate::ui::{Action, Canvas, Cx, Input, Layer, Load, Offer, Screen, Tone, offer};

#[derive(Clone)]
enum Choice {
    Command,
    Job(Kind),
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
    fn job(kind: Kind) -> Self {
        Self {
            name: kind.name(),
            help: kind.help().lines().next().unwrap_or_default().into(),
            choice: Choice::Job(kind),
        }
    }

    fn found(name: String, kind: Result<Kind>) -> Self {
        kind.map_or_else(
            |problem| Self { name, help: "cannot be run".into(), choice: Choice::Unusable(problem) },
            Self::job,
        )
    }
}

pub struct Chooser {
    selection: Selection,
    table: Table<Entry>,
}

impl Chooser {
    pub fn new(selection: Selection) -> Self {
        let help = Column::new("", |entry: &Entry| {
            Cell::toned(
                &entry.help,
                if matches!(entry.choice, Choice::Unusable(_)) { Tone::Warning } else { Tone::Dim },
            )
        });
        let columns = vec![Column::new("", |entry: &Entry| Cell::text(&entry.name)), help.grow()];
        Self { selection, table: Table::new(|entry: &Entry| (&entry.name).into(), columns).always_filtering() }
    }
}

fn standing_entries(session: &Session) -> Vec<Entry> {
    let named = session.settings().actions.iter().map(|(name, action)| Entry {
        name: format!("action {name}"),
        help: action.help(),
        choice: Choice::Named(name.clone(), action.clone()),
    });
    let command = Entry { name: "command run".into(), help: "Run a shell command".into(), choice: Choice::Command };
    Kind::FIXED.map(Entry::job).into_iter().chain([command]).chain(named).collect()
}

fn module_entries(session: &Session) -> Result<Vec<Entry>> {
    let modules = steps::places(session)?.modules;
    let plans = Plan::list(&modules)
        .into_iter()
        .map(|(name, plan)| (format!("plan {name}"), plan.map(Box::new).map(Kind::Plan)));
    let tasks = Task::list(&modules)
        .into_iter()
        .map(|(name, task)| (format!("task {name}"), task.map(Box::new).map(Kind::Task)));
    Ok(plans.chain(tasks).map(|(name, kind)| Entry::found(name, kind)).collect())
}

impl Screen for Chooser {
    fn title(&self) -> String {
        "Choose a job".into()
    }

    fn layer(&self) -> Layer {
        Layer::Dialog { width: 88, height: self.table.rows().len().clamp(10, 22) as u16 + 2 }
    }

    fn load(&mut self, why: Load, cx: &mut Cx<Self>) {
        if why != Load::Fresh {
            return;
        }
        self.table.set_rows(standing_entries(&cx.session), cx);
        let read = |session| steps::blocking(move || module_entries(&session));
        cx.request("modules", read, |this, found, cx| {
            let found = found.unwrap_or_else(|problem| vec![Entry::found("tasks and plans".into(), Err(problem))]);
            this.table.set_rows([standing_entries(&cx.session), found].concat(), cx);
        });
    }

    fn offers(&self) -> Vec<Offer> {
        vec![offer(Action::Open, "choose")]
    }

    fn input(&mut self, input: &Input, cx: &mut Cx<Self>) -> bool {
        self.table.input(input, cx)
    }

    fn act(&mut self, action: Action, cx: &mut Cx<Self>) {
        if action != Action::Open {
            self.table.act(action, cx);
            return;
        }
        let Some(Entry { choice, .. }) = self.table.selected().cloned() else { return };
        let selection = self.selection.clone();
        let next = match choice {
            Choice::Command => runs::command(selection),
            Choice::Job(kind) => JobForm::new(kind, selection).boxed(),
            Choice::Named(name, action) => super::named(&name, &action, selection),
            Choice::Unusable(problem) => return cx.complain(problem),
        };
        cx.close();
        cx.open(next);
    }

    fn draw(&mut self, area: Rect, canvas: &mut Canvas) {
        self.table.draw(area, canvas);
    }
}
