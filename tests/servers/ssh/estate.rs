//! Keys, configuration, agents and sshds of a test's own, inside the lab.

use std::fs;
use std::net::TcpListener;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use pupdeck::transport::{Login, Target};

use crate::support::home::{Home, finish};
use crate::support::lab;

/// Its folder starts with the host key `host`, the user key `id`, and no known hosts.
pub struct Estate(Home);

pub struct Daemon {
    process: Child,
    pub port: u16,
    log: PathBuf,
}

impl Estate {
    pub fn new() -> Self {
        lab::require();
        let estate = Self(Home::new());
        estate.sh("chmod 755 . && touch known_hosts");
        estate.key("host", "-t ed25519");
        estate.key("id", "-t ed25519");
        estate.authorise("id");
        estate
    }

    /// As [`Self::new`], with `host` known as every host's key.
    pub fn known() -> Self {
        let estate = Self::new();
        estate.know("*", "host");
        estate
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Runs a script in the estate's folder.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        let mut sh = Command::new("sh");
        sh.args(["-ec", script]).current_dir(self.0.path()).env("SSH_AUTH_SOCK", self.path("agent"));
        finish(sh, "").exits(0).stdout
    }

    pub fn key(&self, name: &str, options: &str) {
        self.sh(&format!("ssh-keygen -q -N '' -f {name} {options}"));
    }

    /// The only key that the estate's sshds take.
    pub fn authorise(&self, key: &str) {
        self.sh(&format!("install -m 644 {key}.pub authorized_keys"));
    }

    pub fn know(&self, hosts: &str, key: &str) {
        self.sh(&format!("echo \"{hosts} $(cat {key}.pub)\" >>known_hosts"));
    }

    /// `DIR` stands for the estate's folder, here and in [`Self::target`].
    pub fn sshd(&self, settings: &str) -> Daemon {
        self.sshd_with_mounts("true", settings)
    }

    /// `mounts` is a script that changes the files that this sshd alone sees.
    pub fn sshd_with_mounts(&self, mounts: &str, settings: &str) -> Daemon {
        let port = TcpListener::bind("0.0.0.0:0").unwrap().local_addr().unwrap().port();
        let host_key = if settings.contains("HostKey ") { "" } else { "HostKey DIR/host" };
        let usual = "AuthorizedKeysFile DIR/authorized_keys\nStrictModes no\nPidFile none\nLogLevel VERBOSE";
        // Of this keyword, sshd takes the last.
        let startups = if settings.contains("MaxStartups") { "" } else { "MaxStartups 100" };
        let config = self.write(
            &format!("sshd-{port}"),
            &format!("{settings}\n{host_key}\n{startups}\n{usual}\nListenAddress 0.0.0.0:{port}"),
        );
        let log = self.0.write(&format!("log-{port}"), "");
        let mut sshd = Command::new("unshare");
        sshd.args(["--mount", "sh", "-c", &format!("{mounts} && exec /usr/sbin/sshd -Df \"$0\" -E \"$1\"")]);
        let process = sshd.arg(config).arg(&log).current_dir(self.0.path()).spawn().unwrap();
        let daemon = Daemon { process, port, log };
        wait_until(|| daemon.logged("Server listening") > 0);
        daemon
    }

    /// Listens at `DIR/agent`.
    pub fn agent(&self) -> Daemon {
        let process = Command::new("ssh-agent")
            .args(["-P", "/usr/lib/openssh/*", "-Da"])
            .arg(self.path("agent"))
            .stdout(Stdio::null())
            .spawn();
        let agent = Daemon { process: process.unwrap(), port: 0, log: PathBuf::new() };
        wait_until(|| self.path("agent").exists());
        agent
    }

