//! The history of runs, paged on the server.

use std::collections::{BTreeSet, HashSet};

use jiff::{SignedDuration, Timestamp};
use ratatui::layout::{Margin, Rect};

use super::report_filter::{ReportFilterDialog, STATUSES};
use crate::model::{self, Status};
use crate::pql::Scope;
use crate::source::queries::{ReportFilter, ReportPage, ReportSummary};
use crate::text::{count_of, thousands};
use crate::tui::widgets::{Cell, Column, TableView};
use crate::tui::{
    Action, BoxedScreen, Canvas, Clock, Cx, Input, Link, Load, LoadState, Loadable, Offer, QueryContext, Rich, Screen,
    Tone, dialogs, offer, take_rows,
};
use crate::views::View;
use crate::views::reports::{self as view, MOST_EXPORTED, ReportList};

struct Reports {
    filter: ReportFilter,
    number: usize,
    /// Where the first page ended when the user left it, so that new reports do not shift the others.
    pinned: Option<Timestamp>,
    page: Loadable<ReportPage>,
    /// `None` for more than an export takes.
    total: Loadable<Option<usize>>,
    is_folded: bool,
    table: TableView<Row>,
}

/// One report, or several uneventful ones in a row. Never empty.
struct Row(Vec<ReportSummary>);

impl Row {
    fn newest(&self) -> Option<&ReportSummary> {
        self.0.first()
    }

    /// `None` for a fold.
    fn single(&self) -> Option<&ReportSummary> {
        match &self.0[..] {
            [only] => Some(only),
            _ => None,
        }
    }

    fn certname_or_count(&self) -> Cell<'_> {
        match self.single() {
            Some(report) => view::certname_cell(report),
            None => Cell::toned(format!("▸ {}", count_of(self.0.len(), "run")), Tone::Dim),
        }
    }
}

pub fn reports() -> BoxedScreen {
    let mut columns = Vec::new();
    columns.extend(view::leading_columns().into_iter().map(|column| column.of_part(Row::newest)));
    columns.push(Column::new("certname", Row::certname_or_count).grow());
    columns.extend(view::detail_columns().into_iter().map(|column| column.of_part(Row::single)));
    let table = TableView::new(|row| ReportList::key(&row.0[0]), columns);
    Reports {
        filter: ReportFilter::default(),
        number: 0,
        pinned: None,
        page: Loadable::Loading,
        total: Loadable::Loading,
        is_folded: true,
        table: table.with_marks().when_empty(whole_list(&ReportFilter::default()).when_empty()),
    }
    .boxed()
}

/// Every page, as far as an export goes.
fn whole_list(filter: &ReportFilter) -> ReportList {
    ReportList { filter: filter.clone(), limit: Some(MOST_EXPORTED) }
}

impl Reports {
    /// In any order but the server's, one page would give a wrong first row. So all the pages are fetched as one.
    fn is_sorted(&self) -> bool {
        self.table.order().is_some_and(|order| order != ("ended", false))
    }

    fn shown_reports(&self) -> &[ReportSummary] {
        self.page.get().map_or(&[], |page| &page.reports)
    }

    fn show(&mut self, cx: &mut Cx<Self>) {
        // A mark on a fold goes to each of its reports, and they stay unfolded, so that it keeps its meaning.
        let marked: HashSet<String> =
            self.table.marked().iter().flat_map(|row| &row.0).map(|report| report.hash.clone()).collect();
        self.table.replace_marks(marked.clone());
        let folds = self.is_folded && self.filter.status.is_none() && !self.is_sorted();
        let is_quiet = |report: &ReportSummary| {
            folds && report.status() == Status::Unchanged && !report.is_from_cache() && !marked.contains(&report.hash)
        };
        let rows = self.shown_reports().chunk_by(|a, b| is_quiet(a) && is_quiet(b)).map(|reports| Row(reports.into()));
        self.table.set_first_rows(rows.collect::<Vec<_>>(), cx);
    }

