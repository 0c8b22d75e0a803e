//! What the session's runs share: connections, the journal and the list of those under way.

use std::sync::Arc;

use super::Session;
use crate::problem::Result;
use crate::run::journal::{Journal, RunIndex};
use crate::run::{ActiveRuns, PastRuns};
use crate::transport::ssh::Ssh;
use crate::transport::{Prompter, Secret, Transport};

impl Session {
    pub fn active_runs(&self) -> &ActiveRuns {
        &self.site.active_runs
    }

    /// One for each context, since it holds the open connections.
    pub async fn transport(&self) -> Result<Arc<dyn Transport>> {
        let open = async || {
            if self.is_demo() {
                self.source().await?;
                return self.demo()?.transport().await;
            }
            Ok(Arc::new(self.ssh()) as Arc<dyn Transport>)
        };
        self.site.transport.get_or_try_init(open).await.cloned()
    }

    pub(super) fn ssh(&self) -> Ssh {
        let mut settings = self.settings().ssh.clone();
        settings.config_file = settings.config_file.map(|file| self.settings().path(&file));
        Ssh::new(settings, &self.settings().file, std::env::current_exe().unwrap_or_else(|_| "pupdeck".into()))
    }

    /// Who answers what comes up outside a run: a login to reach PuppetDB, or an inventory's `prompt` plugin.
    pub(super) fn prompter(&self) -> Arc<dyn Prompter> {
        self.site.prompter.borrow().clone()
    }

    /// The answer is kept, since the console reads the inventory again whenever a choice changes.
    pub async fn ask_once(&self, question: &str) -> Option<Secret> {
        let mut answers = self.site.answers.lock().await;
        if !answers.contains_key(question) {
            let prompter = Some(self.prompter()).filter(|prompter| prompter.is_interactive())?;
            answers.insert(question.into(), prompter.secret(question).await?);
        }
        answers.get(question).cloned()
    }

    pub fn ask_with(&self, prompter: Arc<dyn Prompter>) {
        self.site.prompter.send_replace(prompter);
    }

    /// For tests of orders of events that real servers cannot be made to keep. It must come before any run.
    #[must_use]
    pub fn with_transport(self, transport: Arc<dyn Transport>) -> Self {
        assert!(self.site.transport.set(transport).is_ok(), "the session has a transport already");
        self
    }

    pub fn journal(&self) -> Journal {
        match self.bundle() {
            Some(bundle) => Journal::of_copies(bundle.runs.path()),
            None => Journal::new(self.policy(), &self.paths().state_dir),
        }
    }

    /// A confined account writes no files, so its index lasts only as long as the process.
    pub fn run_index(&self) -> RunIndex {
        let is_kept = self.policy().allow_local_paths().is_ok() && self.bundle().is_none();
        let file = is_kept.then(|| self.paths().state_dir.join("run-index"));
        self.site.run_index.get_or_init(|| RunIndex::new(self.journal(), file)).clone()
    }

    /// The runs of this context, or all those in a bundle.
    pub fn past_runs(&self) -> PastRuns {
        match self.bundle() {
            Some(_) => PastRuns::all(self.run_index()),
            None => PastRuns::in_context(self.run_index(), self.context().name.clone()),
        }
    }
}
