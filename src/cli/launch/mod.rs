//! Carries out a run without the console.
//!
//! Start at [`carry_out`]. `confirm.rs` takes the consent, `progress.rs` reports meanwhile, and `signals.rs` stops a
//! run.

mod confirm;
mod keyboard;
mod progress;
mod signals;

use std::sync::Arc;

pub use self::keyboard::Keyboard;
pub use self::progress::ProgressReporter;
use self::signals::Signals;
use super::run_options::RunFlags;
use super::{Exit, Format, Invocation, output};
use crate::launch::{Request, SecretSource};
use crate::problem::{Problem, ProblemKind, Result, ResultExt};
use crate::run::groups::Detail;
use crate::run::journal::{self, BatchWait, NodeRecord, RunRecord, RunState};
use crate::run::leftover::Standing;
use crate::run::{FinishedRun, Run, StopLevel, audit, groups, results};
use crate::session::Session;
use crate::text;

/// Proposes, confirms, runs and prints the results. `secrets` are given again for a run that is being resumed.
pub async fn carry_out(
    call: &Invocation,
    run_flags: &RunFlags,
    request: Request,
    secrets: &[(String, String)],
) -> Result<Exit> {
    if call.format == Format::Names {
        return Err(Problem::usage("a run cannot print --format names").next("Use table, json or csv."));
    }
    if !run_flags.consent.dry_run {
        call.session.policy().permit()?;
    }
    let mut signals = Signals::listen()?;
    let keyboard = Arc::new(Keyboard::default());
    let review = async {
        let choices = run_flags.choices()?;
        let prepared = call.session.prepare(request, SecretSource { given: secrets, prompter: &*keyboard }).await?;
        let proposal = call.session.propose(&prepared, &choices).await?;
        confirm::review(&proposal, run_flags, call.format, &keyboard).await
    };
    let confirmed = tokio::select! {
        confirmed = review => confirmed?,
        _ = signals.next() => return Err(Problem::new(ProblemKind::Interrupted, "interrupted; nothing was run")),
    };
    let Some(confirmed) = confirmed else { return Ok(Exit::Success) };
    let run = call.session.start(confirmed).await?;
    let finished = attend(call, run_flags, &run, &keyboard, &mut signals).await;
    remember(&call.session, &finished.record);
    let exit = match finished.record.state() {
        RunState::Ok if finished.journal_fault.is_none() => Exit::Success,
        _ if run.stage().is_some() => Exit::Interrupted,
        _ => Exit::Failed,
    };
    let session = call.session.clone();
    let format = call.format;
    let detail = if run_flags.consent.stream { Detail::OutcomesOnly } else { Detail::WithOutput };
    let conclusion = tokio::task::spawn_blocking(move || {
        let printed = print_results(&session, &finished.record, format, detail);
        if let Some(fault) = &finished.journal_fault {
            output::note(format_args!("the record is incomplete: {fault}"));
        }
        printed
    });
    tokio::select! {
        printed = conclusion => match printed.or_failed("cannot print the results")? {
            Err(problem) if exit != Exit::Interrupted => Err(problem),
            _ => Ok(exit),
        },
        _ = signals.next() => Ok(Exit::Interrupted),
    }
}

/// Narrates the run on a thread of its own, so that a blocked terminal never keeps a signal from being heard.
async fn attend(
    call: &Invocation,
    run_flags: &RunFlags,
    run: &Run,
    keyboard: &Arc<Keyboard>,
    signals: &mut Signals,
) -> FinishedRun {
    let mut reporter =
        ProgressReporter::new(call.session.journal(), &run.record(), run_flags.consent.stream, call.format);
    let (hurry, pause) = std::sync::mpsc::channel::<()>();
    let watched = run.clone();
    let floor = keyboard.clone();
    let runtime = tokio::runtime::Handle::current();
    let narration = tokio::task::spawn_blocking(move || {
        let mut asked_after = None;
        loop {
            let record = watched.record();
            floor.between_questions(|| reporter.tell(&record));
            if !record.is_live() {
                return;
            }
            if record.waiting == Some(BatchWait::Gate) && asked_after != record.batch {
                asked_after = record.batch;
                runtime.block_on(ask_at_gate(&watched, &record, &floor));
            }
            let _ = pause.recv_timeout(progress::INTERVAL);
        }
    });
    let finished = loop {
        tokio::select! {
            finished = run.finished() => break finished,
            request = signals.next() => request.apply(run),
        }
    };
    drop(hurry);
    tokio::select! { _ = narration => {}, _ = signals.next() => {} }
    finished
}

