//! `pupdeck::wait`.

use std::convert::Infallible;
use std::time::{Duration, SystemTime};

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::json;
use tokio::sync::watch;
use tokio::time::{Instant, sleep, sleep_until};

use crate::jobs::ExecOptions;
use crate::jobs::remote::HEADER;
use crate::problem::Result;
use crate::run::{Abort, Captured, NodeRun, Outcome, Step, StepResult, StepSpec};
use crate::text;
use crate::transport::{Exec, Failure, Login, Stop, Stream};

const TERM_GRACE: Duration = Duration::from_secs(5);
const READ_BOOT: &str = "cat /proc/sys/kernel/random/boot_id /proc/uptime";

#[derive(Debug, Deserialize)]
pub struct WaitFor {
    command: Option<String>,
    reboot: bool,
    start: Option<String>,
    timeout: u64,
    interval: u64,
}

pub struct WaitStep {
    wait: WaitFor,
    options: ExecOptions,
    made: SystemTime,
}

struct Boot {
    id: String,
    uptime: Duration,
}

impl WaitStep {
    pub fn new(wait: WaitFor, options: ExecOptions) -> Self {
        Self { wait, options, made: SystemTime::now() }
    }

    fn exec(&self, command: &str) -> Exec {
        Exec::new(command).run_as(self.options.run_as.clone())
    }

    async fn boot(&self, node: &mut NodeRun) -> Result<Boot, Abort> {
        let Captured { stdout, .. } = node.capture(self.exec(&format!("{HEADER}boot\n{READ_BOOT}"))).await?;
        let text = String::from_utf8_lossy(&stdout);
        let mut words = text.split_whitespace();
        let id = words.next();
        let uptime = words.next().and_then(|seconds| Duration::try_from_secs_f64(seconds.parse().ok()?).ok());
        let boot = id.zip(uptime).map(|(id, uptime)| Boot { id: id.into(), uptime });
        boot.ok_or_else(|| StepResult::failed("only a Linux node shows whether it has rebooted").into())
    }

    /// Gives the id of the boot that must end.
    async fn start(&self, command: &str, node: &mut NodeRun) -> Result<Option<String>, Abort> {
        let boot = if self.wait.reboot { Some(self.boot(node).await?.id) } else { None };
        match node.exec(self.exec(command)).await {
            // A node that is going down ends its processes with HUP, KILL or TERM.
            Ok(0 | 129 | 137 | 143) => Ok(boot),
            Ok(code) => Err(StepResult::of_exit_code(code.into()).into()),
            Err(Abort(result)) if result.ending.outcome == Outcome::Unknown => Ok(boot),
            Err(abort) => Err(abort),
        }
    }

    /// Gives what is still awaited, if anything.
    async fn ask_once(
        &self,
        old_boot: &mut Option<String>,
        last: &mut Captured,
        node: &mut NodeRun,
    ) -> Result<Option<String>, Abort> {
        if self.wait.reboot {
            let Boot { id, uptime } = self.boot(node).await?;
            // Where an earlier step began the reboot, the node may be back before it is first asked.
            let is_fresh = self.wait.start.is_none() && self.made.elapsed().is_ok_and(|age| uptime < age);
            if !is_fresh && *old_boot.get_or_insert_with(|| id.clone()) == id {
                return Ok(Some("it has not rebooted".into()));
            }
        }
        *last = node.capture(self.exec(self.wait.command.as_deref().unwrap_or("true"))).await?;
        Ok((last.code != 0).then(|| format!("exit {}", last.code)))
    }

    async fn start_and_repeat(
        &self,
        awaited: &mut String,
        last: &mut Captured,
        node: &mut NodeRun,
    ) -> Result<(), Abort> {
        let mut old_boot = match &self.wait.start {
            Some(command) => self.start(command, node).await?,
            None => None,
        };
        loop {
            *awaited = match self.ask_once(&mut old_boot, last, node).await {
                Ok(None) => return Ok(()),
                Ok(Some(awaited)) => awaited,
                Err(Abort(result)) if may_pass(&result) => result.ending.reason,
                Err(abort) => return Err(abort),
            };
            node.progress().phase(format!("waiting: {awaited}"));
            node.unless_stopped(sleep(Duration::from_secs(self.wait.interval))).await?;
        }
    }
}

/// Merely ceasing to wait would leave a command that hangs running on the node.
async fn stop_at(deadline: Instant, stopper: watch::Sender<Stop>) -> Infallible {
    sleep_until(deadline).await;
    stopper.send_modify(|stop| *stop = Stop::Term.max(*stop));
    sleep(TERM_GRACE).await;
    stopper.send_replace(Stop::Kill);
    std::future::pending().await
}

/// A node that is booting refuses connections and logins for a while, but its host key does not come right.
fn may_pass(result: &StepResult) -> bool {
    let is_host_key = result.value.get("_error").is_some_and(|error| error["issue_code"] == "HOST_KEY_ERROR");
    matches!(result.ending.outcome, Outcome::Unreachable | Outcome::Unknown) && !is_host_key
}

#[async_trait]
impl Step for WaitStep {
    fn spec(&self) -> StepSpec {
        let WaitFor { start, reboot, command, .. } = &self.wait;
        let start = start.iter().map(|command| format!("run `{command}`"));
        let command = command.iter().map(|command| format!("until `{command}`"));
        let parts: Vec<String> = start.chain(reboot.then(|| "await a reboot".into())).chain(command).collect();
        let name = crate::bolt::task::Builtin::Wait.to_string();
        // The confirmation and the journal must show what will run, above all a reboot.
        self.options.spec("task", if parts.is_empty() { name } else { format!("{name}: {}", parts.join(", ")) })
    }

    fn check(&self, login: &Login) -> Result<(), Failure> {
        self.wait.start.iter().chain(&self.wait.command).try_for_each(|command| self.exec(command).check(login))
    }

    async fn run(&self, node: &mut NodeRun) -> Result<StepResult, Abort> {
        let began = Instant::now();
        let mut awaited = "no answer yet".to_owned();
        let mut last = Captured::default();
        let deadline = began + Duration::from_secs(self.wait.timeout);
        let stopping = stop_at(deadline, node.stopper());
        let ended = tokio::select! {
            ended = self.start_and_repeat(&mut awaited, &mut last, node) => ended,
            never = stopping => match never {},
        };
        node.pane().write(Stream::Stdout, &last.stdout);
        node.pane().write(Stream::Stderr, &last.stderr);
        let waited = began.elapsed().as_secs();
        let result = match ended {
            Ok(()) => StepResult::ok(format!("ready after {}", text::duration(waited))),
            Err(abort) if Instant::now() < deadline => return Err(abort),
            Err(Abort(end)) => {
                let timeout = text::duration(self.wait.timeout);
                let message = format!("not ready after {timeout}: {awaited} ({})", end.ending.reason);
                let mut result = StepResult::new(Outcome::TimedOut, &message);
                result.ending.may_be_running = end.ending.may_be_running;
                result.with_error("pupdeck/wait-timeout", "TIMEOUT", &message, json!({}))
            }
        };
        Ok(result.with("waited", waited).with_output())
    }
}
