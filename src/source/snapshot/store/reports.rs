//! Stores a run's report and its events.

use jiff::SignedDuration;
use rusqlite::{named_params, params};
use serde_json::Value;

use super::{Receipt, Store, Stored, stamp};
use crate::source::snapshot::wire::{ReportedResource, WireEvent, WireReport};

pub struct ReportId {
    row: i64,
}

/// As in PuppetDB, the latest report is the one that was produced last, whenever it arrived.
const NOTE_LATEST: &str = "
    update nodes set latest_report = ?1
    where id = ?2 and not exists (select 1 from reports where id = latest_report and producer_timestamp > ?3)";

/// Each copy's ids differ from the original's in their first eight digits.
const REPEAT_REPORT: &str = "
    with recursive
        steps (step) as (select 1 union all select step + 1 from steps where step < :times),
        copies as materialized (
            select step, printf('%08x', (id * 1000 + step) * 2654435761 % 4294967296) as mark,
                strftime('%FT%H:%M:%fZ', start_time, (-step * :seconds) || ' seconds') as started,
                strftime('%FT%H:%M:%fZ', end_time, (-step * :seconds) || ' seconds') as ended
            from steps, reports where id = :report)
    insert into reports
    select :report + step, node, mark || substr(hash, 9), mark || substr(transaction_uuid, 9),
        mark || substr(catalog_uuid, 9), started, ended, ended, ended, environment, status, noop, noop_pending,
        corrective_change, cached_catalog_status, configuration_version, puppet_version, report_format, producer,
        code_id, job_id, type, metrics
    from reports cross join copies where id = :report";

const REPEAT_LOGS: &str = "
    insert into logs
    select copy.id, replace(replace(json, model.start_time, copy.start_time), model.end_time, copy.end_time)
    from reports model cross join logs cross join reports copy where model.id = ?1 and report = ?1 and copy.id > ?1";

const REPEAT_EVENTS: &str = "
    insert into events
    select copy.id, copy.end_time, e.status, resource_type, resource_title, property, name, old_value, new_value,
        message, file, line, containment_path, containing_class, e.corrective_change
    from events e cross join reports copy where report = ?1 and copy.id > ?1";

impl Store {
    pub fn report(&mut self, report: &WireReport, receipt: &Receipt) -> Stored<ReportId> {
        let node = self.node_id(&report.certname)?;
        let produced = stamp(report.producer_timestamp);
        let started = stamp(report.start_time);
        let kind = report.kind.as_deref().unwrap_or("agent");
        let uuid = report.transaction_uuid.as_deref().unwrap_or_default();
        let metrics = report.metrics.as_ref().map(|json| self.document(json)).transpose()?;
        self.environment(report.environment.as_deref())?;
        let values = params![
            node,
            receipt.hash_or(&["report", &report.certname, &started, &produced, uuid]),
            report.transaction_uuid,
            report.catalog_uuid,
            started,
            stamp(report.end_time),
            produced,
            stamp(receipt.time),
            report.environment,
            report.status,
            report.noop,
            report.noop_pending,
            report.corrective_change,
            report.cached_catalog_status,
            report.configuration_version,
            report.puppet_version,
            report.report_format,
            report.producer,
            report.code_id,
            report.job_id,
            kind,
            metrics,
        ];
        let row =
            self.insert("insert into reports values (null, ?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?)", values)?;
        if let Some(logs) = &report.logs {
            self.run("insert into logs values (?, json(?))", params![row, logs.get()])?;
        }
        for resource in &report.resources {
            resource.events.iter().try_for_each(|event| self.event(row, resource, event))?;
        }
        if kind == "agent" {
            self.run(NOTE_LATEST, params![row, node, produced])?;
        }
        Ok(ReportId { row })
    }

    /// Copies the report that was stored last to earlier times, many times quicker than storing each copy.
    pub fn repeat(&mut self, ReportId { row }: ReportId, times: u32, every: SignedDuration) -> Stored {
        if times == 0 {
            return Ok(());
        }
        self.run(REPEAT_REPORT, named_params! {":report": row, ":times": times, ":seconds": every.as_secs()})?;
        self.run(REPEAT_LOGS, [row])?;
        self.run(REPEAT_EVENTS, [row])
    }

    fn event(&self, report: i64, resource: &ReportedResource, event: &WireEvent) -> Stored {
        let path = resource.containment_path.as_deref();
        let class = path.and_then(|path| path.iter().rfind(|step| !step.is_empty() && !step.contains('[')));
        let values = params![
            report,
            stamp(event.timestamp),
            event.status,
            resource.resource_type,
            resource.resource_title,
            event.property,
            event.name,
            event.old_value.to_string(),
            event.new_value.to_string(),
            event.message,
            resource.file,
            resource.line,
            path.map(|path| Value::from(path).to_string()),
            class,
            event.corrective_change,
        ];
        self.run("insert into events values (?,?,?,?,?,?,?,?,?,?,?,?,?,?,?)", values)
    }
}
