//! The steps that run a local script or a plan's command, with secrets kept out of their output.

use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use async_trait::async_trait;
use serde_json::json;

use super::remote::{self, Bundle, Script};
use crate::bolt::secrets::Secrets;
use crate::problem::{Problem, Result, ResultExt};
use crate::run::{Abort, NodeRun, Pane, Step, StepResult, StepSpec};
use crate::transport::{Exec, RunAs, Stream};

/// How a step runs, apart from what it runs.
#[derive(Clone, Debug, Default)]
pub struct ExecOptions {
    pub run_as: RunAs,
    pub env: Vec<(String, String)>,
    pub secrets: Secrets,
}

impl ExecOptions {
    pub fn spec(&self, action: &str, object: impl Into<String>) -> StepSpec {
        StepSpec { run_as: self.run_as.user(&Default::default()).map(Into::into), ..StepSpec::new(action, object) }
    }
}

pub struct ScriptStep {
    shown: String,
    name: String,
    bundle: Bundle,
    arguments: Vec<String>,
    manner: ExecOptions,
}

impl ScriptStep {
    pub fn new(shown: &str, path: &Path, arguments: Vec<String>, manner: ExecOptions) -> Result<Self> {
        let bundle = Bundle::of_file(path, 0o700)?;
        check_first_line(path)?;
        Ok(Self { shown: shown.into(), name: base_name(path), bundle, arguments, manner })
    }
}

#[async_trait]
impl Step for ScriptStep {
    fn spec(&self) -> StepSpec {
        StepSpec { recipe: json!({"sha256": self.bundle.digest()}), ..self.manner.spec("script", &self.shown) }
    }

    async fn run(&self, node: &mut NodeRun) -> Result<StepResult, Abort> {
        let script = Script::new("script", remote::PROGRAM, &self.manner.run_as, node);
        let mut words = program_words(node, format!("{}/{}", script.work_dir(), self.name));
        words.extend(self.arguments.iter().cloned());
        let script = script.env(self.manner.env.clone()).set("NAME", &self.name).set_words("WORDS", &words)?;
        let mut output = Redactor::new(&self.manner.secrets);
        let ended =
            script.send("\n".into(), &self.bundle, node).run(node, |s, bytes, pane| output.take(s, bytes, pane)).await;
        output.finish(ended, node)
    }
}

pub struct PlanCommandStep {
    pub command: String,
    pub manner: ExecOptions,
}

#[async_trait]
impl Step for PlanCommandStep {
    fn spec(&self) -> StepSpec {
        self.manner.spec("command", &self.command)
    }

    async fn run(&self, node: &mut NodeRun) -> Result<StepResult, Abort> {
        let ExecOptions { run_as, env, secrets } = &self.manner;
        let exec = Exec { env: env.clone(), ..Exec::new(&self.command).run_as(run_as.clone()) };
        let mut output = Redactor::new(secrets);
        let ended = node.exec_with(exec, |stream, bytes, pane| output.take(stream, bytes, pane)).await;
        output.finish(ended, node)
    }
}

struct Redactor<'a> {
    secrets: &'a Secrets,
    pending: [(Stream, Vec<u8>); 2],
}

impl<'a> Redactor<'a> {
    fn new(secrets: &'a Secrets) -> Self {
        Self { secrets, pending: [(Stream::Stdout, Vec::new()), (Stream::Stderr, Vec::new())] }
    }

    fn take(&mut self, stream: Stream, bytes: &[u8], pane: &mut Pane) {
        if self.secrets.is_empty() {
            return pane.write(stream, bytes);
        }
        let (_, pending) = &mut self.pending[usize::from(stream == Stream::Stderr)];
        pending.extend_from_slice(bytes);
        pane.write(stream, &self.secrets.redact_from(pending, false));
    }

    fn finish(self, ended: Result<i32, Abort>, node: &mut NodeRun) -> Result<StepResult, Abort> {
        for (stream, mut pending) in self.pending.into_iter().filter(|(_, pending)| !pending.is_empty()) {
            node.pane().write(stream, &self.secrets.redact_from(&mut pending, true));
        }
        ended.map(|code| StepResult::of_exit_code(code.into()))
    }
}

pub fn base_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into()
}

/// The path, after the interpreter that the target's `interpreters` give its extension.
pub fn program_words(node: &NodeRun, path: String) -> Vec<String> {
    let mut interpreters = node.target().login.interpreters.iter().flatten();
    let interpreter = interpreters.find(|(extension, _)| path.ends_with(extension.as_str()));
    interpreter.into_iter().flat_map(|(_, words)| words.clone()).chain([path]).collect()
}

/// A node's own complaint about these, "not found", would name the wrong cause.
pub fn check_first_line(path: &Path) -> Result<()> {
    let mut line = Vec::new();
    let read = std::fs::File::open(path).and_then(|file| BufReader::new(file.take(4096)).read_until(b'\n', &mut line));
    read.or_usage(format!("cannot read {}", path.display()))?;
    let fault = if line.starts_with("\u{feff}".as_bytes()) {
        "starts with a byte-order mark"
    } else if line.ends_with(b"\r\n") && !line.contains(&0) {
        "has Windows line ends"
    } else {
        return Ok(());
    };
    Err(Problem::usage(format!("{} {fault}, so a node cannot run it", path.display()))
        .next("Save it with Unix line ends and no byte-order mark, as dos2unix does."))
}
