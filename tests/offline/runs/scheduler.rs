//! Canaries, batches, limits, gates, stops and plans.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use async_trait::async_trait;
use pupdeck::launch::{UnknownNodes, nodes_to_retry};
use pupdeck::run::journal::{BatchWait, RunState};
use pupdeck::run::{Abort, Amount, Job, NodeRun, OnFailure, Step, StepResult, StepSpec, StopLevel};
use pupdeck::transport::Unattended;

use super::scripted::{Bench, command, job, outcomes, until};

#[tokio::test]
async fn every_target_ends_with_one_outcome() {
    let record = Bench::new().run(job("web bad down lost", |_| {})).await;
    assert_eq!(outcomes(&record), "ok failed unreachable unknown");
    assert_eq!(nodes_to_retry(&record, UnknownNodes::LeaveOut), [1, 2]);
    assert_eq!(nodes_to_retry(&record, UnknownNodes::Include), [1, 2, 3]);
}

#[tokio::test]
async fn a_failed_canary_touches_no_other_node_whatever_the_limit() {
    let bench = Bench::new();
    let record = bench.run(job("bad web1 web2", |r| (r.canary, r.max_failures) = (1, Some(Amount::Count(9))))).await;
    assert_eq!((outcomes(&record).as_str(), record.state()), ("failed skipped skipped", RunState::Halted));
    assert_eq!(bench.sent(), ["bad hello"]);
}

#[tokio::test]
async fn the_failure_limit_is_checked_before_each_node() {
    let limited = |limit| job("bad web1 lost web2 web3", move |rollout| rollout.max_failures = Some(limit));
    assert_eq!(outcomes(&Bench::new().run(limited(Amount::Count(1))).await), "failed ok unknown skipped skipped");
    assert_eq!(outcomes(&Bench::new().run(limited(Amount::Percent(40))).await), "failed ok unknown ok ok");
}

#[tokio::test]
async fn concurrency_is_bounded_by_the_flag_the_batch_and_the_transport() {
    let names = (1..=12).map(|n| format!("web{n}")).collect::<Vec<_>>().join(" ");
    for (concurrency, batch, expected) in [(3, None, 3), (64, Some(Amount::Count(2)), 2), (64, None, 4)] {
        let bench = Bench::new();
        bench.run(job(&names, |r| (r.concurrency, r.batch) = (NonZeroUsize::new(concurrency).unwrap(), batch))).await;
        assert_eq!(bench.log.most_running.load(SeqCst), expected);
    }
}

#[tokio::test]
async fn a_gate_waits_and_an_early_answer_does_not_open_it() {
    let bench = Bench::new();
    let run = bench.start(job("web1 web2 web3", |r| (r.batch, r.gate) = (Some(Amount::Count(1)), true)));
    run.proceed();
    until(|| run.record().waiting == Some(BatchWait::Gate)).await;
    assert_eq!(bench.sent().len(), 1);
    run.proceed();
    until(|| bench.sent().len() == 2 && run.record().waiting == Some(BatchWait::Gate)).await;
    run.stop(StopLevel::Drain, "enough");
    let record = bench.finish(run).await;
    assert_eq!((outcomes(&record).as_str(), record.state()), ("ok ok skipped", RunState::Stopped));
}

#[tokio::test]
async fn a_stop_comes_in_stages_and_kill_only_on_request() {
    let bench = Bench::new();
    let run = bench.start(job("slow stubborn web", |rollout| rollout.concurrency = 2.try_into().unwrap()));
    until(|| bench.sent().len() == 2).await;
    run.stop(StopLevel::Drain, "test");
    tokio::time::sleep(std::time::Duration::from_millis(30)).await;
    assert_eq!(outcomes(&run.record()), "- - -");
    run.stop(StopLevel::Term, "test");
    until(|| outcomes(&run.record()) == "cancelled - -").await;
    tokio::time::sleep(std::time::Duration::from_millis(30)).await;
    assert_eq!(outcomes(&run.record()), "cancelled - -");
    run.stop(StopLevel::Kill, "test");
    assert_eq!(outcomes(&bench.finish(run).await), "cancelled cancelled skipped");
}

#[tokio::test]
async fn a_timeout_goes_on_to_kill() {
    let record = Bench::new().run(job("stubborn web", |rollout| rollout.timeout_seconds = Some(1))).await;
    assert_eq!(outcomes(&record), "timed_out ok");
}

#[tokio::test]
async fn a_resume_runs_only_what_never_started_and_only_once() {
    let bench = Bench::new();
    let id = bench.run(job("lost web1 web2", |rollout| rollout.canary = 1)).await.id;
    let resume = |names| bench.engine.resume(id, job(names, |_| {}), Arc::new(Unattended), |_| {});
    assert!(resume("lost web1 web2").err().unwrap().cause.contains("has moved on"));
    let run = resume("web1 web2").unwrap();
    assert!(resume("web1 web2").err().unwrap().cause.contains("still going"));
    assert_eq!(outcomes(&bench.finish(run).await), "unknown ok ok");
    assert_eq!(bench.sent(), ["lost hello", "web1 hello", "web2 hello"]);
}

struct Planned(StepSpec);

#[async_trait]
impl Step for Planned {
    fn spec(&self) -> StepSpec {
        self.0.clone()
    }

    async fn run(&self, node: &mut NodeRun) -> Result<StepResult, Abort> {
        let mut result = command(&self.0.object).run(node).await?;
        result.ending.confirmed = Some(node.target().name != "silent");
        Ok(result)
    }
}

fn plan(job: Job, steps: &[(&str, OnFailure)]) -> Job {
    let step = |&(command, on_failure): &(&str, OnFailure)| {
        Arc::new(Planned(StepSpec { on_failure, ..StepSpec::new("command", command) })) as _
    };
    Job { steps: steps.iter().map(step).collect(), ..job }
}

#[tokio::test]
async fn a_failed_step_ends_the_node_or_the_run_or_nothing() {
    let cases = [
        (OnFailure::EndNode, "failed ok", 3),
        (OnFailure::EndRun, "failed cancelled", 2),
        (OnFailure::Continue, "failed ok", 4),
    ];
    for (on_failure, expected, commands) in cases {
        let bench = Bench::new();
        let record = bench.run(plan(job("bad web", |_| {}), &[("a", on_failure), ("b", on_failure)])).await;
        assert_eq!((outcomes(&record).as_str(), bench.sent().len()), (expected, commands), "{on_failure:?}");
    }
}

#[tokio::test]
async fn a_missing_confirmation_halts_only_where_it_is_required() {
    for (is_required, expected) in [(true, "ok skipped"), (false, "ok ok")] {
        let job = job("silent web", |r| (r.canary, r.require_confirmed) = (1, is_required));
        assert_eq!(outcomes(&Bench::new().run(plan(job, &[("a", OnFailure::EndNode)])).await), expected);
    }
}

#[tokio::test]
async fn a_missing_confirmation_in_the_last_or_only_batch_is_not_ok() {
    for (names, canary) in [("web silent", 1), ("silent", 0)] {
        let job = job(names, |r| (r.canary, r.require_confirmed) = (canary, true));
        let record = Bench::new().run(plan(job, &[("a", OnFailure::EndNode)])).await;
        assert_eq!((record.state(), record.halted.as_deref()), (RunState::Halted, Some("1 node not confirmed")));
    }
}
