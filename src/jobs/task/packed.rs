//! A task's implementations, with their files frozen.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::bolt::modules::Modules;
use crate::bolt::parameters::ParameterValues;
use crate::bolt::task::{Implementation, InputMethod, StandIn, Task};
use crate::jobs::remote::{Bundle, BundleEntry};
use crate::jobs::script::check_first_line;
use crate::model::value_text;
use crate::problem::{Problem, Result};

pub struct Candidate {
    pub requirements: Vec<String>,
    /// A missing file matters only to a node that would run this one.
    pub packed: Result<Packed>,
}

/// An implementation, ready to send.
pub struct Packed {
    input_method: InputMethod,
    /// Below the place where the bundle is received, or `None` if the bundle is the program alone.
    program: Option<PathBuf>,
    file_name: String,
    pub bundle: Bundle,
}

/// How a program that has been received is started.
pub struct Start {
    pub path: String,
    pub env: Vec<(String, String)>,
    pub input: String,
}

impl Candidate {
    /// Those that a POSIX node could run, in the task's order. `folder` is where the task was found.
    pub fn all_of(task: &Task, folder: &Path, modules: &Modules) -> Result<Vec<Self>> {
        let usable = task.metadata.implementations.iter().filter(|implementation| {
            let is_powershell = implementation.input_method.or(task.metadata.input_method)
                == Some(InputMethod::Powershell)
                || implementation.name.ends_with(".ps1");
            !is_powershell && !implementation.remote.unwrap_or(task.metadata.remote)
        });
        let candidate = |it: &Implementation| Self {
            requirements: it.requirements.clone(),
            packed: pack(task, it, folder, modules),
        };
        let candidates: Vec<Self> = usable.map(candidate).collect();
        let is_any_whole = candidates.iter().any(|candidate| candidate.packed.is_ok());
        match candidates.first().map(|first| &first.packed) {
            Some(Err(problem)) if !is_any_whole => Err(problem.clone()),
            Some(_) => Ok(candidates),
            None => {
                Err(Problem::usage(format!("the task {} is only for PowerShell or the remote transport", task.name))
                    .next("Only tasks that run on a POSIX node are supported."))
            }
        }
    }

    pub fn of_stand_in(stand_in: StandIn) -> Result<Self> {
        let bundle = Bundle::of_text(&stand_in.program(), 0o700)?;
        let file_name = format!("{stand_in}.sh");
        let packed = Packed { input_method: InputMethod::Environment, program: None, file_name, bundle };
        Ok(Self { requirements: Vec::new(), packed: Ok(packed) })
    }

    pub fn suits(&self, features: &[String]) -> bool {
        self.requirements.iter().all(|need| need == "shell" || features.contains(need))
    }
}

impl Packed {
    /// What the bundle is called where it is received.
    pub fn name(&self) -> &str {
        if self.program.is_some() { "modules" } else { &self.file_name }
    }

    pub fn start(&self, folder: &str, mut values: ParameterValues) -> Start {
        let mut path = format!("{folder}/{}", self.name());
        if let Some(program) = &self.program {
            values.insert("_installdir".into(), path.as_str().into());
            path = format!("{path}/{}", program.display());
        }
        let env = if self.input_method == InputMethod::Stdin { Vec::new() } else { variables(&values) };
        let has_input = self.input_method != InputMethod::Environment;
        Start { path, env, input: if has_input { Value::Object(values).to_string() } else { String::new() } }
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
    Ok(Packed { input_method, program, file_name, bundle })
}
