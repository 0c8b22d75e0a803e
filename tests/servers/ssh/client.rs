//! Drives the transport as a run does, with a scripted user.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use futures::StreamExt;
use pupdeck::config::ssh::{SshClient, SshSettings};
use pupdeck::policy::{Permit, Policy};
use pupdeck::problem::UserOption;
use pupdeck::transport::ssh::Ssh;
use pupdeck::transport::{
    Dialer, Exec, ExecEnd, Failure, FailureKind, Login, Prompter, Secret, Sourced, Stdin, Stop, Stream, Target,
    Transport, Unattended, UnknownHostKey,
};
use tokio::io::AsyncRead;
use tokio::sync::watch;

use crate::support::lab;

pub fn permit() -> Permit {
    Policy::unrestricted().permit().unwrap()
}

pub fn transport() -> Ssh {
    transport_with(SshSettings::default())
}

/// Tests share two cores, so a login may be slow.
pub fn transport_with(settings: SshSettings) -> Ssh {
    UserOption::name_with(pupdeck::cli::option_names::flag);
    let client = settings.client.or(is_openssh().then_some(SshClient::OpenSsh));
    let settings = SshSettings { connect_timeout: Some(60), client, ..settings };
    Ssh::new(settings, "config.toml".as_ref(), env!("CARGO_BIN_EXE_pupdeck").into())
}

/// `tests/run` runs these tests a second time, through the system's OpenSSH.
pub fn is_openssh() -> bool {
    std::env::var_os("TEST_WITH_OPENSSH").is_some()
}

pub fn unattended() -> Arc<dyn Dialer> {
    transport().begin(&permit(), &[], Arc::new(Unattended))
}

/// One of the lab's nodes.
pub fn node(user: &str) -> Target {
    Target { login: Login { user: Some(user.into()), ..Login::default() }, ..Target::named(lab::spare(100)) }
}

pub fn with(target: Target, login: Login) -> Target {
    Target { login: login.or(&target.login), ..target }
}

pub fn as_root(target: Target) -> Target {
    with(target, Login { run_as: Some(Sourced::new("root".into(), "a test")), ..Login::default() })
}

pub fn on_a_terminal(target: Target) -> Target {
    with(target, Login { tty: Some(true), ..Login::default() })
}

pub fn plain(target: Target) -> Target {
    with(target, Login { plain: Some(true), ..Login::default() })
}

pub fn fed(command: &str, input: impl AsyncRead + Send + Unpin + 'static) -> Exec {
    Exec { stdin: Stdin::Stream(Box::new(input)), ..Exec::new(command) }
}

pub fn with_variable(exec: Exec, name: &str, value: &str) -> Exec {
    Exec { env: vec![(name.into(), value.into())], ..exec }
}

#[derive(Debug)]
pub struct Ran {
    pub end: ExecEnd,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

impl Ran {
    /// The output of a command that went well.
    #[track_caller]
    pub fn text(self) -> String {
        let stderr = String::from_utf8_lossy(&self.stderr);
        assert_eq!((&self.end, &*stderr), (&ExecEnd::Exited(0), ""), "{}", String::from_utf8_lossy(&self.stdout));
        String::from_utf8(self.stdout).unwrap()
    }

    #[track_caller]
    pub fn fails(self, issue: FailureKind, words: &str) -> Failure {
        let ExecEnd::NotStarted(failure) = self.end else { panic!("it started: {self:?}") };
        assert_eq!(failure.issue, issue, "{failure}");
        assert!(failure.to_string().contains(words), "no {words:?} in: {failure}");
        failure
    }
}

pub async fn run(target: &Target, command: &str) -> Ran {
    run_with(&*unattended(), target, Exec::new(command)).await
}

pub async fn run_with(dialer: &dyn Dialer, target: &Target, exec: Exec) -> Ran {
    watch_run(dialer, target, exec, watch::channel(Stop::None).1, |_| {}).await
}

/// `seen` gets all of stdout so far, whenever it grows.
pub async fn watch_run(
    dialer: &dyn Dialer,
    target: &Target,
    exec: Exec,
    stop: watch::Receiver<Stop>,
    mut seen: impl FnMut(&[u8]) + Send,
) -> Ran {
    let mut stdout = Vec::new();
    let mut stderr = Vec::new();
    let mut keep = |stream, bytes: &[u8]| match stream {
        Stream::Stdout => {
            stdout.extend(bytes);
            seen(&stdout);
        }
        Stream::Stderr => stderr.extend(bytes),
    };
    let running = async {
        match dialer.connect(target).await {
            Ok(connection) => connection.exec(exec, &mut keep, stop).await,
            Err(failure) => ExecEnd::NotStarted(failure),
        }
    };
    let end = tokio::time::timeout(Duration::from_secs(180), running).await.expect("the command hangs");
    Ran { end, stdout, stderr }
}

/// In the targets' order, 64 at a time.
pub async fn run_on_all(dialer: &dyn Dialer, targets: &[Target], command: &str) -> Vec<Ran> {
    let runs = targets.iter().map(|target| run_with(dialer, target, Exec::new(command)));
    futures::stream::iter(runs).buffered(64).collect().await
}

pub async fn eventually(what: &str, mut is_so: impl FnMut() -> bool) {
    for _ in 0..1_200 {
        if is_so() {
            return;
        }
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    panic!("it never happened: {what}");
}

#[derive(Default)]
pub struct User {
    answers: Mutex<VecDeque<String>>,
    trusts: bool,
    delay: Duration,
    pub questions: Mutex<Vec<String>>,
    pub notices: Mutex<Vec<String>>,
    pub key_prompts: Mutex<Vec<Vec<UnknownHostKey>>>,
}

impl User {
    pub fn answering(answers: &[&str]) -> Arc<Self> {
        Arc::new(Self { answers: Mutex::new(answers.iter().map(ToString::to_string).collect()), ..Self::default() })
    }

    pub fn answering_after(delay: Duration, answer: &str) -> Arc<Self> {
        Arc::new(Self { answers: Mutex::new([answer.into()].into()), delay, ..Self::default() })
    }

    pub fn trusting(trusts: bool) -> Arc<Self> {
        Arc::new(Self { trusts, ..Self::default() })
    }

    pub fn begin(self: &Arc<Self>, targets: &[Target]) -> Arc<dyn Dialer> {
        transport().begin(&permit(), targets, self.clone())
    }

    pub fn asked(&self) -> Vec<String> {
        self.questions.lock().unwrap().clone()
    }
}

#[async_trait]
impl Prompter for User {
    fn is_interactive(&self) -> bool {
        true
    }

    async fn secret(&self, question: &str) -> Option<Secret> {
        self.questions.lock().unwrap().push(question.into());
        tokio::time::sleep(self.delay).await;
        self.answers.lock().unwrap().pop_front().map(Secret::new)
    }

    async fn tell(&self, notice: &str) {
        self.notices.lock().unwrap().push(notice.into());
    }

    async fn trust(&self, keys: &[UnknownHostKey]) -> bool {
        self.key_prompts.lock().unwrap().push(keys.to_vec());
        self.trusts
    }
}
