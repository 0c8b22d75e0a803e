//! What happened to some nodes, in order of time.
//!
//! Start at [`Timeline::load`]. `reports.rs` reads Puppet's part of it, and `snapshots.rs` what only copies of the
//! fleet can show.

mod reports;
mod snapshots;

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use serde_json::Value;

use super::Fingerprint;
use crate::pql::Entity;
use crate::problem::Result;
use crate::run::PastRuns;
use crate::run::journal::RunSummary;
use crate::source::queries::{ScopedSource, TimeRange};
use crate::source::{Origin, Source};
use crate::text::own_name::{without_checksums, without_own_name};

/// Equal things fold into one row while no more than this lies between one and the next.
const LONGEST_GAP: SignedDuration = SignedDuration::from_mins(90);

/// At one moment, what comes later here happened later.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum EntryKind {
    Boot,
    /// One of pupdeck's.
    Run,
    /// A new code version.
    Code,
    #[default]
    Changed,
    /// The first failed run after good ones.
    Failed,
    Recovered,
    Fact,
    Class,
}

#[derive(Clone, Debug, Default)]
pub struct Entry {
    pub kind: EntryKind,
    pub first: Timestamp,
    pub last: Timestamp,
    pub nodes: BTreeSet<String>,
    /// How often it happened, over all its nodes. Of a failure, the failed runs that followed count too.
    pub times: usize,
    /// A resource, a fact's path or a class.
    pub subject: Option<String>,
    pub property: Option<String>,
    pub old: Value,
    pub new: Value,
    pub diff: Option<Arc<str>>,
    pub message: Option<String>,
    pub is_corrective: bool,
    /// A failure whose start is before the reports that were read.
    pub began_earlier: bool,
    /// Of a failure, so that addresses and process numbers in its message do not keep it from folding.
    error_shape: Option<Fingerprint>,
    /// One of the reports behind it.
    pub report: Option<String>,
    pub run: Option<Arc<RunSummary>>,
    /// For a fact or a class: it changed at some time between this and `first`.
    pub after: Option<Timestamp>,
}

impl Entry {
    fn on(certname: &str, kind: EntryKind, time: Timestamp) -> Self {
        Self { kind, first: time, last: time, nodes: [certname.into()].into(), times: 1, ..Self::default() }
    }

    /// The text with `<node>` for the name of the entry's first node.
    fn nameless(&self, text: &str) -> String {
        without_own_name(text, self.nodes.first().map_or("", String::as_str))
    }

    /// What equal entries share.
    fn likeness(&self) -> String {
        let edits = self
            .diff
            .as_deref()
            .map(|diff| Vec::from_iter(diff.lines().filter(|line| line.starts_with(['+', '-']))).join("\n"));
        let what = match (self.kind, edits) {
            (_, Some(edits)) => edits,
            (EntryKind::Failed, _) => format!("{:?}", (&self.error_shape, self.began_earlier)),
            (EntryKind::Changed, _) => without_checksums(&format!("{} {}", self.old, self.new)),
            _ => format!("{} {}", self.old, self.new),
        };
        let subject = self.nameless(self.subject.as_deref().unwrap_or_default());
        format!("{:?}", (self.kind, subject, &self.property, self.nameless(&what), self.is_corrective, self.after))
    }

    fn absorb(&mut self, later: Self) {
        if self.subject != later.subject {
            self.subject = later.subject.as_deref().map(|subject| later.nameless(subject));
        }
        if self.diff != later.diff {
            self.diff = later.diff.as_deref().map(|diff| later.nameless(diff).into());
        }
        if self.message != later.message {
            self.message = later.message.as_deref().map(|message| without_checksums(&later.nameless(message)));
        }
        for (own, other) in [(&mut self.old, &later.old), (&mut self.new, &later.new)] {
            if let Some(text) = other.as_str().filter(|_| own != other) {
                *own = without_checksums(&later.nameless(text)).into();
            }
        }
        self.last = later.last;
        self.times += later.times;
        self.nodes.extend(later.nodes);
    }
}

pub struct Timeline {
    /// Newest first.
    pub entries: Vec<Entry>,
    /// When the server's oldest report ended.
    pub reach: Option<Timestamp>,
    /// What it may lack, as sentences.
    pub gaps: Vec<String>,
}

