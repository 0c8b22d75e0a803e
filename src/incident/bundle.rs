//! One file with an incident's note, its runs and a snapshot of its nodes.

use std::path::Path;

use jiff::SignedDuration;

use super::Incident;
use crate::pql::Scope;
use crate::problem::{Result, ResultExt};
use crate::session::Session;
use crate::source::snapshot::Attachment;
use crate::source::snapshot::save::{self, SaveProgress, SaveRequest, SavedSnapshot};

/// The reports before the first run show how the trouble began.
const LEAD: SignedDuration = SignedDuration::from_hours(24);

impl Incident {
    /// Also gives the number of runs whose output is private to somebody else, and was left out.
    pub async fn save_bundle(
        &self,
        session: &Session,
        path: &Path,
        force: bool,
        progress: &dyn SaveProgress,
    ) -> Result<(SavedSnapshot, usize)> {
        let journal = session.journal();
        let mut attachments = vec![Attachment::note(self.markdown())];
        let mut private = 0;
        for run in &self.runs {
            let copy = journal.masked_copy(run, &self.secret_names).or_failed(format!("cannot copy run {}", run.id))?;
            private += usize::from(copy.outputs.is_none());
            attachments.push(Attachment::events(run.id, copy.events));
            attachments.extend(
                copy.outputs.into_iter().flatten().map(|(node, frames)| Attachment::output(run.id, node, frames)),
            );
        }
        let source = session.with_secrets(false)?.source().await?;
        let since = self.runs.iter().map(|run| run.header.started).min().and_then(|first| first.checked_sub(LEAD).ok());
        let scope = Scope::of_names(&self.nodes).labelled(format!("the nodes of {}", self.masked(&self.reason)));
        let request = SaveRequest { path, scope: &scope, since, masked: true, force, attachments };
        Ok((save::save(&*source, request, progress).await?, private))
    }
}
