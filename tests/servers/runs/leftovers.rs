//! What scripts and uploads leave on their nodes, however they end.

use std::fs;

use nix::sys::signal::Signal;

use super::{Background, Latch, home, open_to_all, outcomes, spares};

#[test]
fn repeated_scripts_and_uploads_leave_no_temporary_files() {
    let home = home();
    let targets = spares(2);
    let [temporary, destination] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let count = |folder: &tempfile::TempDir| fs::read_dir(folder).unwrap().count();
    for folder in [&temporary, &destination] {
        open_to_all(folder.path(), 0o777);
    }
    let [tmpdir, to] = [&temporary, &destination].map(|folder| folder.path().to_str().unwrap());
    home.write("exit.sh", "#!/bin/sh\nexit $1\n");
    home.write("clash", "a file, where the nodes have a folder");
    fs::create_dir(destination.path().join("clash")).unwrap();

    for user in ["deploy", "root"].repeat(2) {
        let flags = ["--run-as", user, "--tmpdir", tmpdir, "-t", &targets, "--yes", "--format", "json"];
        let start = |args: &[&str]| Background::start(home.command(&[args, &flags].concat()));
        start(&["script", "run", "exit.sh", "0"]).end().exits(0);
        start(&["script", "run", "exit.sh", "3"]).end().exits(1);
        start(&["file", "upload", "exit.sh", to]).end().exits(0);
        let refused = start(&["file", "upload", "clash", to]).end().exits(1);
        assert!(refused.stdout.contains("is a folder"), "{refused:?}");

        let latch = Latch::new();
        home.write("held.sh", format!("#!/bin/sh\n{}\n", latch.command()));
        let held = start(&["script", "run", "held.sh"]);
        latch.wait_for(2);
        assert_eq!(count(&temporary), 2);
        held.signal(Signal::SIGTERM);
        assert_eq!(outcomes(&held.end().exits(130).json()), "cancelled cancelled");
        assert_eq!((count(&temporary), count(&destination)), (0, 2), "as {user}");
    }
}
