use std::sync::Arc;

use pupdeck::transport::ssh::probe;
use pupdeck::transport::{Exec, ExecEnd, FailureKind, Login, RunAs, Secret, Target, Unattended};

use super::client::{
    User, as_root, fed, node, on_a_terminal, permit, plain, run, run_on_all, run_with, transport, unattended, with,
};
use super::estate::Estate;
use crate::support::lab;

fn with_password(user: &str, password: &str) -> Target {
    with(as_root(node(user)), Login { sudo_password: Some(Secret::new(password)), ..Login::default() })
}

#[tokio::test]
async fn commands_start_in_the_other_users_home() {
    let exec = Exec::new("id -un; pwd").run_as(RunAs::User("nosudo".into()));
    assert_eq!(run_with(&*unattended(), &node("deploy"), exec).await.text(), "nosudo\n/run/lab/home/nosudo\n");
}

#[tokio::test]
async fn running_as_the_login_user_needs_no_sudo() {
    let exec = Exec::new("id -un").run_as(RunAs::TargetOr("nosudo".into()));
    assert_eq!(run_with(&*unattended(), &node("nosudo"), exec).await.text(), "nosudo\n");
}

#[tokio::test]
async fn the_password_goes_to_sudo_and_never_to_the_command() {
    for user in ["pwsudo", "deploy"] {
        let target = with_password(user, lab::PASSWORD);
        for target in [target.clone(), on_a_terminal(target)] {
            let exec = fed("id -un; cat", &b"input"[..]);
            assert_eq!(run_with(&*unattended(), &target, exec).await.text(), "root\ninput", "{target:?}");
        }
    }
}

#[tokio::test]
async fn the_password_is_asked_for_once_and_again_only_if_mistyped() {
    let targets = vec![as_root(node("pwsudo")); 6];
    let user = User::answering(&["mistyped", lab::PASSWORD]);
    for ran in run_on_all(&*user.begin(&targets), &targets, "id -un").await {
        assert_eq!(ran.text(), "root\n");
    }
    assert_eq!(user.asked(), ["sudo password for pwsudo", "That was refused. sudo password for pwsudo"]);
}

#[tokio::test]
async fn a_wrong_password_is_tried_on_two_nodes_only() {
    let estate = Estate::known();
    estate.sh("(cat /etc/sudoers; echo Defaults passwd_tries=1) >sudoers; chmod 440 sudoers");
    let one_try = estate.sshd_with_mounts("mount --bind sudoers /etc/sudoers", "");
    let wrong = with_password("pwsudo", "wrong");
    tokio::join!(
        try_on_five(with(estate.target("localhost", one_try.port, ""), wrong.login.clone())),
        try_on_five(wrong)
    );
}

async fn try_on_five(target: Target) {
    let ran = run_on_all(&*unattended(), &vec![target; 5], "true").await;
    let reasons: Vec<_> = ran.into_iter().map(|ran| ran.fails(FailureKind::BadPassword, "refused").reason).collect();
    assert_eq!(reasons.iter().filter(|reason| *reason == "sudo refused the password").count(), 2, "{reasons:?}");
}

#[tokio::test]
async fn each_refusal_has_its_cure() {
    run(&as_root(node("pwsudo")), "true").await.fails(FailureKind::NoPassword, "--sudo-password-prompt");
    run(&as_root(node("ttysudo")), "true").await.fails(FailureKind::SudoDenied, "--tty");
    run(&with_password("nosudo", lab::PASSWORD), "true")
        .await
        .fails(FailureKind::SudoDenied, "not in the sudoers file");
    run(&with_password("onecommand", lab::PASSWORD), "id")
        .await
        .fails(FailureKind::SudoDenied, "execute '/bin/sh' as root");
    let without_sudo = Login { sudo_executable: Some("/no/such/program".into()), ..Login::default() };
    run(&with(as_root(node("deploy")), without_sudo), "true").await.fails(FailureKind::SudoDenied, "Install sudo");
}

#[tokio::test]
async fn a_terminal_satisfies_requiretty() {
    let ran = run(&on_a_terminal(as_root(node("ttysudo"))), "id -un; [ -t 1 ] && echo terminal >&2").await;
    assert_eq!(ran.text(), "root\nterminal\n");
}

#[tokio::test]
async fn plain_mode_fits_a_rule_for_one_command() {
    let target = plain(as_root(node("onecommand")));
    assert_eq!(run(&target, "/usr/bin/id -un").await.text(), "root\n");
    assert_eq!(run(&target, "/usr/bin/whoami").await.end, ExecEnd::Exited(1));
    assert_eq!(run(&plain(with_password("pwsudo", lab::PASSWORD)), "id -un").await.text(), "root\n");
    run(&plain(with_password("pwsudo", "wrong")), "id -un").await.fails(FailureKind::BadPassword, "refused");
}

#[tokio::test]
async fn plain_mode_keeps_an_unwanted_password_out_of_the_input() {
    let target = plain(with_password("deploy", lab::PASSWORD));
    assert_eq!(run(&target, "sh -c 'echo reading; cat'").await.text(), "reading\n");
}

#[tokio::test]
async fn another_command_can_stand_in_for_sudo() {
    let command = ["sudo", "-n", "--preserve-groups", "-u"].map(String::from).to_vec();
    let target = with(as_root(node("cshuser")), Login { run_as_command: Some(command), ..Login::default() });
    assert_eq!(run(&target, "id -Gn").await.text(), "root users\n");
}

#[tokio::test]
async fn the_doctor_tries_the_login_then_sudo() {
    let checks = async |user| probe::node(&transport(), &permit(), &node(user), Arc::new(Unattended)).await;
    let well = checks("deploy").await;
    assert!(well[0].1.as_ref().unwrap().starts_with("logged in to spare100.lab.test as deploy; host-key check: on"));
    assert_eq!(well[1], ("sudo", Ok("commands can run as root".into())));
    assert!(checks("ttysudo").await[1].1.clone().unwrap_err().next_step.unwrap().contains("--tty"));
    assert!(matches!(&checks("nobody-here").await[..], [("ssh", Err(problem))] if problem.cause.contains("refused")));
}
