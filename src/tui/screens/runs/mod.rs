//! Watching and reviewing runs: the list of them (`history.rs`), one run's screen (`live/`), and the watcher that
//! shows their progress and questions on every other screen. Starting a run is in `screens/launch`.

mod audit_filter;
mod history;
mod incident;
mod live;
mod question;
mod watcher;

use crate::run::Outcome;
use crate::run::journal::{RunId, RunState};
use crate::tui::{BoxedScreen, Rich, Screen, Tone};

pub fn history() -> BoxedScreen {
    history::RunsPage::new().boxed()
}

pub fn live(id: RunId) -> BoxedScreen {
    live::LiveRun::new(id).boxed()
}

pub fn watcher() -> BoxedScreen {
    watcher::Watcher::default().boxed()
}

fn outcome_look(outcome: Outcome) -> (&'static str, Tone) {
    match outcome {
        Outcome::Ok => ("✓", Tone::Good),
        Outcome::Failed | Outcome::TimedOut => ("✗", Tone::Failed),
        Outcome::Unreachable => ("○", Tone::Failed),
        Outcome::Unknown => ("?", Tone::Warning),
        Outcome::Cancelled => ("■", Tone::Warning),
        Outcome::Skipped => ("–", Tone::Dim),
    }
}

fn outcome_word(outcome: Outcome) -> String {
    outcome.to_string().replace('_', " ")
}

fn state_label(state: RunState) -> Rich {
    let (symbol, tone) = match state {
        RunState::Running => ("●", Tone::Accent),
        RunState::Ok => ("✓", Tone::Good),
        RunState::Failed | RunState::Halted => ("✗", Tone::Failed),
        RunState::Stopped => ("■", Tone::Warning),
        RunState::Interrupted => ("?", Tone::Warning),
    };
    Rich::new(format!("{symbol} {state}"), tone)
}
