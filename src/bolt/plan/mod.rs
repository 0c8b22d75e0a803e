//! Bolt's plans, in YAML and in the Puppet language.
//!
//! Start at [`Plan::find`]. For YAML, `parse.rs` reads the steps and `template.rs` the values in them, and `jobs/plan.rs`
//! makes them runnable. Any plan that needs more goes to the evaluator as Puppet code, which `translate.rs` makes of
//! YAML. `signature.rs` reads the parameters of a `.pp` file.

mod parse;
mod signature;
pub(crate) mod template;
#[cfg(test)]
mod template_properties;
mod translate;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;

use self::signature::Signature;
use self::template::{Template, TemplateError};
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
    Eval,
    Resources,
}

impl StepAction {
    /// The other keys of such a step: those that it needs, and those that it may have.
    fn keys(self) -> (&'static [&'static str], &'static [&'static str]) {
        match self {
            Self::Command => (&["targets"], &["run_as", "catch_errors", "env_vars"]),
            Self::Script => (&["targets"], &["run_as", "catch_errors", "env_vars", "arguments"]),
            Self::Task => (&["targets"], &["run_as", "catch_errors", "parameters", "noop"]),
            Self::Upload | Self::Download => (&["targets", "destination"], &["run_as", "catch_errors"]),
            Self::Plan => (&[], &["targets", "run_as", "catch_errors", "parameters"]),
            Self::Resources => (&["targets"], &["run_as", "catch_errors", "noop"]),
            Self::Message | Self::Verbose | Self::Eval => (&[], &["targets"]),
        }
    }
}

#[derive(Clone, Debug)]
pub struct WrittenStep {
    pub line: usize,
    /// Of its result.
    pub name: Option<String>,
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
    pub body: PlanBody,
    /// The file as it was read.
    text: String,
}

#[derive(Clone, Debug)]
pub enum PlanBody {
    /// Every step is known before the run.
    Steps { steps: Vec<WrittenStep>, result: Option<Template> },
    /// Only Puppet can tell what it does, for this reason.
    Code { why: String },
}

/// Small versions of plans that come with Bolt, for where their modules are not installed.
const STAND_INS: [(&str, &str); 3] = [
    ("facts", include_str!("stand_in/facts.pp")),
    ("puppetdb_fact", include_str!("stand_in/puppetdb_fact.pp")),
    ("reboot", include_str!("stand_in/reboot.pp")),
];

impl Plan {
    /// By its name in a module, or by the path of its file.
    pub fn find(name: &str, modules: &Modules, working_dir: &Path) -> Result<Self> {
        let stem = modules.stem(name, "plans");
        let with = |extension| stem.as_ref().map(|stem| stem.with_extension(extension)).filter(|path| path.is_file());
        let path = Self::is_path(name).then(|| working_dir.join(name)).or_else(|| with("pp")).or_else(|| with("yaml"));
        let (text, path) = match (path, STAND_INS.iter().find(|(known, _)| *known == name)) {
            (Some(path), _) => (file::read(&path)?, path),
            (None, Some((_, text))) => ((*text).into(), format!("(pupdeck)/{name}.pp").into()),
            (None, None) => return Err(modules.not_found("plan", name)),
        };
        let read = if has_extension(&path, &["pp"]) { Self::of_code } else { Self::of_yaml };
        let mut plan = read(name, path, text, modules)?;
        // After the steps are read, since a name alone is too weak a reason to refuse a command.
        plan.parameters.hide_named(&modules.secret_names);
        Ok(plan)
    }

    pub fn is_path(name: &str) -> bool {
        has_extension(Path::new(name), &["yaml", "yml", "pp"])
    }

    fn of_code(name: &str, path: PathBuf, text: String, modules: &Modules) -> Result<Self> {
        let Signature { description, is_private, parameters } = Signature::read(&text, modules)
            .map_err(|cause| Problem::usage(cause).within(path.display()).next("Correct the plan."))?;
        let why = format!("{} is in the Puppet language, which needs Puppet's evaluator", path.display());
        Ok(Self { name: name.into(), description, parameters, path, is_private, body: PlanBody::Code { why }, text })
    }

    fn of_yaml(name: &str, path: PathBuf, text: String, modules: &Modules) -> Result<Self> {
        let root = yaml::parse(&text, &path.display().to_string())?;
        let refused = |fault| refusal(&path, fault);
        let parameters = parse::parameters(&root, modules).map_err(refused)?;
        let body = match parse::first_code(&root).map_err(refused)? {
            Some(code) => {
                translate::to_puppet(&root, &parameters).map_err(refused)?;
                PlanBody::Code { why: refused(code).cause }
            }
            None => PlanBody::Steps {
                steps: parse::steps(&root, &parameters).map_err(refused)?,
                result: root.get("return").map(Template::read).transpose().map_err(refused)?,
            },
        };
        let description = root.get("description").map(|node| template::as_text(&node.to_json())).unwrap_or_default();
        let description = description.trim().into();
        let is_private = root.get("private").is_some_and(|private| private.to_json() == true);
        Ok(Self { name: name.into(), description, parameters, path, is_private, body, text })
    }

    /// In the Puppet language, for the evaluator.
    pub fn code(&self) -> Result<String> {
        if has_extension(&self.path, &["pp"]) {
            return Ok(self.text.replace("\r\n", "\n"));
        }
        let root = yaml::parse(&self.text, &self.path.display().to_string())?;
        translate::to_puppet(&root, &self.parameters).map_err(|fault| refusal(&self.path, fault))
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

    /// Each step's action and what it acts with, as written. `None` where only Puppet can tell.
    pub fn outline(&self) -> Option<Vec<(String, String)>> {
        let PlanBody::Steps { steps, .. } = &self.body else { return None };
        let as_written =
            self.parameters.declared().iter().map(|it| (it.name.clone(), format!("${{{}}}", it.name).into())).collect();
        let line = |step: &WrittenStep| {
            let action = step.action.to_string();
            let object = template::as_text(&step.fields[&action].fill(&as_written));
            (action, object.trim().to_owned())
        };
        Some(steps.iter().map(line).collect())
    }
}

fn has_extension(path: &Path, wanted: &[&str]) -> bool {
    path.extension().is_some_and(|ending| wanted.iter().any(|it| ending.eq_ignore_ascii_case(it)))
}

fn refusal(path: &Path, (line, cause): TemplateError) -> Problem {
    Problem::usage(cause).within(format!("{}, line {line}", path.display())).next("No step was run. Rewrite that line.")
}