    fn fetch_page(&self, cx: &mut Cx<Self>) {
        let filter = ReportFilter { until: self.pinned.or(self.filter.until), ..self.filter.clone() };
        let number = self.number;
        let earlier = self.page.get().cloned();
        let is_sorted = self.is_sorted();
        let load = async move |context: QueryContext| match earlier {
            _ if is_sorted => ReportPage::whole(&context.scoped(), &filter, MOST_EXPORTED).await,
            Some(page) if number == 0 => page.refreshed(&context.scoped(), &filter).await,
            // A later page ends at a fixed time.
            Some(page) => Ok(page),
            None => ReportPage::load(&context.scoped(), &filter, number).await,
        };
        cx.query("page", load, |reports, page, cx| {
            reports.page.finish(page, cx);
            reports.show(cx);
            reports.count_once(cx);
        });
    }

    /// Counting is slower than a page, so it waits for one, and a refresh leaves the total as it is.
    fn count_once(&self, cx: &mut Cx<Self>) {
        if matches!(self.total, Loadable::Loading) {
            let filter = self.filter.clone();
            let count =
                async move |context: QueryContext| ReportPage::count(&context.scoped(), &filter, MOST_EXPORTED).await;
            cx.fetch("total", |reports| &mut reports.total, count);
        }
    }

    fn turn_to(&mut self, number: usize, cx: &mut Cx<Self>) {
        // A node's clock may give a time that nothing can follow.
        let just_after = |report: &ReportSummary| report.end_time.checked_add(SignedDuration::from_millis(1)).ok();
        let newest = self.shown_reports().first().and_then(just_after);
        self.number = number;
        self.pinned = if number == 0 { None } else { self.pinned.or(newest) };
        self.page = Loadable::Loading;
        self.table.clear(cx);
        self.fetch_page(cx);
    }

    fn set_filter(&mut self, filter: ReportFilter, cx: &mut Cx<Self>) {
        self.filter = filter;
        self.load(Load::Fresh, cx);
    }

    fn open(&mut self, cx: &mut Cx<Self>) {
        match self.table.selected() {
            Some(Row(reports)) if reports.len() == 1 => cx.follow(Link::Report(reports[0].hash.clone())),
            Some(_) => self.toggle_folds(cx),
            None => {}
        }
    }

    fn toggle_folds(&mut self, cx: &mut Cx<Self>) {
        self.is_folded = !self.is_folded;
        self.show(cx);
    }

    fn export_all(&self, cx: &mut Cx<Self>) {
        let most = thousands(MOST_EXPORTED);
        let what = match self.total.get() {
            Some(None) => format!("Only the newest {most} reports"),
            _ => format!("Every page, up to the newest {most} reports"),
        };
        let filter = self.filter.clone();
        let clock = cx.clock();
        dialogs::export_fetched(cx, &self.title(), &what, |context: QueryContext| async move {
            let list = whole_list(&filter);
            let reports = list.load(&context.scoped(), &clock).await?.rows;
            Ok(list.export(&Vec::from_iter(&reports)))
        });
    }

    fn filter_words(&self, clock: &Clock) -> Rich {
        if self.is_sorted() && self.page.get().is_some_and(|page| page.has_more) {
            let words = format!("⚠ Only the newest {} are sorted. Narrow the range.", thousands(MOST_EXPORTED));
            return Rich::new(words, Tone::Warning);
        }
        if self.filter == ReportFilter::default() {
            return Rich::new(if self.is_sorted() { "All runs, sorted" } else { "All runs, newest first" }, Tone::Dim);
        }
        let ReportFilter { status, node, version, from, until } = &self.filter;
        let word = |name: &str, value: Option<String>| Some(Rich::new(name, Tone::Dim).and(value?, Tone::Accent));
        let words = [
            status.map(Rich::status),
            word("node ", node.clone()),
            word("version ", version.clone()),
            word("from ", from.map(|time| clock.short(time))),
            word("until ", until.map(|time| clock.short(time))),
        ];
        Rich::join(words.into_iter().flatten(), " · ")
    }

    fn position(&self) -> String {
        let before = self.number * ReportPage::SIZE;
        let count = self.shown_reports().len();
        let total = self.total.get().map(|total| match total {
            Some(total) => format!(" of {}", thousands(*total.max(&(before + count)))),
            None => format!(" of over {}", thousands(MOST_EXPORTED.max(before))),
        });
        match count {
            0 => String::new(),
            _ => format!("{}–{}{}", thousands(before + 1), thousands(before + count), total.unwrap_or_default()),
        }
    }
}

