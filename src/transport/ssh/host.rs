//! The parts of one host's route.

use std::path::PathBuf;
use std::time::Duration;

use aws_lc_rs::digest::{SHA1_FOR_LEGACY_USE_ONLY, digest};

use super::known_hosts;
use super::openssh::{Home, HostConfig, SshDestination};
use super::route::{AddressFamily, Client, HostKeys, KeySources, Methods, Timing, Via};
use crate::problem::UserOption;
use crate::transport::{Failure, FailureKind, HostKeyCheck, Login, Sourced, SshClient};

const CONNECT_TIMEOUT: u64 = 10;
const KEEPALIVE_INTERVAL: u64 = 15;
/// Keeps sums of times far from overflowing.
const LONGEST_WAIT: u64 = 86_400;

/// A login laid over OpenSSH's configuration of its host.
pub struct Host<'a> {
    alias: &'a str,
    pub user: &'a str,
    pub port: u16,
    config: &'a HostConfig,
    login: &'a Login,
    home: &'a Home,
}

impl<'a> Host<'a> {
    pub fn new(destination: &'a SshDestination, config: &'a HostConfig, login: &'a Login, home: &'a Home) -> Self {
        let user = config.text("user").unwrap_or(&home.user);
        let port = config.number("port").unwrap_or(22);
        Self { alias: destination.host(), user, port, config, login, home }
    }

    /// `keyword` is one in the configuration that the built-in client would not follow.
    pub fn client(&self, keyword: Option<&str>) -> Result<Client, Failure> {
        // FreeIPA's proxy writes the host's key to a known_hosts file while it connects.
        let fetches_keys = self.config.text("proxycommand").is_some_and(|proxy| proxy.contains("sss_ssh_knownhosts"));
        let has_binary_list = self.revoked_file().is_some_and(|file| known_hosts::is_binary_revocation_list(&file));
        let need = match keyword {
            Some(keyword) => Some(format!("{keyword} is set")),
            None if fetches_keys => Some("the ProxyCommand fetches host keys".into()),
            None => has_binary_list.then(|| "RevokedHostKeys is a binary list".into()),
        };
        match (&self.login.client, need) {
            (Some(Sourced { value: SshClient::OpenSsh, source }), _) => {
                Ok(Client::OpenSsh { why: format!("{source} asks for it") })
            }
            (Some(Sourced { value: SshClient::BuiltIn, .. }), None) => Ok(Client::BuiltIn),
            (Some(Sourced { value: SshClient::BuiltIn, source }), Some(need)) => {
                let reason =
                    format!("only OpenSSH can reach this host, as {need}, but {source} asks for the built-in client");
                Err(Failure::new(FailureKind::ConnectError, reason).cure(format!("Pass {}.", UserOption::NativeSsh)))
            }
            (_, Some(why)) => Ok(Client::OpenSsh { why }),
            (_, None) => Ok(Client::BuiltInFirst),
        }
    }

    fn revoked_file(&self) -> Option<PathBuf> {
        self.config.text("revokedhostkeys").map(|path| self.home.relocate(path))
    }

    pub fn jumps(&self) -> Option<String> {
        let configured =
            || self.config.text("proxyjump").or_else(|| self.config.text("proxycommand").and_then(as_jump));
        let hops = self.login.proxy_jump.as_deref().or_else(configured);
        hops.filter(|hops| *hops != "none").map(|hops| self.expand_tokens(hops))
    }

    pub fn direct_way(&self) -> Via {
        match (self.config.text("proxycommand"), self.config.text("addressfamily")) {
            (Some(command), _) => Via::Command(self.expand_tokens(command)),
            (None, Some("inet")) => Via::Tcp(AddressFamily::V4),
            (None, Some("inet6")) => Via::Tcp(AddressFamily::V6),
            (None, _) => Via::Tcp(AddressFamily::Any),
        }
    }

    pub fn timing(&self) -> Timing {
        let seconds = |set: Option<u64>, usual| {
            Duration::from_secs(set.filter(|&seconds| seconds > 0).unwrap_or(usual).min(LONGEST_WAIT))
        };
        Timing {
            connect: seconds(self.login.connect_timeout.or(self.config.number("connecttimeout")), CONNECT_TIMEOUT),
            keepalive: seconds(self.config.number("serveraliveinterval"), KEEPALIVE_INTERVAL),
            most_missed_keepalives: self.config.number("serveralivecountmax").unwrap_or(3),
        }
    }

    pub fn host_keys(&self) -> HostKeys {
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
            revoked_file: self.revoked_file().filter(|file| !known_hosts::is_binary_revocation_list(file)),
            hash_names: self.config.is_on("hashknownhosts"),
            from_facts: self.login.fact_host_keys.clone().unwrap_or_default(),
        }
    }

    pub fn methods(&self) -> Methods {
        let files = |keyword| self.config.all(keyword).map(|path| self.expand_path(path)).collect();
        let preferred = self.config.text("preferredauthentications");
        let is_allowed = |keyword, method| {
            !self.config.is_off(keyword) && preferred.is_none_or(|list| list.split(',').any(|name| name == method))
        };
        let keys = KeySources {
            named_file: self.login.private_key.as_ref().map(|key| self.home.expand(key)),
            files: files("identityfile"),
            certificates: files("certificatefile"),
            agent: self.agent().filter(|_| self.login.load_config != Some(false)),
            files_only: self.config.is_on("identitiesonly"),
        };
        Methods {
            keys: if is_allowed("pubkeyauthentication", "publickey") { keys } else { KeySources::default() },
            password: is_allowed("passwordauthentication", "password"),
            keyboard_interactive: is_allowed("kbdinteractiveauthentication", "keyboard-interactive"),
            gssapi: self.config.is_on("gssapiauthentication") && is_allowed("gssapiauthentication", "gssapi-with-mic"),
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

    /// `~`, `%` tokens and `${VARIABLE}`, as OpenSSH expands them in a key's path.
    fn expand_path(&self, written: &str) -> PathBuf {
        let mut expanded = String::new();
        let mut rest = written;
        while let Some((before, after)) = rest.split_once("${")
            && let Some((variable, after)) = after.split_once('}')
        {
            expanded += &self.expand_tokens(before);
            expanded += &std::env::var(variable).unwrap_or_default();
            rest = after;
        }
        self.home.expand(expanded + &self.expand_tokens(rest))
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
                Some('i') => nix::unistd::getuid().to_string(),
                Some('l') => local_host_name(),
                Some('L') => local_host_name().split('.').next().unwrap_or_default().into(),
                Some('j') => self.config.text("proxyjump").unwrap_or_default().into(),
                Some('C') => {
                    let connection = self.expand_tokens("%l%h%p%r");
                    hex::encode(digest(&SHA1_FOR_LEGACY_USE_ONLY, connection.as_bytes()))
                }
                Some('%') | None => "%".into(),
                Some(other) => format!("%{other}"),
            };
            rest = chars.as_str();
        }
        expanded + rest
    }
}

fn local_host_name() -> String {
    nix::unistd::gethostname().unwrap_or_default().to_string_lossy().into()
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
