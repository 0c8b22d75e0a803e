//! A whole report, which a node sends back when it is asked to.

use serde_json::{Value, json};

use super::protocol::RunnerReplies;
use crate::bolt::secrets::Secrets;
use crate::model::value_text;
use crate::run::StepResult;
use crate::yaml;

pub(super) struct Report(Value);

impl Report {
    pub fn attached_to(replies: &RunnerReplies) -> Option<Self> {
        let report = yaml::parse(&replies.attachment()?, "the report").ok()?.to_json();
        report["resource_statuses"].is_object().then_some(Self(report))
    }

    pub fn has_failed(&self) -> bool {
        self.0["status"] == "failed"
    }

    pub fn code_version(&self) -> Value {
        self.0["configuration_version"].clone()
    }

    /// Each with its resource.
    pub fn events(&self) -> impl Iterator<Item = (&String, &Value)> {
        let resources = self.0["resource_statuses"].as_object().into_iter().flatten();
        resources.flat_map(|(name, status)| status["events"].as_array().into_iter().flatten().map(move |it| (name, it)))
    }

    /// Gives the result what Bolt's has: the report, a line of counts, and the resources that failed.
    pub fn add_to(mut self, mut result: StepResult, target: &str, secrets: &Secrets) -> StepResult {
        result.unredacted.insert("report".into(), self.0.clone());
        secrets.redact_value(&mut self.0);
        let failures = self.events().filter(|(_, event)| event["status"] == "failure");
        let failures: String =
            failures.map(|(name, event)| format!("\n  {name}: {}", value_text(&event["message"]))).collect();
        if !failures.is_empty() {
            let message = format!("Resources failed to apply for {target}{failures}");
            result = result.with_error("bolt/resource-failure", "PUPPET_FAILED", &message, json!({}));
        }
        result.with("_output", self.counts()).with("report", self.0)
    }

    fn counts(&self) -> String {
        let metrics = self.0["metrics"]["resources"]["values"].as_array().map_or(&[][..], Vec::as_slice);
        let count =
            |name: &str| metrics.iter().find(|metric| metric[0] == name).and_then(|it| it[2].as_u64()).unwrap_or(0);
        let [total, changed, failed, skipped] = ["total", "changed", "failed", "skipped"].map(count);
        let unchanged = [changed, failed, skipped].into_iter().fold(total, u64::saturating_sub);
        let noop = count("out_of_sync").saturating_sub(changed).saturating_sub(failed);
        format!("changed: {changed}, failed: {failed}, unchanged: {unchanged} skipped: {skipped}, noop: {noop}")
    }
}
