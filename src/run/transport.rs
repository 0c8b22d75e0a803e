//! What a run needs from whatever reaches its nodes.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use tokio::io::AsyncRead;
use tokio::sync::watch;

use crate::config::policy::Permit;
pub use crate::config::ssh::HostKeyCheck;
use crate::problem::{Problem, Result};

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
    user: String,
    port: u16,
    private_key: PathBuf,
    /// The text of a private key.
    #[serde(skip)]
    key_data: Secret,
    #[serde(skip)]
    password: Secret,
    host_key_check: Sourced<HostKeyCheck>,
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

/// Lives as long as the session, and keeps connections open between runs.
#[async_trait]
pub trait Transport: Send + Sync {
    /// How each target would be reached, in order, without connecting to any.
    async fn preview(&self, permit: &Permit, targets: &[Target]) -> Vec<Result<Preview, Failure>>;

    /// Starts a run. Through its dialer each secret is asked for once, and unknown host keys come in one prompt.
    fn begin(&self, permit: &Permit, targets: &[Target], prompter: Arc<dyn Prompter>) -> Arc<dyn Dialer>;

    /// The most nodes that the limit on open files lets run at once, leaving each two files for its output.
    fn most_concurrent(&self) -> usize;

    /// The program and arguments that open an interactive shell on the target.
    fn shell_command(&self, permit: &Permit, target: &Target) -> Result<Vec<String>>;
}

/// What the confirmation says about a login, once OpenSSH's configuration has had its say.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Preview {
    pub user: String,
    pub host_key_check: Sourced<HostKeyCheck>,
    /// The jump hosts, first hop first.
    pub via: Vec<String>,
}

#[async_trait]
pub trait Dialer: Send + Sync {
    /// Reuses an open connection if there is one. The future may be dropped at any point.
    async fn connect(&self, target: &Target) -> Result<Arc<dyn Connection>, Failure>;
}

