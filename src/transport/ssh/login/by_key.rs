//! Offering keys and certificates.

use russh::client::AuthResult;
use russh::keys::agent::AgentIdentity;
use russh::keys::{HashAlg, PrivateKeyWithHashAlg};
use tokio::time::timeout;

use super::keyring::{self, KeyHolder, LoginKey};
use super::{HUMAN_TIME_LIMIT, LoginAttempt, Questions, Reply, agent, describe_reply};
use crate::transport::ssh::built_in::BuiltInLink;
use crate::transport::ssh::trust;

impl LoginAttempt<'_> {
    pub(super) async fn offer_next_key(&mut self, link: &mut BuiltInLink) -> Reply {
        let LoginKey { identity, holder } = self.untried.remove(0);
        let identity = match (identity, &holder) {
            (Some(identity), _) => identity,
            (None, KeyHolder::File(file)) => match file.unlock(self.questions).await {
                Ok(key) => key.public_key().clone().into(),
                Err(why) => return Ok(self.give_up(why)),
            },
            (None, KeyHolder::Agent(_)) => return Ok(None),
        };
        let hash = match identity.public_key().algorithm().is_rsa() {
            true => link.handle.best_supported_rsa_hash().await.ok().flatten().flatten(),
            false => None,
        };
        self.keys_offered += 1;
        let from = holder.to_string();
        let reply = self.offer(link, &identity, holder, hash).await?;
        tracing::info!(
            key = trust::describe(identity.public_key().key_data()),
            certificate = matches!(identity, AgentIdentity::Certificate { .. }),
            from,
            reply = describe_reply(reply.as_ref()),
            "key offered"
        );
        if matches!(reply, Some(AuthResult::Success | AuthResult::Failure { partial_success: true, .. })) {
            self.keyring.favour(&identity);
        }
        Ok(reply)
    }

    async fn offer(
        &mut self,
        link: &mut BuiltInLink,
        identity: &AgentIdentity,
        holder: KeyHolder,
        hash: Option<HashAlg>,
    ) -> Reply {
        let handle = &mut link.handle;
        let user = &self.route.user;
        if let (AgentIdentity::PublicKey { .. }, KeyHolder::File(file)) = (identity, &holder)
            && let Some(key) = file.unlocked()
        {
            // Signing at once, without asking whether the key would do, saves a round trip.
            return self
                .promptly(handle.authenticate_publickey_direct(user, PrivateKeyWithHashAlg::new(key, hash)))
                .await;
        }
        let is_in_agent = matches!(holder, KeyHolder::Agent(_));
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
            Ok(Err(NotSigned(why))) => {
                // A key that is limited to certain destinations signs only for a client that names them.
                if is_in_agent && link.is_open() {
                    self.key_for_openssh = Some("the agent would not sign for the built-in client".into());
                }
                Ok(self.give_up(why))
            }
            Err(_) => Err(self.route.cannot_connect("the login did not finish")),
        }
    }
}

/// Signs only once the server has said that it would take the key, so no passphrase is asked for in vain.
struct Signer<'a> {
    holder: KeyHolder,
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
            KeyHolder::Agent(socket) => agent::sign(socket, identity, hash, request).await,
            KeyHolder::File(file) => {
                file.unlock(self.questions).await.and_then(|key| keyring::sign(&key, hash, request))
            }
        }
        .map_err(NotSigned)
    }
}
