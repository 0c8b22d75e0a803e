//! The session's control repository and Terraform state. Both are read afresh on each call, since people edit them.

use std::path::PathBuf;
use std::sync::Arc;

use super::Session;
use crate::classify::{Branches, Classifier, ControlRepo, ExternalClassifier};
use crate::config::classify::EncSettings;
use crate::demo::infrastructure;
use crate::problem::{Problem, Result, ResultExt, UserOption};
use crate::terraform::{self, Provisioned};

impl Session {
    /// From the command line, or else the settings.
    pub fn control_repo(&self) -> Option<PathBuf> {
        let settings = self.settings();
        self.options().control_repo.clone().or_else(|| Some(settings.path(settings.classify.control_repo.as_ref()?)))
    }

    pub async fn classifier(&self) -> Result<Arc<Classifier>> {
        let session = self.clone();
        tokio::task::spawn_blocking(move || session.open_classifier().map(Arc::new))
            .await
            .or_failed("control repository")?
    }

    pub fn control_repo_or_demos(&self) -> Result<PathBuf> {
        match self.control_repo() {
            Some(folder) => Ok(folder),
            None if self.is_demo() => infrastructure::control_repo(&self.paths().state_dir),
            None => Err(Problem::usage("no control repository is set").next(format!(
                "Give {} DIR, or set control_repo under [classify] in the settings.",
                UserOption::ControlRepo
            ))),
        }
    }

    /// `None` where secrets are shown.
    pub(super) fn names_to_hide_in_files(&self) -> Result<Option<regex::RegexSet>> {
        let reads_real_files = self.control_repo().is_some() || self.settings().classify.external.is_some();
        let shows_secrets = if reads_real_files { self.shows_real_secrets()? } else { self.shows_secrets() };
        (!shows_secrets).then(|| self.secret_names()).transpose()
    }

    fn open_classifier(&self) -> Result<Classifier> {
        let settings = self.settings();
        let folder = self.control_repo_or_demos()?;
        let secrets = self.names_to_hide_in_files()?;
        Ok(Classifier {
            repo: Arc::new(ControlRepo::open(&folder, &settings.classify)?),
            branches: settings.classify.environment_branches.then(|| Branches::of(&folder)).transpose()?,
            settings: settings.classify.clone(),
            role_fact: settings.fleet.role_fact.clone(),
            secrets,
            external: settings.classify.external.as_ref().map(|external| self.external(external)).transpose()?,
        })
    }

    pub(super) fn external(&self, external: &EncSettings) -> Result<ExternalClassifier> {
        let command = match external {
            EncSettings::Folder(folder) => return Ok(ExternalClassifier::Folder(self.settings().path(folder))),
            EncSettings::Command(command) => command,
        };
        let (program, arguments) = command.split_first().ok_or_else(|| {
            Problem::usage("classify.external.command is empty").next("List the program and its arguments.")
        })?;
        // A bare name is looked for on PATH.
        let program = if program.contains('/') { self.settings().path(program) } else { program.into() };
        Ok(ExternalClassifier::Program { program, arguments: arguments.into(), permit: self.machine_policy().permit() })
    }

    pub fn has_terraform_state(&self) -> bool {
        self.is_demo() || !self.settings().terraform.states.is_empty()
    }

    /// From `states`, or else from those of the settings.
    pub async fn machines(&self, mut states: Vec<PathBuf>, workspace: Option<String>) -> Result<Provisioned> {
        let session = self.clone();
        let read = move || {
            let settings = session.settings();
            if states.is_empty() {
                states.extend(settings.terraform.states.iter().map(|path| settings.path(path)));
            }
            match states.as_slice() {
                [] if session.is_demo() => {
                    Ok(Provisioned { machines: infrastructure::machines(session.options().demo_size()), ..Provisioned::default() })
                }
                [] => Err(Problem::usage("no Terraform state is named").next(
                    "Give `terraform check` a file, a folder or - for standard input, or list states under [terraform].",
                )),
                states => terraform::read_states(states, workspace.as_deref(), &settings.terraform),
            }
        };
        tokio::task::spawn_blocking(read).await.or_failed("Terraform state")?
    }
}
