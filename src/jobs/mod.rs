//! The kinds of job. A [`JobRequest`] says what a user asks for, and [`JobRequest::build`] turns it into steps.
//!
//! Each kind's step has a file or folder of its own; `command.rs` is the simplest. `builder.rs` finds the local files
//! that steps need, and [`remote`] has the shell scripts that they share. To add a kind, see `docs/contributing.md`.

pub mod action;
pub mod builder;
pub mod command;
mod files;
mod options;
mod plan;
pub mod puppet;
pub mod remote;
mod script;
pub mod shell;
pub mod task;

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use self::builder::{PlannedStep, StepBuilder, Work};
use self::command::CommandStep;
use self::files::DownloadStep;
pub use self::options::ExecOptions;
use self::puppet::{CompiledIn, Manifest, PuppetRun, PuppetStep, StatusStep, SwitchStep};
use crate::bolt::parameters::ParameterValues;
use crate::bolt::secrets::Secrets;
use crate::model::value_text;
use crate::problem::{Problem, Result, ResultExt};
use crate::run::Step;
use crate::text;
use crate::transport::RunAs;

const LONGEST_TITLE_VALUE: usize = 200;

/// The journal records this, without its secrets, to rebuild the job's steps from. Its names are part of that format.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum JobRequest {
    Command {
        command: String,
        env: ParameterValues,
        run_as: Option<String>,
    },
    Puppet(PuppetRun),
    Apply {
        repo: PathBuf,
        run: PuppetRun,
        #[serde(default, skip_serializing_if = "CompiledIn::is_node")]
        compiled: CompiledIn,
    },
    /// With the Bolt project's modules and Hiera.
    ApplyManifest {
        manifest: Manifest,
        run: PuppetRun,
    },
    Disable {
        message: String,
    },
    Enable,
    Status,
    Script {
        path: String,
        arguments: Vec<String>,
        env: ParameterValues,
    },
    Upload {
        source: String,
        destination: String,
    },
    Download {
        source: String,
        destination: PathBuf,
    },
    Task {
        name: String,
        parameters: ParameterValues,
        noop: bool,
    },
    /// With `has_selection`, the run's own targets fill the plan's `targets` parameter.
    Plan {
        name: String,
        parameters: ParameterValues,
        has_selection: bool,
    },
}

impl JobRequest {
    /// The same job with real changes, also on nodes that are set to noop. `None` unless this one asks for a noop.
    pub fn for_real(&self) -> Option<Self> {
        let mut job = self.clone();
        match &mut job {
            Self::Puppet(run) | Self::Apply { run, .. } | Self::ApplyManifest { run, .. }
                if run.noop == puppet::Noop::On =>
            {
                run.noop = puppet::Noop::Off
            }
            Self::Task { noop: noop @ true, .. } => *noop = false,
            _ => return None,
        }
        Some(job)
    }

    /// What its Puppet run is to keep to.
    pub fn expects(&self) -> Option<&str> {
        match self {
            Self::Puppet(run) | Self::Apply { run, .. } | Self::ApplyManifest { run, .. } => run.expect.as_deref(),
            _ => None,
        }
    }

    pub fn command(command: impl Into<String>) -> Self {
        Self::Command { command: command.into(), env: ParameterValues::new(), run_as: None }
    }

    /// The message names `user`, so that whoever finds Puppet disabled knows whom to ask.
    pub fn disable(reason: &str, user: &str) -> Result<Self> {
        if reason.trim().is_empty() {
            return Err(
                Problem::usage("disabling Puppet needs a reason").next("Give one, such as the number of an incident.")
            );
        }
        Ok(Self::Disable { message: format!("{} (by {user})", reason.trim()) })
    }

