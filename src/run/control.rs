//! The operator's hold on a run that this process is making.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tokio::sync::{Notify, watch};

use super::journal::{JournalEvent, RunId, RunRecord, Writer};
use crate::problem::Problem;

/// How hard a run is being stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StopLevel {
    /// No new node starts.
    Drain,
    Term,
    Kill,
}

impl StopLevel {
    /// The stage that one more request to stop leads to.
    pub fn after(current: Option<Self>) -> Self {
        match current {
            None => Self::Drain,
            Some(Self::Drain) => Self::Term,
            Some(_) => Self::Kill,
        }
    }

    pub fn effect(self) -> &'static str {
        match self {
            Self::Drain => "no new nodes start",
            Self::Term => "TERM sent to running commands",
            Self::Kill => "KILL sent to running commands",
        }
    }
}

#[derive(Clone, Debug)]
pub struct FinishedRun {
    pub record: RunRecord,
    /// Set if the journal on disk lacks something that `record` has.
    pub journal_fault: Option<Problem>,
}

/// Cheap to clone. Dropping it does not stop the run.
#[derive(Clone)]
pub struct Run(Arc<Shared>);

struct Shared {
    writer: Arc<Writer>,
    stage: watch::Sender<Option<StopLevel>>,
    gate: Notify,
    finished: watch::Sender<Option<FinishedRun>>,
}

impl Run {
    pub(super) fn new(writer: Arc<Writer>) -> Self {
        let stage = watch::Sender::new(None);
        let finished = watch::Sender::new(None);
        Self(Arc::new(Shared { writer, stage, gate: Notify::new(), finished }))
    }

    pub fn id(&self) -> RunId {
        self.0.writer.id()
    }

    /// The run so far, even where the disk has refused some of it.
    pub fn record(&self) -> RunRecord {
        self.0.writer.record()
    }

    pub fn stage(&self) -> Option<StopLevel> {
        *self.0.stage.borrow()
    }

    /// A stop can only get harder.
    pub fn stop(&self, stage: StopLevel, why: &str) {
        // Under the stage's lock, so that no node starts once the stop can be read in the journal.
        self.0.stage.send_if_modified(|current| {
            let is_harder = *current < Some(stage) && self.is_live();
            if is_harder {
                self.0.writer.note(JournalEvent::Stopping { stage, why: why.into() });
                *current = Some(stage);
            }
            is_harder
        });
    }

    /// Opens the gate, or ends the pause, at which the run is waiting now. It is not saved for a later one.
    pub fn proceed(&self) {
        self.0.gate.notify_waiters();
    }

    /// False from the moment that the end is written, as it is for every reader of the journal.
    pub fn is_live(&self) -> bool {
        self.0.writer.is_live()
    }

    /// Whether the end has also been logged and has reached the disk.
    pub fn is_finished(&self) -> bool {
        self.0.finished.borrow().is_some()
    }

    pub async fn finished(&self) -> FinishedRun {
        let mut finished = self.0.finished.subscribe();
        loop {
            if let Some(finished) = finished.borrow_and_update().clone() {
                return finished;
            }
            // The sender is ours, so this cannot fail.
            let _ = finished.changed().await;
        }
    }

    pub(super) fn writer(&self) -> &Arc<Writer> {
        &self.0.writer
    }

    pub(super) fn gate(&self) -> &Notify {
        &self.0.gate
    }

    pub(super) async fn reaches(&self, stage: StopLevel) {
        let _ = self.0.stage.subscribe().wait_for(|current| *current >= Some(stage)).await;
    }

    pub(super) fn announce(&self, finished: FinishedRun) {
        self.0.finished.send_replace(Some(finished));
    }
}
