//! Where the time of the latest runs went: by node, or by resource type and phase.

use std::borrow::Cow;
use std::collections::BTreeMap;

use super::command::{AnyView, Arguments, ListCommand, Parameter};
use super::display::{Cell, Clock, Column, Tone};
use super::{Listing, RowNodes, View};
use crate::problem::Result;
use crate::source::queries::{ReportSummary, ScopedSource, latest};

/// These are the sums of other times.
const TOTALS: [&str; 3] = ["total", "catalog_application", "transaction_evaluation"];
/// The other times are those of resource types.
const PHASES: [&str; 6] =
    ["config_retrieval", "convert_catalog", "fact_generation", "node_retrieval", "plugin_sync", "startup_time"];

const BY: Parameter<RowFor> = Parameter::choice("by", "WHAT", "What a row stands for [default: run]");

pub const COMMAND: ListCommand = ListCommand {
    name: "slowest",
    about: "List the latest runs, or their resource types, by the time that they took",
    parameters: &[BY.syntax],
    examples: &[("-r web", "the slowest web nodes"), ("--by type", "where the fleet's time goes")],
    view,
};

#[derive(Clone, Copy, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
enum RowFor {
    Run,
    Type,
}

fn view(arguments: &Arguments) -> Result<Box<dyn AnyView>> {
    Ok(match arguments.get(&BY)? {
        Some(RowFor::Type) => Box::new(SlowTypes),
        Some(RowFor::Run) | None => Box::new(SlowRuns),
    })
}

pub struct TimedRun {
    pub certname: String,
    pub report: String,
    seconds: f64,
    /// Longest first.
    parts: Vec<(String, f64)>,
}

async fn timed_runs(fleet: &ScopedSource) -> Result<Vec<TimedRun>> {
    let mut runs = Vec::new();
    let take = |report: ReportSummary| {
        let times = report.metrics().filter(|metric| metric.category == "time" && !TOTALS.contains(&&*metric.name));
        let mut parts: Vec<_> =
            times.filter_map(|metric| Some((metric.name.clone(), metric.value.as_f64()?))).collect();
        parts.sort_by(|a, b| b.1.total_cmp(&a.1));
        runs.push(TimedRun { seconds: report.seconds(), certname: report.certname, report: report.hash, parts });
    };
    fleet.source.each(&fleet.query(&format!("reports[{}] {{}}", ReportSummary::FIELDS), latest())?, take).await?;
    runs.sort_by(|a, b| b.seconds.total_cmp(&a.seconds).then_with(|| a.certname.cmp(&b.certname)));
    Ok(runs)
}

pub struct SlowRuns;

impl View for SlowRuns {
    type Row = TimedRun;

    fn title(&self) -> String {
        "Slowest runs".into()
    }

    fn key(run: &TimedRun) -> Cow<'_, str> {
        run.certname.as_str().into()
    }

    fn columns(&self) -> Vec<Column<TimedRun>> {
        let longest = |run: &TimedRun| {
            run.parts
                .iter()
                .take(3)
                .map(|(name, seconds)| format!("{name} {seconds:.1}s"))
                .collect::<Vec<_>>()
                .join(" · ")
        };
        vec![
            Column::new("took", |run: &TimedRun| Cell::Seconds(run.seconds)).exported_as("seconds"),
            Column::new("certname", |run: &TimedRun| Cell::text(&run.certname)),
            Column::new("mostly", move |run: &TimedRun| Cell::toned(longest(run), Tone::Dim)).grow().unexported(),
            Column::data("times", |run: &TimedRun| run.parts.iter().cloned().collect()),
            Column::data("report", |run: &TimedRun| run.report.as_str().into()),
        ]
    }

    fn when_empty(&self) -> String {
        "No node has a report.".into()
    }

    async fn load(&self, fleet: &ScopedSource, _: &Clock) -> Result<Listing<TimedRun>> {
        Ok(timed_runs(fleet).await?.into())
    }

    fn row_nodes(&self) -> Option<RowNodes<TimedRun>> {
        Some(RowNodes::One(|run| &run.certname))
    }
}

#[derive(Default)]
pub struct TypeTime {
    name: String,
    total: f64,
    longest: f64,
    longest_on: String,
    nodes: Vec<String>,
}

pub struct SlowTypes;

impl View for SlowTypes {
    type Row = TypeTime;

    fn title(&self) -> String {
        "Slowest types".into()
    }

    fn key(time: &TypeTime) -> Cow<'_, str> {
        time.name.as_str().into()
    }

    fn columns(&self) -> Vec<Column<TypeTime>> {
        let kind = |time: &TypeTime| if PHASES.contains(&&*time.name) { "phase" } else { "resource type" };
        vec![
            Column::new("type", |time: &TypeTime| Cell::text(&time.name)).grow(),
            Column::new("total", |time: &TypeTime| Cell::Seconds(time.total)),
            Column::new("mean", |time: &TypeTime| Cell::Seconds(time.total / time.nodes.len() as f64)),
            Column::new("longest", |time: &TypeTime| Cell::Seconds(time.longest)),
            Column::new("longest on", |time: &TypeTime| Cell::text(&time.longest_on)).optional(),
            Column::node_count(Tone::Text, |time: &TypeTime| time.nodes.len()).optional(),
            Column::new("kind", move |time: &TypeTime| Cell::toned(kind(time), Tone::Dim)).optional(),
        ]
    }

    fn when_empty(&self) -> String {
        "No latest report has times.".into()
    }

    async fn load(&self, fleet: &ScopedSource, _: &Clock) -> Result<Listing<TypeTime>> {
        let mut types: BTreeMap<String, TypeTime> = BTreeMap::new();
        for TimedRun { certname, parts, .. } in timed_runs(fleet).await? {
            for (name, seconds) in parts {
                let time = types.entry(name.clone()).or_insert_with(|| TypeTime { name, ..TypeTime::default() });
                time.total += seconds;
                if time.nodes.is_empty() || seconds > time.longest {
                    time.longest = seconds;
                    time.longest_on.clone_from(&certname);
                }
                time.nodes.push(certname.clone());
            }
        }
        let mut types: Vec<TypeTime> = types.into_values().collect();
        types.sort_by(|a, b| b.total.total_cmp(&a.total));
        Ok(types.into())
    }

    fn row_nodes(&self) -> Option<RowNodes<TypeTime>> {
        Some(RowNodes::Listed { what: "type".into(), names: |time| time.nodes.iter().collect() })
    }
}
