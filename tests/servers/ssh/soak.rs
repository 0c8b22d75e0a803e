use std::process::Command;
use std::sync::Arc;

use pupdeck::transport::{Exec, ExecEnd, Stop, Transport, Unattended};
use tokio::sync::watch;

use super::client::{as_root, eventually, is_openssh, permit, run_on_all, transport, watch_run};
use super::estate::Estate;
use crate::support::home::finish;

const IS_ALONE: &str = "PUPDECK_TEST_SOAK";

/// Descriptors and tasks can be counted only in a process that runs no other test, so this one starts itself again.
#[tokio::test]
async fn repeated_runs_leave_no_descriptors_tasks_processes_or_files() {
    if std::env::var_os(IS_ALONE).is_none() {
        let mut alone = Command::new(std::env::current_exe().unwrap());
        alone.args(["--exact", std::thread::current().name().unwrap()]).env(IS_ALONE, "1");
        assert!(finish(alone, "").exits(0).stdout.contains("1 passed"));
        return;
    }
    let estate = Estate::known();
    estate.sh("mkdir -m 1777 tmp");
    let bastion = estate.sshd("");
    let nodes = estate.sshd("SetEnv TMPDIR=DIR/tmp");
    let mut targets = estate.targets(3, nodes.port, &format!("Host 127.8.0.1\nProxyJump localhost:{}", bastion.port));
    targets[1] = as_root(targets[1].clone());
    let mut refused = targets.clone();
    for target in refused.iter_mut() {
        target.login.user = Some("nobody-here".into());
    }

    let ssh = transport();
    let round = async || {
        let dialer = ssh.begin(&permit(), &targets, Arc::new(Unattended));
        for ran in run_on_all(&*dialer, &targets, "echo in").await {
            assert_eq!(ran.text(), "in\n");
        }
        assert!(
            run_on_all(&*dialer, &refused, "true").await.iter().all(|ran| matches!(ran.end, ExecEnd::NotStarted(_)))
        );
        let (ask, stop) = watch::channel(Stop::None);
        let cancel = |_: &[u8]| _ = ask.send(Stop::Term);
        let ran = watch_run(&*dialer, &targets[1], Exec::new("echo up; sleep 607"), stop, cancel).await;
        assert_eq!(ran.end, ExecEnd::Stopped { confirmed: true });
    };
    // Four connections and the pool's sweeper. Each `ssh` also has its log drained, and two tasks relay through the bastion.
    let at_rest = if is_openssh() { 11 } else { 5 };
    let is_at_rest = || tokio::runtime::Handle::current().metrics().num_alive_tasks() == at_rest;
    let descriptors = || std::fs::read_dir("/proc/self/fd").unwrap().count();
    round().await;
    eventually("the first round's tasks end", is_at_rest).await;
    let at_first = descriptors();
    for _ in 0..20 {
        round().await;
    }
    eventually("every round's tasks end", is_at_rest).await;
    eventually("nothing runs on the nodes", || nodes.commands_running() == 0).await;
    eventually("every round's descriptors close", || descriptors() <= at_first).await;
    assert_eq!((nodes.logged("Accepted publickey"), estate.sh("ls -A tmp")), (3, String::new()));
}
