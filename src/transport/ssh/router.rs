//! Works out a target's route, from its login and OpenSSH's configuration.

use std::collections::HashMap;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use futures::future::BoxFuture;

use super::host::Host;
use super::locked;
use super::openssh::{Home, HostConfig, SshCall, SshConfig, SshConfigs, SshDestination};
use super::route::{Algorithms, Client, Route, Via};
use crate::policy::Permit;
use crate::transport::{Failure, FailureKind, HostKeyCheck, Login, Target};

const MOST_HOPS: usize = 8;

/// Finds the routes of one run, from the configuration as it was when first needed.
pub struct Router {
    permit: Permit,
    defaults: Login,
    home: Home,
    configs: Arc<SshConfigs>,
    in_use: Mutex<HashMap<Option<PathBuf>, Arc<SshConfig>>>,
}

impl Router {
    pub fn new(permit: Permit, defaults: Login, configs: Arc<SshConfigs>) -> Self {
        Self { permit, defaults, home: Home::find(), configs, in_use: Mutex::default() }
    }

    pub fn permit(&self) -> &Permit {
        &self.permit
    }

    pub async fn route(&self, target: &Target) -> Result<Arc<Route>, Failure> {
        let login = target.login.clone().or(&self.defaults);
        let destination = SshDestination::new(&target.host, login.user.as_deref(), login.port)?;
        self.route_to(&destination, &login, 0).await
    }

    /// The route to `[user@]host[:port]`, for a connection that only carries others.
    pub async fn route_of_jump(&self, hops: &str) -> Result<Arc<Route>, Failure> {
        self.last_hop(hops, &Login { user: None, ..self.defaults.clone() }, 1).await
    }

    /// The host's `ControlPath`, if its folder holds any socket. Finding it costs a call of `ssh -G` for each host.
    pub async fn control_socket(&self, route: &Route) -> Option<PathBuf> {
        let call = &route.openssh;
        let folder = call.control_folder.as_ref().filter(|_| route.client != Client::BuiltIn)?;
        folder.read_dir().ok()?.flatten().find(|entry| entry.file_type().is_ok_and(|kind| kind.is_socket()))?;
        let config = self.config(call.named_config.as_deref());
        config.resolve_alone(&self.permit, &call.destination).await.ok()?.text("controlpath").map(Into::into)
    }

    /// `depth` counts the hops between this host and the node.
    fn route_to<'a>(
        &'a self,
        destination: &'a SshDestination,
        login: &'a Login,
        depth: usize,
    ) -> BoxFuture<'a, Result<Arc<Route>, Failure>> {
        Box::pin(async move {
            let (config, keyword, algorithms) = match login.load_config {
                Some(false) => (HostConfig::unconfigured(destination), None, Algorithms::default()),
                _ => {
                    let files = self.config(login.ssh_config.as_deref());
                    let config = files.resolve(&self.permit, destination).await?;
                    let keyword = files.keyword_for_openssh(&self.permit, &config).await?;
                    let algorithms = files.algorithms(&config);
                    (config, keyword, algorithms)
                }
            };
            let host = Host::new(destination, &config, login, &self.home);
            let client = host.client(keyword)?;
            let host_keys = host.host_keys();
            if host_keys.effective_check() == HostKeyCheck::Off {
                self.permit.allow_unchecked_host_keys().map_err(|refusal| Failure {
                    cure: refusal.next_step,
                    ..Failure::new(
                        FailureKind::HostKeyError,
                        format!("{}, as {} does", refusal.cause, host_keys.check_source),
                    )
                })?;
            }
            let via = match host.jumps() {
                Some(hops) => Via::Jump(self.last_hop(&hops, login, depth + 1).await?),
                None => host.direct_way(),
            };
            let timing = host.timing();
            let methods = host.methods();
            let user = host.user.to_owned();
            let port = host.port;
            let host = config.host_name.clone();
            let openssh = SshCall::new(destination, login, &config, &self.home);
            Ok(Arc::new(Route {
                host,
                port,
                user,
                via,
                is_jump: depth > 0,
                timing,
                host_keys,
                methods,
                algorithms,
                client,
                openssh,
            }))
        })
    }

    /// As with `ssh -J`, a jump host does not take the node's user or port, nor leave its key unchecked.
    async fn last_hop(&self, hops: &str, node: &Login, depth: usize) -> Result<Arc<Route>, Failure> {
        if depth > MOST_HOPS {
            return Err(Failure::new(
                FailureKind::ConnectError,
                format!("more than {MOST_HOPS} jump hosts lead to {hops}"),
            )
            .cure("Look for a loop of ProxyJump lines."));
        }
        let (earlier, last) = hops.rsplit_once(',').map_or((None, hops), |(earlier, last)| (Some(earlier), last));
        let login = Login {
            proxy_jump: earlier.map(Into::into),
            client: node.client.clone(),
            ssh_command: node.ssh_command.clone(),
            private_key: node.private_key.clone(),
            host_key_check: node.host_key_check.clone().filter(|check| check.value != HostKeyCheck::Off),
            connect_timeout: node.connect_timeout,
            ssh_config: node.ssh_config.clone(),
            load_config: node.load_config,
            ..Login::default()
        };
        self.route_to(&SshDestination::of_hop(last)?, &login, depth).await
    }

    fn config(&self, named: Option<&Path>) -> Arc<SshConfig> {
        let current = || self.configs.current(&self.home, named);
        locked(&self.in_use).entry(named.map(Into::into)).or_insert_with(current).clone()
    }
}
