//! What a Puppet run changed or would change, grouped across its nodes.
//!
//! It is read from what Puppet printed, so it needs no PuppetDB, and works on any run in the journal.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::sync::{Arc, LazyLock};

use indexmap::IndexMap;
use regex::Regex;
use serde::Serialize;

use super::groups::each_line;
use super::journal::output::Frame;
use super::journal::{Journal, RunRecord};
use super::scrollback::OutputLine;
use super::{Ending, Outcome};
use crate::model::resource_of_log;
use crate::source::queries::is_checksum;
use crate::text::own_name::{DIFFERS, without_checksums, without_own_name};
use crate::text::{self, count_of};

/// Of one resource's diff. The node's output has it whole.
const MOST_DIFF_LINES: usize = 2_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ChangeStatus {
    Failed,
    Changed,
    Noop,
}

/// With `<node>` for the node's own name.
#[derive(Clone, Debug, Serialize)]
pub struct Change {
    /// Empty for an error that is about no resource.
    pub resource: String,
    pub property: Option<String>,
    pub status: ChangeStatus,
    pub message: String,
    /// From its first hunk on.
    pub diff: Vec<String>,
}

/// Nodes that ended alike, with the same changes.
#[derive(Clone, Debug)]
pub struct ChangeGroup {
    pub nodes: Vec<usize>,
    pub ending: Arc<Ending>,
    /// The first node's, without the checksums that others do not share. `Err` says why they are not known.
    pub changes: Arc<Result<Vec<Change>, String>>,
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is fixed")
}

impl Change {
    /// `File[/etc/motd] +1 −1`, `Package[nginx] 1.22.1 → 1.24.0` or `Service[nginx] refresh`.
    pub fn brief(&self) -> String {
        static VALUES: LazyLock<Regex> = LazyLock::new(|| {
            pattern(r"^(?:current_value '?(.*?)'?, should be|\w+ changed '?(.*?)'? to) '?(.*?)'?(?: \(noop\))?$")
        });
        let count = |sign| self.diff.iter().filter(|line| line.starts_with(sign)).count();
        let what = match VALUES.captures(&self.message) {
            _ if self.status == ChangeStatus::Failed => text::fit(&self.message, 200),
            _ if !self.diff.is_empty() => format!("+{} −{}", count('+'), count('-')),
            _ if self.message.contains("riggered 'refresh'") => "refresh".into(),
            _ if self.property.as_deref() == Some("returns") => "run".into(),
            Some(values) if is_checksum(&values[3]) => "content".into(),
            Some(values) => {
                let property = self.property.as_ref().filter(|name| *name != "ensure");
                let old = values.get(1).or(values.get(2)).map_or("", |old| old.as_str());
                let [old, new] = [old, &values[3]].map(|value| text::fit(value, 40));
                format!("{}{old} → {new}", property.map(|name| format!("{name} ")).unwrap_or_default())
            }
            None if self.message.starts_with("defined content as") => "created".into(),
            None => text::fit(&self.message, 60),
        };
        let caveat = if self.diff.is_empty() && self.message.contains(DIFFERS) { " (checksums differ)" } else { "" };
        format!("{} {what}{caveat}", self.resource).trim().into()
    }

    /// What two equal changes share. Checksums and line numbers differ wherever a file holds the node's name.
    pub fn likeness(&self) -> impl Ord + std::fmt::Debug + '_ {
        let edits: Vec<&String> = self.diff.iter().filter(|line| line.starts_with(['+', '-'])).collect();
        let message =
            (edits.is_empty() || self.status == ChangeStatus::Failed).then(|| without_checksums(&self.message));
        (&self.resource, &self.property, self.status, message, edits)
    }

    /// Whether one reads as the other does. With no diff, that takes equal checksums too.
    fn reads_as(&self, other: &Self) -> bool {
        self.resource == other.resource
            && self.likeness() == other.likeness()
            && (!self.diff.is_empty() || self.message == other.message)
    }
}

/// Takes Puppet's lines one by one.
#[derive(Default)]
struct LogReader {
    /// By resource and property. Puppet's last word on each is the one that says what became of it.
    changes: IndexMap<(String, Option<String>), Change>,
    /// The change whose diff is being printed.
    diff_of: Option<usize>,
    /// The change whose message may go on in the next line.
    message_of: Option<usize>,
    first_error: Option<String>,
    is_cut: bool,
}

