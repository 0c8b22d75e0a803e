//! Reads a command line, and picks the simulation for each command in it.

use std::time::Duration;

use super::{Machine, NOT_FOUND, boot};
use crate::source::Source;

const HELP: &str = "\
This node is simulated. It knows these commands, joined by ; or &&, with or without sudo:
  uptime   hostname   uname -r   whoami   date   df -h   free -h   facter os.name   cat /etc/os-release
  systemctl status|is-active|restart UNIT   systemctl --failed   journalctl -u UNIT   journalctl --vacuum-size=1G
  apt-get update|upgrade|clean   dnf makecache|upgrade|clean   puppet agent -t [--noop]
  cloud-init status [--long]   cat /var/log/cloud-init-output.log
  echo TEXT   sleep SECONDS   true   false   exit STATUS";

impl Machine<'_> {
    pub(super) async fn run_script(&mut self, script: &str) -> u8 {
        let mut status = 0;
        for list in split_unquoted(script, &[";", "\n"]) {
            for command in split_unquoted(list, &["&&"]) {
                let words = shlex::split(command).filter(|_| split_unquoted(command, &["|", ">", "<", "&"]).len() == 1);
                let Some(words) = words else {
                    return self.fail(2, "sh: pipes, redirections and open quotes are not simulated").await;
                };
                match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
                    [] => {}
                    ["exit"] => return status,
                    ["exit", code] => return code.parse().unwrap_or(2),
                    ["sudo", ref words @ ..] => {
                        let user = std::mem::replace(&mut self.user, "root".into());
                        status = self.run_command(words).await;
                        self.user = user;
                    }
                    ref words => status = self.run_command(words).await,
                }
                if status != 0 {
                    break;
                }
            }
        }
        status
    }

    async fn run_command(&self, words: &[&str]) -> u8 {
        self.work(30).await;
        match words {
            [] | ["true", ..] => 0,
            ["false", ..] => 1,
            ["help", ..] => self.succeed(HELP).await,
            ["echo", words @ ..] => self.succeed(words.join(" ")).await,
            ["sleep", seconds] => self.sleep(seconds).await,
            ["whoami"] | ["id", "-un"] => self.succeed(&self.user).await,
            ["hostname"] | ["hostname", "-s"] => self.succeed(self.node.hostname()).await,
            ["hostname", ..] => self.succeed(&self.node.certname).await,
            ["date", ..] => self.succeed(self.nodes.demo.now().strftime("%a %b %e %T UTC %Y").to_string()).await,
            ["uname", options @ ..] => self.succeed(self.uname(options)).await,
            ["uptime", ..] => self.succeed(self.uptime()).await,
            ["df", options @ ..] => self.succeed(self.disks(options)).await,
            ["free", ..] => self.succeed(self.memory()).await,
            [program @ ("facter" | "puppet"), ..] if self.is_unborn() => self.lacks(program).await,
            ["cloud-init", "status", options @ ..] => self.boot_status(options.contains(&"--long")).await,
            ["cat" | "tail", .., boot::LOG] => self.succeed(self.boot_log()).await,
            ["test", "-e" | "-f", boot::FINISHED] => 0,
            ["facter", paths @ ..] => self.succeed(self.facter(paths)).await,
            ["cat", "/etc/os-release"] => self.succeed(self.os_release()).await,
            ["systemctl", words @ ..] => self.systemctl(words).await,
            ["journalctl", words @ ..] => self.journalctl(words).await,
            [tool @ ("apt" | "apt-get" | "dnf" | "yum"), words @ ..] => self.manage_packages(tool, words).await,
            ["puppet", words @ ..] => self.puppet(words).await,
            _ => self.not_simulated(&words.join(" ")).await,
        }
    }

    async fn sleep(&self, seconds: &str) -> u8 {
        match seconds.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()) {
            Some(time) => {
                tokio::time::sleep(time).await;
                0
            }
            None => self.fail(1, format!("sleep: invalid time interval '{seconds}'")).await,
        }
    }

    pub(super) async fn not_simulated(&self, command: &str) -> u8 {
        self.fail(NOT_FOUND, format!("{command}: not simulated. `help` lists what is.")).await
    }
}

fn split_unquoted<'a>(text: &'a str, separators: &[&str]) -> Vec<&'a str> {
    let mut parts = Vec::new();
    let mut start = 0;
    let mut open_quote = None;
    for (at, c) in text.char_indices() {
        match (open_quote, c) {
            _ if at < start => {}
            (None, '\'' | '"') => open_quote = Some(c),
            (None, _) => {
                if let Some(separator) = separators.iter().find(|separator| text[at..].starts_with(**separator)) {
                    parts.push(&text[start..at]);
                    start = at + separator.len();
                }
            }
            (Some(quote), _) => open_quote = Some(quote).filter(|_| quote != c),
        }
    }
    parts.push(&text[start..]);
    parts
}
