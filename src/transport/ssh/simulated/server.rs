//! The loopback server. A client logs in under the name of the node that it wants.

use std::io;
use std::sync::Arc;

use futures::future::BoxFuture;
use russh::keys::ssh_key::private::Ed25519Keypair;
use russh::keys::{PrivateKey, PublicKey};
use russh::server::{self, Auth, ChannelOpenHandle, Msg, Session};
use russh::{Channel, ChannelId, ChannelMsg, ChannelWriteHalf};
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;

use super::Simulation;
use crate::transport::Stream;
use crate::transport::random_word;
use crate::transport::ssh::opaque::{Opaque, opaque};
use crate::transport::ssh::random;

pub const ADDRESS: &str = "127.0.0.1";

pub struct Server {
    pub port: u16,
    pub key: Opaque<PublicKey>,
    /// Keeps out the machine's other users.
    pub password: String,
    pub simulation: Arc<dyn Simulation>,
    _accepting: AbortOnDropHandle<()>,
}

impl Server {
    pub async fn start(simulation: Arc<dyn Simulation>) -> io::Result<Self> {
        let listener = TcpListener::bind((ADDRESS, 0)).await?;
        let port = listener.local_addr()?.port();
        let password = random_word();
        let private = PrivateKey::from(Ed25519Keypair::from_seed(&random()));
        let key = opaque(private.public_key().clone());
        let config = Arc::new(server::Config { keys: vec![private], ..server::Config::default() });
        let visit = Visit { host: String::new(), password: password.clone(), simulation: simulation.clone() };
        let accepting = tokio::spawn(async move {
            while let Ok((socket, _)) = listener.accept().await {
                let _ = socket.set_nodelay(true);
                let starting = server::run_stream(config.clone(), socket, visit.clone());
                tokio::spawn(async { starting.await?.await });
            }
        });
        Ok(Self { port, key, password, simulation, _accepting: AbortOnDropHandle::new(accepting) })
    }
}

#[derive(Clone)]
struct Visit {
    host: String,
    password: String,
    simulation: Arc<dyn Simulation>,
}

impl server::Handler for Visit {
    type Error = russh::Error;

    async fn auth_password(&mut self, user: &str, password: &str) -> Result<Auth, Self::Error> {
        self.host = user.into();
        Ok(if password == self.password { Auth::Accept } else { Auth::reject() })
    }

    async fn channel_open_session(
        &mut self,
        channel: Channel<Msg>,
        reply: ChannelOpenHandle,
        _: &mut Session,
    ) -> Result<(), Self::Error> {
        reply.accept().await;
        tokio::spawn(self.clone().serve(channel));
        Ok(())
    }

    async fn exec_request(&mut self, channel: ChannelId, _: &[u8], session: &mut Session) -> Result<(), Self::Error> {
        session.channel_success(channel)
    }
}

impl Visit {
    async fn serve(self, channel: Channel<Msg>) -> Option<()> {
        const ENDED_BY_TERM: u8 = 143;
        let (mut events, output) = channel.split();
        let ChannelMsg::Exec { command, .. } = events.wait().await? else { return None };
        let screen = SimulatedOutput(opaque(output));
        let signalled = async { while !matches!(events.wait().await, Some(ChannelMsg::Signal { .. }) | None) {} };
        let status = tokio::select! {
            status = self.simulation.run(&self.host, serde_json::from_slice(&command).ok()?, &screen) => status,
            () = signalled => ENDED_BY_TERM,
        };
        drop(events);
        screen.0.exit_status(status.into()).await.ok()?;
        screen.0.close().await.ok()
    }
}

/// Where a simulated command prints.
pub struct SimulatedOutput(Opaque<ChannelWriteHalf<Msg>>);

impl SimulatedOutput {
    /// If the client has gone, the command is about to be dropped, so errors need no handling.
    pub fn print(&self, stream: Stream, text: String) -> BoxFuture<'_, ()> {
        Box::pin(async move {
            let _ = match stream {
                Stream::Stdout => self.0.data_bytes(text).await,
                Stream::Stderr => self.0.extended_data_bytes(1, text).await,
            };
        })
    }
}
