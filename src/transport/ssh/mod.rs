//! The SSH transport, and the only place that knows russh.
//!
//! The [`router`] turns a target into a [`route`], and the [`dialer`] makes a [`link`] along it. The [`built_in`]
//! client checks the host's key and does the [`login`] itself; where it lacks something, the system's OpenSSH makes a
//! [`master`] connection. The [`pool`] keeps either for the next run.

mod built_in;
mod dialer;
mod host;
mod jumps;
mod known_hosts;
mod link;
mod login;
mod master;
mod opaque;
mod openssh;
mod pattern;
mod pool;
pub mod probe;
mod route;
mod router;
mod session;
pub mod simulated;
mod trust;
mod tunnel;
mod wire;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures::future::join_all;

use self::dialer::SshDialer;
pub use self::master::helper;
use self::openssh::SshConfigs;
use self::pool::{Descriptors, Pool};
use self::router::Router;
use self::trust::HostKeyVerifier;
pub use self::tunnel::Tunnel;
use super::{local, locked, random};
use crate::config::ssh::SshSettings;
use crate::policy::Permit;
use crate::problem::{Problem, Result};
use crate::transport::{Dialer, Failure, Login, Preview, Prompter, Sourced, Target, Transport};

/// One context's way to its nodes.
pub struct Ssh {
    defaults: Login,
    configs: Arc<SshConfigs>,
    pool: Arc<Pool>,
    descriptors: Descriptors,
    helper: PathBuf,
}

impl Ssh {
    /// `file` is where the settings came from. `helper` is the pupdeck program, which OpenSSH calls back.
    pub fn new(settings: SshSettings, file: &Path, helper: PathBuf) -> Self {
        let descriptors = Descriptors::claim();
        let source = file.display().to_string();
        let defaults = Login {
            client: settings.client.map(|client| Sourced::new(client, &source)),
            user: settings.user,
            ssh_config: settings.config_file,
            connect_timeout: settings.connect_timeout,
            host_key_check: settings.host_key_check.map(|check| Sourced::new(check, &source)),
            ..Login::default()
        };
        let pool = Pool::new(Duration::from_secs(settings.keep_open), descriptors.for_idle_links());
        Self { defaults, configs: Arc::default(), pool, descriptors, helper }
    }

    fn router(&self, permit: &Permit) -> Router {
        Router::new(permit.clone(), self.defaults.clone(), self.configs.clone())
    }

    fn dialer(&self, permit: &Permit, targets: &[Target], prompter: Arc<dyn Prompter>) -> Arc<SshDialer> {
        SshDialer::new(self, self.router(permit), targets.to_vec(), prompter)
    }
}

#[async_trait]
impl Transport for Ssh {
    async fn preview(&self, permit: &Permit, targets: &[Target]) -> Vec<Result<Preview, Failure>> {
        let router = self.router(permit);
        let trust = opaque::opaque(HostKeyVerifier::default());
        let previews = targets.iter().map(|target| async {
            if target.is_local() {
                return Ok(local::preview());
            }
            let route = router.route(target).await?;
            Ok(route.preview(trust.damage(&route.host_keys)?))
        });
        join_all(previews).await
    }

    /// A jump host or a proxy resolves names by itself, so only a direct route can be judged here.
    async fn leads_nowhere(&self, permit: &Permit, target: &Target) -> bool {
        if target.is_local() {
            return false;
        }
        let Ok(route) = self.router(permit).route(target).await else { return false };
        let is_direct = matches!(route.via, route::Via::Tcp(_)) && target.login.ssh_command.is_none();
        is_direct
            && route.host.eq_ignore_ascii_case(&target.name)
            && tokio::net::lookup_host((route.host.as_str(), route.port)).await.is_err()
    }

    fn begin(&self, permit: &Permit, targets: &[Target], prompter: Arc<dyn Prompter>) -> Arc<dyn Dialer> {
        Arc::new(self.dialer(permit, targets, prompter))
    }

    fn most_concurrent(&self) -> usize {
        self.descriptors.most_running_nodes()
    }

    async fn shell_command(&self, permit: &Permit, target: &Target) -> Result<Vec<String>> {
        if target.is_local() {
            return Err(Problem::usage(format!("{} is this machine", target.name)).next("Use a shell of your own."));
        }
        // `ssh` obeys its own configuration, which may turn off checks that the policy requires.
        Ok(self.router(permit).route(target).await?.openssh.interactive())
    }
}
