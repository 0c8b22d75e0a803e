//! The `[ssh]` settings.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// Defaults for every login. Flags and Bolt's files beat them, and they beat OpenSSH's configuration.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SshSettings {
    /// Read in place of OpenSSH's usual files, as with `ssh -F`.
    pub config_file: Option<PathBuf>,
    pub client: Option<SshClient>,
    pub user: Option<String>,
    pub host_key_check: Option<HostKeyCheck>,
    /// An unknown host key is trusted if it is in the node's `ssh` fact.
    pub host_keys_from_facts: bool,
    /// Seconds.
    pub connect_timeout: Option<u64>,
    /// Seconds for which an idle connection is kept for the next command.
    pub keep_open: u64,
}

impl Default for SshSettings {
    fn default() -> Self {
        Self {
            config_file: None,
            client: None,
            user: None,
            host_key_check: None,
            host_keys_from_facts: false,
            connect_timeout: None,
            keep_open: 300,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum HostKeyCheck {
    /// A changed key is refused, and so is an unknown one unless the user accepts it when asked.
    On,
    /// A changed key is refused; an unknown one is recorded.
    AcceptNew,
    Off,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SshClient {
    /// The built-in client, and OpenSSH for a host that needs what that lacks.
    Auto,
    BuiltIn,
    #[serde(rename = "openssh")]
    OpenSsh,
}
