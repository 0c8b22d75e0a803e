//! Resource events, singly or counted by class, resource or node.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{ManifestLocation, RowKey, ScopedSource, TimeRange, latest, reference};
use crate::model::EventStatus;
use crate::pql::{Expr, Op, escape_pattern};
use crate::problem::Result;
use crate::text::natural_order;
use crate::text::own_name::NODE;

#[derive(Clone, Debug, Deserialize)]
pub struct ResourceEvent {
    pub certname: String,
    pub report: String,
    pub timestamp: Timestamp,
    pub status: EventStatus,
    pub resource_type: String,
    pub resource_title: String,
    pub property: Option<String>,
    #[serde(default, deserialize_with = "super::diffs::with_plain_checksum")]
    pub old_value: Value,
    #[serde(default, deserialize_with = "super::diffs::with_plain_checksum")]
    pub new_value: Value,
    pub message: Option<String>,
    pub containing_class: Option<String>,
    /// Only Puppet Enterprise keeps it.
    pub corrective_change: Option<bool>,
    /// From its first hunk on. Only [`add_diffs`](Self::add_diffs) sets it.
    #[serde(skip)]
    pub diff: Option<Arc<str>>,
    file: Option<String>,
    line: Option<i64>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct EventFilter {
    /// Without a start or an end, the events are those of each node's latest run.
    pub range: TimeRange,
    pub status: Option<EventStatus>,
    /// The inner `None` is for events outside any class.
    pub class: Option<Option<String>>,
    /// Type and title. In the title, `<node>` stands for a name.
    pub resource: Option<(String, String)>,
    pub node: Option<String>,
}

impl EventFilter {
    /// As a test on `events`.
    pub fn test(&self) -> Expr {
        let class = |name: &Option<String>| match name {
            Some(name) => Expr::equals("containing_class", name),
            None => Expr::is_null("containing_class"),
        };
        let resource = |(kind, title): &(String, String)| {
            let parts: Vec<String> = title.split(NODE).map(escape_pattern).collect();
            Expr::equals("resource_type", kind).and(match parts[..] {
                [_] => Expr::equals("resource_title", title),
                _ => Expr::compare("resource_title", Op::Matches, format!("^{}$", parts.join("[^/ ]+"))),
            })
        };
        let tests = [
            self.status.as_ref().map(|status| Expr::equals("status", status.as_str())),
            self.class.as_ref().map(class),
            self.resource.as_ref().map(resource),
            self.node.as_ref().map(|name| Expr::equals("certname", name)),
        ];
        let runs = self.range.test("timestamp").unwrap_or_else(latest);
        // Only the run's own time spares the server joining every report.
        let reports = self.range.with_whole_runs().test("run_end_time");
        tests.into_iter().chain([reports]).flatten().fold(runs, Expr::and)
    }

    async fn rows<T: DeserializeOwned + Send>(&self, scoped: &ScopedSource, text: &str) -> Result<Vec<T>> {
        if self.range == TimeRange::default() || self.node.is_some() {
            return scoped.rows(text, self.test()).await;
        }
        scoped.naming_few(None).await?.rows(text, self.test()).await
    }
}

impl ResourceEvent {
    pub async fn list(scoped: &ScopedSource, filter: &EventFilter) -> Result<Vec<Self>> {
        let text = "events[certname, report, timestamp, status, resource_type, resource_title, property, old_value, \
            new_value, message, containing_class, corrective_change, file, line] {}";
        let mut events: Vec<Self> = filter.rows(scoped, text).await?;
        events.sort_by(|a, b| {
            let by_node = natural_order(&a.certname, &b.certname);
            by_node.then_with(|| a.place_in_run().cmp(&b.place_in_run()))
        });
        Ok(events)
    }

    /// PuppetDB keeps times to the millisecond, so several events may share one.
    fn place_in_run(&self) -> (Timestamp, &str, &str, Option<&str>) {
        (self.timestamp, &self.resource_type, &self.resource_title, self.property.as_deref())
    }

    pub fn resource(&self) -> String {
        reference(&self.resource_type, &self.resource_title)
    }

    pub fn place(&self) -> ManifestLocation {
        ManifestLocation { file: self.file.clone(), line: self.line }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum EventGrouping {
    Class,
    Resource,
    Node,
}

#[derive(Clone, Debug, Default)]
pub struct EventGroup {
    pub name: String,
    /// Picks this group's events.
    pub filter: EventFilter,
    /// The values that its events were grouped by.
    pub key: RowKey,
    pub failed: usize,
    pub changed: usize,
    pub noop: usize,
    pub skipped: usize,
}

#[derive(Deserialize)]
struct Counted {
    containing_class: Option<String>,
    #[serde(default)]
    resource_type: String,
    #[serde(default)]
    resource_title: String,
    #[serde(default)]
    certname: String,
    status: EventStatus,
    count: usize,
}

impl EventGrouping {
    fn keys(self) -> &'static str {
        match self {
            Self::Class => "containing_class",
            Self::Resource => "resource_type, resource_title",
            Self::Node => "certname",
        }
    }

    /// A group with nothing counted yet, for those of `events` that share the row's class, resource or node.
    fn group_of(self, row: &Counted, events: &EventFilter) -> EventGroup {
        let mut filter = events.clone();
        let (name, key) = match self {
            Self::Class => {
                let class = row.containing_class.clone();
                filter.class = Some(class.clone());
                (class.clone().unwrap_or("(no class)".into()), vec![("containing_class", class)])
            }
            Self::Resource => {
                let kind = row.resource_type.clone();
                let title = row.resource_title.clone();
                filter.resource = Some((kind.clone(), title.clone()));
                (reference(&kind, &title), vec![("resource_type", Some(kind)), ("resource_title", Some(title))])
            }
            Self::Node => {
                filter.node = Some(row.certname.clone());
                (row.certname.clone(), vec![("certname", Some(row.certname.clone()))])
            }
        };
        EventGroup { name, filter, key, ..EventGroup::default() }
    }

    /// Worst first.
    pub async fn count(self, scoped: &ScopedSource, events: &EventFilter) -> Result<Vec<EventGroup>> {
        let text = format!("events[{keys}, status, count()] {{ group by {keys}, status }}", keys = self.keys());
        let mut groups: BTreeMap<RowKey, EventGroup> = BTreeMap::new();
        for row in events.rows::<Counted>(scoped, &text).await? {
            let empty = self.group_of(&row, events);
            let group = groups.entry(empty.key.clone()).or_insert(empty);
            match row.status {
                EventStatus::Failure => group.failed += row.count,
                EventStatus::Success => group.changed += row.count,
                EventStatus::Noop | EventStatus::Audit => group.noop += row.count,
                EventStatus::Skipped | EventStatus::Other(_) => group.skipped += row.count,
            }
        }
        let mut groups: Vec<EventGroup> = groups.into_values().collect();
        groups.sort_by_key(|group| Reverse((group.failed, group.changed, group.noop)));
        Ok(groups)
    }
}
