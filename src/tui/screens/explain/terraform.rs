//! Terraform's machines beside the fleet's nodes.

use std::path::PathBuf;

use ratatui::layout::{Margin, Rect};
use serde_json::json;

use super::tally;
use crate::config;
use crate::launch::targets::Selection;
use crate::model;
use crate::pql::Scope;
use crate::problem::Problem;
use crate::terraform::{self, Machine, MachineMatch, MatchState};
use crate::tui::widgets::{Cell, Column, TableView, TextField};
use crate::tui::{
    Action, Canvas, Cx, Input, Link, Load, LoadState, Loadable, Offer, QueryContext, Rich, Screen, Tone, dialogs,
    offer, screens, take_last_rows, take_rows, with_notes,
};

pub struct Machines {
    /// Chosen here, in place of those of the settings.
    states: Vec<PathBuf>,
    summary: Loadable<Rich>,
    warning: Option<String>,
    table: TableView<MachineMatch>,
}

impl Machines {
    pub fn new() -> Self {
        let of_machine = |title, text: fn(&Machine) -> Option<&str>| {
            Column::new(title, move |it: &MachineMatch| Cell::maybe(it.machine.as_ref().and_then(text)))
        };
        let columns = vec![
            Column::new("state", |it: &MachineMatch| Cell::Rich(label(it.state)))
                .exporting(|it| json!(it.state.to_string())),
            Column::new("name", |it: &MachineMatch| Cell::text(&it.name)).grow(),
            Column::new("address", |it: &MachineMatch| {
                it.address().map_or(Cell::Empty, |at| Cell::text(at.to_string()))
            }),
            of_machine("workspace", |machine| Some(&machine.workspace)).optional(),
            of_machine("module", |machine| machine.module.as_deref()).optional(),
            Column::new("match", |it: &MachineMatch| it.evidence.map_or(Cell::Empty, |by| Cell::text(by.to_string())))
                .exporting(|it| json!(it.match_text()))
                .optional(),
            of_machine("resource", |machine| Some(&machine.resource)).hidden(),
        ];
        let table = TableView::new(
            |it: &MachineMatch| match &it.machine {
                Some(machine) => format!("{} {}", machine.state_file, machine.full_address()).into(),
                None => it.name.as_str().into(),
            },
            columns,
        );
        let table = table.with_marks().when_empty("The state has no machines, and the scope has no nodes.");
        Self { states: Vec::new(), summary: Loadable::Loading, warning: None, table }
    }

    /// Nodes go by their certnames, and other machines by their addresses.
    fn run(&mut self, cx: &mut Cx<Self>) {
        let (nodes, machines): (Vec<_>, Vec<_>) = self.table.chosen().into_iter().partition(|it| is_node(it));
        if let Some(lost) = machines.iter().find(|it| it.address().is_none()) {
            let problem = Problem::usage(format!("the state gives no address for {}", lost.name));
            return cx.complain(problem.next("Leave it out, or name the attribute under [terraform.types]."));
        }
        let addresses: Vec<_> = machines.iter().filter_map(|it| it.address()).map(|at| at.to_string()).collect();
        let certnames: Vec<_> = nodes.iter().map(|it| it.name.clone()).collect();
        if addresses.is_empty() {
            return;
        }
        let mut selection = Selection::Addresses(addresses);
        if !certnames.is_empty() {
            let nodes = match cx.environment {
                Some(_) => cx.selection(Scope::of_names(certnames), Vec::new()),
                None => Selection::Certnames(certnames),
            };
            selection = Selection::Union(vec![selection, nodes]);
        }
        cx.open(screens::launch::command(with_notes(selection, self.table.selection_notes())));
    }

    fn choose_state(cx: &mut Cx<Self>) {
        let help = "A state file, the output of `terraform show -json`, or a Terraform folder";
        dialogs::prompt(cx, "Open state", help, TextField::default(), |page, path, cx| {
            // Always below a folder, since `-` would read the keyboard.
            page.states = vec![config::resolve_path(".".as_ref(), path.trim())];
            page.load(Load::Fresh, cx);
        });
    }
}

impl Screen for Machines {
    fn title(&self) -> String {
        "Terraform".into()
    }

    fn load(&mut self, why: Load, cx: &mut Cx<Self>) {
        self.summary.start(why);
        if why == Load::Fresh {
            self.table.clear(cx);
        }
        let states = self.states.clone();
        let check = |QueryContext { session, source, scope }| async move {
            let provisioned = session.machines(states, None).await?;
            let warning = provisioned.warning();
            Ok((terraform::check(provisioned, &*source, &scope, &session.settings().terraform).await?, warning))
        };
        cx.query("findings", check, |page, findings, cx| {
            let summary = findings.map(|(findings, warning)| {
                let summary = tally(MatchState::tally(&findings).map(|(state, count)| (count, label(state))));
                page.warning = warning;
                page.table.set_rows(findings, cx);
                summary
            });
            let summary = summary.map_err(|problem| {
                if !page.states.is_empty() || cx.session.has_terraform_state() {
                    return problem;
                }
                let key = cx.keymap.hint(Action::Edit);
                problem.next(format!("Press {key} to open one, or list states under [terraform] in the settings."))
            });
            page.summary.finish(summary, cx);
        });
    }

