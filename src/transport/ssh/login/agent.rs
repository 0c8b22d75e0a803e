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
    let signing = async { AgentClient::connect_uds(socket).await?.sign_request(identity, hash, request).await };
    signing.await.map_err(|error| format!("the agent did not sign: {error}"))
}
