//! The built-in client's login: keys, then keyboard-interactive, then a password, for as many factors as the server wants.
//!
//! Start at `connect.rs`, then [`LoginAttempt::log_in`]. `keyring.rs` finds the keys.

pub mod agent;
mod by_key;
mod by_password;
mod connect;
mod keyring;

use std::time::Duration;

use russh::client::AuthResult;
use russh::{MethodKind, MethodSet};
use tokio::time::timeout;

pub use self::keyring::Keyring;
use self::keyring::{FoundKeys, LoginKey};
use super::built_in::BuiltInLink;
use super::route::{Client, Route};
use crate::problem::UserOption;
use crate::transport::questions::{NoPassword, PasswordAttempt, Questions};
use crate::transport::{Failure, Login};

/// For a step that may wait for a person: a passphrase, a touch of a token, a push to a phone.
pub const HUMAN_TIME_LIMIT: Duration = Duration::from_secs(300);

pub enum LoginOutcome {
    LoggedIn,
    /// The server allows fewer tries than there are ways left.
    NeedsAnotherConnection,
    /// What is left to try is beyond this client, for this reason.
    NeedsOpenSsh(String),
}

/// One login, which may take several connections.
pub struct LoginAttempt<'a> {
    route: &'a Route,
    login: &'a Login,
    keyring: &'a Keyring,
    questions: &'a Questions,
    untried: Vec<LoginKey>,
    keys_offered: usize,
    may_try_challenge: bool,
    may_try_password: bool,
    accepted_methods: MethodSet,
    /// Why ways of logging in came to nothing.
    notes: Vec<String>,
    /// A key that OpenSSH could use and this client cannot.
    key_for_openssh: Option<String>,
    /// Held while this is the run's first login with a choice of keys.
    scouting: Option<tokio::sync::MutexGuard<'a, bool>>,
}

/// `None` where we gave up before the server had judged anything.
type Reply = Result<Option<AuthResult>, Failure>;

/// For the log.
fn describe_reply(reply: Option<&AuthResult>) -> &'static str {
    match reply {
        Some(AuthResult::Success) => "accepted",
        Some(AuthResult::Failure { partial_success: true, .. }) => "accepted, and another factor is wanted",
        Some(AuthResult::Failure { .. }) => "refused",
        None => "none",
    }
}

impl<'a> LoginAttempt<'a> {
    pub async fn new(
        route: &'a Route,
        login: &'a Login,
        keyring: &'a Keyring,
        questions: &'a Questions,
    ) -> Result<Self, Failure> {
        let FoundKeys { keys: untried, notes, key_for_openssh } =
            keyring.keys(&route.methods.keys, login.key_data.as_ref()).await?;
        for why in &notes {
            tracing::info!(why, "keys skipped");
        }
        let can_answer = login.password.is_some() || (route.methods.may_ask && questions.can_be_answered());
        Ok(Self {
            route,
            login,
            keyring,
            questions,
            untried,
            keys_offered: 0,
            may_try_challenge: can_answer && route.methods.keyboard_interactive,
            may_try_password: can_answer && route.methods.password,
            // Presuming this saves a round trip; the first refusal brings the real list.
            accepted_methods: MethodSet::from(&[MethodKind::PublicKey, MethodKind::None][..]),
            notes,
            key_for_openssh,
            scouting: None,
        })
    }

    pub async fn log_in(&mut self, link: &mut BuiltInLink) -> Result<LoginOutcome, Failure> {
        self.follow_the_scout().await;
        let offered_before = self.keys_offered;
        while let Some(method) = self.next_method() {
            // OpenSSH can ask for a password too, so nobody is asked for one that a ticket or a token makes needless.
            if matches!(method, MethodKind::KeyboardInteractive | MethodKind::Password)
                && let Some(why) = self.need_for_openssh()
            {
                return Ok(LoginOutcome::NeedsOpenSsh(why));
            }
            let reply = match method {
                MethodKind::PublicKey => self.offer_next_key(link).await,
                MethodKind::KeyboardInteractive => self.answer_challenges(link).await,
                MethodKind::Password => self.send_password(link).await,
                _ => self.promptly(link.handle.authenticate_none(&self.route.user)).await,
            };
            let reply = reply?;
            if method != MethodKind::PublicKey {
                tracing::info!(method = <&str>::from(&method), reply = describe_reply(reply.as_ref()), "login tried");
            }
            match reply {
                Some(AuthResult::Success) => return Ok(LoginOutcome::LoggedIn),
                Some(AuthResult::Failure { remaining_methods, .. }) if !remaining_methods.is_empty() => {
                    self.accepted_methods = remaining_methods;
                }
                None if link.is_open() && method != MethodKind::KeyboardInteractive => {}
                // russh can do nothing more on a connection whose challenge was left unanswered.
                None if link.is_open() => break,
                _ if self.keys_offered > offered_before && !link.was_dropped_silently() => match self.next_method() {
                    Some(_) => return Ok(LoginOutcome::NeedsAnotherConnection),
                    None => break,
                },
                _ => return Err(self.cut_short(link)),
            }
        }
        self.need_for_openssh().map(LoginOutcome::NeedsOpenSsh).ok_or_else(|| self.refusal())
    }

