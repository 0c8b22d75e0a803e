//! Bolt's YAML plans, as far as they need no Puppet evaluator.
//!
//! Start at [`Plan::find`]. `parse.rs` reads the steps, and `template.rs` the values in them. `jobs/plan.rs` makes them
//! runnable.

mod parse;
pub(crate) mod template;
#[cfg(test)]
mod template_properties;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;

use self::template::Template;
use super::modules::{self, Modules};
use super::parameters::{Parameter, Parameters};
use crate::problem::{Problem, Result};
use crate::text::file;
use crate::yaml;

/// Keys of a step that Bolt also takes among a task's parameters, with an underscore in front.
pub const TASK_OPTIONS: [&str; 3] = ["run_as", "catch_errors", "noop"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum StepAction {
    Command,
    Script,
    Task,
    Upload,
    Download,
    Plan,
    Message,
    Verbose,
}

impl StepAction {
    /// The other keys of such a step: those that it needs, and those that it may have.
    fn keys(self) -> (&'static [&'static str], &'static [&'static str]) {
        match self {
            Self::Command => (&["targets"], &["run_as", "catch_errors", "env_vars"]),
            Self::Script => (&["targets"], &["run_as", "catch_errors", "env_vars", "arguments"]),
            Self::Task => (&["targets"], &["run_as", "catch_errors", "parameters", "noop"]),
            Self::Upload | Self::Download => (&["targets", "destination"], &["run_as", "catch_errors"]),
            Self::Plan => (&[], &["targets", "run_as", "parameters"]),
            Self::Message | Self::Verbose => (&[], &["targets"]),
        }
    }
}

#[derive(Clone, Debug)]
pub struct WrittenStep {
    pub line: usize,
    pub action: StepAction,
    /// With the action's own key.
    pub fields: IndexMap<String, Template>,
}

#[derive(Clone, Debug)]
pub struct Plan {
    pub name: String,
    pub description: String,
    pub parameters: Parameters,
    pub path: PathBuf,
    is_private: bool,
    pub steps: Vec<WrittenStep>,
}

impl Plan {
    /// By its name in a module, or by the path of its file.
    pub fn find(name: &str, modules: &Modules, working_dir: &Path) -> Result<Self> {
        if Self::is_path(name) {
            return Self::read(name, working_dir.join(name), modules);
        }
        let stem = modules.stem(name, "plans");
        let with = |extension| stem.as_ref().map(|stem| stem.with_extension(extension)).filter(|path| path.is_file());
        match (with("pp"), with("yaml")) {
            (Some(path), _) => Err(Problem::usage(format!(
                "{} is in the Puppet language, which needs Puppet's evaluator",
                path.display()
            ))
            .next("Only YAML plans are supported. Run this one with Bolt.")),
            (None, Some(path)) => Self::read(name, path, modules),
            (None, None) => Err(modules.not_found("plan", name)),
        }
    }

    pub fn is_path(name: &str) -> bool {
        Path::new(name)
            .extension()
            .is_some_and(|ending| ["yaml", "yml"].iter().any(|it| ending.eq_ignore_ascii_case(it)))
    }

    fn read(name: &str, path: PathBuf, modules: &Modules) -> Result<Self> {
        let root = yaml::parse(&file::read(&path)?, &path.display().to_string())?;
        let refused = |(line, cause)| {
            Problem::usage(cause)
                .within(format!("{}, line {line}", path.display()))
                .next("No step was run. Rewrite that line, or run the plan with Bolt.")
        };
        let mut parameters = parse::parameters(&root, modules).map_err(refused)?;
        let steps = parse::steps(&root, &parameters).map_err(refused)?;
        // After the steps are read, since a name alone is too weak a reason to refuse a command.
        parameters.hide_named(&modules.secret_names);
        let description = root.get("description").map(|node| template::as_text(&node.to_json())).unwrap_or_default();
        let description = description.trim().into();
        let is_private = root.get("private").is_some_and(|private| private.to_json() == true);
        Ok(Self { name: name.into(), description, parameters, path, is_private, steps })
    }

    /// Every plan that is not private, by name, each with the reason if it cannot be run.
    pub fn list(modules: &Modules) -> Vec<(String, Result<Self>)> {
        let mut names = BTreeSet::new();
        for (module, dir) in modules.all() {
            let folder = dir.join("plans");
            let files = walkdir::WalkDir::new(&folder).into_iter().flatten().map(walkdir::DirEntry::into_path);
            let files =
                files.filter(|path| path.extension().is_some_and(|extension| extension == "yaml" || extension == "pp"));
            let stems =
                files.filter_map(|path| Some(path.strip_prefix(&folder).ok()?.with_extension("").to_str()?.to_owned()));
            let stems = stems.filter(|stem| stem.split('/').all(modules::is_name));
            names.extend(stems.map(|stem| modules::qualified(&module, &stem.replace('/', "::"))));
        }
        let plans = names.into_iter().map(|name| (name.clone(), Self::find(&name, modules, Path::new(""))));
        plans.filter(|(_, plan)| !plan.as_ref().is_ok_and(|plan| plan.is_private)).collect()
    }

    /// The parameter that a run's own selection fills.
    pub fn targets_parameter(&self) -> Option<&Parameter> {
        self.parameters.get("targets").or(self.parameters.get("nodes"))
    }

    /// Each step's action and what it acts with, as written.
    pub fn outline(&self) -> Vec<(String, String)> {
        let as_written =
            self.parameters.declared().iter().map(|it| (it.name.clone(), format!("${{{}}}", it.name).into())).collect();
        let line = |step: &WrittenStep| {
            let action = step.action.to_string();
            let object = template::as_text(&step.fields[&action].fill(&as_written));
            (action, object.trim().to_owned())
        };
        self.steps.iter().map(line).collect()
    }
}
