//! Runs a module's task on a node.

use std::path::{Path, PathBuf};

use async_trait::async_trait;
use serde_json::{Value, json};

use super::result;
use crate::bolt::modules::Modules;
use crate::bolt::parameters::ParameterValues;
use crate::bolt::task::{Implementation, InputMethod, Task};
use crate::jobs::ExecOptions;
use crate::jobs::remote::{self, Bundle, BundleEntry, Script};
use crate::jobs::script::{check_first_line, program_words};
use crate::model::value_text;
use crate::problem::{Problem, Result};
use crate::run::{Abort, NodeRun, Step, StepResult, StepSpec};
use crate::text;
use crate::transport::{Exec, Failure, Login, Stream};

/// Output is held until it can be redacted, so it has a limit.
const MOST_OUTPUT_BYTES: usize = 16 << 20;

/// An implementation, ready to send.
struct Packed {
    requirements: Vec<String>,
    input_method: InputMethod,
    /// Below the place where the bundle is received, or `None` if the bundle is the program alone.
    program: Option<PathBuf>,
    file_name: String,
    bundle: Bundle,
}

pub struct TaskStep {
    name: String,
    implementations: Vec<Packed>,
    values: ParameterValues,
    options: ExecOptions,
}

impl TaskStep {
    /// `values` have been bound to the task's parameters, and `folder` is where the task was found.
    pub fn new(
        task: &Task,
        folder: &Path,
        mut values: ParameterValues,
        noop: bool,
        options: ExecOptions,
        modules: &Modules,
    ) -> Result<Self> {
        let usable = task.metadata.implementations.iter().filter(|implementation| {
            let is_powershell = implementation.input_method.or(task.metadata.input_method)
                == Some(InputMethod::Powershell)
                || implementation.name.ends_with(".ps1");
            !is_powershell && !implementation.remote.unwrap_or(task.metadata.remote)
        });
        let implementations: Vec<Packed> = usable.map(|it| pack(task, it, folder, modules)).collect::<Result<_>>()?;
        if implementations.is_empty() {
            return Err(Problem::usage(format!(
                "the task {} is only for PowerShell or the remote transport",
                task.name
            ))
            .next("Only tasks that run on a POSIX node over SSH are supported."));
        }
        if noop {
            values.insert("_noop".into(), true.into());
        }
        values.insert("_task".into(), task.name.as_str().into());
        Ok(Self { name: task.name.clone(), implementations, values, options })
    }

    fn implementation_for(&self, login: &Login) -> Option<&Packed> {
        let features = login.features.as_deref().unwrap_or_default();
        let is_met = |need: &String| need == "shell" || features.contains(need);
        self.implementations.iter().find(|packed| packed.requirements.iter().all(is_met))
    }

    fn choose(&self, node: &NodeRun) -> Result<&Packed, Abort> {
        self.implementation_for(&node.target().login).ok_or_else(|| {
            let needs: Vec<String> =
                self.implementations.iter().map(|packed| packed.requirements.join(" and ")).collect();
            let message = format!(
                "{} needs the feature {}: add it to the target's `features` in the inventory",
                self.name,
                needs.join(" or ")
            );
            StepResult::failed(&message)
                .with_error("bolt/no-implementation", "NO_IMPLEMENTATION", &message, json!({}))
                .into()
        })
    }

    fn script(&self, packed: &Packed, node: &NodeRun) -> Result<Script> {
        let mut script = Script::new("task", remote::PROGRAM, &self.options.run_as, node);
        let name = if packed.program.is_some() { "modules" } else { &packed.file_name };
        let mut values = self.values.clone();
        let mut path = format!("{}/{name}", script.work_dir());
        if let Some(program) = &packed.program {
            values.insert("_installdir".into(), path.as_str().into());
            path = format!("{path}/{}", program.display());
        }
        if packed.input_method != InputMethod::Stdin {
            script = script.env(variables(&values));
        }
        let input = if packed.input_method == InputMethod::Environment {
            String::new()
        } else {
            Value::Object(values).to_string()
        };
        // A terminal would mix stderr into the result.
        let hides_stderr = node.target().login.tty == Some(true);
        let script = script.set("NAME", name).set("HIDE_STDERR", if hides_stderr { "1" } else { "" });
        Ok(script.set_words("WORDS", &program_words(node, path))?.send(input + "\n", &packed.bundle, node))
    }
}

