//! The `[puppet]` settings.

use serde::Deserialize;

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PuppetSettings {
    /// A path on the nodes. With it a Puppet run is `puppet apply`; without it, `puppet agent --test`.
    pub manifest: Option<String>,
    /// Puppet's program on the nodes, where it is in none of the usual places.
    pub program: Option<String>,
    /// Added to every `puppet apply` or `puppet agent` of `puppet run`.
    pub arguments: Vec<String>,
    /// Seconds to wait for a run's report to reach PuppetDB. 0 does not wait.
    pub report_timeout: u64,
    /// Seconds to wait for another Puppet run on the node to end.
    pub lock_timeout: u64,
}

impl Default for PuppetSettings {
    fn default() -> Self {
        Self { manifest: None, program: None, arguments: Vec::new(), report_timeout: 60, lock_timeout: 120 }
    }
}
