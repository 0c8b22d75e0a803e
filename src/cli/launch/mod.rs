//! Carries out a run without the console.

mod confirm;
mod keyboard;
mod progress;
mod signals;

use std::sync::Arc;

use serde_json::json;

pub use self::keyboard::Keyboard;
pub use self::progress::ProgressReporter;
use self::signals::Signals;
use super::run_options::{LoginFlags, RunFlags, RunOptions};
use super::{Exit, Format, Invocation, output};
use crate::launch::targets::Selection;
use crate::launch::{Proposal, Work};
use crate::model::Table;
use crate::problem::{Problem, ProblemKind, Result, ResultExt};
use crate::run::journal::{BatchWait, NodeRecord, RunRecord, RunState};
use crate::run::{FinishedRun, Outcome, Run, StopLevel, audit, groups, results};
use crate::session::Session;
use crate::text;
use crate::transport::{Secret, Target};

/// Picks the targets that the flags name, confirms, runs and prints the results.
pub async fn launch(call: &Invocation, options: &RunOptions, work: Work) -> Result<Exit> {
    launch_on(call, options, &options.selection(call).await?, work).await
}

/// As [`launch`], for work that names its own targets.
pub async fn launch_on(call: &Invocation, options: &RunOptions, selection: &Selection, work: Work) -> Result<Exit> {
    let login = options.conduct.login.login()?;
    carry_out(call, &options.conduct, call.session.propose(work, selection, &login)).await
}

