//! Asks for one line of text. An answer that is refused stays in the field, with the reason above it.

use std::path::PathBuf;

use ratatui::layout::Rect;

use crate::problem::{Problem, Result};
use crate::tui::widgets::TextField;
use crate::tui::{Action, Canvas, Cx, Input, Layer, Offer, Rich, Screen, SharedState, Tone, offer, take_last_rows};

const WIDTH: u16 = 70;

type Accept = dyn FnMut(&str, &mut Cx<Prompt>) -> Result<()>;

pub struct Prompt {
    title: String,
    help: Vec<Rich>,
    field: TextField,
    accept: Box<Accept>,
    refusal: Vec<Rich>,
    /// The answer has started work that may yet refuse it.
    is_waiting: bool,
}

/// `help` stands above the field, and may be empty.
pub fn prompt<S: Screen>(
    cx: &mut Cx<S>,
    title: &str,
    help: &str,
    field: TextField,
    done: impl FnOnce(&mut S, String, &mut Cx<S>) + Send + 'static,
) {
    parsed_prompt(cx, title, help, field, |typed, _| Ok(typed.to_owned()), done);
}

/// As [`prompt`], but it stays open until `parse` takes the answer.
pub fn parsed_prompt<S: Screen, T: Send + 'static>(
    cx: &mut Cx<S>,
    title: &str,
    help: &str,
    field: TextField,
    parse: fn(&str, &SharedState) -> Result<T>,
    done: impl FnOnce(&mut S, T, &mut Cx<S>) + Send + 'static,
) {
    let mut reply = Some(cx.reply(done));
    let prompt = Prompt::new(title, help, field, move |typed, cx| {
        let answer = parse(typed, cx)?;
        if let Some(reply) = reply.take() {
            reply.send(answer);
        }
        cx.close();
        Ok(())
    });
    cx.open(prompt.boxed());
}

impl Prompt {
    /// `accept` closes the prompt, or starts work that ends by closing it or by calling [`refuse`](Self::refuse).
    pub fn new(
        title: &str,
        help: &str,
        field: TextField,
        accept: impl FnMut(&str, &mut Cx<Self>) -> Result<()> + 'static,
    ) -> Self {
        let help = Rich::lines(help, Tone::Dim);
        Self { title: title.into(), help, field, accept: Box::new(accept), refusal: Vec::new(), is_waiting: false }
    }

    pub fn refuse(&mut self, problem: &Problem) {
        self.refusal = Rich::lines(&format!("✗ {}", problem.cause), Tone::Error);
        self.refusal.extend(Rich::lines(problem.next_step.as_deref().unwrap_or_default(), Tone::Text));
        self.is_waiting = false;
    }

    /// Ends a prompt that asked for a file's name.
    pub fn saved(&mut self, saved: Result<PathBuf>, cx: &mut Cx<Self>) {
        match saved {
            Ok(path) => {
                cx.say(format!("Saved {}", path.display()));
                cx.close();
            }
            Err(problem) => self.refuse(&problem),
        }
    }

    fn lines(&self) -> Vec<Rich> {
        self.help.iter().chain(&self.refusal).cloned().collect()
    }
}

impl Screen for Prompt {
    fn title(&self) -> String {
        format!("{}{}", self.title, if self.is_waiting { ": working…" } else { "" })
    }

    fn layer(&self) -> Layer {
        Layer::Dialog { width: WIDTH, height: super::message::height(&self.lines(), WIDTH) + 1 }
    }

    fn offers(&self) -> Vec<Offer> {
        if self.is_waiting { Vec::new() } else { vec![offer(Action::Open, "accept")] }
    }

    fn input(&mut self, input: &Input, _: &mut Cx<Self>) -> bool {
        self.field.input(input)
    }

    fn act(&mut self, action: Action, cx: &mut Cx<Self>) {
        if action == Action::Open {
            match (self.accept)(self.field.value(), cx) {
                Ok(()) => (self.refusal, self.is_waiting) = (Vec::new(), true),
                Err(problem) => self.refuse(&problem),
            }
        }
    }

    fn draw(&mut self, mut area: Rect, canvas: &mut Canvas) {
        let line = canvas.text(take_last_rows(&mut area, 1), "› ", Tone::Key);
        canvas.lines(area, &self.lines());
        self.field.draw(line, true, canvas);
    }
}
