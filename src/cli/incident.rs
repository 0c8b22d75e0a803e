//! `pupdeck incident`.

use std::path::PathBuf;

use super::snapshot::Bar;
use super::{Exit, Format, Invocation, output};
use crate::incident::Incident;
use crate::problem::{Problem, Result};
use crate::text::{self, count_of};

#[derive(clap::Args)]
pub struct IncidentArgs {
    /// What its runs were given as --reason, or a whole word of that, such as INC-7. A bundle needs none
    reason: Option<String>,
    /// Also save the note, the runs and a snapshot of their nodes, as one file for --snapshot
    #[arg(long, value_name = "FILE", requires = "reason")]
    bundle: Option<PathBuf>,
    /// Replace FILE even if it is not a snapshot
    #[arg(long, requires = "bundle")]
    force: bool,
}

pub async fn run(IncidentArgs { reason, bundle, force }: IncidentArgs, call: &Invocation) -> Result<Exit> {
    if !call.selectors.is_empty() {
        return Err(Problem::usage("an incident's nodes are those of its runs").next("Leave the selectors out."));
    }
    if !matches!(call.format, Format::Table | Format::Names) {
        return Err(
            Problem::usage("an incident's note is Markdown").next("For data, use `pupdeck runs list --by-node`.")
        );
    }
    let incident = match (reason, call.session.bundle()) {
        (Some(reason), _) => Incident::gather(&call.session, &reason).await?,
        (None, Some(bundle)) => return output::print_text(bundle.note.trim_end()).map(|()| Exit::Success),
        (None, None) => return Err(Problem::usage("which incident?").next("Give its runs' reason, such as INC-7.")),
    };
    if let Some(path) = &bundle {
        call.session.policy().allow_local_paths()?;
        let (saved, private) = incident.save_bundle(&call.session, path, force, &Bar::new()).await?;
        let (runs, nodes) = (count_of(incident.runs.len(), "run"), count_of(saved.nodes, "node"));
        let size = text::bytes(saved.bytes);
        output::note(format_args!(
            "Saved {runs} and {nodes} in {} ({size}), SHA-256 {}.",
            path.display(),
            saved.sha256
        ));
        if private > 0 {
            output::note(format_args!("The output of {} is private, and was left out.", count_of(private, "run")));
        }
    }
    match call.format {
        Format::Names => output::print_names(&incident.nodes)?,
        _ => output::print_text(incident.markdown().trim_end())?,
    }
    if let Err(problem) = &incident.now {
        output::note(format_args!("pupdeck: the note does not say what still fails: {problem}"));
    }
    Ok(if incident.now.is_ok() && incident.unreadable == 0 { Exit::Success } else { Exit::Failed })
}
