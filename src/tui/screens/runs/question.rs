//! A running job's questions: a secret, whether to trust unknown host keys, and those of a plan.

use ratatui::layout::Rect;

use crate::run::Question;
use crate::text;
use crate::transport::{Secret, UnknownHostKey};
use crate::tui::widgets::{TextField, TextView};
use crate::tui::{Action, BoxedScreen, Canvas, Cx, Input, Layer, Offer, Rich, Screen, Tone, offer, take_last_rows};

const WIDTH: u16 = 100;

struct QuestionDialog {
    title: String,
    view: TextView,
    height: u16,
    field: TextField,
    question: Option<Question>,
}

pub fn dialog(question: Question) -> BoxedScreen {
    let (title, lines, field) = match &question {
        Question::Secret(text, _) => {
            ("A secret is needed".into(), Rich::lines(text, Tone::Text), TextField::default().secret())
        }
        Question::Line(text, _) => ("The plan asks".into(), Rich::lines(text, Tone::Text), TextField::default()),
        Question::Consent(text, _) => (
            "Confirm more nodes".into(),
            Rich::lines(text, Tone::Text),
            TextField::default().placeholder("type yes to go ahead; cancelling halts the run"),
        ),
        // A whole word, since this can appear while its reader is typing something else.
        Question::Trust(keys, _) => (
            text::count_of(keys.len(), "unknown host key"),
            keys.iter().flat_map(key_lines).collect(),
            TextField::default().placeholder("type yes to trust and record them"),
        ),
    };
    let height = lines.iter().map(|line| line.wrap(70).len()).sum::<usize>().min(30) as u16 + 2;
    QuestionDialog { title, view: TextView::new(lines), height, field, question: Some(question) }.boxed()
}

fn key_lines(key: &UnknownHostKey) -> [Rich; 2] {
    [
        Rich::new(&key.host, Tone::Title),
        Rich::new(format!("  {} ", key.algorithm), Tone::Dim).and(&key.fingerprint, Tone::Text),
    ]
}

impl Screen for QuestionDialog {
    fn title(&self) -> String {
        self.title.clone()
    }

    fn layer(&self) -> Layer {
        let width = if matches!(self.question, Some(Question::Trust(..))) { WIDTH } else { 72 };
        Layer::Dialog { width, height: self.height }
    }

    fn offers(&self) -> Vec<Offer> {
        vec![offer(Action::Open, "answer")]
    }

    fn input(&mut self, input: &Input, _: &mut Cx<Self>) -> bool {
        self.field.input(input)
    }

    fn act(&mut self, action: Action, cx: &mut Cx<Self>) {
        if action != Action::Open {
            self.view.act(action);
            return;
        }
        let is_yes = self.field.value().trim().eq_ignore_ascii_case("yes") && !self.field.was_pasted_into();
        // The run may have stopped waiting for the answer.
        match self.question.take_if(|question| is_yes || matches!(question, Question::Secret(..) | Question::Line(..)))
        {
            Some(Question::Secret(_, answer)) => _ = answer.send(Secret::new(self.field.value())),
            Some(Question::Line(_, answer)) => _ = answer.send(self.field.value().into()),
            Some(Question::Trust(_, answer) | Question::Consent(_, answer)) => _ = answer.send(()),
            None if matches!(self.question, Some(Question::Consent(..))) => {
                return cx.say("Type yes to go ahead, or cancel to halt the run");
            }
            None => return cx.say("Type yes to trust these keys, or cancel to refuse them"),
        }
        cx.close();
    }

    fn draw(&mut self, mut area: Rect, canvas: &mut Canvas) {
        let line = canvas.text(take_last_rows(&mut area, 1), " › ", Tone::Key);
        self.view.draw(area, canvas);
        self.field.draw(line, true, canvas);
    }
}
