//! One command on a node: what goes in, and how it ends.

use tokio::io::AsyncRead;

use super::{Failure, Login};

/// Takes the command's own bytes, as they come: no login noise, prompts or markers. It must not wait for long.
pub type Sink<'a> = &'a mut (dyn FnMut(Stream, &[u8]) + Send);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
    pub fn run_as(self, run_as: RunAs) -> Self {
        Self { run_as, ..self }
    }

    /// Fails where the transport would refuse to send this, and connects to nothing.
    pub fn check(&self, login: &Login) -> Result<(), Failure> {
        super::remote::check::check(self, login, login.user.as_deref())
    }
}

/// Whether a shell takes it as the name of a variable.
pub fn is_variable_name(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit()) && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// Any bytes, which may be secret. To the command a lost link looks like the end of its input, so one that must not
/// act on a part checks the size or format of what it got.
#[derive(Default)]
pub enum Stdin {
    #[default]
    Empty,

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
pub enum ExecEnd {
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
