//! Keeps an eye on this console's runs from every screen: their questions, their progress and their ends.

use std::time::Duration;

use ratatui::layout::Rect;

use super::{question, state_label};
use crate::problem::Problem;
use crate::run::journal::{BatchWait, RunRecord};
use crate::run::{ActiveRuns, FinishedRun, Prompt};
use crate::session::Session;
use crate::text;
use crate::tui::{Action, Canvas, Cx, Effect, Load, Offer, Rich, Screen, Tone, Updates};

const INTERVAL: Duration = Duration::from_millis(250);
/// How long the badge goes on showing a run that has ended.
const LINGER: Duration = Duration::from_secs(20);

#[derive(Default)]
pub struct Watcher {
    runs: Option<ActiveRuns>,
    badge: Rich,
}

impl Screen for Watcher {
    fn title(&self) -> String {
        "Live runs".into()
    }

    fn load(&mut self, _: Load, cx: &mut Cx<Self>) {
        if self.runs.replace(cx.session.active_runs().clone()).is_some() {
            return;
        }
        cx.stream("progress", watch);
        cx.stream("questions", |session, updates| async move {
            while let Some(prompt) = session.active_runs().next_prompt().await {
                updates.send(|_, cx| match prompt {
                    Prompt::Question(asked) => {
                        cx.effect(Effect::Bell);
                        cx.open(question::dialog(asked));
                    }
                    Prompt::News(news) => cx.say(news),
                });
            }
        });
    }

    fn offers(&self) -> Vec<Offer> {
        Vec::new()
    }

    fn act(&mut self, _: Action, _: &mut Cx<Self>) {}

    fn draw(&mut self, area: Rect, canvas: &mut Canvas) {
        canvas.line_right(area, &self.badge);
    }

    fn objection_to_leaving(&self) -> Option<String> {
        let runs = self.runs.as_ref()?.list();
        let subject = match &runs[..] {
            [] => return None,
            [run] => format!("Run {} is", run.id()),
            runs => format!("{} are", text::count_of(runs.len(), "run")),
        };
        Some(format!(
            "{subject} still going. On quitting, pupdeck starts no new nodes and waits for the running ones. Leave?"
        ))
    }
}

async fn watch(session: Session, updates: Updates<Watcher>) {
    let runs = session.active_runs();
    let mut at_gates = Vec::new();
    loop {
        if tokio::time::timeout(LINGER, runs.any()).await.is_err() {
            updates.send(|watcher, _| watcher.badge = Rich::default());
            runs.any().await;
        }
        let mut ended = Rich::default();
        for run in runs.take_finished() {
            let FinishedRun { record, journal_fault } = run.finished().await;
            let not_kept = session.remember(&record).err();
            ended = Rich::new(format!("run {} ", record.id), Tone::Dim).then(state_label(record.state()));
            updates.send(move |_, cx| announce(journal_fault, not_kept, cx));
        }
        let records = runs.list().into_iter().map(|run| run.record());
        let waiting = records.filter(|record| record.waiting == Some(BatchWait::Gate));
        let waiting: Vec<_> = waiting.map(|record| (record.id, record.batch.map(|batch| batch.number))).collect();
        if waiting.iter().any(|gate| !at_gates.contains(gate)) {
            updates.send(|_, cx| cx.effect(Effect::Bell));
        }
        at_gates = waiting;
        let live = Rich::join(runs.list().iter().take(2).map(|run| badge(&run.record())), "  ");
        updates.send_and_wait(|watcher, _| watcher.badge = if live.width() > 0 { live } else { ended }).await;
        tokio::time::sleep(INTERVAL).await;
    }
}

fn announce(journal_fault: Option<Problem>, not_kept: Option<Problem>, cx: &mut Cx<Watcher>) {
    cx.fleet_changed();
    cx.effect(Effect::Bell);
    if let Some(fault) = journal_fault {
        cx.complain(fault.next("The run has ended, but its record on disk is incomplete."));
    } else if let Some(problem) = not_kept {
        cx.say(format!("The run is not kept for a rerun: {}", problem.cause));
    }
}

fn badge(record: &RunRecord) -> Rich {
    if record.waiting == Some(BatchWait::Gate) {
        return Rich::new(format!("run {} waits for you", record.id), Tone::Warning);
    }
    let counts = record.counts();
    let done: usize = counts.values().sum();
    let tone = if counts.keys().any(|outcome| outcome.is_failure()) { Tone::Failed } else { Tone::Accent };
    Rich::new(format!("● run {} {done}/{}", record.id, record.nodes.len()), tone)
}
