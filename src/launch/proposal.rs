//! A run that has only to be confirmed, and the rules for confirming it.

use std::sync::Arc;

use super::resume::is_operators_choice;
use super::summary::SummaryLine;
use crate::problem::{Problem, Result, UserOption};
use crate::run::journal::{Batch, RunId};
use crate::run::stretch::stretches;
use crate::run::{Job, Rollout, StepSpec};
use crate::text;
use crate::transport::{Prompter, Secret, Target};

/// Nothing in it can change, so what its summary shows is what would run.
#[derive(Clone)]
pub struct Proposal {
    pub(super) job: Job,
    pub(super) resumes: Option<RunId>,
    /// The earliest step that each target would run.
    pub(super) first_steps: Vec<usize>,
    pub(super) summary: Vec<SummaryLine>,
    pub(super) consent: Consent,
    pub(super) expected_count: Option<usize>,
    pub(super) is_protected: bool,
}

/// What it takes to confirm a proposal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Consent {
    pub node_count: usize,
    /// A plain yes is not enough.
    pub needs_count_typed: bool,
    /// A reason is required, and the proposal has none.
    pub needs_reason: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    Yes,
    No,
    /// What was typed as the number of nodes.
    Count(String),
    /// A yes that was given before the summary existed, as by a script.
    InAdvance,
    NobodyToAsk,
}

/// A proposal that may start.
pub struct Confirmed {
    pub(super) job: Job,
    pub(super) resumes: Option<RunId>,
    pub(super) prompter: Arc<dyn Prompter>,
}

/// Where a node first comes in the run, for a dry run.
pub struct Placement<'a> {
    pub node: &'a str,
    /// A plan's own hosts are in none.
    pub batch: Option<Batch>,
    pub step: Arc<StepSpec>,
}

impl Proposal {
    pub fn summary(&self) -> &[SummaryLine] {
        &self.summary
    }

    pub fn consent(&self) -> Consent {
        self.consent
    }

    pub fn targets(&self) -> &[Target] {
        &self.job.targets
    }

    pub fn rollout(&self) -> &Rollout {
        &self.job.rollout
    }

    pub fn reason(&self) -> Option<&str> {
        self.job.reason.as_deref()
    }

    /// The run-as user that the operator chose, now or in the run that is being taken up again.
    pub fn chosen_run_as(&self) -> Option<&str> {
        let mut users = self.job.targets.iter().filter_map(|target| target.login.run_as.as_ref());
        users.find(|user| is_operators_choice(user)).map(|user| user.value.as_str())
    }

    /// Whether its steps are chosen only as it runs.
    pub fn is_evaluated(&self) -> bool {
        self.job.evaluated.is_some()
    }

    /// The batched nodes in their order, then the plan's own hosts.
    pub fn placements(&self) -> Vec<Placement<'_>> {
        if self.is_evaluated() {
            let step = Arc::new(StepSpec::new("plan", &self.job.title));
            return self
                .job
                .targets
                .iter()
                .map(|it| Placement { node: &it.name, batch: None, step: step.clone() })
                .collect();
        }
        let steps = self.job.specs();
        let mut stretches = stretches(&steps);
        stretches.sort_by_key(|stretch| !stretch.is_batched);
        let mut is_placed = vec![false; self.job.targets.len()];
        let mut placements = Vec::new();
        for stretch in stretches {
            let step = Arc::new(steps[stretch.steps.start].clone());
            let names = self.job.targets.iter().map(|target| target.name.as_str()).enumerate();
            let nodes: Vec<_> =
                names.filter(|&(node, name)| step.is_for(name) && self.first_steps[node] < stretch.steps.end).collect();
            for (batch, nodes) in stretch.batches(&steps, &self.job.rollout, &nodes) {
                for node in nodes.into_iter().filter(|&node| !std::mem::replace(&mut is_placed[node], true)) {
                    let batch = stretch.is_batched.then_some(batch);
                    placements.push(Placement { node: &self.job.targets[node].name, batch, step: step.clone() });
                }
            }
        }
        placements
    }

    /// Part of [`Self::confirm`] too. It stands alone for a dry run, and so that nobody is asked in vain.
    pub fn check_count(&self) -> Result<()> {
        let count = self.consent.node_count;
        match self.expected_count {
            Some(expected) if expected != count => {
                let nodes = text::count_of(count, "node");
                Err(Problem::refused(format!("{nodes} matched, but {} is {expected}", UserOption::ExpectCount))
                    .next(format!("Nothing was run. Check the selection with {}.", UserOption::DryRun)))
            }
            _ => Ok(()),
        }
    }

    /// Part of [`Self::confirm`] too. `given` is a reason that was typed after the summary.
    pub fn check_reason(&self, given: Option<&str>) -> Result<()> {
        if self.consent.needs_reason && clean_reason(given).is_none() {
            return Err(Problem::refused("a run on these nodes needs a reason")
                .next(format!("Give one with {}.", UserOption::Reason)));
        }
        Ok(())
    }

    /// `reason` counts only where the proposal has none. `prompter` will put the run's own questions.
    pub fn confirm(&self, answer: &Answer, reason: Option<&str>, prompter: Arc<dyn Prompter>) -> Result<Confirmed> {
        self.check_count()?;
        if self.job.rollout.gate && !prompter.is_interactive() {
            return Err(Problem::usage("a gate between batches needs a terminal").next(format!(
                "Use {}, with {}.",
                UserOption::NoGate,
                UserOption::Pause
            )));
        }
        self.check_answer(answer)?;
        self.check_reason(reason)?;
        let job = Job { reason: self.job.reason.clone().or(clean_reason(reason)), ..self.job.clone() };
        Ok(Confirmed { job, resumes: self.resumes, prompter })
    }

    fn check_answer(&self, answer: &Answer) -> Result<()> {
        let yes = UserOption::Yes;
        let expect_count = UserOption::ExpectCount;
        match answer {
            Answer::Yes if !self.consent.needs_count_typed => Ok(()),
            Answer::Yes | Answer::No => Err(Problem::refused("not confirmed; nothing was run")),
            Answer::Count(typed) if typed.trim().replace(',', "") == self.consent.node_count.to_string() => Ok(()),
            Answer::Count(_) => Err(Problem::refused("not confirmed: that is not the number of nodes")),
            Answer::InAdvance if self.is_protected && self.expected_count.is_none() => {
                Err(Problem::refused(format!("this context is protected, so {yes} needs {expect_count}"))
                    .next(format!("Add {expect_count} with the number of nodes that you mean to reach.")))
            }
            Answer::InAdvance => Ok(()),
            Answer::NobodyToAsk => Err(Problem::refused("not confirmed: there is no terminal to ask on")
                .next(format!("Add {yes} to run unattended."))),
        }
    }
}

impl Confirmed {
    /// Passwords are asked for only once the run is confirmed. One from the inventory wins.
    #[must_use]
    pub fn with_passwords(mut self, login: Option<&Secret>, sudo: Option<&Secret>) -> Self {
        let later = self.job.evaluated.as_mut().map(|plan| &mut plan.login);
        for own in self.job.targets.iter_mut().map(|target| &mut target.login).chain(later) {
            own.password = own.password.take().or_else(|| login.cloned());
            own.sudo_password = own.sudo_password.take().or_else(|| sudo.cloned());
        }
        self
    }
}

/// A reason goes to syslog and the shared journal.
pub(super) fn clean_reason(reason: Option<&str>) -> Option<String> {
    reason.filter(|reason| !reason.trim().is_empty()).map(text::url_password::hide)
}
