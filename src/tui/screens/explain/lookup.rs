//! A node's Hiera keys, and how any one key gets its value.

use ratatui::layout::Rect;
use serde_json::{Value, json};

use super::inquiry::NodeClassifier;
use super::remark_lines;
use crate::classify::{Classifier, LevelResult, LookupAnswer, LookupStep};
use crate::model;
use crate::problem::Result;
use crate::tui::widgets::{Cell, Column, TableView, TextField, TextView};
use crate::tui::{
    Action, BoxedScreen, Canvas, Cx, Input, Load, LoadState, Loadable, Offer, Rich, Screen, Tone, dialogs, offer,
};

type Keyed = (String, Result<LookupAnswer>);

/// The node's Hiera keys and their values.
pub fn keys(certname: &str) -> BoxedScreen {
    let columns = vec![
        Column::new("key", |(key, _): &Keyed| Cell::text(key)),
        Column::new("value", |(_, answer): &Keyed| match answer {
            Ok(answer) if !answer.remarks.unknown.is_empty() => Cell::toned("? not certain", Tone::Warning),
            Ok(answer) => answer.value.as_ref().map_or(Cell::Empty, Cell::Value),
            Err(problem) => Cell::toned(format!("✗ {}", problem.cause), Tone::Error),
        })
        .grow()
        .exporting(|(_, answer)| json!(answer.iter().find(|it| it.remarks.unknown.is_empty()).map(|it| &it.value))),
        Column::new("source", |(_, answer): &Keyed| answer.as_ref().map_or(Cell::Empty, sources))
            .optional()
            .exporting(|(_, answer)| json!(answer.iter().flat_map(places_used).next())),
        Column::data("unknown", |(_, answer): &Keyed| {
            answer.iter().flat_map(|answer| &answer.remarks.unknown).map(ToString::to_string).collect()
        }),
        Column::data("error", |(_, answer): &Keyed| json!(answer.as_ref().err().map(|problem| &problem.cause))),
    ];
    let table =
        TableView::new(|(key, _): &Keyed| key.into(), columns).when_empty("No data file of this node has a key.");
    let [fetched, opened, asked] = [certname; 3].map(String::from);
    let fetch =
        move |inquiry: NodeClassifier, context| inquiry.look_up(context, fetched.clone(), Classifier::lookup_all);
    NodeClassifier::list(format!("Hiera of {certname}"), table, fetch)
        .on(Action::Open, "explain", move |(_, answer), console| match answer {
            Ok(answer) => console.open(LookupPage::new(&opened, Some(answer.key.clone())).boxed()),
            Err(problem) => console.complain(problem.clone()),
        })
        .on_list(Action::Lookup, "other key", move |console| console.open(LookupPage::new(&asked, None).boxed()))
        .boxed()
}

/// Strongest first.
fn places_used(answer: &LookupAnswer) -> impl Iterator<Item = String> {
    let used = answer.steps.iter().filter(|step| matches!(step.finding, LevelResult::Used(_)));
    used.filter_map(LookupStep::found).map(|found| found.place.to_string())
}

/// The strongest place that gave the value, and how many others joined it.
fn sources(answer: &LookupAnswer) -> Cell<'_> {
    let mut places = places_used(answer);
    match (places.next(), places.count()) {
        (None, _) => Cell::Empty,
        (Some(place), 0) => Cell::toned(place, Tone::Dim),
        (Some(place), more) => Cell::toned(format!("{place} +{more}"), Tone::Dim),
    }
}

struct LookupPage {
    certname: String,
    /// `None` until the user has typed one.
    key: Option<String>,
    inquiry: NodeClassifier,
    answer: Loadable<LookupAnswer>,
    view: TextView,
}

impl LookupPage {
    fn new(certname: &str, key: Option<String>) -> Self {
        Self {
            certname: certname.into(),
            key,
            inquiry: NodeClassifier::default(),
            answer: Loadable::Loading,
            view: TextView::default(),
        }
    }

    fn ask(&self, cx: &mut Cx<Self>) {
        let field = TextField::new(self.key.clone().unwrap_or_default());
        let help = "Any key, such as ntp::servers. Dots reach inside: users.jo.shell";
        dialogs::prompt(cx, "Look up", help, field, |page, key, cx| {
            page.key = Some(key.trim().into());
            page.load(Load::Fresh, cx);
        });
    }
}

