//! Connects to the nodes of one run, by the client that each needs.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use futures::StreamExt;
use futures::future::BoxFuture;
use tokio::sync::OnceCell;
use tracing::Instrument;

use super::jumps::Jumps;
use super::link::Link;
use super::login::Keyring;
use super::master::Master;
use super::opaque::{Opaque, opaque};
use super::pool::Pool;
use super::route::{Client, Route};
use super::router::Router;
use super::trust::{self, HostKeyVerifier, UnknownKey};
use super::{Ssh, locked};
use crate::transport::questions::Questions;
use crate::transport::remote::channel::Channel;
use crate::transport::remote::{Channels, NodeConnection};
use crate::transport::{Connection, Dialer, Failure, HostKeyCheck, Login, Prompter, Target, Transport, local};

const MOST_KEYS_FETCHED_AT_ONCE: usize = 32;
const FIRST_BACK_OFF: Duration = Duration::from_millis(200);
const LONGEST_BACK_OFF: Duration = Duration::from_secs(3);

pub struct SshDialer {
    pub router: Router,
    pub pool: Arc<Pool>,
    pub questions: Arc<Questions>,
    pub keyring: Opaque<Keyring>,
    pub trust: Opaque<HostKeyVerifier>,
    pub jumps: Jumps,
    pub helper: PathBuf,
    targets: Vec<Target>,
    most_concurrent: usize,
    asked_about_all_keys: OnceCell<()>,
    /// Why one login needed OpenSSH. The others would too, so they spare their servers a failed try.
    login_needs_openssh: OnceLock<String>,
}

/// Why one try gave no link.
pub enum NoLink {
    Failed(Failure),
    /// The server hung up before the login, as it does past its `MaxStartups`.
    Dropped(Failure),
    /// The server's `LoginGraceTime` ran out while the operator was typing.
    TooSlow(Failure),
    /// The server would not wait for as long as a person may think, so the question comes between two tries.
    UnknownKey(UnknownKey),
    /// The built-in client has no algorithm in common with this server.
    ServerNeedsOpenSsh(String),
    LoginNeedsOpenSsh(String),
}

impl From<Failure> for NoLink {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

#[async_trait]
impl Dialer for Arc<SshDialer> {
    async fn connect(&self, target: &Target) -> Result<Arc<dyn Connection>, Failure> {
        if target.is_local() {
            return Ok(Arc::new(local::connect(self.router.permit(), target, self.questions.clone())));
        }
        let route = self.router.route(target).await?;
        let link = match self.pool.take(&route) {
            Some(link) => link,
            None => self.dial(&route, &target.login).await?,
        };
        Ok(Arc::new(NodeConnection {
            address: route.to_string(),
            user: route.user.clone(),
            login: target.login.clone(),
            time_limit: route.timing.connect,
            questions: self.questions.clone(),
            channels: Box::new(NodeLink {
                dialer: self.clone(),
                route,
                login: target.login.clone(),
                link: link.into(),
            }),
        }))
    }
}

impl SshDialer {
    pub fn new(ssh: &Ssh, router: Router, targets: Vec<Target>, prompter: Arc<dyn Prompter>) -> Arc<Self> {
        Arc::new(Self {
            router,
            pool: ssh.pool.clone(),
            questions: Arc::new(Questions::new(prompter)),
            keyring: opaque(Keyring::default()),
            trust: opaque(HostKeyVerifier::default()),
            jumps: Jumps::default(),
            helper: ssh.helper.clone(),
            targets,
            most_concurrent: ssh.most_concurrent(),
            asked_about_all_keys: OnceCell::new(),
            login_needs_openssh: OnceLock::new(),
        })
    }

