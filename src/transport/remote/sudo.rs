//! Becoming another user, and answering sudo's prompt.

use super::NodeConnection;
use super::channel::Channel;
use super::scripts::login_word;
use crate::problem::UserOption;
use crate::transport::questions::{NoPassword, PasswordAttempt};
use crate::transport::random_word;
use crate::transport::{Failure, FailureKind, Login, Secret};

/// How to become another user, with every word quoted for the login shell.
pub enum Escalation {
    Sudo {
        program: String,
        user: String,
    },
    /// The inventory's `run-as-command`.
    Replaced {
        command: String,
        user: String,
    },
}

impl Escalation {
    pub fn new(login: &Login, user: &str) -> Result<Self, Failure> {
        let user = login_word(user)?;
        if let Some(words) = &login.run_as_command {
            let words: Vec<String> = words.iter().map(|word| login_word(word)).collect::<Result<_, _>>()?;
            return Ok(Self::Replaced { command: words.join(" "), user });
        }
        let program = login_word(login.sudo_executable.as_deref().unwrap_or("sudo"))?;
        Ok(Self::Sudo { program, user })
    }
}

/// One start of a command as another user.
pub struct Sudo<'a> {
    node: &'a NodeConnection,
    user: &'a str,
    /// The word in our prompt. Without one, sudo is told not to prompt.
    prompt_word: Option<String>,
    trial: Option<PasswordAttempt>,
}

impl<'a> Sudo<'a> {
    pub fn new(node: &'a NodeConnection, user: &'a str) -> Self {
        let mut sudo = Self { node, user, prompt_word: None, trial: None };
        // A prompt that goes unanswered counts as a failed login, so none is allowed without a password in sight.
        let will_be_asked_for = sudo.inventorys_question().is_some() && node.questions.can_be_answered();
        if sudo.given_password().is_some() || will_be_asked_for || node.questions.was_asked(&sudo.question()) {
            sudo.allow_prompt();
        }
        sudo
    }

    /// Returns whether that changes anything.
    pub fn allow_prompt(&mut self) -> bool {
        let is_new = self.prompt_word.is_none() && self.node.login.run_as_command.is_none();
        if is_new {
            self.prompt_word = Some(random_word());
        }
        is_new
    }

    /// What goes before the command.
    pub fn prefix(&self) -> Result<String, Failure> {
        Ok(match Escalation::new(&self.node.login, self.user)? {
            Escalation::Replaced { command, user } => format!("{command} {user} "),
            Escalation::Sudo { program, user } => {
                // sudo prints `%%` as `%`, so an echo of this command line is not mistaken for the prompt.
                let asking = self.prompt_word.as_ref().map_or("-n".into(), |word| format!("-S -p {word}%%:"));
                // Its words are known here in English only. The wrapper takes the variable away again.
                format!("env LANGUAGE=C {program} {asking} -H -u {user} -- ")
            }
        })
    }

    pub fn prompt(&self) -> Option<String> {
        self.prompt_word.as_ref().map(|word| format!("{word}%:"))
    }

    /// To be called on seeing the prompt, and only then: sent blindly, a password may become the command's input.
    pub async fn answer(&mut self, channel: &Channel) -> Result<(), Failure> {
        let outcome = if self.trial.take().is_some_and(|trial| !trial.was_refused()) {
            Err(bad_password("sudo refused the password"))
        } else {
            match self.node.questions.password(&self.question(), self.given_password()).await {
                Ok(trial) => Ok(trial),
                Err(NoPassword::NotGiven) => Err(needs_password()),
                Err(NoPassword::RefusedElsewhere) => {
                    Err(bad_password("sudo was not given a password that was refused twice"))
                }
            }
        };
        match outcome {
            Ok(trial) => {
                channel.send_line(self.trial.insert(trial).secret.expose()).await;
                Ok(())
            }
            Err(failure) => {
                channel.input.end().await;
                Err(failure)
            }
        }
    }

    /// To be called once sudo is known to have started the command.
    pub fn succeeded(&mut self) {
        if let Some(trial) = self.trial.take() {
            trial.worked();
        }
    }

    fn question(&self) -> String {
        self.inventorys_question().cloned().unwrap_or_else(|| format!("sudo password for {}", self.node.user))
    }

    fn inventorys_question(&self) -> Option<&'a String> {
        self.node.login.sudo_password_question.as_ref().or(self.node.login.password_question.as_ref())
    }

    fn given_password(&self) -> Option<&'a Secret> {
        self.node.login.sudo_password.as_ref().or(self.node.login.password.as_ref())
    }

    pub fn may_have_said(&self, said: &str) -> bool {
        let login = &self.node.login;
        let is_replaced = login.run_as_command.is_some() || login.sudo_executable.is_some();
        is_replaced || said.contains("sudo") || said.contains("is not allowed to")
    }

    /// Makes sense of what was `said` in place of starting the command. sudo and sudo-rs each have their own words.
    pub fn refusal(&mut self, said: &str) -> Failure {
        let user = self.user;
        let denied = Failure::new(FailureKind::SudoDenied, format!("cannot run as {user}: {said}"));
        let is_wrong = said.contains("incorrect password") || said.contains("incorrect authentication");
        if let Some(trial) = self.trial.take_if(|_| is_wrong) {
            // With `passwd_tries=1` there is no second prompt to tell us.
            trial.was_refused();
            bad_password("sudo refused the password")
        } else if said.contains("password is required") || said.contains("authentication is required") {
            needs_password()
        } else if said.contains("must have a tty") {
            denied.cure(format!("Pass {}, as sudoers has requiretty.", UserOption::Tty))
        } else if said.contains("unknown user") || said.contains(&format!("user '{user}' not found")) {
            denied.cure(format!("Check the name given to {}.", UserOption::RunAs))
        } else if said.contains("not found") || said.contains("No such file") {
            denied.cure(format!("Install sudo on the node, or log in as {user}."))
        } else {
            denied.cure(format!(
                "sudoers must allow /bin/sh; for a rule that allows one command only, pass {}.",
                UserOption::Plain
            ))
        }
    }
}

/// Whether sudo or sudo-rs prints this line between one prompt and the next.
pub fn precedes_prompt(line: &str) -> bool {
    line.trim().is_empty() || line.starts_with("Sorry, try again") || line.contains("Authentication failed, try again")
}

fn needs_password() -> Failure {
    Failure::new(FailureKind::NoPassword, "sudo wants a password").cure(format!(
        "Pass {}; for a rule that allows one command without it, pass {}.",
        UserOption::SudoPasswordPrompt,
        UserOption::Plain
    ))
}

fn bad_password(reason: &str) -> Failure {
    Failure::new(FailureKind::BadPassword, reason)
        .cure(format!("Check the password, and give it with {}.", UserOption::SudoPasswordPrompt))
}
