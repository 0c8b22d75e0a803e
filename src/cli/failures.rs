//! `pupdeck failures`.

use std::collections::BTreeSet;
use std::io::{self, Write};

use jiff::Timestamp;
use serde_json::{Value, json};

use super::output::{self, Format};
use super::{Exit, Invocation, layout, unmatched};
use crate::model::Table;
use crate::problem::Result;
use crate::source::queries::ScopedSource;
use crate::source::snapshot::HistoryDepth;
use crate::text;
use crate::triage::{self, Cause, FailureSurvey};

#[derive(clap::Args)]
pub struct FailuresArgs {
    /// Also find what each cause's nodes have in common, which takes longer
    #[arg(long)]
    in_common: bool,
}

pub async fn run(args: FailuresArgs, call: &Invocation) -> Result<Exit> {
    let lens = ScopedSource::new(call.session.source().await?, call.scope().await?, call.session.settings());
    let mut causes = FailureSurvey::default().refreshed(&lens).await?.causes(lens.cutoff());
    if call.format != Format::Names {
        explain(&lens, &mut causes, args.in_common).await?;
    }
    let now = lens.source.now();
    match (call.format, layout::terminal_width()) {
        (Format::Json | Format::Csv, _) => output::print_table(&Cause::table(&causes), call.format)?,
        (Format::Names, _) => {
            let names: BTreeSet<&str> = causes.iter().flat_map(Cause::names).collect();
            let table = Table::new(&["certname"], names.into_iter().map(|name| vec![name.into()]));
            output::print_table(&table, call.format)?;
        }
        (Format::Table, _) if causes.is_empty() => output::note("No failures."),
        (Format::Table, Some(width)) => output::print(|out| write_blocks(&causes, now, width, out))?,
        (Format::Table, None) => output::print_table(&summary(&causes, now, args.in_common), call.format)?,
    }
    if causes.is_empty() {
        unmatched::check(call, &lens.scope).await;
    } else if lens.source.is_frozen() && HistoryDepth::of(&*lens.source).await? == HistoryDepth::LatestOnly {
        output::note("This snapshot holds only the latest reports, so a cause may be older than it says.");
    }
    Ok(Exit::Success)
}

async fn explain(lens: &ScopedSource, causes: &mut [Cause], compares: bool) -> Result<()> {
    let compare = async { if compares { triage::in_common(lens, causes).await } else { Ok(Default::default()) } };
    let (onsets, mut traits) = tokio::try_join!(triage::onsets(lens, causes), compare)?;
    for cause in causes {
        cause.since = onsets.get(&cause.shape).copied();
        cause.in_common = traits.remove(&cause.shape);
    }
    Ok(())
}

fn summary(causes: &[Cause], now: Timestamp, compares: bool) -> Table {
    let row = |cause: &Cause| {
        let mut row: Vec<Value> = vec![
            json!(cause.nodes.len()),
            json!(cause.since.map(|since| text::age(since, now))),
            json!(cause.text),
            json!(cause.resource_summary()),
            json!(cause.example().fault.place.to_string()),
            json!(flags(cause)),
        ];
        row.extend(cause.in_common_summary().map(Value::from));
        row
    };
    let columns = ["nodes", "since", "cause", "resource", "place", "flags", "in common"];
    Table::new(&columns[..columns.len() - usize::from(!compares)], causes.iter().map(row))
}

/// A message and a manifest's path are each about as wide as a terminal, so they cannot share a row.
fn write_blocks(causes: &[Cause], now: Timestamp, width: usize, out: &mut dyn Write) -> io::Result<()> {
    for (index, cause) in causes.iter().enumerate() {
        let gap = if index == 0 { "" } else { "\n" };
        let since = cause.since.map(|since| format!(", since {}", text::age(since, now))).unwrap_or_default();
        writeln!(out, "{gap}{}{since}", text::count_of(cause.nodes.len(), "node"))?;
        layout::write_indented(&cause.text, width, out)?;
        let details = [
            ("resource", cause.resource_summary()),
            ("place", cause.example().fault.place.to_string()),
            ("flags", flags(cause)),
            ("in common", cause.in_common_summary().unwrap_or_default()),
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
