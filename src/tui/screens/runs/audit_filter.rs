//! Chooses runs by date, node and user.

use ratatui::layout::Rect;

use crate::problem::{Problem, Result};
use crate::run::audit::AuditFilter;
use crate::tui::widgets::{Form, TextField, TextInput};
use crate::tui::{Action, Canvas, Cx, Input, Layer, Offer, Reply, Screen, offer};

/// The filter, with the words that it was made from.
#[derive(Clone, Default)]
pub struct Audit {
    pub words: AuditWords,
    pub filter: AuditFilter,
}

#[derive(Clone, Default)]
pub struct AuditWords {
    since: Option<String>,
    until: Option<String>,
    node: Option<String>,
    user: Option<String>,
}

impl AuditWords {
    /// Each that is given, with what it is.
    pub fn given(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let all = [("since", &self.since), ("until", &self.until), ("node", &self.node), ("user", &self.user)];
        all.into_iter().filter_map(|(name, word)| Some((name, word.as_deref()?)))
    }
}

pub struct AuditDialog {
    form: Form,
    since: TextInput,
    until: TextInput,
    node: TextInput,
    user: TextInput,
    problem: Option<Problem>,
    reply: Option<Reply<Audit>>,
}

impl AuditDialog {
    pub fn new(words: &AuditWords, reply: Reply<Audit>) -> Self {
        let field =
            |word: &Option<String>, example| TextField::new(word.clone().unwrap_or_default()).placeholder(example);
        let mut form = Form::default();
        Self {
            since: form.text("Since", field(&words.since, "2026-03-01, or 7d"), ""),
            until: form.text("Until", field(&words.until, "2026-03-31"), ""),
            node: form.text("Node", field(&words.node, "web01, or web*"), ""),
            user: form.text("User", field(&words.user, "a login name"), ""),
            form,
            problem: None,
            reply: Some(reply),
        }
    }

    fn audit(&self) -> Result<Audit> {
        let words = AuditWords {
            since: self.since.filled(),
            until: self.until.filled(),
            node: self.node.filled(),
            user: self.user.filled(),
        };
        let AuditWords { since, until, node, user } = &words;
        let filter = AuditFilter::parse(since.as_deref(), until.as_deref(), node.as_deref(), user.as_deref())?;
        Ok(Audit { words, filter })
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
                    reply.send(audit);
                }
                cx.close();
            }
            Err(problem) => self.problem = Some(problem),
        }
    }

    fn draw(&mut self, area: Rect, canvas: &mut Canvas) {
        let below = self.form.draw(area, true, canvas);
        if let Some(problem) = &self.problem {
            canvas.problem(below, problem);
        }
    }
}
