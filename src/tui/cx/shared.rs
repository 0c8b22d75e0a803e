//! What every screen may read: the session, the scope, the keys and the clock.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use tokio::time::Instant;

use crate::launch::targets::Selection;
use crate::pql::{Cutoff, Scope};
use crate::problem::Result;
use crate::session::Session;
use crate::source::Source;
use crate::source::snapshot::HistoryDepth;
use crate::triage::SurveyedNodes;
use crate::tui::kept::KeptForms;
use crate::tui::{Clock, Keymap};

pub struct SharedState {
    pub session: Session,
    /// What the user has narrowed the fleet to, without the environment.
    pub narrowing: Scope,
    /// The picked environment's name and nodes.
    pub environment: Option<(String, Scope)>,
    /// The environment that the console was started in.
    pub(in crate::tui) starting_environment: Option<String>,
    /// The policy's answer when the session opened.
    pub(in crate::tui) may_run: Result<()>,
    pub keymap: Keymap,
    pub zone: TimeZone,
    pub kept_forms: KeptForms,
    /// `None` until it has opened.
    pub(in crate::tui) source: Option<Arc<dyn Source>>,
    /// Of a snapshot, once it is known.
    pub(in crate::tui) history: Option<HistoryDepth>,
    /// What the overview last read, and when.
    pub(in crate::tui) surveyed: Option<(Instant, SurveyedNodes)>,
}

impl SharedState {
    /// The nodes that every view is about.
    pub fn scope(&self) -> Scope {
        self.environment.iter().fold(self.narrowing.clone(), |scope, (_, nodes)| scope.and(nodes.clone()))
    }

    /// Whether the user has asked for particular nodes. Picking an environment in the console does not count.
    pub fn is_narrowed(&self) -> bool {
        let is_in_starting_environment =
            self.environment.as_ref().is_some_and(|(name, _)| self.starting_environment.as_ref() == Some(name));
        !self.narrowing.is_everything() || is_in_starting_environment
    }

    /// These nodes as a run's targets, under the guard of the current environment and with notes for the summary.
    pub fn selection(&self, nodes: Scope, notes: Vec<String>) -> Selection {
        let environment = self.environment.as_ref().map(|(name, _)| name.clone());
        with_notes(Selection::of_scope(nodes, environment), notes)
    }

    /// Whether to offer runs. It does no I/O, where the policy may wait for LDAP. Starting a run asks the policy again.
    pub fn may_run(&self) -> Result<()> {
        self.may_run.clone()
    }

    pub fn is_snapshot(&self) -> bool {
        self.session.options().snapshot.is_some()
    }

    /// `None` where nothing refreshes by itself.
    pub fn refresh_interval(&self) -> Option<Duration> {
        let seconds = self.session.settings().console.refresh;
        (seconds > 0 && !self.is_snapshot()).then(|| Duration::from_secs(seconds.into()))
    }

    /// The overview's nodes, if they were read no longer ago than a list's rows may have been.
    pub fn recent_nodes(&self) -> Option<&SurveyedNodes> {
        let (when, nodes) = self.surveyed.as_ref()?;
        (when.elapsed() <= self.refresh_interval()?).then_some(nodes)
    }

    /// For scopes that test a status.
    pub fn cutoff(&self) -> Cutoff {
        let after = self.session.settings().fleet.unreported_after;
        self.source.as_ref().map_or(Cutoff::live(after), |source| source.cutoff(after))
    }

    pub fn clock(&self) -> Clock {
        Clock { now: self.source.as_ref().map_or_else(Timestamp::now, |source| source.now()), zone: self.zone.clone() }
    }
}

/// Adds notes that the run's summary will show, in this order.
pub fn with_notes(mut selection: Selection, notes: Vec<String>) -> Selection {
    for note in notes.into_iter().rev() {
        selection = Selection::Noted { selection: Box::new(selection), note };
    }
    selection
}
