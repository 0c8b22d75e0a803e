//! What the session's runs share: connections, the journal and the list of those under way.

use std::sync::Arc;

use super::Session;
use crate::problem::Result;
use crate::run::ActiveRuns;
use crate::run::journal::Journal;
use crate::transport::Transport;
use crate::transport::ssh::Ssh;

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
            let mut settings = self.settings().ssh.clone();
            settings.config_file = settings.config_file.map(|file| self.settings().path(&file));
            Ok(Arc::new(Ssh::new(settings, &self.settings().file)) as Arc<dyn Transport>)
        };
        self.site.transport.get_or_try_init(open).await.cloned()
    }

    /// For tests of orders of events that real servers cannot be made to keep. It must come before any run.
    #[must_use]
    pub fn with_transport(self, transport: Arc<dyn Transport>) -> Self {
        assert!(self.site.transport.set(transport).is_ok(), "the session has a transport already");
        self
    }

    pub fn journal(&self) -> Journal {
        Journal::new(self.policy(), &self.paths().state_dir)
    }
}
