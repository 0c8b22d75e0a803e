//! Everything that decides how one host is reached. Equal routes can share a connection.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use super::openssh::SshCall;
use crate::problem::UserOption;
use crate::transport::{Endpoint, Failure, FailureKind, HostKeyCheck, Login, Preview, Sourced};

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Route {
    pub host: String,
    pub port: u16,
    pub user: String,
    pub via: Via,
    /// Carries other connections, not commands.
    pub is_jump: bool,
    pub timing: Timing,
    pub host_keys: HostKeys,
    pub methods: Methods,
    pub algorithms: Algorithms,
    pub client: Client,
    pub openssh: SshCall,
}

/// The lists that the configuration sets, with commas between the names. Hardened systems narrow them for every host.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Algorithms {
    pub key_exchanges: Option<String>,
    pub ciphers: Option<String>,
    pub macs: Option<String>,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub enum Client {
    BuiltIn,
    /// OpenSSH takes over where the built-in client turns out to lack something.
    BuiltInFirst,
    OpenSsh {
        why: String,
    },
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub enum Via {
    Tcp(AddressFamily),
    Jump(Arc<Route>),
    Command(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AddressFamily {
    Any,
    V4,
    V6,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Timing {
    /// For each step of connecting that waits on the network alone.
    pub connect: Duration,
    pub keepalive: Duration,
    pub most_missed_keepalives: usize,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct HostKeys {
    pub check: HostKeyCheck,
    pub check_source: String,
    pub may_ask: bool,
    /// The name without its port, which is also what a certificate must hold.
    pub bare_name: String,
    /// The name in known_hosts.
    pub name: String,
    /// New keys go in the first.
    pub user_files: Vec<PathBuf>,
    pub system_files: Vec<PathBuf>,
    pub revoked_file: Option<PathBuf>,
    pub hash_names: bool,
    /// The keys in the node's `ssh` fact, as `TYPE BASE64`. They count only where no key is on record.
    pub from_facts: Vec<String>,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Methods {
    pub keys: KeySources,
    pub password: bool,
    pub keyboard_interactive: bool,
    pub gssapi: bool,
    pub may_ask: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct KeySources {
    /// Named by a flag or an inventory, so it must exist.
    pub named_file: Option<PathBuf>,
    pub files: Vec<PathBuf>,
    pub certificates: Vec<PathBuf>,
    pub agent: Option<PathBuf>,
    /// The agent's other keys are not offered.
    pub files_only: bool,
}

impl Route {
    pub fn preview(&self, warnings: Vec<String>) -> Preview {
        let host_key_check = Sourced::new(self.host_keys.effective_check(), &self.host_keys.check_source);
        Preview {
            endpoint: Endpoint(self.endpoint()),
            user: self.user.clone(),
            host_key_check: Some(host_key_check),
            by_openssh: if let Client::OpenSsh { why } = &self.client { Some(why.clone()) } else { None },
            via: self.hops(),
            warnings,
        }
    }

    /// Names the host in each event of the log that happens within it.
    pub fn span(&self) -> tracing::Span {
        tracing::info_span!("ssh", host = self.host, port = self.port, user = self.user)
    }

    /// Nodes share a user's password, but a jump host's is its own.
    pub fn password_question(&self, login: &Login) -> String {
        let Self { user, host, .. } = self;
        match &login.password_question {
            Some(question) => question.clone(),
            None if self.is_jump => format!("Password for {user}@{host}"),
            None => format!("SSH password for {user}"),
        }
    }

    pub fn cannot_connect(&self, why: impl fmt::Display) -> Failure {
        Failure::cannot_connect(self, why)
    }

    pub fn unreachable(&self, why: impl fmt::Display) -> Failure {
        self.cannot_connect(why).cure("Check its name, and that it is up and runs sshd.")
    }

    pub fn dropped(&self, why: impl fmt::Display) -> Failure {
        self.cannot_connect(why).cure("See MaxStartups and PerSourcePenalties in its sshd_config, and its log.")
    }

    pub fn timed_out(&self, what: &str) -> Failure {
        timed_out(&self.to_string(), what, self.timing.connect)
    }

    pub fn login_refused(&self, details: &str) -> Failure {
        let Self { user, host, .. } = self;
        Failure::new(FailureKind::AuthError, format!("{host} refused the login as {user} ({details})")).cure(format!(
            "Check the user ({}) and the key ({}, or ssh-add).",
            UserOption::User,
            UserOption::PrivateKey
        ))
    }

    fn endpoint(&self) -> String {
        let via = match &self.via {
            Via::Tcp(_) => String::new(),
            Via::Command(command) => format!(" by {command}"),
            Via::Jump(jump) => format!(" via {}", jump.endpoint()),
        };
        format!("{}@{} port {}{via}", self.user, self.host.to_lowercase().trim_end_matches('.'), self.port)
    }

    fn hops(&self) -> Vec<String> {
        match &self.via {
            Via::Tcp(_) => Vec::new(),
            Via::Command(_) => vec!["ProxyCommand".into()],
            Via::Jump(jump) => [jump.hops(), vec![jump.host.clone()]].concat(),
        }
    }
}

pub fn timed_out(address: &str, what: &str, time_limit: Duration) -> Failure {
    Failure::cannot_connect(address, format!("{what} within {} s", time_limit.as_secs()))
        .cure(format!("Check that it is up and not overloaded, or raise {}.", UserOption::ConnectTimeout))
}

impl fmt::Display for Route {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} port {}", self.host, self.port)
    }
}

impl HostKeys {
    /// Accepting new keys and recording them nowhere is no check at all.
    pub fn effective_check(&self) -> HostKeyCheck {
        let records = self.user_files.first().is_some_and(|file| file.as_os_str() != "/dev/null");
        if self.check == HostKeyCheck::AcceptNew && !records { HostKeyCheck::Off } else { self.check }
    }
}
