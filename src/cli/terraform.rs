//! `pupdeck terraform`.

use std::path::PathBuf;

use serde_json::json;

use super::output::{Format, note, print_json, print_table, read_or_not};
use super::{Exit, Invocation, unmatched};
use crate::problem::{Problem, Result};
use crate::terraform::{self, MachineMatch, MatchState};
use crate::text;

#[derive(clap::Args)]
pub struct TerraformArgs {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Find machines that never checked in, and nodes that no state has; exits 1 if any machine is missing
    Check {
        /// State files, Terraform folders, or - for standard input [default: terraform.states]
        #[arg(value_name = "STATE")]
        states: Vec<PathBuf>,
        /// The workspace to show, where the path does not tell
        #[arg(long, value_name = "NAME")]
        workspace: Option<String>,
    },
}

pub async fn run(
    TerraformArgs { command: Command::Check { states, workspace } }: TerraformArgs,
    call: &Invocation,
) -> Result<Exit> {
    if call.format == Format::Names {
        return Err(Problem::usage("a missing machine has no certname").next("Use --format table, csv or json."));
    }
    let machines = call.session.machines(states, workspace).await?;
    let skipped: Vec<String> = machines.skipped.keys().cloned().collect();
    if let Some(warning) = machines.warning() {
        note(format_args!("warning: {warning}"));
    } else if machines.machines.is_empty() && machines.pools.is_empty() {
        note("The state has no machines. Other resource types can be added under [terraform.types] in the settings.");
    }
    let source = call.session.source().await?;
    let scope = call.scope().await?;
    let findings = terraform::check(machines, &*source, &scope, &call.session.settings().terraform).await?;
    let names = |state| findings.iter().filter(|it| it.state == state).map(|it| &it.name).collect::<Vec<_>>();
    if call.format == Format::Json {
        read_or_not(print_json(&json!({
            "matched": names(MatchState::Matched),
            "missing": names(MatchState::Missing),
            "orphaned": names(MatchState::Orphaned),
            "ambiguous": names(MatchState::Ambiguous),
            "pooled": names(MatchState::Pooled),
            "unknown": names(MatchState::Unknown),
            "skipped_types": skipped,
        })))?;
    } else {
        read_or_not(print_table(&MachineMatch::table(&findings), call.format))?;
        let counts = MatchState::tally(&findings).map(|(state, count)| format!("{} {state}", text::thousands(count)));
        note(counts.collect::<Vec<_>>().join(", "));
    }
    if !names(MatchState::Unknown).is_empty() {
        note(terraform::WHY_UNKNOWN);
    }
    if names(MatchState::Orphaned).is_empty() {
        unmatched::check(call, &scope).await;
    }
    Ok(if names(MatchState::Missing).is_empty() { Exit::Success } else { Exit::Failed })
}
