//! The record of an incident: the runs that were given its reason, what was wrong before each, and what still is.
//!
//! Start at [`Incident::gather`]. `markdown.rs` writes the note for the ticket, and `bundle.rs` the file that holds it
//! with the runs and a snapshot.

mod bundle;
mod markdown;

use std::collections::BTreeSet;

use jiff::Timestamp;
use regex::RegexSet;

use crate::model::{Node, Status};
use crate::pql::Scope;
use crate::problem::{Problem, Result, ResultExt};
use crate::run::journal::RunRecord;
use crate::session::Session;
use crate::source::mask::{Secrecy, mask_text};
use crate::text;
use crate::triage::{Cause, FailureSurvey};

/// Its secrets are masked, whatever the session shows: it is written to be passed on.
pub struct Incident {
    pub reason: String,
    /// Oldest first, and never empty.
    pub runs: Vec<RunRecord>,
    /// The targets of all its runs.
    pub nodes: BTreeSet<String>,
    /// Or why the fleet could not be asked.
    pub now: Result<Aftermath>,
    /// Runs that could not be read, any of which may have had this reason.
    pub unreadable: usize,
    secret_names: RegexSet,
}

pub struct Aftermath {
    pub as_of: Timestamp,
    pub causes: Vec<Cause>,
    pub silent: Vec<String>,
    /// Targets that are no active node, so that nothing is known of them.
    pub unknown: Vec<String>,
}

impl Incident {
    pub async fn gather(session: &Session, reason: &str) -> Result<Self> {
        let reason = reason.trim().to_owned();
        if reason.is_empty() {
            return Err(Problem::usage("the reason is empty").next("Give the one that the runs had, such as INC-7."));
        }
        let session = session.with_secrets(false)?;
        let (reading, wanted) = (session.clone(), reason.clone());
        let found = tokio::task::spawn_blocking(move || runs_with(&reading, &wanted));
        let (runs, unreadable) = found.await.or_failed("cannot read the journal")??;
        let nodes = runs.iter().flat_map(|run| &run.header.targets).map(|target| target.name.to_lowercase()).collect();
        let now = Aftermath::of(&session, &nodes).await;
        Ok(Self { reason, runs, nodes, now, unreadable, secret_names: session.secret_names()? })
    }

    pub fn masked(&self, text: &str) -> String {
        mask_text(text, Secrecy::Open, &self.secret_names).into_owned()
    }
}

fn runs_with(session: &Session, reason: &str) -> Result<(Vec<RunRecord>, usize)> {
    let index = session.run_index();
    let mut runs = Vec::new();
    let mut unreadable = 0;
    let mut elsewhere = None;
    for run in index.runs()? {
        match run {
            Ok(run) if !run.reason.as_ref().is_some_and(|given| mentions(given, reason)) => {}
            Ok(run) if session.past_runs().includes(&run) => runs.push(index.journal().read(run.id)?),
            Ok(run) => elsewhere = Some(run.context.clone().unwrap_or("(none)".into())),
            Err(_) => unreadable += 1,
        }
    }
    if runs.is_empty() {
        let next = elsewhere.map(|context| format!("Some in the context {context} have it."));
        return Err(Problem::failed(format!("no run has the reason \"{}\"", text::fit(reason, 80)))
            .next(next.unwrap_or("`pupdeck runs list` shows each run's reason.".into())));
    }
    runs.reverse();
    Ok((runs, unreadable))
}

/// Whether `wanted` stands whole in a run's reason, in any letter case.
fn mentions(reason: &str, wanted: &str) -> bool {
    let (reason, wanted) = (reason.to_lowercase(), wanted.to_lowercase());
    // `INC-7.1` is another ticket, but `INC-7.` ends a sentence.
    let goes_on = |mut beyond: Box<dyn Iterator<Item = char> + '_>| match beyond.next() {
        Some('-' | '_' | '.') => beyond.next().is_some_and(char::is_alphanumeric),
        next => next.is_some_and(char::is_alphanumeric),
    };
    reason.match_indices(&wanted).any(|(at, _)| {
        !goes_on(Box::new(reason[..at].chars().rev())) && !goes_on(Box::new(reason[at + wanted.len()..].chars()))
    })
}

impl Aftermath {
    async fn of(session: &Session, names: &BTreeSet<String>) -> Result<Self> {
        let fleet = session.fleet(session.source().await?, Scope::of_names(names));
        let query = format!("nodes[{}] {{}}", Node::FIELDS);
        let (survey, nodes) = tokio::try_join!(FailureSurvey::whole(&fleet), fleet.rows::<Node>(&query, None))?;
        let as_of = fleet.source.now();
        let is_silent = |node: &&Node| node.status(as_of, as_of.duration_since(fleet.cutoff())) == Status::Unreported;
        let known: BTreeSet<String> = nodes.iter().map(|node| node.certname.clone()).collect();
        Ok(Self {
            as_of,
            causes: survey.causes(fleet.cutoff()),
            silent: nodes.iter().filter(is_silent).map(|node| node.certname.clone()).collect(),
            unknown: names.difference(&known).cloned().collect(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::mentions;

    #[test]
    fn a_reason_matches_only_whole() {
        for reason in ["INC-7", "inc-7: disk", "for INC-7.", "INC-77; (INC-7)"] {
            assert!(mentions(reason, "INC-7"), "{reason}");
        }
        for reason in ["INC-77", "XINC-7", "INC-7.1", "INC-7-b", "OLD-INC-7"] {
            assert!(!mentions(reason, "INC-7"), "{reason}");
        }
    }
}
