//! Where the session reads its fleet, and which nodes of it the selectors mean.

use std::sync::Arc;

use super::Session;
use super::discovery::Discovery;
use crate::pql::{Cutoff, Naming, Scope, Selectors};
use crate::problem::{Result, ResultExt};
use crate::source::Source;
use crate::source::mask::Masked;
use crate::source::puppetdb::PuppetDb;
use crate::source::snapshot::Snapshot;

pub(super) struct Sources {
    masked: Arc<dyn Source>,
    unmasked: Arc<dyn Source>,
}

impl Session {
    /// Opened on first use. A failure is not remembered, so a retry tries afresh.
    pub async fn source(&self) -> Result<Arc<dyn Source>> {
        let sources = self.site.sources.get_or_try_init(|| self.open_sources()).await?;
        Ok(if self.shows_secrets { &sources.unmasked } else { &sources.masked }.clone())
    }

    async fn open_sources(&self) -> Result<Sources> {
        let session = self.clone();
        let open = move || -> Result<Sources> {
            let unmasked = session.open_source()?;
            let names = session.settings().secrets.names().or_usage("the [secrets] patterns")?;
            Ok(Sources { masked: Arc::new(Masked::new(unmasked.clone(), names)), unmasked })
        };
        tokio::task::spawn_blocking(open).await.or_failed("cannot open the source")?
    }

    fn open_source(&self) -> Result<Arc<dyn Source>> {
        if self.is_demo() {
            return Ok(self.demo()?);
        }
        if let Some(path) = &self.options().snapshot {
            return Ok(Arc::new(Snapshot::open(path)?));
        }
        Ok(Arc::new(PuppetDb::new(&self.discover().connection?)?))
    }

    /// Looks for PuppetDB's settings, in other tools' files too.
    pub fn discover(&self) -> Discovery {
        let mut found = Discovery::search(&self.options().puppetdb, self.settings(), self.options().project.as_deref());
        let names = self.context_names();
        if self.context().name.is_none() && !names.is_empty() {
            let choose = format!("Choose a site with --context, or set default_context: {}.", names.join(", "));
            found.connection = found.connection.map_err(|problem| problem.next(choose));
        }
        found
    }

    /// Which facts hold the role and the environment.
    pub fn naming(&self) -> Naming {
        let fleet = &self.settings().fleet;
        Naming { role_fact: fleet.role_fact.clone(), environment_fact: fleet.environment_fact.clone() }
    }

    /// Only a status needs the source's clock, so only a status opens the source. That asks nothing of a server.
    pub async fn scope(&self, selectors: &Selectors) -> Result<Scope> {
        let after = self.settings().fleet.unreported_after;
        let may_test_status = selectors.status.is_some() || selectors.query.iter().any(|text| text.contains("status"));
        let cutoff = if may_test_status { self.source().await?.cutoff(after) } else { Cutoff::live(after) };
        selectors.scope(&self.naming(), cutoff)
    }
}
