//! Where the session reads its fleet, and which nodes of it the selectors mean.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use regex::RegexSet;
use tokio::sync::watch;

use super::Session;
use super::discovery::Discovery;
use crate::config::puppetdb::PuppetDbConnection;
use crate::pql::{Cutoff, Naming, Scope, Selectors};
use crate::problem::{Problem, Result, ResultExt, UserOption};
use crate::source::mask::Masked;
use crate::source::puppetdb::{Passage, PuppetDb};
use crate::source::queries::{ScopedSource, held_versions};
use crate::source::snapshot::Snapshot;
use crate::source::{self, Logged, Source};
use crate::transport::Prompter;
use crate::transport::ssh::Tunnel;

pub(super) struct Sources {
    masked: Arc<dyn Source>,
    unmasked: Arc<dyn Source>,
}

struct ThroughSsh {
    tunnel: Tunnel,
    prompter: watch::Receiver<Arc<dyn Prompter>>,
}

#[async_trait]
impl Passage for ThroughSsh {
    fn socket(&self, host: &str, port: u16) -> PathBuf {
        self.tunnel.socket(host, port)
    }

    async fn open(&self, host: &str, port: u16) -> Result<()> {
        let prompter = self.prompter.borrow().clone();
        self.tunnel.open(host, port, prompter).await
    }
}

impl Session {
    /// Opened on first use. A failure is not remembered, so a retry tries afresh.
    pub async fn source(&self) -> Result<Arc<dyn Source>> {
        let sources = self.site.sources.get_or_try_init(|| self.open_sources()).await?;
        Ok(if self.shows_secrets { &sources.unmasked } else { &sources.masked }.clone())
    }

    /// For a plan or a compile, which masked facts would mislead. Whoever may not reveal secrets gets them masked.
    pub async fn source_for_code(&self) -> Result<Arc<dyn Source>> {
        let sources = self.site.sources.get_or_try_init(|| self.open_sources()).await?;
        Ok(if self.policy().allow_secrets().is_ok() { &sources.unmasked } else { &sources.masked }.clone())
    }

    /// These nodes of the source, as this session's settings see them.
    pub fn fleet(&self, source: Arc<dyn Source>, scope: Scope) -> ScopedSource {
        ScopedSource::new(source, scope, self.settings()).with_locks(Arc::new(self.past_runs()))
    }

    /// For tests of a source that is slow on cue. It must come before any query.
    pub fn with_source(self, unmasked: Arc<dyn Source>) -> Result<Self> {
        let sources = Sources { masked: self.masked(unmasked.clone())?, unmasked };
        assert!(self.site.sources.set(sources).is_ok(), "the session has a source already");
        Ok(self)
    }

