//! `pupdeck runs`.

use std::num::NonZeroUsize;

use serde_json::Value;

use super::launch::{self, ProgressReporter};
use super::run_options::RunFlags;
use super::{Exit, Format, Invocation, interruptible, output};
use crate::launch::Request;
use crate::model::Table;
use crate::pql::Selectors;
use crate::problem::{Problem, Result};
use crate::run::audit::{self, AuditFilter};
use crate::run::groups::{self, Grouper};
use crate::run::journal::{RunId, RunRecord, RunState};
use crate::text;

#[derive(clap::Args)]
pub struct RunsArgs {
    #[command(subcommand)]
    verb: Verb,
}

#[derive(clap::Subcommand)]
enum Verb {
    /// List who ran what where, newest first
    List(List),
    /// Print a run's results, as the run itself did
    Show {
        id: RunId,
        /// Print a live run's output as it comes, and wait for its end
        #[arg(long)]
        follow: bool,
        /// Print how each group of equal output differs from the largest
        #[arg(long, conflicts_with_all = ["follow", "group"])]
        diff: bool,
        /// Print the names in one group of equal output, for --targets -; 1 is the largest
        #[arg(long, value_name = "N", conflicts_with = "follow")]
        group: Option<NonZeroUsize>,
    },
    /// Run what one of your runs left undone
    Resume {
        id: RunId,
        /// Give again a variable or secret whose value was not recorded. NAME alone takes it from your environment
        #[arg(long, value_name = "NAME[=VALUE]", value_parser = super::run_options::parse_env_var)]
        env_var: Vec<(String, String)>,
        #[command(flatten)]
        run_flags: Box<RunFlags>,
    },
    /// Delete your own old runs
    Prune {
        /// Runs that ended before this day (2026-03-01) or are older than this (90d)
        #[arg(long, value_name = "WHEN")]
        before: String,
        /// Delete them; without this they are only listed
        #[arg(short, long)]
        yes: bool,
    },
}

#[derive(clap::Args)]
struct List {
    /// From this day (2026-03-01), time (2026-03-01T14:00) or age (12h, 30d)
    #[arg(long, value_name = "WHEN")]
    since: Option<String>,
    /// Up to this time, or to the end of this day
    #[arg(long, value_name = "WHEN")]
    until: Option<String>,
    /// Runs that had this target; * and ? match
    #[arg(long, value_name = "NAME")]
    node: Option<String>,
    /// Runs by this user
    #[arg(long, value_name = "USER")]
    user: Option<String>,
    /// One row for each node of each run
    #[arg(long)]
    by_node: bool,
}

pub async fn run(args: RunsArgs, call: &Invocation) -> Result<Exit> {
    if call.selectors != Selectors::default() {
        return Err(Problem::usage("selectors do not apply to past runs").next("`runs list` takes --node and --user."));
    }
    match args.verb {
        Verb::List(list) => interruptible(async { print_list(&list, call) }).await,
        Verb::Show { id, group: Some(group), .. } => interruptible(async { print_group(id, group, call) }).await,
        Verb::Show { id, diff: true, .. } => interruptible(async { print_diffs(id, call) }).await,
        Verb::Show { id, follow, .. } => interruptible(show(id, follow, call)).await,
        Verb::Resume { id, env_var, run_flags } => {
            launch::carry_out(call, &run_flags, Request::Resume(id), &env_var).await
        }
        Verb::Prune { before, yes } => prune(&before, yes, call),
    }
}

/// A run that cannot be read fails the listing, after the rest is printed: an audit must not look whole when it is not.
fn print_list(list: &List, call: &Invocation) -> Result<Exit> {
    let filter =
        AuditFilter::parse(list.since.as_deref(), list.until.as_deref(), list.node.as_deref(), list.user.as_deref())?;
    let history = call.session.journal().history()?;
    let runs = history.runs.iter().filter(|record| filter.keeps(record));
    match (list.by_node, call.format) {
        (true, format) => output::print_table(&audit::nodes_table(runs.flat_map(|run| filter.nodes(run))), format)?,
        (false, Format::Table) => output::print_table(&overview(runs), Format::Table)?,
        (false, format) => output::print_table(&audit::runs_table(runs), format)?,
    }
    for problem in &history.unreadable {
        output::note(format_args!("pupdeck: {problem}"));
    }
    Ok(if history.unreadable.is_empty() { Exit::Success } else { Exit::Failed })
}

