//! As much of a run as lists need, small enough to keep a year of them in memory.

use std::borrow::Cow;
use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::event::{CausesAtStart, ErrorExample};
use super::{NodeRecord, RunId, RunRecord, RunState};
use crate::model::{AgentLock, Disablement};
use crate::run::{Ending, Outcome};
use crate::text::{self, Folded};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RunSummary {
    pub id: RunId,
    pub started: Timestamp,
    pub updated: Timestamp,
    pub user: String,
    pub context: Option<String>,
    pub title: String,
    pub reason: Option<String>,
    pub query: Option<String>,
    pub state: RunState,
    pub can_resume: bool,
    pub target_count: usize,
    pub counts: BTreeMap<Outcome, usize>,
    pub targets: FoldedNames,
    /// The nodes on which it left Puppet enabled.
    pub enabled: FoldedNames,
    /// The others that it looked at: name, message, since when and when it was seen.
    disabled: Vec<(String, String, Option<Timestamp>, Timestamp)>,
    pub recoveries: Vec<Recovery>,
}

/// A cause that some of a run's nodes had before it, and not after.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Recovery {
    pub example: ErrorExample,
    pub recovered: usize,
    pub of: usize,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct FoldedNames(Vec<String>);

impl FoldedNames {
    fn of<'a>(names: impl IntoIterator<Item = &'a str>) -> Self {
        Self(text::fold_names(names))
    }

    /// A target may itself be named like a range, so there are never more than `most`.
    fn names(&self, most: usize) -> impl Iterator<Item = Cow<'_, str>> {
        let unfold = move |word| match Folded::parse(word) {
            Some(folded) if folded.count() <= most as u64 => folded.names().map(Cow::Owned).collect(),
            _ => vec![Cow::Borrowed(word)],
        };
        self.0.iter().map(String::as_str).flat_map(unfold)
    }
}

impl std::fmt::Display for FoldedNames {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0.join(", "))
    }
}

impl RunSummary {
    pub fn of(record: &RunRecord) -> Self {
        let header = &record.header;
        let mut enabled = Vec::new();
        let mut disabled = Vec::new();
        for (NodeRecord { ending, ended, .. }, target) in record.nodes.iter().zip(&header.targets) {
            match ending.as_ref().and_then(|ending| ending.puppet_lock.as_ref()).zip(*ended) {
                Some((AgentLock::Enabled, _)) => enabled.push(target.name.as_str()),
                Some((AgentLock::Disabled { message, since }, seen)) => {
                    disabled.push((target.name.clone(), text::fit(message, 200), *since, seen));
                }
                None => {}
            }
        }
        Self {
            id: record.id,
            started: header.started,
            updated: record.updated,
            user: header.user.clone(),
            context: header.context.clone(),
            title: header.title.clone(),
            reason: record.reason(),
            query: header.query.clone(),
            state: record.state(),
            can_resume: record.can_resume(),
            target_count: record.nodes.len(),
            counts: record.counts(),
            targets: FoldedNames::of(header.targets.iter().map(|target| target.name.as_str())),
            enabled: FoldedNames::of(enabled),
            disabled,
            recoveries: recoveries(record),
        }
    }

    pub fn is_live(&self) -> bool {
        self.state == RunState::Running
    }

    pub fn names(&self) -> impl Iterator<Item = Cow<'_, str>> {
        self.targets.names(self.target_count)
    }

    pub fn enabled_names(&self) -> impl Iterator<Item = Cow<'_, str>> {
        self.enabled.names(self.target_count)
    }

    pub fn disabled(&self) -> impl Iterator<Item = (&str, Disablement)> {
        self.disabled.iter().map(|(name, message, since, seen)| {
            (name.as_str(), Disablement { message: message.clone(), since: *since, seen: *seen, run: self.id })
        })
    }

    pub fn tally(&self) -> String {
        super::record::describe_counts(&self.counts)
    }
}

impl RunRecord {
    /// Whether the node's report shows that it no longer fails.
    pub fn has_recovered(&self, node: usize) -> bool {
        let ending = self.nodes.get(node).and_then(|node| node.ending.as_deref());
        ending.is_some_and(|ending| ending.verdict.as_deref() == Some(Ending::RECOVERED))
    }
}

fn recoveries(record: &RunRecord) -> Vec<Recovery> {
    let Some(CausesAtStart::Found(causes)) = &record.header.causes else { return Vec::new() };
    let recoveries = causes.iter().map(|cause| Recovery {
        example: cause.example.clone(),
        recovered: cause.nodes.iter().filter(|&&node| record.has_recovered(node)).count(),
        of: cause.nodes.len(),
    });
    recoveries.filter(|recovery| recovery.recovered > 0).collect()
}