    fn need_for_openssh(&self) -> Option<String> {
        self.way_beyond_this_client().filter(|_| self.route.client == Client::BuiltInFirst)
    }

    fn way_beyond_this_client(&self) -> Option<String> {
        if self.route.methods.gssapi && self.accepted_methods.contains(&MethodKind::GssapiWithMic) {
            return Some("the login may need Kerberos (GSSAPIAuthentication)".into());
        }
        self.key_for_openssh.clone().filter(|_| self.accepted_methods.contains(&MethodKind::PublicKey))
    }

    /// With many keys, every node would otherwise refuse the same wrong ones at the same moment.
    async fn follow_the_scout(&mut self) {
        // A jump host does not wait: its login may be the one that the scout itself is waiting for.
        if self.untried.len() > 1 && self.keys_offered == 0 && !self.route.is_jump {
            let mut has_gone = self.keyring.scout.lock().await;
            self.scouting = (!std::mem::replace(&mut *has_gone, true)).then_some(has_gone);
            self.keyring.put_favourites_first(&mut self.untried);
        }
    }

    fn next_method(&self) -> Option<MethodKind> {
        let ways = [
            (MethodKind::PublicKey, !self.untried.is_empty()),
            (MethodKind::KeyboardInteractive, self.may_try_challenge),
            (MethodKind::Password, self.may_try_password),
            (MethodKind::None, self.keys_offered == 0),
        ];
        let is_open = |(method, is_left): &(MethodKind, bool)| *is_left && self.accepted_methods.contains(method);
        ways.into_iter().find(is_open).map(|(method, _)| method)
    }

    fn give_up<T>(&mut self, why: String) -> Option<T> {
        if !self.notes.contains(&why) {
            self.notes.push(why);
        }
        None
    }

    async fn promptly<T>(&self, step: impl Future<Output = Result<T, russh::Error>>) -> Result<Option<T>, Failure> {
        let reply = timeout(self.route.timing.connect, step).await;
        reply.map(Result::ok).map_err(|_| self.route.timed_out("no answer to the login"))
    }

    async fn patiently<T>(&self, step: impl Future<Output = Result<T, russh::Error>>) -> Result<Option<T>, Failure> {
        let reply = timeout(HUMAN_TIME_LIMIT, step).await;
        reply.map(Result::ok).map_err(|_| self.route.cannot_connect("the login did not finish"))
    }

    fn cut_short(&mut self, link: &BuiltInLink) -> Failure {
        match link.farewell() {
            Some(farewell) => {
                self.notes.push(format!("it said {farewell:?}"));
                self.refusal()
            }
            None => self.route.cannot_connect("it closed the connection during the login"),
        }
    }

    fn refusal(&self) -> Failure {
        let keys = match self.keys_offered {
            0 => "no key was offered".into(),
            count => format!("{} offered", crate::text::count_of(count, "key")),
        };
        let methods = self.accepted_methods.iter().filter(|method| **method != MethodKind::None);
        let methods = format!("it takes {}", methods.map(<&str>::from).collect::<Vec<_>>().join(", "));
        let refusal = self.route.login_refused(&[&[methods, keys], &self.notes[..]].concat().join("; "));
        match self.way_beyond_this_client() {
            Some(why) => refusal.cure(format!("Pass {}, as {why}.", UserOption::NativeSsh)),
            None => refusal,
        }
    }
}
