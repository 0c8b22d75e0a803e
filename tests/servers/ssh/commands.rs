use std::io::{self, Cursor};

use pupdeck::transport::{Exec, ExecEnd, FailureKind};
use tokio::io::AsyncReadExt;
use tokio_util::io::StreamReader;

use super::client::{as_root, fed, node, on_a_terminal, plain, run, run_with, unattended, with_variable};
use super::estate::{Estate, processes};

const AWKWARD: &str = "it's \"$HOME\" `id` !! \\n\\\n2>&1 %s \t Á È 山田 \u{1}\u{3}\r";

#[tokio::test]
async fn streams_and_status_come_back_apart_and_whole() {
    for user in ["deploy", "cshuser", "noisy"] {
        for target in [node(user), as_root(node(user))] {
            let ran = run(&target, "printf 'out\\377'\nprintf err >&2; exit $(echo 7)").await;
            assert_eq!(
                (ran.end, ran.stdout, ran.stderr),
                (ExecEnd::Exited(7), b"out\xff".into(), b"err".into()),
                "{user}"
            );
        }
    }
}

#[tokio::test]
async fn any_text_reaches_the_command_unchanged() {
    let command = format!("printf %s {} \"$VALUE\"", shlex::try_quote(AWKWARD).unwrap());
    for target in [node("deploy"), as_root(node("cshuser")), on_a_terminal(as_root(node("ttysudo")))] {
        let ran = run_with(&*unattended(), &target, with_variable(Exec::new(&command), "VALUE", AWKWARD)).await;
        assert_eq!(ran.text(), AWKWARD.repeat(2));
    }
}

#[tokio::test]
async fn secrets_in_the_environment_and_input_are_on_no_command_line() {
    let exec = fed("ps -eww -o args; echo \"${#TOKEN}\"; wc -c", &b"hunter-in-stdin"[..]);
    let exec = with_variable(exec, "TOKEN", "hunter-in-env");
    let listing = run_with(&*unattended(), &as_root(node("deploy")), exec).await.text();
    assert!(
        listing.contains("sudo -n") && listing.ends_with("13\n15\n") && !listing.contains("hunter-in"),
        "{listing}"
    );
}

#[tokio::test]
async fn megabytes_of_any_bytes_go_in_and_come_out() {
    let mut bytes = vec![0; 5_000_001];
    fastrand::Rng::with_seed(1).fill(&mut bytes);
    let behind_bastion = pupdeck::transport::Target::named(crate::support::lab::spare_behind_bastion(1));
    for target in [as_root(behind_bastion), on_a_terminal(as_root(node("ttysudo"))), plain(node("deploy"))] {
        let exec = fed("cat", Cursor::new(bytes.clone()));
        let ran = run_with(&*unattended(), &target, exec).await;
        assert_eq!((ran.end, ran.stdout.len()), (ExecEnd::Exited(0), bytes.len()), "{target:?}");
        assert!(ran.stdout == bytes);
    }
}

#[tokio::test]
async fn a_command_that_reads_gets_the_end_of_its_input_and_one_that_does_not_still_ends() {
    for target in
        [node("deploy"), on_a_terminal(node("deploy")), plain(node("deploy")), plain(on_a_terminal(node("deploy")))]
    {
        assert_eq!(run(&target, "cat; echo done").await.text(), "done\n");
    }
    let endless = fed("echo done", tokio::io::repeat(b'x'));
    assert_eq!(run_with(&*unattended(), &node("deploy"), endless).await.text(), "done\n");
}

#[tokio::test]
async fn input_that_fails_is_never_taken_for_complete() {
    let broken = StreamReader::new(futures::stream::iter([Err::<&[u8], _>(io::Error::other("disk on fire"))]));
    let stdin = tokio::io::repeat(b'x').take(500_000).chain(broken);
    let ran = run_with(&*unattended(), &node("deploy"), fed("cat >/dev/null && echo complete", stdin)).await;
    assert_eq!((ran.end, ran.stdout), (ExecEnd::InputFailed("disk on fire".into()), Vec::new()));
}

#[tokio::test]
async fn a_background_child_neither_holds_the_result_nor_uses_up_the_sessions() {
    let dialer = unattended();
    for _ in 0..12 {
        let ran = run_with(&*dialer, &node("deploy"), Exec::new("sleep 240.1 & echo $!")).await;
        assert!(ran.text().trim().parse::<u32>().is_ok());
    }
    assert_eq!(run(&plain(node("deploy")), "sleep 240.1 & echo started").await.text(), "started\n");
    super::client::eventually("the children live on", || processes("^sleep 240.1") >= 13).await;
}

#[tokio::test]
async fn death_by_a_signal_is_a_failure() {
    assert_eq!(run(&node("deploy"), "kill -9 $$").await.end, ExecEnd::Exited(137));
    assert_eq!(run(&node("deploy"), "kill -9 0").await.end, ExecEnd::Exited(137));
    assert_eq!(run(&node("deploy"), "yes | head -1").await.text(), "y\n");
}

#[tokio::test]
async fn a_node_with_no_sh_says_so() {
    run(&node("nosh"), "true").await.fails(FailureKind::CommandError, "no POSIX sh");
    let estate = Estate::known();
    let windows =
        estate.sshd("ForceCommand echo \"'exec' is not recognized as an internal or external command\" >&2; exit 1");
    let target = as_root(estate.target("localhost", windows.port, ""));
    run(&target, "true")
        .await
        .fails(FailureKind::CommandError, "no POSIX sh: the login ended with status 1, saying: 'exec'");
}

#[tokio::test]
async fn what_cannot_be_sent_is_refused_before_anything_runs() {
    let refusals = [
        (Exec::new("echo \0"), "NUL"),
        (Exec::new("#".repeat(128_001)), "128,000"),
        (with_variable(Exec::new("true"), "A;id", "b"), "cannot name"),
    ];
    for (exec, words) in refusals {
        run_with(&*unattended(), &node("deploy"), exec).await.fails(FailureKind::CommandError, words);
    }
    assert_eq!(run(&node("deploy"), &"#".repeat(128_000)).await.text(), "");
}
