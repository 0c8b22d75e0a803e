//! What a step can do on its node.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use serde_json::json;
use tokio::sync::watch;

use super::journal::output::{Frame, Recorder, StoredOutput};
use super::journal::{JournalEvent, Writer};
use super::{Abort, Ending, Outcome, StepResult};
use crate::text;
use crate::transport::{Connection, Dialer, Exec, ExecEnd, Failure, Stop, Stream, Target};

const CAPTURE_LIMIT: usize = 16 << 20;
const CLEAN_UP_WITHIN: Duration = Duration::from_secs(10);
const PROGRESS_INTERVAL: Duration = Duration::from_millis(500);
const LONGEST_REASON: usize = 1000;

pub struct NodeRun {
    target: Target,
    dialer: Arc<dyn Dialer>,
    connection: Option<Arc<dyn Connection>>,
    stop: watch::Sender<Stop>,
    pane: Pane,
    progress: NodeProgress,
}

/// The node's recorded output.
pub struct Pane(Recorder);

/// Says what a node is busy with. Everybody who can read the journal sees it.
#[derive(Clone)]
pub struct NodeProgress {
    writer: Arc<Writer>,
    node: usize,
    last_shown: Arc<Mutex<Option<Instant>>>,
}

#[derive(Clone, Debug, Default)]
pub struct Captured {
    pub code: i32,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

impl Pane {
    pub fn write(&mut self, stream: Stream, bytes: &[u8]) {
        self.0.output(if stream == Stream::Stdout { Frame::Stdout } else { Frame::Stderr }, bytes);
    }

    /// A line in pupdeck's own voice, which is no part of the node's stdout or stderr.
    pub fn say(&mut self, line: &str) {
        self.0.line(Frame::Note, line);
    }
}

impl NodeProgress {
    pub fn phase(&self, text: impl Into<String>) {
        self.writer.note(JournalEvent::Phase { node: self.node, text: text.into() });
    }

    /// As `uploading 40% of 2.00 MiB`. It may be called for every chunk.
    pub fn bytes(&self, doing: &str, done: u64, total: Option<u64>) {
        let mut last_shown = self.last_shown.lock().unwrap_or_else(PoisonError::into_inner);
        if last_shown.is_some_and(|at| at.elapsed() < PROGRESS_INTERVAL) {
            return;
        }
        *last_shown = Some(Instant::now());
        self.phase(match total {
            Some(total @ 1..) => format!("{doing} {}% of {}", done.min(total) * 100 / total, text::bytes(total)),
            _ => format!("{doing} {}", text::bytes(done)),
        });
    }
}

impl NodeRun {
    pub(super) fn new(target: Target, node: usize, dialer: Arc<dyn Dialer>, writer: &Arc<Writer>, limit: u64) -> Self {
        let progress = NodeProgress { writer: writer.clone(), node, last_shown: Arc::default() };
        let pane = Pane(writer.recorder(node, limit));
        Self { target, dialer, connection: None, stop: watch::Sender::default(), pane, progress }
    }

    pub fn target(&self) -> &Target {
        &self.target
    }

    pub fn pane(&mut self) -> &mut Pane {
        &mut self.pane
    }

    pub fn progress(&self) -> &NodeProgress {
        &self.progress
    }

    /// Runs a command, records its output and gives its exit code. Any other end aborts the step.
    pub async fn exec(&mut self, exec: Exec) -> Result<i32, Abort> {
        let ended = self.exec_with(exec, |stream, bytes, pane| pane.write(stream, bytes)).await;
        ended.map_err(Abort::with_output_so_far)
    }

    /// As [`exec`](Self::exec), but only what `filter` writes to the pane is recorded.
    pub async fn exec_with(
        &mut self,
        exec: Exec,
        mut filter: impl FnMut(Stream, &[u8], &mut Pane) + Send,
    ) -> Result<i32, Abort> {
        let connection = self.connection().await?;
        let mut sink = |stream, bytes: &[u8]| filter(stream, bytes, &mut self.pane);
        let result = match connection.exec(exec, &mut sink, self.stop.subscribe()).await {
            ExecEnd::Exited(code) => return Ok(code),
            ExecEnd::Stopped { confirmed: true } => StepResult::new(Outcome::Cancelled, "stopped"),
            ExecEnd::Stopped { confirmed: false } => StepResult::unconfirmed_stop(),
            ExecEnd::LinkLost => {
                StepResult::new(Outcome::Unknown, "the link was lost; the command may still be running")
            }
            ExecEnd::NotStarted(failure) => not_started(&failure),
            ExecEnd::InputFailed(error) => StepResult::failed(format!("cannot read the command's input: {error}")),
        };
        self.disconnect();
        Err(result.into())
    }

