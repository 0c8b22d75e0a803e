//! Who is current, behind, stale or unknown. The rows are groups of nodes, and the export has a row for each node.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde_json::json;
use strum::VariantArray;

use super::command::{AnyView, Arguments, ListCommand, Parameter};
use super::display::{Cell, Clock, Column, Printed, Rich, Tone, folded};
use super::{Listing, RowNodes, View};
use crate::config::Settings;
use crate::model::Table;
use crate::pql::{Path, Versioned};
use crate::problem::{Problem, Result};
use crate::source::queries::{ScopedSource, parse_reference};
use crate::text::{fit, thousands};
use crate::triage::{RolloutNode, VersionReport, VersionSource, VersionStatus};

const SUBJECT: Parameter<VersionSource> = Parameter::operand(
    "SUBJECT",
    "`code`, 'Package[NAME]' in catalogs, package:NAME as installed, or a fact's path [default: the code_package setting, or code]",
    read_subject,
);
const TARGET: Parameter<String> =
    Parameter::option("target", "VERSION", "The value that counts as current [default: the newest]", Parameter::text);
const STANDING: Parameter<VersionStatus> = Parameter::choice("standing", "STANDING", "Only nodes with this standing");

pub const COMMAND: ListCommand = ListCommand {
    name: "rollout",
    about: "Show how far a code version, package or fact value has spread",
    parameters: &[SUBJECT.syntax, TARGET.syntax, STANDING.syntax],
    examples: &[
        ("'Package[nginx]'", "who has which version"),
        ("puppetversion --target 8.10.0", "progress towards a fact's value"),
        ("--standing behind --format names", "the nodes that are still to do"),
    ],
    view,
};

fn read_subject(text: &str, _: &Clock) -> Result<VersionSource> {
    if text.trim().eq_ignore_ascii_case("code") {
        return Ok(VersionSource::CodeVersion);
    }
    if let Some(name) = Versioned::package_in(text) {
        return Ok(VersionSource::Installed(name.into()));
    }
    match parse_reference(text) {
        Ok((kind, title)) if kind == "Package" => Ok(VersionSource::Package(title)),
        // `disks[0]` is a fact.
        Ok((kind, title)) if title.parse::<u32>().is_err() => {
            Err(Problem::usage(format!("a {kind} resource has no version to follow"))
                .next("Give `code`, 'Package[NAME]' or a fact's path."))
        }
        _ => Path::parse(text).map(VersionSource::Fact),
    }
}

fn view(arguments: &Arguments) -> Result<Box<dyn AnyView>> {
    let subject = arguments.get(&SUBJECT)?.unwrap_or_else(|| usual_subject(arguments.settings));
    Ok(Box::new(RolloutList { subject, chosen_target: arguments.get(&TARGET)?, standing: arguments.get(&STANDING)? }))
}

/// The package that carries the site's code, or else the code version.
pub fn usual_subject(settings: &Settings) -> VersionSource {
    settings.triage.code_package.clone().map_or(VersionSource::CodeVersion, VersionSource::Package)
}

pub struct RolloutList {
    pub subject: VersionSource,
    /// Overrules the likely one.
    pub chosen_target: Option<String>,
    /// Keeps only the groups with this standing.
    pub standing: Option<VersionStatus>,
}

/// The nodes with one standing and one value.
pub struct RolloutGroup {
    name: String,
    pub standing: VersionStatus,
    pub value: Option<String>,
    pub nodes: Vec<RolloutNode>,
    folded_names: Rich,
}

impl RolloutGroup {
    pub fn names(&self) -> Vec<&String> {
        self.nodes.iter().map(|node| &node.certname).collect()
    }
}

impl RolloutList {
    pub fn of(subject: VersionSource) -> Self {
        Self { subject, chosen_target: None, standing: None }
    }

    pub fn target<'a>(&'a self, report: &'a VersionReport) -> Option<&'a str> {
        self.chosen_target.as_deref().or(report.likely_target.as_deref())
    }

    /// By standing, and largest first within each.
    pub fn groups(&self, report: &VersionReport) -> Vec<RolloutGroup> {
        let target = self.target(report);
        let mut alike: BTreeMap<(VersionStatus, Option<String>), Vec<RolloutNode>> = BTreeMap::new();
        for node in &report.nodes {
            alike.entry((node.standing(target), node.value.clone())).or_default().push(node.clone());
        }
        let mut groups = Vec::new();
        for ((standing, value), nodes) in alike {
            let name = format!("{standing} {}", value.as_deref().unwrap_or_default()).trim_end().into();
            let folded_names = folded(nodes.iter().map(|node| &node.certname));
            groups.push(RolloutGroup { name, standing, value, nodes, folded_names });
        }
        groups.sort_by_key(|group| (group.standing, Reverse(group.nodes.len())));
        groups
    }