impl LogReader {
    fn take(&mut self, line: &OutputLine, certname: &str) {
        static ABOUT_A_RESOURCE: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"^(Notice|Error): (/Stage\[.*?\])(?:/(\w+))?:(?: (.*))?$"));
        self.is_cut |= line.source == Frame::Cut;
        let text = without_own_name(&line.text, certname);
        if line.source == Frame::Stdout
            && let Some(change) = self.diff_of.and_then(|at| self.changes.get_index_mut(at)).map(|(_, change)| change)
        {
            if text.is_empty() || text.starts_with([' ', '+', '-', '@', '\\']) {
                if (text.starts_with("@@ ") || !change.diff.is_empty()) && !text.is_empty() {
                    self.is_cut |= change.diff.len() >= MOST_DIFF_LINES;
                    change.diff.extend(Some(text).filter(|_| change.diff.len() < MOST_DIFF_LINES));
                }
                return;
            }
            self.diff_of = None;
        }
        let is_own_line =
            ["Notice: ", "Info: ", "Debug: ", "Warning: ", "Error: "].iter().any(|level| text.starts_with(level));
        if let Some(at) = self.message_of.take_if(|_| line.source == Frame::Stdout).filter(|_| !is_own_line) {
            self.changes[at].message += &format!("\n{}", text.replace(" (corrective)", ""));
            self.message_of = Some(at);
            return;
        }
        let Some(found) = ABOUT_A_RESOURCE.captures(&text) else {
            // Facter's errors leave the catalog whole.
            let error = text.strip_prefix("Error: ").filter(|error| !error.starts_with("Facter"));
            self.first_error = self.first_error.take().or(error.map(Into::into));
            return;
        };
        let resource = resource_of_log(&found[2]).unwrap_or(&found[2]).to_owned();
        let property = found.get(3).map(|name| name.as_str().to_owned());
        let message = found.get(4).map_or("", |message| message.as_str()).replace(" (corrective)", "");
        let status = match &found[1] {
            "Error" => ChangeStatus::Failed,
            _ if message.starts_with("current_value ")
                || message.ends_with("(noop)")
                || message.starts_with("Would have") =>
            {
                ChangeStatus::Noop
            }
            _ if property.is_none() && !message.starts_with("Triggered") => return,
            _ => ChangeStatus::Changed,
        };
        let entry = self.changes.entry((resource.clone(), property.clone()));
        if message.is_empty() {
            self.diff_of = Some(entry.index());
        } else if status != ChangeStatus::Failed {
            self.message_of = Some(entry.index());
        }
        let change = entry.or_insert(Change { resource, property, status, message: String::new(), diff: Vec::new() });
        // The two streams may arrive in either order.
        if change.status != ChangeStatus::Failed || status == ChangeStatus::Failed {
            change.status = status;
            change.message = message;
        }
    }

    fn finish(self, ending: &Ending) -> Result<Vec<Change>, String> {
        let mut changes: Vec<Change> = self.changes.into_values().collect();
        if changes.iter().all(|change| change.status != ChangeStatus::Failed) {
            let status = ChangeStatus::Failed;
            let error = |message| Change { resource: String::new(), property: None, status, message, diff: Vec::new() };
            changes.extend(self.first_error.map(error));
        }
        changes.sort_by_key(|change| change.status != ChangeStatus::Failed);
        if self.is_cut {
            return Err("there are too many changes to compare: see the output".into());
        }
        if changes.is_empty() && ending.outcome == Outcome::Ok && !ending.reason.starts_with("unchanged") {
            return Err("Puppet printed no changes: its log_level or logdest may hide them".into());
        }
        Ok(changes)
    }
}

/// It reads each node once, when it has ended.
#[derive(Default)]
pub struct ChangeGrouper {
    is_read: Vec<bool>,
    groups: Vec<ChangeGroup>,
    /// A group's place, by a text that its nodes share.
    places: HashMap<String, usize>,
}

