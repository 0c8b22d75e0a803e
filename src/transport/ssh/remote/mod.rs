//! Runs commands on a node that is logged in to.
//!
//! Start at [`SshConnection`]. A command goes by `wrapped.rs` or `plain.rs`; `shell.rs` and `sudo.rs` get it a shell as
//! the right user, and `stop.rs` ends it.

pub mod channel;
pub mod check;
mod input;
mod marks;
pub mod plain;
mod scripts;
mod shell;
mod stop;
mod sudo;
mod wrapped;

use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use tokio::sync::watch;

use self::channel::Channel;
use super::dialer::{SshDialer, cannot_connect};
use super::link::SshLink;
use super::locked;
use super::route::Route;
use crate::transport::{Connection, Exec, ExecEnd, Failure, FailureKind, Login, RunAs, Sink, Stop};

/// Dropping it puts its link in the pool.
pub struct SshConnection {
    run: Arc<SshDialer>,
    route: Arc<Route>,
    login: Login,
    link: Mutex<Arc<SshLink>>,
}

impl SshConnection {
    pub fn new(run: Arc<SshDialer>, route: Arc<Route>, login: Login, link: Arc<SshLink>) -> Self {
        Self { run, route, login, link: Mutex::new(link) }
    }

    /// Redials a link that has died, or whose sessions are all taken by earlier commands' background children.
    async fn open_channel(&self) -> Result<Channel, Failure> {
        let time_limit = self.route.timing.connect;
        let link = locked(&self.link).clone();
        if let Some(channel) = Channel::open(link, time_limit).await {
            return Ok(channel);
        }
        self.route.span().in_scope(|| tracing::info!(why = "the connection opened no session", "dialling again"));
        let link = self.run.dial(&self.route, &self.login).await?;
        *locked(&self.link) = link.clone();
        Channel::open(link, time_limit).await.ok_or_else(|| {
            cannot_connect(&self.route, "it took the login but opened no session")
                .cure("See MaxSessions in its sshd_config, and check that it is not overloaded.")
        })
    }

    /// The user to become, unless that is who logged in.
    fn other_user<'a>(&'a self, run_as: &'a RunAs) -> Option<&'a str> {
        run_as.user(&self.login).filter(|user| *user != self.route.user)
    }

    fn wants_terminal(&self) -> bool {
        self.login.tty == Some(true)
    }
}

#[async_trait]
impl Connection for SshConnection {
    async fn exec(&self, exec: Exec, output: Sink<'_>, stop: watch::Receiver<Stop>) -> ExecEnd {
        if let Err(failure) = check::check(&exec, &self.login, Some(&self.route.user)) {
            return ExecEnd::NotStarted(failure);
        }
        let end = match self.login.plain {
            Some(true) => plain::run(self, exec, output, stop).await,
            _ => wrapped::run(self, exec, output, stop).await,
        };
        end.unwrap_or_else(ExecEnd::NotStarted)
    }
}

impl Drop for SshConnection {
    fn drop(&mut self) {
        self.run.pool.put(self.route.clone(), locked(&self.link).clone());
    }
}

/// Waits until `stop` is at least `level`, which is for ever if nobody is left to raise it.
async fn reaches(mut stop: watch::Receiver<Stop>, level: Stop) {
    if stop.wait_for(|stop| *stop >= level).await.is_err() {
        std::future::pending().await
    }
}

fn refused_session() -> Failure {
    Failure::new(FailureKind::CommandError, "the server refused to run a command, or to give it a terminal")
        .cure("See PermitTTY in its sshd_config, and any restrictions on the key in authorized_keys.")
}
