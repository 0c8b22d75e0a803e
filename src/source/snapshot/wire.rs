//! PuppetDB's command payloads: what an export archive holds, what the demo makes and what a store takes in.
//!
//! Large parts stay JSON text, because the store keeps them as text and shares equal ones between nodes.

use indexmap::IndexMap;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

pub type Json = Box<RawValue>;

/// `replace_facts`, version 5.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WireFacts {
    pub certname: String,
    pub environment: Option<String>,
    pub producer: Option<String>,
    pub producer_timestamp: Timestamp,
    pub values: IndexMap<String, Json>,
    /// `[name, version, provider]` for each package.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub package_inventory: Option<Json>,
}

/// `replace_catalog`, version 9.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WireCatalog {
    pub certname: String,
    pub environment: Option<String>,
    pub producer: Option<String>,
    pub producer_timestamp: Timestamp,
    pub version: String,
    pub transaction_uuid: Option<String>,
    pub catalog_uuid: Option<String>,
    pub code_id: Option<String>,
    pub job_id: Option<String>,
    pub resources: Json,
    pub edges: Json,
}

/// `store_report`, version 8.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WireReport {
    pub certname: String,
    pub environment: Option<String>,
    pub producer: Option<String>,
    pub producer_timestamp: Timestamp,
    pub start_time: Timestamp,
    pub end_time: Timestamp,
    pub puppet_version: Option<String>,
    pub report_format: Option<i64>,
    pub configuration_version: Option<String>,
    pub transaction_uuid: Option<String>,
    pub catalog_uuid: Option<String>,
    pub code_id: Option<String>,
    pub job_id: Option<String>,
    pub cached_catalog_status: Option<String>,
    pub status: Option<String>,
    pub noop: Option<bool>,
    pub noop_pending: Option<bool>,
    pub corrective_change: Option<bool>,
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    pub kind: Option<String>,
    #[serde(default)]
    pub resources: Vec<ReportedResource>,
    pub logs: Option<Json>,
    pub metrics: Option<Json>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ReportedResource {
    pub resource_type: String,
    pub resource_title: String,
    pub timestamp: Timestamp,
    #[serde(default)]
    pub skipped: bool,
    pub file: Option<String>,
    pub line: Option<i64>,
    pub containment_path: Option<Vec<String>>,
    pub corrective_change: Option<bool>,
    #[serde(default)]
    pub events: Vec<WireEvent>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WireEvent {
    pub status: String,
    pub timestamp: Timestamp,
    pub name: Option<String>,
    pub property: Option<String>,
    #[serde(default)]
    pub old_value: Value,
    #[serde(default)]
    pub new_value: Value,
    pub message: Option<String>,
    pub corrective_change: Option<bool>,
}
