//! Logging in: keys, then keyboard-interactive, then a password, for as many factors as the server wants.

pub mod agent;
mod keyring;
mod questions;

use std::time::Duration;

use russh::client::{AuthResult, KeyboardInteractiveAuthResponse as Challenge, Prompt};
use russh::keys::agent::AgentIdentity;
use russh::keys::{HashAlg, PrivateKeyWithHashAlg};
use russh::{MethodKind, MethodSet};
use tokio::time::timeout;

pub use self::keyring::Keyring;
use self::keyring::{Holder, Key};
pub use self::questions::{NoPassword, Questions, Trial};
use super::dialer::{cannot_connect, timed_out};
use super::link::Link;
use super::route::Route;
use crate::run::transport::{Failure, Issue, Login};

/// For a step that may wait for a person: a passphrase, a touch of a token, a push to a phone.
const HUMAN_TIME_LIMIT: Duration = Duration::from_secs(300);
const MOST_CHALLENGES: usize = 10;

pub enum Outcome {
    LoggedIn,
    /// The server allows fewer tries than there are ways left.
    NeedsAnotherConnection,
}

/// One login, which may take several connections.
pub struct Attempt<'a> {
    route: &'a Route,
    login: &'a Login,
    keyring: &'a Keyring,
    questions: &'a Questions,
    untried: Vec<Key>,
    keys_offered: usize,
    may_try_challenge: bool,
    may_try_password: bool,
    accepted_methods: MethodSet,
    /// Why ways of logging in came to nothing.
    notes: Vec<String>,
    /// Held while this is the run's first login with a choice of keys.
    scouting: Option<tokio::sync::MutexGuard<'a, bool>>,
}

/// `None` where we gave up before the server had judged anything.
type Reply = Result<Option<AuthResult>, Failure>;

