//! A node to run on, and how to log in to it.

use std::collections::BTreeMap;
use std::path::PathBuf;

use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};

use super::{HostKeyCheck, SshClient};

/// One node, frozen when the run is confirmed. Serialising it leaves its secrets out.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Target {
    pub name: String,
    /// What is dialled, as it would be typed after `ssh`.
    pub host: String,
    #[serde(default)]
    pub login: Login,
}

impl Target {
    /// A node that is dialled by its name.
    pub fn named(name: impl Into<String>) -> Self {
        let name = name.into();
        Self { host: name.clone(), name, login: Login::default() }
    }

    pub fn is_local(&self) -> bool {
        self.login.local == Some(true)
    }
}

/// Declares [`Login`] and its merge together, so that no field can be left out of the merge.
macro_rules! login {
    ($($(#[$meta:meta])* $field:ident: $kind:ty,)*) => {
        /// How to log in and run commands. What is unset comes from the `[ssh]` settings, then from `ssh -G`.
        #[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
        #[serde(default)]
        pub struct Login {
            $($(#[$meta])* #[serde(skip_serializing_if = "Option::is_none")] pub $field: Option<$kind>,)*
        }

        impl Login {
            /// This layer, with its gaps filled from a weaker one.
            #[must_use]
            pub fn or(self, weaker: &Self) -> Self {
                Self { $($field: self.$field.or_else(|| weaker.$field.clone()),)* }
            }
        }
    };
}

login! {
    /// Bolt's `local` transport: commands run on this machine, as the operator.
    local: bool,
    client: Sourced<SshClient>,
    /// Stands in for `ssh` where OpenSSH makes the connection.
    ssh_command: Vec<String>,
    user: String,
    port: u16,
    private_key: PathBuf,
    /// The text of a private key.
    #[serde(skip)]
    key_data: Secret,
    #[serde(skip)]
    password: Secret,
    /// Asks for `password` in the inventory's own words. Targets with equal questions share the answer.
    password_question: String,
    host_key_check: Sourced<HostKeyCheck>,
    /// An unknown host key is trusted if it is among `fact_host_keys`.
    host_keys_from_facts: bool,
    /// The keys in the node's `ssh` fact, each as `TYPE BASE64`. They are fetched afresh for each run.
    #[serde(skip)]
    fact_host_keys: Vec<String>,
    /// Seconds.
    connect_timeout: u64,
    /// `[user@]host[:port]`, with commas between hops.
    proxy_jump: String,
    /// Read in place of OpenSSH's usual files, as with `ssh -F`.
    ssh_config: PathBuf,
    /// False leaves out OpenSSH's configuration and the agent.
    load_config: bool,
    run_as: Sourced<String>,
    /// Unset, it is `password`, or else it is asked for once if sudo wants it.
    #[serde(skip)]
    sudo_password: Secret,
    sudo_password_question: String,
    sudo_executable: String,
    /// Replaces sudo. The user and the command are appended, and it must not ask for a password.
    run_as_command: Vec<String>,
    /// Gives the command a terminal, which merges its stderr into its stdout.
    tty: bool,
    /// Sends the command as it is, with no wrapper, for a sudoers rule that allows that command only.
    plain: bool,
    /// Where steps put their temporary files on the node.
    tmpdir: String,
    /// What the inventory says the node has, which picks a task's implementation.
    features: Vec<String>,
    /// The program and arguments that run tasks with an extension such as `.rb`.
    interpreters: BTreeMap<String, Vec<String>>,
}

/// A setting that the confirmation must be able to trace.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sourced<T> {
    pub value: T,
    /// The file or flag that set it.
    pub source: String,
}

impl<T> Sourced<T> {
    pub fn new(value: T, source: impl Into<String>) -> Self {
        Self { value, source: source.into() }
    }
}

/// Text that cannot be printed or serialised by accident, and is wiped when dropped.
#[derive(Clone, Debug)]
pub struct Secret(SecretString);

impl Secret {
    pub fn new(text: impl Into<String>) -> Self {
        Self(text.into().into())
    }

    pub fn expose(&self) -> &str {
        self.0.expose_secret()
    }
}

impl PartialEq for Secret {
    fn eq(&self, other: &Self) -> bool {
        self.expose() == other.expose()
    }
}

impl Eq for Secret {}
