//! `command run` on the demo, and `runs` on a stored journal.

use serde_json::{Value, json};

use super::journal::install_fixture;
use crate::support::home::{Ended, Home, finish};
use crate::support::terminal::{ENTER, Terminal};

const DEMO: [&str; 5] = ["--demo", "--demo-nodes", "40", "command", "run"];
const TWO: [&str; 2] = ["-t", "web001.example.com,web002.example.com"];

fn demo(home: &Home, command: &str, more: &[&str]) -> Ended {
    home.run(&[&DEMO[..], &[command], more].concat())
}

fn home_with_a_run() -> Home {
    let home = Home::new();
    install_fixture(&home.path().join(".local/state/pupdeck"));
    home
}

#[test]
fn equal_output_is_printed_once_unless_it_is_streamed() {
    let home = Home::new();
    let folded = demo(&home, "echo hi", &[&TWO[..], &["--yes"]].concat()).exits(0);
    assert_eq!(folded.stdout, "web[001-002].example.com (2)  ok: exit 0\n  (simulated node)\n  hi\n");
    let streamed = demo(&home, "echo hi", &[&TWO[..], &["--yes", "--stream"]].concat()).exits(0);
    assert!(streamed.stdout.contains("[web002.example.com] out: hi\n") && !streamed.stdout.contains("  hi"));
}

#[test]
fn what_is_not_a_confirmed_run_has_its_own_exit_code() {
    let home = Home::new();
    demo(&home, "true", &["--yes"]).exits(2);
    demo(&home, " ", &TWO).exits(2).says("empty");
    demo(&home, "true", &["-r", "web", "--batch", "0"]).exits(2);
    demo(&home, "true", &["-r", "web", "--sudo-password", "x"]).exits(2).says("--sudo-password-prompt");
    demo(&home, "true", &["-r", "web", "--yes", "--gate"]).exits(2).says("needs a terminal");
    demo(&home, "true", &["-r", "nothing", "--yes"]).exits(1);
    demo(&home, "true", &TWO).exits(3).says("--yes");
    demo(&home, "true", &["-r", "web", "--yes", "--read-only"]).exits(3).says("read-only");
    demo(&home, "true", &[&TWO[..], &["--yes", "--expect-count", "3"]].concat()).exits(3).says("2 nodes matched");
}

#[test]
fn a_protected_context_needs_the_count_and_settings_can_demand_a_reason() {
    let home = Home::new();
    home.write_settings("[contexts.prod]\nprotected = true\n[contexts.prod.run]\nrequire_reason = true");
    let run = |more: &[&str]| demo(&home, "true", &[&TWO[..], &["--context", "prod", "--yes"], more].concat());
    run(&["--reason", "INC-1"]).exits(3).says("--expect-count");
    run(&["--expect-count", "2", "--reason", " "]).exits(3).says("needs a reason");
    run(&["--expect-count", "2", "--reason", "INC-1"]).exits(0);
}

#[test]
fn a_dry_run_shows_the_batches() {
    let ended = demo(&Home::new(), "false", &[&TWO[..], &["--dry-run", "--canary", "1", "--format", "csv"]].concat());
    assert_eq!(ended.exits(0).stdout, "target,batch\nweb001.example.com,canary\nweb002.example.com,1\n");
}

#[test]
fn a_terminal_asks_for_the_count_and_ignores_a_paste() {
    let home = Home::new();
    home.write_settings("[run]\ntype_count_above = 1");
    let start = || Terminal::start(&home.command(&[&DEMO[..], &["echo done"], &TWO].concat()), 100, 30);
    let mut pasted = start();
    assert_eq!(pasted.sees("Type the number").paste("2\n").send(ENTER).sees("not confirmed").exit_code(), 3);
    let mut typed = start();
    assert_eq!(typed.sees("Type the number").send("2").send(ENTER).sees("2 ok").exit_code(), 0);
    let mut interrupted = start();
    assert_eq!(interrupted.sees("Type the number").send("\x03").exit_code(), 130);
}

#[test]
fn a_gate_asks_on_the_terminal() {
    let home = Home::new();
    let command = home.command(&[&DEMO[..], &["true", "-r", "db", "--yes", "--batch", "1", "--gate"]].concat());
    let mut terminal = Terminal::start(&command, 100, 30);
    terminal.sees("So far 1 ok").send("y\r").sees("So far 2 ok").send("n\r").sees("stopped");
    assert_eq!(terminal.exit_code(), 130);
}

#[test]
fn runs_are_listed_by_date_node_and_user() {
    let home = home_with_a_run();
    let list = |more: &[&str]| home.run(&[&["runs", "list", "--format", "json"], more].concat()).exits(0).json();
    let count = |more: &[&str]| list(more).as_array().unwrap().len();
    let run = &list(&[])[0];
    assert_eq!(
        [&run["id"], &run["user"], &run["started"], &run["state"]],
        [&json!(7), &json!("ada"), &json!("2026-03-01T03:00:00Z"), &json!("interrupted")]
    );
    assert_eq!(count(&["--since", "2026-03-01", "--until", "2026-03-01", "--node", "WEB02", "--user", "ada"]), 1);
    for miss in [["--since", "2026-03-02"], ["--until", "2026-03-01T02:59"], ["--node", "db*"], ["--user", "bob"]] {
        assert_eq!(count(&miss), 0, "{miss:?}");
    }
    let outcomes: Vec<Value> = list(&["--by-node", "--node", "web0[23]"])
        .as_array()
        .unwrap()
        .iter()
        .map(|row| row["outcome"].clone())
        .collect();
    assert_eq!(outcomes, ["failed", "unknown"]);
    assert!(home.run(&["runs", "list", "--format", "csv"]).stdout.contains(",'=INC-7,"));
    home.run(&["runs", "list", "--since", "last tuesday"]).exits(2).says("2026-03-01");
}

