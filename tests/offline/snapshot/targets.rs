//! What a run's summary says of the snapshot that its targets come from.

use super::{archive, fixture, on_test_fleet};
use crate::support::home::{Ended, Home};

const PART: &str = "only part of the fleet";

fn dry_run(home: &Home, snapshot: &str) -> Ended {
    let run = ["command", "run", "true", "--dry-run", "--ssh-config", "/dev/null", "-q", "nodes {}"];
    home.run(&[&run[..], &["--snapshot", snapshot, "--allow-stale-targets"]].concat()).exits(0)
}

#[test]
fn a_snapshot_of_a_scope_says_so_and_so_does_its_copy() {
    let home = Home::new();
    on_test_fleet(&home, 40, &["snapshot", "save", "part.db", "-q", r#"certname ~ "^db00[12]""#]).exits(0);
    home.run(&["--snapshot", "part.db", "snapshot", "save", "copy.db"]).exits(0);
    for name in ["part.db", "copy.db"] {
        dry_run(&home, name).says(PART).says(r#"2 nodes saved with certname ~ "^db00[12]", and cannot tell"#);
    }
}

#[test]
fn a_whole_snapshot_of_the_first_format_gets_no_such_warning() {
    let summary = dry_run(&Home::new(), fixture("format-1.db").to_str().unwrap()).says("from a snapshot taken").stderr;
    assert!(!summary.contains(PART), "{summary}");
}

#[test]
fn an_export_says_what_it_does_not_record() {
    let home = Home::new();
    home.write("export.tgz", archive::pack(&archive::export(3)));
    dry_run(&home, "export.tgz").says("does not say whether it holds every node, or which were deactivated");
}
