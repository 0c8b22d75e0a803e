//! The troubled nodes of a scope, kept fresh by asking only for what changed.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use jiff::Timestamp;

use super::Flag;
use super::faults::{self, FailedRun};
use super::flag::FlagInputs;
use crate::model::Status;
use crate::pql::{Entity, Expr, Op, Query};
use crate::problem::Result;
use crate::source::queries::{ScopedSource, latest, name_lists};
use crate::source::watermark::Watermark;

/// The default has seen nothing yet.
#[derive(Clone, Debug, Default)]
pub struct FailureSurvey {
    pub(super) troubled: BTreeMap<String, Arc<TroubledNode>>,
    progress: Progress,
}

#[derive(Clone, Debug, Default)]
enum Progress {
    #[default]
    Nothing,
    /// Only the trouble that the server can pick out.
    Quick(Watermark),
    Scanned(Scan),
}

#[derive(Debug)]
pub(super) struct TroubledNode {
    pub run: FailedRun,
    pub role: Option<String>,
}

/// How far the logs have been read.
#[derive(Clone, Debug)]
struct Scan {
    nodes: HashSet<Arc<str>>,
    asked: Watermark,
}

#[derive(Default)]
struct LogsRead {
    nodes: HashSet<Arc<str>>,
    with_errors: Vec<String>,
}

impl FailureSurvey {
    /// Failed runs and cached catalogs, which the server can pick out. [`refreshed`](Self::refreshed) adds the rest.
    pub async fn quick(scoped: &ScopedSource) -> Result<Self> {
        let (now, plain) = tokio::try_join!(scoped.source.server_time(), plainly_troubled(scoped, None))?;
        let mut survey = Self { progress: Progress::Quick(Watermark::new(now)), ..Self::default() };
        survey.add(plain);
        Ok(survey)
    }

    /// Whether the logs of healthy-looking runs have been read.
    pub fn is_complete(&self) -> bool {
        matches!(self.progress, Progress::Scanned(_))
    }

    /// Reads every latest log the first time, and afterwards only the new ones. The scoped must keep its scope.
    pub async fn refreshed(mut self, scoped: &ScopedSource) -> Result<Self> {
        let earlier = match std::mem::take(&mut self.progress) {
            Progress::Nothing => None,
            Progress::Scanned(scan) => Some(scan),
            // The mark stays, so the next refresh catches what has changed since the quick look.
            Progress::Quick(asked) => {
                let mut scan = Scan { nodes: HashSet::new(), asked };
                self.take_in(scoped, &mut scan, read_logs(scoped, None).await?).await?;
                self.troubled.retain(|name, _| scan.nodes.contains(name.as_str()));
                return Ok(Self { progress: Progress::Scanned(scan), ..self });
            }
        };
        let now = scoped.source.server_time().await?;
        let (since, mut scan) = match earlier.and_then(|scan| Some((scan.asked.advanced(now)?, scan.nodes))) {
            Some(((since, asked), nodes)) => (Some(since), Scan { nodes, asked }),
            None => (None, Scan { nodes: HashSet::new(), asked: Watermark::new(now) }),
        };
        let received = since.map(|since| Expr::compare("receive_time", Op::Gt, since));
        let (read, plain) = tokio::try_join!(read_logs(scoped, received), plainly_troubled(scoped, since))?;
        self.troubled.retain(|name, _| since.is_some() && !read.nodes.contains(name.as_str()));
        self.add(plain);
        self.take_in(scoped, &mut scan, read).await?;
        if since.is_some() {
            self.follow_the_scope(scoped, &mut scan).await?;
        }
        Ok(Self { progress: Progress::Scanned(scan), ..self })
    }

    async fn take_in(&mut self, scoped: &ScopedSource, scan: &mut Scan, read: LogsRead) -> Result<()> {
        scan.nodes.extend(read.nodes);
        for named in name_lists("certname", read.with_errors.iter().filter(|name| !self.troubled.contains_key(*name))) {
            self.add(troubled(scoped, named.clone(), Some(named)).await?);
        }
        Ok(())
    }

    /// Nodes also leave and join a scope without reporting: they are deactivated, or time changes their status.
    async fn follow_the_scope(&mut self, scoped: &ScopedSource, scan: &mut Scan) -> Result<()> {
        let reporting = Expr::is_not_null("report_timestamp");
        if scoped.count(Entity::Nodes, reporting.clone()).await? == scan.nodes.len() {
            return Ok(());
        }
        let present: HashSet<String> = scoped.names(Entity::Nodes, reporting).await?.into_iter().collect();
        scan.nodes.retain(|name| present.contains(&**name));
        self.troubled.retain(|name, _| present.contains(name));
        for named in name_lists("certname", present.iter().filter(|name| !scan.nodes.contains(name.as_str()))) {
            self.add(troubled(scoped, faults::plainly_troubled().and(named.clone()), Some(named.clone())).await?);
            self.take_in(scoped, scan, read_logs(scoped, Some(named)).await?).await?;
        }
        Ok(())
    }

    fn add(&mut self, found: Vec<TroubledNode>) {
        self.troubled.extend(found.into_iter().map(|node| (node.run.certname.clone(), Arc::new(node))));
    }
}

impl TroubledNode {
    pub fn flags(&self, cutoff: Timestamp) -> Vec<Flag> {
        let FailedRun { status, noop, cached, ended, .. } = self.run;
        FlagInputs { failed: status == Status::Failed, noop, cached, has_faults: true, silent: ended < cutoff }.flags()
    }
}

async fn plainly_troubled(scoped: &ScopedSource, since: Option<Timestamp>) -> Result<Vec<TroubledNode>> {
    let recent = |field: &'static str| since.map(|since| Expr::compare(field, Op::Gt, since));
    let reported = recent("receive_time").map(|received| Expr::certname_in(Entity::Reports, received));
    troubled(scoped, reported.into_iter().fold(faults::plainly_troubled(), Expr::and), recent("report_receive_time"))
        .await
}

/// Those that pass a test on `nodes`. The other test only spares fetching the events of the rest.
async fn troubled(scoped: &ScopedSource, of_nodes: Expr, of_events: Option<Expr>) -> Result<Vec<TroubledNode>> {
    // PuppetDB answers this in half the time of the same test on `reports` with `latest_report?`.
    let hashes = Query::of(Entity::Nodes).select(["latest_report_hash"]).and(of_nodes.clone());
    let of_reports = Expr::InQuery { fields: vec!["hash".into()], query: Box::new(hashes) };
    let of_events = of_events.into_iter().fold(latest(), Expr::and);
    let roles = scoped.roles(Expr::certname_in(Entity::Nodes, of_nodes));
    let (mut roles, runs): (HashMap<_, _>, _) = tokio::try_join!(roles, faults::runs(scoped, of_reports, of_events))?;
    let runs = runs.into_iter().filter(|run| !run.faults.is_empty());
    Ok(runs.map(|run| TroubledNode { role: roles.remove(&run.certname), run }).collect())
}

async fn read_logs(scoped: &ScopedSource, filter: Option<Expr>) -> Result<LogsRead> {
    let mut read = LogsRead::default();
    let take = |certname: Arc<str>, has_errors: bool| {
        read.with_errors.extend(has_errors.then(|| certname.to_string()));
        read.nodes.insert(certname);
    };
    faults::scan_logs(scoped, filter, take).await?;
    Ok(read)
}
