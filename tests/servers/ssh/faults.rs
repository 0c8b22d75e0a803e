use std::sync::atomic::{AtomicUsize, Ordering};

use futures::future::join_all;
use nix::sys::signal::Signal;
use pupdeck::transport::{Exec, ExecEnd, FailureKind, Login, Stop, Target};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;
use tokio::sync::watch;

use super::client::{as_root, eventually, run, run_with, unattended, watch_run, with};
use super::estate::Estate;
use crate::support::lab;

fn local(port: u16) -> Target {
    let login = Login { port: Some(port), connect_timeout: Some(1), ..Login::default() };
    lab::require();
    with(Target::named("127.0.0.1"), login)
}

#[tokio::test]
async fn a_node_that_accepts_and_never_speaks_times_out_and_is_hung_up_on() {
    for greeting in ["", "SSH-2.0-then-silence\r\n"] {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let target = local(listener.local_addr().unwrap().port());
        let serving = async {
            let (mut socket, _) = listener.accept().await.unwrap();
            // If the client gives up before it has read the greeting, its hang-up comes as a reset.
            let _ = socket.write_all(greeting.as_bytes()).await;
            let _ = socket.read_to_end(&mut Vec::new()).await;
        };
        tokio::join!(run(&target, "true"), serving).0.fails(FailureKind::ConnectError, "did not speak SSH within 1 s");
    }
}

#[tokio::test]
async fn other_dead_ends_are_named() {
    run(&local(1), "true").await.fails(FailureKind::ConnectError, "127.0.0.1 port 1: Connection refused");
    run(&Target::named("absent.lab.test"), "true")
        .await
        .fails(FailureKind::ConnectError, "cannot connect to absent.lab.test");
}

#[tokio::test]
async fn when_the_bastion_dies_commands_run_on_with_unknown_outcomes() {
    let estate = Estate::known();
    estate.sh("mkdir -m 777 done");
    let bastion = estate.sshd("");
    let nodes = estate.sshd("");
    let mut targets = estate.targets(4, nodes.port, &format!("Host 127.*\nProxyJump localhost:{}", bastion.port));
    targets[0] = as_root(targets[0].clone());
    let script =
        "cd DONE; until [ -e ../go ]; do echo waiting; sleep 0.2; done; seq 99999 && seq 99999 >&2 && touch $$";
    let script = script.replace("DONE", estate.path("done").to_str().unwrap());
    let dialer = unattended();
    let started = AtomicUsize::new(0);
    let runs = targets.iter().map(|target| {
        let started = &started;
        let mut is_first = true;
        let count = move |_: &[u8]| _ = started.fetch_add(std::mem::take(&mut is_first).into(), Ordering::Relaxed);
        watch_run(&*dialer, target, Exec::new(&script), watch::channel(Stop::None).1, count)
    });
    let killing = async {
        eventually("all start", || started.load(Ordering::Relaxed) == targets.len()).await;
        drop(bastion);
    };
    for ran in tokio::join!(join_all(runs), killing).0 {
        assert_eq!(ran.end, ExecEnd::LinkLost);
    }
    run_with(&*dialer, &targets[1], Exec::new("true"))
        .await
        .fails(FailureKind::ConnectError, "jump host: cannot connect");
    estate.sh("touch go");
    eventually("all finish, once", || estate.path("done").read_dir().unwrap().count() == targets.len()).await;
}

#[tokio::test]
async fn keepalives_notice_a_node_that_freezes() {
    let estate = Estate::known();
    let sshd = estate.sshd("");
    let target = estate.target("localhost", sshd.port, "ServerAliveInterval 2\nServerAliveCountMax 7");
    let freeze = |_: &[u8]| sshd.signal_connections(Signal::SIGSTOP);
    let ran =
        watch_run(&*unattended(), &target, Exec::new("echo up; sleep 60"), watch::channel(Stop::None).1, freeze).await;
    assert_eq!((ran.end, ran.stdout), (ExecEnd::LinkLost, b"up\n".into()));
}

#[tokio::test]
async fn floods_of_output_do_not_stall_other_nodes_on_the_bastion() {
    let behind = |number| Target::named(lab::spare_behind_bastion(number));
    let dialer = unattended();
    let (ask, stop) = watch::channel(Stop::None);
    let received = AtomicUsize::new(0);
    let flood = async |number, command| {
        let connection = dialer.connect(&behind(number)).await.unwrap();
        let mut count = |_, bytes: &[u8]| _ = received.fetch_add(bytes.len(), Ordering::Relaxed);
        connection.exec(Exec::new(command), &mut count, stop.clone()).await
    };
    let others = async {
        eventually("the flood starts", || received.load(Ordering::Relaxed) > 20 << 20).await;
        for number in 3..8 {
            assert_eq!(run_with(&*dialer, &behind(number), Exec::new("echo moving")).await.text(), "moving\n");
        }
        ask.send_replace(Stop::Term);
    };
    let (bulk, lines, ()) = tokio::join!(flood(1, "cat /dev/zero"), flood(2, "while :; do echo y; done"), others);
    assert_eq!([bulk, lines], [ExecEnd::Stopped { confirmed: true }, ExecEnd::Stopped { confirmed: true }]);
}