#[async_trait]
pub trait Connection: Send + Sync {
    /// Runs one command to its end. A dead link is redialled, but only before the command has been sent.
    ///
    /// To end it early, change `stop` and keep awaiting: it returns within seconds of [`Stop::Kill`]. After
    /// [`Stop::Term`] it waits for as long as the command or any of its children lives.
    async fn exec(&self, exec: Exec, output: Sink<'_>, stop: watch::Receiver<Stop>) -> End;
}

/// Takes the command's own bytes, as they come: no login noise, prompts or markers. It must not wait for long.
pub type Sink<'a> = &'a mut (dyn FnMut(Stream, &[u8]) + Send);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stream {
    Stdout,
    Stderr,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stop {
    #[default]
    None,
    Term,
    Kill,
}

#[derive(Default)]
pub struct Exec {
    /// A script for `/bin/sh -c`. It shows in `ps` and in sudo's log, so it must hold no secrets.
    pub command: String,
    /// Set inside run-as, and never on a command line, so values may be secret.
    pub env: Vec<(String, String)>,
    pub stdin: Stdin,
    pub run_as: RunAs,
}

impl Exec {
    pub fn new(command: impl Into<String>) -> Self {
        Self { command: command.into(), ..Self::default() }
    }

    #[must_use]
    pub fn env(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.env.push((name.into(), value.into()));
        self
    }

    #[must_use]
    pub fn stdin(self, stdin: Stdin) -> Self {
        Self { stdin, ..self }
    }

    #[must_use]
    pub fn run_as(self, run_as: RunAs) -> Self {
        Self { run_as, ..self }
    }
}

/// Any bytes, which may be secret. To the command a lost link looks like the end of its input, so one that must not
/// act on a part checks the size or format of what it got.
#[derive(Default)]
pub enum Stdin {
    #[default]
    Empty,
    Bytes(Bytes),
    /// Of any size, and read only as fast as the node takes it.
    Stream(Box<dyn AsyncRead + Send + Unpin>),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum RunAs {
    /// The target's own run-as user, if it has one.
    #[default]
    Target,
    /// The target's own run-as user, or else this one.
    TargetOr(String),
    User(String),
}

impl RunAs {
    pub fn user<'a>(&'a self, login: &'a Login) -> Option<&'a str> {
        let own = login.run_as.as_ref().map(|user| user.value.as_str());
        match self {
            Self::Target => own,
            Self::TargetOr(user) => own.or(Some(user)),
            Self::User(user) => Some(user),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum End {
    /// Death by a signal is 128 plus its number, as in a shell.
    Exited(i32),
    /// Ended through `stop`. It is confirmed only if the node showed that none of its processes is left.
    Stopped { confirmed: bool },
    /// The link died after the command was sent, so it may have finished or may still be running.
    LinkLost,
    /// Nothing ran.
    NotStarted(Failure),
    /// [`Stdin::Stream`] failed with this error, so the command was killed before it saw the end of its input.
    InputFailed(String),
}

/// Why a node could not be reached, or a command could not start.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    pub issue: Issue,
    /// May quote the node, so whoever shows it sanitises it.
    pub reason: String,
    /// What to do about it, as a sentence.
    pub cure: Option<String>,
}

impl Failure {
    pub fn new(issue: Issue, reason: impl fmt::Display) -> Self {
        Self { issue, reason: reason.to_string(), cure: None }
    }

    #[must_use]
    pub fn cure(self, cure: impl fmt::Display) -> Self {
        Self { cure: Some(cure.to_string()), ..self }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.reason)?;
        self.cure.iter().try_for_each(|cure| write!(f, ". {cure}"))
    }
}

impl From<Failure> for Problem {
    fn from(failure: Failure) -> Self {
        Self { next_step: failure.cure, ..Self::failed(failure.reason) }
    }
}

/// Displays as Bolt's issue code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum Issue {
    ConnectError,
    AuthError,
    HostKeyError,
    NoPassword,
    BadPassword,
    SudoDenied,
    /// The node has no POSIX sh, or the command cannot be sent to it.
    CommandError,
}

impl Issue {
    /// Bolt's `_error.kind`.
    pub fn kind(self) -> &'static str {
        match self {
            Self::ConnectError | Self::AuthError | Self::HostKeyError => "puppetlabs.tasks/connect-error",
            Self::NoPassword | Self::BadPassword | Self::SudoDenied => "puppetlabs.tasks/escalate-error",
            Self::CommandError => "puppetlabs.tasks/command-error",
        }
    }

    /// Whether the outcome is `unreachable` rather than `failed`.
    pub fn is_unreachable(self) -> bool {
        matches!(self, Self::ConnectError | Self::AuthError | Self::HostKeyError)
    }
}

/// Puts questions to the user. A run's dialer asks one at a time. Texts may quote a server, so they need sanitising.
#[async_trait]
pub trait Prompter: Send + Sync {
    /// False where nobody can answer; then nothing is asked.
    fn is_interactive(&self) -> bool;

    /// A password, passphrase or one-time code, typed unseen. `None` if the user declines.
    async fn secret(&self, question: &str) -> Option<Secret>;

    /// Whether to trust and record all of these keys.
    async fn trust(&self, keys: &[UnknownHostKey]) -> bool;
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnknownHostKey {
    pub host: String,
    /// Such as `ssh-ed25519`.
    pub algorithm: String,
    /// `SHA256:...`, as `ssh-keygen -l` prints it.
    pub fingerprint: String,
}

/// The prompter of a run that nobody attends.
pub struct Unattended;

#[async_trait]
impl Prompter for Unattended {
    fn is_interactive(&self) -> bool {
        false
    }

    async fn secret(&self, _: &str) -> Option<Secret> {
        None
    }

    async fn trust(&self, _: &[UnknownHostKey]) -> bool {
        false
    }
}