pub async fn carry_out(
    call: &Invocation,
    conduct: &RunFlags,
    propose: impl Future<Output = Result<Proposal>>,
) -> Result<Exit> {
    if call.format == Format::Names {
        return Err(Problem::usage("a run cannot print --format names").next("Use table, json or csv."));
    }
    if !conduct.consent.dry_run {
        call.session.policy().permit()?;
    }
    let mut signals = Signals::listen()?;
    let keyboard = Arc::new(Keyboard::default());
    let proposal = tokio::select! {
        confirmed = prepare(call, conduct, propose, &keyboard) => confirmed?,
        _ = signals.next() => return Err(Problem::new(ProblemKind::Interrupted, "interrupted; nothing was run")),
    };
    if conduct.consent.dry_run {
        return print_dry_run(&proposal, call.format).map(|()| Exit::Success);
    }
    let run = call.session.start(proposal, keyboard.clone()).await?;
    let finished = attend(call, conduct, &run, &keyboard, &mut signals).await;
    remember(&call.session, &finished.record);
    let exit = match finished.record.state() {
        RunState::Ok if finished.journal_fault.is_none() => Exit::Success,
        _ if run.stage().is_some() => Exit::Interrupted,
        _ => Exit::Failed,
    };
    let session = call.session.clone();
    let format = call.format;
    let with_output = !conduct.consent.stream;
    let conclusion = tokio::task::spawn_blocking(move || {
        let printed = print_results(&session, &finished.record, format, with_output);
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

async fn prepare(
    call: &Invocation,
    conduct: &RunFlags,
    propose: impl Future<Output = Result<Proposal>>,
    keyboard: &Keyboard,
) -> Result<Proposal> {
    let mut proposal = propose.await?;
    let job = &mut proposal.job;
    job.rollout = conduct.rollout.over(&job.rollout);
    job.reason = conduct.consent.reason.clone().filter(|reason| !reason.trim().is_empty()).or(job.reason.take());
    confirm::confirm(&call.session, &mut proposal, &conduct.consent, keyboard).await?;
    if !conduct.consent.dry_run {
        ask_passwords(&conduct.login, &mut proposal.job.targets, keyboard).await?;
    }
    Ok(proposal)
}

async fn ask_passwords(flags: &LoginFlags, targets: &mut [Target], keyboard: &Keyboard) -> Result<()> {
    let ask = async |is_wanted: bool, what: &str| -> Result<Option<Secret>> {
        if is_wanted { keyboard.password(what).await.map(Some) } else { Ok(None) }
    };
    let password = ask(flags.password_prompt, "login password").await?;
    let sudo_password = ask(flags.sudo_password_prompt, "sudo password").await?;
    for Target { login, .. } in targets {
        login.password = login.password.take().or_else(|| password.clone());
        login.sudo_password = login.sudo_password.take().or_else(|| sudo_password.clone());
    }
    Ok(())
}

/// Narrates the run on a thread of its own, so that a blocked terminal never keeps a signal from being heard.
async fn attend(
    call: &Invocation,
    conduct: &RunFlags,
    run: &Run,
    keyboard: &Arc<Keyboard>,
    signals: &mut Signals,
) -> FinishedRun {
    let mut narrator =
        ProgressReporter::new(call.session.journal(), &run.record(), conduct.consent.stream, call.format);
    let (hurry, pause) = std::sync::mpsc::channel::<()>();
    let watched = run.clone();
    let floor = keyboard.clone();
    let runtime = tokio::runtime::Handle::current();
    let narration = tokio::task::spawn_blocking(move || {
        let mut asked_after = None;
        loop {
            let record = watched.record();
            floor.between_questions(|| narrator.tell(&record));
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
        let running = text::count_of(run.record().positions(NodeRecord::is_running).len(), "running node");
        output::note(format_args!("run {}: waiting for {running}. Ctrl-C sends them TERM, and again KILL.", run.id()));
    }
    let mut wound_down = std::pin::pin!(active.wind_down(StopLevel::Drain, why));
    loop {
        tokio::select! {
            biased;
            () = &mut wound_down => break,
            request = signals.next() => active.list().iter().for_each(|run| request.apply(run)),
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
    let left = text::count_of(record.unstarted().len(), "node");
    let question = format!("So far {}; {left} to go. Start the next batch?", record.tally());
    tokio::select! {
        agrees = keyboard.agrees(&question) => match agrees {
            Ok(true) => run.proceed(),
            _ => run.stop(StopLevel::Drain, "declined at the gate"),
        },
        _ = run.finished() => {}
    }
}

/// The results on stdout, then the tally and what can be done next on stderr.
pub fn print_results(session: &Session, record: &RunRecord, format: Format, with_output: bool) -> Result<()> {
    let journal = &session.journal();
    let printed = match format {
        Format::Json => output::print(|out| results::write_json(journal, record, out)),
        Format::Table => output::print(|out| groups::write_text(journal, record, with_output, out)),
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
    output::note(format_args!("run {id} {} after {seconds}: {}", record.state(), record.tally()));
    if record.counts().contains_key(&Outcome::Unknown) {
        output::note(
            "A node whose outcome is unknown may have finished, or may still be running: look before you retry.",
        );
    }
    // The demo's journal ends with it, and the same number may be a real run's.
    if !record.is_live() && !record.unstarted().is_empty() && session.journal().is_own(id) && !session.is_demo() {
        let context = record.header.context.as_ref().map(|name| format!(" --context {name}")).unwrap_or_default();
        output::note(format_args!("To run the nodes that never started: pupdeck runs resume {id}{context}"));
    }
}

fn print_dry_run(proposal: &Proposal, format: Format) -> Result<()> {
    let job = &proposal.job;
    if format == Format::Json {
        let spec = job.steps.first().map(|step| step.spec()).unwrap_or_default();
        let items: Vec<_> = job.targets.iter().map(|target| results::dry_run_item(&target.name, &spec)).collect();
        let run =
            json!({"items": items, "target_count": items.len(), "elapsed_time": 0, "run_id": null, "state": "dry_run"});
        return output::print_json(&run);
    }
    let canaries = usize::from(job.rollout.canary > 0);
    let rows = job.rollout.batches(job.targets.len()).into_iter().enumerate().flat_map(|(index, range)| {
        let batch = if index < canaries { json!("canary") } else { json!(index + 1 - canaries) };
        job.targets[range].iter().map(move |target| vec![json!(target.name), batch.clone()])
    });
    output::print_table(&Table::new(&["target", "batch"], rows), format)
}
