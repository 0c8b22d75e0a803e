//! A run as Puppet reports it: logs, events and metrics.

use std::fmt::Write;

use jiff::{SignedDuration, Timestamp};

use super::catalog::manifest_of;
use super::changes::{self, ResourceChange};
use super::{Activity, DemoFleet, DemoNode, DemoRun, Flavour, awkward, json, quoted, uuid};
use crate::source::snapshot::wire::{Json, ReportedResource, WireEvent, WireReport};

/// A run's report, and its log as a terminal would show it.
pub struct Transcript {
    pub lines: Vec<TranscriptLine>,
    pub report: WireReport,
}

pub struct TranscriptLine {
    /// Puppet's name for it: `notice`, `warning` or `err`.
    pub level: &'static str,
    /// `Puppet`, or the path of a resource's property.
    pub source: String,
    pub message: String,
    place: Option<(String, i64)>,
}

impl TranscriptLine {
    fn general(level: &'static str, message: String) -> Self {
        Self { level, source: "Puppet".into(), message, place: None }
    }

    fn about(change: &ResourceChange, level: &'static str, message: String) -> Self {
        let ResourceChange { class, kind, title, property, line, .. } = change;
        let source = format!("/Stage[main]/{class}/{kind}[{title}]/{property}");
        Self { level, source, message, place: Some((manifest_of(class), *line)) }
    }

    fn json(&self, time: Timestamp) -> String {
        let level = self.level;
        let source = quoted(&self.source);
        let message = quoted(&self.message);
        let place = match &self.place {
            Some((file, line)) => format!(r#""file":"{file}","line":{line}"#),
            None => r#""file":null,"line":null"#.into(),
        };
        format!(
            r#"{{"level":"{level}","source":{source},"message":{message},"tags":["{level}"],"time":"{time:.3}",{place}}}"#
        )
    }
}

impl DemoFleet {
    pub(super) fn start_of(&self, node: &DemoNode, run: DemoRun) -> Timestamp {
        run.end - SignedDuration::from_millis(self.dice(node.index, -run.end.as_millisecond()).i64(6_000..28_000))
    }

    pub fn transcript(&self, node: &DemoNode, run: DemoRun) -> Transcript {
        let mut dice = self.dice(node.index, run.end.as_millisecond());
        let transaction_uuid = Some(uuid(&mut dice));
        let catalog_uuid = Some(uuid(&mut dice));
        let start = self.start_of(node, run);
        let seconds = run.end.duration_since(start).as_secs_f64();
        let changes = changes::of(node, run, &mut dice);
        let lines = log(node, run, &changes, seconds);
        let time_of = |position| if position == 0 { start } else { run.end };
        let logs: Vec<String> = lines.iter().enumerate().map(|(position, line)| line.json(time_of(position))).collect();
        let count = |status| changes.iter().filter(|change| event_status(change, run) == status).count();
        let failed = count("failure");
        let changed = count("success");
        let pending = count("noop");
        let status = match (failed, changed) {
            (0, 0) => "unchanged",
            (0, _) => "changed",
            _ => "failed",
        };
        let is_cached = run.activity == Activity::UseCachedCatalog;
        let mut report = WireReport {
            certname: node.certname.clone(),
            environment: Some(node.environment.into()),
            producer: Some(node.certname.clone()),
            producer_timestamp: run.end,
            start_time: start,
            end_time: run.end,
            puppet_version: Some(node.os.puppet.into()),
            report_format: Some(12),
            configuration_version: Some(run.release.to_string()),
            transaction_uuid,
            catalog_uuid,
            code_id: None,
            job_id: None,
            cached_catalog_status: Some(if is_cached { "on_failure" } else { "not_used" }.into()),
            status: Some(status.into()),
            noop: Some(run.noop),
            noop_pending: Some(pending > 0),
            corrective_change: None,
            kind: None,
            resources: changes.iter().map(|change| resource(change, run)).collect(),
            logs: Some(json(format!("[{}]", logs.join(",")))),
            metrics: Some(metrics(failed, changed, pending, seconds)),
        };
        if self.flavour == Flavour::Test && run.end == self.latest_slot(node) {
            awkward::alter_latest_report(node, &mut report);
        }
        Transcript { lines, report }
    }
}

fn event_status(change: &ResourceChange, run: DemoRun) -> &'static str {
    match change.error {
        Some(_) => "failure",
        None if run.noop => "noop",
        None => "success",
    }
}

