//! The conversation with one evaluator, and its end by a crash or a hang.

use std::collections::BTreeMap;
use std::time::Duration;

use async_trait::async_trait;
use futures::StreamExt;
use futures::stream::FuturesUnordered;
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStdout};
use tokio::sync::{mpsc, watch};
use tokio::time::{Instant, sleep_until, timeout};

use super::PuppetFault;
use crate::text;

/// Far above the largest catalogs.
const LONGEST_MESSAGE: u64 = 256 << 20;
/// Of what it printed, for the message after a crash.
const MOST_PRINTED_BYTES: usize = 64 << 10;

/// Answers what the evaluator asks while it serves a call.
#[async_trait]
pub trait Host: Send + Sync {
    async fn answer(&self, name: &str, with: Value) -> Result<Value, PuppetFault>;

    /// Values that have become `Sensitive`.
    fn hide(&self, _secrets: &[Value]) {}

    fn log(&self, _: LogLine) {}
}

/// For a call that needs nothing.
#[async_trait]
impl Host for () {
    async fn answer(&self, name: &str, _: Value) -> Result<Value, PuppetFault> {
        Err(PuppetFault::new("pupdeck/error", format!("`{name}` cannot be used here")))
    }
}

#[derive(Clone, Debug, Deserialize)]
pub struct LogLine {
    pub level: String,
    pub text: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Message {
    Call {
        id: u64,
        name: String,
        with: Value,
    },
    Reply {
        id: u64,
        value: Option<Value>,
        error: Option<PuppetFault>,
    },
    Secrets(Vec<Value>),
    Log(LogLine),
    /// It waits, having read this many messages.
    Idle(u64),
}

enum Outgoing {
    Call { name: &'static str, with: Value, caller: mpsc::UnboundedSender<Message> },
    Reply(Value),
}

/// Cheap to clone. The process ends with the last clone.
#[derive(Clone)]
pub struct Evaluator {
    outbox: mpsc::UnboundedSender<Outgoing>,
    death: watch::Receiver<Option<PuppetFault>>,
}

impl Evaluator {
    pub(super) fn of(child: Child, scratch: TempDir, patience: Duration) -> Self {
        let (outbox, outgoing) = mpsc::unbounded_channel();
        let (announce, death) = watch::channel(None);
        let mut process = Process { child, scratch, callers: BTreeMap::new() };
        tokio::spawn(async move { announce.send_replace(process.converse(outgoing, patience).await) });
        Self { outbox, death }
    }

    pub fn is_alive(&self) -> bool {
        !self.outbox.is_closed()
    }

    /// Of several calls under way, the oldest one's host is asked.
    pub async fn call<T: DeserializeOwned>(
        &self,
        name: &'static str,
        with: Value,
        host: &dyn Host,
    ) -> Result<T, PuppetFault> {
        serde_json::from_value(self.call_for_json(name, with, host).await?)
            .map_err(|error| PuppetFault::new(PuppetFault::EVALUATOR, format!("the evaluator's reply: {error}")))
    }

    async fn call_for_json(&self, name: &'static str, with: Value, host: &dyn Host) -> Result<Value, PuppetFault> {
        let (caller, mut inbox) = mpsc::unbounded_channel();
        // If it has died, the inbox closes.
        let _ = self.outbox.send(Outgoing::Call { name, with, caller });
        let mut answers = FuturesUnordered::new();
        loop {
            tokio::select! {
                biased;
                Some(reply) = answers.next() => drop(self.outbox.send(Outgoing::Reply(reply))),
                message = inbox.recv() => match message {
                    Some(Message::Call { id, name, with }) => answers.push(async move {
                        match host.answer(&name, with).await {
                            Ok(value) => json!({"id": id, "value": value}),
                            Err(error) => json!({"id": id, "error": error}),
                        }
                    }),
                    Some(Message::Reply { value, error, .. }) => return error.map_or(Ok(value.unwrap_or_default()), Err),
                    Some(Message::Secrets(secrets)) => host.hide(&secrets),
                    Some(Message::Log(line)) => host.log(line),
                    Some(Message::Idle(_)) => {}
                    None => return Err(self.cause_of_death().await),
                },
            }
        }
    }

