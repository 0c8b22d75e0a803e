//! Makes the steps of every kind of job but a plain command.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::files::{DownloadStep, UploadStep};
use super::puppet::{PuppetRun, PuppetStep, ReportSource, SwitchStep};
pub use super::request::JobRequest;
use super::script::{ExecOptions, ScriptStep};
use super::task::TaskStep;
use crate::bolt::modules::Modules;
use crate::bolt::parameters::{ParameterValues, Parameters};
use crate::bolt::plan::Plan;
use crate::bolt::task::{Task, TaskSource};
use crate::config::Settings;
use crate::model::value_text;
use crate::problem::{Problem, Result};
use crate::run::{OnFailure, Step};
use crate::transport::RunAs;

/// A step, and its place in the job.
pub struct PlannedStep {
    pub step: Arc<dyn Step>,
    /// Values as `--targets` takes them, or `None` for the run's own selection.
    pub targets: Option<Vec<String>>,
    pub on_failure: OnFailure,
    pub messages_before: Vec<String>,
    pub messages_after: Vec<String>,
}

impl PlannedStep {
    pub fn new(step: Arc<dyn Step>) -> Self {
        Self {
            step,
            targets: None,
            on_failure: OnFailure::default(),
            messages_before: Vec::new(),
            messages_after: Vec::new(),
        }
    }
}

#[derive(Default)]
pub struct BuiltSteps {
    pub steps: Vec<PlannedStep>,
    /// For the confirmation.
    pub notes: Vec<String>,
}

/// Where a job's local files are looked for. It is recorded, so that a run can be resumed from anywhere.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct LocalPaths {
    pub modules: Modules,
    pub working_dir: PathBuf,
    /// Where plans put what they download.
    pub downloads: PathBuf,
}

/// Makes steps. That reads and copies local files, so it blocks.
pub struct StepBuilder {
    pub places: LocalPaths,
    pub settings: Settings,
    pub reports: ReportSource,
}

impl StepBuilder {
    pub fn make(&self, request: &JobRequest) -> Result<BuiltSteps> {
        let manner = ExecOptions::default();
        let mut notes = Vec::new();
        let puppet =
            |run: &PuppetRun| PuppetStep::new(run.clone(), &self.settings.puppet, self.reports.clone(), RunAs::Target);
        let step: Arc<dyn Step> = match request {
            JobRequest::Puppet(run) => Arc::new(puppet(run)?),
            JobRequest::Apply { repo, run } => {
                let checkout = self.places.working_dir.join(repo);
                let (step, left_out) =
                    PuppetStep::of_checkout(&checkout, run.clone(), &self.settings, self.reports.clone())?;
                notes.extend(left_out);
                Arc::new(step)
            }
            JobRequest::Disable { message } => Arc::new(SwitchStep::new(Some(message.clone()), &self.settings.puppet)),
            JobRequest::Enable => Arc::new(SwitchStep::new(None, &self.settings.puppet)),
            JobRequest::Script { path, arguments, env } => {
                let env = env.iter().map(|(name, value)| (name.clone(), value_text(value).into())).collect();
                self.script(path, arguments.clone(), ExecOptions { env, ..manner })?
            }
            JobRequest::Upload { source, destination } => self.upload(source, destination, manner)?,
            JobRequest::Download { source, destination } => {
                Arc::new(DownloadStep::new(source, self.places.working_dir.join(destination), manner)?)
            }
            JobRequest::Task { name, parameters, noop } => {
                let task = self.find_task(name)?;
                self.task(&task, parameters.clone(), *noop, manner)?
            }
            JobRequest::Plan { name, parameters, has_selection } => {
                let plan = self.find_plan(name)?;
                let steps = plan.steps(&plan.bind(parameters.clone(), *has_selection)?, *has_selection, self)?;
                // The confirmation lists steps only where there are several.
                notes.extend(
                    steps
                        .iter()
                        .filter(|_| steps.len() == 1)
                        .map(|only| format!("its one step: {}", only.step.spec().object)),
                );
                return Ok(BuiltSteps { steps, notes });
            }
        };
        Ok(BuiltSteps { steps: vec![PlannedStep::new(step)], notes })
    }

    /// What the request's task or plan declares.
    pub fn parameters(&self, request: &JobRequest) -> Result<Parameters> {
        Ok(match request {
            JobRequest::Task { name, .. } => self.find_task(name)?.parameters,
            JobRequest::Plan { name, .. } => self.find_plan(name)?.parameters,
            _ => Parameters::Undeclared,
        })
    }

    pub(super) fn find_task(&self, name: &str) -> Result<Task> {
        Task::find(name, &self.places.modules)
    }

    fn find_plan(&self, name: &str) -> Result<Plan> {
        Plan::find(name, &self.places.modules, &self.places.working_dir)
    }

    pub(super) fn script(&self, written: &str, arguments: Vec<String>, manner: ExecOptions) -> Result<Arc<dyn Step>> {
        let path = self.places.modules.file(written, &self.places.working_dir)?;
        Ok(Arc::new(ScriptStep::new(written, &path, arguments, manner)?))
    }

    pub(super) fn upload(&self, written: &str, destination: &str, manner: ExecOptions) -> Result<Arc<dyn Step>> {
        let path = self.places.modules.file(written, &self.places.working_dir)?;
        Ok(Arc::new(UploadStep::new(written, &path, destination, manner)?))
    }

    pub(super) fn download_in_project(
        &self,
        source: &str,
        destination: &str,
        manner: ExecOptions,
    ) -> Result<Arc<dyn Step>> {
        let stays =
            Path::new(destination).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
        if !stays || destination.trim().is_empty() {
            return Err(Problem::usage(format!(
                "`destination` must be a folder below {}",
                self.places.downloads.display()
            ))
            .next("Give a relative path without `..`."));
        }
        Ok(Arc::new(DownloadStep::new(source, self.places.downloads.join(destination), manner)?))
    }

    pub(super) fn task(
        &self,
        task: &Task,
        given: ParameterValues,
        noop: bool,
        mut manner: ExecOptions,
    ) -> Result<Arc<dyn Step>> {
        let see = format!("See `pupdeck task show {}`.", task.name);
        if noop && !task.supports_noop() {
            return Err(Problem::usage(format!("the task {} does not support noop", task.name)).next(see));
        }
        // A plan may hand its secret to a parameter that the task does not call sensitive.
        let hide =
            |problem: Problem| Problem::usage(manner.secrets.redact(&problem.cause)).within(&task.name).next(see);
        let values = task.parameters.bind(given).map_err(hide)?;
        manner.secrets = manner.secrets.and(&task.parameters.secrets(&values, &self.places.modules.secret_names));
        match &task.source {
            TaskSource::Builtin(builtin) => builtin.step(values, noop, manner, &self.settings.puppet, &self.reports),
            TaskSource::Folder(folder) => {
                Ok(Arc::new(TaskStep::new(task, folder, values, noop, manner, &self.places.modules)?))
            }
        }
    }
}
