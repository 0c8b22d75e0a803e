//! `pupdeck impact`.

use std::io::{IsTerminal, Write, stderr};
use std::path::PathBuf;

use serde_json::json;

use super::output::{self, Format};
use super::{Exit, Invocation, unmatched};
use crate::impact::{Coverage, Group, Impact};
use crate::model::Table;
use crate::problem::{Problem, Result};
use crate::text::{self, count_of};

#[derive(clap::Args)]
pub struct ImpactArgs {
    /// The revision that the nodes have
    #[arg(long, value_name = "REV", default_value = "HEAD")]
    from: String,
    /// The revision that they would get [default: the working tree]
    #[arg(long, value_name = "REV")]
    to: Option<String>,
    /// Compile every node, and infer none
    #[arg(long)]
    all: bool,
    /// Keep what is predicted, for `puppet run --expect` and `apply --expect`
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
}

pub async fn run(ImpactArgs { from, to, all, save }: ImpactArgs, call: &Invocation, is_markdown: bool) -> Result<Exit> {
    let scope = call.scope().await?;
    let preview =
        call.session.preview(from, to, scope.clone(), if all { Coverage::All } else { Coverage::Inferred }).await?;
    if let (Some(_), Err(problem)) = (&save, &preview.catalogs) {
        return Err(Problem {
            cause: format!("an expectation needs compiled catalogs, but {}", problem.cause),
            ..problem.clone()
        });
    }
    let show_status = |line: &str| {
        if stderr().is_terminal() {
            let width = super::layout::terminal_width().unwrap_or(80);
            let _ = write!(stderr(), "\r\x1b[K{}", text::fit(line, width.saturating_sub(1)));
        }
    };
    let ended = preview.run(move |so_far| show_status(&so_far.outline())).await;
    show_status("");
    let (impact, expectation) = ended?;
    if let Some(path) = &save {
        expectation.save(path)?;
    }
    let printed = match call.format {
        _ if is_markdown => output::print_text(&impact.to_markdown()),
        Format::Table => output::print_text(&as_text(&impact)),
        Format::Json => output::print_json(&impact.to_json()),
        Format::Csv => output::print_table(&by_node(&impact), call.format),
        Format::Names => output::print_names(impact.groups.iter().flat_map(|group| &group.nodes)),
    };
    for note in &impact.notes {
        output::note(format_args!("note: {note}"));
    }
    if impact.groups.is_empty() && impact.unchanged.is_empty() && impact.unknown.is_empty() {
        unmatched::check(call, &scope).await;
    }
    output::read_or_not(printed).map(|()| if impact.has_new_error() { Exit::Failed } else { Exit::Success })
}

fn as_text(impact: &Impact) -> String {
    let names = |nodes: &[String]| text::fit(&text::fold_names(nodes.iter().map(String::as_str)).join(", "), 400);
    let mut lines = vec![format!("{} → {}: {}", impact.from, impact.to, impact.outline())];
    for group in &impact.groups {
        lines.extend([format!("\n{}", group.size()), format!("  {}", names(&group.nodes))]);
        lines.extend(group.error.iter().map(|error| format!("  ✗ {error}")));
        for change in &group.changes {
            lines.push(format!("  {}   {}", change.brief(), change.place().unwrap_or_default()).trim_end().into());
            lines.extend(change.details().iter().map(|line| format!("      {line}")));
        }
        lines.extend(group.unknown.iter().map(|why| format!("  there may be more: {why}")));
    }
    for (why, nodes) in &impact.unknown {
        lines.extend([
            format!("\n{}: unknown", count_of(nodes.len(), "node")),
            format!("  {}", names(nodes)),
            format!("  {why}"),
        ]);
    }
    lines.join("\n")
}

fn by_node(impact: &Impact) -> Table {
    let rows = |nodes: &[String], state: &str, detail: String| {
        Vec::from_iter(nodes.iter().map(|name| vec![json!(name), json!(state), json!(detail)]))
    };
    let of_group = |group: &Group| {
        rows(&group.nodes, if group.error.is_some() { "error" } else { "changed" }, group.headline(None))
    };
    let unknown = impact.unknown.iter().flat_map(|(why, nodes)| rows(nodes, "unknown", why.clone()));
    let all = impact.groups.iter().flat_map(of_group).chain(unknown).chain(rows(
        &impact.unchanged,
        "unchanged",
        String::new(),
    ));
    Table::new(&["certname", "state", "detail"], all)
}
