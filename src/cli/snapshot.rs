//! `pupdeck snapshot save` and `pupdeck snapshot diff`.

use std::collections::BTreeSet;
use std::path::PathBuf;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::output::{note, print_json, print_table, print_text};
use super::{Exit, Format, Invocation, unmatched};
use crate::model::Table;
use crate::pql::{Entity, Query, SelectedColumn};
use crate::problem::{Problem, Result, ResultExt};
use crate::source::snapshot::diff::{self, Comparison, Side, VOLATILE_FACTS};
use crate::source::snapshot::save::{self, SaveProgress, SaveRequest, SaveStage};
use crate::source::{Origin, check_orderings};
use crate::text::{self, count_of};

#[derive(clap::Args)]
pub struct SnapshotArgs {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Save the selected nodes, with their facts, catalogs and reports, in one file
    Save(SaveArgs),
    /// List the nodes, statuses, classes and facts that differ between two snapshots or export archives
    Diff(DiffArgs),
}

#[derive(clap::Args)]
struct SaveArgs {
    file: PathBuf,
    /// Besides each node's latest report, keep those since a time (2026-03-01T08:00Z, 2026-03-01) or age (36h, 7d)
    #[arg(long, value_name = "WHEN", value_parser = Since::parse)]
    since: Option<Since>,
    /// Replace FILE even if it is not a snapshot
    #[arg(long)]
    force: bool,
}

#[derive(clap::Args)]
struct DiffArgs {
    before: PathBuf,
    after: PathBuf,
    /// Also compare facts that change on their own, such as uptime and free space
    #[arg(long)]
    volatile: bool,
    /// Leave out a fact, or those that match a pattern such as 'networking.*.mac' (repeats)
    #[arg(long, value_name = "PATH")]
    ignore: Vec<String>,
}

pub async fn run(args: SnapshotArgs, call: &Invocation) -> Result<Exit> {
    call.session.policy().allow_local_paths()?;
    match args.command {
        Command::Save(args) => save(args, call).await?,
        Command::Diff(args) => diff(args, call).await?,
    }
    Ok(Exit::Success)
}

#[derive(Clone, Copy)]
enum Since {
    Time(Timestamp),
    Age(jiff::SignedDuration),
}

impl Since {
    fn parse(text: &str) -> Result<Self, &'static str> {
        let local = || text.parse::<jiff::civil::DateTime>().and_then(|time| TimeZone::system().to_timestamp(time));
        let age = || text::parse_duration(text).map(|age| Self::Age(age.abs()));
        let since = text.parse().or_else(|_| local()).map(Self::Time).ok().or_else(age);
        since.ok_or("give a time such as 2026-03-01T08:00Z or 2026-03-01, or an age such as 36h, 7d or 2w")
    }

    fn time(self, now: Timestamp) -> Timestamp {
        match self {
            Self::Time(time) => time,
            Self::Age(age) => now.checked_sub(age).unwrap_or_default().max(Timestamp::UNIX_EPOCH),
        }
    }
}

async fn save(SaveArgs { file, since, force }: SaveArgs, call: &Invocation) -> Result<()> {
    if call.format == Format::Names {
        return Err(Problem::usage("`snapshot save` has no names to print").next("Use table, csv or json."));
    }
    let source = call.session.source().await?;
    let scope = call.scope().await?;
    let since = since.map(|since| since.time(source.now()));
    let request = SaveRequest {
        path: &file,
        scope: &scope,
        since,
        masked: !call.session.shows_secrets(),
        force,
        attachments: Vec::new(),
    };
    let bar = Bar::new();
    let saved = save::save(&*source, request, &bar).await?;
    drop(bar);
    note(format_args!(
        "Saved {} and {} ({}), with secrets {}.",
        count_of(saved.nodes, "node"),
        count_of(saved.reports, "report"),
        text::bytes(saved.bytes),
        if saved.masked { "masked" } else { "INCLUDED" }
    ));
    let mut fields = serde_json::to_value(&saved).or_failed("cannot print the result")?;
    fields["path"] = file.to_string_lossy().into();
    match call.format {
        Format::Json => print_json(&fields),
        Format::Csv => print_table(&Table::from_objects(vec![fields]), Format::Csv),
        // As `sha256sum` prints it, so that `sha256sum --check` reads it.
        _ => print_text(&format!("{}  {}", saved.sha256, file.display())),
    }
}

pub struct Bar(ProgressBar);

impl Bar {
    pub fn new() -> Self {
        Self(ProgressBar::no_length().with_finish(ProgressFinish::AndClear))
    }
}

impl SaveProgress for Bar {
    fn begin(&self, stage: SaveStage, rows: Option<usize>) {
        if self.0.is_hidden() {
            return note(format_args!("Saving {stage}"));
        }
        let template =
            if rows.is_some() { "{msg:16} {wide_bar} {human_pos}/{human_len}" } else { "{msg:16} {human_pos}" };
        self.0.set_style(ProgressStyle::with_template(template).expect("valid templates").progress_chars("=> "));
        self.0.set_length(rows.unwrap_or_default() as u64);
        self.0.reset();
        self.0.set_message(format!("Saving {stage}"));
    }

    fn advance(&self) {
        self.0.inc(1);
    }
}

async fn diff(DiffArgs { before, after, volatile, ignore }: DiffArgs, call: &Invocation) -> Result<()> {
    let unreported_after = call.session.settings().fleet.unreported_after;
    let usual = if volatile { &[] } else { VOLATILE_FACTS };
    let comparison = Comparison::new(unreported_after, usual.iter().copied().chain(ignore.iter().map(String::as_str)))?;
    let (before, after) = tokio::try_join!(call.session.other_snapshot(&before), call.session.other_snapshot(&after))?;
    warn_of_unlike_scopes(&before.origin(), &after.origin());
    let (earlier_scope, _) = call.session.scope_in(before.clone(), &call.selectors).await?;
    let (scope, _) = call.session.scope_in(after.clone(), &call.selectors).await?;
    check_orderings(&*before, &scope).await?;
    check_orderings(&*after, &scope).await?;
    let all_nodes = Query::of(Entity::Nodes).select([SelectedColumn::count()]);
    let changes = comparison
        .run(Side { source: &*before, scope: earlier_scope }, Side { source: &*after, scope: scope.clone() })
        .await?;
    let nodes = changes.iter().map(|change| &change.certname).collect::<BTreeSet<_>>().len();
    let period = format!("between {:.0} and {:.0}", before.now(), after.now());
    let summary = match changes.len() {
        0 => format!("Nothing changed {period}."),
        count => format!("{} on {} {period}.", count_of(count, "change"), count_of(nodes, "node")),
    };
    if !changes.is_empty() || call.format != Format::Table {
        print_table(&diff::table(changes), call.format)?;
    }
    note(summary);
    if nodes == 0 && !scope.is_everything() && after.count(&scope.narrow(all_nodes)).await? == 0 {
        unmatched::say(call, &scope, "No node in either snapshot");
    }
    Ok(())
}

fn warn_of_unlike_scopes(before: &Origin, after: &Origin) {
    if before.part() != after.part() {
        let [first, second] = [before, after].map(|origin| origin.part().unwrap_or("all nodes"));
        note(format_args!(
            "warning: {before} holds {first}, but {after} holds {second}, so a node that only one of them saved \
             shows as added or removed. Give selectors that both cover to compare like with like."
        ));
    }
}