impl ChangeGrouper {
    /// The nodes that started and have ended: failures first, then the largest.
    pub fn groups(&mut self, journal: &Journal, record: &RunRecord) -> Vec<ChangeGroup> {
        self.is_read.resize(record.nodes.len(), false);
        for (node, state) in record.nodes.iter().enumerate() {
            let Some(ending) = state.ending.clone().filter(|_| state.started.is_some()) else { continue };
            if std::mem::replace(&mut self.is_read[node], true) {
                continue;
            }
            let mut log = LogReader::default();
            let read = each_line(journal, record.id, node, |line| log.take(&line, record.name(node)));
            let changes = match read {
                _ if record.only_asks() => Ok(Vec::new()),
                Ok(()) => log.finish(&ending),
                Err(problem) => Err(problem.cause),
            };
            let reason = without_own_name(&ending.reason, record.name(node));
            let likeness = changes.as_ref().map(|changes| {
                let mut each: Vec<_> = changes.iter().map(Change::likeness).collect();
                each.sort();
                each
            });
            let key = format!("{:?}", (ending.outcome, &reason, likeness));
            let place = *self.places.entry(key).or_insert(self.groups.len());
            if place == self.groups.len() {
                let ending =
                    Arc::new(Ending { is_unhealthy: ending.is_unhealthy, ..Ending::new(ending.outcome, reason) });
                self.groups.push(ChangeGroup { nodes: Vec::new(), ending, changes: Arc::new(changes) });
            } else if let (Ok(shown), Ok(changes)) = (Arc::make_mut(&mut self.groups[place].changes), &changes) {
                drop_unshared_checksums(shown, changes);
            }
            self.groups[place].nodes.push(node);
        }
        let mut groups = self.groups.clone();
        for group in &mut groups {
            group.nodes.sort_unstable();
        }
        let rank = |group: &ChangeGroup| (!group.ending.outcome.is_failure(), group.is_idle(record));
        groups.sort_by_key(|group| (rank(group), Reverse(group.nodes.len()), group.nodes[0]));
        groups
    }
}

fn drop_unshared_checksums(shown: &mut [Change], others: &[Change]) {
    let said: HashSet<_> = others.iter().map(|change| (change.resource.clone(), change.message.clone())).collect();
    for change in shown {
        if !said.contains(&(change.resource.clone(), change.message.clone())) {
            change.message = without_checksums(&change.message);
        }
    }
}

impl ChangeGroup {
    pub fn known_changes(&self) -> &[Change] {
        self.changes.as_deref().unwrap_or_default()
    }

    fn is_idle(&self, record: &RunRecord) -> bool {
        record.only_applies()
            && self.ending.outcome == Outcome::Ok
            && self.changes.as_ref().as_ref().is_ok_and(Vec::is_empty)
    }

    /// One line. Where it has all the changes of the `first` group, only the others are named.
    pub fn headline(&self, first: Option<&Self>, record: &RunRecord) -> String {
        let briefs = |changes: &mut dyn Iterator<Item = &Change>| {
            changes.take(20).map(Change::brief).collect::<Vec<_>>().join(" · ")
        };
        let own = match &*self.changes {
            Err(why) => return format!("{}; {why}", self.ending.reason),
            Ok(_) if self.is_idle(record) => return "nothing to change".into(),
            Ok(changes) if changes.is_empty() => return self.ending.reason.clone(),
            Ok(changes) => changes,
        };
        let common = first.filter(|first| first.nodes != self.nodes).map_or(&[][..], Self::known_changes);
        let is_in = |change: &Change, others: &[Change]| others.iter().any(|other| other.reads_as(change));
        if (1..own.len().min(100)).contains(&common.len()) && common.iter().all(|change| is_in(change, own)) {
            return format!("the same, and {}", briefs(&mut own.iter().filter(|change| !is_in(change, common))));
        }
        let ending = if self.ending.is_unhealthy { format!("{} · ", self.ending.reason) } else { String::new() };
        ending + &briefs(&mut own.iter())
    }
}

/// One node's own, where a group has only those of its first node.
pub fn of_node(journal: &Journal, record: &RunRecord, node: usize) -> Vec<Change> {
    let mut log = LogReader::default();
    let read = each_line(journal, record.id, node, |line| log.take(&line, record.name(node)));
    read.map(|()| log.changes.into_values().collect()).unwrap_or_default()
}

