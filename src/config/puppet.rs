//! The `[puppet]` settings.

use std::num::NonZeroU32;
use std::path::PathBuf;

use indexmap::IndexMap;
use serde::Deserialize;

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PuppetSettings {
    /// A path on the nodes. With it a Puppet run is `puppet apply`; without it, `puppet agent --test`.
    pub manifest: Option<String>,
    /// A name to look for on the nodes, or a path.
    pub program: String,
    /// Puppet's own settings, passed to it as options. A run's own options override them.
    pub settings: IndexMap<String, PuppetSetting>,
    /// Seconds to wait for a run's report to reach PuppetDB. 0 does not wait.
    pub report_timeout: u64,
    /// Seconds to wait for another Puppet run on the node to end.
    pub lock_timeout: u32,
    /// Globs for what `apply` leaves out of a control repository.
    pub exclude: Vec<String>,
    /// The Ruby on this machine that has Puppet, for plans and catalogs. Without it, the usual places are tried.
    pub ruby: Option<PathBuf>,
    /// Seconds for which the evaluator may compute without a word, before it is taken to hang.
    pub evaluator_timeout: NonZeroU32,
    /// The task with which `apply_prep` installs Puppet on a node that lacks it.
    pub install_task: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(untagged, expecting = "expected a string, a whole number, true or false")]
pub enum PuppetSetting {
    Switch(bool),
    Number(i64),
    Text(String),
}

impl Default for PuppetSettings {
    fn default() -> Self {
        Self {
            manifest: None,
            program: "puppet".into(),
            settings: IndexMap::new(),
            report_timeout: 60,
            lock_timeout: 120,
            exclude: Vec::new(),
            ruby: None,
            evaluator_timeout: const { NonZeroU32::new(120).unwrap() },
            install_task: None,
        }
    }
}

impl PuppetSettings {
    /// Every one of [`settings`](Self::settings), as Puppet's command line takes it.
    pub fn options(&self) -> Vec<String> {
        self.settings.iter().map(|(name, value)| value.as_option(name)).collect()
    }
}

impl PuppetSetting {
    pub fn as_option(&self, name: &str) -> String {
        match self {
            Self::Switch(true) => format!("--{name}"),
            Self::Switch(false) => format!("--no-{name}"),
            Self::Number(number) => format!("--{name}={number}"),
            Self::Text(text) => format!("--{name}={text}"),
        }
    }

    pub fn as_text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }
}
