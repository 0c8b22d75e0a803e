//! One node: what it is and what is wrong with it, above its facts and its reports.

use ratatui::layout::{Constraint, Layout, Rect};
use serde_json::json;

use super::part_names;
use crate::model::{self, EventStatus};
use crate::pql::{Path, Scope};
use crate::source::queries::ReportSummary;
use crate::tui::screens::{browse, explain, launch};
use crate::tui::widgets::{Cell, Column, TableView, Tree};
use crate::tui::{
    Action, BoxedScreen, Canvas, Cx, Input, Load, LoadState, Loadable, Offer, QueryContext, Rich, Screen, Tone,
    dialogs, offer,
};
use crate::views::nodes::{LoadedNode, NodeSummary, shared_errors};

/// Narrower than this, the two parts take turns.
const SIDE_BY_SIDE: u16 = 116;
/// More would leave no room for the facts at 24 rows.
const MOST_ERRORS: usize = 2;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Part {
    Facts,
    Reports,
}

struct NodePage {
    certname: String,
    details: Loadable<NodeSummary>,
    facts: Tree,
    reports: TableView<ReportSummary>,
    focus: Part,
    /// Where the part without the focus was drawn, if it was.
    other_part: Rect,
}

pub fn node(certname: &str) -> BoxedScreen {
    let count = |title, status, tone| {
        Column::new(title, move |run: &ReportSummary| Cell::Count(run.events(&status), tone)).optional()
    };
    let columns = vec![
        Column::new("ended", |run: &ReportSummary| Cell::Time(run.end_time)),
        Column::new("status", |run: &ReportSummary| match run.is_from_cache() {
            true => Cell::Rich(Rich::status(run.status()).and(" cached", Tone::Warning)),
            false => Cell::Status(run.status()),
        })
        .exporting(|run| json!(run.status())),
        Column::data("cached", |run: &ReportSummary| run.is_from_cache().into()),
        Column::new("version", |run: &ReportSummary| Cell::maybe(run.configuration_version.as_deref())).grow(),
        count("failed", EventStatus::Failure, Tone::Failed),
        count("changed", EventStatus::Success, Tone::Changed),
        count("noop", EventStatus::Noop, Tone::Noop),
        Column::new("took", |run: &ReportSummary| Cell::Seconds(run.seconds())).optional(),
        Column::new("hash", |run: &ReportSummary| Cell::text(&run.hash)).hidden(),
    ];
    NodePage {
        certname: certname.into(),
        details: Loadable::Loading,
        facts: Tree::default(),
        reports: TableView::new(|run: &ReportSummary| run.hash.as_str().into(), columns)
            .when_empty("This node has no reports."),
        focus: Part::Facts,
        other_part: Rect::ZERO,
    }
    .boxed()
}

impl NodePage {
    /// The rest of the fleet is read once for each of this node's runs.
    fn with_sharing(&mut self, mut summary: NodeSummary, cx: &mut Cx<Self>) -> NodeSummary {
        let run = &summary.details.node.latest_report_hash;
        if let Some(old) = self.details.get_mut().filter(|old| old.details.node.latest_report_hash == *run) {
            summary.share(std::mem::take(&mut old.errors));
        }
        if summary.errors.iter().any(|error| error.other_nodes.is_none()) {
            let certname = self.certname.clone();
            let count = async move |context: QueryContext| shared_errors(&context.scoped(), &certname).await;
            // Without the counts the errors still show, and the next refresh asks again.
            cx.query("sharing", count, |page, errors, _| {
                if let Some(summary) = page.details.get_mut() {
                    summary.share(errors.unwrap_or_default());
                }
            });
        } else {
            cx.cancel("sharing");
        }
        summary
    }

    fn open_fact(&mut self, cx: &mut Cx<Self>) {
        let Some(fact) = self.facts.selected() else { return };
        let text = fact.value().as_str().map_or_else(|| format!("{:#}", fact.value()), str::to_owned);
        cx.open(dialogs::text_page(Path::from_json(fact.path()).to_string(), Rich::lines(&text, Tone::Text)));
    }

    fn show_nodes_like_this(&mut self, cx: &mut Cx<Self>) {
        match self.facts.selected().map(|fact| Scope::fact(&Path::from_json(fact.path()), fact.value())) {
            Some(Ok(nodes)) => cx.show_nodes(nodes),
            Some(Err(problem)) => cx.complain(problem),
            None => {}
        }
    }

    fn draw_part(&mut self, part: Part, area: Rect, canvas: &mut Canvas) {
        match part {
            Part::Facts => self.facts.draw(area, self.focus == part, canvas),
            Part::Reports => self.reports.draw_pane(area, self.focus == part, canvas),
        }
    }

    fn switch_part(&mut self) {
        self.focus = if self.focus == Part::Facts { Part::Reports } else { Part::Facts };
    }
}

