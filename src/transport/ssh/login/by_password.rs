//! Passwords, sent as such or in answer to keyboard-interactive challenges.

use russh::client::{AuthResult, KeyboardInteractiveAuthResponse as Challenge, Prompt};

use super::{LoginAttempt, NoPassword, PasswordAttempt, Reply};
use crate::transport::questions::asks_for_password;
use crate::transport::ssh::built_in::BuiltInLink;

const MOST_CHALLENGES: usize = 10;

impl LoginAttempt<'_> {
    pub(super) async fn send_password(&mut self, link: &mut BuiltInLink) -> Reply {
        self.may_try_password = false;
        let Some(trial) = self.password().await else { return Ok(None) };
        let reply = self.patiently(link.handle.authenticate_password(&self.route.user, trial.secret.expose())).await?;
        self.may_try_password = self.settle(trial, reply.as_ref(), link);
        Ok(reply)
    }

    pub(super) async fn answer_challenges(&mut self, link: &mut BuiltInLink) -> Reply {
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
        trial: &mut Option<PasswordAttempt>,
    ) -> Option<Vec<String>> {
        let mut answers = Vec::new();
        for prompt in prompts.iter().take(MOST_CHALLENGES).map(|prompt| prompt.prompt.trim().trim_end_matches(':')) {
            let answer = if trial.is_none() && asks_for_password(prompt) {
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

    async fn password(&mut self) -> Option<PasswordAttempt> {
        self.scouting = None;
        match self.questions.password(&self.route.password_question(self.login), self.login.password.as_ref()).await {
            Ok(trial) => Some(trial),
            Err(NoPassword::NotGiven) => self.give_up("no password was given".into()),
            Err(NoPassword::RefusedElsewhere) => {
                self.give_up("the password was not tried, having been refused twice".into())
            }
        }
    }

    /// Returns whether to try again.
    fn settle(&mut self, trial: PasswordAttempt, reply: Option<&AuthResult>, link: &BuiltInLink) -> bool {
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
}
