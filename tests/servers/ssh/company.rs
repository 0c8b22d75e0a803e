//! What companies' SSH set-ups need: Kerberos, security keys, shared masters and restrictions.

use std::process::Command;

use pupdeck::config::ssh::{SshClient, SshSettings};
use pupdeck::transport::{Exec, FailureKind, Login, Sourced, Transport};
use serde_json::json;

use super::client::{
    User, as_root, is_openssh, permit, run, run_on_all, run_with, transport, transport_with, unattended, with,
};
use super::estate::Estate;
use crate::support::home::{Ended, Home, finish};
use crate::support::jobs::only_value;
use crate::support::lab;

const DUMMY_SECURITY_KEY: &str = "/usr/lib/openssh/regress/misc/sk-dummy/sk-dummy.so";

/// `id -un` through the binary, with the estate's ssh_config.
fn who_am_i(home: &Home, estate: &Estate, host: &str, flags: &[&str]) -> Command {
    let mut command = home.command(&["command", "run", "id -un", "-t", host, "--yes", "--format", "json"]);
    command.args(["--connect-timeout", "60", "--ssh-config"]).arg(estate.path("config")).args(flags);
    command.args(is_openssh().then_some("--native-ssh").filter(|_| !flags.contains(&"--no-native-ssh")));
    command
}

#[track_caller]
fn assert_logged_in(ended: Ended) -> Ended {
    let ended = ended.exits(0);
    assert_eq!(only_value(&ended)["stdout"], "deploy\n");
    ended
}

#[test]
fn a_kerberos_ticket_logs_in() {
    let estate = Estate::known();
    let _kdc = estate.kdc();
    let mounts = "export KRB5_CONFIG=$PWD/krb5.conf KRB5_KTNAME=$PWD/keytab KRB5RCACHETYPE=none";
    let settings = "GSSAPIAuthentication yes\nGSSAPIStrictAcceptorCheck no\nAuthenticationMethods gssapi-with-mic";
    let sshd = estate.sshd_with_mounts(mounts, settings);
    estate.target("localhost", sshd.port, "GSSAPIAuthentication yes");
    let home = Home::new();
    let try_with = |tickets: &str| {
        let mut command = who_am_i(&home, &estate, "ssh://localhost", &[]);
        command.env("KRB5_CONFIG", estate.path("krb5.conf")).env("KRB5CCNAME", estate.path(tickets));
        finish(command, "")
    };
    assert_logged_in(try_with("tickets")).says("OpenSSH");
    assert_eq!(sshd.logged("Accepted gssapi-with-mic"), 1);
    let refused = try_with("absent").exits(1);
    assert!(refused.stdout.contains("it takes gssapi-with-mic"), "{refused:?}");
}

#[tokio::test]
async fn a_security_key_works_from_its_file_and_through_the_agent() {
    let estate = Estate::known();
    let sshd = estate.sshd("");
    estate.key("fido", &format!("-t ed25519-sk -w {DUMMY_SECURITY_KEY}"));
    estate.authorise("fido");
    let from_file = format!("IdentityFile DIR/fido\nSecurityKeyProvider {DUMMY_SECURITY_KEY}");
    assert_eq!(run(&estate.target("localhost", sshd.port, &from_file), "id -un").await.text(), "deploy\n");

    let _agent = estate.agent();
    estate.sh(&format!("ssh-add -q -S {DUMMY_SECURITY_KEY} fido"));
    let target =
        estate.target("localhost", sshd.port, "IdentityFile DIR/fido\nIdentitiesOnly yes\nIdentityAgent DIR/agent");
    let built_in = transport_with(SshSettings { client: Some(SshClient::BuiltIn), ..SshSettings::default() });
    let dialer = built_in.begin(&permit(), &[], User::answering(&[]));
    assert_eq!(run_with(&*dialer, &target, Exec::new("id -un")).await.text(), "deploy\n");
}

#[tokio::test]
async fn a_certificate_file_is_paired_with_a_key_that_only_the_agent_has() {
    let estate = Estate::known();
    estate.key("ca", "-t ed25519");
    let sshd = estate.sshd("TrustedUserCAKeys DIR/ca.pub");
    let _agent = estate.agent();
    estate.sh(
        "ssh-add -q id; ssh-keygen -q -s ca -I me -n deploy id.pub; mv id-cert.pub signed; rm id*; : >authorized_keys",
    );
    let settings = "IdentityFile DIR/absent\nCertificateFile DIR/signed\nIdentityAgent DIR/agent";
    assert_eq!(run(&estate.target("localhost", sshd.port, settings), "id -un").await.text(), "deploy\n");
}

