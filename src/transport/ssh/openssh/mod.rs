//! OpenSSH's client configuration. Only `ssh -G` reads every form of it rightly, so it is asked, once for each group
//! of hosts that the files cannot tell apart.
//!
//! Start at [`SshConfig::resolve`]. `outline.rs` forms the groups, `host_config.rs` reads the answer, and `needs.rs`
//! finds in it what only OpenSSH can do. `call.rs` has the arguments that make `ssh` reach a host as a run would.

mod call;
mod home;
mod host_config;
mod needs;
mod outline;

use std::collections::HashMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tokio::process::Command;
use tokio::sync::{OnceCell, Semaphore};

pub use self::call::{SshCall, files_option};
pub use self::home::Home;
pub use self::host_config::HostConfig;
use self::outline::{ConfigMatch, ConfigOutline};
use super::locked;
use super::route::Algorithms;
use crate::policy::Permit;
use crate::transport::{Failure, FailureKind};

/// `Match exec` may answer differently later although no file has changed.
const ANSWERS_LAST: Duration = Duration::from_secs(60);
const TIME_LIMIT: Duration = Duration::from_secs(20);
const AT_ONCE: usize = 3;

/// What follows `ssh`. Its parts are safe to put in a shell command, as ProxyCommand and `Match exec` do.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SshDestination {
    host: String,
    user: Option<String>,
    port: Option<u16>,
}

impl SshDestination {
    pub fn new(host: &str, user: Option<&str>, port: Option<u16>) -> Result<Self, Failure> {
        let check = |what: &str, name: &str, punctuation: &str| {
            let is_plain = name.chars().all(|c| c.is_alphanumeric() || punctuation.contains(c));
            if is_plain && (1..=255).contains(&name.len()) && !name.starts_with('-') {
                return Ok(name.to_owned());
            }
            Err(Failure::new(
                FailureKind::ConnectError,
                format!("{:?} is not a {what} name", crate::text::fit(name, 80)),
            )
            .cure(format!("Use up to 255 letters, digits and characters of {punctuation}")))
        };
        let user = user.map(|user| check("user", user, "._-@+\\:=,#")).transpose()?;
        Ok(Self { host: check("host", host, "._-:")?, user, port })
    }

    /// One hop of a ProxyJump: `[ssh://][user@]host[:port]`.
    pub fn of_hop(hop: &str) -> Result<Self, Failure> {
        let hop = hop.trim().trim_start_matches("ssh://");
        let (user, address) = hop.rsplit_once('@').map_or((None, hop), |(user, address)| (Some(user), address));
        let (host, port) = match address.rsplit_once(':') {
            Some((host, port)) if host.ends_with(']') || !host.contains(':') => (host, Some(port)),
            _ => (address, None),
        };
        let bad_port = |_| Failure::new(FailureKind::ConnectError, format!("the jump host {hop} has a bad port"));
        Self::new(host.trim_matches(['[', ']']), user, port.map(str::parse).transpose().map_err(bad_port)?)
    }

    pub fn host(&self) -> &str {
        &self.host
    }

    fn arguments(&self) -> Vec<String> {
        let user = self.user.iter().flat_map(|user| ["-l".into(), user.clone()]);
        let port = self.port.iter().flat_map(|port| ["-p".into(), port.to_string()]);
        user.chain(port).chain(["--".into(), self.host.clone()]).collect()
    }
}

/// Lets a confirmation, its run and the next run share their answers.
#[derive(Default)]
pub struct SshConfigs(Mutex<HashMap<Option<PathBuf>, Arc<SshConfig>>>);

impl SshConfigs {
    /// The configuration as it is now: the named file, or else OpenSSH's usual ones.
    pub fn current(&self, home: &Home, named: Option<&Path>) -> Arc<SshConfig> {
        let file = home.config_file(named);
        let outline = ConfigOutline::read(home, file.as_deref());
        let mut configs = locked(&self.0);
        if let Some(config) = configs.get(&file).filter(|it| it.outline == outline && it.read.elapsed() < ANSWERS_LAST)
        {
            return config.clone();
        }
        let answers = Mutex::default();
        let turns = Semaphore::new(AT_ONCE);
        let read = Instant::now();
        let config =
            Arc::new(SshConfig { file: file.clone(), outline, read, answers, defaults: OnceCell::new(), turns });
        configs.insert(file, config.clone());
        config
    }
}

pub struct SshConfig {
    file: Option<PathBuf>,
    outline: ConfigOutline,
    read: Instant,
    answers: Mutex<HashMap<Group, Arc<OnceCell<Answer>>>>,
    /// What OpenSSH does with no configuration.
    defaults: OnceCell<Result<HostConfig, Failure>>,
    turns: Semaphore,
}

type Group = (ConfigMatch, Option<String>, Option<u16>);

/// The host that `ssh -G` was asked about, and what it said.
type Answer = (String, Result<HostConfig, Failure>);

