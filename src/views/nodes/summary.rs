//! What a node is and what is wrong with it, for the top of its page and for `pupdeck node`.

use serde::Serialize;
use serde_json::Value;

use super::NodeDetails;
use crate::model::{CacheUse, Disablement, Status, value_text};
use crate::pql::{Expr, Path};
use crate::problem::Result;
use crate::source::queries::{ReportPage, ReportSummary, ScopedSource, in_any_state};
use crate::text::{self, count_of};
use crate::triage::{Cause, FailureSurvey, Flag};
use crate::views::display::{Clock, Rich, Tone};

const LONGEST_VALUE: usize = 60;

pub struct NodeSummary {
    pub details: NodeDetails,
    pub status: Status,
    pub flags: Vec<Flag>,
    pub disabled: Option<Disablement>,
    pub identity: Identity,
    /// Runs that failed or fell back to a cached catalog, counted from the latest.
    pub failed_runs: usize,
    pub errors: Vec<NodeError>,
}

#[derive(Serialize)]
pub struct Identity {
    role: Option<String>,
    environment: Option<String>,
    os: Option<String>,
    address: Option<String>,
    uptime_seconds: Option<u64>,
    puppet_version: Option<String>,
    code_version: Option<String>,
}

#[derive(Serialize)]
pub struct NodeError {
    resource: Option<String>,
    error: String,
    /// The manifest that declares the resource.
    #[serde(skip)]
    pub file: Option<String>,
    /// `None` until the rest of the fleet has been read.
    pub other_nodes: Option<usize>,
}

/// A node's summary, with the facts and reports that it was made from.
pub struct LoadedNode {
    pub summary: NodeSummary,
    pub facts: Value,
    pub reports: Vec<ReportSummary>,
}

impl LoadedNode {
    pub async fn load(fleet: &ScopedSource, certname: &str) -> Result<Self> {
        let source = &*fleet.source;
        let unscoped = fleet.unscoped();
        let role_filter = Expr::equals("certname", certname).and(in_any_state());
        let (details, facts, reports, mut roles) = tokio::try_join!(
            NodeDetails::load(source, certname),
            NodeDetails::facts(source, certname),
            NodeDetails::reports(source, certname),
            unscoped.roles(role_filter)
        )?;
        let causes = FailureSurvey::of_node(&unscoped, &details.node).await?.causes(fleet.cutoff());
        let is_failure = |run: &&ReportSummary| run.status() == Status::Failed || run.is_from_cache();
        let status = details.node.status(source.now(), source.now().duration_since(fleet.cutoff()));
        let disabled = fleet.disabled_nodes().await;
        let summary = NodeSummary {
            status,
            flags: Flag::of(&details.node, status, !causes.is_empty(), &disabled),
            disabled: disabled.of(certname, details.node.report_timestamp).cloned(),
            identity: Identity::of(&details, &facts, reports.first(), roles.remove(certname)),
            failed_runs: reports.iter().take_while(is_failure).count(),
            errors: errors_of(certname, &causes, |_| None),
            details,
        };
        Ok(Self { summary, facts, reports })
    }
}

/// The node's errors again, each with the number of other nodes that have it. It reads every latest log.
pub async fn shared_errors(fleet: &ScopedSource, certname: &str) -> Result<Vec<NodeError>> {
    let causes = FailureSurvey::whole(&fleet.unscoped()).await?.causes(fleet.cutoff());
    Ok(errors_of(certname, &causes, |cause| Some(cause.nodes.len() - 1)))
}

fn errors_of(certname: &str, causes: &[Cause], others: fn(&Cause) -> Option<usize>) -> Vec<NodeError> {
    let own_error = |cause: &Cause| {
        let fault = &cause.nodes.iter().find(|node| node.certname == certname)?.fault;
        Some(NodeError {
            resource: fault.resource.clone(),
            error: fault.summary.clone(),
            file: fault.place.file.clone(),
            other_nodes: others(cause),
        })
    };
    let mut errors: Vec<NodeError> = causes.iter().filter_map(own_error).collect();
    errors.sort_by(|a, b| (&a.resource, &a.error).cmp(&(&b.resource, &b.error)));
    errors
}

impl Identity {
    fn of(details: &NodeDetails, facts: &Value, latest: Option<&ReportSummary>, role: Option<String>) -> Self {
        // The second of each is the name that Facter 2 had.
        let fact = |paths: &[&str]| {
            let values = paths.iter().filter_map(|path| Path::keys(path.split('.')).find(facts));
            values.into_iter().find(|value| !value.is_null()).map(|value| value_text(value).into_owned())
        };
        let release = fact(&["os.release.full", "operatingsystemrelease"]).unwrap_or_default();
        Self {
            role,
            environment: details.node.facts_environment.clone(),
            os: fact(&["os.name", "operatingsystem"]).map(|name| format!("{name} {release}").trim_end().into()),
            address: fact(&["networking.ip", "ipaddress"]),
            uptime_seconds: fact(&["system_uptime.seconds", "uptime_seconds"]).and_then(|text| text.parse().ok()),
            puppet_version: latest.and_then(|run| run.puppet_version.clone()).or_else(|| fact(&["puppetversion"])),
            code_version: latest.and_then(|run| run.configuration_version.clone()),
        }
    }

