//! The guards between a request and a run, with no front end.

use std::fs;
use std::sync::Arc;

use pupdeck::jobs::JobRequest;
use pupdeck::launch::targets::{Rerun, Selection};
use pupdeck::launch::{Answer, Defaults, Proposal, RUN_AS_BY_DIALOG, Request, RunChoices, UnknownNodes};
use pupdeck::problem::ProblemKind;
use pupdeck::run::Amount;
use pupdeck::run::journal::RunId;
use pupdeck::transport::{Login, Sourced, Unattended};
use serde_json::json;

use super::rig::{Fault, Rig, assert_says, command, names, outcomes, rollout, summary, targets};

fn refusal(proposal: &Proposal, answer: Answer, reason: Option<&str>) -> Option<String> {
    proposal.confirm(&answer, reason, Arc::new(Unattended)).err().map(|problem| problem.cause)
}

fn with_defaults(defaults: Defaults) -> RunChoices {
    RunChoices { defaults, ..RunChoices::default() }
}

async fn rerun(rig: &Rig, which: Rerun) -> Proposal {
    rig.propose(command("go", Selection::Rerun(which)), &RunChoices::default()).await.unwrap()
}

/// All that is stored of a run.
fn stored(rig: &Rig, id: RunId) -> String {
    let files = walkdir::WalkDir::new(rig.run_folder(id)).into_iter().flatten();
    let bytes: Vec<u8> = files.flat_map(|file| fs::read(file.path()).unwrap_or_default()).collect();
    String::from_utf8_lossy(&bytes).into_owned()
}

#[tokio::test]
async fn only_the_answer_that_a_proposal_needs_confirms_it() {
    let rig = Rig::with_settings("[run]\ntype_count_above = 2");
    let small = rig.propose(command("go", names("a b")), &RunChoices::default()).await.unwrap();
    let large = rig.propose(command("go", names("a b c")), &RunChoices::default()).await.unwrap();
    let confirms = |proposal, answer| refusal(proposal, answer, None).is_none();
    assert!(
        confirms(&small, Answer::Yes)
            && confirms(&large, Answer::Count(" 3".into()))
            && confirms(&large, Answer::InAdvance)
    );
    for answer in
        [Answer::Yes, Answer::No, Answer::Count("2".into()), Answer::Count(String::new()), Answer::NobodyToAsk]
    {
        assert!(!confirms(&large, answer.clone()), "{answer:?}");
    }
    assert!(!confirms(&small, Answer::No) && !confirms(&small, Answer::NobodyToAsk));
}

#[tokio::test]
async fn a_protected_context_a_required_reason_and_a_gate_each_have_their_guard() {
    let rig = Rig::with_settings("protected = true\n[run]\nrequire_reason = true");
    let propose = async |choices| rig.propose(command("go", names("a")), &choices).await.unwrap();
    let plain = propose(RunChoices::default()).await;
    assert!(refusal(&plain, Answer::Yes, Some("why")).unwrap().contains("not confirmed"));
    assert!(refusal(&plain, Answer::InAdvance, Some("why")).unwrap().contains("protected"));
    assert!(refusal(&plain, Answer::Count("1".into()), Some(" ")).unwrap().contains("needs a reason"));
    assert_eq!(refusal(&plain, Answer::Count("1".into()), Some("why")), None);

    let expecting =
        |count| RunChoices { expected_count: Some(count), reason: Some("why".into()), ..RunChoices::default() };
    assert_eq!(refusal(&propose(expecting(1)).await, Answer::InAdvance, None), None);
    assert!(refusal(&propose(expecting(2)).await, Answer::Count("1".into()), None).unwrap().contains("1 node matched"));
    let gated = propose(rollout(|rollout| rollout.gate = Some(true))).await;
    assert!(refusal(&gated, Answer::Count("1".into()), Some("why")).unwrap().contains("needs a terminal"));
}

#[tokio::test]
async fn settings_give_a_canary_and_a_limit_that_choices_override() {
    let limits = async |settings: &str, choices: RunChoices| {
        let rig = Rig::with_settings(&format!("[run]\ntype_count_above = 2\n{settings}"));
        let proposal = rig.propose(command("go", names("a b c")), &choices).await.unwrap();
        (proposal.rollout().canary, proposal.rollout().max_failures)
    };
    assert_eq!(limits("", with_defaults(Defaults::Usual)).await, (0, None));
    assert_eq!(limits("", with_defaults(Defaults::Careful)).await, (1, Some(Amount::Percent(10))));
    let settings = "canary = 2\nmax_failures = '25%'";
    for defaults in [Defaults::Usual, Defaults::Careful] {
        assert_eq!(limits(settings, with_defaults(defaults)).await, (2, Some(Amount::Percent(25))));
        assert_eq!(limits("canary = 0\nmax_failures = 3", with_defaults(defaults)).await, (0, Some(Amount::Count(3))));
    }
    assert_eq!(limits(settings, rollout(|rollout| rollout.canary = Some(0))).await, (0, Some(Amount::Percent(25))));
    assert_eq!(limits(settings, with_defaults(Defaults::Shown)).await, (0, None));
}

