//! Who is current, behind, stale or unknown.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use ratatui::layout::{Margin, Rect};
use serde_json::json;
use strum::VariantArray;

use super::tiles::percent;
use crate::model;
use crate::pql::Scope;
use crate::problem::Result;
use crate::source::queries::{FactPath, ResourceSearch};
use crate::text::{fit, thousands};
use crate::triage::{RolloutNode, VersionReport, VersionSource, VersionStatus};
use crate::tui::dialogs::Picker;
use crate::tui::screens::browse::{folded, named_nodes};
use crate::tui::widgets::{Cell, Column, TableView};
use crate::tui::{
    Action, BoxedScreen, Canvas, Cx, Input, Load, LoadState, Loadable, Offer, QueryContext, Rich, Screen, Tone, offer,
    take_rows,
};

struct RolloutPage {
    subject: VersionSource,
    /// Overrules the likely one.
    chosen_target: Option<String>,
    rollout: Loadable<VersionReport>,
    table: TableView<Group>,
}

/// The nodes with one standing and one value.
struct Group {
    name: String,
    standing: VersionStatus,
    value: Option<String>,
    nodes: Vec<String>,
    folded: Rich,
}

pub fn page(code_package: Option<String>) -> BoxedScreen {
    let columns = vec![
        Column::new("standing", |group: &Group| Cell::Rich(badge(group.standing))),
        Column::new("value", |group: &Group| Cell::text(fit(group.value.as_deref().unwrap_or_default(), 44))),
        Column::new("nodes", |group: &Group| Cell::Count(group.nodes.len(), Tone::Text)),
        Column::new("names", |group: &Group| Cell::Rich(group.folded.clone())).grow(),
    ];
    let table = TableView::new(|group| group.name.as_str().into(), columns).with_marks().when_empty("No nodes.");
    let subject = code_package.map_or(VersionSource::CodeVersion, VersionSource::Package);
    RolloutPage { subject, chosen_target: None, rollout: Loadable::Loading, table }.boxed()
}

/// A symbol, the block that fills its part of the bar, and a tone.
fn look(standing: VersionStatus) -> (&'static str, &'static str, Tone) {
    match standing {
        VersionStatus::Current => ("✓", "█", Tone::Good),
        VersionStatus::Ahead => ("▲", "▓", Tone::Accent),
        VersionStatus::Behind => ("▼", "▒", Tone::Warning),
        VersionStatus::Stale => ("○", "░", Tone::Unreported),
        VersionStatus::Unknown => ("?", "·", Tone::Dim),
    }
}

fn badge(standing: VersionStatus) -> Rich {
    let (symbol, _, tone) = look(standing);
    Rich::new(format!("{symbol} {standing}"), tone)
}

async fn subjects(ask: QueryContext) -> Result<Vec<VersionSource>> {
    let lens = ask.lens();
    let search = ResourceSearch::parse("Package[*]")?;
    let (packages, facts) = tokio::try_join!(search.groups(&lens), FactPath::list(&lens))?;
    let packages = packages.into_iter().map(|package| VersionSource::Package(package.title));
    let facts = facts.into_iter().map(|fact| VersionSource::Fact(fact.path));
    Ok([VersionSource::CodeVersion].into_iter().chain(packages).chain(facts).collect())
}

impl RolloutPage {
    fn target(&self) -> Option<&str> {
        self.chosen_target.as_deref().or_else(|| self.rollout.get()?.likely_target.as_deref())
    }

    fn all_nodes(&self) -> impl Iterator<Item = &RolloutNode> {
        self.rollout.get().into_iter().flat_map(|rollout| &rollout.nodes)
    }

    fn regroup(&mut self, cx: &mut Cx<Self>) {
        let mut nodes: BTreeMap<(VersionStatus, Option<String>), Vec<String>> = BTreeMap::new();
        for node in self.all_nodes() {
            nodes.entry((node.standing(self.target()), node.value.clone())).or_default().push(node.certname.clone());
        }
        let group = |((standing, value), nodes): ((VersionStatus, Option<String>), Vec<String>)| {
            let name = format!("{standing} {}", value.as_deref().unwrap_or_default()).trim_end().into();
            Group { name, standing, value, folded: folded(&nodes), nodes }
        };
        let mut groups: Vec<Group> = nodes.into_iter().map(group).collect();
        groups.sort_by_key(|group| (group.standing, Reverse(group.nodes.len())));
        self.table.set_first_rows(groups, cx);
    }

    fn pick_subject(&mut self, subjects: Result<Vec<VersionSource>>, cx: &mut Cx<Self>) {
        let subjects = match subjects {
            Ok(subjects) => subjects,
            Err(problem) => return cx.complain(problem),
        };
        let columns = vec![Column::new("", |subject: &VersionSource| Cell::text(subject.to_string())).grow()];
        let picker = Picker::new("Follow the rollout of", subjects, |subject| subject.to_string().into(), columns);
        picker.open(cx, |page, subject, cx| {
            page.subject = subject;
            page.chosen_target = None;
            page.load(Load::Fresh, cx);
        });
    }

