//! The wiring for one context: its settings and policy, and what is made from them on first use.
//!
//! Start at [`Session::open`], which takes the [`Options`] of one start of the program. Each other file wires one part:
//! `source` the fleet's data, [`discovery`] the search for PuppetDB's settings, `runs` the transport and the journal,
//! `explain` the control repository and Terraform state, `evaluation` Puppet's evaluator, `policy` what is allowed,
//! and `demo` the simulated fleet.

mod compiling;
mod demo;
pub mod discovery;
mod evaluation;
mod explain;
mod impact;
mod options;
mod policy;
mod runs;
mod scopes;
mod source;

pub use self::scopes::SavedScope;

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use tempfile::TempDir;
use tokio::sync::{Mutex, OnceCell, watch};

pub use self::options::Options;
use self::source::Sources;
use crate::config::{Context, Paths, Settings, SettingsFile};
use crate::demo::Demo;
use crate::policy::Policy;
use crate::problem::{Result, ResultExt};
use crate::run::ActiveRuns;
use crate::run::journal::RunIndex;
use crate::source::snapshot::Bundle;
use crate::transport::{Prompter, Secret, Transport, Unattended};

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
    /// Loaded only where the demo comes to touch something real.
    policy_behind_demo: OnceLock<Policy>,
    sources: OnceCell<Sources>,
    demo: OnceLock<Result<Arc<Demo>>>,
    transport: OnceCell<Arc<dyn Transport>>,
    active_runs: ActiveRuns,
    run_index: OnceLock<RunIndex>,
    /// If the snapshot is one.
    bundle: Option<Bundle>,
    prompter: watch::Sender<Arc<dyn Prompter>>,
    answers: Mutex<HashMap<String, Secret>>,
    /// The demo's state folder, which goes with the last clone.
    _scratch: Option<TempDir>,
}

impl Session {
    pub fn open(options: Options) -> Result<Self> {
        Self::open_in(options, Paths::of_user())
    }

    /// As [`open`](Self::open), with other folders for settings and state than the user's.
    pub fn open_in(options: Options, paths: Paths) -> Result<Self> {
        let file = SettingsFile::load(options.config.as_deref(), &paths)?;
        Self::of(options, file, paths, ActiveRuns::default())
    }

    fn of(options: Options, file: SettingsFile, mut paths: Paths, active_runs: ActiveRuns) -> Result<Self> {
        let (context, settings) = select(&options, &file)?;
        log_settings(&context, &settings);
        let mut scratch = None;
        if options.demo {
            let folder = TempDir::with_prefix("pupdeck-demo-").or_failed("cannot make the demo's temporary folder")?;
            paths.state_dir = folder.path().into();
            scratch = Some(folder);
        }
        let rules = if options.demo { Policy::unrestricted() } else { Policy::load() };
        let mut policy = policy::tightened(rules, &options, &context);
        let show_secrets = options.show_secrets;
        let bundle = options.snapshot.as_deref().map(Bundle::unpack).transpose()?.flatten();
        if bundle.is_some() {
            policy = policy.read_only("an incident's bundle is open".to_owned());
        }
        let site = Site {
            bundle,
            options,
            file,
            context,
            settings,
            paths,
            policy,
            policy_behind_demo: OnceLock::new(),
            sources: OnceCell::new(),
            demo: OnceLock::new(),
            transport: OnceCell::new(),
            active_runs,
            run_index: OnceLock::new(),
            prompter: watch::Sender::new(Arc::new(Unattended)),
            answers: Mutex::default(),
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

    pub fn context(&self) -> &Context {
        &self.site.context
    }

    pub fn bundle(&self) -> Option<&Bundle> {
        self.site.bundle.as_ref()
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
        let switched = Self::of(options, self.site.file.clone(), self.paths().clone(), self.active_runs().clone())?;
        switched.ask_with(self.prompter());
        Ok(switched)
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

fn log_settings(context: &Context, settings: &Settings) {
    if !tracing::enabled!(tracing::Level::INFO) {
        return;
    }
    if settings.file.exists() {
        tracing::info!(file = ?settings.file, context = context.name, "settings used");
    } else {
        tracing::info!(file = ?settings.file, why = "there is no such file", "settings skipped");
    }
}