#[tokio::test]
async fn a_command_that_no_node_could_be_sent_is_refused_in_the_proposal() {
    let rig = Rig::new();
    let long = "x".repeat(200_000);
    assert_eq!(rig.refusal(command(&long, names("a"))).await.kind, ProblemKind::Usage);
    assert!(
        rig.refusal(rig.plan(&["a on lb".into(), format!("{long} on $targets")], "a"))
            .await
            .cause
            .starts_with("step 2: ")
    );
    assert_eq!(rig.refusal(command(" ", names("a"))).await.cause, "the command is empty");
}

#[tokio::test]
async fn the_header_holds_the_typed_request_without_its_variables() {
    let rig = Rig::new();
    let env = json!({"TOKEN": "hunter2"}).as_object().unwrap().clone();
    let job = JobRequest::Command { command: "go".into(), env, run_as: None };
    let record = rig.run(Request::Job { job, selection: Some(names("a")) }, &RunChoices::default()).await;
    let header = &rig.events(record.id)[0];
    assert_eq!((&header["version"], &header["title"]), (&json!(2), &json!("command run go")));
    assert_eq!(header["request"]["job"], json!({"command": {"command": "go", "env": {}, "run_as": null}}));
    assert_eq!(header["request"]["withheld"], json!(["TOKEN"]));
}

#[tokio::test]
async fn a_password_in_a_url_is_not_recorded_and_is_asked_for_again() {
    let rig = Rig::new();
    let text = "curl https://ada:hunter2@h/x redis://:sesame@r";
    rig.set_faults([(format!("a {text}"), Fault::Fails)]);
    let record = rig.run(command(text, names("a b")), &rollout(|rollout| rollout.canary = Some(1))).await;
    assert_eq!(record.header.title, "command run curl https://ada:[redacted]@h/x redis://:[redacted]@r");
    assert!(
        rig.refusal(Request::Resume(record.id))
            .await
            .cause
            .starts_with("the password in https://ada:[redacted]@h/x is not")
    );
    let secrets = [("URL_PASSWORD", "hunter2"), ("URL_PASSWORD_2", "sesame")];
    rig.carry_out(&rig.propose_with(Request::Resume(record.id), &RunChoices::default(), &secrets).await.unwrap()).await;
    assert_eq!(rig.take_sent(), [format!("a {text}"), format!("b {text}")]);
    let stored = stored(&rig, record.id);
    assert!(!stored.contains("hunter2") && !stored.contains("sesame"), "{stored}");
    assert!(rig.session.earlier_jobs().is_empty());
}

#[tokio::test]
async fn a_plans_password_inside_a_command_is_not_recorded_and_is_asked_for_again() {
    let rig = Rig::new();
    let yaml = r#"
parameters: {targets: , db_password: {type: String}, mirror: {type: String}}
steps:
  - message: "using ${db_password}"
  - {command: "mysql -p${db_password} ${mirror}", targets: $targets}
  - {command: "get ftp://u:written@h", targets: $targets}"#;
    let request = rig.plan_file(yaml, json!({"db_password": "hunter2", "mirror": "http://u:sesame@m"}), "a b");
    rig.set_faults([("a get ftp://u:written@h", Fault::Fails)]);
    let proposal = rig.propose(request, &rollout(|rollout| rollout.canary = Some(1))).await.unwrap();
    assert_says(
        &proposal,
        "step 1: on a, b (2 nodes): command mysql -pSensitive [value redacted] http://u:[redacted]@m",
    );
    assert_says(&proposal, "step 1 has a secret in its command");
    let id = rig.carry_out(&proposal).await.id;
    rig.take_sent();

    let again = async |secrets| rig.propose_with(Request::Resume(id), &RunChoices::default(), secrets).await;
    assert!(again(&[("URL_PASSWORD", "sesame")]).await.err().unwrap().cause.starts_with("the value of db_password"));
    rig.carry_out(&again(&[("URL_PASSWORD", "sesame"), ("db_password", "hunter2")]).await.unwrap()).await;
    assert_eq!(rig.take_sent(), ["b mysql -phunter2 http://u:sesame@m", "b get ftp://u:written@h"]);
    let everything = stored(&rig, id) + &summary(&proposal);
    assert!(["hunter2", "sesame", "written"].iter().all(|secret| !everything.contains(secret)), "{everything}");
}

#[tokio::test]
async fn a_resume_refuses_a_plan_that_has_changed() {
    let rig = Rig::new();
    rig.set_faults([("a one", Fault::Fails)]);
    let id = rig.run(rig.plan(&["one on $targets"], "a b"), &rollout(|rollout| rollout.canary = Some(1))).await.id;
    for changed in ["two on $targets", "one on $targets, caught"] {
        rig.plan(&[changed], "a b");
        assert!(rig.refusal(Request::Resume(id)).await.cause.contains("have changed"), "{changed}");
    }
}