impl Screen for NodePage {
    fn title(&self) -> String {
        self.certname.clone()
    }

    fn load(&mut self, why: Load, cx: &mut Cx<Self>) {
        self.details.start(why);
        let certname = self.certname.clone();
        let load = async move |context: QueryContext| LoadedNode::load(&context.scoped(), &certname).await;
        cx.query("node", load, |page, loaded, cx| {
            let summary = loaded.map(|LoadedNode { summary, facts, reports }| {
                page.facts.set(facts, cx);
                page.reports.set_rows(reports, cx);
                page.with_sharing(summary, cx)
            });
            page.details.finish(summary, cx);
        });
    }

    fn offers(&self) -> Vec<Offer> {
        let other = if self.focus == Part::Facts { "reports" } else { "facts" };
        let own = [offer(Action::Open, "open"), offer(Action::NextPane, other), offer(Action::Run, "run")];
        let (mut offers, is_typing) = match self.focus {
            Part::Facts => (self.facts.offers(own), self.facts.is_typing()),
            Part::Reports => (self.reports.offers(own), self.reports.is_typing()),
        };
        if !is_typing {
            offers.extend([
                offer(Action::Explain, "why"),
                offer(Action::Catalog, "catalog"),
                offer(Action::Shell, "ssh").even_if_failed(),
            ]);
            offers.extend((self.focus == Part::Facts).then(|| offer(Action::Alike, "nodes alike")));
            offers.extend(
                [
                    Action::PreviousPane,
                    Action::Report,
                    Action::Compare,
                    Action::Lookup,
                    Action::Narrow,
                    Action::Export,
                    Action::Copy,
                ]
                .map(Offer::from),
            );
        }
        offers
    }

    fn input(&mut self, input: &Input, cx: &mut Cx<Self>) -> bool {
        if matches!(input, Input::Click(position) if self.other_part.contains(*position)) {
            self.switch_part();
            return true;
        }
        match self.focus {
            Part::Facts => self.facts.input(input, cx),
            Part::Reports => self.reports.input(input, cx),
        }
    }

    fn act(&mut self, action: Action, cx: &mut Cx<Self>) {
        match (action, self.focus) {
            (_, Part::Facts) if self.facts.act(action, cx) => {}
            (_, Part::Reports) if self.reports.act(action, cx) => {}
            (Action::NextPane | Action::PreviousPane, _) => self.switch_part(),
            (Action::Open, Part::Facts) => self.open_fact(cx),
            (Action::Alike, Part::Facts) => self.show_nodes_like_this(cx),
            (Action::Open | Action::Report, _) => {
                self.reports.selected().into_iter().for_each(|run| cx.open(super::report(&run.hash)))
            }
            (Action::Catalog, _) => cx.open(browse::catalog(&self.certname)),
            (Action::Explain, _) => cx.open(explain::node(&self.certname)),
            (Action::Lookup, _) => cx.open(explain::keys(&self.certname)),
            (Action::Shell, _) => launch::shell(&self.certname, cx),
            (Action::Compare, _) => cx.open(browse::compare_facts_with(&self.certname)),
            _ => {}
        }
    }

    fn draw(&mut self, area: Rect, canvas: &mut Canvas) {
        let Some((area, summary)) = self.details.draw(area, canvas).zip(self.details.get()) else { return };
        let area = canvas.paragraph(area, &summary.lines(MOST_ERRORS, &canvas.clock));
        let names = ["Facts".to_owned(), format!("Reports {}", self.reports.rows().len())];
        if area.width < SIDE_BY_SIDE {
            self.other_part = Rect::ZERO;
            let inside = canvas.rule(area, &part_names(names, self.focus as usize));
            return self.draw_part(self.focus, inside, canvas);
        }
        let areas: [Rect; 2] =
            Layout::horizontal([Constraint::Fill(1), Constraint::Length((area.width / 2).min(76))]).areas(area);
        for ((part, area), name) in [Part::Facts, Part::Reports].into_iter().zip(areas).zip(names) {
            let has_focus = part == self.focus;
            let inside = canvas.panel(area, &Rich::new(name, if has_focus { Tone::Key } else { Tone::Dim }), has_focus);
            self.draw_part(part, inside, canvas);
        }
        self.other_part = areas[1 - self.focus as usize];
    }

    fn nodes(&mut self, _: &Scope) -> Option<Scope> {
        Some(Scope::of_names([&self.certname]))
    }

    fn export(&mut self) -> Option<model::Table> {
        Some(if self.focus == Part::Facts { self.facts.export() } else { self.reports.export() })
    }

    fn copy(&mut self) -> Option<String> {
        if self.focus == Part::Facts { self.facts.copy() } else { self.reports.copy() }
    }

    fn load_state(&self) -> LoadState {
        self.details.state()
    }
}
