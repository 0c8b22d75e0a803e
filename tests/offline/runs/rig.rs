//! The launch pipeline with no front end and no terminal, on nodes that end each command as a test tells them to.

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use pupdeck::jobs::JobRequest;
use pupdeck::launch::targets::Selection;
use pupdeck::launch::{Answer, Proposal, Request, RolloutChoices, RunChoices, SecretSource};
use pupdeck::policy::Permit;
use pupdeck::problem::{Problem, Result};
use pupdeck::run::journal::{RunId, RunRecord};
use pupdeck::run::{ActiveRuns, StopLevel};
use pupdeck::session::{Options, Session};
use pupdeck::transport::*;
use serde_json::{Value, json};
use tokio::sync::watch;

use crate::support::home::Home;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    Fails,
    LosesLink,
    /// It is ended, and the node never confirms that.
    NeverConfirmsStop,
    /// It succeeds, and meanwhile the operator stops the run.
    OperatorStops(StopLevel),
}

#[derive(Default)]
struct Nodes {
    /// By `node command`.
    faults: HashMap<String, Fault>,
    /// `node command`, in the order in which they were sent.
    sent: Vec<String>,
    runs: ActiveRuns,
}

#[derive(Clone, Default)]
struct Fleet(Arc<Mutex<Nodes>>);

struct Link(Fleet, String);

#[async_trait]
impl Transport for Fleet {
    async fn preview(&self, _: &Permit, targets: &[Target]) -> Vec<Result<Preview, Failure>> {
        let preview = |target: &Target| Preview {
            endpoint: Endpoint(target.host.clone()),
            user: "ada".into(),
            host_key_check: Some(Sourced::new(HostKeyCheck::On, "the test")),
            by_openssh: None,
            via: Vec::new(),
            warnings: Vec::new(),
        };
        targets.iter().map(preview).map(Ok).collect()
    }

    fn begin(&self, _: &Permit, _: &[Target], _: Arc<dyn Prompter>) -> Arc<dyn Dialer> {
        Arc::new(self.clone())
    }

    fn most_concurrent(&self) -> usize {
        64
    }

    async fn shell_command(&self, _: &Permit, _: &Target) -> Result<Vec<String>> {
        Err(Problem::failed("no shell"))
    }
}

#[async_trait]
impl Dialer for Fleet {
    async fn connect(&self, target: &Target) -> Result<Arc<dyn Connection>, Failure> {
        Ok(Arc::new(Link(self.clone(), target.name.clone())))
    }
}

#[async_trait]
impl Connection for Link {
    async fn exec(&self, exec: Exec, output: Sink<'_>, _: watch::Receiver<Stop>) -> ExecEnd {
        let Self(Fleet(nodes), name) = self;
        let line = format!("{name} {}", exec.command);
        let (fault, runs) = {
            let mut nodes = nodes.lock().unwrap();
            nodes.sent.push(line.clone());
            (nodes.faults.get(&line).copied(), nodes.runs.list())
        };
        output(Stream::Stdout, exec.command.as_bytes());
        tokio::task::yield_now().await;
        match fault {
            None => ExecEnd::Exited(0),
            Some(Fault::Fails) => ExecEnd::Exited(1),
            Some(Fault::LosesLink) => ExecEnd::LinkLost,
            Some(Fault::NeverConfirmsStop) => ExecEnd::Stopped { confirmed: false },
            Some(Fault::OperatorStops(level)) => {
                runs[0].stop(level, "by the test");
                ExecEnd::Exited(0)
            }
        }
    }
}

pub struct Rig {
    pub session: Session,
    pub home: Home,
    fleet: Fleet,
}

impl Rig {
    pub fn new() -> Self {
        Self::with_settings("")
    }

    /// The demo's session has a journal of its own, and reads no Bolt project.
    pub fn with_settings(settings: &str) -> Self {
        let home = Home::new();
        let options = Options {
            demo: true,
            demo_nodes: Some(1),
            config: Some(home.write_settings(settings)),
            ..Options::default()
        };
        let fleet = Fleet::default();
        let session = Session::open(options).unwrap().with_transport(Arc::new(fleet.clone()));
        fleet.0.lock().unwrap().runs = session.active_runs().clone();
        Self { session, home, fleet }
    }

    pub fn set_faults<S: Into<String>>(&self, faults: impl IntoIterator<Item = (S, Fault)>) {
        self.fleet.0.lock().unwrap().faults = faults.into_iter().map(|(line, fault)| (line.into(), fault)).collect();
    }

    /// `node command` for all that was sent since this was last asked.
    pub fn take_sent(&self) -> Vec<String> {
        std::mem::take(&mut self.fleet.0.lock().unwrap().sent)
    }

