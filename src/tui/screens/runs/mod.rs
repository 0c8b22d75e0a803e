//! Starting, watching and reviewing runs.

mod audit_filter;
mod dialog;
mod history;
mod live;
mod question;
mod shell;
mod watcher;

use self::dialog::RunDialog;
pub use self::dialog::{Draft, StepBack};
pub use self::shell::shell;
use crate::launch::Work;
use crate::launch::targets::Selection;
use crate::pql::Scope;
use crate::run::Outcome;
use crate::run::journal::RunState;
use crate::tui::{BoxedScreen, Rich, Screen, Shared, Tone};

pub fn history() -> BoxedScreen {
    history::History::new().boxed()
}

pub fn watcher() -> BoxedScreen {
    watcher::Watcher::default().boxed()
}

/// Asks for a command to run on these nodes.
pub fn dialog(nodes: Scope, shared: &Shared) -> BoxedScreen {
    command(Selection::of_scope(nodes, shared.environment.as_ref().map(|(name, _)| name.clone())))
}

pub fn command(draft: impl Into<Draft>) -> BoxedScreen {
    RunDialog::of_draft(draft.into(), None, None).boxed()
}

/// Asks how to roll out work that is already chosen, and whether to.
pub fn confirm(draft: Draft, work: Work, step_back: Option<StepBack>) -> BoxedScreen {
    RunDialog::of_draft(draft, Some(work), step_back).boxed()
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
