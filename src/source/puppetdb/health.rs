//! What a PuppetDB says about itself.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{PuppetDb, RequestFailure};
use crate::problem::Result;
use crate::source::Health;

const MEBIBYTE: f64 = 1024.0 * 1024.0;

struct Metric {
    label: &'static str,
    mbean: &'static str,
    /// A JSON pointer into the bean.
    pointer: &'static str,
    scale: f64,
}

const fn metric(label: &'static str, mbean: &'static str, pointer: &'static str, scale: f64) -> Metric {
    Metric { label, mbean, pointer, scale }
}

const METRICS: [Metric; 11] = [
    metric("Commands processed", "puppetlabs.puppetdb.mq:name=global.processed", "/Count", 1.0),
    metric("Commands a minute", "puppetlabs.puppetdb.mq:name=global.processed", "/FiveMinuteRate", 60.0),
    metric("Median command time (ms)", "puppetlabs.puppetdb.mq:name=global.processing-time", "/50thPercentile", 1.0),
    metric("Commands retried", "puppetlabs.puppetdb.mq:name=global.retried", "/Count", 1.0),
    metric("Commands discarded", "puppetlabs.puppetdb.mq:name=global.discarded", "/Count", 1.0),
    metric("Commands failed", "puppetlabs.puppetdb.mq:name=global.fatal", "/Count", 1.0),
    metric("Active nodes", "puppetlabs.puppetdb.population:name=num-nodes", "/Value", 1.0),
    metric("Resources", "puppetlabs.puppetdb.population:name=num-resources", "/Value", 1.0),
    metric("Catalog duplication (%)", "puppetlabs.puppetdb.storage:name=duplicate-pct", "/Value", 100.0),
    metric("Heap in use (MiB)", "java.lang:type=Memory", "/HeapMemoryUsage/used", 1.0 / MEBIBYTE),
    metric("Heap limit (MiB)", "java.lang:type=Memory", "/HeapMemoryUsage/max", 1.0 / MEBIBYTE),
];

/// Only the version is needed: proxies often pass on nothing but `/pdb`.
pub(super) async fn read(db: &PuppetDb) -> Result<Health> {
    #[derive(Deserialize)]
    struct Version {
        version: String,
    }
    let (server, Version { version }) = db.document_from_any("pdb/meta/v1/version").await?;
    let reads = METRICS.iter().map(|metric| json!({"type": "read", "mbean": metric.mbean})).collect();
    let (status, beans) = tokio::join!(
        db.document::<Value>(server, "status/v1/services/puppetdb-status", None),
        db.document::<Vec<Value>>(server, "metrics/v2/read", Some(&reads)),
    );

    let mut health = Health { version, ..Health::default() };
    let why = |failure: RequestFailure| failure.into_problem(db.stall_timeout).cause;
    match status {
        Ok(status) => {
            health.state = status["state"].as_str().map(String::from);
            health.queue_depth = status["status"]["queue_depth"].as_u64();
        }
        Err(failure) => health.notes.push(format!("The queue depth is not available ({}).", why(failure))),
    }
    match beans {
        Ok(beans) => health.metrics = METRICS.iter().zip(&beans).filter_map(reading).collect(),
        Err(RequestFailure::Status(status, _)) if status.is_client_error() => {
            health.notes.push("Metrics need a client certificate that the server allows.".into());
        }
        Err(failure) => health.notes.push(format!("Metrics are not available ({}).", why(failure))),
    }
    Ok(health)
}

fn reading((metric, bean): (&Metric, &Value)) -> Option<(String, Value)> {
    let number = bean["value"].pointer(metric.pointer)?.as_f64()? * metric.scale;
    Some((metric.label.into(), (number.round() as i64).into()))
}
