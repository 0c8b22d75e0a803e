//! Connects to the nodes of one run.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use futures::StreamExt;
use futures::future::BoxFuture;
use russh::ChannelOpenFailure;
use russh::keys::ssh_key::public::KeyData;
use tokio::sync::OnceCell;
use tokio::time::timeout;
use tracing::Instrument;

use super::known_hosts::KnownKeys;
use super::link::{SshLink, UnverifiedConnection};
use super::locked;
use super::login::{Keyring, LoginAttempt, LoginOutcome, Questions};
use super::opaque::{Opaque, opaque};
use super::pool::Pool;
use super::remote::SshConnection;
use super::route::{Route, Via};
use super::router::Router;
use super::trust::{self, HostKeyVerifier, KeyTrust};
use super::wire::{Carrier, Tether, Wire};
use crate::problem::UserOption;
use crate::transport::{Connection, Dialer, Failure, FailureKind, HostKeyCheck, Login, Prompter, Target};

/// For this long after a jump host could not be reached, its nodes fail without another try.
const JUMP_HOST_REST: Duration = Duration::from_secs(3);
const MOST_KEYS_FETCHED_AT_ONCE: usize = 32;

pub struct SshDialer {
    router: Router,
    pub pool: Arc<Pool>,
    pub questions: Questions,
    keyring: Opaque<Keyring>,
    trust: Opaque<HostKeyVerifier>,
    targets: Vec<Target>,
    most_concurrent: usize,
    asked_about_all_keys: OnceCell<()>,
    jumps: Mutex<HashMap<Arc<Route>, JumpSlot>>,
}

/// Locked while its host is dialled, so that the nodes behind it wait for that one login.
type JumpSlot = Arc<tokio::sync::Mutex<Option<Jump>>>;

enum Jump {
    Up(Arc<SshLink>),
    Down { failure: Failure, since: Instant },
}

#[async_trait]
impl Dialer for Arc<SshDialer> {
    async fn connect(&self, target: &Target) -> Result<Arc<dyn Connection>, Failure> {
        let route = self.router.route(target).await?;
        let link = match self.pool.take(&route) {
            Some(link) => link,
            None => self.dial(&route, &target.login).await?,
        };
        Ok(Arc::new(SshConnection::new(self.clone(), route, target.login.clone(), link)))
    }
}

impl SshDialer {
    pub fn new(
        router: Router,
        pool: Arc<Pool>,
        targets: Vec<Target>,
        prompter: Arc<dyn Prompter>,
        most_concurrent: usize,
    ) -> Arc<Self> {
        Arc::new(Self {
            router,
            pool,
            questions: Questions::new(prompter),
            keyring: opaque(Keyring::default()),
            trust: opaque(HostKeyVerifier::default()),
            targets,
            most_concurrent,
            asked_about_all_keys: OnceCell::new(),
            jumps: Mutex::default(),
        })
    }

