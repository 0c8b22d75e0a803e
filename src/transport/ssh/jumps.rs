//! Connections that go on from a jump host.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use futures::future::BoxFuture;
use tokio::time::timeout;

use super::dialer::SshDialer;
use super::link::{Link, NoChannel};
use super::locked;
use super::route::{Route, timed_out};
use super::wire::Duplex;
use crate::transport::{Failure, FailureKind, Login};

/// For this long after a jump host could not be reached, its nodes fail without another try.
const JUMP_HOST_REST: Duration = Duration::from_secs(3);

#[derive(Default)]
pub struct Jumps(Mutex<HashMap<Arc<Route>, JumpSlot>>);

/// Locked while its host is dialled, so that the nodes behind it wait for that one login.
type JumpSlot = Arc<tokio::sync::Mutex<Option<Jump>>>;

enum Jump {
    Up(Arc<Link>),
    Down { failure: Failure, since: Instant },
}

/// A byte stream, and the link that must live as long.
pub struct Onward {
    pub stream: Box<dyn Duplex>,
    pub link: Arc<Link>,
}

impl SshDialer {
    pub async fn connect_onward(
        &self,
        jump: &Arc<Route>,
        host: &str,
        port: u16,
        time_limit: Duration,
    ) -> Result<Onward, Failure> {
        let address = format!("{host} port {port}");
        let failed = |why: String| Failure::cannot_connect(&address, why);
        let name = &jump.host;
        let mut may_redial = true;
        loop {
            let link = self.jump_link(jump).await?;
            return Err(match timeout(time_limit, link.connect_onward(host, port)).await {
                Ok(Ok(stream)) => return Ok(Onward { stream, link: link.clone() }),
                Ok(Err(NoChannel::LinkLost)) if std::mem::take(&mut may_redial) => continue,
                Ok(Err(NoChannel::LinkLost)) => failed(format!("the connection to the jump host {name} was lost")),
                Ok(Err(NoChannel::Prohibited)) => failed(format!("the jump host {name} does not allow it"))
                    .cure("See AllowTcpForwarding and PermitOpen in its sshd_config."),
                Ok(Err(NoChannel::Failed)) => failed(format!("the jump host {name} cannot reach it"))
                    .cure("Check that its name resolves there, and that it is up and listens on that port."),
                Err(_) => timed_out(&address, &format!("no answer through the jump host {name}"), time_limit),
            });
        }
    }

    /// One login serves every node. So does one refusal: a bastion blocks an address that keeps failing.
    fn jump_link<'a>(&'a self, route: &'a Arc<Route>) -> BoxFuture<'a, Result<Arc<Link>, Failure>> {
        Box::pin(async move {
            let slot = locked(&self.jumps.0).entry(route.clone()).or_default().clone();
            let mut slot = slot.lock().await;
            match &*slot {
                Some(Jump::Up(link)) if link.is_open() => return Ok(link.clone()),
                Some(Jump::Down { failure, since })
                    if failure.issue != FailureKind::ConnectError || since.elapsed() < JUMP_HOST_REST =>
                {
                    return Err(failure.clone());
                }
                _ => {}
            }
            let link = match self.pool.take(route) {
                Some(link) => Ok(link),
                None => (self.dial(route, &Login::default()).await)
                    .inspect(|link| self.pool.put(route.clone(), link.clone()))
                    .map_err(|failure| Failure { reason: format!("jump host: {}", failure.reason), ..failure }),
            };
            *slot = Some(link.clone().map_or_else(|failure| Jump::Down { failure, since: Instant::now() }, Jump::Up));
            link
        })
    }
}
