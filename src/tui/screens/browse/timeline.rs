//! The timeline's page, and what a node's page shares with it.

use std::path::Path;

use super::parts::{labelled, swap};
use crate::config::resolve_path;
use crate::session::Session;
use crate::triage::timeline::Entry;
use crate::tui::dialogs::{Prompt, text_page};
use crate::tui::widgets::{List, TextField};
use crate::tui::{Action, BoxedScreen, Clock, Console, Link, Rich, Screen, Tone};
use crate::views::display::{change, folded};
use crate::views::timeline::{TimelineList, what, when};

pub fn page(view: TimelineList) -> BoxedScreen {
    let mut longer = view.clone();
    longer.reach = view.reach.next();
    let compared = view.clone();
    List::of(view)
        .detail(8, description)
        .on(Action::Open, "open", open)
        .on(Action::Details, "whole", show_whole)
        .on_list(Action::Range, longer.reach.into(), move |console| swap(console, page(longer.clone())))
        .on_list(Action::Compare, "earlier snapshot", move |console| ask_for_snapshot(compared.clone(), console))
        .of_history()
        .boxed()
}

/// The run or the report behind an entry.
pub fn open(entry: &Entry, console: &mut Console) {
    match (&entry.run, &entry.report) {
        (Some(run), _) => console.follow(Link::Run(run.id)),
        (_, Some(hash)) => console.follow(Link::Report(hash.clone())),
        _ => show_whole(entry, console),
    }
}

pub fn show_whole(entry: &Entry, console: &mut Console) {
    let lines = description(entry, &console.clock());
    console.open(text_page(entry.kind.to_string(), lines));
}

fn description(entry: &Entry, clock: &Clock) -> Vec<Rich> {
    let mut lines =
        vec![what(entry), labelled("when", when(entry, clock).into()), labelled("on", folded(&entry.nodes))];
    if let Some(diff) = &entry.diff {
        lines.extend(Rich::lines_with_diff(diff, Tone::Text));
    } else if entry.property.is_some() {
        lines.push(labelled("change", change(entry.property.as_deref(), &entry.old, &entry.new)));
    }
    lines
}

fn ask_for_snapshot(view: TimelineList, console: &mut Console) {
    let help = "Facts and classes that have changed since it was saved join the timeline.";
    let prompt = Prompt::new("An earlier snapshot", help, TextField::default(), move |typed, cx| {
        let path = resolve_path(Path::new(""), typed.trim());
        let mut view = view.clone();
        let read = |session: Session| async move { session.other_snapshot(&path).await };
        cx.request("snapshot", read, move |prompt: &mut Prompt, snapshot, cx| match snapshot {
            Ok(snapshot) => {
                view.earlier.push(snapshot);
                swap(cx, page(view));
            }
            Err(problem) => prompt.refuse(&problem),
        });
        Ok(())
    });
    console.open(prompt.boxed());
}