    async fn cause_of_death(&self) -> PuppetFault {
        let cause = self.death.clone().wait_for(Option::is_some).await.ok().and_then(|cause| cause.clone());
        cause.unwrap_or_else(|| PuppetFault::new(PuppetFault::EVALUATOR, "the evaluator has ended"))
    }
}

struct Process {
    child: Child,
    scratch: TempDir,
    callers: BTreeMap<u64, mpsc::UnboundedSender<Message>>,
}

impl Process {
    /// `None` once nobody has any more use for it.
    async fn converse(
        &mut self,
        mut outgoing: mpsc::UnboundedReceiver<Outgoing>,
        patience: Duration,
    ) -> Option<PuppetFault> {
        let (mut input, output) = (self.child.stdin.take()?, self.child.stdout.take()?);
        let printed = tokio::spawn(last_words(self.child.stderr.take()?));
        // A task of its own, since a busy evaluator reads nothing.
        let (lines, mut queued) = mpsc::unbounded_channel::<String>();
        tokio::spawn(async move {
            while let Some(line) = queued.recv().await
                && input.write_all(line.as_bytes()).await.is_ok()
            {}
        });
        let mut messages = std::pin::pin!(futures::stream::unfold(BufReader::new(output), next_message));
        let mut sent = 0;
        let mut busy_since = None;
        let what = loop {
            tokio::select! {
                next = outgoing.recv() => {
                    sent += 1;
                    let line = match next? {
                        Outgoing::Reply(reply) => json!({"reply": reply}),
                        Outgoing::Call { name, with, caller } => {
                            self.callers.insert(sent, caller);
                            json!({"call": {"id": sent, "name": name, "with": with}})
                        }
                    };
                    let _ = lines.send(format!("{line}\n"));
                    busy_since.get_or_insert_with(Instant::now);
                }
                message = messages.next() => match message {
                    Some(Ok(Message::Idle(read))) => busy_since = (read < sent).then(Instant::now),
                    Some(Ok(message)) => {
                        busy_since = Some(Instant::now());
                        self.deliver(message);
                    }
                    Some(Err(error)) => break format!("Puppet's evaluator sent what cannot be read: {error}"),
                    None => break self.describe_crash(printed).await,
                },
                () = sleep_until(busy_since.unwrap_or_else(Instant::now) + patience), if busy_since.is_some() => {
                    let time = text::duration(patience.as_secs());
                    break format!("Puppet's evaluator hung for {time}, the `evaluator_timeout` under [puppet]");
                }
            }
        };
        Some(self.at_last_place(what))
    }

    fn deliver(&mut self, message: Message) {
        self.callers.retain(|_, caller| !caller.is_closed());
        let caller = match &message {
            Message::Reply { id, .. } => self.callers.remove(id),
            _ => self.callers.values().next().cloned(),
        };
        if let Some(caller) = caller {
            let _ = caller.send(message);
        }
    }

    async fn describe_crash(&mut self, printed: tokio::task::JoinHandle<String>) -> String {
        const GRACE: Duration = Duration::from_secs(2);
        let said = timeout(GRACE, printed).await.ok().and_then(Result::ok).unwrap_or_default();
        if said.contains("cannot load such file -- puppet") {
            return "this Ruby has no Puppet: correct `ruby` under [puppet]".into();
        }
        self.kill();
        let status = self.child.wait().await.map_or_else(|error| error.to_string(), |status| status.to_string());
        let words = said.lines().rfind(|line| !line.trim().is_empty() && !line.trim_start().starts_with("from "));
        let words = words.map(|line| format!(": {}", text::fit(line, 300))).unwrap_or_default();
        format!("Puppet's evaluator crashed ({status}){words}")
    }

    fn at_last_place(&self, what: String) -> PuppetFault {
        let written = std::fs::read_to_string(self.scratch.path().join("place")).unwrap_or_default();
        let (line, file) = written.lines().next().and_then(|place| place.split_once(' ')).unzip();
        let line = line.and_then(|line| line.parse().ok());
        PuppetFault { file: file.map(Into::into), line, ..PuppetFault::new(PuppetFault::EVALUATOR, what) }
    }

    /// With whatever the code has started.
    fn kill(&self) {
        if let Some(id) = self.child.id() {
            let _ = killpg(Pid::from_raw(id.cast_signed()), Signal::SIGKILL);
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}

async fn next_message(
    mut output: BufReader<ChildStdout>,
) -> Option<(serde_json::Result<Message>, BufReader<ChildStdout>)> {
    let mut line = Vec::new();
    (&mut output).take(LONGEST_MESSAGE).read_until(b'\n', &mut line).await.ok().filter(|&size| size > 0)?;
    Some((serde_json::from_slice(&line), output))
}

async fn last_words(mut stderr: tokio::process::ChildStderr) -> String {
    let mut kept = Vec::new();
    while stderr.read_buf(&mut kept).await.is_ok_and(|size| size > 0) {
        kept.drain(..kept.len().saturating_sub(MOST_PRINTED_BYTES));
    }
    String::from_utf8_lossy(&kept).into()
}
