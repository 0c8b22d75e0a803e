//! Works out a target's route, from its login and OpenSSH's configuration.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures::future::BoxFuture;

use super::locked;
use super::openssh::{Home, HostConfig, SshConfig, SshConfigs, SshDestination};
use super::route::{AddressFamily, HostKeys, KeySources, Methods, Route, Timing, Via};
use crate::policy::Permit;
use crate::transport::{Failure, FailureKind, HostKeyCheck, Login, Sourced, Target};

const MOST_HOPS: usize = 8;
const CONNECT_TIMEOUT: u64 = 10;
const KEEPALIVE_INTERVAL: u64 = 15;
/// Keeps sums of times far from overflowing.
const LONGEST_WAIT: u64 = 86_400;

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

    /// `depth` counts the hops between this host and the node.
    fn route_to<'a>(
        &'a self,
        destination: &'a SshDestination,
        login: &'a Login,
        depth: usize,
    ) -> BoxFuture<'a, Result<Arc<Route>, Failure>> {
        Box::pin(async move {
            let config = match login.load_config {
                Some(false) => HostConfig::unconfigured(destination),
                _ => self.config(login).resolve(&self.permit, destination).await?,
            };
            let host = Host::new(destination, &config, login, &self.home);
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
            Ok(Arc::new(Route { host, port, user, via, is_jump: depth > 0, timing, host_keys, methods }))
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
            private_key: node.private_key.clone(),
            host_key_check: node.host_key_check.clone().filter(|check| check.value != HostKeyCheck::Off),
            connect_timeout: node.connect_timeout,
            ssh_config: node.ssh_config.clone(),
            load_config: node.load_config,
            ..Login::default()
        };
        self.route_to(&SshDestination::of_hop(last)?, &login, depth).await
    }

    fn config(&self, login: &Login) -> Arc<SshConfig> {
        let current = || self.configs.current(&self.home, login.ssh_config.as_deref());
        locked(&self.in_use).entry(login.ssh_config.clone()).or_insert_with(current).clone()
    }
}

/// A login laid over OpenSSH's configuration of its host.
struct Host<'a> {
    alias: &'a str,
    user: &'a str,
    port: u16,
    config: &'a HostConfig,
    login: &'a Login,
    home: &'a Home,
}

impl<'a> Host<'a> {
    fn new(destination: &'a SshDestination, config: &'a HostConfig, login: &'a Login, home: &'a Home) -> Self {
        let user = config.text("user").unwrap_or(&home.user);
        let port = config.number("port").unwrap_or(22);
        Self { alias: destination.host(), user, port, config, login, home }
    }

    fn jumps(&self) -> Option<String> {
        let configured =
            || self.config.text("proxyjump").or_else(|| self.config.text("proxycommand").and_then(as_jump));
        let hops = self.login.proxy_jump.as_deref().or_else(configured);
        hops.filter(|hops| *hops != "none").map(|hops| self.expand_tokens(hops))
    }

    fn direct_way(&self) -> Via {
        match (self.config.text("proxycommand"), self.config.text("addressfamily")) {
            (Some(command), _) => Via::Command(self.expand_tokens(command)),
            (None, Some("inet")) => Via::Tcp(AddressFamily::V4),
            (None, Some("inet6")) => Via::Tcp(AddressFamily::V6),
            (None, _) => Via::Tcp(AddressFamily::Any),
        }
    }

    fn timing(&self) -> Timing {
        let seconds = |set: Option<u64>, usual| {
            Duration::from_secs(set.filter(|&seconds| seconds > 0).unwrap_or(usual).min(LONGEST_WAIT))
        };
        Timing {
            connect: seconds(self.login.connect_timeout.or(self.config.number("connecttimeout")), CONNECT_TIMEOUT),
            keepalive: seconds(self.config.number("serveraliveinterval"), KEEPALIVE_INTERVAL),
            most_missed_keepalives: self.config.number("serveralivecountmax").unwrap_or(3),
        }
    }