#[test]
fn a_keys_path_may_hold_a_variable_and_the_users_id() {
    let estate = Estate::known();
    let sshd = estate.sshd("");
    estate.sh("mv id id-$(id -u)");
    estate.target("127.0.0.1", sshd.port, "IdentityFile ${KEYS}/id-%i");
    let home = Home::new();
    let mut command = who_am_i(&home, &estate, "127.0.0.1", &[]);
    command.env("KEYS", estate.path(""));
    assert_logged_in(finish(command, ""));
}

#[tokio::test]
async fn the_operators_open_master_is_used_and_left_open() {
    let estate = Estate::known();
    let sshd = estate.sshd("");
    let target =
        estate.target("localhost", sshd.port, "ControlMaster auto\nControlPath DIR/master-%h\nControlPersist 60");
    estate.sh("ssh -F config localhost true >/dev/null 2>&1; : >authorized_keys");
    let user = User::answering(&[]);
    assert_eq!(run_with(&*user.begin(&[]), &target, Exec::new("id -un")).await.text(), "deploy\n");
    assert_eq!(*user.notices.lock().unwrap(), ["connecting through OpenSSH, as a ControlMaster connection is open"]);
    assert_eq!(estate.sh("ssh -F config localhost echo open; ssh -F config -qO exit localhost"), "open\n");
    assert_eq!(sshd.logged("Accepted publickey"), 1);
}

#[tokio::test]
async fn a_known_hosts_command_decides_which_key_is_trusted() {
    let estate = Estate::new();
    estate.key("impostor", "-t ed25519");
    let servers = [estate.sshd(""), estate.sshd("HostKey DIR/impostor")];
    let settings = "KnownHostsCommand /bin/sed \"s/^/* /\" DIR/host.pub";
    let target = estate.target("localhost", servers[0].port, settings);
    let preview = transport().preview(&permit(), std::slice::from_ref(&target)).await.remove(0).unwrap();
    assert!(is_openssh() || preview.by_openssh.unwrap().contains("KnownHostsCommand"));
    assert_eq!(run(&target, "id -un").await.text(), "deploy\n");
    let target = estate.target("localhost", servers[1].port, settings);
    run(&target, "true").await.fails(FailureKind::HostKeyError, "has changed");
}

#[tokio::test]
async fn a_keyword_that_restricts_a_connection_is_obeyed_or_named() {
    let estate = Estate::known();
    let sshd = estate.sshd("Ciphers aes128-ctr");
    let target = estate.target("localhost", sshd.port, "Ciphers aes256-gcm@openssh.com");
    run(&target, "true").await.fails(FailureKind::ConnectError, "aes128-ctr");
    let target = estate.target("localhost", sshd.port, "HostKeyAlgorithms rsa-sha2-512");
    run(&target, "true").await.fails(FailureKind::ConnectError, "ssh-ed25519");
    let built_in = Login { client: Some(Sourced::new(SshClient::BuiltIn, "a flag")), ..Login::default() };
    let preview = transport().preview(&permit(), &[with(target, built_in)]).await.remove(0);
    let said = preview.map_or_else(|failure| failure.reason, |preview| preview.warnings.concat());
    assert!(said.contains("HostKeyAlgorithms"), "{said}");
    assert_eq!(sshd.logged("Accepted"), 0);

    let hardened = estate.target("localhost", sshd.port, "KexAlgorithms -diffie-hellman-*\nMACs hmac-sha2-256");
    let user = User::answering(&[]);
    assert_eq!(run_with(&*user.begin(&[]), &hardened, Exec::new("id -un")).await.text(), "deploy\n");
    assert_eq!(*user.notices.lock().unwrap(), [""; 0]);
}

#[tokio::test]
async fn the_key_exchange_is_the_one_that_costs_the_server_least_of_those_allowed() {
    let estate = Estate::known();
    let sshd = estate.sshd("LogLevel DEBUG1\nKexAlgorithms curve25519-sha256,ecdh-sha2-nistp256");
    let built_in = Login { client: Some(Sourced::new(SshClient::BuiltIn, "a flag")), ..Login::default() };
    for (setting, chosen) in [("", "ecdh-sha2-nistp256"), ("KexAlgorithms -ecdh-*", "curve25519-sha256")] {
        let target = with(estate.target("localhost", sshd.port, setting), built_in.clone());
        assert_eq!(run(&target, "id -un").await.text(), "deploy\n");
        assert_eq!(sshd.logged(&format!("kex: algorithm: {chosen}")), 1);
    }
}

