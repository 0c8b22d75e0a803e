//! Real SSH to a server inside this process, whose nodes are simulated.
//!
//! It shares the client's connection and channel code, but none of its routing: no configuration, key, agent or
//! known_hosts file is read, and no address but the server's own is dialled.
//!
//! Start at [`Simulated`]. The demo supplies the [`Simulation`].

mod server;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures::future::BoxFuture;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;

pub use self::server::SimulatedOutput;
use self::server::{ADDRESS, Server};
use super::built_in::{BuiltInLink, UnverifiedConnection};
use super::known_hosts::KnownKeys;
use super::pool::Descriptors;
use super::route::{AddressFamily, Timing};
use super::session;
use super::wire::Wire;
use crate::policy::Permit;
use crate::problem::{Problem, Result, ResultExt};
use crate::transport::remote::channel::TerminalMode;
use crate::transport::remote::plain;
use crate::transport::{
    Connection, Dialer, Endpoint, Exec, ExecEnd, Failure, FailureKind, HostKeyCheck, Preview, Prompter, Sink, Sourced,
    Stop, Target, Transport,
};

const USER: &str = "demo";
const TIMING: Timing =
    Timing { connect: Duration::from_secs(30), keepalive: Duration::from_secs(15), most_missed_keepalives: 3 };

#[async_trait]
pub trait Simulation: Send + Sync + 'static {
    /// Takes as long as reaching the node would.
    async fn reach(&self, host: &str) -> Result<(), Failure>;

    /// Returns the exit status. It is dropped if the command is stopped.
    async fn run(&self, host: &str, request: SimulatedCommand, screen: &SimulatedOutput) -> u8;
}

/// Sent in place of a shell's command line, as there is no shell to read one.
#[derive(Serialize, Deserialize)]
pub struct SimulatedCommand {
    pub command: String,
    pub env: Vec<(String, String)>,
    pub user: String,
}

#[derive(Clone)]
pub struct Simulated {
    server: Arc<Server>,
    descriptors: Descriptors,
}

impl Simulated {
    /// The server stops when the last clone is dropped.
    pub async fn start(simulation: impl Simulation) -> Result<Self> {
        let server = Server::start(Arc::new(simulation)).await.or_failed("cannot start the simulated nodes")?;
        Ok(Self { server: Arc::new(server), descriptors: Descriptors::claim() })
    }

    fn log_in<'a>(&'a self, host: &'a str) -> BoxFuture<'a, Result<BuiltInLink, String>> {
        Box::pin(async move {
            let wire =
                Wire::tcp(ADDRESS, self.server.port, AddressFamily::V4).await.map_err(|error| error.to_string())?;
            let stranger =
                UnverifiedConnection::greet(wire, &KnownKeys::default(), TIMING, &Default::default(), false).await;
            let stranger = stranger.map_err(|why| why.to_string())?;
            if stranger.key.public_key().key_data() != self.server.key.key_data() {
                return Err("another server answered".into());
            }
            let mut link = stranger.trusted();
            let reply = link.handle.authenticate_password(host, &self.server.password).await;
            if reply.is_ok_and(|reply| reply.success()) { Ok(link) } else { Err("the login was refused".into()) }
        })
    }
}

#[async_trait]
impl Transport for Simulated {
    async fn leads_nowhere(&self, _: &Permit, target: &Target) -> bool {
        !target.host.contains('.')
    }

    async fn preview(&self, _: &Permit, targets: &[Target]) -> Vec<Result<Preview, Failure>> {
        let preview = |target: &Target| Preview {
            endpoint: Endpoint(format!("{}@{}", login_user(target), target.host.to_lowercase())),
            user: login_user(target).into(),
            host_key_check: Some(Sourced::new(HostKeyCheck::On, "the demo")),
            by_openssh: None,
            via: vec!["the demo's simulator".into()],
            warnings: Vec::new(),
        };
        targets.iter().map(preview).map(Ok).collect()
    }

    fn begin(&self, _: &Permit, _: &[Target], _: Arc<dyn Prompter>) -> Arc<dyn Dialer> {
        Arc::new(self.clone())
    }

    fn most_concurrent(&self) -> usize {
        self.descriptors.most_running_nodes()
    }

    async fn shell_command(&self, _: &Permit, target: &Target) -> Result<Vec<String>> {
        Err(Problem::refused(format!("{} is simulated, so it has no shell", target.name))
            .next("Run the command `help` on it to see what it can do."))
    }
}

#[async_trait]
impl Dialer for Simulated {
    async fn connect(&self, target: &Target) -> Result<Arc<dyn Connection>, Failure> {
        self.server.simulation.reach(&target.host).await?;
        let link = self.log_in(&target.host).await.map_err(cannot_connect)?;
        Ok(Arc::new(Node { link: Arc::new(link), target: target.clone() }))
    }
}

struct Node {
    link: Arc<BuiltInLink>,
    target: Target,
}

#[async_trait]
impl Connection for Node {
    async fn exec(&self, exec: Exec, output: Sink<'_>, stop: watch::Receiver<Stop>) -> ExecEnd {
        let user = exec.run_as.user(&self.target.login).unwrap_or(login_user(&self.target)).to_owned();
        let request = serde_json::json!(SimulatedCommand { command: exec.command, env: exec.env, user });
        let Some(channel) = session::open(self.link.clone()).await else {
            return ExecEnd::NotStarted(cannot_connect("it opened no session".into()));
        };
        channel.input.start(&request.to_string(), TerminalMode::None).await;
        match plain::follow(channel, exec.stdin, TerminalMode::None, output, stop).await {
            // A simulated command has no children to leave behind.
            ExecEnd::Stopped { .. } => ExecEnd::Stopped { confirmed: true },
            end => end,
        }
    }
}

fn login_user(target: &Target) -> &str {
    target.login.user.as_deref().unwrap_or(USER)
}

fn cannot_connect(why: String) -> Failure {
    Failure::new(FailureKind::ConnectError, format!("cannot connect to the simulator: {why}"))
}
