//! How far a version has spread, with every node of the scope accounted for.

use std::collections::HashMap;
use std::fmt;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;

use crate::model::{EventStatus, value_text};
use crate::pql::{Expr, Path};
use crate::problem::Result;
use crate::source::queries::{EventFilter, ResourceEvent, ScopedSource, fact_values, tally};
use crate::text::version::VersionOrder;
use crate::text::{count_of, natural_order};

#[derive(Clone, Debug, PartialEq)]
pub enum VersionSource {
    /// The `configuration_version` of the latest report.
    CodeVersion,
    /// The `ensure` of the package resource with this title.
    Package(String),
    /// The newest version of this package in the inventory.
    Installed(String),
    Fact(Path),
}

impl fmt::Display for VersionSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::CodeVersion => f.write_str("code version"),
            Self::Package(title) => write!(f, "Package[{title}]"),
            Self::Installed(name) => write!(f, "package:{name}"),
            Self::Fact(path) => write!(f, "fact {path}"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum VersionStatus {
    Current,
    /// Past a target that is not the newest version.
    Ahead,
    Behind,
    /// Has a value, but has not reported lately, so the value may no longer hold.
    Stale,
    /// Has no value: no report, no catalog, no such resource or fact, or only a time for its code version.
    Unknown,
}

#[derive(Clone, Debug)]
pub struct RolloutNode {
    pub certname: String,
    pub value: Option<String>,
    pub reported: Option<Timestamp>,
    pub is_reporting: bool,
}

#[derive(Clone, Debug, Default)]
pub struct VersionReport {
    pub nodes: Vec<RolloutNode>,
    /// The value that the fleet seems to be moving to.
    pub likely_target: Option<String>,
    /// Why the values may not be versions at all, as sentences.
    pub doubt: Option<String>,
}

impl VersionReport {
    pub async fn load(scoped: &ScopedSource, subject: &VersionSource) -> Result<Self> {
        #[derive(Deserialize)]
        struct Row {
            certname: String,
            report_timestamp: Option<Timestamp>,
        }
        let (rows, mut values) = tokio::try_join!(
            scoped.rows::<Row>("nodes[certname, report_timestamp] {}", None),
            values(scoped, subject)
        )?;
        let cutoff = scoped.cutoff();
        let node = |Row { certname, report_timestamp }| RolloutNode {
            value: values.remove(&certname).filter(|value| !value.is_null()).map(|value| value_text(&value).into()),
            certname,
            reported: report_timestamp,
            is_reporting: report_timestamp >= Some(cutoff),
        };
        let mut nodes: Vec<RolloutNode> = rows.into_iter().map(node).collect();
        nodes.sort_by(|a, b| natural_order(&a.certname, &b.certname));
        let doubt = doubt(&nodes, subject);
        if *subject == VersionSource::CodeVersion {
            for node in &mut nodes {
                node.value = node.value.take().filter(|version| !is_time_of_run(node, version));
            }
        }
        Ok(Self { likely_target: likely_target(&nodes, subject), doubt, nodes })
    }
}

impl RolloutNode {
    pub fn standing(&self, target: Option<&str>) -> VersionStatus {
        match (self.value.as_deref(), target) {
            (None, _) => VersionStatus::Unknown,
            _ if !self.is_reporting => VersionStatus::Stale,
            (Some(value), Some(target)) if value == target => VersionStatus::Current,
            (Some(value), Some(target)) if is_version(value) && is_version(target) && is_newer(value, target) => {
                VersionStatus::Ahead
            }
            _ => VersionStatus::Behind,
        }
    }
}

/// A commit hash may start with a digit too, but has no order.
fn is_version(value: &str) -> bool {
    let is_hash = value.bytes().all(|b| b.is_ascii_hexdigit()) && value.bytes().any(|b| b.is_ascii_alphabetic());
    value.trim_start_matches('v').starts_with(|c: char| c.is_ascii_digit()) && !is_hash
}

fn is_newer(value: &str, than: &str) -> bool {
    VersionOrder::Dpkg.compare(value, than).is_gt()
}

fn doubt(nodes: &[RolloutNode], subject: &VersionSource) -> Option<String> {
    let count = |test: fn(&RolloutNode, &str) -> bool| {
        nodes.iter().filter(|node| node.value.as_deref().is_some_and(|value| test(node, value))).count()
    };
    match subject {
        VersionSource::CodeVersion => match count(is_time_of_run) {
            0 => None,
            count => Some(format!(
                "On {} the code version is only the time of the run, which is Puppet's default and says nothing of \
                 the code. Set config_version in environment.conf, or follow a package or a fact.",
                count_of(count, "node")
            )),
        },
        VersionSource::Package(title) => {
            match count(|_, ensure| matches!(ensure, "installed" | "present" | "latest")) {
                0 => None,
                count => Some(format!(
                    "On {} the catalog names no version of this package, so the installed one is not known here. \
                 Where agents send a package inventory, follow package:{title}.",
                    count_of(count, "node")
                )),
            }
        }
        VersionSource::Installed(_) | VersionSource::Fact(_) => None,
    }
}

/// Whether a code version is in seconds since 1970, and so close to the run's end that the run must have made it.
fn is_time_of_run(node: &RolloutNode, version: &str) -> bool {
    const LONGEST_RUN_SECONDS: u64 = 3_600;
    match (version.parse::<i64>(), node.reported) {
        (Ok(second), Some(reported)) => second.abs_diff(reported.as_second()) <= LONGEST_RUN_SECONDS,
        _ => false,
    }
}

/// The highest version. Without an order: the code version that appeared last, or else the commonest value.
fn likely_target(nodes: &[RolloutNode], subject: &VersionSource) -> Option<String> {
    let anyone_reports = nodes.iter().any(|node| node.is_reporting && node.value.is_some());
    let voters = || nodes.iter().filter(|node| node.is_reporting || !anyone_reports);
    let counted = tally(voters().filter_map(|node| node.value.as_deref()));
    let values = || counted.iter().map(|&(value, _)| value);
    let target = if *subject == VersionSource::CodeVersion && !values().all(is_version) {
        let mut first_seen: HashMap<&str, Option<Timestamp>> = HashMap::new();
        for (value, reported) in voters().filter_map(|node| Some((node.value.as_deref()?, node.reported))) {
            first_seen.entry(value).and_modify(|first| *first = reported.min(*first)).or_insert(reported);
        }
        values().max_by_key(|value| first_seen[value])
    } else {
        values()
            .filter(|value| is_version(value))
            .max_by(|a, b| VersionOrder::Dpkg.compare(a, b))
            .or_else(|| values().next())
    };
    target.map(Into::into)
}

async fn values(scoped: &ScopedSource, subject: &VersionSource) -> Result<HashMap<String, Value>> {
    #[derive(Deserialize)]
    struct Row {
        certname: String,
        #[serde(default, alias = "configuration_version", alias = "parameters.ensure", alias = "version")]
        value: Value,
    }
    let by_node = |rows: Vec<Row>| rows.into_iter().map(|row| (row.certname, row.value)).collect::<HashMap<_, _>>();
    match subject {
        VersionSource::Fact(path) => Ok(fact_values(scoped, path).await?.into_iter().collect()),
        VersionSource::CodeVersion => {
            scoped.rows("reports[certname, configuration_version] { latest_report? = true }", None).await.map(by_node)
        }
        VersionSource::Installed(name) => {
            let text = "package_inventory[certname, version] {}";
            let mut rows: Vec<Row> = scoped.rows(text, Expr::equals("package_name", name)).await?;
            rows.sort_by(|a, b| VersionOrder::Dpkg.compare(&value_text(&a.value), &value_text(&b.value)));
            Ok(by_node(rows))
        }
        VersionSource::Package(title) => {
            let wanted = r#"resources[certname, parameters.ensure ] { type = "Package" and exported = false }"#;
            let filter = EventFilter { resource: Some(("Package".into(), title.clone())), ..EventFilter::default() };
            let (wanted, events) = tokio::try_join!(
                scoped.rows(wanted, Expr::equals("title", title)),
                ResourceEvent::list(scoped, &filter)
            )?;
            // The catalog says what should be there. A change that failed or was held back says what still is.
            let is_unmade = |event: &ResourceEvent| {
                event.status != EventStatus::Success && event.property.as_deref() == Some("ensure")
            };
            let mut values = by_node(wanted);
            values.extend(events.into_iter().filter(is_unmade).map(|event| (event.certname, event.old_value)));
            Ok(values)
        }
    }
}