/// `would change 38 nodes, in 2 ways; nothing on 2`.
pub fn outline(groups: &[ChangeGroup], record: &RunRecord) -> String {
    let size = |groups: &[&ChangeGroup]| groups.iter().map(|group| group.nodes.len()).sum::<usize>();
    let mut parts = Vec::new();
    for (status, verb) in [(ChangeStatus::Changed, "changed"), (ChangeStatus::Noop, "would change")] {
        let has = |group: &&ChangeGroup| group.known_changes().iter().any(|change| change.status == status);
        let found: Vec<&ChangeGroup> = groups.iter().filter(has).collect();
        let ways = if found.len() > 1 { format!(", in {} ways", found.len()) } else { String::new() };
        parts.extend((!found.is_empty()).then(|| format!("{verb} {}{ways}", count_of(size(&found), "node"))));
    }
    let mut count = |words: &str, test: &dyn Fn(&&ChangeGroup) -> bool| {
        let nodes = size(&Vec::from_iter(groups.iter().filter(test)));
        parts.extend((nodes > 0).then(|| format!("{words} {}", text::thousands(nodes))));
    };
    count("nothing on", &|group| group.is_idle(record));
    count("failed on", &|group| group.ending.outcome.is_failure());
    count("not known on", &|group| group.changes.is_err());
    parts.join("; ")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(log: &str, certname: &str, reason: &str) -> Result<Vec<Change>, String> {
        let mut reader = LogReader::default();
        for text in log.lines() {
            reader.take(&OutputLine { source: Frame::Stdout, text: text.into(), pens: Vec::new() }, certname);
        }
        reader.finish(&Ending::new(Outcome::Ok, reason))
    }

    fn edit(node: &str, line: usize) -> Vec<Change> {
        let source = format!("Notice: /Stage[main]/Web/File[/etc/{node}.conf]/content:");
        let log = format!(
            "{source} \n--- a\n+++ b\n@@ -{line} +{line} @@\n-name {node}\n+host {node}\n\n\
             {source} current_value '{{sha256}}{line}', should be '{{sha256}}0' (noop) (corrective)\n\
             Notice: Class[Web]: Would have triggered 'refresh' from 1 event\n\
             Notice: /Stage[main]/Web/Service[web]: Would have triggered 'refresh' from 1 event\n\
             Notice: /Stage[main]/Web/Package[web]/ensure: current_value '1.2', should be '1.3' (noop)"
        );
        read(&log, node, "noop").unwrap()
    }

    #[test]
    fn equal_edits_are_alike_whatever_the_name_and_the_line() {
        let (one, other) = (edit("web1", 3), edit("web2", 8));
        let briefs = Vec::from_iter(one.iter().map(Change::brief));
        assert_eq!(briefs, ["File[/etc/<node>.conf] +1 −1", "Service[web] refresh", "Package[web] 1.2 → 1.3"]);
        assert!(one.iter().zip(&other).all(|(a, b)| a.status == ChangeStatus::Noop && a.likeness() == b.likeness()));
    }

    #[test]
    fn a_value_of_several_lines_is_read_whole() {
        let log = "Notice: /Stage[main]/A/Notify[a]/message: current_value 'absent', should be 'one\ntwo' (noop)\nNotice: Done";
        let change = &read(log, "web1", "noop").unwrap()[0];
        assert!(change.status == ChangeStatus::Noop && change.message.ends_with("'one\ntwo' (noop)"), "{change:?}");
    }

    #[test]
    fn a_quiet_log_is_not_taken_for_no_change() {
        assert!(read("", "web1", "changed").is_err());
        assert!(read("", "web1", "unchanged").unwrap().is_empty());
    }

    #[test]
    fn files_with_no_diff_are_alike_but_not_called_equal() {
        let changed = |sum: &str| {
            let log = format!(
                "Notice: /Stage[main]/A/File[/a]/content: content changed '{{sha256}}0a' to '{{sha256}}{sum}'\n\
                 Notice: /Stage[main]/A/File[/b]/ensure: defined content as '{{sha256}}0b'"
            );
            read(&log, "web1", "changed").unwrap()
        };
        let (mut shown, other) = (changed("1c"), changed("2d"));
        assert!(shown[0].likeness() == other[0].likeness() && !shown[0].reads_as(&other[0]));
        drop_unshared_checksums(&mut shown, &other);
        let briefs = Vec::from_iter(shown.iter().map(Change::brief));
        assert_eq!(briefs, ["File[/a] content (checksums differ)", "File[/b] created"]);
        assert_eq!(shown[0].message, "content changed '{sha256}<differs>' to '{sha256}<differs>'");
    }

    #[test]
    fn facters_errors_are_no_failed_changes() {
        let facter = "Error: Facter: Permission denied @ rb_sysopen - /proc/1/environ";
        assert!(read(facter, "web1", "unchanged").unwrap().is_empty());
        let changes = read(&format!("{facter}\nError: Could not find class a"), "web1", "exit 1").unwrap();
        assert_eq!(Vec::from_iter(changes.iter().map(Change::brief)), ["Could not find class a"]);
    }
}
