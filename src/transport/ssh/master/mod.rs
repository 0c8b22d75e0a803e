//! Connections that the system's OpenSSH makes: one `ssh -M` for each host, with every channel opened through it.
//!
//! Start at [`Master::log_in`]. `process.rs` starts `ssh`, `prompts.rs` answers its questions, which reach us through
//! [`helper`], and `complaint.rs` reads why it gave up. `mux.rs` opens channels on its control socket.

mod channel;
mod complaint;
pub mod helper;
mod mux;
mod process;
mod prompts;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep, sleep_until};

use self::mux::{Mux, Owner};
pub use self::process::private_folder;
use self::process::{Purpose, SshProcess};
use self::prompts::Prompts;
use super::dialer::{NoLink, SshDialer};
use super::link::NoChannel;
use super::login::HUMAN_TIME_LIMIT;
use super::route::Route;
use super::wire::Duplex;
use crate::transport::Login;
use crate::transport::remote::channel::Channel;

/// `ssh` makes its control socket once it has logged in, and gives no other sign.
const SOCKET_POLL: Duration = Duration::from_millis(10);

/// Dropping it ends the connection, unless that is the operator's own.
pub struct Master {
    mux: Mux,
    forwards_agent: bool,
    _process: Option<SshProcess>,
}

impl Master {
    /// The control socket, `ssh` and its stderr, and the stream from a jump host.
    pub const DESCRIPTORS: usize = 4;

    pub async fn log_in(dialer: &SshDialer, route: &Route, login: &Login) -> Result<Arc<Self>, NoLink> {
        Self::start(dialer, route, login, Purpose::LogIn).await
    }

    /// Goes only as far as the host's key.
    pub async fn greet(dialer: &SshDialer, route: &Route) -> Result<(), NoLink> {
        Self::start(dialer, route, &Login::default(), Purpose::Greet).await.map(drop)
    }

    /// A master that is open already. `None` if the socket is left from one that has ended.
    pub async fn join(socket: &Path, route: &Route) -> Option<Arc<Self>> {
        let mux = tokio::time::timeout(route.timing.connect, Mux::connect(socket, Owner::Operator)).await.ok()?.ok()?;
        Some(Arc::new(Self { mux, forwards_agent: route.openssh.forwards_agent, _process: None }))
    }

    async fn start(dialer: &SshDialer, route: &Route, login: &Login, purpose: Purpose) -> Result<Arc<Self>, NoLink> {
        let (mut process, mut folder) = SshProcess::start(dialer, route, login, purpose).await?;
        let mut prompts = Prompts::new(dialer, route, login);
        let answers_before = dialer.questions.answers_so_far();
        let mut deadline = Instant::now() + HUMAN_TIME_LIMIT;
        while !folder.control_socket().exists() {
            tokio::select! {
                // What `ssh` said before it called the helper decides how far a prompt is believed.
                biased;
                is_running = process.listen() => if !is_running {
                    let was_asked = dialer.questions.answers_so_far() > answers_before;
                    return Err(prompts.failed(complaint::explain(route, &process.said(), was_asked)));
                },
                call = folder.next_call() => {
                    let call = call.map_err(|error| route.cannot_connect(format!("cannot answer ssh: {error}")))?;
                    process.catch_up();
                    if let Some(failure) = complaint::bad_certificate(route, &process.said()) {
                        drop(process);
                        return Err(failure.into());
                    }
                    if let Err((no_link, unanswered)) = folder.serve(call, &mut prompts, process.may_relay_server()).await {
                        drop(process);
                        drop(unanswered);
                        return Err(no_link);
                    }
                    deadline = Instant::now() + HUMAN_TIME_LIMIT;
                }
                () = sleep_until(deadline) => return Err(route.cannot_connect("the login did not finish").into()),
                () = sleep(SOCKET_POLL) => {}
            }
        }
        prompts.succeeded();
        process.stop_listening();
        let mux = (Mux::connect(&folder.control_socket(), Owner::Pupdeck).await).map_err(|error| {
            route
                .cannot_connect(format!("cannot use ssh's control socket: {error}"))
                .cure("It takes OpenSSH 7.4 or later.")
        })?;
        Ok(Arc::new(Self { mux, forwards_agent: route.openssh.forwards_agent, _process: Some(process) }))
    }

    pub fn is_open(&self) -> bool {
        self.mux.is_open()
    }

    pub async fn open_session(self: &Arc<Self>) -> Option<Channel> {
        channel::session(self).await.ok()
    }

    pub async fn connect_onward(self: &Arc<Self>, host: &str, port: u16) -> Result<Box<dyn Duplex>, NoChannel> {
        channel::tcp(self, host, port).await
    }
}