    fn offers(&self) -> Vec<Offer> {
        let on_node = self.table.cursor_row().is_some_and(is_node).then(|| offer(Action::Open, "node"));
        let open_state = offer(Action::Edit, "open state").even_if_failed().using_local_files();
        let own = on_node.into_iter().chain([offer(Action::Run, "run"), open_state]);
        [self.table.offers(own), vec![Action::Narrow.into(), Action::Export.into(), Action::Copy.into()]].concat()
    }

    fn act(&mut self, action: Action, cx: &mut Cx<Self>) {
        match action {
            _ if self.table.act(action, cx) => {}
            Action::Open if let Some(node) = self.table.selected().filter(|it| is_node(it)) => {
                cx.follow(Link::Node(node.name.clone()));
            }
            Action::Run => self.run(cx),
            Action::Narrow => cx.say("A missing or ambiguous machine is no node."),
            Action::Edit => Self::choose_state(cx),
            _ => {}
        }
    }

    fn input(&mut self, input: &Input, cx: &mut Cx<Self>) -> bool {
        self.table.input(input, cx)
    }

    fn draw(&mut self, area: Rect, canvas: &mut Canvas) {
        let (Some(mut area), Some(summary)) = (self.summary.draw(area, canvas), self.summary.get()) else { return };
        canvas.line(take_rows(&mut area, 1).inner(Margin::new(1, 0)), summary);
        if let Some(warning) = &self.warning {
            canvas.line(take_rows(&mut area, 1).inner(Margin::new(1, 0)), &Rich::new(warning, Tone::Warning));
        }
        let pane = take_last_rows(&mut area, 4);
        self.table.draw(area, canvas);
        if let Some(finding) = self.table.cursor_row() {
            let inside = canvas.rule(pane, &Rich::from(finding.name.as_str()));
            canvas.lines(inside.inner(Margin::new(1, 0)), &detail(finding));
        }
    }

    fn nodes(&mut self, _: &Scope) -> Option<Scope> {
        let chosen = self.table.chosen();
        let are_nodes = !chosen.is_empty() && chosen.iter().all(|it| is_node(it));
        are_nodes.then(|| Scope::of_names(chosen.iter().map(|it| &it.name)))
    }

    fn selection_notes(&mut self) -> Vec<String> {
        self.table.selection_notes()
    }

    fn export(&mut self) -> Option<model::Table> {
        Some(self.table.export())
    }

    fn copy(&mut self) -> Option<String> {
        self.table.copy()
    }

    fn load_state(&self) -> LoadState {
        self.summary.state()
    }
}

fn is_node(finding: &MachineMatch) -> bool {
    !matches!(finding.state, MatchState::Missing | MatchState::Ambiguous)
}

fn label(state: MatchState) -> Rich {
    let (symbol, tone) = match state {
        MatchState::Missing => ("✗", Tone::Failed),
        MatchState::Ambiguous => ("?", Tone::Warning),
        MatchState::Orphaned => ("○", Tone::Unreported),
        MatchState::Unknown => ("?", Tone::Dim),
        MatchState::Pooled | MatchState::Matched => ("✓", Tone::Good),
    };
    Rich::new(format!("{symbol} {state}"), tone)
}

fn detail(finding: &MachineMatch) -> Vec<Rich> {
    let Some(machine) = &finding.machine else {
        return vec![match (&finding.pool, finding.state) {
            (Some(pool), _) => Rich::from(format!("A member of {pool}")),
            (None, MatchState::Unknown) => Rich::new(terraform::WHY_UNKNOWN, Tone::Dim),
            (None, _) => Rich::new("No state has this node.", Tone::Dim),
        }];
    };
    let id = machine.id.as_ref().map(|id| format!("id {id}, ")).unwrap_or_default();
    let mut lines = vec![
        Rich::from(machine.full_address()),
        Rich::new(format!("{id}workspace {}, from {}", machine.workspace, machine.state_file), Tone::Dim),
    ];
    lines.extend(match (finding.state, finding.match_text()) {
        (MatchState::Missing, _) => {
            Some(Rich::new("It has not checked in. Its boot log may say why: cloud-init status --long", Tone::Warning))
        }
        (MatchState::Ambiguous, Some(candidates)) => {
            Some(Rich::new(format!("No single match by {candidates}"), Tone::Warning))
        }
        _ => None,
    });
    lines
}
