//! A way to a port on the far side of an SSH host, through a socket that only this user can open.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use tempfile::TempDir;
use tokio::net::UnixListener;
use tokio_util::task::AbortOnDropHandle;

use super::dialer::SshDialer;
use super::jumps::Onward;
use super::master::private_folder;
use super::route::Route;
use super::wire::relay;
use super::{Ssh, locked};
use crate::policy::TunnelPermit;
use crate::problem::{Result, ResultExt};
use crate::transport::Prompter;

/// It can open no session, so it runs nothing on the host.
pub struct Tunnel {
    ssh: Ssh,
    permit: TunnelPermit,
    /// `[user@]host[:port]`, with commas between hops.
    hops: String,
    folder: TempDir,
    sockets: Mutex<HashMap<(String, u16), PathBuf>>,
    /// By socket. Locked while the host is logged in to.
    relays: tokio::sync::Mutex<HashMap<PathBuf, Relay>>,
}

struct Relay {
    carrier: Arc<super::link::Link>,
    _task: AbortOnDropHandle<()>,
}

impl Tunnel {
    /// Nothing is dialled yet.
    pub fn new(ssh: Ssh, permit: TunnelPermit, hops: &str) -> Result<Self> {
        let folder = private_folder().or_failed("cannot make a temporary folder")?;
        Ok(Self { ssh, permit, hops: hops.into(), folder, sockets: Mutex::default(), relays: Default::default() })
    }

    /// Where `host` and `port`, as the far side knows them, answer once they are [opened](Self::open).
    pub fn socket(&self, host: &str, port: u16) -> PathBuf {
        let mut sockets = locked(&self.sockets);
        let next = self.folder.path().join(sockets.len().to_string());
        sockets.entry((host.into(), port)).or_insert(next).clone()
    }

    /// Logs in, unless the last login still holds.
    pub async fn open(&self, host: &str, port: u16, prompter: Arc<dyn Prompter>) -> Result<()> {
        let socket = self.socket(host, port);
        let mut relays = self.relays.lock().await;
        if relays.get(&socket).is_some_and(|relay| relay.carrier.is_open()) {
            return Ok(());
        }
        relays.remove(&socket);
        let dialer = self.ssh.dialer(self.permit.for_the_login(), &[], prompter);
        let route = dialer.router.route_of_jump(&self.hops).await?;
        // Tried here, where a refusal can be explained. The relay could only hang up.
        let Onward { link, .. } = dialer.connect_onward(&route, host, port, route.timing.connect).await?;
        let _ = std::fs::remove_file(&socket);
        let listener = UnixListener::bind(&socket).or_failed("cannot make a socket for the tunnel")?;
        let task = tokio::spawn(serve(listener, dialer, route, (host.into(), port)));
        relays.insert(socket, Relay { carrier: link, _task: AbortOnDropHandle::new(task) });
        Ok(())
    }
}

async fn serve(listener: UnixListener, dialer: Arc<SshDialer>, route: Arc<Route>, far_end: (String, u16)) {
    while let Ok((near, _)) = listener.accept().await {
        let dialer = dialer.clone();
        let route = route.clone();
        let (host, port) = far_end.clone();
        tokio::spawn(async move {
            match dialer.connect_onward(&route, &host, port, route.timing.connect).await {
                Ok(onward) => relay(near, onward.stream).await,
                Err(failure) => tracing::warn!(why = failure.reason, "the tunnel gave no connection"),
            }
        });
    }
}