/// Lets the console's runs end once it has closed: nothing new starts, and signals stop them further.
pub async fn see_out(session: &Session, why: &str) -> Result<()> {
    let active = session.active_runs();
    let mut signals = Signals::listen()?;
    for run in active.list() {
        let running = text::count_of(run.record().positions(NodeRecord::is_in_step).len(), "running node");
        output::note(format_args!("run {}: waiting for {running}. Ctrl-C sends them TERM, and again KILL.", run.id()));
    }
    let mut wound_down = std::pin::pin!(active.wind_down(StopLevel::Drain, why));
    loop {
        tokio::select! {
            biased;
            () = &mut wound_down => break,
            request = signals.next() => for run in active.list() {
                request.apply(&run);
            },
        }
    }
    for record in active.take_finished().iter().map(Run::record) {
        remember(session, &record);
        conclude(session, &record);
    }
    Ok(())
}

/// The run has happened, so failing to keep it for `--rerun` must not hide its results.
fn remember(session: &Session, record: &RunRecord) {
    if let Err(problem) = session.remember(record) {
        output::note(format_args!("warning: {problem}"));
    }
}

async fn ask_at_gate(run: &Run, record: &RunRecord, keyboard: &Keyboard) {
    let left = match record.is_evaluated() {
        true => format!("more of step {}", record.header.steps.len()),
        false => text::count_of(record.unfinished().len(), "node"),
    };
    let so_far = match record.is_evaluated() {
        true => journal::tally(record.nodes.iter().filter_map(|node| node.latest)),
        false => record.tally(),
    };
    let so_far = Some(so_far).filter(|tally| !tally.is_empty()).unwrap_or_else(|| "no failure".into());
    let question = format!("So far {so_far}; {left} to go. Start the next batch?");
    tokio::select! {
        agrees = keyboard.agrees(&question) => match agrees {
            Ok(true) => run.proceed(),
            _ => run.stop(StopLevel::Drain, "declined at the gate"),
        },
        _ = run.finished() => {}
    }
}

/// The results on stdout, then the tally and what can be done next on stderr.
pub fn print_results(session: &Session, record: &RunRecord, format: Format, detail: Detail) -> Result<()> {
    let journal = &session.journal();
    let printed = match format {
        Format::Json => output::print(|out| results::write_json(journal, record, out)),
        Format::Table => output::print(|out| {
            groups::write_text(journal, record, detail, out)?;
            match results::plan_result(journal, record).filter(|_| record.plan_end == Some(Ok(()))) {
                None | Some(serde_json::Value::Null) => Ok(()),
                Some(result) => writeln!(out, "The plan returned {}", text::safe_block(&format!("{result:#}"))),
            }
        }),
        Format::Csv | Format::Names => {
            output::print_table(&audit::nodes_table(audit::AuditFilter::default().nodes(record)), format)
        }
    };
    conclude(session, record);
    output::read_or_not(printed)
}

fn conclude(session: &Session, record: &RunRecord) {
    let id = record.id;
    let seconds = text::duration(record.elapsed_seconds());
    let tally = if record.nodes.is_empty() { "no node".into() } else { record.tally() };
    output::note(format_args!("run {id} {} after {seconds}: {tally}", record.state()));
    if record.is_evaluated() && !matches!(record.state(), RunState::Ok | RunState::Running) {
        output::note("This plan chose its steps as it ran, so it cannot be resumed.");
    }
    if !record.is_live() && !record.nodes_that(Standing::Unknown).is_empty() {
        output::note(
            "A node whose outcome is unknown may have finished, or may still be running: look before you retry.",
        );
    }
    if !record.is_live() && !record.unfinished().is_empty() && !record.can_resume() {
        output::note("The plan ended at a failure that a resume cannot go past. Put that right, then run it again.");
    }
    // The demo's journal ends with it, and the same number may be a real run's.
    if record.can_resume() && session.journal().is_own(id) && !session.is_demo() {
        let context = record.header.context.as_ref().map(|name| format!(" --context {name}")).unwrap_or_default();
        let what = if record.header.steps.len() > 1 { "steps that are left" } else { "nodes that never started" };
        if record.halted_at_canary() {
            output::note(format_args!("To try the canary again, and then the rest: pupdeck runs retry {id}{context}"));
        }
        output::note(format_args!("To run the {what}: pupdeck runs resume {id}{context}"));
    }
}
