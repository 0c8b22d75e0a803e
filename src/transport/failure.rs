//! What kept a command from starting, in our words and in Bolt's codes.

use std::fmt;

use crate::problem::Problem;

/// Why a node could not be reached, or a command could not start.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    pub issue: FailureKind,
    /// May quote the node, so whoever shows it sanitises it.
    pub reason: String,
    /// What to do about it, as a sentence.
    pub cure: Option<String>,
}

impl Failure {
    pub fn new(issue: FailureKind, reason: impl fmt::Display) -> Self {
        Self { issue, reason: reason.to_string(), cure: None }
    }

    pub(super) fn cannot_connect(address: impl fmt::Display, why: impl fmt::Display) -> Self {
        Self::new(FailureKind::ConnectError, format!("cannot connect to {address}: {why}"))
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
pub enum FailureKind {
    ConnectError,
    AuthError,
    HostKeyError,
    NoPassword,
    BadPassword,
    SudoDenied,
    /// The node has no POSIX sh, or the command cannot be sent to it.
    CommandError,
}

impl FailureKind {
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
