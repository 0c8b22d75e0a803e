//! The `[puppet]` settings.

use indexmap::IndexMap;
use serde::Deserialize;

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PuppetSettings {
    /// A path on the nodes. With it a Puppet run is `puppet apply`; without it, `puppet agent --test`.
    pub manifest: Option<String>,
    /// A name to look for on the nodes, or a path.
    pub program: String,
    /// Puppet's own settings, passed to it as options.
    pub settings: IndexMap<String, PuppetSetting>,
    /// Seconds to wait for a run's report to reach PuppetDB. 0 does not wait.
    pub report_timeout: u64,
    /// Seconds to wait for another Puppet run on the node to end.
    pub lock_timeout: u32,
    /// Globs for what `apply` leaves out of a control repository.
    pub exclude: Vec<String>,
}

#[derive(Clone, Debug, Deserialize)]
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
        }
    }
}

impl PuppetSettings {
    pub fn options(&self) -> Vec<String> {
        let option = |(name, value): (&String, &PuppetSetting)| match value {
            PuppetSetting::Switch(true) => format!("--{name}"),
            PuppetSetting::Switch(false) => format!("--no-{name}"),
            PuppetSetting::Number(number) => format!("--{name}={number}"),
            PuppetSetting::Text(text) => format!("--{name}={text}"),
        };
        self.settings.iter().map(option).collect()
    }
}
