//! What can be done to a run, or next, from its screen.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use super::LiveRun;
use super::feed::FeedUpdate;
use crate::config::resolve_path;
use crate::launch::targets::Selection;
use crate::launch::{Request, UnknownNodes, nodes_to_retry};
use crate::pql::Scope;
use crate::problem::ResultExt;
use crate::run::journal::RunRecord;
use crate::run::{StopLevel, groups};
use crate::text;
use crate::tui::dialogs::Prompt;
use crate::tui::screens::launch;
use crate::tui::screens::launch::shell_on;
use crate::tui::screens::runs::incident;
use crate::tui::widgets::TextField;
use crate::tui::{Action, Cx, Link, Screen, dialogs};

impl LiveRun {
    pub(super) fn carry_out(&mut self, action: Action, view: &FeedUpdate, cx: &mut Cx<Self>) {
        let record = &view.record;
        let node = self.roster.selected();
        match (action, &self.run, node) {
            (Action::Continue, Some(run), _) => run.proceed(),
            (Action::Stop, Some(run), _) => run.stop(StopLevel::after(run.stage()), "by the operator"),
            (Action::Resume, ..) if record.halted_at_canary() => retry(record, cx),
            (Action::RunAgain, ..) => edit(record, &self.roster.marked, cx),
            (Action::Resume, ..) => cx.open(launch::take_up(Request::Resume(self.id))),
            (Action::Apply, ..) => cx.open(launch::take_up(Request::ForReal(self.id))),
            (Action::Retry, ..) => retry(record, cx),
            (Action::Incident, ..) => incident::ask(record.reasons.last().cloned(), cx),
            (Action::SaveOutput, ..) => save_output(record.clone(), cx),
            (Action::Run, _, Some(_)) => cx.open(launch::command(selection(record, &self.chosen(view)))),
            (Action::Narrow, _, Some(_)) => {
                cx.show_nodes(Scope::of_names(self.chosen(view).into_iter().map(|node| record.name(node))));
            }
            (Action::Shell, _, Some(node)) => shell_on(record.name(node), selection(record, &[node]), cx),
            (Action::Node, _, Some(node)) => cx.follow(Link::Node(record.name(node).into())),
            (Action::Report, _, Some(node)) => {
                let hash = record.nodes[node].ending.as_ref().and_then(|ending| ending.report_hash.as_ref());
                if let Some(hash) = hash {
                    cx.follow(Link::Report(hash.to_owned()));
                }
            }
            _ => {}
        }
    }
}

/// A name that was dialled as it stands stays literal. Any other was a URI or an inventory's name, and is read again.
fn selection(record: &RunRecord, nodes: &[usize]) -> Selection {
    let names = |is_literal: bool| -> Vec<String> {
        let targets = nodes.iter().map(|&node| &record.header.targets[node]);
        targets.filter(|target| (target.name == target.host) == is_literal).map(|target| target.name.clone()).collect()
    };
    match (names(true), names(false)) {
        (literal, others) if others.is_empty() => Selection::Addresses(literal),
        (literal, others) if literal.is_empty() => Selection::Names(others),
        (literal, others) => Selection::Union(vec![Selection::Addresses(literal), Selection::Names(others)]),
    }
}

/// On the marked nodes, or else on all that were selected for it.
fn edit(record: &RunRecord, marked: &BTreeSet<usize>, cx: &mut Cx<LiveRun>) {
    let is_chosen = |node: &usize| marked.is_empty() || marked.contains(node);
    let nodes: Vec<usize> =
        (0..record.nodes.len()).filter(|&node| record.is_selected(node)).filter(is_chosen).collect();
    match launch::again(record, selection(record, &nodes), &cx.session) {
        Ok(form) => cx.open(form),
        Err(problem) => cx.complain(problem),
    }
}

/// Nodes whose outcome is unknown are retried only by a choice that names them.
fn retry(record: &RunRecord, cx: &mut Cx<LiveRun>) {
    let id = record.id;
    let failed = nodes_to_retry(record, UnknownNodes::LeaveOut);
    let with_unknown = nodes_to_retry(record, UnknownNodes::Include);
    let open = move |unknown, cx: &mut Cx<LiveRun>| cx.open(launch::take_up(Request::Retry(id, unknown)));
    if failed == with_unknown {
        return open(UnknownNodes::LeaveOut, cx);
    }
    let unknown = text::count_of(with_unknown.len() - failed.len(), "unknown node");
    let risky = format!("Include {unknown}, where it may have run or still be running");
    let safe = (!failed.is_empty()).then(|| format!("Only {}", text::count_of(failed.len(), "failed node")));
    let choices = safe.into_iter().chain([risky.clone()]).collect();
    dialogs::choose(cx, "Retry", choices, move |_, choice, cx| {
        open(if choice == risky { UnknownNodes::Include } else { UnknownNodes::LeaveOut }, cx)
    });
}

/// Not through the usual save dialog, which holds the whole content in memory.
fn save_output(record: Arc<RunRecord>, cx: &mut Cx<LiveRun>) {
    let name = TextField::new(format!("run-{}.txt", record.id));
    let prompt = Prompt::new("Save all output as", "Equal output is written once.", name, move |name, cx| {
        let journal = cx.session.journal();
        let record = record.clone();
        let path = resolve_path(Path::new(""), name.trim());
        let save = move || groups::save(&journal, &record, &path).map(|()| path);
        let work = |_| async { tokio::task::spawn_blocking(save).await.or_failed("cannot save the output").flatten() };
        cx.request("save", work, Prompt::saved);
        Ok(())
    });
    cx.open(prompt.boxed());
}
