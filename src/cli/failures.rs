//! `pupdeck failures`.

use std::collections::BTreeSet;
use std::io::{self, Write};

use jiff::Timestamp;
use serde_json::{Value, json};

use super::output::{self, Format};
use super::{Exit, Invocation, layout, unmatched};
use crate::impact::Suspects;
use crate::model::Table;
use crate::problem::{Problem, Result};
use crate::text;
use crate::triage::{self, Cause};
use crate::views::display::Clock;
use crate::views::failures::{CauseList, describe_cure};
use crate::views::{Listing, View};

#[derive(clap::Args)]
pub struct FailuresArgs {
    /// Also find what each cause's nodes have in common, which takes longer
    #[arg(long)]
    in_common: bool,
    /// Print every commit that may be behind each cause, with its diff
    #[arg(long)]
    commits: bool,
}

/// Each costs a query, and a walk through the repository's history.
const MOST_CAUSES_WITH_COMMITS: usize = 20;

pub async fn run(args: FailuresArgs, call: &Invocation) -> Result<Exit> {
    let fleet = call.session.fleet(call.session.source().await?, call.scope().await?);
    let list = match (call.format, args.in_common) {
        (Format::Names, _) => CauseList::NodesOnly,
        (_, false) => CauseList::WithOnsets,
        (_, true) => CauseList::WithAttributesInCommon,
    };
    let clock = output::clock(&*fleet.source);
    let Listing { rows: mut causes, caveat, .. } = list.load(&fleet, &clock).await?;
    let mut cures = triage::cures(&call.session.past_runs().list().await.unwrap_or_default(), &causes);
    for cause in &mut causes {
        cause.cure = cures.remove(&cause.shape);
    }
    let is_for_people = call.format == Format::Table && (args.commits || layout::terminal_width().is_some());
    let shows_commits = !causes.is_empty() && (is_for_people || call.format == Format::Json);
    let history = if shows_commits { Some(call.session.history().await) } else { None };
    let mut suspects = Vec::new();
    if let Some(Ok(history)) = &history {
        let of_cause = |cause| history.suspects_of(&fleet, cause);
        suspects = futures::future::join_all(causes.iter().take(MOST_CAUSES_WITH_COMMITS).map(of_cause)).await;
    }
    let now = fleet.source.now();
    match (call.format, layout::terminal_width()) {
        (Format::Json, _) if !suspects.is_empty() => {
            let mut table = list.export(&Vec::from_iter(&causes));
            table.columns.push("commits".into());
            for (index, row) in table.rows.iter_mut().enumerate() {
                row.push(json!(suspects.get(index).and_then(|found| found.as_ref().ok())));
            }
            output::print_table(&table, call.format)?;
        }
        (Format::Json | Format::Csv, _) => output::print_table(&list.export(&Vec::from_iter(&causes)), call.format)?,
        (Format::Names, _) => {
            let names: BTreeSet<&str> = causes.iter().flat_map(Cause::names).collect();
            output::print_names(names)?;
        }
        (Format::Table, _) if causes.is_empty() => output::note(list.when_empty()),
        (Format::Table, _) if args.commits => output::print_text(&with_commits(&causes, &suspects))?,
        (Format::Table, Some(width)) => output::print(|out| write_blocks(&causes, &suspects, &clock, width, out))?,
        (Format::Table, None) => output::print_table(&one_line_each(&causes, now, list), call.format)?,
    }
    let mut faults = history.and_then(Result::err).into_iter().chain(suspects.into_iter().filter_map(Result::err));
    if let Some(Problem { cause, next_step: Some(step), .. }) = faults.find(|problem| problem.next_step.is_some())
        && is_for_people
    {
        output::remark(&format!("\nThe commits behind a failure are not known: {cause}. {step}"));
    }
    if let Some(caveat) = caveat {
        output::note(caveat);
    }
    if causes.is_empty() {
        unmatched::check(call, &fleet.scope).await;
    }
    Ok(Exit::Success)
}

/// For a pipe, which unlike the overview has no pane for the place and the flags.
fn one_line_each(causes: &[Cause], now: Timestamp, list: CauseList) -> Table {
    let row = |cause: &Cause| {
        let mut row: Vec<Value> = vec![
            json!(cause.nodes.len()),
            json!(cause.since.map(|since| text::age(since, now))),
            json!(cause.text),
            json!(cause.resource_summary()),
            json!(cause.example().fault.place.to_string()),
            json!(flags(cause)),
        ];
        if let Some(in_common) = cause.in_common_summary() {
            row.push(in_common.into());
        }
        row
    };
    let mut columns = vec!["nodes", "since", "cause", "resource", "place", "flags"];
    if list == CauseList::WithAttributesInCommon {
        columns.push("in common");
    }
    Table::new(&columns, causes.iter().map(row))
}

fn with_commits(causes: &[Cause], suspects: &[Result<Suspects>]) -> String {
    let mut lines = Vec::new();
    for (index, cause) in causes.iter().enumerate() {
        lines.push(format!("{}: {}", text::count_of(cause.nodes.len(), "node"), cause.text));
        match suspects.get(index) {
            Some(Ok(found)) => lines.extend(found.lines().into_iter().map(|line| format!("  {line}"))),
            Some(Err(problem)) => lines.push(format!("  commits are not known: {}", problem.cause)),
            None => {}
        }
        lines.push(String::new());
    }
    lines.join("\n").trim_end().into()
}

/// A message and a manifest's path are each about as wide as a terminal, so they cannot share a row.
fn write_blocks(
    causes: &[Cause],
    suspects: &[Result<Suspects>],
    clock: &Clock,
    width: usize,
    out: &mut dyn Write,
) -> io::Result<()> {
    for (index, cause) in causes.iter().enumerate() {
        let gap = if index == 0 { "" } else { "\n" };
        let since = cause.since.map(|since| format!(", since {}", clock.age(since))).unwrap_or_default();
        writeln!(out, "{gap}{}{since}", text::count_of(cause.nodes.len(), "node"))?;
        layout::write_indented(&cause.text, width, out)?;
        let details = [
            ("resource", cause.resource_summary()),
            ("place", cause.example().fault.place.to_string()),
            ("flags", flags(cause)),
            ("in common", cause.in_common_summary().unwrap_or_default()),
            ("cure", cause.cure.as_ref().map(|cure| describe_cure(cure, clock)).unwrap_or_default()),
            ("commits", suspects.get(index).into_iter().flatten().map(Suspects::outline).collect()),
            ("nodes", text::fold_names(cause.names()).join(", ")),
        ];
        for (name, value) in details.iter().filter(|(_, value)| !value.is_empty()) {
            layout::write_indented(&format!("{name}: {}", text::fit(value, layout::WIDEST_DETAIL)), width, out)?;
        }
    }
    Ok(())
}

fn flags(cause: &Cause) -> String {
    cause.flags().into_iter().map(|(flag, nodes)| format!("{nodes} {flag}")).collect::<Vec<_>>().join(", ")
}
