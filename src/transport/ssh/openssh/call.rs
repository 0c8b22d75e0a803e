//! The arguments that make `ssh` reach a host as a run would.

use std::path::PathBuf;

use super::{Home, HostConfig, SshDestination};
use crate::transport::{HostKeyCheck, Login};

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct SshCall {
    /// `ssh`, or what stands in for it.
    program: Vec<String>,
    /// The files and keys. They come after any others, since `ssh` takes the first value of an option.
    options: Vec<String>,
    /// What an interactive `ssh` needs besides: a master connection leaves these to pupdeck.
    interactive_options: Vec<String>,
    pub destination: SshDestination,
    /// The configuration file that the login names.
    pub named_config: Option<PathBuf>,
    /// Where the operator's own master connections would be.
    pub control_folder: Option<PathBuf>,
    pub forwards_agent: bool,
    /// OpenSSH 8.7 brought this keyword, and older ones refuse it even as `no`.
    pub forks_after_login: bool,
    pub system_known_hosts: Vec<String>,
}

impl SshCall {
    pub fn new(destination: &SshDestination, login: &Login, config: &HostConfig, home: &Home) -> Self {
        Self {
            program: login.ssh_command.clone().filter(|words| !words.is_empty()).unwrap_or_else(|| vec!["ssh".into()]),
            options: file_options(login, config, home),
            interactive_options: interactive_options(login),
            destination: destination.clone(),
            named_config: login.ssh_config.clone(),
            control_folder: config.text("controlpath").and_then(|path| Some(PathBuf::from(path).parent()?.into())),
            forwards_agent: config.text("forwardagent").is_some() && !config.is_off("forwardagent"),
            forks_after_login: config.is_on("forkafterauthentication"),
            system_known_hosts: config.paths("globalknownhostsfile"),
        }
    }

    pub fn interactive(&self) -> Vec<String> {
        self.with(&self.interactive_options)
    }

    /// The program and its arguments.
    pub fn with(&self, first_options: &[String]) -> Vec<String> {
        [&self.program[..], first_options, &self.options, &self.destination.arguments()].concat()
    }
}

fn file_options(login: &Login, config: &HostConfig, home: &Home) -> Vec<String> {
    let mut words = Vec::new();
    if login.load_config == Some(false) {
        words.extend(["-F".into(), "/dev/null".into(), "-oIdentityAgent=none".into()]);
    } else if let Some(file) = home.config_file(login.ssh_config.as_deref()) {
        words.extend(["-F".into(), file.display().to_string()]);
    }
    for key in login.private_key.iter().map(|key| home.expand(key)).chain(home.keys_unseen_by_openssh()) {
        words.extend(["-i".into(), key.display().to_string()]);
    }
    let known_hosts = config.paths("userknownhostsfile");
    let relocated: Vec<String> = known_hosts.iter().map(|path| home.relocate(path).display().to_string()).collect();
    if relocated != known_hosts {
        words.push(files_option("UserKnownHostsFile", &relocated));
    }
    words
}

pub fn files_option(keyword: &str, paths: &[String]) -> String {
    let quoted: Vec<String> = paths.iter().map(|path| format!("\"{path}\"")).collect();
    format!("-o{keyword}={}", quoted.join(" "))
}

fn interactive_options(login: &Login) -> Vec<String> {
    let mut words = Vec::new();
    words.extend(login.proxy_jump.iter().map(|hops| format!("-J{hops}")));
    words.extend(login.connect_timeout.map(|seconds| format!("-oConnectTimeout={seconds}")));
    match login.host_key_check.as_ref().map(|check| check.value) {
        None => {}
        Some(HostKeyCheck::On) => words.push("-oStrictHostKeyChecking=ask".into()),
        Some(HostKeyCheck::AcceptNew) => words.push("-oStrictHostKeyChecking=accept-new".into()),
        Some(HostKeyCheck::Off) => {
            words.extend(["-oStrictHostKeyChecking=no".into(), "-oUserKnownHostsFile=/dev/null".into()]);
        }
    }
    words
}
