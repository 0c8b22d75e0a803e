//! From a wish to a run: what would happen, what it takes to confirm it, and starting it.

mod resume;
pub mod steps;
pub mod targets;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

pub use self::resume::ResumeInputs;
use self::targets::Selection;
use crate::jobs::command::CommandStep;
use crate::jobs::shell::{InteractiveShell, ShellStep};
use crate::problem::{Problem, Result};
use crate::run::journal::{RunId, RunRecord};
use crate::run::{Engine, Job, Rollout, Run, Step};
use crate::session::Session;
use crate::text;
use crate::transport::{HostKeyCheck, Login, Preview, Prompter, Target};

/// What to do, before it is known where.
#[derive(Clone)]
pub struct Work {
    /// As typed on the command line: `task run service action=stop`. It goes to syslog, so it holds no secrets.
    pub title: String,
    pub steps: Vec<Arc<dyn Step>>,
    /// What the confirmation should add.
    pub notes: Vec<String>,
}

impl Work {
    pub fn command(step: CommandStep) -> Self {
        Self { title: format!("command run {}", step.command), steps: vec![Arc::new(step)], notes: Vec::new() }
    }
}

/// A run that has only to be confirmed. Its targets are frozen; its rollout and reason may still change.
#[derive(Clone)]
pub struct Proposal {
    pub job: Job,
    pub resumes: Option<RunId>,
    pub warnings: Vec<String>,
    /// It is confirmed by typing the number of nodes.
    pub needs_count: bool,
    pub needs_reason: bool,
}

impl Proposal {
    pub fn folded_targets(&self) -> String {
        text::fold_names(self.job.targets.iter().map(|target| target.name.as_str())).join(", ")
    }

    pub fn check_reason(&self) -> Result<()> {
        if self.needs_reason && self.job.reason.as_ref().is_none_or(|reason| reason.trim().is_empty()) {
            return Err(Problem::refused("a run on these nodes needs a reason").next("Give one with --reason."));
        }
        Ok(())
    }
}

/// How some of the targets would be logged in to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LoginLine {
    pub text: String,
    pub is_risky: bool,
}

impl Session {
    pub async fn propose(&self, work: Work, selection: &Selection, login: &Login) -> Result<Proposal> {
        let resolved = targets::resolve(self, selection, login).await?;
        let job = Job {
            title: work.title,
            steps: work.steps,
            targets: resolved.targets,
            rollout: Rollout::all_at_once(resolved.concurrency.unwrap_or(self.settings().run.concurrency)),
            reason: None,
            query: resolved.query,
        };
        self.proposal(job, None, [resolved.notes, work.notes].concat())
    }

    /// An interactive shell on one node.
    pub async fn propose_shell(&self, node: &Selection) -> Result<(Proposal, InteractiveShell)> {
        let permit = self.policy().permit()?;
        let work = Work { title: "interactive ssh".into(), steps: Vec::new(), notes: Vec::new() };
        let mut proposal = self.propose(work, node, &Login::default()).await?;
        let [target] = &proposal.job.targets[..] else { return Err(Problem::usage("a shell opens on one node only")) };
        let (step, shell) = ShellStep::new(&permit, &*self.transport().await?, target).await?;
        proposal.job.steps = vec![Arc::new(step)];
        Ok((proposal, shell))
    }

    fn proposal(&self, job: Job, resumes: Option<RunId>, mut warnings: Vec<String>) -> Result<Proposal> {
        let settings = &self.settings().run;
        let context = self.context();
        let names = || job.targets.iter().flat_map(|target| [target.name.as_str(), target.host.as_str()]);
        let needs_reason = settings.require_reason || self.policy().needs_reason(context.name.as_deref(), names());
        let needs_count = context.protected || job.targets.len() > settings.type_count_above;
        let is_unchecked = |target: &Target| {
            let own = target.login.host_key_check.as_ref().map(|check| check.value);
            own.or(self.settings().ssh.host_key_check) == Some(HostKeyCheck::Off)
        };
        if let (true, Ok(permit)) = (job.targets.iter().any(is_unchecked), self.policy().permit()) {
            permit.allow_unchecked_host_keys()?;
        }
        warnings.extend(self.overlaps(&job.targets));
        Ok(Proposal { job, resumes, warnings, needs_count, needs_reason })
    }

