//! Runs commands on a node that is logged in to, whichever client did that.
//!
//! Start at [`NodeConnection`]. A command goes by `wrapped.rs` or `plain.rs`; `shell.rs` and `sudo.rs` get it a shell
//! as the right user, and `stop.rs` ends it.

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

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use tokio::sync::watch;

use self::channel::Channel;
use super::questions::Questions;
use crate::transport::{Connection, Exec, ExecEnd, Failure, FailureKind, Login, RunAs, Sink, Stop};

/// Opens sessions on one node.
#[async_trait]
pub trait Channels: Send + Sync {
    async fn open(&self) -> Result<Channel, Failure>;
}

pub struct NodeConnection {
    pub channels: Box<dyn Channels>,
    /// The node, for messages.
    pub address: String,
    /// Who logged in.
    pub user: String,
    pub login: Login,
    /// For each step that waits on the network alone.
    pub time_limit: Duration,
    pub questions: Arc<Questions>,
}

impl NodeConnection {
    /// The user to become, unless that is who logged in.
    fn other_user<'a>(&'a self, run_as: &'a RunAs) -> Option<&'a str> {
        run_as.user(&self.login).filter(|user| *user != self.user)
    }

    fn wants_terminal(&self) -> bool {
        self.login.tty == Some(true)
    }
}

#[async_trait]
impl Connection for NodeConnection {
    async fn exec(&self, exec: Exec, output: Sink<'_>, stop: watch::Receiver<Stop>) -> ExecEnd {
        if let Err(failure) = check::check(&exec, &self.login, Some(&self.user)) {
            return ExecEnd::NotStarted(failure);
        }
        let end = match self.login.plain {
            Some(true) => plain::run(self, exec, output, stop).await,
            _ => wrapped::run(self, exec, output, stop).await,
        };
        end.unwrap_or_else(ExecEnd::NotStarted)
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
