//! The one error type that reaches people: a cause, a next step and an exit code.
//!
//! Start at [`Problem`]. [`ResultExt`] makes one from a library's error, and a hint names an option with
//! [`UserOption`].

mod option;

use std::fmt;

pub use self::option::UserOption;

pub type Result<T, E = Problem> = std::result::Result<T, E>;

/// Whose fault a problem is, which decides the exit code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProblemKind {
    /// A node or the server failed, or a run matched nothing.
    Failed,
    /// Bad usage, settings or input.
    Usage,
    /// Read-only, against policy or not confirmed.
    Refused,
    Interrupted,
    /// Whoever read our output has gone, as `head` does. Nothing is wrong, so nothing is printed.
    OutputClosed,
}

impl ProblemKind {
    pub fn exit_code(self) -> u8 {
        match self {
            Self::OutputClosed => 0,
            Self::Failed => 1,
            Self::Usage => 2,
            Self::Refused => 3,
            Self::Interrupted => 130,
        }
    }
}

/// Both texts may quote outside data, so whoever shows them sanitises them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub kind: ProblemKind,
    pub cause: String,
    pub next_step: Option<String>,
}

impl Problem {
    pub fn new(kind: ProblemKind, cause: impl fmt::Display) -> Self {
        Self { kind, cause: cause.to_string(), next_step: None }
    }

    pub fn failed(cause: impl fmt::Display) -> Self {
        Self::new(ProblemKind::Failed, cause)
    }

    pub fn usage(cause: impl fmt::Display) -> Self {
        Self::new(ProblemKind::Usage, cause)
    }

    pub fn refused(cause: impl fmt::Display) -> Self {
        Self::new(ProblemKind::Refused, cause)
    }

    /// Says what to do about it, as a sentence.
    #[must_use]
    pub fn next(mut self, step: impl fmt::Display) -> Self {
        self.next_step = Some(step.to_string());
        self
    }

    /// Puts the place or activity in front of the cause.
    #[must_use]
    pub fn within(mut self, place: impl fmt::Display) -> Self {
        self.cause = format!("{place}: {}", self.cause);
        self
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.cause)?;
        match &self.next_step {
            Some(step) => write!(f, "\n{step}"),
            None => Ok(()),
        }
    }
}

impl std::error::Error for Problem {}

/// Turns a library's error into a [`Problem`] that says what was being done.
pub trait ResultExt<T> {
    fn or_failed(self, doing: impl fmt::Display) -> Result<T>;
    fn or_usage(self, doing: impl fmt::Display) -> Result<T>;
}

impl<T, E: fmt::Display> ResultExt<T> for Result<T, E> {
    fn or_failed(self, doing: impl fmt::Display) -> Result<T> {
        self.map_err(|error| Problem::failed(error).within(doing))
    }

    fn or_usage(self, doing: impl fmt::Display) -> Result<T> {
        self.map_err(|error| Problem::usage(error).within(doing))
    }
}
