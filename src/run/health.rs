//! The check that a node must pass after its last step, before it counts as done.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::time::{Instant, sleep_until, timeout_at};

use super::{Abort, Captured, NodeRun, Outcome, StepResult};
use crate::transport::{Exec, Stop};

const PAUSE: Duration = Duration::from_secs(2);
/// Of the last attempt's output, for the node's pane.
const LINES_SHOWN: usize = 10;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct HealthCheck {
    pub command: String,
    pub timeout_seconds: u64,
}

impl HealthCheck {
    pub const USUAL_TIMEOUT_SECONDS: u64 = 60;

    /// Tries until it passes. A node that is restarting may be unreachable meanwhile.
    pub(super) async fn settle(&self, mut result: StepResult, node: &mut NodeRun) -> StepResult {
        node.progress().phase("health check");
        let deadline = Instant::now() + Duration::from_secs(self.timeout_seconds.min(u32::MAX.into()));
        let mut last_output = Vec::new();
        let mut why = "it never ended".to_owned();
        while Instant::now() < deadline {
            match self.attempt(node, deadline).await {
                Some(Ok(Captured { code: 0, .. })) => {
                    node.pane().say("the health check passed");
                    return result;
                }
                Some(Ok(Captured { code, stdout, stderr })) => {
                    last_output = [stdout, stderr].concat();
                    why = format!("exit {code}");
                }
                Some(Err(Abort(ended))) => why = ended.ending.reason,
                None => break,
            }
            if node.unless_stopped(sleep_until(deadline.min(Instant::now() + PAUSE))).await.is_err() {
                result.ending.outcome = Outcome::Cancelled;
                result.ending.reason += ", then stopped in the health check";
                result.ending.is_unhealthy = true;
                return result;
            }
        }
        let last_output = String::from_utf8_lossy(&last_output);
        let lines: Vec<&str> = last_output.lines().collect();
        for line in &lines[lines.len().saturating_sub(LINES_SHOWN)..] {
            node.pane().say(&format!("health check: {line}"));
        }
        let message = format!("The health check did not pass in {} seconds: {why}", self.timeout_seconds);
        result.ending.outcome = Outcome::Failed;
        result.ending.reason = format!("unhealthy: {why}");
        result.ending.is_unhealthy = true;
        result.with_error("pupdeck/unhealthy", "UNHEALTHY", &message, json!({}))
    }

    /// `None` if it had to be killed at the deadline.
    async fn attempt(&self, node: &mut NodeRun, deadline: Instant) -> Option<Result<Captured, Abort>> {
        let stop = node.stopper();
        let mut check = std::pin::pin!(node.capture(Exec::new(&self.command)));
        let ended = timeout_at(deadline, &mut check).await.ok();
        if ended.is_none() {
            stop.send_replace(Stop::Kill);
            let _ = check.await;
        }
        ended
    }
}
