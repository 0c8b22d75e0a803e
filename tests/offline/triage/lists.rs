//! What holds for every list command, and what they say of input that only a snapshot can give.

use jiff::Timestamp;
use pupdeck::views::COMMANDS;
use serde_json::json;

use super::fleet::{self, Fleet};
use super::list_checks::run;
use super::{archive, home};
use crate::support::home::{Ended, Home, finish};

fn run_on(fleet: &Fleet, args: &[&str]) -> Ended {
    let home = Home::new();
    home.write("fleet.tar.gz", archive(fleet));
    home.run(&[&["--snapshot", "fleet.tar.gz"], args].concat())
}

#[test]
fn an_empty_answer_is_explained_and_keeps_its_shape() {
    for list in COMMANDS {
        let in_format = |format| run(&format!("{} -r wbe --format {format}", list.name)).exits(0);
        let table = in_format("table").says("No active node matches role wbe.");
        assert_eq!((&*table.stdout, &*in_format("names").stdout), ("", ""), "{}", list.name);
        assert_eq!(in_format("json").json(), json!([]), "{}", list.name);
        assert_eq!(in_format("csv").stdout.lines().count(), 1, "{}", list.name);
    }
    run("drift --filter nginx").exits(0).says("The filter `nginx` leaves none of 2 rows.");
}

#[test]
fn bad_arguments_are_refused_with_their_cause() {
    for (line, cause) in [
        ("reports --since soon", "soon is not a time"),
        ("reports --since 1h --until 2h", "ends before it begins"),
        ("reports --limit 0", "0 is not a limit"),
        ("reports --outcome unreported", "possible values: failed, noop, changed, unchanged"),
        ("events --resource nginx", "nginx does not name a resource"),
        ("facts os..name", "is not a fact path"),
        ("facts --missing", "no fact is named"),
        ("resources ''", "nothing to search for"),
        ("resources --by-node", "no resource is named"),
        ("rollout 'Service[web]'", "a Service resource has no version"),
    ] {
        assert_eq!(run(line).exits(2).says(cause).stdout, "", "{line}");
    }
}

#[test]
fn a_status_is_not_taken_for_an_outcome_in_silence() {
    run("reports --status failed").exits(0).says("To pick reports, use --outcome.");
    assert_eq!(run("drift --status noop").exits(0).stderr, "");
}

#[test]
fn a_confined_visitor_may_use_every_list_but_name_no_file() {
    let (home, _) = home();
    let visit = |asked: &str| {
        let mut command = home.command(&["--confined", "--snapshot", "fleet.tar.gz"]);
        command.env("SSH_ORIGINAL_COMMAND", asked);
        finish(command, "")
    };
    for list in COMMANDS {
        for (words, _) in list.examples {
            let names_a_file = words.contains("--earlier");
            visit(&format!("{} {words} --node '*'", list.name)).exits(if names_a_file { 3 } else { 0 });
        }
        for flag in ["config", "snapshot", "log-file", "inventoryfile", "token"] {
            visit(&format!("{} --{flag} notes.txt", list.name)).exits(3).says(&format!("--{flag} is not allowed"));
        }
    }
    assert_eq!(visit("rollout --standing stale --format names").stdout.lines().count(), 2);
    visit("doctor").exits(3).says("runs verify, reports, events");
}

#[test]
fn a_snapshot_says_what_history_it_lacks() {
    let mut fleet = Fleet::empty("example.test");
    fleet.report(0, 5, fleet::run("unchanged"));
    for line in [&["reports"][..], &["events", "--since", "1d"], &["flapping"]] {
        run_on(&fleet, line).exits(0).says("This snapshot holds only the latest reports");
    }
    run("reports --since 7d").exits(0).says("This snapshot holds reports only since");
}

#[test]
fn the_default_code_version_is_not_taken_for_a_release() {
    let mut fleet = Fleet::empty("example.test");
    let started = |minutes| Timestamp::as_second(fleet.ago(minutes)).to_string();
    for (number, version) in [started(6), started(7)].into_iter().enumerate() {
        fleet.report(number, 5, fleet::run("unchanged").with("configuration_version", version));
    }
    run_on(&fleet, &["rollout"])
        .exits(0)
        .says("On 2 nodes the code version is only the time of the run")
        .says("Set config_version");
    assert_eq!(run_on(&fleet, &["rollout", "--standing", "unknown", "--format", "names"]).stdout.lines().count(), 2);
}

#[test]
fn a_control_sequence_from_a_node_reaches_no_terminal() {
    let mut fleet = Fleet::empty("example.test");
    fleet.facts(0, json!({"motd": "\x1b]0;title\x07"}));
    for list in ["facts", "rollout"] {
        for format in ["table", "csv", "json", "names"] {
            let ended = run_on(&fleet, &[list, "motd", "--format", format]).exits(0);
            assert!(ended.stdout.contains("web00") && !(ended.stdout + &ended.stderr).contains(['\x1b', '\x07']));
        }
    }
}

#[test]
fn a_server_that_keeps_no_events_is_not_taken_for_a_fleet_without_drift() {
    let mut fleet = Fleet::empty("example.test");
    fleet.report(0, 5, fleet::run("unchanged"));
    run_on(&fleet, &["drift"]).exits(0).says("No drift");
    fleet.report(1, 5, fleet::run("unchanged").with("noop", true).with("noop_pending", true));
    for list in ["drift", "events"] {
        let ended = run_on(&fleet, &[list]).exits(0).says("keeps no events").says("resource-events-ttl");
        assert!(!ended.stderr.contains("No "), "{ended:?}");
    }
}

#[test]
fn errors_that_are_only_logged_count_beside_a_failed_event() {
    let mut fleet = Fleet::empty("example.test");
    let reasons = ["database is locked", "No space left"];
    for (number, reason) in reasons.into_iter().enumerate() {
        let failed =
            fleet::run("failed").event("failure", "Widget", "a", ("", ""), "Prefetch failed for widget provider 'cli'");
        fleet.report(
            number,
            5,
            failed.log("err", "Puppet", &format!("Could not prefetch widget provider 'cli': {reason}")),
        );
    }
    let unsuitable = "Could not find a suitable provider for cron";
    fleet.report(2, 5, fleet::failure("Service", "a", "Could not start").log("err", "Puppet", unsuitable));
    let causes = run_on(&fleet, &["failures", "--format", "json"]).exits(0).json();
    assert_eq!(causes.as_array().unwrap().len(), 4, "{causes}");
    assert!(reasons.iter().chain([&unsuitable]).all(|reason| causes.to_string().contains(reason)), "{causes}");
}
