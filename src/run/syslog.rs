//! The start and end of each run, in a log that its operator cannot edit.

use std::os::unix::net::UnixDatagram;
use std::time::Duration;

use super::Job;
use super::journal::RunRecord;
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
    send(record, &format!("{verb} nodes={}{fields}", job.targets.len()));
}

pub(super) fn ended(record: &RunRecord) {
    let counts: String = record.counts().into_iter().map(|(outcome, count)| format!(" {outcome}={count}")).collect();
    send(record, &format!("ended state={}{counts}", record.state()));
}

/// The journal is the record that a run depends on; a machine with no logger, or a stuck one, must not stop it.
fn send(record: &RunRecord, message: &str) {
    let pid = std::process::id();
    let user = &record.header.user;
    let line = format!("<{PRIORITY}>pupdeck[{pid}]: run={} user={user} {message}", record.id);
    if let Ok(socket) = UnixDatagram::unbound() {
        let _ = socket.set_write_timeout(Some(Duration::from_millis(200)));
        let _ = SOCKETS.iter().any(|path| socket.send_to(line.as_bytes(), path).is_ok());
    }
}
