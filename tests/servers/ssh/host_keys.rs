use std::sync::Arc;

use pupdeck::policy::Policy;
use pupdeck::transport::{Exec, FailureKind, HostKeyCheck, Login, Sourced, Target, Transport, Unattended};

use super::client::{User, is_openssh, permit, run, run_on_all, run_with, transport, with};
use super::estate::Estate;

fn checking(target: &Target, check: HostKeyCheck) -> Target {
    with(target.clone(), Login { host_key_check: Some(Sourced::new(check, "a flag")), ..Login::default() })
}

#[tokio::test]
async fn unknown_keys_of_the_whole_run_come_in_one_prompt_and_openssh_reads_what_is_recorded() {
    let estate = Estate::new();
    let sshd = estate.sshd("");
    let targets = estate.targets(6, sshd.port, "HashKnownHosts yes");
    estate.know(&format!("[127.8.0.6]:{}", sshd.port), "host");
    let user = User::trusting(true);
    let dialer = user.begin(&targets);
    for batch in [&targets[..1], &targets[1..]] {
        for ran in run_on_all(&*dialer, batch, "echo in").await {
            assert_eq!(ran.text(), "in\n");
        }
    }
    let prompts = user.key_prompts.lock().unwrap().clone();
    assert_eq!(prompts.iter().map(Vec::len).collect::<Vec<_>>(), [5]);
    assert!(estate.sh("ssh-keygen -lf host.pub").contains(&prompts[0][0].fingerprint));
    assert!(!estate.read("known_hosts").contains("127.8.0.3"));
    assert_eq!(estate.sh("ssh -F config -o BatchMode=yes 127.8.0.3 echo in"), "in\n");
    assert_eq!(run(&targets[2], "echo in").await.text(), "in\n");
}

#[tokio::test]
async fn an_unknown_key_is_refused_unless_someone_accepts_it() {
    let estate = Estate::new();
    let sshd = estate.sshd("");
    let targets = estate.targets(3, sshd.port, "");
    run(&targets[0], "true").await.fails(FailureKind::HostKeyError, "is not known: ssh-ed25519 SHA256:");
    let user = User::trusting(false);
    for ran in run_on_all(&*user.begin(&targets), &targets, "true").await {
        ran.fails(FailureKind::HostKeyError, "is not known");
    }
    assert_eq!(user.key_prompts.lock().unwrap().len(), 1);

    let strict = estate.target("localhost", sshd.port, "StrictHostKeyChecking yes");
    run_with(&*User::trusting(true).begin(&[]), &strict, Exec::new("true"))
        .await
        .fails(FailureKind::HostKeyError, "is not known");
    assert_eq!((sshd.logged("publickey"), estate.read("known_hosts")), (0, String::new()));
}

#[tokio::test]
async fn accept_new_records_a_key_and_refuses_a_changed_one() {
    let estate = Estate::new();
    estate.key("impostor", "-t ed25519");
    let sshd = estate.sshd("");
    let impostor = estate.sshd("HostKey DIR/impostor");
    let target = estate.target("localhost", sshd.port, "HostKeyAlias web");
    assert_eq!(run(&checking(&target, HostKeyCheck::AcceptNew), "echo in").await.text(), "in\n");
    for setting in ["accept-new", "no", "ask"] {
        let target =
            estate.target("localhost", impostor.port, &format!("HostKeyAlias web\nStrictHostKeyChecking {setting}"));
        let ran = run_with(&*User::trusting(true).begin(&[]), &target, Exec::new("true")).await;
        ran.fails(FailureKind::HostKeyError, "the host key of web has changed");
    }
    assert_eq!(impostor.logged("publickey"), 0);
}

#[tokio::test]
async fn a_host_known_only_by_its_rsa_key_is_asked_for_that() {
    let estate = Estate::new();
    estate.key("rsa", "-t rsa -b 2048");
    estate.know("localhost", "rsa");
    estate.sh("ssh-keygen -H -f known_hosts");
    let both = estate.sshd("HostKey DIR/host\nHostKey DIR/rsa");
    let without = estate.sshd("");
    assert_eq!(run(&estate.target("127.0.0.1", both.port, "HostKeyAlias localhost"), "echo in").await.text(), "in\n");
    // OpenSSH chooses the type of key before it falls back to the name without the port.
    if !is_openssh() {
        assert_eq!(run(&estate.target("localhost", both.port, ""), "echo in").await.text(), "in\n");
    }
    let target = estate.target("127.0.0.1", without.port, "HostKeyAlias localhost");
    run(&checking(&target, HostKeyCheck::AcceptNew), "true").await.fails(FailureKind::HostKeyError, "has changed");
}

