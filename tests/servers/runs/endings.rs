//! Runs that are ended from outside: by signals, timeouts, a dead terminal or a full disk.

use nix::sys::signal::Signal;

use super::{Background, Latch, home, outcomes, spares, until, wrapped};
use crate::support::home::{Home, finish};
use crate::support::lab;
use crate::support::terminal::Terminal;

/// Three nodes, two at a time.
fn start(home: &Home, command: &str, more: &[&str]) -> Background {
    let args = ["command", "run", command, "-t", &spares(3), "-c", "2", "--yes", "--format", "json"];
    Background::start(home.command(&[&args[..], more].concat()))
}

fn stored(home: &Home) -> String {
    outcomes(&home.run(&["runs", "show", "1", "--format", "json"]).json())
}

#[test]
fn one_interrupt_lets_running_nodes_finish() {
    let home = home();
    let latch = Latch::new();
    let run = start(&home, &latch.command(), &[]);
    latch.wait_for(2);
    run.signal(Signal::SIGINT).says("no new nodes start");
    latch.release();
    assert_eq!(outcomes(&run.end().exits(130).json()), "ok ok skipped");
}

#[test]
fn further_interrupts_send_term_and_then_kill_under_sudo() {
    let home = home();
    let latch = Latch::new();
    let run = start(&home, &format!("trap '' TERM; {}", latch.command()), &["--run-as", "root"]);
    latch.wait_for(2);
    run.signal(Signal::SIGINT).says("no new nodes start").signal(Signal::SIGINT).says("TERM sent");
    assert!(latch.is_held());
    run.signal(Signal::SIGINT);
    assert_eq!(outcomes(&run.end().exits(130).json()), "cancelled cancelled skipped");
    until("the commands to die", || !latch.is_held());
}

#[test]
fn a_timeout_ends_the_command_and_keeps_its_output() {
    let home = home();
    let latch = Latch::new();
    let output_within = |seconds: &str| {
        let args = ["command", "run", &latch.command(), "-t", &spares(1), "--yes", "--format", "json", "--timeout"];
        let item = &home.run(&[&args[..], &[seconds]].concat()).exits(1).json()["items"][0];
        assert_eq!(item["outcome"], "timed_out");
        item["value"]["stdout"].clone()
    };
    // The time includes the login, which on a busy machine can take all of it.
    assert!(["3", "15", "60"].into_iter().any(|seconds| output_within(seconds) == "begun\n"));
    until("the command to die", || !latch.is_held());
}

#[test]
fn after_kill_9_running_nodes_are_unknown_and_never_repeated() {
    let home = home();
    let latch = Latch::new();
    let run = start(&home, &latch.command(), &[]);
    latch.wait_for(2);
    home.run(&["runs", "resume", "1", "--yes"]).exits(3).says("still going");
    run.signal(Signal::SIGKILL);
    run.end();
    assert_eq!(stored(&home), "unknown unknown skipped");
    let rerun = |which| home.run(&["command", "run", "true", "--dry-run", "--format", "csv", "--rerun", which]);
    rerun("failure")
        .exits(1)
        .says("run 1 (interrupted")
        .says("1 node skipped, never started, 2 nodes with an unknown outcome");
    assert_eq!(rerun("skipped").exits(0).stdout, format!("target,batch\n{},1\n", lab::spare(53)));
    latch.release();
    home.run(&["runs", "resume", "1", "--yes"]).exits(1).says("will not be repeated");
    assert_eq!((stored(&home).as_str(), latch.begun().len()), ("unknown unknown ok", 3));
}

#[test]
fn a_dead_terminal_starts_nothing_new_and_records_the_rest() {
    let home = home();
    let latch = Latch::new();
    let command = home.command(&["command", "run", &latch.command(), "-t", &spares(3), "-c", "2", "--yes", "--stream"]);
    // The shell stands for the operator's login: it leads the terminal's session, and goes with it.
    let terminal = Terminal::start(&wrapped("sh", &["-c", "\"$@\"; :", "-"], &command), 80, 24);
    latch.wait_for(2);
    let follower = Background::start(home.command(&["runs", "show", "1", "--follow"]));
    follower.says(&format!("[{}] out: begun", lab::spare(52)));
    nix::sys::signal::kill(terminal.pid(), Signal::SIGKILL).unwrap();
    drop(terminal);
    follower.says("the terminal closed");
    latch.release();
    follower.end().exits(1).says("run 1 stopped");
    assert_eq!(stored(&home), "ok ok skipped");
}

#[test]
fn under_nohup_a_hangup_changes_nothing() {
    let home = home();
    let latch = Latch::new();
    let command = home.command(&["command", "run", &latch.command(), "-t", &spares(2), "-c", "1", "--yes"]);
    let run = Background::start(wrapped("nohup", &[], &command));
    latch.wait_for(1);
    run.signal(Signal::SIGHUP);
    latch.release();
    run.end().exits(0).says("2 ok");
}

#[test]
fn a_full_disk_halts_the_run_leaves_a_journal_that_opens_and_refuses_the_next() {
    let home = home();
    let script = r#"mkdir -p .local/state && mount -t tmpfs -o size=64k small .local/state || exit
        "$0" command run 'seq 100000' -t "$1" -c 1 --yes > /dev/null; echo "exit $?" >&2
        "$0" runs show 1 --format json
        "$0" command run true -t "$1" --yes; echo "then $?" >&2"#;
    let many = (1..=200).map(lab::spare).collect::<Vec<_>>().join(",");
    let ended = finish(wrapped("unshare", &["-m", "sh", "-c", script], &home.command(&[&many])), "");
    let ended = ended.says("the record is incomplete").says("halted: cannot write to the journal").says("exit 1\n");
    let stored = outcomes(&ended.json());
    assert!(stored.starts_with("ok ") && stored.ends_with(" skipped"), "{stored}");
    ended.says("cannot record the run").says("then 1\n");
}