impl Screen for LookupPage {
    fn title(&self) -> String {
        self.key.clone().unwrap_or_else(|| "Lookup".into())
    }

    fn load(&mut self, why: Load, cx: &mut Cx<Self>) {
        self.answer.start(why);
        let Some(key) = self.key.clone() else {
            return if why == Load::Fresh {
                self.ask(cx)
            };
        };
        let inquiry = self.inquiry.clone();
        let certname = self.certname.clone();
        let look_up =
            |context| inquiry.look_up(context, certname, move |classifier, node| classifier.lookup(node, &key, None));
        cx.query("answer", look_up, |page, answer, cx| {
            for answer in answer.iter() {
                page.view.set_lines(explanation(answer));
            }
            page.answer.finish(answer, cx);
        });
    }

    fn offers(&self) -> Vec<Offer> {
        self.view.offers([
            offer(Action::Lookup, "other key").even_if_failed(),
            offer(Action::Copy, "copy value"),
            Action::Export.into(),
            Action::Refresh.into(),
        ])
    }

    fn act(&mut self, action: Action, cx: &mut Cx<Self>) {
        match action {
            _ if self.view.act(action) => {}
            Action::Lookup => self.ask(cx),
            Action::Refresh => self.inquiry.start_afresh(cx),
            _ => {}
        }
    }

    fn input(&mut self, input: &Input, _: &mut Cx<Self>) -> bool {
        self.view.input(input)
    }

    fn draw(&mut self, area: Rect, canvas: &mut Canvas) {
        if self.key.is_none() {
            canvas.notice(area, "No key has been given.");
        } else if let Some(area) = self.answer.draw(area, canvas) {
            self.view.draw(area, canvas);
        }
    }

    fn export(&mut self) -> Option<model::Table> {
        self.answer.get().map(LookupAnswer::table)
    }

    fn copy(&mut self) -> Option<String> {
        Some(model::value_text(self.answer.get()?.value.as_ref()?).into_owned())
    }

    fn load_state(&self) -> LoadState {
        self.answer.state()
    }
}

fn explanation(answer: &LookupAnswer) -> Vec<Rich> {
    let mut lines =
        vec![Rich::new(&answer.key, Tone::Title).and("   merge ", Tone::Dim).and(answer.merge_text(), Tone::Text)];
    lines.extend(remark_lines(&answer.remarks));
    match &answer.value {
        Some(value) => lines.extend(value_lines(value, 2, Tone::Accent)),
        None => lines.push(Rich::new("  no value", Tone::Warning)),
    }
    lines.push(Rich::default());
    let place_of =
        |step: &LookupStep| step.found().map_or_else(|| step.file.to_string(), |found| found.place.to_string());
    let widest = answer.steps.iter().map(|step| place_of(step).chars().count()).max().unwrap_or_default().min(48);
    for step in &answer.steps {
        let (symbol, tone) = match step.finding {
            LevelResult::Used(_) => ("✓", Tone::Good),
            LevelResult::Overridden(_) => ("○", Tone::Text),
            LevelResult::Unknown => ("?", Tone::Warning),
            LevelResult::NoFile | LevelResult::NoKey => ("·", Tone::Dim),
        };
        let place = format!("{:<widest$}", place_of(step));
        let result = Rich::new(format!("{symbol} {:<11}", answer.result_of(step)), tone);
        let place_tone = if step.found().is_some() { Tone::Text } else { Tone::Dim };
        lines.push(result.and(place, place_tone).and(format!("  {}", step.level), Tone::Dim));
        let value_tone = if tone == Tone::Good { Tone::String } else { Tone::Dim };
        lines.extend(step.found().into_iter().flat_map(|found| value_lines(&found.value, 15, value_tone)));
    }
    lines
}

/// On one line if it is short.
fn value_lines(value: &Value, indent: usize, tone: Tone) -> Vec<Rich> {
    let text = Some(value.to_string()).filter(|text| indent + text.len() < 78).unwrap_or_else(|| format!("{value:#}"));
    text.lines().map(|line| Rich::new(" ".repeat(indent) + line, tone)).collect()
}
