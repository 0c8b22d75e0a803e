//! The auditors' account of `docs/audit.md`, behind a real sshd.

use std::fs;
use std::net::{TcpListener, TcpStream};
use std::process::Command;

use super::bastion::Bastion;
use super::{Background, open_to_all, until};
use crate::support::home::finish;
use crate::support::lab;
use crate::support::terminal::{ENTER, ESC, Terminal};

/// The manual's own lines, with this test's account and paths.
fn documented_match_block(bastion: &Bastion) -> String {
    let manual = include_str!("../../../docs/audit.md");
    let block = &manual[manual.find("Match Group").unwrap()..];
    let settings = bastion.folder.write("etc/auditor.toml", format!("[puppetdb]\nserver_urls = ['{}']", lab::PUPPETDB));
    open_to_all(&settings, 0o644);
    block[..block.find("```").unwrap()]
        .replace("Group auditors", "User nosudo")
        .replace("/usr/bin/pupdeck", bastion.binary().to_str().unwrap())
}

#[test]
fn an_auditor_reads_everything_and_reaches_no_shell_and_no_file() {
    let bastion = Bastion::new("", "");
    bastion.run("deploy", "true", &["--reason", "INC-9"]).exits(0);
    let here = bastion.folder.path();
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let config = format!(
        "ListenAddress 127.0.0.1:{port}\nHostKey {key}\nAuthorizedKeysFile {key}.pub\nStrictModes no\nUsePAM no\nPidFile none\n\
         Subsystem sftp internal-sftp\n{}",
        documented_match_block(&bastion),
        key = lab::SSH_KEY
    );
    // sshd needs the real /dev for its terminals, so only the policy and the binary are mounted.
    let script = r#"mount --bind etc /etc/pupdeck && mount --bind "$0" pupdeck && exec /usr/sbin/sshd -D -e -f "$1""#;
    let mut sshd = Command::new("unshare");
    sshd.args(["-m", "sh", "-c", script, env!("CARGO_BIN_EXE_pupdeck")])
        .arg(bastion.folder.write("sshd.conf", config))
        .current_dir(here);
    let _sshd = Background::start(sshd);
    until("sshd to listen", || TcpStream::connect(("127.0.0.1", port)).is_ok());
    let host_key = fs::read_to_string(format!("{}.pub", lab::SSH_KEY)).unwrap();
    bastion.folder.write("known_hosts", format!("[127.0.0.1]:{port} {host_key}"));
    let client = |program: &str, words: &[&str]| {
        let mut client = Command::new(format!("/usr/bin/{program}"));
        client.args(["-F", "none", "-i", lab::SSH_KEY, "-o", "UserKnownHostsFile=known_hosts"]);
        client.arg(format!("-oPort={port}")).args(words).current_dir(here).env("TERM", "xterm-256color");
        client
    };
    let ssh = |words: &[&str]| client("ssh", &[&["nosudo@127.0.0.1"], words].concat());

    assert!(
        finish(ssh(&["runs list --by-node --format csv"]), "").exits(0).stdout.contains(",deploy,spare051.lab.test,")
    );
    assert!(finish(ssh(&["nodes -r db --format names"]), "").exits(0).stdout.starts_with("db"));
    for asked in [
        "/bin/sh",
        "runs list; id",
        "snapshot save /tmp/copy",
        "nodes --config /etc/hosts",
        "command run id -r db --yes",
    ] {
        finish(ssh(&[asked]), "").exits(3).says("this account is confined");
    }

    // The account itself may write there, so only the confinement keeps a copy out.
    let open = tempfile::tempdir().unwrap();
    open_to_all(open.path(), 0o777);
    let remote = format!("nosudo@127.0.0.1:{}", open.path().display());
    let copies: [(&str, &[&str]); 5] = [
        ("scp", &["known_hosts", &remote]),
        ("scp", &["-O", "known_hosts", &remote]),
        ("scp", &["nosudo@127.0.0.1:/etc/hosts", "fetched"]),
        ("scp", &["-O", "nosudo@127.0.0.1:/etc/hosts", "fetched"]),
        ("sftp", &["nosudo@127.0.0.1:/etc/hosts", "fetched"]),
    ];
    for (program, words) in copies {
        // sshd throws away what a subsystem says, so only the older protocol of -O brings the reason.
        let said = if words[0] == "-O" { "this account is confined" } else { "Connection closed" };
        assert_ne!(finish(client(program, words), "").says(said).code, Some(0), "{program} {words:?}");
    }
    assert!(!here.join("fetched").exists() && fs::read_dir(&open).unwrap().next().is_none());

    let mut console = Terminal::start(&ssh(&["-t"]), 100, 30);
    console
        .sees("read-only")
        .send("6")
        .sees("INC-9")
        .send("E")
        .sees("cannot name local files")
        .send(ESC)
        .no_longer_sees("Refused");
    console
        .send(ENTER)
        .sees("is private")
        .send("w")
        .sees("cannot name local files")
        .send(ESC)
        .no_longer_sees("Refused");
    console.send("!").sees("this account is confined").send(ESC).no_longer_sees("Refused").send("\x1a").send("q");
    assert_eq!(console.exit_code(), 0);
}
