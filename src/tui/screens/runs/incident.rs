//! Saves the note for an incident.

use std::path::Path;

use crate::config::resolve_path;
use crate::incident::Incident;
use crate::session::Session;
use crate::text;
use crate::tui::dialogs::{self, Prompt};
use crate::tui::widgets::TextField;
use crate::tui::{Cx, Effect, Screen};

/// With no `reason` to go by, it asks for one first.
pub fn ask<S: Screen>(reason: Option<String>, cx: &mut Cx<S>) {
    match reason {
        Some(reason) => ask_where(reason, cx),
        None => {
            let help = "The reason that its runs were given, such as INC-7";
            dialogs::prompt(cx, "Which incident", help, TextField::default(), |_, reason, cx| ask_where(reason, cx));
        }
    }
}

fn ask_where<S: Screen>(reason: String, cx: &mut Cx<S>) {
    let name = TextField::new(format!("{}.md", text::file_name(&text::fit(&reason, 60))));
    let help = format!("Markdown on every run with the reason {}.", text::fit(&reason, 60));
    let prompt = Prompt::new("Save the incident note as", &help, name, move |name, cx| {
        let path = resolve_path(Path::new(""), name.trim());
        let reason = reason.clone();
        let write =
            |session: Session| async move { Incident::gather(&session, &reason).await.map(|found| found.markdown()) };
        cx.request("note", write, |prompt: &mut Prompt, note, cx| match note {
            Ok(note) => {
                let done = cx.reply(Prompt::saved);
                cx.effect(Effect::Save { path, content: note.into_bytes(), done });
            }
            Err(problem) => prompt.refuse(&problem),
        });
        Ok(())
    });
    cx.open(prompt.boxed());
}
