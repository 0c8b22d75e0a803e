//! `pupdeck runs verify`.

use std::fs::File;
use std::path::{Path, PathBuf};

use serde_json::json;

use crate::cli::{Exit, Format, Invocation, output};
use crate::model::Table;
use crate::problem::{Problem, Result, ResultExt};
use crate::run::journal::RunId;
use crate::run::journal::verify::{LoggedRuns, Verification};
use crate::source::queries::tally;
use crate::text;

#[derive(clap::Args)]
pub struct VerifyArgs {
    /// Only these runs
    id: Vec<RunId>,
    /// This machine's syslog lines, or - for standard input; they show a run that was rewritten or removed
    #[arg(long, value_name = "FILE")]
    syslog: Option<PathBuf>,
}

pub fn run(args: &VerifyArgs, call: &Invocation) -> Result<Exit> {
    if call.session.bundle().is_some() {
        return Err(Problem::usage("a bundle's runs are masked copies, which their hashes do not cover")
            .next("Verify them on the machine that has the journal."));
    }
    let log = args.syslog.as_deref().map(|path| read_log(path, call)).transpose()?;
    let runs = call.session.journal().verify(&args.id, log.as_ref())?;
    let printed = if call.format == Format::Table {
        let noted = runs.iter().filter(|run| !run.findings.is_empty());
        let line = |run: &Verification| format!("run {} {}: {}", run.id, run.integrity, run.findings.join("; "));
        output::print_names(noted.map(line).chain([totals(&runs)]))
    } else {
        let row = |run: &Verification| vec![json!(run.id), json!(run.integrity), json!(run.findings)];
        output::print_table(&Table::new(&["id", "integrity", "findings"], runs.iter().map(row)), call.format)
    };
    output::read_or_not(printed)?;
    if log.is_none() && !runs.is_empty() {
        output::remark(
            "Whoever can write a run can also rewrite it whole with new hashes, or remove the oldest or newest. Only --syslog \
             shows that.",
        );
    }
    Ok(if runs.iter().any(|run| run.integrity.is_suspect()) { Exit::Failed } else { Exit::Success })
}

fn read_log(path: &Path, call: &Invocation) -> Result<LoggedRuns> {
    let journal = call.session.journal();
    let user = call.session.policy().user();
    let log = if path == Path::new("-") {
        LoggedRuns::read(std::io::stdin(), &journal, user)
    } else {
        call.session.policy().allow_local_paths()?;
        File::open(path).and_then(|file| LoggedRuns::read(file, &journal, user))
    };
    let log = log.or_usage(format!("cannot read {}", path.display()))?;
    if log.is_empty() {
        return Err(Problem::usage(format!("{} has no line about this journal's runs", path.display()))
            .next("Give plain text, as from `journalctl -t pupdeck`."));
    }
    Ok(log)
}

/// `12 runs: 11 intact, 1 changed`
fn totals(runs: &[Verification]) -> String {
    let counts = tally(runs.iter().map(|run| run.integrity.to_string()));
    let counts: Vec<String> =
        counts.iter().map(|(word, count)| format!("{} {word}", text::thousands(*count))).collect();
    format!("{}: {}", text::count_of(runs.len(), "run"), counts.join(", ")).trim_end_matches([':', ' ']).into()
}