#[test]
fn a_run_is_shown_as_it_ended_and_pruned_only_on_request() {
    let home = home_with_a_run();
    let shown = home.run(&["runs", "show", "7"]).exits(1).says("runs resume 7");
    assert!(shown.stdout.contains("web02.example.com  failed: exit 3\n  failed\n") && !shown.stdout.contains('\x1b'));
    home.run(&["runs", "prune", "--before", "2026-03-01", "--yes"]).exits(0).says("0 runs deleted");
    home.run(&["runs", "prune", "--before", "2026-03-02"]).exits(3).says("1 run would be deleted");
    home.run(&["runs", "prune", "--before", "2026-03-02", "--yes", "--read-only"]).exits(3);
    home.run(&["runs", "prune", "--before", "2026-03-02", "--yes"]).exits(0);
    home.run(&["runs", "show", "7"]).exits(2).says("there is no run 7");
}

#[test]
fn a_confined_visitor_gets_only_what_is_listed() {
    let home = home_with_a_run();
    let visit = |asked: &str| {
        let mut command = home.command(&["--confined"]);
        command.env("SSH_ORIGINAL_COMMAND", asked);
        finish(command, "")
    };
    assert_eq!(visit("pupdeck runs list --node 'web*' --format json").exits(0).json()[0]["id"], 7);
    for asked in [
        "sh",
        "runs list; sh",
        "runs list 'unfinished",
        "command run id -t web01 --yes",
        "runs prune --before 1d --yes",
        "snapshot save stolen",
        "terraform check notes.txt",
        "nodes --config notes.txt",
        "--snapshot=notes.txt nodes",
        "nodes -inotes.txt",
        "--theme notes",
    ] {
        visit(asked).exits(3).says("this account is confined");
    }
    visit("scp -t /tmp").exits(3).says("confined: unrecognized subcommand 'scp'");
}

#[test]
fn groups_are_compared_and_can_be_named_as_targets() {
    let home = home_with_a_run();
    let diffs = home.run(&["runs", "show", "7", "--diff"]).exits(0).stdout;
    assert!(diffs.contains("  active\ngroup 2: web02.example.com  failed: exit 3\n- active\n+ failed\n"), "{diffs}");
    assert_eq!(home.run(&["runs", "show", "7", "--group", "2"]).exits(0).stdout, "web02.example.com\n");
    home.run(&["runs", "show", "7", "--group", "5"]).exits(2).says("has 4 groups");
}

#[test]
fn resuming_an_interrupted_run_warns_of_what_a_power_cut_can_lose() {
    let home = home_with_a_run();
    let planned = home.run(&["runs", "resume", "7", "--dry-run", "--format", "csv"]).exits(0).says("lost power");
    assert_eq!(planned.stdout, "target,batch\nweb04.example.com,canary\n");
}

#[test]
fn a_selection_that_matches_nothing_is_repeated_in_its_own_words() {
    let home = Home::new();
    demo(&home, "true", &["-r", "wbe", "--class", "nginx"])
        .exits(1)
        .says("nothing matched: role wbe and class nginx\n");
    demo(&home, "true", &["-t", ""]).exits(1).says("nothing matched: an empty --targets\n");
}

#[test]
fn an_unattended_run_still_shows_its_login() {
    let ended = demo(&Home::new(), "true", &[&TWO[..], &["--yes", "-u", "ada", "--run-as", "root"]].concat());
    ended.exits(0).says("login  ada via the demo's simulator, as root (--run-as); host keys checked\n");
}

#[test]
fn a_reader_that_has_gone_does_not_turn_a_verdict_into_a_success() {
    let home = home_with_a_run();
    for args in [&["runs", "show", "7"][..], &["--demo", "--demo-nodes", "40", "terraform", "check"]] {
        let (_, closed) = std::io::pipe().unwrap();
        assert_eq!(home.command(args).stdout(closed).output().unwrap().status.code(), Some(1), "{args:?}");
    }
}

#[test]
fn an_over_long_command_fails_its_dry_run() {
    let home = Home::new();
    home.write("long.sh", "x".repeat(200_000));
    demo(&home, "@long.sh", &[&TWO[..], &["--dry-run"]].concat()).exits(2).says("limit");
}

#[test]
fn a_contexts_canary_and_limit_apply_unless_a_flag_says_otherwise() {
    let home = Home::new();
    home.write_settings("[run]\nmax_failures = 5\n[contexts.prod.run]\ncanary = 1\nmax_failures = '50%'");
    let dry_run = |more: &[&str]| demo(&home, "true", &[&TWO[..], &["--dry-run"], more].concat());
    dry_run(&[]).exits(0).says("rollout  one batch; halt past 5 failures\n");
    dry_run(&["--context", "prod"]).exits(0).says("rollout  canary 1, then the rest; halt past 1 failure\n");
    dry_run(&["--context", "prod", "--canary", "0"]).exits(0).says("rollout  one batch; halt past 1 failure\n");
    home.write_settings("[run]\nmax_failures = 1.5");
    dry_run(&[]).exits(2).says("a share up to 100%");
}

#[test]
fn a_variable_named_alone_must_be_set() {
    demo(&Home::new(), "true", &[&TWO[..], &["--yes", "--env-var", "TOKEN"]].concat())
        .exits(2)
        .says("TOKEN is not set here");
}
