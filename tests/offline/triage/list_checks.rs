//! What the list commands must say of the troubled fleet, whichever source holds it.

use serde_json::{Value, json};

use super::{fleet, pupdeck};
use crate::support::home::Ended;

/// `line` is quoted as in a shell.
pub fn run(line: &str) -> Ended {
    let words = shlex::split(line).unwrap();
    pupdeck("", &words.iter().map(String::as_str).collect::<Vec<_>>())
}

/// Some fields of each row of the command's JSON.
#[track_caller]
fn fields(line: &str, names: &[&str]) -> Value {
    let rows = run(&format!("{line} --format json")).exits(0).json();
    rows.as_array().unwrap().iter().map(|row| names.iter().map(|name| row[name].clone()).collect::<Value>()).collect()
}

#[track_caller]
fn count(line: &str) -> usize {
    fields(line, &[]).as_array().unwrap().len()
}

#[track_caller]
fn assert_names(line: &str, numbers: impl IntoIterator<Item = usize>) {
    let printed = run(&format!("{line} --format names")).exits(0).stdout;
    assert_eq!(printed.lines().collect::<Vec<_>>(), fleet().names(numbers), "{line}");
}

#[test]
fn reports_are_picked_by_node_outcome_version_and_time() {
    assert_eq!(count("reports"), 52);
    assert_eq!(count("reports --outcome FAILED"), 24);
    assert_eq!(count("reports web00 --code-version 10"), 5);
    assert_eq!(count("reports web00 --since 4h"), 3);
    let range = format!("reports --since {} --until {}", fleet().ago(540), fleet().ago(360));
    assert_eq!(
        fields(&range, &["certname", "end_time", "failed"]),
        json!([[fleet().name(0), fleet().ago(480), 1], [fleet().name(0), fleet().ago(540), 1]])
    );
    assert_names("reports --outcome noop", 24..27);
    assert_names("reports --outcome failed -r db", [1, 4, 7, 10, 13, 16]);
}

#[test]
fn a_node_is_named_whole_or_by_its_first_label() {
    assert_names(&format!("reports {}", fleet().name(3).to_uppercase()), [3]);
    assert_names("reports --node 'web0?'", [0, 3, 6, 9]);
    assert_names("reports 'db*' --node '*7'", [7, 37]);
    assert_eq!(run("reports web0").exits(0).says("No active node matches").says("node web0").stdout, "");
}

#[test]
fn a_list_that_is_cut_short_says_so() {
    let table = run("reports").exits(0).says("stops after 50 rows").says("--limit all");
    assert_eq!(table.stdout.lines().count(), 1 + 50);
    assert_eq!(run("reports --limit 3 --format csv").exits(0).says("stops after 3 rows").stdout.lines().count(), 1 + 3);
    for limit in ["52", "all"] {
        let whole = run(&format!("reports --limit {limit}")).exits(0);
        assert_eq!((whole.stdout.lines().count(), &*whole.stderr), (1 + 52, ""));
    }
}

#[test]
fn events_are_counted_until_some_are_named() {
    assert_eq!(fields("events", &["class", "failed", "changed", "noop"]), json!([["Profile::Base", 18, 2, 6]]));
    assert_eq!(
        fields("events --by resource --outcome noop", &["resource", "noop"]),
        json!([["File[/etc/motd]", 3], ["Class[Profile::Base]", 2], ["Package[code]", 1]])
    );
    assert_eq!(
        fields("events --resource \"package['code']\"", &["certname", "status", "old_value", "new_value", "place"]),
        json!([[fleet().name(26), "noop", "1.9", "1.10", "/code/base.pp:7"]])
    );
    assert_eq!(count("events --in-class profile::base"), 26);
    assert_eq!((count("events web27"), count("events web27 --since 1d")), (1, 3));
    assert!(run("events web03").exits(0).stdout.contains("No space left on device"));
}

#[test]
fn counted_rows_give_the_names_of_their_nodes() {
    assert_names("events --by resource --filter churn", [27, 28]);
    assert_names("events --by node --outcome failed", (0..17).chain([21]));
    assert_names("events", (0..17).chain([21, 24, 25, 26, 27, 28]));
    assert_names("resources --filter notify", [30]);
    assert_names("resources 'Class[role::*]' --filter '!web !cache'", (1..40).step_by(3));
    assert_names("packages", 0..3);
    assert_names("packages --filter 1.6", [0]);
}

