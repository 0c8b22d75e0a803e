//! A journal that shows tampering, its index, and an incident's note.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::rollout::local_site;
use crate::support::home::Home;

fn run_file(home: &Home, name: &str) -> PathBuf {
    home.path().join(".local/state/pupdeck/runs").join(name)
}

fn three_runs() -> Home {
    let home = local_site();
    for _ in 0..3 {
        home.type_in("command run 'echo hello' -t a1,a2 --yes").exits(0);
    }
    home
}

fn integrities(home: &Home, flags: &str, code: i32) -> Value {
    let runs = home.type_in(&format!("runs verify --format json {flags}")).exits(code).json();
    runs.as_array().unwrap().iter().map(|run| run["integrity"].clone()).collect()
}

#[test]
fn every_change_to_a_run_is_named() {
    type Edit = fn(String) -> String;
    fn without_line(text: &str, number: usize) -> String {
        text.split_inclusive('\n').enumerate().filter(|(at, _)| *at != number).map(|(_, line)| line).collect()
    }
    let home = three_runs();
    assert_eq!(integrities(&home, "", 0), json!(["intact", "intact", "intact"]));
    let edits: [(&str, Edit, &str); 9] = [
        ("2/events.jsonl", |text| text.replacen("echo hello", "echo howdy", 1), "line 1 was changed"),
        ("2/events.jsonl", |text| text.replace("exit 0", "exit 1"), "was changed"),
        ("2/events.jsonl", |text| without_line(&text, 2), "a line before it is gone"),
        ("2/events.jsonl", |text| without_line(&text, text.lines().count() - 1), "run 2 cut"),
        ("2/events.jsonl", |text| text.replacen(",\"hash\":", ",\"hush\":", 1), "taken out"),
        ("2/events.jsonl", |_| String::new(), "run 2 cut"),
        ("2/output/1", |text| text.replace("hello", "howdy"), "the output of a2 was changed"),
        ("2/output/1", |text| text[..30].into(), "the output of a2 was cut"),
        ("2/output/1", |text| text + "more", "the output of a2 was added to"),
    ];
    for (name, edit, finding) in edits {
        let path = run_file(&home, name);
        let original = fs::read(&path).unwrap();
        // Each byte as one character, so that the salt survives.
        let edited = edit(original.iter().map(|&byte| if byte < 128 { byte.into() } else { '?' }).collect());
        let restored = edited.bytes().enumerate().map(|(at, byte)| if byte == b'?' { original[at] } else { byte });
        fs::write(&path, Vec::from_iter(restored)).unwrap();
        let said = home.type_in("runs verify").exits(1).stdout;
        assert!(said.contains(finding) && said.contains("2 intact"), "{finding}: {said}");
        fs::write(&path, original).unwrap();
    }
    fs::remove_file(run_file(&home, "3/output/0")).unwrap();
    fs::remove_dir_all(run_file(&home, "2")).unwrap();
    assert_eq!(integrities(&home, "", 1), json!(["intact", "missing", "missing"]));
    fs::create_dir(run_file(&home, "2")).unwrap();
    assert_eq!(integrities(&home, "", 1), json!(["intact", "missing", "missing"]));
}

#[test]
fn one_run_cannot_take_anothers_place_and_pruning_is_no_tampering() {
    let home = three_runs();
    home.type_in("runs prune --before 0s --yes").exits(0);
    home.type_in("command run true -t a1 --yes").exits(0);
    assert_eq!(integrities(&home, "", 0), json!(["pruned", "intact"]));
    fs::rename(run_file(&home, "4"), run_file(&home, "5")).unwrap();
    assert_eq!(integrities(&home, "5", 1), json!(["changed"]));
}