#[tokio::test]
async fn connections_that_a_busy_server_drops_are_dialled_again() {
    let estate = Estate::known();
    let sshd = estate.sshd("MaxStartups 2");
    let targets = estate.targets(20, sshd.port, "");
    for ran in run_on_all(&*unattended(), &targets, "id -un").await {
        assert_eq!(ran.text(), "deploy\n");
    }
    assert!(sshd.logged("past MaxStartups") + sshd.logged("Maxstartups") > 0);
}

#[tokio::test]
async fn sudo_is_understood_on_a_node_that_speaks_german() {
    let estate = Estate::known();
    estate.sh("mkdir -m 755 locale; umask 022; localedef -i de_DE -f UTF-8 locale/de_DE.UTF-8");
    let sshd = estate.sshd_with_mounts("mount --bind locale /usr/lib/locale", "SetEnv LANG=de_DE.UTF-8");
    let target = estate.target("localhost", sshd.port, "User pwsudo");
    assert!(run(&target, "sudo -n true 2>&1 || true").await.text().contains("Passwort"));
    run(&as_root(target.clone()), "true").await.fails(FailureKind::NoPassword, "--sudo-password-prompt");
    let user = User::answering(&["mistyped", lab::PASSWORD]);
    assert_eq!(run_with(&*user.begin(&[]), &as_root(target), Exec::new("id -un")).await.text(), "root\n");
}

#[test]
fn a_folder_that_is_mounted_noexec_is_named() {
    let estate = Estate::known();
    estate.sh("mkdir tmp");
    let sshd = estate.sshd_with_mounts("mount -t tmpfs -o noexec none tmp", "");
    estate.target("127.0.0.1", sshd.port, "");
    let home = Home::new();
    home.write("hello.sh", "#!/bin/sh\necho hello\n");
    let mut command =
        home.command(&["script", "run", "hello.sh", "-t", "127.0.0.1", "--yes", "--connect-timeout", "60"]);
    command.arg("--ssh-config").arg(estate.path("config")).arg("--tmpdir").arg(estate.path("tmp"));
    let ended = finish(command, "").exits(1);
    assert!(ended.stdout.contains("may be mounted noexec: name another folder as the tmpdir"), "{ended:?}");
}

#[test]
fn an_unknown_key_is_trusted_only_if_it_is_the_nodes_fact() {
    const NODE: &str = "short-lived.example.test";
    let estate = Estate::new();
    estate.key("impostor", "-t ed25519");
    let servers = [estate.sshd(""), estate.sshd("HostKey DIR/impostor")];
    let key = estate.read("host.pub").split(' ').nth(1).unwrap().to_owned();
    lab::store_facts(NODE, "production", &json!({"ssh": {"ed25519": {"type": "ssh-ed25519", "key": key}}}));
    let home = lab::home(lab::SCRATCH_PUPPETDB, "");
    let try_on = |port, flags: &[&str]| {
        estate.target(NODE, port, "HostName 127.0.0.1");
        finish(who_am_i(&home, &estate, NODE, flags), "")
    };
    assert!(try_on(servers[0].port, &[]).exits(1).stdout.contains("is not known"));
    assert_logged_in(try_on(servers[0].port, &["--host-keys-from-facts"])).says("against the ssh fact in PuppetDB");
    assert!(try_on(servers[1].port, &["--host-keys-from-facts"]).exits(1).stdout.contains("ssh fact"));
    assert_eq!((servers[1].logged("publickey"), estate.read("known_hosts")), (0, String::new()));
}

#[test]
fn puppetdb_is_read_through_ssh_which_read_only_mode_uses_for_nothing_else() {
    let estate = Estate::known();
    let sshd = estate.sshd("LogLevel DEBUG1");
    estate.target("127.0.0.1", sshd.port, "");
    let home = Home::new();
    let client = if is_openssh() { "openssh" } else { "auto" };
    home.write_settings(&format!(
        "[ssh]\nconfig_file = {:?}\nclient = '{client}'\nconnect_timeout = 60",
        estate.path("config")
    ));
    let through = |args: &[&str]| home.run(&[&["--via", "127.0.0.1", "--read-only"], args].concat());
    let pql = "nodes[certname] { order by certname }";
    assert_eq!(through(&["query", pql, "--format", "json"]).exits(0).json(), json!(lab::query(lab::PUPPETDB, pql)));
    assert!(sshd.logged("target localhost port 8080") > 0);
    through(&["command", "run", "true", "-t", "127.0.0.1", "--yes"]).exits(3);
    through(&["query", pql, "--url", "http://localhost:9"]).exits(1).says("cannot reach");
    assert_eq!(sshd.logged("Starting session"), 0);
}
