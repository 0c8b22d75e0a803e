//! The built-in client's way from a route to a link that is logged in.

use std::sync::Arc;

use tokio::time::timeout;

use super::{LoginAttempt, LoginOutcome};
use crate::transport::ssh::built_in::{BuiltInLink, NoGreeting, UnverifiedConnection};
use crate::transport::ssh::dialer::{NoLink, SshDialer};
use crate::transport::ssh::route::{Client, Route, Via};
use crate::transport::ssh::trust::{KeyTrust, UnknownKey};
use crate::transport::ssh::wire::{Carrier, Tether, Wire};
use crate::transport::{Failure, Login};

impl SshDialer {
    pub async fn log_in_built_in(&self, route: &Route, login: &Login) -> Result<Arc<BuiltInLink>, NoLink> {
        let mut attempt = LoginAttempt::new(route, login, &self.keyring, &self.questions).await?;
        loop {
            let mut link = self.trusted_link(route).await?;
            let answers_before = self.questions.answers_so_far();
            let outcome = attempt.log_in(&mut link).await;
            if link.was_dropped_silently() && self.questions.answers_so_far() > answers_before {
                return Err(NoLink::TooSlow(route.cannot_connect("it closed the connection during the login")));
            }
            match outcome? {
                LoginOutcome::LoggedIn => return Ok(Arc::new(link)),
                LoginOutcome::NeedsOpenSsh(why) => return Err(NoLink::LoginNeedsOpenSsh(why)),
                LoginOutcome::NeedsAnotherConnection => {
                    tracing::info!(why = "the server allows no more tries on one connection", "dialling again");
                }
            }
        }
    }

    pub async fn trusted_link(&self, route: &Route) -> Result<BuiltInLink, NoLink> {
        let host = &route.host_keys;
        let records = self.trust.records(host)?;
        let greeting = UnverifiedConnection::greet(
            self.wire(route).await?,
            &records,
            route.timing,
            &route.algorithms,
            route.is_jump,
        );
        let stranger = match timeout(route.timing.connect, greeting).await {
            Ok(Ok(stranger)) => stranger,
            Ok(Err(why @ NoGreeting::Dropped)) => return Err(NoLink::Dropped(route.dropped(why))),
            Ok(Err(NoGreeting::NoCommonAlgorithm(theirs))) if route.client == Client::BuiltInFirst => {
                return Err(NoLink::ServerNeedsOpenSsh(format!("a server offers only {theirs}")));
            }
            Ok(Err(why)) => return Err(route.cannot_connect(why).into()),
            Err(_) => return Err(route.timed_out("it accepted the connection but did not speak SSH").into()),
        };
        match self.trust.judge(host, &records, &stranger.key)? {
            KeyTrust::Trusted => Ok(stranger.trusted()),
            KeyTrust::Unknown(key) => Err(NoLink::UnknownKey(UnknownKey::whole(host, key))),
        }
    }

    async fn wire(&self, route: &Route) -> Result<(Wire, Tether), Failure> {
        match &route.via {
            Via::Tcp(family) => {
                tracing::info!("dialling");
                let dialled = timeout(route.timing.connect, Wire::tcp(&route.host, route.port, *family)).await;
                dialled.map_err(|_| route.timed_out("no answer"))?.map_err(|error| route.unreachable(error))
            }
            Via::Command(command) => {
                // The command itself may hold a password.
                tracing::info!("dialling through a ProxyCommand");
                Wire::program(self.router.permit(), command)
                    .map_err(|error| route.cannot_connect(format!("ProxyCommand did not start: {error}")))
            }
            Via::Jump(jump) => {
                tracing::info!(jump = jump.to_string(), "dialling through a jump host");
                let onward = self.connect_onward(jump, &route.host, route.port, route.timing.connect).await?;
                Ok(Wire::new(onward.stream, Carrier::Jump(onward.link)))
            }
        }
    }
}