#[tokio::test]
async fn a_cleared_run_as_is_gone_from_a_resume_and_a_retry_and_the_journal_says_so() {
    let rig = Rig::new();
    rig.set_faults([("a go", Fault::Fails)]);
    let login = Login { run_as: Some(Sourced::new("root".into(), RUN_AS_BY_DIALOG)), ..Login::default() };
    let id = rig
        .run(command("go", names("a b")), &RunChoices { login, ..rollout(|rollout| rollout.canary = Some(1)) })
        .await
        .id;
    for request in [Request::Retry(id, UnknownNodes::LeaveOut), Request::Resume(id)] {
        assert_eq!(
            rig.propose(request.clone(), &with_defaults(Defaults::Careful)).await.unwrap().chosen_run_as(),
            Some("root")
        );
        assert_eq!(
            rig.propose(request, &with_defaults(Defaults::Shown)).await.unwrap().targets()[0].login.run_as,
            None
        );
    }
    let record = rig.run(Request::Resume(id), &with_defaults(Defaults::Shown)).await;
    let ran_as_root: Vec<bool> = record.header.targets.iter().map(|target| target.login.run_as.is_some()).collect();
    assert_eq!(ran_as_root, [true, false]);
}

#[tokio::test]
async fn after_a_canary_halt_failure_is_only_what_ran_and_a_resume_warns_of_the_rerun() {
    let rig = Rig::new();
    rig.set_faults([("a go", Fault::Fails)]);
    let halted = rig.run(command("go", names("a b c")), &rollout(|rollout| rollout.canary = Some(1))).await;
    let failure = rerun(&rig, Rerun::Failure).await;
    assert_eq!(targets(&failure), "a");
    assert_says(&failure, "from: run 1 (halted, ");
    assert_says(&failure, "left out: 2 nodes skipped, never started\n");
    let skipped = rerun(&rig, Rerun::Skipped).await;
    assert_eq!(outcomes(&rig.carry_out(&skipped).await), "b ok, c ok");
    let resume = rig.propose(Request::Resume(halted.id), &RunChoices::default()).await.unwrap();
    assert_says(&resume, "a later run, 2, has already done the same job on 2 nodes: b, c");
}

#[tokio::test]
async fn a_rerun_after_a_kill_uses_the_killed_run() {
    let rig = Rig::new();
    rig.set_faults([("old go", Fault::Fails), ("b go", Fault::Fails)]);
    rig.run(command("go", names("old")), &rollout(|_| {})).await;
    // Started, and never seen out.
    let proposal = rig.propose(command("go", names("a b c d")), &rollout(|_| {})).await.unwrap();
    let run = rig.session.start(proposal.confirm(&Answer::Yes, None, Arc::new(Unattended)).unwrap()).await.unwrap();
    run.finished().await;
    let c_started = rig.events(2).iter().position(|line| line["event"]["step_started"]["node"] == 2).unwrap();
    rig.kill_after(2, c_started + 1);
    for (which, expected) in
        [(Rerun::Success, "a"), (Rerun::Failure, "b"), (Rerun::Unknown, "c"), (Rerun::Skipped, "d")]
    {
        let proposal = rerun(&rig, which).await;
        assert_eq!(targets(&proposal), expected);
        assert_says(&proposal, "from: run 2 (interrupted, ");
    }
    fs::remove_dir_all(rig.run_folder(2)).unwrap();
    assert_eq!(targets(&rerun(&rig, Rerun::Unknown).await), "a b c d");
}

#[tokio::test]
async fn a_stop_that_was_not_confirmed_is_unknown_to_a_retry_and_a_rerun() {
    let rig = Rig::new();
    rig.set_faults([("a go", Fault::NeverConfirmsStop), ("b go", Fault::Fails)]);
    let record = rig.run(command("go", names("a b")), &rollout(|_| {})).await;
    assert_eq!(outcomes(&record), "a cancelled, b failed");
    assert_eq!(targets(&rerun(&rig, Rerun::Failure).await), "b");
    assert_eq!(targets(&rerun(&rig, Rerun::Unknown).await), "a");
    for (unknown, expected) in [(UnknownNodes::LeaveOut, "b"), (UnknownNodes::Include, "a b")] {
        assert_eq!(
            targets(&rig.propose(Request::Retry(record.id, unknown), &RunChoices::default()).await.unwrap()),
            expected
        );
    }
}

#[tokio::test]
async fn a_password_inside_a_parameters_hash_is_not_recorded() {
    let rig = Rig::new();
    let yaml = "parameters: {targets: , db: {type: Hash}}\nsteps: [{command: \"load ${db}\", targets: $targets}]";
    let request = rig.plan_file(yaml, json!({"db": {"host": "h", "password": "hunter2"}}), "a");
    let id = rig.run(request, &RunChoices::default()).await.id;
    assert!(rig.take_sent()[0].contains("hunter2") && !stored(&rig, id).contains("hunter2"));
}