    /// A Kerberos realm. `krb5.conf` names it, `keytab` has the key of `localhost`, and `tickets` those of `deploy`.
    pub fn kdc(&self) -> Daemon {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let config = format!(
            "[libdefaults]\ndefault_realm = LAB.TEST\ndns_lookup_kdc = false\ndns_canonicalize_hostname = false\n\
            qualify_shortname = \"\"\nudp_preference_limit = 1\n\
            [realms]\nLAB.TEST = {{\nkdc = 127.0.0.1:{port}\ndatabase_name = DIR/realm\nkey_stash_file = DIR/stash\n\
            kdc_listen = 127.0.0.1:{port}\nkdc_tcp_listen = 127.0.0.1:{port}\n}}\n[logging]\nkdc = FILE:DIR/kdc-log\n"
        );
        self.write("krb5.conf", &config);
        let realm = "export KRB5_CONFIG=$PWD/krb5.conf KRB5_KDC_PROFILE=$PWD/krb5.conf PATH=$PATH:/usr/sbin";
        self.sh(&format!(
            "{realm}; kdb5_util create -s -P master; kadmin.local addprinc -pw {} deploy
            kadmin.local addprinc -randkey host/localhost; kadmin.local ktadd -k keytab host/localhost",
            lab::PASSWORD
        ));
        let log = self.0.write("kdc-log", "");
        let mut kdc = Command::new("sh");
        let process =
            kdc.args(["-c", &format!("{realm}; exec krb5kdc -n")]).current_dir(self.0.path()).spawn().unwrap();
        let kdc = Daemon { process, port, log };
        wait_until(|| kdc.logged("commencing operation") > 0);
        self.sh(&format!("{realm}; echo {} | kinit -c tickets deploy", lab::PASSWORD));
        kdc
    }

    /// A target whose ssh_config is `settings`, then the estate's user, key and known_hosts.
    pub fn target(&self, host: &str, port: u16, settings: &str) -> Target {
        let key = if settings.contains("IdentityFile") { "" } else { "IdentityFile DIR/id" };
        let usual =
            "User deploy\nUserKnownHostsFile DIR/known_hosts\nGlobalKnownHostsFile /dev/null\nIdentityAgent none";
        let config = self.write("config", &format!("{settings}\nHost *\n{key}\n{usual}\nPort {port}\n"));
        Target { login: Login { ssh_config: Some(config), ..Login::default() }, ..Target::named(host) }
    }

    /// As [`Self::target`], for hosts with addresses of their own that all reach the same sshd.
    pub fn targets(&self, count: usize, port: u16, settings: &str) -> Vec<Target> {
        (1..=count).map(|number| self.target(&format!("127.8.0.{number}"), port, settings)).collect()
    }

    fn write(&self, name: &str, text: &str) -> PathBuf {
        self.0.write(name, text.replace("DIR", self.0.path().to_str().unwrap()))
    }
}

impl Daemon {
    pub fn logged(&self, words: &str) -> usize {
        fs::read_to_string(&self.log).unwrap().matches(words).count()
    }

    pub fn commands_running(&self) -> usize {
        let sshds = sshds_below(&self.process.id().to_string());
        pgrep(&["-P", &sshds.join(",")]).iter().filter(|child| !sshds.contains(child)).count()
    }

    /// Signals the sshd processes that serve connections, and none of the commands that they started.
    pub fn signal_connections(&self, signal: Signal) {
        for id in sshds_below(&self.process.id().to_string()) {
            let _ = kill(Pid::from_raw(id.parse().unwrap()), signal);
        }
    }
}

fn sshds_below(parent: &str) -> Vec<String> {
    let children = pgrep(&["-P", parent, "^sshd"]).into_iter();
    children.flat_map(|child| [sshds_below(&child), vec![child]].concat()).collect()
}

fn pgrep(arguments: &[&str]) -> Vec<String> {
    let listed = Command::new("pgrep").args(arguments).output().unwrap().stdout;
    String::from_utf8(listed).unwrap().lines().map(Into::into).collect()
}

impl Drop for Daemon {
    fn drop(&mut self) {
        self.signal_connections(Signal::SIGKILL);
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

fn wait_until(is_ready: impl Fn() -> bool) {
    let has_started = (0..3_000).any(|_| {
        std::thread::sleep(Duration::from_millis(20));
        is_ready()
    });
    assert!(has_started, "the daemon did not start");
}

/// How many processes have these words in their command line.
pub fn processes(words: &str) -> usize {
    pgrep(&["-f", words]).len()
}
