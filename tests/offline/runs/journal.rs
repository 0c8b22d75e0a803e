//! The stored form of a run, whole and damaged.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pupdeck::policy::Policy;
use pupdeck::run::groups::{self, Grouper};
use pupdeck::run::journal::RunIndex;
use pupdeck::run::journal::{Journal, RunState};
use pupdeck::run::{StopLevel, audit, results};
use pupdeck::text::DiffLine;
use pupdeck::transport::Unattended;
use serde_json::json;

use super::scripted::{Bench, job, outcomes, until};

/// Copies the version 1 fixture, a run numbered 7 that was killed part-way, into a state folder.
pub fn install_fixture(state_dir: &Path) -> PathBuf {
    let from = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/runs/v1/7");
    let to = state_dir.join("runs/7");
    fs::create_dir_all(to.join("output")).unwrap();
    for name in ["events.jsonl", "output/0", "output/1", "output/2"] {
        fs::write(to.join(name), fs::read(from.join(name)).unwrap()).unwrap();
    }
    to
}

fn fixture() -> (tempfile::TempDir, Journal, PathBuf) {
    let state = tempfile::tempdir().unwrap();
    let journal = Journal::new(&Policy::unrestricted(), state.path());
    let folder = install_fixture(state.path());
    (state, journal, folder)
}

#[test]
fn version_1_opens_and_a_torn_end_reads_as_unknown() {
    let (_state, journal, _) = fixture();
    let record = journal.read(7).unwrap();
    assert_eq!((outcomes(&record).as_str(), record.state()), ("ok failed unknown skipped", RunState::Interrupted));
    assert_eq!(
        results::item(&journal, &record, 0)["value"],
        json!({"stdout": "active\n", "stderr": "", "merged_output": "active\n", "exit_code": 0})
    );
    assert_eq!(results::item(&journal, &record, 2)["value"]["stdout"], "activ");
}

#[tokio::test]
async fn a_resume_writes_over_a_torn_end() {
    let bench = Bench::new();
    install_fixture(bench.folder.path());
    let run = bench.engine.resume(7, job("web04.example.com", |_| {}), Arc::new(Unattended), |_| {}).unwrap();
    assert_eq!(outcomes(&bench.finish(run).await), "ok failed unknown ok");
}

#[test]
fn a_newer_version_is_named_and_does_not_hide_other_runs() {
    let (state, journal, _) = fixture();
    fs::create_dir(state.path().join("runs/8")).unwrap();
    fs::write(state.path().join("runs/8/events.jsonl"), "{\"version\":3}\n").unwrap();
    let (runs, unreadable): (Vec<_>, Vec<_>) =
        RunIndex::new(journal.clone(), None).runs().unwrap().partition(Result::is_ok);
    assert_eq!(runs.len(), 1);
    assert!(unreadable[0].as_ref().unwrap_err().cause.contains("version 3 is newer"));
}

#[test]
fn no_damage_makes_a_reader_panic() {
    let (_state, journal, folder) = fixture();
    let files = ["events.jsonl", "output/1"].map(|name| (folder.join(name), fs::read(folder.join(name)).unwrap()));
    let pieces: [&[u8]; 7] = [b"18446744073709551615", b"9", b"-", b"\n", b"\xff", b"null", b"\0\0\0"];
    let mut random = fastrand::Rng::with_seed(5);
    let mut opened = 0;
    for _ in 0..1500 {
        for (path, whole) in &files {
            let mut bytes = whole.clone();
            let digits: Vec<usize> = (0..bytes.len()).filter(|&at| bytes[at].is_ascii_digit()).collect();
            let at = if random.bool() { digits[random.usize(..digits.len())] } else { random.usize(..bytes.len()) };
            let end = if random.u8(..10) == 0 { bytes.len() } else { at + 1 };
            bytes.splice(at..end, pieces[random.usize(..pieces.len())].iter().copied());
            fs::write(path, bytes).unwrap();
        }
        if let Ok(record) = journal.read(7) {
            opened += 1;
            let mut printed = Vec::new();
            results::write_json(&journal, &record, &mut printed).unwrap();
            serde_json::from_slice::<serde_json::Value>(&printed).unwrap();
            groups::write_text(&journal, &record, groups::Detail::WithOutput, &mut printed).unwrap();
            audit::nodes_table(audit::AuditFilter::default().nodes(&record));
            record.rollout.describe(&vec![""; record.nodes.len()]);
        }
    }
    assert!(opened > 500, "only {opened} damaged journals opened");
}

