//! Builds a request's steps, whether from a new job or from the journal of an earlier run.

use std::sync::Arc;

use serde_json::Value;

use super::evaluated::CheckedPlan;
use super::recorded::{RecordedRequest, SecretSource};
use super::request::{Request, UnknownNodes};
use super::targets::{self, Selection};
use super::{resume, steps};
use crate::bolt::modules::Modules;
use crate::jobs::JobRequest;
use crate::jobs::builder::{LocalPaths, PlannedStep, StepBuilder, StepTargets, Work};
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
    /// In place of `steps`.
    pub(super) evaluated: Option<Arc<CheckedPlan>>,
    pub(super) expectation: Option<Arc<crate::impact::Expectation>>,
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
        let expectation = builder.expectation.clone();
        let (work, request, builder) = blocking(move || {
            let work = job.build(&builder)?;
            Ok((work, RecordedRequest::of(&job, &builder.parameters(&job)?, &builder.paths)?, builder))
        })
        .await?;
        let (steps, evaluated) = match work {
            Work::Plan { plan, values, why } => {
                (Vec::new(), Some(Arc::new(CheckedPlan::check(*plan, values, &why, builder).await?)))
            }
            Work::Steps(steps) => match (&selection, steps.iter().any(|step| step.targets == StepTargets::Selection)) {
                (None, true) => return Err(Selection::none_given()),
                (Some(_), false) => {
                    return Err(Problem::usage("no step of the plan runs on the selected targets")
                        .next("Give its steps `targets: $targets`."));
                }
                _ => (steps, None),
            },
        };
        let nodes = NodeSource::Selection(selection);
        Ok(Prepared { title: request.title(), steps, evaluated, expectation, request: Some(request), nodes })
    }

    async fn prepare_again(
        &self,
        record: &RunRecord,
        nodes: NodeSource,
        secrets: SecretSource<'_>,
    ) -> Result<Prepared> {
        let recorded = RecordedRequest::read(&record.header)?;
        let builder = self.step_builder(&recorded.job, recorded.paths.clone()).await?;
        let expectation = builder.expectation.clone();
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
        let listed = move |job: JobRequest| match job.build(&builder)? {
            Work::Steps(steps) => Ok::<_, Problem>(steps),
            Work::Plan { .. } => Ok(Vec::new()),
        };
        let (steps, real_steps) = blocking(move || Ok((listed(job)?, real.map(listed).transpose()?))).await?;
        // A real run, too, must do only what the noop showed.
        if !steps::are_as_recorded(&steps, &record.header.steps) {
            return Err(Problem::refused(
                "the run's files have changed, so the rest of its nodes would get something else",
            )
            .next("Put the files back, or start a new run on the nodes that are left."));
        }
        Ok(Prepared {
            title: request.title(),
            steps: real_steps.unwrap_or(steps),
            evaluated: None,
            expectation,
            request: Some(request),
            nodes,
        })
    }

    pub(super) async fn step_builder(&self, job: &JobRequest, mut paths: LocalPaths) -> Result<StepBuilder> {
        let settings = self.settings().clone();
        if is_plain(job) {
            let reports = Err("a command sends no report".into());
            let evaluation = Err(Problem::usage("a command evaluates nothing"));
            return Ok(StepBuilder {
                paths,
                settings,
                reports,
                evaluation,
                install_hook: Value::Null,
                expectation: None,
            });
        }
        paths.modules.secret_names = settings.secrets.names().or_usage("the secret patterns")?;
        let hooks = targets::project(self)?.setting::<Value>("plugin-hooks")?.unwrap_or_default();
        let install_hook = hooks["puppet_library"].clone();
        let expectation = self.expectation_of(job, &paths.working_dir).await?;
        Ok(StepBuilder {
            paths,
            settings,
            expectation,
            reports: self.report_source().await,
            evaluation: self.evaluation(),
            install_hook,
        })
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
    let hiera_config = project.path(&project.setting::<String>("hiera-config")?.unwrap_or_else(|| "hiera.yaml".into()));
    let hiera_config = if project.dir().is_some() { hiera_config } else { working_dir.join(hiera_config) };
    Ok(LocalPaths { modules, working_dir, downloads, hiera_config })
}

/// For work that reads files.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.or_failed("cannot prepare the job")?
}