    /// Runs a command and records nothing. More than 16 MiB of output aborts the step.
    pub async fn capture(&mut self, exec: Exec) -> Result<Captured, Abort> {
        let mut stdout = Vec::new();
        let mut stderr = Vec::new();
        let mut size = 0_usize;
        let keep = |stream, bytes: &[u8], _: &mut Pane| {
            size = size.saturating_add(bytes.len());
            if size <= CAPTURE_LIMIT {
                (if stream == Stream::Stdout { &mut stdout } else { &mut stderr }).extend_from_slice(bytes);
            }
        };
        let code = self.exec_with(exec, keep).await?;
        if size > CAPTURE_LIMIT {
            let limit = text::bytes(CAPTURE_LIMIT as u64);
            return Err(StepResult::failed(format!("the output is larger than the limit of {limit}")).into());
        }
        Ok(Captured { code, stdout, stderr })
    }

    /// Runs a short command even after a stop, as to remove temporary files, and says whether it succeeded.
    pub async fn clean_up(&mut self, exec: Exec) -> bool {
        let never = watch::Sender::new(Stop::None);
        let attempt = async {
            let connection = match &self.connection {
                Some(connection) => connection.clone(),
                None => self.dialer.connect(&self.target).await.ok()?,
            };
            Some(connection.exec(exec, &mut |_, _| {}, never.subscribe()).await)
        };
        tokio::time::timeout(CLEAN_UP_WITHIN, attempt).await == Ok(Some(ExecEnd::Exited(0)))
    }

    /// The next command dials again.
    pub fn disconnect(&mut self) {
        self.connection = None;
    }

    /// Ready, with the result to return, once the node is cancelled or has timed out.
    pub fn stopped(&self) -> impl Future<Output = Abort> + Send + use<> {
        let mut stop = self.stop.subscribe();
        async move {
            let _ = stop.wait_for(|stop| *stop != Stop::None).await;
            StepResult::new(Outcome::Cancelled, "stopped").into()
        }
    }

    /// Does `work`, unless the node is stopped first.
    pub fn unless_stopped<T, F: Future<Output = T>>(
        &self,
        work: F,
    ) -> impl Future<Output = Result<T, Abort>> + use<T, F> {
        let stopped = self.stopped();
        async move {
            tokio::select! {
                biased;
                abort = stopped => Err(abort),
                done = work => Ok(done),
            }
        }
    }

    async fn connection(&mut self) -> Result<Arc<dyn Connection>, Abort> {
        let dial = async {
            match &self.connection {
                Some(connection) => Ok(connection.clone()),
                None => self.dialer.connect(&self.target).await,
            }
        };
        let connection = self.unless_stopped(dial).await?.map_err(|failure| not_started(&failure))?;
        Ok(self.connection.insert(connection).clone())
    }

    /// For a step that must end its command at a deadline of its own.
    pub fn stopper(&self) -> watch::Sender<Stop> {
        self.stop.clone()
    }

    /// A plan may change how a node is logged in to between its steps.
    pub(super) fn retarget(&mut self, target: Target) {
        if self.target != target {
            self.target = target;
            self.disconnect();
        }
    }

    pub(super) fn begin_step(&mut self, heading: Option<&str>) {
        self.stop.send_replace(Stop::None);
        if let Some(heading) = heading {
            self.pane.0.line(Frame::Step, heading);
        }
    }

    /// Stores the private part of a result, and gives back the public part.
    pub(super) fn end_step(&mut self, StepResult { mut ending, value, with_output, .. }: StepResult) -> Ending {
        if let Some(part) = self.pane.0.result(&StoredOutput { value, with_output }) {
            self.progress.writer.note(JournalEvent::Output { node: self.progress.node, part });
        }
        ending.reason.truncate(ending.reason.floor_char_boundary(LONGEST_REASON));
        if let Some(fault) = self.pane.0.fault() {
            ending.reason = format!("{} (output lost: {fault})", ending.reason);
        }
        ending
    }
}

fn not_started(failure: &Failure) -> StepResult {
    let outcome = if failure.issue.is_unreachable() { Outcome::Unreachable } else { Outcome::Failed };
    let reason = failure.to_string();
    StepResult::new(outcome, &reason).with_error(failure.issue.kind(), &failure.issue.to_string(), &reason, json!({}))
}
