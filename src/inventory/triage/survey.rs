//! The troubled nodes of a scope, kept fresh by asking only for what changed.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;

use super::Flag;
use super::faults::{self, Logs, Run};
use crate::inventory::browse::{Lens, latest, name_lists};
use crate::model::{Node, ReportStatus, Status};
use crate::pql::{Entity, Expr, Op, Query};
use crate::problem::{Doing, Result};

/// PuppetDB stamps a report when it is queued, so one may appear with a time that has already been asked about.
const OVERLAP: SignedDuration = SignedDuration::from_mins(2);
/// Catches what a queue longer than the overlap let through.
const RELOAD_AFTER: SignedDuration = SignedDuration::from_mins(30);

/// The default has seen nothing yet.
#[derive(Clone, Debug, Default)]
pub struct Survey {
    pub(super) troubled: BTreeMap<String, Arc<Troubled>>,
    scan: Option<Scan>,
}

#[derive(Debug)]
pub(super) struct Troubled {
    pub run: Run,
    pub role: Option<String>,
}

/// How far the logs have been read.
#[derive(Clone, Debug)]
struct Scan {
    nodes: HashSet<Arc<str>>,
    first: Timestamp,
    last: Timestamp,
}

#[derive(Default)]
struct LogsRead {
    nodes: HashSet<Arc<str>>,
    with_errors: Vec<String>,
}

impl Survey {
    /// Failed runs and cached catalogs, which the server can pick out. [`refreshed`](Self::refreshed) adds the rest.
    pub async fn quick(lens: &Lens) -> Result<Self> {
        let mut survey = Self::default();
        survey.add(plainly_troubled(lens, None).await?);
        Ok(survey)
    }

    /// Whether the logs of healthy-looking runs have been read.
    pub fn is_complete(&self) -> bool {
        self.scan.is_some()
    }

    /// Reads every latest log the first time, and afterwards only the new ones. The lens must keep its scope.
    pub async fn refreshed(mut self, lens: &Lens) -> Result<Self> {
        let now = lens.source.server_time().await?;
        let earlier = self.scan.take().filter(|scan| now.duration_since(scan.first) < RELOAD_AFTER);
        let since = earlier.as_ref().map(|scan| scan.last - OVERLAP);
        let received = since.map(|since| Expr::compare("receive_time", Op::Gt, since));
        let (read, plain) = tokio::try_join!(read_logs(lens, received), plainly_troubled(lens, since))?;
        self.troubled.retain(|name, _| earlier.is_some() && !read.nodes.contains(name.as_str()));
        self.add(plain);
        let mut scan = earlier.unwrap_or(Scan { nodes: HashSet::new(), first: now, last: now });
        scan.last = now;
        self.take_in(lens, &mut scan, read).await?;
        if since.is_some() {
            self.follow_the_scope(lens, &mut scan).await?;
        }
        Ok(Self { scan: Some(scan), ..self })
    }

    async fn take_in(&mut self, lens: &Lens, scan: &mut Scan, read: LogsRead) -> Result<()> {
        scan.nodes.extend(read.nodes);
        for named in name_lists("certname", read.with_errors.iter().filter(|name| !self.troubled.contains_key(*name))) {
            self.add(troubled(lens, named.clone(), Some(named)).await?);
        }
        Ok(())
    }

    /// Nodes also leave and join a scope without reporting: they are deactivated, or time changes their status.
    async fn follow_the_scope(&mut self, lens: &Lens, scan: &mut Scan) -> Result<()> {
        let reporting = Expr::is_not_null("report_timestamp");
        if lens.count(Entity::Nodes, reporting.clone()).await? == scan.nodes.len() {
            return Ok(());
        }
        let present: HashSet<String> = lens.names(Entity::Nodes, reporting).await?.into_iter().collect();
        scan.nodes.retain(|name| present.contains(&**name));
        self.troubled.retain(|name, _| present.contains(name));
        for named in name_lists("certname", present.iter().filter(|name| !scan.nodes.contains(name.as_str()))) {
            self.add(troubled(lens, faults::plainly_troubled().and(named.clone()), Some(named.clone())).await?);
            self.take_in(lens, scan, read_logs(lens, Some(named)).await?).await?;
        }
        Ok(())
    }

