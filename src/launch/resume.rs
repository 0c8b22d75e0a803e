//! Going back to a run: resuming the nodes that never started, or retrying those that failed.

use jiff::Timestamp;

use super::Proposal;
use crate::launch::steps;
use crate::problem::{Problem, Result};
use crate::run::journal::{RunId, RunRecord, RunState};
use crate::run::{Job, Outcome};
use crate::session::Session;
use crate::text;
use crate::transport::{Login, Prompter, Target};

/// What the journal does not hold, or the operator wants otherwise this time.
pub struct ResumeInputs<'a> {
    pub login: &'a Login,
    pub env: &'a [(String, String)],
    pub prompter: &'a dyn Prompter,
}

impl Session {
    pub async fn propose_resume(&self, id: RunId, afresh: ResumeInputs<'_>) -> Result<Proposal> {
        let record = self.own_run(id)?;
        if record.is_live() {
            return Err(Problem::refused(format!("run {id} is still going")).next("Wait for it to end."));
        }
        let nodes = record.unstarted();
        if nodes.is_empty() {
            return Err(Problem::failed(format!("every node of run {id} has started, so nothing is left to resume"))
                .next("To retry the failed ones, use --rerun failure."));
        }
        let mut warnings = vec![age_of_targets(&record)];
        warnings.extend(record.halted.iter().map(|why| format!("the run halted: {why}")));
        if record.state() == RunState::Interrupted {
            warnings.push("if this machine lost power, nodes that started in the last second may run again".into());
        }
        let unknown = record.counts().remove(&Outcome::Unknown).map(|count| text::count_of(count, "node"));
        warnings.extend(unknown.map(|nodes| format!("{nodes} with an unknown outcome will not be repeated")));
        self.proposal(self.job_again(&record, &nodes, afresh).await?, Some(id), warnings)
    }

    /// A new run of the same steps, on some of the same targets.
    pub async fn propose_retry(&self, id: RunId, nodes: &[usize], afresh: ResumeInputs<'_>) -> Result<Proposal> {
        let record = self.own_run(id)?;
        let job = Job { query: Some(format!("retry of run {id}")), ..self.job_again(&record, nodes, afresh).await? };
        self.proposal(job, None, vec![age_of_targets(&record)])
    }

    /// Another person's journal must never decide what this one runs, or with which ssh settings.
    fn own_run(&self, id: RunId) -> Result<RunRecord> {
        self.policy().permit()?;
        let record = self.journal().read(id)?;
        if !self.journal().is_own(id) {
            return Err(Problem::refused(format!("run {id} belongs to {}", record.header.user))
                .next("Only they can take it up again. Start a run of your own on its nodes."));
        }
        match &record.header.context {
            context if *context == self.context().name => Ok(record),
            Some(name) => Err(Problem::usage(format!("run {id} was made in the context {name}"))
                .next(format!("Use --context {name}."))),
            None => Err(Problem::usage(format!("run {id} was made with no context")).next("Leave the context out.")),
        }
    }

    async fn job_again(&self, record: &RunRecord, nodes: &[usize], afresh: ResumeInputs<'_>) -> Result<Job> {
        let header = &record.header;
        let target = |target: &Target| Target { login: afresh.login.clone().or(&target.login), ..target.clone() };
        Ok(Job {
            title: header.title.clone(),
            steps: steps::rebuild(self, &header.steps, afresh.env, afresh.prompter).await?,
            targets: nodes.iter().filter_map(|&node| header.targets.get(node)).map(target).collect(),
            rollout: record.rollout.clone(),
            reason: record.reasons.last().cloned(),
            query: header.query.clone(),
        })
    }
}

fn age_of_targets(record: &RunRecord) -> String {
    format!("these targets were chosen {}", text::age(record.header.started, Timestamp::now()))
}
