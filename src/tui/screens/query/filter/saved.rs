//! Keeps the builder's scope under a name, and opens one that was kept.

use super::{Entry, FilterDialog};
use crate::pql::Scope;
use crate::pql::builder::FilterBuilder;
use crate::problem::{Problem, Result};
use crate::session::{SavedScope, Session};
use crate::tui::dialogs::{self, Picker};
use crate::tui::screens::query::on_disk;
use crate::tui::widgets::{Cell, Column, TextField};
use crate::tui::{Action, Cx, SharedState, Tone};

impl FilterDialog {
    /// A row that is still being typed counts, if it is whole.
    pub(super) fn ask_for_a_name(&mut self, cx: &mut Cx<Self>) {
        match self.edit.as_ref().map(|edit| &edit.entry) {
            Some(Entry::Rule(draft)) if draft.is_untouched() => self.edit = None,
            Some(Entry::Rule(_)) => self.act_on_draft(Action::Open, cx),
            Some(Entry::Raw(_)) => _ = self.accept(),
            None => {}
        }
        if self.edit.is_some() {
            return cx.say("Not saved: finish or correct the row first");
        }
        let scope = match self.scope_of(&self.builder) {
            Ok(scope) if scope.is_everything() => return cx.say("Not saved: add a row first"),
            Ok(scope) => scope,
            Err(problem) => return cx.complain(problem),
        };
        let parse = |typed: &str, _: &SharedState| match typed.trim() {
            "" => Err(Problem::usage("it needs a name").next("Type the name to find it by.")),
            name => Ok(name.to_owned()),
        };
        let help = "Its name, for Ctrl-O here and for --scope";
        dialogs::parsed_prompt(cx, "Save the scope", help, TextField::default(), parse, move |_, name, cx| {
            save_if_free(name, scope, cx);
        });
    }

    pub(super) fn pick_saved(cx: &mut Cx<Self>) {
        cx.request("saved", list, |_, saved, cx| match saved {
            Ok(saved) if saved.is_empty() => cx.say("No scope has been saved yet"),
            Ok(saved) => {
                let columns = vec![
                    Column::new("", |scope: &SavedScope| Cell::text(&scope.entry.name)),
                    Column::new("", |scope: &SavedScope| Cell::toned(about(scope), Tone::Dim)).grow(),
                ];
                Picker::new("Saved scopes", saved, |scope| scope.entry.name.as_str().into(), columns)
                    .open(cx, Self::open);
            }
            Err(problem) => cx.complain(problem),
        });
    }

    fn open(&mut self, saved: SavedScope, cx: &mut Cx<Self>) {
        match Scope::read(&saved.entry.query, Some(self.site.cutoff)) {
            Ok(scope) => {
                self.builder = FilterBuilder::of(&scope, &self.site);
                self.cursor = 0;
                self.edit = None;
                self.changed(cx);
            }
            Err(error) => cx.complain(Problem::from(error).within(format!("the scope {}", saved.entry.name))),
        }
    }
}

fn about(scope: &SavedScope) -> &str {
    if scope.entry.description.is_empty() { &scope.entry.query } else { &scope.entry.description }
}

async fn list(session: Session) -> Result<Vec<SavedScope>> {
    on_disk(move || session.saved_scopes()).await
}

fn save_if_free(name: String, scope: Scope, cx: &mut Cx<FilterDialog>) {
    cx.request("saved", list, |_, saved, cx| match saved {
        Ok(saved) if saved.iter().any(|old| old.entry.is_named(&name)) => {
            let question = format!("Replace the scope \"{name}\"?");
            dialogs::confirm(cx, "Replace", &question, |_, cx| save(name, scope, cx));
        }
        Ok(_) => save(name, scope, cx),
        Err(problem) => cx.complain(problem),
    });
}

/// Then applies it.
fn save(name: String, scope: Scope, cx: &mut Cx<FilterDialog>) {
    let news = format!("Saved the scope \"{name}\"");
    let write = |session: Session| async move {
        session.check_scope(&scope).await?;
        on_disk(move || session.save_scope(&name, "", &scope)).await
    };
    cx.request("saved", write, |dialog, saved, cx| match saved {
        Ok(()) => {
            dialog.apply(cx);
            cx.say(news);
        }
        Err(problem) => cx.complain(problem),
    });
}
