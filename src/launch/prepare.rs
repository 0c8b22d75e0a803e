//! Builds a request's steps, whether from a new job or from the journal of an earlier run.

use super::recorded::{RecordedRequest, SecretSource};
use super::request::{Request, UnknownNodes};
use super::targets::{self, Selection};
use super::{resume, steps};
use crate::bolt::modules::Modules;
use crate::jobs::JobRequest;
use crate::jobs::builder::{LocalPaths, PlannedStep, StepBuilder, StepTargets};
use crate::jobs::puppet::ReportSource;
use crate::problem::{Problem, Result, ResultExt};
use crate::run::journal::{RunId, RunRecord};
use crate::session::Session;
use crate::source::Origin;

/// A request whose steps are built. It can be proposed any number of times, with different choices.
#[derive(Clone)]
pub struct Prepared {
    pub(super) title: String,
    pub(super) steps: Vec<PlannedStep>,
    /// An interactive shell has none.
    pub(super) request: Option<RecordedRequest>,
    pub(super) nodes: NodeSource,
}

#[derive(Clone)]
pub(super) enum NodeSource {
    Selection(Option<Selection>),
    Resume(RunId),
    Retry(RunId, UnknownNodes),
    SameAs(RunId),
}

impl Prepared {
    pub fn title(&self) -> &str {
        &self.title
    }

    pub fn selection(&self) -> Option<&Selection> {
        if let NodeSource::Selection(selection) = &self.nodes { selection.as_ref() } else { None }
    }
}

impl Session {
    /// `secrets` is used only to take up an earlier run.
    pub async fn prepare(&self, request: Request, secrets: SecretSource<'_>) -> Result<Prepared> {
        match request {
            Request::Job { job, selection } => self.prepare_job(job, selection).await,
            Request::Resume(id) => {
                let record = resume::own_run(self, id)?;
                // Before anybody is asked for a secret in vain.
                resume::check_resumable(&record, &record.header.steps)?;
                self.prepare_again(&record, NodeSource::Resume(id), secrets).await
            }
            Request::Retry(id, unknown) => {
                self.prepare_again(&resume::own_run(self, id)?, NodeSource::Retry(id, unknown), secrets).await
            }
            Request::ForReal(id) => {
                self.prepare_again(&resume::own_run(self, id)?, NodeSource::SameAs(id), secrets).await
            }
        }
    }

    async fn prepare_job(&self, job: JobRequest, selection: Option<Selection>) -> Result<Prepared> {
        let paths = if is_plain(&job) { LocalPaths::default() } else { local_paths(self)? };
        let builder = self.step_builder(&job, paths).await?;
        let (steps, request) = blocking(move || {
            let steps = job.build(&builder)?;
            Ok((steps, RecordedRequest::of(&job, &builder.parameters(&job)?, &builder.paths)?))
        })
        .await?;
        match (&selection, steps.iter().any(|step| step.targets == StepTargets::Selection)) {
            (None, true) => Err(Selection::none_given()),
            (Some(_), false) => Err(Problem::usage("no step of the plan runs on the selected targets")
                .next("Give its steps `targets: $targets`.")),
            _ => Ok(Prepared {
                title: request.title(),
                steps,
                request: Some(request),
                nodes: NodeSource::Selection(selection),
            }),
        }
    }

    async fn prepare_again(
        &self,
        record: &RunRecord,
        nodes: NodeSource,
        secrets: SecretSource<'_>,
    ) -> Result<Prepared> {
        let recorded = RecordedRequest::read(&record.header)?;
        let builder = self.step_builder(&recorded.job, recorded.paths.clone()).await?;
        let parameters = builder.parameters(&recorded.job)?;
        let job = recorded.restore(&parameters, secrets).await?;
        // Made afresh, since version 1 recorded passwords in URLs.
        let real = match nodes {
            NodeSource::SameAs(id) => {
                Some(job.for_real().ok_or_else(|| Problem::usage(format!("run {id} was no noop")))?)
            }
            _ => None,
        };
        let request = RecordedRequest::of(real.as_ref().unwrap_or(&job), &parameters, &builder.paths)?;
        let (steps, real_steps) =
            blocking(move || Ok((job.build(&builder)?, real.map(|job| job.build(&builder)).transpose()?))).await?;
        // A real run, too, must do only what the noop showed.
        if !steps::are_as_recorded(&steps, &record.header.steps) {
            return Err(Problem::refused(
                "the run's files have changed, so the rest of its nodes would get something else",
            )
            .next("Put the files back, or start a new run on the nodes that are left."));
        }
        Ok(Prepared { title: request.title(), steps: real_steps.unwrap_or(steps), request: Some(request), nodes })
    }

    async fn step_builder(&self, job: &JobRequest, mut paths: LocalPaths) -> Result<StepBuilder> {
        let settings = self.settings().clone();
        if is_plain(job) {
            return Ok(StepBuilder { paths, settings, reports: Err("a command sends no report".into()) });
        }
        paths.modules.secret_names = settings.secrets.names().or_usage("the secret patterns")?;
        Ok(StepBuilder { paths, settings, reports: self.report_source().await })
    }

    async fn report_source(&self) -> ReportSource {
        match self.source().await {
            Ok(source) if matches!(source.origin(), Origin::Snapshot { .. }) => {
                Err("a snapshot receives no reports".into())
            }
            Ok(source) => Ok(source),
            Err(problem) => Err(problem.cause.lines().next().unwrap_or_default().into()),
        }
    }
}

/// Whether [`Request::ForReal`] applies to a run.
pub fn was_noop(record: &RunRecord) -> bool {
    RecordedRequest::read(&record.header).is_ok_and(|recorded| recorded.job.for_real().is_some())
}

/// A command needs no modules and no PuppetDB, and should not wait for them or fail with them.
fn is_plain(job: &JobRequest) -> bool {
    matches!(job, JobRequest::Command { .. })
}

/// Where tasks, plans and their files are looked for.
pub fn local_paths(session: &Session) -> Result<LocalPaths> {
    session.policy().allow_local_paths()?;
    let project = targets::project(session)?;
    let working_dir = std::env::current_dir().or_usage("cannot find the working folder")?;
    let downloads = project.dir().filter(|dir| dir.is_dir()).unwrap_or(&working_dir).join("downloads");
    let mut modules = Modules::of(&project, session.options().modulepath.as_deref())?;
    modules.secret_names = session.settings().secrets.names().or_usage("the secret patterns")?;
    Ok(LocalPaths { modules, working_dir, downloads })
}

/// For work that reads files.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.or_failed("cannot prepare the job")?
}