impl<'a> Attempt<'a> {
    pub async fn new(
        route: &'a Route,
        login: &'a Login,
        keyring: &'a Keyring,
        questions: &'a Questions,
    ) -> Result<Self, Failure> {
        let (untried, notes) = keyring.keys(&route.methods.keys, login.key_data.as_ref()).await?;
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
            scouting: None,
        })
    }

    pub async fn log_in(&mut self, link: &mut Link) -> Result<Outcome, Failure> {
        self.follow_the_scout().await;
        let offered_before = self.keys_offered;
        while let Some(method) = self.next_method() {
            let reply = match method {
                MethodKind::PublicKey => self.offer_next_key(link).await,
                MethodKind::KeyboardInteractive => self.answer_challenges(link).await,
                MethodKind::Password => self.send_password(link).await,
                _ => self.promptly(link.handle.authenticate_none(&self.route.user)).await,
            };
            match reply? {
                Some(AuthResult::Success) => return Ok(Outcome::LoggedIn),
                Some(AuthResult::Failure { remaining_methods, .. }) if !remaining_methods.is_empty() => {
                    self.accepted_methods = remaining_methods;
                }
                None if link.is_open() && method != MethodKind::KeyboardInteractive => {}
                // russh can do nothing more on a connection whose challenge was left unanswered.
                None if link.is_open() => break,
                _ if self.keys_offered > offered_before && !link.was_dropped_silently() => match self.next_method() {
                    Some(_) => return Ok(Outcome::NeedsAnotherConnection),
                    None => break,
                },
                _ => return Err(self.cut_short(link)),
            }
        }
        Err(self.refusal())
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

    async fn offer_next_key(&mut self, link: &mut Link) -> Reply {
        let Key { identity, holder } = self.untried.remove(0);
        let identity = match (identity, &holder) {
            (Some(identity), _) => identity,
            (None, Holder::File(file)) => match file.unlock(self.questions).await {
                Ok(key) => key.public_key().clone().into(),
                Err(why) => return Ok(self.give_up(why)),
            },
            (None, Holder::Agent(_)) => return Ok(None),
        };
        let hash = match identity.public_key().algorithm().is_rsa() {
            true => link.handle.best_supported_rsa_hash().await.ok().flatten().flatten(),
            false => None,
        };
        self.keys_offered += 1;
        let reply = self.offer(link, &identity, holder, hash).await?;
        if matches!(reply, Some(AuthResult::Success | AuthResult::Failure { partial_success: true, .. })) {
            self.keyring.favour(&identity);
        }
        Ok(reply)
    }

    async fn offer(
        &mut self,
        link: &mut Link,
        identity: &AgentIdentity,
        holder: Holder,
        hash: Option<HashAlg>,
    ) -> Reply {
        let (handle, user) = (&mut link.handle, &self.route.user);
        if let (AgentIdentity::PublicKey { .. }, Holder::File(file)) = (identity, &holder)
            && let Some(key) = file.unlocked()
        {
            // Signing at once, without asking whether the key would do, saves a round trip.
            return self
                .promptly(handle.authenticate_publickey_direct(user, PrivateKeyWithHashAlg::new(key, hash)))
                .await;
        }
        let mut signer = Signer { holder, questions: self.questions };
        let offering = async {
            match identity.clone() {
                AgentIdentity::PublicKey { key, .. } => {
                    handle.authenticate_publickey_with(user, key, hash, &mut signer).await
                }
                AgentIdentity::Certificate { certificate, .. } => {
                    handle.authenticate_certificate_with(user, certificate, hash, &mut signer).await
                }
            }
        };
        match timeout(HUMAN_TIME_LIMIT, offering).await {
            Ok(Ok(result)) => Ok(Some(result)),
            Ok(Err(NotSigned(why))) => Ok(self.give_up(why)),
            Err(_) => Err(cannot_connect(self.route, "the login did not finish")),
        }
    }

    async fn send_password(&mut self, link: &mut Link) -> Reply {
        self.may_try_password = false;
        let Some(trial) = self.password().await else { return Ok(None) };
        let reply = self.patiently(link.handle.authenticate_password(&self.route.user, trial.secret.expose())).await?;
        self.may_try_password = self.settle(trial, reply.as_ref(), link);
        Ok(reply)
    }

    async fn answer_challenges(&mut self, link: &mut Link) -> Reply {
        self.may_try_challenge = false;
        let mut trial = None;
        let mut next =
            self.promptly(link.handle.authenticate_keyboard_interactive_start(&self.route.user, None)).await?;
        for _ in 0..MOST_CHALLENGES {
            let reply = match next {
                Some(Challenge::InfoRequest { instructions, prompts, .. }) => {
                    let Some(answers) = self.answers(&instructions, &prompts, &mut trial).await else { break };
                    next = self.patiently(link.handle.authenticate_keyboard_interactive_respond(answers)).await?;
                    continue;
                }
                Some(Challenge::Success) => Some(AuthResult::Success),
                Some(Challenge::Failure { remaining_methods, partial_success }) => {
                    Some(AuthResult::Failure { remaining_methods, partial_success })
                }
                None => None,
            };
            if let Some(trial) = trial {
                // The password method would only send the same password again.
                self.may_try_password = false;
                self.may_try_challenge = self.settle(trial, reply.as_ref(), link);
            }
            return Ok(reply);
        }
        Ok(None)
    }

    /// The first prompt for a password gets the run's password. Any other answer is good for this login alone.
    async fn answers(
        &mut self,
        instructions: &str,
        prompts: &[Prompt],
        trial: &mut Option<Trial>,
    ) -> Option<Vec<String>> {
        let mut answers = Vec::new();
        for prompt in prompts.iter().take(MOST_CHALLENGES).map(|prompt| prompt.prompt.trim().trim_end_matches(':')) {
            let lower = prompt.to_lowercase();
            let answer = if trial.is_none() && lower.contains("password") && !lower.contains("one-time") {
                trial.insert(self.password().await?).secret.clone()
            } else {
                let question =
                    format!("{}@{}: {}", self.route.user, self.route.host, format!("{instructions} {prompt}").trim());
                let answer = self.questions.ask(&question).await;
                answer.or_else(|| self.give_up(format!("{prompt:?} was not answered")))?
            };
            answers.push(answer.expose().to_owned());
        }
        Some(answers)
    }

    /// Nodes share a user's password, but a jump host's is its own.
    async fn password(&mut self) -> Option<Trial> {
        self.scouting = None;
        let Route { user, host, is_jump, .. } = self.route;
        let question =
            if *is_jump { format!("Password for {user}@{host}") } else { format!("SSH password for {user}") };
        match self.questions.password(&question, self.login.password.as_ref()).await {
            Ok(trial) => Some(trial),
            Err(NoPassword::NotGiven) => self.give_up("no password was given".into()),
            Err(NoPassword::RefusedElsewhere) => {
                self.give_up("the password was not tried, having been refused twice".into())
            }
        }
    }

    /// Returns whether to try again.
    fn settle(&mut self, trial: Trial, reply: Option<&AuthResult>, link: &Link) -> bool {
        if let Some(AuthResult::Success | AuthResult::Failure { partial_success: true, .. }) = reply {
            trial.worked();
            return false;
        }
        if link.was_dropped_silently() {
            return false;
        }
        self.give_up::<()>("the password was refused".into());
        trial.was_refused()
    }

    fn give_up<T>(&mut self, why: String) -> Option<T> {
        if !self.notes.contains(&why) {
            self.notes.push(why);
        }
        None
    }

    async fn promptly<T>(&self, step: impl Future<Output = Result<T, russh::Error>>) -> Result<Option<T>, Failure> {
        let reply = timeout(self.route.timing.connect, step).await;
        reply.map(Result::ok).map_err(|_| timed_out(self.route, "no answer to the login"))
    }

    async fn patiently<T>(&self, step: impl Future<Output = Result<T, russh::Error>>) -> Result<Option<T>, Failure> {
        let reply = timeout(HUMAN_TIME_LIMIT, step).await;
        reply.map(Result::ok).map_err(|_| cannot_connect(self.route, "the login did not finish"))
    }

    fn cut_short(&mut self, link: &Link) -> Failure {
        match link.farewell() {
            Some(farewell) => {
                self.notes.push(format!("it said {farewell:?}"));
                self.refusal()
            }
            None => cannot_connect(self.route, "it closed the connection during the login"),
        }
    }

    fn refusal(&self) -> Failure {
        let keys = match self.keys_offered {
            0 => "no key was offered".into(),
            count => format!("{} offered", crate::text::count_of(count, "key")),
        };
        let methods = self.accepted_methods.iter().filter(|method| **method != MethodKind::None);
        let methods = format!("it takes {}", methods.map(<&str>::from).collect::<Vec<_>>().join(", "));
        let details = [&[methods, keys], &self.notes[..]].concat().join("; ");
        Failure::new(
            Issue::AuthError,
            format!("{} refused the login as {} ({details})", self.route.host, self.route.user),
        )
        .cure("Check the user (-u) and the key (--private-key, or ssh-add).")
    }
}

/// Signs only once the server has said that it would take the key, so no passphrase is asked for in vain.
struct Signer<'a> {
    holder: Holder,
    questions: &'a Questions,
}

struct NotSigned(String);

impl From<russh::SendError> for NotSigned {
    fn from(_: russh::SendError) -> Self {
        Self("the connection closed".into())
    }
}

impl russh::Signer for Signer<'_> {
    type Error = NotSigned;

    async fn auth_sign(
        &mut self,
        identity: &AgentIdentity,
        hash: Option<HashAlg>,
        request: Vec<u8>,
    ) -> Result<Vec<u8>, NotSigned> {
        match &self.holder {
            Holder::Agent(socket) => agent::sign(socket, identity, hash, request).await,
            Holder::File(file) => file.unlock(self.questions).await.and_then(|key| keyring::sign(&key, hash, request)),
        }
        .map_err(NotSigned)
    }
}
