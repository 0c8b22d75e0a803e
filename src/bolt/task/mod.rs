//! Tasks, as Puppet's task specification describes them, and pupdeck's own.
//!
//! Start at [`Task::find`].

mod builtin;
mod stand_in;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Map, Value};

pub use self::builtin::Builtin;
pub use self::stand_in::StandIn;
use super::modules::{self, Modules};
use super::parameters::{Parameter, Parameters};
use crate::problem::{Problem, Result, ResultExt};
use crate::text::file;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Metadata {
    description: Option<String>,
    private: bool,
    supports_noop: bool,
    pub remote: bool,
    parameters: Option<Map<String, Value>>,
    pub input_method: Option<InputMethod>,
    pub implementations: Vec<Implementation>,
    pub files: Vec<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Implementation {
    pub name: String,
    pub requirements: Vec<String>,
    pub input_method: Option<InputMethod>,
    pub files: Vec<String>,
    pub remote: Option<bool>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum InputMethod {
    #[default]
    Both,
    Stdin,
    Environment,
    Powershell,
}

#[derive(Clone, Debug)]
pub enum TaskSource {
    Builtin(Builtin),
    StandIn(StandIn),
    /// The module's `tasks` folder.
    Folder(PathBuf),
}

#[derive(Clone, Debug)]
pub struct Task {
    pub name: String,
    pub parameters: Parameters,
    pub source: TaskSource,
    pub metadata: Metadata,
}

impl Task {
    pub fn find(name: &str, modules: &Modules) -> Result<Self> {
        if let Ok(builtin) = name.parse::<Builtin>() {
            return Self::read(name, builtin.metadata(), TaskSource::Builtin(builtin), modules);
        }
        if let Ok(stand_in) = name.parse::<StandIn>()
            && !modules.dir(name).is_some_and(|dir| task_files(&dir.join("tasks")).any(is_init))
        {
            return Self::read(name, stand_in.metadata(), TaskSource::StandIn(stand_in), modules);
        }
        let stem = modules.stem(name, "tasks").filter(|_| name.matches("::").count() < 2);
        let stem = stem.ok_or_else(|| modules.not_found("task", name))?;
        let folder = stem.parent().unwrap_or(&stem);
        let json_path = stem.with_extension("json");
        let json = file::read_if_present(&json_path)?;
        let task = Self::read(name, json.as_deref().unwrap_or("{}"), TaskSource::Folder(folder.into()), modules);
        let mut task =
            task.map_err(|problem| problem.within(json_path.display()).next("Correct the task's metadata."))?;
        if task.metadata.implementations.is_empty() {
            let mut programs = task_files(folder).filter(|path| path.with_extension("") == stem && *path != json_path);
            let program = programs.next().ok_or_else(|| modules.not_found("task", name))?;
            if programs.next().is_some() {
                return Err(Problem::usage(format!("several files in {} are the task {name}", folder.display()))
                    .next("List them under `implementations` in its metadata."));
            }
            let name = program.file_name().unwrap_or_default().to_string_lossy().into();
            task.metadata.implementations.push(Implementation { name, ..Implementation::default() });
        }
        Ok(task)
    }

    fn read(name: &str, json: &str, source: TaskSource, modules: &Modules) -> Result<Self> {
        // By way of a value, so that the last of a repeated key counts, as in Ruby.
        let metadata = serde_json::from_str(json).and_then(serde_json::from_value::<Metadata>);
        let mut metadata = metadata.or_usage("not task metadata")?;
        let read =
            |(name, written): (String, Value)| Parameter::read(&name, written, &|alias| modules.type_alias(alias));
        let declared =
            metadata.parameters.take().map(|all| all.into_iter().map(read).collect::<Result<_>>()).transpose()?;
        let mut parameters = declared.map_or(Parameters::Undeclared, Parameters::Declared);
        parameters.hide_named(&modules.secret_names);
        Ok(Self { name: name.into(), parameters, source, metadata })
    }

    /// Every task that is not private, by name, each with what is wrong with it if it cannot be read.
    pub fn list(modules: &Modules) -> Vec<(String, Result<Self>)> {
        let mut names: BTreeSet<String> = Builtin::names().chain(StandIn::names()).collect();
        for (module, dir) in modules.all() {
            let stems = task_files(&dir.join("tasks")).filter_map(|path| Some(path.file_stem()?.to_str()?.to_owned()));
            names.extend(stems.filter(|stem| modules::is_name(stem)).map(|stem| modules::qualified(&module, &stem)));
        }
        let tasks = names.into_iter().map(|name| (name.clone(), Self::find(&name, modules)));
        tasks.filter(|(_, task)| !task.as_ref().is_ok_and(|task| task.metadata.private)).collect()
    }

    pub fn description(&self) -> &str {
        self.metadata.description.as_deref().unwrap_or_default()
    }

    pub fn supports_noop(&self) -> bool {
        self.metadata.supports_noop
    }
}

fn is_init(file: PathBuf) -> bool {
    file.file_stem().is_some_and(|stem| stem == "init")
}

/// The specification sets notes and configuration aside. Editors' backups are not tasks either.
fn task_files(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let is_task = |path: &PathBuf| {
        let extension = path.extension().unwrap_or_default().to_string_lossy();
        path.is_file() && !["md", "conf", "bak", "orig"].contains(&&*extension) && !extension.ends_with('~')
    };
    std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).filter(is_task)
}
