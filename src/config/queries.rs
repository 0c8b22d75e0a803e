//! The `[queries]` settings.

use std::path::PathBuf;

use serde::Deserialize;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct QuerySettings {
    /// Shared files of named queries, in Puppetboard's YAML or pupdeck's TOML. They are only read.
    pub presets: Vec<PathBuf>,
    /// Shared files of named scopes. They too are only read.
    pub scopes: Vec<PathBuf>,
}
