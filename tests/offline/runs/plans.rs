//! The order of a plan's steps, and what its failures and resumes may lead to.

use pupdeck::launch::targets::{Rerun, Selection};
use pupdeck::launch::{Defaults, Request, RunChoices, UnknownNodes};
use pupdeck::problem::ProblemKind;
use pupdeck::run::groups::{Grouper, Likeness, each_line};
use pupdeck::run::journal::RunState;
use pupdeck::run::journal::verify::Integrity;
use pupdeck::run::{Amount, StopLevel};
use serde_json::json;

use super::rig::{Fault, Rig, assert_says, command, outcomes, rollout, summary, targets};

const DRAIN: [&str; 3] = ["drain on lb", "deploy on $targets", "undrain on lb"];
const MIGRATE: [&str; 2] = ["migrate on db", "deploy on $targets"];

fn canary() -> RunChoices {
    rollout(|rollout| rollout.canary = Some(1))
}

fn limit(count: usize) -> RunChoices {
    rollout(|rollout| rollout.max_failures = Some(Amount::Count(count)))
}

#[tokio::test]
async fn a_canary_keeps_the_steps_in_order_and_the_summary_lists_their_nodes() {
    let rig = Rig::new();
    let proposal = rig.propose(rig.plan(&DRAIN, "web1 web2 web3"), &canary()).await.unwrap();
    assert_says(
        &proposal,
        "step 1: on lb (the plan's own): command drain\n\
         step 2: on web[1-3] (3 nodes): command deploy\n\
         step 3: on lb (the plan's own): command undrain\n",
    );
    assert_says(&proposal, "rollout: the selected nodes: canary 1, then the rest");
    let batches: Vec<_> =
        proposal.placements().iter().map(|place| (place.node, place.batch.map(|batch| batch.number))).collect();
    assert_eq!(batches, [("web1", Some(0)), ("web2", Some(1)), ("web3", Some(1)), ("lb", None)]);
    assert_eq!(rig.carry_out(&proposal).await.state(), RunState::Ok);
    assert_eq!(rig.take_sent(), ["lb drain", "web1 deploy", "web2 deploy", "web3 deploy", "lb undrain"]);
}

#[tokio::test]
async fn batches_apply_over_each_stretch_of_steps_on_the_selected_nodes() {
    let rig = Rig::new();
    let plan = rig.plan(&["a on $targets", "b on $targets", "c on [x, y]", "d on $targets"], "p q");
    rig.run(plan, &rollout(|rollout| rollout.batch = Some(Amount::Count(1)))).await;
    assert_eq!(rig.take_sent(), ["p a", "p b", "q a", "q b", "x c", "y c", "p d", "q d"]);
}

#[tokio::test]
async fn a_plans_own_host_is_never_the_canary_even_if_it_is_selected() {
    let rig = Rig::new();
    rig.run(rig.plan(&DRAIN, "lb web1"), &canary()).await;
    assert_eq!(rig.take_sent(), ["lb drain", "web1 deploy", "lb deploy", "lb undrain"]);
    let alone = rig.propose(rig.plan(&DRAIN, "lb"), &canary()).await.unwrap();
    assert_eq!(alone.rollout().canary, 0);
    assert_says(&alone, "there is no canary");
}

#[tokio::test]
async fn targets_given_as_a_parameter_are_the_selected_nodes() {
    let rig = Rig::new();
    let yaml = "parameters: {targets: }\nsteps: [{command: a, targets: lb}, {command: b, targets: $targets}]";
    rig.set_faults([("p b", Fault::Fails)]);
    let record = rig.run(rig.plan_file(yaml, json!({"targets": "p,q"}), ""), &canary()).await;
    assert_eq!(outcomes(&record), "lb ok, p failed, q skipped");
}

#[tokio::test]
async fn a_plan_that_names_all_its_hosts_still_goes_in_batches() {
    let rig = Rig::new();
    let one_by_one = rollout(|rollout| rollout.batch = Some(Amount::Count(1)));
    rig.run(rig.plan(&["a on lb", "b on [p, q]", "c on [p, q]", "d on lb"], ""), &one_by_one).await;
    assert_eq!(rig.take_sent(), ["lb a", "p b", "p c", "q b", "q c", "lb d"]);
    rig.run(rig.plan(&["b on [p, q]", "c on [p, q]"], ""), &canary()).await;
    assert_eq!(rig.take_sent(), ["p b", "p c", "q b", "q c"]);
}

