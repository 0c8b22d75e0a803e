//! The SSH transport, and the only place that knows russh.
//!
//! The [`router`] turns a target into a [`route`]; the [`dialer`] makes a [`link`] along it, checks the host's key and
//! does the [`login`]; [`remote`] runs commands on the link; the [`pool`] keeps it for the next run.

mod dialer;
mod known_hosts;
mod link;
mod login;
mod opaque;
mod openssh;
mod pattern;
mod pool;
pub mod probe;
mod remote;
mod route;
mod router;
pub mod simulated;
mod trust;
mod wire;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures::future::join_all;

use self::dialer::SshDialer;
use self::openssh::SshConfigs;
use self::pool::{Descriptors, Pool};
pub(super) use self::remote::check::check;
use self::router::Router;
use self::trust::HostKeyVerifier;
use crate::config::ssh::SshSettings;
use crate::policy::Permit;
use crate::problem::Result;
use crate::transport::{Dialer, Failure, Login, Preview, Prompter, Sourced, Target, Transport};

/// One context's way to its nodes.
pub struct Ssh {
    defaults: Login,
    configs: Arc<SshConfigs>,
    pool: Arc<Pool>,
    descriptors: Descriptors,
}

impl Ssh {
    /// `file` is where the settings came from.
    pub fn new(settings: SshSettings, file: &Path) -> Self {
        let descriptors = Descriptors::claim();
        let defaults = Login {
            user: settings.user,
            ssh_config: settings.config_file,
            connect_timeout: settings.connect_timeout,
            host_key_check: settings.host_key_check.map(|check| Sourced::new(check, file.display().to_string())),
            ..Login::default()
        };
        let pool = Pool::new(Duration::from_secs(settings.keep_open), descriptors.for_idle_links());
        Self { defaults, configs: Arc::default(), pool, descriptors }
    }

    fn router(&self, permit: &Permit) -> Router {
        Router::new(permit.clone(), self.defaults.clone(), self.configs.clone())
    }
}

#[async_trait]
impl Transport for Ssh {
    async fn preview(&self, permit: &Permit, targets: &[Target]) -> Vec<Result<Preview, Failure>> {
        let router = self.router(permit);
        let trust = opaque::opaque(HostKeyVerifier::default());
        let previews = targets.iter().map(|target| async {
            let route = router.route(target).await?;
            Ok(route.preview(trust.damage(&route.host_keys)?))
        });
        join_all(previews).await
    }

    fn begin(&self, permit: &Permit, targets: &[Target], prompter: Arc<dyn Prompter>) -> Arc<dyn Dialer> {
        Arc::new(SshDialer::new(
            self.router(permit),
            self.pool.clone(),
            targets.to_vec(),
            prompter,
            self.most_concurrent(),
        ))
    }

    fn most_concurrent(&self) -> usize {
        self.descriptors.most_running_nodes()
    }

    async fn shell_command(&self, permit: &Permit, target: &Target) -> Result<Vec<String>> {
        // `ssh` obeys its own configuration, which may turn off checks that the policy requires.
        self.router(permit).route(target).await?;
        openssh::shell_command(&target.host, &target.login.clone().or(&self.defaults))
    }
}

/// Nothing here is left half-changed under a lock, so one that a panic poisoned is still good.
fn locked<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}

fn random<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    aws_lc_rs::rand::fill(&mut bytes).expect("the system has random numbers");
    bytes
}

/// A word that no output contains by chance.
fn random_word() -> String {
    hex::encode(random::<12>())
}
