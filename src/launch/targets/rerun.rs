//! Choosing targets by how the last run ended on them.
//!
//! `.rerun.json` is written when a run starts, and names that run. Its journal then says how it went, even if pupdeck
//! was killed or the run has been resumed since.

use std::collections::BTreeMap;

use jiff::Timestamp;

use crate::bolt::inventory::TargetName;
use crate::bolt::project::BoltProject;
use crate::bolt::rerun::{RerunEntry, RerunFile, SourceRun};
use crate::jobs::shell::ShellStep;
use crate::problem::{Problem, Result, ResultExt, UserOption};
use crate::run::journal::{RunId, RunRecord};
use crate::run::leftover::Standing;
use crate::session::Session;
use crate::text;

/// Which of the last run's targets to take.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::VariantArray, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Rerun {
    All,
    Failure,
    Success,
    Skipped,
    Unknown,
}

/// Whether to take the hosts that the last run's plan named by itself.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OwnHosts {
    Take,
    /// For another such plan: its load balancer must not become one of the nodes that it deploys to.
    LeaveOut,
}

#[derive(Clone, Debug)]
pub struct RerunSource {
    pub run: Option<RunId>,
    /// Which run it was, for the summary.
    pub description: String,
    /// The nodes that did not succeed and are not taken, if any.
    pub left_out: Option<String>,
}

impl Rerun {
    fn takes(self, standing: Standing) -> bool {
        match self {
            Self::All => true,
            Self::Failure => standing == Standing::Failed,
            Self::Success => standing == Standing::Succeeded,
            Self::Skipped => standing == Standing::NeverStarted,
            Self::Unknown => standing == Standing::Unknown,
        }
    }
}

pub fn pick(
    session: &Session,
    project: &BoltProject,
    which: Rerun,
    own_hosts: OwnHosts,
    warnings: &mut Vec<String>,
) -> Result<(Vec<TargetName>, RerunSource)> {
    let file = RerunFile::of(project, &session.paths().state_dir)?;
    let mut entries = file.read()?.ok_or_else(|| {
        Problem::usage(format!("there is no run to repeat: {} does not exist", file.path.display()))
            .next(format!("Choose targets with {} or a selector.", UserOption::Targets))
    })?;
    check_context(session, &entries)?;
    let named = entries.first().and_then(|entry| entry.run);
    let record =
        named.and_then(|run| session.journal().read(run.id).ok().filter(|record| SourceRun::of(record) == run));
    let description = match (&record, named) {
        (Some(record), _) if record.is_live() => {
            return Err(
                Problem::refused(format!("the last run, {}, is still going", record.id)).next("Wait for it to end.")
            );
        }
        (Some(record), _) => describe(record),
        (None, Some(run)) => {
            format!("run {}, {}, which is not in your journal", run.id, text::age(run.started, Timestamp::now()))
        }
        (None, None) => format!("the run that Bolt, or an older pupdeck, recorded in {}", file.path.display()),
    };
    if let Some(record) = &record {
        entries = RerunEntry::all_of(record);
        warnings.extend(later_run_not_kept(session, record, &file));
    }

    let mut names = Vec::new();
    let mut left_out = BTreeMap::<_, usize>::new();
    for entry in entries {
        if !which.takes(entry.standing()) {
            if let Some(why) = why_left_out(entry.standing()) {
                *left_out.entry(why).or_default() += 1;
            }
        } else if entry.own_host && own_hosts == OwnHosts::LeaveOut {
            *left_out.entry("that its plan named by itself").or_default() += 1;
        } else {
            names.push(entry.into_name());
        }
    }
    let counts: Vec<String> =
        left_out.into_iter().map(|(why, count)| format!("{} {why}", text::count_of(count, "node"))).collect();
    let left_out = (!counts.is_empty()).then(|| counts.join(", "));
    Ok((names, RerunSource { run: record.map(|record| record.id), description, left_out }))
}

/// `run 41 (halted, 3m ago): command run uptime`
pub fn describe(record: &RunRecord) -> String {
    let age = text::age(record.header.started, Timestamp::now());
    format!("run {} ({}, {age}): {}", record.id, record.state(), text::fit(&record.header.title, 60))
}

/// Completes `3 nodes …`. Nobody is surprised that the successes are left out.
pub fn why_left_out(standing: Standing) -> Option<&'static str> {
    match standing {
        Standing::Succeeded => None,
        Standing::Failed => Some("that failed"),
        Standing::Unknown => Some("with an unknown outcome"),
        Standing::BetweenSteps => Some("stopped between steps"),
        Standing::NeverStarted => Some("skipped, never started"),
    }
}

fn check_context(session: &Session, entries: &[RerunEntry]) -> Result<()> {
    let own = session.context().name.as_ref();
    let Some(first) = entries.first() else { return Ok(()) };
    match &first.context {
        Some(other) if Some(other) != own => Err(Problem::usage(format!("the last run was in the context {other}"))
            .next(format!("Add {} {other}.", UserOption::Context))),
        _ => Ok(()),
    }
}

fn later_run_not_kept(session: &Session, source: &RunRecord, file: &RerunFile) -> Option<String> {
    let journal = session.journal();
    let is_later =
        |run: &RunRecord| run.header.started > source.updated && journal.is_own(run.id) && is_kept(session, run);
    let later = journal.after(source.id).into_iter().find(is_later)?;
    Some(format!("your latest run is {}, but {} names run {}", later.id, file.path.display(), source.id))
}

fn is_kept(session: &Session, record: &RunRecord) -> bool {
    let is_shell = record.header.steps.iter().any(|step| step.action == ShellStep::ACTION);
    !is_shell && record.header.context == session.context().name
}

/// Called when a run starts and when it ends. A run that has started in between stays the last one.
pub fn remember(session: &Session, record: &RunRecord, moment: Moment) -> Result<()> {
    if !is_kept(session, record) {
        return Ok(());
    }
    let project = super::project(session)?;
    if project.setting("save-rerun")? == Some(false) {
        return Ok(());
    }
    let state_dir = &session.paths().state_dir;
    std::fs::create_dir_all(state_dir).or_failed(format!("cannot make {}", state_dir.display()))?;
    let file = RerunFile::of(&project, state_dir)?;
    if moment == Moment::End {
        let named = file.read().ok().flatten().and_then(|entries| entries.first()?.run);
        if named.is_some_and(|run| run.started > record.header.started) {
            return Ok(());
        }
    }
    file.write(&RerunEntry::all_of(record))
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Moment {
    Start,
    End,
}