    /// `code version → 2.15.0 (assumed): 31 current, 9 behind`
    fn progress(&self, target: &str, groups: &[RolloutGroup]) -> String {
        let mut counts = Vec::new();
        for (standing, count) in counts_by_standing(groups) {
            if count > 0 {
                counts.push(format!("{} {standing}", thousands(count)));
            }
        }
        let assumed = if self.chosen_target.is_none() { " (assumed)" } else { "" };
        format!("{} → {}{assumed}: {}", self.subject, fit(target, 60), counts.join(", "))
    }

    /// A misspelt subject or target would otherwise read as a rollout that has not begun.
    fn caveat(&self, report: &VersionReport) -> Option<String> {
        let values = || report.nodes.iter().filter_map(|node| node.value.as_ref());
        if !report.nodes.is_empty() && report.doubt.is_none() && values().next().is_none() {
            let hint = match self.subject {
                VersionSource::Fact(_) => " For a package, write 'Package[NAME]'.",
                _ => "",
            };
            return Some(format!("No node has a value for {}.{hint}", self.subject));
        }
        if let Some(target) = &self.chosen_target
            && report.doubt.is_none()
            && !values().any(|value| value == target)
        {
            return Some(format!("No node has {}.", fit(target, 60)));
        }
        report.doubt.clone()
    }
}

impl View for RolloutList {
    type Row = RolloutGroup;

    fn title(&self) -> String {
        "Rollout".into()
    }

    fn key(group: &RolloutGroup) -> Cow<'_, str> {
        group.name.as_str().into()
    }

    fn columns(&self) -> Vec<Column<RolloutGroup>> {
        vec![
            Column::new("standing", |group: &RolloutGroup| Cell::Rich(badge(group.standing))),
            Column::new("value", |group: &RolloutGroup| Cell::text(fit(group.value.as_deref().unwrap_or(""), 44))),
            Column::new("nodes", |group: &RolloutGroup| Cell::Count(group.nodes.len(), Tone::Text)),
            Column::new("names", |group: &RolloutGroup| Cell::Rich(group.folded_names.clone()))
                .grow()
                .printed(Printed::CutToRoom),
        ]
    }

    fn when_empty(&self) -> String {
        match self.standing {
            Some(standing) => format!("No node is {standing}."),
            None => "No nodes.".into(),
        }
    }

    async fn load(&self, fleet: &ScopedSource, _: &Clock) -> Result<Listing<RolloutGroup>> {
        let report = VersionReport::load(fleet, &self.subject).await?;
        let mut rows = self.groups(&report);
        let summary = self.target(&report).map(|target| self.progress(target, &rows));
        if let Some(standing) = self.standing {
            rows.retain(|group| group.standing == standing);
        }
        Ok(Listing { rows, summary, caveat: self.caveat(&report), has_more: false })
    }

    fn row_nodes(&self) -> Option<RowNodes<RolloutGroup>> {
        Some(RowNodes::Listed { what: self.subject.to_string(), names: RolloutGroup::names })
    }

    fn export(&self, groups: &[&RolloutGroup]) -> Table {
        let mut table = Table::new(&["certname", "standing", "value", "reported"], []);
        for group in groups {
            let standing = group.standing.to_string();
            for node in &group.nodes {
                table.rows.push(vec![json!(node.certname), json!(standing), json!(node.value), json!(node.reported)]);
            }
        }
        table
    }
}

/// The number of nodes with each standing, current first.
pub fn counts_by_standing(groups: &[RolloutGroup]) -> Vec<(VersionStatus, usize)> {
    let count =
        |standing| groups.iter().filter(|group| group.standing == standing).map(|group| group.nodes.len()).sum();
    VersionStatus::VARIANTS.iter().map(|&standing| (standing, count(standing))).collect()
}

pub fn standing_tone(standing: VersionStatus) -> Tone {
    match standing {
        VersionStatus::Current => Tone::Good,
        VersionStatus::Ahead => Tone::Accent,
        VersionStatus::Behind => Tone::Warning,
        VersionStatus::Stale => Tone::Unreported,
        VersionStatus::Unknown => Tone::Dim,
    }
}

/// `▼ behind`
pub fn badge(standing: VersionStatus) -> Rich {
    let symbol = match standing {
        VersionStatus::Current => "✓",
        VersionStatus::Ahead => "▲",
        VersionStatus::Behind => "▼",
        VersionStatus::Stale => "○",
        VersionStatus::Unknown => "?",
    };
    Rich::new(format!("{symbol} {standing}"), standing_tone(standing))
}
