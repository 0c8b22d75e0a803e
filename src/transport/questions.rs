//! What one run asks its user: one question at a time, and each password once.

use std::collections::{HashMap, HashSet};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use tokio::sync::{MutexGuard, OwnedMutexGuard};

use crate::transport::locked;
use crate::transport::{Prompter, Secret};

/// A password that has worked nowhere is given up after this many refusals, before it locks the account.
const MOST_REFUSALS: u8 = 2;

pub struct Questions {
    prompter: tokio::sync::Mutex<Arc<dyn Prompter>>,
    is_interactive: bool,
    answers: AtomicUsize,
    told: Mutex<HashSet<String>>,
    passwords: Mutex<HashMap<String, Vec<Known>>>,
}

/// One question may have several answers, as targets can bring their own.
struct Known {
    given: Option<Secret>,
    password: Arc<tokio::sync::Mutex<Password>>,
}

#[derive(Default)]
struct Password {
    secret: Option<Secret>,
    has_worked: bool,
    refusals: u8,
    was_declined: bool,
}

/// One use of a password. Until it has worked somewhere, other nodes wait to hear how this went.
pub struct PasswordAttempt {
    pub secret: Secret,
    unproven: Option<OwnedMutexGuard<Password>>,
    was_typed: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub enum NoPassword {
    NotGiven,
    RefusedElsewhere,
}

impl Questions {
    pub fn new(prompter: Arc<dyn Prompter>) -> Self {
        Self {
            is_interactive: prompter.is_interactive(),
            prompter: prompter.into(),
            answers: AtomicUsize::new(0),
            told: Mutex::default(),
            passwords: Mutex::default(),
        }
    }

    pub fn can_be_answered(&self) -> bool {
        self.is_interactive
    }

    pub async fn turn(&self) -> MutexGuard<'_, Arc<dyn Prompter>> {
        self.prompter.lock().await
    }

    /// An answer that is not kept.
    pub async fn ask(&self, question: &str) -> Option<Secret> {
        let answer = if self.is_interactive { self.turn().await.secret(question).await } else { None };
        answer.inspect(|_| _ = self.answers.fetch_add(1, Ordering::Relaxed))
    }

    /// Says it once a run.
    pub async fn tell(&self, news: &str) {
        let is_new = locked(&self.told).insert(news.into());
        if is_new {
            self.turn().await.tell(news).await;
        }
    }

    pub fn answers_so_far(&self) -> usize {
        self.answers.load(Ordering::Relaxed)
    }

    pub fn was_asked(&self, question: &str) -> bool {
        locked(&self.passwords).contains_key(question)
    }

    /// The password that was `given`, or else the answer to the question.
    pub async fn password(&self, question: &str, given: Option<&Secret>) -> Result<PasswordAttempt, NoPassword> {
        let mut password = self.known(question, given).lock_owned().await;
        if !password.has_worked && password.refusals >= MOST_REFUSALS {
            return Err(NoPassword::RefusedElsewhere);
        }
        if password.secret.is_none() && !password.was_declined {
            let again = if password.refusals > 0 { "That was refused. " } else { "" };
            password.secret = self.ask(&format!("{again}{question}")).await;
            password.was_declined = password.secret.is_none();
        }
        let secret = password.secret.clone().ok_or(NoPassword::NotGiven)?;
        Ok(PasswordAttempt { secret, unproven: (!password.has_worked).then_some(password), was_typed: given.is_none() })
    }

    fn known(&self, question: &str, given: Option<&Secret>) -> Arc<tokio::sync::Mutex<Password>> {
        let mut passwords = locked(&self.passwords);
        let answers = passwords.entry(question.into()).or_default();
        if let Some(known) = answers.iter().find(|known| known.given.as_ref() == given) {
            return known.password.clone();
        }
        let password = Arc::new(tokio::sync::Mutex::new(Password { secret: given.cloned(), ..Password::default() }));
        answers.push(Known { given: given.cloned(), password: password.clone() });
        password
    }
}

impl PasswordAttempt {
    pub fn worked(self) {
        if let Some(mut password) = self.unproven {
            password.has_worked = true;
        }
    }

    /// Returns whether it may have been mistyped, and so is worth asking for again.
    pub fn was_refused(self) -> bool {
        let Some(mut password) = self.unproven else { return false };
        password.refusals += 1;
        if self.was_typed {
            password.secret = None;
        }
        self.was_typed && password.refusals < MOST_REFUSALS
    }
}

/// Whether a server's prompt is for the account's own password, which is the same on every node.
pub fn asks_for_password(prompt: &str) -> bool {
    let lower = prompt.to_lowercase();
    lower.contains("password") && !lower.contains("one-time")
}
