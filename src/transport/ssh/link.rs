//! One connection that is logged in, by either client.

use std::sync::Arc;
use std::time::Duration;

use futures::future::BoxFuture;
use russh::ChannelOpenFailure;
use tokio::time::timeout;

use super::built_in::BuiltInLink;
use super::master::Master;
use super::session;
use super::wire::Duplex;
use crate::transport::remote::channel::Channel;

/// Dropping it closes the connection.
pub enum Link {
    BuiltIn(Arc<BuiltInLink>),
    OpenSsh(Arc<Master>),
}

/// Why the far end opened no channel.
#[derive(Clone, Copy)]
pub enum NoChannel {
    Prohibited,
    Failed,
    LinkLost,
}

impl Link {
    pub fn is_open(&self) -> bool {
        match self {
            Self::BuiltIn(link) => link.is_open(),
            Self::OpenSsh(master) => master.is_open(),
        }
    }

    /// How many of our open files it takes.
    pub fn descriptors(&self) -> usize {
        match self {
            Self::BuiltIn(link) => link.descriptors(),
            Self::OpenSsh(_) => Master::DESCRIPTORS,
        }
    }

    /// `None` if the link is dead, or has no room for another session.
    pub async fn open_session(&self, time_limit: Duration) -> Option<Channel> {
        let opening = match self {
            Self::BuiltIn(link) => session::open(link.clone()),
            Self::OpenSsh(master) => Box::pin(master.open_session()),
        };
        timeout(time_limit, opening).await.ok()?
    }

    /// A TCP connection from the far end. The name goes unresolved, as only that host may know it.
    pub fn connect_onward<'a>(&'a self, host: &'a str, port: u16) -> BoxFuture<'a, Result<Box<dyn Duplex>, NoChannel>> {
        let link = match self {
            Self::BuiltIn(link) => link,
            Self::OpenSsh(master) => return Box::pin(master.connect_onward(host, port)),
        };
        Box::pin(async move {
            match link.handle.channel_open_direct_tcpip(host, port.into(), "127.0.0.1", 0).await {
                Ok(channel) => Ok(Box::new(channel.into_stream()) as Box<dyn Duplex>),
                Err(russh::Error::ChannelOpenFailure(ChannelOpenFailure::AdministrativelyProhibited)) => {
                    Err(NoChannel::Prohibited)
                }
                Err(russh::Error::ChannelOpenFailure(_)) => Err(NoChannel::Failed),
                Err(_) => Err(NoChannel::LinkLost),
            }
        })
    }
}
