//! `pupdeck nodes`.

use super::{Exit, Format, Invocation, output, unmatched};
use crate::problem::Result;
use crate::text::JsonArray;
use crate::views::nodes::{NodeListing, NodeRecord, NodeTable};

#[derive(clap::Args)]
pub struct NodesArgs {
    /// Add facts: paths with commas between them, or the name of a column set
    #[arg(long, value_name = "PATHS")]
    columns: Option<String>,
    /// Add event counts, and read the logs to flag errors in runs that did not fail
    #[arg(long)]
    details: bool,
    /// Include deactivated and expired nodes
    #[arg(long)]
    inactive: bool,
}

pub async fn run(args: NodesArgs, call: &Invocation) -> Result<Exit> {
    let settings = call.session.settings();
    let paths = match &args.columns {
        Some(columns) => settings.console.fact_columns(columns)?,
        None => Vec::new(),
    };
    let source = call.session.source().await?;
    let scope = call.scope().await?;
    let fleet = call.session.fleet(source.clone(), scope.clone());
    let mut listing = NodeListing::new(fleet, paths.clone(), args.inactive);
    listing.load_nodes(None).await?;
    listing.load_facts().await?;
    if args.details {
        listing.load_events().await?;
        listing.scan_logs().await?;
    }
    let rows = listing.members();
    match call.format {
        Format::Json => output::print(|out| {
            let mut array = JsonArray::new(out);
            for row in &rows {
                array.push(&NodeRecord::of(row, &paths))?;
            }
            array.finish()
        })?,
        format => {
            let clock = (format == Format::Table).then(|| output::clock(&*source));
            let table = NodeTable { paths: &paths, has_event_counts: args.details, clock }.of(&rows);
            output::print_table(&table, format)?;
        }
    }
    if rows.is_empty() && !scope.is_everything() {
        unmatched::say(call, &scope, if args.inactive { "No node" } else { "No active node" });
    }
    Ok(Exit::Success)
}
