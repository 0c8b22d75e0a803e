//! `pupdeck node`.

use serde_json::json;

use super::output::{self, Format};
use super::{Exit, Invocation, layout};
use crate::model::Table;
use crate::pql::Scope;
use crate::problem::{Problem, Result};
use crate::text;
use crate::views::nodes::{LoadedNode, NodeSummary, find_node, shared_errors};

#[derive(clap::Args)]
pub struct NodeArgs {
    /// A certname, a short name, or a part that only one node has
    name: String,
}

pub async fn run(args: NodeArgs, call: &Invocation) -> Result<Exit> {
    if !call.selectors.is_empty() {
        return Err(Problem::usage("`node` takes a name, and no selectors").next("`pupdeck nodes` takes selectors."));
    }
    let fleet = call.session.fleet(call.session.source().await?, Scope::default());
    let certname = find_node(&*fleet.source, &args.name).await?;
    if call.format == Format::Names {
        return output::print_names([certname]).map(|()| Exit::Success);
    }
    let mut summary = LoadedNode::load(&fleet, &certname).await?.summary;
    if !summary.errors.is_empty() {
        summary.share(shared_errors(&fleet, &certname).await?);
    }
    let mut suspects = None;
    if let Some(error) = summary.errors.first()
        && let Ok(history) = call.session.history().await
    {
        suspects = history.suspects(&fleet, &certname, error.file.clone(), None).await.ok();
    }
    match call.format {
        Format::Json => {
            let mut object = as_json(&summary);
            object["commits"] = json!(suspects);
            output::print_json(&object)?;
        }
        Format::Csv => output::print_table(&Table::from_objects(vec![as_json(&summary)]), call.format)?,
        Format::Table | Format::Names => output::print(|out| {
            writeln!(out, "{}", text::safe_line(&certname))?;
            let width = layout::terminal_width().unwrap_or(layout::WIDEST_DETAIL);
            let mut lines = summary.lines(usize::MAX, &output::clock(&*fleet.source));
            lines.extend(suspects.map(|found| format!("commits: {}", found.outline()).into()));
            lines.iter().try_for_each(|line| layout::write_indented(&text::safe_line(&line.plain()), width, out))
        })?,
    }
    Ok(Exit::Success)
}

fn as_json(summary: &NodeSummary) -> serde_json::Value {
    let node = &summary.details.node;
    let mut object = json!({
        "certname": node.certname,
        "status": summary.status,
        "flags": summary.flags,
        "disabled": summary.disabled,
        "report_timestamp": node.report_timestamp,
        "failed_runs": summary.failed_runs,
        "errors": summary.errors,
    });
    for (key, value) in json!(summary.identity).as_object().into_iter().flatten() {
        object[key] = value.clone();
    }
    object
}
