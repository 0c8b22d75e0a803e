//! The page of a rollout. It keeps the nodes' values, so that another target needs no new query.

use ratatui::layout::{Margin, Rect};

use super::tiles::percent;
use crate::model;
use crate::pql::Scope;
use crate::problem::Result;
use crate::source::queries::{FactPath, Package, ResourceSearch};
use crate::text::thousands;
use crate::triage::{VersionReport, VersionSource, VersionStatus};
use crate::tui::dialogs::Picker;
use crate::tui::widgets::{Cell, Column, TableView, table_of};
use crate::tui::{
    Action, BoxedScreen, Canvas, Cx, Input, Load, LoadState, Loadable, Offer, QueryContext, Rich, Screen, Tone, offer,
    take_rows,
};
use crate::views::View;
use crate::views::rollout::{RolloutGroup, RolloutList, badge, counts_by_standing, standing_tone};

struct RolloutPage {
    list: RolloutList,
    rollout: Loadable<VersionReport>,
    table: TableView<RolloutGroup>,
}

pub fn page(subject: VersionSource) -> BoxedScreen {
    let list = RolloutList::of(subject);
    RolloutPage { table: table_of(&list), list, rollout: Loadable::Loading }.boxed()
}

/// What fills a standing's part of the bar, so that the parts differ without colour too.
fn block(standing: VersionStatus) -> &'static str {
    match standing {
        VersionStatus::Current => "█",
        VersionStatus::Ahead => "▓",
        VersionStatus::Behind => "▒",
        VersionStatus::Stale => "░",
        VersionStatus::Unknown => "·",
    }
}

async fn subjects(context: QueryContext) -> Result<Vec<VersionSource>> {
    let scoped = context.scoped();
    let search = ResourceSearch::of_type("Package");
    let (packages, installed, facts) =
        tokio::try_join!(search.groups(&scoped), Package::names(&scoped), FactPath::list(&scoped))?;
    let packages = packages.into_iter().map(|package| VersionSource::Package(package.title));
    let facts = facts.into_iter().map(|fact| VersionSource::Fact(fact.path));
    Ok([VersionSource::CodeVersion]
        .into_iter()
        .chain(packages)
        .chain(installed.into_iter().map(VersionSource::Installed))
        .chain(facts)
        .collect())
}

impl RolloutPage {
    fn regroup(&mut self, cx: &mut Cx<Self>) {
        let groups = self.rollout.get().map(|report| self.list.groups(report)).unwrap_or_default();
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
            page.list = RolloutList::of(subject);
            page.load(Load::Fresh, cx);
        });
    }

    fn chosen_nodes(&mut self) -> Option<Scope> {
        let chosen = self.table.chosen();
        if chosen.is_empty() {
            return None;
        }
        self.list.row_nodes()?.scope(&chosen, RolloutList::key).ok()
    }

    fn draw_progress(&self, mut area: Rect, canvas: &mut Canvas) {
        let counts = counts_by_standing(self.table.rows());
        let total: usize = counts.iter().map(|(_, count)| count).sum();
        let current = counts.iter().find(|(standing, _)| *standing == VersionStatus::Current);
        let current = current.map_or(0, |(_, count)| *count);

        let target = self.rollout.get().and_then(|report| self.list.target(report));
        let goal = Rich::new(self.list.subject.to_string(), Tone::Title).and(" → ", Tone::Dim);
        let done = match target {
            Some(_) => Rich::new(format!("{} current", percent(current, total)), Tone::Good),
            None => Rich::new("progress unknown", Tone::Warning),
        };
        let row = canvas.line_right(take_rows(&mut area, 1), &done);
        canvas.line(row, &goal.and(target.unwrap_or("no node has a value"), Tone::Accent));

        let mut bar = take_rows(&mut area, 1);
        let cells_for = |nodes: usize| nodes * usize::from(area.width) / total.max(1);
        let mut so_far = 0;
        let mut legend = Vec::new();
        for (standing, count) in counts {
            let cells = cells_for(so_far + count) - cells_for(so_far);
            so_far += count;
            bar = canvas.text(bar, &block(standing).repeat(cells), standing_tone(standing));
            if count > 0 || standing != VersionStatus::Ahead {
                legend.push(badge(standing).and(format!(" {}", thousands(count)), Tone::Text));
            }
        }
        canvas.line(area, &Rich::join(legend, "   "));
    }
}

impl Screen for RolloutPage {
    fn title(&self) -> String {
        self.list.title()
    }

    fn load(&mut self, why: Load, cx: &mut Cx<Self>) {
        self.rollout.start(why);
        if why == Load::Fresh {
            self.table.clear(cx);
        }
        let subject = self.list.subject.clone();
        cx.query(
            "rollout",
            async move |context: QueryContext| VersionReport::load(&context.scoped(), &subject).await,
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
            Action::Open => {
                if let Some(nodes) = self.chosen_nodes() {
                    cx.show_nodes(nodes);
                }
            }
            Action::Edit => cx.query("subjects", subjects, Self::pick_subject),
            Action::Compare => {
                self.list.chosen_target = self.table.selected().and_then(|group| group.value.clone());
                self.regroup(cx);
            }
            _ => {}
        }
    }

    fn draw(&mut self, area: Rect, canvas: &mut Canvas) {
        let Some(mut area) = self.rollout.draw(area, canvas) else { return };
        if let Some(doubt) = self.rollout.get().and_then(|report| report.doubt.as_ref()) {
            area = canvas.paragraph(area, &Rich::lines(doubt, Tone::Warning));
        }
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
        Some(self.list.export(&Vec::from_iter(self.table.rows())))
    }

    fn copy(&mut self) -> Option<String> {
        let chosen = self.table.chosen();
        let names: Vec<&str> = chosen.iter().flat_map(|group| group.names()).map(String::as_str).collect();
        if names.is_empty() { None } else { Some(names.join("\n")) }
    }

    fn load_state(&self) -> LoadState {
        self.rollout.state()
    }
}
