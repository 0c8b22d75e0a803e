//! `pupdeck nodes`.

use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};

use super::{Exit, Format, Invocation, output, unmatched};
use crate::model::{Node, Status, Table};
use crate::pql::Path;
use crate::problem::Result;
use crate::source::queries::ScopedSource;
use crate::text;
use crate::triage::Flag;
use crate::views::nodes::{EventCounts, NodeListing, NodeRow};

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
    let paths =
        args.columns.as_deref().map(|columns| settings.console.fact_columns(columns)).transpose()?.unwrap_or_default();
    let source = call.session.source().await?;
    let scope = call.scope().await?;
    let mut listing =
        NodeListing::new(ScopedSource::new(source.clone(), scope.clone(), settings), paths.clone(), args.inactive);
    listing.load_nodes(None).await?;
    listing.load_facts().await?;
    if args.details {
        listing.load_events().await?;
        listing.scan_logs().await?;
    }
    let members = listing.members();
    match call.format {
        Format::Json => output::print(|out| {
            let mut array = text::JsonArray::new(out);
            members.iter().try_for_each(|member| array.push(&JsonNode::of(member, &paths)))?;
            array.finish()
        })?,
        format => {
            let now = (format == Format::Table).then(|| source.now());
            output::print_table(&table(&members, &paths, args.details, now), format)?;
        }
    }
    if members.is_empty() && !scope.is_everything() {
        unmatched::say(call, &scope, if args.inactive { "No node" } else { "No active node" });
    }
    Ok(Exit::Success)
}

#[derive(Serialize)]
struct JsonNode<'a> {
    #[serde(flatten)]
    node: &'a Node,
    status: Status,
    flags: &'a [Flag],
    #[serde(skip_serializing_if = "Option::is_none")]
    events: Option<EventCounts>,
    #[serde(skip_serializing_if = "serde_json::Map::is_empty")]
    facts: serde_json::Map<String, Value>,
}

impl<'a> JsonNode<'a> {
    fn of(member: &'a NodeRow, paths: &[Path]) -> Self {
        let facts =
            paths.iter().enumerate().map(|(index, path)| (path.to_string(), member.fact(index).clone())).collect();
        Self { node: &member.node, status: member.status, flags: &member.flags, events: member.events, facts }
    }
}

/// With `now`, times are ages, for people.
fn table(members: &[NodeRow], paths: &[Path], with_events: bool, now: Option<Timestamp>) -> Table {
    let row = |member: &NodeRow| {
        let node = &member.node;
        let reported =
            node.report_timestamp.map(|time| now.map_or_else(|| time.to_string(), |now| text::age(time, now)));
        let flags = member.flag_words().collect::<Vec<_>>().join(" ");
        let mut row = vec![
            json!(node.certname),
            json!(member.status),
            json!(flags),
            json!(node.facts_environment),
            json!(reported),
        ];
        if with_events {
            let counts = member.events.map(|events| [events.failed, events.changed, events.noop]);
            row.extend((0..3).map(|index| json!(counts.map(|counts| counts[index]))));
        }
        row.extend((0..paths.len()).map(|index| member.fact(index).clone()));
        row
    };
    let mut table = Table::new(&["certname", "status", "flags", "environment", "reported"], members.iter().map(row));
    table.columns.extend(["failed", "changed", "noop"].into_iter().filter(|_| with_events).map(String::from));
    table.columns.extend(paths.iter().map(Path::to_string));
    table
}