#[tokio::test]
async fn a_revoked_key_is_refused_although_it_is_listed() {
    let estate = Estate::new();
    let sshd = estate.sshd("");
    estate.know("*", "host");
    let listed = estate.target("localhost", sshd.port, "RevokedHostKeys DIR/host.pub");
    run(&listed, "true").await.fails(FailureKind::HostKeyError, "is revoked");
    estate.know("@revoked *", "host");
    run(&estate.target("localhost", sshd.port, ""), "true")
        .await
        .fails(FailureKind::HostKeyError, if is_openssh() { "in known_hosts" } else { "known_hosts, line 2" });
}

#[tokio::test]
async fn a_damaged_line_is_named_and_a_damaged_revocation_stops_the_login() {
    let estate = Estate::known();
    let sshd = estate.sshd("");
    let targets = [estate.target("localhost", sshd.port, "")];
    estate.sh("echo 'db ssh-ed25519 AAAA' >>known_hosts");
    let warnings = transport().preview(&permit(), &targets).await.remove(0).unwrap().warnings;
    assert_eq!(warnings, [format!("{}, line 2 is damaged, so it is ignored", estate.path("known_hosts").display())]);
    assert_eq!(run(&targets[0], "echo in").await.text(), "in\n");
    estate.know("@revoked", "host");
    run(&targets[0], "true").await.fails(FailureKind::HostKeyError, "known_hosts: line 3 should revoke a key");
}

#[tokio::test]
async fn host_certificates_are_checked_in_full() {
    let estate = Estate::new();
    estate.key("ca", "-t ecdsa");
    estate.key("rsa", "-t rsa -b 2048");
    estate.know("@cert-authority *", "ca");
    let try_certificate = async |key: &str, signing: &str| {
        estate.sh(&format!("ssh-keygen -q -I node -h {signing} {key}.pub"));
        let sshd = estate.sshd(&format!("HostKey DIR/{key}\nHostCertificate DIR/{key}-cert.pub"));
        run(&estate.target("localhost", sshd.port, ""), "echo in").await
    };
    assert_eq!(try_certificate("host", "-s ca -n db,localhost").await.text(), "in\n");
    assert_eq!(try_certificate("rsa", "-s ca -n localhost -V +1h").await.text(), "in\n");
    try_certificate("host", "-s ca -n db").await.fails(FailureKind::HostKeyError, "is for another host");
    try_certificate("host", "-s ca -n localhost -V -2d:-1d").await.fails(FailureKind::HostKeyError, "has expired");
    try_certificate("host", "-s id -n localhost").await.fails(FailureKind::HostKeyError, "is not known");
    estate.know("@revoked *", "host-cert");
    try_certificate("host", "-s ca -n localhost").await.fails(FailureKind::HostKeyError, "is revoked");
    estate.know("@revoked *", "ca");
    try_certificate("rsa", "-s ca -n localhost").await.fails(FailureKind::HostKeyError, "is revoked");
}

#[tokio::test]
async fn an_unchecked_connection_is_never_reused_for_a_checked_run() {
    let estate = Estate::new();
    let sshd = estate.sshd("");
    let target = estate.target("localhost", sshd.port, "");
    let dialer = transport().begin(&permit(), &[], Arc::new(Unattended));
    assert_eq!(run_with(&*dialer, &checking(&target, HostKeyCheck::Off), Exec::new("echo in")).await.text(), "in\n");
    run_with(&*dialer, &target, Exec::new("true")).await.fails(FailureKind::HostKeyError, "is not known");
}

#[tokio::test]
async fn policy_can_forbid_every_way_of_turning_checks_off() {
    let estate = Estate::new();
    let through_config = estate.target("localhost", 22, "StrictHostKeyChecking no\nUserKnownHostsFile /dev/null");
    let targets = [checking(&through_config, HostKeyCheck::Off), through_config];
    for preview in transport().preview(&permit(), &targets).await {
        assert_eq!(preview.unwrap().host_key_check.unwrap().value, HostKeyCheck::Off);
    }
    let strict = Policy::parse("require_host_key_check = true").unwrap().permit().unwrap();
    for preview in transport().preview(&strict, &targets).await {
        assert!(preview.unwrap_err().reason.contains("does not allow"));
    }
    for target in &targets {
        assert!(transport().shell_command(&strict, target).await.unwrap_err().cause.contains("does not allow"));
    }
}
