use std::process::Command;
use std::sync::Arc;

use nix::sys::signal::Signal;
use pupdeck::config::ssh::SshSettings;
use pupdeck::transport::ssh::Ssh;
use pupdeck::transport::{Exec, FailureKind, Login, Target, Transport, Unattended};

use super::client::{eventually, permit, run, run_on_all, run_with, transport, transport_with, unattended, with};
use super::estate::{Estate, processes};
use crate::support::home::finish;
use crate::support::lab;

#[tokio::test]
async fn names_that_only_the_bastion_knows_are_all_reached_through_its_default_limits() {
    let targets: Vec<_> = (1..=150).map(lab::spare_behind_bastion).map(Target::named).collect();
    for (target, ran) in targets.iter().zip(run_on_all(&*unattended(), &targets, "whichnode").await) {
        assert_eq!(ran.text().trim(), target.name);
    }
}

#[tokio::test]
async fn every_hop_is_logged_in_to_once() {
    let estate = Estate::known();
    let outer = estate.sshd("");
    let inner = estate.sshd("");
    let nodes = estate.sshd("");
    let hops = format!(
        "Host outer inner\nHostName localhost\nHost outer\nPort {}\nHost inner\nPort {}",
        outer.port, inner.port
    );
    let ways =
        ["Host 127.*\nProxyJump outer,nosudo@inner", "ProxyJump outer\nHost 127.*\nProxyCommand ssh -q -W %h:%p inner"];
    for (runs, way) in (1..).zip(ways) {
        let targets = estate.targets(12, nodes.port, &format!("{hops}\n{way}"));
        for ran in run_on_all(&*unattended(), &targets, "id -un").await {
            assert_eq!(ran.text(), "deploy\n");
        }
        assert_eq!((outer.logged("Accepted publickey"), inner.logged("Accepted publickey")), (runs, runs));
    }
    assert_eq!(inner.logged("Accepted publickey for nosudo"), 1);
}

#[tokio::test]
async fn a_proxy_command_carries_the_connection_and_ends_with_it() {
    let estate = Estate::known();
    let sshd = estate.sshd("");
    let target = estate.target("web.invalid", sshd.port, "ProxyCommand nc 127.0.0.1 %p");
    assert_eq!(run(&target, "id -un").await.text(), "deploy\n");
    eventually("nc ends", || processes(&format!("^nc 127.0.0.1 {}", sshd.port)) == 0).await;
    let broken = estate.target("web.invalid", sshd.port, "ProxyCommand sh -c 'echo no tunnel to %h >&2'");
    run(&broken, "true").await.fails(FailureKind::ConnectError, "ProxyCommand said: no tunnel to web.invalid");
}

#[tokio::test]
async fn a_bastions_refusal_is_explained_and_not_repeated() {
    let estate = Estate::known();
    let bastion = estate.sshd("AllowTcpForwarding no");
    let targets = estate.targets(10, 22, &format!("Host 127.*\nProxyJump localhost:{}", bastion.port));
    run(&targets[0], "true").await.fails(FailureKind::ConnectError, "AllowTcpForwarding");
    estate.authorise("host");
    for ran in run_on_all(&*unattended(), &targets, "true").await {
        ran.fails(FailureKind::AuthError, "jump host: localhost refused");
    }
    assert_eq!(bastion.logged("Failed publickey"), 1);
    run(&Target::named("absent.dmz.test"), "true").await.fails(FailureKind::ConnectError, "cannot reach it");
}

#[tokio::test]
async fn bad_configuration_and_bad_names_fail_with_their_cause() {
    let estate = Estate::new();
    run(&estate.target("web", 22, "Prot 22"), "true")
        .await
        .fails(FailureKind::ConnectError, "line 1: Bad configuration option");
    let looping = estate.target("a", 22, "Host a\nProxyJump b\nHost b\nProxyJump a");
    run(&looping, "true").await.fails(FailureKind::ConnectError, "loop");
    run(&estate.target("$(touch x)", 22, ""), "true").await.fails(FailureKind::ConnectError, "is not a host name");
}

#[tokio::test]
async fn hundreds_of_hosts_get_openssh_s_answers_from_a_few_calls() {
    let estate = Estate::new();
    estate.sh("mkdir conf.d; printf 'Host db* !db7\\n User dba\\nMatch host web1?.lab\\n User teen\\n' >conf.d/a.conf");
    let settings = "Include DIR/conf.d/*.conf\nMatch exec \"echo >>DIR/calls\"\nHost web*\nHostName %h.lab\nMatch host web2?.lab\nUser twenty";
    let login = estate.target("any", 22, settings).login;
    let names = (1..=200).flat_map(|number| [format!("web{number}"), format!("db{number}")]);
    let targets: Vec<_> = names.map(|name| with(Target::named(name), login.clone())).collect();
    let previews = transport().preview(&permit(), &targets).await;
    let calls = estate.read("calls").len();
    assert!((1..=8).contains(&calls), "{calls} calls");
    for index in [0, 1, 13, 20, 44, 45, 398, 399] {
        let asked = estate.sh(&format!("ssh -GT -F config {} | grep '^user '", targets[index].host));
        assert_eq!(asked, format!("user {}\n", previews[index].as_ref().unwrap().user), "{}", targets[index].host);
    }
}

#[tokio::test]
async fn connections_are_reused_then_redialled_then_let_go() {
    let estate = Estate::known();
    let sshd = estate.sshd("");
    let target = estate.target("localhost", sshd.port, "ConnectTimeout 60");
    let echo = async |ssh: &Ssh| {
        let dialer = ssh.begin(&permit(), &[], Arc::new(Unattended));
        assert_eq!(run_with(&*dialer, &target, Exec::new("echo in")).await.text(), "in\n");
        sshd.logged("Accepted publickey")
    };
    let ssh = transport();
    assert_eq!([echo(&ssh).await, echo(&ssh).await], [1, 1]);
    sshd.signal_connections(Signal::SIGKILL);
    assert_eq!(echo(&ssh).await, 2);

    let brief = transport_with(SshSettings { keep_open: 1, ..SshSettings::default() });
    let closed = || sshd.logged("Connection closed by") + sshd.logged("Disconnected from");
    assert_eq!((closed(), echo(&brief).await), (0, 3));
    eventually("the idle connection closes", || closed() > 0).await;
}

#[tokio::test]
async fn the_shell_command_reaches_the_node_as_a_run_would() {
    let login = Login { user: Some("nosudo".into()), proxy_jump: Some(lab::BASTION.into()), ..Login::default() };
    let words = transport().shell_command(&permit(), &with(Target::named(lab::spare(7)), login)).await.unwrap();
    let mut ssh = Command::new(&words[0]);
    ssh.args(&words[1..]);
    let shell = finish(ssh, "id -un; /run/lab/bin/whichnode\n").exits(0);
    assert!(shell.stdout.ends_with("nosudo\nspare007.lab.test\n"), "{shell:?}");
}
