//! The list commands on the demo.

use pupdeck::views::COMMANDS;

use super::{command, run};
use crate::support::home::{Home, finish};

#[test]
fn every_list_has_an_answer_with_no_argument() {
    for list in COMMANDS {
        let table = run(list.name).exits(0);
        assert!(table.stdout.lines().count() > 1, "{}: {table:?}", list.name);
    }
}

#[test]
fn names_are_targets() {
    let names = run("drift --format names").exits(0).stdout;
    let planned = finish(command(&Home::new(), "command run true -t - --dry-run --format csv"), &names).exits(0);
    let mut targets: Vec<&str> = planned.stdout.lines().skip(1).flat_map(|line| line.split(',').next()).collect();
    targets.sort_unstable();
    assert!(!targets.is_empty());
    assert_eq!(targets, names.lines().collect::<Vec<_>>());
}
