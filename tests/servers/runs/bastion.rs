//! Several people on one machine: the system policy, the shared journal and syslog.

use std::fs;
use std::os::unix::net::UnixDatagram;
use std::path::PathBuf;
use std::process::Command;

use super::{Background, Latch, open_to_all, outcomes, spares, wrapped};
use crate::support::home::{Ended, Home, finish};
use crate::support::lab;

/// Mounts, for one process alone, a policy folder, a `/dev` with our own log socket, and the binary where all can
/// reach it.
const ENTER: &str = r#"set -e; here=$1; shift
    mount --bind "$here/etc" /etc/pupdeck
    mount --bind "$1" "$here/pupdeck"; shift
    for device in null urandom; do mount --bind /dev/$device "$here/dev/$device"; done
    mount --rbind "$here/dev" /dev
    exec "$@""#;

const LOGIN: [&str; 4] = ["--private-key", "key", "--connect-timeout", "60"];

pub struct Bastion {
    pub folder: Home,
    log: UnixDatagram,
}

impl Bastion {
    /// The shared journal is added to `policy`, last, so that `journal` can add to its section.
    pub fn new(policy: &str, journal: &str) -> Self {
        lab::require();
        let folder = Home::new();
        let runs = folder.path().join("runs");
        folder.write("etc/policy.toml", format!("{policy}\n[journal]\nfolder = {runs:?}\n{journal}"));
        for name in ["pupdeck", "dev/null", "dev/urandom"] {
            _ = folder.write(name, "");
        }
        fs::create_dir(&runs).unwrap();
        let log = UnixDatagram::bind(folder.path().join("dev/log")).unwrap();
        log.set_nonblocking(true).unwrap();
        for (name, mode) in [
            ("", 0o755),
            ("etc", 0o755),
            ("etc/policy.toml", 0o644),
            ("dev", 0o755),
            ("dev/log", 0o666),
            ("runs", 0o1777),
        ] {
            open_to_all(&folder.path().join(name), mode);
        }
        Self { folder, log }
    }

    pub fn binary(&self) -> PathBuf {
        self.folder.path().join("pupdeck")
    }

    /// `command`, as root, with this bastion's mounts.
    fn enter(&self, command: &Command) -> Command {
        let here = self.folder.path().to_str().unwrap();
        wrapped("unshare", &["-m", "sh", "-c", ENTER, "-", here, env!("CARGO_BIN_EXE_pupdeck")], command)
    }

    fn command(&self, user: &str, args: &[&str]) -> Command {
        let account = nix::unistd::User::from_name(user).unwrap().unwrap();
        let home = self.folder.path().join(user);
        if !home.exists() {
            let key = self.folder.write(&format!("{user}/key"), fs::read(lab::SSH_KEY).unwrap());
            open_to_all(&key, 0o600);
            for path in [&home, &key] {
                nix::unistd::chown(path, Some(account.uid), None).unwrap();
            }
        }
        let mut command = Command::new("setpriv");
        command
            .args(["--reuid", user, "--regid", &account.gid.to_string(), "--init-groups"])
            .arg(self.binary())
            .args(args);
        command.current_dir(&home).env("HOME", &home).envs([("PATH", "/usr/bin:/bin"), ("USER", "somebody-else")]);
        self.enter(&command)
    }

    fn run_command(&self, user: &str, command: &str, more: &[&str]) -> Command {
        self.command(user, &[&["command", "run", command, "-t", &spares(2), "--yes"], &LOGIN[..], more].concat())
    }

    pub fn run(&self, user: &str, command: &str, more: &[&str]) -> Ended {
        finish(self.run_command(user, command, more), "")
    }

    fn pupdeck(&self, user: &str, args: &[&str]) -> Ended {
        finish(self.command(user, args), "")
    }

    fn logged(&self) -> Vec<String> {
        let mut buffer = [0; 8192];
        std::iter::from_fn(|| {
            self.log.recv(&mut buffer).ok().map(|size| String::from_utf8_lossy(&buffer[..size]).into())
        })
        .collect()
    }
}

#[test]
fn the_policy_says_who_runs_how_and_who_sees_secrets() {
    let policy = "require_host_key_check = true\n[run]\nusers = ['deploy']\n[reveal_secrets]\nusers = ['deploy']\n\
        [require_reason]\nnodes = ['spare052.*']";
    let bastion = Bastion::new(policy, "");
    bastion.run("nosudo", "true", &["--reason", "r"]).exits(3).says("does not allow nosudo to run");
    bastion.run("deploy", "true", &[]).exits(3).says("needs a reason");
    bastion.run("deploy", "true", &["--reason", "r", "--no-host-key-check"]).exits(3).says("host-key checks");
    bastion.run("deploy", "true", &["--reason", "r"]).exits(0);
    let reveal = |user| bastion.pupdeck(user, &["nodes", "--url", lab::PUPPETDB, "--show-secrets"]);
    reveal("nosudo").exits(3).says("reveal secrets");
    reveal("deploy").exits(0);
}

#[test]
fn with_a_policy_that_cannot_be_trusted_nobody_runs_and_all_can_browse() {
    let bastion = Bastion::new("", "");
    let policy = bastion.folder.path().join("etc/policy.toml");
    for (text, mode, cause) in
        [("", 0o600, "cannot read"), ("", 0o666, "changed by anybody"), ("[run", 0o644, "line 1")]
    {
        fs::write(&policy, text).unwrap();
        open_to_all(&policy, mode);
        bastion.run("deploy", "true", &[]).exits(3).says(cause);
    }
    bastion.pupdeck("deploy", &["nodes", "--url", lab::PUPPETDB]).exits(0);
}