#[tokio::test]
async fn a_failure_on_a_plans_own_host_ends_it_for_good_whatever_the_limit() {
    for fault in [Fault::Fails, Fault::LosesLink] {
        for choices in [limit(5), RunChoices::default()] {
            let rig = Rig::new();
            rig.set_faults([("db migrate", fault)]);
            let record = rig.run(rig.plan(&MIGRATE, "web1 web2"), &choices).await;
            assert_eq!(rig.take_sent(), ["db migrate"]);
            assert_eq!((record.halted.as_deref(), record.can_resume()), (Some("step 1 failed"), false));
            let refusal = rig.refusal(Request::Resume(record.id)).await;
            assert_eq!(refusal.kind, ProblemKind::Refused);
            assert!(refusal.cause.ends_with("the plan's own host db did not get through step 1"), "{refusal}");
        }
    }
}

#[tokio::test]
async fn a_resume_does_not_go_on_where_every_selected_node_failed() {
    let rig = Rig::new();
    rig.set_faults([("db migrate", Fault::Fails)]);
    let record = rig.run(rig.plan(&["migrate on $targets", "deploy on web"], "db"), &RunChoices::default()).await;
    assert!(rig.refusal(Request::Resume(record.id)).await.cause.ends_with("every selected node failed"));
}

#[tokio::test]
async fn a_tolerated_node_drops_out_and_one_too_many_ends_the_plan() {
    let rig = Rig::new();
    let steps = ["a on $targets", "b on lb", "c on $targets"];
    rig.set_faults([("p a", Fault::Fails)]);
    assert_eq!(rig.run(rig.plan(&steps, "p q"), &limit(1)).await.state(), RunState::Failed);
    assert_eq!(rig.take_sent(), ["p a", "q a", "lb b", "q c"]);
    let record = rig.run(rig.plan(&steps, "q p r"), &limit(0)).await;
    assert_eq!(rig.take_sent(), ["q a", "p a"]);
    assert_eq!(outcomes(&record), "q cancelled, p failed, r skipped, lb skipped");
}

#[tokio::test]
async fn a_canary_that_reads_failed_halts_the_run_although_its_error_was_caught() {
    let rig = Rig::new();
    rig.set_faults([("p probe", Fault::Fails)]);
    let record = rig.run(rig.plan(&["probe on $targets, caught"], "p q"), &canary()).await;
    assert_eq!(
        (outcomes(&record).as_str(), record.halted.as_deref()),
        ("p failed, q skipped", Some("the canary failed"))
    );
    let recovers = rig.plan(&["probe on $targets, caught", "mend on $targets"], "p q");
    assert_eq!(outcomes(&rig.run(recovers, &canary()).await), "p ok, q ok");
}

#[tokio::test]
async fn a_resume_after_a_failed_canary_finishes_the_plan_without_repeating_a_step() {
    let rig = Rig::new();
    rig.set_faults([("web1 deploy", Fault::Fails)]);
    let halted = rig.run(rig.plan(&DRAIN, "web1 web2"), &canary()).await;
    assert_eq!(rig.take_sent(), ["lb drain", "web1 deploy"]);
    assert_eq!(outcomes(&halted), "lb cancelled, web1 failed, web2 skipped");
    let proposal = rig.propose(Request::Resume(halted.id), &RunChoices::default()).await.unwrap();
    assert_says(&proposal, "step 1: nothing to do: command drain\nstep 2: on web2: command deploy\n");
    assert_says(&proposal, "left out: 1 node that failed: web1\n");
    assert_eq!(outcomes(&rig.carry_out(&proposal).await), "lb ok, web1 failed, web2 ok");
    assert_eq!(rig.take_sent(), ["web2 deploy", "lb undrain"]);
}

#[tokio::test]
async fn a_stop_lets_own_hosts_finish_only_if_all_before_them_is_done() {
    let rig = Rig::new();
    rig.set_faults([("q deploy", Fault::OperatorStops(StopLevel::Drain))]);
    rig.run(rig.plan(&DRAIN, "p q"), &rollout(|_| {})).await;
    assert_eq!(rig.take_sent(), ["lb drain", "p deploy", "q deploy", "lb undrain"]);
    assert_eq!(rig.run(rig.plan(&DRAIN, "q p"), &rollout(|_| {})).await.state(), RunState::Stopped);
    assert_eq!(rig.take_sent(), ["lb drain", "q deploy"]);
}

