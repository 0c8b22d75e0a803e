//! A transport whose nodes do what their names say, for orders of events that real servers cannot be made to keep.

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use pupdeck::config::run::RunSettings;
use pupdeck::jobs::ExecOptions;
use pupdeck::jobs::command::CommandStep;
use pupdeck::policy::{Permit, Policy};
use pupdeck::problem::{Problem, Result};
use pupdeck::run::journal::{Journal, RunRecord};
use pupdeck::run::{Engine, Job, Rollout, Run};
use pupdeck::transport::*;
use tempfile::TempDir;
use tokio::sync::watch;

#[derive(Default)]
pub struct Log {
    /// `node command`, in the order in which they were sent.
    pub sent: Mutex<Vec<String>>,
    running: AtomicUsize,
    pub most_running: AtomicUsize,
}

#[derive(Clone)]
struct Scripted(Arc<Log>);

struct Link(Arc<Log>, String);

#[async_trait]
impl Transport for Scripted {
    async fn preview(&self, _: &Permit, _: &[Target]) -> Vec<Result<Preview, Failure>> {
        Vec::new()
    }

    fn begin(&self, _: &Permit, _: &[Target], _: Arc<dyn Prompter>) -> Arc<dyn Dialer> {
        Arc::new(self.clone())
    }

    fn most_concurrent(&self) -> usize {
        4
    }

    async fn shell_command(&self, _: &Permit, _: &Target) -> Result<Vec<String>> {
        Err(Problem::failed("no shell"))
    }
}

#[async_trait]
impl Dialer for Scripted {
    async fn connect(&self, target: &Target) -> Result<Arc<dyn Connection>, Failure> {
        if target.name.starts_with("down") {
            return Err(Failure::new(FailureKind::ConnectError, "connection refused"));
        }
        Ok(Arc::new(Link(self.0.clone(), target.name.clone())))
    }
}

#[async_trait]
impl Connection for Link {
    async fn exec(&self, exec: Exec, output: Sink<'_>, mut stop: watch::Receiver<Stop>) -> ExecEnd {
        let Self(log, name) = self;
        log.sent.lock().unwrap().push(format!("{name} {}", exec.command));
        log.most_running.fetch_max(log.running.fetch_add(1, SeqCst) + 1, SeqCst);
        output(Stream::Stdout, format!("{}\n", exec.command).as_bytes());
        tokio::task::yield_now().await;
        let mut until = async |least| {
            stop.wait_for(|stop| *stop >= least).await.map(drop).unwrap();
            ExecEnd::Stopped { confirmed: true }
        };
        let end = match name.trim_end_matches(char::is_numeric) {
            "bad" => ExecEnd::Exited(6),
            "lost" => ExecEnd::LinkLost,
            "slow" => until(Stop::Term).await,
            "stubborn" => until(Stop::Kill).await,
            "odd" => {
                output(Stream::Stderr, b"caf\xe9\n");
                ExecEnd::Exited(0)
            }
            "loud" => {
                for _ in 0..3000 {
                    output(Stream::Stdout, &[[b'x'; 1023].as_slice(), b"\n"].concat());
                }
                output(Stream::Stdout, b"the last words\n");
                ExecEnd::Exited(0)
            }
            _ => ExecEnd::Exited(0),
        };
        log.running.fetch_sub(1, SeqCst);
        end
    }
}

pub struct Bench {
    pub engine: Engine,
    pub log: Arc<Log>,
    pub folder: TempDir,
}

impl Bench {
    pub fn new() -> Self {
        let policy = Policy::unrestricted();
        let folder = tempfile::tempdir().unwrap();
        let log = Arc::<Log>::default();
        let engine = Engine {
            permit: policy.permit().unwrap(),
            journal: Journal::new(&policy, folder.path()),
            transport: Arc::new(Scripted(log.clone())),
            settings: RunSettings {
                output_limit_mib: 1.try_into().unwrap(),
                kill_after_seconds: 0,
                ..RunSettings::default()
            },
            user: "ada".into(),
            context: None,
            uses_syslog: false,
        };
        Self { engine, log, folder }
    }

    pub fn start(&self, job: Job) -> Run {
        self.engine.start(job, Arc::new(Unattended), |_| {}).unwrap()
    }

    /// Also checks that the journal on disk tells the same story as the run itself.
    pub async fn finish(&self, run: Run) -> RunRecord {
        let own = run.finished().await.record;
        let read = self.engine.journal.read(run.id()).unwrap();
        assert_eq!((outcomes(&own), own.state()), (outcomes(&read), read.state()));
        read
    }

    pub async fn run(&self, job: Job) -> RunRecord {
        self.finish(self.start(job)).await
    }

    pub fn sent(&self) -> Vec<String> {
        self.log.sent.lock().unwrap().clone()
    }
}

/// `hello` on each of these nodes, one at a time.
pub fn job(names: &str, adjust: impl FnOnce(&mut Rollout)) -> Job {
    let mut rollout = Rollout::all_at_once(NonZeroUsize::MIN);
    adjust(&mut rollout);
    let steps = vec![Arc::new(command("hello")) as _];
    let targets = names.split(' ').map(Target::named).collect();
    Job {
        title: "command run hello".into(),
        steps,
        targets,
        rollout,
        reason: None,
        query: None,
        request: None,
        causes: None,
        evaluated: None,
    }
}

pub fn command(text: &str) -> CommandStep {
    CommandStep::new(text, ExecOptions::default()).unwrap()
}

pub fn outcomes(record: &RunRecord) -> String {
    let words = record.nodes.iter().map(|node| node.outcome().map_or("-".into(), |outcome| outcome.to_string()));
    words.collect::<Vec<_>>().join(" ")
}

pub async fn until(mut holds: impl FnMut() -> bool) {
    let wait = async {
        while !holds() {
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), wait).await.expect("it never happened");
}
