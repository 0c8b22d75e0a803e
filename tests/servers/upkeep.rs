//! Versions against dpkg and rpm, metrics against promtool, and the lists against a real PuppetDB.

use std::process::Command;

use pupdeck::text::version::VersionOrder;

use crate::support::home::finish;
use crate::support::lab;

fn version_pairs(pieces: &[&str]) -> Vec<(String, String)> {
    let mut random = fastrand::Rng::with_seed(15);
    let mut part =
        |most| -> String { (0..random.usize(..most)).map(|_| pieces[random.usize(..pieces.len())]).collect() };
    let mut pair = |number: usize| {
        let shared = part(3);
        let epoch = |side| ["", "", "", "0:", "1:"][(number + side * (number / 5)) % 5];
        [0, 1]
            .map(|side| format!("{}1{shared}{}{}", epoch(side), part(3), ["", "-1", "-1~a", "-02"][part(3).len() % 4]))
    };
    (0..600).map(|number| pair(number).into()).collect()
}

#[test]
fn versions_are_ordered_as_dpkg_does() {
    for (a, b) in version_pairs(&[".", "0", "1", "10", "9", "a", "B", "~", "+", "rc"]) {
        let relation = ["lt", "eq", "gt"][(VersionOrder::Dpkg.compare(&a, &b) as i8 + 1) as usize];
        assert!(
            Command::new("dpkg").args(["--compare-versions", &a, relation, &b]).status().unwrap().success(),
            "{a} {relation} {b}"
        );
    }
}

#[test]
fn versions_are_ordered_as_rpm_does() {
    let pairs = version_pairs(&[".", "0", "1", "10", "9", "a", "B", "~", "^", "_", "el"]);
    let mut rpm = Command::new("rpm");
    for (a, b) in &pairs {
        rpm.args(["--eval", &format!("%{{lua:print(rpm.vercmp('{a}', '{b}'))}}")]);
    }
    let answers = finish(rpm, "").exits(0).stdout;
    assert_eq!(answers.lines().count(), pairs.len());
    for ((a, b), answer) in pairs.iter().zip(answers.lines()) {
        assert_eq!((VersionOrder::Rpm.compare(a, b) as i8).to_string(), answer, "{a} and {b}");
    }
}

#[test]
fn promtool_accepts_the_metrics() {
    let home = lab::home(lab::PUPPETDB, "");
    let metrics = home.run(&["check", "--format", "prometheus"]).exits(2).stdout;
    assert!(
        metrics.contains("\npupdeck_check_state 2\n") && metrics.contains("pupdeck_cause_nodes{cause=\""),
        "{metrics}"
    );
    let mut promtool = Command::new("promtool");
    promtool.args(["check", "metrics"]);
    finish(promtool, &metrics).exits(0);
}

#[test]
fn puppetdb_and_its_snapshot_give_the_same_lists() {
    let home = lab::home(lab::PUPPETDB, "");
    home.run(&["snapshot", "save", "all", "--since", "30d"]).exits(0);
    for line in [
        "nodes --below package:openssl=3.0.15",
        "nodes --below kernelrelease=6.1",
        "rollout package:openssl",
        "patches",
        "warnings",
        "slowest",
        "timeline --since 7d",
    ] {
        let ask = |source: &[&str]| {
            home.run(&[source, &Vec::from_iter(line.split(' ')), &["--format", "json"]].concat()).exits(0).json()
        };
        let live = ask(&[]);
        assert!(!live.as_array().unwrap().is_empty(), "{line}");
        assert_eq!(live, ask(&["--snapshot", "all"]), "{line}");
    }
}
