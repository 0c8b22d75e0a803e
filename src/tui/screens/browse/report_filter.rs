//! The dialog that picks reports by status, node, version and date.

use jiff::Timestamp;
use ratatui::layout::Rect;

use crate::model::Status;
use crate::problem::{Problem, Result};
use crate::source::queries::{ReportFilter, TimeRange};
use crate::tui::widgets::{ChoiceInput, Form, TextField, TextInput};
use crate::tui::{Action, Canvas, Clock, Cx, Input, Layer, Offer, Reply, Rich, Screen, Tone, offer, take_rows};

/// The ways that a run can end.
pub const STATUSES: [Option<Status>; 5] =
    [None, Some(Status::Failed), Some(Status::Noop), Some(Status::Changed), Some(Status::Unchanged)];

pub struct ReportFilterDialog {
    form: Form,
    node: TextInput,
    status: ChoiceInput<Option<Status>>,
    version: TextInput,
    from: TextInput,
    until: TextInput,
    problem: Option<Problem>,
    reply: Option<Reply<ReportFilter>>,
}

impl ReportFilterDialog {
    pub fn new(filter: &ReportFilter, clock: &Clock, reply: Reply<ReportFilter>) -> Self {
        let text = |value: Option<String>| TextField::new(value.unwrap_or_default());
        let time = |time: Option<Timestamp>| text(time.map(|time| clock.format(time, "%Y-%m-%d %H:%M:%S")));
        let statuses = STATUSES.map(|status| (status.map_or("any".into(), |status| status.to_string()), status));
        let mut form = Form::default();
        Self {
            node: form.text("node", text(filter.node.clone()), "Any part of a certname; * stands for anything."),
            status: form.choice("status", statuses, &filter.status, ""),
            version: form.text("version", text(filter.version.clone()), "The whole configuration version."),
            from: form.text("from", time(filter.from), Clock::TIME_HELP),
            until: form.text("until", time(filter.until), Clock::TIME_HELP),
            form,
            problem: None,
            reply: Some(reply),
        }
    }

    fn filter(&self, clock: &Clock) -> Result<ReportFilter> {
        let from = self.from.filled().map(|text| clock.read_start(&text)).transpose()?;
        let until = self.until.filled().map(|text| clock.read_end(&text)).transpose()?;
        let range = TimeRange::new(from, until)?;
        Ok(ReportFilter {
            status: *self.status.value(),
            node: self.node.filled(),
            version: self.version.filled(),
            from: range.since,
            until: range.until,
        })
    }
}

impl Screen for ReportFilterDialog {
    fn title(&self) -> String {
        "Find reports".into()
    }

    fn layer(&self) -> Layer {
        Layer::Dialog { width: 76, height: 8 }
    }

    fn offers(&self) -> Vec<Offer> {
        [offer(Action::Open, "find")].into_iter().chain(self.form.offers()).collect()
    }

    fn input(&mut self, input: &Input, _: &mut Cx<Self>) -> bool {
        self.problem = None;
        self.form.input(input)
    }

    fn act(&mut self, action: Action, cx: &mut Cx<Self>) {
        if self.form.act(action) || action != Action::Open {
            return;
        }
        match self.filter(&cx.clock()) {
            Ok(filter) => {
                if let Some(reply) = self.reply.take() {
                    reply.send(filter.clone());
                }
                cx.close();
            }
            Err(problem) => self.problem = Some(problem),
        }
    }

    fn draw(&mut self, area: Rect, canvas: &mut Canvas) {
        let mut below = self.form.draw(area, true, canvas);
        take_rows(&mut below, 1);
        match &self.problem {
            Some(problem) => canvas.problem(below, problem),
            None => canvas.lines(below, &[Rich::new(self.form.help(), Tone::Dim)]),
        };
    }
}