    fn host_keys(&self) -> HostKeys {
        let source =
            || self.login.ssh_config.as_ref().map_or("the ssh configuration".into(), |file| file.display().to_string());
        let configured = || match self.config.text("stricthostkeychecking") {
            // OpenSSH's `no` also lets a changed key through, with a warning that nobody would see here.
            Some("false" | "accept-new") => Sourced::new(HostKeyCheck::AcceptNew, source()),
            _ => Sourced::new(HostKeyCheck::On, source()),
        };
        let check = self.login.host_key_check.clone().unwrap_or_else(configured);
        let alias = self.config.text("hostkeyalias");
        let bare_name = alias.unwrap_or(&self.config.host_name).to_lowercase();
        let has_port = alias.is_none() && self.port != 22;
        let files = |keyword| self.config.paths(keyword).iter().map(|path| self.home.relocate(path)).collect();
        HostKeys {
            check: check.value,
            check_source: check.source,
            may_ask: !self.config.is_on("stricthostkeychecking") && !self.config.is_on("batchmode"),
            name: if has_port { format!("[{bare_name}]:{}", self.port) } else { bare_name.clone() },
            bare_name,
            user_files: files("userknownhostsfile"),
            system_files: files("globalknownhostsfile"),
            revoked_file: self.config.text("revokedhostkeys").map(|path| self.home.relocate(path)),
            hash_names: self.config.is_on("hashknownhosts"),
        }
    }

    fn methods(&self) -> Methods {
        let files = |keyword| self.config.all(keyword).map(|path| self.home.expand(self.expand_tokens(path))).collect();
        let keys = KeySources {
            named_file: self.login.private_key.as_ref().map(|key| self.home.expand(key)),
            files: files("identityfile"),
            certificates: files("certificatefile"),
            agent: self.agent().filter(|_| self.login.load_config != Some(false)),
            files_only: self.config.is_on("identitiesonly"),
        };
        Methods {
            keys: if self.config.is_off("pubkeyauthentication") { KeySources::default() } else { keys },
            password: !self.config.is_off("passwordauthentication"),
            keyboard_interactive: !self.config.is_off("kbdinteractiveauthentication"),
            may_ask: !self.config.is_on("batchmode"),
        }
    }

    fn agent(&self) -> Option<PathBuf> {
        let variable = match self.config.all("identityagent").next() {
            Some("none") => return None,
            None | Some("SSH_AUTH_SOCK") => "SSH_AUTH_SOCK",
            Some(value) => match value.strip_prefix('$') {
                Some(variable) => variable,
                None => return Some(self.home.relocate(value)),
            },
        };
        std::env::var_os(variable).filter(|socket| !socket.is_empty()).map(Into::into)
    }

    fn expand_tokens(&self, text: &str) -> String {
        let mut expanded = String::new();
        let mut rest = text;
        while let Some((before, after)) = rest.split_once('%') {
            let mut chars = after.chars();
            expanded += before;
            expanded += &match chars.next() {
                Some('h') => self.config.host_name.clone(),
                Some('n') => self.alias.into(),
                Some('k') => self.config.text("hostkeyalias").unwrap_or(self.alias).into(),
                Some('p') => self.port.to_string(),
                Some('r') => self.user.into(),
                Some('u') => self.home.user.clone(),
                Some('d') => self.home.folder().display().to_string(),
                Some('%') | None => "%".into(),
                Some(other) => format!("%{other}"),
            };
            rest = chars.as_str();
        }
        expanded + rest
    }
}

/// The jump host of `ssh -W %h:%p HOST`, the older spelling of ProxyJump. Run as written, it would log in to the
/// bastion once for each node, and trip its `MaxStartups`.
fn as_jump(command: &str) -> Option<&str> {
    let words: Vec<_> = command.split_whitespace().filter(|word| *word != "-q").collect();
    match words[..] {
        ["ssh", "-W", "%h:%p" | "[%h]:%p", host] | ["ssh", host, "-W", "%h:%p" | "[%h]:%p"] => {
            Some(host).filter(|host| SshDestination::of_hop(host).is_ok())
        }
        _ => None,
    }
}
