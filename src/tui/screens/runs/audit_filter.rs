//! Chooses runs by date, node and user.

use ratatui::layout::Rect;

use crate::problem::{Problem, Result};
use crate::run::audit::AuditFilter;
use crate::tui::widgets::{Form, FormRow, TextField};
use crate::tui::{Action, Canvas, Cx, Input, Layer, Offer, Reply, Screen, offer};

pub const LABELS: [&str; 4] = ["Since", "Until", "Node", "User"];

/// The filter, with the words that it was made from.
#[derive(Clone, Default)]
pub struct Audit {
    pub words: [String; 4],
    pub filter: AuditFilter,
}

pub struct AuditDialog {
    form: Form,
    problem: Option<Problem>,
    reply: Option<Reply<Audit>>,
}

impl AuditDialog {
    pub fn new(words: &[String; 4], reply: Reply<Audit>) -> Self {
        let examples = ["2026-03-01, or 7d", "2026-03-31", "web01, or web*", "a login name"];
        let row =
            |index: usize| FormRow::text(LABELS[index], TextField::new(&words[index]).placeholder(examples[index]));
        Self { form: Form::new((0..LABELS.len()).map(row).collect()), problem: None, reply: Some(reply) }
    }

    fn audit(&self) -> Result<Audit> {
        let [since, until, node, user] =
            LABELS.map(|label| Some(self.form.text(label).trim()).filter(|word| !word.is_empty()));
        Ok(Audit {
            filter: AuditFilter::parse(since, until, node, user)?,
            words: LABELS.map(|label| self.form.text(label).into()),
        })
    }
}

impl Screen for AuditDialog {
    fn title(&self) -> String {
        "Which runs".into()
    }

    fn layer(&self) -> Layer {
        Layer::Dialog { width: 60, height: if self.problem.is_some() { 8 } else { 4 } }
    }

    fn offers(&self) -> Vec<Offer> {
        [offer(Action::Open, "apply")].into_iter().chain(self.form.offers()).collect()
    }

    fn input(&mut self, input: &Input, _: &mut Cx<Self>) -> bool {
        self.form.input(input)
    }

    fn act(&mut self, action: Action, cx: &mut Cx<Self>) {
        if self.form.act(action) || action != Action::Open {
            return;
        }
        match self.audit() {
            Ok(audit) => {
                if let Some(reply) = self.reply.take() {
                    reply.send(audit.clone());
                }
                cx.close();
            }
            Err(problem) => self.problem = Some(problem),
        }
    }

    fn draw(&mut self, area: Rect, canvas: &mut Canvas) {
        let below = self.form.draw(area, true, canvas);
        if let Some(problem) = &self.problem {
            _ = canvas.problem(below, problem);
        }
    }
}