#[tokio::test]
async fn output_past_the_limit_is_marked_as_cut_and_keeps_its_end() {
    let bench = Bench::new();
    let record = bench.run(job("loud", |_| {})).await;
    let value = &results::item(&bench.engine.journal, &record, 0)["value"];
    let stdout = value["stdout"].as_str().unwrap();
    assert_eq!((&value["output_cut"], &value["exit_code"]), (&json!(true), &json!(0)));
    assert!(stdout.starts_with("hello\n") && stdout.contains("of output cut]") && stdout.ends_with("the last words\n"));
    assert!((1 << 20..(1 << 20) + (70 << 10)).contains(&stdout.len()));
}

#[tokio::test]
async fn equal_output_folds_largest_first_with_a_diff() {
    let bench = Bench::new();
    let record = bench.run(job("odd web1 bad web2", |_| {})).await;
    let journal = &bench.engine.journal;
    assert_eq!(Grouper::default().groups(journal, &record), [vec![1, 3], vec![0], vec![2]]);
    let changes = [DiffLine::Same("hello".into()), DiffLine::Added("caf\u{fffd}".into())];
    assert_eq!(groups::diff(journal, &record, 1, 0, groups::Likeness::Exact).unwrap(), changes);
    assert_eq!(results::item(journal, &record, 0)["value"]["stderr"], "caf\\xE9\n");
}

#[tokio::test]
async fn another_reader_follows_a_live_run() {
    let bench = Bench::new();
    let run = bench.start(job("web slow", |_| {}));
    let mut follower = bench.engine.journal.follow(run.id()).unwrap();
    until(|| follower.poll().is_ok() && follower.record().nodes[1].is_running()).await;
    let warning = bench.engine.journal.live()[0].overlap(&["slow", "web"].into()).unwrap();
    assert!(warning.contains("shares 1 node with this one: slow"), "{warning}");
    run.stop(StopLevel::Term, "test");
    until(|| follower.poll().is_ok() && !follower.record().is_live()).await;
    assert_eq!(outcomes(follower.record()), "ok cancelled");
}

#[tokio::test]
async fn a_run_that_cannot_be_recorded_does_not_start() {
    let bench = Bench::new();
    fs::write(bench.folder.path().join("runs"), "").unwrap();
    assert!(
        bench
            .engine
            .start(job("web", |_| {}), Arc::new(Unattended), |_| {})
            .err()
            .unwrap()
            .cause
            .contains("cannot record")
    );
    tokio::task::yield_now().await;
    assert!(bench.sent().is_empty());
}

#[tokio::test]
async fn a_private_journal_is_private_and_never_reuses_a_number() {
    let bench = Bench::new();
    let id = bench.run(job("web", |_| {})).await.id;
    for name in ["", "1", "1/events.jsonl", "1/output/0"] {
        assert_eq!(bench.folder.path().join("runs").join(name).metadata().unwrap().permissions().mode() & 0o077, 0);
    }
    bench.engine.journal.remove(&bench.engine.permit, id).unwrap();
    assert_eq!(RunIndex::new(bench.engine.journal.clone(), None).runs().unwrap().count(), 0);
    assert_eq!(bench.run(job("web", |_| {})).await.id, id + 1);
}

#[tokio::test]
async fn a_stray_folder_with_a_huge_number_hides_no_later_run() {
    let bench = Bench::new();
    let huge = u64::from(u32::MAX);
    for stray in [huge, u64::MAX] {
        fs::create_dir_all(bench.folder.path().join(format!("runs/{stray}"))).unwrap();
    }
    for _ in 0..2 {
        bench.run(job("web", |_| {})).await;
    }
    let listed: Vec<_> =
        RunIndex::new(bench.engine.journal.clone(), None).runs().unwrap().flatten().map(|run| run.id).collect();
    assert_eq!(listed, [huge + 2, huge + 1]);
}
