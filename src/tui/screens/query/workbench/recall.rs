//! The workbench's history and saved queries.

use super::Workbench;
use super::library::{Library, own_queries};
use crate::config::saved_queries::{QueryHistory, SavedQuery};
use crate::problem::{Problem, Result};
use crate::session::Session;
use crate::tui::dialogs::{self, Picker};
use crate::tui::screens::query::editor::coloured;
use crate::tui::screens::query::on_disk;
use crate::tui::widgets::{Cell, Column, TextField};
use crate::tui::{Action, Cx, Screen, SharedState};

#[derive(Default)]
pub struct Recall {
    /// Newest first.
    earlier: Vec<String>,
    /// Which of them is in the editor, and what was there before.
    showing: Option<(usize, String)>,
    /// The name that the editor's query was opened or saved under.
    name: String,
}

/// A confined account may be shared, so its history lasts only as long as the console.
fn history(session: &Session) -> Option<QueryHistory> {
    session.policy().allow_local_paths().ok().map(|()| QueryHistory::in_folder(&session.paths().state_dir))
}

impl Workbench {
    pub(super) fn load_history(cx: &mut Cx<Self>) {
        let Some(history) = history(&cx.session) else { return };
        cx.request(
            "history",
            |_| on_disk(move || history.list()),
            |workbench, stored, cx| match stored {
                Ok(mut stored) => {
                    stored.retain(|query| !workbench.recall.earlier.contains(query));
                    workbench.recall.earlier.extend(stored);
                }
                Err(problem) => cx.say(problem.cause),
            },
        );
    }

    pub(super) fn remember(&mut self, text: String, cx: &mut Cx<Self>) {
        self.recall.earlier.retain(|earlier| *earlier != text);
        self.recall.earlier.insert(0, text.clone());
        self.recall.showing = None;
        let Some(history) = history(&cx.session) else { return };
        cx.request(
            "remember",
            |_| on_disk(move || history.add(&text)),
            |_, added, cx| {
                added.unwrap_or_else(|problem| cx.say(problem.cause));
            },
        );
    }

    pub(super) fn step_through_history(&mut self, action: Action) {
        let Recall { earlier, showing, .. } = &mut self.recall;
        let (at, typed) = showing.take().map_or((None, self.editor.text().to_owned()), |(at, typed)| (Some(at), typed));
        let next = match (action, at) {
            (Action::Up, None) => earlier.iter().position(|query| *query != typed),
            (Action::Up, Some(at)) => Some((at + 1).min(earlier.len() - 1)),
            (_, at) => at.and_then(|at| at.checked_sub(1)),
        };
        self.editor.set(next.map_or(&typed, |at| &earlier[at]));
        *showing = next.map(|at| (at, typed));
    }

    pub(super) fn pick_from_history(&mut self, cx: &mut Cx<Self>) {
        let columns = vec![Column::new("", |query: &String| Cell::Rich(coloured(query))).grow()];
        let picker = Picker::new("History", self.recall.earlier.clone(), |query| query.into(), columns);
        picker.open(cx, |workbench, query, _| workbench.editor.set(&query));
    }

    pub(super) fn open_library(cx: &mut Cx<Self>) {
        let reply = cx.reply(|workbench, saved: SavedQuery, cx| {
            workbench.editor.set(saved.query.trim());
            workbench.recall.name = saved.name;
            workbench.as_json = saved.json;
            workbench.is_editing = true;
            workbench.submit(cx);
        });
        cx.open(Library::new(reply).boxed());
    }

    pub(super) fn ask_for_a_name(&mut self, cx: &mut Cx<Self>) {
        let Some(query) = self.editor.submit() else { return cx.say("Not saved: finish or correct the query first") };
        let json = self.as_json;
        let field = TextField::new(&self.recall.name);
        let parse = |typed: &str, _: &SharedState| match typed.trim() {
            "" => Err(Problem::usage("it needs a name").next("Type the name to find it by.")),
            name => Ok(name.to_owned()),
        };
        dialogs::parsed_prompt(cx, "Save the query", "Its name", field, parse, move |_, name, cx| {
            Self::save_if_free(SavedQuery { name, query, json, description: String::new() }, cx);
        });
    }

    fn save_if_free(query: SavedQuery, cx: &mut Cx<Self>) {
        let list = |session: Session| on_disk(move || own_queries(&session).list());
        cx.request("save", list, |_, saved, cx| match saved {
            Ok(saved) if saved.iter().any(|old| old.is_named(&query.name) && old.query != query.query) => {
                let question = format!("Replace the saved query \"{}\"?", query.name);
                dialogs::confirm(cx, "Replace", &question, |_, cx| Self::save(query, cx));
            }
            Ok(_) => Self::save(query, cx),
            Err(problem) => cx.complain(problem),
        });
    }

    fn save(query: SavedQuery, cx: &mut Cx<Self>) {
        let name = query.name.clone();
        let save = |session: Session| on_disk(move || own_queries(&session).save(query));
        cx.request("save", save, |workbench, saved: Result<()>, cx| match saved {
            Ok(()) => {
                cx.say(format!("Saved as \"{name}\""));
                workbench.recall.name = name;
            }
            Err(problem) => cx.complain(problem),
        });
    }
}
