//! Things to read: a problem, a yes-or-no question, a page of text.

use crossterm::event::KeyCode;
use ratatui::layout::Rect;

use crate::problem::{Problem, ProblemKind};
use crate::tui::widgets::TextView;
use crate::tui::{Action, BoxedScreen, Canvas, Cx, Input, Layer, Offer, Reply, Rich, Screen, Tone, offer};

const WIDTH: u16 = 70;

pub(super) fn height(lines: &[Rich], width: u16) -> u16 {
    lines.iter().map(|line| line.wrap(width.into()).len()).sum::<usize>().try_into().unwrap_or(u16::MAX - 1)
}

struct Message {
    title: String,
    lines: Vec<Rich>,
    /// Set for a question, which only `y` answers, so that a stray Enter cannot.
    yes: Option<Reply<()>>,
}

pub fn problem(problem: Problem) -> BoxedScreen {
    let title = if problem.kind == ProblemKind::Refused { "Refused" } else { "That did not work" };
    let mut lines = Rich::lines(&problem.cause, Tone::Error);
    lines.extend(Rich::lines(problem.next_step.as_deref().unwrap_or_default(), Tone::Text));
    Message { title: title.into(), lines, yes: None }.boxed()
}

pub fn confirm<S: Screen>(
    cx: &mut Cx<S>,
    title: &str,
    question: &str,
    yes: impl FnOnce(&mut S, &mut Cx<S>) + Send + 'static,
) {
    let mut lines = Rich::lines(question, Tone::Text);
    lines.extend([
        Rich::default(),
        Rich::new("y", Tone::Key).and(" yes   ", Tone::Text).and("n", Tone::Key).and(" no", Tone::Text),
    ]);
    let yes = Some(cx.reply(|screen, (), cx| yes(screen, cx)));
    cx.open(Message { title: title.into(), lines, yes }.boxed());
}

impl Screen for Message {
    fn title(&self) -> String {
        self.title.clone()
    }

    fn layer(&self) -> Layer {
        Layer::Dialog { width: WIDTH, height: height(&self.lines, WIDTH) }
    }

    fn offers(&self) -> Vec<Offer> {
        if self.yes.is_some() { Vec::new() } else { vec![offer(Action::Back, "close"), Action::Open.into()] }
    }

    fn input(&mut self, input: &Input, cx: &mut Cx<Self>) -> bool {
        let Input::Key(key) = input else { return false };
        match key.code {
            KeyCode::Char('y' | 'Y') => self.yes.take().into_iter().for_each(|yes| yes.send(())),
            KeyCode::Char('n' | 'N') => {}
            _ => return false,
        }
        cx.close();
        true
    }

    fn act(&mut self, action: Action, cx: &mut Cx<Self>) {
        if !action.is_movement() {
            cx.close();
        }
    }

    fn draw(&mut self, area: Rect, canvas: &mut Canvas) {
        canvas.lines(area, &self.lines);
    }
}

struct TextPage {
    title: String,
    view: TextView,
}

/// A page for what is too long for a cell.
pub fn text_page(title: impl Into<String>, lines: Vec<Rich>) -> BoxedScreen {
    TextPage { title: title.into(), view: TextView::new(lines) }.boxed()
}

impl Screen for TextPage {
    fn title(&self) -> String {
        self.title.clone()
    }

    fn offers(&self) -> Vec<Offer> {
        self.view.offers([offer(Action::Copy, "copy")])
    }

    fn input(&mut self, input: &Input, _: &mut Cx<Self>) -> bool {
        self.view.input(input)
    }

    fn act(&mut self, action: Action, _: &mut Cx<Self>) {
        self.view.act(action);
    }

    fn draw(&mut self, area: Rect, canvas: &mut Canvas) {
        self.view.draw(area, canvas);
    }

    fn copy(&mut self) -> Option<String> {
        Some(self.view.plain())
    }
}