impl Timeline {
    /// `earlier` are snapshots, in any order.
    pub async fn load(
        fleet: &ScopedSource,
        range: TimeRange,
        runs: &PastRuns,
        earlier: &[Arc<dyn Source>],
    ) -> Result<Self> {
        let (puppet, reach, boots, own_runs, compared) = tokio::try_join!(
            reports::entries(fleet, range),
            reports::reach(fleet),
            boots(fleet),
            runs_on(fleet, runs, range),
            snapshots::entries(fleet, earlier),
        )?;
        let is_in_range = |entry: &Entry| {
            range.since.is_none_or(|since| entry.last >= since)
                && range.until.is_none_or(|until| entry.after.unwrap_or(entry.first) < until)
        };
        let mut entries = folded([puppet.entries, boots, compared].into_iter().flatten().filter(is_in_range).collect());
        entries.extend(own_runs.into_iter().filter(is_in_range));
        entries.sort_by_key(|entry| Reverse((entry.first, entry.kind)));
        Ok(Self { entries, reach, gaps: puppet.gaps })
    }
}

fn folded(mut entries: Vec<Entry>) -> Vec<Entry> {
    entries.sort_by(|a, b| (a.first, &a.subject, &a.nodes).cmp(&(b.first, &b.subject, &b.nodes)));
    let mut rows: Vec<Entry> = Vec::new();
    let mut latest_row: HashMap<String, usize> = HashMap::new();
    for entry in entries {
        let likeness = entry.likeness();
        match latest_row.get(&likeness).map(|&row| &mut rows[row]) {
            Some(row) if entry.first.duration_since(row.last) <= LONGEST_GAP => row.absorb(entry),
            _ => {
                latest_row.insert(likeness, rows.len());
                rows.push(entry);
            }
        }
    }
    rows
}

/// Facts tell only of the last one.
async fn boots(fleet: &ScopedSource) -> Result<Vec<Entry>> {
    #[derive(Deserialize)]
    struct Row {
        certname: String,
        timestamp: Timestamp,
        #[serde(default, rename = "facts.system_uptime.seconds")]
        seconds: Value,
    }
    let rows: Vec<Row> = fleet.rows("inventory[certname, timestamp, facts.system_uptime.seconds ] {}", None).await?;
    let boot = |row: &Row| {
        let time = row.timestamp.checked_sub(SignedDuration::from_secs(row.seconds.as_i64()?)).ok()?;
        Some(Entry::on(&row.certname, EntryKind::Boot, time))
    };
    Ok(rows.iter().filter_map(boot).collect())
}

async fn runs_on(fleet: &ScopedSource, runs: &PastRuns, range: TimeRange) -> Result<Vec<Entry>> {
    let (certnames, runs) = tokio::try_join!(fleet.names(Entity::Nodes, None), runs.list())?;
    let certnames: HashSet<String> = certnames.into_iter().collect();
    // The journal is this machine's, and a snapshot may be of any fleet and any time.
    let taken = matches!(fleet.source.origin(), Origin::Snapshot { .. }).then(|| fleet.source.now());
    let takes_any_host = fleet.scope.is_everything() && taken.is_none();
    let entry = |run: Arc<RunSummary>| {
        let names = run.names().map(|name| name.to_lowercase());
        let nodes: BTreeSet<String> = names.filter(|name| takes_any_host || certnames.contains(name)).collect();
        let (first, last, times) = (run.started, run.updated, nodes.len());
        (times > 0).then(|| Entry {
            kind: EntryKind::Run,
            first,
            last,
            nodes,
            times,
            run: Some(run),
            ..Entry::default()
        })
    };
    let is_in_time =
        |run: &Arc<RunSummary>| Some(run.updated) >= range.since && taken.is_none_or(|taken| run.started <= taken);
    Ok(runs.into_iter().filter(is_in_time).filter_map(entry).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn changes_of_one_file_fold_without_the_checksums_that_differ() {
        let change = |(certname, new): (&str, &str)| Entry {
            subject: Some("File[/etc/motd]".into()),
            old: "{sha256}0a".into(),
            new: new.into(),
            ..Entry::on(certname, EntryKind::Changed, Timestamp::UNIX_EPOCH)
        };
        let rows = folded([("web1", "{sha256}1b"), ("web2", "{sha256}2c"), ("web3", "{sha256}2c")].map(change).into());
        let told = Vec::from_iter(rows.iter().map(|row| (row.nodes.len(), row.old.as_str(), row.new.as_str())));
        assert_eq!(told, [(3, Some("{sha256}0a"), Some("{sha256}<differs>"))]);
    }
}
