//! Journals as each release wrote them, for every kind of job.
//!
//! Each fixture is a run in `tests/fixtures/runs/project`, then at `/srv/site`, whose canary was unreachable.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::UNIX_EPOCH;

use serde_json::json;

use crate::support::home::Home;
use crate::support::jobs::{new_node, project, run};

/// Each run's number, and where its result shows that the job is the one that was asked for.
const RUNS: [(u32, &str, &str); 9] = [
    (11, "/value/stdout", "command"),
    (12, "/value/stdout", "script one"),
    (13, "/value/_output", "task two"),
    (14, "/value/_output", "task checked"),
    (15, "/value/path", "got/spare196.lab.test/hostname"),
    (16, "/value/_output", "resumed-upload"),
    (17, "/value/puppet", "noop"),
    (18, "/value/stdout", "from the checkout' (noop)"),
    (19, "/object", "enable"),
];

/// With the project's path changed to the home's.
fn copy(from: &str, home: &Home, to: &str) {
    let from = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/runs").join(from);
    for entry in walkdir::WalkDir::new(&from).into_iter().map(Result::unwrap).filter(|entry| entry.path().is_file()) {
        let name = Path::new(to).join(entry.path().strip_prefix(&from).unwrap());
        let mut content = fs::read(entry.path()).unwrap();
        if name.ends_with("events.jsonl") {
            content = String::from_utf8(content).unwrap().replace("/srv/site", home.path().to_str().unwrap()).into();
        }
        home.write(name.to_str().unwrap(), content);
    }
}

/// A checkout's recorded digest covers its files' times and modes, which git does not keep.
fn restore_metadata(checkout: &Path) {
    for entry in walkdir::WalkDir::new(checkout).into_iter().map(Result::unwrap) {
        let file = File::open(entry.path()).unwrap();
        file.set_permissions(Permissions::from_mode(if entry.path().is_dir() { 0o755 } else { 0o644 })).unwrap();
        file.set_modified(UNIX_EPOCH).unwrap();
    }
}

#[test]
fn every_kind_of_job_resumes_from_each_version_of_the_journal() {
    for version in ["v1", "v2"] {
        let node = new_node(196);
        let home = project("");
        copy("project", &home, "");
        restore_metadata(&home.path().join("repo"));
        copy(version, &home, ".local/state/pupdeck/runs");
        for (id, pointer, text) in RUNS {
            // A task without metadata may take secrets, so its values were not recorded.
            let withheld = if id == 13 { "--env-var word=two" } else { "" };
            let result = run(&home, &format!("runs resume {id} {withheld}")).exits(1).json();
            let (canary, resumed) = (&result["items"][0], &result["items"][1]);
            let got = (&canary["outcome"], &resumed["target"], &resumed["outcome"]);
            assert_eq!(got, (&json!("unreachable"), &json!(node), &json!("ok")), "{version}: {result:#}");
            let shown = resumed.pointer(pointer).and_then(|value| value.as_str());
            assert!(shown.is_some_and(|shown| shown.contains(text)), "{version}: {resumed:#}");
        }
    }
}