impl SshConfig {
    pub async fn resolve(&self, permit: &Permit, destination: &SshDestination) -> Result<HostConfig, Failure> {
        let (sample, answer) = self.ask_once(permit, self.outline.likeness(&destination.host), destination).await;
        if sample == destination.host {
            return answer;
        }
        if let Ok(mut config) = answer
            && let Some(host_name) = self.outline.host_name_like(&sample, &config.host_name, &destination.host)
        {
            config.host_name = host_name;
            return Ok(config);
        }
        self.resolve_alone(permit, destination).await
    }

    /// The host's own answer, for the values that differ within a group, such as `ControlPath`.
    pub async fn resolve_alone(&self, permit: &Permit, destination: &SshDestination) -> Result<HostConfig, Failure> {
        self.ask_once(permit, ConfigMatch::Unique(destination.host.clone()), destination).await.1
    }

    /// OpenSSH's own defaults restrict nothing, and an old one's would rule out newer algorithms.
    pub fn algorithms(&self, host: &HostConfig) -> Algorithms {
        let list = |keyword: &str| {
            host.text(&keyword.to_lowercase()).filter(|_| self.outline.may_set(keyword)).map(Into::into)
        };
        Algorithms { key_exchanges: list("KexAlgorithms"), ciphers: list("Ciphers"), macs: list("MACs") }
    }

    /// A keyword in a host's configuration that the built-in client would not follow.
    pub async fn keyword_for_openssh(
        &self,
        permit: &Permit,
        host: &HostConfig,
    ) -> Result<Option<&'static str>, Failure> {
        if !needs::keywords().any(|keyword| self.outline.may_set(keyword)) {
            return Ok(None);
        }
        let anywhere = SshDestination::new("host.invalid", None, None)?;
        let defaults = self.defaults.get_or_init(|| self.ask(permit, Some(Path::new("/dev/null")), &anywhere)).await;
        Ok(needs::unfollowed(host, defaults.as_ref().map_err(Clone::clone)?))
    }

    async fn ask_once(&self, permit: &Permit, likeness: ConfigMatch, destination: &SshDestination) -> Answer {
        let group = (likeness, destination.user.clone(), destination.port);
        let answer = locked(&self.answers).entry(group).or_default().clone();
        let ask = || async {
            let _turn = self.turns.acquire().await;
            let started = Instant::now();
            let config = self.ask(permit, self.file.as_deref(), destination).await;
            self.log(destination, &config, started.elapsed());
            (destination.host.clone(), config)
        };
        answer.get_or_init(ask).await.clone()
    }

    fn log(&self, destination: &SshDestination, answer: &Result<HostConfig, Failure>, took: Duration) {
        let arguments = destination.arguments().join(" ");
        let file = self.file.as_ref().map(|file| file.display().to_string());
        let ms = took.as_millis();
        match answer {
            Ok(config) => tracing::info!(arguments, file, ms, hostname = config.host_name, "ssh -G answered"),
            Err(failure) => tracing::warn!(arguments, file, ms, why = failure.reason, "ssh -G failed"),
        }
    }

    async fn ask(&self, _: &Permit, file: Option<&Path>, destination: &SshDestination) -> Result<HostConfig, Failure> {
        let failed = |why: &str| Failure::new(FailureKind::ConnectError, format!("ssh -G failed: {why}"));
        let mut ssh = Command::new("ssh");
        ssh.args(["-G", "-T"]).args(file.into_iter().flat_map(|file| [Path::new("-F"), file]));
        ssh.args(destination.arguments()).stdin(Stdio::null()).process_group(0).kill_on_drop(true);
        match tokio::time::timeout(TIME_LIMIT, ssh.output()).await {
            Ok(Ok(output)) if output.status.success() => {
                Ok(HostConfig::parse(destination, &String::from_utf8_lossy(&output.stdout)))
            }
            Ok(Ok(output)) => {
                let complaint = String::from_utf8_lossy(&output.stderr);
                Err(failed(complaint.lines().next().unwrap_or_default().trim()).cure("Correct the ssh configuration."))
            }
            Ok(Err(error)) if error.kind() == ErrorKind::NotFound && self.outline.is_empty() => {
                Ok(HostConfig::unconfigured(destination))
            }
            Ok(Err(error)) => Err(failed(&error.to_string()).cure("Install OpenSSH's client, which reads ssh_config.")),
            Err(_) => Err(failed("it did not finish").cure("Look for a `Match exec` command that hangs.")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hops_are_read_in_every_form() {
        let arguments = |hop| SshDestination::of_hop(hop).unwrap().arguments().join(" ");
        assert_eq!(arguments("gate"), "-- gate");
        assert_eq!(arguments("ssh://me@corp@gate:2200"), "-l me@corp -p 2200 -- gate");
        assert_eq!(arguments("[fd00::1]:22"), "-p 22 -- fd00::1");
        assert_eq!(arguments("fd00::1"), "-- fd00::1");
        assert!(SshDestination::of_hop("gate:ssh").is_err());
    }

    #[test]
    fn names_that_a_shell_or_ssh_would_act_on_are_refused() {
        for name in ["", "-oProxyCommand=id", "a;id", "$(id)", "a b", "a\nb", "a'b", "%h", &"a".repeat(256)] {
            assert!(SshDestination::new(name, None, None).is_err(), "host {name}");
            assert!(SshDestination::new("web", Some(name), None).is_err(), "user {name}");
        }
    }
}