#[tokio::test]
async fn a_retry_takes_the_failed_nodes_through_the_whole_plan() {
    let rig = Rig::new();
    rig.set_faults([("p deploy", Fault::Fails)]);
    let first = rig.run(rig.plan(&DRAIN, "p q"), &limit(1)).await;
    rig.set_faults([("db migrate", Fault::Fails)]);
    rig.take_sent();
    rig.run(Request::Retry(first.id, UnknownNodes::LeaveOut), &RunChoices::default()).await;
    assert_eq!(rig.take_sent(), ["lb drain", "p deploy", "lb undrain"]);

    let unmigrated = rig.run(rig.plan(&MIGRATE, "p q"), &rollout(|_| {})).await;
    rig.set_faults::<&str>([]);
    rig.take_sent();
    rig.run(Request::Retry(unmigrated.id, UnknownNodes::LeaveOut), &RunChoices::default()).await;
    assert_eq!(rig.take_sent(), ["db migrate", "p deploy", "q deploy"]);
}

#[tokio::test]
async fn a_rerun_of_a_plan_does_not_select_its_own_hosts() {
    let rig = Rig::new();
    rig.run(rig.plan(&DRAIN, "p q"), &rollout(|_| {})).await;
    rig.take_sent();
    let all = Selection::Rerun(Rerun::All);
    assert_eq!(targets(&rig.propose(command("id", all.clone()), &RunChoices::default()).await.unwrap()), "lb p q");
    let Request::Job { job, .. } = rig.plan(&DRAIN, "any") else { unreachable!() };
    rig.run(Request::Job { job, selection: Some(all) }, &rollout(|_| {})).await;
    assert_eq!(rig.take_sent(), ["lb drain", "p deploy", "q deploy", "lb undrain"]);
}

#[tokio::test]
async fn a_plans_own_host_under_another_name_is_one_node() {
    let rig = Rig::new();
    rig.run(rig.plan(&["a on 'ssh://p:22'", "b on $targets", "c on P"], "p q"), &rollout(|_| {})).await;
    assert_eq!(rig.take_sent(), ["ssh://p:22 a", "q b", "ssh://p:22 b", "ssh://p:22 c"]);
}

#[tokio::test]
async fn the_careful_defaults_never_make_a_plan_tolerate_failures() {
    let rig = Rig::with_settings("[run]\ntype_count_above = 1");
    let careful = RunChoices { defaults: Defaults::Careful, ..RunChoices::default() };
    let proposal = rig.propose(rig.plan(&DRAIN, "p q"), &careful).await.unwrap();
    assert_eq!((proposal.rollout().canary, proposal.rollout().max_failures), (1, None), "{}", summary(&proposal));
}

#[tokio::test]
async fn a_limit_still_keeps_more_of_a_plans_own_hosts_from_starting() {
    let rig = Rig::new();
    rig.set_faults([("p b", Fault::Fails)]);
    rig.run(rig.plan(&["a on lb", "b on [p, q]", "c on lb"], ""), &limit(0)).await;
    assert_eq!(rig.take_sent(), ["lb a", "p b"]);
    rig.run(rig.plan(&["a on lb", "b on [p, q]", "c on lb"], ""), &limit(1)).await;
    assert_eq!(rig.take_sent(), ["lb a", "p b", "q b"]);
}

#[tokio::test]
async fn nodes_that_ran_different_steps_are_not_grouped() {
    let rig = Rig::new();
    // These nodes print their command, so only the steps' numbers tell them apart.
    let record = rig.run(rig.plan(&["true on lb", "true on $targets"], "web1 web2"), &rollout(|_| {})).await;
    for likeness in [Likeness::Exact, Likeness::Loose] {
        let groups = Grouper::by(likeness).groups(&rig.session.journal(), &record);
        let names = |group: &Vec<usize>| Vec::from_iter(group.iter().map(|&node| record.name(node))).join(" ");
        assert_eq!(Vec::from_iter(groups.iter().map(names)), ["web1 web2", "lb"]);
    }
}

#[tokio::test]
async fn a_caught_failure_is_told_in_the_nodes_output() {
    let rig = Rig::new();
    rig.set_faults([("web1 probe", Fault::Fails)]);
    let plan = rig.plan(&["probe on $targets, caught", "deploy on $targets"], "web1 web2");
    let record = rig.run(plan, &rollout(|_| {})).await;
    assert_eq!(outcomes(&record), "web1 ok, web2 ok");
    let journal = rig.session.journal();
    for (node, expected) in [(0, &["step 1 failed: exit 1 (caught)"][..]), (1, &[])] {
        let mut notes = Vec::new();
        each_line(&journal, record.id, node, |line| notes.push(line.text)).unwrap();
        notes.retain(|line| line.contains("failed"));
        assert_eq!(notes, expected);
    }
    assert_eq!(journal.verify(&[record.id], None).unwrap()[0].integrity, Integrity::Intact);
}
