//! The questions that a login may have for the operator.

use async_trait::async_trait;

use super::Secret;

/// Puts questions to the user. A run's dialer asks one at a time. Texts may quote a server, so they need sanitising.
#[async_trait]
pub trait Prompter: Send + Sync {
    /// False where nobody can answer; then nothing is asked.
    fn is_interactive(&self) -> bool;

    /// A password, passphrase or one-time code, typed unseen. `None` if the user declines.
    async fn secret(&self, question: &str) -> Option<Secret>;

    /// Whether to trust and record all of these keys.
    async fn trust(&self, keys: &[UnknownHostKey]) -> bool;

    /// A line that may be seen as it is typed. `None` if the user declines.
    async fn line(&self, _question: &str) -> Option<String> {
        None
    }

    /// Whether to go ahead with what these lines describe.
    async fn consent(&self, _lines: &str) -> bool {
        false
    }

    /// Something that needs no answer, such as a request to touch a security key.
    async fn tell(&self, news: &str);
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnknownHostKey {
    pub host: String,
    /// Such as `ssh-ed25519`.
    pub algorithm: String,
    /// `SHA256:...`, as `ssh-keygen -l` prints it.
    pub fingerprint: String,
}

/// The prompter of a run that nobody attends.
pub struct Unattended;

#[async_trait]
impl Prompter for Unattended {
    fn is_interactive(&self) -> bool {
        false
    }

    async fn secret(&self, _: &str) -> Option<Secret> {
        None
    }

    async fn trust(&self, _: &[UnknownHostKey]) -> bool {
        false
    }

    async fn tell(&self, _: &str) {}
}
