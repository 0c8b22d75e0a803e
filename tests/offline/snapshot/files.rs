//! Saving a snapshot, and opening good and bad ones.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Command, Stdio};

use pupdeck::demo::Demo;
use pupdeck::demo::fleet::Flavour;
use pupdeck::pql::{Entity, Scope};
use pupdeck::source::snapshot::save::{SaveProgress, SaveRequest, SaveStage, save};
use serde_json::json;

use super::{NOW, ask, fixture, on_test_fleet, rows};
use crate::support::home::{Home, finish};
use crate::support::watched::Watched;

const COUNT: &str = "nodes[count()] {}";

fn home_with_fixture() -> (Home, Vec<u8>) {
    let home = Home::new();
    let bytes = fs::read(fixture("format-1.db")).unwrap();
    home.write("old.db", &bytes);
    (home, bytes)
}

#[test]
fn a_snapshot_is_private_and_its_checksum_is_printed() {
    let home = Home::new();
    let ended =
        on_test_fleet(&home, 12, &["snapshot", "save", "fleet.db"]).exits(0).says("Saved 12 nodes and 12 reports");
    let mut check = Command::new("sha256sum");
    check.arg("--check").current_dir(home.path());
    finish(check, &ended.stdout).exits(0);
    assert_eq!(home.path().join("fleet.db").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(fs::read_dir(home.path()).unwrap().count(), 1, "nothing else is left");
}

#[test]
fn a_snapshot_answers_as_its_source_did() {
    let home = Home::new();
    on_test_fleet(&home, 30, &["snapshot", "save", "fleet.db", "--since", "2w"]).exits(0);
    for query in [
        r#"nodes { node_state = "any" order by certname }"#,
        "reports { certname ~ '00[1-4]' order by hash }",
        "events { order by report, resource_title }",
        "resources { order by certname, resource limit 60 }",
        "facts { certname = 'app001.lab.test' order by name }",
        "package_inventory { order by certname, package_name }",
    ] {
        let live = on_test_fleet(&home, 30, &["query", query, "--format", "json"]).exits(0).json();
        assert_ne!(live, json!([]));
        assert_eq!(rows(&home, "fleet.db", query), live, "{query}");
    }
}

#[test]
fn selectors_and_since_choose_what_is_kept() {
    let home = Home::new();
    let args = ["snapshot", "save", "db.db", "-r", "db", "--since", "150m", "--format", "json"];
    let saved = on_test_fleet(&home, 20, &args).exits(0).json();
    assert_eq!((&saved["nodes"], &saved["reports"], &saved["taken"]), (&json!(2), &json!(6), &json!(NOW)));
    assert_eq!(rows(&home, "db.db", "facts[value] { name = 'role' group by value }"), json!([{"value": "db"}]));

    on_test_fleet(&home, 20, &["snapshot", "save", "none.db", "-r", "absent"]).exits(1).says("no node matches");
    on_test_fleet(&home, 20, &["snapshot", "save", "none.db", "--since", "lately"]).exits(2).says("such as 36h");
    assert!(!home.path().join("none.db").exists());
}

#[test]
fn a_masked_snapshot_holds_no_secret_in_any_byte() {
    let home = Home::new();
    let secrets = ["test-only-secret", "test-only-nested", "not-a-real-token", "not-a-real-password", "ENC[PKCS7"];
    let found = |name: &str| {
        let content = String::from_utf8_lossy(&fs::read(home.path().join(name)).unwrap()).into_owned();
        secrets.iter().filter(|secret| content.contains(**secret)).count()
    };
    on_test_fleet(&home, 3, &["snapshot", "save", "masked.db"]).exits(0).says("secrets masked");
    on_test_fleet(&home, 3, &["--show-secrets", "snapshot", "save", "open.db"]).exits(0).says("secrets INCLUDED");
    assert_eq!((found("masked.db"), found("open.db")), (0, secrets.len()));

    let password = "facts[value] { name = 'root_password' }";
    assert_eq!(rows(&home, "open.db", password), json!([{"value": "[masked]"}]));
    home.run(&["--snapshot", "masked.db", "--show-secrets", "snapshot", "save", "copy.db"])
        .exits(0)
        .says("secrets masked");
}

#[test]
fn only_a_snapshot_is_replaced_unasked() {
    let (home, _) = home_with_fixture();
    on_test_fleet(&home, 2, &["snapshot", "save", "old.db"]).exits(0);
    assert_eq!(rows(&home, "old.db", COUNT), json!([{"count": 2}]));

    let notes = home.write("notes.txt", "keep me");
    on_test_fleet(&home, 2, &["snapshot", "save", "notes.txt"]).exits(2).says("--force");
    assert_eq!(fs::read_to_string(notes).unwrap(), "keep me");
    on_test_fleet(&home, 2, &["snapshot", "save", "notes.txt", "--force"]).exits(0);
    on_test_fleet(&home, 2, &["snapshot", "save", ".", "--force"]).exits(2).says("not a regular file");
    on_test_fleet(&home, 2, &["snapshot", "save", "absent/fleet.db"]).exits(2).says("cannot write absent/fleet.db");
}

struct Quiet;

impl SaveProgress for Quiet {
    fn begin(&self, _: SaveStage, _: Option<usize>) {}
    fn advance(&self) {}
}

fn whole_fleet<'a>(path: &'a Path, scope: &'a Scope) -> SaveRequest<'a> {
    SaveRequest { attachments: Vec::new(), path, scope, since: None, masked: true, force: false }
}

#[tokio::test(start_paused = true)]
async fn a_piece_that_is_cut_short_is_fetched_again_and_stored_once() {
    let home = Home::new();
    let source = Watched::new(Demo::start_as(Flavour::Test, 40, Some(NOW.parse().unwrap())).unwrap());
    let scope = Scope::default();
    save(&*source, whole_fleet(&home.path().join("sound.db"), &scope), &Quiet).await.unwrap();
    let sound_queries = source.take_asked().len();

    let mut turn = 0;
    source.break_off(move |_| {
        turn += 1;
        turn % 3 == 2
    });
    save(&*source, whole_fleet(&home.path().join("retried.db"), &scope), &Quiet).await.unwrap();
    assert!(source.take_asked().len() > sound_queries);
    for entity in ["facts", "resources", "reports", "events", "package_inventory"] {
        let query = format!("{entity}[certname, count()] {{ group by certname }}");
        assert_eq!(rows(&home, "retried.db", &query), rows(&home, "sound.db", &query), "{entity}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_failed_save_leaves_the_old_file_and_nothing_else() {
    let (home, bytes) = home_with_fixture();
    let source = Watched::new(Demo::start(3).unwrap());
    source.break_off(|query| query.entity == Entity::Reports);
    let path = home.path().join("old.db");
    assert_eq!(save(&*source, whole_fleet(&path, &Scope::default()), &Quiet).await.unwrap_err().cause, "cut short");
    assert!(fs::read(&path).unwrap() == bytes);
    assert_eq!(fs::read_dir(home.path()).unwrap().count(), 1);
}

#[test]
fn a_killed_save_leaves_nothing() {
    let home = Home::new();
    let mut command = home.command(&["--demo", "--demo-nodes", "40", "snapshot", "save", "fleet.db", "--since", "7d"]);
    let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
    let mut progress = BufReader::new(child.stderr.take().unwrap()).lines();
    assert_eq!(progress.next().unwrap().unwrap(), "Saving facts");
    child.kill().unwrap();
    assert_eq!(child.wait().unwrap().code(), None);
    assert_eq!(fs::read_dir(home.path()).unwrap().count(), 0);
}

#[test]
fn format_1_opens_with_ages_measured_from_its_own_time() {
    let (home, bytes) = home_with_fixture();
    let nodes = home.run(&["--snapshot", "old.db", "--status", "unchanged", "query", COUNT, "--format", "json"]);
    assert_eq!(nodes.exits(0).json(), json!([{"count": 3}]));
    let odd = "inventory[facts.twenty_digits, facts.contact] { facts.eight = '8' }";
    assert_eq!(
        rows(&home, "old.db", odd),
        json!([{"facts.twenty_digits": 12_345_678_901_234_567_890_u64, "facts.contact": "Zoë 東京 🦀"}])
    );
    for entity in ["factsets", "fact_paths", "catalogs", "edges", "reports", "events", "packages"] {
        assert_ne!(rows(&home, "old.db", &format!("{entity} {{ limit 1 }}")), json!([]), "{entity}");
    }
    assert!(fs::read(home.path().join("old.db")).unwrap() == bytes, "reading changes nothing");
}

#[test]
fn a_snapshot_gives_no_targets_unless_allowed() {
    let (home, _) = home_with_fixture();
    let run = ["--snapshot", "old.db", "command", "run", "true", "-r", "db"];
    home.run(&[&run[..], &["--yes"]].concat()).exits(3).says("--allow-stale-targets");
    let planned = home.run(&[&run[..], &["--allow-stale-targets", "--dry-run"]].concat()).exits(0);
    let said = planned.stdout + &planned.stderr;
    assert!(["db001.lab.test", "snapshot", "ago"].iter().all(|word| said.contains(word)), "{said}");
}

#[test]
fn bad_files_are_named_with_their_fault() {
    let (home, bytes) = home_with_fixture();
    let changed = |sql: &str| {
        let path = home.write("changed.db", &bytes);
        rusqlite::Connection::open(&path).unwrap().execute_batch(sql).unwrap();
        fs::read(path).unwrap()
    };
    for (content, fault) in [
        (Vec::new(), "bad.db is empty"),
        (b"certname,role\n".to_vec(), "bad.db is neither a snapshot nor"),
        (bytes[..bytes.len() / 2].to_vec(), "bad.db is damaged"),
        (bytes[..bytes.len() - 100].to_vec(), "bad.db is damaged"),
        (bytes[..40].to_vec(), "bad.db is damaged"),
        (changed("pragma user_version = 2"), "newer pupdeck"),
        (changed("pragma application_id = 0"), "a SQLite file, but not a snapshot"),
        (changed("create view endless as select 1"), "a SQLite file, but not a snapshot"),
        (changed("drop table factsets"), "bad.db is damaged"),
        (changed("update fact_values set json = '{'"), "bad.db is damaged"),
    ] {
        home.write("bad.db", content);
        ask(&home, "bad.db", "inventory {}").exits(2).says(fault);
    }
    ask(&home, "absent.db", COUNT).exits(2).says("cannot read absent.db");
    ask(&home, ".", COUNT).exits(2).says("not a regular file");
}

#[test]
fn damage_anywhere_gives_an_answer_or_an_error_but_no_crash() {
    let (home, bytes) = home_with_fixture();
    let mut dice = fastrand::Rng::with_seed(5);
    let mut noticed = 0;
    for _ in 0..25 {
        let mut damaged = bytes.clone();
        for _ in 0..60 {
            damaged[dice.usize(..bytes.len())] = dice.u8(..);
        }
        home.write("bad.db", damaged);
        let ended = home.run(&["--snapshot", "bad.db", "snapshot", "save", "copy.db"]);
        assert!(matches!(ended.code, Some(0..=2)) && !ended.stderr.contains("panicked"), "{ended:?}");
        noticed += usize::from(ended.code != Some(0));
    }
    assert!(noticed > 0);
}

#[test]
fn a_snapshot_is_never_saved_over_itself() {
    let home = Home::new();
    super::on_test_fleet(&home, 20, &["snapshot", "save", "fleet.db"]).exits(0);
    let whole = std::fs::read(home.path().join("fleet.db")).unwrap();
    let save = ["--snapshot", "fleet.db", "snapshot", "save", "./fleet.db", "-r", "db", "--force"];
    home.run(&save).exits(2).says("is the file being read");
    assert!(std::fs::read(home.path().join("fleet.db")).unwrap() == whole);
}
