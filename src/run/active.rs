//! The runs that this process is making, and their questions for the operator.

use std::sync::Arc;

use async_trait::async_trait;
use tokio::sync::{Mutex, mpsc, oneshot, watch};

use super::journal::RunId;
use super::{Run, StopLevel};
use crate::transport::{Prompter, Secret, UnknownHostKey};

/// Shared by every context. As a [`Prompter`], it queues questions for whichever screen is there to show them.
#[derive(Clone)]
pub struct ActiveRuns(Arc<Shared>);

struct Shared {
    runs: watch::Sender<Vec<Run>>,
    ask: mpsc::UnboundedSender<Prompt>,
    asked: Mutex<mpsc::UnboundedReceiver<Prompt>>,
    is_unattended: watch::Sender<bool>,
}

/// Dropping it unanswered declines.
pub enum Question {
    Secret(String, oneshot::Sender<Secret>),
    Trust(Vec<UnknownHostKey>, oneshot::Sender<()>),
    Line(String, oneshot::Sender<String>),
    Consent(String, oneshot::Sender<()>),
}

pub enum Prompt {
    Question(Question),
    /// It needs no answer.
    News(String),
}

impl Default for ActiveRuns {
    fn default() -> Self {
        let (ask, asked) = mpsc::unbounded_channel();
        let (runs, is_unattended) = Default::default();
        Self(Arc::new(Shared { runs, ask, asked: Mutex::new(asked), is_unattended }))
    }
}

impl ActiveRuns {
    pub fn add(&self, run: Run) {
        self.0.runs.send_modify(|runs| runs.push(run));
    }

    /// Those that are live.
    pub fn list(&self) -> Vec<Run> {
        self.0.runs.borrow().iter().filter(|run| run.is_live()).cloned().collect()
    }

    pub fn get(&self, id: RunId) -> Option<Run> {
        self.list().into_iter().find(|run| run.id() == id)
    }

    /// Hands over each finished run once, however quickly it went.
    pub fn take_finished(&self) -> Vec<Run> {
        let mut finished = Vec::new();
        self.0.runs.send_modify(|runs| finished.extend(runs.extract_if(.., |run| run.is_finished())));
        finished
    }

    /// Ready while there is a run that has not been taken.
    pub async fn any(&self) {
        let _ = self.0.runs.subscribe().wait_for(|runs| !runs.is_empty()).await;
    }

    pub async fn next_prompt(&self) -> Option<Prompt> {
        self.0.asked.lock().await.recv().await
    }

    /// Stops them all, declines their questions, and waits until their ends are recorded.
    pub async fn wind_down(&self, stage: StopLevel, why: &str) {
        let runs = self.0.runs.borrow().clone();
        for run in &runs {
            run.stop(stage, why);
        }
        self.0.is_unattended.send_replace(true);
        futures::future::join_all(runs.iter().map(Run::finished)).await;
    }

    async fn ask<T>(&self, question: impl FnOnce(oneshot::Sender<T>) -> Question) -> Option<T> {
        let (answer, answered) = oneshot::channel();
        self.0.ask.send(Prompt::Question(question(answer))).ok()?;
        let mut is_unattended = self.0.is_unattended.subscribe();
        tokio::select! {
            answer = answered => answer.ok(),
            _ = is_unattended.wait_for(|is_unattended| *is_unattended) => None,
        }
    }
}

#[async_trait]
impl Prompter for ActiveRuns {
    fn is_interactive(&self) -> bool {
        !*self.0.is_unattended.borrow()
    }

    async fn secret(&self, question: &str) -> Option<Secret> {
        self.ask(|answer| Question::Secret(question.into(), answer)).await
    }

    async fn trust(&self, keys: &[UnknownHostKey]) -> bool {
        self.ask(|answer| Question::Trust(keys.to_vec(), answer)).await.is_some()
    }

    async fn line(&self, question: &str) -> Option<String> {
        self.ask(|answer| Question::Line(question.into(), answer)).await
    }

    async fn consent(&self, lines: &str) -> bool {
        self.ask(|answer| Question::Consent(lines.into(), answer)).await.is_some()
    }

    async fn tell(&self, news: &str) {
        let _ = self.0.ask.send(Prompt::News(news.into()));
    }
}
