//! Shows what is about to run, and gets consent for it.

use super::keyboard::{Keyboard, Typing};
use crate::cli::output;
use crate::cli::run_options::ConsentFlags;
use crate::launch::Proposal;
use crate::problem::{Problem, Result};
use crate::session::Session;
use crate::text;
use crate::transport::Prompter;

pub async fn confirm(
    session: &Session,
    proposal: &mut Proposal,
    flags: &ConsentFlags,
    keyboard: &Keyboard,
) -> Result<()> {
    let will_ask = !flags.yes && !flags.dry_run && keyboard.is_interactive();
    describe(session, proposal, will_ask || flags.dry_run).await;
    let count = proposal.job.targets.len();
    if let Some(expected) = flags.expect_count.filter(|expected| *expected != count) {
        return Err(Problem::refused(format!(
            "{} matched, but --expect-count is {expected}",
            text::count_of(count, "node")
        ))
        .next("Nothing was run. Check the selection with --dry-run."));
    }
    if flags.dry_run {
        output::note("Dry run: nothing was run.");
        return Ok(());
    }
    if proposal.job.rollout.gate && !keyboard.is_interactive() {
        return Err(Problem::usage("a gate between batches needs a terminal").next("Use --no-gate, with --pause."));
    }
    if will_ask {
        return ask(proposal, keyboard).await;
    }
    if !flags.yes {
        return Err(
            Problem::refused("not confirmed: there is no terminal to ask on").next("Add --yes to run unattended.")
        );
    }
    if session.context().protected && flags.expect_count.is_none() {
        return Err(Problem::refused("this context is protected, so --yes needs --expect-count")
            .next("Add --expect-count with the number of nodes that you mean to reach."));
    }
    proposal.check_reason()
}

/// `is_reviewed` where somebody decides on the strength of it, and so needs more of the names.
async fn describe(session: &Session, proposal: &Proposal, is_reviewed: bool) {
    let line = |label: &str, value: &str| output::note(format_args!("{label:>8}  {}", text::safe_line(value)));
    let job = &proposal.job;
    let context = session.context();
    line(if proposal.resumes.is_some() { "resume" } else { "run" }, &job.title);
    if job.steps.len() > 1 {
        for (index, spec) in job.steps.iter().map(|step| step.spec()).enumerate() {
            line(&format!("step {}", index + 1), &format!("{} {}", spec.action, spec.object));
        }
    }
    let protected = if context.protected { " (protected)" } else { "" };
    if let Some(name) = &context.name {
        line("context", &format!("{name}{protected}"));
    }
    let names = text::fit(&proposal.folded_targets(), if is_reviewed { 4000 } else { 200 });
    line("on", &format!("{}: {names}", text::count_of(job.targets.len(), "node")));
    // The run reuses what OpenSSH answers here.
    match session.describe_logins(job).await {
        Ok(logins) => logins.iter().for_each(|login| line("login", &login.text)),
        Err(problem) => line("login", &format!("not looked up: {}", problem.cause)),
    }
    line("rollout", &job.rollout.describe(job.targets.len()));
    if let Some(reason) = &job.reason {
        line("reason", reason);
    }
    for warning in &proposal.warnings {
        line("warning", warning);
    }
}

async fn ask(proposal: &mut Proposal, keyboard: &Keyboard) -> Result<()> {
    if proposal.check_reason().is_err() {
        proposal.job.reason = Some(keyboard.ask("Reason: ", Typing::Text).await?);
        proposal.check_reason()?;
    }
    let count = proposal.job.targets.len();
    let is_confirmed = if proposal.needs_count {
        let typed = keyboard.ask("Type the number of nodes to run: ", Typing::Consent).await?;
        typed.trim().replace(',', "") == count.to_string()
    } else {
        keyboard.agrees(&format!("Run on {}?", text::count_of(count, "node"))).await?
    };
    if is_confirmed { Ok(()) } else { Err(Problem::refused("not confirmed; nothing was run")) }
}
