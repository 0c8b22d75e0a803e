//! The SSH agent.

use std::path::Path;
use std::time::Duration;

use russh::keys::HashAlg;
use russh::keys::agent::AgentIdentity;
use russh::keys::agent::client::AgentClient;
use tokio::sync::Mutex;
use tokio::time::timeout;

const LIST_TIME_LIMIT: Duration = Duration::from_secs(5);

/// An agent signs for one client at a time anyway, and a queue here costs no open files.
static TURN: Mutex<()> = Mutex::const_new(());

pub async fn identities(socket: &Path) -> Result<Vec<AgentIdentity>, String> {
    let listing = async { AgentClient::connect_uds(socket).await?.request_identities().await };
    timeout(LIST_TIME_LIMIT, listing).await.map_err(|_| "it does not answer")?.map_err(|error| error.to_string())
}

/// Returns `request` with its signature appended.
pub async fn sign(
    socket: &Path,
    identity: &AgentIdentity,
    hash: Option<HashAlg>,
    request: Vec<u8>,
) -> Result<Vec<u8>, String> {
    let _turn = TURN.lock().await;
    let signing = async {
        let mut agent = AgentClient::connect_uds(socket).await?;
        // An agent finds a key by its exact form, and a certificate from a file is not among its own.
        let bare = AgentIdentity::from(identity.public_key().into_owned());
        let is_held = |held: &AgentIdentity| super::keyring::is_same_identity(held, identity);
        let is_foreign = matches!(identity, AgentIdentity::Certificate { .. })
            && !agent.request_identities().await?.iter().any(is_held);
        agent.sign_request(if is_foreign { &bare } else { identity }, hash, request).await
    };
    signing.await.map_err(|error| format!("the agent did not sign: {error}"))
}
