//! One report: logs, events and metrics.

use ratatui::layout::Rect;

use super::part_names;
use super::report_parts::{self, Measure};
use crate::model::{self, LogLevel};
use crate::pql::Scope;
use crate::source::queries::ResourceEvent;
use crate::text;
use crate::tui::widgets::{TableView, TextView};
use crate::tui::{
    Action, BoxedScreen, Canvas, Cx, Input, Load, LoadState, Loadable, Offer, QueryContext, Rich, Screen, Tone,
    dialogs, offer, take_last_rows,
};
use crate::views::nodes::{Log, ReportDetails};

const EVENT_DETAIL_HEIGHT: u16 = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Part {
    Logs,
    Events,
    Metrics,
}

const PARTS: [Part; 3] = [Part::Logs, Part::Events, Part::Metrics];

struct ReportPage {
    hash: String,
    report: Loadable<ReportDetails>,
    part: Part,
    least_level: LogLevel,
    logs: TextView,
    events: TableView<ResourceEvent>,
    measures: TableView<Measure>,
}

pub fn report(hash: &str) -> BoxedScreen {
    ReportPage {
        hash: hash.into(),
        report: Loadable::Loading,
        part: Part::Logs,
        least_level: LogLevel::Info,
        logs: TextView::default().hanging(report_parts::LOG_LABEL_PARTS),
        events: report_parts::events_table(),
        measures: report_parts::measures_table(),
    }
    .boxed()
}

impl ReportPage {
    fn shown_logs(&self) -> impl Iterator<Item = &Log> {
        self.report.get().into_iter().flat_map(|report| &report.logs).filter(|log| log.severity() >= self.least_level)
    }

    fn show_logs(&mut self, cx: &Cx<Self>) {
        let clock = cx.clock();
        let mut lines: Vec<Rich> = self.shown_logs().flat_map(|log| report_parts::log_lines(log, &clock)).collect();
        lines.extend(lines.is_empty().then(|| Rich::new("No log lines at this level.", Tone::Dim)));
        self.logs.set_lines(lines);
    }

    fn part_names(&self, report: &ReportDetails) -> Rich {
        let logs = text::thousands(report.logs.len());
        let logs = match self.least_level {
            LogLevel::Info => format!("Logs {logs}"),
            LogLevel::Notice => format!("Logs {logs}: notices and worse"),
            LogLevel::Warning => format!("Logs {logs}: warnings and errors"),
            LogLevel::Error => format!("Logs {logs}: errors"),
        };
        part_names(
            [logs, format!("Events {}", text::thousands(report.events.len())), "Metrics".into()],
            self.part as usize,
        )
    }

    fn draw_events(&mut self, mut area: Rect, canvas: &mut Canvas) {
        let height = EVENT_DETAIL_HEIGHT.min(area.height / 2);
        let detail = take_last_rows(&mut area, height);
        self.events.draw(area, canvas);
        if let Some(event) = self.events.cursor_row() {
            let inside = canvas.rule(detail, &Rich::default());
            canvas.paragraph(inside, &report_parts::event_lines(event));
        }
    }
}

impl Screen for ReportPage {
    fn title(&self) -> String {
        self.report.get().map_or("Report".into(), |report| format!("Report of {}", report.summary.certname))
    }

    fn load(&mut self, why: Load, cx: &mut Cx<Self>) {
        self.report.start(why);
        // A report never changes, though the time zone may have.
        if self.report.get().is_some() {
            return self.show_logs(cx);
        }
        let hash = self.hash.clone();
        cx.query(
            "report",
            async move |context: QueryContext| ReportDetails::load(&*context.source, &hash).await,
            |page, report, cx| {
                if let Ok(report) = &report {
                    page.events.set_rows(report.events.clone(), cx);
                    page.measures.set_rows(report_parts::measures(&report.summary), cx);
                }
                page.report.finish(report, cx);
                page.show_logs(cx);
            },
        );
    }

    fn offers(&self) -> Vec<Offer> {
        let next = offer(Action::NextPane, ["events", "metrics", "logs"][self.part as usize]);
        let mut own = vec![next, offer(Action::Run, "run"), offer(Action::Node, "node")];
        own.extend([Action::PreviousPane, Action::Narrow, Action::Export, Action::Copy].map(Offer::from));
        match self.part {
            Part::Logs => self.logs.offers([offer(Action::Level, "level")].into_iter().chain(own)),
            Part::Events => self.events.offers([offer(Action::Open, "whole")].into_iter().chain(own)),
            Part::Metrics => self.measures.offers(own),
        }
    }

    fn input(&mut self, input: &Input, cx: &mut Cx<Self>) -> bool {
        match self.part {
            Part::Logs => self.logs.input(input),
            Part::Events => self.events.input(input, cx),
            Part::Metrics => self.measures.input(input, cx),
        }
    }

    fn act(&mut self, action: Action, cx: &mut Cx<Self>) {
        match (action, self.part) {
            (_, Part::Logs) if self.logs.act(action) => {}
            (_, Part::Events) if self.events.act(action, cx) => {}
            (_, Part::Metrics) if self.measures.act(action, cx) => {}
            (Action::NextPane, part) => self.part = PARTS[(part as usize + 1) % PARTS.len()],
            (Action::PreviousPane, part) => self.part = PARTS[(part as usize + PARTS.len() - 1) % PARTS.len()],
            (Action::Node, _) => {
                self.report.get().into_iter().for_each(|report| cx.open(super::node(&report.summary.certname)))
            }
            (Action::Open, _) => {
                let lines = self.events.selected().map(report_parts::event_lines);
                if let Some(lines) = lines {
                    cx.open(dialogs::text_page("Event", lines));
                }
            }
            // Worst first, because that is what people look for.
            (Action::Level, _) => {
                self.least_level = match self.least_level {
                    LogLevel::Info => LogLevel::Error,
                    LogLevel::Error => LogLevel::Warning,
                    LogLevel::Warning => LogLevel::Notice,
                    LogLevel::Notice => LogLevel::Info,
                };
                self.show_logs(cx);
                self.logs.scroll_to(0);
            }
            _ => {}
        }
    }

    fn draw(&mut self, area: Rect, canvas: &mut Canvas) {
        let Some((area, report)) = self.report.draw(area, canvas).zip(self.report.get()) else { return };
        let area = canvas.paragraph(area, &report_parts::summary(&report.summary, &canvas.clock));
        let area = canvas.rule(area, &self.part_names(report));
        match self.part {
            Part::Logs => self.logs.draw(area, canvas),
            Part::Events => self.draw_events(area, canvas),
            Part::Metrics => self.measures.draw(area, canvas),
        }
    }

    fn nodes(&mut self, _: &Scope) -> Option<Scope> {
        self.report.get().map(|report| Scope::of_names([&report.summary.certname]))
    }

    /// A report never changes, so the header has no age to show.
    fn load_state(&self) -> LoadState {
        match self.report.state() {
            LoadState::Loaded(_) => LoadState::NoData,
            state => state,
        }
    }

    fn export(&mut self) -> Option<model::Table> {
        Some(match self.part {
            Part::Logs => report_parts::log_table(self.shown_logs()),
            Part::Events => self.events.export(),
            Part::Metrics => self.measures.export(),
        })
    }

    fn copy(&mut self) -> Option<String> {
        match self.part {
            Part::Logs => Some(self.logs.plain()),
            Part::Events => self.events.copy(),
            Part::Metrics => self.measures.copy(),
        }
    }
}