    /// A new connection, logged in. `login` supplies the secrets, which a route does not hold.
    pub fn dial<'a>(&'a self, route: &'a Arc<Route>, login: &'a Login) -> BoxFuture<'a, Result<Arc<SshLink>, Failure>> {
        let logged = async move {
            let started = Instant::now();
            let link = self.log_in(route, login).await;
            let ms = started.elapsed().as_millis();
            match &link {
                Ok(_) => tracing::info!(ms, "logged in"),
                Err(failure) => tracing::warn!(ms, issue = %failure.issue, why = failure.reason, "not logged in"),
            }
            link
        };
        Box::pin(logged.instrument(route.span()))
    }

    async fn log_in(&self, route: &Arc<Route>, login: &Login) -> Result<Arc<SshLink>, Failure> {
        let begin = || LoginAttempt::new(route, login, &self.keyring, &self.questions);
        let mut attempt = begin().await?;
        let mut may_start_again = true;
        loop {
            let mut link = self.trusted_link(route).await?;
            let answers_before = self.questions.answers_so_far();
            let outcome = attempt.log_in(&mut link).await;
            // The server's `LoginGraceTime` may have run out while the user was typing.
            let was_too_slow = link.was_dropped_silently() && self.questions.answers_so_far() > answers_before;
            match outcome {
                Ok(LoginOutcome::LoggedIn) => return Ok(Arc::new(link)),
                _ if was_too_slow && may_start_again => {
                    tracing::info!(why = "the server did not wait for the answer to a question", "dialling again");
                    may_start_again = false;
                    attempt = begin().await?;
                }
                Ok(LoginOutcome::NeedsAnotherConnection) => {
                    tracing::info!(why = "the server allows no more tries on one connection", "dialling again");
                }
                Err(failure) => return Err(failure),
            }
        }
    }

    async fn trusted_link(&self, route: &Arc<Route>) -> Result<SshLink, Failure> {
        let host = &route.host_keys;
        loop {
            let was_asked_about = self.trust.was_asked_about(host);
            let records = self.trust.records(host)?;
            let stranger = self.greet(route, &records).await?;
            let KeyTrust::Unknown(key) = self.trust.judge(host, &records, &stranger.key)? else {
                return Ok(stranger.trusted());
            };
            // The server would not wait for as long as a person may think.
            drop(stranger);
            if was_asked_about || !host.may_ask || !self.questions.can_be_answered() {
                return Err(trust::unknown(host, &key));
            }
            if !route.is_jump {
                self.asked_about_all_keys.get_or_init(|| self.ask_about_all_keys()).await;
            }
            self.trust.ask(&self.questions, vec![(route.clone(), key)]).await;
        }
    }

    /// Fetches the keys of the nodes still to come as well, so that one prompt covers every batch.
    async fn ask_about_all_keys(&self) {
        let fetches: Vec<_> = self.targets.iter().map(|target| self.unknown_key(target)).collect();
        let keys = futures::stream::iter(fetches).buffered(self.most_concurrent.min(MOST_KEYS_FETCHED_AT_ONCE));
        let keys: Vec<_> = keys.collect().await;
        self.trust.ask(&self.questions, keys.into_iter().flatten().collect()).await;
    }

    async fn unknown_key(&self, target: &Target) -> Option<(Arc<Route>, KeyData)> {
        let route = self.router.route(target).await.ok()?;
        let host = &route.host_keys;
        let records = self.trust.records(host).ok()?;
        if host.check != HostKeyCheck::On || !host.may_ask || records.has_host_key() {
            return None;
        }
        let stranger = self.greet(&route, &records).instrument(route.span()).await.ok()?;
        match self.trust.judge(host, &records, &stranger.key).ok()? {
            KeyTrust::Unknown(key) => Some((route, key)),
            KeyTrust::Trusted => None,
        }
    }

    async fn greet(&self, route: &Route, records: &KnownKeys) -> Result<UnverifiedConnection, Failure> {
        let wire = self.wire(route).await?;
        match timeout(route.timing.connect, UnverifiedConnection::greet(wire, records, route.timing, route.is_jump))
            .await
        {
            Ok(greeted) => greeted.map_err(|why| cannot_connect(route, why)),
            Err(_) => Err(timed_out(route, "it accepted the connection but did not speak SSH")),
        }
    }

    async fn wire(&self, route: &Route) -> Result<(Wire, Tether), Failure> {
        match &route.via {
            Via::Tcp(_) => tracing::info!("dialling"),
            // The command itself may hold a password.
            Via::Command(_) => tracing::info!("dialling through a ProxyCommand"),
            Via::Jump(jump) => tracing::info!(jump = jump.to_string(), "dialling through a jump host"),
        }
        match &route.via {
            Via::Tcp(family) => timeout(route.timing.connect, Wire::tcp(&route.host, route.port, *family))
                .await
                .map_err(|_| timed_out(route, "no answer"))?
                .map_err(|error| cannot_connect(route, error).cure("Check its name, and that it is up and runs sshd.")),
            Via::Command(command) => Wire::program(self.router.permit(), command)
                .map_err(|error| cannot_connect(route, format!("ProxyCommand did not start: {error}"))),
            Via::Jump(jump) => match self.tunnel(jump, route).await? {
                Some(wire) => Ok(wire),
                None => self.tunnel(jump, route).await?.ok_or_else(|| {
                    cannot_connect(route, format!("the connection to the jump host {} was lost", jump.host))
                }),
            },
        }
    }

    /// `None` if the jump host's link turns out to be dead. The name goes unresolved: only that host may know it.
    async fn tunnel(&self, jump: &Arc<Route>, route: &Route) -> Result<Option<(Wire, Tether)>, Failure> {
        let link = self.jump_link(jump).await?;
        let opening = link.handle.channel_open_direct_tcpip(&route.host, route.port.into(), "127.0.0.1", 0);
        let jump = &jump.host;
        match timeout(route.timing.connect, opening).await {
            Ok(Ok(channel)) => Ok(Some(Wire::new(channel.into_stream(), Carrier::Jump(link)))),
            Ok(Err(russh::Error::ChannelOpenFailure(ChannelOpenFailure::AdministrativelyProhibited))) => {
                Err(cannot_connect(route, format!("the jump host {jump} does not allow it"))
                    .cure("See AllowTcpForwarding and PermitOpen in its sshd_config."))
            }
            Ok(Err(russh::Error::ChannelOpenFailure(_))) => {
                Err(cannot_connect(route, format!("the jump host {jump} cannot reach it"))
                    .cure("Check that its name resolves there, and that it is up and runs sshd."))
            }
            Ok(Err(_)) => Ok(None),
            Err(_) => Err(timed_out(route, &format!("no answer through the jump host {jump}"))),
        }
    }

    /// One login serves every node. So does one refusal: a bastion blocks an address that keeps failing.
    fn jump_link<'a>(&'a self, route: &'a Arc<Route>) -> BoxFuture<'a, Result<Arc<SshLink>, Failure>> {
        Box::pin(async move {
            let slot = locked(&self.jumps).entry(route.clone()).or_default().clone();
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

pub fn cannot_connect(route: &Route, why: impl std::fmt::Display) -> Failure {
    Failure::new(FailureKind::ConnectError, format!("cannot connect to {route}: {why}"))
}

pub fn timed_out(route: &Route, what: &str) -> Failure {
    cannot_connect(route, format!("{what} within {} s", route.timing.connect.as_secs()))
        .cure(format!("Check that it is up and not overloaded, or raise {}.", UserOption::ConnectTimeout))
}