fn message(change: &ResourceChange, run: DemoRun) -> String {
    let ResourceChange { property, old, new, .. } = change;
    match &change.error {
        Some(error) if run.noop => format!("Could not evaluate: {error}"),
        Some(error) => format!("change from '{old}' to '{new}' failed: {error}"),
        None if run.noop => format!("current_value '{old}', should be '{new}' (noop)"),
        None if matches!(run.activity, Activity::Flap | Activity::RestartService) => {
            format!("{property} changed '{old}' to '{new}' (corrective)")
        }
        None if change.kind == "Exec" => "executed successfully".into(),
        None => format!("{property} changed '{old}' to '{new}'"),
    }
}

fn log(node: &DemoNode, run: DemoRun, changes: &[ResourceChange], seconds: f64) -> Vec<TranscriptLine> {
    let DemoNode { certname, environment, .. } = node;
    let mut lines = if run.activity == Activity::UseCachedCatalog {
        let cause = format!("Could not find class ::profile::legacy_ntp for {certname}");
        vec![
            TranscriptLine::general(
                "err",
                format!("Could not retrieve catalog from remote server: Error 500 on SERVER: {cause}"),
            ),
            TranscriptLine::general("notice", format!("Using cached catalog from environment '{environment}'")),
        ]
    } else {
        let took = seconds * 0.2;
        let compiled = format!("Compiled catalog for {certname} in environment {environment} in {took:.2} seconds");
        vec![TranscriptLine::general("notice", compiled)]
    };
    if node.os.puppet.starts_with('7') && run.activity != Activity::UseCachedCatalog {
        let warning =
            "This method is deprecated, please use the stdlib validate_legacy function, with Stdlib::Compat::Bool.";
        lines.push(TranscriptLine::general("warning", warning.into()));
    }
    if run.activity == Activity::LogError {
        let cause = "iptables-save: table 'nat' is incompatible, use the 'nft' tool";
        lines.push(TranscriptLine::general("err", format!("Could not prefetch firewall provider 'iptables': {cause}")));
    }
    for change in changes {
        lines.extend(change.diff.clone().map(|diff| TranscriptLine::about(change, "notice", diff)));
        lines.push(TranscriptLine::about(
            change,
            if change.error.is_some() { "err" } else { "notice" },
            message(change, run),
        ));
    }
    lines.push(TranscriptLine::general("notice", format!("Applied catalog in {:.2} seconds", seconds * 0.7)));
    lines
}

fn resource(change: &ResourceChange, run: DemoRun) -> ReportedResource {
    let ResourceChange { class, kind, title, property, .. } = change;
    let event = WireEvent {
        status: event_status(change, run).into(),
        timestamp: run.end,
        name: Some(format!("{property}_changed")),
        property: Some((*property).into()),
        old_value: change.old.as_str().into(),
        new_value: change.new.as_str().into(),
        message: Some(message(change, run)),
        corrective_change: None,
    };
    ReportedResource {
        resource_type: (*kind).into(),
        resource_title: title.clone(),
        timestamp: run.end,
        skipped: false,
        file: Some(manifest_of(class)),
        line: Some(change.line),
        containment_path: Some(vec!["Stage[main]".into(), class.clone(), format!("{kind}[{title}]")]),
        corrective_change: None,
        events: vec![event],
    }
}

fn metrics(failed: usize, changed: usize, pending: usize, seconds: f64) -> Json {
    let out_of_sync = failed + changed + pending;
    let counts = [
        ("resources", "total", 21),
        ("resources", "failed", failed),
        ("resources", "changed", changed),
        ("resources", "out_of_sync", out_of_sync),
        ("resources", "skipped", 0),
        ("changes", "total", changed),
        ("events", "failure", failed),
        ("events", "success", changed),
        ("events", "noop", pending),
        ("events", "total", out_of_sync),
    ];
    let shares = [
        ("fact_generation", 0.1),
        ("config_retrieval", 0.2),
        ("package", 0.31),
        ("file", 0.22),
        ("service", 0.12),
        ("exec", 0.05),
        ("total", 1.0),
    ];
    let mut text = String::new();
    for (category, name, value) in counts {
        let _ = write!(text, r#",{{"category":"{category}","name":"{name}","value":{value}}}"#);
    }
    for (name, share) in shares {
        let _ = write!(text, r#",{{"category":"time","name":"{name}","value":{:.2}}}"#, seconds * share);
    }
    json(format!("[{}]", &text[1..]))
}