/// Narrow enough for a terminal.
fn overview<'a>(runs: impl Iterator<Item = &'a RunRecord>) -> Table {
    let row = |record: &RunRecord| {
        let started =
            record.header.started.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%F %R").to_string();
        let job = text::fit(&record.header.title, 50);
        let reason = text::fit(&record.reason().unwrap_or_default(), 30);
        let user = record.header.user.clone();
        [record.id.to_string(), started, user, record.state().to_string(), record.tally(), job, reason]
            .map(Value::from)
            .into()
    };
    Table::new(&["id", "started", "user", "state", "nodes", "job", "reason"], runs.map(row))
}

async fn show(id: RunId, follows: bool, call: &Invocation) -> Result<Exit> {
    let journal = call.session.journal();
    let mut follower = journal.follow(id)?;
    let header = &follower.record().header;
    let reason = follower.record().reason().map(|reason| format!(" ({reason})")).unwrap_or_default();
    let heading = format!("run {id} by {} at {:.0}{reason}: {}", header.user, header.started, header.title);
    output::note(text::safe_line(&heading));
    if follows {
        ProgressReporter::new(journal.clone(), follower.record(), true, call.format).follow(&mut follower).await?;
    }
    launch::print_results(&call.session, follower.record(), call.format, groups::Detail::WithOutput)?;
    Ok(if matches!(follower.record().state(), RunState::Ok | RunState::Running) { Exit::Success } else { Exit::Failed })
}

fn print_group(id: RunId, number: NonZeroUsize, call: &Invocation) -> Result<Exit> {
    let journal = call.session.journal();
    let record = journal.read(id)?;
    let groups = Grouper::default().groups(&journal, &record);
    let nodes = groups.get(number.get() - 1).ok_or_else(|| {
        Problem::usage(format!("run {id} has {}", text::count_of(groups.len(), "group")))
            .next(format!("`pupdeck runs show {id} --diff` numbers them."))
    })?;
    let table = Table::new(&["certname"], nodes.iter().map(|&node| vec![record.name(node).into()]));
    let format = if call.format == Format::Table { Format::Names } else { call.format };
    output::print_table(&table, format).map(|()| Exit::Success)
}

fn print_diffs(id: RunId, call: &Invocation) -> Result<Exit> {
    if call.format != Format::Table {
        return Err(Problem::usage("--diff prints only text").next("Leave --format out."));
    }
    let journal = call.session.journal();
    let record = journal.read(id)?;
    output::print(|out| groups::write_diffs(&journal, &record, out)).map(|()| Exit::Success)
}

fn prune(before: &str, is_confirmed: bool, call: &Invocation) -> Result<Exit> {
    let permit = call.session.policy().permit()?;
    let before = audit::parse_time(before, false)?;
    let journal = call.session.journal();
    let is_root = nix::unistd::getuid().is_root();
    let mut runs = journal.history()?.runs;
    runs.retain(|record| !record.is_live() && record.updated < before && (is_root || journal.is_own(record.id)));
    let table = if call.format == Format::Table { overview(runs.iter()) } else { audit::runs_table(&runs) };
    output::print_table(&table, call.format)?;
    let count = text::count_of(runs.len(), "run");
    if !is_confirmed && !runs.is_empty() {
        return Err(Problem::refused(format!("{count} would be deleted")).next("Add --yes to delete them."));
    }
    for record in &runs {
        journal.remove(&permit, record.id)?;
    }
    output::note(format_args!("{count} deleted"));
    Ok(Exit::Success)
}