fn variables(values: &ParameterValues) -> Vec<(String, String)> {
    let text = |value: &Value| if value.is_null() { "null".into() } else { value_text(value).into_owned() };
    values.iter().map(|(name, value)| (format!("PT_{name}"), text(value))).collect()
}

fn pack(task: &Task, implementation: &Implementation, folder: &Path, modules: &Modules) -> Result<Packed> {
    let missing = |file: &str| {
        Problem::usage(format!("the task {} needs {file}, which is not there", task.name))
            .next("Install the module that has it, or correct the task's metadata.")
    };
    let file_name = implementation.name.clone();
    let path = Some(folder.join(&file_name)).filter(|path| !file_name.contains('/') && path.is_file());
    let path = path.ok_or_else(|| missing(&file_name))?;
    check_first_line(&path)?;
    let mut members = Vec::new();
    for file in task.metadata.files.iter().chain(&implementation.files) {
        let is_shared = matches!(file.split('/').nth(1), Some("files" | "lib" | "scripts" | "tasks"));
        let source = modules.inside(file).filter(|_| is_shared).ok_or_else(|| missing(file))?;
        members.extend(BundleEntry::walk(&source, Path::new(file), true, |_| true)?);
    }
    let module = task.name.split("::").next().unwrap_or_default();
    let program = (!members.is_empty()).then(|| Path::new(module).join("tasks").join(&file_name));
    let bundle = match &program {
        None => Bundle::of_file(&path, 0o700)?,
        Some(name) => {
            let program = BundleEntry::walk(&path, name, true, |_| true)?.into_iter();
            members.extend(program.map(|member| BundleEntry { is_program: true, ..member }));
            Bundle::of_members(&members)?
        }
    };
    let input_method = implementation.input_method.or(task.metadata.input_method).unwrap_or_default();
    Ok(Packed { requirements: implementation.requirements.clone(), input_method, program, file_name, bundle })
}

#[async_trait]
impl Step for TaskStep {
    fn spec(&self) -> StepSpec {
        let digests: Vec<&str> = self.implementations.iter().map(|packed| packed.bundle.digest()).collect();
        StepSpec { recipe: json!({"sha256": digests}), ..self.options.spec("task", &self.name) }
    }

    /// A node that no implementation suits fails by itself, as in Bolt.
    fn check(&self, login: &Login) -> Result<(), Failure> {
        match self.implementation_for(login) {
            Some(packed) if packed.input_method != InputMethod::Stdin => {
                Exec { env: variables(&self.values), ..Exec::new(remote::PROGRAM) }.check(login)
            }
            _ => Ok(()),
        }
    }

    async fn run(&self, node: &mut NodeRun) -> Result<StepResult, Abort> {
        let script = self.script(self.choose(node)?, node)?;
        let mut stdout = Vec::new();
        let mut stderr = Vec::new();
        let mut size = 0_usize;
        let ended = script.run(node, |stream, bytes, _| {
            size = size.saturating_add(bytes.len());
            if size <= MOST_OUTPUT_BYTES {
                (if stream == Stream::Stdout { &mut stdout } else { &mut stderr }).extend_from_slice(bytes);
            }
        });
        let ended = ended.await;
        if size > MOST_OUTPUT_BYTES {
            let limit = text::bytes(MOST_OUTPUT_BYTES as u64);
            return ended
                .map(|code| StepResult::failed(format!("exit {code}, with more output than the limit of {limit}")));
        }
        let redacted = result::read(*ended.as_ref().unwrap_or(&0), &stdout, &stderr, &self.options.secrets);
        for (stream, text) in [(Stream::Stderr, redacted.stderr), (Stream::Stdout, redacted.stdout)] {
            if !text.is_empty() {
                node.pane().write(stream, text.as_bytes());
            }
        }
        ended.map(|_| redacted.result)
    }
}
