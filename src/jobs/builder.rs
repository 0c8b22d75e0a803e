//! Finds the scripts, tasks and plans that a job names, and makes steps of them.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::files::{DownloadStep, UploadStep};
use super::puppet::ReportSource;
use super::script::ScriptStep;
use super::task::TaskStep;
use super::{ExecOptions, JobRequest};
use crate::bolt::modules::Modules;
use crate::bolt::parameters::{ParameterValues, Parameters};
use crate::bolt::plan::Plan;
use crate::bolt::secrets::Secrets;
use crate::bolt::task::{Task, TaskSource};
use crate::classify::ExternalClassifier;
use crate::config::Settings;
use crate::evaluator::{Host, Launcher};
use crate::problem::{Problem, ProblemKind, Result};
use crate::run::{OnFailure, Step};

/// A step, and its place in the job.
#[derive(Clone)]
pub struct PlannedStep {
    pub step: Arc<dyn Step>,
    pub targets: StepTargets,
    pub on_failure: OnFailure,
    /// The secrets that its description may hold, which must not be recorded.
    pub secrets: Secrets,
    /// For the summary.
    pub notes: Vec<String>,
    pub messages_before: Vec<String>,
    pub messages_after: Vec<String>,
    /// For [`StepSpec::returns`](crate::run::StepSpec::returns).
    pub returns: Value,
}

/// The words are those of a list of targets: names, groups, globs or URIs.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum StepTargets {
    /// The run's own selection.
    Selection,
    /// The plan's `targets` parameter, given as a value in place of a selection.
    Parameter(Vec<String>),
    /// Hosts that the plan names by itself.
    Own(Vec<String>),
}

impl PlannedStep {
    pub fn new(step: Arc<dyn Step>) -> Self {
        Self {
            step,
            targets: StepTargets::Selection,
            on_failure: OnFailure::default(),
            secrets: Secrets::default(),
            notes: Vec::new(),
            messages_before: Vec::new(),
            messages_after: Vec::new(),
            returns: Value::Null,
        }
    }
}

/// Where a job's local files are looked for. It is recorded, so that a run can be resumed from anywhere.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct LocalPaths {
    pub modules: Modules,
    pub working_dir: PathBuf,
    /// Where plans put what they download.
    pub downloads: PathBuf,
    /// The project's `hiera.yaml`, which need not exist.
    #[serde(default)]
    pub hiera_config: PathBuf,
}

pub struct StepBuilder {
    pub paths: LocalPaths,
    pub settings: Settings,
    pub reports: ReportSource,
    /// Or why Puppet cannot evaluate anything on this machine.
    pub evaluation: Result<Evaluation>,
    /// The project's own hook for installing Puppet, or null.
    pub install_hook: Value,
    /// The one that the job names.
    pub expectation: Option<Arc<crate::impact::Expectation>>,
}

/// What it takes to evaluate Puppet code here.
#[derive(Clone)]
pub struct Evaluation {
    pub launcher: Launcher,
    /// Answers `puppetdb_query`.
    pub host: Arc<dyn Host>,
    pub classifier: Option<Arc<ExternalClassifier>>,
}

/// What a job comes to.
pub enum Work {
    Steps(Vec<PlannedStep>),
    /// Puppet's evaluator chooses the steps as the plan runs, for the reason `why`.
    Plan {
        plan: Box<Plan>,
        values: ParameterValues,
        why: String,
    },
}

impl StepBuilder {
    /// The outer error is for good, and says `why` it matters. The inner one, a refusal, still allows a dry run.
    pub fn evaluation_for(&self, why: &str) -> Result<Result<Evaluation>> {
        match self.evaluation.clone() {
            Err(problem) if problem.kind != ProblemKind::Refused => {
                Err(Problem { cause: format!("{why}, but {}", problem.cause), ..problem })
            }
            usable => Ok(usable),
        }
    }

    /// What the request's task or plan declares.
    pub fn parameters(&self, request: &JobRequest) -> Result<Parameters> {
        Ok(match request {
            JobRequest::Task { name, .. } => self.find_task(name)?.parameters,
            JobRequest::Plan { name, .. } => self.find_plan(name)?.parameters,
            _ => Parameters::Undeclared,
        })
    }

    pub fn find_task(&self, name: &str) -> Result<Task> {
        Task::find(name, &self.paths.modules)
    }

    pub fn find_plan(&self, name: &str) -> Result<Plan> {
        Plan::find(name, &self.paths.modules, &self.paths.working_dir)
    }

    pub(super) fn script(&self, written: &str, arguments: Vec<String>, options: ExecOptions) -> Result<Arc<dyn Step>> {
        let path = self.paths.modules.file(written, &self.paths.working_dir)?;
        Ok(Arc::new(ScriptStep::new(written, &path, arguments, options)?))
    }

    pub(super) fn upload(&self, written: &str, destination: &str, options: ExecOptions) -> Result<Arc<dyn Step>> {
        let path = self.paths.modules.file(written, &self.paths.working_dir)?;
        Ok(Arc::new(UploadStep::new(written, &path, destination, options)?))
    }

    pub(super) fn download_in_project(
        &self,
        source: &str,
        destination: &str,
        options: ExecOptions,
    ) -> Result<Arc<dyn Step>> {
        let stays =
            Path::new(destination).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
        if !stays || destination.trim().is_empty() {
            return Err(Problem::usage(format!(
                "`destination` must be a folder below {}",
                self.paths.downloads.display()
            ))
            .next("Give a relative path without `..`."));
        }
        Ok(Arc::new(DownloadStep::new(source, self.paths.downloads.join(destination), options)?))
    }

    pub(super) fn task(
        &self,
        task: &Task,
        given: ParameterValues,
        noop: bool,
        mut options: ExecOptions,
    ) -> Result<Arc<dyn Step>> {
        let see = format!("See `pupdeck task show {}`.", task.name);
        if noop && !task.supports_noop() {
            return Err(Problem::usage(format!("the task {} does not support noop", task.name)).next(see));
        }
        // A plan may hand its secret to a parameter that the task does not call sensitive.
        let hide =
            |problem: Problem| Problem::usage(options.secrets.redact(&problem.cause)).within(&task.name).next(see);
        let values = task.parameters.bind(given).map_err(hide)?;
        options.secrets = options.secrets.and(&task.parameters.secrets(&values, &self.paths.modules.secret_names));
        match &task.source {
            TaskSource::Builtin(builtin) => builtin.step(values, noop, options, &self.settings.puppet, &self.reports),
            TaskSource::StandIn(stand_in) => Ok(Arc::new(TaskStep::of_stand_in(*stand_in, values, options)?)),
            TaskSource::Folder(folder) => {
                Ok(Arc::new(TaskStep::new(task, folder, values, noop, options, &self.paths.modules)?))
            }
        }
    }
}
