//! Everything that a command or a screen works with, wired together for one context.

mod demo;
pub mod discovery;
mod explain;
mod options;
mod runs;

use std::sync::{Arc, OnceLock};

use tempfile::TempDir;
use tokio::sync::OnceCell;

pub use self::options::{Options, text_behind};
use crate::config::{Context, Paths, Settings, SettingsFile};
use crate::demo::Demo;
use crate::policy::Policy;
use crate::pql::{Cutoff, Naming, Scope, Selectors};
use crate::problem::{Result, ResultExt};
use crate::run::ActiveRuns;
use crate::session::discovery::Discovery;
use crate::source::Source;
use crate::source::mask::Masked;
use crate::source::puppetdb::PuppetDb;
use crate::source::snapshot::Snapshot;
use crate::transport::Transport;

/// Cheap to clone. Opening one reads only pupdeck's own small files; the source waits until it is asked for.
#[derive(Clone)]
pub struct Session {
    site: Arc<Site>,
    shows_secrets: bool,
}

struct Site {
    options: Options,
    file: SettingsFile,
    context: Context,
    settings: Settings,
    paths: Paths,
    policy: Policy,
    sources: OnceCell<Sources>,
    demo: OnceLock<Result<Arc<Demo>>>,
    transport: OnceCell<Arc<dyn Transport>>,
    active_runs: ActiveRuns,
    /// The demo's state folder, which goes with the last clone.
    _scratch: Option<TempDir>,
}

struct Sources {
    masked: Arc<dyn Source>,
    unmasked: Arc<dyn Source>,
}

impl Session {
    pub fn open(options: Options) -> Result<Self> {
        options.check()?;
        let file = SettingsFile::load(options.config.as_deref(), &Paths::of_user())?;
        Self::of(options, file, ActiveRuns::default())
    }

    fn of(options: Options, file: SettingsFile, active_runs: ActiveRuns) -> Result<Self> {
        let (context, settings) = select(&options, &file)?;
        let scratch = options.demo.then(|| TempDir::with_prefix("pupdeck-demo-")).transpose();
        let scratch = scratch.or_failed("cannot make the demo's temporary folder")?;
        let mut paths = Paths::of_user();
        if let Some(folder) = &scratch {
            paths.state_dir = folder.path().into();
        }
        let policy = policy(&options, &context);
        let show_secrets = options.show_secrets;
        let site = Site {
            options,
            file,
            context,
            settings,
            paths,
            policy,
            sources: OnceCell::new(),
            demo: OnceLock::new(),
            transport: OnceCell::new(),
            active_runs,
            _scratch: scratch,
        };
        Self { site: Arc::new(site), shows_secrets: false }.with_secrets(show_secrets)
    }

    pub fn options(&self) -> &Options {
        &self.site.options
    }

    pub fn settings(&self) -> &Settings {
        &self.site.settings
    }

    pub fn paths(&self) -> &Paths {
        &self.site.paths
    }

    pub fn policy(&self) -> &Policy {
        &self.site.policy
    }

    pub fn context(&self) -> &Context {
        &self.site.context
    }

    pub fn is_demo(&self) -> bool {
        self.options().demo
    }

    /// The contexts that can be switched to. The demo and a snapshot are each one fleet, so they have none.
    pub fn context_names(&self) -> Vec<String> {
        if self.is_demo() || self.options().snapshot.is_some() { Vec::new() } else { self.site.file.context_names() }
    }

    /// Secrets are masked again. PuppetDB flags are left behind, or one site's nodes would show under another's name.
    pub fn switch_context(&self, name: &str) -> Result<Self> {
        let context = Some(name.into());
        let puppetdb = Default::default();
        let options = Options { context, puppetdb, show_secrets: false, ..self.options().clone() };
        Self::of(options, self.site.file.clone(), self.active_runs().clone())
    }

    pub fn shows_secrets(&self) -> bool {
        self.shows_secrets
    }

    /// The same source, masked or not, if the policy allows it.
    pub fn with_secrets(&self, shown: bool) -> Result<Self> {
        if shown {
            self.policy().allow_secrets()?;
        }
        Ok(Self { site: self.site.clone(), shows_secrets: shown })
    }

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

/// The demo takes the user's tastes, but what describes a real site only from a file or context that is named.
fn select(options: &Options, file: &SettingsFile) -> Result<(Context, Settings)> {
    if !options.demo {
        return file.select(options.context.as_deref().or(file.default_context()));
    }
    let (context, mut settings) = file.select(options.context.as_deref())?;
    let Settings { ssh, fleet, classify, terraform, .. } = Settings::default();
    settings.ssh = ssh;
    if options.names_no_site() {
        settings = Settings { fleet, classify, terraform, ..settings };
    }
    Ok((context, settings))
}

fn policy(options: &Options, context: &Context) -> Policy {
    let mut policy = if options.demo { Policy::unrestricted() } else { Policy::load() };
    if options.confined {
        policy = policy.confined();
    }
    if options.read_only {
        policy = policy.read_only("--read-only was given");
    }
    if context.read_only {
        let whose = context.name.as_ref().map_or("the settings".into(), |name| format!("the settings of {name}"));
        policy = policy.read_only(format!("{whose} say read_only = true"));
    }
    if options.snapshot.is_some() && !options.allow_stale_targets {
        policy = policy.read_only("a snapshot is open, and --allow-stale-targets was not given");
    }
    policy
}
