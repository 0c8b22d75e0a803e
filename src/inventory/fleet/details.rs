//! All of one node, and all of one report. Both are found whether or not the node is active.

use jiff::Timestamp;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::inventory::Source;
use crate::inventory::browse::{ReportPage, ReportSummary};
use crate::model::{Node, ReportStatus, Status};
use crate::pql::{self, Expr, Query};
use crate::problem::{Problem, Result};

fn about(text: &str, field: &'static str, value: &str) -> Result<Query> {
    Ok(pql::parse(text)?.and(Expr::equals(field, value)).and(Expr::equals("node_state", "any")))
}

#[derive(Debug, Deserialize)]
pub struct NodeDetails {
    #[serde(flatten)]
    pub node: Node,
    pub catalog_environment: Option<String>,
    pub report_environment: Option<String>,
    pub facts_timestamp: Option<Timestamp>,
    pub catalog_timestamp: Option<Timestamp>,
}

impl NodeDetails {
    pub async fn load(source: &dyn Source, certname: &str) -> Result<Self> {
        source.rows(&about("nodes {}", "certname", certname)?).await?.pop().ok_or_else(|| {
            Problem::failed(format!("PuppetDB knows no node named {certname}")).next("It may have been purged.")
        })
    }

    /// With keys in order. Null for a node that has sent none.
    pub async fn facts(source: &dyn Source, certname: &str) -> Result<Value> {
        let mut rows: Vec<Value> = source.rows(&about("inventory[facts] {}", "certname", certname)?).await?;
        let mut facts = rows.first_mut().and_then(|row| row.get_mut("facts")).map(Value::take).unwrap_or_default();
        facts.sort_all_objects();
        Ok(facts)
    }

    /// The newest page of them.
    pub async fn reports(source: &dyn Source, certname: &str) -> Result<Vec<ReportSummary>> {
        let text =
            format!("reports[{}] {{ order by end_time desc limit {} }}", ReportSummary::FIELDS, ReportPage::SIZE);
        source.rows(&about(&text, "certname", certname)?).await
    }
}

#[derive(Debug, Deserialize)]
pub struct Report {
    pub certname: String,
    pub environment: Option<String>,
    pub configuration_version: Option<String>,
    pub puppet_version: Option<String>,
    pub start_time: Timestamp,
    pub end_time: Timestamp,
    status: Option<ReportStatus>,
    pub noop: Option<bool>,
    noop_pending: Option<bool>,
    pub cached_catalog_status: Option<String>,
    #[serde(deserialize_with = "children")]
    pub logs: Vec<Log>,
    #[serde(deserialize_with = "children")]
    pub metrics: Vec<Metric>,
    #[serde(skip)]
    pub events: Vec<ReportEvent>,
}

fn children<'de, D: Deserializer<'de>, T: Deserialize<'de>>(input: D) -> Result<Vec<T>, D::Error> {
    #[derive(Deserialize)]
    struct Children<T> {
        data: Option<Vec<T>>,
    }
    Ok(Option::<Children<T>>::deserialize(input)?.and_then(|children| children.data).unwrap_or_default())
}

impl Report {
    pub async fn load(source: &dyn Source, hash: &str) -> Result<Self> {
        let report = "reports[certname, environment, configuration_version, puppet_version, start_time, end_time, \
            status, noop, noop_pending, cached_catalog_status, logs, metrics] {}";
        let (report, events) = (about(report, "hash", hash)?, about("events { order by timestamp }", "report", hash)?);
        let (mut reports, events) = tokio::try_join!(source.rows::<Self>(&report), source.rows(&events))?;
        let report = reports.pop().ok_or_else(|| {
            Problem::failed(format!("there is no report {hash}"))
                .next("PuppetDB deletes reports after 14 days by default.")
        })?;
        Ok(Self { events, ..report })
    }

    pub fn status(&self) -> Status {
        Status::of_run(self.status, self.noop, self.noop_pending)
    }
}

#[derive(Debug, Deserialize)]
pub struct Metric {
    pub category: String,
    pub name: String,
    pub value: Value,
}

#[derive(Debug, Deserialize)]
pub struct Log {
    pub level: String,
    pub message: String,
    pub source: Option<String>,
    pub file: Option<String>,
    pub line: Option<i64>,
    /// As the agent wrote it: PuppetDB does not check it.
    time: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum LogLevel {
    Info,
    Notice,
    Warning,
    Error,
}

impl Log {
    pub fn time(&self) -> Option<Timestamp> {
        self.time.as_ref()?.parse().ok()
    }

    pub fn severity(&self) -> LogLevel {
        match self.level.as_str() {
            "debug" | "info" => LogLevel::Info,
            "warning" => LogLevel::Warning,
            "err" | "alert" | "emerg" | "crit" => LogLevel::Error,
            _ => LogLevel::Notice,
        }
    }
}

#[derive(Clone, Debug, Deserialize)]
pub struct ReportEvent {
    pub status: String,
    pub timestamp: Timestamp,
    pub resource_type: String,
    pub resource_title: String,
    pub property: Option<String>,
    #[serde(default)]
    pub old_value: Value,
    #[serde(default)]
    pub new_value: Value,
    pub message: Option<String>,
    pub containing_class: Option<String>,
    pub file: Option<String>,
    pub line: Option<i64>,
}
