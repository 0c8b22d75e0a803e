//! The step that runs a local script.

use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use async_trait::async_trait;
use serde_json::json;

use super::ExecOptions;
use super::options::Redactor;
use super::remote::{self, Bundle, Script};
use crate::problem::{Problem, Result, ResultExt};
use crate::run::{Abort, NodeRun, Step, StepResult, StepSpec};
use crate::transport::{Exec, Failure, Login};

pub struct ScriptStep {
    shown: String,
    name: String,
    bundle: Bundle,
    arguments: Vec<String>,
    options: ExecOptions,
}

impl ScriptStep {
    pub fn new(shown: &str, path: &Path, arguments: Vec<String>, options: ExecOptions) -> Result<Self> {
        let bundle = Bundle::of_file(path, 0o700)?;
        check_first_line(path)?;
        Ok(Self { shown: shown.into(), name: base_name(path), bundle, arguments, options })
    }
}

#[async_trait]
impl Step for ScriptStep {
    fn spec(&self) -> StepSpec {
        StepSpec { recipe: json!({"sha256": self.bundle.digest()}), ..self.options.spec("script", &self.shown) }
    }

    fn check(&self, login: &Login) -> Result<(), Failure> {
        let arguments = ("PUPDECK_WORDS".into(), self.arguments.join(" "));
        Exec { env: [self.options.env.clone(), vec![arguments]].concat(), ..Exec::new(remote::PROGRAM) }.check(login)
    }

    async fn run(&self, node: &mut NodeRun) -> Result<StepResult, Abort> {
        let script = Script::new("script", remote::PROGRAM, &self.options.run_as, node);
        let mut words = program_words(node, format!("{}/{}", script.work_dir(), self.name));
        words.extend(self.arguments.iter().cloned());
        let script = script.env(self.options.env.clone()).set("NAME", &self.name).set_words("WORDS", &words)?;
        let mut output = Redactor::new(&self.options);
        let ended =
            script.send("\n".into(), &self.bundle, node).run(node, |s, bytes, pane| output.take(s, bytes, pane)).await;
        output.finish(ended, node)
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