#[test]
fn facts_lead_to_values_and_values_to_nodes() {
    assert_eq!(fields("facts --filter rack", &["fact", "type"]), json!([["site.rack", "string"]]));
    assert_eq!(
        fields("facts site.rack --filter r7", &["value", "count", "share", "nodes"]),
        json!([["r7", 11, 0.275, fleet().names((0..10).chain([39]))]])
    );
    assert_eq!(fields("facts mixed", &["value", "count"]), json!([[8, 2], ["8", 1], [false, 1], [null, 36]]));
    assert_names("facts", 0..40);
    assert_names("facts --filter /var/log", [30]);
    assert_names("facts mixed", 0..4);
    assert_names("facts mixed --missing", 4..40);
}

#[test]
fn a_misspelt_fact_names_no_node() {
    assert_eq!(run("facts rloe --format names").exits(0).says("No node in the scope has a value for rloe").stdout, "");
}

#[test]
fn resources_lead_from_types_to_titles_to_nodes() {
    assert_eq!(fields("resources", &["type", "resources"]), json!([["Class", 78], ["Package", 39], ["Notify", 1]]));
    assert_eq!(fields("resources Package", &["type", "title", "count"]), json!([["Package", "code", 39]]));
    assert_eq!(
        fields("resources 'Package[code]' --by-node --filter 1.9", &["certname", "parameters"]),
        json!([[fleet().name(33), {"ensure": "1.9"}]])
    );
    run("resources Class --by-node").exits(2).says("finds 4 resources").says("'Class[Profile::Base]'");
}

#[test]
fn packages_lead_to_their_versions() {
    let columns = ["package", "version", "provider", "count"];
    assert_eq!(fields("packages JQ", &columns), json!([["jq", "1.10", "apt", 2], ["jq", "1.6", "apt", 1]]));
    assert_names("packages 'j*' '1.1*'", [1, 2]);
    run("packages j").exits(0).says("No such package");
}

#[test]
fn drift_and_flapping_list_their_nodes() {
    assert_eq!(
        fields("drift", &["resource", "count", "nodes"]),
        json!([["File[/etc/motd]", 3, fleet().names(24..27)], ["Package[code]", 1, fleet().names([26])]])
    );
    assert_eq!(fields("drift 'File[/etc/motd]' -r cache", &["old_value"]), json!([["link"]]));
    assert_eq!(
        fields("flapping", &["resource", "changes", "runs", "nodes"]),
        json!([["Exec[churn]", 3, 4, fleet().names([27])]])
    );
    assert_eq!((count("flapping --since 80m"), count("flapping --until 20m")), (0, 0));
}

#[test]
fn a_rollout_says_which_target_it_assumed() {
    run("rollout").exits(0).says("code version → 10 (assumed): 10 current, 27 behind, 2 stale, 1 unknown");
    assert_names("rollout 'Package[code]' --standing behind", [26, 33]);
    assert_names("rollout 'Package[code]' --target 1.9 --standing current", [26, 33]);
    assert_eq!(fields("rollout site.rack --node web39", &["standing", "value"]), json!([["current", "r7"]]));
    run("rollout --target 11").exits(0).says("No node has 11.");
    run("rollout nginx").exits(0).says("No node has a value for fact nginx. For a package");

    let settings = "[triage]\ncode_package = 'code'";
    pupdeck(settings, &["rollout"]).exits(0).says("Package[code] → 1.10");
    pupdeck(settings, &["rollout", "code"]).exits(0).says("code version → 10");
}

#[test]
fn secrets_are_masked_even_from_the_filter() {
    for line in ["facts db_password", "resources Notify --by-node", "rollout db_password"] {
        let masked = run(&format!("{line} --format json")).exits(0).stdout;
        assert!(masked.contains("[masked]") && !masked.contains("hunter2"), "{line}: {masked}");
        assert_names(&format!("{line} --filter hunter2"), []);
        assert_names(&format!("{line} --filter hunter2 --show-secrets"), [30]);
    }
}

#[test]
fn a_formula_stays_text_in_csv() {
    assert!(run("facts formula --format csv").exits(0).stdout.contains("\n'=1+1,1,0.025,"));
}
