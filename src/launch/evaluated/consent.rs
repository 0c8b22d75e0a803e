//! Holds a running plan to the nodes that were confirmed.

use std::collections::HashMap;

use super::PlanProgram;
use crate::launch::logins;
use crate::launch::summary::folded;
use crate::launch::targets::{AllowedTargets, PlanTargets, host_keys};
use crate::problem::{Problem, Result, UserOption};
use crate::run::{PlanRunner, StepSpec};
use crate::text::{self, count_of};
use crate::transport::Target;

pub struct ConfirmedNodes {
    by_name: HashMap<String, Target>,
    allowed: AllowedTargets,
}

/// Whether both are the same account on the same machine, reached and checked in the same way.
fn is_same_place(a: &Target, b: &Target) -> bool {
    let place = |target: &Target| {
        let mut login = target.login.clone();
        (login.run_as, login.features, login.tmpdir, login.interpreters, login.tty) = Default::default();
        (login.password, login.sudo_password, login.fact_host_keys, login.connect_timeout) = Default::default();
        (target.host.clone(), login)
    };
    place(a) == place(b)
}

impl ConfirmedNodes {
    pub fn new(confirmed: &[Target], allowed: AllowedTargets) -> Self {
        Self { by_name: confirmed.iter().map(|target| (target.name.clone(), target.clone())).collect(), allowed }
    }

    /// Puts those of an action's targets on record that are new, once they have passed the guards of any run. It must
    /// not be called again before it has ended.
    pub async fn admit(
        &mut self,
        targets: &mut [Target],
        step: &StepSpec,
        known: &PlanTargets<'_>,
        program: &PlanProgram,
        runner: &PlanRunner,
    ) -> Result<()> {
        let is_new = |target: &&Target| self.by_name.get(&target.name).is_none_or(|old| !is_same_place(old, target));
        let mut new: Vec<Target> = targets.iter().filter(is_new).cloned().collect();
        if !new.is_empty() {
            let session = &program.session;
            session.policy().permit()?;
            session.check_host_key_policy(&new)?;
            if session.requires_reason(&new) && !runner.has_reason() {
                return Err(Problem::refused(format!("{} would need a reason for the run", names_of(&new))));
            }
            host_keys::add_from_facts(session, &mut new).await?;
            let unasked: Vec<Target> = new.iter().filter(|it| !known.is_covered(it, &self.allowed)).cloned().collect();
            if !unasked.is_empty() {
                ask(&unasked, step, program, runner).await?;
            }
        }
        for target in new {
            runner.admit(&target);
            self.by_name.insert(target.name.clone(), target);
        }
        for target in targets {
            target.login.fact_host_keys.clone_from(&self.by_name[&target.name].login.fact_host_keys);
        }
        Ok(())
    }
}

fn names_of(targets: &[Target]) -> String {
    let name = |target: &Target| match target.is_local() || target.name.contains(&target.host) {
        true => target.name.clone(),
        false => format!("{} (at {})", target.name, target.host),
    };
    let names: Vec<String> = targets.iter().map(name).collect();
    text::fit(&folded(&Vec::from_iter(names.iter().map(String::as_str))), 2_000)
}

async fn ask(targets: &[Target], step: &StepSpec, program: &PlanProgram, runner: &PlanRunner) -> Result<()> {
    let names = names_of(targets);
    let refusal = format!("refused an action on {}, which was not confirmed", text::fit(&names, 200));
    if !runner.prompter().is_interactive() {
        return Err(Problem::refused(format!("{refusal}; {} would allow it", UserOption::AllowTargets)));
    }
    let previews = logins::preview(&program.session, targets).await;
    let logins = logins::describe(targets, &[StepSpec { only: None, ..step.clone() }], &previews);
    let mut lines = vec![
        format!("The plan wants {} that you have not confirmed.", count_of(targets.len(), "node")),
        format!("    on  {}", text::safe_line(&names)),
        format!("  step  {}", text::fit(&format!("{} {}", step.action, step.object), 300)),
    ];
    lines.extend(logins.iter().map(|line| format!(" login  {}", text::safe_line(&line.text))));
    if runner.prompter().consent(&lines.join("\n")).await { Ok(()) } else { Err(Problem::refused(refusal)) }
}
