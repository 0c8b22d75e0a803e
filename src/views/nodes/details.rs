//! All of one node, and all of one report. Both are found whether or not the node is active.

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;

use crate::model::{LogLevel, Node};
use crate::pql::{self, Expr, Query};
use crate::problem::{Problem, Result};
use crate::source::Source;
use crate::source::queries::{ManifestLocation, ReportPage, ReportSummary, ResourceEvent, in_any_state};

fn about(text: &str, field: &'static str, value: &str) -> Result<Query> {
    Ok(pql::parse(text)?.and(Expr::equals(field, value)).and(in_any_state()))
}

#[derive(Debug, Deserialize)]
pub struct NodeDetails {
    #[serde(flatten)]
    pub node: Node,
    pub catalog_environment: Option<String>,
    pub report_environment: Option<String>,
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

pub struct ReportDetails {
    pub summary: ReportSummary,
    pub logs: Vec<Log>,
    pub events: Vec<ResourceEvent>,
}

impl ReportDetails {
    pub async fn load(source: &dyn Source, hash: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Row {
            logs: Option<Logs>,
        }
        #[derive(Deserialize)]
        struct Logs {
            data: Option<Vec<Log>>,
        }
        let summary = about(&format!("reports[{}] {{}}", ReportSummary::FIELDS), "hash", hash)?;
        let logs = about("reports[logs] {}", "hash", hash)?;
        let events = about("events { order by timestamp }", "report", hash)?;
        let (mut summaries, logs, events) =
            tokio::try_join!(source.rows(&summary), source.rows::<Row>(&logs), source.rows(&events))?;
        let summary = summaries.pop().ok_or_else(|| {
            Problem::failed(format!("there is no report {hash}"))
                .next("PuppetDB deletes reports after 14 days by default.")
        })?;
        Ok(Self { summary, logs: logs.into_iter().filter_map(|row| row.logs?.data).flatten().collect(), events })
    }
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

impl Log {
    pub fn time(&self) -> Option<Timestamp> {
        self.time.as_ref()?.parse().ok()
    }

    pub fn place(&self) -> ManifestLocation {
        ManifestLocation { file: self.file.clone(), line: self.line }
    }

    pub fn severity(&self) -> LogLevel {
        LogLevel::of(&self.level)
    }
}
