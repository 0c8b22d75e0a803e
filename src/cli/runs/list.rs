//! `pupdeck runs list`.

use std::sync::Arc;

use serde_json::Value;

use crate::cli::long_table::LongTable;
use crate::cli::{Exit, Format, Invocation, output};
use crate::model::Table;
use crate::problem::Result;
use crate::run::audit::{self, AuditFilter};
use crate::run::journal::RunSummary;
use crate::text;

#[derive(clap::Args)]
pub struct ListArgs {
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

/// A run that cannot be read fails the listing, after the rest is printed: an audit must not look whole when it is not.
pub fn run(list: &ListArgs, call: &Invocation) -> Result<Exit> {
    let filter =
        AuditFilter::parse(list.since.as_deref(), list.until.as_deref(), list.node.as_deref(), list.user.as_deref())?;
    let index = call.session.run_index();
    let empty = if list.by_node { audit::nodes_table([]) } else { table_of(&[], call.format) };
    let mut table = LongTable::new(empty, call.format);
    let mut unreadable = Vec::new();
    for run in index.runs()? {
        let rows = run.and_then(|run| match (filter.keeps(&run), list.by_node) {
            (false, _) => Ok(Vec::new()),
            (true, false) => Ok(table_of(&[run], call.format).rows),
            (true, true) => Ok(audit::nodes_table(filter.nodes(&index.journal().read(run.id)?)).rows),
        });
        match rows {
            Ok(rows) => table.extend(rows)?,
            Err(problem) => unreadable.push(problem),
        }
    }
    table.finish()?;
    for problem in &unreadable {
        output::note(format_args!("pupdeck: {problem}"));
    }
    Ok(if unreadable.is_empty() { Exit::Success } else { Exit::Failed })
}

/// As text, it is narrow enough for a terminal.
pub fn table_of(runs: &[Arc<RunSummary>], format: Format) -> Table {
    if format != Format::Table {
        return audit::runs_table(runs);
    }
    let row = |run: &Arc<RunSummary>| {
        let started = run.started.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%F %R").to_string();
        let job = text::fit(&run.title, 50);
        let reason = text::fit(run.reason.as_deref().unwrap_or_default(), 30);
        [run.id.to_string(), started, run.user.clone(), run.state.to_string(), run.tally(), job, reason]
            .map(Value::from)
            .into()
    };
    Table::new(&["id", "started", "user", "state", "nodes", "job", "reason"], runs.iter().map(row))
}
