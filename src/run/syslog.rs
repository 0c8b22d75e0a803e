//! The start and end of each run, and what else an auditor must know of, in a log that its operator cannot edit.

use std::os::unix::net::UnixDatagram;
use std::time::Duration;

use super::Job;
use super::journal::{RunId, RunRecord};
use crate::text;

const SOCKETS: [&str; 2] = ["/dev/log", "/var/run/syslog"];
/// Facility `authpriv`, severity `notice`, where sudo logs too.
const PRIORITY: u8 = 10 * 8 + 5;
const LONGEST_FIELD: usize = 400;

pub(super) fn began(verb: &str, record: &RunRecord, job: &Job) {
    let names = text::fold_names(job.targets.iter().map(|target| target.name.as_str())).join(",");
    let fields = [
        ("context", record.header.context.as_ref()),
        ("reason", job.reason.as_ref()),
        ("job", Some(&job.title)),
        ("query", job.query.as_ref()),
        ("targets", Some(&names)),
    ];
    let quoted =
        |(name, value): (&str, Option<&String>)| Some(format!(" {name}={:?}", text::fit(value?, LONGEST_FIELD)));
    let fields: String = fields.into_iter().filter_map(quoted).collect();
    about_run(record, &format!("{verb} nodes={}{}{fields}", job.targets.len(), head(record)));
}

pub(super) fn ended(record: &RunRecord) {
    let counts: String = record.counts().into_iter().map(|(outcome, count)| format!(" {outcome}={count}")).collect();
    about_run(record, &format!("ended state={}{counts}{}", record.state(), head(record)));
}

pub fn pruned(id: RunId, user: &str) {
    send(&format!("run={id} user={user} pruned"));
}

pub fn revealed_secrets(user: &str, context: Option<&str>) {
    let context = context.map(|name| format!(" context={:?}", text::fit(name, LONGEST_FIELD))).unwrap_or_default();
    send(&format!("user={user} revealed secrets{context}"));
}

/// It comes before any quoted field, so that no reason can pass for it, and no logger cuts it off.
fn head(record: &RunRecord) -> String {
    record.head.as_ref().map(|head| format!(" head={}", head.as_str())).unwrap_or_default()
}

fn about_run(record: &RunRecord, message: &str) {
    send(&format!("run={} user={} {message}", record.id, record.header.user));
}

/// The journal is the record that a run depends on; a machine with no logger, or a stuck one, must not stop it.
fn send(message: &str) {
    let pid = std::process::id();
    let line = format!("<{PRIORITY}>pupdeck[{pid}]: {message}");
    if let Ok(socket) = UnixDatagram::unbound() {
        let _ = socket.set_write_timeout(Some(Duration::from_millis(200)));
        let _ = SOCKETS.iter().any(|path| socket.send_to(line.as_bytes(), path).is_ok());
    }
}