    /// `web · production · Debian 12.8 · 10.4.0.19 · up 41d · Puppet 8.10.0 · code 2.15.0`
    fn line(&self) -> Rich {
        let uptime = self.uptime_seconds.map(text::duration);
        let parts = [
            ("", &self.role),
            ("", &self.environment),
            ("", &self.os),
            ("", &self.address),
            ("up ", &uptime),
            ("Puppet ", &self.puppet_version),
            ("code ", &self.code_version),
        ];
        let part = |(label, value): (&str, &Option<String>)| {
            Some(Rich::new(label, Tone::Dim).and(text::fit(value.as_ref()?, LONGEST_VALUE), Tone::Text))
        };
        Rich::join(parts.into_iter().filter_map(part), " · ")
    }
}

impl NodeSummary {
    /// Takes what [`shared_errors`] gave. That is nothing for an inactive node, which keeps its own.
    pub fn share(&mut self, errors: Vec<NodeError>) {
        if !errors.is_empty() {
            self.errors = errors;
        }
    }

    /// With at most `most_errors` of its errors.
    pub fn lines(&self, most_errors: usize, clock: &Clock) -> Vec<Rich> {
        let disabled = self.disabled.as_ref().map(|disabled| disabled_line(disabled, clock)).unwrap_or_default();
        let mut lines = vec![self.standing(clock), disabled, self.identity.line(), self.ages(clock)];
        lines.extend(self.errors.iter().take(most_errors).map(NodeError::line));
        if self.errors.len() > most_errors {
            lines.push(Rich::new(
                format!("and {} in its report", count_of(self.errors.len() - most_errors, "more error")),
                Tone::Dim,
            ));
        }
        lines.retain(|line| line.width() > 0);
        lines
    }

    fn standing(&self, clock: &Clock) -> Rich {
        let node = &self.details.node;
        let warning = |words: String| Rich::new(format!("⚠ {words}"), Tone::Warning);
        let at_least = if self.failed_runs >= ReportPage::SIZE { "at least " } else { "" };
        let parts = [
            Some(Rich::status(self.status)),
            node.report_timestamp.is_none().then(|| warning("never reported".into())),
            (node.report_timestamp.is_some() && self.status == Status::Unreported)
                .then(|| warning(format!("silent; its last run was {}", node.last_run_status()))),
            (node.cached_catalog_status == Some(CacheUse::OnFailure))
                .then(|| warning("fell back to a cached catalog".into())),
            (self.failed_runs > 1).then(|| Rich::from(format!("{at_least}{} runs in a row", self.failed_runs))),
            node.deactivated.map(|time| warning(format!("deactivated {}", clock.age(time)))),
            node.expired.map(|time| warning(format!("expired {}", clock.age(time)))),
        ];
        Rich::join(parts.into_iter().flatten(), "   ")
    }

    /// With the environment of each, where they differ.
    fn ages(&self, clock: &Clock) -> Rich {
        let NodeDetails { node, report_environment, catalog_environment, catalog_timestamp } = &self.details;
        let stored = [
            ("report", node.report_timestamp, report_environment),
            ("facts", node.facts_timestamp, &node.facts_environment),
            ("catalog", *catalog_timestamp, catalog_environment),
        ];
        let differ = stored.iter().any(|(_, _, name)| name.is_some() && **name != node.facts_environment);
        let ages = stored.into_iter().map(|(what, time, environment)| {
            let age = Rich::new(format!("{what} "), Tone::Dim);
            let age = age.and(time.map_or("none".into(), |time| clock.age(time)), Tone::Text);
            match environment {
                Some(name) if differ => age.and(format!(" in {name}"), Tone::Warning),
                _ => age,
            }
        });
        Rich::join(ages, "   ")
    }
}

fn disabled_line(Disablement { message, since, seen, run }: &Disablement, clock: &Clock) -> Rich {
    let since = since.map(|since| format!(" {}", clock.age(since))).unwrap_or_default();
    Rich::new(format!("■ Puppet disabled{since}: {message}"), Tone::Warning)
        .and(format!("  (seen by run {run}, {})", clock.age(*seen)), Tone::Dim)
}

impl NodeError {
    fn line(&self) -> Rich {
        let resource = self.resource.as_ref().filter(|resource| !self.error.starts_with(*resource));
        let resource = resource.map(|resource| text::fit(resource, LONGEST_VALUE) + "  ").unwrap_or_default();
        let others = match self.other_nodes {
            None => String::new(),
            Some(0) => "  (no other node)".into(),
            Some(count) => format!("  ({} too)", count_of(count, "other node")),
        };
        Rich::new(resource, Tone::Title).and(text::fit(&self.error, 200), Tone::Failed).and(others, Tone::Accent)
    }
}
