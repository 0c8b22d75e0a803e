//! One node: what it is and what is wrong with it, above its timeline, facts, reports, catalog and classes.

use jiff::Timestamp;
use ratatui::layout::Rect;
use serde_json::json;
use strum::VariantArray;

use super::node_parts::LazyPart;
use super::part_names;
use crate::impact::Suspects;
use crate::launch::targets::Selection;
use crate::model::{self, EventStatus};
use crate::pql::{Path, Scope};
use crate::problem::Result;
use crate::source::queries::{Catalog, ReportSummary, Resource};
use crate::text;
use crate::triage::timeline::Entry;
use crate::tui::screens::browse::timeline;
use crate::tui::screens::{browse, explain, launch};
use crate::tui::widgets::{Cell, Column, TableView, Tree};
use crate::tui::{
    Action, BoxedScreen, Canvas, Cx, Input, Load, LoadState, Loadable, Offer, QueryContext, Rich, Screen, Tone,
    dialogs, offer,
};
use crate::views::View;
use crate::views::nodes::{LoadedNode, NodeSummary, shared_errors};
use crate::views::timeline::{Reach, TimelineList};

/// More would leave no room for the facts at 24 rows.
const MOST_ERRORS: usize = 2;
/// Cells in the line of the parts' names.
const RULE_BEFORE_TITLE: usize = 2;
const MARKER: usize = 1;
const BETWEEN_NAMES: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq, strum::Display, VariantArray)]
enum Part {
    Timeline,
    Facts,
    Reports,
    Catalog,
    Classes,
}

struct NodePage {
    certname: String,
    details: Loadable<NodeSummary>,
    facts: Tree,
    reports: TableView<ReportSummary>,
    timeline: LazyPart<Entry>,
    catalog: LazyPart<Resource>,
    classes: LazyPart<Resource>,
    /// When pupdeck's latest run last had news.
    latest_run: Option<Timestamp>,
    /// For its first error.
    suspects: Option<Result<Suspects>>,
    focus: Part,
    /// Where the names of the parts were drawn.
    tabs: Rect,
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
        timeline: LazyPart::timeline(),
        catalog: LazyPart::catalog(),
        classes: LazyPart::classes(),
        latest_run: None,
        suspects: None,
        focus: Part::Timeline,
        tabs: Rect::ZERO,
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
        if summary.errors.is_empty() {
            self.suspects = None;
        }
        if summary.errors.iter().any(|error| error.other_nodes.is_none()) {
            let (certname, file) = (self.certname.clone(), summary.errors.first().and_then(|error| error.file.clone()));
            let find = async move |context: QueryContext| {
                context.session.history().await?.suspects(&context.scoped(), &certname, file, None).await
            };
            cx.lasting_query("commits", find, |page, found, _| page.suspects = Some(found));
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

    fn names(&self) -> Vec<String> {
        let name = |part: &Part| match part {
            Part::Reports => format!("Reports {}", self.reports.rows().len()),
            other => other.to_string(),
        };
        Part::VARIANTS.iter().map(name).collect()
    }

    fn part_after(&self, steps: usize) -> Part {
        Part::VARIANTS[(self.focus as usize + steps) % Part::VARIANTS.len()]
    }

    fn show_part(&mut self, part: Part, cx: &mut Cx<Self>) {
        self.focus = part;
        self.load_part(cx);
    }

    /// The timeline and the catalog are read only when they show, and again only after a new report or run.
    fn load_part(&mut self, cx: &mut Cx<Self>) {
        let Some(summary) = self.details.get() else { return };
        let report = summary.details.node.latest_report_hash.clone();
        let certname = self.certname.clone();
        match self.focus {
            Part::Timeline if self.timeline.is_older_than(&report) => {
                let view = TimelineList::new(cx.session.past_runs(), Reach::Week);
                let clock = cx.clock();
                let load = async move |context: QueryContext| {
                    view.load(&QueryContext { scope: Scope::of_names([certname]), ..context }.scoped(), &clock).await
                };
                cx.query("timeline", load, |page, listing, cx| page.timeline.show(listing, report, cx));
            }
            Part::Catalog | Part::Classes if self.catalog.is_older_than(&report) => {
                let load = async move |context: QueryContext| Catalog::of(&context.scoped(), &certname).await;
                cx.query("catalog", load, |page, catalog, cx| {
                    let split = catalog.map(|catalog| catalog.resources.into_iter().partition(|it| it.kind == "Class"));
                    let (classes, others): (Result<Vec<_>>, Result<Vec<_>>) = match split {
                        Ok((classes, others)) => (Ok(classes), Ok(others)),
                        Err(problem) => (Err(problem.clone()), Err(problem)),
                    };
                    page.classes.show(classes.map(Into::into), report.clone(), cx);
                    page.catalog.show(others.map(Into::into), report, cx);
                });
            }
            _ => {}
        }
    }

    fn open_row(&mut self, cx: &mut Cx<Self>) {
        match self.focus {
            Part::Timeline => {
                if let Some(entry) = self.timeline.table.selected() {
                    timeline::open(entry, cx);
                }
            }
            Part::Facts => self.open_fact(cx),
            Part::Reports => self.open_report(cx),
            Part::Catalog => self.catalog.open_declaration(cx),
            Part::Classes => self.classes.open_declaration(cx),
        }
    }

    fn open_report(&mut self, cx: &mut Cx<Self>) {
        if let Some(run) = self.reports.selected() {
            cx.open(super::report(&run.hash));
        }
    }
}

impl Screen for NodePage {
    fn title(&self) -> String {
        self.certname.clone()
    }

