//! `pupdeck check`, a monitoring plugin.

use std::collections::HashSet;
use std::process::ExitCode;

use serde_json::json;

use super::Invocation;
use super::output::{self, FormatFlag};
use crate::model::Status;
use crate::problem::{Problem, Result};
use crate::run::Amount;
use crate::source::queries::ScopedSource;
use crate::text::{self, count_of};
use crate::triage::{Cause, FailureSurvey, Tiles};

/// Monitoring systems cut a plugin's output at a few kilobytes, and each label is a time series.
const MOST_CAUSES: usize = 20;
const LONGEST_CAUSE: usize = 160;

#[derive(clap::Args)]
pub struct CheckArgs {
    /// Critical with more failing nodes than this, hidden failures included
    #[arg(long, value_name = "N|N%", default_value = "0")]
    critical_failed: Amount,
    /// A warning with more failing nodes than this
    #[arg(long, value_name = "N|N%", default_value = "0")]
    warning_failed: Amount,
    /// Critical with more silent nodes than this
    #[arg(long, value_name = "N|N%", default_value = "100%")]
    critical_silent: Amount,
    /// A warning with more silent nodes than this
    #[arg(long, value_name = "N|N%", default_value = "0")]
    warning_silent: Amount,
}

/// In the order of the plugin convention's exit codes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "UPPERCASE")]
pub enum CheckState {
    Ok,
    Warning,
    Critical,
    Unknown,
}

impl From<CheckState> for ExitCode {
    fn from(state: CheckState) -> Self {
        Self::from(state as u8)
    }
}

struct Measure {
    count: usize,
    /// The highest counts that pass.
    warning: usize,
    critical: usize,
}

impl Measure {
    fn new(count: usize, warning: Amount, critical: Amount, total: usize) -> Self {
        let most = |limit| match limit {
            Amount::Count(count) => count,
            Amount::Percent(percent) => total * usize::from(percent) / 100,
        };
        Self { count, warning: most(warning).min(most(critical)), critical: most(critical) }
    }

    fn state(&self) -> CheckState {
        match self.count {
            count if count > self.critical => CheckState::Critical,
            count if count > self.warning => CheckState::Warning,
            _ => CheckState::Ok,
        }
    }
}

struct Check {
    tiles: Tiles,
    causes: Vec<Cause>,
    failing: Measure,
    silent: Measure,
}

pub async fn run(args: CheckArgs, call: &Invocation, format: FormatFlag) -> Result<CheckState> {
    let fleet = ScopedSource::new(call.session.source().await?, call.scope().await?, call.session.settings());
    let (tiles, survey) = tokio::try_join!(Tiles::load(&fleet), FailureSurvey::whole(&fleet))?;
    let total = tiles.total();
    if total == 0 {
        return Err(Problem::failed(format!("no active node matches: {}", fleet.scope)));
    }
    let causes = survey.causes(fleet.cutoff());
    let failing = causes.iter().flat_map(Cause::names).collect::<HashSet<_>>().len();
    let check = Check {
        failing: Measure::new(failing, args.warning_failed, args.critical_failed, total),
        silent: Measure::new(tiles.count(Status::Unreported), args.warning_silent, args.critical_silent, total),
        tiles,
        causes,
    };
    output::read_or_not(match format {
        FormatFlag::Table => output::print_names(check.plugin_lines()),
        FormatFlag::Prometheus => output::print_text(&check.metrics()),
        FormatFlag::Json => output::print_json(&check.as_json()),
        FormatFlag::Csv | FormatFlag::Names | FormatFlag::Markdown => {
            Err(Problem::usage("`check` prints table, json or prometheus"))
        }
    })?;
    Ok(check.state())
}

