//! Runs one step on one node, and passes on stops and the timeout.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use serde_json::{Map, Value};
use tokio::sync::watch;
use tokio::time::{Instant, sleep};

use super::{Ending, HealthCheck, NodeRun, Outcome, Run, Step, StepResult, StopLevel};
use crate::transport::Stop;

/// How long after KILL a step may take to report and clean up, before it is dropped.
const ABANDON_AFTER: Duration = Duration::from_secs(30);

/// A node that has begun and has steps left.
pub(super) struct ActiveNode {
    /// Its place among the job's targets.
    pub index: usize,
    pub node: NodeRun,
    /// What its steps so far have left of the timeout.
    pub time_left: Option<Duration>,
    /// Set where a plan wants each step's value, secrets and all.
    pub value: Option<Map<String, Value>>,
}

/// `number` is the step's place in a fixed plan, counted from 1.
pub(super) async fn supervise(
    step: Arc<dyn Step>,
    number: Option<usize>,
    health_check: Option<HealthCheck>,
    mut active: ActiveNode,
    run: Run,
    kill_after: Duration,
) -> (ActiveNode, Ending) {
    let began = Instant::now();
    let stop = active.node.stopper();
    let mut has_timed_out = false;
    let work = async {
        let result = step.run(&mut active.node).await.unwrap_or_else(|abort| *abort.0);
        match health_check.filter(|_| result.ending.outcome == Outcome::Ok) {
            Some(check) => check.settle(result, &mut active.node).await,
            None => result,
        }
    };
    let mut result = tokio::select! {
        ended = AssertUnwindSafe(work).catch_unwind() => match ended {
            Ok(result) => result,
            Err(_) => StepResult::new(Outcome::Unknown, "pupdeck failed while running this step"),
        },
        () = escalate(&run, &stop, active.time_left, kill_after, &mut has_timed_out) => {
            StepResult::unconfirmed_stop().with_output()
        }
    };
    if has_timed_out && result.ending.outcome == Outcome::Cancelled {
        result.ending.outcome = Outcome::TimedOut;
        result.ending.reason = format!("timed out; {}", result.ending.reason);
    }
    active.time_left = active.time_left.map(|left| left.saturating_sub(began.elapsed()));
    if let Some(value) = &mut active.value {
        value.clone_from(&result.value);
        value.append(&mut result.unredacted);
    }
    // Said before the step ends, so that its hash covers the line.
    let Ending { outcome, reason, is_unhealthy, .. } = &result.ending;
    if let Some(number) = number.filter(|_| outcome.is_failure() && !is_unhealthy && step.spec().lets_pass(*outcome)) {
        active.node.pane().say(&format!("step {number} failed: {reason} (caught)"));
    }
    let ending = active.node.end_step(result);
    tracing::info!(outcome = %ending.outcome, ms = began.elapsed().as_millis(), "step ended");
    (active, ending)
}

/// Ready only when the step has ignored a kill for too long. An operator's TERM is never followed by a KILL that
/// they did not ask for, since that can wreck a package upgrade; a timeout's is.
async fn escalate(
    run: &Run,
    stop: &watch::Sender<Stop>,
    limit: Option<Duration>,
    grace: Duration,
    timed_out: &mut bool,
) {
    let timeout = async {
        sleep(limit.unwrap_or(Duration::MAX)).await;
        *timed_out = *stop.borrow() == Stop::None;
        stop.send_replace(Stop::Term);
        sleep(grace).await;
    };
    let cancel = async {
        run.reaches(StopLevel::Term).await;
        stop.send_replace(Stop::Term);
        run.reaches(StopLevel::Kill).await;
    };
    tokio::select! { () = timeout => {}, () = cancel => {} }
    stop.send_replace(Stop::Kill);
    sleep(ABANDON_AFTER).await;
}