    fn load(&mut self, why: Load, cx: &mut Cx<Self>) {
        self.details.start(why);
        if why == Load::Fresh {
            self.timeline.forget();
            self.catalog.forget();
        }
        let certname = self.certname.clone();
        let load = async move |context: QueryContext| {
            let latest_run =
                context.session.past_runs().list().await.unwrap_or_default().first().map(|run| run.updated);
            Ok((LoadedNode::load(&context.scoped(), &certname).await?, latest_run))
        };
        cx.query("node", load, |page, loaded, cx| {
            let summary = loaded.map(|(LoadedNode { summary, facts, reports }, latest_run)| {
                if std::mem::replace(&mut page.latest_run, latest_run) != latest_run {
                    page.timeline.forget();
                }
                page.facts.set(facts, cx);
                page.reports.set_rows(reports, cx);
                page.with_sharing(summary, cx)
            });
            page.details.finish(summary, cx);
            page.load_part(cx);
        });
    }

    fn offers(&self) -> Vec<Offer> {
        let next = self.part_after(1).to_string().to_lowercase();
        let own = [offer(Action::Open, "open"), offer(Action::NextPane, next), offer(Action::Run, "run")];
        let (mut offers, is_typing) = match self.focus {
            Part::Timeline => (self.timeline.table.offers(own), self.timeline.table.is_typing()),
            Part::Facts => (self.facts.offers(own), self.facts.is_typing()),
            Part::Reports => (self.reports.offers(own), self.reports.is_typing()),
            Part::Catalog => (self.catalog.table.offers(own), self.catalog.table.is_typing()),
            Part::Classes => (self.classes.table.offers(own), self.classes.table.is_typing()),
        };
        if !is_typing {
            offers.extend([
                offer(Action::Explain, "why"),
                offer(Action::PuppetStatus, "status"),
                offer(Action::Shell, "ssh").even_if_failed(),
            ]);
            offers.extend(self.suspects.is_some().then(|| offer(Action::Commits, "commits")));
            offers.extend((self.focus == Part::Timeline).then(|| offer(Action::Details, "diff")));
            offers.extend((self.focus == Part::Facts).then(|| offer(Action::Alike, "nodes alike")));
            offers.extend(
                [
                    Action::PreviousPane,
                    Action::Catalog,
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
        if let Input::Click(position) = input
            && self.tabs.contains(*position)
        {
            let mut end = usize::from(self.tabs.x) + RULE_BEFORE_TITLE + MARKER;
            let is_past = |name: &String| {
                end += text::width(name) + BETWEEN_NAMES;
                end > position.x.into()
            };
            if let Some(clicked) = self.names().iter().position(is_past) {
                self.show_part(Part::VARIANTS[clicked], cx);
            }
            return true;
        }
        match self.focus {
            Part::Timeline => self.timeline.table.input(input, cx),
            Part::Facts => self.facts.input(input, cx),
            Part::Reports => self.reports.input(input, cx),
            Part::Catalog => self.catalog.table.input(input, cx),
            Part::Classes => self.classes.table.input(input, cx),
        }
    }

    fn act(&mut self, action: Action, cx: &mut Cx<Self>) {
        match (action, self.focus) {
            (_, Part::Timeline) if self.timeline.table.act(action, cx) => {}
            (_, Part::Facts) if self.facts.act(action, cx) => {}
            (_, Part::Reports) if self.reports.act(action, cx) => {}
            (_, Part::Catalog) if self.catalog.table.act(action, cx) => {}
            (_, Part::Classes) if self.classes.table.act(action, cx) => {}
            (Action::NextPane, _) => self.show_part(self.part_after(1), cx),
            (Action::PreviousPane, _) => self.show_part(self.part_after(Part::VARIANTS.len() - 1), cx),
            (Action::Open, _) => self.open_row(cx),
            (Action::Alike, Part::Facts) => self.show_nodes_like_this(cx),
            (Action::Details, _) => {
                if let Some(entry) = self.timeline.table.selected() {
                    timeline::show_whole(entry, cx);
                }
            }
            (Action::Commits, _) => {
                if let Some(found) = &self.suspects {
                    explain::commits::open(found, cx);
                }
            }
            (Action::Report, _) => self.open_report(cx),
            (Action::PuppetStatus, _) => {
                cx.open(launch::puppet_status(Selection::Certnames(vec![self.certname.clone()])))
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
        let mut lines = summary.lines(MOST_ERRORS, &canvas.clock);
        // Why they are not known is one key away: here it would take a row from every failed node's page.
        if let Some(Ok(suspects)) = &self.suspects {
            lines.push(Rich::new("Commits: ", Tone::Dim).and(suspects.outline(), Tone::Accent));
        }
        let area = canvas.paragraph(area, &lines);
        self.tabs = Rect { height: area.height.min(1), ..area };
        let inside = canvas.rule(area, &part_names(self.names(), self.focus as usize));
        match self.focus {
            Part::Timeline => self.timeline.draw(inside, canvas),
            Part::Facts => self.facts.draw(inside, true, canvas),
            Part::Reports => self.reports.draw(inside, canvas),
            Part::Catalog => self.catalog.draw(inside, canvas),
            Part::Classes => self.classes.draw(inside, canvas),
        }
    }

    fn nodes(&mut self, _: &Scope) -> Option<Scope> {
        Some(Scope::of_names([&self.certname]))
    }

    fn export(&mut self) -> Option<model::Table> {
        Some(match self.focus {
            Part::Timeline => self.timeline.table.export(),
            Part::Facts => self.facts.export(),
            Part::Reports => self.reports.export(),
            Part::Catalog => self.catalog.table.export(),
            Part::Classes => self.classes.table.export(),
        })
    }

    fn copy(&mut self) -> Option<String> {
        match self.focus {
            Part::Timeline => self.timeline.table.copy(),
            Part::Facts => self.facts.copy(),
            Part::Reports => self.reports.copy(),
            Part::Catalog => self.catalog.table.copy(),
            Part::Classes => self.classes.table.copy(),
        }
    }

    fn load_state(&self) -> LoadState {
        self.details.state()
    }
}