    /// A new connection, logged in. `login` supplies the secrets, which a route does not hold.
    pub fn dial<'a>(&'a self, route: &'a Arc<Route>, login: &'a Login) -> BoxFuture<'a, Result<Arc<Link>, Failure>> {
        let logged = async move {
            let started = Instant::now();
            let link = self.log_in(route, login).await;
            let ms = started.elapsed().as_millis();
            match &link {
                Ok(_) => tracing::info!(ms, "logged in"),
                Err(failure) => tracing::warn!(ms, issue = %failure.issue, why = failure.reason, "not logged in"),
            }
            link.map(Arc::new)
        };
        Box::pin(logged.instrument(route.span()))
    }

    async fn log_in(&self, route: &Arc<Route>, login: &Login) -> Result<Link, Failure> {
        if let Some(master) = self.open_master(route).await {
            return Ok(Link::OpenSsh(master));
        }
        let mut by_openssh = self.starts_with_openssh(route);
        let mut may_start_again = true;
        let mut back_off = BackOff::new(route.timing.connect);
        loop {
            let was_asked_about = self.trust.was_asked_about(&route.host_keys);
            let tried = match by_openssh {
                true => Master::log_in(self, route, login).await.map(Link::OpenSsh),
                false => self.log_in_built_in(route, login).await.map(Link::BuiltIn),
            };
            match tried {
                Ok(link) => return Ok(link),
                Err(NoLink::Dropped(_)) if back_off.wait().await => {
                    tracing::info!(why = "the server hung up before the login", "dialling again");
                }
                Err(NoLink::TooSlow(_)) if std::mem::take(&mut may_start_again) => {
                    tracing::info!(why = "the server did not wait for the answer to a question", "dialling again");
                }
                Err(NoLink::Failed(failure) | NoLink::Dropped(failure) | NoLink::TooSlow(failure)) => {
                    return Err(failure);
                }
                Err(NoLink::UnknownKey(key)) => {
                    if was_asked_about || !route.host_keys.may_ask || !self.questions.can_be_answered() {
                        return Err(trust::unknown(&key));
                    }
                    if !route.is_jump {
                        self.asked_about_all_keys.get_or_init(|| self.ask_about_all_keys()).await;
                    }
                    self.trust.ask(&self.questions, vec![(route.clone(), key)]).await;
                }
                Err(NoLink::ServerNeedsOpenSsh(why)) => {
                    self.tell_of_openssh(&why).await;
                    by_openssh = true;
                }
                Err(NoLink::LoginNeedsOpenSsh(why)) => {
                    self.tell_of_openssh(self.login_needs_openssh.get_or_init(|| why)).await;
                    by_openssh = true;
                }
            }
        }
    }

    fn starts_with_openssh(&self, route: &Route) -> bool {
        match route.client {
            Client::BuiltIn => false,
            Client::BuiltInFirst => self.login_needs_openssh.get().is_some(),
            Client::OpenSsh { .. } => true,
        }
    }

    /// The operator's own `ControlMaster` connection, which may have taken a second factor to make.
    async fn open_master(&self, route: &Route) -> Option<Arc<Master>> {
        let master = Master::join(&self.router.control_socket(route).await?, route).await?;
        self.tell_of_openssh("a ControlMaster connection is open").await;
        Some(master)
    }

    async fn tell_of_openssh(&self, why: &str) {
        tracing::info!(why, "using OpenSSH");
        self.questions.tell(&format!("connecting through OpenSSH, as {why}")).await;
    }

    /// Fetches the keys of the nodes still to come as well, so that one prompt covers every batch.
    async fn ask_about_all_keys(&self) {
        let remote = self.targets.iter().filter(|target| !target.is_local());
        let fetches: Vec<_> = remote.map(|target| self.unknown_key(target)).collect();
        let keys = futures::stream::iter(fetches).buffered(self.most_concurrent.min(MOST_KEYS_FETCHED_AT_ONCE));
        let keys: Vec<_> = keys.collect().await;
        self.trust.ask(&self.questions, keys.into_iter().flatten().collect()).await;
    }

    async fn unknown_key(&self, target: &Target) -> Option<(Arc<Route>, UnknownKey)> {
        let route = self.router.route(target).await.ok()?;
        let host = &route.host_keys;
        if host.check != HostKeyCheck::On || !host.may_ask || self.trust.records(host).ok()?.has_host_key() {
            return None;
        }
        let greeted = match self.starts_with_openssh(&route) {
            true => Master::greet(self, &route).instrument(route.span()).await,
            false => self.trusted_link(&route).instrument(route.span()).await.map(drop),
        };
        let Err(NoLink::UnknownKey(key)) = greeted else { return None };
        Some((route, key))
    }
}

/// Pauses that grow, and differ from node to node, so that those that were dropped together do not return together.
struct BackOff {
    longest_next: Duration,
    time_left: Duration,
}

impl BackOff {
    fn new(time_limit: Duration) -> Self {
        Self { longest_next: FIRST_BACK_OFF, time_left: time_limit }
    }

    /// False, at once, when the time is used up.
    async fn wait(&mut self) -> bool {
        let pause = self.longest_next.mul_f32(0.5 + fastrand::f32() / 2.0);
        let Some(time_left) = self.time_left.checked_sub(pause) else { return false };
        *self = Self { longest_next: LONGEST_BACK_OFF.min(self.longest_next * 2), time_left };
        tokio::time::sleep(pause).await;
        true
    }
}

/// Dropping it puts its link in the pool.
struct NodeLink {
    dialer: Arc<SshDialer>,
    route: Arc<Route>,
    login: Login,
    link: Mutex<Arc<Link>>,
}

#[async_trait]
impl Channels for NodeLink {
    /// Redials a link that has died, or whose sessions are all taken by earlier commands' background children.
    async fn open(&self) -> Result<Channel, Failure> {
        let time_limit = self.route.timing.connect;
        let link = locked(&self.link).clone();
        if let Some(channel) = link.open_session(time_limit).await {
            return Ok(channel);
        }
        self.route.span().in_scope(|| tracing::info!(why = "the connection opened no session", "dialling again"));
        let link = self.dialer.dial(&self.route, &self.login).await?;
        *locked(&self.link) = link.clone();
        link.open_session(time_limit).await.ok_or_else(|| {
            (self.route.cannot_connect("it took the login but opened no session"))
                .cure("See MaxSessions in its sshd_config, and check that it is not overloaded.")
        })
    }
}

impl Drop for NodeLink {
    fn drop(&mut self) {
        self.dialer.pool.put(self.route.clone(), locked(&self.link).clone());
    }
}
