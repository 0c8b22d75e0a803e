//! The events of the latest reports, singly or counted by class, resource or node.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;

use super::{ManifestLocation, ScopedSource, latest, reference};
use crate::pql::Expr;
use crate::problem::Result;

#[derive(Clone, Debug, Deserialize)]
pub struct ResourceEvent {
    pub certname: String,
    pub report: String,
    pub timestamp: Timestamp,
    /// `failure`, `success`, `noop`, `skipped` or `audit`.
    pub status: String,
    pub resource_type: String,
    pub resource_title: String,
    pub property: Option<String>,
    #[serde(default)]
    pub old_value: Value,
    #[serde(default)]
    pub new_value: Value,
    pub message: Option<String>,
    pub containing_class: Option<String>,
    /// From its first hunk on. Only [`add_diffs`](Self::add_diffs) sets it.
    #[serde(skip)]
    pub diff: Option<Arc<str>>,
    file: Option<String>,
    line: Option<i64>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct EventFilter {
    pub status: Option<&'static str>,
    /// The inner `None` is for events outside any class.
    pub class: Option<Option<String>>,
    /// Type and title.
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
            Expr::equals("resource_type", kind).and(Expr::equals("resource_title", title))
        };
        let tests = [
            self.status.map(|status| Expr::equals("status", status)),
            self.class.as_ref().map(class),
            self.resource.as_ref().map(resource),
            self.node.as_ref().map(|name| Expr::equals("certname", name)),
        ];
        tests.into_iter().flatten().fold(latest(), Expr::and)
    }
}

impl ResourceEvent {
    pub async fn list(lens: &ScopedSource, filter: &EventFilter) -> Result<Vec<Self>> {
        let text = "events[certname, report, timestamp, status, resource_type, resource_title, property, old_value, \
            new_value, message, containing_class, file, line] {}";
        let mut events: Vec<Self> = lens.rows(text, filter.test()).await?;
        events.sort_by(|a, b| (&a.certname, a.timestamp).cmp(&(&b.certname, b.timestamp)));
        Ok(events)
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
    status: String,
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

    fn group_of(self, row: &Counted) -> (String, EventFilter) {
        let mut filter = EventFilter::default();
        let name = match self {
            Self::Class => filter.class.insert(row.containing_class.clone()).clone().unwrap_or("(no class)".into()),
            Self::Node => filter.node.insert(row.certname.clone()).clone(),
            Self::Resource => {
                let (kind, title) = filter.resource.insert((row.resource_type.clone(), row.resource_title.clone()));
                reference(kind, title)
            }
        };
        (name, filter)
    }

    /// Worst first.
    pub async fn count(self, lens: &ScopedSource) -> Result<Vec<EventGroup>> {
        let text = format!("events[{keys}, status, count()] {{ group by {keys}, status }}", keys = self.keys());
        let mut groups: BTreeMap<EventFilter, EventGroup> = BTreeMap::new();
        for row in lens.rows::<Counted>(&text, latest()).await? {
            let (name, filter) = self.group_of(&row);
            let group = groups.entry(filter.clone()).or_insert(EventGroup { name, filter, ..EventGroup::default() });
            match row.status.as_str() {
                "failure" => group.failed += row.count,
                "success" => group.changed += row.count,
                "noop" | "audit" => group.noop += row.count,
                _ => group.skipped += row.count,
            }
        }
        let mut groups: Vec<EventGroup> = groups.into_values().collect();
        groups.sort_by_key(|group| Reverse((group.failed, group.changed, group.noop)));
        Ok(groups)
    }
}