    fn overlaps(&self, targets: &[Target]) -> Vec<String> {
        let names: HashSet<&str> = targets.iter().map(|target| target.name.as_str()).collect();
        self.journal().live().iter().filter_map(|other| other.overlap(&names)).collect()
    }

    /// One line for each different way of logging in, the commonest first, then any warnings. It asks OpenSSH, so it
    /// can be slow.
    pub async fn describe_logins(&self, job: &Job) -> Result<Vec<LoginLine>> {
        let permit = self.policy().permit()?;
        let previews = self.transport().await?.preview(&permit, &job.targets).await;
        let step_user = job.steps.iter().find_map(|step| step.spec().run_as);
        let warnings: BTreeSet<_> = previews.iter().flatten().flat_map(|preview| preview.warnings.clone()).collect();
        let mut counts = BTreeMap::<_, usize>::new();
        for (target, preview) in job.targets.iter().zip(previews) {
            let line = match preview {
                Ok(preview) => describe_login(&preview, &target.login, step_user.as_deref()),
                Err(failure) => (failure.to_string(), true),
            };
            *counts.entry(line).or_default() += 1;
        }
        let mut counts: Vec<_> = counts.into_iter().collect();
        counts.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
        let is_uniform = counts.len() == 1;
        let line = |((line, is_risky), count)| LoginLine {
            text: if is_uniform { line } else { format!("{}: {line}", text::count_of(count, "node")) },
            is_risky,
        };
        let warnings = warnings.into_iter().map(|text| LoginLine { text, is_risky: true });
        Ok(counts.into_iter().map(line).chain(warnings).collect())
    }

    /// The caller has had the proposal confirmed.
    pub async fn start(&self, proposal: Proposal, prompter: Arc<dyn Prompter>) -> Result<Run> {
        let engine = self.engine().await?;
        proposal.check_reason()?;
        let run = match proposal.resumes {
            Some(id) => engine.resume(id, proposal.job, prompter)?,
            None => engine.start(proposal.job, prompter)?,
        };
        self.active_runs().add(run.clone());
        Ok(run)
    }

    /// The commands that this user has run, latest first.
    pub fn earlier_commands(&self) -> Vec<String> {
        let journal = self.journal();
        let runs = journal.history().unwrap_or_default().runs.into_iter().filter(|run| journal.is_own(run.id));
        let steps = runs.flat_map(|run| run.header.steps.clone()).filter(|step| step.action == CommandStep::ACTION);
        steps.map(|step| step.object).collect::<indexmap::IndexSet<_>>().into_iter().collect()
    }

    /// Keeps a finished run's outcomes for `--rerun`.
    pub fn remember(&self, record: &RunRecord) -> Result<()> {
        let is_shell = record.header.steps.iter().any(|step| step.action == ShellStep::ACTION);
        if is_shell || record.header.context != self.context().name {
            return Ok(());
        }
        let outcome = |node: usize| Some((&record.header.targets[node], record.nodes[node].outcome()?));
        targets::save_rerun(self, (0..record.nodes.len()).filter_map(outcome))
    }

    async fn engine(&self) -> Result<Engine> {
        Ok(Engine {
            permit: self.policy().permit()?,
            journal: self.journal(),
            transport: self.transport().await?,
            settings: self.settings().run.clone(),
            user: self.policy().user().into(),
            context: self.context().name.clone(),
            uses_syslog: !self.is_demo(),
        })
    }
}

fn describe_login(preview: &Preview, login: &Login, step_user: Option<&str>) -> (String, bool) {
    let mut line = preview.user.clone();
    if !preview.via.is_empty() {
        line += &format!(" via {}", preview.via.join(", "));
    }
    match (&login.run_as, step_user) {
        (Some(user), _) => line += &format!(", as {} ({})", user.value, user.source),
        (None, Some(user)) => line += &format!(", as {user}"),
        (None, None) => {}
    }
    let check = &preview.host_key_check;
    line += &match check.value {
        HostKeyCheck::On => "; host keys checked".to_owned(),
        HostKeyCheck::AcceptNew => format!("; new host keys accepted ({})", check.source),
        HostKeyCheck::Off => format!("; host keys NOT checked ({})", check.source),
    };
    (line, check.value == HostKeyCheck::Off)
}