    /// A plan with a `targets` parameter, on the selected nodes. Each step is `command on targets`, perhaps followed by
    /// `, caught`.
    pub fn plan(&self, steps: &[impl AsRef<str>], selected: &str) -> Request {
        let step = |text: &str| {
            let (command, targets) = text.trim_end_matches(", caught").split_once(" on ").unwrap();
            format!(
                "  - {{command: \"{command}\", targets: {targets}, catch_errors: {}}}\n",
                text.ends_with(", caught")
            )
        };
        let steps: String = steps.iter().map(|text| step(text.as_ref())).collect();
        let has_selection = !selected.is_empty();
        let parameters = if has_selection { "parameters: {targets: {type: TargetSpec}}\n" } else { "" };
        self.plan_file(&format!("{parameters}steps:\n{steps}"), json!({}), selected)
    }

    pub fn plan_file(&self, yaml: &str, parameters: Value, selected: &str) -> Request {
        let name = self.home.write("plan.yaml", yaml).display().to_string();
        let parameters = parameters.as_object().unwrap().clone();
        let selection = (!selected.is_empty()).then(|| names(selected));
        Request::Job { job: JobRequest::Plan { name, parameters, has_selection: selection.is_some() }, selection }
    }

    pub async fn propose(&self, request: Request, choices: &RunChoices) -> Result<Proposal> {
        self.propose_with(request, choices, &[]).await
    }

    pub async fn propose_with(
        &self,
        request: Request,
        choices: &RunChoices,
        secrets: &[(&str, &str)],
    ) -> Result<Proposal> {
        let given: Vec<_> = secrets.iter().map(|&(name, value)| (name.into(), value.into())).collect();
        let prepared = self.session.prepare(request, SecretSource { given: &given, prompter: &Unattended }).await?;
        self.session.propose(&prepared, choices).await
    }

    /// Also checks that the journal on disk tells the same story as the run itself.
    pub async fn carry_out(&self, proposal: &Proposal) -> RunRecord {
        let confirmed = proposal.confirm(&Answer::InAdvance, None, Arc::new(Unattended)).unwrap();
        let own = self.session.start(confirmed).await.unwrap().finished().await.record;
        self.session.remember(&own).unwrap();
        let read = self.session.journal().read(own.id).unwrap();
        assert_eq!((outcomes(&own), own.state()), (outcomes(&read), read.state()));
        read
    }

    pub async fn run(&self, request: Request, choices: &RunChoices) -> RunRecord {
        self.carry_out(&self.propose(request, choices).await.unwrap()).await
    }

    pub async fn refusal(&self, request: Request) -> Problem {
        self.propose(request, &RunChoices::default()).await.err().expect("it was not refused")
    }

    pub fn run_folder(&self, id: RunId) -> PathBuf {
        self.session.paths().state_dir.join(format!("runs/{id}"))
    }

    pub fn events(&self, id: RunId) -> Vec<Value> {
        let text = fs::read_to_string(self.run_folder(id).join("events.jsonl")).unwrap();
        text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// Leaves the journal as `kill -9` would have, just after the first `lines` were written.
    pub fn kill_after(&self, id: RunId, lines: usize) {
        let text: String = self.events(id)[..lines].iter().map(|line| format!("{line}\n")).collect();
        fs::write(self.run_folder(id).join("events.jsonl"), text).unwrap();
    }
}

pub fn names(words: &str) -> Selection {
    Selection::Names(words.split(' ').map(Into::into).collect())
}

pub fn command(text: &str, selection: Selection) -> Request {
    Request::Job { job: JobRequest::command(text), selection: Some(selection) }
}

/// One node at a time, so that the order is certain.
pub fn rollout(adjust: impl FnOnce(&mut RolloutChoices)) -> RunChoices {
    let mut rollout = RolloutChoices { concurrency: 1.try_into().ok(), ..RolloutChoices::default() };
    adjust(&mut rollout);
    RunChoices { rollout, ..RunChoices::default() }
}

/// `lb ok, web1 failed`.
pub fn outcomes(record: &RunRecord) -> String {
    let outcome = |node: usize| format!("{} {}", record.name(node), record.nodes[node].outcome().unwrap());
    (0..record.nodes.len()).map(outcome).collect::<Vec<_>>().join(", ")
}

/// Each line as `topic: text`.
pub fn summary(proposal: &Proposal) -> String {
    proposal.summary().iter().map(|line| format!("{}: {}\n", line.topic, line.text)).collect()
}

#[track_caller]
pub fn assert_says(proposal: &Proposal, text: &str) {
    let summary = summary(proposal);
    assert!(summary.contains(text), "no {text:?} in:\n{summary}");
}

pub fn targets(proposal: &Proposal) -> String {
    proposal.targets().iter().map(|target| target.name.as_str()).collect::<Vec<_>>().join(" ")
}