    fn chosen_nodes(&mut self) -> Option<Scope> {
        let chosen = self.table.chosen();
        let subject = self.subject.to_string();
        (!chosen.is_empty()).then(|| named_nodes(&subject, chosen.iter().map(|group| (&group.name, &group.nodes))))
    }

    fn draw_progress(&self, mut area: Rect, canvas: &mut Canvas) {
        let of = |standing| self.table.rows().iter().filter(move |group| group.standing == standing);
        let count = |&standing| (standing, of(standing).map(|group| group.nodes.len()).sum::<usize>());
        let counts: Vec<(VersionStatus, usize)> = VersionStatus::VARIANTS.iter().map(count).collect();
        let total: usize = counts.iter().map(|(_, count)| count).sum();

        let goal = Rich::new(self.subject.to_string(), Tone::Title).and(" → ", Tone::Dim);
        let done = Rich::new(format!("{} current", percent(counts[0].1, total)), Tone::Good);
        let row = canvas.line_right(take_rows(&mut area, 1), &done);
        canvas.line(row, &goal.and(self.target().unwrap_or("no node has a value"), Tone::Accent));

        let mut bar = take_rows(&mut area, 1);
        let mut so_far = 0;
        let width = usize::from(area.width);
        for &(standing, count) in &counts {
            let (_, block, tone) = look(standing);
            let start = so_far * width / total.max(1);
            so_far += count;
            bar = canvas.text(bar, &block.repeat(so_far * width / total.max(1) - start), tone);
        }
        let shown = counts.iter().filter(|&&(standing, count)| count > 0 || standing != VersionStatus::Ahead);
        let legend = shown.map(|&(standing, count)| badge(standing).and(format!(" {}", thousands(count)), Tone::Text));
        canvas.line(area, &Rich::join(legend, "   "));
    }
}

impl Screen for RolloutPage {
    fn title(&self) -> String {
        "Rollout".into()
    }

    fn load(&mut self, why: Load, cx: &mut Cx<Self>) {
        self.rollout.start(why);
        if why == Load::Fresh {
            self.table.clear(cx);
        }
        let subject = self.subject.clone();
        cx.query(
            "rollout",
            async move |ask: QueryContext| VersionReport::load(&ask.lens(), &subject).await,
            |page, rollout, cx| {
                page.rollout.finish(rollout, cx);
                page.regroup(cx);
            },
        );
    }

    fn offers(&self) -> Vec<Offer> {
        let shown = [
            offer(Action::Open, "nodes"),
            offer(Action::Run, "run"),
            offer(Action::Edit, "package or fact").even_if_failed(),
            offer(Action::Compare, "make target"),
        ];
        self.table.offers(shown.into_iter().chain([Action::Narrow, Action::Export, Action::Copy].map(Offer::from)))
    }

    fn input(&mut self, input: &Input, cx: &mut Cx<Self>) -> bool {
        self.table.input(input, cx)
    }

    fn act(&mut self, action: Action, cx: &mut Cx<Self>) {
        match action {
            _ if self.table.act(action, cx) => {}
            Action::Open => self.chosen_nodes().into_iter().for_each(|nodes| cx.show_nodes(nodes)),
            Action::Edit => cx.query("subjects", subjects, Self::pick_subject),
            Action::Compare => {
                self.chosen_target = self.table.selected().and_then(|group| group.value.clone());
                self.regroup(cx);
            }
            _ => {}
        }
    }

    fn draw(&mut self, area: Rect, canvas: &mut Canvas) {
        let Some(mut area) = self.rollout.draw(area, canvas) else { return };
        self.draw_progress(take_rows(&mut area, 5).inner(Margin::new(3, 1)), canvas);
        self.table.draw(area, canvas);
    }

    fn nodes(&mut self, scope: &Scope) -> Option<Scope> {
        Some(scope.clone().and(self.chosen_nodes()?))
    }

    fn selection_notes(&mut self) -> Vec<String> {
        self.table.selection_notes()
    }

    fn export(&mut self) -> Option<model::Table> {
        let row = |node: &RolloutNode| {
            let standing = node.standing(self.target()).to_string();
            vec![json!(node.certname), json!(standing), json!(node.value), json!(node.reported)]
        };
        Some(model::Table::new(&["certname", "standing", "value", "reported"], self.all_nodes().map(row)))
    }

    fn copy(&mut self) -> Option<String> {
        self.table.chosen().iter().map(|group| group.nodes.join("\n")).reduce(|all, more| all + "\n" + &more)
    }

    fn load_state(&self) -> LoadState {
        self.rollout.state()
    }
}