impl Screen for Reports {
    fn title(&self) -> String {
        "Reports".into()
    }

    fn load(&mut self, why: Load, cx: &mut Cx<Self>) {
        if why == Load::Refresh {
            return self.fetch_page(cx);
        }
        cx.cancel("total");
        self.total = Loadable::Loading;
        self.turn_to(0, cx);
    }

    fn offers(&self) -> Vec<Offer> {
        let mut offers = vec![
            offer(Action::Open, "open"),
            offer(Action::Status, "status").even_if_failed(),
            offer(Action::Edit, "find").even_if_failed(),
        ];
        if self.number > 0 {
            offers.push(offer(Action::PreviousPage, "newer").even_if_failed());
        }
        if self.page.get().is_some_and(|page| page.has_more) && !self.is_sorted() {
            offers.push(offer(Action::NextPage, "older"));
        }
        offers.extend([offer(Action::Fold, if self.is_folded { "unfold" } else { "fold" }), offer(Action::Run, "run")]);
        offers.extend([Action::Range, Action::Node, Action::Narrow, Action::Export, Action::Copy].map(Offer::from));
        self.table.offers(offers)
    }

    fn input(&mut self, input: &Input, cx: &mut Cx<Self>) -> bool {
        self.table.input(input, cx)
    }

    fn act(&mut self, action: Action, cx: &mut Cx<Self>) {
        // A filter must see the runs inside the folds.
        if action == Action::Filter && self.is_folded {
            self.toggle_folds(cx);
        }
        let was_sorted = self.is_sorted();
        let is_the_tables = self.table.act(action, cx);
        match action {
            _ if self.is_sorted() != was_sorted => self.turn_to(0, cx),
            _ if is_the_tables => {}
            Action::Open => self.open(cx),
            Action::Fold => self.toggle_folds(cx),
            Action::Export => self.export_all(cx),
            Action::NextPage => self.turn_to(self.number + 1, cx),
            Action::PreviousPage => self.turn_to(self.number.saturating_sub(1), cx),
            Action::Node => {
                let report = self.table.selected().and_then(Row::single);
                if let Some(report) = report {
                    cx.follow(Link::Node(report.certname.clone()));
                }
            }
            Action::Status => {
                let next = STATUSES.into_iter().skip_while(|&status| status != self.filter.status).nth(1).flatten();
                self.set_filter(ReportFilter { status: next, ..self.filter.clone() }, cx);
            }
            Action::Edit | Action::Range => {
                let dialog = ReportFilterDialog::new(&self.filter, &cx.clock(), cx.reply(Self::set_filter));
                cx.open(dialog.boxed());
            }
            _ => {}
        }
    }

    fn draw(&mut self, mut area: Rect, canvas: &mut Canvas) {
        let row = take_rows(&mut area, 1).inner(Margin::new(1, 0));
        let row = canvas.line_right(row, &Rich::new(self.position(), Tone::Dim));
        canvas.line(row, &self.filter_words(&canvas.clock));
        if let Some(area) = self.page.draw(area, canvas) {
            self.table.draw(area, canvas);
        }
    }

    fn nodes(&mut self, scope: &Scope) -> Option<Scope> {
        let chosen = self.table.chosen();
        let names: BTreeSet<&String> = chosen.iter().flat_map(|row| &row.0).map(|report| &report.certname).collect();
        (!names.is_empty()).then(|| scope.clone().and(Scope::of_names(names)))
    }

    fn selection_notes(&mut self) -> Vec<String> {
        self.table.selection_notes()
    }

    /// The table's filter sees only the page that shows. Without one, `export_all` asks the source.
    fn export(&mut self) -> Option<model::Table> {
        if self.table.filter().is_empty() {
            return None;
        }
        let reports: Vec<&ReportSummary> = self.table.shown().flat_map(|row| &row.0).collect();
        Some(whole_list(&self.filter).export(&reports))
    }

    fn copy(&mut self) -> Option<String> {
        self.table.copy()
    }

    fn refreshes_itself(&self) -> bool {
        !self.is_sorted()
    }

    fn load_state(&self) -> LoadState {
        self.page.state()
    }
}
