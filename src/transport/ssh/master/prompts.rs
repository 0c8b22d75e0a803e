//! Answers what `ssh` asks during one login, by the same rules as the built-in client.

use crate::transport::questions::{NoPassword, PasswordAttempt, asks_for_password};
use crate::transport::ssh::dialer::{NoLink, SshDialer};
use crate::transport::ssh::route::Route;
use crate::transport::ssh::trust::UnknownKey;
use crate::transport::{Failure, FailureKind, HostKeyCheck, Login, Secret, UnknownHostKey};

/// How `ssh` starts a question about a secret that stays on this machine, and is the same for every node.
const LOCAL_SECRETS: [&str; 2] = ["Enter passphrase for ", "Enter PIN for "];

pub struct Prompts<'a> {
    dialer: &'a SshDialer,
    route: &'a Route,
    login: &'a Login,
    /// The last question, and the answer that has yet to prove itself.
    trial: Option<(String, PasswordAttempt)>,
    /// Why ways of logging in came to nothing.
    notes: Vec<String>,
}

impl<'a> Prompts<'a> {
    pub fn new(dialer: &'a SshDialer, route: &'a Route, login: &'a Login) -> Self {
        Self { dialer, route, login, trial: None, notes: Vec::new() }
    }

    pub async fn tell(&self, notice: &str) {
        self.dialer.questions.tell(notice.trim()).await;
    }

    /// `may_be_servers`: the words may be a server's, which must not get a passphrase by asking as `ssh` would.
    pub async fn answer(&mut self, prompt: &str, may_be_servers: bool) -> Result<Secret, NoLink> {
        let prompt = prompt.trim().trim_end_matches(':');
        if !may_be_servers && prompt.contains("Are you sure you want to continue connecting") {
            return self.judge_key(prompt);
        }
        if !may_be_servers && LOCAL_SECRETS.iter().any(|start| prompt.starts_with(start)) {
            // With no answer, `ssh` passes over that key.
            return Ok(self.local_secret(prompt).await.unwrap_or_else(|| Secret::new("")));
        }
        let Route { user, host, .. } = self.route;
        let unanswered = if asks_for_password(prompt) {
            match self.try_secret(self.route.password_question(self.login), self.login.password.as_ref()).await {
                Ok(password) => return Ok(password),
                Err(NoPassword::NotGiven) => "no password was given".into(),
                Err(NoPassword::RefusedElsewhere) => "the password was refused".into(),
            }
        } else {
            let words =
                prompt.strip_prefix('(').and_then(|rest| rest.split_once(") ")).map_or(prompt, |(_, rest)| rest);
            match self.dialer.questions.ask(&format!("{user}@{host}: {words}")).await {
                Some(answer) => return Ok(answer),
                None => format!("{words:?} was not answered"),
            }
        };
        self.notes.push(unanswered);
        Err(self.route.login_refused(&self.notes.join("; ")).into())
    }

    fn judge_key(&self, prompt: &str) -> Result<Secret, NoLink> {
        let host = &self.route.host_keys;
        let Some((algorithm, fingerprint)) = prompt.lines().find_map(read_fingerprint) else {
            let warning = prompt.lines().next().unwrap_or_default();
            return Err(Failure::new(FailureKind::HostKeyError, warning).cure("Try it with ssh.").into());
        };
        let shown = UnknownHostKey { host: host.name.clone(), algorithm, fingerprint };
        // `ssh` may call a key unknown where one of another type is on record, which is what an impostor would try.
        self.dialer.trust.refuse_other_key(host, &shown)?;
        if host.check == HostKeyCheck::AcceptNew || self.dialer.trust.is_approved(&shown) {
            return Ok(Secret::new("yes"));
        }
        Err(NoLink::UnknownKey(UnknownKey { shown, data: None }))
    }

    async fn local_secret(&mut self, prompt: &str) -> Option<Secret> {
        let key = prompt.strip_prefix("Enter passphrase for key ").map(|key| key.trim_matches('\''));
        let question = key.map_or(prompt.into(), |key| format!("Passphrase for {key}"));
        let answer = if self.route.methods.may_ask { self.try_secret(question, None).await.ok() } else { None };
        if answer.is_none() {
            self.notes.push(match key {
                Some(key) => format!("{key} needs a passphrase: load it with ssh-add, or use a terminal"),
                None => format!("{prompt:?} was not answered"),
            });
        }
        answer
    }

    async fn try_secret(&mut self, question: String, given: Option<&Secret>) -> Result<Secret, NoPassword> {
        // The same question again is the only sign of a wrong answer.
        if let Some((asked, trial)) = self.trial.take()
            && asked == question
            && !trial.was_refused()
        {
            return Err(NoPassword::RefusedElsewhere);
        }
        let trial = self.dialer.questions.password(&question, given).await?;
        Ok(self.trial.insert((question, trial)).1.secret.clone())
    }

    pub fn succeeded(self) {
        if let Some((_, trial)) = self.trial {
            trial.worked();
        }
    }

    /// Adds what is known here to the reason why `ssh` gave up.
    pub fn failed(self, no_link: NoLink) -> NoLink {
        match no_link {
            NoLink::Failed(mut failure) if failure.issue == FailureKind::AuthError => {
                if let Some((_, trial)) = self.trial {
                    trial.was_refused();
                }
                for note in &self.notes {
                    failure.reason += &format!("; {note}");
                }
                failure.into()
            }
            other => other,
        }
    }
}

/// From `ED25519 key fingerprint is SHA256:….`, which has a colon after `is` since OpenSSH 10.
fn read_fingerprint(line: &str) -> Option<(String, String)> {
    let (algorithm, rest) = line.split_once(" key fingerprint is")?;
    let algorithm = match algorithm {
        "ED25519" | "RSA" => format!("ssh-{}", algorithm.to_lowercase()),
        other => other.to_lowercase(),
    };
    Some((algorithm, rest.trim_matches([':', ' ', '.']).into()))
}
