//! What a run needs from whatever reaches its nodes.
//!
//! Start at [`Transport`]: it gives a [`Dialer`] for one run, which opens a [`Connection`] to each target. `ssh/`
//! implements it, and hands a target that is this machine to `local.rs`. `remote/` runs commands on either.

mod exec;
mod failure;
mod local;
mod prompter;
mod questions;
mod remote;
pub mod ssh;
mod target;

use std::sync::Arc;

use async_trait::async_trait;
use tokio::sync::watch;

pub use self::exec::{Exec, ExecEnd, RunAs, Sink, Stdin, Stop, Stream, is_variable_name};
pub use self::failure::{Failure, FailureKind};
pub use self::prompter::{Prompter, Unattended, UnknownHostKey};
pub use self::target::{Login, Secret, Sourced, Target};
pub use crate::config::ssh::{HostKeyCheck, SshClient};
use crate::policy::Permit;
use crate::problem::Result;

/// Lives as long as the session, and keeps connections open between runs.
#[async_trait]
pub trait Transport: Send + Sync {
    /// Whether the target's name is known to mean no host at all. Nothing is dialled.
    async fn leads_nowhere(&self, _: &Permit, _: &Target) -> bool {
        false
    }

    /// How each target would be reached, in order, without connecting to any.
    async fn preview(&self, permit: &Permit, targets: &[Target]) -> Vec<Result<Preview, Failure>>;

    /// Starts a run. Through its dialer each secret is asked for once, and unknown host keys come in one prompt.
    fn begin(&self, permit: &Permit, targets: &[Target], prompter: Arc<dyn Prompter>) -> Arc<dyn Dialer>;

    /// The most nodes that the limit on open files lets run at once, leaving each two files for its output.
    fn most_concurrent(&self) -> usize;

    /// The program and arguments that open an interactive shell on the target.
    async fn shell_command(&self, permit: &Permit, target: &Target) -> Result<Vec<String>>;
}

/// What the confirmation says about a login, once OpenSSH's configuration has had its say.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Preview {
    /// Equal for two targets that are the same account on the same machine, reached the same way.
    pub endpoint: Endpoint,
    pub user: String,
    /// `None` on this machine, where there is no host key.
    pub host_key_check: Option<Sourced<HostKeyCheck>>,
    /// Why the system's OpenSSH will make the connection, if that is known before dialling.
    pub by_openssh: Option<String>,
    /// The jump hosts, first hop first.
    pub via: Vec<String>,
    /// Faults that do not stop the login.
    pub warnings: Vec<String>,
}

/// A user, host, port and route, only to be compared.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Endpoint(pub String);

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
    async fn exec(&self, exec: Exec, output: Sink<'_>, stop: watch::Receiver<Stop>) -> ExecEnd;
}

/// Nothing here is left half-changed under a lock, so one that a panic poisoned is still good.
fn locked<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}

fn random<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    aws_lc_rs::rand::fill(&mut bytes).expect("the system has random numbers");
    bytes
}

/// A word that no output contains by chance.
fn random_word() -> String {
    hex::encode(random::<12>())
}

/// Gives a child a session of its own. It then has no terminal to prompt on, and Ctrl-C reaches pupdeck alone.
fn in_own_session(command: &mut tokio::process::Command) -> &mut tokio::process::Command {
    // SAFETY: `setsid` is async-signal-safe, and the closure allocates nothing.
    unsafe { command.pre_exec(|| Ok(nix::unistd::setsid().map(drop)?)) }
}