    async fn open_sources(&self) -> Result<Sources> {
        let session = self.clone();
        let open = move || -> Result<Sources> {
            let unmasked = session.logged(session.open_source()?)?;
            Ok(Sources { masked: session.masked(unmasked.clone())?, unmasked })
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
        Ok(Arc::new(self.puppetdb(&self.discover().connection?)?))
    }

    /// One to compare with, masked as the session's own source is.
    pub async fn other_snapshot(&self, path: &Path) -> Result<Arc<dyn Source>> {
        self.policy().allow_local_paths()?;
        let path = path.to_owned();
        let snapshot = tokio::task::spawn_blocking(move || Snapshot::open(&path))
            .await
            .or_failed("cannot open the snapshot")??;
        let source = self.logged(Arc::new(snapshot))?;
        if self.shows_real_secrets()? { Ok(source) } else { self.masked(source) }
    }

    pub fn puppetdb(&self, connection: &PuppetDbConnection) -> Result<PuppetDb> {
        let Some(hops) = &connection.via else { return PuppetDb::new(connection) };
        let tunnel = Tunnel::new(self.ssh(), self.policy().tunnel_permit(), hops)?;
        PuppetDb::through(connection, Arc::new(ThroughSsh { tunnel, prompter: self.site.prompter.subscribe() }))
    }

    /// The source, with its queries in the log if one is kept.
    pub fn logged(&self, source: Arc<dyn Source>) -> Result<Arc<dyn Source>> {
        if !tracing::enabled!(tracing::Level::INFO) {
            return Ok(source);
        }
        Ok(Arc::new(Logged::new(source, self.secret_names()?)))
    }

    /// The source, with the values that the settings call secret masked.
    pub fn masked(&self, source: Arc<dyn Source>) -> Result<Arc<dyn Source>> {
        Ok(Arc::new(Masked::new(source, self.secret_names()?)))
    }

    pub fn secret_names(&self) -> Result<RegexSet> {
        self.settings().secrets.names().or_usage("the [secrets] patterns")
    }

    /// Looks for PuppetDB's settings, in other tools' files too.
    pub fn discover(&self) -> Discovery {
        let mut found = Discovery::search(&self.options().puppetdb, self.settings(), self.options().project.as_deref());
        let names = self.context_names();
        if self.context().name.is_none() && !names.is_empty() {
            let choose =
                format!("Choose a site with {}, or set default_context: {}.", UserOption::Context, names.join(", "));
            found.connection = found.connection.map_err(|problem| problem.next(choose));
        }
        found
    }

    /// Which facts hold the role and the environment.
    pub fn naming(&self) -> Naming {
        let fleet = &self.settings().fleet;
        Naming { role_fact: fleet.role_fact.clone(), environment_fact: fleet.environment_fact.clone() }
    }

    /// A checked scope. It opens the source only for a status, which needs its clock, a version or an ordered fact.
    pub async fn scope(&self, selectors: &Selectors) -> Result<Scope> {
        Ok(self.scope_and_warnings(selectors).await?.0)
    }

    pub async fn scope_and_warnings(&self, selectors: &Selectors) -> Result<(Scope, Vec<String>)> {
        let after = self.settings().fleet.unreported_after;
        let saved = selectors.saved.as_deref().map(|name| self.saved_scope(name)).transpose()?.map(|saved| saved.entry);
        let mut filters = selectors.query.iter().chain(saved.as_ref().map(|saved| &saved.query));
        let may_test_status = !selectors.status.is_empty() || filters.any(|text| text.contains("status"));
        let found = if may_test_status || !selectors.below.is_empty() {
            self.scope_in(self.source().await?, selectors).await?
        } else {
            (self.fixed_scope(selectors, Cutoff::live(after))?, Vec::new())
        };
        self.check_scope(&found.0).await?;
        Ok(found)
    }

    /// The selectors' nodes in any source, by its clock and its versions, with any warnings.
    pub async fn scope_in(&self, source: Arc<dyn Source>, selectors: &Selectors) -> Result<(Scope, Vec<String>)> {
        let fleet = self.fleet(source, Scope::default());
        let mut scope = self.fixed_scope(selectors, fleet.moving_cutoff())?;
        let mut warnings = Vec::new();
        for below in &selectors.below {
            let held = held_versions(&fleet, &below.subject).await?;
            scope = scope.and(below.scope(&held)?);
            warnings.extend(below.warnings(&held));
        }
        Ok((scope, warnings))
    }

    fn fixed_scope(&self, selectors: &Selectors, cutoff: Cutoff) -> Result<Scope> {
        let saved = selectors.saved.as_deref().map(|name| self.saved_scope(name)).transpose()?.map(|saved| saved.entry);
        let mut scope = selectors.scope(&self.naming(), cutoff)?;
        if let Some(saved) = saved {
            let label = format!("scope {}", saved.name);
            let nodes = Scope::read(&saved.query, Some(cutoff)).map_err(|error| Problem::from(error).within(&label))?;
            scope = nodes.labelled(label).and(scope);
        }
        Ok(scope)
    }

    /// Refuses a scope that orders a fact against a type that no node has for it. Any other asks nothing of the source.
    pub async fn check_scope(&self, scope: &Scope) -> Result<()> {
        if !scope.orders_facts() {
            return Ok(());
        }
        source::check_orderings(&*self.source().await?, scope).await
    }
}
