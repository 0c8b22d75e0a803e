//! What `ssh -G` prints about one host.

use std::collections::HashMap;
use std::sync::Arc;

use super::SshDestination;

pub const USUAL_KEYS: [&str; 3] = ["~/.ssh/id_rsa", "~/.ssh/id_ecdsa", "~/.ssh/id_ed25519"];

#[derive(Clone, Debug)]
pub struct HostConfig {
    pub host_name: String,
    /// By keyword, in lower case.
    values: Arc<HashMap<String, Vec<String>>>,
}

impl HostConfig {
    pub fn parse(destination: &SshDestination, printed: &str) -> Self {
        let mut values = HashMap::<_, Vec<_>>::new();
        for (keyword, value) in printed.lines().filter_map(|line| line.split_once(' ')) {
            values.entry(keyword.to_owned()).or_default().push(value.to_owned());
        }
        let host_name = values.remove("hostname").and_then(|mut names| names.pop());
        Self { host_name: host_name.unwrap_or_else(|| destination.host.to_lowercase()), values: Arc::new(values) }
    }

    /// OpenSSH's defaults, without running it.
    pub fn unconfigured(destination: &SshDestination) -> Self {
        let mut lines = vec![
            "userknownhostsfile ~/.ssh/known_hosts".to_owned(),
            "globalknownhostsfile /etc/ssh/ssh_known_hosts".to_owned(),
        ];
        lines.extend(USUAL_KEYS.map(|key| format!("identityfile {key}")));
        lines.extend(destination.user.iter().map(|user| format!("user {user}")));
        lines.extend(destination.port.map(|port| format!("port {port}")));
        Self::parse(destination, &lines.join("\n"))
    }

    pub fn all(&self, keyword: &str) -> impl Iterator<Item = &str> {
        self.values.get(keyword).into_iter().flatten().map(String::as_str)
    }

    /// `none` counts as unset.
    pub fn text(&self, keyword: &str) -> Option<&str> {
        self.all(keyword).next().filter(|value| *value != "none")
    }

    pub fn number<T: std::str::FromStr>(&self, keyword: &str) -> Option<T> {
        self.text(keyword)?.parse().ok()
    }

    pub fn is_on(&self, keyword: &str) -> bool {
        matches!(self.text(keyword), Some("yes" | "true"))
    }

    pub fn is_off(&self, keyword: &str) -> bool {
        matches!(self.text(keyword), Some("no" | "false"))
    }

    /// Paths come unquoted with spaces between them, so a word that does not start a path continues the last one.
    pub fn paths(&self, keyword: &str) -> Vec<String> {
        let mut paths = Vec::<String>::new();
        for word in self.text(keyword).into_iter().flat_map(|words| words.split(' ')) {
            match paths.last_mut() {
                Some(path) if path.starts_with('/') && !word.starts_with(['/', '~']) => path.extend([" ", word]),
                _ => paths.push(word.into()),
            }
        }
        paths
    }
}
