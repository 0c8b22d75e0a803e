//! The session's previews of a change, and its control repository's history.

use std::path::PathBuf;
use std::sync::Arc;

use super::Session;
use crate::demo::infrastructure;
use crate::evaluator::Compiler;
use crate::impact::{Catalogs, Coverage, History, Preview, RealCatalogs, Revisions};
use crate::pql::Scope;
use crate::problem::{Result, ResultExt};

impl Session {
    /// Without `to`, it is the working tree.
    pub async fn preview(&self, from: String, to: Option<String>, scope: Scope, coverage: Coverage) -> Result<Preview> {
        self.allow_reading_history()?;
        let session = self.clone();
        let open = move || -> Result<(PathBuf, Revisions)> {
            let root = session.control_repo_or_demos()?;
            Revisions::open(&root, &from, to.as_deref(), session.settings()).map(|revisions| (root, revisions))
        };
        let (root, revisions) = tokio::task::spawn_blocking(open).await.or_failed("control repository")??;
        let is_simulated = self.control_repo().is_none();
        let catalogs: Result<Arc<dyn Catalogs>> = match is_simulated {
            true => Ok(Arc::new(infrastructure::SimulatedCatalogs)),
            false => {
                self.evaluation().map(|it| Arc::new(RealCatalogs::new(Compiler::new(it.launcher, &root, it.host))) as _)
            }
        };
        let external = self.settings().classify.external.as_ref();
        Ok(Preview {
            revisions,
            catalogs,
            source: self.source_for_code().await?,
            scope,
            classifier: external.map(|external| self.external(external).map(Arc::new)).transpose()?,
            coverage,
            secret_names: self.names_to_hide_in_files()?,
            notes: Vec::from_iter(is_simulated.then(|| infrastructure::SIMULATED.into())),
        })
    }

    /// Settings that give a confined account the checkout do not give it all that the repository ever held.
    fn allow_reading_history(&self) -> Result<()> {
        self.control_repo().map_or(Ok(()), |_| self.policy().allow_local_paths())
    }

    pub async fn history(&self) -> Result<Arc<History>> {
        self.allow_reading_history()?;
        Ok(Arc::new(History {
            root: self.control_repo_or_demos()?,
            pattern: self.settings().triage.commit_pattern.clone().map(|pattern| pattern.0),
            classifier: self.classifier().await.ok(),
            secret_names: self.names_to_hide_in_files()?,
        }))
    }
}
