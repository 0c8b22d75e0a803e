//! What one context's runs have learned about its nodes.

use std::sync::Arc;

use async_trait::async_trait;
use jiff::Timestamp;

use super::journal::{Journal, RunIndex, RunSummary};
use crate::model::DisabledNodes;
use crate::problem::{Result, ResultExt};
use crate::source::queries::LockHistory;

#[derive(Clone)]
pub struct PastRuns {
    index: RunIndex,
    among: Among,
}

#[derive(Clone)]
enum Among {
    All,
    Context(Option<String>),
}

impl PastRuns {
    pub fn in_context(index: RunIndex, context: Option<String>) -> Self {
        Self { index, among: Among::Context(context) }
    }

    pub fn all(index: RunIndex) -> Self {
        Self { index, among: Among::All }
    }

    pub fn includes(&self, run: &RunSummary) -> bool {
        match &self.among {
            Among::All => true,
            Among::Context(context) => run.context == *context,
        }
    }

    pub fn journal(&self) -> &Journal {
        self.index.journal()
    }

    /// Newest first, without those that cannot be read.
    pub async fn list(&self) -> Result<Vec<Arc<RunSummary>>> {
        let past = self.clone();
        let read = tokio::task::spawn_blocking(move || {
            Ok(past.index.runs()?.flatten().filter(|run| past.includes(run)).collect())
        });
        read.await.or_failed("cannot read the journal")?
    }
}

#[async_trait]
impl LockHistory for PastRuns {
    /// A journal that cannot be read must not keep the fleet from showing. The list of runs reports it.
    async fn disabled_nodes(&self, until: Timestamp) -> DisabledNodes {
        let mut runs = self.list().await.unwrap_or_default();
        runs.retain(|run| run.started <= until);
        // A resumed run may have had the last word.
        runs.sort_by_key(|run| (run.updated, run.id));
        let mut nodes = DisabledNodes::default();
        for run in runs {
            if !nodes.0.is_empty() {
                for name in run.enabled_names() {
                    nodes.0.remove(&name.to_lowercase());
                }
            }
            for (name, mut now) in run.disabled() {
                let before = nodes.0.get(&name.to_lowercase()).filter(|before| before.message == now.message);
                now.since = now.since.or(before.and_then(|before| before.since));
                nodes.0.insert(name.to_lowercase(), now);
            }
        }
        nodes
    }
}