    /// Reads and copies local files, so it blocks.
    pub fn build(&self, builder: &StepBuilder) -> Result<Work> {
        let StepBuilder { paths, settings, reports, .. } = builder;
        let written = serde_json::to_value(self).or_usage("cannot record the job")?;
        let options =
            ExecOptions { secrets: Secrets::default().with_url_passwords(&written), ..ExecOptions::default() };
        let expected = builder.expectation.clone();
        let mut notes = Vec::new();
        let step: Arc<dyn Step> = match self {
            Self::Command { command, env, run_as } => {
                let run_as = run_as.clone().map_or(RunAs::Target, RunAs::User);
                Arc::new(CommandStep::new(command, ExecOptions { run_as, ..options.with_env(env) })?)
            }
            Self::Puppet(run) => Arc::new(
                PuppetStep::new(run.clone(), &settings.puppet, reports.clone(), RunAs::Target)?.expecting(expected)?,
            ),
            Self::ApplyManifest { manifest, run } => {
                Arc::new(PuppetStep::of_manifest(manifest, run.clone(), builder)?.expecting(expected)?)
            }
            Self::Apply { repo, run, compiled: CompiledIn::Here { class } } => {
                let dir = paths.working_dir.join(repo);
                Arc::new(
                    PuppetStep::of_checkout_compiled_here(&dir, class.clone(), run.clone(), builder)?
                        .expecting(expected)?,
                )
            }
            Self::Apply { repo, run, compiled: CompiledIn::Node } => {
                let step;
                (step, notes) =
                    PuppetStep::of_checkout(&paths.working_dir.join(repo), run.clone(), settings, reports.clone())?;
                Arc::new(step.expecting(expected)?)
            }
            Self::Disable { message } => Arc::new(SwitchStep::new(Some(message.clone()), &settings.puppet)),
            Self::Enable => Arc::new(SwitchStep::new(None, &settings.puppet)),
            Self::Status => Arc::new(StatusStep::new(&settings.puppet)),
            Self::Script { path, arguments, env } => builder.script(path, arguments.clone(), options.with_env(env))?,
            Self::Upload { source, destination } => builder.upload(source, destination, options)?,
            Self::Download { source, destination } => {
                Arc::new(DownloadStep::new(source, paths.working_dir.join(destination), options)?)
            }
            Self::Task { name, parameters, noop } => {
                builder.task(&builder.find_task(name)?, parameters.clone(), *noop, options)?
            }
            Self::Plan { name, parameters, has_selection } => {
                let plan = builder.find_plan(name)?;
                let values = plan.bind(parameters.clone(), *has_selection)?;
                return plan.into_work(values, *has_selection, builder);
            }
        };
        Ok(Work::Steps(vec![PlannedStep { notes, ..PlannedStep::new(step) }]))
    }

    /// The values that may hold secrets.
    pub fn values_mut(&mut self) -> Option<&mut ParameterValues> {
        match self {
            Self::Command { env: values, .. }
            | Self::Script { env: values, .. }
            | Self::Task { parameters: values, .. }
            | Self::Plan { parameters: values, .. } => Some(values),
            _ => None,
        }
    }

    /// As it would be typed. Anybody may read it, so the secrets must have been taken out.
    pub fn title(&self) -> String {
        let quoted = |word: &str| {
            if word.contains(char::is_whitespace) || word.is_empty() { format!("'{word}'") } else { word.into() }
        };
        let pairs = |values: &ParameterValues| -> String {
            values
                .iter()
                .map(|(name, value)| format!(" {name}={}", quoted(&text::fit(&value_text(value), LONGEST_TITLE_VALUE))))
                .collect()
        };
        match self {
            Self::Command { command, .. } => format!("command run {command}"),
            Self::Puppet(run) => format!("puppet run{}", run.as_flags()),
            Self::Apply { repo, run, compiled } => {
                format!("apply --control-repo {}{}{}", repo.display(), compiled.as_flags(), run.as_flags())
            }
            Self::ApplyManifest { manifest: Manifest::File(path), run } => {
                format!("apply {}{}", path.display(), run.as_flags())
            }
            Self::ApplyManifest { manifest: Manifest::Code(code), run } => {
                format!("apply --execute {}{}", quoted(code), run.as_flags())
            }
            Self::Disable { message } => format!("puppet disable {}", quoted(message)),
            Self::Enable => "puppet enable".into(),
            Self::Status => "puppet status".into(),
            Self::Script { path, arguments, .. } => {
                arguments.iter().fold(format!("script run {path}"), |title, word| format!("{title} {}", quoted(word)))
            }
            Self::Upload { source, destination } => format!("file upload {source} {destination}"),
            Self::Download { source, destination } => format!("file download {source} {}", destination.display()),
            Self::Task { name, parameters, noop } => {
                format!("task run {name}{}{}", pairs(parameters), if *noop { " --noop" } else { "" })
            }
            Self::Plan { name, parameters, .. } => format!("plan run {name}{}", pairs(parameters)),
        }
    }
}
