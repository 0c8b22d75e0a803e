use pupdeck::transport::{Exec, ExecEnd, Login, Secret, Stop, Target};
use tokio::sync::watch;

use super::client::{Ran, as_root, eventually, node, on_a_terminal, plain, run, unattended, watch_run, with};
use super::estate::{Estate, processes};
use crate::support::lab;

/// Asks for TERM once `children` processes match, and for KILL once the command prints "stubborn".
async fn stop(target: &Target, command: &str, (pattern, children): (&str, usize)) -> Ran {
    let (ask, stop) = watch::channel(Stop::None);
    let escalate = |output: &[u8]| {
        if output.starts_with(b"stubborn") {
            ask.send_replace(Stop::Kill);
        }
    };
    let asking = async {
        eventually("the children start", || processes(pattern) == children).await;
        ask.send_replace(Stop::Term);
    };
    let dialer = unattended();
    tokio::join!(watch_run(&*dialer, target, Exec::new(command), stop, escalate), asking).0
}

#[tokio::test]
async fn term_ends_every_descendant_whoever_runs_it() {
    let password = Login { sudo_password: Some(Secret::new(lab::PASSWORD)), ..Login::default() };
    let command = "sleep 601 & timeout 700 sleep 601 & sleep 601 & setsid -w sleep 601; echo survived";
    for target in [
        node("deploy"),
        as_root(node("cshuser")),
        with(as_root(node("pwsudo")), password),
        on_a_terminal(as_root(node("ttysudo"))),
    ] {
        let ran = stop(&target, command, ("^sleep 601", 4)).await;
        assert_eq!((ran.end, processes("sleep 601")), (ExecEnd::Stopped { confirmed: true }, 0), "{target:?}");
        assert!(!String::from_utf8_lossy(&ran.stdout).contains("survived"));
    }
}

#[tokio::test]
async fn term_lets_a_command_tidy_up_and_be_heard() {
    let command = "trap 'sleep 1; echo tidied; exit' TERM; sleep 602 & wait";
    let ran = stop(&as_root(node("deploy")), command, ("^sleep 602", 1)).await;
    assert_eq!((ran.end, ran.stdout), (ExecEnd::Stopped { confirmed: true }, b"tidied\n".into()));
}

#[tokio::test]
async fn kill_ends_what_ignores_term() {
    let command = "trap 'echo stubborn' TERM; (trap '' TERM; setsid -w sleep 603 >/dev/null 2>&1) & wait";
    let ran = stop(&as_root(node("deploy")), command, ("^sleep 603", 1)).await;
    assert_eq!((ran.end, processes("sleep 603")), (ExecEnd::Stopped { confirmed: true }, 0));
}

#[tokio::test]
async fn what_cannot_be_signalled_is_not_called_stopped() {
    let command = "trap 'echo stubborn' TERM; sudo sh -c \"trap '' TERM; sleep 64.4\" & wait";
    let ran = stop(&node("deploy"), command, ("^sleep 64.4", 1)).await;
    assert_eq!((ran.end, processes("^sleep 64.4")), (ExecEnd::Stopped { confirmed: false }, 1));
}

#[tokio::test]
async fn plain_mode_signals_but_cannot_confirm() {
    let ran = stop(&plain(node("deploy")), "sleep 605", ("^sleep 605", 1)).await;
    assert_eq!(ran.end, ExecEnd::Stopped { confirmed: false });
    eventually("the signal arrives", || processes("^sleep 605") == 0).await;
}

#[tokio::test]
async fn a_server_with_one_session_a_connection_can_still_be_stopped() {
    let estate = Estate::known();
    let sshd = estate.sshd("MaxSessions 1");
    let ran = stop(&estate.target("localhost", sshd.port, ""), "sleep 606", ("^sleep 606", 1)).await;
    assert_eq!((ran.end, processes("sleep 606")), (ExecEnd::Stopped { confirmed: true }, 0));
}

#[tokio::test]
async fn all_this_holds_where_sh_is_bash() {
    let estate = Estate::known();
    let sshd = estate.sshd_with_mounts("mount --bind /bin/bash /bin/sh", "");
    let command = "printf '%s\\n' \"${BASH_VERSION:+bash}\" 'Á\n!'; setsid -w sleep 608; echo survived";
    for target in [estate.target("localhost", sshd.port, ""), as_root(estate.target("localhost", sshd.port, ""))] {
        let ran = stop(&target, command, ("^sleep 608", 1)).await;
        assert_eq!((ran.end, ran.stdout), (ExecEnd::Stopped { confirmed: true }, "bash\nÁ\n!\n".into()));
        assert_eq!(run(&target, "exit 3").await.end, ExecEnd::Exited(3));
    }
}

#[tokio::test]
async fn a_stop_that_comes_first_runs_nothing() {
    let ran =
        watch_run(&*unattended(), &node("deploy"), Exec::new("echo ran"), watch::channel(Stop::Term).1, |_| {}).await;
    assert_eq!((ran.end, ran.stdout), (ExecEnd::Stopped { confirmed: true }, Vec::new()));
}