/// Monitoring reads only stdout, so the cause goes there too.
pub fn unknown(cause: &str, format: FormatFlag) -> ExitCode {
    let state = CheckState::Unknown;
    let cause = cause.trim_start_matches("error: ").lines().next().unwrap_or_default();
    // Nobody may be reading, and the exit code says it all the same.
    let _ = match format {
        FormatFlag::Prometheus => output::print_text(&state_metric(state)),
        FormatFlag::Json => output::print_json(&json!({"state": state.to_string(), "error": cause})),
        _ => output::print_names([format!("PUPDECK {state} - {}", without_bars(cause))]),
    };
    state.into()
}

/// What follows a bar is read as performance data.
fn without_bars(text: &str) -> String {
    text.replace('|', "¦")
}

fn gauge(name: &str, help: &str, samples: impl IntoIterator<Item = (String, usize)>) -> String {
    let samples: String =
        samples.into_iter().map(|(labels, value)| format!("\npupdeck_{name}{labels} {value}")).collect();
    format!("# HELP pupdeck_{name} {help}\n# TYPE pupdeck_{name} gauge{samples}")
}

fn state_metric(state: CheckState) -> String {
    gauge("check_state", "0 is ok, 1 a warning, 2 critical and 3 unknown.", [(String::new(), state as usize)])
}

impl Check {
    fn state(&self) -> CheckState {
        self.failing.state().max(self.silent.state())
    }

    fn plugin_lines(&self) -> Vec<String> {
        let total = self.tiles.total();
        let data = |name: &str, Measure { count, warning, critical }: &Measure| {
            format!("{name}={count};{warning};{critical};0;{total}")
        };
        let mut lines = vec![format!(
            "PUPDECK {} - {} failing and {} silent, of {} | {} {} causes={} nodes={total}",
            self.state(),
            self.failing.count,
            self.silent.count,
            count_of(total, "node"),
            data("failed", &self.failing),
            data("silent", &self.silent),
            self.causes.len(),
        )];
        lines.extend(self.causes.iter().take(MOST_CAUSES).map(|cause| {
            let names = text::fit(&text::fold_names(cause.names()).join(", "), 60);
            without_bars(&format!(
                "{}: {} ({names})",
                count_of(cause.nodes.len(), "node"),
                text::fit(&cause.text, LONGEST_CAUSE)
            ))
        }));
        if let Some(more @ 1..) = self.causes.len().checked_sub(MOST_CAUSES) {
            lines.push(format!("and {}", count_of(more, "more cause")));
        }
        lines
    }

    fn metrics(&self) -> String {
        let statuses = <Status as strum::VariantArray>::VARIANTS.iter();
        let statuses = statuses.map(|&status| (format!("{{status=\"{status}\"}}"), self.tiles.count(status)));
        // Two long causes may start alike, and a series must come only once.
        let mut causes = indexmap::IndexMap::<String, usize>::new();
        for cause in self.causes.iter().take(MOST_CAUSES) {
            let label = text::fit(&cause.text, LONGEST_CAUSE).replace('\\', "\\\\").replace('"', "\\\"");
            *causes.entry(format!("{{cause=\"{label}\"}}")).or_default() += cause.nodes.len();
        }
        let plain = |value| [(String::new(), value)];
        [
            state_metric(self.state()),
            gauge("nodes", "Active nodes by status.", statuses),
            gauge("failing_nodes", "Nodes whose latest run has an error, hidden ones too.", plain(self.failing.count)),
            gauge("silent_nodes", "Nodes that have not reported lately.", plain(self.silent.count)),
            gauge("causes", "Different causes of failure.", plain(self.causes.len())),
            gauge("cause_nodes", "Nodes with each of the largest causes.", causes),
        ]
        .join("\n")
    }

    fn as_json(&self) -> serde_json::Value {
        let cause = |cause: &Cause| json!({"cause": cause.text, "nodes": Vec::from_iter(cause.names())});
        json!({
            "state": self.state().to_string(),
            "nodes": self.tiles.total(),
            "failed": self.failing.count,
            "silent": self.silent.count,
            "causes": Vec::from_iter(self.causes.iter().map(cause)),
        })
    }
}
