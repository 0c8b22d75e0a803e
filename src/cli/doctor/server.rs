//! The checks of PuppetDB. Each server is tested alone, because failover would hide a dead one.

use std::path::PathBuf;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use super::{Report, Status};
use crate::config::puppetdb::PuppetDbConnection;
use crate::pql::{Entity, Query, SelectedColumn};
use crate::problem::{Problem, Result};
use crate::session::Session;
use crate::source::puppetdb::shown_url;
use crate::source::{Health, Source};
use crate::text;

const OLDEST_MAJOR_VERSION: u32 = 7;
/// Beyond this, ages on screen are visibly wrong.
const TOLERATED_SKEW: SignedDuration = SignedDuration::from_secs(60);

pub(super) async fn check_local_source(session: &Session, report: &mut Report) -> Result<()> {
    let described = async {
        let source = session.source().await?;
        Ok(format!("{} has {}", source.origin(), active_nodes(&*source).await?))
    };
    report.outcome("source", described.await)
}

pub(super) async fn check_all(
    session: &Session,
    connection: Result<PuppetDbConnection>,
    report: &mut Report,
) -> Result<()> {
    let connection = match connection {
        Ok(connection) => connection,
        Err(problem) => return report.outcome("server", Err(problem)),
    };
    for url in &connection.urls {
        check_one(session, &PuppetDbConnection { urls: vec![url.clone()], ..connection.clone() }, report).await?;
    }
    Ok(())
}

async fn check_one(session: &Session, connection: &PuppetDbConnection, report: &mut Report) -> Result<()> {
    let reached = async {
        let db = session.logged(Arc::new(session.puppetdb(connection)?))?;
        db.health().await.map(|health| (db, health))
    };
    let (db, health) = match reached.await {
        Ok(reached) => reached,
        Err(problem) => return report.outcome("server", Err(problem)),
    };
    let queue = health.queue_depth.map(|depth| format!(", {} queued", text::count_of(depth as usize, "command")));
    let via = connection.via.as_ref().map(|host| format!(" through SSH to {host}")).unwrap_or_default();
    let url = shown_url(&connection.urls[0]);
    report.outcome("server", Ok(format!("{url} answers{via}{}", queue.unwrap_or_default())))?;
    if connection.urls[0].scheme() == "https" {
        report.outcome("tls", Ok(credentials(connection)))?;
    } else {
        report.add("tls", Status::Note, "none: this is plain HTTP".into())?;
    }
    report.outcome("version", version(&health))?;
    report.outcome("query", active_nodes(&*db).await)?;
    let asked = Timestamp::now();
    report.outcome("clock", db.server_time().await.and_then(|time| clock(time, asked, Timestamp::now())))
}

fn credentials(connection: &PuppetDbConnection) -> String {
    let shown = |path: &Option<PathBuf>| path.as_ref().map(|path| path.display().to_string());
    let system = connection.trusts_system_roots.then(|| "the system's authorities".to_owned());
    let trusted: Vec<_> = shown(&connection.cacert).into_iter().chain(system).collect();
    let lines = [
        Some(format!("verified by {}", trusted.join(" or "))),
        shown(&connection.cert).map(|path| format!("client certificate {path}")),
        shown(&connection.token_file).map(|path| format!("token from {path}")),
        shown(&connection.bearer_token_file).map(|path| format!("bearer token from {path}")),
        (!connection.headers.0.is_empty()).then(|| format!("headers {:?}", connection.headers)),
    ];
    lines.into_iter().flatten().collect::<Vec<_>>().join("\n")
}

fn version(Health { version, .. }: &Health) -> Result<String> {
    match version.split('.').next().and_then(|major| major.parse::<u32>().ok()) {
        Some(major) if major < OLDEST_MAJOR_VERSION => Err(Problem::failed(format!("PuppetDB {version} is too old"))
            .next(format!("Upgrade to {OLDEST_MAJOR_VERSION} or later; until then some queries will fail."))),
        _ => Ok(version.clone()),
    }
}

async fn active_nodes(source: &dyn Source) -> Result<String> {
    let count = source.count(&Query::of(Entity::Nodes).select([SelectedColumn::count()])).await?;
    Ok(text::count_of(count, "active node"))
}

/// The server read its clock some time between `asked` and `answered`.
fn clock(server: Timestamp, asked: Timestamp, answered: Timestamp) -> Result<String> {
    let skew = server.duration_since(server.max(asked).min(answered));
    let way = if skew.is_negative() { "behind" } else { "ahead of" };
    let found = format!("PuppetDB's is {} {way} this machine's", text::duration(skew.as_secs().unsigned_abs()));
    match skew.abs() {
        skew if skew.as_secs() == 0 => Ok("within a second of this machine's".into()),
        skew if skew <= TOLERATED_SKEW => Ok(found),
        _ => Err(Problem::failed(found).next("Set both clocks by NTP: ages and the unreported status depend on them.")),
    }
}
