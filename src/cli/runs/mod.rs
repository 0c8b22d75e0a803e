//! `pupdeck runs`. Start at [`run`]; `list.rs` and `verify.rs` have the two longest verbs.

mod list;
mod verify;

use std::num::NonZeroUsize;

use serde_json::json;

use super::launch::{self, ProgressReporter};
use super::run_options::RunFlags;
use super::{Exit, Format, Invocation, interruptible, output};
use crate::launch::{Request, UnknownNodes};
use crate::model::Table;
use crate::pql::Selectors;
use crate::problem::{Problem, Result};
use crate::run::changes::{self, ChangeGroup, ChangeGrouper};
use crate::run::groups::{self, Grouper, Likeness};
use crate::run::journal::output::PLAN_LOG;
use crate::run::journal::{RunId, RunState};
use crate::run::{audit, syslog};
use crate::text;

#[derive(clap::Args)]
pub struct RunsArgs {
    #[command(subcommand)]
    verb: Verb,
}

#[derive(clap::Subcommand)]
enum Verb {
    /// List who ran what where, newest first
    List(list::ListArgs),
    /// Print a run's results, as the run itself did
    Show {
        id: RunId,
        /// Print a live run's output as it comes, and wait for its end
        #[arg(long)]
        follow: bool,
        /// Print how each group of equal output differs from the largest
        #[arg(long, conflicts_with = "follow", group = "grouped")]
        diff: bool,
        /// Print the names in one group of equal output, for --targets -; 1 is the largest
        #[arg(long, value_name = "N", conflicts_with = "follow", group = "grouped")]
        group: Option<NonZeroUsize>,
        /// With --diff or --group, ignore times and each node's own name
        #[arg(long, requires = "grouped")]
        loose: bool,
        /// Print what a Puppet run changed or would change, grouped across its nodes
        #[arg(long, conflicts_with_all = ["follow", "grouped"])]
        changes: bool,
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
    /// Run one of your runs again where it failed; after a failed canary, on the rest too
    Retry {
        id: RunId,
        /// Give again a variable or secret whose value was not recorded. NAME alone takes it from your environment
        #[arg(long, value_name = "NAME[=VALUE]", value_parser = super::run_options::parse_env_var)]
        env_var: Vec<(String, String)>,
        #[command(flatten)]
        run_flags: Box<RunFlags>,
    },
    /// Check that no run's record was changed, cut or removed
    Verify(verify::VerifyArgs),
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

pub async fn run(args: RunsArgs, call: &Invocation) -> Result<Exit> {
    if call.selectors != Selectors::default() {
        return Err(Problem::usage("selectors do not apply to past runs").next("`runs list` takes --node and --user."));
    }
    if call.session.options().snapshot.is_some() && call.session.bundle().is_none() {
        // A mistyped or damaged bundle must not pass for one.
        call.session.source().await?;
        output::note("note: this snapshot holds no runs, so these are from this machine's journal");
    }
    let likeness = |is_loose| if is_loose { Likeness::Loose } else { Likeness::Exact };
    match args.verb {
        Verb::List(args) => interruptible(async { list::run(&args, call) }).await,
        Verb::Verify(args) => interruptible(async { verify::run(&args, call) }).await,
        Verb::Show { id, group: Some(group), loose, .. } => {
            interruptible(async { print_group(id, group, likeness(loose), call) }).await
        }
        Verb::Show { id, diff: true, loose, .. } => {
            interruptible(async { print_diffs(id, likeness(loose), call) }).await
        }
        Verb::Show { id, changes: true, .. } => interruptible(async { print_changes(id, call) }).await,
        Verb::Retry { id, env_var, run_flags } => {
            launch::carry_out(call, &run_flags, Request::Retry(id, UnknownNodes::LeaveOut), &env_var).await
        }
        Verb::Show { id, follow, .. } => interruptible(show(id, follow, call)).await,
        Verb::Resume { id, env_var, run_flags } => {
            launch::carry_out(call, &run_flags, Request::Resume(id), &env_var).await
        }
        Verb::Prune { before, yes } => prune(&before, yes, call),
    }
}

async fn show(id: RunId, follows: bool, call: &Invocation) -> Result<Exit> {
    let journal = call.session.journal();
    let mut follower = journal.follow(id)?;
    let header = &follower.record().header;
    let reason = follower.record().reason().map(|reason| format!(" ({reason})")).unwrap_or_default();
    let heading = format!("run {id} by {} at {:.0}{reason}: {}", header.user, header.started, header.title);
    output::note(text::safe_line(&heading));
    if !follows && follower.record().is_evaluated() {
        // Another person's is private, as the results will say.
        let _ = groups::each_line(&journal, id, PLAN_LOG, |line| output::note(line.text));
    }
    if follows {
        ProgressReporter::new(journal.clone(), follower.record(), true, call.format).follow(&mut follower).await?;
    }
    launch::print_results(&call.session, follower.record(), call.format, groups::Detail::WithOutput)?;
    Ok(if matches!(follower.record().state(), RunState::Ok | RunState::Running) { Exit::Success } else { Exit::Failed })
}

fn print_group(id: RunId, number: NonZeroUsize, likeness: Likeness, call: &Invocation) -> Result<Exit> {
    let journal = call.session.journal();
    let record = journal.read(id)?;
    let groups = Grouper::by(likeness).groups(&journal, &record);
    let nodes = groups.get(number.get() - 1).ok_or_else(|| {
        Problem::usage(format!("run {id} has {}", text::count_of(groups.len(), "group")))
            .next(format!("`pupdeck runs show {id} --diff` numbers them."))
    })?;
    let table = Table::new(&["certname"], nodes.iter().map(|&node| vec![record.name(node).into()]));
    let format = if call.format == Format::Table { Format::Names } else { call.format };
    output::print_table(&table, format).map(|()| Exit::Success)
}

fn print_diffs(id: RunId, likeness: Likeness, call: &Invocation) -> Result<Exit> {
    if call.format != Format::Table {
        return Err(Problem::usage("--diff prints only text").next("Leave --format out."));
    }
    let journal = call.session.journal();
    let record = journal.read(id)?;
    output::print(|out| groups::write_diffs(&journal, &record, likeness, out)).map(|()| Exit::Success)
}

fn print_changes(id: RunId, call: &Invocation) -> Result<Exit> {
    let journal = call.session.journal();
    let record = journal.read(id)?;
    if !record.only_applies() {
        return Err(Problem::usage(format!("run {id} is no Puppet run")).next("Use --diff to compare its output."));
    }
    let groups = ChangeGrouper::default().groups(&journal, &record);
    let names = |group: &ChangeGroup| Vec::from_iter(group.nodes.iter().map(|&node| record.name(node)));
    if call.format != Format::Table {
        let row = |group: &ChangeGroup| {
            let changes = group.changes.as_ref().as_ref();
            vec![json!(names(group)), json!(group.ending.outcome), json!(changes.ok()), json!(changes.err())]
        };
        let table = Table::new(&["nodes", "outcome", "changes", "unknown"], groups.iter().map(row));
        return output::print_table(&table, call.format).map(|()| Exit::Success);
    }
    let mut lines = vec![changes::outline(&groups, &record)];
    for group in &groups {
        lines.push(format!("\n{} ({})", text::fold_names(names(group)).join(", "), group.nodes.len()));
        lines.extend(group.known_changes().is_empty().then(|| format!("  {}", group.headline(None, &record))));
        for change in group.known_changes() {
            lines.push(format!("  {}", change.brief()));
            lines.extend(change.diff.iter().map(|line| format!("    {line}")));
        }
    }
    output::print_text(&lines.join("\n")).map(|()| Exit::Success)
}

fn prune(before: &str, is_confirmed: bool, call: &Invocation) -> Result<Exit> {
    let permit = call.session.policy().permit()?;
    let before = audit::parse_time(before, false)?;
    let journal = call.session.journal();
    let is_root = nix::unistd::getuid().is_root();
    let mut runs: Vec<_> = call.session.run_index().runs()?.flatten().collect();
    runs.retain(|run| !run.is_live() && run.updated < before && (is_root || journal.is_own(run.id)));
    output::print_table(&list::table_of(&runs, call.format), call.format)?;
    let count = text::count_of(runs.len(), "run");
    if !is_confirmed && !runs.is_empty() {
        return Err(Problem::refused(format!("{count} would be deleted")).next("Add --yes to delete them."));
    }
    for run in &runs {
        journal.remove(&permit, run.id)?;
        syslog::pruned(run.id, call.session.policy().user());
    }
    journal.tidy(&permit)?;
    output::note(format_args!("{count} deleted"));
    Ok(Exit::Success)
}