    fn add(&mut self, found: Vec<Troubled>) {
        self.troubled.extend(found.into_iter().map(|node| (node.run.certname.clone(), Arc::new(node))));
    }

    /// Worst first. Only [`Flag::Errors`] needs a complete survey.
    pub fn flags(&self, node: &Node, status: Status) -> Vec<Flag> {
        if node.report_timestamp.is_none() {
            return vec![Flag::Never];
        }
        let is_this_run = |known: &Arc<Troubled>| node.latest_report_hash.as_ref() == Some(&known.run.hash);
        flags(&Signs {
            failed: node.latest_report_status == Some(ReportStatus::Failed),
            noop: node.latest_report_noop == Some(true),
            cached: node.cached_catalog_status.as_deref() == Some("on_failure"),
            has_faults: self.troubled.get(&node.certname).is_some_and(is_this_run),
            silent: status == Status::Unreported,
        })
    }
}

impl Troubled {
    pub fn flags(&self, cutoff: Timestamp) -> Vec<Flag> {
        let Run { status, noop, cached, ended, .. } = self.run;
        flags(&Signs { failed: status == Status::Failed, noop, cached, has_faults: true, silent: ended < cutoff })
    }
}

struct Signs {
    failed: bool,
    noop: bool,
    cached: bool,
    has_faults: bool,
    silent: bool,
}

fn flags(&Signs { failed, noop, cached, has_faults, silent }: &Signs) -> Vec<Flag> {
    let tests = [
        (Flag::FailedSilent, failed && silent),
        (Flag::NoopFailed, failed && noop),
        (Flag::Cached, cached),
        (Flag::Errors, has_faults && !failed && !cached),
        (Flag::Silent, silent && !failed),
    ];
    tests.into_iter().filter_map(|(flag, holds)| holds.then_some(flag)).collect()
}

async fn plainly_troubled(lens: &Lens, since: Option<Timestamp>) -> Result<Vec<Troubled>> {
    let recent = |field: &'static str| since.map(|since| Expr::compare(field, Op::Gt, since));
    let reported = recent("receive_time").map(|received| Expr::certname_in(Entity::Reports, received));
    troubled(lens, reported.into_iter().fold(faults::plainly_troubled(), Expr::and), recent("report_receive_time"))
        .await
}

/// Those that pass a test on `nodes`. The other test only spares fetching the events of the rest.
async fn troubled(lens: &Lens, of_nodes: Expr, of_events: Option<Expr>) -> Result<Vec<Troubled>> {
    // PuppetDB answers this in half the time of the same test on `reports` with `latest_report?`.
    let hashes = Query::of(Entity::Nodes).select(["latest_report_hash"]).and(of_nodes.clone());
    let of_reports = Expr::InQuery { fields: vec!["hash".into()], query: Box::new(hashes) };
    let of_events = of_events.into_iter().fold(latest(), Expr::and);
    let roles = lens.roles(Expr::certname_in(Entity::Nodes, of_nodes));
    let (mut roles, runs): (HashMap<_, _>, _) = tokio::try_join!(roles, faults::runs(lens, of_reports, of_events))?;
    let runs = runs.into_iter().filter(|run| !run.faults.is_empty());
    Ok(runs.map(|run| Troubled { role: roles.remove(&run.certname), run }).collect())
}

/// The server cannot filter on log levels, so every log passes through here. None is kept.
async fn read_logs(lens: &Lens, filter: Option<Expr>) -> Result<LogsRead> {
    #[derive(Deserialize)]
    struct Named {
        certname: Arc<str>,
    }
    #[derive(Deserialize)]
    struct Logged {
        logs: Option<Logs>,
    }
    let query = lens.query("reports[certname, logs] { latest_report? = true }", filter)?;
    let mut read = LogsRead::default();
    let mut take = |row: &str| {
        let Named { certname } = serde_json::from_str(row).or_failed("unexpected report in the answer")?;
        if faults::may_hold_error(row) {
            let Logged { logs } = serde_json::from_str(row).or_failed(format!("unexpected log from {certname}"))?;
            if logs.is_some_and(|logs| logs.into_errors(&lens.ignored_errors).next().is_some()) {
                read.with_errors.push(certname.to_string());
            }
        }
        read.nodes.insert(certname);
        Ok(())
    };
    lens.source.stream(&query, &mut take).await?;
    Ok(read)
}