#[test]
fn others_read_a_runs_events_but_not_its_output_and_cannot_take_it_over() {
    let bastion = Bastion::new("", "");
    bastion.run("deploy", "echo $((6 * 7007)); false", &["--canary", "1", "--reason", "INC-1"]).exits(1);
    let listed = &bastion.pupdeck("nosudo", &["runs", "list", "--format", "json"]).exits(0).json()[0];
    assert_eq!([&listed["user"], &listed["reason"], &listed["state"]], ["deploy", "INC-1", "halted"]);
    let shown = bastion.pupdeck("nosudo", &["runs", "show", "1", "--format", "json"]);
    assert_eq!(outcomes(&shown.json()), "failed skipped");
    assert!(shown.stdout.contains("private") && !shown.stdout.contains("42042"));
    bastion.pupdeck("nosudo", &["runs", "resume", "1", "--yes"]).exits(3).says("belongs to deploy");
    bastion.pupdeck("nosudo", &["runs", "prune", "--before", "0s", "--yes"]).exits(0).says("0 runs deleted");
    for name in ["runs/1", "runs/1/events.jsonl"] {
        assert_eq!(
            std::os::unix::fs::MetadataExt::mode(&bastion.folder.path().join(name).metadata().unwrap()) & 0o022,
            0
        );
    }
    open_to_all(&bastion.folder.path().join("runs"), 0o777);
    bastion.run("deploy", "true", &[]).exits(1).says("sticky bit");
}

#[test]
fn output_is_shared_where_the_policy_says_so() {
    let bastion = Bastion::new("", "share_output = true");
    bastion.run("deploy", "echo $((6 * 7007))", &[]).exits(0);
    assert!(bastion.pupdeck("nosudo", &["runs", "show", "1"]).exits(0).stdout.contains("42042"));
}

#[test]
fn two_engineers_on_the_same_nodes_are_both_warned() {
    let bastion = Bastion::new("", "");
    let latch = Latch::new();
    let start = |user, reason| Background::start(bastion.run_command(user, &latch.command(), &["--reason", reason]));
    let first = start("deploy", "kernel patch");
    latch.wait_for(2);
    let second = start("nosudo", "disk check");
    second.says("deploy's run 1 (kernel patch) shares 2 nodes");
    first.says("nosudo's run 2 (disk check) shares 2 nodes");
    latch.release();
    first.end().exits(0);
    second.end().exits(0);
}

#[test]
fn the_start_and_end_of_a_real_run_go_to_syslog() {
    let bastion = Bastion::new("", "");
    bastion
        .pupdeck("deploy", &["--demo", "--demo-nodes", "5", "command", "run", "true", "-r", "web", "--yes"])
        .exits(0);
    assert_eq!(bastion.logged(), [""; 0]);
    bastion.run("deploy", "true", &["--reason", "two\nlines"]).exits(0);
    let [start, end] = bastion.logged().try_into().unwrap();
    assert!(start.starts_with("<85>pupdeck[") && !start.contains('\n'), "{start}");
    assert!(
        start.contains("run=1 user=deploy started nodes=2") && start.contains("job=\"command run true\""),
        "{start}"
    );
    assert!(end.contains("run=1 user=deploy ended state=ok ok=2 head="), "{end}");
}

#[test]
fn a_password_in_a_url_reaches_neither_syslog_nor_the_shared_journal() {
    let bastion = Bastion::new("", "");
    bastion.run("deploy", "true https://ada:hunter2@example.test", &[]).exits(0);
    let listed = bastion.pupdeck("deploy", &["runs", "list", "--format", "json"]).exits(0).stdout;
    for public in [&bastion.logged()[0], &listed] {
        assert!(public.contains("true https://ada:[redacted]@example.test") && !public.contains("hunter2"), "{public}");
    }
}

#[test]
fn syslog_shows_a_run_that_was_rewritten_or_removed_and_secrets_that_were_revealed() {
    let bastion = Bastion::new("", "");
    let runs = bastion.folder.path().join("runs");
    let mut lines = Vec::new();
    for _ in 0..2 {
        bastion.run("deploy", "true", &["--reason", &format!("ended head={}", "0".repeat(64))]).exits(0);
        lines.extend(bastion.logged());
    }
    let verify = || finish(bastion.command("deploy", &["runs", "verify", "--syslog", "-"]), &lines.join("\n"));
    assert_eq!(verify().exits(0).stdout, "2 runs: 2 intact\n");
    for id in ["1", "2"] {
        fs::remove_dir_all(runs.join(id)).unwrap();
    }
    bastion.run("deploy", "true", &[]).exits(0);
    bastion.pupdeck("deploy", &["runs", "verify"]).exits(0);
    let said = verify().exits(1).stdout;
    assert!(said.contains("run 1 rewritten") && said.contains("run 2 missing"), "{said}");

    bastion.logged();
    bastion.pupdeck("deploy", &["nodes", "--url", lab::PUPPETDB, "--show-secrets"]).exits(0);
    assert!(matches!(&bastion.logged()[..], [line] if line.ends_with("user=deploy revealed secrets")));
}
