//! The checks of `pupdeck doctor`. Each says what it found, or what is wrong and how to cure it.

use std::path::Path;
use std::sync::Arc;

use tokio::sync::watch;

use super::login::agent;
use crate::policy::Permit;
use crate::problem::{Problem, Result};
use crate::text::count_of;
use crate::transport::{Connection, Exec, ExecEnd, Prompter, RunAs, Stop, Target, Transport};

pub async fn agent() -> Result<String> {
    let Some(socket) = std::env::var_os("SSH_AUTH_SOCK").filter(|socket| !socket.is_empty()) else {
        return Ok("none (SSH_AUTH_SOCK is not set), so key files are used".into());
    };
    let socket = Path::new(&socket);
    match agent::identities(socket).await {
        Ok(keys) if keys.is_empty() => Ok("it holds no keys (ssh-add loads them), so key files are used".into()),
        Ok(keys) => Ok(format!("{} at {}", count_of(keys.len(), "key"), socket.display())),
        Err(why) => Err(Problem::failed(format!("cannot use the agent at {}: {why}", socket.display()))
            .next("Start one with `eval $(ssh-agent)`. In tmux, SSH_AUTH_SOCK may be left from an earlier login.")),
    }
}

/// Logs in, then becomes the target's run-as user, or root.
pub async fn node(
    transport: &dyn Transport,
    permit: &Permit,
    target: &Target,
    prompter: Arc<dyn Prompter>,
) -> Vec<(&'static str, Result<String>)> {
    let targets = std::slice::from_ref(target);
    let logging_in = async {
        let preview = transport.preview(permit, targets).await.remove(0)?;
        let connection = transport.begin(permit, targets, prompter).connect(target).await?;
        let user = user_name(&*connection, RunAs::User(preview.user)).await?;
        let via: String = preview.via.iter().map(|hop| format!(", through {hop}")).collect();
        let check =
            preview.host_key_check.map(|check| format!("; host-key check: {}", check.value)).unwrap_or_default();
        let client = preview.by_openssh.map(|why| format!("; by OpenSSH, as {why}")).unwrap_or_default();
        let warnings: String = preview.warnings.iter().map(|warning| format!("\n{warning}")).collect();
        Ok((connection, format!("logged in to {} as {user}{via}{check}{client}{warnings}", target.host)))
    };
    match logging_in.await {
        Ok((connection, found)) => {
            let sudo = user_name(&*connection, RunAs::TargetOr("root".into())).await;
            vec![("ssh", Ok(found)), ("sudo", sudo.map(|user| format!("commands can run as {user}")))]
        }
        Err(problem) => vec![("ssh", Err(problem))],
    }
}

async fn user_name(connection: &dyn Connection, run_as: RunAs) -> Result<String> {
    let mut said = Vec::new();
    let mut keep = |_, bytes: &[u8]| said.extend(bytes.iter().take(200_usize.saturating_sub(said.len())));
    let end = connection.exec(Exec::new("id -un").run_as(run_as), &mut keep, watch::channel(Stop::None).1).await;
    let said = String::from_utf8_lossy(&said).trim().to_owned();
    match end {
        ExecEnd::Exited(0) => Ok(said),
        ExecEnd::Exited(status) => Err(Problem::failed(format!("`id -un` ended with status {status}: {said}"))
            .next("Try it by hand, and look at the account's PATH and start-up files.")),
        ExecEnd::NotStarted(failure) => Err(failure.into()),
        _ => Err(Problem::failed("the connection was lost").next("Look at the node's sshd log.")),
    }
}
