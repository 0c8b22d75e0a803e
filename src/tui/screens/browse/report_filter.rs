//! The dialog that picks reports by status, node, version and date.

use jiff::Timestamp;
use jiff::civil::{Date, DateTime, Time};
use ratatui::layout::Rect;

use crate::model::Status;
use crate::problem::{Problem, Result};
use crate::source::queries::ReportFilter;
use crate::text::parse_ago;
use crate::tui::widgets::{ChoiceInput, Form, TextField, TextInput};
use crate::tui::{Action, Canvas, Clock, Cx, Input, Layer, Offer, Reply, Rich, Screen, Tone, offer, take_rows};

/// The ways that a run can end.
pub const STATUSES: [Option<Status>; 5] =
    [None, Some(Status::Failed), Some(Status::Noop), Some(Status::Changed), Some(Status::Unchanged)];
const TIME_HELP: &str = "A date (2025-03-01), a time today (10:30), both, or how long ago (2h, 3d).";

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
            from: form.text("from", time(filter.from), TIME_HELP),
            until: form.text("until", time(filter.until), TIME_HELP),
            form,
            problem: None,
            reply: Some(reply),
        }
    }

    fn filter(&self, clock: &Clock) -> Result<ReportFilter> {
        let time = |input: &TextInput, is_end| input.filled().map(|text| parse_time(&text, is_end, clock)).transpose();
        let from = time(&self.from, false)?;
        let until = time(&self.until, true)?;
        if from.zip(until).is_some_and(|(from, until)| from >= until) {
            return Err(Problem::usage("the range ends before it begins").next("Swap the two times."));
        }
        Ok(ReportFilter {
            status: *self.status.value(),
            node: self.node.filled(),
            version: self.version.filled(),
            from,
            until,
        })
    }
}

/// A date alone at the end of a range includes that day.
fn parse_time(text: &str, is_end: bool, clock: &Clock) -> Result<Timestamp> {
    let local = |time: DateTime| clock.zone.to_timestamp(time).ok();
    let written = if !text.contains(':') {
        text.parse().ok().and_then(|day: Date| if is_end { day.tomorrow().ok() } else { Some(day) }).map(DateTime::from)
    } else {
        let today = clock.zone.to_datetime(clock.now).date();
        text.parse().ok().or_else(|| Time::strptime("%H:%M", text).ok().map(|time| today.to_datetime(time)))
    };
    let time = text.parse().ok().or_else(|| local(written?)).or_else(|| parse_ago(text, clock.now));
    time.filter(|time| time.as_second() >= 0)
        .ok_or_else(|| Problem::usage(format!("{text} is not a time")).next(TIME_HELP))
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

#[cfg(test)]
mod tests {
    use jiff::tz::{TimeZone, offset};

    use super::*;

    #[test]
    fn times_are_read_in_the_readers_zone() {
        let clock = Clock { now: "2025-03-10T12:00:00Z".parse().unwrap(), zone: TimeZone::fixed(offset(2)) };
        let read = |text, is_end| parse_time(text, is_end, &clock).map(|time| time.to_string()).ok();
        assert_eq!(read("2025-03-01", false).unwrap(), "2025-02-28T22:00:00Z");
        assert_eq!(read("2025-03-01", true).unwrap(), "2025-03-01T22:00:00Z");
        assert_eq!(read("2025-03-01 10:30", true).unwrap(), "2025-03-01T08:30:00Z");
        assert_eq!(read("2025-03-01T10:30:00Z", true).unwrap(), "2025-03-01T10:30:00Z");
        assert_eq!(read("9:30", false).unwrap(), "2025-03-10T07:30:00Z");
        assert_eq!(read("3D", false).unwrap(), "2025-03-07T12:00:00Z");
        assert_eq!(read("2h ago", false).unwrap(), "2025-03-10T10:00:00Z");
        assert_eq!([read("2025-02-30", false), read("soon", false), read("999999d", false)], [None, None, None]);
    }
}
