//! Asks for one line of text.

use ratatui::layout::Rect;

use crate::ui::widgets::Field;
use crate::ui::{Action, Canvas, Cx, Input, Layer, Offer, Reply, Rich, Screen, Tone, offer, take_last_rows};

const WIDTH: u16 = 70;

struct Prompt {
    title: String,
    help: Vec<Rich>,
    field: Field,
    reply: Option<Reply<String>>,
}

/// `help` stands above the field, and may be empty.
pub fn prompt<S: Screen>(
    cx: &mut Cx<S>,
    title: &str,
    help: &str,
    field: Field,
    done: impl FnOnce(&mut S, String, &mut Cx<S>) + Send + 'static,
) {
    let prompt = Prompt { title: title.into(), help: Rich::lines(help, Tone::Dim), field, reply: Some(cx.reply(done)) };
    cx.open(prompt.boxed());
}

impl Screen for Prompt {
    fn title(&self) -> String {
        self.title.clone()
    }

    fn layer(&self) -> Layer {
        Layer::Dialog { width: WIDTH, height: super::message::height(&self.help, WIDTH) + 1 }
    }

    fn offers(&self) -> Vec<Offer> {
        vec![offer(Action::Open, "accept")]
    }

    fn input(&mut self, input: &Input, _: &mut Cx<Self>) -> bool {
        self.field.input(input)
    }

    fn act(&mut self, action: Action, cx: &mut Cx<Self>) {
        if let Some(reply) = self.reply.take_if(|_| action == Action::Open) {
            reply.send(self.field.value().into());
            cx.close();
        }
    }

    fn draw(&mut self, mut area: Rect, canvas: &mut Canvas) {
        let line = canvas.text(take_last_rows(&mut area, 1), "› ", Tone::Key);
        canvas.lines(area, &self.help);
        self.field.draw(line, true, canvas);
    }
}