#[test]
fn a_resumed_run_stays_intact_and_an_older_one_is_not_chained() {
    let home = local_site();
    home.type_in("command run false -t all --canary 1 --yes").exits(1);
    home.type_in("runs resume 1 --canary 0 --yes").exits(1);
    assert_eq!(integrities(&home, "", 0), json!(["intact"]));
    let events = run_file(&home, "1/events.jsonl");
    let without_hashes = regex::Regex::new(r#","hash":"\w+""#)
        .unwrap()
        .replace_all(&fs::read_to_string(&events).unwrap(), "")
        .into_owned();
    fs::write(&events, without_hashes).unwrap();
    assert_eq!(integrities(&home, "", 1), json!(["changed"]));
    fs::copy(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/runs/v1/11/events.jsonl"), events).unwrap();
    assert_eq!(integrities(&home, "", 0), json!(["not_chained"]));
}

/// Enough runs for an index, and for more than one page.
fn long_journal() -> Home {
    let home = three_runs();
    for id in 4..=450 {
        fs::create_dir(run_file(&home, &id.to_string())).unwrap();
        fs::copy(run_file(&home, "1/events.jsonl"), run_file(&home, &format!("{id}/events.jsonl"))).unwrap();
    }
    home
}

#[test]
fn the_index_is_used_only_while_it_is_private_and_its_runs_are_unchanged() {
    let home = long_journal();
    let count = |job: &str| home.type_in("runs list --format csv").exits(0).stdout.matches(job).count();
    assert_eq!(count("echo hello"), 450);
    let index = home.path().join(".local/state/pupdeck/run-index");
    let forge = || fs::write(&index, fs::read_to_string(&index).unwrap().replace("echo hello", "echo forged")).unwrap();
    forge();
    assert_eq!(count("echo forged"), 450, "an unchanged run was read again");

    let events = run_file(&home, "7/events.jsonl");
    fs::write(&events, fs::read_to_string(&events).unwrap().replace("echo hello", "echo howdy")).unwrap();
    assert_eq!(count("echo howdy"), 1);
    fs::set_permissions(&index, fs::Permissions::from_mode(0o666)).unwrap();
    assert_eq!((count("echo forged"), count("echo hello")), (0, 449));
    fs::write(&index, "pupdeck run index 1\n[torn").unwrap();
    assert_eq!(count("echo hello"), 449);
}

#[test]
fn a_long_list_is_one_table_in_every_format() {
    let home = long_journal();
    let list = |flags: &str| home.type_in(&format!("runs list {flags}")).exits(0);
    assert_eq!(list("--format json").json().as_array().unwrap().len(), 450);
    assert_eq!(list("--by-node --format json").json().as_array().unwrap().len(), 900);
    for format in ["table", "csv"] {
        assert_eq!(list(&format!("--format {format}")).stdout.lines().count(), 451);
    }
    assert_eq!(list("--node a3 --format json").json(), json!([]));
}

#[test]
fn a_bundle_keeps_runs_on_nodes_that_puppetdb_does_not_know() {
    let home = local_site();
    home.type_in("--demo --demo-nodes 40 snapshot save fleet").exits(0);
    home.type_in("command run true -t a1 --yes --reason INC-7").exits(0);
    home.type_in("--snapshot fleet incident INC-7 --bundle b").exits(0).says("1 run and 0 nodes");
    assert_eq!(home.type_in("--snapshot b runs list --format json").exits(0).json().as_array().unwrap().len(), 1);
}

#[test]
fn an_incidents_bundle_opens_elsewhere_with_its_runs_and_no_secret() {
    let home = local_site();
    home.write("inventory.yaml", "config: {transport: local}\ntargets: [web004.example.com]");
    home.type_in("--demo --demo-nodes 40 snapshot save fleet").exits(0);
    let command =
        "echo '![x](http://localhost/x)' DB_PASSWORD=hunter22; printf '\\033[1mpassword:\\033[0m hunter%s\\n' 22";
    for reason in ["INC-7: `exporter`", "INC-77"] {
        home.run(&["command", "run", command, "-t", "all", "--yes", "--reason", reason]).exits(0);
    }
    let note = home.type_in("--snapshot fleet incident inc-7 --bundle inc.bundle").exits(0).stdout;
    assert!(note.contains("## Run 1") && !note.contains("## Run 2"), "{note}");
    assert!(note.contains("- Command: `command run echo '![x](") && note.contains("address already in use"), "{note}");
    home.type_in("--snapshot fleet incident INC").exits(1).says("no run has");

    let elsewhere = Home::new();
    let bundle = fs::read(home.path().join("inc.bundle")).unwrap();
    assert!(!note.contains("hunter22") && !String::from_utf8_lossy(&bundle).contains("hunter22"));
    elsewhere.write("b", bundle);
    let ask = |line: &str| elsewhere.type_in(&format!("--snapshot b {line}"));
    assert_eq!(ask("incident").exits(0).stdout, note);
    assert_eq!(ask("nodes --format names").exits(0).stdout, "web004.example.com\n");
    assert!(ask("runs show 1").exits(0).stdout.contains("DB_PASSWORD=[masked]"));
    assert_eq!(ask("runs list --format json").exits(0).json().as_array().unwrap().len(), 1);
    home.type_in("--snapshot mistyped runs show 1").exits(2).says("cannot read");
    ask("runs retry 1 --yes --allow-stale-targets").exits(3);
}

#[test]
fn a_stored_chain_still_verifies_and_a_stored_bundle_still_opens() {
    let fixtures = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures");
    let home = Home::new();
    for name in ["events.jsonl", "output/0"] {
        home.write(
            &format!(".local/state/pupdeck/runs/1/{name}"),
            fs::read(fixtures.join("runs/chained").join(name)).unwrap(),
        );
    }
    assert_eq!(integrities(&home, "", 0), json!(["intact"]));
    home.write("b", fs::read(fixtures.join("snapshot/bundle-1.db")).unwrap());
    assert!(home.type_in("--snapshot b incident").exits(0).stdout.starts_with("# Incident `INC-7`"));
    assert!(home.type_in("--snapshot b runs show 1").exits(0).stdout.contains("hello"));
}

#[test]
fn a_run_that_goes_on_past_its_logged_end_is_changed() {
    let home = local_site();
    home.type_in("command run false -t all --canary 1 --yes").exits(1);
    let events = fs::read_to_string(run_file(&home, "1/events.jsonl")).unwrap();
    let [header, end] = [events.lines().next(), events.lines().last()]
        .map(|line| serde_json::from_str::<Value>(line.unwrap()).unwrap());
    let (user, head) = (header["user"].as_str().unwrap(), end["hash"].as_str().unwrap());
    home.write(
        "log",
        format!("\u{feff}Mar  1 03:00:01 host pupdeck[7]: run=1 user={user} ended state=halted head={head}\r\n\r\n"),
    );
    assert_eq!(integrities(&home, "--syslog log", 0), json!(["intact"]));
    home.type_in("runs resume 1 --canary 0 --yes").exits(1);
    assert_eq!(integrities(&home, "--syslog log", 1), json!(["changed"]));
}
